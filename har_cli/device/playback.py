"""Playing a recording into a virtual board's sensor."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from har_cli import artifacts
from har_cli.data.recipe import Channel, Recipe
from har_cli.device.link import Port
from har_cli.device.ports import SIM, SerialPort, open_port
from har_cli.device.protocol import BAUD
from har_cli.device.virtual.parts import Motion
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.feedback import log

if TYPE_CHECKING:
    from har_cli.data.settings import Reading

_ACCELEROMETER = tuple(
    Channel(name=f"acc_{axis}", unit="g", quantity="acceleration", sensor="acc", axis=axis)
    for axis in ("x", "y", "z")
)
_GYROSCOPE = tuple(
    Channel(name=f"gyro_{axis}", unit="rad/s", quantity="angular_rate", sensor="gyro", axis=axis)
    for axis in ("x", "y", "z")
)


def motion_of(path: Path, reading: Reading | None, firmware: Firmware) -> Motion:
    """The recording's axes are taken to be the sensor's. Its unbroken stretches are played end to end."""
    from har_cli.data.conform import read_for

    if firmware.board.sensor is None:
        raise HarError(f"The {firmware.board.name} has no sensor to play {path} into. Leave out --play.")

    def read(channels: tuple[Channel, ...], rate_hz: int) -> np.ndarray:
        stretches = read_for(path, Recipe(channels=channels, rate_hz=rate_hz, window=2, stride=2), reading)
        return np.concatenate([stretch.samples for stretch in stretches])

    @cache
    def motion(rate_hz: int) -> np.ndarray:
        with suppress(HarError):
            return read(_GYROSCOPE + _ACCELEROMETER, rate_hz) * np.repeat([180 / np.pi, 1], 3)
        acceleration = read(_ACCELEROMETER, rate_hz)
        log.warning("%s has no usable gyroscope channels, so the virtual gyroscope reads zero.", path)
        return np.pad(acceleration, ((0, 0), (3, 0)))

    motion(firmware.sensor.rate_hz if firmware.sensor else 52)  # a bad file is reported now
    return motion


def open_live_port(
    port: str, firmware: Path | None, play: Path | None, reading: Reading | None, baud: int = BAUD
) -> Port:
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
    return open_port(SIM, loaded, motion_of(play, reading, loaded))
