"""Invented everyday motion: a wearer who rests, shifts posture and fidgets, at any size and pace."""

import numpy as np

from har_cli.axes import triads_in
from har_cli.data.windows.background import estimated_rate, turned_at_random
from har_cli.recipe import Recipe

_BANK = 1 << 14  # samples of noise at each smoothness
_SLOW_S, _FAST_S = (0.12, 0.2, 0.35, 0.6, 1.2), (0.02, 0.04, 0.07, 0.12, 0.2)
_AT_REST = 0.1  # the share of the windows


class Inventor:
    """Its windows have the postures and the sizes of motion of the `real` ones, and many others."""

    def __init__(self, real: np.ndarray, recipe: Recipe, rng: np.random.Generator) -> None:
        from scipy.ndimage import gaussian_filter1d

        self.recipe, self.rng, self.levels = recipe, rng, real[:, 0]
        self.size = np.sqrt(real.var(axis=1).mean(axis=0))
        self.gravity, self.gyroscopes = [], []
        for triad in triads_in(recipe.channels):
            self.size[triad], quantity = self.size[triad].mean(), recipe.channels[triad[0]].quantity
            strength = np.median(np.linalg.norm(real[..., triad].mean(axis=1), axis=1))
            if quantity == "acceleration" and strength > 0.5 * self.size[triad[0]]:
                self.gravity.append((triad, np.median(np.linalg.norm(self.levels[:, triad], axis=1))))
            elif quantity == "angular_rate" and recipe.channels[triad[0]].unit:
                self.gyroscopes.append(triad)
        white = rng.standard_normal((_BANK + recipe.window, real.shape[2]), np.float32)
        smooth = [gaussian_filter1d(white, s * recipe.rate_hz, axis=0) for s in (*_SLOW_S, *_FAST_S)]
        self.bank = np.concatenate([noise / noise.std() for noise in smooth])

    def _noise(self, count: int, fast: bool) -> np.ndarray:
        """[count, time, channel], with a deviation of 1."""
        kind = self.rng.integers(len(_SLOW_S), size=count) + (len(_SLOW_S) if fast else 0)
        starts = kind * (_BANK + self.recipe.window) + self.rng.integers(_BANK, size=count)
        return self.bank.take(starts[:, None] + np.arange(self.recipe.window), axis=0)

    def _sizes(self, count: int, least: float, most: float) -> np.ndarray:
        overall = np.exp(self.rng.uniform(np.log(least), np.log(most), (count, 1, 1)))
        by_axis = np.exp(self.rng.normal(0, 0.5, (count, 1, len(self.size))))
        return (self.size * overall * by_axis).astype(np.float32)

    def __call__(self, count: int) -> np.ndarray:
        rng = self.rng
        level = self.levels[rng.integers(len(self.levels), size=count), None]
        level[::2] = turned_at_random(level[::2], self.recipe.channels, rng)
        # Motion comes in bursts.
        bursts = np.clip(
            self._noise(count, fast=False)[..., :1] + rng.random((count, 1, 1), np.float32), 0.05, 1.5
        )
        bursts[rng.random(count) < _AT_REST] = 0.01
        x = level + self._noise(count, fast=False) * self._sizes(count, 0.1, 2) * bursts
        for triad, strength in self.gravity:
            x[..., triad] *= strength / np.maximum(np.linalg.norm(x[..., triad], axis=2, keepdims=True), 1e-9)
        for gyroscope, (triad, _) in zip(self.gyroscopes, self.gravity, strict=False):
            x[..., gyroscope] = estimated_rate(x[..., triad], self.recipe.rate_hz)
        return x + self._noise(count, fast=True) * self._sizes(count, 0.05, 1.2) * bursts
