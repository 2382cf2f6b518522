"""`har sweep`: many trainings over options, channel sets, seeds and folds, ranked on validation people."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from har_cli import artifacts, models
from har_cli.artifacts import Artifact
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log, progress
from har_cli.models.tsetlin.options import implied_bins
from har_cli.stages import trial
from har_cli.stages.train import Source, job_for
from har_cli.stages.trial import Outcome, Target, Trial
from har_cli.sweep import plan, pools, ranking
from har_cli.sweep.budget import Cost
from har_cli.sweep.plan import Setting
from har_cli.sweep.plot import plot

MAX_TRIALS = 10_000
_OWN_FLAGS = {"seed": "--seeds", "seeds": "--seeds", "channels": "--channels", "folds": "--folds"}


@dataclass(frozen=True)
class Swept:
    artifact: Artifact
    rows: list[ranking.Row]  # best first
    failed: list[tuple[Setting, str]]  # settings that could not be trained, and why
    trials: int
    resumed: int  # those of them that an earlier, interrupted run had finished


def _check(grid: Mapping[str, Sequence[Any]], metric: str, seeds: int, folds: int) -> None:
    if metric not in ranking.METRICS:
        raise HarError(f"There is no metric {metric!r}. Choose from: {', '.join(ranking.METRICS)}.")
    if seeds < 1 or folds < 1:
        raise HarError("--seeds and --folds count from 1. Give 1 or more.")
    for key, values in grid.items():
        if key in _OWN_FLAGS:
            raise HarError(f"--grid does not take {key}. Use {_OWN_FLAGS[key]}.")
        if key in ("unseen", "semantics", "unknown"):
            raise HarError(
                f"--grid does not take {key}, as a sweep trains no cosine head. Use `har zsl-eval --folds`, "
                "or `har train` for each value and `har compare`."
            )
        if not values:
            raise HarError(f"--grid {key} has no values. Write it as {key}=A,B.")


@dataclass(frozen=True)
class Plan:
    """What a grid and a budget search are both given, checked."""

    source: Source
    windows: Windows
    preset: str | None
    grid: Mapping[str, Sequence[Any]]
    channel_sets: Sequence[Sequence[str] | None]
    seeds: int
    seed: int
    folds: int
    metric: str

    @classmethod
    def of(
        cls,
        found: Source,
        preset: str | None,
        grid: Mapping[str, Sequence[Any]],
        channels: Sequence[Sequence[str]],
        channel_study: bool,
        seeds: int,
        seed: int,
        folds: int,
        metric: str,
    ) -> "Plan":
        windows = Windows.load(found.parents[-1])
        channel_sets: Sequence[Sequence[str] | None] = channels or [None]
        if channel_study:
            named = [name for names in channels for name in names]
            usual = (found.booleanizer or windows).recipe.names
            channel_sets = plan.channel_study(windows.recipe.select(named or usual))
        _check(grid, metric, seeds, folds)
        planned = cls(found, windows, preset, grid, channel_sets, seeds, seed, folds, metric)
        if (trials := planned.most_trials) > MAX_TRIALS:
            raise HarError(
                f"That is {trials:,} trials, and the limit is {MAX_TRIALS:,}. Make the grid smaller."
            )
        job_for(windows, seed)
        for fold in range(folds if folds > 1 else 0):
            plan.fold_of(windows, fold, folds)
        return planned

    @property
    def most_trials(self) -> int:
        return math.prod(map(len, (*self.grid.values(), self.channel_sets))) * self.seeds * self.folds

    def setting(self, point: Mapping[str, Any], names: Sequence[str] | None) -> Setting:
        varied = {key: str(value) for key, value in point.items() if len(self.grid.get(key, ())) > 1}
        given = dict(point)
        model, preset = given.pop("model", self.source.model), given.pop("preset", self.preset)
        family = models.family(model)
        stored = self.source.booleanizer if model == self.source.model else None
        options = family.parse_options(
            stored.options.model_dump() | implied_bins(given) if stored else given, preset
        )
        chosen = names or (stored.recipe.names if stored else None)
        channels = tuple(family.select(self.windows.take(np.arange(0)), chosen, preset).recipe.names)
        if len(self.channel_sets) > 1:
            varied["channels"] = plan.channel_label(self.windows.recipe, channels)
        return Setting(model, options.model_dump(), channels, varied)

    def settings(self) -> list[Setting]:
        """Every option is checked here, before any training. Points that come to the same thing are tried
        once."""
        settings: dict[str, Setting] = {}
        for point, names in product(plan.points(self.grid), self.channel_sets):
            setting = self.setting(point, names)
            settings.setdefault(setting.key, setting)
        return list(settings.values())

    def trials(self, setting: Setting, target: Target | None = None) -> list[Trial]:
        unlabelled = replace(setting, varied={})  # the same trial, whichever grid it is part of
        repeats = product(range(self.seeds), range(self.folds))
        return [Trial(unlabelled, self.seed + repeat, fold, self.folds, target) for repeat, fold in repeats]

    def row(self, setting: Setting, outcomes: Sequence[Outcome]) -> ranking.Row:
        classes = self.windows.classes

        def scores(confusions: list[Any]) -> dict[str, Any]:
            shape = (-1, self.folds, len(classes), len(classes))
            return ranking.over_seeds(np.reshape(confusions, shape), classes)

        costs = [outcome.cost for outcome in outcomes if outcome.cost]
        return ranking.Row(
            setting,
            scores([outcome.val for outcome in outcomes]),
            scores([outcome.test for outcome in outcomes]) if outcomes[0].test else None,
            round(np.mean([outcome.parameters for outcome in outcomes])),
            float(np.mean([outcome.fit_seconds for outcome in outcomes])),
            Cost.highest(costs) if costs else None,
        )

    @property
    def options(self) -> dict[str, Any]:
        return {
            "model": self.source.model,
            **{key: getattr(self, key) for key in ("preset", "seeds", "folds", "metric")},
            "grid": {key: list(map(str, values)) for key, values in self.grid.items()},
        }


def sweep(
    source: Path | None = None,
    *,
    model: str | None = None,
    preset: str | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    channels: Sequence[Sequence[str]] = (),
    channel_study: bool = False,
    seeds: int = 1,
    seed: int = 0,
    folds: int = 1,
    metric: str = "accuracy",
    test_all: bool = False,
    threads: int | None = None,
    cluster: str | None = None,
    data: Path | None = None,
    out: Path | None = None,
    force: bool = False,
) -> Swept:
    """`grid` gives the values of each option of `har train`, `model` among them; one value fixes an option.

    `channels` lists sets of channels. `channel_study` tries subsets of their union, or of all channels.
    `cluster` is the address of a Dask scheduler.
    """
    found = Source.find(source, model, data)
    artifacts.check_destination("sweep", out, force)
    planned = Plan.of(found, preset, grid or {}, channels, channel_study, seeds, seed, folds, metric)
    light = replace(planned, windows=planned.windows.take(np.arange(0)))
    with progress("Checking the settings"):
        settings = pools.prepare(light.settings, 1 if cluster else planned.most_trials, threads)
    trials = [own for setting in settings for own in planned.trials(setting)]
    counts = {"setting": len(settings), "seed": seeds, "fold": folds}
    factors = (f"{count:,} {name}{'s' * (count > 1)}" for name, count in counts.items())
    log.info("Trials: %s = %s", " × ".join(factors), f"{len(trials):,}")
    with trial.runner(planned.windows, found.parents[-1].hash, threads, cluster) as runner:
        outcomes = runner.run(trials, "Sweeping")
    rows, failed = [], []
    for index, setting in enumerate(settings):
        own = outcomes[index * seeds * folds : (index + 1) * seeds * folds]
        done = [outcome for outcome in own if isinstance(outcome, Outcome)]
        if len(done) == len(own):
            rows.append(planned.row(setting, done))
        else:
            failed.append((setting, next(str(error) for error in own if isinstance(error, HarError))))
    if not rows:
        raise HarError(f"No setting could be trained. {failed[0][1]}")
    for setting, reason in failed:
        log.warning("Left out %s: %s", setting.label, reason)
    rows = ranking.rank(rows, metric, test_all)

    with artifacts.create(
        "sweep", out, force=force, options=planned.options, seed=seed, parents=found.parents
    ) as draft:
        results = {
            "rows": [ranking.as_json(row) for row in rows],
            "failed": [{"label": setting.label, "reason": reason} for setting, reason in failed],
        }
        draft.save_json("results.json", results)
        ranking.write_csv(draft.path / "results.csv", rows)
        plot(draft.path / "ranking.png", rows, metric)
        draft.metrics.update(
            trials=len(trials), best=rows[0].setting.label, val=rows[0].val, test=rows[0].test
        )
        draft.run["fit_seconds"] = [row.fit_seconds for row in rows]
    runner.journal.discard()
    return Swept(draft.artifact, rows, failed, len(trials), runner.resumed)
