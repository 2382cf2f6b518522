"""A random forest. scikit-learn grows it; its trees are kept as flat arrays."""

import numpy as np

from har_cli import process
from har_cli.models.base import Job
from har_cli.models.baselines.classical import Arrays, ClassicalModel
from har_cli.models.options.classical import ForestOptions


class Forest(ClassicalModel):
    name = "forest"

    @classmethod
    def learn(cls, z: np.ndarray, y: np.ndarray, job: Job, options: ForestOptions) -> Arrays:
        """Only forks are stored. A link to a leaf is -1 minus its class."""
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            options.trees, max_depth=options.depth, random_state=job.seed, n_jobs=process.cores(job.threads)
        ).fit(z, y)
        roots, feature, threshold, children, forks = [], [], [], [], 0
        for tree in (estimator.tree_ for estimator in forest.estimators_):
            is_fork = tree.children_left >= 0
            leaf_class = forest.classes_[tree.value[:, 0].argmax(axis=1)]
            link = np.where(is_fork, forks + np.cumsum(is_fork) - 1, -1 - leaf_class)
            roots.append(link[0])
            feature.append(tree.feature[is_fork])
            threshold.append(tree.threshold[is_fork])
            children.append(link[np.stack([tree.children_left, tree.children_right], axis=1)[is_fork]])
            forks += is_fork.sum()
        return {
            "roots": np.array(roots, np.int32),
            "feature": np.concatenate(feature).astype(np.int32),
            "threshold": np.concatenate(threshold),
            "children": np.concatenate(children).astype(np.int32),
        }

    def decide(self, z: np.ndarray) -> np.ndarray:
        """Each class's share of the trees' votes. All trees descend together, a level at a time."""
        roots, feature, threshold, children = (
            self.arrays[name] for name in ("roots", "feature", "threshold", "children")
        )
        link = np.tile(roots, len(z))
        descending = np.flatnonzero(link >= 0)
        while len(descending):
            fork = link[descending]
            goes_right = z[descending // len(roots), feature[fork]] > threshold[fork]
            link[descending] = children[fork, goes_right.view(np.int8)]
            descending = descending[link[descending] >= 0]
        return (-1 - link.reshape(len(z), -1, 1) == np.arange(len(self.classes))).mean(axis=1)
