"""Whatever the names say, the samples are checked: for copies, giveaways, false values and dead sensors."""

import numpy as np
import pytest

from har_cli.data.conform import read_for
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from tests.data.samples import NAMES, noisy, save, table_of, text, windows

AXES = ["ax (g)", "ay (g)", "az (g)"]


def bouts(count=12, length=400):
    """Rows of time, three axes and a label, with no person."""
    values = np.concatenate([noisy(("walk", "run")[n % 2], n, length) for n in range(count)])
    return [
        [f"{i / 50:.2f}", *map(str, row), ("walk", "run")[i // length % 2]] for i, row in enumerate(values)
    ]


def assert_nothing_shared(cut):
    train, test = ({row.tobytes() for row in cut.part(split).x.reshape(-1, 3)} for split in ("train", "test"))
    assert len(train & test) < 0.01 * len(test)


@pytest.mark.parametrize("stamps", ["repeated", "going on", "none"])
def test_an_export_that_was_appended_twice_is_read_once(stamps):
    once = bouts()
    twice = (
        [[f"{i / 50:.2f}", *row[1:]] for i, row in enumerate(once * 2)] if stamps == "going on" else once * 2
    )
    first, options = (1, {"source_rate": 50}) if stamps == "none" else (0, {})
    header = ["time", *AXES, "label"][first:]
    clean = windows(save("once.csv", text([row[first:] for row in once], header)), **options)
    cut = windows(save("twice.csv", text([row[first:] for row in twice], header)), **options)
    assert np.array_equal(cut.x, clean.x)
    assert_nothing_shared(cut)


@pytest.mark.parametrize("stamps", ["kept", "from zero", "going on", "none"])
@pytest.mark.parametrize("stride", [50, 100])
def test_a_table_of_overlapping_windows_is_joined_up_again(stamps, stride):
    rows, first = bouts(), 1 if stamps == "none" else 0
    starts = [bout + start for bout in range(0, len(rows), 400) for start in range(0, 201, stride)]
    cut_up = [[*row, str(n)] for n, start in enumerate(starts) for row in rows[start : start + 200]]
    if period := {"from zero": 200, "going on": len(cut_up)}.get(stamps):
        cut_up = [[f"{i % period / 50:.2f}", *row[1:]] for i, row in enumerate(cut_up)]
    header = ["time", *AXES, "label", "window"]
    cut = windows(save("data.csv", text([row[first:] for row in cut_up], header[first:])), source_rate=50)
    assert_nothing_shared(cut)
    assert cut.recipe.window == 128
    if stamps != "from zero":  # where nothing says that one bout follows on from the last
        assert np.array_equal(cut.x, windows(save("clean.csv", text(rows, header[:-1]))).x)


def test_an_overlap_within_one_person_is_read_once():
    for seed, (name, label) in enumerate((name, label) for name in NAMES for label in ("walk", "run")):
        save(f"data/{label}/{name}_1.csv", table_of(noisy(label, seed, 800)[:500]))
    save("data/walk/ann_2.csv", table_of(noisy("walk", 0, 800)[400:]))
    result = preprocess("data")
    assert {"count": 100, "of": "rows", "why": "copies of samples that were already read"} in result.dropped
    assert result.subjects["train"] == ["ann", "cy"]


def test_a_still_and_coarse_sensor_is_no_copy_of_itself():
    rng = np.random.default_rng(0)
    for name in ("sit/ann", "sit/bob", "lie/ann", "lie/bob"):
        save(f"data/{name}.csv", table_of([0, 0, 1] + (rng.random((20_000, 3)) < 0.05) / 64))
    assert not [
        entry for entry in preprocess("data", layout="{label}/{subject}").dropped if entry["of"] == "rows"
    ]


@pytest.mark.parametrize("jitter", [0, 0.01])
@pytest.mark.parametrize("signals", [AXES, ["p", "q", "r"]], ids=["motion", "unknown signals"])
def test_a_copy_of_the_label_is_no_channel(signals, jitter):
    rng = np.random.default_rng(0)
    rows = [[*row, f"{(row[4] == 'run') + rng.normal(0, jitter):.4f}"] for row in bouts()]
    save("data.csv", text(rows, ["time", *signals, "label", "y_true"]))
    if jitter and signals != AXES:
        with pytest.raises(HarError, match=r"'y_true' has one level for each class.*--channels"):
            preprocess("data.csv")
    else:
        assert len(preprocess("data.csv").recipe.names) == 3
    assert "'y_true' has one level" in preprocess("data.csv", channels=["y_true"]).warnings[0]


def spoiled(change, scale=1, header=AXES):
    """Two recordings, and the result of changing the samples of one."""
    for seed, label in enumerate(("walk", "run")):
        values = np.round(noisy(label, seed, 2000) * scale, 4)
        if label == "walk":
            change(values)
        save(f"data/{label}.csv", table_of(values, header))
    result = preprocess("data")
    return Windows.load(result.artifact), " ".join(result.warnings)


@pytest.mark.parametrize("code", [-99, 255, -9999, 99999, 3.4e38])
def test_an_absurd_cell_is_named_and_counts_as_missing(code):
    cut, said = spoiled(lambda values: values.put(3 * 400, code))
    assert (
        np.abs(cut.x).max() < 2 and f"walk.csv: from 8.0 s, acc has absurd values, such as {code:g}" in said
    )


def test_an_impact_is_not_absurd_and_a_sensors_limit_is_no_error_code():
    def hit(values):
        for start in range(100, 1900, 200):
            values[start : start + 9, 0] = [-900, -9000, -25000, *[-32768] * 3, -20000, -6000, -700]

    cut, said = spoiled(hit, 4096, ["ax", "ay", "az"])
    assert cut.x.min() == -32768 and "from 2.1 s, acc is clipped at -32768" in said


def test_a_failed_read_is_named_and_counts_as_missing():
    cut, said = spoiled(lambda values: values[1::2, :2].fill(-32768), 4096, ["ax", "ay", "az"])
    assert cut.x.min() > -8000 and "jumps to -32768" in said


def test_rows_of_zeros_are_a_gap():
    cut, said = spoiled(lambda values: values[500:1100].fill(0))
    assert np.abs(cut.x).sum(axis=2).min() > 0.5 and "from 10.0 s, acc reads 0, 0, 0" in said


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda values: np.copyto(values, [0, 0, 1]), "acc never changes and may be dead"),
        (lambda values: values[:, 1].fill(0), "acc never changes on y"),
        (lambda values: np.copyto(values[500:1500], values[500]), "from 10.0 s, acc is flat for 20 s"),
    ],
)
def test_a_dead_or_frozen_sensor_is_named(change, message):
    assert message in spoiled(change)[1]


def test_counts_that_are_called_g_are_refused_with_their_scale():
    with pytest.raises(HarError, match=r"said to be in g.*--units acc=1/16384g"):
        spoiled(lambda values: None, 16384)
    assert np.median(windows("data", units={"acc": "1/16384g"}).x[:, :, 2]) == pytest.approx(1, abs=0.05)


def test_summaries_are_not_taken_for_motion():
    for seed, label in enumerate(("walk", "run")):
        save(
            f"data/{label}.csv",
            table_of(300 * noisy(label, seed, 400), ["Axis1", "Axis2", "Axis3"], 1 / 15).replace(
                "time", "time (s)"
            ),
        )
    with pytest.raises(HarError, match="every 15 s, which is too slow for raw motion"):
        preprocess("data")


def test_bouts_too_short_for_a_window_are_asked_about_with_options_that_work():
    rows = [[*row[:4], "fall" if i % 350 >= 300 else "walk"] for i, row in enumerate(bouts())]
    rows[:200] = [[*row[:4], "run"] for row in rows[:200]]
    rows[2000:2700] = [[*row[:4], "run"] for row in rows[2000:2700]]
    save("data.csv", text(rows, ["time", *AXES, "label"]))
    with pytest.raises(HarError, match=r"'fall' last about 1 s.*--events fall.*--window 50.*--window 128"):
        preprocess("data.csv")
    assert "fall" in preprocess("data.csv", window=50).classes
    assert preprocess("data.csv", events=["fall"]).events == ("fall",)
    assert "too short" in preprocess("data.csv", window=128).warnings[0]


def test_a_class_of_many_short_pauses_and_some_long_ones_is_not_too_short():
    labels = (["walk"] * 250 + ["rest"] * 30) * 3 + ["rest"] * 400
    rows = [[*row[:4], labels[i % len(labels)]] for i, row in enumerate(bouts())]
    assert preprocess(save("data.csv", text(rows, ["time", *AXES, "label"]))).classes == ("rest", "walk")


def test_every_short_take_is_one_whole_example_also_for_the_model():
    takes = {
        f"data/{label}/{n}.csv": noisy(label, 10 * n + len(label), rows, 100)
        for label in ("walk", "run")
        for n, rows in enumerate((60, 100, 110, 125, 140), 1)
    }
    for path, values in takes.items():
        save(path, table_of(values, rate=100))
    cut = windows("data")
    assert cut.x.shape == (10, 140, 3)
    for index, x in enumerate(cut.x):
        take = takes[f"data/{cut.origin(index)[0]}"]
        assert x[(140 - len(take)) // 2 :][: len(take)] == pytest.approx(take, abs=1e-6)
    [stretch] = read_for("data/run/1.csv", cut.recipe)
    assert np.array_equal(stretch.samples, cut.x[0])


@pytest.mark.parametrize("names", [["C4:7A", "F1:09", "0B:22", "9D:31"], ["11", "12", "17", "20"]])
def test_interleaved_devices_are_recordings_of_their_own(names):
    streams = [np.concatenate([noisy("walk", n, 400), noisy("run", n + 9, 400)]) for n in range(4)]
    rows = [
        [f"{i / 50}", *map(str, streams[n][i]), ("walk", "run")[i // 400], names[n]]
        for i in range(800)
        for n in range(4)
    ]
    cut = windows(save("data.csv", text(rows, ["time", *AXES, "label", "mac"])))
    assert sorted(cut.subjects) == sorted(names)
    first = cut.x[cut.subject == cut.subjects.index(names[1])][0]
    assert first == pytest.approx(streams[1][:128], abs=1e-6)


def test_zeros_are_no_gap_in_coarse_acceleration_without_gravity():
    def coarse(values):
        values[:] = np.random.default_rng(0).choice([-1, 0, 1], values.shape, p=[0.05, 0.9, 0.05])

    assert "0, 0, 0" not in spoiled(coarse)[1]


def test_values_in_g_under_another_units_name_are_asked_about():
    with pytest.raises(HarError, match="--units acc=g; or --units acc=m/s2"):
        spoiled(lambda _: None, 1, [f"a{a} (m/s2)" for a in "xyz"])
    assert np.median(windows("data", units="acc=g").x[..., 2]) == pytest.approx(1, abs=0.05)
    assert "may be in g and not in m/s²" in preprocess("data", units="acc=m/s2").warnings[0]


def test_a_frozen_sensor_is_not_trained_on():
    cut, _ = spoiled(lambda values: np.copyto(values[500:1500], values[500]))
    assert cut.x[:, :, 0].std(axis=1).min() > 0.05


def test_a_sensor_that_starts_late_is_counted_and_is_no_problem():
    cut, said = spoiled(lambda values: values[:200].fill(0))
    assert np.abs(cut.x).sum(axis=2).min() > 0.5 and "0, 0, 0" not in said
    assert preprocess("data").dropped[0]["count"] == 200


def test_devices_that_send_packets_in_turn_are_recordings_of_their_own():
    streams = {
        name: np.concatenate([noisy("walk", n, 400), noisy("run", n + 9, 400)])
        for n, name in enumerate(NAMES)
    }
    rows = [
        [f"{i / 50}", *map(str, streams[name][i]), ("walk", "run")[i // 400], name]
        for packet in range(0, 800, 10)
        for name in NAMES
        for i in range(packet, packet + 10)
    ]
    cut = windows(save("data.csv", text(rows, ["time", *AXES, "label", "addr"])))
    assert cut.subjects == NAMES and cut.x[0] == pytest.approx(streams["ann"][:128], abs=1e-6)


def test_counts_with_few_values_are_not_taken_for_devices():
    for seed, label in enumerate(("walk", "run")):
        counts = np.random.default_rng(seed).poisson([300, 200, 9], (2000, 3))
        save(f"data/{label}.csv", table_of(counts, "pqr"))
    cut = windows("data")
    assert (cut.classes, cut.recipe.names) == (("run", "walk"), ["p", "q", "r"])
