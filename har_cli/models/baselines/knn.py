"""k nearest neighbours, by Euclidean distance between standardised features."""

from typing import Any

import numpy as np

from har_cli.models.base import Job
from har_cli.models.baselines.classical import Arrays, ClassicalModel, squared_distances
from har_cli.models.options.classical import KnnOptions


class Knn(ClassicalModel):
    name = "knn"

    @classmethod
    def candidates(cls, options: KnnOptions) -> list[dict[str, Any]]:
        return [{"neighbours": k} for k in ([options.neighbours] if options.neighbours else (1, 5, 15, 45))]

    @classmethod
    def learn(cls, z: np.ndarray, y: np.ndarray, job: Job, options: Any) -> Arrays:
        return {"examples": z, "labels": y, "k": np.array([min(options.neighbours, len(z))])}

    def decide(self, z: np.ndarray) -> np.ndarray:
        """Each class's share of the neighbours."""
        (k,) = self.arrays["k"]
        nearest = np.argpartition(squared_distances(z, self.arrays["examples"]), k - 1, axis=1)[:, :k]
        return (self.arrays["labels"][nearest, None] == np.arange(len(self.classes))).mean(axis=1)
