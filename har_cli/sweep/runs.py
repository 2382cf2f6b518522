"""What the manifests say of a finished run: its settings, seed, scores and costs."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from har_cli import artifacts
from har_cli.artifacts import Artifact, Task
from har_cli.errors import HarError

KINDS = ("model", "program", "firmware", "bench")
COSTS = ("parameters", "flash_bytes", "ram_bytes", "cycles_mean", "latency_ms")
# Settings that most runs lack, and that a label therefore names whenever they are set.
_NOTABLE = ("model.head", "model.unseen", "model.semantics", "model.enrolled", "model.unknown", "model.folds")


def _lineage(given: Artifact, task: str | None) -> dict[str, Artifact]:
    """One task of the artifact, and of each ancestor that is still in place, from the model onwards."""
    found: dict[str, Artifact] = {}
    for kind in reversed(KINDS):
        if kind == given.kind:
            found[kind] = given
        elif kind in given.manifest.parents:
            with suppress(HarError):
                found[kind] = given.parent(kind)
        if kind in found and (tasks := found[kind].info.tasks):
            found[kind] = artifacts.one_task(found[kind], task if tasks[0].name else None)
            task = found[kind].info.name
    return dict(reversed(found.items()))


def _as_trained(model: Artifact | None) -> Artifact | None:
    """The model that `har enroll` started from, which has the options and the seed; None if it has gone."""
    try:
        while model and not model.info.name and "model" in model.manifest.parents:
            model = artifacts.one_task(model.parent("model"))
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
        "model.unknown": head["unknown"] if head["unknown_given"] or head["thresholds"] else None,
    }
    if head["meanings"]:
        text = json.dumps(head["meanings"]["activities"], sort_keys=True)
        settings["model.descriptions"] = hashlib.sha256(text.encode()).hexdigest()[:8]
    return {key: value for key, value in settings.items() if value}


@dataclass(frozen=True)
class Run:
    given: Artifact
    scored: Task  # of the model, or of the program that `given` holds
    settings: dict[str, Any]
    seed: int | None
    costs: dict[str, float]

    @classmethod
    def of(cls, given: Artifact, task: str | None) -> "Run":
        lineage, held = _lineage(given, task), (given.kind, *given.manifest.parents)
        kind = "program" if "program" in held else "model"
        if kind not in held:
            raise HarError(f"{given.path} holds no model. Leave it out.")
        scored = artifacts.one_task(lineage.get(kind) or given.parent(kind))
        if "per_subject" not in scored.metrics["test"]:
            raise HarError(
                f"{scored.path} was not scored, because its windows were not found. Make it again with "
                "--data."
            )
        windows = scored.manifest.parents["windows"].hash[:8]
        settings = {"model": scored.whole.info.family, "kind": given.kind, "windows": windows}
        costs: dict[str, float] = {}
        trained = _as_trained(lineage.get("model"))
        for stage, ancestor in lineage.items():
            # Each key gets its stage's name, since training and fine-tuning both have `epochs`.
            options = (trained if trained and stage == "model" else ancestor).manifest.options
            settings |= {f"{stage}.{key}": value for key, value in options.items() if key != "model"}
            costs |= {key: value for key in COSTS if (value := ancestor.metrics.get(key)) is not None}
        if settings.get("program.prune"):
            costs.pop("parameters", None)
        settings = {key: value for key, value in settings.items() if value or key not in _NOTABLE}
        if scored.info.cosine:
            settings |= _head_settings(dict(scored.info.cosine) | dict(scored.info.decision))
        if trained is None:  # how it was trained is unknown, so it is like no other
            settings["from"] = scored.manifest.parents["model"].hash[:8]
        return cls(given, scored, settings, trained.manifest.seed if trained else None, costs)

    @property
    def key(self) -> str:
        return json.dumps(self.settings, sort_keys=True)

    def label(self, runs: Sequence["Run"]) -> str:
        """The family, and whatever sets this run apart from the other `runs` of that family."""
        words = [self.settings["model"]]
        if self.given.kind != "model":
            words.append(self.given.kind)
        alike = [run for run in runs if run.settings["model"] == self.settings["model"]]
        for key, value in self.settings.items():
            rivals = runs[:1] if key == "windows" else alike
            differs = any(run.settings.get(key, value) != value for run in rivals)
            if key != "kind" and value is not None and (differs or key in ("from", "hash", *_NOTABLE)):
                text = ",".join(map(str, value)) if isinstance(value, list | tuple) else value
                words.append(f"{key.rpartition('.')[2].replace('_', '-')}={text}")
        return " ".join(words)
