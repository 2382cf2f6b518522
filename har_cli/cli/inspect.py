"""`har inspect`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Annotated, Any

from rich.console import RenderableType

from har_cli.artifacts import history
from har_cli.cli import output
from har_cli.cli.command import Json, command
from har_cli.cli.preprocess import accounts, listed
from har_cli.feedback import log
from har_cli.options import Argument
from har_cli.stages.inspect import Inspected, Summary, inspect

_HEADER = ["File", "Label", "Person", "Split", "Hz", "Seconds"]


def _channels(recording: Summary) -> str:
    by_unit = groupby(zip(recording.channels, recording.units, strict=True), key=lambda pair: pair[1])
    return "; ".join(
        f"{', '.join(name for name, _ in pairs)} ({unit or 'no unit'})" for unit, pairs in by_unit
    )


def _row(recording: Summary) -> list[str]:
    names = (name or "-" for name in (recording.name, recording.label, recording.subject, recording.split))
    return [*names, f"{recording.rate_hz or 0:g}", f"{recording.seconds:,.1f}"]


def _tables(result: Inspected) -> Iterator[RenderableType]:
    for channels in dict.fromkeys(map(_channels, result.recordings)):
        rows = [_row(one) for one in result.recordings if _channels(one) == channels]
        yield f"Channels: {channels}"
        yield output.table("Recordings", _HEADER, rows, text=range(4))
    if problems := [(one.name, problem) for one in result.recordings for problem in one.problems]:
        yield output.table("Problems", ["File", "What"], problems, text=(0, 1))
    if skipped := [(e["file"], e["reason"]) for e in result.skipped if e["reason"] not in result.refusals]:
        yield output.table("Skipped", ["File", "Why"], skipped, text=(0, 1))
    yield from accounts(result.dropped, result.mended, most=len(result.dropped) + len(result.mended))


def _questions(result: Inspected) -> Iterator[str]:
    """Each refusal once, however many files it is about."""
    files = {entry["reason"]: entry["file"] for entry in result.skipped}
    alike = defaultdict(list)
    for refusal in result.refusals:
        alike[refusal.replace(files.get(refusal, ""), "")].append(refusal)
    for first, *others in alike.values():
        yield f"To settle: {first}"
        if others:
            yield f"  The same holds for {listed([files[other] for other in others])}."


def _summary(result: Inspected) -> Iterator[str]:
    yield from (f"Check: {warning}" for warning in result.warnings)
    yield from _questions(result)
    problems = sum(len(one.problems) for one in result.recordings)
    yield f"Recordings: {len(result.recordings):,}. Problems: {problems:,}. Skipped: {len(result.skipped):,}."
    if result.refusals:
        yield "`har preprocess` would refuse these files as they are."


@command(inspect)
def inspect_command(
    sources: Annotated[Sequence[str], Argument("The files and folders of your recordings.", "PATH...")],
    as_json: Json = False,
    **given: Any,
) -> None:
    result = inspect(sources, **given)
    if as_json:
        output.print_json(asdict(result))
    else:
        output.print_tables(*_tables(result))
        for line in _summary(result):  # never wrapped, so that the options in them can be pasted
            output.print_line(line)
    if result.saved:
        log.info("Wrote %s", history.shown(result.saved))
    elif given and not result.refusals and not as_json:
        log.info("Add --save to keep these options in a har.toml, where later commands find them.")
