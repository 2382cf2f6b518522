"""A program, its interpreter and its stored form."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numpy.lib.stride_tricks import sliding_window_view

from har_cli.artifacts import Artifact, Draft, one_task
from har_cli.errors import HarError
from har_cli.program import attention, conv, cosine, edges, frontend, spread, stream, tsetlin  # noqa: F401
from har_cli.program.operator import INPUT, Operator, Tensor
from har_cli.program.scales import Units
from har_cli.recipe import Recipe

_BATCH_VALUES = 1 << 17  # input values interpreted at once: small enough to stay in the cache


class Streamed(NamedTuple):
    starts: np.ndarray  # each window's first sample
    scores: np.ndarray  # int32 [window, class], smoothed
    labels: np.ndarray


@dataclass(frozen=True, eq=False)
class Program:
    recipe: Recipe
    classes: tuple[str, ...]
    units: Units  # of the recipe's sensor channels
    operators: tuple[Operator, ...]  # in running order; the last gives one row of class scores
    gravity: stream.GravityFilter | None = None
    smoothing: int = 1  # how many windows' scores a stream adds up

    @property
    def channel_units(self) -> Units:
        """Those of a window's channels."""
        return Units(*(part[stream.sources(self.recipe)] for part in self.units))

    def counts(self, x: np.ndarray) -> np.ndarray:
        """Windows [window, time, channel] in physical units, as int16 counts."""
        return self.channel_units.counts(x)

    def trace(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        """Every tensor's values for these windows."""
        values = {INPUT: counts}
        for operator in self.operators:
            values[operator.name] = operator.run(*(values[name] for name in operator.inputs))
        return values

    def run(self, counts: np.ndarray) -> np.ndarray:
        """The window operators: int16 [window, time, channel] to int32 scores [window, class]."""
        scores = np.empty((len(counts), len(self.classes)), np.int32)
        batch = max(1, _BATCH_VALUES // self.tensors[INPUT].size)
        for first in range(0, len(counts), batch):
            part = slice(first, first + batch)
            scores[part] = self.trace(np.ascontiguousarray(counts[part]))[self.operators[-1].name][:, 0]
        return scores

    def labels(self, scores: np.ndarray) -> np.ndarray:
        """The highest score wins, and a tie goes to the earlier class."""
        return scores.argmax(axis=1)

    def stream_counts(self, samples: np.ndarray) -> Streamed:
        """What a device answers when it is given int16 [time, sensor channel] one sample at a time."""
        window, stride = self.recipe.window, self.recipe.stride
        starts = np.arange(0, len(samples) - window + 1, stride)
        scores = np.empty((0, len(self.classes)), np.int32)
        if len(starts):
            channels = stream.separate_gravity(samples, self.recipe, self.gravity)
            windows = sliding_window_view(channels, window, axis=0)[::stride].transpose(0, 2, 1)
            scores = stream.smooth(self.run(windows), self.smoothing)
        return Streamed(starts, scores, self.labels(scores))

    def stream(self, samples: np.ndarray) -> Streamed:
        """`stream_counts` for one unbroken stretch in physical units, at the recipe's rate."""
        return self.stream_counts(self.units.counts(samples))

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        silence = np.zeros((1, self.recipe.window, len(self.recipe.channels)), np.int16)
        return {name: Tensor(value.dtype, *value.shape[1:]) for name, value in self.trace(silence).items()}

    @property
    def multiply_accumulates(self) -> int:
        return sum(op.multiply_accumulates(self.tensors[op.name]) for op in self.operators)

    @cached_property
    def _stored(self) -> tuple[bytes, bytes]:
        arrays, operators = {}, []
        for operator in self.operators:
            plain = {"kind": type(operator).__name__}
            for key, value in operator.parameters().items():
                if isinstance(value, np.ndarray):
                    arrays[f"{operator.name}.{key}"] = np.ascontiguousarray(value)
                else:
                    plain[key] = value
            operators.append(plain)
        description = {
            "recipe": self.recipe.model_dump(),
            "classes": self.classes,
            "scales": self.units.scale.tolist(),
            "zeros": self.units.zero.tolist(),
            "gravity": asdict(self.gravity) if self.gravity else None,
            "smoothing": self.smoothing,
            "operators": operators,
        }
        return json.dumps(description, indent=1).encode(), safetensors.numpy.save(arrays)

    @cached_property
    def hash(self) -> str:
        """The name by which firmware says which model it holds."""
        return hashlib.sha256(b"".join(self._stored)).hexdigest()

    def save(self, draft: Draft) -> None:
        description, arrays = self._stored
        (draft.path / "program.json").write_bytes(description)
        (draft.path / "program.safetensors").write_bytes(arrays)

    @classmethod
    def load(cls, artifact: Artifact) -> Program:
        """From a program artifact, or from firmware, which carries a copy."""
        artifact = one_task(artifact)
        stored = artifact.read("program.json"), artifact.read("program.safetensors")
        description, arrays = json.loads(stored[0]), safetensors.numpy.load(stored[1])
        operators = []
        for plain in description["operators"]:
            if plain["kind"] not in Operator.kinds:
                raise HarError(f"{artifact.path} uses a newer operator, {plain['kind']}. Upgrade har.")
            kind, prefix = Operator.kinds[plain.pop("kind")], plain["name"] + "."
            own = {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}
            operators.append(kind(**plain | own | {"inputs": tuple(plain["inputs"])}))
        program = cls(
            Recipe.model_validate(description["recipe"]),
            tuple(description["classes"]),
            Units(np.array(description["scales"]), np.array(description["zeros"])),
            tuple(operators),
            stream.GravityFilter(**description["gravity"]) if description["gravity"] else None,
            description["smoothing"],
        )
        program.__dict__["_stored"] = stored  # the hash is that of the files, whichever release wrote them
        return program
