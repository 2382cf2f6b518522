"""The encoder of iKAN's Figure 2.

It deploys through `ChannelConv` and `Attend`. Its first layer's output is several times the size of the
window, so it needs far more RAM than the temporal KAN.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.models.encoders.base import Encoder
from har_cli.models.encoders.frontend import Standardiser
from har_cli.models.encoders.layers import Layer, Quantisation, ReluLayer, as_array
from har_cli.models.options import TrainingOptions
from har_cli.models.training import CONSTANT_RATE, evaluate
from har_cli.operators import INPUT, Operator
from har_cli.operators.attend import Attend
from har_cli.operators.channel_conv import ChannelConv
from har_cli.program.scales import Units
from har_cli.recipe import Recipe

FILTERS = 10  # F
FEATURES = 2 * FILTERS
_CONVOLUTIONS, _KERNEL, _STRIDE = 4, 3, 2
_CALIBRATION_WINDOWS = 512
_TANH_LIMIT, _TANH_POINTS = 4.0, 65


class _ColumnLayer(ReluLayer):
    """A layer under an uncapped ReLU, on [time, input, column]. Its `peak` is measured after training.

    With the columns last, the convolution is a batch of matrix products. For so few filters that is twice as
    fast as `conv1d`.
    """

    def __init__(self, inputs: int, neurons: int, kernel: int = 1, stride: int = 1) -> None:
        super().__init__(inputs, neurons, kernel, stride)
        self.mix.bias.requires_grad_(False).zero_()  # batch normalisation would cancel it
        self.peak: Tensor = nn.Buffer(torch.ones(()))

    def highest(self) -> float:
        return float(self.peak)

    def forward(self, x: Tensor, quantisation: Quantisation | None = None) -> Tensor:
        assert self.norm
        starts = torch.arange(0, x.shape[0] - self.kernel + 1, self.stride)
        taps = x.index_select(0, (starts[:, None] + torch.arange(self.kernel)).flatten())
        patches = taps.unflatten(0, (-1, self.kernel)).flatten(1, 2)
        return self.norm(torch.bmm(self.mix.weight.expand(patches.shape[0], -1, -1), patches)).relu_()


class AttentionEncoder(Encoder):
    """Four convolutions within each channel, fusion across channels, and a weighted mean over time.

    The paper gives no strides or activations. They follow TinyHAR, which its aggregation comes from.
    """

    name = "attention"
    schedule = CONSTANT_RATE

    def __init__(self, recipe: Recipe, options: TrainingOptions) -> None:
        super().__init__(recipe, options)
        self.standardiser, self.statistics = Standardiser(len(recipe.channels)), None
        self.convolutions, length = nn.Sequential(), recipe.window
        for index in range(_CONVOLUTIONS):
            kernel = min(_KERNEL, length)
            self.convolutions.append(_ColumnLayer(FILTERS if index else 1, FILTERS, kernel, _STRIDE))
            length = (length - kernel) // _STRIDE + 1
        self.fusion = _ColumnLayer(len(recipe.channels) * FILTERS, FEATURES)
        self.key, self.query = Layer(FEATURES, FEATURES), Layer(FEATURES, 1)
        # Each feature's range over the training windows.
        self.low: Tensor = nn.Buffer(torch.zeros(FEATURES))
        self.span: Tensor = nn.Buffer(torch.ones(FEATURES))

    def forward(self, x: Tensor) -> tuple[Tensor, None]:
        columns = self.standardiser(x).permute(1, 2, 0).flatten(1)[:, None]  # one a channel and window
        y = self.convolutions(columns).unflatten(2, (x.shape[2], -1))
        y = self.fusion(y.transpose(1, 2).flatten(1, 2)).permute(2, 0, 1)
        return (self.query(self.key(y).tanh()).softmax(dim=1) * y).sum(dim=1), None

    def output_quantisation(self) -> Quantisation:
        return Quantisation(self.span / 254, self.low + self.span / 2)

    def _rectified(self) -> list[_ColumnLayer]:
        return [layer for layer in self.modules() if isinstance(layer, _ColumnLayer)]

    def calibrate(self, x: np.ndarray) -> None:
        self.standardiser.calibrate(x)
        # The channels share their filters, so in integers they must share a scale.
        self.standardiser.limit.fill_(float(self.standardiser.limit.max()))

    def fit_ranges(self, x: np.ndarray) -> None:
        peaks: dict[_ColumnLayer, list[Tensor]] = {layer: [] for layer in self._rectified()}

        def record(layer: _ColumnLayer, _: object, y: Tensor) -> None:
            peaks[layer].append(y.amax(dim=(0, 1)))

        hooks = [layer.register_forward_hook(record) for layer in peaks]
        evaluate(self.latent, x[:: math.ceil(len(x) / _CALIBRATION_WINDOWS)])
        for layer, hook in zip(peaks, hooks, strict=True):
            hook.remove()
            layer.peak = torch.cat(peaks[layer]).quantile(0.995).clamp(min=1e-3)
        low, high = torch.from_numpy(evaluate(self.latent, x)).aminmax(dim=0)
        self.low, self.span = low, (high - low).maximum(self.fusion.output_quantisation().scale)

    def lower(self, units: Units) -> list[Operator]:
        operators: list[Operator] = [self.standardiser.lower("standardise", INPUT, units)]
        quantisation = Quantisation.symmetric(self.standardiser.limit[0], 1)
        for index, layer in enumerate(self._rectified()[:-1]):
            conv = layer.lower(f"conv{index + 1}", operators[-1].name, quantisation)
            operators.append(
                ChannelConv(conv.name, conv.inputs, conv.weight, conv.bias, conv.multiplier, conv.stride)
            )
            quantisation = layer.output_quantisation()
        every_channel = Quantisation(*(part.repeat(len(units.scale)) for part in quantisation))

        fused = self.fusion.output_quantisation()
        tanh = np.rint(127 * np.tanh(np.linspace(-_TANH_LIMIT, _TANH_LIMIT, _TANH_POINTS))).astype(np.int8)
        # No logit can lie further than this from the bias, since tanh is bounded.
        step = max(float(self.query.mix.weight.detach().abs().sum()), 1.0) / 127
        centre = float(self.query.mix.bias.detach())
        gain = 254 * fused.scale / self.span
        offset = 254 * (fused.offset - self.low) / self.span - 127
        return [
            *operators,
            self.fusion.lower("fusion", operators[-1].name, every_channel),
            self.key.to_conv("key", "fusion", fused, _TANH_LIMIT / 128, table=np.tile(tanh, (FEATURES, 1))),
            self.query.to_conv("query", "key", Quantisation.symmetric(1.0, FEATURES), step, centre),
            Attend.of("attend", "fusion", "query", step, as_array(gain), as_array(offset)),
        ]
