"""Task identification (iKAN §3): which of a model's tasks an input is for, by channels, rate and window.

Where that leaves two, the user is asked. The signal itself is never used to guess.
"""

from collections.abc import Iterable, Mapping
from itertools import takewhile
from pathlib import Path

from har_cli.data.conform import PIECE_ROWS
from har_cli.data.matching import match_channels
from har_cli.data.reading import read_in_pieces
from har_cli.data.recording import Recording, Tally
from har_cli.data.settings import Reading
from har_cli.data.signal.align import timed
from har_cli.data.sources.folders import root_at
from har_cli.errors import HarError
from har_cli.recipe import Recipe

_SAME_RATE = 0.05  # a logger's clock may be this far from its setting


def _described(tasks: Mapping[str, Recipe], names: Iterable[str]) -> str:
    def one(recipe: Recipe) -> str:
        sensors = list(dict.fromkeys(channel.sensor or channel.name for channel in recipe.sensor_channels))
        shown = " and ".join(sensors) if len(sensors) < 3 else f"{len(recipe.sensor_channels)} channels"
        return f"{shown} at {recipe.rate_hz:g} Hz, {recipe.window} samples"

    return "; ".join(f"{name} ({one(tasks[name])})" for name in names)


def _ambiguous(what: str, tasks: Mapping[str, Recipe], names: Iterable[str]) -> HarError:
    return HarError(f"{what} could be for several tasks: {_described(tasks, names)}. Say which with --task.")


def task_of_windows(given: Recipe, tasks: Mapping[str, Recipe]) -> str:
    """The task whose windows have these channels, in this order, at this rate and length."""
    shape = given.names, given.rate_hz, given.window
    alike = [name for name, task in tasks.items() if (task.names, task.rate_hz, task.window) == shape]
    if not alike:
        raise HarError(
            f"No task takes {_described({'these windows': given}, ['these windows'])}. "
            f"Preprocess them as for one of: {_described(tasks, tasks)}."
        )
    if len(alike) > 1:
        raise _ambiguous("These windows", tasks, alike)
    return alike[0]


def _used(recordings: Iterable[Recording], recipe: Recipe, mapping: Mapping[str, str]) -> set[str] | None:
    """The recordings' channels that the task would read, or None if any of them lacks one."""
    try:
        return {channel.name for one in recordings for channel in match_channels(one, recipe, mapping)}
    except HarError:
        return None


def task_of_recording(
    path: Path, tasks: Mapping[str, Recipe], reading: Reading | None, mapping: Mapping[str, str] | None
) -> str:
    """The only task that has its channels in the recordings at `path`.

    Among several, one is chosen only if it is at their rate and reads every channel that any other would.
    If that leaves several too, files that are each exactly one task's window are that task's.
    """
    root, tally = root_at(path, reading or Reading()), Tally()
    pieces = read_in_pieces(root, tally, PIECE_ROWS)
    recordings = list(takewhile(lambda piece: not piece.continues, pieces))
    fed = {name: read for name, recipe in tasks.items() if (read := _used(recordings, recipe, mapping or {}))}
    if not fed:
        raise HarError(
            f"{path} has {', '.join(c.name for c in recordings[0].channels)}, and no task takes those: "
            f"{_described(tasks, tasks)}. Choose a task with --task, and match its channels with --map."
        )
    if len(fed) == 1:
        return next(iter(fed))

    used = set().union(*fed.values())
    tracks = [
        track
        for recording in recordings
        for track in timed(recording, root.reading, tally).tracks
        if any(channel.name in used for channel in track.channels)
    ]
    fitting = [
        name
        for name, read in fed.items()
        if read == used and all(abs((t.rate_hz or 0) / tasks[name].rate_hz - 1) <= _SAME_RATE for t in tracks)
    ]
    whole = [name for name in fitting if all(len(track.values) == tasks[name].window for track in tracks)]
    if len(best := whole or fitting) != 1:
        raise _ambiguous(str(path), tasks, best or fed)
    return best[0]
