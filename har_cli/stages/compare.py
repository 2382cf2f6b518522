"""`har compare`: models and programs side by side, with their spread over seeds and paired tests.

It reads manifests only. Windows overlap and come in runs from one person, so they are no independent
trials: the tests pair people, and seeds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Literal

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.options import Argument, Option, checked
from har_cli.stages.show import list_artifacts
from har_cli.sweep.runs import COSTS, KINDS, Run
from har_cli.sweep.significance import Metric, Paired, figures_of, holm, metric_for, over_seeds, paired


@dataclass(frozen=True)
class Row:
    """The artifacts that differ only in their seed."""

    label: str  # The options that set it apart from the other rows.
    paths: list[Path]  # The artifacts.
    seeds: list[int | None]  # Their seeds.
    val: dict[str, Any]  # The mean of each validation score, and its standard deviation as `<score>_std`.
    test: dict[str, Any]  # The same for the test scores.
    costs: dict[str, float]  # The mean parameters, flash, RAM, cycles and latency, where they are known.
    score_note: str | None  # What the scores mean, unless they are plain test scores on new people.
    by_person: Paired | None  # The test against the first row over people, each averaged over the seeds.
    by_seed: Paired | None  # The test against the first row over seeds.


@dataclass(frozen=True)
class Compared:
    rows: list[Row]  # The first row is the reference.
    metric: str  # The score that was tested.
    split: str  # The split that was tested.
    split_by: str  # What the splits keep apart: person, group, recording or time.


def _models_here() -> list[Artifact]:
    """Those that were trained on the same windows as the last."""

    def windows(model: Artifact) -> set[str]:
        return {task.manifest.parents["windows"].hash for task in artifacts.tasks_of(model)}

    if not (models := list_artifacts("model")):
        raise HarError(
            "No model was written from this folder. Name the models to compare, or run `har train` first."
        )
    same = [model for model in models if windows(model) == windows(models[-1])]
    log.info(
        "Using %s, and the %d other models here that were trained on the same windows",
        same[-1].path,
        len(same) - 1,
    )
    return same


def _by_settings(runs: Sequence[Run]) -> list[list[Run]]:
    """Groups of runs that differ only in their seed."""
    groups: dict[str, dict[int | None, Run]] = {}
    for run in runs:
        twin = groups.get(run.key, {}).get(run.seed)
        if twin and twin.scored.hash != run.scored.hash:  # as when another recording was enrolled
            run = replace(run, settings=run.settings | {"hash": run.scored.hash[:8]})
        twin = groups.setdefault(run.key, {}).setdefault(run.seed, run)
        if twin is not run:
            log.warning(
                "%s has the same options and seed as %s, so it is left out.", run.given.path, twin.given.path
            )
    return [list(group.values()) for group in groups.values()]


def _tests(
    groups: Sequence[Sequence[Run]], labels: Sequence[str], split: str, metric: str
) -> tuple[list[Paired | None], list[Paired | None]]:
    """Each group against the first: by person, and by seed."""

    def scored_on(runs: Sequence[Run]) -> list[set[str]]:
        parts = (runs[0].scored.metrics[split][key] for key in ("per_subject", "per_class"))
        return [{name for name, scores in part.items() if scores["windows"]} for part in parts]

    def by_person(runs: Sequence[Run]) -> dict[str, float]:
        scores = [run.scored.metrics[split] for run in runs]
        if metric == "event_f1":
            people, key = [one["events"]["per_subject"] for one in scores], "f1"
        else:
            people, key = [one["per_subject"] for one in scores], metric
        return {name: fmean(one[name][key] for one in people) for name in people[0]}

    def by_seed(runs: Sequence[Run]) -> dict[int, float]:
        scores = {run.seed: figures_of(run.scored.metrics[split])[metric] for run in runs}
        return {seed: score for seed, score in scores.items() if seed is not None}

    people: list[Paired | None] = [None]
    seeds: list[Paired | None] = [None]
    for runs, label in zip(groups[1:], labels[1:], strict=True):
        comparable = scored_on(runs) == scored_on(groups[0])
        if not comparable:
            log.warning(
                "%s was scored on other people or classes than %s, so their difference cannot be tested.",
                label,
                labels[0],
            )
        people.append(paired(by_person(runs), by_person(groups[0])) if comparable else None)
        seeds.append(paired(by_seed(runs), by_seed(groups[0])) if comparable else None)
    return holm(people), holm(seeds)


def _row(runs: Sequence[Run], label: str, by_person: Paired | None, by_seed: Paired | None) -> Row:
    known = [key for key in COSTS if all(key in run.costs for run in runs)]
    return Row(
        label,
        paths=[run.given.path for run in runs],
        seeds=[run.seed for run in runs],
        val=over_seeds([run.scored.metrics["val"] for run in runs]),
        test=over_seeds([run.scored.metrics["test"] for run in runs]),
        costs={key: fmean(run.costs[key] for run in runs) for key in known},
        score_note=runs[0].scored.info.score_note,
        by_person=by_person,
        by_seed=by_seed,
    )


@checked
def compare(
    paths: Annotated[
        Sequence[Path],
        Argument(
            "The models, programs, firmware or bench results to compare. The first is the reference. "
            "Default: the models written from this folder, on the same windows as the last.",
            "[ARTIFACT]...",
        ),
    ] = (),
    *,
    metric: Annotated[
        Metric | None,
        Option(
            "The score that the t-tests compare. Default: event_f1 if all the models have events, macro_f1 "
            "if one class has over two thirds of the windows, and otherwise accuracy."
        ),
    ] = None,
    split: Annotated[
        Literal["test", "val"],
        Option("Whose scores to compare. To choose a model, use val, so that the test scores stay unbiased."),
    ] = "test",
    task: Annotated[str | None, Option("The task to compare, for models from `har incremental`.")] = None,
) -> Compared:
    """Make a row of each set of artifacts that differ only in their seed, and test it against the first."""
    given = [artifacts.read(path, *KINDS) for path in paths] or _models_here()
    groups = _by_settings([Run.of(artifact, task) for artifact in given])
    firsts = [runs[0] for runs in groups]
    labels = [run.label(firsts) for run in firsts]
    has_events = all(run.scored.metrics[split].get("events") for run in firsts)
    metric = metric_for(metric, has_events, any(run.scored.info.dominant for run in firsts))
    rows = list(map(_row, groups, labels, *_tests(groups, labels, split, metric)))
    return Compared(rows, metric, split, firsts[0].scored.info.split_by)
