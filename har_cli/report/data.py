"""The sections on where a model came from: the data set, its windows and bits."""

from collections.abc import Mapping
from math import ceil

import numpy as np

from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds import RawInfo, WindowsInfo
from har_cli.data.windows import Windows
from har_cli.data.windows.background import Background
from har_cli.data.windows.census import census
from har_cli.report.blocks import Bar, Bars, Block, Curves, Section, Table, Tile
from har_cli.report.formatting import counted, facts, in_a_cell, joined, listing, sentences, size, unit_of
from har_cli.report.lineage import Lineage

_SPLITS = {"train": "Training", "val": "Validation", "test": "Test"}
_MOST_EXAMPLES, _MOST_POINTS = 24, 256


def _drawn_channels(windows: Windows) -> list[int]:
    """Up to three axes of the first input's sensor."""
    sensors = [channel.sensor or channel.name for channel in windows.recipe.channels]
    first = sensors[windows.recipe.names.index(windows.inputs[0])]
    return [index for index, sensor in enumerate(sensors) if sensor == first][:3]


def signals(
    title: str, windows: Windows, panels: Mapping[str, np.ndarray], note: str, marked: bool
) -> Curves:
    """Each of `panels` is a signal [time, channel] with the channels of `windows`, under its caption."""
    drawn, channels = _drawn_channels(windows), windows.recipe.channels
    lines = {caption: x[:: ceil(len(x) / _MOST_POINTS), drawn] for caption, x in panels.items()}
    low, high = float(np.min(list(lines.values()))), float(np.max(list(lines.values())))
    scale = f"All have one scale, from {low:.3g} to {high:.3g} {channels[drawn[0]].unit}".strip()
    key = [channels[index].name for index in drawn]
    return Curves(title, lines, low, high, key, marked, note=f"{note} {scale}.", wide=True)


def _examples(windows: Windows) -> Curves:
    """For each class, the window of middling motion."""
    drawn, panels = _drawn_channels(windows), {}
    for k in np.unique(windows.y)[:_MOST_EXAMPLES]:
        members = np.flatnonzero(windows.y == k)
        x = windows.x[members[:: ceil(len(members) / 100)]]
        motion = x[:, :, drawn].std(axis=1).sum(axis=1)
        panels[windows.classes[k]] = x[motion.argsort(kind="stable")[len(x) // 2]]
    note = f"Each lasts {windows.recipe.window / windows.recipe.rate_hz:.3g} s."
    return signals("A typical window of each class", windows, panels, note, marked=False)


def _background(background: Background) -> Table:
    parts = {title: background.part(number) for number, title in enumerate(_SPLITS.values())}
    rows = [(title, f"{part.hours:,.2f}", in_a_cell(part.people)) for title, part in parts.items() if part]
    columns = "", "Hours", unit_of(background.info.split_by)[1].capitalize()
    note = "The background is everyday motion without labels, which the model learns to leave alone."
    return Table("Background", columns, rows, (0, 2), note=note)


def windows_section(lineage: Lineage, artifact: Artifact) -> Section:
    windows, raw, bits = lineage.load(artifact), lineage.parent(artifact, "raw"), lineage.nearest("bits")
    unit, units = unit_of(windows.split_by)
    recipe, counts = windows.recipe, census(windows)
    by_class = counts["windows_by_class"]
    bars = [Bar(name, list(n.values()), f"{sum(n.values()):,}") for name, n in by_class.items()]
    splits = [
        (title, f"{counts['windows'][split]:,}", in_a_cell(counts["subjects"][split]))
        for split, title in _SPLITS.items()
    ]
    channels = [(c.name, c.unit or "unknown", c.sensor, c.site) for c in recipe.channels]
    in_folds = any(task.info.folds for task in lineage.tasks)
    unused = "The model was scored in folds, so it did not use this split." if in_folds else ""
    blocks: list[Block] = [
        Bars("Windows by class", bars, key=list(_SPLITS.values())),
        Table(f"Split by {unit}", ("", "Windows", units.capitalize()), splits, (0, 2), note=unused),
        _examples(windows),
        Table("Channels", ("Name", "Unit", "Sensor", "Site"), channels, range(4), folded=True, wide=True),
    ]
    if windows.background:
        blocks.insert(2, _background(windows.background))
    if bits:
        blocks.append(facts("As bits", bits.metrics | bits.manifest.options, wide=True))
    lead = (
        f"There are {len(windows):,} windows of {len(windows.classes)} classes, from "
        f"{counted(len(windows.subjects), unit, units)}. Each lasts {recipe.window / recipe.rate_hz:.3g} s, "
        f"which is {recipe.window} samples at {recipe.rate_hz:g} Hz, and has "
        f"{counted(len(channels), 'channel')}."
    )
    return Section(sentences(lead, _credit(raw) if raw else ""), blocks, "" if lineage.scored else lead)


def _credit(raw: Artifact[RawInfo]) -> str:
    return f"The data set is {raw.info.name} ({raw.info.citation}). Its licence is: {raw.info.licence}."


def raw_section(raw: Artifact[RawInfo]) -> Section:
    paths = {name: raw.path / name for name in raw.manifest.files}
    sizes = {name: path.stat().st_size for name, path in paths.items() if path.exists()}
    rows = [(name, size(sizes[name]) if name in sizes else "missing") for name in paths]
    summary = f"The download holds {counted(len(paths), 'file')}, of {size(sum(sizes.values()))} in all."
    return Section(_credit(raw), listing("Files", ("Name", "Size"), rows, (0,)), summary)


def tiles(infos: list[WindowsInfo]) -> list[Tile]:
    """Of all the tasks' windows together."""
    people = joined(list(dict.fromkeys(unit_of(info.split_by)[1] for info in infos))).capitalize()
    rates = ", ".join(dict.fromkeys(f"{info.recipe.rate_hz:g}" for info in infos))
    return [
        Tile("Classes", f"{sum(len(info.classes) for info in infos):,}"),
        Tile(people, f"{sum(len(info.subjects) for info in infos):,}"),
        Tile("Rate", f"{rates} Hz"),
    ]
