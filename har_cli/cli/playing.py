"""What the commands that play a recording to a board share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from har_cli.cli import reading
from har_cli.errors import HarError

if TYPE_CHECKING:
    from har_cli.device.playback import Playback

HELP = "It is read as by `har predict`, and takes the same --units, --map, --source-rate and so on."

plays = reading.reads(for_model=True, hidden=True)


def playback(path: Path | None, option: str, how: dict[str, Any]) -> Playback | None:
    """The recording that `option` named, to be read as the options of `plays` say."""
    from har_cli.data.settings import Reading
    from har_cli.device.playback import Playback

    fields = dict(how)
    check_units = fields.pop("check_units")
    if path is not None:
        mapping = fields.pop("mapping")
        return Playback(path, Reading.of(**fields), mapping, check_units)
    if idle := [name for name, value in fields.items() if value is not None]:
        raise HarError(f"{reading.flag(idle[0])} says how to read the recording of {option}. Give that too.")
    return None
