"""Marks each raise of the arm in a watch's recording of an exercise that raises and lowers it.

The `shoulder` recordings have one label each, so the events of `arm-raises` come from this rule. Each
recording is a set of about 20 repetitions. The rule finds 20 in most, and between 18 and 22 in all.
"""

import numpy as np

from har_cli.data.recording import UNLABELLED, true_runs

_SMOOTHING_S = 0.18
_LEAST_TURN = np.radians(30)


def raise_labels(samples: np.ndarray, rate_hz: float) -> np.ndarray:
    """Class 0 while the arm swings up at over half of its top speed, and no label elsewhere.

    `samples` are [time, channel]: acceleration, then angular rate in rad/s, with x along the forearm.
    """
    along, across = samples[:, 0], samples[:, 4:6]
    # On either wrist, gravity and the swing both pull outwards along the forearm while the arm is low.
    height = -np.sign(along.mean()) * along
    hinge = np.linalg.svd(across, full_matrices=False).Vh[0]
    speed = across @ hinge
    upward = speed * np.sign(speed @ np.gradient(height))
    width = round(_SMOOTHING_S * rate_hz)
    upward = np.convolve(upward, np.ones(width) / width, "same")

    labels = np.full(len(samples), UNLABELLED, np.int32)
    for first, end in true_runs(upward > np.quantile(upward, 0.95) / 2):
        if upward[first:end].sum() / rate_hz > _LEAST_TURN:
            labels[first:end] = 0
    return labels
