"""One window, each class, each neuron, the worst mistakes, and checks on the maps."""

import json
from dataclasses import asdict
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from har_cli.data.windows import Windows
from har_cli.explain import Findings, Request
from har_cli.explain.network import attribution, checks, neurons, pictures, shapley
from har_cli.explain.network.attribution import ClassScore, by_channel_and_sensor, named
from har_cli.explain.network.cases import examine
from har_cli.feedback import progress
from har_cli.models.neural import NeuralModel

# Effort is counted in input values, so that it is about the same for every data set.
_SAMPLED_VALUES = 2_400_000
_SHAPLEY_VALUES = 40_000_000
_FEWEST_DRAWS, _MOST_DRAWS = 32, 1024
_MOST_EXAMPLES = 12


def _sample(windows: Windows, effort: float, rng: Generator) -> Windows:
    """All of them if they are few; otherwise at random, and evenly by class."""
    most, present = int(effort * _SAMPLED_VALUES) // windows.x[0].size, np.unique(windows.y)
    if len(windows) <= most:
        return windows
    each = max(most // len(present), 2)
    return windows.take(np.hstack([rng.permutation(np.flatnonzero(windows.y == k))[:each] for k in present]))


def _draws(request: Request, questions: int) -> int:
    _, time, channels = request.train.x.shape
    usual = min(_SHAPLEY_VALUES // (questions * 2 * channels * time * channels), _MOST_DRAWS)
    return max(int(request.effort * usual), _FEWEST_DRAWS)


def _of_windows(model: NeuralModel, request: Request) -> Findings:
    """The window asked for, a typical right answer for each class, and the surest mistake of each kind."""
    peers, folder, draws = request.peers, request.folder, _draws(request, _MOST_EXAMPLES)
    case = examine(model, request, request.index, draws)
    pictures.window(folder / "window.png", case, model.recipe)
    np.save(folder / "signal.npy", case.x)
    np.save(folder / "attribution.npy", case.map)

    probabilities = model.probabilities(peers.x)
    by_kind: dict[tuple[int, int], list[int]] = {}  # (true class, answer) to windows; the surest first
    for index in np.argsort(-probabilities.max(axis=1), kind="stable").tolist():
        by_kind.setdefault((peers.y[index], probabilities[index].argmax()), []).append(index)
    right = [by_kind[k, k] for k in request.classes if (k, k) in by_kind][:_MOST_EXAMPLES]
    wrong = [each for (a, b), each in by_kind.items() if a != b and {a, b} & set(request.classes)]
    examples = [examine(model, request, each[len(each) // 2], draws) for each in right]
    mistakes = [examine(model, request, each[0], draws) for each in wrong[: request.top]]
    for name, shown in (("examples", examples), ("mistakes", mistakes)):
        if shown:
            pictures.cases(folder / f"{name}.png", shown[:_MOST_EXAMPLES], model.recipe)

    brief = ("subject", "label", "predicted", "probability", "cause", "summary")
    listed = [
        {"index": mistake.index, "alike": len(alike)} | {key: mistake.facts[key] for key in brief}
        for mistake, alike in zip(mistakes, wrong, strict=False)
    ]
    return {key: case.facts[key] for key in (*brief[2:], "relevance", "shapley")} | {"mistakes": listed}


def _of_class(model: NeuralModel, request: Request, k: int, x: np.ndarray, rng: Generator) -> Findings:
    """Relevance and Shapley values over the windows `x` of class `k`."""
    recipe, score, draws = model.recipe, ClassScore.of(model, k), _draws(request, len(request.classes))
    maps = attribution.attribute(score, x, request.method)
    channel, time = attribution.by_channel(maps).mean(axis=0), attribution.by_time(maps).mean(axis=0)
    segment = shapley.segments(recipe.window)
    edges = np.searchsorted(segment, np.arange(segment[-1] + 2)) / recipe.rate_hz
    spans = np.array([f"{start:.3g}–{end:.3g} s" for start, end in pairwise(edges)])

    pair = x[rng.choice(len(x), draws)], request.train.x[rng.choice(len(request.train), draws)]
    moving, still = shapley.of_channels(score, *pair, rng)
    of_time, latent = shapley.of_time(score, *pair, rng), shapley.of_latent(score, *pair, rng)
    return {
        "windows": len(x),
        "relevance": by_channel_and_sensor(channel, recipe) | {"time": named(spans[segment], time)},
        "shapley": {
            "draws": draws,
            **by_channel_and_sensor((moving + still).mean(axis=0), recipe),
            "channel_error": named(recipe.names, (moving + still).std(axis=0, ddof=1) / np.sqrt(draws)),
            "motion": named(recipe.names, moving.mean(axis=0)),
            "level": named(recipe.names, still.mean(axis=0)),
            "time": named(spans, of_time.mean(axis=0)),
            "latent": named(range(latent.shape[1]), latent.mean(axis=0)),
        },
    }


def _of_neurons(model: NeuralModel, request: Request, rng: Generator) -> list[Findings]:
    """Writes every neuron's picture and figures, and returns the most selective of each layer."""
    layers, selective = neurons.by_layer(model.encoder, _sample(request.train, request.effort, rng)), []
    for number, layer in enumerate(layers, 1):
        pictures.splines(request.folder / f"splines-{number}.png", layer, f"Layer {number}")
        for neuron in sorted(layer, key=lambda neuron: -neuron.selectivity)[: request.top]:
            brief = ("neuron", "highest_for", "lowest_for", "selectivity")
            selective.append({"layer": number} | {key: getattr(neuron, key) for key in brief})
    if layers:
        listed = [list(map(asdict, layer)) for layer in layers]
        everything = {"inputs": neurons.INPUTS, "quantiles": neurons.QUANTILES, "layers": listed}
        text = json.dumps(everything, default=lambda array: array.round(5).tolist())
        (request.folder / "splines.json").write_text(text, encoding="utf-8")
    return selective


def _checks(model: NeuralModel, request: Request, x: np.ndarray, rng: Generator) -> Findings:
    score = ClassScore.of(model, model.probabilities(x).argmax(axis=1))
    maps = attribution.attribute(score, x, request.method)
    mean = request.train.x.mean(axis=(0, 1), dtype=np.float64).astype(np.float32)
    faithfulness = checks.faithfulness(score, x, maps, mean, rng)
    pictures.faithfulness(request.folder / "faithfulness.png", faithfulness)
    return {"faithfulness": faithfulness, "stability": checks.stability(score, x, maps, request.method, rng)}


def explain(model: NeuralModel, request: Request) -> Findings:
    rng, classes = np.random.default_rng(request.seed), {}
    sample = _sample(request.peers, request.effort, rng)
    with progress("Explaining", len(request.classes) + 3) as advance:
        findings = {"method": request.method, **_of_windows(model, request)}
        advance(1)
        findings["neurons"] = _of_neurons(model, request, rng)
        advance(1)
        for k in request.classes:
            if k in sample.y:
                classes[model.classes[k]] = _of_class(model, request, k, sample.x[sample.y == k], rng)
            advance(1)
        for kind in ("relevance", "shapley") if classes else ():
            pictures.heat_tables(request.folder / f"{kind}.png", kind, classes)
        return findings | {"classes": classes} | _checks(model, request, sample.x, rng)
