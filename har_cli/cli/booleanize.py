"""`har booleanize`."""

from typing import Any

import numpy as np

from har_cli.cli.command import Json, command
from har_cli.cli.output import print_json, print_tables, size, table
from har_cli.stages.booleanize import booleanize

_MOST_THRESHOLDS = 5


@command(booleanize)
def booleanize_command(as_json: Json = False, **given: Any) -> None:
    result = booleanize(**given)
    booleanizer, manifest = result.booleanizer, result.artifact.manifest
    found = [
        (booleanizer.recipe.channels[channel], kind, thresholds.tolist())
        for (kind, channel), thresholds in zip(booleanizer.signals, booleanizer.thresholds, strict=True)
    ]
    if as_json:
        listed = [{"channel": c.name, "signal": s, "unit": c.unit, "thresholds": t} for c, s, t in found]
        print_json({**manifest.options, **manifest.metrics, "thresholds": listed}, result.artifact)
        return
    options, count = booleanizer.options, booleanizer.thresholds.shape[1]
    shown = np.unique(np.linspace(0, count - 1, _MOST_THRESHOLDS).round().astype(int))
    thresholds_table = table(
        f"Thresholds ({options.binning}): {len(shown)} of each signal's {count}",
        ("Channel", "Signal", "Unit", *(f"#{i + 1}" for i in shown)),
        [(c.name, kind, c.unit, *(f"{t[i]:.3g}" for i in shown)) for c, kind, t in found],
        text=range(3),
    )
    rows = [
        ("Windows", f"{len(result.bits):,}"),
        ("Steps per window", f"{booleanizer.steps}, of {1000 * booleanizer.step_seconds:.3g} ms"),
        ("Bits per step", f"{manifest.metrics['bits_per_step']:,}, {options.encoding}"),
        ("Bits per window", f"{manifest.metrics['bits_per_window']:,}"),
        ("Packed", size(result.bits.nbytes)),
    ]
    print_tables(thresholds_table, table("Bits", ("", ""), rows), artifact=result.artifact)
