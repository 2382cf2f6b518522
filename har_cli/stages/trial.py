"""One trial of a sweep: a function of plain values that can run in any process, and a runner of many."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace

import numpy as np

from har_cli import metrics, models
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.export.options import ImageOptions
from har_cli.export.project import Budget
from har_cli.feedback import log, progress
from har_cli.program import Program
from har_cli.stages.quantize import lower
from har_cli.sweep import pools
from har_cli.sweep.budget import Cost
from har_cli.sweep.journal import Journal
from har_cli.sweep.plan import Setting, fold_of

_TIMED_WINDOWS = 128, 2048  # the second where the cycles depend on the window
_REHEARSAL_WINDOWS = 64


@dataclass(frozen=True)
class Target:
    image: ImageOptions
    budget: Budget  # a larger image is not built


@dataclass(frozen=True)
class Trial:
    setting: Setting
    seed: int
    fold: int = 0
    folds: int = 1  # 1 keeps the windows' own validation people
    target: Target | None = None  # with one, the integer program is scored, built and timed
    rehearsal: bool = False  # next to no training: for the cost alone, where the shape decides it


@dataclass(frozen=True)
class Outcome:
    val: list[list[int]]  # counts [true class, predicted class]
    test: list[list[int]] | None  # None if the windows have no test people
    parameters: int
    fit_seconds: float
    cost: Cost | None = None


def _spread(windows: Windows, most: int) -> Windows:
    return windows.take(np.arange(0, len(windows), -(-len(windows) // most)))


def _cost(program: Program, windows: Windows, target: Target) -> Cost:
    """As `har export` and `har bench` would find it."""
    from har_cli.device.bench import Workload, measure
    from har_cli.device.trial import on_virtual_board

    built, link = on_virtual_board(program, target.image, target.budget)
    for count in _TIMED_WINDOWS:
        workload = Workload(program.counts(_spread(windows, count).x))
        figures, answers, _ = measure(link, built, program, workload, needs_cycles=True)
        if len(windows) <= count or np.ptp(answers.cycles) < 0.005 * answers.cycles.max():
            break
    if figures.mismatches:
        raise HarError("The board and the host disagree. Try the other --kernels, and report it.")
    assert figures.latency_max_ms and figures.cycles_max
    return Cost(built.flash_bytes, built.ram_bytes, figures.latency_max_ms, figures.cycles_max)


def _outcome(windows: Windows, trial: Trial, threads: int) -> Outcome:
    setting = trial.setting
    if trial.folds > 1:
        windows = fold_of(windows, trial.fold, trial.folds)
    train, val, test = (windows.part(split).select(setting.channels) for split in ("train", "val", "test"))
    options = dict(setting.options)
    if trial.rehearsal:
        train, val = _spread(train, _REHEARSAL_WINDOWS), _spread(val, 4)
        options |= {"epochs": 1, "batch_size": 8}
    family = models.family(setting.model)
    fit = family.fit(models.Job(train, val, trial.seed, threads), family.parse_options(options))
    program = lower(fit.model, train) if trial.target else None

    def confusion(part: Windows) -> list[list[int]]:
        scores = program.run(program.counts(part.x)) if program else fit.model.scores(part.x)
        return metrics.confusion(part.y, scores.argmax(axis=1), len(part.classes)).tolist()

    outcome = Outcome(
        confusion(val), confusion(test) if len(test) else None, fit.model.parameters, fit.seconds
    )
    if program and trial.target:
        return replace(outcome, cost=_cost(program, val, trial.target))
    return outcome


def run_trial(windows: Windows, trial: Trial, threads: int = 1) -> Outcome | HarError:
    """Train and score one model, keeping no file. A setting that cannot be trained returns the reason."""
    try:
        return _outcome(windows, trial, threads)
    except HarError as error:
        return error


@dataclass
class Runner:
    pool: pools.Pool
    journal: Journal[Trial, Outcome]
    resumed: int = 0  # trainings that an earlier run had finished

    def run(self, trials: Sequence[Trial], description: str) -> list[Outcome | HarError]:
        """The outcomes in order. Each goes to the journal as it arrives."""
        outcomes: dict[int, Outcome | HarError] = {
            place: kept for place, trial in enumerate(trials) if (kept := self.journal.get(trial))
        }
        if trained := sum(not trials[place].rehearsal for place in outcomes):
            if not self.resumed:
                log.info("Resuming: the trials that an earlier run finished are not repeated")
            self.resumed += trained
        if places := [place for place in range(len(trials)) if place not in outcomes]:
            with progress(description, len(places)) as advance:
                for index, outcome in self.pool([trials[place] for place in places]):
                    outcomes[places[index]] = outcome
                    if isinstance(outcome, Outcome):
                        self.journal.put(trials[places[index]], outcome)
                    advance(1)
        return [outcomes[place] for place in range(len(trials))]


@contextmanager
def runner(windows: Windows, data_hash: str, threads: int | None, cluster: str | None) -> Iterator[Runner]:
    """On this machine's cores, or on the Dask scheduler at the address `cluster`."""
    with (
        nullcontext(pools.local(run_trial, windows, threads))
        if cluster is None
        else pools.cluster(run_trial, windows, cluster)
    ) as pool:
        yield Runner(pool, Journal(data_hash, Trial, Outcome))
