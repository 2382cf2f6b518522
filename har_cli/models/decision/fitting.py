"""Fitting the decision part of a trained model, whatever its family. The model itself stays as it is."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from har_cli.data.windows import Windows
from har_cli.data.windows.balance import dominant
from har_cli.errors import HarError
from har_cli.models.base import Job, Model
from har_cli.models.decision import geometry
from har_cli.models.decision.geometry import Arrays, Evidence
from har_cli.models.decision.part import DecisionPart
from har_cli.models.decision.strange import TURNED, hybrid_windows, invented_windows, shaken_windows
from har_cli.operators.conv import Conv
from har_cli.operators.reject import UNKNOWN

DEFAULT_RATE = 0.005
_PLAIN, _VARIED, _INVENTED, _BACKGROUND = 1500, 6000, 6000, 10000  # windows, at most
_SHAKEN = 0.25  # windows for each invented one
_TIGHT_FROM = 0.01  # the rate
_MOST_COPIES = 20  # of a small training set
_UNTRAINED_REACH = 2.5
_AT_ONCE = 1 << 22  # input values
_MOST_NOISE = 2  # that is added to a known window, in multiples of the training sensor's own

M = TypeVar("M", bound=Model)


def temperature(scores: np.ndarray, y: np.ndarray, start: float) -> float:
    """The one with the least cross-entropy, within a factor of 5 of `start`.

    As in Platt's scaling, a little of each target goes to the other classes, or windows that are all right
    would call for certainty.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    doubt = 1 / (len(y) + 2)
    runner_up = np.where(np.eye(scores.shape[1], dtype=bool)[y], -np.inf, scores).argmax(axis=1)
    windows = np.arange(len(y))

    def loss(log_factor: float) -> float:
        logs = log_softmax(scores / (start * np.exp(log_factor)), axis=1).clip(min=-12)
        return -np.mean((1 - doubt) * logs[windows, y] + doubt * logs[windows, runner_up])

    return float(start * np.exp(minimize_scalar(loss, bounds=(-np.log(5), np.log(5)), method="bounded").x))


def rate_of_unknown(asked: float | None, train: Windows, deploys: bool) -> float:
    """The share of validation windows to reject."""
    taken = [name for name in train.classes if name.casefold() == UNKNOWN]
    if asked is None:
        # An event model is already trained on motion that is no event, and so is one with such a class.
        return DEFAULT_RATE if deploys and not train.events and not taken else 0.0
    if asked and taken:
        raise HarError(f"A class is already called {taken[0]}. Rename it, or leave out --unknown.")
    return asked


def _evidence(model: Model, job: Job, most: int, draw: Callable[[np.ndarray], np.ndarray]) -> Evidence:
    """For the windows that `draw` gives for parts of range(most). They are never all in memory."""
    parts = np.array_split(np.arange(most), -(-most * job.train.x[0].size // _AT_ONCE))
    return Evidence.joined(*(model.evidence(draw(part)) for part in parts if len(part)))


def _sensor_noise(x: np.ndarray) -> np.ndarray:
    """Each channel's change from sample to sample in the quieter windows."""
    return np.quantile(np.diff(x, axis=1).std(axis=1), 0.1, axis=0)


def _noisier(x: np.ndarray, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As a noisier sensor would give them. Without these, a wearer at rest is `unknown` on such a sensor."""
    size = noise * rng.uniform(0, _MOST_NOISE, (len(x), 1, 1))
    return (x + size * rng.standard_normal(x.shape)).astype(np.float32)


def _strange(model: Model, job: Job, hybrids: float, rng: np.random.Generator) -> Evidence:
    train, count = job.train, min(_INVENTED, _MOST_COPIES * len(job.train))
    found = _evidence(model, job, count, lambda part: invented_windows(train, len(part), rng))
    near = _evidence(
        model, job, math.ceil(count * hybrids), lambda part: hybrid_windows(train, len(part), rng)
    )
    shaken = _evidence(
        model, job, math.ceil(count * _SHAKEN), lambda part: shaken_windows(train, len(part), rng)
    )
    found = Evidence.joined(found, near, shaken)
    if background := train.background:
        window = train.recipe.window
        real = _evidence(
            model, job, _BACKGROUND, lambda part: background.draw(rng, len(part), window, TURNED)
        )
        found = Evidence.joined(found, real)
    return found


def _space(model: Model, plain: Evidence, y: np.ndarray, varied: Evidence, varied_y: np.ndarray) -> Arrays:
    """Empty if a class has no centre, as one has that the model knows only by a description."""
    if model.described:
        return {}
    if model.decider and model.decider.lessons:  # they mean something only in their space
        space = dict(model.decider.space)
    else:
        space = geometry.learning_space(varied.features, varied_y, len(model.classes))
    project = Conv("", (), space["projection"], space["bias"], space["multiplier"])
    features = [plain.features[y == label] for label in range(len(model.classes))]
    for name, x in model.examples.items():
        features[model.classes.index(name)] = model.evidence(x).features
    points = [project.run((part if len(part) else plain.features)[:, None]) for part in features]
    return space | {"centres": np.rint([part.mean(axis=(0, 1)) for part in points]).astype(np.int8)}


def _rejecting(part: DecisionPart, threshold: float, untrained: np.ndarray, floor: float) -> DecisionPart:
    """The `untrained` classes have no centre. They are rejected where their score is under the `floor`."""
    novelty = part.novelty | {"offsets": part.novelty["offsets"] - np.int32(np.ceil(threshold))}
    if untrained.any():
        novelty["weights"] = np.where(untrained[:, None], np.int8(0), novelty["weights"])
        novelty["offsets"] = np.where(untrained, part.logits(np.array([floor]))[0], novelty["offsets"])
        novelty["by_score"] = untrained.astype(np.int32)
    return replace(part, novelty=novelty)


def chosen_by_validation(model: Model) -> dict[str, float]:
    """What a later fit with no validation people needs in `Job.chosen`."""
    decision = model.decision
    found = {"confidence_temperature": decision.temperature, "unknown_threshold": decision.threshold}
    return {key: value for key, value in found.items() if value is not None}


def with_decision(model: M, job: Job, rate: float | None = None) -> M:
    """A copy with a decision part. `rate` is --unknown: the share of validation windows to reject."""
    from har_cli.models.augment import Augmenter  # and with it Numba

    asked, rate = rate, rate_of_unknown(rate, replace(job.train, classes=model.classes), model.deploys)
    rng = np.random.default_rng(job.seed)
    job, chosen = job.only(model.trained_classes), dict[str, float](job.chosen)
    numbers = np.array([model.classes.index(name) for name in model.trained_classes])
    train, y = job.train, numbers[job.train.y]
    held_out = model.evidence(job.val.x) if job.val else None
    found = chosen.get("confidence_temperature") or model.temperature
    if job.val and held_out:
        found = temperature(held_out.scores, numbers[job.val.y], model.temperature)
    part, threshold = DecisionPart(len(model.classes), found), None

    if model.has_features and (rate or (model.deploys and not train.events)):
        with threadpool_limits(1):  # so that sums come out the same on any machine
            some = rng.permutation(len(train))[:_PLAIN]
            drawn = np.resize(rng.permutation(len(train)), min(_VARIED, _MOST_COPIES * len(train)))
            vary = Augmenter(train, model.variation, job.val)
            plain = _evidence(model, job, len(some), lambda part: train.x[some[part]])
            varied = _evidence(model, job, len(drawn), lambda part: vary(rng, drawn[part]))
            lessons = model.decider.lessons if model.decider else {}
            part = replace(part, space=_space(model, plain, y[some], varied, y[drawn]), lessons=lessons)
            if rate:
                boundary = geometry.TIGHT if rate >= _TIGHT_FROM else geometry.LOOSE
                strange = _strange(model, job, boundary.hybrids, rng)
                half, noise = drawn[: len(drawn) // 2], _sensor_noise(train.x[some])
                noisy = _evidence(
                    model, job, len(half), lambda part: _noisier(vary(rng, half[part]), noise, rng)
                )
                known, known_y = Evidence.joined(plain, varied, noisy), y[np.r_[some, drawn, half]]
                part = replace(part, novelty=geometry.novelty(known, known_y, strange, boundary))
    if part.novelty:
        judged = held_out or varied
        threshold = float(np.quantile(part.novelty_of(judged), 1 - rate))
        if not held_out:
            threshold = chosen.get("unknown_threshold", threshold)
        if asked is None:  # a few validation people may all happen to be much like the training people
            threshold = max(threshold, 0.0)
        # Only a cosine head has classes that were not trained on, and their windows lie further out.
        floor = 1 - _UNTRAINED_REACH * (1 - float(np.quantile(judged.scores.max(axis=1), rate)))
        part = _rejecting(part, threshold, ~np.isin(model.classes, model.trained_classes), floor)

    has_activities = len(model.classes) - len(train.events) > 1  # else all but `none` are events
    # Beside a dominant class the others come in short bouts, which steadying would erase.
    steady = has_activities and dominant(train.y) is None
    rejection = {"unknown": rate, "unknown_given": asked is not None, "threshold": threshold}
    return model.deciding(part, temperature=found, steady=steady, **rejection)


def decided_like(old: Model, new: M, job: Job, rate: float | None = None) -> M:
    """`new` is `old` with other weights or another head. It keeps the events, the lessons and the rate."""
    decision = old.decision
    if job.val is None and rate is None:
        job = replace(job, chosen={**job.chosen, **chosen_by_validation(old)})
    if rate is None and (decision.unknown_given or not old.decider):
        rate = decision.unknown or 0.0
    if old.decider:
        new = new.deciding(old.decider, lessons=decision.lessons)
    new = with_decision(new, job, rate)
    new.events = old.events
    return new
