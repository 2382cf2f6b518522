"""A user's file, folder or archive as recordings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from har_cli.data import naming
from har_cli.data.formats import exports
from har_cli.data.formats.exports import HAPT_FILE, SENSOR_LOGGER, SensorFile
from har_cli.data.formats.layout import Layout, Place, guess
from har_cli.data.formats.people import with_people
from har_cli.data.formats.table import read_table
from har_cli.data.formats.tabular import recordings
from har_cli.data.recording import Recording, Tally
from har_cli.data.settings import Reading
from har_cli.data.sources.unpack import ARCHIVES, is_clutter, unpack
from har_cli.data.windows.splits import natural
from har_cli.errors import HarError
from har_cli.feedback import progress
from har_cli.files import scratch

_BULK_BYTES = 2**22  # from here on, a quicker parser repays its import
_TABLES = (".csv", ".tsv", ".txt", ".log", ".dat")
_TO_EXPORT = (".xls", ".xlsx", ".xlsm", ".ods", ".numbers", ".cbor", ".parquet", ".mat", ".npy")
_TO_UNPACK = (".gz", ".bz2", ".xz", ".7z", ".rar")
_NOTES = re.compile(
    r"(?i)/(read_?me|licen[cs]e|notes?|requirements|metadata|annotation|meta/(device|time))\.\w+$"
)
_TOOLS_OWN = ("history.json", "manifest.json", "pyvenv.cfg")  # files that mark a folder as not the user's
_SENSOR_WORD = re.compile(
    r"(?i)(?<![^\W_])((?:linear|total|user)[ _-]?)?"
    r"(acc|accel|acceleration|accelerometer|gyr|gyro|gyroscope|mag|magnetometer|gravity)(?![^\W_])"
)
_OWN_RATE = re.compile(r"(?i)^[ _-][\d.]+ ?Hz")  # as in MetaWear's `Gyroscope_25.000Hz`


@dataclass(frozen=True)
class _File:
    path: Path
    relative: str  # to what the user named; an archive counts as a folder without its extension
    name: str  # what messages call it
    kind: SensorFile | None = None  # set if its name says which sensor it holds

    @property
    def parts(self) -> list[str]:
        return self.relative.removesuffix(self.path.suffix).split("/")

    @property
    def from_sensor_logger(self) -> bool:
        return self.kind in SENSOR_LOGGER.values()


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Files, in natural order, without clutter and without what har itself wrote there."""
    above = (*above, folder.resolve())
    for name in natural(child.name for child in folder.iterdir()):
        path = folder / name
        if is_clutter([name]):
            continue
        if path.is_file() and name not in _TOOLS_OWN:
            yield path
        elif (
            path.is_dir()
            and path.resolve() not in above
            and not any((path / m).is_file() for m in _TOOLS_OWN)
        ):
            yield from _walk(path, above)


def _files(root: Path, shown: str, stack: ExitStack, prefix: str = "") -> Iterator[_File]:
    alone = not root.is_dir()
    for path in [root] if alone else _walk(root):
        relative = path.name if alone else path.relative_to(root).as_posix()
        name = shown if alone else f"{shown}/{relative}".removeprefix("./")
        if suffix := next((end for end in ARCHIVES if relative.lower().endswith(end)), None):
            if path.with_name(path.name[: -len(suffix)]).is_dir() and not alone:
                continue  # it has been unpacked beside itself
            folder = stack.enter_context(scratch())
            unpack(path, (), folder, name)
            yield from _files(folder, name, stack, "" if alone else f"{prefix}{relative[: -len(suffix)]}/")
        elif path.suffix.lower() in _TO_UNPACK:
            if alone or not path.with_suffix("").exists():
                raise HarError(f"{name} is packed in a form that har does not open. Unpack it first.")
        elif path.suffix.lower() in _TO_EXPORT:
            if alone or not path.with_suffix(".csv").exists():
                raise HarError(f"{name} is not text. Export it as CSV, or move it out of the folder.")
        elif alone or (path.suffix.lower() in (*_TABLES, ".json") and not _NOTES.search(f"/{relative}")):
            yield _File(path, prefix + relative, name)


def _sensor_in_name(file: _File) -> tuple[str, str] | None:
    """`walk_gyro.csv` holds the sensor `gyro` of the recording `walk`."""
    stem = file.parts[-1]
    if not (found := _SENSOR_WORD.search(stem)):
        return None
    sensor = naming.channel(f"{found[0]} x").sensor
    return sensor, (stem[: found.start()] + _OWN_RATE.sub("", stem[found.end() :])).strip(" _-.")


def _bundles(files: Sequence[_File]) -> dict[tuple[str, ...], list[_File]]:
    """The files of each recording, under the path that stands for it."""
    logged = {file.path.parent for file in files if exports.is_sensor_logger(file.path)}
    streams = {file.path.parent for file in files if HAPT_FILE.fullmatch(file.path.name)}
    named = {file: found for file in files if (found := _sensor_in_name(file))}
    sharing = Counter((file.path.parent, rest) for file, (_, rest) in named.items())
    neighbours = Counter(file.path.parent for file in files)

    def is_part(file: _File) -> bool:
        """Beside braking.csv, acceleration.csv is a class and not a sensor."""
        folder, rest = file.path.parent, named[file][1]
        return sharing[folder, rest] > 1 or (not rest and neighbours[folder] == 1)

    bundles = defaultdict(list)
    for file in files:
        *folders, stem = file.parts
        if file.path.parent in logged:
            if kind := SENSOR_LOGGER.get(stem.casefold()):
                bundles[tuple(folders)].append(replace(file, kind=kind))
        elif file.path.parent in streams and not HAPT_FILE.fullmatch(file.path.name):
            continue
        elif file in named and is_part(file):
            sensor, rest = named[file]
            bundles[(*folders, rest) if rest else tuple(folders)].append(
                replace(file, kind=SensorFile(sensor))
            )
        elif stem == "Raw Data" and folders:  # phyphox
            bundles[tuple(folders)].append(file)
        else:
            key = (*folders, stem)
            bundles[(*key, "") if key in bundles else key].append(file)
    return bundles


def _read_file(file: _File, reading: Reading, tally: Tally, bulk: bool) -> list[Recording]:
    if file.path.suffix.lower() == ".json":
        found = [one] if (one := exports.edge_impulse(file.path, file.name)) else []
    else:
        if file.from_sensor_logger and not reading.time_column:  # a spreadsheet rounds its other clock
            reading = reading.model_copy(update={"time_column": "seconds_elapsed"})
        table = read_table(file.path, file.name, reading, tally, bulk)
        if table and file.kind and file.from_sensor_logger:
            table.signals = [replace(column, unit=file.kind.unit) for column in table.signals]
        found = recordings(table, file.kind.sensor if file.kind else "", reading, tally) if table else []
    if not found:
        tally.drop(1, "files", f"no rows of numbers: {file.name}")
    listed = [exports.with_edge_impulse_labels(one, file.path) for one in found]
    if file.path.suffix.lower() == ".json" and "." in file.path.stem:  # Edge Impulse's label.id.json
        found = [replace(one, classes=(naming.tidy(file.path.stem.partition(".")[0]),)) for one in found]
    return [own or one for own, one in zip(listed, found, strict=True)]


def _read_bundle(files: Sequence[_File], reading: Reading, tally: Tally, bulk: bool) -> list[Recording]:
    if HAPT_FILE.fullmatch(files[0].path.name):
        return [exports.hapt_stream(files[0].path, files[0].name)]
    read = [found for file in files if (found := _read_file(file, reading, tally, bulk))]
    if len(files) == 1 or not read:
        return read[0] if read else []
    if len({tuple((one.subject, one.split) for one in found) for found in read}) > 1:
        raise HarError(
            f"{files[0].name} and {files[1].name} are sensors of one recording, but do not hold the "
            "same people and takes. Save each person's recording in files of its own."
        )
    merged = []
    for number, parts in enumerate(zip(*read, strict=True), 1):
        first = next((part for part in parts if part.classes), parts[0])
        tracks = [t if part is first else replace(t, labels=None) for part in parts for t in part.tracks]
        name = " + ".join([files[0].name, *(file.path.name for file in files[1:])])
        name = name.rpartition("/")[0] if files[0].from_sensor_logger and "/" in name else name
        aside = {column: reason for part in parts for column, reason in part.aside.items()}
        one = replace(
            first, name=f"{name} #{number}" if len(read[0]) > 1 else name, tracks=tuple(tracks), aside=aside
        )
        names = [channel.name.casefold() for channel in one.channels if channel.name not in aside]
        if twice := [name for name in names if names.count(name) > 1]:
            raise HarError(
                f"{one.name} are read as one recording, and both have {twice[0]!r}. Rename one file."
            )
        merged.append(exports.finish_sensor_logger(one) if files[0].from_sensor_logger else one)
    return merged


def _laid_out(files: Sequence[_File], layout: Layout, tally: Tally) -> tuple[list[list[_File]], list[Place]]:
    matches = {file.path: found for file in files if (found := layout.match(file.relative))}
    if not matches:
        raise HarError(
            f"No file fits --layout {layout.text}. It must describe paths such as {files[0].relative}."
        )
    for file in files:
        tally.drop(file.path not in matches, "files", f"outside --layout: {file.name}")
    files = [file for file in files if file.path in matches]
    bundles: dict[tuple[str, ...], list[_File]] = defaultdict(list)
    if any(place.sensor for place, _ in matches.values()):
        for file in files:
            place, shared = matches[file.path]
            bundles[(shared,)].append(replace(file, kind=SensorFile(place.sensor)))
    else:
        bundles.update(_bundles(files))
    return list(bundles.values()), [matches[bundle[0].path][0] for bundle in bundles.values()]


def read_own(
    root: Path, reading: Reading, tally: Tally, *, for_training: bool = True, shown: str | None = None
) -> list[Recording]:
    """Every recording at `root`, as its files have it. `shown` is what messages call `root`.

    Only `for_training` are labels and people guessed from the paths, and is a column of splits read.
    """
    shown = shown or root.as_posix()
    if not for_training:
        reading = reading.model_copy(update={"split_column": "none"})
    if not root.exists():
        raise HarError(f"{shown} does not exist. Name a file or a folder of recordings.")
    with ExitStack() as stack:
        files = list(_files(root, shown, stack))
        places = None
        if files and reading.layout:
            bundles, places = _laid_out(files, Layout(reading.layout), tally)
            paths = [bundle[0].parts for bundle in bundles]
        else:
            grouped = _bundles(files)
            bundles = list(grouped.values())
            paths = [[part for part in path if part] or [root.resolve().stem] for path in grouped]
        read, bulk = [], sum(file.path.stat().st_size for file in files) > _BULK_BYTES
        with progress("Reading", len(bundles)) as advance:
            for bundle in bundles:
                read.append(_read_bundle(bundle, reading, tally, bulk))
                advance(1)
    if not any(read):
        raise HarError(
            f"{shown} holds no rows of numbers that har can read. It takes tables ({', '.join(_TABLES)}), "
            "Edge Impulse's JSON, and folders or archives of them."
        )

    paths = list(compress(paths, read))
    places = list(compress(places, read)) if places else None
    read = list(filter(None, read))
    if places is None:
        labelled = not for_training or any(_has_labels(one) for found in read for one in found)
        places = guess(
            paths, shown, labelled, {name for found in read for one in found for name in one.classes}
        )
        if reading.subject_column:
            places = [replace(place, subject=None) for place in places]
    read = [
        [_placed(one, place, bool(reading.layout)) for one in found]
        for found, place in zip(read, places, strict=True)
    ]
    if for_training and not reading.subject_column:
        return with_people(read, paths, guessed=not reading.layout)
    return [one for found in read for one in found]


def _has_labels(recording: Recording) -> bool:
    return bool(recording.classes) or any(track.labels is not None for track in recording.tracks)


def _placed(recording: Recording, place: Place, outranks: bool) -> Recording:
    """The recording with what its path says. Only a --layout `outranks` what the file itself says."""
    if place.label is not None and (outranks or not _has_labels(recording)):
        tracks = tuple(replace(track, labels=None) for track in recording.tracks)
        recording = replace(recording, tracks=tracks, classes=(place.label,))
    if outranks:
        return replace(
            recording, subject=place.subject or recording.subject, split=place.split or recording.split
        )
    return replace(
        recording, subject=recording.subject or place.subject, split=recording.split or place.split
    )
