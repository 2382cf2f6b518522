"""The incremental model, and each of its tasks as an ordinary model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, Self

import numpy as np
import safetensors.torch

from har_cli.artifacts import Artifact, Draft, add_task, one_task, tasks_of
from har_cli.data.signal import plausibility
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.models.base import Fit, Job, Model
from har_cli.models.ikan.bands import FixedGrid, GrowingGrid
from har_cli.models.ikan.baselines import Ewc, Replay
from har_cli.models.ikan.classifier import Classifier
from har_cli.models.ikan.encoder import Encoder, Examples
from har_cli.models.ikan.options import PRESETS, IncrementalOptions
from har_cli.models.training import evaluate, repeatable
from har_cli.program.operator import Operator
from har_cli.program.scales import Units

_CLASSIFIER = "classifier.safetensors"
_LEVELS, _LEVEL_SAMPLES = 1001, 50_000


def classifier_for(options: IncrementalOptions) -> Classifier:
    """One that has learned nothing."""
    edges = FixedGrid if options.grid else GrowingGrid
    kinds: dict[str, Any] = {"ikan": edges, "ewc": Ewc, "replay": Replay}
    return kinds[options.method](options)


def _stored_classifier(artifact: Artifact) -> Classifier:
    arrays = safetensors.torch.load(artifact.read(_CLASSIFIER))
    return replace(classifier_for(IncrementalOptions(**artifact.info["settings"])), arrays=arrays)


@dataclass(frozen=True)
class Task:
    name: str
    encoder: Encoder
    # Each channel's quantiles over the training windows, [1, quantile, channel]. They hold no motion, and are
    # all that `quantize` needs once the windows have gone.
    levels: np.ndarray
    about: Mapping[str, Any]  # `signal` and `split_by`, as every model records them

    @classmethod
    def of(cls, name: str, encoder: Encoder, train: Windows) -> Task:
        samples = train.x.reshape(-1, train.x.shape[2])
        levels = np.quantile(
            samples[:: len(samples) // _LEVEL_SAMPLES + 1], np.linspace(0, 1, _LEVELS), axis=0
        )
        levels[0], levels[-1] = train.x.min(axis=0).min(axis=0), train.x.max(axis=0).max(axis=0)
        about = {"signal": plausibility.describe(train.x, train.recipe), "split_by": train.split_by}
        return cls(name, encoder, levels[None].astype(np.float32), about)


class TaskModel(Model):
    """One task: its encoder, and the shared classifier as that task sees it."""

    name = "ikan"
    Options = IncrementalOptions
    presets = PRESETS

    def __init__(self, number: int, encoder: Encoder, classifier: Classifier) -> None:
        self.number, self.encoder, self.classifier = number, encoder, classifier
        self.recipe, self.classes = encoder.alone.recipe, encoder.alone.classes

    @classmethod
    def fit(cls, job: Job, options: Any) -> Fit:
        raise HarError("An ikan model learns its data sets in turn. Run `har incremental WINDOWS...`.")

    def classify(self, z: np.ndarray) -> np.ndarray:
        """The encoder's features to class scores."""
        return evaluate(partial(self.classifier.scores, self.number, self.encoder), z)

    def scores(self, x: np.ndarray) -> np.ndarray:
        return self.classify(self.encoder.features(x))

    @property
    def parameters(self) -> int:
        return self.encoder.parameters + self.classifier.parameters

    def save(self, draft: Draft) -> None:
        """The classifier is the whole model's to save."""
        draft.info["number"] = self.number
        self.encoder.save(draft)

    @classmethod
    def load(cls, artifact: Artifact) -> Self:
        task = one_task(artifact)
        return cls(task.info["number"], Encoder.load(task), _stored_classifier(task))

    def lower(self, units: Units, calibration: np.ndarray) -> list[Operator]:
        operators = self.encoder.lower(units)
        with repeatable():
            return [*operators, *self.classifier.lower(self.number, self.encoder, operators[-1].name)]


@dataclass(frozen=True)
class IncrementalModel:
    classifier: Classifier
    tasks: tuple[Task, ...] = ()

    @property
    def options(self) -> IncrementalOptions:
        return self.classifier.options

    @property
    def names(self) -> list[str]:
        return [task.name for task in self.tasks]

    @property
    def parameters(self) -> int:
        return self.classifier.parameters + sum(task.encoder.parameters for task in self.tasks)

    def __getitem__(self, name: str) -> TaskModel:
        number = self.names.index(name)
        return TaskModel(number, self.tasks[number].encoder, self.classifier)

    @property
    def first_labels(self) -> list[int]:
        """The global label of each task's first class.

        On a fixed grid they follow eq. 1, C_global = T_id × N + C_local, where N is the most classes that a
        task has: one with more renumbers the others. Otherwise they are running totals, which never change.
        """
        classes = [task.encoder.classes for task in self.tasks]
        if self.options.grid:
            return [number * max(classes) for number in range(len(classes))]
        return list(accumulate(classes, initial=0))[:-1]

    def labels(self, windows: Windows, task: str | None = None) -> np.ndarray:
        """Each window's global label. Unless it is named, the task is identified from the windows' shape."""
        from har_cli.data.identify import task_of_windows  # it brings the readers, which are slow to import

        name = task or task_of_windows(windows.recipe, {name: self[name].recipe for name in self.names})
        return self.first_labels[self[name].number] + self[name].scores(windows.x).argmax(axis=1)

    def learned(self, task: Task, examples: Examples, seed: int) -> IncrementalModel:
        """A copy that has learned one more task: step two, with its encoder frozen."""
        with repeatable(seed):
            classifier = self.classifier.learned(len(self.tasks), task.encoder, examples)
        return IncrementalModel(classifier, (*self.tasks, task))

    def store(self, draft: Draft) -> list[Draft]:
        """Returns each task's part of the draft."""
        draft.info.update(family=TaskModel.name, settings=self.options.model_dump())
        arrays = {name: array.contiguous() for name, array in self.classifier.arrays.items()}
        (draft.path / _CLASSIFIER).write_bytes(safetensors.torch.save(arrays))
        parts = [add_task(draft, name) for name in self.names]
        for task, part, first_label in zip(self.tasks, parts, self.first_labels, strict=True):
            self[task.name].store(part)
            part.info.update(task.about, first_label=first_label)
            part.save_array("levels", task.levels)
        return parts

    @classmethod
    def load(cls, artifact: Artifact) -> IncrementalModel:
        tasks = [
            Task(
                task.info["task"],
                Encoder.load(task),
                task.array("levels"),
                {key: task.info[key] for key in ("signal", "split_by")},
            )
            for task in tasks_of(artifact)
        ]
        return cls(_stored_classifier(artifact), tuple(tasks))
