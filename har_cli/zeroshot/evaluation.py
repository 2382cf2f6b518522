"""Zero-shot scores (TinyKAN-HAR eqs. 38 to 40). Every accuracy is averaged over classes, not windows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from har_cli.data.windows import Windows
from har_cli.errors import HarError

_CURVE = np.array([0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3])  # multiples of the model's γ


def harmonic_mean(seen: Any, unseen: Any) -> Any:
    return 2 * seen * unseen / np.maximum(seen + unseen, 1e-12)


def class_averaged(right: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`right` is [..., window]."""
    windows = np.bincount(y)
    return right @ (1 / windows[y]) / np.count_nonzero(windows)


def auroc(familiar: np.ndarray, novel: np.ndarray) -> float:
    """How often a familiar window has a higher score than a novel one; a tie counts half."""
    from sklearn.metrics import roc_auc_score

    scores = np.concatenate([familiar, novel])
    return float(roc_auc_score(np.arange(len(scores)) < len(familiar), scores))


@dataclass(frozen=True, eq=False)
class Outcome:
    """Windows' scores before γ is taken off, and which classes were unseen."""

    scores: np.ndarray  # [window, class]
    y: np.ndarray
    unseen: np.ndarray  # bool [class]

    @classmethod
    def of(
        cls, scores: np.ndarray, y: np.ndarray, classes: Sequence[str], unseen: Sequence[str], gamma: float
    ) -> Outcome:
        """From a model's scores. Columns after `classes`, such as `unknown`, take no part."""
        hidden = np.array([name in unseen for name in classes])
        return cls(scores[:, : len(classes)] + gamma * ~hidden, y, hidden)

    @property
    def novel(self) -> np.ndarray:
        return self.unseen[self.y]

    def _best(self, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = self.scores[:, among]
        return np.flatnonzero(among)[scores.argmax(axis=1)], scores.max(axis=1)

    @property
    def lead(self) -> np.ndarray:
        """By how much the best seen class beats the best unseen: the γ at which each answer flips."""
        return self._best(~self.unseen)[1] - self._best(self.unseen)[1]

    def generalised(self, gamma: float | np.ndarray) -> np.ndarray:
        """Eqs. 39 and 40."""
        return np.where(self.lead >= gamma, self._best(~self.unseen)[0], self._best(self.unseen)[0])

    def curve(self, gammas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Generalised accuracy on seen and on unseen classes, at each γ."""
        right, novel = self.generalised(gammas[:, None]) == self.y, self.novel
        seen, unseen = (class_averaged(right[:, part], self.y[part]) for part in (~novel, novel))
        return seen, unseen

    def report(self, classes: Sequence[str], gamma: float) -> dict[str, Any]:
        """Every figure, as JSON values."""
        novel, y, gammas = self.novel, self.y, _CURVE * (gamma or 0.05)
        pure, said = self._best(self.unseen)[0], self.generalised(gamma)  # eqs. 38 and 39
        seen, unseen = (float(accuracy[0]) for accuracy in self.curve(np.array([gamma])))
        familiarity = self._best(~self.unseen)[1]
        per_class: dict[str, dict[str, Any]] = {}
        for label in np.unique(y):
            member, hidden = y == label, self.unseen[label]
            mistakes = said[member & (said != y)]
            per_class[classes[label]] = {
                "unseen": bool(hidden),
                "windows": int(member.sum()),
                "zsl_accuracy": float(np.mean(pure[member] == label)) if hidden else None,
                "accuracy": float(np.mean(said[member] == label)),
                "mistaken_for": classes[int(np.bincount(mistakes).argmax())] if len(mistakes) else None,
                "unknown_auroc": auroc(familiarity[~novel], familiarity[member]) if hidden else None,
            }
        return {
            "zsl_accuracy": float(class_averaged(pure[novel] == y[novel], y[novel])),
            "seen_accuracy": seen,
            "unseen_accuracy": unseen,
            "harmonic_mean": float(harmonic_mean(seen, unseen)),
            "chance": 1 / int(self.unseen.sum()),
            "unknown_auroc": fmean(c["unknown_auroc"] for c in per_class.values() if c["unseen"]),
            "gamma": gamma,
            "unseen": [name for name, hidden in zip(classes, self.unseen, strict=True) if hidden],
            "per_class": per_class,
            "curve": [
                {
                    "gamma": float(g),
                    "seen_accuracy": s,
                    "unseen_accuracy": u,
                    "harmonic_mean": float(harmonic_mean(s, u)),
                }
                for g, s, u in zip(gammas, *(part.tolist() for part in self.curve(gammas)), strict=True)
            ],
        }


def scored(
    scores: np.ndarray, test: Windows, classes: Sequence[str], unseen: Sequence[str], gamma: float
) -> dict[str, Any]:
    """The report on a model's scores for the test people, whose classes are the first of `classes`."""
    outcome = Outcome.of(scores, test.y, classes, unseen, gamma)
    if not outcome.novel.any():
        raise HarError(
            f"The test people have no windows of {', '.join(unseen)}. Hide classes that they have, or choose "
            "other people with `har preprocess --test-subjects`."
        )
    if outcome.novel.all():
        raise HarError("The test people have none of the seen classes. Hide fewer, or choose other people.")
    return outcome.report(classes, gamma)
