"""Adding a class to a trained model, from a few of its windows or from a description."""

from dataclasses import replace

import numpy as np

from har_cli.data.signal import filters
from har_cli.data.windows.segment import cut
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.models.base import Job, Model
from har_cli.models.decision.lessons import Takes, labels_in
from har_cli.models.heads.cosine import CosineFitter, CosineHead
from har_cli.models.heads.prototypes import MOST_EXAMPLES
from har_cli.models.neural import NeuralModel
from har_cli.names import class_named
from har_cli.zeroshot.descriptions import Descriptions
from har_cli.zeroshot.semantics import Meanings
from har_cli.zeroshot.text import TextEncoder

# Above 1, because the examples share a wearer, and so a likeness, with all else that the wearer does.
STRICTNESS = 1.5
_MOST_WINDOWS = 200  # of one class; they are kept in the model, so that pruning can embed them again


def _evenly(x: np.ndarray) -> np.ndarray:
    return x[np.linspace(0, len(x) - 1, min(len(x), _MOST_WINDOWS)).round().astype(int)]


def _without_lead_in(x: np.ndarray, model: Model) -> np.ndarray:
    """A take begins and ends with a hand on a button: drop the ends that look unlike its middle half."""
    if len(x) <= MOST_EXAMPLES:
        return x
    said = model.scores(x).argmax(axis=1)
    alike = np.flatnonzero(np.isin(said, said[len(x) // 4 : len(x) - len(x) // 4]))
    if ends := [*said[: alike[0]], *said[alike[-1] + 1 :]]:
        names = ", ".join(dict.fromkeys(model.classes[label] for label in ends))
        log.info(
            "Leaving out %d windows at the start and end of the recording, because they look like %s.",
            len(ends),
            names,
        )
    return x[alike[0] : alike[-1] + 1]


def windows_to_enrol(takes: Takes, model: Model) -> np.ndarray:
    """Those of the new class. A recording too short for five at the model's stride is cut more finely."""
    recipe, wanted = model.recipe, takes.wanted(())
    for stride in (recipe.stride, max(1, recipe.window // 8)):
        found = [
            cut(filters.derive(stretch.samples, recipe), _evenly(np.array([*starts], int)), recipe.window)
            for stretch, starts in takes.windows(recipe.model_copy(update={"stride": stride}), wanted)
        ]
        if sum(map(len, found)) >= MOST_EXAMPLES:
            break
    if not sum(map(len, found)):
        raise takes.nothing_to_learn(recipe)
    if len(labels_in(takes.stretches)) < 2 and takes.start is None and takes.end is None:
        found = [_without_lead_in(x, model) for x in found]
    return _evenly(np.concatenate(found))


def fitter_of(model: NeuralModel) -> CosineFitter:
    """What the model knows so far, as a cosine head would."""
    if isinstance(model.head, CosineHead):
        return model.head.fitter
    return CosineFitter(model.classes, model.trained)


def _with_class(fitter: CosineFitter, label: str) -> tuple[CosineFitter, str]:
    """With room for this class; and its name as the model spells it."""
    if not label.strip():
        raise HarError("--label is empty. Name the class.")
    name = class_named(label.strip(), fitter.classes) or label.strip()
    if name in fitter.trained:
        raise HarError(
            f"The model was trained on {name}. Give another --label, or train with the new recordings."
        )
    return replace(fitter, classes=tuple(dict.fromkeys([*fitter.classes, name]))), name


def with_examples(
    fitter: CosineFitter, label: str, x: np.ndarray, strictness: float | None = None
) -> tuple[CosineFitter, str]:
    """They join the class's earlier examples, and replace its description."""
    fitter, name = _with_class(fitter, label)
    examples = _evenly(np.concatenate([fitter.examples.get(name, x[:0]), x]).astype(np.float32))
    strict = {**fitter.strictness, name: strictness or fitter.strictness.get(name, STRICTNESS)}
    return replace(fitter, examples={**fitter.examples, name: examples}, strictness=strict), name


def with_description(
    fitter: CosineFitter, label: str, given: Descriptions, encode: TextEncoder
) -> tuple[CosineFitter, str]:
    """The class gets the prototype that it would have had as an unseen class of the training."""
    fitter, name = _with_class(fitter, label)
    if not fitter.semantics:
        raise HarError(
            "This model was trained without semantics, so it cannot learn a class from a description. Enrol "
            "the class from a recording, or train with --semantics hybrid."
        )
    if name in fitter.examples:
        raise HarError(
            f"{name} was enrolled from recordings, which are better evidence than a description. Give "
            "another --label."
        )
    meanings = Meanings.model_validate(fitter.meanings).with_class(name, "", given)
    vectors = meanings.vectors(fitter.trained, encode)
    before, now = fitter.vectors(fitter.trained), np.stack([vectors[each] for each in fitter.trained])
    if before.shape != now.shape or not np.allclose(before, now, atol=1e-2):
        raise HarError(
            "This is not the text model that the model was trained with. Give the same --text-model as in "
            "training."
        )
    semantics = {**fitter.semantics, name: vectors[name]}
    return replace(fitter, semantics=semantics, meanings=meanings.model_dump(mode="json")), name


def refitted(model: NeuralModel, fitter: CosineFitter, job: Job) -> NeuralModel:
    """The same encoder under the head that `fitter` calls for. A cosine head keeps its space."""
    space = model.head.space if isinstance(model.head, CosineHead) else None
    return model.under(*fitter.fit(model.trained_network, job.only(model.trained), space))
