"""The search within a budget: find the largest shape that fits, then train rounds of settings near it."""

import time
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from har_cli.errors import CheckFailed, HarError
from har_cli.export.toolchain import DoesNotFit
from har_cli.feedback import log
from har_cli.sweep.budget import Cost, Limits
from har_cli.sweep.experiment import Experiment
from har_cli.sweep.proposals import Proposal, Proposer
from har_cli.sweep.ranking import Row
from har_cli.sweep.runner import Runner
from har_cli.sweep.space import SCALES, SPACES
from har_cli.sweep.trial import Setting, Target

_ROUNDS, _SMALLEST_ROUND = 6, 4  # a round's size does not depend on the workers, so neither do the results
_PROPOSALS_A_TRIAL = 10


@dataclass
class Search:
    experiment: Experiment
    limits: Limits
    target: Target
    runner: Runner
    rates: Sequence[float]  # slowest first; the last is the windows' own
    rows: list[Row] = field(default_factory=list)  # trained, and within the budget
    over: list[tuple[Setting, Cost]] = field(default_factory=list)
    failed: list[tuple[Setting, str]] = field(default_factory=list)
    trained: int = 0
    _seen: set[str] = field(default_factory=set)

    def aims(self, row: Row) -> tuple[float, float]:
        """Its validation score, and its share of the budget."""
        assert row.cost
        return row.val[self.experiment.metric], self.limits.share(row.cost)

    @property
    def _battery_advice(self) -> str:
        advice = " For a longer battery life, preprocess with a longer --window and --stride."
        return advice if self.limits.battery_days else ""

    @property
    def _starts_cheapest(self) -> bool:
        """Whether no other family or set of channels could cost less than the first."""
        first, *others = (set(names or ()) for names in self.experiment.channel_sets)
        return len(self.experiment.grid["model"]) == 1 and all(first <= other for other in others)

    def _setting(self, point: Mapping[str, Any], channel_set: int, rate_hz: float) -> Setting:
        setting = self.experiment.setting(point, self.experiment.channel_sets[channel_set])
        if len(self.rates) > 1:
            setting = replace(setting, rate_hz=rate_hz, varied={**setting.varied, "rate": f"{rate_hz:g}"})
        drawn = {key: str(value) for key, value in point.items() if key not in self.experiment.grid}
        return replace(setting, varied={**setting.varied, **drawn})

    def _largest_scale(self, model: str, rate_hz: float) -> float:
        """The largest multiple of the family's usual widths that fits, found by building untrained ones."""
        grid, space = self.experiment.grid, SPACES[model]
        if not space.layers or grid.keys() & {"widths", "size"}:
            return 1.0
        point = {key: values[0] for key, values in grid.items()} | {"model": model}

        def too_large(scale: float) -> bool:
            setting = self._setting(point | {"widths": space.usual_widths(scale)}, 0, rate_hz)
            (row,) = self.experiment.rows(self.runner, [setting], self.target, dry_run=True)
            if isinstance(row, DoesNotFit):
                return True
            if isinstance(row, HarError):
                raise row
            assert row.cost
            over = self.limits.share(row.cost) > 1
            if over and scale == SCALES[0] and rate_hz == self.rates[0] and self._starts_cheapest:
                raise CheckFailed(
                    f"The smallest {model} needs {row.cost}, and the budget is {self.limits}. Relax the "
                    f"limits, or use fewer --channels or a shorter window.{self._battery_advice}"
                )
            return over

        return SCALES[max(bisect_left(SCALES, True, key=too_large) - 1, 0)]

    def _fitting(
        self, proposer: Proposer, candidates: list[tuple[Proposal, Setting]], dry_run: bool
    ) -> list[tuple[Proposal, Row]]:
        """Run the candidates, and give those that fit. The proposer is told of the others."""
        rows = self.experiment.rows(self.runner, [setting for _, setting in candidates], self.target, dry_run)
        fitting = []
        for (proposal, setting), row in zip(candidates, rows, strict=True):
            if isinstance(row, HarError):
                self.failed.append((setting, str(row)))
                proposer.drop(proposal)
            elif row.cost and (share := self.limits.share(row.cost)) > 1:
                self.over.append((setting, row.cost))
                proposer.tell(proposal, 0, share)
            else:
                fitting.append((proposal, row))
        return fitting

    def _candidates(self, proposer: Proposer, count: int) -> list[tuple[Proposal, Setting]]:
        """New settings, without those whose untrained build is already over the budget."""
        kept: list[tuple[Proposal, Setting]] = []
        left = _PROPOSALS_A_TRIAL * count
        while len(kept) < count and left:
            to_build: list[tuple[Proposal, Setting]] = []
            while len(kept) + len(to_build) < count and left:
                proposal, left = proposer.ask(), left - 1
                setting = self._setting(proposal.point, proposal.channel_set, self.rates[proposal.rate])
                if setting.key in self._seen:
                    proposer.drop(proposal)
                else:
                    self._seen.add(setting.key)
                    (to_build if SPACES[setting.model].layers else kept).append((proposal, setting))
            kept += [(fits, row.setting) for fits, row in self._fitting(proposer, to_build, dry_run=True)]
        return kept

    def run(self, trials: int, deadline: float) -> bool:
        """False if the time ran out first. The winner's training needs about one more round."""
        experiment = self.experiment
        scales = {
            model: [self._largest_scale(model, rate_hz) for rate_hz in self.rates]
            for model in experiment.grid["model"]
        }
        proposer = Proposer(experiment.grid, len(experiment.channel_sets), scales, experiment.options.seed)
        round_size = max(trials // _ROUNDS, _SMALLEST_ROUND)
        while self.trained < trials:
            began, resumed = time.monotonic(), self.runner.resumed
            if not (candidates := self._candidates(proposer, min(round_size, trials - self.trained))):
                break
            for proposal, row in self._fitting(proposer, candidates, dry_run=False):
                self.rows.append(row)
                proposer.tell(proposal, *self.aims(row))
            self.trained += len(candidates)
            best = f"; best {max(map(self.aims, self.rows))[0]:.2%}" if self.rows else ""
            log.info("Trained %d of %d; %d over the budget%s", self.trained, trials, len(self.over), best)
            now, replayed = time.monotonic(), self.runner.resumed > resumed
            if self.trained < trials and not replayed and now + 2 * (now - began) > deadline:
                return False
        return True

    def ranked(self) -> list[Row]:
        """Best first, and the cheaper of two equals before the other. Having none is an error."""
        if self.rows:
            return sorted(self.rows, key=lambda row: (-self.aims(row)[0], self.aims(row)[1]))
        if not self.over:
            raise HarError(f"No setting could be trained. {self.failed[0][1]}")
        nearest = min((cost for _, cost in self.over), key=self.limits.share)
        raise CheckFailed(
            f"None of {len(self.over)} settings fits {self.limits}; the nearest needs {nearest}. "
            f"Raise the budget or --trials, or fix fewer options with --grid.{self._battery_advice}"
        )
