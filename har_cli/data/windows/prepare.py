"""The recipe for a set of recordings, and the recordings as stretches that follow it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from har_cli.data.recording import Recording, Tally, runs
from har_cli.data.settings import Settings
from har_cli.data.signal import clock, filters, units
from har_cli.data.signal.align import Stretch, align, long_enough
from har_cli.data.windows.segment import check_size, window_starts
from har_cli.errors import HarError
from har_cli.recipe import Channel, Recipe

RATE_HZ = 50.0
WINDOW = 128
_SHORTEST_WINDOW = 32
_MOST_UPSAMPLING = 20
_SLOWEST_HZ = 1


def fitted(
    settings: Settings, recordings: Sequence[Recording], channels: Sequence[Channel]
) -> tuple[Settings, bool]:
    """The settings with a rate and window that suit `timed` recordings, and whether those are short takes.

    That is 128 samples at 50 Hz, except that a slower sensor keeps its rate, and that takes too short for
    such a window keep theirs and are a window each.
    """
    names = {channel.name for channel in channels}
    rates, longest, lengths = [], [], []
    for recording in recordings:
        tracks = [t for t in recording.tracks if t.rate_hz and names & {c.name for c in t.channels}]
        if track := max(tracks, key=lambda track: track.rate_hz or 0, default=None):
            rates.append(track.rate_hz or 1)
            gaps = np.diff(time := track.seconds) > clock.gap_limit(1 / rates[-1], settings.longest_gap)
            lengths += (spans := [time[run.stop - 1] - time[run.start] for run in runs(gaps)])
            longest.append(max(spans))
    if not rates:
        raise HarError(f"{recordings[0].name} has fewer than two samples. Record for longer.")
    measured, usual_s = clock.nominal(float(np.median(rates))), float(np.median(longest))
    if measured < _SLOWEST_HZ and not (settings.rate or settings.window):
        raise HarError(
            f"{recordings[0].name} has a row every {1 / measured:.3g} s, which is too slow for raw motion. "
            "If it holds summaries, export the raw samples; otherwise check --time-unit, or give --window."
        )
    is_short = usual_s < (WINDOW - 1) / RATE_HZ - 1e-6
    rate = settings.rate or (measured if is_short or measured < 0.9 * RATE_HZ else RATE_HZ)
    window = (
        WINDOW if settings.rate or rate == RATE_HZ else max(round(WINDOW * rate / RATE_HZ), _SHORTEST_WINDOW)
    )
    if is_short := is_short or clock.samples_in(usual_s, rate) < window:
        # The longest take sets the window. A far longer recording, such as of rest, is cut up as usual.
        window = max(clock.samples_in(max(length for length in lengths if length <= 3 * usual_s), rate), 8)
    return settings.model_copy(update={"rate": rate, "window": settings.window or window}), is_short


def make_recipe(channels: Sequence[Channel], settings: Settings) -> Recipe:
    """With `gravity`, each acceleration channel gives way to its body part, and gravity parts come last."""
    rate, window = settings.rate or RATE_HZ, settings.window or WINDOW
    channels = [units.canonical(channel) for channel in channels]
    if settings.gravity:
        separated = [channel for channel in channels if channel.quantity == "acceleration"]
        if not separated:
            raise HarError(
                "--gravity needs an acceleration channel. Mark one by giving its unit, as in --units ax=g."
            )
        if settings.gravity >= rate / 2:
            raise HarError(f"--gravity must be below half the rate of {rate:g} Hz. 0.3 is usual.")
        channels = [c.derive("body") if c in separated else c for c in channels]
        channels += [channel.derive("gravity") for channel in separated]
    sizes: dict[str, Any] = {"rate_hz": rate, "window": window, "stride": settings.stride or window // 2}
    return Recipe(
        channels=tuple(channels),
        gravity_hz=settings.gravity,
        converts_ios_sign=True,
        unfiltered=bool(settings.unfiltered),
        **sizes,
    )


def stretches_of(
    recordings: Iterable[Recording],
    recipe: Recipe,
    max_gap: float,
    tally: Tally,
    pads_whole: bool = False,
) -> tuple[list[Stretch], list[float]]:
    """`timed` recordings in the recipe's channels and rate; and the rates that they had, commonest first.

    With `pads_whole`, a recording of one label that is shorter than a window is padded to one.
    """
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
        found = align(recording, names, recipe, max_gap, tally)
        is_take = pads_whole and len(found) == 1 and len(np.unique(found[0].labels)) == 1
        for stretch in long_enough(found, recipe.window, recipe.pads_takes or is_take, tally):
            windows += len(window_starts(len(stretch.samples), recipe))
            check_size(windows, recipe.window * len(recipe.channels))
            stretches.append(replace(stretch, samples=filters.derive(stretch.samples, recipe)))
    return stretches, [rate for rate, _ in rates.most_common()]
