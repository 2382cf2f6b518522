"""Where the events are in labelled stretches, and the window and stride that suit their length.

A gesture or a fall has a usual length, and its window holds all of it. An episode, such as a tremor or a
freeze of gait, may last one second or thirty. It is known by how it goes on, so its window is short.
"""

import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from har_cli.data.recording import UNLABELLED, Tally, runs
from har_cli.data.settings import Settings
from har_cli.data.signal.align import Stretch
from har_cli.data.windows import takes
from har_cli.data.windows.continuous import NONE, PADDING, QUIET, Continuous
from har_cli.data.windows.segment import Cuts, check_size, majority
from har_cli.errors import HarError
from har_cli.names import find_class
from har_cli.recipe import Recipe

RATE_HZ = 25.0
_STEPS = 16  # answers in a window's time
_LONGEST_CONTEXT_S = 5.0  # a window is longer than this only if its events are
_LONG_TAKE_S = 6.0
_LONGEST_EVENT_S = 20.0
_EPISODE_WINDOW_S = 2.56
_EPISODE_SPREAD = 4  # the least ratio of a class's long episodes to its short ones
_AFTER_S = 0.22  # from the end of a usual event to the end of its window


@dataclass(frozen=True)
class Marked:
    """Stretches whose labels index `classes`, or are codes of `continuous`."""

    stretches: list[Stretch]
    spans: list[np.ndarray]  # of each stretch, [event, 4]: first sample, middle, end and class
    recipe: Recipe
    classes: tuple[str, ...]
    events: tuple[str, ...]
    episodes: tuple[str, ...]  # those of the events that can last for any length of time
    lead: int  # samples from an event's middle to the end of its window

    def cuts(self) -> Cuts:
        """A window for each event, and windows half a window apart where there is none."""
        window, parts = self.recipe.window, []
        other = self.classes.index(NONE) if NONE in self.classes else UNLABELLED
        for number, (stretch, spans) in enumerate(zip(self.stretches, self.spans, strict=True)):
            starts = np.arange(0, len(stretch.samples) - window + 1, max(window // 2, 1))
            overlaps = (starts[:, None] < spans[:, 2]) & (starts[:, None] + window > spans[:, 0])
            starts = starts[~overlaps.any(axis=1)]
            y, _ = majority(np.where(stretch.labels < UNLABELLED, other, stretch.labels), starts, window)
            starts = np.append(starts[y >= 0], spans[:, 1] + self.lead - window)
            order = np.argsort(starts, kind="stable")
            y = np.append(y[y >= 0], spans[:, 3])
            parts.append(np.stack([np.full(len(y), number), starts[order], y[order]]))
        stretch_of, start, y = np.concatenate(parts, axis=1).astype(np.int32)
        check_size(len(y), window * len(self.recipe.channels))
        return Cuts(self.stretches, self.recipe, self.classes, stretch_of, start, y, self.events)

    def continuous(self, kept: Cuts) -> Continuous:
        """`kept` are the windows that were split. The samples of a class that they lost are not scored."""
        edges = np.cumsum([0, *(len(stretch.samples) for stretch in self.stretches)])
        numbers = [kept.classes.index(name) if name in kept.classes else UNLABELLED for name in self.classes]
        renumbered = np.array([*numbers, PADDING, QUIET, UNLABELLED], np.int16)
        events = np.concatenate(
            [spans + np.array([edge, edge, edge, 0]) for spans, edge in zip(self.spans, edges, strict=False)]
        )
        events[:, 3] = renumbered[events[:, 3]]
        return Continuous(
            np.concatenate([stretch.samples for stretch in self.stretches], dtype=np.float32),
            renumbered[np.concatenate([stretch.labels for stretch in self.stretches])],
            edges,
            events[events[:, 3] >= 0],
            edges[kept.stretch] + kept.start,
        )


def _event_classes(asked: Sequence[str], classes: Sequence[str]) -> tuple[str, ...]:
    if list(asked) == ["all"] and "all" not in classes:
        return tuple(name for name in classes if name != NONE)
    chosen = {find_class(name, classes, "--events") for name in asked}
    if NONE in chosen:
        raise HarError(f"--events: {NONE!r} is the name for no event. Rename the class with --merge.")
    return tuple(name for name in classes if name in chosen)


def _in_takes(
    stretches: Sequence[Stretch], numbers: Sequence[int], recipe: Recipe, tally: Tally
) -> dict[int, tuple[int, int, int]]:
    """The first sample, middle and end of the event in each of the stretches with these `numbers`.

    A take that gaps have cut up holds one event. Takes of equal length in one file hold one each.
    The stretches' labels are changed in place, so that only the events keep their class.
    """
    weight = takes.weights([stretches[number].samples for number in numbers], recipe)
    sizes = {n: takes.strength(stretches[n].samples, weight, recipe.rate_hz) for n in numbers}
    parts = defaultdict(list)
    for number in numbers:
        parts[stretches[number].recording, stretches[number].labels[0]].append(number)
    found, repeated = {}, {}
    for group in parts.values():
        are_takes = np.ptp([len(sizes[number]) for number in group]) <= 1
        for number in group if are_takes else [max(group, key=lambda n: sizes[n].max())]:
            size = sizes[number]
            (first, end), *others = takes.bursts(size, recipe.rate_hz)
            middle = np.average(np.arange(first, end), weights=np.square(size[first:end]) + 1e-12)
            found[number] = first, round(middle), end
            if sum(size[slice(*other)].max() > 0.7 * size.max() for other in others) >= 2:
                repeated[number] = others
    for number in numbers:
        first, _, end = found.get(number, (0, 0, 0))
        stretches[number].labels[:first], stretches[number].labels[end:] = QUIET, QUIET
    if 2 * len(repeated) > len(found):
        for number, others in repeated.items():
            for other in others:
                stretches[number].labels[slice(*other)] = UNLABELLED
        tally.cautions.append(
            f"Most takes, such as {stretches[min(repeated)].recording}, hold several bursts of motion. "
            "Only the strongest is taken as the event. The others may be events too, so they are neither "
            "learned nor scored. To use them, record one event per file, or mark each with --labels."
        )
    return found


def _episodes_among(spans: np.ndarray, rate_hz: float) -> list[int]:
    """The classes of `spans` whose events differ widely in length, and are often longer than any window."""
    found = []
    for label in np.unique(spans[:, 3]):
        first, _, end, _ = spans[spans[:, 3] == label].T
        short, long = np.quantile((end - first) / rate_hz, [0.1, 0.9])
        if long > max(_LONGEST_CONTEXT_S, _EPISODE_SPREAD * short):
            found.append(int(label))
    return found


def joined(spans: np.ndarray, episodes: Collection[int], window: int) -> np.ndarray:
    """`spans` as in `Marked`. An episode that resumes within a window is one, as it is to the trigger."""
    rows: list[list[int]] = []
    for first, middle, end, label in spans.tolist():
        if rows and label in episodes and rows[-1][3] == label and first - rows[-1][2] < window:
            first = rows.pop()[0]
            middle = (first + end) // 2
        rows.append([first, middle, end, label])
    return np.array(rows, np.int64).reshape(-1, 4)


def _sized(
    recipe: Recipe, asked: Settings, spans: np.ndarray, episodes: Sequence[int], take_length: float
) -> tuple[Recipe, int]:
    """The recipe with a window and a stride for the events in `spans`, and the `lead`.

    A window is 1.6 times the usual event. Long takes show that what comes before and after matters, as with
    falls, and then it is up to half a take, with the event in its middle. Any part of an episode will do.
    """
    lengths, is_episode = spans[:, 2] - spans[:, 0], np.isin(spans[:, 3], episodes)
    usual, long = np.quantile(lengths if is_episode.all() else lengths[~is_episode], [0.5, 0.75])
    if usual > _LONGEST_EVENT_S * recipe.rate_hz:
        raise HarError(
            f"The classes in --events last about {usual / recipe.rate_hz:.0f} s, which is too long for "
            "events. Name only those that are over in a few seconds; the others stay activities."
        )
    context = take_length / 2 if take_length > _LONG_TAKE_S * recipe.rate_hz else 0
    wanted = max(long, min(max(1.6 * usual, context), _LONGEST_CONTEXT_S * recipe.rate_hz))
    if is_episode.all():
        wanted = context = _EPISODE_WINDOW_S * recipe.rate_hz
    window = asked.window or max(_STEPS * ceil(wanted / _STEPS), 2 * _STEPS)
    stride = asked.stride or 2 ** int(np.log2(max(window / _STEPS, 4)))
    if 4 * stride > window:
        raise HarError(
            f"A trigger needs several answers for each event, and a stride of {stride} in a window of "
            f"{window} gives too few. Give a --stride of at most a quarter of --window, or leave both out."
        )
    lead = window / 2 if context else usual / 2 + _AFTER_S * recipe.rate_hz
    return recipe.model_copy(update={"window": window, "stride": stride}), min(round(lead), window // 2)


def _padded(stretch: Stretch, spans: np.ndarray, recipe: Recipe) -> tuple[Stretch, np.ndarray]:
    """With a window of rest where an event, or the whole stretch, lacks that much room."""
    window, length = recipe.window, len(stretch.samples)
    if len(spans):
        before, after = max(window - spans[0, 0], 0), max(window - (length - spans[-1, 2]), 0)
    elif length < window and stretch.labels[0] >= 0 and np.ptp(stretch.labels) == 0:
        return stretch.padded(window), spans
    else:
        return stretch, spans
    samples = takes.with_rest(stretch.samples, before, after, recipe, derived=True)
    labels = np.pad(stretch.labels, (before, after), constant_values=PADDING)
    start_s = stretch.start_s - before / recipe.rate_hz
    shifted = spans + np.array([before, before, before, 0])
    return replace(stretch, samples=samples, labels=labels, start_s=start_s), shifted


def _has_quiet(stretch: Stretch) -> bool:
    """Whether it has samples that are known to hold no event, where no class is an activity."""
    return bool(np.isin(stretch.labels, [QUIET, stretch.classes.index(NONE)]).any())


def mark(
    stretches: Sequence[Stretch], recipe: Recipe, classes: Sequence[str], asked: Settings, tally: Tally
) -> Marked:
    """Find the events of the classes `asked.events`: in a take by its motion, else as runs of a label."""
    events = _event_classes(asked.events or (), classes)
    has_activities = any(name not in (*events, NONE) for name in classes)
    classes = tuple(classes) if has_activities else (*events, NONE)
    # Where only events are labelled, all the rest is known to be no event.
    rest = UNLABELLED if has_activities else QUIET
    labelled = []
    for stretch in stretches:
        codes = [classes.index(name) if name in classes else UNLABELLED for name in stretch.classes]
        labels = np.array([*codes, rest], np.int32)[stretch.labels]
        labelled.append(replace(stretch, labels=labels, classes=classes))

    is_event = np.append(np.isin(classes, events), [False, False])
    whole = [n for n, one in enumerate(labelled) if is_event[one.labels[0]] and np.ptp(one.labels) == 0]
    in_takes = _in_takes(labelled, whole, recipe, tally) if whole else {}
    spans = []
    for number, stretch in enumerate(labelled):
        labels = stretch.labels
        bouts = [run for run in runs(np.diff(labels) != 0) if is_event[labels[run.start]]]
        rows = [
            (
                *in_takes.get(number, (run.start, (run.start + run.stop) // 2, run.stop)),
                labels[run.start],
            )
            for run in bouts
        ]
        spans.append(np.array(rows, np.int64).reshape(-1, 4))
    if not len(found := np.concatenate(spans)):
        raise HarError(
            "The recordings hold no event. Check --events, and check the labels with `har inspect`."
        )

    if not has_activities and not in_takes and not any(map(_has_quiet, labelled)):
        longest = classes[np.bincount(found[:, 3], found[:, 2] - found[:, 0]).argmax()]
        raise HarError(
            "Every labelled moment is an event, so the model has no example of motion to ignore. If a class "
            f"such as {longest!r} stands for no event, give --merge {shlex.quote(f'{NONE}={longest}')}. "
            "Otherwise record some time between the events."
        )

    take_length = float(np.median([len(labelled[number].samples) for number in in_takes] or [0]))
    episodes = [] if in_takes else _episodes_among(found, recipe.rate_hz)
    recipe, lead = _sized(recipe, asked, found, episodes, take_length)
    spans = [joined(each, episodes, recipe.window) for each in spans]
    how = f"joined to the one before, which ended under {recipe.window / recipe.rate_hz:.3g} s earlier"
    tally.mend(len(found) - sum(map(len, spans)), "episodes", how)
    padded = [_padded(*each, recipe) for each in zip(labelled, spans, strict=True)]
    recipe = recipe.model_copy(update={"pads_takes": bool(in_takes)})
    names = tuple(classes[label] for label in episodes)
    return Marked(
        [one for one, _ in padded], [one for _, one in padded], recipe, classes, events, names, lead
    )
