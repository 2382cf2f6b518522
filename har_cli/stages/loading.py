"""What `preprocess` and `inspect` share: from names and paths to stretches of even samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

from har_cli import artifacts
from har_cli.artifacts import Artifact, history
from har_cli.artifacts.kinds import RawInfo
from har_cli.data import harmonise
from har_cli.data.formats.fetched import Source
from har_cli.data.formats.published import READERS
from har_cli.data.recording import Recording, Tally, natural
from har_cli.data.settings import Reading, Settings
from har_cli.data.signal import advice, gravity
from har_cli.data.signal.align import Stretch, timed
from har_cli.data.signal.checks import fit_to_train_on
from har_cli.data.sources.catalogue import USERS_READER, Dataset, cached, catalogue, find_dataset
from har_cli.data.sources.folders import Root, is_artifact, root_at
from har_cli.data.windows.census import giveaways, short_bouts
from har_cli.data.windows.copies import without_copies
from har_cli.data.windows.prepare import fitted, make_recipe, stretches_of
from har_cli.errors import HarError
from har_cli.feedback import log, progress
from har_cli.names import find_class
from har_cli.recipe import Channel, Recipe, channel_indices

_SHORTEST_STRETCH = 4


@dataclass(frozen=True)
class Input:
    name: str
    paths: tuple[Path, ...]
    dataset: Dataset | None = None
    raw: Artifact[RawInfo] | None = None

    @property
    def is_published(self) -> bool:
        """Whether it has a reader of its own."""
        return self.dataset is not None and self.dataset.reader != USERS_READER


@dataclass(frozen=True)
class Loaded:
    recipe: Recipe
    classes: list[str]
    stretches: list[Stretch]
    rates: list[float]  # as measured, commonest first


def for_finding_events(settings: Settings, rate: float) -> Settings:
    """The window follows from the events, so until they are found every stretch is kept, however short."""
    return settings.model_copy(update={"rate": rate, "window": _SHORTEST_STRETCH, "stride": 1000})


def _fetched(raw: Artifact[RawInfo]) -> Input:
    if (dataset := find_dataset(raw.info.name)) is None:
        raise HarError(
            f"{raw.path} holds {raw.info.name}, which no datasets.toml here describes. Set HAR_DATASETS to "
            "the file that does."
        )
    return Input(dataset.name, (raw.path,), dataset, raw)


def _find_one(source: str | Path) -> Input:
    path = Path(source)
    if isinstance(source, str) and (dataset := find_dataset(source)) and not is_artifact(path):
        folder = f" For the folder of that name, write ./{source}." if path.exists() else ""
        if (raw := cached(dataset)) is None:
            raise HarError(
                f"{dataset.name} has not been fetched. Run `har fetch {dataset.name}` first.{folder}"
            )
        if folder:
            log.info("Using the data set %s.%s", dataset.name, folder)
        return Input(dataset.name, (raw.path,), dataset, raw)
    if path.name == "manifest.json" or is_artifact(path):
        return _fetched(artifacts.read(path, "raw"))
    if not path.exists():
        raise HarError(
            f"{source} is not a file, a folder or a data set. The data sets are: {', '.join(catalogue())}."
        )
    return Input(path.as_posix(), (path,))


def find_input(sources: Sequence[str | Path]) -> Input:
    """A data set's name, a `raw` artifact, or files and folders. By default, the last fetched."""
    if not sources:
        return _fetched(artifacts.find(None, "raw"))
    if len(sources) == 1:
        return _find_one(sources[0])
    found = [_find_one(Path(source) if Path(source).exists() else source) for source in sources]
    if named := [one.name for one in found if one.dataset]:
        raise HarError(f"The data set {named[0]} cannot be read together with other inputs. Give it alone.")
    return Input(", ".join(one.name for one in found), tuple(one.paths[0] for one in found))


def roots_for(source: Input, asked: Settings, preset: str | None = None) -> list[Root[Settings]]:
    """Each path with what was asked, over the preset, over the data set's defaults or a folder's har.toml."""
    dataset = source.dataset
    if preset is not None and not (dataset and preset in dataset.presets):
        having = [name for name, other in catalogue().items() if preset in other.presets]
        every = natural(name for other in catalogue().values() for name in other.presets)
        hint = f"It is for: {', '.join(having)}" if having else f"The presets are: {', '.join(every)}"
        raise HarError(f"{dataset.name if dataset else 'A path'} has no preset {preset!r}. {hint}.")
    if dataset:
        usual = dataset.presets[preset].over(dataset.defaults) if preset else dataset.defaults
        return [Root(source.paths[0], asked, asked.over(usual))]
    roots = [root_at(path, asked) for path in source.paths]
    for file in dict.fromkeys(root.saved for root in roots if root.saved):
        log.info("Using the options in %s", history.shown(file))
    return roots


def settings_of(roots: Sequence[Root[Settings]]) -> Settings:
    """The settings for all of the recordings together. Where the roots differ, the first one counts."""
    return reduce(Settings.over, (root.reading for root in roots))


def _named_classes(settings: Settings, classes: Sequence[str]) -> list[str]:
    """Those of --classes, by their names before or after --merge, in the order of `classes`."""
    wanted = [
        name if name in classes else harmonise.merged_name(name, settings.merge)
        for name in settings.classes or classes
    ]
    chosen = {find_class(name, classes, "--classes") for name in wanted}
    return [name for name in dict.fromkeys(classes) if name in chosen]


def load_published(dataset: Dataset, raw: Artifact, settings: Settings, tally: Tally) -> Loaded:
    if dataset.reader not in READERS:
        readers = ", ".join([USERS_READER, *READERS])
        raise HarError(
            f"datasets.toml, {dataset.name}: there is no reader {dataset.reader!r}. Choose from: {readers}."
        )
    for option in Reading.model_fields.keys() - {"max_gap", "merge", "axes"}:
        if getattr(settings, option) != getattr(dataset.defaults, option):
            raise HarError(
                f"{Reading.label(option)} is for your own recordings. Leave it out for {dataset.name}."
            )
    names = settings.channels or [channel.name for channel in dataset.channels]
    recipe = make_recipe([dataset.channels[i] for i in channel_indices(dataset.channels, names)], settings)
    harmonise.check_merge_applies(dataset.classes, settings.merge)
    merged = {name: harmonise.merged_name(name, settings.merge) for name in dataset.classes}
    classes = _named_classes(settings, list(merged.values()))
    with progress("Reading", len(raw.manifest.files)) as advance:
        channels, unmerged = (
            [c.name for c in recipe.sensor_channels],
            [c for c in merged if merged[c] in classes],
        )
        recordings = (
            timed(
                harmonise.merged(
                    replace(one, from_ios=dataset.platform == "ios", axes=settings.axes), settings.merge
                ),
                settings,
                tally,
            )
            for one in READERS[dataset.reader](Source(raw, dataset, channels, unmerged, tally, advance))
        )
        return Loaded(recipe, classes, *stretches_of(recordings, recipe, settings.longest_gap, tally))


def _emptying(recordings: list[Recording]) -> Iterator[Recording]:
    """So that a recording's memory is freed once it has been dealt with."""
    recordings.reverse()
    with progress("Resampling", len(recordings)) as advance:
        while recordings:
            yield recordings.pop()
            advance(1)


def read_checked(
    source: Input, roots: Sequence[Root[Settings]], tally: Tally
) -> tuple[list[Recording], list[Channel]]:
    """A user's recordings, spelled alike, without copies and with even clocks; and the channels to use."""
    from har_cli.data.reading import read_study  # it brings Arrow, which a published set does not need

    if source.raw:
        for name in source.raw.manifest.files:
            source.raw.file(name)  # which checks its hash
    dataset, asked, settings = source.dataset, roots[0].asked, settings_of(roots)
    recordings = read_study(roots, tally, source.name if dataset else None)
    if dataset and dataset.platform == "ios":
        recordings = [replace(recording, from_ios=True) for recording in recordings]
    recordings = harmonise.without_missing_labels(
        recordings, settings.classes or (dataset.classes if dataset else ())
    )
    with tally.refusing():
        harmonise.check_units_apply([c for recording in recordings for c in recording.channels], asked.units)
    recordings = harmonise.with_one_spelling(recordings)
    with tally.refusing():
        harmonise.check_merge_applies(
            natural(name for one in recordings for name in one.classes), asked.merge
        )
    recordings = without_copies(
        [harmonise.merged(recording, settings.merge) for recording in recordings], tally
    )
    channels, kept = harmonise.choose_channels(recordings, settings.channels), []
    holders = {channel: recording.name for recording in recordings for channel in recording.channels}
    some_lack_times = any(track.time is None for recording in recordings for track in recording.tracks)
    clocks = settings.trusting_times() if some_lack_times else settings
    for recording in _emptying(recordings):
        with tally.refusing(recording.name):
            harmonise.check_has(recording, channels, holders)
            even = timed(recording, clocks, tally)
            kept.append(fit_to_train_on(even, {c.name for c in channels}, settings.units or {}, tally))
    return kept, channels


def load_recordings(
    source: Input, recordings: list[Recording], channels: Sequence[Channel], settings: Settings, tally: Tally
) -> Loaded:
    """`recordings` are from `read_checked`, and are used up."""
    if about_channels := advice.about_channels(recordings, channels):
        log.info("%s", about_channels)
    listed = source.dataset.classes if source.dataset else ()
    found = [*listed, *natural(name for one in recordings for name in one.classes)]
    classes = _named_classes(settings, found)
    if len(classes) > 1 and not settings.classes and all(name.isdecimal() for name in classes):
        log.info(
            "The classes are the numbers %s. To name one, give --merge NAME=%s. If a number stands for time "
            "outside the experiment, list the others with --classes.",
            *(", ".join(classes), classes[-1]),
        )
    sized, are_takes = fitted(settings, recordings, channels)
    recipe = make_recipe(channels, sized).model_copy(update={"pads_takes": are_takes})
    stretches, rates = stretches_of(
        _emptying(recordings), recipe, settings.longest_gap, tally, pads_whole=True
    )
    gravity.check_gravity(stretches, recipe)
    for name in giveaways(stretches, recipe):
        fault = f"The channel {name!r} has one level for each class, as a copy of the label would."
        if not settings.channels:
            raise HarError(f"{source.name}: {fault} Name the channels to use with --channels.")
        tally.cautions.append(fault)
    for fault in short_bouts(stretches, recipe, classes):
        if not settings.window:
            raise HarError(f"{source.name}: {fault} To go on regardless, give --window {recipe.window}.")
        tally.cautions.append(fault)
    # Recordings' names stand in for people, and must not depend on where the folder lies.
    folder = source.name if source.paths[0].is_dir() else source.name.rpartition("/")[0]
    stretches = [replace(one, recording=one.recording.removeprefix(f"{folder}/")) for one in stretches]
    return Loaded(recipe, classes, stretches, rates)
