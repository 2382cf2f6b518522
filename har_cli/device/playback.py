"""Playing a recording to a board, or into a virtual board's sensor."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from har_cli import artifacts
from har_cli.artifacts.kinds import TaskInfo
from har_cli.axes import matrix_of
from har_cli.data.settings import ModelReading
from har_cli.data.signal.gravity import unit_with_gravity_at
from har_cli.data.windows import takes
from har_cli.device.link import Port
from har_cli.device.ports import SIM, SerialPort, open_port
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.export.sensor import nano_axes, sensor_of
from har_cli.feedback import log
from har_cli.recipe import Channel, Recipe, Signal
from har_cli.targets.descriptions import BAUD
from har_cli.targets.emulator import Motion

_MOST_G, _MOST_DPS = 4, 2300

_ACCELEROMETER = tuple(
    Channel(name=f"acc_{axis}", unit="g", quantity="acceleration", sensor="acc", axis=axis)
    for axis in ("x", "y", "z")
)
_GYROSCOPE = tuple(
    Channel(name=f"gyro_{axis}", unit="rad/s", quantity="angular_rate", sensor="gyro", axis=axis)
    for axis in ("x", "y", "z")
)


@dataclass(frozen=True)
class Playback:
    """A recording, and how to read it: see `data.conform.read_for`."""

    path: Path
    reading: ModelReading

    @classmethod
    def of(cls, path: Path | None, option: str, given: dict[str, Any]) -> Self | None:
        """The recording that `option` named, with the reading options that were `given`."""
        if path is None and (idle := [name for name, value in given.items() if value is not None]):
            flag = ModelReading.label(idle[0])
            raise HarError(
                f"{flag} says how to read the recording of {option}. Give {option} too, or leave {flag} out."
            )
        return cls(path, ModelReading.parse(given)) if path else None

    def read(self, recipe: Recipe, signal: Signal | None = None) -> list[np.ndarray]:
        """Its unbroken stretches, each [time, sensor channel]."""
        from har_cli.data.conform import read_for

        signal = signal if self.reading.check_units else None
        stretches = read_for(self.path, recipe, self.reading, signal, self.reading.mapping)
        return [stretch.samples for stretch in stretches]


def _check_units(path: Path, motion: np.ndarray) -> None:
    """A recording without units would otherwise pass for g and rad/s."""
    g = np.median(np.linalg.norm(motion[:, 3:], axis=1))
    if g > _MOST_G or (np.abs(motion[:, :3]) > _MOST_DPS).mean() > 0.01:
        cause, example = (
            (f"acceleration is usually {g:.3g} g", f"acc={unit_with_gravity_at(g)}")
            if g > _MOST_G
            else (f"angular rate often passes {_MOST_DPS}°/s", "gyro=deg/s")
        )
        raise HarError(
            f"In {path}, {cause}, so it is probably in another unit. Say which, as in --units {example}, "
            "or pass --no-unit-check."
        )


def _with_room(samples: np.ndarray, recipe: Recipe, task: TaskInfo | None) -> np.ndarray:
    """A short take as it was padded for training, since alone it would give the `task` no full window."""
    if not task or not task.recipe.pads_takes:
        return samples
    scale = recipe.rate_hz / task.recipe.rate_hz
    window, stride = round(task.recipe.window * scale), round(task.recipe.stride * scale)
    if task.events and len(samples) <= takes.LONGEST * window:
        return takes.with_rest(samples, window, window, recipe, derived=False)
    if (missing := window - len(samples)) >= 0:  # a board answers a little after its window ends
        return np.pad(samples, ((missing // 2, missing - missing // 2 + stride), (0, 0)), "edge")
    return samples


def motion_of(playback: Playback, firmware: Firmware) -> Motion:
    """The recording's axes are taken to be the sensor's. Its unbroken stretches are played end to end."""
    path = playback.path
    if firmware.board.sensor is None:
        raise HarError(f"The {firmware.board.name} has no sensor to play {path} into. Leave out --play.")

    task = firmware.tasks[0] if firmware.tasks else None

    def read(channels: tuple[Channel, ...], rate_hz: float) -> np.ndarray:
        recipe = Recipe(channels=channels, rate_hz=rate_hz, window=2, stride=2, unfiltered=firmware.sleeps)
        return np.concatenate([_with_room(samples, recipe, task) for samples in playback.read(recipe)])

    @cache
    def motion(rate_hz: float) -> np.ndarray:
        try:
            samples = read(_GYROSCOPE + _ACCELEROMETER, rate_hz) * np.repeat([180 / np.pi, 1], 3)
        except HarError:
            if task and any(channel.quantity == "angular_rate" for channel in task.recipe.sensor_channels):
                raise
            samples = np.pad(read(_ACCELEROMETER, rate_hz), ((0, 0), (3, 0)))
            if not task:
                log.warning("%s has no usable gyroscope channels, so the virtual gyroscope reads zero.", path)
        if playback.reading.check_units:
            _check_units(path, samples)
        if firmware.options.arduino_axes:  # such a recording is the library's mirror image of the motion
            mirror = matrix_of(nano_axes())
            samples = (samples.reshape(-1, 3) @ mirror).reshape(samples.shape)
        return samples

    motion(firmware.sensor.rate_hz if firmware.sensor else 52)  # a bad file is reported now
    return motion


def open_live_port(port: str, firmware: Path | None, play: Playback | None, baud: int = BAUD) -> Port:
    """A serial port, whose board describes itself; or for `sim`, a virtual board that feels `play` once."""
    if port != SIM:
        if play or firmware:
            raise HarError(
                f"{'--play' if play else 'A firmware folder'} is for --port sim. To change the firmware on "
                f"{port}, use `har flash`. To feed a recording to a virtual board there, use `har emulate "
                "--play`."
            )
        return SerialPort(port, baud)
    loaded = Firmware.load(artifacts.find(firmware, "firmware"))
    sensor_of(loaded.board)  # which says what to do if it has none
    if not play:
        raise HarError("The virtual board lies still. To move it, give a recording with --play.")
    return open_port(SIM, loaded, motion_of(play, loaded))
