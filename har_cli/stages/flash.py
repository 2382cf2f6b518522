"""`har flash`: program a board, and confirm over its serial port that it runs the image."""

from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Annotated

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.device.link import Link, NoAnswer
from har_cli.device.options import FirmwareFolder, PortName
from har_cli.device.ports import SIM, open_port
from har_cli.device.protocol import Hello, Kind
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.feedback import progress
from har_cli.options import Option, checked
from har_cli.targets.folders import module_of
from har_cli.targets.usb import attached_port


@dataclass(frozen=True)
class FlashResult:
    source: Artifact
    firmware: Firmware
    probe: str | None  # its id; None for a virtual board
    hello: Hello


def _load_if_emulated(link: Link, firmware: Firmware) -> bool:
    """Only `har emulate` answers this question, and it takes the image over the same port."""
    with suppress(NoAnswer):
        emulated = link.ask(Kind.WHICH_BOARD, tries=5).payload.decode(errors="replace")
        if emulated != firmware.board.name:
            raise HarError(
                f"{link.port.name} emulates a {emulated}, and this image is for the {firmware.board.name}. "
                "Nothing was written. Export with the right --board, or start `har emulate` with "
                "this firmware."
            )
        link.request(Kind.LOAD, payload=firmware.image.elf, seconds=2)
        return True
    return False


def _program(firmware: Firmware, port: str, probe: str | None) -> str:
    board = firmware.board
    if board.probe is None:
        raise HarError(
            f"The {board.name} is not programmed through a probe. Load firmware.elf with its own tools "
            "(in QEMU: -kernel), then run `har bench --port PORT`."
        )
    return module_of("programmer", board.programmer, "programmer").program(board, firmware.image, port, probe)


@checked
def flash(
    firmware: FirmwareFolder = None,
    *,
    port: PortName,
    probe: Annotated[str | None, Option("A debug probe other than the one behind the port.", "ID")] = None,
) -> FlashResult:
    source = artifacts.find(firmware, "firmware")
    loaded = Firmware.load(source)
    if probe and port == SIM:
        raise HarError("The virtual board has no probe. Leave out --probe, or name the board's serial port.")
    # The port is opened first, so that one that cannot be used stops this before anything is erased.
    with closing(open_port(port, loaded)) as opened, progress(f"Programming {opened.name}"):
        link, used = Link(opened), None
        is_real = port != SIM and (probe or attached_port(port) or not _load_if_emulated(link, loaded))
        if is_real:
            used = _program(loaded, port, probe)
        try:
            hello = link.confirm(loaded)
        except HarError as error:
            if not is_real:
                raise
            raise HarError(
                f"The chip was programmed and verified, but {str(error).split('. ')[0]}. Check that it is "
                f"this board's port, and that the board is a {loaded.board.name}."
            ) from error
    return FlashResult(source, loaded, used, hello)
