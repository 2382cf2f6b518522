"""The section on where the power goes, for the bench of an image that sleeps."""

from collections.abc import Mapping
from typing import Any

from har_cli.artifacts import Artifact
from har_cli.device.energy import BATTERY
from har_cli.report.blocks import Bar, Bars, Notes, Section, Table, Tile
from har_cli.report.formatting import percent

Figures = Mapping[str, Any]  # the fields of `device.bench.Figures`; an older bench lacks some


def is_estimated(bench: Artifact | None) -> bool:
    """Release 0.1 stored a battery life that left out the sensor and the time awake. It has no parts."""
    return bool(bench and bench.metrics.get("current_parts"))


def _assumptions(figures: Figures, stream: str | None) -> Notes:
    played = f"the recording {stream}" if stream else "synthetic motion"
    found = [
        f"The times come from running the image on the virtual board, with {played}.",
        "The currents are typical published figures. Nothing was measured on hardware.",
        "Only the chip and the sensor are counted, and no radio, regulator or LED.",
        f"The battery is an ideal cell of {BATTERY}, such as a CR2032. A real one also discharges by itself.",
    ]
    moving_ua, still_share = figures.get("current_moving_ua"), figures.get("still_share")
    if moving_ua and still_share is None:
        found.append("The wearer never rests. To see what skipping still windows saves, bench with --stream.")
    elif moving_ua:
        found.append(
            f"The wearer was still for {percent(still_share)} of the windows, so the network skipped those. "
            f"With a wearer who never rests, the estimate is {moving_ua:,.1f} µA."
        )
    return Notes("What the estimate assumes", found)


def section(bench: Artifact) -> Section:
    figures = bench.metrics
    total, parts = (
        figures["current_ua"],
        sorted(figures["current_parts"], key=lambda part: -part["current_ua"]),
    )
    bars = [
        Bar(
            part["name"],
            [part["current_ua"]],
            f"{part['current_ua']:,.2f} µA ({part['current_ua'] / total:.0%})",
        )
        for part in parts
    ]
    rows = [(p["name"], f"{p['time_share']:.3%}", f"{p['current_ua']:,.2f}", p["basis"]) for p in parts]
    columns = "Part", "Share of the time", "Mean µA", "Current while it lasts, and its source"
    blocks = [
        Bars(
            f"Estimated current: {total:,.1f} µA",
            bars,
            total,
            note="Each part is averaged over all the time.",
        ),
        _assumptions(figures, bench.manifest.options["stream"]),
        Table("How each part was estimated", columns, rows, (0, 3), wide=True),
    ]
    summary = (
        f"The chip and the sensor draw an estimated {total:,.1f} µA, so a cell of {BATTERY} would last about "
        f"{figures['battery_days']:,.0f} days."
    )
    lead = f"{summary} The largest part is “{parts[0]['name']}”, at {parts[0]['current_ua'] / total:.0%}."
    return Section(lead, blocks, summary)


def tile(figures: Figures) -> Tile:
    return Tile(
        "Battery", f"{figures['battery_days']:,.0f} days", f"estimated, at {figures['current_ua']:,.1f} µA"
    )
