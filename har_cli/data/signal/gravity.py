"""Gravity as a ruler: it has one size in every recording, unless their units differ."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from har_cli.data.signal.align import Stretch
from har_cli.errors import HarError
from har_cli.recipe import Channel, Recipe

_UNLIKE = 4  # gravity in two recordings differs by this factor only if their units differ


def sensor_groups(recipe: Recipe) -> dict[str, list[int]]:
    """A sensor's axes are judged together, because turning the sensor moves signal between them."""
    groups = defaultdict(list)
    for index, channel in enumerate(recipe.channels):
        groups[(channel.sensor or "xyz") if channel.axis else channel.name].append(index)
    return groups


def is_accelerometer(channel: Channel, columns: Sequence[int]) -> bool:
    """Whether this group of channels may have gravity in it."""
    return channel.quantity == "acceleration" and len(columns) == 3 and channel.part != "body"


def _gravity_by_recording(
    stretches: Sequence[Stretch], columns: Sequence[int], channel: Channel
) -> dict[str, float]:
    """Its size in each recording that is steady enough to show it, or that cannot be in the g it claims."""
    sizes = defaultdict(list)
    for stretch in stretches:
        samples = stretch.samples[:1000, columns].astype(np.float64)
        steady, norms = np.linalg.norm(samples.mean(axis=0)), np.linalg.norm(samples, axis=1)
        level = np.median(norms)
        is_faint = 0 < level <= norms.max() < 0.5 and "linear" not in channel.sensor
        if (steady > 0.9 * level and level > 0.5) or (channel.unit == "g" and (level > 8 or is_faint)):
            sizes[stretch.recording].append(level)
    return {recording: float(np.median(levels)) for recording, levels in sizes.items()}


def _accelerometers(recipe: Recipe) -> Iterator[tuple[str, list[int], Channel]]:
    """The name, columns and first channel of each that may have gravity in it."""
    for columns in sensor_groups(recipe).values():
        channel = recipe.channels[columns[0]]
        if is_accelerometer(channel, columns):
            yield channel.measured.sensor or channel.measured.name, columns, channel


def check_gravity(stretches: Sequence[Stretch], recipe: Recipe) -> None:
    """Refuse training recordings if gravity has another size in some, or is said to be far more than 1 g."""
    for sensor, columns, channel in _accelerometers(recipe):
        sizes = _gravity_by_recording(stretches, columns, channel)
        if max(sizes.values(), default=0) <= 0.5:
            continue
        least, most = (choose(sizes, key=sizes.__getitem__) for choose in (min, max))
        if sizes[most] > _UNLIKE * sizes[least]:
            raise HarError(
                f"{least} and {most} seem to have {sensor} in different units: gravity is {sizes[least]:.3g} "
                f"and {sizes[most]:.3g}. Put each file's true unit in its header, as in `ax (m/s2)`, and "
                "give no --units for it. If the sensor leaves gravity out, name it as in `linear_acc_x`."
            )
        if channel.unit == "g" and sizes[most] > _UNLIKE:
            raise HarError(
                f"{most}: {sensor} is said to be in g, but stays near {sizes[most]:,.5g}. "
                f"Correct its header, or give --units {sensor}={unit_with_gravity_at(sizes[most])}."
            )


def check_background(background: Sequence[Stretch], labelled: Sequence[Stretch], recipe: Recipe) -> None:
    """Refuse a background in which gravity has another size than in the labelled recordings."""
    for sensor, columns, channel in _accelerometers(recipe):
        usual = np.median([*_gravity_by_recording(labelled, columns, channel).values()] or [0])
        for recording, size in _gravity_by_recording(background, columns, channel).items():
            if usual > 0.5 and not usual / _UNLIKE < size < usual * _UNLIKE:
                raise HarError(
                    f"--background: {recording} seems to have {sensor} in another unit: gravity is "
                    f"{size:.3g} there, and {usual:.3g} in the labelled recordings. Put its true unit in its "
                    "header, or save it with `har inspect FOLDER --units UNIT --save`."
                )


def unit_with_gravity_at(size: float) -> str:
    """The usual unit in which gravity is nearest to `size`."""
    units = {1: "g", 9.8: "m/s2", 1000: "mg"} | {
        2**bits: f"1/{2**bits}g" for bits in range(5, 21) if bits != 10
    }
    return units[min(units, key=lambda gravity: abs(np.log(gravity / size)))]
