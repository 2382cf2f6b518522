"""Serial ports: opening them, and saying what is wrong with them."""

import errno
import time

import serial

from har_cli.device.link import Port, PortClosed
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.targets.descriptions import BAUD
from har_cli.targets.emulator import Motion
from har_cli.targets.usb import attached_ports

SIM = "sim"
_WRITE_SECONDS = 5
_POLL_SECONDS = 0.02  # changing a timeout sets the whole port up again, so it stays fixed


def _cannot_open(name: str, error: Exception) -> HarError:
    # On Windows pyserial keeps only the text of the system's error, and "denied" there means "in use".
    code, text = getattr(error, "errno", None), str(error)
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO) or "FileNotFoundError" in text:
        others = ", ".join(port.device for port in attached_ports())
        remedy = f"These are attached: {others}" if others else "Plug the board in with a data cable"
        return HarError(f"There is no port {name}. {remedy}; or use --port sim.")
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in text:
        return HarError(f"{name} is busy. Close the terminal, monitor or other har command that has it open.")
    if code in (errno.EACCES, errno.EPERM):
        return HarError(
            f"You have no permission to open {name}. Join the group that owns it "
            "(often `sudo usermod -aG dialout $USER`), then log in again."
        )
    return HarError(
        f"{name} cannot be opened as a serial port: {text}. `har boards` lists the attached ones."
    )


class SerialPort:
    def __init__(self, name: str, baud: int = BAUD) -> None:
        self.name = name
        try:
            self._serial = serial.serial_for_url(
                name, baud, exclusive=True, timeout=_POLL_SECONDS, write_timeout=_WRITE_SECONDS
            )
        except (OSError, ValueError) as error:
            raise _cannot_open(name, error) from error

    def _gone(self) -> PortClosed:
        return PortClosed(f"{self.name} was disconnected. Check the cable.")

    def set_baud(self, baud: int) -> None:
        try:
            self._serial.baudrate = baud
        except OSError as error:
            raise self._gone() from error

    def write(self, data: bytes) -> None:
        try:
            self._serial.write(data)
        except serial.SerialTimeoutException as error:
            raise PortClosed(
                f"{self.name} is silent and takes no data. Unplug the board and plug it in again."
            ) from error
        except OSError as error:
            raise self._gone() from error

    def read(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        try:
            while True:
                data = self._serial.read(self._serial.in_waiting or 1)
                if data or time.monotonic() >= deadline:
                    return data
        except OSError as error:
            raise self._gone() from error

    def close(self) -> None:
        self._serial.close()


def open_port(name: str, firmware: Firmware, motion: Motion | None = None) -> Port:
    """A serial port, or for `sim` a virtual board that runs `firmware`."""
    if name != SIM:
        return SerialPort(name)
    from har_cli.device.virtual.board import VirtualBoard  # Unicorn and Numba are slow to import

    return VirtualBoard(firmware, motion)
