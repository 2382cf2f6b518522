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
    rate: int  # the place of its rate among those that the search tries


class Proposer:
    """A Tree-structured Parzen Estimator with two aims, a high score and a small share of the budget."""

    def __init__(
        self,
        grid: Mapping[str, Sequence[Any]],
        channel_sets: int,
        scales: Mapping[str, Sequence[float]],
        seed: int,
    ) -> None:
        """`scales` has each family of `grid["model"]`, with its scale at each rate.

        The first proposals are each family's defaults at each rate's scale.
        """
        self._optuna = optuna = extra("optuna")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
        self._study = optuna.create_study(directions=["maximize", "minimize"], sampler=sampler)
        self._grid, self._channel_sets, self._scales = grid, channel_sets, scales
        for model, by_rate in scales.items():
            for rate, scale in enumerate(by_rate):
                start = dict.fromkeys([*grid, "channels"], 0)
                start |= {"model": grid["model"].index(model), "rate": rate}
                self._study.enqueue_trial(start | SPACES[model].start(f"{model}.", scale))

    def ask(self) -> Proposal:
        trial = self._study.ask()
        places = {key: trial.suggest_categorical(key, range(len(self._grid[key]))) for key in self._grid}
        point = {key: self._grid[key][place] for key, place in places.items()}
        model = point["model"]
        rate = trial.suggest_categorical("rate", range(len(self._scales[model])))
        point |= SPACES[model].draw(trial, f"{model}.", self._scales[model][rate], set(point))
        return Proposal(trial, point, trial.suggest_categorical("channels", range(self._channel_sets)), rate)

    def tell(self, proposal: Proposal, score: float, share: float) -> None:
        proposal.trial.set_constraint("budget", share - 1)
        self._study.tell(proposal.trial, (score, share))

    def drop(self, proposal: Proposal) -> None:
        """It was tried before, or cannot be built."""
        self._study.tell(proposal.trial, state=self._optuna.trial.TrialState.FAIL)
