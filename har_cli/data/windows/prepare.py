"""The recipe for a set of recordings, and the recordings as stretches that follow it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from har_cli.data.recording import Recording, Tally, runs
from har_cli.data.settings import Settings
from har_cli.data.signal import clock, filters, units
from har_cli.data.signal.align import Stretch, align
from har_cli.data.windows.segment import check_size, window_starts
from har_cli.errors import HarError
from har_cli.recipe import Channel, Recipe

RATE_HZ = 50.0
WINDOW = 128
_SHORTEST_WINDOW = 32
_MOST_UPSAMPLING = 20


def fitted(settings: Settings, recordings: Sequence[Recording], channels: Sequence[Channel]) -> Settings:
    """The settings, with a rate and window that suit `timed` recordings where none were asked for.

    That is 128 samples at 50 Hz, except that a slower sensor keeps its rate, and that takes too short for
    such a window keep theirs and are a window each.
    """
    names = {channel.name for channel in channels}
    rates, lengths = [], []
    for recording in recordings:
        own = [t for t in recording.tracks if t.rate_hz and names & {c.name for c in t.channels}]
        if track := max(own, key=lambda track: track.rate_hz or 0, default=None):
            assert track.time is not None and track.rate_hz is not None
            gaps = np.diff(track.time) > clock.gap_limit(1 / track.rate_hz, settings.longest_gap)
            rates.append(track.rate_hz)
            lengths.append(max(track.time[run.stop - 1] - track.time[run.start] for run in runs(gaps)))
    if not rates:
        raise HarError(f"{recordings[0].name} has fewer than two samples. Record for longer.")
    measured, usual_s = clock.nominal(float(np.median(rates))), (WINDOW - 1) / RATE_HZ
    short = np.median(lengths) < usual_s - 1e-6
    rate = settings.rate or (measured if short or measured < 0.9 * RATE_HZ else RATE_HZ)
    window = (
        WINDOW if settings.rate or rate == RATE_HZ else max(round(WINDOW * rate / RATE_HZ), _SHORTEST_WINDOW)
    )
    if short or clock.samples_in(np.median(lengths), rate) < window:
        # A take that was cut far shorter than the rest does not set the window for all.
        shortest = min(length for length in lengths if length >= 0.7 * np.median(lengths))
        window = max(clock.samples_in(shortest, rate), 8)
    return settings.model_copy(update={"rate": rate, "window": settings.window or window})


def make_recipe(channels: Sequence[Channel], settings: Settings) -> Recipe:
    """With `gravity`, each acceleration channel gives way to its body part, and gravity parts come last."""
    rate, window = settings.rate or RATE_HZ, settings.window or WINDOW
    channels = [units.canonical(channel) for channel in channels]
    if settings.gravity:
        separated = [channel for channel in channels if channel.quantity == "acceleration"]
        if not separated:
            raise HarError("--gravity needs an acceleration channel. Name one, as in --units ax=g.")
        if settings.gravity >= rate / 2:
            raise HarError(f"--gravity must be below half the rate of {rate:g} Hz. 0.3 is usual.")
        channels = [c.derive("body") if c in separated else c for c in channels]
        channels += [channel.derive("gravity") for channel in separated]
    stride = settings.stride or window // 2
    return Recipe(
        channels=tuple(channels), rate_hz=rate, window=window, stride=stride, gravity_hz=settings.gravity
    )


def stretches_of(
    recordings: Iterable[Recording], recipe: Recipe, max_gap: float, tally: Tally
) -> tuple[list[Stretch], list[float]]:
    """`timed` recordings in the recipe's channels and rate; and the rates that they had, commonest first."""
    sensors = recipe.sensor_channels
    names = [channel.name for channel in sensors]
    stretches: list[Stretch] = []
    rates: Counter[float] = Counter()
    windows = 0
    for recording in recordings:
        present = {channel.name for channel in recording.channels}
        if missing := [channel for channel in sensors if channel.name not in present]:
            tally.drop(1, "recordings", f"no {missing[0].sensor or missing[0].name}")
            continue
        for track in recording.tracks:
            if track.rate_hz and any(channel.name in names for channel in track.channels):
                rates[clock.nominal(track.rate_hz)] += len(track.values)
        if rates and recipe.rate_hz > _MOST_UPSAMPLING * max(rates):
            raise HarError(
                f"{recording.name} was sampled at {max(rates):g} Hz, and {recipe.rate_hz:g} Hz is past "
                f"the limit of {_MOST_UPSAMPLING} times that. Lower --rate, or check --time-unit."
            )
        for stretch in align(recording, names, sensors, recipe.rate_hz, recipe.window, max_gap, tally):
            windows += len(window_starts(len(stretch.samples), recipe))
            check_size(windows, recipe.window * len(recipe.channels))
            stretches.append(replace(stretch, samples=filters.derive(stretch.samples, recipe)))
    return stretches, [rate for rate, _ in rates.most_common()]
