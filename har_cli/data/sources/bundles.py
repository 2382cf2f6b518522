"""Which files hold samples, and which of those are the sensors of one recording."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from har_cli.data.formats.columns import channel, motion_channels, tidy
from har_cli.data.formats.containers import extension, open_sheets
from har_cli.data.formats.roles import columns_of
from har_cli.data.formats.sheet import NoTable, Sheet
from har_cli.data.recording import Tally
from har_cli.data.settings import Reading
from har_cli.data.sources.folders import File
from har_cli.data.sources.layout import Layout, Place
from har_cli.errors import HarError

_SENSOR_WORD = re.compile(  # with its rate, if that follows
    r"(?i)(?<![^\W_])((?:(?:linear|total|user)[ _-]?)?"
    r"(?:acc|accel|acceleration|accelerometer|gyr|gyro|gyroscope|mag|magnetometer|gravity))"
    r"(?:[ _-][\d.]+ ?Hz)?(?![^\W_])"
)


@dataclass(frozen=True)
class Member:
    """A sheet of a recording."""

    file: File
    sheet: Sheet
    parts: tuple[str, ...]  # the folders and the name that stand for the recording
    sensor: str = ""  # what the file's name says that it holds
    place: Place | None = None  # what --layout says


def _opened(file: File, tally: Tally) -> Iterator[Member]:
    layout = file.reading.layout and Layout(file.reading.layout)
    relative = file.relative.removesuffix(extension(file.relative))
    try:
        if re.fullmatch(r"(?i)(read_?me|licen[cs]e)(\.txt|\.md)?", file.path.name) and not file.is_named:
            raise NoTable("a readme or a licence")
        if layout and ".xls" not in file.path.suffix and not _fits(layout, file, file.relative):
            raise NoTable("outside --layout")
        sheets = open_sheets(file.path, file.name, file.reading, file.is_named)
    except NoTable as reason:
        tally.skipped[file.name] = str(reason)
        return
    for sheet in sheets:
        *folders, stem = tidy(f"{file.above}/{relative}").split("/")
        parts = (*folders, stem if sheet.stem is None else sheet.stem, sheet.tab)
        member = Member(file, sheet, tuple(part for part in parts if part not in ("", ".")))
        if not layout:
            yield member
        elif found := _fits(layout, file, f"{relative}/{sheet.tab}" if sheet.tab else file.relative):
            place, shared = found
            rest = (part.strip(" _-.") for part in shared.removesuffix(extension(shared)).split("/"))
            parts = tuple(filter(None, rest)) if place.sensor else member.parts
            yield replace(member, parts=parts, sensor=place.sensor, place=place)
        else:
            tally.skipped[sheet.name] = "outside --layout"


def _fits(layout: Layout, file: File, relative: str) -> tuple[Place, str] | None:
    return layout.match(relative) or layout.match(f"{file.above}/{relative}")


def _with_sensors(members: Sequence[Member]) -> Iterator[Member]:
    """`walk_gyro.csv` is the sensor `gyro` of `walk`. Beside `braking.csv`, `acceleration.csv` is a class."""
    parted = {}
    for index, member in enumerate(members):
        if not member.sensor and member.parts and (found := _SENSOR_WORD.search(stem := member.parts[-1])):
            rest = (stem[: found.start()] + stem[found.end() :]).strip(" _-.")
            parted[index] = channel(f"{found[1]} x").sensor, tuple(filter(None, (*member.parts[:-1], rest)))
    sharing = Counter(parts for _, parts in parted.values())
    neighbours = Counter(member.parts[:-1] for member in members)
    for index, member in enumerate(members):
        sensor, parts = parted.get(index, ("", None))
        is_alone_in_folder = parts == member.parts[:-1] and neighbours[member.parts[:-1]] == 1
        if parts is not None and (sharing[parts] > 1 or is_alone_in_folder):
            yield replace(member, sensor=sensor, parts=parts)
        else:
            yield member


def _with_motion(members: list[Member], tally: Tally) -> list[Member]:
    """Beside files of motion sensors, those with none, such as a logger's settings, are skipped."""

    def has_motion(member: Member) -> bool:
        with suppress(HarError):
            sensor = member.sensor or "".join(_SENSOR_WORD.findall(member.file.path.stem)[:1])
            columns = columns_of(member.sheet, Reading(), sensor)
            return bool(motion_channels([column.channel for column in columns]))
        return True  # reading it will say what is wrong

    moving = list(map(has_motion, members))
    shapes = {member.sheet.numeric for member, moves in zip(members, moving, strict=True) if moves}
    kept = []
    for member, moves in zip(members, moving, strict=True):
        lost_its_header = member.sheet.titles is None and member.sheet.numeric in shapes
        is_wanted = (
            member.sensor or member.file.reading.columns or (member.file.is_named and not member.sheet.tab)
        )
        if moves or not shapes or lost_its_header or is_wanted:
            kept.append(member)
        else:
            tally.skipped[member.sheet.name] = "it has no motion sensor"
    return kept


def bundles_of(files: Sequence[File], tally: Tally) -> list[list[Member]]:
    """The sheets of each recording."""
    members: list[Member] = []
    companions: set[Path] = set()
    for file in files:
        if file.path.absolute() not in companions:
            with tally.refusing(file.name):
                members += (opened := list(_opened(file, tally)))
                companions |= {path.absolute() for one in opened for path in one.sheet.companions}
    for file in files:
        if file.path.absolute() in companions:
            tally.skipped.pop(file.name, None)
    members = [m for m in members if m.sheet.companions or m.file.path.absolute() not in companions]
    bundles: dict[object, list[Member]] = defaultdict(list)
    for member in _with_sensors(_with_motion(members, tally)):
        is_part = member.sensor or member.sheet.stem == ""
        bundles[(member.file.above, member.parts) if is_part else member.sheet.name].append(member)
    return list(bundles.values())
