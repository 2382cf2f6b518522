"""Optuna's side of a budget search. The same seed and the same answers give the same proposals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from har_cli.sweep.cluster import extra
from har_cli.sweep.space import SPACES

_RANDOM_TRIALS = 12  # before the sampler starts to follow the results


@dataclass(frozen=True)
class Proposal:
    trial: Any  # Optuna's
    point: dict[str, Any]  # one value for each option of the grid and of the family's space
    channel_set: int


class Proposer:
    """A Tree-structured Parzen Estimator with two aims, a high score and a small share of the budget."""

    def __init__(
        self, grid: Mapping[str, Sequence[Any]], channel_sets: int, scales: Mapping[str, float], seed: int
    ) -> None:
        """`scales` has each family of `grid["model"]`. Its first proposal is its defaults at that scale."""
        self._optuna = optuna = extra("optuna")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
        self._study = optuna.create_study(directions=["maximize", "minimize"], sampler=sampler)
        self._grid, self._channel_sets, self._scales = grid, channel_sets, scales
        for model, scale in scales.items():
            start = dict.fromkeys([*grid, "channels"], 0) | {"model": grid["model"].index(model)}
            self._study.enqueue_trial(start | SPACES[model].start(f"{model}.", scale))

    def ask(self) -> Proposal:
        trial = self._study.ask()
        places = {key: trial.suggest_categorical(key, range(len(self._grid[key]))) for key in self._grid}
        point = {key: self._grid[key][place] for key, place in places.items()}
        model = point["model"]
        point |= SPACES[model].draw(trial, f"{model}.", self._scales[model], set(point))
        return Proposal(trial, point, trial.suggest_categorical("channels", range(self._channel_sets)))

    def tell(self, proposal: Proposal, score: float, share: float) -> None:
        proposal.trial.set_constraint("budget", share - 1)
        self._study.tell(proposal.trial, (score, share))

    def drop(self, proposal: Proposal) -> None:
        """It was tried before, or cannot be built."""
        self._study.tell(proposal.trial, state=self._optuna.trial.TrialState.FAIL)
