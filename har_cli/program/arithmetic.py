"""The rounding and saturation that all operators share. Ties round up, towards plus infinity."""

import numpy as np


def shift_right(value: np.ndarray, bits: int) -> np.ndarray:
    """value / 2**bits, rounded."""
    return (value + (1 << bits >> 1)) >> bits


def saturate(value: np.ndarray, dtype: type[np.integer]) -> np.ndarray:
    limits = np.iinfo(dtype)
    return np.clip(value, limits.min, limits.max).astype(dtype)
