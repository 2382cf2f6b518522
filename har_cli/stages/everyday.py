"""Reading `--background`: everyday motion from any device, as it was recorded."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from har_cli.artifacts import Artifact
from har_cli.data.formats.fetched import Source
from har_cli.data.formats.published import READERS
from har_cli.data.harmonise import with_units
from har_cli.data.recording import Recording, Tally
from har_cli.data.settings import Reading, Settings
from har_cli.data.signal import clock
from har_cli.data.signal.align import timed
from har_cli.data.signal.checks import checked
from har_cli.data.sources.catalogue import Dataset
from har_cli.data.sources.folders import Root, root_at
from har_cli.errors import HarError
from har_cli.feedback import log, progress
from har_cli.recipe import channel_indices
from har_cli.stages.loading import Input

_OF_THE_DEVICE = {"source_rate", "columns", "time_column", "time_unit", "encoding"}


@dataclass(frozen=True)
class Everyday:
    """A background as it was recorded."""

    source: Input
    recordings: list[Recording]
    max_gap: float

    @property
    def rate_hz(self) -> float:
        rates = [max(track.rate_hz or 0 for track in one.tracks) for one in self.recordings]
        return clock.nominal(float(np.median(rates)))


def _published(dataset: Dataset, raw: Artifact) -> Iterator[Recording]:
    names, tally = dataset.defaults.channels or [channel.name for channel in dataset.channels], Tally()
    channels = [dataset.channels[i].name for i in channel_indices(dataset.channels, names)]
    wanted = Source(raw, dataset, channels, list(dataset.classes), tally, lambda _: None)
    return (timed(recording, dataset.defaults, tally) for recording in READERS[dataset.reader](wanted))


def _from_files(root: Root[Reading]) -> list[Recording]:
    from har_cli.data.reading import read_in_pieces  # it brings Arrow, which is slow to import

    tally, clocks = Tally(), root.reading.trusting_times()
    return [
        checked(timed(recording, clocks, tally), {channel.name for channel in recording.channels}, tally)
        for recording in read_in_pieces(root, tally, np.inf)
    ]


def _check_sketch_units(recording: Recording, units: Mapping[str, str]) -> None:
    """An Arduino sketch's header only suggests its units, so it cannot outrank the labelled files' own."""
    from har_cli.data.formats.vendors.loggers import SKETCH_HEADER

    is_sketch = {channel.name for channel in recording.channels} == set(SKETCH_HEADER)
    if is_sketch and with_units(recording, units).channels != recording.channels:
        raise HarError(
            f"{recording.name} has the header of an Arduino sketch, which means g and deg/s, but --units "
            "gives the labelled recordings other units. Save the background's own --units."
        )


def _from_same_device(root: Root[Reading], labelled: Settings) -> list[Recording]:
    """Files that cannot be read alone, or that state no unit, take the options of the `labelled` ones."""

    def lack_units(recordings: list[Recording]) -> bool:
        return bool(labelled.units) and not any(c.unit for one in recordings for c in one.channels)

    device = labelled.model_dump(include=_OF_THE_DEVICE, exclude_none=True)
    try:
        recordings = _from_files(root)
        borrowed = device if lack_units(recordings) else {}
    except HarError:
        if not (borrowed := device):
            raise
    if borrowed:
        recordings = []  # which frees their memory
        recordings = _from_files(replace(root, reading=root.reading.over(Reading(**borrowed))))
    if lack_units(recordings):
        borrowed |= {"units": labelled.units}
        recordings = [with_units(recording, labelled.units or {}) for recording in recordings]
    elif labelled.units and not root.reading.units:
        _check_sketch_units(recordings[0], labelled.units)
    if borrowed:
        options = ", ".join(map(Reading.label, borrowed))
        log.info("The background is read with the labelled recordings' %s.", options)
    return recordings


def _recordings(source: Input, root: Root[Reading], labelled: Settings) -> list[Recording]:
    if not (dataset := source.dataset):
        return _from_same_device(root, labelled)
    assert source.raw
    if source.is_published:
        found: Iterable[Recording] = _published(dataset, source.raw)
    else:
        for name in source.raw.manifest.files:
            source.raw.file(name)  # which checks its hash
        found = _from_files(root)
    return [replace(one, from_ios=one.from_ios or dataset.platform == "ios") for one in found]


def read_everyday(source: Input, labelled: Settings) -> Everyday:
    path, dataset = source.paths[0], source.dataset
    root: Root[Reading] = Root(path, Reading(), dataset.defaults) if dataset else root_at(path, Reading())
    root = replace(root, reading=root.reading.over(Reading(max_gap=labelled.max_gap)))
    with progress("Reading the background"):
        try:
            recordings = _recordings(source, root, labelled)
        except HarError as error:
            raise HarError(
                f"--background: {error} A background takes its reading options from a har.toml in its "
                "folder, which `har inspect --save` writes."
            ) from error
    if not (recordings := [one for one in recordings if any(track.rate_hz for track in one.tracks)]):
        raise HarError(f"--background: {source.name} holds no recording. Check the path.")
    return Everyday(source, recordings, root.reading.longest_gap)
