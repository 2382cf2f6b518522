from collections.abc import Mapping
from typing import Any

from har_cli.artifacts.format1.stored import Stored, pick

_UNCHANGED = ("name", "classes", "split_by", "recipe", "signal", "first_label", "booleanizer", "clauses")
_OF_CLASSIFIER = ("method", "cells", "grid", "beta", "tasks", "ewc_lambda", "memory")
_INCREMENTAL_ENCODERS = {
    "temporal": {"encoder": "kan"},
    "paper": {"encoder": "attention", "trained_head": "perceptron"},
}
# The first prefix that a tensor's name has is replaced.
_TENSOR_PREFIXES = {
    "weights.safetensors": {
        "head.weight": "head.layer.mix.weight",
        "head.bias": "head.layer.mix.bias",
        "head.": "head.layer.",
        "encoder.": "encoder.stages.",
        "": "encoder.",
    },
    "head.safetensors": {"space.lift": "space.constant", "": ""},
}


def cosine_head(task: Mapping[str, Any]) -> dict[str, Any]:
    """The `cosine` and `decision` of a model's or a program's task, which were one `head`."""
    if not (head := task.get("head")):
        return {}
    decision = pick(head, "gamma", "unknown")
    if head["unknown"] is not None:
        strictness = [head["strictness"].get(name, 1.0) for name in task["classes"][:-1]]
        decision["radius"] = head["reach"]
        decision["thresholds"] = [1 - each * head["reach"] - head["gamma"] for each in strictness]
    cosine = pick(head, "trained", "described", "enrolled", "strictness", "options", "meanings")
    return {"cosine": cosine, "decision": decision}


def upgrade(old: Stored) -> dict[str, Any]:
    family, settings, tasks = old.info["family"], old.info.get("settings"), []
    for task in old.tasks:
        fields = pick(task, *_UNCHANGED) | cosine_head(task)
        if "architecture" in task:
            encoder = _INCREMENTAL_ENCODERS[task["encoder"]] if settings else {"encoder": family}
            level = {"level": "window"} if encoder["encoder"] in ("kan", "cnn") else {}
            fields["network"] = encoder | {"options": task["architecture"] | level}
        tasks.append(fields | {"classifier": settings and pick(settings, *_OF_CLASSIFIER)})
    if settings:
        training = pick(settings, "epochs", "learning_rate", "size", "widths")
        settings = pick(settings, "encoder", *_OF_CLASSIFIER)
        settings["training"] = {key: value for key, value in training.items() if value is not None}
    return {"family": family, "settings": settings, "tasks": tasks}


def upgrade_file(name: str, data: bytes, artifact: Any) -> bytes:
    """A network's weights are now named by its two parts. The classical baselines' are as they were."""
    import safetensors.numpy

    prefixes = _TENSOR_PREFIXES.get(name.rpartition("/")[2])
    if not prefixes:
        return data
    tensors = safetensors.numpy.load(data)
    if not any("." in key for key in tensors):
        return data
    renamed = {}
    for key, tensor in tensors.items():
        prefix = next(prefix for prefix in prefixes if key.startswith(prefix))
        renamed[prefixes[prefix] + key.removeprefix(prefix)] = tensor
    return safetensors.numpy.save(renamed)
