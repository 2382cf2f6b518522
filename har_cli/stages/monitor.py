"""`har monitor`: live predictions, and teaching a board."""

import math
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import Field

from har_cli import files
from har_cli.device import live
from har_cli.device.link import Link, RecordingEnded
from har_cli.device.live import Prediction
from har_cli.device.options import Play, PortName, ReadingOptions, Seconds, SimFirmware
from har_cli.device.playback import Playback, open_live_port
from har_cli.device.teaching import Learner
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.options import Option, checked

_LESSON_SECONDS = 8


@contextmanager
def _learning(learner: Learner, saved: files.OutputFile | None) -> Iterator[None]:
    """Ends any lesson and stores what was learned, after Ctrl-C too, unless the board was lost."""
    try:
        yield
    finally:
        if not isinstance(sys.exception(), HarError):
            learner.end_lesson()
            if saved:
                with saved.writing() as draft:
                    draft.write_bytes(learner.to_store())
                log.info("Wrote %s", saved.path)


@checked
def monitor(
    firmware: SimFirmware = None,
    *,
    port: PortName,
    count: Annotated[int | None, Field(ge=1), Option("Stop after this many windows.")] = None,
    seconds: Seconds = None,
    teach: Annotated[
        str | None,
        Option(
            f"Teach the board that the motion from now on is this class. The lesson lasts {_LESSON_SECONDS} "
            "s, or --seconds. A new name takes a spare slot. The board keeps its lessons until it is reset.",
            "NAME",
        ),
    ] = None,
    forget: Annotated[bool, Option("Start by making the board forget all that it was taught.")] = False,
    restore: Annotated[
        Path | None,
        Option("Start by giving the board the lessons in this file, which --store saved.", "FILE"),
    ] = None,
    store: Annotated[
        Path | None, Option("At the end, save the board's lessons in this file.", "FILE")
    ] = None,
    play: Play = None,
    **reading: ReadingOptions,
) -> Generator[Prediction, None, None]:
    """Yield each prediction as it comes, up to `count` of them or `seconds` of the board's time.

    A board describes itself. Only `sim` needs `firmware`, and a recording to `play`.
    """
    playback = Playback.of(play, "--play", reading)
    if forget and restore:
        raise HarError("--restore replaces all that the board has learned. Leave out --forget.")
    if teach is not None and not (teach.strip() and teach.isprintable()):
        raise HarError("--teach takes the name of a class, as one line of text.")
    if restore and not restore.is_file():
        raise HarError(f"--restore: there is no file {restore}. Write one with --store.")
    saved = files.OutputFile(store, "what a board has learned") if store else None
    with closing(open_live_port(port, firmware, playback)) as opened, ExitStack() as stack:
        link, lesson = Link(opened, export="har export --live"), None
        hello = link.hello()
        if teach or forget or restore or saved:
            learner = Learner(link, hello)
            if forget:
                learner.forget()
            if restore:
                learner.restore(restore.read_bytes(), str(restore))
            if teach:
                lesson = learner.lesson(
                    teach.strip(), seconds or (math.inf if count else _LESSON_SECONDS), count
                )
                count = lesson.windows
                log.info("Teaching %s. Keep doing that motion for the next %d answers.", teach, count)
            stack.enter_context(_learning(learner, saved))
        with suppress(RecordingEnded):
            for prediction in islice(live.predictions(link, hello, lesson), count):
                yield prediction
                if seconds and prediction.end_s >= seconds:
                    return
