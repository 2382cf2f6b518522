"""`har monitor`: live predictions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from har_cli.device import live
from har_cli.device.link import Link, RecordingEnded
from har_cli.device.live import Prediction
from har_cli.device.playback import Playback, open_live_port
from har_cli.errors import HarError


def monitor(
    firmware: Path | None = None,
    *,
    port: str,
    count: int | None = None,
    seconds: float | None = None,
    play: Path | Playback | None = None,
) -> Iterator[Prediction]:
    """Each prediction as it comes, up to `count` of them or `seconds` of the board's time.

    A board describes itself. Only `sim` needs `firmware`, and a recording to `play`.
    """
    if seconds is not None and not seconds > 0:
        raise HarError(f"--seconds must be above zero, not {seconds:g}.")
    with closing(open_live_port(port, firmware, play)) as opened, suppress(RecordingEnded):
        link = Link(opened)
        for prediction in islice(live.predictions(link, link.hello()), count):
            yield prediction
            if seconds and prediction.end_s >= seconds:
                return
