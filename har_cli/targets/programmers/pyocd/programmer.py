"""Programming a board through its debug probe, with pyOCD."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from typing import Any, Literal, TypeVar

from har_cli.errors import HarError
from har_cli.targets.descriptions import Board, Table
from har_cli.targets.elf import Image
from har_cli.targets.programming import Job, NotThisBoard, Programmed
from har_cli.targets.usb import attached_port

SEARCH_SECONDS = 15
PROGRAM_SECONDS = 120  # a whole megabyte takes an ST-LINK/V2-1 about a minute

T = TypeVar("T")


class Settings(Table, frozen=True):
    """A board's `[probe]` table: how pyOCD programs it, and how the right chip is recognised."""

    target: str  # pyOCD's name for the chip.
    id_address: int  # The address of a word that identifies the chip.
    id_mask: int  # The bits of that word to compare.
    id: int  # The value that those bits must have.
    # pyOCD's name for the board. An on-board probe that reports another is refused.
    board_name: str | None = None
    # How pyOCD connects. The default is under-reset.
    connect_mode: Literal["under-reset", "halt"] = "under-reset"


def _within(seconds: float, doing: str, work: Callable[[], T]) -> T:
    """pyOCD and USB can block for ever, and raise errors of many kinds."""
    logging.getLogger("pyocd").addHandler(logging.NullHandler())
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    remedy = "Close any debugger that uses the probe, unplug the board and plug it in again."
    try:
        return outcome.result(seconds)
    except HarError:
        raise
    except Exception as error:
        cause = (
            f"failed: {error or type(error).__name__}" if outcome.done() else f"took more than {seconds:g} s"
        )
        raise HarError(f"{doing} {cause}. {remedy}") from error


def _find_probe(port: str, unique_id: str | None) -> Any:
    """The probe with this id, or else the one that is the same USB device as the port. It never guesses."""
    from pyocd.core.helpers import ConnectHelper

    probes = _within(
        SEARCH_SECONDS,
        "Looking for debug probes",
        lambda: ConnectHelper.get_all_connected_probes(blocking=False, print_wait_message=False),
    )
    usb = attached_port(port)
    wanted = unique_id or (usb.serial_number if usb else "")
    # A J-Link's USB serial number is its id with leading zeros.
    spellings = {wanted.casefold(), wanted.lstrip("0") if wanted.isdigit() else ""} - {""}
    matches = [probe for probe in probes if probe.unique_id.casefold() in spellings]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise HarError(f"{len(matches)} probes have the id {wanted}. Unplug all but the one to program.")
    if usb and usb.is_st_link and not unique_id:
        raise HarError(
            f"{port} belongs to an ST-LINK that pyOCD cannot reach. On Linux, install pyOCD's udev rules and "
            "plug the board in again; on Windows, install ST's USB driver. Close any debugger that uses it."
        )
    if usb and usb.is_j_link and not unique_id:
        raise HarError(
            f"{port} belongs to a J-Link that pyOCD cannot reach. Install SEGGER's J-Link software, which "
            "pyOCD drives it through, and close any debugger that uses it."
        )
    missing = f"There is no debug probe {unique_id or f'behind {port}'}"
    if not probes:
        raise NotThisBoard(f"{missing}, and none is attached. Connect the USB socket of the board's probe.")
    attached = ", ".join(f"{probe.unique_id} ({probe.product_name})" for probe in probes)
    raise NotThisBoard(f"{missing}. Name one of these with --probe: {attached}.")


@contextmanager
def _opened(session: Any, settings: Settings) -> Iterator[Any]:
    """A locked nRF shows the probe only its control port, so opening it may fail part of the way."""
    with closing(session):
        try:
            session.open()
        finally:
            if getattr(session.target, "ctrl_ap", None) and session.target.is_locked():
                raise HarError(
                    "The chip is locked, so nothing was written. To unlock it, which erases all that is on "
                    f"it, run `pyocd erase --chip --target {settings.target}`. Then flash again."
                )
        yield session


def _program(probe: Any, board: Board, image: Image, is_on_board: bool) -> None:
    from pyocd.core.session import Session
    from pyocd.flash.loader import MemoryLoader

    settings = Settings.model_validate(board.probe)
    known = probe.associated_board_info if is_on_board else None
    if known and settings.board_name and known.name != settings.board_name:
        raise HarError(
            f"The attached board is a {known.name}, and this image is for the {board.name}. Nothing was "
            "written. Export with the right --board; if this probe is wired to another board, "
            "name it with --probe."
        )
    options = {"target_override": settings.target, "connect_mode": settings.connect_mode, "no_config": True}
    # pyOCD would otherwise mass-erase a locked chip, and draw its own progress bar on standard output.
    options_off = {"auto_unlock": False, "hide_programming_progress": True}
    with _opened(Session(probe, options=options | options_off), settings) as session:
        target = session.target
        found = target.read32(settings.id_address) & settings.id_mask
        if found != settings.id:
            raise HarError(
                f"The attached chip has the id {found:#x}, and this image is for the {board.chip} "
                f"({settings.id:#x}). Nothing was written. Export with the right --board."
            )
        target.reset_and_halt()
        loader = MemoryLoader(session, chip_erase="sector", smart_flash=False)
        loader.add_data(image.start, image.flash)
        loader.commit()
        if bytes(target.read_memory_block8(image.start, len(image.flash))) != image.flash:
            raise HarError(
                "The chip's flash differs from the image after programming. Check its write protection."
            )
        target.reset()


def program(job: Job) -> Programmed:
    """Program, verify and reset."""
    probe = _find_probe(job.port, job.probe)
    _within(PROGRAM_SECONDS, "Programming", lambda: _program(probe, job.board, job.image, job.probe is None))
    return Programmed(job.port, probe.unique_id)
