"""Recordings and settings in, a split plan of windows out: the steps of TinyKAN-HAR §3.2 in order."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from har_cli.data import clock, filters, units
from har_cli.data.align import Stretch, align
from har_cli.data.catalogue import Settings
from har_cli.data.recipe import Channel, Recipe
from har_cli.data.recording import Recording, Tally
from har_cli.data.segment import check_size, window_starts
from har_cli.errors import HarError

RATE_HZ = 50.0
WINDOW = 128


def make_recipe(channels: Sequence[Channel], settings: Settings) -> Recipe:
    """With `gravity`, each acceleration channel gives way to its body part, and the gravity parts come last."""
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
    """The `timed` recordings in the recipe's channels and rate, and the rates that they had, commonest first."""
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
        for stretch in align(recording, names, sensors, recipe.rate_hz, recipe.window, max_gap, tally):
            windows += len(window_starts(len(stretch.samples), recipe))
            check_size(windows, recipe)
            stretches.append(replace(stretch, samples=filters.derive(stretch.samples, recipe)))
    return stretches, [rate for rate, _ in rates.most_common()]
