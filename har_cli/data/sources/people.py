"""Who made each recording: a column or a part of the path whose values recur across classes."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from har_cli.data.formats.columns import words
from har_cli.data.harmonise import label_key
from har_cli.data.recording import Recording, Tally, natural
from har_cli.data.sources.layout import suggest
from har_cli.data.sources.paths import DATE, NUMBERED_PERSON, NUMBERED_TAKE, Entry, Values
from har_cli.errors import HarError

# `ann2` is a name and a number, and `S02T01` two codes. Anything less regular, such as `3r7ul`, stays whole.
_TOKEN = re.compile(r"(?<![^\W\d_])[^\W\d_]\d+|[^\W\d_]+?(?=(?<=[a-z])[A-Z]|\d|$)|\d+")
_REGULAR = re.compile(r"[^\W\d_]+\d*|([^\W\d_]\d+)+")
_NUMBER = re.compile(r"([^\W\d_]?)(\d+)")


@dataclass(frozen=True)
class _Candidate:
    values: Values  # one for each recording
    column: str | None = None  # None for a part of the path
    is_last: bool = True  # no take's number follows it

    @property
    def names(self) -> list[str]:
        return natural(filter(None, self.values))

    @property
    def is_numbers(self) -> bool:
        found = [_NUMBER.fullmatch(name) for name in self.names]
        return all(found) and len({match[1].casefold() for match in found if match}) == 1

    @property
    def groups(self) -> tuple[int, ...]:
        """Equal for two candidates that part the recordings alike."""
        first: dict[str | None, int] = {}
        return tuple(first.setdefault(value and value.casefold(), len(first)) for value in self.values)


def _tokens(parts: Sequence[str], labels: set[str]) -> list[str]:
    """A path's folders, and the words and numbers of its name, without classes, dates and takes."""
    *folders, stem = (NUMBERED_TAKE.sub("", DATE.sub("", part)).strip(" _-.") for part in parts)
    tokens = folders
    for piece in re.findall(r"[^\W_]+", stem):
        tokens += _TOKEN.findall(piece) if _REGULAR.fullmatch(piece) else [piece]
    return [
        token.lower() if token.isalpha() else token for token in tokens if not set(words(token)) <= labels
    ]


def _in_paths(paths: Sequence[Sequence[str]], recordings: Sequence[Recording]) -> Iterator[_Candidate]:
    """Each place in the paths, as far as nearly all have a word there, or nearly all a number."""
    tokens = []
    for parts, recording in zip(paths, recordings, strict=True):
        labels = {word for label in recording.classes for word in words(label) if not word.isdecimal()}
        tokens.append(_tokens([part for part in parts if (part,) != recording.classes] or [""], labels))
    shared = {token for token in set.intersection(*map(set, tokens)) if not token.isdecimal()}
    tokens = [[token for token in each if token not in shared] for each in tokens]
    for place in range(max(map(len, tokens))):
        kinds = [each[place].isdecimal() if place < len(each) else None for each in tokens]
        [(kind, count)] = Counter(kinds).most_common(1)
        if kind is None or count < 0.8 * len(kinds):
            return
        yield _Candidate([each[place] if kinds[i] == kind else None for i, each in enumerate(tokens)])


def _may_be_people(candidate: _Candidate, recordings: Sequence[Recording]) -> bool:
    """Whether its values recur, and most classes have several. One for each class is just another name."""
    by_recording = zip(candidate.groups, recordings, strict=True)
    pairs = [(group, label_key(label)) for group, one in by_recording for label in one.labels]
    people_by_class = Counter(label for _, label in set(pairs))
    is_shared = 2 * sum(count > 1 for count in people_by_class.values()) > len(people_by_class)
    recurring = len(set(pairs)) if candidate.is_numbers else len(pairs)
    most_have_one = candidate.values.count(None) < 0.5 * len(recordings)
    return is_shared and most_have_one and recurring >= 1.5 * len(candidate.names)


def _counts_takes(candidate: _Candidate, recordings: Sequence[Recording], is_alone: bool) -> bool:
    """Numbers from 0 or 1 count takes after a possible person; or alone, with no gap and no 00."""
    if not candidate.is_numbers or (is_alone and candidate.names[0].startswith("00")):
        return False
    pairs = {
        (int(re.sub(r"\D", "", value)), label)
        for value, recording in zip(candidate.values, recordings, strict=True)
        for label in recording.labels
        if value
    }
    classes = Counter(number for number, _ in pairs)
    shared = [number for number in classes if classes[number] > 1] or list(classes)
    return min(classes) <= 1 and (not is_alone or max(shared) - min(shared) < len(shared))


def _candidates(paths: Sequence[Sequence[str]], recordings: Sequence[Recording]) -> list[_Candidate]:
    found = []
    for title in dict.fromkeys(title for recording in recordings for title in recording.tags):
        values = [one.tags[title][0] if len(one.tags.get(title, ())) == 1 else None for one in recordings]
        if _may_be_people(candidate := _Candidate(values, title), recordings):
            found.append(candidate)
    in_paths = [candidate for candidate in _in_paths(paths, recordings) if len(candidate.names) > 1]
    ends_in_take = any(NUMBERED_TAKE.search(path[-1]) for path in paths)
    for number, candidate in enumerate(in_paths, 1):
        candidate = replace(candidate, is_last=number == len(in_paths) and not ends_in_take)
        if not _may_be_people(candidate, recordings):
            continue
        if not ((found or candidate.is_last) and _counts_takes(candidate, recordings, is_alone=not found)):
            found.append(candidate)
    distinct: dict[tuple[int, ...], _Candidate] = {}
    for candidate in found:
        distinct.setdefault(candidate.groups, candidate)
    return list(distinct.values())


def _ask(entries: Sequence[Entry], candidates: Sequence[_Candidate], question: str) -> HarError:
    """`entries` has one for each recording."""
    paths = [entry.relative for entry in entries]
    labels = [min(entry.classes, default="") for entry in entries]
    in_paths = all(
        label and label.casefold() in path.casefold() for label, path in zip(labels, paths, strict=True)
    )
    in_columns = any(entry.recordings[0].tracks[0].labels is not None for entry in entries)
    fields = {"label": labels} if in_paths and not in_columns else {}
    choices = []
    for candidate in candidates:
        if candidate.column:
            option = f"--subject-column {shlex.quote(candidate.column)}"
        else:
            option = suggest(paths, **fields, subject=candidate.values)
        choices.append(f"{option} for {', '.join(candidate.names[:4])}; or ")
    return HarError(
        f"{entries[0].recordings[0].files[0]}: {question}. Give {''.join(choices)}--subject-column none."
    )


def _check_layout(entries: Sequence[Entry], tally: Tally) -> None:
    """A layout's {subject} may have taken in a date or a take. `entries` has one for each recording."""
    recordings = [entry.recordings[0] for entry in entries]
    stated = _Candidate([recording.subject for recording in recordings])
    parts = [re.split(r"[\W_]", name or "") for name in stated.values]
    ends = [_Candidate([each[end] for each in parts]) for end in (-1, 0)]
    inside = [end for end in ends if len(end.names) < len(stated.names) and _may_be_people(end, recordings)]
    if inside and len(stated.names) == len(recordings) and all(len(one.classes) == 1 for one in recordings):
        raise _ask(entries, inside, f"--layout makes every file a person, such as {stated.names[0]}")
    if inside:
        tally.cautions.append(
            f"--layout gives the people {', '.join(stated.names[:3])} and so on. If some of these are one "
            "person, put * in the layout for the part that differs."
        )


def _numbered(paths: Sequence[Sequence[str]], recordings: Sequence[Recording]) -> _Candidate:
    """Names such as `subject3` and `P03`. Beside p2, s1 is a session."""
    names: list[str | None] = []
    for path, recording in zip(paths, recordings, strict=True):
        found = min(
            NUMBERED_PERSON.finditer("/".join(path)), key=lambda match: match[1] in "sS", default=None
        )
        names.append(found[0] if found and (found[0],) != recording.classes else None)
    return _Candidate(names)


def with_people(entries: Sequence[Entry], tally: Tally, from_layout: bool) -> list[Recording]:
    """The entries' recordings, with the people that they have or that their paths and columns suggest."""
    each = [replace(entry, recordings=[recording]) for entry in entries for recording in entry.recordings]
    recordings, paths = [entry.recordings[0] for entry in each], [entry.parts for entry in each]
    if any(recording.subject for recording in recordings):
        if from_layout:
            _check_layout(each, tally)
        return recordings

    numbered = _numbered(paths, recordings)
    if len(numbered.names) < 2 and not all(numbered.values):
        candidates = _candidates(paths, recordings)
    elif all(
        re.fullmatch(r"(?i)s[ _-]?\d+", name) for name in numbered.names
    ):  # beside ann, s1 may be a session
        others = _candidates([[NUMBERED_PERSON.sub("", part) for part in path] for path in paths], recordings)
        candidates = [numbered, *(c for c in others if not c.is_numbers and c.groups != numbered.groups)]
    else:
        candidates = [numbered]
    if len(candidates) > 1:
        raise _ask(each, candidates, "more than one thing could name the people")
    if not candidates:
        return recordings
    [chosen] = candidates
    if chosen is not numbered:
        tally.people_are = "group" if chosen.is_numbers and chosen.is_last else "person"
        where = f"the column {chosen.column!r}" if chosen.column else "the paths"
        tally.cautions.append(
            f"Names in {where}, such as {chosen.names[0]!r}, are taken for people, so that each stays in one "
            "split. If they are not people, give --subject-column none."
        )
    return [replace(one, subject=name) for one, name in zip(recordings, chosen.values, strict=True)]


def check_label_columns(entries: Sequence[Entry]) -> None:
    """Before labels are taken from the paths: a column that runs through the same words in every file?"""
    seen: list[dict[str, set[str]]] = [defaultdict(set) for _ in entries]
    for entry, values in zip(entries, seen, strict=True):
        for recording in entry.recordings:
            for title, names in recording.tags.items():
                values[title].update(names)
    in_all = {title: set.intersection(*(values[title] for values in seen)) for title in seen[0]}
    if titles := [title for title, names in in_all.items() if 1 < len(names) <= 50]:
        options = "; or ".join(
            f"--label-column {shlex.quote(t)} for {', '.join(natural(seen[0][t])[:4])}" for t in titles
        )
        raise HarError(
            f"{entries[0].recordings[0].files[0]} has no column whose name marks it as the label. Give "
            f"{options}; or give --label-column none to take the labels from the paths."
        )
