"""Linear maps of a model's int8 features: the one that `unknown` is judged in, and the one that learns."""

from typing import NamedTuple

import numpy as np

from har_cli.operators.adapt import MOST_RANK, RADIUS
from har_cli.operators.base import saturate
from har_cli.operators.base.arithmetic import MAX_MULTIPLIER, MULTIPLIER_BITS
from har_cli.operators.decide import BIT

Arrays = dict[str, np.ndarray]

_RANK = 8  # each coordinate costs a row of weights in flash, and 200 cycles
_FALSE_REJECTION = 2.0  # what rejecting a known window costs, where accepting a strange one costs 1
_WEIGHT_DECAY = 1e-3
_ITERATIONS = 50
_LEARNING_SHRINKAGE = 0.03


class Boundary(NamedTuple):
    """How closely the boundary of `unknown` follows the training windows."""

    shrinkage: float  # of the scatter within classes, towards a sphere
    decay: float  # of the projection
    hybrids: float  # windows that mix two classes, for each invented one


# A tight boundary rejects activities that are near the classes, and with them more of a new person's motion.
LOOSE, TIGHT = Boundary(1.0, 0.15, 0.05), Boundary(0.1, 0.05, 0.25)


class Evidence(NamedTuple):
    """What a model makes of some windows."""

    scores: np.ndarray  # [window, class]
    features: np.ndarray  # int8 [window, feature]

    @classmethod
    def joined(cls, *parts: "Evidence") -> "Evidence":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def _centres(features: np.ndarray, y: np.ndarray, classes: int) -> np.ndarray:
    """A class with no windows gets the mean of all."""
    return np.stack([(features[y == k] if k in y else features).mean(axis=0) for k in range(classes)])


def _scatter(deviations: np.ndarray) -> np.ndarray:
    return deviations.T @ deviations / len(deviations)


def _directions(wanted: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Columns that whiten the scatter `within`. The first hold most of the scatter `wanted`."""
    from scipy.linalg import eigh

    return eigh(wanted, within)[1][:, ::-1]


def _dense(matrix: np.ndarray, offset: np.ndarray) -> Arrays:
    """The constants of a `Conv` that gives features @ matrix + offset."""
    multiplier = np.ceil(np.abs(matrix).max(axis=0) / 127 * 2**MULTIPLIER_BITS).clip(1 << 8, MAX_MULTIPLIER)
    step = multiplier / 2**MULTIPLIER_BITS
    return {
        "projection": np.rint(matrix / step).clip(-127, 127).astype(np.int8).T[:, None].copy(),
        "bias": np.rint(offset / step).clip(-(2**22), 2**22).astype(np.int32),
        "multiplier": multiplier.astype(np.int32),
    }


def learning_space(varied: np.ndarray, y: np.ndarray, classes: int) -> Arrays:
    """Whitened within classes, so that the ways in which wearers differ count for little."""
    centres, middle = _centres(varied, y, classes), varied.mean(axis=0)
    deviations, total = varied - centres[y], _scatter(varied - middle)
    within = _scatter(deviations) + _LEARNING_SHRINKAGE * np.diag(np.diag(total) + 1)
    matrix = _directions(total, within)[:, :MOST_RANK]
    radius = np.sqrt(np.square(deviations @ matrix).sum(axis=1).mean())
    # Classes that hardly vary lie many radii apart, and must still fit int8.
    matrix *= min(RADIUS / max(radius, 1e-3), 100 / max(np.abs((centres - middle) @ matrix).max(), 1e-3))
    return _dense(matrix, -middle @ matrix)


def _discriminate(
    x: np.ndarray, best: np.ndarray, strange: np.ndarray, classes: int, decay: float
) -> list[np.ndarray]:
    """Logistic regression on logit = Σ weights[best] × |x @ matrix - centres[best]| + bias[best].

    Returns those four. The gradient is written out because a Tsetlin machine trains without PyTorch.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    rank, member = min(_RANK, x.shape[1]), np.eye(classes, dtype=np.float32)[best]
    share = np.where(strange, 1 / strange.sum(), _FALSE_REJECTION / (~strange).sum()).astype(np.float32)
    table = np.ones((classes, rank))
    start = [0.3 * np.eye(x.shape[1], rank), 0 * table, 0.5 * table, np.full(classes, -3.0)]
    ends = np.cumsum([part.size for part in start])[:-1]

    def unpacked(flat: np.ndarray) -> list[np.ndarray]:
        parts = np.split(flat.astype(np.float32), ends)
        return [part.reshape(like.shape) for part, like in zip(parts, start, strict=True)]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        matrix, centres, weights, bias = unpacked(flat)
        offset = x @ matrix - centres[best]
        size = np.sqrt(offset**2 + 0.01)  # the absolute value, with its corner rounded
        logit = (size * weights[best]).sum(axis=1) + bias[best]
        loss = share @ (np.logaddexp(0, logit) - strange * logit)
        loss += decay * np.square(matrix).sum() + _WEIGHT_DECAY * np.square(weights).sum()
        by_logit = share * (expit(logit) - strange)
        by_offset = by_logit[:, None] * weights[best] * offset / size
        gradient = (
            x.T @ by_offset + 2 * decay * matrix,
            -member.T @ by_offset,
            member.T @ (by_logit[:, None] * size) + 2 * _WEIGHT_DECAY * weights,
            by_logit @ member,
        )
        return float(loss), np.concatenate(gradient, axis=None, dtype=np.float64)

    first, limit = np.concatenate(start, axis=None), {"maxiter": _ITERATIONS}
    return unpacked(minimize(loss_and_gradient, first, jac=True, method="L-BFGS-B", options=limit).x)


def novelty(known: Evidence, y: np.ndarray, strange: Evidence, boundary: Boundary) -> Arrays:
    """The constants of a `Novelty` that tells the `strange` windows from the `known` ones of classes `y`."""
    classes, both = known.scores.shape[1], Evidence.joined(known, strange)
    means, best = _centres(known.features, y, classes), both.scores.argmax(axis=1)
    deviations, is_strange = both.features - means[best], np.arange(len(best)) >= len(y)
    within = _scatter(known.features - means[y])
    within += boundary.shrinkage * max(np.trace(within) / len(within), 1) * np.eye(len(within))
    whitening = _directions(_scatter(deviations[is_strange]), within)
    matrix, centres, weights, bias = _discriminate(
        (deviations @ whitening).astype(np.float32), best, is_strange, classes, boundary.decay
    )

    matrix = whitening @ matrix
    low, high = np.quantile(np.vstack([both.features, means]) @ matrix, [0.002, 0.998], axis=0)
    middle, step = (low + high) / 2, np.maximum((high - low) / 254, 1e-4)
    weights = weights * step * BIT / np.log(2)
    shift = int(np.clip(np.floor(np.log2(127 / max(np.abs(weights).max(), 1e-9))), 0, 15))
    return _dense(matrix / step, -middle / step) | {
        "centres": saturate(np.rint((means @ matrix + centres - middle) / step), np.int8),
        "weights": saturate(np.rint(weights * 2**shift), np.int8),
        "offsets": np.rint(bias * BIT / np.log(2)).astype(np.int32),
        "shift": np.array([shift], np.int32),
    }
