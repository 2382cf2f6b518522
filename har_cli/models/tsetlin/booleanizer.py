"""The Booleanizer: thresholds fitted on training windows, and the rows of bits that they give."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from har_cli.artifacts import Artifact
from har_cli.errors import HarError
from har_cli.models.options.tsetlin import InputOptions
from har_cli.operators import INPUT, threshold
from har_cli.program.scales import Units
from har_cli.recipe import Recipe

_STEP_RATE_HZ = 25  # human movement has little to say above half of this
_FEWEST_STEPS = 32  # that pooling by default may leave
_USUAL_BINS, _FEWEST_BINS = 16, 4
_MOST_ROWS = 600  # by default; many more outgrow a microcontroller's RAM, and train slowly
_FITTED_VALUES = 1 << 19  # of a signal: enough to place thresholds, however large the data set


class Shape(NamedTuple):
    """Rows of bits, `levels` to a signal. The last `constant` rows never change within a window."""

    steps: int
    rows: int
    constant: int
    levels: int
    thermometer: bool

    @property
    def moving(self) -> int:
        return self.rows - self.constant

    @property
    def row_bits(self) -> int:
        return 8 * threshold.row_bytes(self.steps)

    def addresses(self, patch: int) -> np.ndarray:
        """The bit that each feature of a patch reads: moving rows step by step, then constant rows."""
        step, row = np.divmod(np.arange(patch * self.moving), self.moving)
        return np.r_[row * self.row_bits + step, np.arange(self.moving, self.rows) * self.row_bits]


def _kmeans(values: np.ndarray, bins: int) -> np.ndarray:
    """Lloyd's algorithm from equal-width bins. On sorted values an iteration is one search."""
    totals = np.r_[0, np.cumsum(values)]
    edges = np.linspace(values[0], values[-1], bins + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    for _ in range(300):
        cuts = np.r_[0, np.searchsorted(values, (centres[1:] + centres[:-1]) / 2, side="right"), len(values)]
        sizes = np.diff(cuts)
        centres = np.sort(np.where(sizes > 0, np.diff(totals[cuts]) / sizes.clip(min=1), centres))
    return (centres[1:] + centres[:-1]) / 2


def fit_thresholds(values: np.ndarray, bins: int, binning: str, kind: str = "raw") -> np.ndarray:
    """The `bins - 1` ascending thresholds of one signal."""
    values = np.sort(values, axis=None).astype(np.float64)
    if binning == "mean":
        return values.mean(keepdims=True)
    if binning == "uniform":
        return np.linspace(values[0], values[-1], bins + 1)[1:-1]
    if binning == "quantile" and kind == "mean":
        # Means crowd round a few postures, where quantiles would be close enough to tell wearers apart.
        low, high = np.quantile(values, [0.005, 0.995])
        return np.linspace(low, high, bins + 1)[1:-1]
    if binning == "kmeans":
        return _kmeans(values, bins)
    return np.quantile(values, np.arange(1, bins) / bins)


def _signals(recipe: Recipe, kinds: tuple[str, ...]) -> list[tuple[str, int]]:
    """Each signal's kind and channel. The mean of a gyroscope, or of gravity-free motion, is only bias."""
    return [
        (kind, index)
        for kind in kinds
        for index, channel in enumerate(recipe.channels)
        if kind != "mean" or (channel.quantity != "angular_rate" and channel.part != "body")
    ]


@dataclass(frozen=True, eq=False)
class Booleanizer:
    recipe: Recipe
    options: InputOptions
    thresholds: np.ndarray  # float64 [signal, bins - 1], in the channel's unit

    @classmethod
    def fit(cls, x: np.ndarray, recipe: Recipe, options: InputOptions) -> Booleanizer:
        """`x` holds the training windows [window, time, channel]."""
        usual_pool = min(round(recipe.rate_hz / _STEP_RATE_HZ), recipe.window // _FEWEST_STEPS)
        pool = options.pool or max(usual_pool, 1)
        if pool > recipe.window:
            raise HarError(f"--pool {pool} is longer than the window of {recipe.window} samples. Lower it.")
        signals, steps = _signals(recipe, options.signals), recipe.window // pool
        bins = options.bins or min(max(_MOST_ROWS // len(signals) + 1, _FEWEST_BINS), _USUAL_BINS)
        sums = threshold.pooled(x[:: ceil(len(x) * steps / _FITTED_VALUES)], pool)
        thresholds = [
            fit_thresholds(threshold.signal(kind, sums[..., channel]), bins, options.binning, kind)
            / threshold.gain(kind, pool, steps)
            for kind, channel in signals
        ]
        chosen = options.model_dump(include=set(InputOptions.model_fields)) | {"pool": pool, "bins": bins}
        return cls(recipe, InputOptions.model_validate(chosen), np.array(thresholds))

    @property
    def pool(self) -> int:
        return self.options.pool or 1

    @property
    def steps(self) -> int:
        return self.recipe.window // self.pool

    @property
    def step_seconds(self) -> float:
        return self.pool / self.recipe.rate_hz

    @cached_property
    def signals(self) -> list[tuple[str, int]]:
        return _signals(self.recipe, self.options.signals)

    @cached_property
    def shape(self) -> Shape:
        thermometer = self.options.encoding == "thermometer"
        levels = self.thresholds.shape[1] + (0 if thermometer else 1)
        means = sum(kind == "mean" for kind, _ in self.signals)
        return Shape(self.steps, len(self.signals) * levels, means * levels, levels, thermometer)

    @property
    def _gains(self) -> np.ndarray:
        return np.array([[threshold.gain(kind, self.pool, self.steps)] for kind, _ in self.signals])

    def encode(self, x: np.ndarray) -> np.ndarray:
        """Windows [window, time, channel] in physical units to packed bits, uint8 [window, row, byte]."""
        return self.encode_pooled(threshold.pooled(x.astype(np.float32, copy=False), self.pool))

    def encode_pooled(self, sums: np.ndarray) -> np.ndarray:
        kinds, source = zip(*self.signals, strict=True)
        thresholds = (self.thresholds * self._gains).astype(np.float32)
        return threshold.threshold_rows(sums, kinds, source, thresholds, not self.shape.thermometer)

    def lower(self, name: str, units: Units) -> threshold.Threshold:
        """The same tests on counts in these `units`. An integer is above x if it is above floor(x)."""
        kinds, source = zip(*self.signals, strict=True)
        scale, zero = (part[list(source), None] for part in units)
        zero = np.where(np.isin(kinds, ("raw", "mean"))[:, None], zero, 0)  # the others are differences
        counts = np.floor((self.thresholds - zero) * self._gains / scale)
        thresholds = counts.clip(-(2**31) + 1, 2**31 - 1).astype(np.int32)
        channels, one_hot = np.array(source, np.int16), not self.shape.thermometer
        return threshold.Threshold(name, (INPUT,), self.pool, kinds, channels, thresholds, one_hot)

    @classmethod
    def load(cls, artifact: Artifact) -> Booleanizer:
        """From a `bits` artifact, or a Tsetlin model's task."""
        info = artifact.info
        return cls(info.recipe, InputOptions(**info.booleanizer), artifact.array("thresholds"))
