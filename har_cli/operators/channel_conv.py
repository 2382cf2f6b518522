"""A convolution that filters each sensor channel apart."""

import numpy as np

from har_cli.operators.base import Code, Tensor, Value, WindowOperator, c_call, c_values
from har_cli.operators.conv import Conv


class ChannelConv(WindowOperator):
    """Applies one int8 `Conv`, without a table, to each group of neighbouring channels in turn."""

    weight: np.ndarray  # int8 [output channel of a group, kernel, input channel of a group]
    bias: np.ndarray  # int32 [output channel of a group]
    multiplier: np.ndarray  # int32 [output channel of a group]
    stride: int

    def run(self, x: np.ndarray) -> np.ndarray:
        (count, time, _), (filters, _, depth) = x.shape, self.weight.shape
        groups = x.reshape(count, time, -1, depth).transpose(0, 2, 1, 3).reshape(-1, time, depth)
        y = Conv(**self.parameters()).run(groups)
        return y.reshape(count, -1, y.shape[1], filters).transpose(0, 2, 1, 3).reshape(count, y.shape[1], -1)

    def multiply_accumulates(self, output: Tensor) -> int:
        return output.size * self.weight[0].size

    def graph(self, x: Value) -> Value:
        return Conv(**self.parameters()).graph(x)

    def emit(self, code: Code) -> None:
        (filters, kernel, depth), (_, positions, channels) = self.weight.shape, code.tensors[self.name]
        groups = channels // filters
        shape = np.array([positions, groups, depth, filters, kernel, self.stride])
        code.include("har_attention.h")
        constants = code.arrays(self, "weight", "bias", "multiplier")
        code.step(
            self.name,
            f"{filters} filters over each of {groups} groups of channels, at {positions} positions.",
            f"const har_channel_conv_shape_t shape = {c_values(shape)};",
            c_call("har_channel_conv", *code.pointers(self), "shape", *constants),
        )
