"""`har sweep` with a budget: the best model that fits, and the front of accuracy against cost."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from har_cli import artifacts, files
from har_cli.artifacts import Artifact
from har_cli.data.windows import SPLITS, Windows
from har_cli.data.windows.slower import at_rate
from har_cli.errors import HarError
from har_cli.export.project import Budget
from har_cli.export.sensor import can_sleep, sensor_of
from har_cli.feedback import log
from har_cli.models.options import OfHead
from har_cli.options import Data, Force, Out, Spread, checked, last_written
from har_cli.stages.bench import BenchResult, bench
from har_cli.stages.export import export
from har_cli.stages.quantize import quantize
from har_cli.stages.sweep import experiment_on
from har_cli.stages.train import train
from har_cli.sweep import ranking
from har_cli.sweep.battery import rate_choices, sensor_choices
from har_cli.sweep.budget import Cost, Limits, front
from har_cli.sweep.cluster import extra
from har_cli.sweep.experiment import Experiment
from har_cli.sweep.options import SearchOptions
from har_cli.sweep.plot import plot_front
from har_cli.sweep.ranking import Row
from har_cli.sweep.runs import KINDS
from har_cli.sweep.search import Search
from har_cli.sweep.space import SPACES
from har_cli.sweep.trial import Scored, Setting, Target
from har_cli.targets import DEFAULT_BOARD, ImageOptions, find_board, shipped_boards


@dataclass(frozen=True)
class Searched:
    artifact: Artifact
    rows: list[Row]  # every setting that was trained and fits, best first
    front: list[Row]
    winner: dict[str, Artifact]  # by kind: model, program, firmware, bench, and windows at a lower rate
    bench: BenchResult  # its `failures` say if the winner missed the budget on the test windows
    resumed: int
    over: list[tuple[Setting, Cost]]  # the settings that did not fit


def _target(options: SearchOptions) -> Target:
    board = find_board(options.board)
    if board.virtual is None:
        raise HarError(
            f"The {board.name} is not emulated, so a search cannot time it. Choose another --board."
        )
    if options.cluster and board not in shipped_boards():
        raise HarError(
            f"A cluster's workers do not have the folder {options.board}. Search without --cluster."
        )
    if options.min_battery_days and not can_sleep(board):
        raise HarError(
            f"Images for the {board.name} never sleep, so they have no battery life to search for. "
            f"Use --board {DEFAULT_BOARD}, or leave out --min-battery-days."
        )
    budget = Budget(
        max(options.max_flash or 0, Budget.flash_bytes), max(options.max_ram or 0, Budget.ram_bytes)
    )
    live = bool(options.min_battery_days)
    return Target(ImageOptions(board=options.board, kernels=options.kernels, live=live), budget)


def _for_battery_life(experiment: Experiment, board: str) -> tuple[Experiment, list[float]]:
    """The experiment with the sensors to try, unless the user named channels; and the rates to try."""
    options, windows, bits = experiment.options, experiment.windows, experiment.booleanizer
    if not (options.channels or options.channel_study):
        choices = sensor_choices(bits.recipe if bits else windows.recipe.select(windows.inputs))
        experiment = replace(experiment, options=options.model_copy(update={"channels": choices}))
    return experiment, rate_choices(windows.recipe, sensor_of(find_board(board)))


def _winner_folders(winner: Path | None, out: Path | None, kinds: Sequence[str]) -> dict[str, Path | None]:
    folders = {kind: winner / kind if winner else None for kind in kinds}
    for folder in folders.values():
        if out and folder and (files.is_inside(folder, out) or files.is_inside(out, folder)):
            raise HarError(f"--winner {winner} and -o {out} would overlap. Name two separate folders.")
    return folders


def _write_slower(source: Artifact, windows: Windows, out: Path | None, force: bool) -> Artifact:
    """It stays out of the folder's history, so that `train` and the next search still start from `source`."""
    recipe = windows.recipe
    sizes = {"rate": recipe.rate_hz, "window": recipe.window, "stride": recipe.stride, "unfiltered": True}
    options = source.manifest.options | sizes | {"sampled_from": source.hash}
    with artifacts.create(
        "windows", out, force=force, options=options, inherit_from=source, listed=False
    ) as draft:
        windows.save(draft)
        draft.metrics.update(source.metrics)
        draft.run.update({key: value for key, value in source.manifest.run.items() if key != "written"})
    return draft.artifact


def _deploy(
    windows: Artifact, setting: Setting, options: SearchOptions, folders: dict[str, Path | None], force: bool
) -> tuple[dict[str, Artifact], BenchResult]:
    """The winner through the ordinary stages. Only here are the test people used."""
    model = train(
        windows.path,
        model=setting.model,
        options=setting.options,
        head=setting.head,
        channels=setting.channels,
        seed=options.seed,
        threads=options.threads,
        out=folders["model"],
        force=force,
    ).artifact
    program = quantize(model.path, out=folders["program"], force=force).artifact
    firmware = export(
        program.path,
        board=options.board,
        kernels=options.kernels,
        live=bool(options.min_battery_days),
        max_flash=options.max_flash or Budget.flash_bytes,
        max_ram=options.max_ram or Budget.ram_bytes,
        out=folders["firmware"],
        force=force,
    ).artifact
    benched = bench(
        firmware.path,
        max_latency_ms=options.max_latency_ms,
        min_battery_days=options.min_battery_days,
        out=folders["bench"],
        force=force,
    )
    return dict(zip(KINDS, (model, program, firmware, benched.artifact), strict=True)), benched


@checked
def search(
    source: Annotated[Path | None, last_written("WINDOWS|BITS")] = None,
    *,
    head: OfHead = None,
    data: Data = None,
    out: Out = None,
    force: Force = False,
    **search_options: Annotated[Any, Spread(SearchOptions)],
) -> Searched:
    """Train up to `trials` settings that fit, then train, quantize, export and bench the best.

    `search_options` are the fields of `SearchOptions`. Its `grid` fixes options, or lists their choices.
    """
    options = SearchOptions.parse(search_options)
    deadline = time.monotonic() + 60 * options.minutes
    extra("optuna")
    limits = Limits(options.max_flash, options.max_ram, options.max_latency_ms, options.min_battery_days)
    target = _target(options)
    experiment = experiment_on(source, data, head, options)
    rates = [experiment.windows.recipe.rate_hz]
    if options.min_battery_days:
        experiment, rates = _for_battery_life(experiment, options.board)
    folders = _winner_folders(options.winner, out, ("windows", *KINDS) if len(rates) > 1 else KINDS)
    for kind, folder in {**folders, "sweep": out}.items():
        artifacts.check_destination(kind, folder, force, experiment.reads)
    for name in experiment.grid["model"]:
        if name not in SPACES:
            raise HarError(
                f"A search cannot fit --model {name} to a budget. Choose one of these, each of which "
                f"deploys to a chip: {', '.join(SPACES)}."
            )

    # No trial is given the test people, or a channel that it will not use.
    used = list(dict.fromkeys(name for setting in experiment.settings() for name in setting.channels))
    windows = experiment.windows.select(used)
    with experiment.running(windows.take(windows.split != SPLITS.index("test"))) as runner:
        found = Search(experiment, limits, target, runner, rates)
        complete = found.run(options.trials, deadline)
    rows = found.ranked()
    if not complete:
        log.warning(
            "Stopped for time after %d of %d trials. Run the same command again to go on, or raise "
            "--minutes.",
            found.trained,
            options.trials,
        )
    best, trained_on, winner = rows[0].setting, experiment.parents[-1], {}
    if best.rate_hz and best.rate_hz < rates[-1]:
        trained_on = _write_slower(trained_on, at_rate(windows, best.rate_hz), folders["windows"], force)
        winner["windows"] = trained_on
    deployed, benched = _deploy(trained_on, best, options, folders, force)
    winner |= deployed
    program = artifacts.one_task(winner["program"])
    tested = Scored(program.metrics["test"]["confusion"], program.metrics["test"].get("events"))
    test = ranking.scores_of([[tested]], program.info.classes)
    rows[0] = replace(rows[0], test=test)
    points = list(map(found.aims, rows))
    on_front = front(points)

    recorded = experiment.recorded | {
        "limits": asdict(limits),
        "trials": options.trials,
        "kernels": options.kernels,
    }
    results = {
        "rows": [
            ranking.as_json(row) | {"budget_share": points[place][1], "on_front": place in on_front}
            for place, row in enumerate(rows)
        ],
        "over_budget": [{"label": setting.label, **cost.figures()} for setting, cost in found.over],
        "failed": ranking.failures(found.failed),
    }
    last = benched.artifact
    with artifacts.create(
        "sweep", out, force=force, options=recorded, seed=options.seed, parents=[last], inherit_from=last
    ) as draft:
        draft.metrics.update(trials=found.trained, over_budget=len(found.over), complete=complete)
        draft.metrics["score_note"] = experiment.score_note
        ranking.save(draft, rows, results)
        inputs = [row.setting.input_label for row in rows]
        plot_front(draft.path / "front.png", points, inputs, on_front, experiment.metric, str(limits))
    if complete:
        runner.discard_journal()
    best_rows = [rows[place] for place in on_front]
    return Searched(draft.artifact, rows, best_rows, winner, benched, runner.resumed, found.over)
