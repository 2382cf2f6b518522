"""`har bench`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from har_cli.cli import options, output, playing
from har_cli.errors import CheckFailed

if TYPE_CHECKING:
    from rich.table import Table

    from har_cli.device.bench import Figures
    from har_cli.stages.bench import BenchResult

_RAN_ON = {"measured": "on the chip", "modelled": "emulated", "none": "emulated"}


def _cost_rows(result: BenchResult) -> list[tuple[str, str, str]]:
    from har_cli.device.energy import BATTERY

    f, board = result.figures, result.firmware.board
    if f.cycles_mean is None:
        return [("Cycles", "none", "this emulator has no cycle counter")]
    waits = ", with the modelled stalls" if f.stalls else ""
    rows = [
        ("Cycles", f"{f.cycles_mean:,.0f}", f"{f.cycles_source}; mean a window, at most {f.cycles_max:,}")
    ]
    if f.stalls:
        total = f.cycles_mean + sum(f.stalls.values())
        causes = "{code:,} for code, {data:,} for constants, {unaligned:,} unaligned".format(**f.stalls)
        rows.append(("With stalls", f"{total:,.0f}", f"modelled flash waits: {causes}"))
    if f.cycles_between_windows is not None:
        rows.append(("Between windows", f"{f.cycles_between_windows:,.0f}", "cycles for each other sample"))
    rows.append(("Latency", f"{f.latency_ms:.3f} ms", f"at {board.clock_hz / 1e6:g} MHz{waits}"))
    if f.energy_uj is not None:
        rows.append(
            ("Energy", f"{f.energy_uj:.1f} µJ", f"{f.energy_source}; {f.active_mw:.1f} mW, {f.energy_basis}")
        )
    if f.battery_days is not None and board.power:
        assumed = (
            f"estimated for the model alone: a window every {f.stride_s:.3g} s, "
            f"{1000 * board.power.sleep_mw:g} µW "
            f"asleep, {BATTERY}; no sensor, radio or self-discharge"
        )
        rows.append(("Battery", f"{f.battery_days:,.0f} days", assumed))
    return rows


def _by_task(tasks: Mapping[str, Mapping[str, Any]], whole: Figures) -> Table:
    forms = {
        "Windows": ("windows", "{:,}"),
        "Accuracy": ("accuracy", "{:.2%}"),
        "Mismatches": ("mismatches", "{:,}"),
        f"Cycles ({whole.cycles_source})": ("cycles_mean", "{:,.0f}"),
        "Latency": ("latency_ms", "{:.3f} ms"),
        f"Energy ({whole.energy_source or 'none'})": ("energy_uj", "{:.1f} µJ"),
    }
    rows = [
        (name, *("-" if own[key] is None else form.format(own[key]) for key, form in forms.values()))
        for name, own in tasks.items()
    ]
    return output.table("By task; --task NAME shows one in full", ["Task", *forms], rows)


def _show(result: BenchResult) -> None:
    f, firmware, run = result.figures, result.firmware, result.artifact.manifest.run
    stream = result.artifact.manifest.options["stream"]
    tasks = result.artifact.manifest.metrics.get("tasks")
    origin = "of all tasks" if tasks else "of synthetic motion" if f.accuracy is None else "of the test split"
    rows = [("Windows", f"{f.windows:,}", f"from {stream}, sample by sample" if stream else origin)]
    if f.accuracy is not None and f.macro_f1 is not None and not tasks:
        rows.append(("Accuracy", output.percent(f.accuracy), f"macro F1 {output.percent(f.macro_f1)}"))
    rows.append(("Mismatches", f"{f.mismatches:,}", f"{f.scores_compared:,} scores compared with the host's"))
    rows += [] if tasks else _cost_rows(result)
    rows.append(("Flash", output.size(f.flash_bytes), "the whole image"))
    rows.append(
        ("RAM", output.size(f.ram_bytes), f"with the window, and a stack peak of {f.stack_peak_bytes:,} B")
    )
    if run["retries"] or run["resets"]:
        rows.append(("Repeats", f"{run['retries']:,}", f"requests sent again; resets: {run['resets']}"))
    title = f"{firmware.board.name} ({_RAN_ON[f.cycles_source]}), {firmware.options.kernels} kernels"
    tables = [output.table(title, ["", "", ""], rows, text=(0, 2))]
    if tasks:
        tables.insert(0, _by_task(tasks, f))
    if total := sum(step["cycles"] for step in f.operators):
        steps = [(s["name"], f"{s['cycles']:,}", f"{s['cycles'] / total:.1%}") for s in f.operators]
        tables.insert(0, output.table("Cycles by operator", ["Operator", "Cycles", "Share"], steps))
    output.print_tables(*tables, artifact=result.artifact)


@playing.plays
def bench(
    firmware: Annotated[Path | None, options.last_written("FIRMWARE")] = None,
    task: options.Tasks = None,
    port: Annotated[
        str, typer.Option(metavar="PORT|sim", help="A serial port, or the virtual board.")
    ] = "sim",
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only N windows, evenly by class.")
    ] = None,
    stream: Annotated[
        Path | None,
        typer.Option(metavar="RECORDING", help=f"Push this sample by sample instead. {playing.HELP}"),
    ] = None,
    max_latency_ms: Annotated[
        float | None, typer.Option(metavar="MS", help="Exit 1 if any window takes longer.")
    ] = None,
    min_accuracy: Annotated[
        float | None, typer.Option(metavar="0..1", help="Exit 1 if accuracy is lower.")
    ] = None,
    *,
    how: dict[str, Any],
    data: options.Data = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run firmware on a board, check every score against the host, and show its cost."""
    from har_cli.stages.bench import bench as run

    result = run(
        firmware,
        tasks=options.tasks(task),
        port=port,
        limit=limit,
        stream=playing.playback(stream, "--stream", how),
        max_latency_ms=max_latency_ms,
        min_accuracy=min_accuracy,
        data=data,
        out=out,
        force=force,
    )
    if as_json:
        line = {key: result.artifact.manifest.run[key] for key in ("retries", "resets")}
        output.print_json(
            result.artifact.manifest.metrics | line | {"failures": result.failures}, result.artifact
        )
    else:
        _show(result)
    if result.failures:
        raise CheckFailed(" ".join(result.failures))


COMMANDS = (bench,)
