"""A background in the channels and at the rate of a recipe, with the people that it is split by."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from har_cli.axes import triads_in
from har_cli.data.matching import match_channels
from har_cli.data.recording import Recording, Tally, natural
from har_cli.data.signal import filters, gravity, units
from har_cli.data.signal.align import Stretch, align
from har_cli.data.sources.paths import NUMBERED_PERSON
from har_cli.data.windows.background import Background, estimated_rate
from har_cli.errors import HarError
from har_cli.feedback import progress
from har_cli.recipe import Channel, Recipe
from har_cli.stages.everyday import Everyday

_LEAST_PEOPLE = 3  # one for each split
_BLOCKS = 8  # of time, which stand in for people where there are too few


def _matches(recording: Recording, recipe: Recipe) -> dict[int, Channel]:
    """The recording's channel for each sensor channel, by its place. Only a gyroscope may be missing."""
    wanted = recipe.sensor_channels
    needed = [channel for channel in wanted if channel.quantity != "angular_rate"]
    with suppress(HarError):
        return dict(enumerate(match_channels(recording, recipe, {})))
    sensors = [wanted[triad[0]].quantity for triad in triads_in(wanted)]
    if sensors.count("acceleration") == sensors.count("angular_rate") == 1:
        with suppress(HarError):
            found = match_channels(recording, recipe.model_copy(update={"channels": tuple(needed)}), {})
            return dict(zip(map(wanted.index, needed), found, strict=True))
    raise HarError(
        f"--background: {recording.name} has {', '.join(c.name for c in recording.channels)}, and the "
        f"windows need {', '.join(c.name for c in wanted)}. A background may lack only the gyroscope. "
        "Choose sensors that both have with --channels."
    )


def _sensor_limits(recording: Recording, channel: Channel) -> tuple[float, float]:
    """The step between a channel's values, and the size at which they are clipped, or infinity."""
    track = next(track for track in recording.tracks if channel in track.channels)
    values = track.values[:, track.channels.index(channel)]
    unit = units.find_unit(channel.unit, channel.quantity)
    sizes = np.abs(values[np.isfinite(values)]) * (unit.size if unit else 1)
    steps, top = np.diff(np.unique(sizes[:100_000])), sizes.max(initial=0)
    at_top, below = (sizes > 0.98 * top).sum(), ((sizes > 0.9 * top) & (sizes <= 0.98 * top)).sum()
    is_clipped = at_top >= 10 and at_top > below and at_top < 0.02 * len(sizes)
    return float(steps.min()) if len(steps) else 0.0, float(top) if is_clipped else np.inf


def _person_in(path: str, labelled: Collection[str]) -> str | None:
    """One of the `labelled` people, or a name such as `subject3`. A bare number is more likely a take."""
    for person in sorted(labelled, key=len, reverse=True):
        if not person.isdecimal() and re.search(
            rf"(?i)(?<![^\W_]){re.escape(person)}(?![^\W\d_]|(?<=\d)\d)", path
        ):
            return person
    numbered = NUMBERED_PERSON.search(path)
    return numbered[0] if numbered else None


def _people(names: Sequence[str], labelled: Collection[str]) -> tuple[list[str], str]:
    """The people that the paths name, from the first level at which they differ.

    Where they name nobody, a folder at that level is taken to be a person, and a file stands in for one.
    """
    paths = [Path(name).parts for name in names]
    for depth in range(max(map(len, paths))):
        rests = [parts[min(depth, len(parts) - 1) :] for parts in paths]
        if len({rest[0] for rest in rests}) > 1:
            named = [_person_in("/".join(rest), labelled) for rest in rests]
            are_people = any(named) or all(len(rest) > 1 for rest in rests)
            people = [person or rest[0] for person, rest in zip(named, rests, strict=True)]
            return people, "person" if are_people else "recording"
    return list(names), "recording"


def _in_blocks(stretches: Sequence[Stretch], recipe: Recipe) -> list[Stretch]:
    """In equal blocks of time, which stand in for people."""
    size = max(sum(len(stretch.samples) for stretch in stretches) // _BLOCKS, recipe.window)
    parts = []
    for stretch in stretches:
        start_s = stretch.start_s
        for part in np.array_split(stretch.samples, max(len(stretch.samples) // size, 1)):
            parts.append(replace(stretch, samples=part, start_s=start_s))
            start_s += len(part) / recipe.rate_hz
    return [replace(part, subject=f"block {number}") for number, part in enumerate(parts, 1)]


def conformed(everyday: Everyday, recipe: Recipe, labelled: Sequence[Stretch] = ()) -> Background:
    """It uses up `everyday.recordings`, to free their memory."""
    source, wanted = everyday.source, recipe.sensor_channels
    known = {stretch.subject for stretch in labelled if stretch.subject}
    names, split_by = _people([one.name for one in everyday.recordings], known)
    if all(one.subject for one in everyday.recordings):
        names, split_by = [one.subject or "" for one in everyday.recordings], "person"
    rate_hz, stretches = everyday.rate_hz, []
    steps, limits, estimated = np.zeros(len(wanted)), np.full(len(wanted), np.inf), set()
    with progress("Resampling the background", len(names)) as advance:
        for person in names:
            recording = everyday.recordings.pop(0)
            found = _matches(recording, recipe)
            for place, channel in found.items():
                if bool(channel.unit) != bool(wanted[place].unit):
                    raise HarError(
                        f"--background: only one of {recording.name} and the labelled recordings gives a "
                        f"unit for {channel.name}. Give it in the header, or as `units` in a har.toml."
                    )
                step, limit = _sensor_limits(recording, channel)
                steps[place], limits[place] = max(steps[place], step), min(limits[place], limit)
            missing = [place for place in range(len(wanted)) if place not in found]
            estimated.update(missing)
            present = recipe.model_copy(update={"channels": tuple(wanted[place] for place in found)})
            columns = [channel.name for channel in found.values()]
            for stretch in align(recording, columns, present, everyday.max_gap, Tally()):
                if len(stretch.samples) >= recipe.window:
                    samples = np.empty((len(stretch.samples), len(wanted)), np.float32)
                    samples[:, list(found)] = stretch.samples
                    if missing:
                        [triad] = (t for t in triads_in(wanted) if wanted[t[0]].quantity == "acceleration")
                        samples[:, missing] = estimated_rate(samples[:, triad], recipe.rate_hz)
                    derived = filters.derive(samples, recipe)
                    stretches.append(replace(stretch, samples=derived, labels=np.empty(0), subject=person))
            advance(1)

    gravity.check_background(stretches, labelled, recipe)
    if len({stretch.subject for stretch in stretches}) < _LEAST_PEOPLE:
        stretches, split_by = _in_blocks(stretches, recipe), "time"
    if len(people := natural(stretch.subject or "" for stretch in stretches)) < _LEAST_PEOPLE:
        raise HarError(
            f"--background: {source.name} is too short to split. Record at least a few minutes, or raise "
            "--max-gap if its recordings are often interrupted."
        )
    for triad in triads_in(wanted):
        limits[triad] = limits[triad].min()
    return Background.of(
        sorted(stretches, key=lambda stretch: people.index(stretch.subject or "")),
        recipe,
        name=source.dataset.name if source.dataset else "",
        split_by=split_by,
        shares_people=split_by == "person" and not source.dataset,
        source_rate_hz=rate_hz,
        estimated=[wanted[place].name for place in sorted(estimated)],
        steps={c.name: float(step) for c, step in zip(wanted, steps, strict=True) if step},
        limits={c.name: float(limit) for c, limit in zip(wanted, limits, strict=True) if limit < np.inf},
    )
