"""One trial of a sweep: a function of plain values that can run in any process, and a local pool to run
many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, cpu_count, delayed

from har_cli import models
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import progress
from har_cli.stages.train import job_for, score_splits
from har_cli.sweep.plan import Setting, fold_of


@dataclass(frozen=True)
class Trial:
    setting: Setting
    seed: int
    fold: int = 0
    folds: int = 1  # 1 keeps the windows' own validation people


@dataclass(frozen=True)
class Outcome:
    val: np.ndarray  # counts [true class, predicted class]
    test: np.ndarray
    parameters: int
    fit_seconds: float


def run_trial(windows: Windows, trial: Trial, threads: int = 1) -> Outcome | HarError:
    """Train and score one model, touching no file. A setting that cannot be trained returns the reason."""
    setting = trial.setting
    try:
        windows = windows.select(setting.channels)
        if trial.folds > 1:
            windows = fold_of(windows, trial.fold, trial.folds)
        family = models.family(setting.model)
        fit = family.fit(job_for(windows, trial.seed, threads), family.parse_options(setting.options))
    except HarError as error:
        return error
    val, test = (np.array(scores["confusion"]) for scores in score_splits(windows, fit.model.scores).values())
    return Outcome(val, test, fit.model.parameters, fit.seconds)


def run_locally(
    windows: Windows, trials: Sequence[Trial], threads: int | None
) -> Iterator[Outcome | HarError]:
    """The outcomes in order, from a process a core. The processes share one read-only copy of the windows."""
    cores = min(threads or cpu_count(), cpu_count())
    workers = min(cores, len(trials))
    calls = (delayed(run_trial)(windows, trial, cores // workers) for trial in trials)
    with progress("Sweeping", len(trials)) as advance:
        for outcome in Parallel(workers, return_as="generator", batch_size=1)(calls):
            advance(1)
            yield outcome
