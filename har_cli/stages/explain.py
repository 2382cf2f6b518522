"""`har explain`: what a model has learned, and why it answers as it does on one window."""

import operator
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from har_cli import artifacts, models
from har_cli import explain as explainers
from har_cli.artifacts import Artifact
from har_cli.data.windows import SPLITS, Windows
from har_cli.errors import HarError
from har_cli.explain.painter import painter
from har_cli.feedback import log
from har_cli.names import find_class
from har_cli.recipe import Recipe

if TYPE_CHECKING:
    from har_cli.models.cosine.model import CosineModel


@dataclass(frozen=True)
class Explained:
    artifact: Artifact
    window: dict[str, Any]  # which one was explained
    summary: str
    findings: dict[str, Any]


def by_meaning(model: Artifact) -> bool:
    """Whether a zero-shot head gives its answers, so that its network's own scores say nothing of them."""
    return "head" in model.info and bool(model.info["head"]["meanings"])


def explain(
    source: Path | None = None,
    *,
    window: int | None = None,
    split: str = "test",
    classes: Sequence[str] | None = None,
    top: int = 3,
    method: str | None = None,
    seed: int = 0,
    data: Path | None = None,
    out: Path | None = None,
    force: bool = False,
    listed: bool = True,
) -> Explained:
    """`window` counts from 0 in `split`. The default is its first window of the first of `classes`.

    `listed=False` keeps the artifact out of the working folder's history.
    """
    if split not in SPLITS:
        raise HarError(f"There is no split {split!r}. Choose from: {', '.join(SPLITS)}.")
    if top < 1:
        raise HarError(f"--top {top} would show nothing. Give 1 or more.")
    if method not in (None, *explainers.METHODS):
        raise HarError(f"There is no method {method!r}. Choose from: {', '.join(explainers.METHODS)}.")
    parent = artifacts.find(source, "model")
    artifacts.check_destination("explanation", out, force)
    if parent.info["family"] not in explainers.EXPLAINERS:
        raise HarError(
            f"{parent.path} is a {parent.info['family']} model, and `har explain` takes "
            f"{', '.join(explainers.EXPLAINERS)} models. Name one of those."
        )
    if by_meaning(parent):
        raise HarError(
            f"{parent.path} answers through a zero-shot head, which `har explain` cannot follow. "
            "Name a model trained without --unseen and --semantics."
        )
    by_rules = parent.info["family"] == "tsetlin"
    if method and by_rules:
        raise HarError(f"{parent.path} is explained by its rules, and has no gradients. Leave --method out.")
    recorded = parent.parent("windows", data)
    windows = Windows.load(recorded).select(Recipe.model_validate(parent.info["recipe"]).names)
    encoder, known = None, tuple(parent.info["classes"])
    if "head" in parent.info:
        log.info("This explains the choice among the trained classes, not `unknown` or enrolled ones.")
        whole = cast("CosineModel", models.load(parent))
        encoder, known, windows = whole.encoder, whole.encoder.classes, whole.usable(windows)
    named = list(dict.fromkeys(find_class(name, known, "--classes") for name in classes or known))
    wanted = tuple(map(known.index, named))
    part = windows.part(split)
    if window is None:
        window = int((part.y == wanted[0]).argmax())
    if not 0 <= window < len(part):
        raise HarError(
            f"There is no window {window}: the {split} split has 0 to {len(part) - 1}. Give one of those."
        )
    case = part.take(np.array([window]))
    about = {
        "split": split,
        "index": window,
        "subject": case.subjects[case.subject[0]],
        "label": case.classes[case.y[0]],
    }

    options = {"window": window, "split": split, "classes": named, "top": top}
    method = method or explainers.METHODS[0]
    if not by_rules:
        options["method"] = method
    with artifacts.create(
        "explanation",
        out,
        force=force,
        options=options,
        seed=None if by_rules else seed,
        parents=[parent, recorded],
        listed=listed,
    ) as draft:
        with nullcontext(operator.call) if by_rules else painter() as draw:
            model, train = encoder or models.load(parent), windows.part("train")
            request = explainers.Request(train, case, wanted, top, draft.path, part, method, seed, draw)
            found = explainers.explain(model, request)
        draft.info.update(family=model.name, window=about, findings=found.findings)
        draft.metrics["summary"] = found.summary
    return Explained(draft.artifact, about, found.summary, found.findings)
