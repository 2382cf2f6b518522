"""What the names in a path are made of, and which parts of many paths can be their classes and splits."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from har_cli.data.formats.columns import SPLIT_NAMES, motion_channels
from har_cli.data.recording import Recording, natural
from har_cli.data.sources.layout import suggest
from har_cli.errors import HarError

NUMBERED_PERSON = re.compile(  # not `.s1`, which numbers the pieces of a recording
    r"(?i)(?<![^\W_])(subject|subj|sub|user|person|participant|volunteer|patient|p|(?<!\.)s)"
    r"[ _-]?\d+(?![^\W_])"
)
NUMBERED_TAKE = re.compile(r"(?i)(?<![^\W_])(take|trial|rec|recording|rep|session|sample|day)[ _-]?\d+")
DATE = re.compile(r"(19|20)\d\d([-_.]?)(\d\d|[A-Za-z]{3})\2\d\d([ T_-]\d\d([-_.:]?\d\d){1,2}(\.\d+)?)?(?!\d)")
_LAST_NUMBER = re.compile(r"[ _.-]*\(?\d[\d _.-]*\)?$|^\d+[ _.-]+")
_ACTIVITY = re.compile(  # these words only ever save a question
    r"(?i)(?<![^\W_])(walk|run|jog|sit|stand|lie|lying|lay|sleep|rest|idle|still|(up|down)?stair|climb|jump"
    r"|fall|cycl|bik|swim|row|squat|lift|danc|driv|eat|drink|cook|clean|wash|brush|typ|writ|read|wav|shak"
    r"|clap|punch|throw)(e|e?s|\w?ing)?(?![^\W\d_])"
)

Values = Sequence[str | None]  # one for each entry


@dataclass
class Entry:
    """The files of one recording, or one file of several recordings."""

    relative: str  # the first file's path, as --layout sees it
    parts: list[str]  # its folders and its name, without the extension and the sensor
    recordings: list[Recording]

    @property
    def classes(self) -> set[str]:
        return {label for recording in self.recordings for label in recording.classes}


def _bare(part: str) -> str:
    """Without a person's number, a take's number and a date."""
    for pattern in (DATE, NUMBERED_PERSON, NUMBERED_TAKE):
        part = pattern.sub("", part)
    return part.strip(" _-.")


def _has_words(part: str) -> bool:
    return any(map(str.isalpha, _bare(part)))


def take_splits(entries: Sequence[Entry]) -> list[str | None]:
    """Each entry's split, which is removed from its parts. Beside `bus/` and `walk/`, `train/` is a class."""

    def split_name(entry: Entry) -> str | None:
        parts = (
            entry.parts if entry.classes else entry.parts[:-1]
        )  # a labelled file may itself be called test
        return next((part for part in parts if part.casefold() in SPLIT_NAMES), None)

    other_depths = {len(entry.parts) for entry in entries if not split_name(entry)}
    classes = {label.casefold() for entry in entries for label in entry.classes}

    def is_class(entry: Entry, name: str) -> bool:
        if classes:
            return bool(other_depths) and name in classes
        return len(entry.parts) in other_depths and (
            SPLIT_NAMES[name] == "train" or not _has_words(entry.parts[-1])
        )

    splits: list[str | None] = []
    for entry in entries:
        if (name := split_name(entry)) and not is_class(entry, name.casefold()):
            entry.parts.remove(name)
            entry.parts = entry.parts or [""]
            splits.append(SPLIT_NAMES[name.casefold()])
        else:
            splits.append(None)
    return splits


def recurs(values: Values, others: Values) -> bool:
    """Whether the values come back beside different `others`, as people do across classes."""
    pairs = {(value, other) for value, other in zip(values, others, strict=True) if value}
    return len(pairs) >= 1.5 * len({value for value, _ in pairs}) > 1.5


def _explained(entries: Sequence[Entry], values: Values) -> float:
    """The share of the differences in strength and pace of motion that goes with the values."""
    features = []
    for entry in entries:
        track = entry.recordings[0].tracks[0]
        columns = [track.channels.index(c) for c in motion_channels(track.channels)[:3]] or [0]
        x = np.nan_to_num(track.values[:5000, columns].astype(np.float64), posinf=0, neginf=0)
        strength, pace = x.var(axis=0).sum() + 1e-12, np.square(np.diff(x, axis=0)).sum() / len(x) + 1e-12
        features.append(np.log([strength, pace / strength]))
    centred = np.array(features) - np.mean(features, axis=0)
    groups = (centred[[value == name for value in values]] for name in set(values))
    between = sum(len(group) * np.square(group.mean(axis=0)).sum() for group in groups)
    return float(between / (np.square(centred).sum() + 0.01 * len(entries)))


def _ask(entries: Sequence[Entry], question: str, readings: Sequence[dict[str, Values]]) -> HarError:
    paths = [entry.relative for entry in entries]
    options = (
        f"{suggest(paths, **fields)} for the classes {', '.join(natural(filter(None, fields['label']))[:4])}"
        for fields in readings
    )
    return HarError(
        f"In paths such as {entries[0].recordings[0].files[0]}, {question}. Give {'; or '.join(options)}."
    )


def _both_ways(likelier: Values, other: Values) -> list[dict[str, Values]]:
    return [{"label": likelier, "subject": other}, {"label": other, "subject": likelier}]


def _without_numbers(entries: Sequence[Entry], stems: list[str]) -> list[str]:
    """`walk_1` and `walk (2)` are takes of `walk`, but `gesture1` and `gesture2` alone are two classes."""
    bare = [_LAST_NUMBER.sub("", stem) or stem for stem in stems]
    families = Counter(short.casefold() for short, _ in set(zip(bare, stems, strict=True)))
    numbered = [family for family, count in families.items() if count > 1]
    if len(numbered) == 1 and len(families) > 1:
        question = "the numbers may count takes, or be part of the classes"
        raise _ask(entries, question, [{"label": bare}, {"label": stems}])
    return bare if len(numbered) > 1 else stems


def _check_whole(entries: Sequence[Entry], labels: Sequence[str]) -> None:
    """`ann_walk`, `ann_run`, `bob_walk` and `bob_run` may be four classes, or two people and two classes."""
    words = [re.findall(r"[^\W_]+?(?=(?<=[a-z])[A-Z]|[\W_]|$)", label) for label in labels]
    shared = set.intersection(*map(set, words))
    words = [[word for word in each if word not in shared] for each in words]
    if all(len(each) > 1 for each in words):
        first, last = [each[0] for each in words], [each[-1] for each in words]
        if recurs(first, last) and recurs(last, first):
            likelier, other = sorted((last, first), key=lambda values: -_explained(entries, values))
            readings: list[dict[str, Values]] = [*_both_ways(likelier, other), {"label": labels}]
            raise _ask(entries, "a name may hold a person and a class", readings)


def _beyond_folders(stem: str, folders: Sequence[str]) -> str:
    """What a file's name adds to its folders: `walk` of `ann/ann_walk_2`, and `F01` of `ann/F01_ann_2`."""
    for folder in folders:
        before, *after = re.split(rf"(?i)(?<![^\W_]){re.escape(folder)}(?![^\W_])", stem)
        if after and _has_words(before):
            return before.strip(" _-.")
        stem = after[0] if after else stem
    return _LAST_NUMBER.sub("", stem).strip(" _-.")


def _name_activities(names: Sequence[str]) -> bool:
    return any(map(_ACTIVITY.search, set(names)))


def _level_of_classes(entries: Sequence[Entry], folders: list[list[str]], stems: list[str]) -> list[str]:
    """The folders that are the classes. Where people could be meant, both samples and names must agree.

    Activities usually differ in motion far more than people do, but two gestures may not.
    """
    names = list(map(_beyond_folders, stems, folders))
    depth = min(len(path) for path in folders if path)
    levels = [
        [path[k] if path else name for path, name in zip(folders, names, strict=True)] for k in range(depth)
    ]
    levels = [level for level in levels if len(set(level)) > 1] or levels
    names_recur = all(map(_has_words, names)) and all(recurs(names, level) for level in levels)
    candidates = [*levels, names] if names_recur else levels
    if len(candidates) == 1:
        return candidates[0]
    scored = sorted(
        ((_explained(entries, values), values) for values in candidates), key=lambda pair: -pair[0]
    )
    (share, best), (next_share, second) = scored[:2]
    moves_apart = best is not names and share >= max(0.5, 3 * next_share)
    if moves_apart and _name_activities(best) and not _name_activities(second):
        return best
    if _name_activities(second) and not _name_activities(best):
        best, second = second, best
    raise _ask(entries, "the class and the person could be swapped", _both_ways(best, second))


def labels_from(entries: Sequence[Entry]) -> Sequence[str]:
    """The one level of folders that can be the classes, or else the files' names."""
    stems = [_bare(entry.parts[-1]) for entry in entries]
    folders = [[_bare(part) for part in entry.parts[:-1] if _bare(part)] for entry in entries]
    stems_have_words = any(map(_has_words, stems))
    if not stems_have_words and not any(folders):  # then p1 and p2 are classes, though subject1 is not
        names = [entry.parts[0] for entry in entries]
        if all((person := NUMBERED_PERSON.search(name)) and len(person[1]) > 1 for name in names):
            raise HarError(
                f"The recordings have no labels, and {names[0]} is a person's name. Say where the labels are "
                "with --labels or --label-column. To tell the people apart, give --layout '{label}'."
            )
        return names
    shared = ""
    while all(folders) and len({path[0] for path in folders}) == 1:
        shared, folders = folders[0][0], [path[1:] for path in folders]
    if any(_has_words(part) for path in folders for part in path):
        folders = [list(filter(_has_words, path)) for path in folders]
    if any(folders):
        labels = _level_of_classes(entries, folders, stems)
    else:
        labels = _without_numbers(entries, stems) if stems_have_words else [shared] * len(entries)
    _check_whole(entries, labels)
    return labels
