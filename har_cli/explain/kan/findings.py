"""What is found about a window and about a layer, as plain values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

QUANTILES = (0.1, 0.5, 0.9)


@dataclass(frozen=True)
class Case:
    x: np.ndarray  # [time, channel], in physical units
    map: np.ndarray  # the same shape, in score
    facts: dict[str, Any]  # JSON values


def quantity(values: Sequence[float], unit: str, resolution: float) -> str:
    """`0.62 to 1.55 g`, with the decimals that `resolution` needs for two digits."""
    decimals = int(np.clip(1 - np.floor(np.log10(resolution)), 0, 6)) if resolution > 0 else 2
    return f"{' to '.join(f'{value:z.{decimals}f}' for value in values)} {unit}".strip()


@dataclass(frozen=True)
class Neurons:
    """One layer's."""

    at: np.ndarray  # the inputs at which curves are given, from end to end of a spline
    curve: np.ndarray  # φ: [neuron, input]
    slope: np.ndarray  # and its derivative
    table: np.ndarray  # int8 [neuron, point], evenly over the same range: what the device holds
    step: np.ndarray  # [neuron]; a table entry stands for zero + step × entry
    zero: np.ndarray
    classes: tuple[str, ...]
    inputs: np.ndarray  # QUANTILES of what the spline is given: [neuron, class, quantile]
    outputs: np.ndarray  # its mean output: [neuron, class]
    selectivity: np.ndarray  # the share of its mean output's variance that the class explains: [neuron]

    def describe(self, j: int) -> dict[str, Any]:
        return {
            "neuron": j,
            "highest_for": self.classes[self.outputs[j].argmax()],
            "lowest_for": self.classes[self.outputs[j].argmin()],
            "selectivity": float(self.selectivity[j]),
        }

    def in_full(self, j: int) -> dict[str, Any]:
        def plain(values: np.ndarray) -> Any:
            return values.astype(np.float64).round(5).tolist()

        return self.describe(j) | {
            "curve": plain(self.curve[j]),
            "derivative": plain(self.slope[j]),
            "table": self.table[j].tolist(),
            "table_step": float(self.step[j]),
            "table_zero": float(self.zero[j]),
            "input_quantiles": dict(zip(self.classes, plain(self.inputs[j]), strict=True)),
            "mean_output": dict(zip(self.classes, plain(self.outputs[j]), strict=True)),
        }
