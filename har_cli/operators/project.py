"""The cosine head's projection, and the int16 matrix product that it shares with the cosines."""

import numpy as np

from har_cli.operators.base import Code, Tensor, Value, WindowOperator, c_call, c_loop, c_struct, shift_right
from har_cli.operators.concat import copy_side_by_side

PLACE_LIMIT = 8192  # a projection saturates here, so that the squares of MAX_RANK of them fit 32 bits
MAX_RANK = 32


def graph_product(row: Value, weight: np.ndarray) -> Value:
    """[window, 1, feature] and int16 [output, feature] to [window, 1, output]."""
    return (row * row.graph.constant(weight, np.int16)).reduce("sum", 2).reshape(1, -1)


def emit_product(code: Code, name: str, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
    """Statements that leave bias + weight × x in `sums`. They read `x` in pairs, so one past an odd end."""
    spare_rows, spare_columns = -len(weight) % 4, weight.shape[1] % 2
    columns = weight.shape[1] + spare_columns
    padded = np.pad(weight, ((0, spare_rows), (0, spare_columns)))
    packed = padded.reshape(-1, 4, columns // 2, 2).swapaxes(1, 2)
    biases = np.pad(bias, (0, spare_rows)).astype(np.int32).reshape(-1, 4)
    entries = "".join(f"    {c_struct(4, bias=b, weight=w)},\n" for b, w in zip(biases, packed, strict=True))
    rows, groups = f"{name}_rows", len(packed)
    code.include("har_cosine.h")
    definition = f"static const HAR_ROWS({columns}) {rows}[{groups}] = {{\n{entries}}};"
    code.define(definition, packed.nbytes + biases.nbytes)
    loop = c_loop(
        groups, c_call("har_products", x, "&sums[4 * i]", columns, f"{rows}[i].bias", f"{rows}[i].weight")
    )
    shape = {"groups": groups, "columns": columns}
    product = code.assembly_or(loop, "har_cosine_m4.h", "har_products", name, shape, x, "sums", rows)
    return f"int32_t sums[{4 * groups}];\n{product}"


class Project(WindowOperator):
    """Projects its int8 rows to an int16 row: (bias + Σ weight × x) / 2**shift, within ±PLACE_LIMIT."""

    weight: np.ndarray  # int16 [rank, feature]; no sum can leave int32
    bias: np.ndarray  # int32 [rank]
    shift: int

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        total = (np.concatenate(inputs, axis=2).astype(np.float64) @ self.weight.T).astype(np.int64)
        return shift_right(total + self.bias, self.shift).clip(-PLACE_LIMIT, PLACE_LIMIT - 1).astype(np.int16)

    def multiply_accumulates(self, output: Tensor) -> int:
        return self.weight.size

    def graph(self, *inputs: Value) -> Value:
        total = graph_product(inputs[0].graph.concatenate(inputs, 2), self.weight) + self.bias
        return total.shift_right(self.shift).clip(-PLACE_LIMIT, PLACE_LIMIT - 1)

    def emit(self, code: Code) -> None:
        rank, features = self.weight.shape
        statements = [f"int16_t x[{features + features % 2}];"]
        statements += [f"HAR_UNROLL(4)\n{loop}" for loop in copy_side_by_side(code, self.inputs, "x")]
        if features % 2:
            statements.append(f"x[{features}] = 0;")
        statements.append(emit_product(code, self.name, "x", self.weight, self.bias + (1 << self.shift >> 1)))
        y = f"({code.pointer(self.name)})[i] = (int16_t)har_saturate(sums[i] >> {self.shift}, {PLACE_LIMIT});"
        statements += ["HAR_UNROLL(4)", c_loop(rank, y)]
        code.step(self.name, f"{features} features to {rank} coordinates.", *statements)
