"""The sections on where a model came from: the data set, its windows and bits."""

from math import ceil

import numpy as np

from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds import RawInfo, WindowsInfo
from har_cli.data.windows import Windows
from har_cli.data.windows.census import census
from har_cli.report.blocks import Bar, Bars, Block, Curves, Section, Table, Tile
from har_cli.report.formatting import facts, figure, size

_SPLITS = {"train": "Training", "val": "Validation", "test": "Test"}
_MOST_EXAMPLES, _MOST_POINTS, _MOST_FILES = 24, 256, 200


def _examples(windows: Windows) -> Curves:
    """For each class, the window of middling motion in the first input's sensor."""
    channels = windows.recipe.channels
    first = channels[windows.recipe.names.index(windows.inputs[0])]
    sensors = [channel.sensor or channel.name for channel in channels]
    shown = [k for k, sensor in enumerate(sensors) if sensor == (first.sensor or first.name)][:3]
    panels = {}
    for k in np.unique(windows.y)[:_MOST_EXAMPLES]:
        members = np.flatnonzero(windows.y == k)
        x = windows.x[members[:: ceil(len(members) / 100)]][:, :, shown]
        middling = x[x.std(axis=1).sum(axis=1).argsort(kind="stable")[len(x) // 2]]
        panels[windows.classes[k]] = middling[:: ceil(len(middling) / _MOST_POINTS)]
    low, high = float(np.min(list(panels.values()))), float(np.max(list(panels.values())))
    note = f"All on one scale, from {low:.3g} to {high:.3g} {first.unit}".strip() + "."
    key = [channels[k].name for k in shown]
    return Curves("A typical window of each class", panels, low, high, key, note=note, wide=True)


def windows_section(artifact: Artifact, raw: Artifact | None, bits: Artifact | None) -> Section:
    windows = Windows.load(artifact)
    recipe, counts = windows.recipe, census(windows)
    by_class = counts["windows_by_class"]
    bars = [Bar(name, list(n.values()), f"{sum(n.values()):,}") for name, n in by_class.items()]
    splits = [
        (title, f"{counts['windows'][split]:,}", figure(counts["subjects"][split]))
        for split, title in _SPLITS.items()
    ]
    channels = [(c.name, c.unit or "unknown", c.sensor, c.site) for c in recipe.channels]
    blocks: list[Block] = [
        Bars("Windows by class", bars, key=list(_SPLITS.values())),
        Table(f"Split by {windows.split_by}", ("", "Windows", windows.split_by.capitalize()), splits, (0, 2)),
        _examples(windows),
        Table("Channels", ("Name", "Unit", "Sensor", "Site"), channels, range(4), folded=True, wide=True),
    ]
    if bits:
        blocks.append(facts("As bits", bits.metrics | bits.manifest.options, wide=True))
    lead = (
        f"{len(windows):,} windows of {recipe.window / recipe.rate_hz:.3g} s ({recipe.window} samples at "
        f"{recipe.rate_hz:g} Hz), with {len(channels)} channels. {_credit(raw) if raw else ''}"
    )
    return Section(lead, blocks)


def _credit(raw: Artifact[RawInfo]) -> str:
    return f"From {raw.info.name} ({raw.info.citation}). Licence: {raw.info.licence}."


def raw_section(raw: Artifact[RawInfo]) -> Section:
    paths = {name: raw.path / name for name in raw.manifest.files}
    sizes = {name: path.stat().st_size for name, path in paths.items() if path.exists()}
    rows = [(name, size(sizes[name]) if name in sizes else "missing") for name in paths][:_MOST_FILES]
    title = f"Files: the first {len(rows)}" if len(rows) < len(paths) else "Files"
    lead = f"{len(paths):,} files, {size(sum(sizes.values()))} in all. {_credit(raw)}"
    return Section(lead, [Table(title, ("Name", "Size"), rows, wide=True)])


def tiles(infos: list[WindowsInfo]) -> list[Tile]:
    """Of all the tasks' windows together."""
    people = "People" if all(info.split_by == "person" for info in infos) else "Groups"
    rates = ", ".join(dict.fromkeys(f"{info.recipe.rate_hz:g}" for info in infos))
    return [
        Tile("Classes", f"{sum(len(info.classes) for info in infos):,}"),
        Tile(people, f"{sum(len(info.subjects) for info in infos):,}"),
        Tile("Rate", f"{rates} Hz"),
    ]
