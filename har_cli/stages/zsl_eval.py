"""`har zsl-eval`: how well classes are recognised from their descriptions alone, on unseen people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast

from har_cli import artifacts, models, process
from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds import ScoredTask
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import progress
from har_cli.models.options import HeadOptions, OfAnyNetwork
from har_cli.operators.cosine import ONE
from har_cli.options import (
    Channels,
    Data,
    Force,
    Option,
    Out,
    Seed,
    Spread,
    Threads,
    checked,
    flag_for,
    last_written,
)
from har_cli.program import TaskProgram
from har_cli.stages.train import job_for
from har_cli.zeroshot.evaluation import scored
from har_cli.zeroshot.folds import summary, unseen_by_fold
from har_cli.zeroshot.semantics import KINDS
from har_cli.zeroshot.text import TextEncoder


@dataclass(frozen=True)
class ZslResult:
    artifact: Artifact
    scores: dict[str, Any]  # with several kinds of semantics, the first's, and each one's under "semantics"


def _one(source: Artifact, data: Path | None) -> tuple[dict[str, Any], list[Artifact]]:
    task = artifacts.tasks_of(source)[0]
    info = task.info
    if not info.cosine or not info.cosine.described:
        raise HarError(
            f"{source.path} has no unseen classes. Train with --unseen A,B, or give windows and --folds 5."
        )
    recorded = task.parent("windows", data)
    test = Windows.load(recorded).part("test").select(info.recipe.names)
    if source.kind == "program":
        program = TaskProgram.load(task)
        scores = program.run(program.counts(test.x)) / ONE
    else:
        scores = models.load(task).scores(test.x)
    report = scored(scores, test, info.known_classes, info.cosine.described, info.decision.gamma)
    return report | {"score_note": info.score_note}, [source, recorded]


def run_fold(trainer: models.Trainer, windows: Windows, seed: int) -> tuple[models.Model, dict[str, Any]]:
    """Train, then score the test people, and run the controls on them."""
    from har_cli.models.zero_shot import NeuralModel, controls

    job, test = job_for(windows, seed), windows.part("test")
    model = cast(NeuralModel, trainer.fit(job).model)
    report = scored(model.scores(test.x), test, windows.classes, model.described, model.decision.gamma)
    return model, report | controls(model, job.train, test, seed)


def _folds(
    windows: Windows, trainers: Sequence[models.Trainer], seed: int, threads: int | None
) -> list[dict]:
    train, encode = job_for(windows, seed).train, TextEncoder(trainers[0].head.text_model)
    calls = [partial(run_fold, trainer.prepared(train, encode), windows, seed) for trainer in trainers]
    reports = []
    with progress("Training the folds", len(calls)) as advance:
        for _, report in process.in_workers(calls, min(process.cores(threads), len(calls))):
            reports.append(report)
            advance(1)
    return reports


@checked
def zsl_eval(
    source: Annotated[Path | None, last_written("MODEL|PROGRAM|WINDOWS")] = None,
    *,
    folds: Annotated[
        int | None,
        Option(
            "Deal the classes of WINDOWS into K groups, and train and score K models, each with one group "
            "hidden.",
            "K",
        ),
    ] = None,
    semantics: Annotated[
        Sequence[str] | None,
        Option(
            "With --folds, the kinds of description to compare: attributes, text, hybrid or all. Default: "
            "hybrid.",
            "A,B|all",
        ),
    ] = None,
    model: Annotated[
        str | None, Option("With --folds, the network to train, as in `har train`. Default: kan.")
    ] = None,
    options: OfAnyNetwork = None,
    head: Annotated[
        Mapping[str, Any] | None, Spread(HeadOptions, exclude=("head", "unseen", "unknown"))
    ] = None,
    channels: Channels = None,
    data: Data = None,
    seed: Seed = 0,
    threads: Threads = None,
    out: Out = None,
    force: Force = False,
) -> ZslResult:
    """Score a model or a program; or with `folds`, train and score one for each fold of the windows' classes.

    `model`, `options` and `head` are as for `train`. `semantics` lists the kinds to compare, or is `["all"]`.
    """
    recorded: dict[str, Any] = {}
    if folds is None:
        training = {
            "semantics": semantics,
            "model": model,
            "channels": channels,
            **(options or {}),
            **(head or {}),
        }
        if given := [name for name, value in training.items() if value is not None]:
            raise HarError(
                f"{flag_for(given[0])} is for training the folds. Leave it out, or give windows and --folds "
                "5."
            )
        if source and artifacts.read(source).kind == "windows":
            raise HarError(f"{source} holds windows. Give --folds 5 to train on them, or name a model.")
        found = artifacts.find(source, "model", "program")
        artifacts.check_destination("zsl", out, force)
        scores, parents = _one(found, data)
    else:
        parents = [artifacts.find(source, "windows")]
        windows = Windows.load(parents[0]).select(channels)
        named = [kind.casefold() for kind in semantics or ["hybrid"]]
        kinds = list(reversed(KINDS) if named == ["all"] else dict.fromkeys(named))
        hidden = unseen_by_fold(windows.classes, folds)
        heads = [{**(head or {}), "semantics": kind, "unseen": names} for kind in kinds for names in hidden]
        trainers = [models.Trainer.of(model or "kan", options, each) for each in heads]
        artifacts.check_destination("zsl", out, force, reads=[parents[0].path, *trainers[0].head.files])
        reports = _folds(windows, trainers, seed, threads)
        by_kind = {
            k: summary(reports[i * folds : (i + 1) * folds], windows.classes) for i, k in enumerate(kinds)
        }
        note = ScoredTask(classes=windows.classes, split_by=windows.split_by).score_note
        scores = by_kind[kinds[0]] | {"score_note": note}
        if len(kinds) > 1:
            scores["semantics"] = by_kind
        recorded = trainers[0].recorded | {
            "channels": windows.recipe.names,
            "folds": folds,
            "semantics": kinds,
        }
        del recorded["unseen"], recorded["unknown"]
    with artifacts.create(
        "zsl", out, force=force, options=recorded, seed=seed if folds else None, parents=parents
    ) as draft:
        draft.metrics.update(scores)
    return ZslResult(draft.artifact, scores)
