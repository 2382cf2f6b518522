"""`har explain`: what a model has learned, and why it answers as it does on one window."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from har_cli import artifacts, models
from har_cli import explain as explainers
from har_cli.artifacts import Artifact
from har_cli.data.windows import SPLITS, Windows
from har_cli.errors import HarError
from har_cli.feedback import log

if TYPE_CHECKING:
    from har_cli.models.cosine.model import CosineModel


@dataclass(frozen=True)
class Explained:
    artifact: Artifact
    window: dict[str, Any]  # which one was explained
    summary: str
    findings: dict[str, Any]


def _class_indices(names: Sequence[str], classes: Sequence[str]) -> tuple[int, ...]:
    found = []
    for name in names:
        matches = [k for k, own in enumerate(classes) if own == name] or [
            k for k, own in enumerate(classes) if own.casefold() == name.casefold()
        ]
        if not matches:
            raise HarError(f"There is no class {name!r}. Choose from: {', '.join(classes)}.")
        found += matches
    return tuple(dict.fromkeys(found))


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
    model = models.load(parent)
    windows = model.usable(Windows.load(recorded).select(model.recipe.names))
    if "head" in parent.info:
        log.info("This explains the choice among the trained classes, not `unknown` or enrolled ones.")
        model = cast("CosineModel", model).encoder
    wanted = _class_indices(classes or model.classes, model.classes)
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

    options = {"window": window, "split": split, "classes": [model.classes[k] for k in wanted], "top": top}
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
        found = explainers.explain(
            model,
            explainers.Request(windows.part("train"), case, wanted, top, draft.path, part, method, seed),
        )
        draft.info.update(family=model.name, window=about, findings=found.findings)
        draft.metrics["summary"] = found.summary
    return Explained(draft.artifact, about, found.summary, found.findings)
