"""Suspect recordings: what reading found, and the labels that a model most confidently contradicts.

The model is run on the windows of all three splits. Contradicted windows that touch or overlap are joined
into a stretch, whose confidence is the mean of their softmax; it is not calibrated. A model can learn a
wrong label in its training split and then agree with it, so the answers of folds are used if there are any.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from har_cli import models
from har_cli.artifacts import Task
from har_cli.artifacts.kinds import ModelTask
from har_cli.data.windows import SPLITS, Windows
from har_cli.feedback import progress
from har_cli.models.base import only
from har_cli.report import outliers
from har_cli.report.blocks import Section, Table
from har_cli.report.formatting import clock, first_few, listing, percent, sentences
from har_cli.report.outliers import Outlier

_MOST_SUSPECTS = 20
_LEAST_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Suspect:
    file: str  # The recording. Windows of an older version give only its number.
    start_s: float  # Where the stretch begins, from the start of the recording.
    end_s: float  # Where it ends.
    subject: str  # The person.
    split: str  # It is train, val or test.
    label: str  # The recording's own label.
    predicted: str  # The class that the model gives instead.
    confidence: float  # The model's belief in that class, averaged over the windows.
    windows: int  # The number of windows in the stretch.
    task: str  # The task of an incremental model.


def _stretches(windows: Windows, chosen: np.ndarray) -> list[np.ndarray]:
    """The indices `chosen`, in groups of windows that touch or overlap and have one label and split."""
    order = chosen[np.lexsort((windows.start[chosen], windows.recording[chosen]))]
    apart = np.diff(windows.start[order]) > max(windows.recipe.window, windows.recipe.stride)
    for values in (windows.recording, windows.y, windows.split):
        apart |= np.diff(values[order]) != 0
    return np.split(order, np.flatnonzero(apart) + 1) if len(order) else []


def contradicted(windows: Windows, probabilities: np.ndarray, task: str = "") -> list[Suspect]:
    """The most suspect first. `probabilities` is [window, class]."""
    recipe, ranked = windows.recipe, []
    for stretch in _stretches(windows, np.flatnonzero(probabilities.argmax(axis=1) != windows.y)):
        first, mean = int(stretch[0]), probabilities[stretch].mean(axis=0)
        label, answer = windows.y[first], mean.argmax()
        if answer == label or mean[answer] < _LEAST_CONFIDENCE:
            continue
        samples = int(windows.start[stretch[-1]] - windows.start[first]) + recipe.window
        file, start_s = windows.origin(first)
        suspect = Suspect(
            file=file,
            start_s=start_s,
            end_s=start_s + samples / recipe.rate_hz,
            subject=windows.subjects[windows.subject[first]],
            split=SPLITS[windows.split[first]],
            label=windows.classes[label],
            predicted=windows.classes[answer],
            confidence=float(mean[answer]),
            windows=len(stretch),
            task=task,
        )
        # Any model is sure and wrong on a stray window, so one alone counts half as much as a long stretch.
        ranked.append(((mean[answer] - mean[label]) * samples / (samples + recipe.window), suspect))
    return [suspect for _, suspect in sorted(ranked, key=lambda pair: -pair[0])[:_MOST_SUSPECTS]]


class Checked(NamedTuple):
    stretches: list[Suspect]
    outliers: list[Outlier]


def find(task: Task[ModelTask], recorded: Windows) -> Checked:
    """Over all the splits of the windows that a model's `task` learned from."""
    # A zero-shot model's mistakes on classes that it was never shown say nothing about the labels.
    trained = task.info.trained_classes
    with progress("Checking the labels"):
        model, everything = models.load(task), recorded.select(task.info.recipe.names)
        windows = only(everything, trained)
        if task.info.folds:
            scores = task.array("fold_scores")[np.isin(everything.classes, trained)[everything.y]]
        else:
            scores = model.class_scores(windows.x)
        logits = scores[:, [model.classes.index(name) for name in trained]] / model.temperature
        stretches = contradicted(windows, softmax(logits, axis=1), task.name)
        return Checked(stretches, outliers.find(windows, logits.argmax(axis=1), task.name))


def _named(outlier: Outlier) -> str:
    return f"person {outlier.name}" if outlier.kind == "person" else outlier.name


def _cause(outlier: Outlier) -> str:
    if outlier.axes:
        return f"The sensor seems turned. With --axes={outlier.axes} the motion fits the others' best."
    if outlier.looks_like:
        return f"It may be mislabelled: it says {outlier.labels[0]}, and looks like {outlier.looks_like}."
    return "The motion is unusual. Check the labels and how the sensor was worn."


def _outliers_table(found: Sequence[Outlier]) -> list[Table]:
    rows = [
        (
            each.name if each.kind == "recording" else "all of this person's",
            first_few(each.subjects),
            f"{each.windows:,}",
            percent(each.accuracy),
            percent(each.accuracy_elsewhere),
            _cause(each),
        )
        for each in found
    ]
    columns = "Recording", "Person", "Windows", "Right", "Right elsewhere", "Likely cause"
    note = (
        "“Right elsewhere” is the model's accuracy on the same labels in the rest of the data. The cause is "
        "a guess: the model may also be at fault, as with a new person who moves differently."
    )
    return listing("People and recordings that the model gets wrong", columns, rows, (0, 1, 5), note=note)


def _stretches_table(found: Sequence[Suspect]) -> list[Table]:
    rows = [
        (
            s.file,
            s.subject,
            s.split,
            clock(s.start_s),
            clock(s.end_s),
            s.label,
            s.predicted,
            percent(s.confidence),
        )
        for s in found
    ]
    columns = "Recording", "Person", "Split", "From", "To", "Labelled", "The model says", "Confidence"
    note = (
        f"These are up to {_MOST_SUSPECTS} stretches, the longest and most confident first. Either the label "
        "or the model may be wrong. Times count from the start of the recording, in minutes and seconds."
    )
    return listing("Labels that the model contradicts", columns, rows, (0, 1, 2, 5, 6), note=note)


def with_findings(read: Section, task: Task, found: Checked) -> Section:
    """The section on what reading found, and before it what the model of `task` found."""
    concerns = list(read.concerns)
    if found.outliers:
        concerns.insert(
            0,
            f"The model does far worse on {first_few(list(map(_named, found.outliers)))} than on the same "
            "labels elsewhere. Check for a wrong label or a turned sensor.",
        )
    lead = sentences(
        read.lead,
        "The model's answers were compared with the labels, using the fold that held each window out."
        if task.info.folds
        else "The model's answers were compared with the labels in every split. A model can learn a wrong "
        "label in its training split, so use “har train --folds” to check those well.",
        "" if found.outliers else "The model contradicts no person or recording throughout.",
    )
    blocks = [*_outliers_table(found.outliers), *read.blocks, *_stretches_table(found.stretches)]
    return replace(read, lead=lead, blocks=blocks, concerns=concerns)
