"""One window explained: its map, what its answer chiefly rests on, and a sentence that says so."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import nn

from har_cli.data.windows import Windows
from har_cli.explain.kan import attribution, shapley
from har_cli.explain.kan.attribution import Question
from har_cli.explain.kan.findings import Case, quantity
from har_cli.models.training import evaluate


@dataclass(frozen=True)
class Examiner:
    network: nn.Module
    classes: tuple[str, ...]  # the network's
    train: Windows
    method: str
    draws: int
    seed: int

    def _background(self, rival: int | None, rng: np.random.Generator) -> np.ndarray:
        """Training windows: of the rival class, if there is one."""
        own = np.array([rival is not None and name == self.classes[rival] for name in self.train.classes])
        pool = np.flatnonzero(own[self.train.y])
        return self.train.x[rng.choice(pool if len(pool) else len(self.train), self.draws)]

    def _cause(
        self, x: np.ndarray, heat: np.ndarray, background: np.ndarray, values: np.ndarray, others: str
    ) -> tuple[dict[str, Any], str]:
        """The largest of the Shapley `values` [motion or level, channel], as facts and in words."""
        of_level, index = divmod(int(values.argmax()), x.shape[1])
        recipe, signal, usual = self.train.recipe, x[:, index], background[:, :, index]
        name, unit = recipe.channels[index].name, recipe.channels[index].unit
        if of_level:
            levels = signal.mean(), np.median(usual.mean(axis=1))
            here, there = (quantity([value], unit, abs(levels[0] - levels[1])) for value in levels)
            words = f"{name} averages {here}, against {there} in a typical {others} window"
            return {"channel": name, "part": "level"}, words
        span = attribution.strongest_span(heat[:, index].clip(min=0))
        start, end = span.start / recipe.rate_hz, span.stop / recipe.rate_hz
        low, high = signal[span].min(), signal[span].max()
        swing, (slight, strong) = high - low, np.quantile(np.ptp(usual[:, span], axis=1), [0.25, 0.75])
        size = "strong " if swing > strong else "slight " if swing < slight else ""
        words = (
            f"of the {size}motion of {name}, above all from {start:.2f} to {end:.2f} s, "
            f"where it spans {quantity([low, high], unit, swing)}"
        )
        return {"channel": name, "part": "motion", "from_s": start, "to_s": end}, words

    def examine(self, window: Windows) -> Case:
        """A right answer is set against the average class, and a wrong one against the truth."""
        rng, recipe = np.random.default_rng(self.seed), self.train.recipe
        scores = evaluate(self.network, window.x)[0].astype(np.float64)
        said, truth = int(scores.argmax()), window.classes[window.y[0]]
        right = truth == self.classes[said]
        rival = None if right or truth not in self.classes else self.classes.index(truth)
        question = Question.why(len(scores), np.array([said]), None if rival is None else np.array([rival]))
        heat = attribution.attribute(self.network, window.x, question, self.method)[0]
        background = self._background(rival, rng)
        repeated = window.x.repeat(self.draws, axis=0)
        moving, still = shapley.of_channels(self.network, repeated, background, question, rng)
        values, others = np.stack([moving.mean, still.mean]), "training" if rival is None else truth
        cause, words = self._cause(window.x[0], heat, background, values, others)
        probability = float(1 / np.exp(scores - scores[said]).sum())
        verdict = "rightly" if right else f"wrongly (it is {truth})"
        shares = attribution.by_channel(heat)
        facts = {
            "label": truth,
            "predicted": self.classes[said],
            "probability": probability,
            "subject": window.subjects[window.subject[0]],
            "summary": f"The model says {self.classes[said]} ({probability:.0%}), {verdict}, "
            f"chiefly because {words}.",
            "cause": cause,
            "relevance": {
                "channel": dict(zip(recipe.names, shares.tolist(), strict=True)),
                "sensor": attribution.by_sensor(shares, recipe),
                "time": attribution.by_time(heat).tolist(),
            },
            "shapley": {
                part: dict(zip(recipe.names, own.tolist(), strict=True))
                for part, own in zip(("motion", "level"), values, strict=True)
            },
        }
        return Case(window.x[0], heat, facts)
