"""The parts that a virtual board is made of. The chips and sensors build on them."""

from collections.abc import Callable

import numpy as np

# Samples at the given rate: float [time, 6], angular rate in degrees a second, then acceleration in g.
Motion = Callable[[float], np.ndarray]
