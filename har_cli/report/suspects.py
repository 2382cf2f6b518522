"""Suspect labels: the stretches of recordings that a model most confidently contradicts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from har_cli import models
from har_cli.artifacts import Artifact, Task
from har_cli.artifacts.kinds import ModelTask
from har_cli.data.windows import SPLITS, Windows
from har_cli.feedback import progress
from har_cli.models.base import only
from har_cli.report.blocks import Section, Table
from har_cli.report.formatting import clock, percent

_MOST_SUSPECTS = 20
_LEAST_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Suspect:
    file: str  # windows that name no files give "stretch N"
    start_s: float
    end_s: float
    subject: str
    split: str
    label: str
    predicted: str
    confidence: float  # in `predicted`, averaged over the windows
    windows: int
    task: str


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


def find(task: Task[ModelTask], recorded: Artifact) -> list[Suspect]:
    """Over all the splits of the windows that a model's `task` learned from."""
    # A zero-shot model's mistakes on classes that it was never shown say nothing about the labels.
    trained = task.info.cosine.trained if task.info.cosine else task.info.classes
    with progress("Checking the labels"):
        model, everything = models.load(task), Windows.load(recorded).select(task.info.recipe.names)
        windows = only(everything, trained)
        if task.info.folds:
            scores = task.array("fold_scores")[np.isin(everything.classes, trained)[everything.y]]
        else:
            scores = model.class_scores(windows.x)
    logits = scores[:, [model.classes.index(name) for name in trained]] / model.temperature
    return contradicted(windows, softmax(logits, axis=1), task.name)


def section(task: Task, found: list[Suspect]) -> Section:
    source = "Each answer comes from the fold that held the window out."
    if not task.info.folds:
        source = "A model can learn a wrong label in its training split; “har train --folds” finds those too."
    if not found:
        return Section(f"The model confidently contradicts no label. {source}")
    rows = [
        (
            s.file,
            clock(s.start_s),
            clock(s.end_s),
            s.subject,
            s.split,
            s.label,
            s.predicted,
            percent(s.confidence),
        )
        for s in found
    ]
    columns = "File", "From, min:s", "To", "Person", "Split", "Labelled", "The model says", "Confidence"
    table = Table("The surest and longest first", columns, rows, (0, 3, 4, 5, 6), wide=True)
    lead = "The model confidently contradicts these labels. Either may be wrong, so check the recordings."
    return Section(f"{lead} {source}", [table])
