"""`har predict`: a model's or a program's answers over a recording."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from har_cli import artifacts, files
from har_cli.artifacts import Artifact
from har_cli.data import timeline
from har_cli.data.conform import read_for
from har_cli.data.settings import Reading
from har_cli.data.signal import filters
from har_cli.data.signal.align import Stretch
from har_cli.data.timeline import Prediction
from har_cli.data.windows.segment import cut, majority, window_starts
from har_cli.errors import HarError
from har_cli.feedback import log, progress
from har_cli.names import class_named
from har_cli.recipe import Recipe
from har_cli.stages.identify import task_for

_BATCH = 1024


@dataclass(frozen=True)
class Predicted:
    predictions: list[Prediction]  # one a window, in time order within each recording
    classes: tuple[str, ...]
    labelled: int  # windows that lie wholly inside one of the model's classes, by the recording's own labels
    accuracy: float | None  # on those
    task: str | None = None  # of an incremental model
    first_label: int | None = None  # a class's global label is this plus its place in `classes`


@dataclass(frozen=True)
class _Classifier:
    recipe: Recipe
    classes: tuple[str, ...]
    labels: Callable[[np.ndarray], np.ndarray]  # from one stretch's samples, a class index for each window
    counts: Callable[[np.ndarray], np.ndarray] | None = None  # a program's, before they saturate


def _classifier(artifact: Artifact) -> _Classifier:
    if artifact.kind != "model":
        from har_cli.program import Program

        program = Program.load(artifact)
        counts = program.units.real_counts
        return _Classifier(program.recipe, program.classes, lambda x: program.stream(x).labels, counts)

    from har_cli import models

    model = models.load(artifact)

    def labels(samples: np.ndarray) -> np.ndarray:
        channels, starts = filters.derive(samples, model.recipe), window_starts(len(samples), model.recipe)
        batches = (
            cut(channels, starts[i : i + _BATCH], model.recipe.window) for i in range(0, len(starts), _BATCH)
        )
        return np.concatenate([model.scores(batch).argmax(axis=1) for batch in batches])

    return _Classifier(model.recipe, model.classes, labels)


def _predictions(stretch: Stretch, classifier: _Classifier) -> list[Prediction]:
    recipe, names = classifier.recipe, classifier.classes
    starts = window_starts(len(stretch.samples), recipe)
    truths = [class_named(name, names) or name for name in stretch.classes]
    truth, share = majority(stretch.labels, starts, recipe.window)
    times = np.round(stretch.start_s + np.stack([starts, starts + recipe.window], axis=1) / recipe.rate_hz, 6)
    rows = (
        times.tolist(),
        classifier.labels(stretch.samples).tolist(),
        np.where(share == 1, truth, -1).tolist(),
    )
    return [
        Prediction(stretch.recording, start, end, names[said], truths[true] if true >= 0 else None)
        for (start, end), said, true in zip(*rows, strict=True)
    ]


def _find(model: Path | None) -> Artifact:
    """Firmware serves only when it is named: a library, a graph or a capture image holds no program."""
    if model is None:
        return artifacts.find(None, "program", "model")
    artifact = artifacts.read(model, "program", "model", "firmware")
    if artifact.kind == "firmware" and not ("image" in artifact.info and artifact.info["model_hash"]):
        raise HarError(
            f"{model} is an export that holds no program to predict with. Name a program or model."
        )
    return artifact


def _check_outputs(recording: Path, csv: Path | None, plot: Path | None) -> None:
    if plot and plot.suffix.lower() not in timeline.PLOT_FORMATS:
        raise HarError(f"--plot {plot}: end its name in {', '.join(timeline.PLOT_FORMATS)}.")
    if csv and files.is_inside(csv, recording):
        fate = "overwritten" if csv.exists() else "taken for one next time"
        raise HarError(f"{csv} is among the recordings, and would be {fate}. Name a file elsewhere.")
    for path in filter(None, (csv, plot)):
        if not path.parent.is_dir():
            raise HarError(f"{path.parent} is not a folder, so {path.name} cannot go there. Make it first.")


def predict(
    model: Path | None,
    recording: Path,
    *,
    task: str | None = None,
    mapping: Mapping[str, str] | None = None,
    check_units: bool = True,
    csv: Path | None = None,
    plot: Path | None = None,
    **reading: Any,
) -> Predicted:
    """Classify each window of a file or folder of recordings. A program gives the chip's own answers.

    `reading` are the fields of `har_cli.data.settings.Reading`. `csv` and `plot` are files to write.
    Among an incremental model's tasks it takes `task`, or else the one that the recording is for.
    """
    artifact = _find(model)
    _check_outputs(recording, csv, plot)
    tasks = artifacts.tasks_of(artifact, [task] if task else None)
    artifact = task_for(tasks, recording, Reading.of(**reading), mapping)
    classifier = _classifier(artifact)
    signal = artifact.info.get("signal") if check_units else None
    stretches = read_for(recording, classifier.recipe, Reading.of(**reading), signal, mapping)

    predictions, total = [], sum(len(stretch.samples) for stretch in stretches)
    with progress("Predicting", total) as advance:
        for stretch in stretches:
            predictions += _predictions(stretch, classifier)
            advance(len(stretch.samples))
    if counts := classifier.counts:
        clipped = sum(int((np.abs(counts(s.samples)) > 2**15).any(axis=1).sum()) for s in stretches)
        if clipped > 0.001 * total:
            log.warning(
                "%.1f%% of the samples are past the program's input range, and were clipped.",
                100 * clipped / total,
            )

    if csv:
        with files.replacing(csv) as draft:
            draft.write_text(timeline.as_csv(predictions), encoding="utf-8")
    if plot:
        if len({stretch.recording for stretch in stretches}) > timeline.MOST_PLOTTED:
            log.warning("The plot shows the first %d recordings.", timeline.MOST_PLOTTED)
        with files.replacing(plot) as draft:
            timeline.plot(draft, predictions, stretches, classifier.recipe, classifier.classes)
    hits = [p.label == p.truth for p in predictions if p.truth in classifier.classes]
    accuracy, whose = sum(hits) / len(hits) if hits else None, map(artifact.info.get, ("task", "first_label"))
    return Predicted(predictions, classifier.classes, len(hits), accuracy, *whose)
