"""`har enroll`: a model with one class more, or with the answer `unknown`, without retraining."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from har_cli import artifacts, models
from har_cli.artifacts import Artifact
from har_cli.data.conform import read_for
from har_cli.data.settings import Reading
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.recipe import Recipe
from har_cli.stages.train import job_for, score_splits
from har_cli.zeroshot.descriptions import Activity, Descriptions, read, shipped
from har_cli.zeroshot.text import TextEncoder

if TYPE_CHECKING:
    from har_cli.models.cosine.model import CosineModel
    from har_cli.models.cosine.plan import Plan

_NOTABLE_LOSS, _LEAST_RECALL = 0.02, 0.8


@dataclass(frozen=True)
class Enrolled:
    artifact: Artifact
    model: CosineModel
    label: str | None  # as the model spells it
    taken_for: dict[str, int]  # what the old model called the recordings' windows, commonest first
    val: dict[str, Any]
    test: dict[str, Any]
    before: dict[str, dict[str, Any]]  # the old model's scores, by split


def _check(label: str | None, recorded: bool, described: bool, unknown: float | None) -> None:
    if recorded and described:
        raise HarError("Give a recording or a description, not both. A recording says more.")
    if label is None and (recorded or described):
        raise HarError("Name the new class with --label.")
    if label is not None and not (recorded or described):
        raise HarError(f'Give a recording of {label}, or say what it is with --describe "…".')
    if label is None and unknown is None:
        raise HarError("Nothing to add. Give --label and a recording or --describe, or give --unknown 0.05.")


def _described(plan: Plan, label: str, text: str | None, path: Path | None) -> Descriptions:
    """The label's entry in the file, with `text` as its description."""
    vocabulary, activity = plan.meanings.get("vocabulary", shipped().vocabulary), Activity()
    if path:
        own = read(path, vocabulary)
        if own.vocabulary.keys() != vocabulary.keys():
            raise HarError(f"{path} has another [vocabulary] than the model was trained with. Take it out.")
        if (key := own.find(label)) is None:
            raise HarError(f"{path} does not describe {label}. Add a table of that name.")
        activity = own.activities[key]
    if text is not None:
        if not text.strip():
            raise HarError("--describe is empty. Say in a sentence how the body moves.")
        activity = activity.model_copy(update={"description": text.strip()})
    return Descriptions(vocabulary=vocabulary, activities={label.strip(): activity})


def _warn_of_likeness(model: CosineModel, label: str, val: Mapping[str, Any]) -> None:
    """When the class takes others' validation windows, or others take its own."""
    number = model.classes.index(label)
    taken = np.array(val["confusion"])[:, number]
    said = model.scores(model.plan.examples[label]).argmax(axis=1) if label in model.plan.examples else None
    if taken.sum() > _NOTABLE_LOSS * val["windows"]:
        other, cause = taken.argmax(), f"takes {taken.sum() / val['windows']:.1%} of the validation windows"
    elif said is not None and np.mean(said == number) < _LEAST_RECALL:
        other = np.bincount(said[said != number]).argmax()
        cause = f"keeps only {np.mean(said == number):.0%} of its own windows"
    else:
        return
    log.warning(
        "%s is much like %s, and %s. To tell them apart, train on both.", label, model.classes[other], cause
    )


def enroll(
    source: Path | None = None,
    recordings: Sequence[Path] = (),
    *,
    label: str | None = None,
    describe: str | None = None,
    descriptions: Path | None = None,
    text_model: Path | None = None,
    unknown: float | None = None,
    strictness: float | None = None,
    start: float | None = None,
    end: float | None = None,
    mapping: Mapping[str, str] | None = None,
    check_units: bool = True,
    data: Path | None = None,
    out: Path | None = None,
    force: bool = False,
    **reading: Any,
) -> Enrolled:
    """Add the class `label` from `recordings`, between `start` and `end` seconds, or from words.

    `strictness` trades the class's recall against the others'.
    `unknown` is the share of validation windows that may be rejected. `reading` are the fields of
    `har_cli.data.settings.Reading`.
    """
    _check(label, bool(recordings), describe is not None or descriptions is not None, unknown)
    if strictness is not None and not (recordings and 0.5 <= strictness <= 3):
        raise HarError("--strictness goes with a recording, and runs from 0.5 to 3. The default is 1.5.")
    parent = artifacts.find(source, "model")
    artifacts.check_destination(
        "model", out, force, reads=[parent.path, *recordings, descriptions, text_model]
    )
    if "tasks" in parent.info:
        raise HarError(f"{parent.path} is an incremental model. Add to it with `har incremental --from`.")
    recorded, recipe = parent.parent("windows", data), Recipe.model_validate(parent.info["recipe"])
    signal, how = parent.info["signal"] if check_units else None, Reading.of(**reading)
    stretches = [s for path in recordings for s in read_for(path, recipe, how, signal, mapping)]

    old = models.load(parent)  # and with it PyTorch, which bad input should not have to wait for
    from har_cli.zeroshot import enrolment
    from har_cli.zeroshot.training import check_unknown

    plan, taken_for = enrolment.plan_of(old), Counter[str]()
    options: dict[str, Any] = {}
    if label is not None and recordings:
        x = enrolment.windows_to_enrol(stretches, old, label, start, end)
        plan, label = enrolment.with_examples(old, label, x, strictness)
        taken_for.update(old.classes[said] for said in old.scores(x).argmax(axis=1))
        options = {"label": label, "windows": len(x), "strictness": plan.strictness[label]}
    elif label is not None:
        own = _described(plan, label, describe, descriptions)
        plan, label = enrolment.with_description(old, label, own, TextEncoder(text_model))
        options = {"label": label, "describe": plan.meanings["activities"][label]["description"]}
    if unknown is not None:
        check_unknown(unknown, plan.classes)
        plan, options = replace(plan, unknown=unknown), options | {"unknown": unknown}

    windows = Windows.load(recorded).select(old.recipe.names)
    model = enrolment.following(old, job_for(old.usable(windows), 0), plan)
    scores = score_splits(model.usable(windows), model.scores)
    before = {split: parent.manifest.metrics[split] for split in scores}
    if label is not None:
        _warn_of_likeness(model, label, scores["val"])
    with artifacts.create("model", out, force=force, options=options, parents=[parent, recorded]) as draft:
        model.store(draft)
        draft.info.update({key: parent.info[key] for key in ("signal", "split_by")})
        draft.metrics.update(scores, parameters=model.parameters)
        draft.run["recordings"] = [str(path) for path in recordings]
    commonest = dict(taken_for.most_common())
    return Enrolled(draft.artifact, model, label, commonest, scores["val"], scores["test"], before)
