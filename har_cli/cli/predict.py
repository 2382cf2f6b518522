"""`har predict`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from har_cli.cli import options, output, reading
from har_cli.errors import HarError
from har_cli.feedback import log

if TYPE_CHECKING:
    from rich.console import RenderableType

    from har_cli.stages.predict import Predicted

_MOST_ROWS = 200


def _tables(result: Predicted) -> Iterator[RenderableType]:
    from har_cli.data.timeline import bouts

    merged = bouts(result.predictions)
    for name, own in groupby(merged[:_MOST_ROWS], key=lambda pair: pair[0].recording):
        rows = [(f"{bout.start_s:.2f}", f"{bout.end_s:.2f}", bout.label, count) for bout, count in own]
        yield output.table(name, ["From (s)", "To (s)", "Activity", "Windows"], rows, text=(2,))
    if len(merged) > _MOST_ROWS:
        yield f"… and {len(merged) - _MOST_ROWS:,} more bouts. --csv and --json give every window."

    seconds: dict[str, float] = defaultdict(float)
    for bout, _ in merged:
        seconds[bout.label] += bout.end_s - bout.start_s
    total = sum(seconds.values())
    longest_first = sorted(seconds.items(), key=lambda pair: -pair[1])
    shares = [(label, f"{time:,.1f}", f"{time / total:.1%}") for label, time in longest_first]
    yield output.table("In all", ["Activity", "Seconds", "Share"], shares)
    if result.accuracy is not None:
        yield (
            f"{output.percent(result.accuracy)} agree with the recording's own labels, "
            f"of the {result.labelled:,} windows that lie inside one of the model's classes."
        )


@reading.reads(for_model=True)
def predict(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="[MODEL|PROGRAM] RECORDING",
            help="A model or program (by default the last written here) or firmware, and a file or folder.",
        ),
    ],
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="An incremental model's task. Default: by the input.")
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a row a window here; - is standard output.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the timeline: .png, .svg or .pdf.")
    ] = None,
    *,
    how: dict[str, Any],
    as_json: options.Json = False,
) -> None:
    """Show which activity a recording holds, and when."""
    from har_cli.data.timeline import as_csv
    from har_cli.stages.predict import predict as run

    if len(paths) > 2 or (paths[-1] / "manifest.json").is_file():
        raise HarError(
            "Give a model and then one recording, or one folder of them: har predict MODEL RECORDING."
        )
    if (piped := csv == Path("-")) and as_json:
        raise HarError("--csv - and --json both want standard output. Give --csv a file.")
    result = run(
        paths[0] if len(paths) == 2 else None,
        paths[-1],
        task=task,
        csv=None if piped else csv,
        plot=plot,
        **how,
    )
    if piped:
        print(as_csv(result.predictions), end="")
    elif as_json:
        several = result.predictions[0].recording != result.predictions[-1].recording
        keys = ("start_s", "end_s", "label", *["recording"] * several)
        windows = [{key: getattr(prediction, key) for key in keys} for prediction in result.predictions]
        if result.first_label is not None:
            for window in windows:
                window["global_label"] = result.first_label + result.classes.index(window["label"])
        output.print_json(vars(result) | {"predictions": windows})
    else:
        output.print_tables(*_tables(result))
    for path in filter(None, (None if piped else csv, plot)):
        log.info("Wrote %s", path)


COMMANDS = (predict,)
