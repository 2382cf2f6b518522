"""What to tell a user whose files do not name their sensors or state their units."""

from collections.abc import Sequence

import numpy as np

from har_cli.axes import sensors_in
from har_cli.data.harmonise import NAME_THE_AXES
from har_cli.data.recording import Recording
from har_cli.data.signal.checks import gravity_in
from har_cli.data.signal.gravity import unit_with_gravity_at
from har_cli.data.signal.summary import spaced
from har_cli.recipe import Channel

_MOST_RECORDINGS = 50


def _gravity(recordings: Sequence[Recording], axes: Sequence[Channel]) -> float | None:
    """Its usual size in these three channels, if most recordings show it."""
    sizes = []
    for index in spaced(len(recordings), _MOST_RECORDINGS):
        for track in recordings[index].tracks:
            names = [channel.name for channel in track.channels]
            if all(axis.name in names for axis in axes):
                sizes.append(gravity_in(track.values[:, [names.index(axis.name) for axis in axes]]) or 0)
    return float(np.median(sizes or [0])) or None


def about_channels(recordings: Sequence[Recording], channels: Sequence[Channel]) -> str | None:
    """Gravity suggests an accelerometer's unit. It is never assumed, since 1/1024 g looks much like mg."""
    if not any(channel.axis or channel.quantity != "other" for channel in channels):
        return NAME_THE_AXES
    units = {c.sensor or c.name: "UNIT" for c in channels if c.quantity != "other" and not c.unit}
    sizes = []
    for sensor in sensors_in(channels):
        axes = [channels[index] for index in sensor.values()]
        may_feel_gravity = len(axes) == 3 and axes[0].quantity in ("acceleration", "other")
        if may_feel_gravity and not axes[0].unit and (size := _gravity(recordings, axes)):
            units[axes[0].sensor or "acc"] = unit_with_gravity_at(size)
            sizes.append(size)
    if not units:
        return None
    option = ",".join(f"{name}={unit}" for name, unit in units.items())
    evidence = ""
    if sizes:
        evidence = f" Gravity reads about {sizes[0]:,.4g}, which suggests {unit_with_gravity_at(sizes[0])}."
    return (
        f"The files give no unit for {', '.join(units)}. A model trains without one, but a board's sensor "
        f"needs it.{evidence} Give --units {option}"
    )
