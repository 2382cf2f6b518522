"""f_sem of TinyKAN-HAR eq. 26: each class's attributes, the embedding of its description, or both."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.names import suggestion, words
from har_cli.zeroshot.descriptions import Activity, Descriptions, read, shipped
from har_cli.zeroshot.text import TextEncoder

KINDS = ("attributes", "text", "hybrid")
_SHARPNESS = 20.0  # how much the most alike activities dominate a guess at attributes


class Meanings(Descriptions, frozen=True):
    """A model's own classes, each with its description and, if they were given, its attributes."""

    kind: str

    @classmethod
    def of(cls, classes: Sequence[str], dataset: str, kind: str, path: Path | None = None) -> Meanings:
        custom = read(path, shipped().vocabulary) if path else None
        meanings = cls(vocabulary=(custom or shipped()).vocabulary, activities={}, kind=kind)
        for name in classes:
            meanings = meanings.with_class(name, dataset, custom)
        if custom and (unused := custom.activities.keys() - {custom.find(name, dataset) for name in classes}):
            first = min(unused)
            log.warning(
                "%s describes %s, which is not one of the classes. %s",
                path,
                first,
                suggestion(first, classes),
            )
        if named := [name for name, each in meanings.activities.items() if each.description == words(name)]:
            log.info(
                "There is no description of %s, so the name is used instead. You can give one with "
                "--descriptions.",
                ", ".join(named),
            )
        return meanings

    def with_class(self, name: str, dataset: str, custom: Descriptions | None) -> Meanings:
        """The user's entry, else the shipped one, else the name. Attributes alone keep the description."""
        activity = Activity(description=words(name))
        if key := shipped().find(name, dataset):
            activity = shipped().activities[key]
            if self.vocabulary.keys() != shipped().vocabulary.keys():
                activity = Activity(description=activity.description)
        if custom and (key := custom.find(name, dataset)) is not None:
            given = custom.activities[key]
            activity = given.model_copy(update={"description": given.description or activity.description})
        activity = activity.model_copy(update={"classes": ()})
        return self.model_copy(update={"activities": {**self.activities, name: activity}})

    def _row(self, activity: Activity) -> list[float]:
        return [(activity.attributes or {}).get(attribute, 0.0) for attribute in self.vocabulary]

    def _guess(self, description: str, encode: TextEncoder) -> np.ndarray:
        """Attributes for a class that has none: those of the activities whose words are most like its own."""
        library = shipped() if self.vocabulary.keys() == shipped().vocabulary.keys() else self
        graded = {name: each for name, each in library.activities.items() if each.attributes is not None}
        if not graded:
            raise HarError(
                "No class has any of the attributes in your [vocabulary]. Give the classes some, or use "
                "--semantics text."
            )
        (wanted,) = encode([description])
        by_name = encode([words(name) for name in graded]) @ wanted
        by_description = encode([each.description for each in graded.values()]) @ wanted
        weights = np.exp(_SHARPNESS * np.maximum(by_name, by_description))
        return weights @ np.array([self._row(each) for each in graded.values()]) / weights.sum()

    def vectors(self, seen: Sequence[str], encode: TextEncoder) -> dict[str, np.ndarray]:
        """Each part is centred and scaled on the `seen` classes alone, so the others change nothing."""
        activities, parts = self.activities.values(), []
        if self.kind != "text":
            rows = [
                self._guess(each.description, encode) if each.attributes is None else self._row(each)
                for each in activities
            ]
            parts.append(np.array(rows))
        if self.kind != "attributes":
            parts.append(encode([each.description for each in activities]))
        known = [list(self.activities).index(name) for name in seen]
        for part in parts:
            part -= part[known].mean(axis=0)
            part /= max(np.sqrt(len(parts) * np.square(part[known]).sum(axis=1).mean()), 1e-9)
        vectors = dict(zip(self.activities, np.hstack(parts), strict=True))
        if np.allclose([vectors[name] for name in seen], 0, atol=1e-3):
            raise HarError("The seen classes are all described alike. Tell them apart with --descriptions.")
        for first, second in combinations(vectors, 2):
            if (first not in seen or second not in seen) and np.array_equal(vectors[first], vectors[second]):
                log.warning(
                    "%s and %s are described alike, so the model cannot tell them apart. Give each its own "
                    "text with --descriptions.",
                    first,
                    second,
                )
        return vectors
