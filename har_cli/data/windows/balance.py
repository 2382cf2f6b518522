"""Windows in which one class far outnumbers all the others together.

A model of such windows scores well by never answering the rare classes, and plain training finds just that.
"""

import numpy as np

_MOST_FOR_EACH_OTHER = 2  # windows of the commonest class, for each window of another


def dominant(y: np.ndarray) -> int | None:
    """The class that has over two thirds of the labels `y`, if one does and there are others."""
    counts = np.bincount(y)
    others = len(y) - counts.max()
    return int(counts.argmax()) if counts.max() > _MOST_FOR_EACH_OTHER * others > 0 else None


def balanced(y: np.ndarray) -> np.ndarray:
    """Every index of `y`, and the rare classes' again until a dominant class has only two thirds of them."""
    everything = np.arange(len(y))
    if (commonest := dominant(y)) is None:
        return everything
    common, rare = everything[y == commonest], everything[y != commonest]
    return np.concatenate([common, np.resize(rare, len(common) // _MOST_FOR_EACH_OTHER)])
