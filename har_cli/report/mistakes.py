"""A trigger's misses and false triggers: as lists, and with the signal around a few of each."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from har_cli.data.windows import Windows
from har_cli.metrics import Scores
from har_cli.report.blocks import Block
from har_cli.report.data import signals
from har_cli.report.formatting import clock, joined, listing, percent

Case = Scores  # one of the `mistakes` of `events.scoring`. Older artifacts name no `subject` or `sample`
_MOST_DRAWN = 8


def _happened(case: Case) -> str:
    if case["kind"] == "missed":
        return "no trigger"
    return f"taken for {case['said'][0]}" if case["kind"] == "wrong" else f"{len(case['said'])} triggers"


def _place(case: Case) -> tuple[str, str, str]:
    """Where there are no people, each recording stands in for one."""
    person = case.get("subject")
    return case["file"], person if person and person != case["file"] else "–", clock(case["time_s"])


def _divided(events: Scores) -> tuple[list[Case], list[Case]]:
    """The misses, and the false triggers."""
    return (
        [case for case in events["mistakes"] if case["kind"] != "false"],
        [case for case in events["mistakes"] if case["kind"] == "false"],
    )


def lists(events: Scores, where: str = "") -> list[Block]:
    """`where` follows each title, as in "Misses in day.csv"."""
    missed, false = _divided(events)
    misses = [(*_place(c), c["label"], _happened(c), percent(c["confidence"])) for c in missed]
    triggers = [(*_place(c), joined(c["said"]), percent(c["confidence"])) for c in false]
    place = "Recording", "Person", "Time"
    clocks = "Times count from the start of the recording, in minutes and seconds."
    return [
        *listing(
            f"Misses{where}",
            (*place, "Event", "What happened", "Confidence"),
            misses,
            (0, 1, 3, 4),
            round(events["count"] * (1 - (events["recall"] or 0))),
            clocks,
        ),
        *listing(
            f"False triggers{where}",
            (*place, "Taken for", "Confidence"),
            triggers,
            (0, 1, 3),
            (events["false_triggers"] or 0) + events.get("outcomes", {}).get("false", 0),
            clocks,
        ),
    ]


def _around(windows: Windows, case: Case) -> np.ndarray:
    """A window's length on each side of the case. Beyond its own stretch, the edge's sample is repeated."""
    assert windows.continuous
    samples, edges, reach = windows.continuous.samples, windows.continuous.edges, windows.recipe.window
    if case["in_background"] and windows.background:
        samples = windows.background.samples
        edges = np.append(windows.background.spans[:, 0], len(samples))
    after = np.searchsorted(edges[:-1], max(case["sample"], 0), "right")
    return samples[(case["sample"] + np.arange(-reach, reach + 1)).clip(edges[after - 1], edges[after] - 1)]


def _varied(cases: Sequence[Case]) -> list[Case]:
    """A few to draw, of as many classes, people and kinds of mistake as there are."""

    def traits(case: Case) -> tuple[str, ...]:
        return case["label"] or case["said"][0], case["subject"], case["kind"]

    left, chosen, seen = list(cases), list[Case](), Counter[str]()
    while left and len(chosen) < _MOST_DRAWN:
        chosen.append(min(left, key=lambda case: sum(seen[trait] for trait in traits(case))))
        left.remove(chosen[-1])
        seen.update(traits(chosen[-1]))
    return chosen


def pictures(events: Scores, windows: Windows) -> list[Block]:
    blocks: list[Block] = []
    seconds = 2 * windows.recipe.window / windows.recipe.rate_hz
    for name, middle, cases in zip(
        ("misses", "false triggers"), ("event", "motion that fired"), _divided(events), strict=True
    ):
        panels = {}
        for case in _varied([case for case in cases if "sample" in case]):
            what = f"{case['label']}: {_happened(case)}" if case["label"] else f"Taken for {case['said'][0]}"
            panels[f"{what}\n{case['file']} at {clock(case['time_s'])}"] = _around(windows, case)
        if panels:
            note = f"Each lasts {seconds:.3g} s, and the dashed line is the middle of the {middle}."
            blocks.append(signals(f"The signal around some {name}", windows, panels, note, marked=True))
    return blocks
