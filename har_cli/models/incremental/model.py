"""A model of several tasks. Each task on its own is an ordinary `NeuralModel`.

A task answers among its own classes only, under every method. Its training does not depend on the tasks that
follow, so with the same seed, adding tasks one at a time gives the same weights as learning them in one
command.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from har_cli.artifacts import Artifact, Draft, tasks_of
from har_cli.artifacts.kinds.model import ModelInfo
from har_cli.data.signal import plausibility
from har_cli.data.windows import Windows
from har_cli.models.decision.fitting import temperature
from har_cli.models.heads.classifiers import classifier_for, load_classifier
from har_cli.models.heads.shared import Examples, SharedClassifier, SharedHead, Slot
from har_cli.models.incremental.options import ClassifierOptions, IncrementalOptions
from har_cli.models.neural import NeuralModel
from har_cli.models.training import evaluate

_LEVELS, _LEVEL_SAMPLES = 1001, 50_000


@dataclass(frozen=True)
class EncodedTask:
    """A task after step one of the two-step training (iKAN §4.3). Its encoder never changes again."""

    name: str
    alone: NeuralModel  # the encoder under the head that it was trained under
    # Each channel's quantiles over the training windows, [1, quantile, channel]. They hold no motion, and are
    # all that `quantize` needs once the windows have gone.
    levels: np.ndarray
    about: Mapping[str, Any]  # `signal` and the scores' caveats, as every model records them

    @classmethod
    def of(cls, name: str, alone: NeuralModel, train: Windows, caveats: Mapping[str, Any]) -> EncodedTask:
        samples = train.x.reshape(-1, train.x.shape[2])
        some = samples[:: len(samples) // _LEVEL_SAMPLES + 1]
        levels = np.quantile(some, np.linspace(0, 1, _LEVELS), axis=0)
        levels[0], levels[-1] = train.x.min(axis=0).min(axis=0), train.x.max(axis=0).max(axis=0)
        about = {"signal": plausibility.describe(train.x, train.recipe), **caveats}
        return cls(name, alone, levels[None].astype(np.float32), about)

    def slot(self, number: int) -> Slot:
        return Slot(number, self.alone.encoder.output_quantisation(), len(self.alone.classes))


@dataclass(frozen=True)
class IncrementalModel:
    options: IncrementalOptions
    classifier: SharedClassifier
    tasks: tuple[EncodedTask, ...] = ()

    @classmethod
    def start(cls, options: IncrementalOptions, earlier: IncrementalModel | None = None) -> IncrementalModel:
        """One that will learn with these `options`, and knows the tasks of `earlier` or none."""
        if earlier:
            return cls(options, classifier_for(options, earlier.classifier.arrays), earlier.tasks)
        return cls(options, classifier_for(options, {}))

    @property
    def names(self) -> list[str]:
        return [task.name for task in self.tasks]

    @property
    def parameters(self) -> int:
        return self.classifier.parameters + sum(task.alone.encoder.size for task in self.tasks)

    def __getitem__(self, name: str) -> NeuralModel:
        number = self.names.index(name)
        alone = self.tasks[number].alone
        model = alone.under(SharedHead(self.classifier, self.tasks[number].slot(number)), alone.decision)
        model.decider = alone.decider
        return model

    @property
    def first_labels(self) -> list[int]:
        """The global label of each task's first class.

        On a fixed grid they follow eq. 1, C_global = T_id × N + C_local, where N is the most classes that a
        task has: one with more renumbers the others. Otherwise they are running totals, which never change.
        """
        classes = [len(task.alone.classes) for task in self.tasks]
        if self.options.grid:
            return [number * max(classes) for number in range(len(classes))]
        return list(accumulate(classes, initial=0))[:-1]

    def labels(self, windows: Windows, task: str | None = None) -> np.ndarray:
        """Each window's global label. Unless it is named, the task is identified from the windows' shape."""
        from har_cli.data.identify import task_of_windows  # it brings the readers, which are slow to import

        name = task or task_of_windows(windows.recipe, {each.name: each.alone.recipe for each in self.tasks})
        return self.first_labels[self.names.index(name)] + self[name].scores(windows.x).argmax(axis=1)

    def learned(self, task: EncodedTask, examples: Examples) -> IncrementalModel:
        """A copy that has learned one more task: step two."""
        classifier = self.classifier.learned(task.slot(len(self.tasks)), examples)
        return IncrementalModel(self.options, classifier, (*self.tasks, task))

    def calibrated(self, val: Windows) -> IncrementalModel:
        """A copy whose newest task has its confidence fitted to the classifier. `val.x` holds its latents."""
        *earlier, task = self.tasks
        head, part = self[task.name].head, task.alone.decider
        assert part
        found = temperature(evaluate(head, val.x), val.y, head.temperature)
        alone = task.alone.deciding(replace(part, temperature=found), temperature=found)
        return replace(self, tasks=(*earlier, replace(task, alone=alone)))

    def store(self, draft: Draft, parts: Sequence[Draft]) -> None:
        """`parts` are the tasks' parts of the `draft`."""
        self.classifier.save(draft)
        classifier, tasks = self.options.model_dump(include=set(ClassifierOptions.model_fields)), []
        for task, part, first_label in zip(self.tasks, parts, self.first_labels, strict=True):
            fields = {"name": task.name, "first_label": first_label, "classifier": classifier, **task.about}
            tasks.append(task.alone.save_task(part, **fields))
            part.save_array("levels", task.levels)
        draft.info = ModelInfo(family="ikan", settings=self.options.model_dump(), tasks=tasks)

    @classmethod
    def load(cls, artifact: Artifact[ModelInfo]) -> IncrementalModel:
        stored, tasks = tasks_of(artifact), []
        for task in stored:
            model = NeuralModel.load(task)
            about = {"signal": task.info.signal, **task.info.score_caveats}
            alone = model.under(model.trained_head).with_stored_decision(task)
            tasks.append(EncodedTask(task.name, alone, task.array("levels"), about))
        options = IncrementalOptions.model_validate(artifact.info.settings)
        return cls(options, load_classifier(stored[0]), tuple(tasks))
