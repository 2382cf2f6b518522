"""Training under a cosine head: hiding classes, and choosing γ without them.

γ is a trade between the seen and the described classes. A described class that lies closer than γ to a seen
one takes all of that class's windows.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.models.base import Fit, Job, only
from har_cli.models.encoders.base import Encoder
from har_cli.models.heads.cosine import CosineFitter, CosineHead, points_of
from har_cli.models.heads.space import class_means, unit
from har_cli.models.neural import NeuralModel
from har_cli.models.options import HeadOptions
from har_cli.names import find_class
from har_cli.zeroshot.evaluation import Outcome, class_averaged, harmonic_mean
from har_cli.zeroshot.folds import LEAST_SEEN
from har_cli.zeroshot.semantics import Meanings
from har_cli.zeroshot.text import TextEncoder

CONTROL_DRAWS = 200
_STAND_IN_EVERY, _REHEARSALS = 4, 2
_SHORTER = 4  # a rehearsal takes a quarter of the epochs
_NEARLY_BEST = 0.02


def _seen(train: Windows, unseen: Sequence[str]) -> tuple[str, ...]:
    hidden = {find_class(name, train.classes, "--unseen") for name in unseen}
    recorded = {train.classes[label] for label in np.unique(train.y)}
    if absent := [name for name in train.classes if name not in recorded | hidden]:
        log.info(
            "No training person has recordings of %s, so that is treated as unseen too.", ", ".join(absent)
        )
    seen = tuple(name for name in train.classes if name in recorded - hidden)
    if len(seen) < LEAST_SEEN:
        raise HarError(
            f"Zero-shot training needs {LEAST_SEEN} seen classes or more, and only {len(seen)} would be "
            "left. Hide fewer with --unseen, or record more activities."
        )
    return seen


def cosine_fitter(options: HeadOptions, train: Windows, encode: TextEncoder | None = None) -> CosineFitter:
    """Of the training windows it reads only the labels."""
    fitter = CosineFitter(train.classes, train.classes, options)
    if not options.semantics:
        return fitter
    if train.recipe.window < 2:
        raise HarError("A window of one sample has no motion to describe. Preprocess with a longer --window.")
    seen = _seen(train, options.unseen)
    meanings = Meanings.of(train.classes, train.name, options.semantics, options.descriptions)
    semantics = meanings.vectors(seen, encode or TextEncoder(options.text_model))
    return replace(fitter, trained=seen, semantics=semantics, meanings=meanings.model_dump(mode="json"))


def _choose_gamma(
    encoder: type[Encoder], options: Any, job: Job, fitter: CosineFitter
) -> tuple[float, float]:
    """γ, and the seconds taken. Shorter trainings hide some seen classes, which stand in for unseen ones.

    γ is the middle of the values that give those nearly their best harmonic mean on the validation people.
    """
    assert job.val is not None
    shorter = options.model_copy(update={"epochs": math.ceil(options.epochs / _SHORTER)})
    classes, outcomes, seconds = fitter.trained, [], 0.0
    semantics = {name: fitter.semantics[name] for name in classes}
    for first in range(0, _STAND_IN_EVERY, _STAND_IN_EVERY // _REHEARSALS):
        stand_ins, hidden = classes[first::_STAND_IN_EVERY], job.val.y % _STAND_IN_EVERY == first
        if hidden.all() or not hidden.any():
            continue
        seen = tuple(name for name in classes if name not in stand_ins)
        rehearsal = CosineFitter(classes, seen, fitter.options, semantics=semantics)
        result = NeuralModel.fit(encoder, shorter, job.only(seen), rehearsal)
        outcomes.append(Outcome.of(result.model.scores(job.val.x), job.val.y, classes, stand_ins, 0.0))
        seconds += result.seconds
    if not outcomes:
        raise HarError(
            "The validation people have too few of the seen classes for har to choose --gamma. Give it "
            "yourself."
        )
    gammas = np.linspace(0, max(0, *(float(outcome.lead.max()) for outcome in outcomes)), 201)
    harmonic = harmonic_mean(*np.mean([outcome.curve(gammas) for outcome in outcomes], axis=0))
    return round(float(np.median(gammas[harmonic >= harmonic.max() - _NEARLY_BEST])), 4), seconds


def fit(encoder: type[Encoder], options: Any, job: Job, fitter: CosineFitter) -> Fit:
    job, gamma, seconds = job.only(fitter.trained), fitter.options.gamma, 0.0
    if job.val is None:
        gamma = job.chosen["gamma"] if fitter.semantics and gamma is None else gamma
    elif not len(job.val):
        raise HarError("The validation people have none of the seen classes. Hide fewer with --unseen.")
    elif fitter.semantics and gamma is None:
        gamma, seconds = _choose_gamma(encoder, options, job, fitter)
    result = NeuralModel.fit(encoder, options, job, replace(fitter, gamma=gamma or 0.0))
    details = dict(result.details)
    if fitter.semantics:
        details.update(gamma=gamma, unseen=fitter.described)
    return Fit(result.model, result.seconds + seconds, details)


def controls(model: NeuralModel, train: Windows, test: Windows, seed: int) -> dict[str, float]:
    """Pure zero-shot accuracy when the classes have each other's meanings, and when they have random ones.

    The network stays, and the prototypes are made again for each draw.
    """
    assert isinstance(model.head, CosineHead)
    seen, unseen, fitter, space = model.trained, model.described, model.head.fitter, model.head.space
    train, test = only(train, seen), only(test, unseen)
    means = class_means(points_of(model.encoder, space, train.x), train.y)
    directions = space.directions(points_of(model.encoder, space, test.x)).numpy()
    true, rng = fitter.vectors([*seen, *unseen]), np.random.default_rng(seed)

    def accuracy(vectors: np.ndarray) -> np.ndarray:
        prototypes = fitter.described_prototypes(space, means, vectors[: len(seen)], vectors[len(seen) :])
        return class_averaged((directions @ prototypes.T).argmax(axis=1) == test.y, test.y)

    draws = range(CONTROL_DRAWS)
    return {
        "shuffled_accuracy": float(np.mean([accuracy(rng.permutation(true)) for _ in draws])),
        "random_accuracy": float(np.mean([accuracy(unit(rng.normal(size=true.shape))) for _ in draws])),
    }
