"""The rounding and saturation that all operators share. Ties round up, towards plus infinity."""

import numpy as np
from numpy.typing import DTypeLike


def shift_right(value: np.ndarray, bits: int) -> np.ndarray:
    """value / 2**bits, rounded."""
    return (value + (1 << bits >> 1)) >> bits


def saturate(value: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    limits = np.iinfo(np.dtype(dtype))
    return np.clip(value, limits.min, limits.max).astype(dtype)
