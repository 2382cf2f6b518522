"""The options of the baselines that work on fixed features."""

from typing import Annotated

from pydantic import Field

from har_cli.models.options.family import FamilyOptions
from har_cli.models.options.networks import DEPTH
from har_cli.options import Option


class ClassicalOptions(FamilyOptions, frozen=True):
    help_group = "Baselines"
    augment: Annotated[
        int,
        Field(ge=0, le=16),
        Option("Add this many varied copies of each training window, for knn, svm and forest."),
    ] = 0


class KnnOptions(ClassicalOptions, frozen=True):
    help_group = "Baselines"
    neighbours: Annotated[
        int | None,
        Field(ge=1),
        Option(
            "The number of neighbours that knn consults. Default: the best of 1, 5, 15 and 45 on the "
            "validation people.",
            "K",
        ),
    ] = None


class SvmOptions(ClassicalOptions, frozen=True):
    help_group = "Baselines"
    cost: Annotated[
        float | None,
        Field(gt=0),
        Option("The svm's penalty on errors. Default: the better of 1 and 10 on the validation people.", "C"),
    ] = None


class ForestOptions(ClassicalOptions, frozen=True):
    help_group = "Baselines"
    trees: Annotated[int, Field(ge=1, le=10_000), Option("The number of trees in the forest.")] = 100
    depth: Annotated[int | None, Field(ge=1, le=1000), DEPTH] = None  # None grows until the leaves are pure
