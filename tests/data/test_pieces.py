"""A long recording is read in pieces, with the result that it would have had whole."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from har_cli.data import conform
from har_cli.data.formats import decoding
from har_cli.data.formats.columns import channel
from har_cli.data.formats.sheet import Block, Sheet
from har_cli.data.settings import Reading
from har_cli.data.sources import bundles
from har_cli.data.windows.segment import Slider, cut, window_starts
from har_cli.recipe import Recipe
from tests.data.samples import noisy, save, text

ROWS = 60_000
INDEX = np.arange(ROWS)
CLOCKS = {
    "even": INDEX / 100,
    "none": None,
    "gaps": INDEX / 100 + 30 * (INDEX // 7001),
    "restarts": INDEX % 25_000 / 100,
    "packets": INDEX // 10 / 10,
}


def joined(stretches):
    whole = []
    for stretch in stretches:
        if not stretch.continues:
            whole.append((stretch.recording, stretch.start_s, [], []))
        whole[-1][2].append(stretch.samples)
        whole[-1][3].append(np.array([*stretch.classes, ""])[stretch.labels])
    return [(name, start, np.concatenate(x), np.concatenate(labels)) for name, start, x, labels in whole]


@pytest.mark.parametrize("rate", [50, 100, 80])
@pytest.mark.parametrize("clock", CLOCKS)
def test_pieces_join_up_to_the_whole(monkeypatch, clock, rate):
    rows = [[*map(str, row), "abc"[i // 19_000 % 3]] for i, row in enumerate(noisy("walk", 0, ROWS, 100))]
    header, reading = ["ax", "ay", "az", "label"], Reading(source_rate=100)
    if CLOCKS[clock] is not None:
        rows, header = (
            [[*row, f"{t:.2f}"] for row, t in zip(rows, CLOCKS[clock], strict=True)],
            [*header, "t"],
        )
    path = save("long.csv", text(rows, header))
    recipe = Recipe(channels=tuple(map(channel, header[:3])), rate_hz=rate, window=128, stride=64)
    monkeypatch.setattr(decoding, "_BLOCK", 100_000)
    pieces = list(conform.stream_for(path, recipe, reading, most_rows=12_000))
    assert sum(piece.continues for piece in pieces) >= 3
    for part, whole in zip(joined(pieces), joined(conform.read_for(path, recipe, reading)), strict=True):
        assert part[:2] == (whole[0], pytest.approx(whole[1]))
        assert np.abs(part[2] - whole[2]).max() < 1e-4 and np.mean(part[3] != whole[3]) < 1e-3


@pytest.mark.parametrize(("first_stamp", "first_label"), [(None, 0), (300, 0), (300, 300)])
def test_intervals_label_the_pieces_as_they_label_the_whole(monkeypatch, caplog, first_stamp, first_label):
    """Which clock the labels are on cannot be told from the first piece."""
    rows, header = noisy("walk", 0, ROWS, 100), ["ax", "ay", "az"]
    recipe = Recipe(channels=tuple(map(channel, header)), rate_hz=100, window=128, stride=64)
    if first_stamp:
        rows, header = np.column_stack([rows, first_stamp + INDEX / 100]), [*header, "time (s)"]
    path = save("long.csv", text([[f"{value:.4f}" for value in row] for row in rows], header))
    spans = [(10, 250, "walk"), (310, 400, "run"), (450, 590, "walk"), (5000, 5001, "jump")]
    spans = [[str(first_label + start), str(first_label + end), label] for start, end, label in spans]
    reading = Reading(source_rate=100, labels=[save("labels.csv", text(spans, ["start", "end", "label"]))])
    monkeypatch.setattr(decoding, "_BLOCK", 100_000)
    with caplog.at_level("INFO", "har"):
        pieces = list(conform.stream_for(path, recipe, reading, most_rows=12_000))
    assert sum(piece.continues for piece in pieces) >= 3 and "Dropped 1 interval " in caplog.text
    [(*_, labels)], [(*_, whole)] = joined(pieces), joined(conform.read_for(path, recipe, reading))
    assert np.array_equal(labels, whole)
    assert labels[[999, 1000, 24_999, 25_000, 35_000, 58_999]].tolist() == [
        "",
        "walk",
        "walk",
        "",
        "run",
        "walk",
    ]


@pytest.mark.parametrize("change", ["person", "no person", "gap", "restart", "first label", "no times"])
@pytest.mark.parametrize("after_edge", [0, -3, 3, -conform._OVERLAP // 2])
def test_nothing_is_lost_when_something_changes_at_a_pieces_edge(monkeypatch, change, after_edge):
    edge = 9000
    later = (index := np.arange(3 * edge)) >= edge + after_edge
    time = index / 50 + later * {"gap": 30, "restart": -170}.get(change, 0)
    if change == "no times":
        time[later & (index < 2 * edge + 100)] = np.nan
    people = np.where(later, {"person": "bob", "no person": ""}.get(change, "ann"), "ann")
    labels = np.where(later, "run", "" if change == "first label" else "walk")
    values = dict(zip(("ax", "ay", "az"), noisy("walk", 0, len(index)).T, strict=True))
    table = pa.table({"time (s)": time, **values, "label": labels, "person": people})
    blocks = [Block(table[row : row + edge].columns, range(edge)) for row in range(0, len(table), edge)]
    sheet = replace(Sheet.of("long.csv", table), blocks=lambda *_: blocks)
    monkeypatch.setattr(bundles, "open_sheets", lambda *_: [sheet])
    recipe = Recipe(channels=tuple(map(channel, values)), rate_hz=50, window=128, stride=64)
    pieces = joined(conform.stream_for(save("long.csv", ""), recipe, most_rows=edge))
    for part, whole in zip(pieces, joined(conform.read_for("long.csv", recipe)), strict=True):
        assert part[1] == pytest.approx(whole[1])
        assert np.array_equal(part[2], whole[2]) and np.array_equal(part[3], whole[3])


@pytest.mark.parametrize("seed", range(10))
def test_windows_are_the_same_however_the_rows_arrive(seed):
    rng = np.random.default_rng(seed)
    recipe = Recipe(channels=(), rate_hz=50, window=rng.integers(2, 40), stride=rng.integers(1, 60))
    rows, slider = np.arange(1000), Slider(recipe)
    found = [
        cut(*slider.push(piece), recipe.window)
        for piece in np.split(rows, np.sort(rng.integers(0, 1000, 40)))
    ]
    assert np.array_equal(np.concatenate(found), cut(rows, window_starts(1000, recipe), recipe.window))
