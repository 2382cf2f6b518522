"""`har predict`."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from rich.console import RenderableType

from har_cli.cli import output, scores
from har_cli.cli.command import Json, command
from har_cli.data.sources.folders import is_artifact
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.options import Argument
from har_cli.report.timeline import as_csv, bouts
from har_cli.stages.predict import Predicted, predict

_MOST_ROWS = 200
_PATHS = "A model or program (by default the last written here) or firmware, and a file or folder."


def _tables(result: Predicted) -> Iterator[RenderableType]:
    merged = bouts(result.predictions)
    for name, theirs in groupby(merged[:_MOST_ROWS], key=lambda pair: pair[0].recording):
        rows = [(f"{bout.start_s:.2f}", f"{bout.end_s:.2f}", bout.label, count) for bout, count in theirs]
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
        by_class = scores.by_class(vars(result))
        by_class.title = "Agreement by class"
        yield by_class
        yield (
            f"{output.percent(result.accuracy)} agree with the recording's own labels, of the "
            f"{result.labelled:,} windows that are mostly one of the model's classes. "
            f"Macro F1 is {output.percent(result.macro_f1 or 0)}."
        )


def _as_json(result: Predicted) -> dict[str, Any]:
    keys = ["start_s", "end_s", "label"]
    if result.predictions[0].recording != result.predictions[-1].recording:
        keys.append("recording")
    windows = [{key: getattr(prediction, key) for key in keys} for prediction in result.predictions]
    if result.first_label is not None:
        for window in windows:
            window["global_label"] = result.first_label + result.classes.index(window["label"])
    return vars(result) | {"predictions": windows}


@command(predict)
def predict_command(
    paths: Annotated[Sequence[Path], Argument(_PATHS, "[MODEL|PROGRAM] RECORDING")],
    as_json: Json = False,
    **given: Any,
) -> None:
    if len(paths) > 2 or is_artifact(paths[-1]):
        raise HarError(
            "Give a model and then one recording, or one folder of them: har predict MODEL RECORDING."
        )
    if piped := given.get("csv") == Path("-"):
        del given["csv"]
    if piped and as_json:
        raise HarError("--csv - and --json both want standard output. Give --csv a file.")
    result = predict(paths[0] if len(paths) == 2 else None, paths[-1], **given)
    if piped:
        table = as_csv(result.predictions)
        print("\n".join(map(output.printable, table.split("\n"))) if sys.stdout.isatty() else table, end="")
    elif as_json:
        output.print_json(_as_json(result))
    else:
        output.print_tables(*_tables(result))
    for path in filter(None, map(given.get, ("csv", "plot"))):
        log.info("Wrote %s", path)
