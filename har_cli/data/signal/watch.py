"""What stops `har predict`: a sensor that is dead, frozen, or worn another way round."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from har_cli.artifacts.kinds.task import TaskInfo
from har_cli.axes import AS_TRAINED, followed_by, sensors_in
from har_cli.data.recording import true_runs
from har_cli.data.signal import wearing
from har_cli.data.signal.align import Stretch
from har_cli.data.signal.checks import FROZEN_S, PAUSE_S
from har_cli.data.signal.filters import derive
from har_cli.data.signal.summary import spaced
from har_cli.data.windows.continuous import PADDING
from har_cli.data.windows.segment import cut, window_starts
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.recipe import Recipe

_ROUNDING = 1e-5  # of a value: resampling leaves errors this large on a flat signal
_SWING = 0.1  # of a sensor's largest value
_LONGEST_SESSION_S = 600  # a longer recording is everyday life, which says nothing of how events are worn
_OVERRIDE = "To predict anyway, give --no-sensor-check."


@dataclass
class _Sensor:
    """What one sensor has shown so far in one recording."""

    names: list[str]
    extremes: list[np.ndarray] = field(default_factory=list)
    swing: float = 0.0
    pauses: int = 0
    freezes: list[np.ndarray] = field(default_factory=list)  # the seconds at which each begins and ends

    def add(self, samples: np.ndarray, start_s: float, rate_hz: float) -> None:
        samples = np.asfortranarray(samples)
        self.extremes += [samples.min(axis=0), samples.max(axis=0)]
        self.swing = max(self.swing, samples.std(axis=0).max())
        flat = (np.abs(np.diff(samples, axis=0)) <= _ROUNDING * np.abs(samples[1:])).all(axis=1)
        runs = start_s + true_runs(flat) / rate_hz
        seconds = runs[:, 1] - runs[:, 0]
        self.pauses += int(np.sum((seconds > PAUSE_S) & (seconds <= FROZEN_S)))
        self.freezes += list(runs[seconds > FROZEN_S])

    def fault(self) -> str | None:
        largest = np.abs(self.extremes).max()
        dead = np.ptp(self.extremes, axis=0) <= _ROUNDING * largest
        # At rest a coarse sensor may hold one axis, so that is a fault only beside others that swing.
        if dead.all() or (dead.any() and self.swing > _SWING * largest):
            return (
                f"the sensor seems dead, since nothing changes in {', '.join(np.compress(dead, self.names))}"
            )
        if len(self.freezes) > self.pauses:
            first, last = self.freezes[0]
            return (
                f"the sensor seems frozen from {first:.1f} to {last:.1f} s, since nothing changes in "
                f"{', '.join(self.names)}"
            )
        return None


def _shows_mounting(stretch: Stretch, task: TaskInfo) -> bool:
    length = len(stretch.samples)
    is_mostly_background = task.events and length > _LONGEST_SESSION_S * task.recipe.rate_hz
    return bool(task.motions) and length >= task.recipe.window and not is_mostly_background


def _moments(stretch: Stretch, recipe: Recipe) -> wearing.Moments:
    starts = window_starts(len(stretch.samples), recipe)
    chosen = starts[spaced(len(starts), wearing.MOST_JUDGED)]
    return wearing.Moments.of(cut(derive(stretch.samples, recipe), chosen, recipe.window), recipe.channels)


def _check_mounting(name: str, moments: list[wearing.Moments], task: TaskInfo, axes: str | None) -> bool:
    """Stops, or with `axes` that the user chose only warns. Returns whether it warned."""
    better = task.motions and wearing.better_axes(moments, task.recipe.channels, task.motions)
    if not better:
        return False
    found = (
        f"{name} fits the model far better with other axes, as if the sensor was worn another way round. "
        f"Give --axes={followed_by(axes or AS_TRAINED, better)}."
    )
    if axes is None:
        raise HarError(f"{found} {_OVERRIDE}")
    log.warning("%s", found)
    return True


def watched(stretches: Iterable[Stretch], task: TaskInfo, name: str) -> Iterator[Stretch]:
    """The `stretches` of the file or folder `name`, checked as they pass. The last checks come at the end."""
    recipe, channels = task.recipe, task.recipe.sensor_channels
    columns = [list(sensor.values()) for sensor in sensors_in(channels)]
    moments: dict[tuple[str, str | None], list[wearing.Moments]] = defaultdict(list)
    for recording, its_stretches in groupby(stretches, key=lambda stretch: stretch.recording):
        sensors = [_Sensor([channels[column].name for column in each]) for each in columns]
        for stretch in its_stretches:
            measured = stretch.samples[stretch.labels != PADDING]
            for sensor, each in zip(sensors, columns, strict=True):
                sensor.add(measured[:, each], stretch.start_s, recipe.rate_hz)
            if _shows_mounting(stretch, task):
                moments[recording, stretch.axes].append(_moments(stretch, recipe))
            yield stretch
        if fault := next(filter(None, map(_Sensor.fault, sensors)), None):
            raise HarError(f"{recording}: {fault}. Check the sensor. {_OVERRIDE}")

    # Together the recordings show more, so they are judged together first.
    given, together = {axes for _, axes in moments}, [part for parts in moments.values() for part in parts]
    if len(moments) > 1 and len(given) == 1 and _check_mounting(name, together, task, *given):
        return
    for (recording, axes), parts in moments.items():
        _check_mounting(recording, parts, task, axes)
