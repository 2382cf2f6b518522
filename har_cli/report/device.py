"""The section on what a model costs on the device."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from har_cli.artifacts import Artifact, Task, tasks_of
from har_cli.artifacts.kinds import BenchInfo, FirmwareInfo
from har_cli.device.energy import BATTERY, hours_awake
from har_cli.export.firmware import Firmware
from har_cli.metrics import Scores
from har_cli.report import events, mistakes, power
from har_cli.report.blocks import Bar, Bars, Block, Section, Table, Tile
from har_cli.report.formatting import counted, facts, percent, sentences, size

_LARGEST = 7
_STACK_NOTE = "This counts the most stack that the code can use. A bench counts only the stack that it used."
_SIZES = {
    "flash_bytes": ("Flash", "the whole image"),
    "ram_bytes": ("RAM", "with the stack"),
    "constant_bytes": ("Constants", "in flash"),
    "arena_bytes": ("Arena", "in RAM"),
    "file_bytes": ("File", ""),
}


def _largest(title: str, parts: list[tuple[str, int, bool]], total: int, key: tuple[str, str]) -> Bars:
    """`parts` are names, bytes, and whether each is of the key's second sort."""
    parts = sorted(parts, key=lambda part: -part[1])[:_LARGEST]
    bars = [Bar(name, [0, n] if second else [n], f"{n:,} B") for name, n, second in parts]
    if rest := total - sum(n for _, n, _ in parts):
        bars.append(Bar("everything else", [0, 0, 0, rest], f"{rest:,} B"))
    return Bars(f"{title}: {total:,} B", bars, key=key)


def _footprint(firmware: Firmware) -> list[Block]:
    image, chip = firmware.image, firmware.board
    sized, start = [symbol for symbol in image.symbols if symbol.size], image.start
    flash = [(s.name, s.size, s.is_function) for s in sized if 0 <= s.address - start < len(image.flash)]
    ram = [(s.name, s.size, False) for s in sized if 0 <= s.address - chip.ram.start < chip.ram.bytes]
    ram.append(("stack, at most", firmware.stack_bytes, True))
    return [
        _largest("Flash", flash, firmware.flash_bytes, ("Constants", "Code")),
        replace(_largest("RAM", ram, firmware.ram_bytes, ("Static", "Stack")), note=_STACK_NOTE),
    ]


def _event_rows(fired: Scores) -> Iterator[tuple[str, str]]:
    yield "Triggers", f"{fired['triggers']:,}"
    if fired["count"]:
        yield f"Recall of {counted(fired['count'], 'labelled event')}", percent(fired["recall"])
    if fired["false_per_hour"] is not None:
        yield "False triggers per hour", f"{fired['false_per_hour']:.2f} ({events.interval(fired)})"


def _run(task: Task) -> list[Block]:
    figures, suffix = task.metrics, f", {task.name}" if task.name else ""
    rows = [
        ("Windows", f"{figures['windows']:,}"),
        ("Mismatches with the host", f"{figures['mismatches']:,}"),
    ]
    if figures["accuracy"] is not None:
        where = "in the folds" if task.info.folds else "on the board"
        rows.append((f"Accuracy {where}", percent(figures["accuracy"])))
    if figures.get("unknown_share"):
        rows.append(("Answers that were “unknown”", percent(figures["unknown_share"])))
    if figures["cycles_mean"] is not None:
        rows.append((f"Cycles per answer, {figures['cycles_source']}", f"{figures['cycles_mean']:,.0f}"))
        if figures["stalls"]:
            rows.append(
                ("Further cycles waiting for flash, modelled", f"{sum(figures['stalls'].values()):,}")
            )
        if figures.get("cycles_per_second"):
            rows.append(("Cycles per second of signal", f"{figures['cycles_per_second']:,.0f}"))
            rows.append(("Cycles of the longest push", f"{figures['cycles_max_push']:,}"))
        rows.append(("Latency of the slowest call", f"{figures['latency_max_ms']:.3f} ms"))
    if fired := figures.get("events"):
        rows += _event_rows(fired)
    if figures["energy_uj"] is not None:
        rows.append((f"Energy per answer, {figures['energy_source']}", f"{figures['energy_uj']:.1f} µJ"))
    rows.append(("Stack peak", f"{figures['stack_peak_bytes']:,} B"))
    run = Table(f"The run{suffix}", (), rows, note=task.info.score_note or "")
    steps = [(step["name"], step["cycles"]) for step in figures["operators"]]
    if not (total := sum(cycles for _, cycles in steps)):
        return [run]
    bars = [Bar(name, [cycles], f"{cycles:,} ({cycles / total:.0%})") for name, cycles in steps]
    return [Bars(f"Cycles by operator{suffix}", bars, note="These are for one whole window."), run]


def _ran(bench: Artifact[BenchInfo]) -> str:
    """Where the image ran, and how its answers compared with the host's."""
    figures, stream = bench.metrics, bench.manifest.options["stream"]
    board = f"{'a real' if figures['cycles_source'] == 'measured' else 'an emulated'} {bench.info.board}"
    windows = counted(figures["windows"], "window") + (f" of {stream}" if stream else "")
    if figures["mismatches"]:
        return f"On {board}, the firmware and the host disagree on {figures['mismatches']:,} of {windows}."
    return f"On {board}, the firmware gave exactly the host's answers for all {windows}."


def _awake(image: Firmware, bench: Artifact[BenchInfo]) -> str:
    """What an image that does not sleep means for the battery."""
    if image.board.idles and not image.sleeps:
        return (
            "This image has no battery estimate: its core idles, but the serial port and any sensor stay on."
        )
    if image.sleeps or not (active_mw := bench.metrics.get("active_mw")):
        return ""
    return (
        f"This image never sleeps, so it would empty a cell of {BATTERY} in under "
        f"{ceil(hours_awake(active_mw)):,} hours, by estimate."
    )


def section(firmware: Artifact[FirmwareInfo] | None, bench: Artifact[BenchInfo] | None) -> Section:
    image = Firmware.load(firmware) if firmware and firmware.info.image else None
    footprint = _footprint(image) if image else []
    if bench is None:
        assert firmware
        if image is None:
            return Section(
                "", [facts(f"Exported as {firmware.manifest.options['format']}", firmware.metrics)]
            )
        summary = (
            f"The image for the {image.board.name} takes {size(image.flash_bytes)} of flash and "
            f"{size(image.ram_bytes)} of RAM."
        )
        advice = "To see its cycles and check its answers, run “har bench” and report on that."
        return Section(f"{summary} {advice}", footprint, summary)

    blocks = [*(block for task in tasks_of(bench) for block in _run(task)), *footprint]
    if fired := bench.metrics.get("events"):
        blocks += mistakes.lists(fired, f" in {bench.manifest.options['stream']}")
    ran, awake = _ran(bench), _awake(image, bench) if image else ""
    advice = "" if bench.manifest.options["stream"] else "For its cycles per second, bench it with --stream."
    lead = sentences(ran, f"It uses the {bench.info.kernels} kernels.", awake, advice)
    # An image without a sensor is only for testing, so nobody expects it to sleep.
    concerns = [awake] if awake and image and image.sensor else []
    faults = [ran] if bench.metrics["mismatches"] else []
    if bench.metrics.get("drops_samples"):
        faults.append("The model is too slow for its sensor, so the firmware drops samples.")
    if faults:
        alarm = sentences(*faults, "Do not ship this image.")
        return Section(lead, blocks, concerns=[alarm, *concerns], urgent=True)
    return Section(lead, blocks, ran, concerns)


def tiles(firmware: Artifact | None, bench: Artifact | None) -> list[Tile]:
    found, figures = [], firmware.metrics if firmware else {}
    if bench:
        figures = figures | bench.metrics
        tone, windows = "bad" if figures["mismatches"] else "good", f"in {figures['windows']:,} windows"
        found.append(Tile("Mismatches", f"{figures['mismatches']:,}", windows, tone))
        if figures.get("cycles_per_second"):
            note = f"{figures['cycles_source']}, in a stream"
            found.append(Tile("Cycles per second", f"{figures['cycles_per_second']:,.0f}", note))
        elif figures["latency_ms"] is not None:
            note = f"{figures['cycles_source']}, on average"
            found.append(Tile("Latency", f"{figures['latency_ms']:.2f} ms", note))
        if power.is_estimated(bench):
            found.append(power.tile(figures))
        elif figures["energy_uj"] is not None:
            note = f"{figures['energy_source']}, per answer"
            found.append(Tile("Energy", f"{figures['energy_uj']:.1f} µJ", note))
    return found + [Tile(name, size(figures[k]), note) for k, (name, note) in _SIZES.items() if k in figures]
