"""The three kinds of operator. The NumPy code of each is the specification: its C must equal it bit for bit.

sensor counts -> stream operators -> window operators -> decision operators -> scores
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, dataclass_transform

import numpy as np

from har_cli.errors import HarError

if TYPE_CHECKING:
    from har_cli.operators.base import Code, StreamCode, Tensor, Value

State = dict[str, np.ndarray]
Outputs = dict[str, np.ndarray]  # int32 [answer] by name, such as `confidence`


@dataclass_transform(frozen_default=True, eq_default=False)
class _Dataclass:
    """Each subclass is a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)


class Operator(_Dataclass, ABC):
    """Reads the tensors `inputs` and writes the tensor `name`, which is also a C identifier.

    Further fields are its constants: NumPy arrays or JSON values, which are stored as they are.
    """

    name: str
    inputs: tuple[str, ...]

    kinds: ClassVar[dict[str, type[Operator]]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Operator.kinds[cls.__name__] = cls

    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def multiply_accumulates(self, output: Tensor) -> int:
        return 0

    def initial_state(self, *inputs: Tensor) -> State:
        """What it remembers in a stream: arrays of zeros, which in C are members of the stream's struct."""
        return {}

    @abstractmethod
    def push(self, state: State, *inputs: np.ndarray) -> np.ndarray:
        """Takes a stream's next values [step, time, channel], at least one, and updates `state` in place.

        It gives at most one output for each step. How the stream is cut into blocks must change nothing.
        """


class WindowOperator(Operator):
    """A window operator works on one window, and remembers nothing of the last."""

    @abstractmethod
    def run(self, *inputs: np.ndarray) -> np.ndarray:
        """Integer arrays [window, time, channel] in, one out."""

    def push(self, state: State, *inputs: np.ndarray) -> np.ndarray:
        return self.run(*inputs)

    @abstractmethod
    def emit(self, code: Code) -> None:
        """Adds its constants to `code`, and a step that calls its kernel in `firmware/runtime`."""

    def graph(self, *inputs: Value) -> Value:
        """`run` in the operations that ONNX and TFLite share. The result may have any type that holds it."""
        title = inputs[0].graph.title
        raise HarError(f"The operator {type(self).__name__} has no {title} form. Use --format library.")


class StreamOperator(Operator):
    """A stream operator works on each sample as it arrives. Its state is in the caller's stream struct."""

    @abstractmethod
    def emit(self, code: StreamCode) -> None:
        """Adds its constants to `code`, and the call that takes one step."""

    @abstractmethod
    def describe(self) -> str:
        """What it does, as an instruction: a comment in the C, and a step left to the user of a graph."""


class DecisionOperator(StreamOperator):
    """A decision operator takes each window's int32 scores and gives as many. The highest is the answer.

    The scores are its first input, and its C changes them in place. Further inputs are outputs of window
    operators, such as the latent.
    """

    @abstractmethod
    def decide(self, state: State, *inputs: np.ndarray) -> tuple[np.ndarray, Outputs]:
        """`push`, and beside the scores whatever else it says about each answer."""

    def push(self, state: State, *inputs: np.ndarray) -> np.ndarray:
        return self.decide(state, *inputs)[0]
