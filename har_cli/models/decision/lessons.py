"""Teaching a model or a program from recordings, as a device is taught while someone wears it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from har_cli.data.signal import filters
from har_cli.data.signal.align import Stretch
from har_cli.data.windows.segment import cut, majority, window_starts
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.models.decision.fitting import M
from har_cli.names import class_named
from har_cli.operators.adapt import Adapt, Lesson
from har_cli.operators.reject import UNKNOWN
from har_cli.program import TaskProgram
from har_cli.recipe import Recipe


def labels_in(stretches: Sequence[Stretch]) -> list[str]:
    return sorted({s.classes[i] for s in stretches for i in np.unique(s.labels) if i >= 0})


class Takes(NamedTuple):
    """Recordings, and the part of them to learn from."""

    stretches: Sequence[Stretch]
    label: str | None  # without it, every class that the recordings' own labels name
    start: float | None = None
    end: float | None = None

    def wanted(self, names: Sequence[str]) -> dict[str | None, str]:
        """The model's name for each of the recordings' labels that is to be taught. None is any sample."""
        present, recording = labels_in(self.stretches), self.stretches[0].recording
        if self.label is not None:
            found = class_named(self.label, present) or next(iter(present), None)
            if len(present) > 1 and not class_named(self.label, present):
                raise HarError(
                    f"{recording} is labelled {', '.join(present)}, and none of those is {self.label}. Give "
                    "one of them as --label, or give a recording of that activity alone."
                )
            return {found: class_named(self.label, names) or self.label}
        known: dict[str | None, str] = {
            label: name for label in present if (name := class_named(label, names))
        }
        if not known:
            raise HarError(
                f"No label in {recording} is one of the model's classes. Name its class with --label."
            )
        if others := [label for label in present if label not in known]:
            log.warning(
                "The model has no class %s, so those windows are left out. To add the class, enrol it with "
                "--label.",
                ", ".join(others),
            )
        return known

    def windows(
        self, recipe: Recipe, wanted: dict[str | None, str]
    ) -> Iterator[tuple[Stretch, dict[int, str]]]:
        """For each stretch, the name to teach each whole window of a wanted label, by its first sample."""
        for stretch in self.stretches:
            starts = window_starts(len(stretch.samples), recipe)
            begins = stretch.start_s + starts / recipe.rate_hz
            keep = begins >= (-np.inf if self.start is None else self.start - 1e-6)
            keep &= begins + recipe.window / recipe.rate_hz <= (
                np.inf if self.end is None else self.end + 1e-6
            )
            truth, share = majority(stretch.labels, starts, recipe.window)
            names = [
                wanted.get(stretch.classes[label] if label >= 0 and whole else "", wanted.get(None))
                for label, whole in zip(truth, share == 1, strict=True)
            ]
            yield (
                stretch,
                {int(s): name for s, name, k in zip(starts, names, keep, strict=True) if k and name},
            )

    def nothing_to_learn(self, recipe: Recipe) -> HarError:
        return HarError(
            f"{self.stretches[0].recording} has no whole window ({recipe.window / recipe.rate_hz:.3g} s) of "
            f"{self.label or 'one class'}. Record for longer, or widen --start and --end."
        )


@dataclass
class Tally:
    """Windows, by label."""

    taught: Counter[str] = field(default_factory=Counter)
    refused: Counter[str] = field(default_factory=Counter)
    taken_for: Counter[str] = field(default_factory=Counter)  # what they were called before

    def add(self, name: str, result: Lesson) -> None:
        (self.taught if result == Lesson.TAUGHT else self.refused)[name] += 1

    def check(self, takes: Takes, recipe: Recipe) -> None:
        if not self.taught and not self.refused:
            raise takes.nothing_to_learn(recipe)
        if not self.taught:
            raise HarError(
                "Nothing was learned, because this motion is plainly "
                f"{self.taken_for.most_common(1)[0][0]}, and the lesson would spoil that class. Check the "
                "label. If it is right, add these recordings to the training data."
            )
        for name, count in self.refused.items():
            if count > self.taught[name]:
                log.warning(
                    "Most windows of %s were not learned, because they are plainly another class.", name
                )


def _cannot_learn(kind: str) -> HarError:
    return HarError(
        f"This {kind} cannot learn from a wearer. Only a network or a Tsetlin machine can, if it has no "
        "events and no described classes. If it is from release 0.1, train it again."
    )


def taught_model(model: M, takes: Takes) -> tuple[M, Tally]:
    """A copy whose classes are fitted to the wearer of the `takes`."""
    if not (part := model.decider) or not isinstance(learner := part.operator(), Adapt):
        raise _cannot_learn("model")
    recipe, wearer, tally = model.recipe, learner.new_wearer(), Tally()
    for stretch, lessons in takes.windows(recipe, takes.wanted(model.classes)):
        if lessons:
            found = model.evidence(
                cut(filters.derive(stretch.samples, recipe), np.array([*lessons]), recipe.window)
            )
            tally.taken_for.update(model.label_names[label] for label in part.answers(found).labels)
            for point, name in zip(learner.points(*part.inputs(found)), lessons.values(), strict=True):
                tally.add(name, learner.teach(wearer, point, model.classes.index(name)))
    tally.check(takes, recipe)
    return model.deciding(
        part.taught(wearer), lessons=dict(tally.taught + Counter(model.decision.lessons))
    ), tally


def _with_slot(learner: Adapt, name: str, classes: Sequence[str]) -> Adapt:
    """A name that is new takes the first spare slot that has no lessons."""
    if name.casefold() == UNKNOWN and name not in classes:
        raise HarError(
            "`unknown` cannot be taught. Give another --label, or give such motion to `har preprocess` as "
            "--background and train again."
        )
    if name in (*classes, *learner.spares):
        return learner
    if not len(free := np.flatnonzero(learner.counts[learner.classes :, 0] == 0)):
        raise HarError(f"The program has no spare slot left for {name}. Quantize with more --spares.")
    return replace(learner, spares=[name if i == free[0] else old for i, old in enumerate(learner.spares)])


def taught_program(program: TaskProgram, takes: Takes) -> tuple[TaskProgram, Tally]:
    """A copy that is born with what a device would learn if it were given each stretch as a stream."""
    if not (learner := program.learner):
        raise _cannot_learn("program")
    recipe, wearer, tally = program.recipe, learner.new_wearer(), Tally()
    wanted, named = takes.wanted((*program.classes, *learner.spares)), learner
    for name in wanted.values():
        named = _with_slot(named, name, program.classes)
    for stretch, lessons in takes.windows(recipe, wanted):
        stream, counts, pushed = program.start(), program.units.counts(stretch.samples), 0
        for start, name in lessons.items():
            said = stream.answers(counts[pushed : start + recipe.window]).labels[-1]
            pushed = start + recipe.window
            tally.taken_for[program.label_names[said]] += 1
            tally.add(name, stream.teach((*program.classes, *named.more_labels).index(name), wearer))
    tally.check(takes, recipe)
    named = replace(named, counts=np.array(wearer["counts"]), means=np.array(wearer["means"]))
    return replace(
        program, operators=tuple(named if op is learner else op for op in program.operators)
    ), tally
