"""The options of `har train`, for every family. They load without torch or Numba."""

from collections.abc import Mapping
from typing import Annotated, Any

from har_cli.errors import HarError
from har_cli.models.options import classical, networks
from har_cli.models.options.family import FamilyOptions
from har_cli.models.options.head import HeadOptions
from har_cli.models.options.networks import TrainingOptions
from har_cli.models.options.tsetlin import InputOptions, TsetlinOptions
from har_cli.models.options.variation import KINDS, NO_VARIATION, Variation
from har_cli.options import Option, Spread

__all__ = ["NO_VARIATION", "HeadOptions", "TrainingOptions", "Variation"]

FAMILY_OPTIONS: dict[str, type[FamilyOptions]] = {
    "kan": networks.TemporalOptions,
    "kan-dense": networks.DenseOptions,
    "attention": networks.AttentionOptions,
    "tsetlin": TsetlinOptions,
    "knn": classical.KnnOptions,
    "svm": classical.SvmOptions,
    "forest": classical.ForestOptions,
    "cnn": networks.CnnOptions,
    "lstm": networks.LstmOptions,
    "cnn-lstm": networks.CnnLstmOptions,
    "transformer": networks.TransformerOptions,
}
NETWORK_OPTIONS = [options for options in FAMILY_OPTIONS.values() if issubclass(options, TrainingOptions)]

# Parameters for the stages that train.
Family = Annotated[
    str | None,
    Option(
        "The model family. These run on a chip: kan, kan-dense (the TinyKAN-HAR paper's), attention (the "
        "iKAN paper's), cnn and tsetlin. These are only for comparison: knn, svm, forest, lstm, cnn-lstm "
        "and transformer. Default: kan, or tsetlin for bits."
    ),
]
Preset = Annotated[
    str | None,
    Option(
        "For --model tsetlin, start from the settings of its paper. Other options override them.", "paper"
    ),
]
OfAnyFamily = Annotated[
    Mapping[str, Any] | None, Spread(*FAMILY_OPTIONS.values(), exclude=tuple(InputOptions.model_fields))
]
OfAnyNetwork = Annotated[Mapping[str, Any] | None, Spread(*NETWORK_OPTIONS)]
OfHead = Annotated[Mapping[str, Any] | None, Spread(HeadOptions)]


def parse_options(family: str, given: Mapping[str, Any], preset: str | None = None) -> Any:
    """The family's defaults, under the preset's values, under those given."""
    if family not in FAMILY_OPTIONS:
        raise HarError(f"There is no model {family!r}. Choose from: {', '.join(FAMILY_OPTIONS)}.")
    options = FAMILY_OPTIONS[family]
    if preset is not None and preset not in options.presets:
        raise HarError(f"--model {family} has no preset {preset!r}. Leave --preset out.")
    values = {**options.presets.get(preset or "", {}), **options.implied(given)}
    if "fixed_variations" in options.model_fields:
        values.setdefault("fixed_variations", [kind for kind in KINDS if kind in given])
    return options.parse(values, f"--model {family}")
