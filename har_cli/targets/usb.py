"""The boards that are attached, as USB serial ports."""

import os
from dataclasses import dataclass

_ST_VENDOR, _SEGGER_VENDOR = 0x0483, 0x1366
_ST_LINKS = range(0x3744, 0x3758)  # USB product ids


@dataclass(frozen=True)
class AttachedPort:
    device: str  # The name to give to --port.
    description: str  # What the system says that it is.
    serial_number: str  # Its USB serial number, which is also the id of an on-board debug probe.
    is_st_link: bool  # Whether it belongs to an ST-LINK probe.
    usb_id: str  # Its USB vendor and product, as in 2341:805a.

    @property
    def is_j_link(self) -> bool:
        return self.usb_id.startswith(f"{_SEGGER_VENDOR:04x}:")


def attached_ports() -> list[AttachedPort]:
    from serial.tools import list_ports  # it loads the system's device libraries, which `sim` can do without

    return [
        AttachedPort(
            p.device,
            p.description,
            p.serial_number or "",
            is_st_link=p.vid == _ST_VENDOR and p.pid in _ST_LINKS,
            usb_id=f"{p.vid:04x}:{p.pid or 0:04x}",
        )
        for p in sorted(list_ports.comports(), key=lambda port: port.device)
        if p.vid is not None
    ]


def attached_port(name: str) -> AttachedPort | None:
    """The USB port of this name, which may be a link such as those in /dev/serial/by-id."""

    def plain(device: str) -> str:
        return os.path.normcase(os.path.realpath(device)).replace("/dev/tty.", "/dev/cu.")  # macOS has both

    return next((port for port in attached_ports() if plain(port.device) == plain(name)), None)
