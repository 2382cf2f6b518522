"""`har predict`: a model's or a program's answers over a recording of any length."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np

from har_cli import artifacts, files, metrics
from har_cli.artifacts import Artifact, Task
from har_cli.artifacts.kinds import TaskInfo
from har_cli.data.settings import ModelReading
from har_cli.data.signal.align import Stretch
from har_cli.data.signal.filters import GravitySplitter
from har_cli.data.signal.watch import watched
from har_cli.data.windows.continuous import PADDING
from har_cli.data.windows.segment import Slider, cut, majority
from har_cli.errors import HarError
from har_cli.events.detect import Detector, Event
from har_cli.events.recordings import ProgramStream, Scorer, stretches_for
from har_cli.events.timed import TimedEvent
from har_cli.feedback import log, progress
from har_cli.names import class_named
from har_cli.operators.reject import UNKNOWN
from har_cli.options import Option, Spread, checked
from har_cli.program import TaskProgram
from har_cli.report import timeline
from har_cli.report.timeline import Outline, Prediction
from har_cli.stages.identify import check_frame_is_known, task_for

_BATCH = 1024


class _Answered(NamedTuple):
    """For the windows that some samples completed."""

    labels: np.ndarray
    confidence: np.ndarray | None
    events: list[Event]


@dataclass(frozen=True)
class Predicted:
    predictions: list[Prediction]  # One for each window, in order of time within each recording.
    classes: tuple[str, ...]  # The model's classes.
    task: str | None  # The task that was used, in a model from `har incremental`.
    first_label: int | None  # In such a task, a class's global label is this plus its place in `classes`.
    event_classes: tuple[str, ...] = ()  # The classes that are events.
    event_scores: dict[str, Any] | None = None  # if the recording has labels: see `events.recordings`
    # The number of windows that the recording's labels give to one of the model's activities.
    labelled: int = 0
    accuracy: float | None = None  # The share of those whose answer agrees. `unknown` counts as wrong.
    macro_f1: float | None = None  # The macro F1 on those windows.
    per_class: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def events(self) -> list[TimedEvent]:
        return [prediction.event for prediction in self.predictions if prediction.event]

    @property
    def unknown_share(self) -> float:
        return sum(prediction.label == UNKNOWN for prediction in self.predictions) / len(self.predictions)


class _Program:
    def __init__(self, task: Task) -> None:
        self._program, self.samples, self.clipped = TaskProgram.load(task), 0, 0
        self.label_names = self._program.label_names

    def start(self) -> Callable[[np.ndarray], _Answered]:
        def push(samples: np.ndarray) -> _Answered:
            counts = self._program.units.counts(samples)
            self.samples += len(counts)
            self.clipped += len(np.unique(np.nonzero((counts == -32768) | (counts == 32767))[0]))
            answers, events = stream.push(counts)
            return _Answered(answers.labels, answers.confidence, events)

        stream = ProgramStream(self._program)
        return push


class _Model:
    samples = clipped = 0

    def __init__(self, task: Task) -> None:
        from har_cli import models

        self._model = models.load(task)
        self.label_names = self._model.label_names

    def start(self) -> Callable[[np.ndarray], _Answered]:
        def push(samples: np.ndarray) -> _Answered:
            channels, starts = slider.push(gravity.push(samples))
            batches = (
                cut(channels, starts[i : i + _BATCH], recipe.window) for i in range(0, len(starts), _BATCH)
            )
            if not (parts := [answer(batch) for batch in batches]):
                return _Answered(starts, None, [])
            scores, labels, confidence = zip(*parts, strict=True)
            return _Answered(
                np.concatenate(labels),
                None if confidence[0] is None else np.concatenate(confidence),
                detector.push(np.concatenate(scores)) if detector else [],
            )

        recipe, answer, detector = self._model.recipe, self._model.start(), Detector.of(self._model)
        slider, gravity = Slider(recipe), GravitySplitter(recipe)
        return push


def _predictions(
    stretches: Iterator[Stretch], task: TaskInfo, runner: _Program | _Model, scorer: Scorer | None
) -> Iterator[Prediction]:
    recipe, names = task.recipe, runner.label_names
    truths: dict[str | None, int] = {None: -1}  # the recordings' labels, as the model spells them
    for stretch in stretches:
        if not stretch.continues:
            push, slider, start_s, done = runner.start(), Slider(recipe), stretch.start_s, 0
        answered = push(stretch.samples)
        if scorer:
            scorer.add(stretch, answered.events)
        codes = [
            truths.setdefault(class_named(name, names) or name, len(truths) - 1) for name in stretch.classes
        ]
        labels, starts = slider.push(np.array([*codes, PADDING, -1, -1], np.int32)[stretch.labels])
        truth, spelled = majority(labels.clip(min=-1), starts, recipe.window)[0], list(truths)
        is_recorded = labels[starts + recipe.window // 2] != PADDING
        firsts = (done + np.arange(len(starts))) * recipe.stride
        times = np.round(start_s + np.column_stack([firsts, firsts + recipe.window]) / recipe.rate_hz, 6)
        events = {
            event.fired - recipe.window: TimedEvent(
                round(start_s + event.sample / recipe.rate_hz, 6), names[event.label], event.confidence
            )
            for event in answered.events
        }
        for place, (first, (start, end)) in enumerate(zip(firsts.tolist(), times.tolist(), strict=True)):
            if is_recorded[place] or first in events:
                label, true = names[answered.labels[place]], spelled[truth[place] + 1]
                confidence = None if answered.confidence is None else float(answered.confidence[place])
                yield Prediction(stretch.recording, start, end, label, true, confidence, events.get(first))
        done += len(starts)


def _agreement(predictions: list[Prediction], classes: Sequence[str]) -> dict[str, Any]:
    """On the windows of these classes. Any other answer, such as `unknown`, is wrong."""
    if not (scored := [p for p in predictions if p.truth in classes]):
        return {}
    names = list(dict.fromkeys([*classes, *(p.label for p in scored)]))
    truth, said = np.array([(names.index(p.truth or ""), names.index(p.label)) for p in scored]).T
    scores = metrics.evaluate(truth, said, names, np.zeros(len(truth), int), [""])
    per_class = {name: scores["per_class"][name] for name in classes}
    return {
        "labelled": len(truth),
        "per_class": per_class,
        **{k: scores[k] for k in ("accuracy", "macro_f1")},
    }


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
    task: Annotated[
        str | None,
        Option(
            "The task to use, in a model from `har incremental`. Default: the only task that fits the "
            "recording's channels and rate."
        ),
    ] = None,
    csv: Annotated[
        Path | None,
        Option(
            "Write a table with a row for each window: start_s, end_s, label and confidence, and for a "
            "model with events also event, event_time_s and event_confidence. A label that a spreadsheet "
            "would run as a formula gets an apostrophe before it. Give - for standard output.",
            "FILE",
        ),
    ] = None,
    plot: Annotated[Path | None, Option("Draw the timeline in this .png, .svg or .pdf file.", "FILE")] = None,
    check_sensor: Annotated[
        bool,
        Option(
            "Go on even if a sensor seems dead, frozen, or worn another way round than in training.",
            flag="--no-sensor-check",
        ),
    ] = True,
    **reading: Annotated[Any, Spread(ModelReading, exclude=("split_column",))],
) -> Predicted:
    """Classify each window of a file or folder of recordings. A program gives the chip's own answers.

    `reading` are the fields of `har_cli.data.settings.ModelReading`. `csv` and `plot` are files to write.
    Among an incremental model's tasks it takes `task`, or else the one that the recording is for.
    """
    how, path = ModelReading.parse(reading), Path(recording)
    if plot and plot.suffix.lower() not in timeline.PLOT_FORMATS:
        raise HarError(
            f"--plot {plot}: the file's name must end in one of {', '.join(timeline.PLOT_FORMATS)}."
        )
    if csv and files.is_inside(csv, path):
        fate = "overwritten" if csv.exists() else "read as a recording next time"
        raise HarError(f"{csv} is among the recordings, and would be {fate}. Name a file elsewhere.")
    table = csv and files.OutputFile(csv, "a table of predictions")
    picture = plot and files.OutputFile(plot, "a timeline plot")
    artifact = _find(None if model is None else Path(model))
    chosen = task_for(artifacts.tasks_of(artifact, [task] if task else None), path, how, how.mapping)
    check_frame_is_known(artifact, chosen, path, how)
    runner, info = _Model(chosen) if artifact.kind == "model" else _Program(chosen), chosen.info
    scorer, events = (Scorer(info, path), info.events.classes) if info.events else (None, ())
    outlines: list[Outline] = []

    def stretches() -> Iterator[Stretch]:
        found = stretches_for(path, info, how)
        for stretch in watched(found, info, str(path)) if check_sensor else found:
            if picture:
                outlines.append(Outline.of(stretch, info))
            yield stretch

    with progress("Predicting"):
        predictions = list(_predictions(stretches(), info, runner, scorer))
    if runner.clipped > 0.001 * runner.samples:
        share = 100 * runner.clipped / runner.samples
        log.warning(
            "%.1f%% of the samples are beyond the program's input range, and were clipped. If your sensor "
            "has a wider range, give it to `har quantize --input-scale`.",
            share,
        )
    if table:
        with table.writing() as draft:
            draft.write_text(timeline.as_csv(predictions, bool(events)), encoding="utf-8")
    if picture:
        if len({outline.recording for outline in outlines}) > timeline.MOST_PLOTTED:
            log.warning("The plot shows the first %d recordings.", timeline.MOST_PLOTTED)
        with picture.writing() as draft:
            timeline.plot(draft, predictions, outlines, info)
    name, first_label = (chosen.name, info.first_label) if chosen.name else (None, None)
    event_scores = scorer.scores() if scorer and scorer.has_labels else None
    agreement = _agreement(predictions, [each for each in info.classes if each not in events])
    return Predicted(predictions, info.classes, name, first_label, events, event_scores, **agreement)
