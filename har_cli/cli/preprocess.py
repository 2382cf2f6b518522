"""`har preprocess`."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from rich.table import Table

from har_cli.cli import output
from har_cli.cli.command import Json, command
from har_cli.options import Argument
from har_cli.stages.preprocess import Preprocessed, preprocess


def listed(names: Sequence[str]) -> str:
    shown = 0
    while shown < len(names) and len(", ".join(names[:shown])) < 80:
        shown += 1
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if shown < len(names) else "")


def _channels(result: Preprocessed, used: bool) -> str:
    groups: dict[tuple[str, str], list[str]] = {}
    for channel in result.recipe.channels:
        if (channel.name in result.inputs) == used:
            groups.setdefault((channel.sensor, channel.unit), []).append(channel.name)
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
        ("Events", listed([name for name in result.events if name not in result.episodes])),
        ("Episodes of any length", listed(result.episodes)),
        ("Split by", result.split_note),
        *((f"  {split}", listed(names)) for split, names in result.subjects.items()),
    ]
    if background := result.background:
        estimated = "; its gyroscope is estimated from acceleration" if background["estimated"] else ""
        rows.append(("Background", f"split by {background['split_by']}{estimated}"))
        for split, names in background["subjects"].items():
            rows.append((f"  {split}", f"{background['hours'][split]:.3g} hours: {listed(names)}"))
    yield output.table("Recordings", ["", ""], [row for row in rows if row[1]], text=(0, 1))

    counts = [*result.windows_by_class.items(), ("All", result.windows)]
    cells = [[name, *(f"{n:,}" for n in (*row.values(), sum(row.values())))] for name, row in counts]
    table = output.table("Windows", ["Class", *result.windows, "all"], cells)
    table.rows[-2].end_section = True
    yield table
    yield from accounts(result.dropped, result.mended)


def accounts(dropped: list[dict[str, Any]], mended: list[dict[str, Any]], most: int = 12) -> Iterator[Table]:
    for title, entries in (("Dropped", dropped), ("Mended", mended)):
        notes = [(f"{entry['count']:,}", entry["of"], entry["why"]) for entry in entries[:most]]
        if len(entries) > most:
            notes.append(
                ("", "", f"and {len(entries) - most} more reasons, which --json and `har inspect` list")
            )
        if notes:
            yield output.table(title, ["", "", ""], notes, text=(1, 2))


@command(preprocess)
def preprocess_command(
    sources: Annotated[
        Sequence[str],
        Argument(
            "The name of a fetched data set, or the files and folders of your own recordings.",
            "[NAME|PATH...]",
        ),
    ] = (),
    as_json: Json = False,
    **given: Any,
) -> None:
    result = preprocess(sources, **given)
    if not as_json:
        return output.print_tables(*_tables(result), artifact=result.artifact)
    recipe = result.recipe
    fields = {name: value for name, value in vars(result).items() if name not in ("artifact", "recipe")}
    fields |= {"channels": recipe.names, "units": [channel.unit for channel in recipe.channels]}
    output.print_json(fields | recipe.model_dump(exclude={"channels"}), result.artifact)
