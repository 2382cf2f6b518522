"""`har predict`: a model's or a program's answers over a recording of any length."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from har_cli import artifacts, files, metrics
from har_cli.artifacts import Artifact, Task
from har_cli.data.conform import stream_for
from har_cli.data.settings import ModelReading
from har_cli.data.signal.align import Stretch
from har_cli.data.signal.filters import GravitySplitter
from har_cli.data.windows.segment import Slider, cut, majority
from har_cli.errors import HarError
from har_cli.feedback import log, progress
from har_cli.names import class_named
from har_cli.options import Option, Spread, checked
from har_cli.report import timeline
from har_cli.report.timeline import Outline, Prediction
from har_cli.stages.identify import task_for

_BATCH = 1024
Classifier = Callable[
    [np.ndarray], np.ndarray
]  # a stretch's next samples to the classes of the windows completed


@dataclass(frozen=True)
class Predicted:
    predictions: list[Prediction]  # one a window, in time order within each recording
    classes: tuple[str, ...]
    task: str | None  # of an incremental model
    first_label: int | None  # for such a task, a class's global label is this plus its place in `classes`
    labelled: int = 0  # windows that the recording's own labels give mostly to one of the model's classes
    accuracy: float | None = None  # on those, scored as `train` scores
    macro_f1: float | None = None
    per_class: dict[str, dict[str, float]] = field(default_factory=dict)


class _Program:
    def __init__(self, task: Task) -> None:
        from har_cli.program import TaskProgram

        self._program, self.samples, self.clipped = TaskProgram.load(task), 0, 0
        self.classes = self._program.classes

    def start(self) -> Classifier:
        def classify(samples: np.ndarray) -> np.ndarray:
            counts = self._program.units.counts(samples)
            self.samples += len(counts)
            self.clipped += len(np.unique(np.nonzero((counts == -32768) | (counts == 32767))[0]))
            return self._program.labels(stream.push(counts))

        stream = self._program.start()
        return classify


class _Model:
    samples = clipped = 0

    def __init__(self, task: Task) -> None:
        from har_cli import models

        self._model = models.load(task)
        self.classes = self._model.classes

    def start(self) -> Classifier:
        def classify(samples: np.ndarray) -> np.ndarray:
            channels, starts = slider.push(gravity.push(samples))
            batches = (
                cut(channels, starts[i : i + _BATCH], recipe.window) for i in range(0, len(starts), _BATCH)
            )
            return np.concatenate(
                [starts[:0], *(self._model.scores(batch).argmax(axis=1) for batch in batches)]
            )

        recipe = self._model.recipe
        slider, gravity = Slider(recipe), GravitySplitter(recipe)
        return classify


def _predictions(stretches: Iterator[Stretch], task: Task, runner: _Program | _Model) -> Iterator[Prediction]:
    recipe, classes = task.info.recipe, runner.classes
    truths: dict[str | None, int] = {None: -1}  # the recordings' labels, as the model spells them
    for stretch in stretches:
        if not stretch.continues:
            classify, slider, start_s, done = runner.start(), Slider(recipe), stretch.start_s, 0
        codes = [
            truths.setdefault(class_named(name, classes) or name, len(truths) - 1) for name in stretch.classes
        ]
        truth, _ = majority(*slider.push(np.array([*codes, -1], np.int32)[stretch.labels]), recipe.window)
        starts, names = (
            start_s + (done + np.arange(len(truth))) * recipe.stride / recipe.rate_hz,
            list(truths),
        )
        times = np.round([starts, starts + recipe.window / recipe.rate_hz], 6).tolist()
        for start, end, said, true in zip(
            *times, classify(stretch.samples).tolist(), truth.tolist(), strict=True
        ):
            yield Prediction(stretch.recording, start, end, classes[said], names[true + 1])
        done += len(truth)


def _agreement(predictions: list[Prediction], classes: tuple[str, ...]) -> dict[str, Any]:
    index: dict[str | None, int] = {name: place for place, name in enumerate(classes)}
    if not (pairs := [(index[p.truth], index[p.label]) for p in predictions if p.truth in index]):
        return {}
    truth, said = np.array(pairs).T
    scores = metrics.evaluate(truth, said, classes, np.zeros(len(truth), int), [""])
    return {"labelled": len(truth), **{key: scores[key] for key in ("accuracy", "macro_f1", "per_class")}}


def _find(model: Path | None) -> Artifact:
    """Firmware serves only when it is named: a library, a graph or a capture image holds no program."""
    if model is None:
        return artifacts.find(None, "program", "model")
    artifact = artifacts.read(model, "program", "model", "firmware")
    if artifact.kind == "firmware" and not (artifact.info.image and artifact.info.tasks):
        raise HarError(
            f"{model} is an export that holds no program to predict with. Name a program or model."
        )
    return artifact


@checked
def predict(
    model: str | Path | None,
    recording: str | Path,
    *,
    task: Annotated[str | None, Option("An incremental model's task. Default: by the input.")] = None,
    csv: Annotated[Path | None, Option("Write a row a window here; - is standard output.", "FILE")] = None,
    plot: Annotated[Path | None, Option("Draw the timeline: .png, .svg or .pdf.", "FILE")] = None,
    **reading: Annotated[Any, Spread(ModelReading, exclude=("split_column",))],
) -> Predicted:
    """Classify each window of a file or folder of recordings. A program gives the chip's own answers.

    `reading` are the fields of `har_cli.data.settings.ModelReading`. `csv` and `plot` are files to write.
    Among an incremental model's tasks it takes `task`, or else the one that the recording is for.
    """
    how, path = ModelReading.parse(reading), Path(recording)
    if plot and plot.suffix.lower() not in timeline.PLOT_FORMATS:
        raise HarError(f"--plot {plot}: end its name in {', '.join(timeline.PLOT_FORMATS)}.")
    if csv and files.is_inside(csv, path):
        fate = "overwritten" if csv.exists() else "taken for one next time"
        raise HarError(f"{csv} is among the recordings, and would be {fate}. Name a file elsewhere.")
    table = csv and files.OutputFile(csv, "a table of predictions")
    picture = plot and files.OutputFile(plot, "a timeline plot")
    artifact = _find(None if model is None else Path(model))
    chosen = task_for(artifacts.tasks_of(artifact, [task] if task else None), path, how, how.mapping)
    runner, recipe = _Model(chosen) if artifact.kind == "model" else _Program(chosen), chosen.info.recipe
    outlines: list[Outline] = []

    def stretches() -> Iterator[Stretch]:
        for stretch in stream_for(
            path, recipe, how, chosen.info.signal if how.check_units else None, how.mapping
        ):
            if picture:
                outlines.append(Outline.of(stretch, recipe.rate_hz))
            yield stretch

    with progress("Predicting"):
        predictions = list(_predictions(stretches(), chosen, runner))
    if runner.clipped > 0.001 * runner.samples:
        share = 100 * runner.clipped / runner.samples
        log.warning("%.1f%% of the samples are past the program's input range, and were clipped.", share)
    if table:
        with table.writing() as draft:
            draft.write_text(timeline.as_csv(predictions), encoding="utf-8")
    if picture:
        if len({outline.recording for outline in outlines}) > timeline.MOST_PLOTTED:
            log.warning("The plot shows the first %d recordings.", timeline.MOST_PLOTTED)
        with picture.writing() as draft:
            timeline.plot(draft, predictions, outlines, recipe, runner.classes)
    whose = (chosen.name, chosen.info.first_label) if chosen.name else (None, None)
    return Predicted(predictions, runner.classes, *whose, **_agreement(predictions, runner.classes))
