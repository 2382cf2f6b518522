"""The files that --labels names, and which recording each of their intervals is for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from har_cli.data.formats.columns import tidy
from har_cli.data.formats.intervals import Interval, read_intervals
from har_cli.data.recording import Tally
from har_cli.data.sources.folders import File, walk
from har_cli.errors import HarError


def label_files(files: Iterable[File]) -> dict[Path, str]:
    """Those that --labels names for these recordings, each with the recording that it is named after."""
    found = {}
    for path in dict.fromkeys(path for file in files for path in file.reading.labels or ()):
        if not path.is_dir():
            found[path] = path.stem
        elif inside := [file for file in walk(path) if file.suffix]:
            found |= {file: file.relative_to(path).with_suffix("").as_posix() for file in inside}
        else:
            raise HarError(f"--labels {path} holds no file. Name a label file, or a folder of them.")
    return found


def _key(name: str) -> tuple[str, ...]:
    """A path's folders and name, in lower case and without the extension."""
    name = re.sub(r"\.[a-z]{2,7}(\.gz|\.xz|\.bz2)?$", "", tidy(name).casefold())
    return tuple(part for part in re.split(r"[/\\]", name) if part not in ("", "."))


def _numbers(parts: Sequence[str]) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(map(int, re.findall(r"\d+", part))) for part in parts)


def _check_misspelling(absent: Sequence[str], unlabelled: Sequence[str], tally: Tally) -> None:
    """A recording with no interval counts as holding no event, which is wrong if its name was mistyped.

    `absent` are names in the label files that no recording has. Other numbers suggest another recording.
    """
    skipped = {key[depth:] for key in map(_key, tally.skipped) for depth in range(len(key))}
    absent = [name for name in absent if _key(name) not in skipped]
    keys = {name: _key(name) for name in unlabelled}
    numbered = {_numbers(key[depth:]): name for name, key in keys.items() for depth in range(len(key))}
    for name in absent:
        if twin := numbered.get(_numbers(_key(name))):
            raise HarError(
                f"--labels names {name!r}, which is not among the recordings, and has no row for {twin}. If "
                f"they are the same recording, correct the name. Otherwise delete the rows for {name!r}."
            )
    if absent and unlabelled:
        tally.cautions.append(
            f"--labels names {absent[0]!r}, which is not among the recordings, and has no row for "
            f"{unlabelled[0]}. Make sure that no name is mistyped."
        )


def intervals_for(
    stems: Mapping[Path, str],
    names: Sequence[Sequence[str]],
    encoding: str | None,
    tally: Tally,
    must_apply: bool,
) -> list[list[Interval]]:
    """The intervals of each recording, which may go by any of its `names`, or by the end of one.

    `stems` has each label file, with the recording that it is about unless it names others.
    """
    read = [(path, one) for path in stems for one in read_intervals(path, stems[path], encoding)]
    intervals = [one for _, one in read if one.label != ""]
    tally.drop(len(read) - len(intervals), "intervals", "--labels gives them no label")
    known: dict[tuple[str, ...], set[int]] = {}
    for index, each in enumerate(names):
        for key in map(_key, each):
            for depth in range(len(key)):
                known.setdefault(key[depth:], set()).add(index)
    result: list[list[Interval]] = [[] for _ in names]
    # One export that names no recording is for the only one, whatever that is called.
    for_any = (
        must_apply and len(names) == len(stems) == 1 and all(one.file in stems.values() for one in intervals)
    )
    absent: list[str] = []
    sources: dict[int, Path] = {}  # the first label file of each recording
    for path, one in (each for each in read if each[1].label != ""):
        key = _key(one.file)
        ends = (key[depth:] for depth in range(len(key)) if not depth or Path(one.file).is_absolute())
        found = {0} if for_any else next((known[end] for end in ends if end in known), set())
        if len(found) > 1:
            raise HarError(
                f"--labels: {one.file} could be {names[min(found)][0]} or {names[max(found)][0]}. "
                "Give its folder too. If each recording has its own label file, put those in folders of the "
                "same names, and give --labels the folder above them."
            )
        tally.drop(not found, "intervals", "--labels names a recording that is not here")
        if not found and one.label:
            absent.append(one.file)
        for index in found:
            if Path(stems[first := sources.setdefault(index, path)]).parent != Path(stems[path]).parent:
                raise HarError(
                    f"--labels: {first} and {path} both label {names[index][0]}. Move one out of the folder."
                )
            result[index].append(one)
    if must_apply and not intervals:
        raise HarError(f"--labels {min(stems)} has no labelled interval. Add rows of file,start,end,label.")
    if must_apply and not any(result):
        raise HarError(
            f"--labels names {intervals[0].file!r}, and the recordings have names such as {names[0][0]}. Use "
            "the recordings' names in the label file."
        )
    if must_apply:
        unlabelled = [each[0] for each, theirs in zip(names, result, strict=True) if not theirs]
        _check_misspelling(list(dict.fromkeys(absent)), unlabelled, tally)
    return result
