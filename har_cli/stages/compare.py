"""`har compare`: models and programs side by side, with their spread over seeds and paired tests.

It reads manifests only. Windows overlap and come in runs from one person, so they are no independent
trials: the tests pair people, and seeds.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.errors import HarError
from har_cli.feedback import log

METRICS = ("accuracy", "macro_f1")
COSTS = ("parameters", "flash_bytes", "ram_bytes", "cycles_mean", "latency_ms")
_SPLITS = ("val", "test")
_LINEAGE = ("model", "program", "firmware", "bench")
_OF_A_HEAD = ("model.unseen", "model.semantics", "model.enrolled", "model.unknown")  # named whenever set


@dataclass(frozen=True)
class Paired:
    """A two-sided paired t-test. Differences that are all equal have no spread, and so no test."""

    pairs: int
    difference: float  # the mean
    low: float | None = None  # of its 95% interval
    high: float | None = None
    p: float | None = None  # with Holm's correction for the number of rows


@dataclass(frozen=True)
class Row:
    """The artifacts that differ only in their seed."""

    label: str
    paths: list[Path]
    seeds: list[int | None]
    val: dict[str, float | None]  # each metric's mean, and as `<metric>_std` its standard deviation
    test: dict[str, float | None]
    costs: dict[str, float]  # the means of those that are known
    by_person: Paired | None = None  # against the first row; each person's score is a mean over seeds
    by_seed: Paired | None = None


@dataclass(frozen=True)
class Compared:
    rows: list[Row]
    metric: str
    split: str
    split_by: str


@dataclass(frozen=True)
class _Run:
    given: Artifact
    scored: Artifact  # the model, or the program that it holds
    settings: dict[str, Any]
    seed: int | None
    costs: dict[str, float]

    @property
    def key(self) -> str:
        return json.dumps(self.settings, sort_keys=True)

    def scores(self, split: str) -> dict[str, Any]:
        return self.scored.manifest.metrics[split]


def _lineage(given: Artifact, task: str | None) -> dict[str, Artifact]:
    """The artifact and those of its ancestors that are still in place."""
    found = {given.kind: given}
    for kind in set(_LINEAGE) & given.manifest.parents.keys() - {given.kind}:  # a model may come from a model
        with suppress(HarError):
            found[kind] = given.parent(kind)
    return {
        kind: artifacts.one_task(found[kind], task if "tasks" in found[kind].info else None)
        for kind in _LINEAGE
        if kind in found
    }


def _as_trained(model: Artifact | None) -> Artifact | None:
    """The model that `har enroll` started from, which has the options and the seed; None if it has gone."""
    try:
        while model and "head" in model.info and "model" in model.manifest.parents:
            model = model.parent("model")
    except HarError:
        return None
    return model


def _head_settings(head: Mapping[str, Any]) -> dict[str, Any]:
    """What a cosine head knows, which the options of no single command say."""
    settings = {
        "model.unseen": head["described"],
        "model.enrolled": list(head["enrolled"]),
        "model.examples": list(head["enrolled"].values()),
        "model.strictness": [head["strictness"][name] for name in head["enrolled"]],
        "model.unknown": head["unknown"],
    }
    if head["meanings"]:
        text = json.dumps(head["meanings"]["activities"], sort_keys=True)
        settings["model.descriptions"] = hashlib.sha256(text.encode()).hexdigest()[:8]
    return {key: value for key, value in settings.items() if value}


def _run(given: Artifact, task: str | None) -> _Run:
    lineage = _lineage(given, task)
    kind = "program" if "program" in (given.kind, *given.manifest.parents) else "model"
    if kind not in (given.kind, *given.manifest.parents):
        raise HarError(f"{given.path} holds no model. Leave it out.")
    scored = lineage.get(kind) or given.parent(kind)
    if not all("per_subject" in scored.manifest.metrics.get(split, {}) for split in _SPLITS):
        raise HarError(
            f"{scored.path} was not scored, as its windows were not at hand. Make it again with --data."
        )
    windows = scored.manifest.parents["windows"]
    settings = {"model": scored.info["family"], "kind": given.kind, "windows": windows.hash[:8]}
    costs: dict[str, float] = {}
    trained = _as_trained(lineage.get("model"))
    for ancestor in lineage.values():
        # Training and fine-tuning both have `epochs`.
        options = (trained if trained and ancestor.kind == "model" else ancestor).manifest.options
        settings |= {f"{ancestor.kind}.{key}": value for key, value in options.items() if key != "model"}
        costs |= {key: value for key in COSTS if (value := ancestor.manifest.metrics.get(key)) is not None}
    if settings.get("program.prune"):
        costs.pop("parameters", None)
    if "head" in scored.info:
        settings = {key: value for key, value in settings.items() if value or key not in _OF_A_HEAD}
        settings |= _head_settings(scored.info["head"])
    if trained is None:  # how it was trained is unknown, so it is like no other
        settings["from"] = scored.manifest.parents["model"].hash[:8]
    return _Run(given, scored, settings, trained.manifest.seed if trained else None, costs)


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _labels(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """The family, and whatever sets a row apart from the others of that family."""
    labels = []
    for own in settings:
        alike = [other for other in settings if other["model"] == own["model"]]
        words = [own["model"], *[own["kind"]] * (own["kind"] != "model")]
        for key, value in own.items():
            rivals = settings[:1] if key == "windows" else alike
            differs = any(other.get(key, value) != value for other in rivals)
            if key != "kind" and value is not None and (differs or key in ("from", "hash", *_OF_A_HEAD)):
                words.append(f"{key.rpartition('.')[2].replace('_', '-')}={_text(value)}")
        labels.append(" ".join(words))
    return labels


def _over_seeds(runs: Sequence[_Run], split: str) -> dict[str, float | None]:
    result: dict[str, float | None] = {}
    for metric in METRICS:
        values = [run.scores(split)[metric] for run in runs]
        result |= {metric: fmean(values), f"{metric}_std": stdev(values) if len(values) > 1 else None}
    return result


def paired(own: Mapping[Any, float], reference: Mapping[Any, float]) -> Paired | None:
    """Over the keys that both have, if there are two or more."""
    from scipy.special import stdtr, stdtrit

    differences = [value - reference[key] for key, value in own.items() if key in reference]
    if (pairs := len(differences)) < 2:
        return None
    mean, error = fmean(differences), stdev(differences) / pairs**0.5
    if error < 1e-12:
        return Paired(pairs, mean)
    reach = float(stdtrit(pairs - 1, 0.975)) * error
    return Paired(pairs, mean, mean - reach, mean + reach, 2 * float(stdtr(pairs - 1, -abs(mean) / error)))


def holm(tests: Sequence[Paired | None]) -> list[Paired | None]:
    """Among many rows one would pass by luck; this keeps the chance of any doing so at the stated level."""
    corrected, floor = list(tests), 0.0
    ranked = sorted((test.p, index, test) for index, test in enumerate(tests) if test and test.p is not None)
    for rank, (p, index, test) in enumerate(ranked):
        floor = max(floor, min(1.0, p * (len(ranked) - rank)))
        corrected[index] = replace(test, p=floor)
    return corrected


def _tests(
    groups: Sequence[Sequence[_Run]], labels: Sequence[str], split: str, metric: str
) -> tuple[list[Paired | None], list[Paired | None]]:
    """Each row against the first: by person, and by seed."""

    def scored_on(runs: Sequence[_Run]) -> list[set[str]]:
        parts = runs[0].scores(split)["per_subject"], runs[0].scores(split)["per_class"]
        return [{name for name, own in part.items() if own["windows"]} for part in parts]

    def by_person(runs: Sequence[_Run]) -> dict[str, float]:
        people = [run.scores(split)["per_subject"] for run in runs]
        return {name: fmean(one[name][metric] for one in people) for name in people[0]}

    def by_seed(runs: Sequence[_Run]) -> dict[int, float]:
        return {run.seed: run.scores(split)[metric] for run in runs if run.seed is not None}

    first, comparable = groups[0], [False]
    for runs, label in zip(groups[1:], labels[1:], strict=True):
        comparable.append(scored_on(runs) == scored_on(first))
        if not comparable[-1]:
            log.warning(
                "%s was scored on other people or classes than %s, so it has no test.", label, labels[0]
            )
    people, seeds = (
        holm(
            [
                paired(by(runs), by(first)) if fair else None
                for runs, fair in zip(groups, comparable, strict=True)
            ]
        )
        for by in (by_person, by_seed)
    )
    return people, seeds


def _models_here() -> list[Artifact]:
    """Those that were trained on the same windows as the last."""
    last, found = artifacts.find(None, "model"), []
    for entry in artifacts.written_here():
        if entry.kind == "model" and entry.path.exists():
            found.append(artifacts.read(entry.path, "model"))

    def data(model: Artifact) -> set[str]:
        return {link.hash for role, link in model.manifest.parents.items() if role.startswith("windows")}

    same = [model for model in found if data(model) == data(last)]
    log.info("and the %d other models here that have its windows", len(same) - 1)
    return same


def compare(
    paths: Sequence[Path] = (), *, metric: str = "accuracy", split: str = "test", task: str | None = None
) -> Compared:
    """The first row is the reference. Without `paths`: the models written here, on the last one's windows."""
    if metric not in METRICS:
        raise HarError(f"There is no metric {metric!r}. Choose from: {', '.join(METRICS)}.")
    if split not in _SPLITS:
        raise HarError(f"There is no split {split!r} to compare on. Choose from: {', '.join(_SPLITS)}.")
    given = [artifacts.read(path, *_LINEAGE) for path in paths] or _models_here()
    grouped: dict[str, dict[int | None, _Run]] = {}
    for artifact in given:
        run = _run(artifact, task)
        seeds = grouped.setdefault(run.key, {})
        if run.seed in seeds and seeds[run.seed].scored.hash != run.scored.hash:  # as from another recording
            run = replace(run, settings=run.settings | {"hash": run.scored.hash[:8]})
            seeds = grouped.setdefault(run.key, {})
        if (twin := seeds.setdefault(run.seed, run)) is not run:
            log.warning(
                "%s has the options and seed of %s, so it is left out.", artifact.path, twin.given.path
            )
    groups = [list(seeds.values()) for seeds in grouped.values()]
    labels = _labels([runs[0].settings for runs in groups])
    rows = [
        Row(
            label,
            [run.given.path for run in runs],
            [run.seed for run in runs],
            _over_seeds(runs, "val"),
            _over_seeds(runs, "test"),
            {
                key: fmean(run.costs[key] for run in runs)
                for key in COSTS
                if all(key in r.costs for r in runs)
            },
            by_person,
            by_seed,
        )
        for runs, label, by_person, by_seed in zip(
            groups, labels, *_tests(groups, labels, split, metric), strict=True
        )
    ]
    return Compared(rows, metric, split, groups[0][0].scored.info.get("split_by", "person"))
