"""`har explain`: what a model has learned, and why it answers as it does on one window."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from har_cli import artifacts, models
from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds import ExplanationInfo
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.explain import FAMILIES, Findings, Request
from har_cli.names import find_class
from har_cli.options import Data, Force, Option, Out, Seed, checked, last_written

_TRAINED_ON_EVERYONE = (
    "The model was trained on every split, so it will make more mistakes on new people than it does here."
)


@dataclass(frozen=True)
class Explained:
    artifact: Artifact[ExplanationInfo]
    window: dict[str, Any]  # which one was explained
    summary: str
    findings: Findings


def _split_with(windows: Windows, split: str, window: int) -> Windows:
    """The windows of `split`, which must have one of this number."""
    part = windows.part(split)
    if not 0 <= window < len(part):
        has = f"windows 0 to {len(part) - 1}" if len(part) else "none"
        raise HarError(
            f"There is no window {window}: the {split} split has {has}. Check --window and --split."
        )
    return part


@checked
def explain(
    source: Annotated[Path | None, last_written("MODEL")] = None,
    *,
    task: Annotated[str | None, Option("The task to explain, in a model from `har incremental`.")] = None,
    window: Annotated[
        int | None,
        Option(
            "The number of the window to explain, counting from 0 in --split. Default: the first window of "
            "the first class."
        ),
    ] = None,
    split: Annotated[
        Literal["train", "val", "test"], Option("The split that the windows come from.")
    ] = "test",
    classes: Annotated[Sequence[str] | None, Option("Explain only these classes. Default: all.")] = None,
    top: Annotated[
        int, Field(ge=1), Option("How many mistakes, neurons per layer, or rules per class to print.")
    ] = 3,
    method: Annotated[
        Literal["integrated", "gradient"] | None,
        Option(
            "How a network's heat maps are made. integrated averages four gradients between a still window "
            "and the real one. gradient takes one, as TinyKAN-HAR does. Default: integrated."
        ),
    ] = None,
    seed: Seed = 0,
    data: Data = None,
    out: Out = None,
    force: Force = False,
    listed: bool = True,
    effort: float = 1.0,
) -> Explained:
    """`listed=False` keeps the artifact out of the working folder's history.

    An `effort` under 1 explains a network from that share of the usual samples, which is quicker and noisier.
    """
    parent = artifacts.find(source, "model")
    artifacts.check_destination("explanation", out, force)
    family, chosen = parent.info.family, artifacts.one_task(parent, task)
    if family not in FAMILIES:
        raise HarError(
            f"{parent.path} is a {family} model, which has neither gradients nor rules to explain. Name a "
            "network or a Tsetlin machine."
        )
    by_rules = family == "tsetlin"
    if method and by_rules:
        raise HarError(f"{parent.path} is explained by its rules, and has no gradients. Leave --method out.")
    recorded = artifacts.windows_of([chosen], data)[0] or chosen.parent("windows")
    known, windows = chosen.info.known_classes, Windows.load(recorded).select(chosen.info.recipe.names)
    named = list(dict.fromkeys(find_class(name, known, "--classes") for name in classes or known))
    wanted = tuple(map(known.index, named))
    _split_with(windows, split, window or 0)  # a bad number is refused before PyTorch loads

    model = models.load(chosen)
    windows = model.usable(windows)
    peers = _split_with(windows, split, window or 0)
    if window is None:
        window = int((peers.y == wanted[0]).argmax())
    subject, label = peers.subjects[peers.subject[window]], peers.classes[peers.y[window]]
    about = {"split": split, "index": window, "subject": subject, "label": label}

    method = method or "integrated"
    options = {"task": chosen.name or None, "window": window, "split": split, "classes": named, "top": top}
    with artifacts.create(
        "explanation",
        out,
        force=force,
        options=options if by_rules else options | {"method": method},
        seed=None if by_rules else seed,
        parents=[parent, recorded],
        listed=listed,
    ) as draft:
        request = Request(windows.part("train"), peers, window, wanted, top, draft.path, method, seed, effort)
        explainer = import_module(f"har_cli.explain.{'tsetlin' if by_rules else 'network'}.explanation")
        findings = explainer.explain(model, request)
        draft.metrics["summary"] = summary = findings.pop("summary")
        note = _TRAINED_ON_EVERYONE if chosen.info.folds else ""
        draft.info = ExplanationInfo(family=family, window=about, note=note, findings=findings)
    return Explained(draft.artifact, about, summary, findings)
