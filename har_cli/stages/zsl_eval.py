"""`har zsl-eval`: how well classes are recognised from their descriptions alone, on unseen people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from har_cli import artifacts, models, process
from har_cli.artifacts import Artifact
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import progress
from har_cli.program import Program
from har_cli.program.cosine import ONE
from har_cli.stages.train import files_read, job_for
from har_cli.zeroshot.evaluation import scored
from har_cli.zeroshot.semantics import KINDS
from har_cli.zeroshot.text import TextEncoder


@dataclass(frozen=True)
class ZslResult:
    artifact: Artifact
    scores: dict[str, Any]  # with several kinds of semantics, the first's, and each one's under "semantics"


def _one(source: Artifact, data: Path | None) -> tuple[dict[str, Any], list[Artifact]]:
    head = source.info.get("head")
    if not head or not head["described"]:
        raise HarError(
            f"{source.path} has no unseen classes. Train with --unseen A,B, or give windows and --folds 5."
        )
    recorded = source.parent("windows", data)
    names = [channel["name"] for channel in source.info["recipe"]["channels"]]
    test = Windows.load(recorded).part("test").select(names)
    if source.kind == "program":
        program = Program.load(source)
        scores = program.run(program.counts(test.x)) / ONE
    else:
        scores = models.load(source).scores(test.x)
    classes = source.info["classes"][: None if head["unknown"] is None else -1]
    return scored(scores, test, classes, head["described"], head["gamma"]), [source, recorded]


def _folds(
    windows: Windows,
    folds: int,
    kinds: Sequence[str],
    model: str,
    options: Mapping[str, Any],
    head: Mapping[str, Any],
    seed: int,
    threads: int | None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The scores, and the options as they took effect."""
    from har_cli.zeroshot.folds import run_fold, summary, unseen_by_fold
    from har_cli.zeroshot.training import Request, ZeroShotOptions

    family, hidden = models.family(model), unseen_by_fold(windows.classes, folds)
    chosen, encode = (
        family.parse_options(options),
        TextEncoder(Path(head["text_model"]) if "text_model" in head else None),
    )
    job_for(windows, seed)
    asked = [
        ZeroShotOptions.parse({**head, "semantics": k, "unseen": names}) for k in kinds for names in hidden
    ]
    requests = [Request.of(family, chosen, windows, each, encode) for each in asked]
    calls = [partial(run_fold, request, windows, seed) for request in requests]
    reports = []
    with progress("Training the folds", len(requests)) as advance:
        for _, report in process.in_workers(calls, min(process.cores(threads), len(calls))):
            reports.append(report)
            advance(1)
    by_kind = {k: summary(reports[i * folds : (i + 1) * folds], windows.classes) for i, k in enumerate(kinds)}
    recorded = {"model": model, "channels": windows.recipe.names, **chosen.model_dump(), **asked[0].recorded}
    del recorded["unseen"], recorded["unknown"]
    scores = by_kind[kinds[0]] | ({"semantics": by_kind} if len(kinds) > 1 else {})
    return scores, recorded | {"folds": folds, "semantics": list(kinds)}


def zsl_eval(
    source: Path | None = None,
    *,
    folds: int | None = None,
    semantics: Sequence[str] | None = None,
    model: str | None = None,
    options: Mapping[str, Any] | None = None,
    head: Mapping[str, Any] | None = None,
    channels: Sequence[str] | None = None,
    data: Path | None = None,
    seed: int = 0,
    threads: int | None = None,
    out: Path | None = None,
    force: bool = False,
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
                f"--{given[0].replace('_', '-')} is for training the folds. Give windows and --folds 5."
            )
        if source and artifacts.read(source).kind == "windows":
            raise HarError(f"{source} holds windows. Give --folds 5 to train on them, or name a model.")
        found = artifacts.find(source, "model", "program")
        artifacts.check_destination("zsl", out, force)
        scores, parents = _one(found, data)
    else:
        parents = [artifacts.find(source, "windows")]
        artifacts.check_destination("zsl", out, force, reads=[parents[0].path, *files_read(head)])
        named = [kind.casefold() for kind in semantics or ["hybrid"]]
        kinds = KINDS[::-1] if named == ["all"] else tuple(dict.fromkeys(named))
        windows = Windows.load(parents[0]).select(channels)
        scores, recorded = _folds(
            windows, folds, kinds, model or "kan", options or {}, head or {}, seed, threads
        )
    with artifacts.create(
        "zsl", out, force=force, options=recorded, seed=seed if folds else None, parents=parents
    ) as draft:
        draft.metrics.update(scores)
    return ZslResult(draft.artifact, scores)
