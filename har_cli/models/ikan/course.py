"""Learning tasks in order and scoring all of them after each; and the studies that repeat that.

Encoders are frozen, so every method and setting is run on the same features, computed once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from har_cli import metrics
from har_cli.artifacts import Artifact, Draft, tasks_of
from har_cli.data.windows import Windows
from har_cli.feedback import progress
from har_cli.models.base import Job
from har_cli.models.ikan import measures
from har_cli.models.ikan.encoder import Encoder, Examples
from har_cli.models.ikan.model import IncrementalModel, Task, classifier_for
from har_cli.models.ikan.options import IncrementalOptions
from har_cli.models.training import evaluate

# A tie goes to the first, which is the paper's choice.
SETTINGS: dict[str, tuple[str, tuple[float, ...]]] = {
    "ewc": ("ewc_lambda", (80, 10, 300, 1000)),
    "replay": ("memory", (200, 10, 800)),
}
STUDIED_GRIDS = range(5, 31)

Scores = dict[str, dict[str, Any]]  # `metrics.evaluate`'s, by split


@dataclass(frozen=True)
class Exam:
    """A task's validation and test windows, with each one's features [window, feature] in place of `x`."""

    splits: Mapping[str, Windows]

    @classmethod
    def of(cls, encoder: Encoder, windows: Windows) -> Exam:
        parts = {split: windows.part(split) for split in ("val", "test")}
        return cls({split: replace(part, x=encoder.features(part.x)) for split, part in parts.items()})

    def marks(self, classify: Callable[[np.ndarray], np.ndarray]) -> Scores:
        return {
            split: metrics.evaluate(w.y, classify(w.x).argmax(axis=1), w.classes, w.subject, w.subjects)
            for split, w in self.splits.items()
        }


@dataclass(frozen=True)
class Lesson:
    """A task after step one, ready for any classifier."""

    task: Task
    examples: Examples
    exam: Exam
    reference: float  # test weighted F1 of the encoder under its own head: a model trained on this task alone
    seed: int

    @classmethod
    def prepare(cls, name: str, job: Job, windows: Windows, options: IncrementalOptions) -> Lesson:
        encoder = Encoder.fit(job, options)
        exam = Exam.of(encoder, windows)
        reference = exam.marks(lambda z: evaluate(encoder.head, z))["test"]["weighted_f1"]
        return cls(Task.of(name, encoder, job.train), encoder.examples(job), exam, reference, job.seed)


@dataclass(frozen=True)
class Course:
    """A model, and the record of how it was learned."""

    model: IncrementalModel
    matrix: tuple[Sequence[float], ...] = ()  # test weighted F1, [step][task]
    carried: tuple[
        Sequence[bool], ...
    ] = ()  # where a score was copied from the step before, for want of data
    references: tuple[float, ...] = ()
    scores: tuple[Scores, ...] = ()  # each task's latest

    @classmethod
    def begin(cls, options: IncrementalOptions) -> Course:
        return cls(IncrementalModel(classifier_for(options)))

    def with_options(self, options: IncrementalOptions) -> Course:
        return replace(
            self, model=replace(self.model, classifier=replace(self.model.classifier, options=options))
        )

    def learned(self, lessons: Sequence[Lesson], earlier: Mapping[str, Exam] | None = None) -> Course:
        """A copy that has taken these lessons too. Earlier tasks are scored again if they have an exam."""
        course, exams = self, dict(earlier or {})
        for lesson in lessons:
            model = course.model.learned(lesson.task, lesson.examples, lesson.seed)
            exams[lesson.task.name] = lesson.exam
            scores = tuple(
                exams[name].marks(model[name].classify) if name in exams else course.scores[number]
                for number, name in enumerate(model.names)
            )
            course = Course(
                model,
                (*course.matrix, [own["test"]["weighted_f1"] for own in scores]),
                (*course.carried, [name not in exams for name in model.names]),
                (*course.references, lesson.reference),
                scores,
            )
        return course

    def mean(self, split: str, score: str) -> float:
        """Over tasks, each counting the same."""
        return float(np.mean([own[split][score] for own in self.scores]))

    def measures(self) -> dict[str, float | None]:
        """None where a measure rests on a carried score that learning may have changed."""
        unknown = [any(row) and not self.model.classifier.never_forgets for row in self.carried]
        return {
            "last_performance": None if unknown[-1] else measures.last_performance(self.matrix),
            "average_incremental_performance": (
                None if any(unknown) else measures.average_incremental_performance(self.matrix)
            ),
            "forgetting": None if unknown[-1] else measures.forgetting(self.matrix),
            "intransigence": measures.intransigence(self.matrix, self.references),
        }

    def summary(self) -> dict[str, Any]:
        return {"method": self.model.options.label, **self.measures(), "matrix": self.matrix}

    def store(self, draft: Draft) -> None:
        draft.metrics.update(self.summary(), carried=self.carried, parameters=self.model.parameters)
        for part, scores, reference in zip(
            self.model.store(draft), self.scores, self.references, strict=True
        ):
            part.metrics.update(scores, reference_weighted_f1=reference)

    @classmethod
    def load(cls, artifact: Artifact) -> Course:
        whole, parts = artifact.manifest.metrics, [task.manifest.metrics for task in tasks_of(artifact)]
        return cls(
            IncrementalModel.load(artifact),
            tuple(whole["matrix"]),
            tuple(whole["carried"]),
            tuple(part["reference_weighted_f1"] for part in parts),
            tuple({split: part[split] for split in ("val", "test")} for part in parts),
        )


def _each(
    description: str, settings: Iterable[IncrementalOptions], lessons: Sequence[Lesson]
) -> list[Course]:
    courses, settings = [], list(settings)
    with progress(description, len(settings)) as advance:
        for options in settings:
            courses.append(Course.begin(options).learned(lessons))
            advance(1)
    return courses


def at_best_setting(
    options: IncrementalOptions, lessons: Sequence[Lesson]
) -> tuple[Course, dict[str, float]]:
    """The course with the best last performance on validation people, and that figure for each setting."""
    settings = [options]
    if options.method in SETTINGS:
        key, values = SETTINGS[options.method]
        if getattr(options, key) is None:
            settings = [
                IncrementalOptions.model_validate(options.model_dump() | {key: value}) for value in values
            ]
    courses = _each("Training the classifier", settings, lessons)
    tried = {course.model.options.label: course.mean("val", "weighted_f1") for course in courses}
    return max(courses, key=lambda course: tried[course.model.options.label]), tried


def grid_study(options: IncrementalOptions, lessons: Sequence[Lesson]) -> list[dict[str, Any]]:
    """Figure 6: the measures of the paper's classifier on each size of fixed grid."""
    fixed = {"method": "ikan", "tasks": options.tasks or len(lessons)}
    settings = (options.model_copy(update=fixed | {"grid": grid}) for grid in STUDIED_GRIDS)
    courses = _each("Studying grids", settings, lessons)
    return [{"grid": course.model.options.grid, **course.measures()} for course in courses]
