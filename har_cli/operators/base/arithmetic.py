"""The rounding and saturation that all operators share. Ties round up, towards plus infinity."""

import numpy as np

MULTIPLIER_BITS = 24  # fraction bits of the multiplier that requantises a layer's sums
MAX_MULTIPLIER = (1 << (MULTIPLIER_BITS - 1)) - 1  # under one half, so that one SMMULR applies it
_MAX_SHIFT = 16  # keeps a 17-bit difference times an int16 multiplier, rounded, inside int32


def shift_right(value: np.ndarray, bits: int) -> np.ndarray:
    """value / 2**bits, rounded."""
    return (value + (1 << bits >> 1)) >> bits


def saturate(value: np.ndarray, dtype: type[np.integer]) -> np.ndarray:
    limits = np.iinfo(dtype)
    return np.clip(value, limits.min, limits.max).astype(dtype)


def fixed_point_gains(gain: np.ndarray) -> tuple[np.ndarray, int]:
    """Positive real gains as int16 multipliers and one right shift, as large as fits."""
    shift = int(np.clip(np.floor(np.log2(32767 / gain.max())), 0, _MAX_SHIFT))
    return np.clip(np.rint(gain * 2.0**shift), 1, 32767).astype(np.int16), shift
