"""`har inspect`: how each file would be read, and everything that is wrong with any, in one list."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from har_cli.data.recording import Recording, Tally, natural
from har_cli.data.settings import Settings
from har_cli.data.signal import clock
from har_cli.data.sources import folders
from har_cli.errors import HarError
from har_cli.options import Option, Spread, checked
from har_cli.recipe import Channel
from har_cli.stages.loading import find_input, load_recordings, read_checked, roots_for, settings_of


@dataclass(frozen=True)
class Summary:
    file: str  # The recording's file.
    name: str  # A name that also tells a file's recordings apart, and names the other sensors' files.
    label: str | None  # Its label. Several are joined with commas.
    subject: str | None  # The person.
    split: str | None  # Its split, if the files give one.
    rate_hz: float | None  # The measured rate of its fastest sensor.
    seconds: float  # Its length.
    channels: list[str]  # The names of its channels.
    units: list[str]  # Each channel's unit in the file. An unknown unit is empty.
    problems: list[str]  # What is wrong with it.


@dataclass(frozen=True)
class Inspected:
    recordings: list[Summary]  # The recordings that were read.
    skipped: list[dict[str, str]]  # Each `file` that was not read, with the `reason`.
    refusals: list[str]  # What `har preprocess` would stop at in reading the files.
    warnings: list[str]  # What `har preprocess` would warn of.
    # What would be left out: each entry has a `count`, what it is `of`, and `why`.
    dropped: list[dict[str, Any]]
    mended: list[dict[str, Any]]  # What would be repaired, in the same form.
    saved: Path | None  # The har.toml that --save wrote.


def _summary(recording: Recording, chosen: Sequence[Channel], tally: Tally) -> Summary:
    present = {channel.name: channel for channel in recording.channels}
    tracks = [t for t in recording.tracks if {c.name for c in t.channels} & {c.name for c in chosen}]
    rate = max((track.rate_hz or 0 for track in tracks), default=0)
    return Summary(
        file=recording.files[0],
        name=recording.name,
        label=", ".join(natural(recording.labels)) or None,
        subject=recording.subject,
        split=recording.split,
        rate_hz=clock.nominal(rate) if rate else None,
        seconds=round(max(float(np.ptp(track.seconds)) for track in tracks) + 1 / rate, 3) if rate else 0,
        channels=[channel.name for channel in chosen],
        units=[present[channel.name].unit if channel.name in present else "" for channel in chosen],
        problems=tally.problems[recording.name],
    )


@checked
def inspect(
    source: str | Path | Sequence[str | Path],
    *,
    save: Annotated[
        bool,
        Option(
            "Save the options in a har.toml beside the data. Later commands use it for the files in and "
            "below that folder."
        ),
    ] = False,
    **options: Annotated[Any, Spread(Settings)],
) -> Inspected:
    """Read files and folders as `preprocess` would, but list what it would refuse, and go on.

    `options` are the fields of `har_cli.data.settings.Settings`. Nothing is written, except with `save`.
    """
    asked, tally = Settings.parse(options), Tally(lenient=True)
    sources = [source] if isinstance(source, str | Path) else source
    found = find_input([Path(one) if Path(one).exists() else one for one in sources])
    if found.is_published or (save and found.dataset):
        raise HarError(
            f"{found.name} is a data set of the catalogue, so har already knows how to read it. Run `har "
            f"preprocess {found.name}`."
        )
    roots = roots_for(found, asked)
    summaries = []
    with tally.refusing():
        recordings, channels = read_checked(found, roots, tally)
        summaries = [_summary(recording, channels, tally) for recording in recordings]
        if recordings:
            load_recordings(found, recordings, channels, settings_of(roots), tally)
    with tally.refusing():
        if background := settings_of(roots).background:
            find_input([background])
    saved = [folders.save(root) for root in roots] if save else [None]
    skipped, tally.skipped = [{"file": name, "reason": reason} for name, reason in tally.skipped.items()], {}
    refusals = list(dict.fromkeys(tally.refusals))
    return Inspected(summaries, skipped, refusals, tally.cautions, **tally.entries(), saved=saved[0])
