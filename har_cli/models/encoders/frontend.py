"""The two ways in which an encoder brings raw channels of any unit to one size."""

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.models.encoders.geometry import Patches
from har_cli.models.encoders.layers import Quantisation, as_array
from har_cli.models.training import in_fast_path
from har_cli.operators.compand import Compand
from har_cli.operators.standardise import Standardise
from har_cli.program.scales import Units


def usable_spread(spread: np.ndarray, centre: np.ndarray | float = 0.0) -> np.ndarray:
    """A constant channel's spread is zero or rounding error. Its gain would cost others their precision."""
    return np.where(spread > 1e-6 * np.abs(centre), spread, np.maximum(np.abs(centre), 1))


def patch_motion(x: Tensor, patches: Patches) -> Tensor:
    """Each patch but the first, pooled, less the mean of it and the one before: see `PatchCompand`."""
    x = x[:, x.shape[1] % patches.samples :]
    if patches.pool == 2:
        x = (x[:, ::2] + x[:, 1::2]) / 2
    x = x.contiguous().unflatten(1, (-1, patches.samples // patches.pool))
    means = x.mean(dim=2, keepdim=True)
    return (x[:, 1:] - (means[:, :-1] + means[:, 1:]) / 2).flatten(1, 2)


class Compander(nn.Module):
    """asinh(motion / knee): linear for tremors, logarithmic for strides."""

    knee: Tensor  # [channel], in the channel's unit
    limit: Tensor  # in knees; input beyond it saturates

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("knee", torch.ones(channels))
        self.register_buffer("limit", torch.ones(()))

    def calibrate(self, x: np.ndarray, quantile: float) -> None:
        """The knee is the motion of a quiet training window, so units and sensor gain do not matter."""
        motion = x - x.mean(axis=1, keepdims=True, dtype=np.float64)
        spread = np.sqrt(np.square(motion).mean(axis=1))
        peak = np.quantile(np.abs(motion).max(axis=1), 0.995, axis=0)
        knee = usable_spread(np.maximum(np.quantile(spread, quantile, axis=0), peak / 400))
        self.knee.copy_(torch.from_numpy(knee))
        self.limit.fill_(max(1.25 * float((peak / knee).max()), 1.0))

    def forward(self, motion: Tensor) -> Tensor:
        u = motion / self.knee
        if in_fast_path() and not u.requires_grad:  # NumPy's asinh is vectorised, and torch's is not
            return torch.from_numpy(np.arcsinh(u.clamp_(-float(self.limit), float(self.limit)).numpy()))
        return u.clamp(-self.limit, self.limit).asinh()

    def output_quantisation(self) -> Quantisation:
        return Quantisation.symmetric(self.limit.asinh(), len(self.knee))

    def lower(self, name: str, x: str, mean: str, units: Units) -> Compand:
        limit = float(self.limit)
        gain = units.scale / (as_array(self.knee) * limit)
        return Compand.of(name, x, mean, gain, lambda u: 127 * np.arcsinh(u * limit) / np.arcsinh(limit))


class Standardiser(nn.Module):
    """The z-score of eqs. 6 and 7, saturated at the calibrated range."""

    centre: Tensor
    spread: Tensor
    limit: Tensor  # [channel], in spreads

    def __init__(self, channels: int) -> None:
        super().__init__()
        for name in ("centre", "spread", "limit"):
            self.register_buffer(name, torch.ones(channels))

    def calibrate(self, x: np.ndarray) -> None:
        """`x` is [window, time, channel]."""
        values = x.reshape(-1, x.shape[2]).astype(np.float64)
        centre = values.mean(axis=0)
        spread = usable_spread(values.std(axis=0), centre)
        limit = np.maximum(1.25 * np.quantile(np.abs(values - centre), 0.999, axis=0) / spread, 2.0)
        for buffer, value in ((self.centre, centre), (self.spread, spread), (self.limit, limit)):
            buffer.copy_(torch.from_numpy(value))

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.centre) / self.spread).clamp(-self.limit, self.limit)

    def output_quantisation(self) -> Quantisation:
        return Quantisation.symmetric(self.limit, len(self.limit))

    def lower(self, name: str, x: str, units: Units) -> Standardise:
        gain = units.scale / as_array(self.spread * self.output_quantisation().scale)
        return Standardise.of(name, x, np.arange(len(gain)), units.real_counts(as_array(self.centre)), gain)
