"""`har preprocess`: a data set or a user's recordings, as a `windows` artifact."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds.windows import Gaps, ReadingLog, Remark
from har_cli.axes import triads_in
from har_cli.data.recording import Tally
from har_cli.data.settings import Settings
from har_cli.data.sources.folders import Root
from har_cli.data.windows import SPLITS, Windows, events
from har_cli.data.windows.background import Background
from har_cli.data.windows.census import census, concerns
from har_cli.data.windows.events import Marked
from har_cli.data.windows.prepare import fitted
from har_cli.data.windows.segment import find_cuts
from har_cli.data.windows.splits import TEST, Assignment, assign
from har_cli.errors import HarError
from har_cli.feedback import log, progress
from har_cli.options import Force, Option, Out, Spread, checked
from har_cli.recipe import Recipe, channel_indices
from har_cli.stages.background import conformed
from har_cli.stages.everyday import Everyday, read_everyday
from har_cli.stages.loading import (
    Input,
    Loaded,
    find_input,
    for_finding_events,
    load_published,
    load_recordings,
    read_checked,
    roots_for,
    settings_of,
)


@dataclass(frozen=True)
class Preprocessed:
    artifact: Artifact
    recipe: Recipe
    inputs: tuple[str, ...]  # The channels that models use by default.
    classes: tuple[str, ...]  # The classes, in the order of their numbers.
    windows: dict[str, int]  # The number of windows in `train`, `val` and `test`.
    windows_by_class: dict[str, dict[str, int]]  # The same for each class.
    # The people in each split, or the recordings or blocks that stand in for them.
    subjects: dict[str, list[str]]
    split_by: str  # What the splits keep apart: person, group, recording or time.
    split_note: str  # The rule that made the splits, in words.
    source_rates_hz: list[float]  # The measured rates of the recordings, commonest first.
    partial: str | None  # How much of a fetched data set is there, if not all.
    dropped: list[dict[str, Any]]  # What was left out: each entry has a `count`, what it is `of`, and `why`.
    mended: list[dict[str, Any]]  # What was repaired, in the same form.
    skipped: list[dict[str, str]]  # Each `file` that was not read, with the `reason`.
    warnings: list[str]  # The warnings that were printed.
    events: tuple[str, ...]  # The classes that are events.
    episodes: tuple[str, ...]  # Those of the events that can last for any length of time.
    # The background's `hours` and `subjects` by split, and its sensor's limits.
    background: dict[str, Any] | None


def _load(source: Input, roots: Sequence[Root[Settings]], everyday: Everyday | None, tally: Tally) -> Loaded:
    """Events get a rate that neither the recordings nor the background must be stretched to."""
    asked, settings = roots[0].asked, settings_of(roots)
    rates = [events.RATE_HZ, everyday.rate_hz] if everyday else [events.RATE_HZ]
    if source.dataset and source.raw and source.is_published:
        if settings.events:
            settings = for_finding_events(settings, asked.rate or min(*rates, settings.rate or np.inf))
        return load_published(source.dataset, source.raw, settings, tally)
    recordings, channels = read_checked(source, roots, tally)
    if settings.events:
        usual = fitted(settings, recordings, channels)[0].rate or np.inf
        settings = for_finding_events(settings, settings.rate or min(*rates, usual))
    return load_recordings(source, recordings, channels, settings, tally)


def _in_one_range(marked: Marked, background: Background, tally: Tally) -> None:
    """Clip the events and the background alike, in place, so that a model cannot tell the devices apart."""
    recipe, info = marked.recipe, background.info
    limits = np.array([info.limits.get(channel.measured.name, np.inf) for channel in recipe.channels])
    peaks = np.max([np.abs(stretch.samples).max(axis=0) for stretch in marked.stretches], axis=0)
    for triad in triads_in(recipe.channels):
        peaks[triad] = peaks[triad].max()
    for samples in (background.samples, *(stretch.samples for stretch in marked.stretches)):
        np.clip(samples, -np.minimum(limits, peaks), np.minimum(limits, peaks), out=samples)
    if recipe.rate_hz > 1.05 * info.source_rate_hz:
        tally.cautions.append(
            f"The background was sampled at {info.source_rate_hz:g} Hz, below the model's "
            f"{recipe.rate_hz:g} Hz, so a model may take any fast motion for an event. Leave --rate out."
        )


def _background_summary(windows: Windows) -> dict[str, Any] | None:
    if not windows.background:
        return None
    parts = {split: windows.background.part(number) for number, split in enumerate(SPLITS)}
    return windows.background.info.model_dump(exclude={"shares_people"}) | {
        "hours": {split: part.hours if part else 0.0 for split, part in parts.items()},
        "subjects": {split: part.people if part else [] for split, part in parts.items()},
    }


def _split(
    source: Input, loaded: Loaded, marked: Marked | None, asked: Settings, settings: Settings, tally: Tally
) -> Assignment:
    recipe = loaded.recipe

    def refuse(cause: str, remedy: str) -> HarError:
        return HarError(" ".join([f"{source.name} {cause}.", *tally.notices(["dropped"]), remedy]))

    length = f"{recipe.window} samples at {recipe.rate_hz:g} Hz, {recipe.window / recipe.rate_hz:.3g} s"
    if not loaded.stretches:
        raise refuse(f"has no stretch as long as a window ({length})", "Lower --window, or raise --max-gap.")
    cuts = marked.cuts() if marked else find_cuts(loaded.stretches, recipe, loaded.classes, tally)
    if len(present := cuts.without_empty_classes().classes) < 2:
        raise refuse(
            f"has windows of one class only, {present[0]!r}" if present else "has no labelled window",
            "Training needs two classes or more. Say where the labels are with --label-column or --layout.",
        )
    named, usual = (asked, source.dataset.defaults) if source.dataset else (settings, Settings())
    done = assign(
        cuts,
        named.test_subjects,
        named.val_subjects,
        usual.test_subjects or (),
        usual.val_subjects or (),
        tally,
        may_hold_copies=source.is_published,
    )
    if len(np.unique(done.split)) < len(SPLITS) or len(done.cuts.classes) < 2:
        raise refuse(
            f"is too short to give separate windows ({length}) for training, validation and test",
            "Record more, or lower --window.",
        )
    return done


def _partial(source: Input, loaded: Loaded) -> str | None:
    if not source.dataset or not source.raw:
        return None
    files, whole = source.dataset.count(source.raw.manifest.files), source.dataset.file_count
    if not whole or files >= whole:
        return None
    people = len({stretch.subject for stretch in loaded.stretches})
    of_people = f", {people} of {source.dataset.people} people" if source.dataset.people else ""
    return f"{files:,} of {whole:,} files{of_people}"


def _windows(done: Assignment, loaded: Loaded, source: Input, settings: Settings) -> Windows:
    """Without their samples, which are copied from the stretches as they are saved."""
    cuts, recipe, sensors = done.cuts, loaded.recipe, loaded.recipe.sensor_channels
    chosen = [sensors[index].name for index in channel_indices(sensors, settings.inputs or ())]
    return Windows(
        x=np.broadcast_to(np.float32(0), (len(cuts.y), recipe.window, len(recipe.channels))),
        y=cuts.y,
        subject=done.subject,
        split=done.split,
        recording=cuts.stretch,
        start=cuts.start,
        recipe=recipe,
        classes=cuts.classes,
        subjects=done.subjects,
        inputs=tuple(c.name for c in recipe.channels if not chosen or c.measured.name in chosen),
        name=source.dataset.name if source.dataset else "",
        split_by=done.split_by,
        source_rates_hz=tuple(loaded.rates),
        files=tuple(stretch.recording for stretch in cuts.stretches),
        offsets_s=tuple(round(stretch.start_s, 6) for stretch in cuts.stretches),
    )


def _reading_log(tally: Tally, doubts: Sequence[str]) -> ReadingLog:
    return ReadingLog(
        warnings=[*tally.cautions, *doubts],
        problems=[Remark(file=name, text=text) for name, found in tally.problems.items() for text in found],
        skipped=[Remark(file=name, text=reason) for name, reason in tally.skipped.items()],
        gaps=[Gaps(file=name, count=count) for name, count in tally.gaps.most_common()],
    )


def _other_test_people(source: Input, tested: list[str], out: Path | None) -> Iterator[str]:
    """A warning if the last run on this source tested on other people."""
    earlier = [entry.path for entry in reversed(artifacts.written_here()) if entry.kind == "windows"]
    for path in filter(None, [*earlier, out]):
        with suppress(HarError):
            last = artifacts.read(path, "windows")
            if last.manifest.run.get("source") == source.name:
                before = [
                    last.info.subjects[i]
                    for i in np.unique(last.array("subject")[last.array("split") == TEST])
                ]
                if before != tested and last.info.split_by in ("person", "group"):
                    yield (
                        f"The test people are now {', '.join(tested)}; in {path} they were "
                        f"{', '.join(before)}. Scores from the two cannot be compared. To keep the same "
                        "people, give --test-subjects, or test_subjects in har.toml."
                    )
                return


@checked
def preprocess(
    source: str | Path | Sequence[str | Path] | None = None,
    *,
    preset: Annotated[
        str | None,
        Option(
            "Start from one of the data set's presets. paper gives the input of TinyKAN-HAR, and ikan that "
            "of the iKAN paper. The split stays har's, since TinyKAN-HAR drew its people at random. Other "
            "options override it."
        ),
    ] = None,
    out: Out = None,
    force: Force = False,
    **options: Annotated[Any, Spread(Settings)],
) -> Preprocessed:
    """Cut labelled windows from a data set's name, a `raw` artifact, or files and folders of recordings.

    `options` are the fields of `har_cli.data.settings.Settings`: rate, window, stride, channels and so on.
    """
    asked, tally = Settings.parse(options), Tally()
    found = find_input([source] if isinstance(source, str | Path) else source or ())
    roots = roots_for(found, asked, preset)
    settings = settings_of(roots)
    other = find_input([settings.background]) if settings.background else None
    reads = [*found.paths, *(settings.labels or ()), *(other.paths if other else ())]
    artifacts.check_destination("windows", out, force, reads=reads)
    everyday = read_everyday(other, settings) if other else None
    loaded, marked = _load(found, roots, everyday, tally), None
    if settings.events and loaded.stretches:
        # A data set's usual window is for its activities.
        sizes = asked.model_copy(update={"events": settings.events}) if found.is_published else settings
        marked = events.mark(loaded.stretches, loaded.recipe, loaded.classes, sizes, tally)
        loaded = replace(loaded, recipe=marked.recipe, stretches=marked.stretches)
    background = conformed(everyday, loaded.recipe, loaded.stretches) if everyday else None
    if marked and background:
        _in_one_range(marked, background, tally)
    try:
        done = _split(found, loaded, marked, asked, settings, tally)
    finally:  # they may be why it failed
        for warning in (warnings := tally.warnings()):
            log.warning("%s", warning)
    windows, recipe = _windows(done, loaded, found, settings), loaded.recipe
    windows = replace(windows, background=background).with_split(windows.split)
    if marked:
        kept = tuple(name for name in marked.events if name in windows.classes)
        if len(kept) in (0, len(windows.classes)):
            lacking = "time between the events" if kept else "event"
            raise HarError(f"The training split of {found.name} has no {lacking}. Record more.")
        episodes = tuple(name for name in marked.episodes if name in kept)
        windows = replace(
            windows,
            events=kept,
            episodes=episodes,
            event_lead=marked.lead,
            continuous=marked.continuous(done.cuts),
        )
    counts, doubts = census(windows), concerns(windows, loaded.classes)
    for warning in (
        *doubts,
        *_other_test_people(found, counts["subjects"]["test"], out),
    ):
        warnings.append(warning)
        log.warning("%s", warning)

    # Where the label files and the background lie is no part of the result.
    used = settings.model_dump(exclude_none=True, exclude={"labels", "background"})
    used |= {"preset": preset} if preset else {}
    used |= {"rate": recipe.rate_hz, "window": recipe.window, "stride": recipe.stride}
    parents = [found.raw] if found.raw else []
    with (
        artifacts.create("windows", out, force=force, options=used, parents=parents) as draft,
        progress("Writing"),
    ):
        windows.save(draft, done.cuts.blocks())
        draft.metrics.update(windows=counts["windows"], windows_by_class=counts["windows_by_class"])
        draft.run.update(background=settings.background)
        draft.run.update(source=found.name, labels=list(map(str, settings.labels or ())), **tally.entries())
        draft.run["reading"] = _reading_log(tally, doubts).model_dump()
    return Preprocessed(
        draft.artifact,
        recipe,
        windows.inputs,
        windows.classes,
        **counts,
        split_by=done.split_by,
        split_note=done.explanation,
        source_rates_hz=loaded.rates,
        partial=_partial(found, loaded),
        **tally.entries(),
        skipped=[{"file": name, "reason": reason} for name, reason in tally.skipped.items()],
        warnings=warnings,
        events=windows.events,
        episodes=windows.episodes,
        background=_background_summary(windows),
    )
