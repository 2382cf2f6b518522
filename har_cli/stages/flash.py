"""`har flash`: program a board, and confirm over its serial port that it runs the image."""

import time
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Annotated

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.device import advice
from har_cli.device.link import Link, NoAnswer
from har_cli.device.options import FirmwareFolder, PortName
from har_cli.device.ports import SIM, SerialPort, open_port
from har_cli.device.protocol import Hello, Kind
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.export.sketch import read_sketch
from har_cli.feedback import log, progress
from har_cli.options import Option, checked
from har_cli.targets.folders import module_of
from har_cli.targets.programming import Job, NotThisBoard, Programmed
from har_cli.targets.usb import attached_port

RETURN_SECONDS = 15  # for a board that is its own USB device to come back, and to start its sensor


@dataclass(frozen=True)
class FlashResult:
    source: Artifact
    firmware: Firmware
    probe: str | None  # its id; None for a virtual board or an Arduino
    hello: Hello
    port: str  # where the board is now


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


def _program(job: Job) -> Programmed:
    board, found = job.board, advice.board_behind(job.port)
    if found and not job.probe and not set(found.usb_ids) & set(board.usb_ids):
        raise HarError(
            f"This firmware is for the {board.name}, so nothing was written to {job.port}. "
            + advice.how_to_program(job.port, board)
        )
    if board.probe is None:
        raise HarError(f"{advice.how_to_load(board)} Then `har bench --port {job.port}` checks it.")
    try:
        return module_of("programmer", board.programmer, "programmer").program(job)
    except NotThisBoard as error:
        raise HarError(
            f"{error} If the board is not a {board.name}, export with the right --board. "
            f"{advice.OTHER_BOARDS}"
        ) from error


def _confirm(port: str, firmware: Firmware) -> Hello:
    deadline = time.monotonic() + (RETURN_SECONDS if firmware.board.is_arduino else 0)
    while True:
        try:
            with closing(SerialPort(port)) as opened:
                return Link(opened).confirm(firmware)
        except HarError as error:
            if time.monotonic() >= deadline:
                done = "sketch was uploaded" if firmware.sketch_id else "chip was programmed and verified"
                cause = str(error).split(". ")[0].removesuffix(".")
                raise HarError(
                    f"The {done}, but the board did not confirm it: {cause}. Check with `har boards` that "
                    f"this is the board's port, and that the board is a {firmware.board.name}."
                ) from error
            time.sleep(0.2)


@checked
def flash(
    firmware: FirmwareFolder = None,
    *,
    port: PortName,
    probe: Annotated[
        str | None,
        Option(
            "The id of the debug probe, if it is separate from the serial adapter. Default: the probe that "
            "provides --port.",
            "ID",
        ),
    ] = None,
) -> FlashResult:
    source = artifacts.find(firmware, "firmware")
    loaded = Firmware.load(source)
    if probe and port == SIM:
        raise HarError("The virtual board has no probe. Leave out --probe, or name the board's serial port.")
    # The port is opened first, so that one that cannot be used stops this before anything is erased.
    with closing(open_port(port, loaded)) as opened:
        link = Link(opened)
        if port == SIM or (not probe and not attached_port(port) and _load_if_emulated(link, loaded)):
            return FlashResult(source, loaded, None, link.confirm(loaded), port)
    with progress(f"Programming {port}"):
        done = _program(Job(loaded.board, loaded.image, read_sketch(source), port, probe))
        if done.port != port:
            log.warning("The board has come back as %s. Give that as --port from now on.", done.port)
        return FlashResult(source, loaded, done.probe, _confirm(done.port, loaded), done.port)
