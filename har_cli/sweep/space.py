"""What a budget search may vary in each family. Every name is an option of `har train`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from optuna import Trial

# Multiples of a family's usual widths. The search is centred on the largest that fits.
SCALES = tuple(2 ** (step / 4) for step in range(-14, 9))
_STEP = 4  # the kernels work on four neurons at a time
_NARROWEST, _WIDEST = 0.5, 1.5


def _width(width: float) -> int:
    return max(round(width / _STEP), 1) * _STEP


@dataclass(frozen=True)
class Range:
    """Drawn on a logarithmic scale, and kept to two digits so that it can be typed."""

    low: float
    usual: float
    high: float

    def draw(self, trial: Trial, name: str) -> float:
        value = float(f"{trial.suggest_float(name, self.low, self.high, log=True):.2g}")
        return round(value) if isinstance(self.usual, int) else value


@dataclass(frozen=True)
class Space:
    ranges: Mapping[str, Range]
    choices: Mapping[str, tuple[int, ...]]  # the usual one first
    layers: tuple[int, ...] = ()  # usual widths before the last layer, and one more that may be added
    last: int = 0

    def usual_widths(self, scale: float) -> list[int]:
        layers = self.layers[:1] if scale == SCALES[0] else self.layers[:-1]
        return [_width(scale * width) for width in (*layers, self.last)]

    def start(self, prefix: str, scale: float) -> dict[str, Any]:
        """The parameters from which `draw` gives the family's defaults at this scale."""
        start: dict[str, Any] = {name: span.usual for name, span in self.ranges.items()}
        start |= {name: values[0] for name, values in self.choices.items()}
        if self.layers:
            *widths, last = self.usual_widths(scale)
            start |= {"depth": len(widths), "last": last} | {f"width{k}": w for k, w in enumerate(widths)}
        return {prefix + name: value for name, value in start.items()}

    def draw(self, trial: Trial, prefix: str, scale: float, given: set[str]) -> dict[str, Any]:
        """Values for the options that are not `given`."""
        drawn: dict[str, Any] = {}
        if self.layers and not given & {"widths", "size"}:

            def width(name: str, usual: int) -> int:
                ends = (_width(end * scale * usual) for end in (_NARROWEST, _WIDEST))
                return trial.suggest_int(prefix + name, *ends, step=_STEP)

            fewest = max(len(self.usual_widths(scale)) - 2, 1)
            layers = self.layers[: trial.suggest_int(prefix + "depth", fewest, len(self.layers))]
            widths = [
                *(width(f"width{k}", usual) for k, usual in enumerate(layers)),
                width("last", self.last),
            ]
            drawn["widths"] = ",".join(map(str, widths))
        for name, values in self.choices.items():
            if name not in given:
                drawn[name] = trial.suggest_categorical(prefix + name, values)
        return drawn | {k: span.draw(trial, prefix + k) for k, span in self.ranges.items() if k not in given}


_CONVOLUTIONAL = {"learning_rate": Range(0.01, 0.02, 0.04), "rotation": Range(6.0, 13.0, 20.0)}
SPACES = {
    "kan": Space(_CONVOLUTIONAL, {"table_points": (17, 9, 33)}, (12, 20, 20, 24), 44),
    "cnn": Space(_CONVOLUTIONAL, {}, (12, 20, 20, 24), 44),
    "kan-dense": Space(
        {"learning_rate": Range(0.001, 0.003, 0.01)}, {"table_points": (17, 9, 33)}, (24, 32, 32), 32
    ),
    "tsetlin": Space(
        {
            "keep_literals": Range(30, 500, 5000),
            "clauses": Range(20, 100, 300),
            "specificity": Range(2.5, 4.0, 8.0),
        },
        {"bins": (16, 8, 4)},
    ),
}
