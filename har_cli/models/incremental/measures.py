"""The measures of iKAN §4.2, from the task-by-step matrix of weighted F1.

Row k of a matrix holds the scores of tasks 0 to k after task k was learned.
"""

from collections.abc import Sequence
from statistics import fmean

Matrix = Sequence[Sequence[float]]


def last_performance(matrix: Matrix) -> float:
    return fmean(matrix[-1])


def average_incremental_performance(matrix: Matrix) -> float:
    return fmean(map(fmean, matrix))


def forgetting(matrix: Matrix) -> float:
    """Eq. 3: how far each earlier task has fallen from its best, on average."""
    *before, last = matrix
    falls = [max(row[task] for row in before[task:]) - last[task] for task in range(len(before))]
    return fmean(falls) if falls else 0.0


def intransigence(matrix: Matrix, references: Sequence[float]) -> float:
    """How far each task, when just learned, is below a model trained on it alone, on average."""
    return fmean(reference - row[-1] for reference, row in zip(references, matrix, strict=True))
