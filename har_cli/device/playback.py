"""Playing a recording to a board, or into a virtual board's sensor."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from har_cli import artifacts
from har_cli.device.link import Port
from har_cli.device.ports import SIM, SerialPort, open_port
from har_cli.device.protocol import BAUD
from har_cli.device.virtual.parts import Motion
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.feedback import log
from har_cli.recipe import Channel, Recipe

if TYPE_CHECKING:
    from har_cli.data.settings import Reading
    from har_cli.data.signal.align import Stretch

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
    reading: Reading | None = None
    mapping: Mapping[str, str] | None = None
    check_units: bool = True

    @classmethod
    def of(cls, recording: Path | Playback) -> Playback:
        return recording if isinstance(recording, Playback) else cls(recording)

    def read(self, recipe: Recipe, signal: Mapping[str, Any] | None = None) -> list[Stretch]:
        from har_cli.data.conform import read_for

        return read_for(self.path, recipe, self.reading, signal if self.check_units else None, self.mapping)


def _check_units(path: Path, motion: np.ndarray) -> None:
    """A recording without units would otherwise pass for g and rad/s."""
    g = np.median(np.linalg.norm(motion[:, 3:], axis=1))
    if g > _MOST_G or (np.abs(motion[:, :3]) > _MOST_DPS).mean() > 0.01:
        cause, example = (
            (f"acceleration is usually {g:.3g} g", "acc=m/s2")
            if g > _MOST_G
            else (f"angular rate often passes {_MOST_DPS}°/s", "gyro=deg/s")
        )
        raise HarError(
            f"In {path}, {cause}, so it is probably in another unit. Say which, as in --units {example}, "
            "or pass --no-unit-check."
        )


def motion_of(recording: Path | Playback, firmware: Firmware) -> Motion:
    """The recording's axes are taken to be the sensor's. Its unbroken stretches are played end to end."""
    playback = Playback.of(recording)
    path = playback.path
    if firmware.board.sensor is None:
        raise HarError(f"The {firmware.board.name} has no sensor to play {path} into. Leave out --play.")

    def read(channels: tuple[Channel, ...], rate_hz: int) -> np.ndarray:
        stretches = playback.read(Recipe(channels=channels, rate_hz=rate_hz, window=2, stride=2))
        return np.concatenate([stretch.samples for stretch in stretches])

    @cache
    def motion(rate_hz: int) -> np.ndarray:
        try:
            samples = read(_GYROSCOPE + _ACCELEROMETER, rate_hz) * np.repeat([180 / np.pi, 1], 3)
        except HarError:
            samples = np.pad(read(_ACCELEROMETER, rate_hz), ((0, 0), (3, 0)))
            log.warning("%s has no usable gyroscope channels, so the virtual gyroscope reads zero.", path)
        if playback.check_units:
            _check_units(path, samples)
        return samples

    motion(firmware.sensor.rate_hz if firmware.sensor else 52)  # a bad file is reported now
    return motion


def open_live_port(port: str, firmware: Path | None, play: Path | Playback | None, baud: int = BAUD) -> Port:
    """A serial port, whose board describes itself; or for `sim`, a virtual board that feels `play` once."""
    if port != SIM:
        if play or firmware:
            raise HarError(
                f"{'--play' if play else 'A firmware folder'} is for --port sim. "
                f"To change what {port} runs or feels, use `har flash` or `har emulate --play`."
            )
        return SerialPort(port, baud)
    if not play:
        raise HarError("The virtual board lies still. Give it a recording to feel with --play.")
    loaded = Firmware.load(artifacts.find(firmware, "firmware"))
    return open_port(SIM, loaded, motion_of(play, loaded))
