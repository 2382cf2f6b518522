"""Recordings and people that a model gets wrong throughout, with the likely cause.

Each is compared with how the model does on the same labels elsewhere, so a hard class accuses nobody. The
cause is a guess. A sensor counts as turned if other axes make the motion far more like everyone else's, by
the test that `har predict` uses. A label counts as wrong if nearly every answer names one other class.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from har_cli.data.signal import wearing
from har_cli.data.signal.summary import spaced
from har_cli.data.windows import Windows
from har_cli.data.windows.continuous import NONE

_MOST = 20  # of each kind
_MOST_COMPARED = 2000  # windows of everyone else
_FEWEST = 4  # windows
# An outlier gets less than this share of the right answers that the others get. A turned sensor still
# gets some activities right, so the limit is higher for a person, who does several.
_LIMITS = {"recording": 1 / 2, "person": 2 / 3}
_NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Outlier:
    kind: str  # It is recording or person.
    name: str  # The recording's file, or the person.
    subjects: list[str]  # The people in it.
    windows: int  # The number of its windows that were compared.
    accuracy: float  # The share of them that the model gets right.
    accuracy_elsewhere: float  # The model's accuracy on the same labels in the rest of the data.
    labels: list[str]  # Its own labels.
    looks_like: str | None  # If it has one label, the class that nearly all its answers name instead.
    axes: str | None  # If its sensor seems turned, the `--axes` with which it moves most like the others.
    task: str  # The task of an incremental model.


def _accuracies(y: np.ndarray, right: np.ndarray, owner: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each owner: its windows of classes that others have too, its accuracy on them, and the others'."""
    counts, hits = np.zeros((2, owner.max() + 1, y.max() + 1))
    np.add.at(counts, (owner, y), 1)
    np.add.at(hits, (owner, y), right)
    others = counts.sum(axis=0) - counts
    expected = counts * (hits.sum(axis=0) - hits) / np.maximum(others, 1)
    windows, hits = ((each * (others > 0)).sum(axis=1) for each in (counts, hits))
    return windows, hits / np.maximum(windows, 1), expected.sum(axis=1) / np.maximum(windows, 1)


def _axes(windows: Windows, theirs: np.ndarray, others: np.ndarray) -> str | None:
    """The model may have learned their mounting too, so the typical motions are found without them."""
    channels = windows.recipe.channels
    typical = wearing.describe(windows.x[others[spaced(len(others), _MOST_COMPARED)]], channels)
    x = windows.x[theirs[spaced(len(theirs), wearing.MOST_JUDGED)]]
    return wearing.better_axes([wearing.Moments.of(x, channels)], channels, typical) if typical else None


def _owners(windows: Windows) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each kind of outlier, the names of its candidates, and the one that owns each window."""
    if windows.split_by in ("person", "group"):
        yield "person", np.array(windows.subjects), windows.subject
    if windows.files:
        names, of_stretch = np.unique(windows.files, return_inverse=True)
        yield "recording", names, of_stretch[windows.recording]


def find(windows: Windows, answers: np.ndarray, task: str = "") -> list[Outlier]:
    """People first, and the worst first. The recordings of a person who is listed are left out."""
    # Among events, the time between them would hide what the model does with the events themselves.
    judged = np.flatnonzero(
        np.array([not windows.events or name != NONE for name in windows.classes])[windows.y]
    )
    y, said, found = windows.y[judged], answers[judged], []
    accused = np.zeros(len(judged), bool)
    for kind, names, owners in _owners(windows):
        owner = owners[judged]
        counts, accuracy, elsewhere = _accuracies(y, said == y, owner)
        is_poor = (counts >= _FEWEST) & (accuracy < _LIMITS[kind] * elsewhere)
        poor = [k for k in np.flatnonzero(is_poor) if not accused[owner == k].all()]
        accused |= is_poor[owner]
        for k in sorted(poor, key=lambda k: accuracy[k] / elsewhere[k])[:_MOST]:
            theirs = judged[owner == k]
            labels, votes = np.unique(windows.y[theirs]), np.bincount(answers[theirs])
            is_one_class = len(labels) == 1 and votes.max() >= _NEARLY_ALL * votes.sum()
            outlier = Outlier(
                kind=kind,
                name=str(names[k]),
                subjects=[windows.subjects[each] for each in np.unique(windows.subject[theirs])],
                windows=int(counts[k]),
                accuracy=float(accuracy[k]),
                accuracy_elsewhere=float(elsewhere[k]),
                labels=[windows.classes[label] for label in labels],
                looks_like=windows.classes[votes.argmax()] if is_one_class else None,
                axes=_axes(windows, theirs, judged[~accused]),
                task=task,
            )
            found.append(outlier)
    return found
