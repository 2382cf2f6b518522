"""The sections on where a model came from: the data set, its windows and bits."""

import numpy as np

from har_cli.artifacts import Artifact
from har_cli.data.windows import Windows
from har_cli.data.windows.census import census
from har_cli.report.blocks import Bar, Bars, Block, Curves, Section, Table, facts, figure, size

_SPLITS = {"train": "Training", "val": "Validation", "test": "Test"}
_MOST_EXAMPLES, _MOST_POINTS, _MOST_FILES = 24, 256, 200


def _examples(windows: Windows) -> Curves:
    """For each class, the window of middling motion in the first input's sensor."""
    channels = windows.recipe.channels
    first = channels[windows.recipe.names.index(windows.inputs[0])]
    shown = [k for k, own in enumerate(channels) if (own.sensor or own.name) == (first.sensor or first.name)][
        :3
    ]
    panels = {}
    for k in np.unique(windows.y)[:_MOST_EXAMPLES]:
        members = np.flatnonzero(windows.y == k)
        x = windows.x[members[:: -(-len(members) // 100)]][:, :, shown]
        middling = x[x.std(axis=1).sum(axis=1).argsort(kind="stable")[len(x) // 2]]
        panels[windows.classes[k]] = middling[:: -(-len(middling) // _MOST_POINTS)]
    low, high = float(np.min(list(panels.values()))), float(np.max(list(panels.values())))
    note = f"All on one scale, from {low:.3g} to {high:.3g} {first.unit}".strip() + "."
    key = [channels[k].name for k in shown]
    return Curves("A typical window of each class", panels, low, high, key, note=note, wide=True)


def windows_section(artifact: Artifact, raw: Artifact | None, bits: Artifact | None) -> Section:
    windows = Windows.load(artifact)
    recipe, counts = windows.recipe, census(windows)
    bars = [
        Bar(name, list(own.values()), f"{sum(own.values()):,}")
        for name, own in counts["windows_by_class"].items()
    ]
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
        blocks.append(facts("As bits", {**bits.manifest.metrics, **bits.manifest.options}, wide=True))
    lead = (
        f"{len(windows):,} windows of {recipe.window / recipe.rate_hz:.3g} s ({recipe.window} samples at "
        f"{recipe.rate_hz:g} Hz), with {len(channels)} channels. {_credit(raw) if raw else ''}"
    )
    return Section("Data", lead, blocks)


def _credit(raw: Artifact) -> str:
    return f"From {raw.info['name']} ({raw.info['citation']}). Licence: {raw.info['licence']}."


def raw_section(raw: Artifact) -> Section:
    names = list(raw.manifest.files)
    sizes = [(raw.path / name).stat().st_size if (raw.path / name).exists() else None for name in names]
    rows = [(name, "missing" if n is None else size(n)) for name, n in zip(names, sizes, strict=True)]
    title = "Files" + f": the first {_MOST_FILES}" * (len(rows) > _MOST_FILES)
    lead = f"{len(names):,} files, {size(sum(filter(None, sizes)))} in all. {_credit(raw)}"
    return Section("Data", lead, [Table(title, ("Name", "Size"), rows[:_MOST_FILES], wide=True)])
