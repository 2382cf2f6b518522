"""`har record`: save a labelled recording from a board, as `preprocess` reads it."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from har_cli.data.formats.columns import MISSING
from har_cli.device.link import Link, PortClosed, RecordingEnded
from har_cli.device.options import Play, PortName, ReadingOptions, Seconds, SimFirmware
from har_cli.device.playback import Playback, open_live_port
from har_cli.device.ports import SerialPort
from har_cli.device.recorders import LineRecorder, record_samples
from har_cli.device.takes import Take
from har_cli.errors import HarError
from har_cli.feedback import Advance, log, progress
from har_cli.options import Option, checked
from har_cli.targets.descriptions import BAUD

TEXT_BAUD = 115_200


@dataclass(frozen=True)
class RecordResult:
    path: Path
    rows: int
    seconds: float | None
    rate_hz: float | None
    channels: tuple[str, ...]
    skipped: int  # lines, or frames, that were not whole
    dropped: int  # samples known to be missing
    cut_short: str | None  # why, if neither the user nor the length asked for ended it


def _name(text: str) -> str:
    if not text.isprintable() or not text.strip() or text.strip() in MISSING:
        raise ValueError(f"{text!r} would not be read back as a name. Give one line of text")
    return text.strip()


@checked
def record(
    firmware: SimFirmware = None,
    *,
    port: PortName,
    label: Annotated[str, AfterValidator(_name), Option("The activity.", "TEXT")],
    subject: Annotated[str, AfterValidator(_name), Option("Who does it.", "TEXT")],
    out: Annotated[Path, Option("Add a file to this folder.", "DIR", flag="-o --out")] = Path("recordings"),
    seconds: Seconds = None,
    baud: Annotated[
        int | None, Field(ge=1), Option(f"The speed of a board that prints lines. Default: {TEXT_BAUD}.")
    ] = None,
    channels: Annotated[
        Sequence[str] | None, Option("Names of the printed columns, as in 'acc_x (g),...'.")
    ] = None,
    rate_hz: Annotated[
        float | None, Field(gt=0), Option("The rate of the lines. Default: measured.", "HZ", flag="--rate")
    ] = None,
    play: Play = None,
    **reading: ReadingOptions,
) -> RecordResult:
    """Record until `seconds` have passed, or Ctrl-C. `baud`, `channels` and `rate_hz` are for text."""
    playback = Playback.of(play, "--play", reading)
    with (
        closing(open_live_port(port, firmware, playback, baud or BAUD)) as opened,
        closing(Take(out, label, subject)) as take,
    ):
        lines, cut_short = LineRecorder(opened, take, channels), None
        run: Callable[[float, Advance], None]
        if not isinstance(opened, SerialPort) or (baud in (None, BAUD) and lines.hears_our_firmware()):
            if channels or rate_hz:
                raise HarError(
                    f"{opened.name} runs har's firmware, which names and times its samples. "
                    "Leave out --channels and --rate."
                )
            run = partial(record_samples, Link(opened), take)
        else:
            with suppress(PortClosed):
                opened.set_baud(baud or TEXT_BAUD)
            run, take.rate_hz = lines.record, rate_hz
        log.info("Recording %s%s", label, "" if seconds or play else ". Press Ctrl-C to stop.")
        try:
            with suppress(KeyboardInterrupt, RecordingEnded), progress(f"Recording {label}", seconds) as step:
                run(seconds or math.inf, step)
        except HarError as error:
            if not take.rows and not isinstance(error, PortClosed):
                raise
            cut_short = str(error)

    if take.path is None:
        heard = f"{opened.name} sent no rows of numbers" if take.skipped else f"{opened.name} is silent"
        advice = (
            f"{heard}. Check that its sketch prints comma-separated lines, and give its --baud if that is "
            f"not {baud or TEXT_BAUD}; or flash `har export --capture`."
        )
        raise HarError(f"Nothing was recorded: {cut_short or advice}")
    counts = take.skipped, take.dropped
    return RecordResult(take.path, take.rows, take.seconds, take.rate_hz, take.channels, *counts, cut_short)
