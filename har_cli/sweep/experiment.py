"""What a sweep tries: settings from a grid and from sets of channels, each with several seeds and folds."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from har_cli import files, models
from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds import ScoredTask
from har_cli.data.windows import Windows
from har_cli.data.windows.balance import dominant
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.models.options import HeadOptions, InputOptions
from har_cli.models.tsetlin.booleanizer import Booleanizer
from har_cli.options import split
from har_cli.sweep.channels import channel_label, channel_study
from har_cli.sweep.options import MAX_TRIALS, SweepOptions
from har_cli.sweep.ranking import Row
from har_cli.sweep.runner import Runner, running
from har_cli.sweep.significance import Metric, metric_for
from har_cli.sweep.trial import HEAD_FILES, Outcome, Setting, Target, Trial, fold_of


@dataclass(frozen=True)
class Experiment:
    """What a grid and a budget search are both given."""

    parents: list[Artifact]  # the windows last
    windows: Windows
    booleanizer: Booleanizer | None  # when the input is a `bits` artifact
    grid: Mapping[str, Sequence[Any]]  # with "model", and with the head's flags as single values
    options: SweepOptions

    def __post_init__(self) -> None:
        counts = (
            *map(len, self.grid.values()),
            len(self.channel_sets),
            self.options.seeds,
            self.options.folds,
        )
        if (trials := math.prod(counts)) > MAX_TRIALS:
            raise HarError(
                f"This sweep would run {trials:,} trials, and the limit is {MAX_TRIALS:,}. Make the grid "
                "smaller."
            )
        metric_for(self.options.metric, bool(self.windows.events), has_dominant_class=False)
        for fold in range(self.options.folds):
            fold_of(self.windows, fold, self.options.folds)
        if self.options.cluster and self.files:
            raise HarError(f"A cluster's workers do not have {self.files[0]}. Sweep without --cluster.")
        if "unseen" in self.grid:
            log.info("Validation scores are on the seen classes. Only test scores include the unseen ones.")
        if len(self.grid.get("gamma", ())) > 1:
            log.warning(
                "The validation windows hold only seen classes, so the ranking always favours the lowest "
                "--gamma. Compare its values with `har zsl-eval` instead."
            )
        if len({*self.grid.get("unknown", ())} - {0, "0"}) > 1:
            log.warning(
                "The scores count only the choice among the classes, so the rate of --unknown cannot change "
                "them."
            )

    @property
    def metric(self) -> Metric:
        return metric_for(
            self.options.metric, bool(self.windows.events), dominant(self.windows.y) is not None
        )

    @property
    def files(self) -> list[Path]:
        """The user's files and folders that the trials read."""
        return [Path(path) for key in HEAD_FILES for path in self.grid.get(key, ())]

    @property
    def reads(self) -> list[Path]:
        return [*(parent.path for parent in self.parents), *self.files]

    @cached_property
    def channel_sets(self) -> Sequence[Sequence[str] | None]:
        if not self.options.channel_study:
            return self.options.channels or [None]
        named = [name for names in self.options.channels for name in names]
        usual = (self.booleanizer or self.windows).recipe.names
        return channel_study(self.windows.recipe.select(named or usual))

    def _head(self, point: Mapping[str, Any]) -> dict[str, Any]:
        head = {key: value for key, value in point.items() if key in HeadOptions.model_fields}
        if isinstance(head.get("unseen"), str):
            head["unseen"] = split(head["unseen"])
        head |= {key: Path(head[key]).absolute() for key in HEAD_FILES if key in head}  # for the workers
        return HeadOptions.parse(head).model_dump(mode="json", exclude_unset=True)

    def setting(self, point: Mapping[str, Any], channels: Sequence[str] | None) -> Setting:
        """The setting with one value for each option. It is refused as `har train` would refuse it."""
        head = self._head(point)
        given = {key: value for key, value in point.items() if key not in HeadOptions.model_fields}
        model, preset = given.pop("model"), given.pop("preset", self.options.preset)
        if self.booleanizer and model == "tsetlin":
            given = self.booleanizer.options.model_dump() | dict(InputOptions.implied(given))
            channels = channels or self.booleanizer.recipe.names
        trainer = models.Trainer.of(model, given, head, preset)
        names = tuple(trainer.select(self.windows.take(np.arange(0)), channels).recipe.names)
        varied = {key: str(value) for key, value in point.items() if len(self.grid.get(key, ())) > 1}
        if len(self.channel_sets) > 1:
            varied["channels"] = channel_label(self.windows.recipe, names)
        return Setting(model, trainer.options.model_dump(), head, names, varied)

    def settings(self) -> list[Setting]:
        """Every point of the grid, the last option changing fastest. Equal ones are tried once."""
        settings: dict[str, Setting] = {}
        for *values, channels in product(*self.grid.values(), self.channel_sets):
            setting = self.setting(dict(zip(self.grid, values, strict=True)), channels)
            settings.setdefault(setting.key, setting)
        return list(settings.values())

    def running(self, windows: Windows) -> AbstractContextManager[Runner]:
        """A runner of trials on `windows`, which may be a part of the experiment's."""
        hashes = [self.parents[-1].hash, *(files.file_hash(path) for path in self.files if path.is_file())]
        return running(windows, " ".join(hashes), self.options.threads, self.options.cluster)

    def rows(
        self, runner: Runner, settings: Sequence[Setting], target: Target | None = None, dry_run: bool = False
    ) -> list[Row | HarError]:
        """Each setting's row, or the reason why it could not be trained."""
        seeds, folds = (1, 1) if dry_run else (self.options.seeds, self.options.folds)
        trials = [
            # Without `varied` it is the same trial, whichever grid it is part of.
            Trial(replace(setting, varied={}), self.options.seed + repeat, fold, folds, target, dry_run)
            for setting, repeat, fold in product(settings, range(seeds), range(folds))
        ]
        outcomes = iter(runner.run(trials, "Building" if dry_run else "Training"))
        rows: list[Row | HarError] = []
        for setting in settings:
            group = [next(outcomes) for _ in range(seeds * folds)]
            errors = [outcome for outcome in group if isinstance(outcome, HarError)]
            done = [outcome for outcome in group if isinstance(outcome, Outcome)]
            rows.append(errors[0] if errors else Row.of(setting, done, folds))
        return rows

    @property
    def score_note(self) -> str | None:
        return ScoredTask(classes=self.windows.classes, **self.windows.score_caveats()).score_note

    @property
    def recorded(self) -> dict[str, Any]:
        """For the manifest."""
        return {
            "model": self.grid["model"][0],
            **self.options.model_dump(include={"preset", "seeds", "folds"}),
            "metric": self.metric,
            "grid": {key: list(map(str, values)) for key, values in self.grid.items()},
        }
