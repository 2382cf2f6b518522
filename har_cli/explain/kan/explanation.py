"""Explanations of a KAN: one window, each class, each neuron, the worst mistakes, and checks on the maps."""

import json
from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np
from torch import Tensor

from har_cli.data.windows import Windows
from har_cli.explain import Explanation, Request
from har_cli.explain.kan import attribution, checks, neurons, pictures, shapley
from har_cli.explain.kan.attribution import Question
from har_cli.explain.kan.cases import Examiner
from har_cli.explain.kan.findings import QUANTILES, Case
from har_cli.feedback import progress
from har_cli.models.kan.model import Kan
from har_cli.models.kan.networks import KanNetwork
from har_cli.models.training import evaluate

# Effort is counted in input values, so that it is about the same for every data set.
_SAMPLED_VALUES = 2_400_000
_SHAPLEY_VALUES = 40_000_000
_DRAWS = (32, 1024)
_MOST_EXAMPLES = 12


def _sample(windows: Windows, rng: np.random.Generator) -> Windows:
    """All of them if they are few; otherwise at random, and evenly by class."""
    most, present = _SAMPLED_VALUES // windows.x[0].size, np.unique(windows.y)
    if len(windows) <= most:
        return windows
    each = max(most // len(present), 2)
    return windows.take(
        np.concatenate([rng.permutation(np.flatnonzero(windows.y == k))[:each] for k in present])
    )


def _draws(windows: Windows, questions: int) -> int:
    _, time, channels = windows.x.shape
    return int(np.clip(_SHAPLEY_VALUES // (questions * 2 * channels * time * channels), *_DRAWS))


def _named(names: Any, values: np.ndarray) -> dict[str, float]:
    return dict(zip(map(str, names), values.tolist(), strict=True))


def _of_class(
    network: KanNetwork, x: np.ndarray, question: Question, request: Request, rng: np.random.Generator
) -> dict[str, Any]:
    """Relevance and Shapley values over the windows `x` of one class."""
    recipe, draws = request.train.recipe, _draws(request.train, len(request.classes))
    each = Question(question.weights.repeat(len(x), axis=0))
    maps = attribution.attribute(network, x, each, request.method)
    channel, time = attribution.by_channel(maps).mean(axis=0), attribution.by_time(maps).mean(axis=0)
    segment = shapley.segments(recipe.window)
    edges = np.searchsorted(segment, np.arange(segment[-1] + 2)) / recipe.rate_hz
    spans = [f"{start:.3g}–{end:.3g} s" for start, end in pairwise(edges)]

    def head(z: Tensor) -> Tensor:
        return network.head(z[:, None])[:, 0]

    pair = x[rng.choice(len(x), draws)], request.train.x[rng.choice(len(request.train), draws)]
    moving, still = shapley.of_channels(network, *pair, question, rng)
    whole = shapley.Values(moving.draws + still.draws)
    z, background = (evaluate(network.latent, own) for own in pair)
    return {
        "windows": len(x),
        "relevance": {
            "channel": _named(recipe.names, channel),
            "sensor": attribution.by_sensor(channel, recipe),
            "time": _named(spans, np.bincount(segment, time)),
        },
        "shapley": {
            "draws": draws,
            "channel": _named(recipe.names, whole.mean),
            "channel_error": _named(recipe.names, whole.error),
            "motion": _named(recipe.names, moving.mean),
            "level": _named(recipe.names, still.mean),
            "sensor": attribution.by_sensor(whole.mean, recipe),
            "time": _named(spans, shapley.of_time(network, *pair, question, rng).mean),
            "latent": _named(range(z.shape[1]), shapley.of_latent(head, z, background, question, rng).mean),
        },
    }


def _telling_windows(model: Kan, request: Request, examiner: Examiner) -> tuple[list[Case], list[Case]]:
    """For each class its right answer of middling confidence, and the surest of each kind of mistake."""
    peers, scores = request.peers, model.scores(request.peers.x)
    said, truth = np.array(model.classes)[scores.argmax(axis=1)], np.array(peers.classes)[peers.y]
    surest_first = np.exp(scores - scores.max(axis=1, keepdims=True)).sum(axis=1).argsort(kind="stable")

    def examine(index: int, **more: int) -> Case:
        case = examiner.examine(peers.take(np.array([index])))
        case.facts.update(index=int(index), **more)
        return case

    wanted = [model.classes[k] for k in request.classes]
    right = [surest_first[((said == truth) & (truth == name))[surest_first]] for name in wanted]
    examples = [examine(own[len(own) // 2]) for own in right[:_MOST_EXAMPLES] if len(own)]
    wrong = surest_first[((said != truth) & (np.isin(truth, wanted) | np.isin(said, wanted)))[surest_first]]
    alike = Counter((truth[index], said[index]) for index in wrong)  # in order of first appearance
    worst = {(truth[index], said[index]): index for index in wrong[::-1]}
    return examples, [examine(worst[kind], alike=alike[kind]) for kind in list(alike)[: request.top]]


def _draw_classes(request: Request, classes: dict[str, Any]) -> None:
    for kind, subject, titles in (
        (
            "relevance",
            "Relevance of the motion, by",
            {"channel": "channel", "sensor": "sensor", "time": "time"},
        ),
        (
            "shapley",
            "Shapley value of",
            {
                "motion": "each channel's motion",
                "level": "each channel's level (its mean over the window)",
                "time": "the motion in each part of the window",
                "latent": "each latent feature",
            },
        ),
    ):
        tables = {
            f"{subject} {title}": {name: own[kind][key] for name, own in classes.items()}
            for key, title in titles.items()
        }
        request.draw(pictures.heat_tables, request.folder / f"{kind}.png", tables, kind == "relevance")


def _splines(network: KanNetwork, request: Request, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Writes every neuron's picture and figures, and returns the most selective of each layer."""
    layers, selective = neurons.neurons(network, _sample(request.train, rng)), []
    for number, layer in enumerate(layers, 1):
        request.draw(pictures.splines, request.folder / f"splines-{number}.png", layer, f"Layer {number}")
        best = np.argsort(-layer.selectivity, kind="stable")[: request.top].tolist()
        selective += [{"layer": number, **layer.describe(j)} for j in best]
    in_full = {
        "inputs": neurons.INPUTS.astype(float).round(5).tolist(),
        "quantiles": QUANTILES,
        "layers": [[layer.in_full(j) for j in range(len(layer.curve))] for layer in layers],
    }
    if layers:
        (request.folder / "splines.json").write_text(json.dumps(in_full), encoding="utf-8")
    return selective


def _checks(model: Kan, request: Request, x: np.ndarray, rng: np.random.Generator) -> dict[str, Any]:
    question = Question.why(len(model.classes), model.scores(x).argmax(axis=1))
    maps = attribution.attribute(model.network, x, question, request.method)
    mean = request.train.x.mean(axis=(0, 1), dtype=np.float64).astype(np.float32)
    faithfulness = checks.faithfulness(model.network, x, question, maps, mean, rng)
    request.draw(pictures.faithfulness, request.folder / "faithfulness.png", faithfulness)
    return {
        "faithfulness": faithfulness,
        "stability": checks.stability(model.network, x, question, maps, request.method, rng),
    }


def explain(model: Kan, request: Request) -> Explanation:
    network, folder, rng = model.network, request.folder, np.random.default_rng(request.seed)
    sample, draws = _sample(request.peers, rng), _draws(request.train, _MOST_EXAMPLES)
    examiner = Examiner(network, model.classes, request.train, request.method, draws, request.seed)
    with progress("Explaining", len(request.classes) + 3) as advance:
        case = examiner.examine(request.case)
        request.draw(pictures.window, folder / "window.png", case, model.recipe)
        np.save(folder / "signal.npy", case.x)
        np.save(folder / "attribution.npy", case.map)
        examples, mistakes = _telling_windows(model, request, examiner)
        for name, shown in (("examples", examples), ("mistakes", mistakes)):
            if shown:
                request.draw(pictures.cases, folder / f"{name}.png", shown[:_MOST_EXAMPLES], model.recipe)
        advance(1)
        selective = _splines(network, request, rng)
        advance(1)
        classes = {}
        for k in request.classes:
            if len(x := sample.x[np.array(sample.classes)[sample.y] == model.classes[k]]):
                question = Question.why(len(model.classes), np.array([k]))
                classes[model.classes[k]] = _of_class(network, x, question, request, rng)
            advance(1)
        if classes:
            _draw_classes(request, classes)
        trust = _checks(model, request, sample.x, rng)
    brief = ("index", "subject", "label", "predicted", "probability", "alike", "cause", "summary")
    findings = {
        "method": request.method,
        **{key: case.facts[key] for key in ("predicted", "probability", "cause", "relevance", "shapley")},
        "classes": classes,
        "neurons": selective,
        "mistakes": [{key: mistake.facts[key] for key in brief} for mistake in mistakes],
        **trust,
    }
    return Explanation(case.facts["summary"], findings)
