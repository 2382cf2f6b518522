"""Finding the variations that would turn one class into another, and holding them back for those classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from har_cli.axes import EVERY_FLIP, rearrangement
from har_cli.data.windows import Windows
from har_cli.feedback import log
from har_cli.models.separation import Examples, confusion, features
from har_cli.options import flag_for
from har_cli.recipe import Channel

Amounts = dict[str, np.ndarray]  # for each kind of variation, how much each class, or each window, gets
Vary = Callable[[np.ndarray, np.ndarray, Amounts, np.random.Generator], np.ndarray]
Pair = tuple[int, int]

_FEWEST, _TRIED = 8, 160  # windows of a class; fewer than `_TRIED` are repeated, and varied afresh
_NEIGHBOURS = 2  # of each class: those that it is most like are the ones that it could turn into
_APART = 0.15  # the highest confusion of two classes that are told apart
_BLURRED = 0.17  # the rise in it that calls for holding back; the six public sets stay under 0.13
_HARMLESS = 0.03  # the rise that is then allowed
_SHARES = (1, 0.5, 0.25)  # of a variation's usual amount, tried in turn


def _samples(train: Windows, val: Windows | None) -> dict[int, np.ndarray]:
    """`_TRIED` windows of each class, in the order of their people."""
    parts, samples = [train, val] if val else [train], {}
    y, people = np.concatenate([p.y for p in parts]), np.concatenate([p.subject for p in parts])
    order = np.argsort(people, kind="stable")
    for label in np.flatnonzero(np.bincount(train.y) >= _FEWEST).tolist():
        found = order[y[order] == label]
        chosen = found[np.arange(_TRIED) * len(found) // _TRIED]
        windows = [train.x[i] if i < len(train) else parts[-1].x[i - len(train)] for i in chosen]
        samples[label] = np.array(windows, np.float32)
    return samples


@dataclass
class _Trial:
    samples: dict[int, np.ndarray]
    channels: Sequence[Channel]
    vary: Vary

    def __post_init__(self) -> None:
        self.plain = {label: Examples(features(x, self.channels)) for label, x in self.samples.items()}

    def varied(self, label: int, amounts: Amounts) -> Examples:
        """With every variation but the flips, which no straight line could undo."""
        each = {kind: np.full(_TRIED, amount[label]) for kind, amount in amounts.items()}
        each["flip"][:] = 0
        x = self.vary(self.samples[label], np.arange(_TRIED), each, np.random.default_rng(label))
        return Examples(features(x, self.channels))

    def _is_spoiled(self, pair: Pair, a: Examples, b: Examples) -> bool:
        """Whether the pair's classes are told apart as recorded, and no longer as `a` and `b`."""
        if (after := confusion(a, b)) < _BLURRED:
            return False
        before = confusion(self.plain[pair[0]], self.plain[pair[1]])
        return before <= _APART and after >= before + _BLURRED

    def blurred_pairs(self, amounts: Amounts) -> list[Pair]:
        varied = {label: self.varied(label, amounts) for label in self.samples}
        near = {(min(a, b), max(a, b)) for a in varied for b in varied[a].nearest(varied)[: 1 + _NEIGHBOURS]}
        return [(a, b) for a, b in sorted(near) if a != b and self._is_spoiled((a, b), varied[a], varied[b])]

    def mirrored_pairs(self) -> list[Pair]:
        """The classes that are each other with some axes reversed."""
        # Reversing axes only changes the signs of features, and any one window shows of which.
        probe = np.random.default_rng(0).normal(size=(1, 16, len(self.channels)))
        pairs = set()
        for flip in EVERY_FLIP:
            signs = rearrangement(flip, self.channels)[1]
            changes = np.sign(features(probe * signs, self.channels) * features(probe, self.channels))
            for a, examples in self.plain.items():
                mirrored = Examples(examples.rows * changes)
                b = mirrored.nearest(self.plain)[0]
                if a != b and self._is_spoiled((a, b), mirrored, self.plain[b]):
                    pairs.add((min(a, b), max(a, b)))
        return sorted(pairs)

    def keep_apart(self, pair: Pair, amounts: Amounts, free: Sequence[str]) -> None:
        """Takes the `free` kinds from both classes, and gives back as much of each as does no harm."""

        def confused() -> float:
            return confusion(self.varied(pair[0], amounts), self.varied(pair[1], amounts))

        both = list(pair)
        usual = {kind: amounts[kind][both] for kind in free}
        for kind in free:
            amounts[kind][both] = 0
        allowed = confused() + _HARMLESS
        for kind in free:
            for share in _SHARES:
                amounts[kind][both] = share * usual[kind]
                if confused() <= allowed:
                    break
            else:
                amounts[kind][both] = 0


def hold_back(
    usual: Amounts, free: Sequence[str], train: Windows, val: Windows | None, vary: Vary
) -> Amounts:
    """The `usual` amounts, with less of the `free` kinds for the classes that they would confuse."""
    if not free or train.x.shape[1] < 2:
        return usual
    trial = _Trial(_samples(train, val), train.recipe.channels, vary)
    amounts = {kind: amount.copy() for kind, amount in usual.items()}
    gradual = [kind for kind in free if kind != "flip"]
    with threadpool_limits(1):  # on a busy machine, threads make these small systems ten times slower
        blurred = trial.blurred_pairs(amounts) if gradual else []
        mirrored = trial.mirrored_pairs() if "flip" in free else []
        for pair in blurred:
            trial.keep_apart(pair, amounts, gradual)
    for pair in mirrored:
        amounts["flip"][list(pair)] = 0
    for a, b in sorted({*blurred, *mirrored}):
        flags = ", ".join(flag_for(kind) for kind in free if amounts[kind][a] < usual[kind][a])
        if flags:
            log.info(
                "To keep %s and %s apart, training varies their windows less than usual (%s).",
                train.classes[a],
                train.classes[b],
                flags,
            )
    return amounts
