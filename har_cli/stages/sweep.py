"""`har sweep`: many trainings over options, channel sets, seeds and folds, ranked on validation people."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from har_cli import artifacts, models
from har_cli.artifacts import Artifact
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.models.tsetlin.options import implied_bins
from har_cli.stages.train import Source, job_for
from har_cli.stages.trial import Outcome, Trial, run_locally
from har_cli.sweep import plan, ranking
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


def _settings(
    found: Source,
    windows: Windows,
    grid: Mapping[str, Sequence[Any]],
    preset: str | None,
    channel_sets: Sequence[Sequence[str] | None],
) -> list[Setting]:
    """Every option is checked here, before any training. Points that come to the same thing are tried
    once."""
    settings: dict[str, Setting] = {}
    for point in plan.points(grid):
        varied = {key: str(value) for key, value in point.items() if len(grid[key]) > 1}
        model, own_preset = point.pop("model", found.model), point.pop("preset", preset)
        family = models.family(model)
        stored = found.booleanizer if model == found.model else None
        options = family.parse_options(
            stored.options.model_dump() | implied_bins(point) if stored else point, own_preset
        )
        for names in channel_sets:
            chosen = names or (stored.recipe.names if stored else None)
            channels = tuple(family.select(windows.take(np.arange(0)), chosen, own_preset).recipe.names)
            label = (
                {"channels": plan.channel_label(windows.recipe, channels)} if len(channel_sets) > 1 else {}
            )
            setting = Setting(model, options.model_dump(), channels, varied | label)
            settings.setdefault(json.dumps([model, setting.options, channels]), setting)
    return list(settings.values())


def _row(setting: Setting, outcomes: Sequence[Outcome], folds: int, classes: Sequence[str]) -> ranking.Row:
    shape = (-1, folds, len(classes), len(classes))
    return ranking.Row(
        setting,
        ranking.over_seeds(np.reshape([outcome.val for outcome in outcomes], shape), classes),
        ranking.over_seeds(np.reshape([outcome.test for outcome in outcomes], shape), classes),
        round(np.mean([outcome.parameters for outcome in outcomes])),
        float(np.mean([outcome.fit_seconds for outcome in outcomes])),
    )


def _check(grid: Mapping[str, Sequence[Any]], metric: str, seeds: int, folds: int, channel_sets: int) -> None:
    if metric not in ranking.METRICS:
        raise HarError(f"There is no metric {metric!r}. Choose from: {', '.join(ranking.METRICS)}.")
    if seeds < 1 or folds < 1:
        raise HarError("--seeds and --folds count from 1. Give 1 or more.")
    for key, values in grid.items():
        if key in _OWN_FLAGS:
            raise HarError(f"--grid does not take {key}. Use {_OWN_FLAGS[key]}.")
        if not values:
            raise HarError(f"--grid {key} has no values. Write it as {key}=A,B.")
    trials = math.prod(map(len, grid.values())) * channel_sets * seeds * folds
    if trials > MAX_TRIALS:
        raise HarError(f"That is {trials:,} trials, and the limit is {MAX_TRIALS:,}. Make the grid smaller.")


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
    data: Path | None = None,
    out: Path | None = None,
    force: bool = False,
) -> Swept:
    """`grid` gives the values of each option of `har train`, `model` among them; one value fixes an option.

    `channels` lists sets of channels. `channel_study` tries subsets of their union, or of all channels.
    """
    grid = grid or {}
    found = Source.find(source, model, data)
    artifacts.check_destination("sweep", out, force)
    windows = Windows.load(found.parents[-1])
    channel_sets: Sequence[Sequence[str] | None] = channels or [None]
    if channel_study:
        named = [name for names in channels for name in names]
        usual = (found.booleanizer or windows).recipe.names
        channel_sets = plan.channel_study(windows.recipe.select(named or usual))
    _check(grid, metric, seeds, folds, len(channel_sets))
    settings = _settings(found, windows, grid, preset, channel_sets)
    job_for(windows, seed)
    for fold in range(folds if folds > 1 else 0):
        plan.fold_of(windows, fold, folds)

    trials = [
        Trial(setting, seed + repeat, fold, folds)
        for setting in settings
        for repeat in range(seeds)
        for fold in range(folds)
    ]
    log.info(
        "%s trials: %s settings × %d seeds × %d folds", f"{len(trials):,}", f"{len(settings):,}", seeds, folds
    )
    outcomes = list(run_locally(windows, trials, threads))
    rows, failed = [], []
    for index, setting in enumerate(settings):
        own = outcomes[index * seeds * folds : (index + 1) * seeds * folds]
        done = [outcome for outcome in own if isinstance(outcome, Outcome)]
        if len(done) == len(own):
            rows.append(_row(setting, done, folds, windows.classes))
        else:
            failed.append((setting, next(str(error) for error in own if isinstance(error, HarError))))
    if not rows:
        raise HarError(f"No setting could be trained. {failed[0][1]}")
    for setting, reason in failed:
        log.warning("Left out %s: %s", setting.label, reason)
    rows = ranking.rank(rows, metric, test_all)

    options: dict[str, Any] = {
        "model": found.model,
        "preset": preset,
        "seeds": seeds,
        "folds": folds,
        "metric": metric,
    }
    options["grid"] = {key: list(map(str, values)) for key, values in grid.items()}
    with artifacts.create(
        "sweep", out, force=force, options=options, seed=seed, parents=found.parents
    ) as draft:
        results = {
            "rows": [ranking.as_json(row) for row in rows],
            "failed": [{"label": setting.label, "reason": reason} for setting, reason in failed],
        }
        (draft.path / "results.json").write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
        ranking.write_csv(draft.path / "results.csv", rows)
        plot(draft.path / "ranking.png", rows, metric)
        draft.metrics.update(
            trials=len(trials), best=rows[0].setting.label, val=rows[0].val, test=rows[0].test
        )
        draft.run["fit_seconds"] = [row.fit_seconds for row in rows]
    return Swept(draft.artifact, rows, failed, len(trials))
