"""Who made each recording, where no column or --layout says so: one person must not be in two splits."""

import re
import shlex
import string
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
_TAKE_NUMBER = re.compile(rf"(?i)({TAKE_WORDS})[ _-]?\d")
_SUBJECT_OR_SESSION = re.compile(r"(?i)s[ _-]?\d+")
# What Edge Impulse adds to a name, and a date with its time.
_UPLOAD_OR_DATE = re.compile(r"\.\w+\.ingestion-.*|(19|20)\d\d(-\w{3}-)?[\d _.:T-]{2,}")


def _words(name: str) -> list[str]:
    """Those that may be a name or an activity. `ann2` has one, and an id such as `3r7ul` none."""
    pieces = [piece for piece in re.split(r"[\W_]+", name) if re.fullmatch(r"\D+\d*", piece)]
    words = (word for piece in pieces for word in naming.words(piece))
    return [word for word in words if word.isalpha() and not _CIRCUMSTANCE.fullmatch(word)]


def activities(name: str) -> set[str]:
    """The well-known activities in a file's or folder's name."""
    return set(filter(_ACTIVITY.fullmatch, _words(name)))


def refuse_people_in_labels(labels: Collection[str], root: str) -> None:
    """`ann_walk`, `ann_run`, `bob_walk` and `bob_run` are hardly four classes, nor with numbers for names."""
    families = defaultdict(list)
    for label in sorted(set(labels)):
        families[re.sub(r"\d+", "0", label)].append(label)
    if len(numbered := [own for own in families.values() if len(own) > 1 and activities(own[0])]) > 1:
        raise HarError(
            f"{root}: {numbered[0][0]} and {numbered[0][1]} may be two classes, or two takes of one. "
            "Say which, as in --layout '{subject}_{label}*.csv' or --layout '{label}.csv'."
        )
    words = {label: _words(label) for label in labels}
    shared = set.intersection(*map(set, words.values()))
    endings: dict[str, dict[str, str]] = defaultdict(dict)
    for label in sorted(words):
        if len(own := [word for word in words[label] if word not in shared]) > 1:
            endings[own[0]][own[-1]] = label
    for one, other in combinations((own for own in endings.values() if len(own) > 1), 2):
        if len(both := sorted(one.keys() & other.keys())) > 1:
            gap = next(iter(re.findall(r"[ _.-]+", one[both[0]])), "")
            fields = gap.join(["{subject}", "{label}"][:: 1 if _ACTIVITY.fullmatch(both[0]) else -1])
            raise HarError(
                f"{root}: {one[both[0]]}, {one[both[1]]} and {other[both[0]]} may be classes, or each a "
                f"person and a class. Say which, as in --layout '{fields}*.csv' or --layout '{{label}}.csv'."
            )


def _names(texts: Sequence[str], labels: Collection[str]) -> list[str | None]:
    """The words that are left of each path without its label, its take and what all the paths have."""
    words = list(map(_words, texts))
    known = set.intersection(*map(set, words)) | naming.SPLIT_NAMES.keys()
    known |= {word for label in labels for word in naming.words(label)}

    def name(text: str, own: list[str]) -> str | None:
        if numbered := NUMBERED_PERSON.search(text):
            return numbered[0]
        rest = (
            w for w in own if w not in known and not _ACTIVITY.fullmatch(w) and not naming.meaning(w).kind
        )
        return " ".join(dict.fromkeys(rest)) or None

    return list(map(name, texts, words))


def _codes(texts: Sequence[str], labels: Sequence[frozenset[str]]) -> Sequence[str] | None:
    """Where two numbers vary within a class, as in `S02T01` or `walk_3_1`, the one that is not the take."""
    numbers = [re.findall(rf"(?i)(?:(?:{TAKE_WORDS})[ _-]|[^\W\d_]*)\d+", text) for text in texts]
    if len(set(map(len, numbers))) > 1:
        return None
    varying = [
        [number.lstrip(string.ascii_letters) if activities(number) else number for number in column]
        for column in zip(*numbers, strict=True)
        if len(set(zip(column, labels, strict=True))) > len(set(labels))
    ]
    return varying[0] if len(varying) == 2 and not _TAKE_NUMBER.match(varying[0][0]) else None


def _refuse_unclear_columns(recordings: Sequence[Recording]) -> None:
    first: dict[str, str] = {}
    for recording in recordings:
        for column, value in recording.unclear.items():
            if first.setdefault(column, value) != value:
                raise HarError(
                    f"{recording.name}: the column {column!r} may or may not name people. "
                    f"Say so with --subject-column {shlex.quote(column)} or --subject-column none."
                )


def _recurring(texts: Sequence[str], labels: Sequence[frozenset[str]]) -> Sequence[str | None]:
    """A name or None for each path, if the names recur as people's would; or else nothing."""
    classes = frozenset().union(*labels)
    names: Sequence[str | None] = _names(texts, classes)
    if not any(names):
        names = _codes(texts, labels) or names
    pairs = [(name, label) for name, own in zip(names, labels, strict=True) if name for label in own]
    recurs = len(pairs) >= 1.5 * len({name for name, _ in pairs})
    # A name that goes with one class, as that class goes with it, is only another word for the class.
    done_by_several = sum(count > 1 for count in Counter(label for _, label in set(pairs)).values())
    return (
        names if recurs and 2 * names.count(None) < len(names) and 2 * done_by_several > len(classes) else ()
    )


def _refuse_sessions(files: Sequence[Sequence[Recording]], names: Sequence[str | None]) -> None:
    """In `ann_s1` and `ann_s2`, s may be a session; in `shod_s1` and `shod_s2` it is a subject."""
    first: dict[str, str | None] = {}
    for (recording, *_), name in zip(files, names, strict=False):
        if name and name.isalpha() and first.setdefault(name, recording.subject) != recording.subject:
            raise HarError(
                f"In {recording.name}, {name} or {recording.subject} could be the person. "
                "Say which, as in --layout '{label}/{subject}_*.csv'."
            )


def with_people(
    files: Sequence[Sequence[Recording]], paths: Sequence[Sequence[str]], guessed: bool
) -> list[Recording]:
    """Each path's recordings. If none has a person, names that recur in the paths are taken for people.

    `guessed`: no --layout vouches for the people that they have.
    """
    recordings = [recording for own in files for recording in own]
    labels = [frozenset(label for recording in own for label in recording.classes) for own in files]
    texts = [_UPLOAD_OR_DATE.sub("", naming.tidy("/".join(path))) for path in paths]
    if any(recording.subject for recording in recordings):
        subjects = zip((own[0].subject or "" for own in files), texts, strict=True)
        if guessed and all(_SUBJECT_OR_SESSION.fullmatch(name) and name in text for name, text in subjects):
            _refuse_sessions(files, _recurring([NUMBERED_PERSON.sub("", text) for text in texts], labels))
        return recordings
    _refuse_unclear_columns(recordings)
    if any(recording.split == "test" for recording in recordings) or not (names := _recurring(texts, labels)):
        return recordings
    log.warning(
        "Names in the paths, such as %r, are taken for people, so that each stays in one split. If they are "
        "not people, give --subject-column none; if they are the labels, --layout '{subject}/{label}.csv'.",
        next(filter(None, names)),
    )
    return [
        replace(recording, subject=name) for name, own in zip(names, files, strict=True) for recording in own
    ]
