"""The section on what a model costs on the device."""

from collections.abc import Mapping
from typing import Any

from har_cli.artifacts import Artifact
from har_cli.export.firmware import Firmware
from har_cli.report.blocks import Bar, Bars, Block, Section, Table, Tile, facts, percent, size

_LARGEST = 7


def _largest(title: str, parts: list[tuple[str, int, bool]], total: int, key: tuple[str, str]) -> Bars:
    """`parts` are names, bytes, and whether each is of the key's second sort."""
    parts = sorted(parts, key=lambda part: -part[1])[:_LARGEST]
    bars = [Bar(name, [n * (not second), n * second], f"{n:,} B") for name, n, second in parts]
    if rest := total - sum(n for _, n, _ in parts):
        bars.append(Bar("everything else", [0, 0, 0, rest], f"{rest:,} B"))
    return Bars(f"{title}: {total:,} B", bars, key=key)


def _footprint(firmware: Firmware) -> list[Block]:
    image, chip = firmware.image, firmware.board
    sized = [symbol for symbol in image.symbols if symbol.size]
    flash = [
        (s.name, s.size, s.is_function) for s in sized if 0 <= s.address - image.start < len(image.flash)
    ]
    ram = [(s.name, s.size, False) for s in sized if 0 <= s.address - chip.ram.start < chip.ram.bytes]
    ram.append(("stack, at most", firmware.stack_bytes, True))
    return [
        _largest("Flash", flash, firmware.flash_bytes, ("Constants", "Code")),
        _largest("RAM", ram, firmware.ram_bytes, ("Static", "Stack")),
    ]


def _run(figures: Mapping[str, Any], suffix: str) -> list[Block]:
    rows = [
        ("Windows", f"{figures['windows']:,}"),
        ("Mismatches with the host", f"{figures['mismatches']:,}"),
    ]
    rows.append(("Accuracy on the board", percent(figures["accuracy"])))
    if figures["cycles_mean"] is not None:
        rows.append((f"Cycles, {figures['cycles_source']}", f"{figures['cycles_mean']:,.0f}"))
        if figures["stalls"]:
            rows.append(("Stall cycles besides, modelled", f"{sum(figures['stalls'].values()):,}"))
        rows.append(("Latency of the slowest window", f"{figures['latency_max_ms']:.3f} ms"))
    if figures["energy_uj"] is not None:
        rows.append((f"Energy, {figures['energy_source']}", f"{figures['energy_uj']:.1f} µJ"))
    rows.append(("Stack peak", f"{figures['stack_peak_bytes']:,} B"))
    blocks: list[Block] = [Table(f"The run{suffix}", (), rows)]
    if total := sum(step["cycles"] for step in figures["operators"]):
        bars = [
            Bar(s["name"], [s["cycles"]], f"{s['cycles']:,} ({s['cycles'] / total:.0%})")
            for s in figures["operators"]
        ]
        blocks.insert(0, Bars(f"Cycles by operator{suffix}", bars))
    return blocks


def device_section(firmware: Artifact | None, bench: Artifact | None) -> Section:
    blocks: list[Block] = []
    lead = ""
    if bench:
        tasks = bench.manifest.metrics.get("tasks") or {"": bench.manifest.metrics}
        blocks = [block for name, own in tasks.items() for block in _run(own, name and f", {name}")]
        where = "on the chip" if bench.manifest.metrics["cycles_source"] == "measured" else "emulated"
        lead = f"{bench.info['board']} ({where}), with {bench.info['kernels']} kernels."
    if firmware and "image" in firmware.info:
        image = Firmware.load(firmware)
        blocks += _footprint(image)
        lead = lead or f"{image.board.name}. For cycles by operator, bench it and report on that."
    elif firmware:
        blocks.append(facts(f"Exported as {firmware.manifest.options['format']}", firmware.manifest.metrics))
    return Section("Device", lead, blocks)


def tiles(firmware: Artifact | None, bench: Artifact | None) -> list[Tile]:
    found = []
    figures = {key: value for own in (firmware, bench) if own for key, value in own.manifest.metrics.items()}
    if bench:
        tone = "bad" if figures["mismatches"] else "good"
        found.append(
            Tile("Mismatches", f"{figures['mismatches']:,}", f"in {figures['windows']:,} windows", tone)
        )
        if figures["latency_ms"] is not None:
            note = f"{figures['cycles_source']}, on average"
            found.append(Tile("Latency", f"{figures['latency_ms']:.2f} ms", note))
        if figures["energy_uj"] is not None:
            found.append(Tile("Energy", f"{figures['energy_uj']:.1f} µJ", figures["energy_source"]))
    sizes = {
        "flash_bytes": ("Flash", "the whole image"),
        "ram_bytes": ("RAM", "with the stack"),
        "constant_bytes": ("Constants", "in flash"),
        "arena_bytes": ("Arena", "in RAM"),
        "file_bytes": ("File", ""),
    }
    return found + [
        Tile(name, size(figures[key]), note) for key, (name, note) in sizes.items() if key in figures
    ]
