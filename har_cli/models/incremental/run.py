"""Learning tasks in order and scoring all of them after each; and the studies that repeat that.

Encoders are frozen, so every method and setting is run on the same features, computed once.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, cast

from har_cli import metrics
from har_cli.artifacts import Artifact, Draft, tasks_of
from har_cli.data.windows import Windows
from har_cli.feedback import progress
from har_cli.models.base import Job
from har_cli.models.decision.fitting import rate_of_unknown, with_decision
from har_cli.models.families import family
from har_cli.models.heads.base import Head, HeadFitter
from har_cli.models.heads.shared import Examples
from har_cli.models.incremental import measures
from har_cli.models.incremental.model import EncodedTask, IncrementalModel
from har_cli.models.incremental.options import PAPER_GRID, IncrementalOptions
from har_cli.models.neural import NeuralModel
from har_cli.models.training import evaluate

# Each baseline's option and the values to try. A tie goes to the first, which is the paper's choice.
_SETTINGS = {"ewc": ("ewc_lambda", (80.0, 10.0, 300.0, 1000.0)), "replay": ("memory", (200, 10, 800))}
_STUDIED_GRIDS = range(5, 31)

HeldOut = Mapping[str, Windows]  # by split, with each window's features [window, feature] in place of `x`
Scores = dict[str, dict[str, Any]]  # `metrics.evaluate`'s, by split


def held_out_features(model: NeuralModel, windows: Windows) -> HeldOut:
    parts = {split: windows.part(split).select(model.recipe.names) for split in ("val", "test")}
    return {split: replace(part, x=evaluate(model.encoder.latent, part.x)) for split, part in parts.items()}


def _scores(head: Head, held_out: HeldOut) -> Scores:
    return {
        split: metrics.evaluate(w.y, evaluate(head, w.x).argmax(axis=1), w.classes, w.subject, w.subjects)
        for split, w in held_out.items()
    }


@dataclass(frozen=True)
class PreparedTask:
    """A task with its features, ready for any classifier."""

    encoded: EncodedTask
    examples: Examples
    held_out: HeldOut
    reference: float  # the test weighted F1 of a model trained on this task alone

    @classmethod
    def of(cls, name: str, job: Job, windows: Windows, options: IncrementalOptions) -> PreparedTask:
        head = "perceptron" if options.encoder == "paper" else "linear"
        encoder = family(options.network)
        rate = rate_of_unknown(options.unknown, job.train, encoder.deploys)
        job = replace(job, strange=bool(rate) and options.encoder != "paper")
        fit = NeuralModel.fit(encoder, options.encoder_options(), job, HeadFitter(), head)
        alone = with_decision(cast(NeuralModel, fit.model), job, options.unknown)
        held_out = held_out_features(alone, windows)
        reference = _scores(alone.head, held_out)["test"]["weighted_f1"]
        encoded = EncodedTask.of(name, alone, job.train, windows.score_caveats())
        return cls(encoded, Examples.of(alone.network, job), held_out, reference)


@dataclass(frozen=True)
class Run:
    """A model, and its scores at each step of its learning."""

    model: IncrementalModel
    matrix: tuple[Sequence[float], ...] = ()  # test weighted F1, [step][task]
    carried: tuple[Sequence[bool], ...] = ()  # where a score is the last step's, for want of data
    references: tuple[float, ...] = ()
    scores: tuple[Scores, ...] = ()  # each task's latest

    def learned(self, tasks: Sequence[PreparedTask], earlier: Mapping[str, HeldOut] | None = None) -> Run:
        """A copy that has learned these tasks too. Tasks in `earlier` are scored again after each."""
        run, held_out = self, dict(earlier or {})
        for new in tasks:
            model = run.model.learned(new.encoded, new.examples).calibrated(new.held_out["val"])
            held_out[new.encoded.name] = new.held_out
            scores = tuple(
                _scores(model[name].head, held_out[name]) if name in held_out else run.scores[number]
                for number, name in enumerate(model.names)
            )
            run = Run(
                model,
                (*run.matrix, [each["test"]["weighted_f1"] for each in scores]),
                (*run.carried, [name not in held_out for name in model.names]),
                (*run.references, new.reference),
                scores,
            )
        return run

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
        return {"method": self.model.options.method_label, **self.measures(), "matrix": self.matrix}

    def store(self, draft: Draft, windows: Mapping[str, Artifact]) -> None:
        """`windows` are each task's, as `Draft.add_tasks` takes them."""
        parts = draft.add_tasks(windows)
        self.model.store(draft, parts)
        draft.metrics.update(self.summary(), carried=self.carried, parameters=self.model.parameters)
        for part, scores, reference in zip(parts, self.scores, self.references, strict=True):
            part.metrics.update(scores, reference_weighted_f1=reference)

    @classmethod
    def resume(cls, artifact: Artifact, options: IncrementalOptions) -> Run:
        parts = [task.metrics for task in tasks_of(artifact)]
        return cls(
            IncrementalModel.start(options, IncrementalModel.load(artifact)),
            tuple(artifact.metrics["matrix"]),
            tuple(artifact.metrics["carried"]),
            tuple(part["reference_weighted_f1"] for part in parts),
            tuple({split: part[split] for split in ("val", "test")} for part in parts),
        )


def _runs(
    description: str, settings: Sequence[IncrementalOptions], tasks: Sequence[PreparedTask]
) -> list[Run]:
    runs = []
    with progress(description, len(settings)) as advance:
        for options in settings:
            runs.append(Run(IncrementalModel.start(options)).learned(tasks))
            advance(1)
    return runs


def at_best_setting(
    options: IncrementalOptions, tasks: Sequence[PreparedTask]
) -> tuple[Run, dict[str, float]]:
    """The run with the best last performance on validation people, and that figure for each setting."""
    settings = [options]
    if options.method in _SETTINGS:
        key, values = _SETTINGS[options.method]
        if getattr(options, key) is None:
            settings = [options.model_copy(update={key: value}) for value in values]
    runs = {run.model.options.method_label: run for run in _runs("Training the classifier", settings, tasks)}
    tried = {label: fmean(each["val"]["weighted_f1"] for each in run.scores) for label, run in runs.items()}
    return runs[max(tried, key=tried.__getitem__)], tried


def other_methods(options: IncrementalOptions, tasks: Sequence[PreparedTask]) -> list[Run]:
    """The methods that `options` is not, each at its best setting."""
    fixed = {"grid": options.grid or PAPER_GRID, "tasks": options.tasks or len(tasks)}
    methods: list[tuple[str, dict]] = [("ikan", {"grid": None}), ("ikan", fixed), ("ewc", {}), ("replay", {})]
    settings = [options.model_copy(update={"method": method, **more}) for method, more in methods]
    return [at_best_setting(other, tasks)[0] for other in settings if other != options]


def study_grids(options: IncrementalOptions, tasks: Sequence[PreparedTask]) -> list[dict[str, Any]]:
    """Figure 6: the measures of the paper's classifier on each size of fixed grid."""
    fixed = {"method": "ikan", "tasks": options.tasks or len(tasks)}
    settings = [options.model_copy(update=fixed | {"grid": grid}) for grid in _STUDIED_GRIDS]
    runs = _runs("Studying grids", settings, tasks)
    return [{"grid": run.model.options.grid, **run.measures()} for run in runs]
