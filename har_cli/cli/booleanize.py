"""`har booleanize`."""

from pathlib import Path
from typing import Annotated

import typer

from har_cli.cli.options import Force, Json, Out, last_written, split
from har_cli.cli.output import print_json, print_tables, size, table

_MOST_THRESHOLDS = 5


def booleanize(
    source: Annotated[Path | None, last_written("WINDOWS")] = None,
    bins: Annotated[
        int | None, typer.Option(metavar="N", help="Bins a signal; 5 is four thresholds. Default: up to 16.")
    ] = None,
    binning: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="quantile (the default), mean, median, uniform or kmeans."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="thermometer (the default) or one-hot.")
    ] = None,
    signals: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="Of each channel: raw, motion (about the window's mean), change (from the step before), "
            "mean. Default: all but raw.",
        ),
    ] = None,
    pool: Annotated[
        int | None,
        typer.Option(metavar="N", help="Samples averaged into a step. Default: 25 steps a second."),
    ] = None,
    channels: Annotated[
        str | None, typer.Option(metavar="A,B", help="Channels or sensor groups. Default: the data set's.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="paper", help="The paper's input: every channel, raw, in 5 bins.")
    ] = None,
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn windows into bits for a Tsetlin machine, with thresholds from the training people."""
    from har_cli.stages.booleanize import booleanize

    result = booleanize(
        source,
        bins=bins,
        binning=binning,
        encoding=encoding,
        signals=split(signals),
        pool=pool,
        channels=split(channels),
        preset=preset,
        out=out,
        force=force,
    )
    booleanizer, manifest = result.booleanizer, result.artifact.manifest
    found = [
        (booleanizer.recipe.channels[channel], kind, thresholds.tolist())
        for (kind, channel), thresholds in zip(booleanizer.signals, booleanizer.thresholds, strict=True)
    ]
    if as_json:
        listed = [
            {"channel": c.name, "signal": kind, "unit": c.unit, "thresholds": t} for c, kind, t in found
        ]
        print_json({**manifest.options, **manifest.metrics, "thresholds": listed}, result.artifact)
        return
    options, count = booleanizer.options, booleanizer.thresholds.shape[1]
    shown = sorted({round(i * (count - 1) / (_MOST_THRESHOLDS - 1)) for i in range(_MOST_THRESHOLDS)})
    thresholds_table = table(
        f"Thresholds ({options.binning})" + f": {len(shown)} of each signal's {count}" * (len(shown) < count),
        ("Channel", "Signal", "Unit", *(f"#{i + 1}" for i in shown)),
        [(c.name, kind, c.unit, *(f"{t[i]:.3g}" for i in shown)) for c, kind, t in found],
        text=range(3),
    )
    rows = [
        ("Windows", f"{len(result.bits):,}"),
        ("Steps a window", f"{booleanizer.steps}, of {1000 * booleanizer.step_seconds:.3g} ms"),
        ("Bits a step", f"{manifest.metrics['bits_per_step']:,}, {options.encoding}"),
        ("Bits a window", f"{manifest.metrics['bits_per_window']:,}"),
        ("Packed", size(result.bits.nbytes)),
    ]
    print_tables(thresholds_table, table("Bits", ("", ""), rows), artifact=result.artifact)


COMMANDS = (booleanize,)
