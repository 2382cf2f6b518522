"""The `tsetlin` family: a Booleanizer and clauses, whichever engine trained them."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

import numpy as np
import safetensors.numpy

from har_cli.artifacts import Draft, Task
from har_cli.errors import HarError
from har_cli.models.base import Fit, Job, Model
from har_cli.models.decision.geometry import Evidence
from har_cli.models.options.tsetlin import TsetlinOptions
from har_cli.models.tsetlin import packing
from har_cli.models.tsetlin.booleanizer import Booleanizer
from har_cli.operators import Operator
from har_cli.operators.clauses import Clauses
from har_cli.operators.rescale import Narrow
from har_cli.operators.threshold import with_negations
from har_cli.program.scales import Units

_LONGEST_DEFAULT_PATCH = 16
_MOST_AUTOMATA = 2**31
_BATCH = 4096  # windows that are scored at once, since their bits take more memory than their samples


def _patch(booleanizer: Booleanizer, classes: int, options: TsetlinOptions) -> int:
    shape = booleanizer.shape
    patch = options.patch or max(1, min(shape.steps // 4, _LONGEST_DEFAULT_PATCH))
    if patch > shape.steps:
        samples = booleanizer.recipe.window
        remedy = ", or run `har booleanize` with --preset paper" if patch <= samples else ""
        raise HarError(
            f"A patch of {patch} steps is longer than the window's {shape.steps} ({samples} samples at "
            f"--pool {booleanizer.pool}). Give --patch {shape.steps} or less{remedy}."
        )
    automata = 2 * classes * options.clauses * (patch * shape.moving + shape.constant)
    if automata > _MOST_AUTOMATA:
        raise HarError(
            f"This machine would have {automata:,} automata, and the limit is {_MOST_AUTOMATA:,}. "
            "Lower --clauses, --patch or --bins, or use fewer --channels."
        )
    return patch


@dataclass(eq=False)
class Tsetlin(Model):
    name = "tsetlin"
    has_features = True

    booleanizer: Booleanizer
    clauses: Clauses
    classes: tuple[str, ...]

    def __post_init__(self) -> None:
        self.recipe, weights = self.booleanizer.recipe, self.clauses.weights[self.clauses.lengths > 0]
        # The spread that a class sum would have if each of its clauses fired at the toss of a coin.
        self.temperature = max(float(np.linalg.norm(weights) / np.sqrt(4 * len(self.classes))), 1.0)

    @classmethod
    def fit(cls, job: Job, options: TsetlinOptions) -> Fit:
        classes = job.train.classes
        booleanizer = job.booleanizer or Booleanizer.fit(job.train.x, job.train.recipe, options)
        patch = _patch(booleanizer, len(classes), options)
        engine = import_module(f"{__package__}.{options.engine}")  # native.py or pytsetlin.py
        found, weights, seconds = engine.train(job, booleanizer, patch, options)
        positions, clip = booleanizer.steps - patch + 1, options.threshold if options.clip else 0
        # A class with no training windows has no clauses. It must not win when all the others are voted down.
        for k in np.setdiff1d(range(len(classes)), job.train.y).tolist():
            found.append(packing.Clause(k, 0, positions - 1, ()))
            weights = np.append(weights, -packing.MAX_WEIGHT)
        clauses = packing.operator(found, weights, len(classes), positions, clip)
        details = {"clauses": len(clauses.owner), "literals": len(clauses.literals), "patch": patch}
        return Fit(cls(booleanizer, clauses, classes), seconds, details)

    @property
    def patch(self) -> int:
        return self.booleanizer.steps - self.clauses.positions + 1

    def literal_rows(self, x: np.ndarray) -> np.ndarray:
        """What the clauses read, for windows in physical units."""
        return with_negations(self.booleanizer.encode(x))

    def class_sums(self, bits: np.ndarray) -> np.ndarray:
        """int32 [window, class], from packed bits as `har booleanize` stores them."""
        return self.clauses.run(with_negations(bits))[:, 0]

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        batches = np.split(x, range(_BATCH, len(x), _BATCH))
        return np.concatenate([self.class_sums(self.booleanizer.encode(batch)) for batch in batches])

    @property
    def _narrow(self) -> Narrow:
        """Its features are its class sums, which seldom pass eight times the temperature."""
        return Narrow("features", (self.clauses.name,), max(int(8 * self.temperature).bit_length() - 7, 0))

    def evidence(self, x: np.ndarray) -> Evidence:
        sums = self.class_scores(x)
        return Evidence(sums, self._narrow.run(sums))

    def feature_tensors(self, units: Units) -> tuple[list[Operator], tuple[str, ...]]:
        return [self._narrow], (self._narrow.name,)

    @property
    def parameters(self) -> int:
        return len(self.clauses.literals) + len(self.clauses.weights)

    def save(self, draft: Draft) -> dict[str, Any]:
        draft.save_array("thresholds", self.booleanizer.thresholds)
        fields = self.clauses.parameters()
        arrays = {key: value for key, value in fields.items() if isinstance(value, np.ndarray)}
        shape = {key: value for key, value in fields.items() if key not in arrays}
        (draft.path / "clauses.safetensors").write_bytes(safetensors.numpy.save(arrays))
        return {"booleanizer": self.booleanizer.options.model_dump(), "clauses": shape}

    @classmethod
    def load(cls, task: Task) -> Self:
        arrays = safetensors.numpy.load(task.read("clauses.safetensors"))
        clauses = Clauses(**task.info.clauses | arrays | {"inputs": (packing.ROWS,)})
        return cls(Booleanizer.load(task), clauses, task.info.classes)

    def window_operators(self, units: Units, calibration: np.ndarray) -> list[Operator]:
        clauses = packing.failing_first(self.clauses, self.literal_rows(packing.sample(calibration)))
        return [self.booleanizer.lower(packing.ROWS, units), clauses]
