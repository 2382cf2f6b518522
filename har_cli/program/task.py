"""One task's operators, their interpreter and their stored form."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from har_cli.artifacts import Artifact, Draft, one_task
from har_cli.errors import HarError
from har_cli.operators import INPUT, SAMPLE, Operator, Tensor, operator_classes
from har_cli.operators.adapt import Adapt, Lesson
from har_cli.operators.base import DecisionOperator, Outputs, WindowOperator
from har_cli.operators.decide import Answers, Decide
from har_cli.operators.gravity import Gravity
from har_cli.operators.invariants import Invariants
from har_cli.operators.smooth import Smooth
from har_cli.operators.still_window import StillWindow
from har_cli.operators.window import Window
from har_cli.program.scales import Units, sources
from har_cli.recipe import Recipe

_BATCH_VALUES = 1 << 17  # input values interpreted at once: small enough to stay in the cache


class Streamed(NamedTuple):
    starts: np.ndarray  # each window's first sample
    scores: np.ndarray  # int32 [window, class], after the decision operators
    labels: np.ndarray
    outputs: Outputs  # of the decision operators

    @property
    def confidence(self) -> np.ndarray | None:
        return Answers.of(self.scores, self.outputs).confidence


def complete(
    recipe: Recipe, window_operators: Sequence[Operator], smoothing: int = 1
) -> tuple[Operator, ...]:
    """A model's operators, between the stream operators that its recipe needs and the decision operators."""
    operators: list[Operator] = []
    rows, parts = SAMPLE, [channel.part for channel in recipe.channels]
    if recipe.gravity_hz and recipe.any_mounting:
        operators += Invariants.with_gravity(recipe, recipe.gravity_hz)
        rows = operators[-1].name
    elif recipe.gravity_hz and any(parts):
        coefficients = Gravity.coefficients(recipe.gravity_hz, recipe.rate_hz)
        operators.append(
            Gravity("gravity", (SAMPLE,), sources(recipe), parts, recipe.gravity_hz, *coefficients)
        )
        rows = "gravity"
    operators += [Window(INPUT, (rows,), recipe.window, recipe.stride), *window_operators]
    if smoothing > 1:
        operators.append(Smooth("smooth", (operators[-1].name,), smoothing))
    return tuple(operators)


@dataclass(frozen=True, eq=False)
class TaskProgram:
    recipe: Recipe
    classes: tuple[str, ...]
    units: Units  # of the recipe's sensor channels
    operators: tuple[Operator, ...]  # in running order: stream, window and decision operators
    name: str = ""  # only `har incremental` names its tasks
    first_label: int = 0  # a class's global label is this plus its place in `classes`
    sensor_rate_hz: float | None = None  # in an export whose first operators convert from that rate

    @property
    def window_operators(self) -> list[WindowOperator]:
        """The last gives one row of class scores."""
        return [operator for operator in self.operators if isinstance(operator, WindowOperator)]

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        """The type of each operator's output, found by running it on zeros."""
        tensors = {SAMPLE: Tensor(np.dtype(np.int16), 1, len(self.units.scale))}
        for operator in self.operators:
            inputs = [tensors[name] for name in operator.inputs]
            output = operator.push(operator.initial_state(*inputs), *_zeros(inputs))
            tensors[operator.name] = Tensor(output.dtype, *output.shape[1:])
        return tensors

    @cached_property
    def outputs(self) -> list[str]:
        """The names of what the decision operators give beside the scores."""
        names: list[str] = []
        for operator in self.operators:
            if isinstance(operator, DecisionOperator):
                inputs = [self.tensors[name] for name in operator.inputs]
                names += operator.decide(operator.initial_state(*inputs), *_zeros(inputs))[1]
        return names

    @property
    def multiply_accumulates(self) -> int:
        return sum(op.multiply_accumulates(self.tensors[op.name]) for op in self.operators)

    @property
    def channel_units(self) -> Units:
        """Those of a window's channels."""
        return self.units.of_window(self.recipe)

    def counts(self, x: np.ndarray) -> np.ndarray:
        """Windows [window, time, channel] in physical units, as int16 counts."""
        return self.channel_units.counts(x)

    def trace(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        """Every window operator's output for these windows."""
        values = {INPUT: counts}
        for operator in self.window_operators:
            values[operator.name] = operator.run(*(values[name] for name in operator.inputs))
        return values

    def outputs_of(self, names: Sequence[str], counts: np.ndarray) -> list[np.ndarray]:
        """Those of some window operators. The windows run in batches, so that memory stays small."""
        found = [np.empty((len(counts), *self.tensors[name][1:]), self.tensors[name].dtype) for name in names]
        for part in _batches(len(counts), self.tensors[INPUT].size):
            values = self.trace(np.ascontiguousarray(counts[part]))
            for name, output in zip(names, found, strict=True):
                output[part] = values[name]
        return found

    def run(self, counts: np.ndarray) -> np.ndarray:
        """The window operators: int16 [window, time, channel] to int32 scores [window, class]."""
        [scores] = self.outputs_of([self.window_operators[-1].name], counts)
        return scores[:, 0].astype(np.int32)

    def labels(self, scores: np.ndarray) -> np.ndarray:
        """The highest score wins, and a tie goes to the earlier class."""
        return scores.argmax(axis=1)

    @property
    def decider(self) -> Decide | None:
        """A program of release 0.1 has none."""
        return next((operator for operator in self.operators if isinstance(operator, Decide)), None)

    @property
    def still_window(self) -> StillWindow | None:
        """Only a program that skips the network while the wearer is still has one."""
        return next((operator for operator in self.operators if isinstance(operator, StillWindow)), None)

    @property
    def learner(self) -> Adapt | None:
        return self.decider if isinstance(self.decider, Adapt) else None

    @property
    def label_names(self) -> tuple[str, ...]:
        return self.classes + (self.decider.more_labels if self.decider else ())

    def answers(self, counts: np.ndarray) -> Answers:
        """What `classify` gives in C, for int16 [window, time, channel]."""
        if not (decider := self.decider) or not len(counts):
            return Answers.of(self.run(counts), {})
        names, parts = (self.window_operators[-1].name, *decider.inputs[1:]), []
        for part in _batches(len(counts), self.tensors[INPUT].size):
            values = self.trace(np.ascontiguousarray(counts[part]))
            scores, *more = (values[name] for name in names)
            parts.append(Answers.of(scores[:, 0].astype(np.int32), decider.classify(scores, *more)))
        return Answers(*map(np.concatenate, zip(*parts, strict=True)))

    def new_wearer(self) -> np.ndarray:
        """A record with the bytes of the C struct, as `wearer_reset` leaves it."""
        if not self.learner:
            raise HarError("This program cannot learn from a wearer. Train and quantize it again.")
        return self.learner.new_wearer()

    def start(self, wearer: np.ndarray | None = None) -> Stream:
        """With a `wearer`, its answers are those of `stream_adapt` in C."""
        stream = Stream(self)
        if wearer is not None and self.learner:
            stream.states[self.learner.name]["wearer"] = wearer
        return stream

    def windows(self, samples: np.ndarray) -> np.ndarray:
        """The windows that a new stream cuts from int16 [time, sensor channel]."""
        return self.start().trace(samples, until=INPUT)

    def stream_counts(self, samples: np.ndarray) -> Streamed:
        """What a device answers when it is given int16 [time, sensor channel] one sample at a time."""
        return self.start().answers(samples)

    def scored_windows(self, counts: np.ndarray) -> np.ndarray:
        """For each of a stream's windows, the one whose scores it gets: itself, unless it is skipped."""
        if self.still_window is None:
            return np.arange(len(counts))
        return self.still_window.sources(self.start().states[INPUT], counts)

    def skipped(self, samples: np.ndarray) -> int:
        """How many windows of int16 [time, sensor channel] a new stream skips as still."""
        stream, rows = self.start(), self.tensors[INPUT].size / min(self.recipe.stride, self.recipe.window)
        for part in _batches(len(samples), rows):
            stream.trace(samples[part], until=INPUT)
        return int(stream.states[INPUT].get("skipped", 0))

    def stream(self, samples: np.ndarray) -> Streamed:
        """`stream_counts` for one unbroken stretch in physical units, at the recipe's rate."""
        return self.stream_counts(self.units.counts(samples))

    def _stored(self) -> tuple[dict[str, Any], bytes]:
        arrays, operators = {}, []
        for operator in self.operators:
            plain = {"kind": type(operator).__name__}
            for key, value in operator.parameters().items():
                if isinstance(value, np.ndarray):
                    arrays[f"{operator.name}.{key}"] = np.ascontiguousarray(value)
                else:
                    plain[key] = value
            operators.append(plain)
        units = {"scales": self.units.scale.tolist(), "zeros": self.units.zero.tolist()}
        description = {"recipe": self.recipe.model_dump(), "classes": self.classes, **units}
        return description | {"operators": operators}, safetensors.numpy.save(arrays)

    @cached_property
    def hash(self) -> str:
        """Of all that decides its answers. It is stored with the task, so that no migration changes it."""
        description, arrays = self._stored()
        return hashlib.sha256(json.dumps(description).encode() + arrays).hexdigest()

    def save(self, draft: Draft) -> None:
        description, arrays = self._stored()
        draft.save_json("program.json", {"hash": self.hash, **description})
        (draft.path / "program.safetensors").write_bytes(arrays)

    @classmethod
    def load(cls, artifact: Artifact) -> TaskProgram:
        """From one task of a program artifact or of firmware, or from such an artifact that has only one."""
        task, classes = one_task(artifact), operator_classes()
        description = json.loads(task.read("program.json"))
        fields = {
            plain["name"]: plain | {"inputs": tuple(plain["inputs"])} for plain in description["operators"]
        }
        for key, array in safetensors.numpy.load(task.read("program.safetensors")).items():
            name, field = key.split(".")
            fields[name][field] = array
        if unknown := [each["kind"] for each in fields.values() if each["kind"] not in classes]:
            raise HarError(f"{task.path} uses a newer operator, {unknown[0]}. Upgrade har.")
        operators = tuple(classes[each.pop("kind")](**each) for each in fields.values())
        units = Units(np.array(description["scales"]), np.array(description["zeros"]))
        recipe = Recipe.model_validate(description["recipe"])
        program = cls(
            recipe, tuple(description["classes"]), units, operators, task.name, task.info.first_label
        )
        vars(program)["hash"] = description["hash"]
        return program


def _zeros(tensors: Sequence[Tensor]) -> list[np.ndarray]:
    return [np.zeros((1, time, channels), dtype) for dtype, time, channels in tensors]


def _batches(count: int, values_each: float) -> Iterator[slice]:
    size = max(1, int(_BATCH_VALUES / values_each))
    return (slice(first, first + size) for first in range(0, count, size))


class Stream:
    """A task's operators with their state. Samples can be pushed in blocks of any size."""

    def __init__(self, task: TaskProgram) -> None:
        self.task = task
        self.answered = 0  # windows
        self.states = {
            op.name: op.initial_state(*(task.tensors[name] for name in op.inputs)) for op in task.operators
        }

    def _advance(self, samples: np.ndarray, until: str) -> tuple[np.ndarray, Outputs]:
        values, outputs = {SAMPLE: samples[:, None]}, {}
        for operator in self.task.operators:
            state, inputs = self.states[operator.name], [values[name] for name in operator.inputs]
            if not all(map(len, inputs)):
                dtype, time, channels = self.task.tensors[operator.name]
                values[operator.name] = np.empty((0, time, channels), dtype)
            elif isinstance(operator, DecisionOperator):
                values[operator.name], more = operator.decide(state, *inputs)
                outputs.update(more)
            else:
                values[operator.name] = operator.push(state, *inputs)
            if operator.name == until:
                break
        return values[until], outputs

    def trace(self, samples: np.ndarray, until: str) -> np.ndarray:
        """The new values [step, time, channel] of the tensor `until`, for int16 [time, sensor channel]."""
        return self._advance(samples, until)[0]

    def answers(self, samples: np.ndarray) -> Streamed:
        """Pushes int16 [time, sensor channel], and gives the answers of the windows that it completes.

        It works in small batches, and so makes no copy of the samples.
        """
        task, recipe = self.task, self.task.recipe
        parts = [np.empty((0, len(task.classes)), np.int32)]
        outputs = {name: [np.empty(0, np.int32)] for name in task.outputs}
        for part in _batches(len(samples), task.tensors[INPUT].size / min(recipe.stride, recipe.window)):
            scores, more = self._advance(samples[part], until=task.operators[-1].name)
            parts.append(scores[:, 0])
            for name, values in more.items():
                outputs[name].append(values)
        scores = np.concatenate(parts, dtype=np.int32)
        starts = (self.answered + np.arange(len(scores))) * recipe.stride
        self.answered += len(scores)
        joined = {name: np.concatenate(values, dtype=np.int32) for name, values in outputs.items()}
        return Streamed(starts, scores, Answers.of(scores, joined).labels, joined)

    def teach(self, label: int, wearer: np.ndarray | None = None) -> Lesson:
        """Tells the `wearer`, by default the stream's, that the window last answered is `label`."""
        learner = self.task.learner
        state = self.states[learner.name] if learner else {}
        wearer = state.get("wearer") if wearer is None else wearer
        if not learner or wearer is None or "point" not in state:
            return Lesson.INVALID
        return learner.teach(wearer, state["point"], label)

    def push(self, samples: np.ndarray) -> np.ndarray:
        """The scores of `answers` alone."""
        return self.answers(samples).scores
