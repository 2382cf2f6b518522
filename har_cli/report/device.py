"""The section on what a model costs on the device."""

from har_cli.artifacts import Artifact, Task, tasks_of
from har_cli.artifacts.kinds import BenchInfo, FirmwareInfo
from har_cli.export.firmware import Firmware
from har_cli.report.blocks import Bar, Bars, Block, Section, Table, Tile
from har_cli.report.formatting import facts, percent, size

_LARGEST = 7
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
        _largest("RAM", ram, firmware.ram_bytes, ("Static", "Stack")),
    ]


def _run(task: Task) -> list[Block]:
    figures, suffix = task.metrics, f", {task.name}" if task.name else ""
    rows = [
        ("Windows", f"{figures['windows']:,}"),
        ("Mismatches with the host", f"{figures['mismatches']:,}"),
        (
            "Accuracy in the folds" if task.info.folds else "Accuracy on the board",
            percent(figures["accuracy"]),
        ),
    ]
    if figures["cycles_mean"] is not None:
        rows.append((f"Cycles, {figures['cycles_source']}", f"{figures['cycles_mean']:,.0f}"))
        if figures["stalls"]:
            rows.append(("Stall cycles besides, modelled", f"{sum(figures['stalls'].values()):,}"))
        if figures.get("cycles_per_second"):
            rows.append(("Cycles a second of signal", f"{figures['cycles_per_second']:,.0f}"))
            rows.append(("Cycles of the longest push", f"{figures['cycles_max_push']:,}"))
        rows.append(("Latency of the slowest call", f"{figures['latency_max_ms']:.3f} ms"))
    if figures.get("false_per_hour") is not None:
        interval = "{:.2f} to {:.2f}".format(*figures["events"]["false_per_hour_interval"])
        rows.append(("False triggers an hour", f"{figures['false_per_hour']:.2f} ({interval})"))
    if figures["energy_uj"] is not None:
        rows.append((f"Energy, {figures['energy_source']}", f"{figures['energy_uj']:.1f} µJ"))
    rows.append(("Stack peak", f"{figures['stack_peak_bytes']:,} B"))
    run = Table(f"The run{suffix}", (), rows, note=task.info.score_note or "")
    steps = [(step["name"], step["cycles"]) for step in figures["operators"]]
    if not (total := sum(cycles for _, cycles in steps)):
        return [run]
    bars = [Bar(name, [cycles], f"{cycles:,} ({cycles / total:.0%})") for name, cycles in steps]
    return [Bars(f"Cycles by operator{suffix}", bars), run]


def section(firmware: Artifact[FirmwareInfo] | None, bench: Artifact[BenchInfo] | None) -> Section:
    lead, blocks = "", []
    if bench:
        blocks = [block for task in tasks_of(bench) for block in _run(task)]
        where = "on the chip" if bench.metrics["cycles_source"] == "measured" else "emulated"
        lead = f"{bench.info.board} ({where}), with {bench.info.kernels} kernels."
    if firmware and firmware.info.image:
        image = Firmware.load(firmware)
        blocks += _footprint(image)
        lead = lead or f"{image.board.name}. For cycles by operator, bench it and report on that."
    elif firmware:
        blocks.append(facts(f"Exported as {firmware.manifest.options['format']}", firmware.metrics))
    return Section(lead, blocks)


def tiles(firmware: Artifact | None, bench: Artifact | None) -> list[Tile]:
    found, figures = [], firmware.metrics if firmware else {}
    if bench:
        figures = figures | bench.metrics
        tone, windows = "bad" if figures["mismatches"] else "good", f"in {figures['windows']:,} windows"
        found.append(Tile("Mismatches", f"{figures['mismatches']:,}", windows, tone))
        if figures["latency_ms"] is not None:
            note = f"{figures['cycles_source']}, on average"
            found.append(Tile("Latency", f"{figures['latency_ms']:.2f} ms", note))
        if figures["energy_uj"] is not None:
            found.append(Tile("Energy", f"{figures['energy_uj']:.1f} µJ", figures["energy_source"]))
    return found + [Tile(name, size(figures[k]), note) for k, (name, note) in _SIZES.items() if k in figures]
