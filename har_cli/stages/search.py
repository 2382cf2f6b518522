"""`har sweep` with a budget: the best model that fits, and the front of accuracy against cost."""

import time
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from har_cli import artifacts, files
from har_cli.artifacts import Artifact
from har_cli.data.windows import SPLITS, Windows
from har_cli.errors import CheckFailed, HarError
from har_cli.export.boards import DEFAULT_BOARD, board_folder, read_board, shipped_boards
from har_cli.export.model.sources import KERNELS
from har_cli.export.options import ImageOptions
from har_cli.export.project import Budget
from har_cli.export.toolchain import DoesNotFit
from har_cli.feedback import log
from har_cli.stages import trial
from har_cli.stages.bench import BenchResult, bench
from har_cli.stages.export import export
from har_cli.stages.quantize import quantize
from har_cli.stages.sweep import MAX_TRIALS, Plan
from har_cli.stages.train import Source, train
from har_cli.stages.trial import Outcome, Runner, Target
from har_cli.sweep import ranking
from har_cli.sweep.budget import Cost, Limits, front
from har_cli.sweep.plan import Setting
from har_cli.sweep.plot import plot_front
from har_cli.sweep.pools import extra
from har_cli.sweep.proposals import Proposal, Proposer
from har_cli.sweep.ranking import Row
from har_cli.sweep.space import SCALES, SPACES

_KINDS = ("model", "program", "firmware", "bench")  # what the winner becomes
_ROUNDS, _SMALLEST_ROUND = 6, 4  # a round's size does not depend on the workers, so neither do the results
_PROPOSALS_A_TRIAL = 10


@dataclass(frozen=True)
class Searched:
    artifact: Artifact
    rows: list[Row]  # every setting that was trained and fits, best first
    front: list[Row]
    winner: dict[str, Artifact]  # by kind: model, program, firmware and bench
    bench: BenchResult  # its `failures` say if the winner missed the budget on the test windows
    resumed: int


@dataclass
class _Search:
    plan: Plan
    limits: Limits
    target: Target
    runner: Runner
    rows: list[Row] = field(default_factory=list)
    over: list[tuple[Setting, Cost]] = field(default_factory=list)
    failed: list[tuple[Setting, str]] = field(default_factory=list)
    trained: int = 0
    _seen: set[str] = field(default_factory=set)

    def _setting(self, point: Mapping[str, Any], channel_set: int = 0) -> Setting:
        setting = self.plan.setting(point, self.plan.channel_sets[channel_set])
        drawn = {key: str(value) for key, value in point.items() if key not in self.plan.grid}
        return replace(setting, varied={**setting.varied, **drawn})

    def _rehearse(self, settings: Sequence[Setting]) -> list[Outcome | HarError]:
        trials = [replace(self.plan.trials(own, self.target)[0], rehearsal=True) for own in settings]
        return self.runner.run(trials, "Building")

    def largest_scale(self, model: str) -> float:
        """At which the family's usual shape fits, by bisection over real builds."""
        grid, space = self.plan.grid, SPACES[model]
        if not space.layers or grid.keys() & {"widths", "size"}:
            return 1.0
        point = {key: values[0] for key, values in grid.items()} | {"model": model}

        def too_large(scale: float) -> bool:
            (outcome,) = self._rehearse([self._setting(point | {"widths": space.usual_widths(scale)})])
            if isinstance(outcome, DoesNotFit):
                return True
            if isinstance(outcome, HarError):
                raise outcome
            assert outcome.cost
            over = self.limits.share(outcome.cost) > 1
            if over and scale == SCALES[0] and len(grid["model"]) == len(self.plan.channel_sets) == 1:
                raise CheckFailed(
                    f"The smallest {model} needs {outcome.cost}, and the budget is {self.limits}. "
                    "Raise it, or use fewer --channels or a shorter window."
                )
            return over

        return SCALES[max(bisect_left(SCALES, True, key=too_large) - 1, 0)]

    def _turned_down(
        self, proposer: Proposer, proposal: Proposal, setting: Setting, outcomes: Sequence[Outcome | HarError]
    ) -> bool:
        if errors := [str(outcome) for outcome in outcomes if isinstance(outcome, HarError)]:
            self.failed.append((setting, errors[0]))
            proposer.drop(proposal)
            return True
        cost = Cost.highest(own.cost for own in outcomes if isinstance(own, Outcome) and own.cost)
        if (share := self.limits.share(cost)) > 1:
            self.over.append((setting, cost))
            proposer.tell(proposal, 0, share)
        return share > 1

    def _candidates(self, proposer: Proposer, count: int) -> list[tuple[Proposal, Setting]]:
        """New settings, without those whose untrained build is already over the budget."""
        kept: list[tuple[Proposal, Setting]] = []
        left = _PROPOSALS_A_TRIAL * count
        while len(kept) < count and left:
            shaped: list[tuple[Proposal, Setting]] = []
            while len(kept) + len(shaped) < count and left:
                proposal, left = proposer.ask(), left - 1
                setting = self._setting(proposal.point, proposal.channel_set)
                if setting.key in self._seen:
                    proposer.drop(proposal)
                else:
                    self._seen.add(setting.key)
                    (shaped if SPACES[setting.model].layers else kept).append((proposal, setting))
            outcomes = self._rehearse([setting for _, setting in shaped])
            pairs = zip(shaped, outcomes, strict=True)
            kept += [pair for pair, outcome in pairs if not self._turned_down(proposer, *pair, [outcome])]
        return kept

    def round(self, proposer: Proposer, count: int) -> bool:
        """Train up to `count` settings. False if none was left to try."""
        candidates = self._candidates(proposer, count)
        trials = [own for _, setting in candidates for own in self.plan.trials(setting, self.target)]
        outcomes, each = self.runner.run(trials, "Training"), self.plan.seeds * self.plan.folds
        for index, (proposal, setting) in enumerate(candidates):
            own = outcomes[index * each : (index + 1) * each]
            if not self._turned_down(proposer, proposal, setting, own):
                row = self.plan.row(setting, [one for one in own if isinstance(one, Outcome)])
                self.rows.append(row)
                proposer.tell(proposal, *self.point(row))
        self.trained += len(candidates)
        return bool(candidates)

    def point(self, row: Row) -> tuple[float, float]:
        assert row.cost
        return row.val[self.plan.metric], self.limits.share(row.cost)

    def run(self, trials: int, deadline: float) -> bool:
        """False if the time ran out first. The winner's own training needs about one more round."""
        scales = {model: self.largest_scale(model) for model in self.plan.grid["model"]}
        proposer = Proposer(self.plan.grid, len(self.plan.channel_sets), scales, self.plan.seed)
        while self.trained < trials:
            began, resumed = time.monotonic(), self.runner.resumed
            if not self.round(proposer, min(max(trials // _ROUNDS, _SMALLEST_ROUND), trials - self.trained)):
                break
            best = f"; best {max(map(self.point, self.rows))[0]:.2%}" if self.rows else ""
            log.info("Trained %d of %d; %d over the budget%s", self.trained, trials, len(self.over), best)
            now, replayed = time.monotonic(), self.runner.resumed > resumed
            if self.trained < trials and not replayed and now + 2 * (now - began) > deadline:
                return False
        return True

    def explain_why_none(self) -> HarError:
        if not self.over:
            return HarError(f"No setting could be trained. {self.failed[0][1]}")
        nearest = min((cost for _, cost in self.over), key=self.limits.share)
        return CheckFailed(
            f"None of {len(self.over)} settings fits {self.limits}; the nearest needs {nearest}. "
            "Raise the budget or --trials, or fix fewer options with --grid."
        )


def _target(limits: Limits, board: str, kernels: str, cluster: str | None) -> Target:
    if kernels not in KERNELS:
        raise HarError(f"There are no kernels {kernels!r}. Choose from: {', '.join(KERNELS)}.")
    found = read_board(board_folder(board))
    if found.virtual is None:
        raise HarError(
            f"The {found.name} is not emulated, so a search cannot time it. Choose another --board."
        )
    if cluster and found not in shipped_boards():
        raise HarError(
            f"A cluster's workers do not have the folder {board}. Search for it without --cluster."
        )
    flash, ram = (
        max(limits.flash_bytes or 0, Budget.flash_bytes),
        max(limits.ram_bytes or 0, Budget.ram_bytes),
    )
    return Target(ImageOptions(board=board, kernels=kernels), Budget(flash, ram))


def _for_workers(planned: Plan) -> Windows:
    """No trial is given the test people, or a channel that it will not use."""
    windows = planned.windows
    used = list(dict.fromkeys(name for setting in planned.settings() for name in setting.channels))
    return windows.take(windows.split != SPLITS.index("test")).select(used)


def _deploy(
    search: _Search, setting: Setting, places: Mapping[str, Path | None], threads: int | None, force: bool
) -> tuple[dict[str, Artifact], dict[str, Any], BenchResult]:
    """The winner through the ordinary stages. Only here are the test people used."""
    limits, image, budget = search.limits, search.target.image, search.target.budget
    model = train(
        search.plan.source.parents[-1].path,
        model=setting.model,
        options=setting.options,
        channels=setting.channels,
        seed=search.plan.seed,
        threads=threads,
        out=places["model"],
        force=force,
    ).artifact
    program = quantize(model.path, out=places["program"], force=force)
    firmware = export(
        program.artifact.path,
        board=image.board,
        kernels=image.kernels,
        max_flash=limits.flash_bytes or budget.flash_bytes,
        max_ram=limits.ram_bytes or budget.ram_bytes,
        out=places["firmware"],
        force=force,
    ).artifact
    benched = bench(firmware.path, max_latency_ms=limits.latency_ms, out=places["bench"], force=force)
    made = dict(zip(_KINDS, (model, program.artifact, firmware, benched.artifact), strict=True))
    return made, program.test, benched


def _places(winner: Path | None, out: Path | None, force: bool) -> dict[str, Path | None]:
    places = {kind: winner / kind if winner else None for kind in _KINDS}
    for kind, place in places.items():
        if out and place and (files.is_inside(place, out) or files.is_inside(out, place)):
            raise HarError(f"--winner {winner} and -o {out} would overlap. Name two separate folders.")
        artifacts.check_destination(kind, place, force)
    return places


def search(
    source: Path | None = None,
    *,
    max_flash: int | None = None,
    max_ram: int | None = None,
    max_latency_ms: float | None = None,
    trials: int = 20,
    minutes: float = 30,
    board: str = DEFAULT_BOARD,
    kernels: str = "fused",
    winner: Path | None = None,
    model: str | None = None,
    preset: str | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    channels: Sequence[Sequence[str]] = (),
    channel_study: bool = False,
    seeds: int = 1,
    seed: int = 0,
    folds: int = 1,
    metric: str = "accuracy",
    threads: int | None = None,
    cluster: str | None = None,
    data: Path | None = None,
    out: Path | None = None,
    force: bool = False,
) -> Searched:
    """Train up to `trials` settings that fit, then train, quantize, export and bench the best.

    `grid` fixes options, or lists their choices. The winner's four artifacts go under `winner`, if given.
    """
    deadline = time.monotonic() + 60 * minutes
    limits = Limits(max_flash, max_ram, max_latency_ms)
    if not (1 <= trials <= MAX_TRIALS and minutes > 0):
        raise HarError(f"Give --trials from 1 to {MAX_TRIALS:,}, and --minutes above zero.")
    extra("optuna")
    target, places = _target(limits, board, kernels, cluster), _places(winner, out, force)
    artifacts.check_destination("sweep", out, force)
    given = Source.find(source, model, data)
    grid = {"model": [given.model], **(grid or {})}
    planned = Plan.of(given, preset, grid, channels, channel_study, seeds, seed, folds, metric)
    for name in planned.grid["model"]:
        if name not in SPACES:
            raise HarError(
                f"A search needs a model that deploys, not {name!r}. Choose from: {', '.join(SPACES)}."
            )

    with trial.runner(_for_workers(planned), planned.source.parents[-1].hash, threads, cluster) as runner:
        found = _Search(planned, limits, target, runner)
        complete = found.run(trials, deadline)
    if not found.rows:
        raise found.explain_why_none()
    if not complete:
        log.warning("Stopped for time after %d of %d trials. Run it again to go on.", found.trained, trials)
    rows = sorted(found.rows, key=lambda row: (-found.point(row)[0], found.point(row)[1]))
    made, test, benched = _deploy(found, rows[0].setting, places, threads, force)
    rows[0] = replace(
        rows[0], test=ranking.over_seeds(np.array([[test["confusion"]]]), planned.windows.classes)
    )
    points = list(map(found.point, rows))
    best = front(points)

    options = {**planned.options, "limits": asdict(limits), "trials": trials, "kernels": kernels}
    with artifacts.create(
        "sweep",
        out,
        force=force,
        options=options,
        seed=seed,
        parents=[made["bench"]],
        inherit_from=made["bench"],
    ) as draft:
        results = {
            "rows": [
                ranking.as_json(row) | {"budget_share": points[k][1], "on_front": k in best}
                for k, row in enumerate(rows)
            ],
            "over_budget": [{"label": setting.label, **asdict(cost)} for setting, cost in found.over],
            "failed": [{"label": setting.label, "reason": reason} for setting, reason in found.failed],
        }
        draft.save_json("results.json", results)
        ranking.write_csv(draft.path / "results.csv", rows)
        plot_front(draft.path / "front.png", points, best, metric, str(limits))
        draft.metrics.update(
            trials=found.trained,
            over_budget=len(found.over),
            complete=complete,
            best=rows[0].setting.label,
            val=rows[0].val,
            test=rows[0].test,
        )
        draft.run["fit_seconds"] = [row.fit_seconds for row in rows]
    if complete:
        runner.journal.discard()
    return Searched(draft.artifact, rows, [rows[k] for k in best], made, benched, runner.resumed)
