"""`har bench`."""

import math
from collections.abc import Iterator
from typing import Any

from rich.table import Table

from har_cli.cli import output
from har_cli.cli.command import Json, command
from har_cli.device.bench import Figures
from har_cli.device.energy import BATTERY, hours_awake
from har_cli.errors import CheckFailed
from har_cli.export.firmware import Firmware
from har_cli.stages.bench import BenchResult, bench
from har_cli.targets import Board


def _accuracy_rows(f: Figures) -> Iterator[tuple[str, str, str]]:
    if f.accuracy is not None and f.macro_f1 is not None:
        whose = "" if f.training_accuracy is None else "of the folds, not of this run; "
        yield "Accuracy", output.percent(f.accuracy), f"{whose}macro F1 {output.percent(f.macro_f1)}"
    if f.unknown_share:
        yield "Unknown", output.percent(f.unknown_share), "of the answers"
    if f.training_accuracy is not None:
        yield (
            "On these windows",
            output.percent(f.training_accuracy),
            "no test score, because the model was trained on them",
        )


def _event_rows(events: dict) -> Iterator[tuple[str, str, str]]:
    yield "Triggers", f"{events['triggers']:,}", f"fired by the firmware; {events['false_triggers']:,} false"
    if events["count"]:
        note = f"of {events['count']:,} labelled events; precision {output.percent(events['precision'])}"
        yield "Recall", output.percent(events["recall"]), note
    if events["false_per_hour"] is not None:
        interval = "{:.2f} to {:.2f}".format(*events["false_per_hour_interval"])
        note = f"95% interval {interval}, from {events['background_hours']:.3g} hours with no labelled event"
        yield "False per hour", f"{events['false_per_hour']:.2f}", note


def _cost_rows(f: Figures, board: Board) -> Iterator[tuple[str, str, str]]:
    if f.cycles_mean is None:
        yield "Cycles", "none", "this emulator has no cycle counter"
        return
    what = "mean per window" if f.cycles_per_second is None else "mean for a push that answers"
    yield "Cycles", f"{f.cycles_mean:,.0f}", f"{f.cycles_source}; {what}, at most {f.cycles_max:,}"
    if f.stalls:
        total = f.cycles_mean + sum(f.stalls.values())
        causes = "{code:,} for code, {data:,} for constants, {unaligned:,} unaligned".format(**f.stalls)
        yield "With stalls", f"{total:,.0f}", f"modelled flash waits: {causes}"
    if f.cycles_per_second is not None:
        yield "Other pushes", f"{f.cycles_between_windows:,.0f}", "cycles, on average"
        yield "Longest push", f"{f.cycles_max_push:,}", "cycles"
        load = f"{f.cycles_per_second / board.clock_hz:.3%} of the processor"
        yield "Cycles per second", f"{f.cycles_per_second:,.0f}", f"of signal, over all pushes; {load}"
    waits = ", with the modelled stalls" if f.stalls else ""
    yield "Latency", f"{f.latency_ms:.3f} ms", f"at {board.clock_hz / 1e6:g} MHz{waits}"
    if f.active_mw:
        power = f"{f.active_mw:.1f} mW, {f.energy_basis}"
        yield "Energy", f"{f.energy_uj:.1f} µJ", f"{f.energy_source}, for each answer; {power}"


def _battery_rows(f: Figures, firmware: Firmware) -> Iterator[tuple[str, str, str]]:
    if f.still_share is not None:
        yield "Skipped", output.percent(f.still_share), "of the windows, because the wearer was still"
    if f.battery_days:
        yield "Current", f"{f.current_ua:,.1f} µA", "estimated for the chip and the sensor, with no radio"
        if f.current_moving_ua and f.still_share is None:
            yield "", "", "That is while the wearer moves. Give --stream to see what stillness saves."
        elif f.current_moving_ua:
            yield "While moving", f"{f.current_moving_ua:,.1f} µA", "estimated, with no window skipped"
        yield "Battery", f"{f.battery_days:,.0f} days", f"estimated for an ideal cell of {BATTERY}"
    elif firmware.board.idles:
        yield (
            "Battery",
            "no estimate",
            "the core idles, but the serial port and any sensor stay on",
        )
    elif f.active_mw and not firmware.sleeps:
        note = f"estimated for {BATTERY}, before the sensor's share: this image never sleeps"
        yield "Battery", f"under {math.ceil(hours_awake(f.active_mw)):,} hours", note


def _task_row(name: str, f: Figures) -> list[str]:
    cells = [("{:,}", f.windows), ("{:.2%}", f.accuracy), ("{:,}", f.mismatches), ("{:,.0f}", f.cycles_mean)]
    cells += [("{:.3f} ms", f.latency_ms), ("{:.1f} µJ", f.energy_uj)]
    return [name, *("-" if value is None else form.format(value) for form, value in cells)]


def _tables(result: BenchResult) -> Iterator[Table]:
    f, firmware, manifest = result.figures, result.firmware, result.artifact.manifest
    if named := [_task_row(name, figures) for name, figures in result.by_task.items() if name]:
        columns = ["Task", "Windows", "Accuracy", "Mismatches", "Cycles", "Latency", "Energy"]
        yield output.table("Figures by task; the table below has their means and peaks", columns, named)
    if total := sum(step["cycles"] for step in f.operators):
        steps = [(s["name"], f"{s['cycles']:,}", f"{s['cycles'] / total:.1%}") for s in f.operators]
        yield output.table("Cycles by operator, for a whole window", ["Operator", "Cycles", "Share"], steps)
    if f.current_parts:
        parts = [
            (p["name"], f"{p['time_share']:.3%}", f"{p['current_ua']:,.2f}", p["basis"])
            for p in f.current_parts
        ]
        columns = ["Part", "Time", "Mean µA", "Current in that time, and its source"]
        table = output.table("Estimated current, from a run on the virtual board", columns, parts, (0, 3))
        table.columns[-1].max_width = 58
        yield table
    origin = "of synthetic motion" if f.accuracy is None else "of the test split"
    if stream := manifest.options["stream"]:
        origin = f"from {stream}, sample by sample"
    elif f.training_accuracy is not None:
        origin = "that the model was trained on"
    counted = "this and RAM leave out the Arduino core" if firmware.board.is_arduino else "the whole image"
    rows = [
        ("Windows", f"{f.windows:,}", origin),
        *_accuracy_rows(f),
        *(("", "", note) for note in dict.fromkeys(t.score_note for t in result.by_task.values()) if note),
        (
            "Mismatches",
            f"{f.mismatches:,}",
            f"{f.scores_compared:,} scores, and each answer, compared with the host's",
        ),
        *(_event_rows(f.events) if f.events else ()),
        *_cost_rows(f, firmware.board),
        *_battery_rows(f, firmware),
        ("Flash", output.size(f.flash_bytes), counted),
        ("RAM", output.size(f.ram_bytes), f"with the stack that this run used: {f.stack_peak_bytes:,} B"),
    ]
    if (retries := manifest.run["retries"]) or manifest.run["resets"]:
        rows.append(("Repeats", f"{retries:,}", f"requests sent again; resets: {manifest.run['resets']}"))
    ran_on = "on the chip" if f.cycles_source == "measured" else "emulated"
    title = f"{firmware.board.name} ({ran_on}), {firmware.options.kernels} kernels"
    yield output.table(title, ["", "", ""], rows, text=(0, 2))


@command(bench)
def bench_command(as_json: Json = False, **given: Any) -> None:
    result = bench(**given)
    if as_json:
        line = {key: result.artifact.manifest.run[key] for key in ("retries", "resets")}
        output.print_json(result.artifact.metrics | line | {"failures": result.failures}, result.artifact)
    else:
        output.print_tables(*_tables(result), artifact=result.artifact)
    if result.failures:
        raise CheckFailed(" ".join(result.failures))
