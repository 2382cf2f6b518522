"""Who made each recording, where no column or --layout says so: one person must not be in two splits."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations

from har_cli.data import naming
from har_cli.data.recording import Recording
from har_cli.errors import HarError
from har_cli.feedback import log

NUMBERED_PERSON = re.compile(  # not `.s1`, which is how Edge Impulse numbers the pieces of a recording
    r"(?i)(?<![^\W_])(subject|subj|sub|user|person|participant|volunteer|patient|p|(?<!\.)s)"
    r"[ _-]?\d+(?![^\W_])"
)
TAKE_WORDS = r"take|trial|rec|recording|session|rep|sample|data|raw data|file|log|day|exp"
_ACTIVITY = re.compile(
    r"(walk|runn?|jogg?|sitt?|stand|lay|lie|ly|sleep|(up|down)?stair|jump|hopp?|cycle?|bike?|idle|still|rest"
    r"|fall|squat|lunge|push(up)?|pull(up)?|curl|wave?|punch|kick|flex|shake?|circle|swipe?|tilt|tapp?|clapp?"
    r"|swimm?|dance?|eat|drink|drive?|climb)(s|ing)?"
)
# Words that say how, where or when, and so are nobody's name.
_CIRCUMSTANCE = re.compile(
    rf"({TAKE_WORDS}|set|part|try|batch|export|copy|new|old|final|extra|raw|total|linear|uncalibrated|imu|hz|v"
    r"|left|right|up|down|front|back|forward|backward|side|in|out|on|off|open|close|cw|ccw"
    r"|fast|slow|normal|medium|light|heavy|hard|soft|long|short|high|low|big|small|good|bad|single|double"
    r"|indoor|outdoor|inside|outside|treadmill|wrist|hand|arm|leg|ankle|waist|hip|chest|pocket|phone|watch"
    r"|am|pm|morning|afternoon|evening|night|(mon|tues|wednes|thurs|fri|satur|sun)day)s?"
)
_UPLOAD = re.compile(r"\.\w+\.ingestion-.*")  # what Edge Impulse adds to a name
_CODE_AND_TAKE = re.compile(rf"(?i)([^\W\d_]*\d{{1,4}})[ _-]+(?:{TAKE_WORDS}|t)?[ _-]?\d{{1,3}}")


def _words(name: str) -> list[str]:
    """Those that may be a name or an activity. `ann2` has one, and an id such as `3r7ul` none."""
    pieces = [piece for piece in re.split(r"[\W_]+", name) if re.fullmatch(r"\D+\d*", piece)]
    words = (word for piece in pieces for word in naming.words(piece))
    return [word for word in words if word.isalpha() and not _CIRCUMSTANCE.fullmatch(word)]


def activities(name: str) -> set[str]:
    """The well-known activities in a file's or folder's name."""
    return set(filter(_ACTIVITY.fullmatch, _words(name)))


def refuse_people_in_labels(labels: Collection[str], root: str) -> None:
    """`ann_walk`, `ann_run`, `bob_walk` and `bob_run` are hardly four classes."""
    words = {label: _words(label) for label in labels}
    shared = set.intersection(*map(set, words.values()))
    endings: dict[str, dict[str, str]] = defaultdict(dict)
    for label in sorted(words):
        if len(own := [word for word in words[label] if word not in shared]) > 1:
            endings[own[0]][own[-1]] = label
    for one, other in combinations((own for own in endings.values() if len(own) > 1), 2):
        if len(both := sorted(one.keys() & other.keys())) > 1:
            fields = "{subject}_{label}" if _ACTIVITY.fullmatch(both[0]) else "{label}_{subject}"
            raise HarError(
                f"{root}: {one[both[0]]}, {one[both[1]]} and {other[both[0]]} may be classes, or each a "
                f"person and a class. Say which, as in --layout '{fields}_*.csv' or --layout '{{label}}.csv'."
            )


def _names(paths: Sequence[Sequence[str]], labels: Collection[str]) -> list[str | None]:
    """What is left of each path without its label, its take and what all the paths have."""
    texts = [_UPLOAD.sub("", naming.tidy("/".join(path))) for path in paths]
    words = list(map(_words, texts))
    known = set.intersection(*map(set, words)) | naming.SPLIT_NAMES.keys()
    known |= {word for label in labels for word in naming.words(label)}

    def name(text: str, own: list[str]) -> str | None:
        if numbered := NUMBERED_PERSON.search(text):
            return numbered[0]
        rest = (
            w for w in own if w not in known and not _ACTIVITY.fullmatch(w) and not naming.meaning(w).kind
        )
        coded = _CODE_AND_TAKE.fullmatch(text.rpartition("/")[2])
        is_code = coded and (coded[1].isdigit() or set(_words(coded[1])) - activities(coded[1]))
        return " ".join(dict.fromkeys(rest)) or (coded[1] if coded and is_code else None)

    return list(map(name, texts, words))


def _refuse_unclear_columns(recordings: Sequence[Recording]) -> None:
    first: dict[str, str] = {}
    for recording in recordings:
        for column, value in recording.unclear.items():
            if first.setdefault(column, value) != value:
                raise HarError(
                    f"{recording.name}: the column {column!r} may or may not name people. "
                    f"Say so with --subject-column {shlex.quote(column)} or --subject-column none."
                )


def with_people(files: Sequence[Sequence[Recording]], paths: Sequence[Sequence[str]]) -> list[Recording]:
    """Each path's recordings. If none has a person, names that recur in the paths are taken for people."""
    recordings = [recording for own in files for recording in own]
    if any(recording.subject for recording in recordings):
        return recordings
    _refuse_unclear_columns(recordings)
    if any(recording.split == "test" for recording in recordings):
        return recordings
    names = _names(paths, {label for recording in recordings for label in recording.classes})
    labels = [{label for recording in own for label in recording.classes} for own in files]
    pairs = [(name, label) for name, own in zip(names, labels, strict=True) if name for label in own]
    recurs = len(pairs) > len({name for name, _ in pairs})
    # A name that goes with one class, as that class goes with it, is only another word for the class.
    done_by_several = sum(count > 1 for count in Counter(label for _, label in set(pairs)).values())
    if not recurs or 2 * names.count(None) >= len(names) or 2 * done_by_several <= len(set().union(*labels)):
        return recordings
    log.warning(
        "Names in the paths, such as %r, are taken for people, so that each stays in one split. If they are "
        "not people, give --subject-column none; if they are the labels, --layout '{subject}/{label}.csv'.",
        pairs[0][0],
    )
    return [
        replace(recording, subject=name) for name, own in zip(names, files, strict=True) for recording in own
    ]
