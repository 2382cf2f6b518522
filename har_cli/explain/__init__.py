"""Why a model answers as it does. `network` and `tsetlin` each have an `explain(model, request)`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from har_cli.data.windows import Windows
from har_cli.models import NETWORKS

# The classical baselines have neither gradients nor rules.
FAMILIES = (*NETWORKS, "ikan", "tsetlin")
Findings = dict[str, Any]  # JSON values; "summary" is one sentence on the window


@dataclass(frozen=True)
class Request:
    train: Windows  # what statistics and backgrounds are taken from
    peers: Windows  # the split to describe
    index: int  # among them, of the one window to explain
    classes: tuple[int, ...]  # those to describe
    top: int  # findings to keep for each of them
    folder: Path  # for pictures and full listings
    method: str  # of a network's attributions
    seed: int
    effort: float  # the share of the usual windows and draws that a network is sampled with
