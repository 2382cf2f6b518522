"""One window explained: its map, what its answer chiefly rests on, and a sentence that says so."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from har_cli.explain import Findings, Request
from har_cli.explain.network import attribution, shapley
from har_cli.explain.network.attribution import ClassScore, named
from har_cli.models.neural import NeuralModel
from har_cli.recipe import Recipe


@dataclass(frozen=True)
class Case:
    index: int  # in its split
    x: np.ndarray  # [time, channel], in physical units
    map: np.ndarray  # the same shape, in score
    facts: Findings


def quantity(values: Sequence[float], unit: str, resolution: float) -> str:
    """`0.62 to 1.55 g`, with the decimals that `resolution` needs for two digits."""
    decimals = int(np.clip(1 - np.floor(np.log10(resolution)), 0, 6)) if resolution > 0 else 2
    return f"{' to '.join(f'{value:z.{decimals}f}' for value in values)} {unit}".strip()


def _level_cause(
    recipe: Recipe, x: np.ndarray, usual: np.ndarray, index: int, of: str
) -> tuple[Findings, str]:
    name, unit = recipe.channels[index].name, recipe.channels[index].unit
    levels = x[:, index].mean(), np.median(usual[:, :, index].mean(axis=1))
    here, there = (quantity([value], unit, abs(levels[0] - levels[1])) for value in levels)
    return {
        "channel": name,
        "part": "level",
    }, f"{name} averages {here}, against {there} in a typical {of} window"


def _motion_cause(
    recipe: Recipe, x: np.ndarray, usual: np.ndarray, index: int, of: str, heat: np.ndarray
) -> tuple[Findings, str]:
    """It names the quarter of the window, starting anywhere, that holds most evidence."""
    name, unit, length = recipe.channels[index].name, recipe.channels[index].unit, max(len(x) // 4, 1)
    first = int(np.convolve(heat[:, index].clip(min=0), np.ones(length), "valid").argmax())
    span, start, end = slice(first, first + length), first / recipe.rate_hz, (first + length) / recipe.rate_hz
    low, high = x[span, index].min(), x[span, index].max()
    slight, strong = np.quantile(np.ptp(usual[:, span, index], axis=1), [0.25, 0.75])
    words = (
        f"of the motion of {name}, above all from {start:.2f} to {end:.2f} s, "
        f"where it spans {quantity([low, high], unit, high - low)}"
    )
    if not slight <= high - low <= strong:
        words += f", which is {'more' if high - low > strong else 'less'} than in a typical {of} window"
    return {"channel": name, "part": "motion", "from_s": start, "to_s": end}, words


def examine(model: NeuralModel, request: Request, index: int, draws: int) -> Case:
    """A right answer is set against the average class, and a wrong one against the true class."""
    rng, recipe, train = np.random.default_rng(request.seed), model.recipe, request.train
    window = request.peers.take(np.array([index]))
    probabilities, truth = model.probabilities(window.x)[0], int(window.y[0])
    said, label = int(probabilities.argmax()), model.classes[truth]
    score = ClassScore.of(model, said, None if said == truth else truth)
    # The background is training windows: for a mistake, those of the true class if it has any.
    rivals = np.flatnonzero((train.y == truth) & (said != truth))
    background = train.x[rng.choice(rivals if len(rivals) else len(train), draws)]
    x, heat = window.x[0], attribution.attribute(score, window.x, request.method)[0]
    values = np.mean(shapley.of_channels(score, window.x.repeat(draws, axis=0), background, rng), axis=1)
    is_level, channel = divmod(int(values.argmax()), len(recipe.channels))
    of = label if len(rivals) else "training"
    if is_level:
        cause, words = _level_cause(recipe, x, background, channel, of)
    else:
        cause, words = _motion_cause(recipe, x, background, channel, of, heat)
    answer = f"{model.classes[said]} ({probabilities[said]:.0%})"
    verdict = "rightly" if said == truth else f"wrongly (it is {label})"
    relevance = attribution.by_channel_and_sensor(attribution.by_channel(heat), recipe)
    facts = {
        "label": label,
        "predicted": model.classes[said],
        "probability": float(probabilities[said]),
        "subject": window.subjects[window.subject[0]],
        "summary": f"The model says {answer}, {verdict}, chiefly because {words}.",
        "cause": cause,
        "relevance": relevance | {"time": attribution.by_time(heat).tolist()},
        "shapley": {"motion": named(recipe.names, values[0]), "level": named(recipe.names, values[1])},
    }
    return Case(index, x, heat, facts)
