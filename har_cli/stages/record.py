"""`har record`: save a labelled recording from a board, as `preprocess` reads it."""

import math
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from har_cli.data.formats.columns import MISSING
from har_cli.device.advice import board_behind, how_to_program
from har_cli.device.link import Link, Port, PortClosed, RecordingEnded
from har_cli.device.options import Play, PortName, ReadingOptions, Seconds, SimFirmware
from har_cli.device.playback import Playback, open_live_port
from har_cli.device.ports import SerialPort
from har_cli.device.recorders import LineRecorder, SampleRecorder
from har_cli.device.takes import Take
from har_cli.errors import HarError
from har_cli.feedback import Advance, log, progress
from har_cli.options import Option, checked
from har_cli.targets.descriptions import BAUD

TEXT_BAUD = 115_200
_CAPTURE = "har export --capture"
_TAKE_SECONDS, _LEAD_SECONDS = 4, 1  # a take, and the rest before its event

Recorder = LineRecorder | SampleRecorder


@dataclass(frozen=True)
class RecordResult:
    path: Path  # The last of `paths`.
    paths: tuple[Path, ...]  # The files that were written, one for each take.
    rows: int  # The number of samples that were saved.
    seconds: float | None  # Their length.
    rate_hz: float | None  # Their rate.
    channels: tuple[str, ...]  # The names of the columns.
    skipped: int  # The number of lines or frames that were not whole.
    dropped: int  # The number of samples that are known to be missing.
    cut_short: str | None  # Why the recording ended, unless the user or --seconds ended it.


def _name(text: str) -> str:
    if not text.isprintable() or not text.strip() or text.strip() in MISSING:
        raise ValueError(f"{text!r} would not be read back as a name. Give one line of text")
    return text.strip()


def _recorder(
    port: Port, baud: int | None, channels: Sequence[str] | None, rate_hz: float | None
) -> Recorder:
    lines = LineRecorder(port, channels, rate_hz)
    if isinstance(port, SerialPort) and not (baud in (None, BAUD) and lines.hears_our_firmware()):
        with suppress(PortClosed):
            port.set_baud(baud or TEXT_BAUD)
        return lines
    if channels or rate_hz:
        raise HarError(
            f"{port.name} runs har's firmware, which names and times its samples. "
            "Leave out --channels and --rate."
        )
    return SampleRecorder(Link(port, export=_CAPTURE))


def _wait_for_user(recorder: Recorder, title: str, is_worn: bool) -> None:
    """In a terminal, until Enter. What the board sends meanwhile must not end up in the take."""
    if not (is_worn and sys.stdin.isatty()):
        log.info("%s: hold still.", title)
        return
    log.info("%s: press Enter, and hold still.", title)
    enter = threading.Thread(target=os.read, args=(sys.stdin.fileno(), 1024), daemon=True)
    enter.start()
    while enter.is_alive():
        recorder.skip()


def _cue(label: str) -> Advance:
    """Follows a take's time, and says when its rest is over."""
    elapsed = 0.0

    def advance(seconds: float) -> None:
        nonlocal elapsed
        if elapsed < _LEAD_SECONDS <= elapsed + seconds:
            log.info("Now: %s, once. Then hold still.", label)
        elapsed += seconds

    return advance


@checked
def record(
    firmware: SimFirmware = None,
    *,
    port: PortName,
    label: Annotated[str, AfterValidator(_name), Option("The name of the activity or event.", "TEXT")],
    subject: Annotated[
        str, AfterValidator(_name), Option("The name of the person who wears the board.", "TEXT")
    ],
    out: Annotated[Path, Option("The folder to add the recording to.", "DIR", flag="-o --out")] = Path(
        "recordings"
    ),
    seconds: Seconds = None,
    takes: Annotated[
        int | None,
        Field(ge=1),
        Option(
            "Prompt for this many takes of an event, and save each in its own file. A take lasts "
            f"{_TAKE_SECONDS} s, or --seconds."
        ),
    ] = None,
    baud: Annotated[
        int | None,
        Field(ge=1),
        Option(
            "The speed of the port, for a board that prints lines of numbers and does not run har's "
            "firmware. Without it, har first sends a few bytes to find out which kind of board it has. "
            f"Default: {TEXT_BAUD}."
        ),
    ] = None,
    channels: Annotated[
        Sequence[str] | None,
        Option(
            "Names and units for the columns that such a board prints, as in 'acc_x (g),acc_y (g),acc_z "
            "(g)'. Default: its header line, or else c1, c2 and so on."
        ),
    ] = None,
    rate_hz: Annotated[
        float | None,
        Field(gt=0),
        Option(
            "The rate at which such a board prints its lines, if they hold no time. Default: measured.",
            "HZ",
            flag="--rate",
        ),
    ] = None,
    play: Play = None,
    **reading: ReadingOptions,
) -> RecordResult:
    """Record until `seconds` have passed, or Ctrl-C. `baud`, `channels` and `rate_hz` are for text."""
    playback = Playback.of(play, "--play", reading)
    if takes and seconds and seconds < 2 * _LEAD_SECONDS:
        raise HarError(
            f"A take begins with {_LEAD_SECONDS} s of rest. Give --seconds {2 * _LEAD_SECONDS} or more."
        )
    made: list[Take] = []
    cut_short, whole = None, 0
    with (
        closing(open_live_port(port, firmware, playback, baud or BAUD)) as opened,
        closing(_recorder(opened, baud, channels, rate_hz)) as recorder,
    ):
        try:
            with suppress(KeyboardInterrupt):
                while whole < (takes or 1):
                    made.append(take := Take(out, label, subject))
                    with closing(take):
                        if takes:
                            _wait_for_user(recorder, f"Take {whole + 1} of {takes}", not play)
                            recorder.record(take, seconds or _TAKE_SECONDS, _cue(label))
                        else:
                            log.info(
                                "Recording %s%s", label, "" if seconds or play else ". Press Ctrl-C to stop."
                            )
                            with suppress(RecordingEnded), progress(f"Recording {label}", seconds) as advance:
                                recorder.record(take, seconds or math.inf, advance)
                    if not take.rows:
                        cut_short = f"{opened.name} stopped sending rows." if whole else None
                        break
                    whole += 1
        except HarError as error:
            if not any(take.rows for take in made) and not isinstance(error, PortClosed):
                raise
            cut_short = str(error)

    if takes and len(made) > whole and made[-1].path:
        made.pop().discard()
        log.warning("The take that was cut short is not kept, since it may not hold the event.")
    kept = [take for take in made if take.path]
    if not kept:
        skipped = any(take.skipped for take in made)
        heard = f"{opened.name} sent no rows of numbers" if skipped else f"{opened.name} is silent"
        advice = (
            f"{heard}. Check that its sketch prints comma-separated lines, and give its --baud if that is "
            f"not {baud or TEXT_BAUD}."
        )
        if (board := board_behind(port)) and board.sensor:
            advice += f" Or let har program it. {how_to_program(port, None, _CAPTURE)}"
        else:
            advice += f" If `har boards` lists it with a sensor, flash `{_CAPTURE} --board NAME` instead."
        raise HarError(f"Nothing was recorded: {cut_short or (advice if made else 'no take was finished.')}")
    paths = tuple(take.path for take in kept if take.path)
    return RecordResult(
        path=paths[-1],
        paths=paths,
        rows=sum(take.rows for take in kept),
        seconds=sum(take.seconds or 0 for take in kept) or None,
        rate_hz=kept[-1].rate_hz,
        channels=kept[-1].channels,
        skipped=sum(take.skipped for take in kept),
        dropped=sum(take.dropped for take in kept),
        cut_short=cut_short,
    )
