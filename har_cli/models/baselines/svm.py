"""A support vector machine with a Gaussian (RBF) kernel, one for each pair of classes."""

from typing import Any

import numpy as np

from har_cli.models.base import Job
from har_cli.models.baselines.classical import Arrays, ClassicalModel, squared_distances
from har_cli.models.options.classical import SvmOptions


class Svm(ClassicalModel):
    name = "svm"
    temperature = 1.0  # scores are counts of votes

    @classmethod
    def candidates(cls, options: SvmOptions) -> list[dict[str, Any]]:
        return [{"cost": cost} for cost in ([options.cost] if options.cost else (1.0, 10.0))]

    @classmethod
    def learn(cls, z: np.ndarray, y: np.ndarray, job: Job, options: Any) -> Arrays:
        from sklearn.svm import SVC

        machine = SVC(C=options.cost, gamma=1 / z.shape[1]).fit(z, y)
        present = machine.classes_
        first, second = np.triu_indices(len(present), 1)
        sign = -1 if len(present) == 2 else 1  # scikit-learn turns a lone pair's decision round
        return {
            "vectors": z[machine.support_],
            "counts": machine.n_support_,  # of each present class, in order
            "coefficients": sign * machine.dual_coef_.astype(np.float32),  # [other class, vector]
            "intercepts": sign * machine.intercept_.astype(np.float32),
            "pairs": np.stack([first, second]),
            "present": present,
        }

    def decide(self, z: np.ndarray) -> np.ndarray:
        """The pairs that each class wins, with less than half a vote for its margins, to break ties."""
        arrays, (first, second) = self.arrays, self.arrays["pairs"]
        kernel = np.exp(-squared_distances(z, arrays["vectors"]) / z.shape[1])
        ends = np.cumsum(arrays["counts"])[:-1]
        parts = zip(np.split(kernel, ends, 1), np.split(arrays["coefficients"], ends, 1), strict=True)
        pull = np.stack([similarity @ coefficients.T for similarity, coefficients in parts], axis=1)
        margin = pull[:, first, second - 1] + pull[:, second, first] + arrays["intercepts"]
        named = np.eye(len(self.classes))[arrays["present"]]
        votes = (margin > 0) @ named[first] + (margin <= 0) @ named[second]
        total = margin @ (named[first] - named[second])
        return votes + total / (3 * (np.abs(total) + 1))
