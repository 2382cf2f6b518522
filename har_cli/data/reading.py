"""A user's files, folders and archives as recordings, each with its labels, person and split."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from har_cli.data.formats import groups, intervals
from har_cli.data.formats.labelling import pieces_with_intervals, with_intervals
from har_cli.data.formats.roles import columns_of
from har_cli.data.formats.table import read_tables
from har_cli.data.harmonise import with_units
from har_cli.data.recording import Recording, Tally
from har_cli.data.settings import Reading
from har_cli.data.sources import paths as path_names
from har_cli.data.sources import people
from har_cli.data.sources.bundles import Member, bundles_of
from har_cli.data.sources.folders import Root, list_files
from har_cli.data.sources.label_files import intervals_for, label_files
from har_cli.data.sources.paths import Entry
from har_cli.errors import HarError
from har_cli.feedback import progress


def _read_member(
    member: Member, tally: Tally, training: bool, most_rows: float = np.inf
) -> Iterator[Recording]:
    sheet, reading = member.sheet, member.file.reading
    if not training:
        reading = reading.model_copy(update={"split_column": "none"})
    tables = read_tables(sheet, columns_of(sheet, reading, member.sensor), reading, tally, most_rows)
    return groups.recordings(tables, reading, tally, training and not reading.subject_column)


def _joined(bundle: Sequence[Member], tally: Tally, training: bool) -> Iterator[Recording]:
    """The recordings of several files that each hold a sensor."""
    read = [list(_read_member(member, tally, training)) for member in bundle]
    files = tuple(member.sheet.name for member in bundle)
    name = " + ".join([files[0], *(member.file.path.name for member in bundle[1:])])
    if len({tuple((one.subject, one.split) for one in found) for found in read}) > 1:
        raise HarError(
            f"{name} are one recording's sensors, but hold different people or takes. Save each person and "
            "take in files of their own."
        )
    for number, parts in enumerate(zip(*read, strict=True), 1):
        first = next((part for part in parts if part.classes), parts[0])
        tracks = tuple(t if part is first else replace(t, labels=None) for part in parts for t in part.tracks)
        aside = {column: reason for part in parts for column, reason in part.aside.items()}
        names = [c.name.casefold() for track in tracks for c in track.channels if c.name not in aside]
        if twice := [name for name in names if names.count(name) > 1]:
            raise HarError(f"{name} are read as one recording, and both have {twice[0]!r}. Rename one file.")
        numbered = f"{name} #{number}" if len(read[0]) > 1 else name
        yield replace(first, name=numbered, tracks=tracks, aside=aside, files=files)


def _read(
    bundle: Sequence[Member], tally: Tally, training: bool, most_rows: float = np.inf
) -> Iterator[Recording]:
    """With what the app that wrote it and --layout say. Only a layout outranks the file's own columns."""
    sheet, place, reading = bundle[0].sheet, bundle[0].place, bundle[0].file.reading
    if len(bundle) > 1:
        found = _joined(bundle, tally, training)
    else:
        found = _read_member(bundle[0], tally, training, most_rows)
    recording = None
    for recording in found:
        if sheet.finish:  # it must see which units are stated, and may add channels that need them too
            recording = sheet.finish(with_units(recording, reading.units or {}))
        if label := (place and place.label) or (not sheet.spans and sheet.label):
            recording = recording.labelled(label)
        if place:
            recording = replace(
                recording, subject=place.subject or recording.subject, split=place.split or recording.split
            )
        yield with_units(replace(recording, axes=reading.axes), reading.units or {})
    if recording is None:
        tally.skipped[sheet.name] = "no rows of numbers"


def _nothing_read(roots: Sequence[Root[Reading]], tally: Tally) -> HarError:
    paths, reading = [root.path for root in roots], roots[0].reading
    if tally.refusals:
        return HarError(tally.refusals[0])
    if outside := [name for name, reason in tally.skipped.items() if reason == "outside --layout"]:
        example = max(outside, key=lambda name: name.count("/")).removeprefix(f"{paths[0].as_posix()}/")
        return HarError(f"No file fits --layout {reading.layout}. It must describe paths such as {example}.")
    examples = {reason: name for name, reason in reversed(tally.skipped.items())}
    reasons = "".join(f" {name}: {reason}." for reason, name in list(examples.items())[:5])
    return HarError(f"{', '.join(map(str, paths))} holds no samples that har can read.{reasons}")


def _bundles(
    roots: Sequence[Root[Reading]], tally: Tally, stack: ExitStack, shown: str | None
) -> list[list[Member]]:
    files = list_files(roots, tally, stack, shown)
    labels = {path.resolve() for path in label_files(files)}
    return bundles_of([file for file in files if not labels or file.path.resolve() not in labels], tally)


def _intervals(
    bundles: Sequence[Sequence[Member]], tally: Tally, must_apply: bool
) -> list[list[intervals.Interval]]:
    if not (files := label_files(bundle[0].file for bundle in bundles)):
        return [[] for _ in bundles]
    names = [[*(member.sheet.name for member in bundle), "/".join(bundle[0].parts)] for bundle in bundles]
    return intervals_for(files, names, bundles[0][0].file.reading.encoding, tally, must_apply)


def read_in_pieces(root: Root[Reading], tally: Tally, most_rows: float = np.inf) -> Iterator[Recording]:
    """The recordings at `root`, with only the labels that the files, a layout or --labels give them.

    A table of over `most_rows` rows comes in pieces, unless it is one sensor of several.
    """
    found = False
    with ExitStack() as stack:
        bundles = _bundles([root], tally, stack, None)
        # The layout and the labels in a har.toml may be about other files than these.
        if not bundles and not root.asked.layout:
            tally.skipped.clear()
            root = replace(root, reading=root.reading.model_copy(update={"layout": None}))
            bundles = _bundles([root], tally, stack, None)
        for bundle, spans in zip(bundles, _intervals(bundles, tally, bool(root.asked.labels)), strict=True):
            read = partial(_read, bundle, training=False, most_rows=most_rows)
            for recording in pieces_with_intervals(read, spans, tally):
                found = True
                yield recording
    if not found:
        raise _nothing_read([root], tally)


def read_study(roots: Sequence[Root[Reading]], tally: Tally, shown: str | None = None) -> list[Recording]:
    """Every recording at `roots`. Labels, people and splits that nothing states are sought in the paths."""
    entries, read = [], []
    with ExitStack() as stack:
        bundles = _bundles(roots, tally, stack, shown)
        with progress("Reading", len(bundles)) as advance:
            for bundle in bundles:
                with tally.refusing(bundle[0].sheet.name):
                    if recordings := list(_read(bundle, tally, True)):
                        parts = [*bundle[0].parts] or [roots[0].path.resolve().stem]
                        entries.append(Entry(bundle[0].file.relative, parts, recordings))
                        read.append(bundle)
                advance(1)
    if not entries:
        raise _nothing_read(roots, tally)

    reading = read[0][0].file.reading
    spans: list[list[intervals.Interval]] = [[] for _ in read]
    with tally.refusing():
        spans = _intervals(read, tally, must_apply=True)
    splits = path_names.take_splits(entries)
    if not any(one.label for each in spans for one in each) and not any(entry.classes for entry in entries):
        with tally.refusing():
            if not reading.label_column:
                people.check_label_columns(entries)
            for entry, label in zip(entries, path_names.labels_from(entries), strict=True):
                entry.recordings = [recording.labelled(label) for recording in entry.recordings]
    for entry, split, each in zip(entries, splits, spans, strict=True):
        entry.recordings = [replace(one, split=one.split or split) for one in entry.recordings]
        with tally.refusing():
            entry.recordings = with_intervals(entry.recordings, each, tally)
    with tally.refusing():
        if not reading.subject_column:
            return people.with_people(entries, tally, bool(reading.layout))
    return [recording for entry in entries for recording in entry.recordings]
