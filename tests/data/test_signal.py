"""Clocks, resampling, gaps, gravity and windows."""

import numpy as np
import pytest
from scipy.signal import butter, lfilter

from har_cli.data.formats.columns import channel
from har_cli.data.recording import Recording, Tally, Track
from har_cli.data.settings import Reading, Settings
from har_cli.data.signal import filters
from har_cli.data.signal.align import align, timed
from har_cli.data.windows import segment
from har_cli.data.windows.prepare import make_recipe
from har_cli.errors import HarError
from har_cli.recipe import Recipe
from har_cli.stages.preprocess import preprocess
from tests.data.samples import noisy, save, take, text, windows


def track(time, values, name="a"):
    return Track((channel(name),), np.asarray(values, np.float32)[:, None], np.asarray(time, float))


def stretches(*tracks, rate=50, max_gap=0.25):
    recording = timed(Recording("r", tracks), Reading(max_gap=max_gap), Tally())
    recipe = Recipe(channels=recording.channels, rate_hz=rate, window=2, stride=1)
    return align(recording, recipe.names, recipe, max_gap, Tally())


def measured(time):
    return timed(Recording("r", (track(time, np.arange(len(time))),)), Reading(), Tally()).tracks[0].rate_hz


def gravity_of(samples, rate, cutoff):
    return filters.derive(
        samples[:, None], make_recipe([channel("ax")], Settings(rate=rate, gravity=cutoff))
    )[:, 1]


def test_101_rows_20_ms_apart_are_exactly_50_hz():
    time = np.arange(101) * 0.02
    assert measured(time) == pytest.approx(50, rel=1e-12)
    (only,) = stretches(track(time, np.arange(101)))
    assert only.samples[:, 0].tolist() == list(range(101))


@pytest.mark.parametrize("rate", [12.5, 20, 52, 62.5, 104, 119, 416])
@pytest.mark.parametrize("fault", ["ms stamps", "jitter", "lost rows", "pauses", "whole seconds", "bursts"])
def test_the_rate_is_measured_through_a_faulty_clock(rate, fault):
    rng, index = np.random.default_rng(0), np.arange(int(60 * rate))
    time = 1.7e9 + 0.37 + index / rate
    stamps = {
        "ms stamps": np.round(time, 3),
        "jitter": time + rng.uniform(-0.4, 0.4, len(time)) / rate,
        "lost rows": time[rng.random(len(time)) > 0.05],
        "pauses": time + 30 * (index // 200),
        "whole seconds": np.floor(time),
        "bursts": time[index // 3 * 3] + index % 3 * 1e-4,
    }[fault]
    assert measured(stamps) == pytest.approx(
        rate, rel=0.041 if fault == "whole seconds" and rate % 1 else 0.003
    )


@pytest.mark.parametrize("source", [62.5, 100, 119, 400])
def test_resampling_keeps_slow_motion_in_place_and_removes_what_would_alias(source):
    time = np.arange(int(20 * source)) / source
    (only,) = stretches(track(time, np.sin(2 * np.pi * 2 * time) + np.sin(2 * np.pi * 28 * time)))
    expected = np.sin(2 * np.pi * 2 * np.arange(len(only.samples)) / 50)
    assert len(only.samples) == 1000
    assert np.abs(only.samples[:, 0] - expected)[20:-20].max() < 0.01


def test_unfiltered_resampling_takes_the_samples_that_a_sensor_in_low_power_mode_would():
    values = np.random.default_rng(0).normal(size=1000).astype(np.float32)
    recording = timed(Recording("r", (track(np.arange(1000) / 50, values),)), Reading(), Tally())
    recipe = make_recipe(recording.channels, Settings(rate=12.5, unfiltered=True))
    (only,) = align(recording, recipe.names, recipe, 0.25, Tally())
    assert np.array_equal(only.samples[:, 0], values[::4])


def test_a_fast_block_within_a_slow_recording_is_filtered_too():
    time = np.concatenate([np.arange(0, 60, 0.05), np.arange(60, 65, 0.01), np.arange(65, 120, 0.05)])
    (only,) = stretches(track(time, ((time >= 60) & (time < 65)) * np.sin(2 * np.pi * 23 * time)), rate=20)
    assert np.abs(only.samples[61 * 20 : 64 * 20]).max() < 0.01


@pytest.mark.parametrize("missing", ["rows", "values"])
def test_a_short_gap_is_interpolated_and_a_long_one_cuts(missing):
    index = np.arange(1000)
    lost = ((index >= 200) & (index < 205)) | ((index >= 600) & (index < 650))
    one = (
        track(index[~lost] / 50, index[~lost])
        if missing == "rows"
        else track(index / 50, np.where(lost, np.nan, index))
    )
    first, second = stretches(one)
    assert first.samples[:, 0] == pytest.approx(index[:600], abs=1e-3)
    assert second.samples[:, 0] == pytest.approx(index[650:], abs=1e-3) and second.start_s == pytest.approx(
        13
    )
    assert len(stretches(one, max_gap=2)) == 1


def test_sensors_are_aligned_by_time_and_no_stretch_spans_a_gap_in_any():
    rng = np.random.default_rng(0)
    for _ in range(40):
        tracks, gaps = [], []
        for name in "abc":
            time = rng.uniform(0, 2) + np.arange(0, 40, 1 / rng.choice([9, 25, 50, 52, 100]))
            start = rng.uniform(5, 35)
            gaps.append((start, start + rng.uniform(0.3, 2)))
            time = time[(time < gaps[-1][0]) | (time > gaps[-1][1])]
            tracks.append(track(time, time, name))
        found, origin = stretches(*tracks), min(one.time[0] for one in tracks)
        assert sum(len(one.samples) for one in found) > 30 * 50
        for one in found:
            times = origin + one.start_s + np.arange(len(one.samples)) / 50
            assert np.abs(one.samples - times[:, None]).max() < 0.006
            assert not any(times[0] < start + 0.1 < times[-1] for start, _ in gaps)


def test_gravity_separation_is_causal_starts_at_rest_and_loses_nothing():
    recipe = make_recipe([channel("ax"), channel("gx")], Settings(gravity=0.3))
    assert recipe.names == ["ax_body", "gx", "ax_gravity"]
    assert recipe.sensor_channels == (channel("ax"), channel("gx"))
    time = np.arange(2000) / 50
    samples = np.stack([1 + (time > 10) * np.sin(2 * np.pi * 3 * time), time], axis=1).astype(np.float32)
    body, gyro, gravity = filters.derive(samples, recipe).T
    assert (gravity[:500] == 1).all() and np.abs(gravity[1000:] - 1).max() < 0.011
    assert body + gravity == pytest.approx(samples[:, 0], abs=1e-6) and np.array_equal(gyro, samples[:, 1])


def test_the_gravity_filter_is_3_db_down_at_its_cut_off():
    slow = gravity_of(np.sin(2 * np.pi * 0.5 * np.arange(3000) / 50), 50, 0.5)
    assert slow[2000:].max() == pytest.approx(0.5**0.5, abs=1e-3)


@pytest.mark.parametrize(("rate", "cutoff"), [(50, 0.3), (1000, 0.01), (20, 9)])
def test_the_gravity_filter_is_scipys_butterworth(rate, cutoff):
    samples = np.random.default_rng(0).normal(1, 1, 50_000)
    expected = samples[0] + lfilter(*butter(2, cutoff, fs=rate), samples - samples[0])
    assert gravity_of(samples, rate, cutoff) == pytest.approx(expected, abs=1e-7)


def test_a_windows_label_is_the_commonest_and_a_tie_has_none():
    rng = np.random.default_rng(0)
    labels, starts = np.repeat(rng.integers(-1, 3, 300), rng.integers(1, 6, 300)), np.arange(0, 500, 3)
    for start, label, share in zip(starts, *segment.majority(labels, starts, 8), strict=True):
        counts = np.bincount(labels[start : start + 8] + 1)
        assert label == (counts.argmax() - 1 if (counts == counts.max()).sum() == 1 else -1)
        assert share == counts.max() / 8


@pytest.mark.parametrize(
    ("rate", "rows", "expected"),
    [
        (50, 300, (50, 128)),
        (104, 600, (50, 128)),
        (25, 300, (25, 64)),
        (100, 150, (100, 150)),
        (50, 101, (50, 101)),
    ],
)
def test_the_default_window_suits_the_recordings(rate, rows, expected):
    for seed in range(8):
        label = ("walk", "run")[seed % 2]
        save(f"data/{label}/{seed}.csv", take(label, seed, rows, rate))
    recipe = windows("data").recipe
    assert (recipe.rate_hz, recipe.window, recipe.stride) == (*expected, expected[1] // 2)


@pytest.mark.parametrize("options", [{"rate": 1000, "window": 20_000, "stride": 1}, {"rate": 100_000}])
def test_too_many_values_are_refused_before_they_are_made(options):
    for label in ("walk", "run"):
        save(f"data/{label}.csv", take(label, 0, 2000))
    with pytest.raises(HarError, match="limit"):
        preprocess("data", **options)


def test_a_source_rate_that_contradicts_the_times_is_refused():
    save("walk.csv", take("walk", 0))
    with pytest.raises(HarError, match=r"its times give 50 Hz.*--time-column none"):
        preprocess("walk.csv", source_rate=119)


def radio(rate, seconds, seed):
    """Arrival times: rows wait for a packet, some packets stall, and two swap places."""
    rng, true = np.random.default_rng(seed), np.arange(int(rate * seconds)) / rate
    sent = np.cumsum(rng.choice([0.03, 0.06, 0.1, 0.12, 0.3], len(true), p=[0.2, 0.2, 0.3, 0.25, 0.05]))
    packet = np.searchsorted(sent, true)
    stamps = sent[packet] + rng.choice([0, 0.002]) * (np.arange(len(true)) - np.searchsorted(packet, packet))
    return true, np.round(np.maximum.accumulate(stamps), 3)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("rate", [25, 39.5, 49.4, 100])
def test_a_tone_keeps_its_rate_and_power_behind_a_radio(rate, seed):
    true, stamps = radio(rate, 30, seed)
    assert measured(stamps) == pytest.approx(rate, rel=0.005)
    x = stretches(track(stamps, np.sin(2 * np.pi * 4 * true)))[0].samples[:, 0]
    assert len(x) > 29.5 * 50
    power = np.abs(np.fft.rfft(x * np.hanning(len(x)))) ** 2
    near = np.abs(np.fft.rfftfreq(len(x), 1 / 50) - 4) < 0.2
    assert 2 * x.var() * power[near].sum() / power.sum() > 0.99


@pytest.mark.parametrize(("rate", "rows", "delay"), [(50, 5, 0.01), (104, 8, 0.005), (25, 3, 0.03)])
def test_packets_of_one_size_that_come_a_little_late_keep_their_rate(rate, rows, delay):
    arrivals = np.arange(300) * rows / rate + np.random.default_rng(0).exponential(delay, 300)
    assert measured(np.repeat(np.maximum.accumulate(arrivals).round(3), rows)) == pytest.approx(
        rate, rel=0.004
    )


def test_a_packet_that_was_overtaken_goes_back_in_its_place():
    order = np.r_[:200, 240:260, 200:240, 260:500]
    (only,) = stretches(track(order / 50, order))
    assert only.samples[:, 0].tolist() == list(range(500))


def test_a_stall_is_no_gap_and_a_real_gap_behind_a_radio_is():
    true = np.arange(2000) / 50
    (only,) = stretches(track(np.where((true > 10) & (true < 10.6), 10.6 + true / 1000 - 0.0106, true), true))
    assert np.abs(np.diff(only.samples[:, 0]) - 0.02).max() < 0.002
    true, stamps = radio(50, 40, 0)
    kept = (true < 20) | (true > 23)
    assert len(stretches(track(stamps[kept], true[kept]))) == 2


@pytest.mark.parametrize(
    ("step", "unit", "rate"), [(312.5, "us", 3200), (327.68, "1/32768s", 100), (81.92, "1/32768s", 400)]
)
def test_counts_that_fit_two_units_are_asked_about(step, unit, rate):
    for seed, label in enumerate(("walk", "run")):
        rows = [[str(round(i * step)), *map(str, row)] for i, row in enumerate(noisy(label, seed, 900))]
        save(f"data/{label}.csv", text(rows, ["timestamp", "ax", "ay", "az"]))
    with pytest.raises(HarError, match=f"--time-unit {unit} for {rate} Hz"):
        preprocess("data")
    assert preprocess("data", time_unit=unit, rate=rate, window=64).source_rates_hz == [rate]
