# TEMPORARY: use TaskProgram.windows.
from typing import Any

import numpy as np

from har_cli.operators import Tensor


def separate_gravity(samples: np.ndarray, recipe: Any, gravity: Any) -> np.ndarray:
    if gravity is None:
        return samples
    return gravity.push(gravity.initial_state(Tensor(samples.dtype, 1, 1)), samples[:, None])[:, 0]
