"""`har monitor`: live predictions."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import Annotated

from pydantic import Field

from har_cli.device import live
from har_cli.device.link import Link, RecordingEnded
from har_cli.device.live import Prediction
from har_cli.device.options import Play, PortName, ReadingOptions, Seconds, SimFirmware
from har_cli.device.playback import Playback, open_live_port
from har_cli.options import Option, checked


@checked
def monitor(
    firmware: SimFirmware = None,
    *,
    port: PortName,
    count: Annotated[int | None, Field(ge=1), Option("Stop after N predictions.")] = None,
    seconds: Seconds = None,
    play: Play = None,
    **reading: ReadingOptions,
) -> Iterator[Prediction]:
    """Each prediction as it comes, up to `count` of them or `seconds` of the board's time.

    A board describes itself. Only `sim` needs `firmware`, and a recording to `play`.
    """
    playback = Playback.of(play, "--play", reading)
    with closing(open_live_port(port, firmware, playback)) as opened, suppress(RecordingEnded):
        link = Link(opened)
        for prediction in islice(live.predictions(link, link.hello()), count):
            yield prediction
            if seconds and prediction.end_s >= seconds:
                return
