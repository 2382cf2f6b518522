"""A float network as ONNX, traced from its torch layers."""

import logging
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from har_cli.axes import AS_TRAINED, rearrangement
from har_cli.export.interchange.onnx import run_onnx, save_onnx
from har_cli.models.neural import NeuralModel

_OPSET = 18  # the oldest that torch's exporter writes


class _Turn(torch.nn.Module):
    """From a window in the sensor's axes to one in the model's."""

    def __init__(self, sources: np.ndarray, signs: np.ndarray) -> None:
        super().__init__()
        self.sources = torch.nn.Buffer(torch.from_numpy(sources).long())
        self.signs = torch.nn.Buffer(torch.from_numpy(signs).float())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.index_select(2, self.sources) * self.signs


@dataclass(frozen=True)
class OnnxNetwork:
    """It writes and runs its file as a `Graph` does."""

    model: NeuralModel
    axes: str = AS_TRAINED

    def write(self, path: Path, metadata: Mapping[str, str]) -> dict[str, Any]:
        network: torch.nn.Module = self.model.network
        if self.axes != AS_TRAINED:
            network = torch.nn.Sequential(
                _Turn(*rearrangement(self.axes, self.model.recipe.channels)), network
            )
        example = torch.zeros(2, self.model.recipe.window, len(self.model.recipe.channels))
        logging.getLogger("torch.onnx").setLevel(
            logging.ERROR
        )  # it lists the optional packages that it lacks
        with warnings.catch_warnings(action="ignore"):
            exported = torch.onnx.export(
                network.eval(),
                (example,),
                input_names=["window"],
                output_names=["scores"],
                dynamic_shapes=({0: "windows"},),
                opset_version=_OPSET,
                verbose=False,
            )
        assert exported
        onnx_model = exported.model_proto
        graph = onnx_model.graph
        for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
            part.ClearField("metadata_props")  # torch's notes, which hold this computer's paths
        return save_onnx(onnx_model, path, metadata)

    def run(self, path: Path, windows: np.ndarray) -> np.ndarray:
        return run_onnx(path, windows, 16 * windows[0].size)
