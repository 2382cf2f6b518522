import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from har_cli.explain.tsetlin.rules import rules
from har_cli.operators.threshold import gain, pooled, signal
from har_cli.stages.train import train
from tests.synthetic import make_windows, write_windows
from tests.tsetlin import MOTIF_CHANNEL, QUICK, motif_windows, random_machine


def holds(rule, model, x):
    """Where a rule fires, worked out from its conditions in physical units and not from its literals."""
    booleanizer = model.booleanizer
    sums, step_s = pooled(x.astype(np.float64), booleanizer.pool), booleanizer.step_seconds
    starts = np.arange(model.clauses.positions)
    first, last = np.round(np.array(rule.starts_s or (0, 1e6)) / step_s)
    alive = np.tile((first <= starts) & (starts <= last), (len(x), 1))
    for condition in rule.conditions:
        values = signal(condition.signal, sums[..., model.recipe.names.index(condition.channel)])
        values = np.broadcast_to(
            values / gain(condition.signal, booleanizer.pool, booleanizer.steps), sums.shape[:2]
        )
        low = -np.inf if condition.above is None else condition.above
        high = np.inf if condition.at_most is None else condition.at_most
        true = ((low < values) & (values <= high)) != condition.outside
        for step in range(round(condition.from_s / step_s), round(condition.to_s / step_s) + 1):
            alive &= true[:, starts + step]
    return alive.any(axis=1)


@pytest.mark.parametrize("encoding", ["thermometer", "one-hot"])
def test_a_rule_says_exactly_what_its_clause_does(encoding):
    model, x, _, _ = random_machine(0, 24, 2, 3, True, literals=5, bins=4, pool=2, encoding=encoding)
    found = rules(model, make_windows(30, 24, 2))
    x = x + np.random.default_rng(0).normal(0, 0.01, x.shape).astype(np.float32)  # off the thresholds
    np.testing.assert_array_equal(
        [holds(rule, model, x) for rule in found], model.clauses.fired(model.literal_rows(x))
    )
    conditions = [condition for rule in found for condition in rule.conditions]
    assert any(c.from_s != c.to_s for c in conditions) and any(
        None not in (c.above, c.at_most) for c in conditions
    )
    assert any(c.outside for c in conditions) == (encoding == "one-hot")


def test_the_printed_rule_names_the_motifs_channel_and_the_votes_find_its_place(har):
    windows, shifts = motif_windows()
    write_windows(windows)
    train(model="tsetlin", options={**QUICK, "epochs": 10, "patch": 4, "rotation": 0})
    index = 61
    assert windows.part("test").y[index] == 1
    found = har("explain", "--classes", "MOTIF", "--window", index, "--top", 2, "--json").json
    assert [rule["text"][0].split(":")[0] for rule in found["rules"]] == [MOTIF_CHANNEL] * 2
    assert "rad/s" in found["rules"][0]["text"][0]
    assert found["predicted"] == "motif" and "rightly" in found["summary"]
    planted = shifts[windows.split == 2][index]
    assert all(planted - 4 < 50 * start <= planted + 6 for start in found["votes"][0]["matched_s"])

    folder = Path(found["artifact"])
    votes = json.loads((folder / "votes.json").read_text())
    for name, total in found["class_sums"].items():
        assert sum(vote["weight"] for vote in votes if vote["label"] == name) == total
    assert found["rules"][0]["text"][0] in (folder / "rules.txt").read_text(encoding="utf-8")
    for picture in ("window", "stencils", "templates", "votes"):
        pixels = imread(folder / f"{picture}.png")
        assert (pixels[..., 2] - pixels[..., 0] > 0.2).any()  # some blue


def test_class_names_stay_text_and_bad_requests_are_named(har):
    write_windows(make_windows(classes=("$\\oops$", "[red]x", "歩く")))
    train(model="tsetlin", options=QUICK)
    ran = har("explain", "--top", 1)
    assert ran.status == 0 and "[red]x" in ran.out and "warning" not in ran.err
    for arguments, message in (
        (["--window", 60], "0 to 59"),
        (["--window", -1], "0 to 59"),
        (["--classes", "jog"], "Choose from"),
        (["--split", "all"], "'train', 'val' or 'test'"),
    ):
        ran = har("explain", *arguments)
        assert ran.status == 2 and message in ran.err
