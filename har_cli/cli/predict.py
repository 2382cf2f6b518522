"""`har predict`."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from statistics import fmean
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
_PATHS = (
    "The model, program or firmware, and then a recording or a folder of them. Default: the last model or "
    "program written from this folder."
)


def _activities(result: Predicted) -> Iterator[RenderableType]:
    merged, windows = bouts(result.predictions), iter(result.predictions)
    columns = ["From (s)", "To (s)", "Activity", "Windows"]
    if has_confidence := result.predictions[0].confidence is not None:
        columns.append("Confidence")
    for name, theirs in groupby(merged[:_MOST_ROWS], key=lambda pair: pair[0].recording):
        rows = []
        for bout, count in theirs:
            rows.append([f"{bout.start_s:.2f}", f"{bout.end_s:.2f}", bout.label, count])
            if has_confidence:
                rows[-1].append(f"{fmean(window.confidence or 0 for window in islice(windows, count)):.0%}")
        yield output.table(name, columns, rows, text=(2,))
    if len(merged) > _MOST_ROWS:
        yield f"… and {len(merged) - _MOST_ROWS:,} more bouts. --csv and --json give every window."

    seconds: dict[str, float] = defaultdict(float)
    for bout, _ in merged:
        seconds[bout.label] += bout.end_s - bout.start_s
    total = sum(seconds.values())
    longest_first = sorted(seconds.items(), key=lambda pair: -pair[1])
    shares = [(label, f"{time:,.1f}", f"{time / total:.1%}") for label, time in longest_first]
    yield output.table("Time in each activity", ["Activity", "Seconds", "Share"], shares)
    if result.accuracy is not None:
        by_class = scores.by_class(vars(result))
        by_class.title = "Agreement by class"
        yield by_class
        yield (
            f"{output.percent(result.accuracy)} agree with the recording's own labels. That counts the "
            f"{result.labelled:,} windows that are mostly one of the model's classes. Macro F1 is "
            f"{output.percent(result.macro_f1 or 0)}."
        )


def _events(result: Predicted) -> Iterator[RenderableType]:
    rows = [
        (p.recording, f"{p.event.time_s:.2f}", p.event.label, f"{p.event.confidence:.0%}")
        for p in result.predictions
        if p.event
    ]
    if rows and result.predictions[0].recording == result.predictions[-1].recording:
        columns = ["At (s)", "Event", "Confidence"]
        yield output.table(f"Events in {rows[0][0]}", columns, [row[1:] for row in rows[:_MOST_ROWS]], (1,))
    elif rows:
        columns = ["Recording", "At (s)", "Event", "Confidence"]
        yield output.table("Events", columns, rows[:_MOST_ROWS], (0, 2))
    else:
        yield "No event fired."
    if len(rows) > _MOST_ROWS:
        yield f"… and {len(rows) - _MOST_ROWS:,} more events. --csv and --json give every one."
    if found := result.event_scores:
        lines = [("Labelled events", f"{found['count']:,}")]
        if found["count"]:
            lines += [
                ("Recall", output.percent(found["recall"])),
                ("Precision", output.percent(found["precision"])),
                ("Events with repeated triggers", f"{found['repeats']:,}"),
            ]
        lines.append(("False triggers", f"{found['false_triggers']:,}"))
        if found["false_per_hour"] is not None:
            lines.append(("False triggers per hour (95% interval)", scores.false_triggers(found)))
        yield output.table("Against the recording's own labels", ["", ""], lines)


def _tables(result: Predicted) -> Iterator[RenderableType]:
    if not result.event_classes or len(result.classes) - len(result.event_classes) > 1:
        yield from _activities(result)
    if result.event_classes:
        yield from _events(result)


def _as_json(result: Predicted) -> dict[str, Any]:
    several = result.predictions[0].recording != result.predictions[-1].recording
    windows, events = [], []
    for p in result.predictions:
        where = {"recording": p.recording} if several else {}
        window = {"start_s": p.start_s, "end_s": p.end_s, "label": p.label, "confidence": p.confidence}
        if result.first_label is not None:
            is_class = p.label in result.classes
            window["global_label"] = result.first_label + result.classes.index(p.label) if is_class else None
        windows.append(window | where)
        if p.event:
            events.append(vars(p.event) | where)
    return vars(result) | {"predictions": windows, "events": events, "unknown_share": result.unknown_share}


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
        raise HarError(
            "--csv - and --json would both write to standard output. Give --csv the name of a file."
        )
    result = predict(paths[0] if len(paths) == 2 else None, paths[-1], **given)
    if piped:
        table = as_csv(result.predictions, bool(result.event_classes))
        print("\n".join(map(output.printable, table.split("\n"))) if sys.stdout.isatty() else table, end="")
    elif as_json:
        output.print_json(_as_json(result))
    else:
        output.print_tables(*_tables(result))
    for path in filter(None, map(given.get, ("csv", "plot"))):
        log.info("Wrote %s", path)
