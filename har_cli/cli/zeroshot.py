# TEMPORARY: until enroll and zsl-eval take har_cli.models.options.head
"""The options of `har train` that ask for a cosine head. `har zsl-eval` and `har enroll` share some."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from har_cli.cli.options import split, valued

_option = partial(valued, group="Zero-shot and `unknown`")

Unseen = Annotated[str | None, _option("A,B", "Classes to hide, and recognise by their descriptions.")]
Semantics = Annotated[str | None, _option("KIND", "attributes, text or hybrid (the default with --unseen).")]
Descriptions = Annotated[Path | None, _option("FILE", "Your classes' descriptions and attributes, in TOML.")]
TextModel = Annotated[Path | None, _option("DIR", "A sentence encoder. Default: MiniLM from Hugging Face.")]
Prototypes = Annotated[str | None, _option("predicted|paper", "How a description becomes a prototype.")]
Gamma = Annotated[float | None, _option("X", "The seen classes' handicap. Default: chosen on stand-ins.")]
Align = Annotated[float | None, _option("X", "The weight of the alignment loss.")]
SemanticCe = Annotated[float | None, _option("X", "The weight of the semantic cross-entropy.")]
Temperature = Annotated[float | None, _option("X", "The semantic softmax's sharpness.")]
KeepStatistics = Annotated[float | None, _option("X", "The weight of keeping a window's statistics.")]
Unknown = Annotated[
    float | None, _option("RATE", "Answer `unknown` for strange motion, and for this share of known motion.")
]

NAMES = (
    "unseen",
    "semantics",
    "descriptions",
    "text_model",
    "prototypes",
    "gamma",
    "align",
    "semantic_ce",
    "temperature",
    "keep_statistics",
    "unknown",
)


def given(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's parameters that are the head's, as the stages take them."""
    head = {name: parameters[name] for name in NAMES if parameters.get(name) is not None}
    return head | ({"unseen": split(head["unseen"])} if "unseen" in head else {})
