"""Clause weights fitted together, once the clauses are final.

A machine learns each class alone, and its last few windows move the boundary between two like classes.
Softmax regression on the clause outputs settles it. Half the clauses are hidden at random, so that no few
decide a class. Each clause still has one integer weight, for its own class.
"""

import numpy as np

_BATCH = 128
_STEPS = 400
_DROPOUT = 0.5
_LEARNING_RATE = 0.02
_MARGIN = 4.0  # the logit that a class sum of T starts as
_LARGEST_WEIGHT = 127
_CLAUSE_COST = 2  # what a clause costs the device besides its literals, in literals


def _softmax_regression(
    fired: np.ndarray, labels: np.ndarray, weights: np.ndarray, used: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Adam on cross-entropy, with a rate that falls to zero."""
    weights = (weights * used).astype(np.float32)
    shown = (rng.random((8 * _BATCH, *weights.shape), np.float32) >= _DROPOUT) & used
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(1, _STEPS + 1):
        batch, first = rng.integers(len(labels), size=_BATCH), rng.integers(7 * _BATCH)
        x = (fired[batch] & shown[first : first + _BATCH]) * np.float32(1 / (1 - _DROPOUT))
        logits = np.einsum("nkc,kc->nk", x, weights)
        error = np.exp(logits - logits.max(axis=1, keepdims=True))
        error /= error.sum(axis=1, keepdims=True)
        error[np.arange(_BATCH), labels[batch]] -= 1
        gradient = np.einsum("nkc,nk->kc", x, error) / _BATCH
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.99 * square + 0.01 * gradient**2
        rate = _LEARNING_RATE * (1 - step / _STEPS)
        weights -= rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-4)
    return weights


def refit(
    fired: np.ndarray,
    labels: np.ndarray,
    votes: np.ndarray,
    lengths: np.ndarray,
    keep_literals: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Integer weights [class, clause] from bool `fired` [window, class, clause] and `votes`, weights over T.

    Beyond `keep_literals` in all, the clauses that move the sums least for their size get a weight of zero.
    """
    rate = fired.mean(axis=0)
    used = rate > 0
    weights = _softmax_regression(fired, labels, _MARGIN * votes, used, rng)
    if keep_literals and lengths[used].sum() > keep_literals:
        worth = weights**2 * rate * (1 - rate) / (lengths + _CLAUSE_COST)
        order = np.argsort(-worth, axis=None, kind="stable")
        used.flat[order[np.cumsum(lengths.flat[order]) > keep_literals]] = False
        weights = _softmax_regression(fired, labels, weights, used, rng)
    return np.rint(weights * (_LARGEST_WEIGHT / max(np.abs(weights).max(), 1e-9))).astype(np.int32)
