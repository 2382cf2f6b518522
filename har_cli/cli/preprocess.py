"""`har preprocess`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from har_cli.cli import options, output, reading

if TYPE_CHECKING:
    from rich.table import Table

    from har_cli.stages.preprocess import Preprocessed

_MOST_LISTED = 12


def _listed(names: Sequence[str]) -> str:
    shown = 0
    while shown < len(names) and len(", ".join(names[:shown])) < 80:
        shown += 1
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if shown < len(names) else "")


def _channels(result: Preprocessed, used: bool) -> str:
    groups: dict[tuple[str, str], list[str]] = {}
    for channel in result.recipe.channels:
        if (channel.name in result.inputs) == used:
            groups.setdefault((channel.sensor or channel.name, channel.unit), []).append(channel.name)
    return "\n".join(", ".join(names) + (f" ({unit})" if unit else "") for (_, unit), names in groups.items())


def _tables(result: Preprocessed) -> Iterator[Table]:
    recipe, rates = result.recipe, result.source_rates_hz
    spread = f" (all: {min(rates):g} to {max(rates):g} Hz)" if max(rates) > 1.05 * min(rates) else ""
    seconds = recipe.window / recipe.rate_hz
    rows = [
        ("Partial copy", result.partial),
        ("Measured rate", f"{rates[0]:g} Hz{spread}"),
        (
            "Windows",
            f"{recipe.window} samples at {recipe.rate_hz:g} Hz ({seconds:.3g} s), every {recipe.stride}",
        ),
        ("Channels", _channels(result, used=True)),
        ("Also stored", _channels(result, used=False)),
        ("Gravity filter", recipe.gravity_hz and f"{recipe.gravity_hz:g} Hz"),
        ("Split by", result.split_note),
        *((f"  {split}", _listed(names)) for split, names in result.subjects.items()),
    ]
    yield output.table("Recordings", ["", ""], [row for row in rows if row[1]], text=(0, 1))

    counts = [*result.windows_by_class.items(), ("All", result.windows)]
    cells = [[name, *(f"{n:,}" for n in (*row.values(), sum(row.values())))] for name, row in counts]
    table = output.table("Windows", ["Class", *result.windows, "all"], cells)
    table.rows[-2].end_section = True
    yield table

    for title, entries in (("Dropped", result.dropped), ("Mended", result.mended)):
        notes = [(f"{entry['count']:,}", entry["of"], entry["why"]) for entry in entries[:_MOST_LISTED]]
        if len(entries) > _MOST_LISTED:
            notes.append(("", "", f"and {len(entries) - _MOST_LISTED} more reasons, which --json lists"))
        if notes:
            yield output.table(title, ["", "", ""], notes, text=(1, 2))


@reading.reads()
def preprocess(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME|PATH]", help="A fetched data set, or a file or folder of your recordings."
        ),
    ] = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="Resample to this rate. Usually 50.")
    ] = None,
    window: Annotated[
        int | None, typer.Option(metavar="SAMPLES", help="A window's length. Usually 128.")
    ] = None,
    stride: Annotated[
        int | None,
        typer.Option(metavar="SAMPLES", help="From one window to the next. Usually half a window."),
    ] = None,
    channels: Annotated[
        str | None, typer.Option(metavar="A,B", help="Only these channels, sensors or sites.")
    ] = None,
    classes: Annotated[str | None, typer.Option(metavar="A,B", help="Only these classes.")] = None,
    gravity: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="Separate gravity from body motion at this cut-off; 0.3 is usual."),
    ] = None,
    test_subjects: Annotated[str | None, typer.Option(metavar="A,B", help="The people to test on.")] = None,
    val_subjects: Annotated[
        str | None, typer.Option(metavar="A,B", help="The people to validate on.")
    ] = None,
    split_column: Annotated[
        str | None, typer.Option(metavar="NAME|none", help="The column that says train, val or test.")
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A data set's named settings; `paper` is TinyKAN-HAR's."),
    ] = None,
    *,
    how: dict[str, Any],
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Cut recordings into labelled windows, split by person."""
    from har_cli.stages.preprocess import preprocess as run

    result = run(
        source,
        preset=preset,
        out=out,
        force=force,
        rate=rate,
        window=window,
        stride=stride,
        channels=options.split(channels),
        classes=options.split(classes),
        gravity=gravity,
        test_subjects=options.split(test_subjects),
        val_subjects=options.split(val_subjects),
        split_column=split_column,
        **how,
    )
    if not as_json:
        return output.print_tables(*_tables(result), artifact=result.artifact)
    recipe = result.recipe
    fields = {name: value for name, value in vars(result).items() if name not in ("artifact", "recipe")}
    fields |= {"channels": recipe.names, "units": [channel.unit for channel in recipe.channels]}
    output.print_json(fields | recipe.model_dump(exclude={"channels"}), result.artifact)


COMMANDS = (preprocess,)
