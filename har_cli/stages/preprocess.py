"""`har preprocess`: a data set or a user's recordings, as a `windows` artifact."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.data import harmonise
from har_cli.data.formats.own import read_own
from har_cli.data.formats.published import READERS
from har_cli.data.formats.source import Source
from har_cli.data.recording import Recording, Tally
from har_cli.data.settings import Reading, Settings
from har_cli.data.signal import plausibility
from har_cli.data.signal.align import Stretch, timed
from har_cli.data.sources.catalogue import OWN_READER, Dataset, catalogue, find_dataset
from har_cli.data.windows import SPLITS, Windows
from har_cli.data.windows.census import census, concerns
from har_cli.data.windows.copies import without_copies
from har_cli.data.windows.prepare import fitted, make_recipe, stretches_of
from har_cli.data.windows.segment import plan_windows
from har_cli.data.windows.splits import Assignment, assign, natural
from har_cli.errors import HarError
from har_cli.feedback import log, progress
from har_cli.names import find_class
from har_cli.recipe import Recipe, channel_indices
from har_cli.stages.fetch import cached


@dataclass(frozen=True)
class Preprocessed:
    artifact: Artifact
    recipe: Recipe
    inputs: tuple[str, ...]  # the channels that models use unless told otherwise
    classes: tuple[str, ...]
    windows: dict[str, int]  # by split
    windows_by_class: dict[str, dict[str, int]]  # by class, then split
    subjects: dict[str, list[str]]  # by split: people, or the recordings or blocks that stand in for them
    split_by: str  # "person", "recording" or "time"
    split_note: str
    source_rates_hz: list[float]  # as measured, commonest first
    partial: str | None  # how much of a catalogue set is there, if not all
    dropped: list[dict[str, Any]]  # each with `count`, `of` and `why`
    mended: list[dict[str, Any]]
    warnings: list[str]


@dataclass(frozen=True)
class _Input:
    name: str
    path: Path
    dataset: Dataset | None = None
    raw: Artifact | None = None


def _fetched(raw: Artifact) -> _Input:
    if (dataset := find_dataset(name := raw.info["name"])) is None:
        raise HarError(f"{raw.path} holds {name}, which no datasets.toml here describes. Set HAR_DATASETS.")
    return _Input(dataset.name, raw.path, dataset, raw)


def _find(source: str | Path | None) -> _Input:
    if source is None:
        return _fetched(artifacts.find(None, "raw"))
    path = Path(source)
    if isinstance(source, str) and (dataset := find_dataset(source)):
        if raw := cached(dataset):
            if path.exists():
                log.info(
                    "Using the data set %s. For the folder of that name, write ./%s.", dataset.name, source
                )
            return _Input(dataset.name, raw.path, dataset, raw)
        if not (path / "manifest.json").is_file():
            folder = f" For the folder of that name, write ./{source}." if path.exists() else ""
            raise HarError(
                f"{dataset.name} has not been fetched. Run `har fetch {dataset.name}` first.{folder}"
            )
    if path.name == "manifest.json" or (path / "manifest.json").is_file():
        return _fetched(artifacts.read(path, "raw"))
    if not path.exists():
        raise HarError(
            f"{source} is no file, folder or data set. The data sets are: {', '.join(catalogue())}."
        )
    return _Input(path.as_posix(), path)


def _settings(asked: Settings, preset: str | None, dataset: Dataset | None) -> Settings:
    base = dataset.defaults if dataset else Settings()
    if preset is not None:
        if dataset is None or preset not in dataset.presets:
            having = [name for name, other in catalogue().items() if preset in other.presets]
            every = natural(name for other in catalogue().values() for name in other.presets)
            hint = f"It is for: {', '.join(having)}" if having else f"The presets are: {', '.join(every)}"
            raise HarError(f"{dataset.name if dataset else 'A path'} has no preset {preset!r}. {hint}.")
        base = dataset.presets[preset].over(base)
    return asked.over(base)


def _named_classes(wanted: Sequence[str] | None, classes: Sequence[str]) -> list[str]:
    """In the order of `classes`, whatever the order asked."""
    chosen = {find_class(name, classes, "--classes") for name in wanted or classes}
    return [name for name in classes if name in chosen]


@dataclass(frozen=True)
class _Loaded:
    recipe: Recipe
    classes: list[str]
    stretches: list[Stretch]
    rates: list[float]


def _load_published(dataset: Dataset, raw: Artifact, settings: Settings, tally: Tally) -> _Loaded:
    if dataset.reader not in READERS:
        readers = ", ".join([OWN_READER, *READERS])
        raise HarError(
            f"datasets.toml, {dataset.name}: there is no reader {dataset.reader!r}. Choose from: {readers}."
        )
    for option in Reading.model_fields.keys() - {"max_gap"}:
        if getattr(settings, option) != getattr(dataset.defaults, option):
            raise HarError(
                f"--{option.replace('_', '-')} is for your own recordings. Leave it out for {dataset.name}."
            )
    names = settings.channels or [channel.name for channel in dataset.channels]
    recipe = make_recipe([dataset.channels[i] for i in channel_indices(dataset.channels, names)], settings)
    classes = _named_classes(settings.classes, dataset.classes)
    with progress("Reading", len(raw.manifest.files)) as advance:
        source = Source(raw, dataset, [c.name for c in recipe.sensor_channels], classes, tally, advance)
        recordings = (timed(one, settings, tally) for one in READERS[dataset.reader](source))
        return _Loaded(recipe, classes, *stretches_of(recordings, recipe, settings.longest_gap, tally))


def _emptying(recordings: list[Recording]) -> Iterator[Recording]:
    """So that a recording's memory is freed once it has been resampled."""
    recordings.reverse()
    with progress("Resampling", len(recordings)) as advance:
        while recordings:
            yield recordings.pop()
            advance(1)


def _load_own(source: _Input, settings: Settings, tally: Tally) -> _Loaded:
    if source.raw:
        for name in source.raw.manifest.files:
            source.raw.file(name)
    listed = source.dataset.classes if source.dataset else ()
    recordings = harmonise.with_units(
        read_own(source.path, settings, tally, shown=source.name), settings.units
    )
    recordings = harmonise.without_missing_labels(recordings, settings.classes or listed)
    recordings = without_copies(harmonise.with_one_spelling(recordings), tally)
    channels = harmonise.choose_channels(recordings, settings.channels)
    if unknown := dict.fromkeys(c.sensor or c.name for c in channels if c.quantity != "other" and not c.unit):
        log.info(
            "The unit of %s is not known. Give --units %s if `predict` or a live sensor is to convert to it.",
            " and ".join(unknown),
            ",".join(f"{name}=UNIT" for name in unknown),
        )
    found = natural(name for recording in recordings for name in recording.classes)
    classes = _named_classes(settings.classes, list(dict.fromkeys([*listed, *found])))
    recordings = [timed(recording, settings, tally) for recording in _emptying(recordings)]
    recipe = make_recipe(channels, fitted(settings, recordings, channels))
    loaded = _Loaded(
        recipe, classes, *stretches_of(_emptying(recordings), recipe, settings.longest_gap, tally)
    )
    plausibility.check_gravity(loaded.stretches, recipe)
    # Recordings' names stand in for people, and must not depend on where the folder lies.
    folder = source.name if source.path.is_dir() else source.name.rpartition("/")[0]
    stretches = [replace(one, recording=one.recording.removeprefix(f"{folder}/")) for one in loaded.stretches]
    return replace(loaded, stretches=stretches)


def _split(source: _Input, loaded: _Loaded, asked: Settings, settings: Settings, tally: Tally) -> Assignment:
    recipe = loaded.recipe

    def refuse(cause: str, remedy: str) -> HarError:
        return HarError(" ".join([f"{source.name} {cause}.", *tally.notices(dropped_only=True), remedy]))

    length = f"{recipe.window} samples at {recipe.rate_hz:g} Hz, {recipe.window / recipe.rate_hz:.3g} s"
    if not loaded.stretches:
        raise refuse(f"has no stretch as long as a window ({length})", "Lower --window, or raise --max-gap.")
    plan = plan_windows(loaded.stretches, recipe, loaded.classes, tally)
    if len(present := plan.without_empty_classes().classes) < 2:
        raise refuse(
            f"has windows of one class only, {present[0]!r}" if present else "has no labelled window",
            "Training needs two classes or more. Say where the labels are with --label-column or --layout.",
        )
    base = source.dataset.defaults if source.dataset else settings
    usual = base.test_subjects or (), base.val_subjects or ()
    done = assign(plan, asked.test_subjects, asked.val_subjects, *usual, tally)
    if len(np.unique(done.split)) < len(SPLITS) or len(done.plan.classes) < 2:
        raise refuse(
            f"is too short to give separate windows ({length}) for training, validation and test",
            "Record more, or lower --window.",
        )
    return done


def _partial(source: _Input, loaded: _Loaded) -> str | None:
    if not source.dataset or not source.raw:
        return None
    files, whole = source.dataset.count(source.raw.manifest.files), source.dataset.file_count
    if not whole or files >= whole:
        return None
    people = len({stretch.subject for stretch in loaded.stretches})
    of_people = f", {people} of {source.dataset.people} people" if source.dataset.people else ""
    return f"{files:,} of {whole:,} files{of_people}"


def preprocess(
    source: str | Path | None = None,
    *,
    preset: str | None = None,
    out: Path | None = None,
    force: bool = False,
    **options: Any,
) -> Preprocessed:
    """Cut labelled windows from a data set's name, a `raw` artifact, or a file or folder of recordings.

    `options` are the fields of `har_cli.data.settings.Settings`: rate, window, stride, channels and so on.
    """
    asked = Settings.of(**options)
    found = _find(source)
    artifacts.check_destination("windows", out, force, reads=[found.path])
    dataset, settings, tally = found.dataset, _settings(asked, preset, found.dataset), Tally()
    if dataset and found.raw and dataset.reader != OWN_READER:
        loaded = _load_published(dataset, found.raw, settings, tally)
    else:
        loaded = _load_own(found, settings, tally)
    done = _split(found, loaded, asked, settings, tally)

    plan, recipe = done.plan, loaded.recipe
    chosen = [
        recipe.sensor_channels[i].name for i in channel_indices(recipe.sensor_channels, settings.inputs or ())
    ]
    inputs = tuple(c.name for c in recipe.channels if not chosen or c.measured.name in chosen)
    x = np.broadcast_to(
        np.float32(0), (len(plan.y), recipe.window, len(recipe.channels))
    )  # saved from the plan
    arrays = x, plan.y, done.subject, done.split, plan.stretch, plan.start
    windows = Windows(
        *arrays,
        recipe,
        plan.classes,
        done.subjects,
        inputs,
        dataset.name if dataset else "",
        done.split_by,
        tuple(loaded.rates),
        tuple(s.recording for s in plan.stretches),
        tuple(round(s.start_s, 6) for s in plan.stretches),
    )
    counts = census(windows)
    warnings = concerns(windows, loaded.classes)
    for warning in warnings:
        log.warning("%s", warning)

    used = settings.model_dump(exclude_none=True) | {"rate": recipe.rate_hz, "window": recipe.window}
    used |= {"stride": recipe.stride} | ({"preset": preset} if preset else {})
    parents = [found.raw] if found.raw else []
    with (
        artifacts.create("windows", out, force=force, options=used, parents=parents) as draft,
        progress("Writing"),
    ):
        windows.save(draft, plan.blocks())
        draft.metrics.update(windows=counts["windows"], windows_by_class=counts["windows_by_class"])
        draft.run.update(source=found.name, **tally.entries())
    return Preprocessed(
        draft.artifact,
        recipe,
        inputs,
        plan.classes,
        **counts,
        split_by=done.split_by,
        split_note=done.explanation,
        source_rates_hz=loaded.rates,
        partial=_partial(found, loaded),
        **tally.entries(),
        warnings=warnings,
    )
