"""The C of the cosine head, which both kernel sets share."""

import numpy as np

from har_cli.export.model.code import Code, emit
from har_cli.export.model.text import c_call, c_values
from har_cli.program.cosine import PLACE_LIMIT, RERANK_STEP, Cosine, Project, Reject, Rerank
from har_cli.program.operator import Operator

_HEADER, _ASSEMBLY = "har_cosine.h", "har_cosine_m4.h"


def _loop(count: int, statement: str) -> list[str]:
    return ["HAR_UNROLL(4)", f"for (int i = 0; i < {count}; i++) {{", f"    {statement}", "}"]


def _products(op: Operator, code: Code, x: str, weight: np.ndarray, bias: np.ndarray) -> list[str]:
    """Statements that leave bias + weight × x in `sums`. The weights have an even number of columns."""
    spare, columns = -len(weight) % 4, weight.shape[1]
    packed = np.pad(weight, ((0, spare), (0, 0))).reshape(-1, 4, columns // 2, 2).swapaxes(1, 2)
    biases = np.pad(bias, (0, spare)).astype(np.int32).reshape(-1, 4)
    entries = [
        f"    {{\n        .bias = {c_values(first, 8)},\n        .weight = {c_values(group, 8)},\n    }},"
        for first, group in zip(biases, packed, strict=True)
    ]
    rows, groups = f"{op.name}_rows", len(entries)
    definition = "\n".join([f"static const HAR_ROWS({columns}) {rows}[{groups}] = {{", *entries, "};"])
    code.define(definition, packed.nbytes + biases.nbytes)
    portable = [
        f"for (int i = 0; i < {groups}; i++) {{",
        f"    har_products({x}, &sums[4 * i], {columns}, {rows}[i].bias, {rows}[i].weight);",
        "}",
    ]
    shape = {"groups": groups, "columns": columns}
    return [
        f"int32_t sums[{4 * groups}];",
        *code.assembly_or(portable, _ASSEMBLY, "har_products", op.name, shape, x, "sums", rows),
    ]


def _even(weight: np.ndarray) -> np.ndarray:
    return np.pad(weight, ((0, 0), (0, weight.shape[1] % 2)))


@emit.register
def _project(op: Project, code: Code) -> None:
    (rank, features), weight = op.weight.shape, _even(op.weight)
    code.include(_HEADER)
    statements, done = [f"int16_t x[{weight.shape[1]}];"], 0
    for name in op.inputs:
        statements += _loop(code.tensors[name].size, f"x[{done} + i] = ({code.pointer(name)})[i];")
        done += code.tensors[name].size
    if features % 2:
        statements.append(f"x[{features}] = 0;")
    statements += _products(op, code, "x", weight, op.bias + (1 << op.shift >> 1))
    place = f"({code.pointer(op.name)})[i] = (int16_t)har_saturate(sums[i] >> {op.shift}, {PLACE_LIMIT});"
    code.step(op.name, f"{features} features to {rank} coordinates.", *statements, *_loop(rank, place))


@emit.register
def _cosine(op: Cosine, code: Code) -> None:
    (name,), rank = op.inputs, op.prototypes.shape[1] - 1
    place = code.pointer(name)
    code.include(_HEADER)
    code.read_past(name, 2 * (rank % 2))
    lifted = op.lift * op.prototypes[:, -1].astype(np.int32)
    products = _products(op, code, place, _even(op.prototypes[:, :-1]), lifted)
    constants = code.array(op, "counts", op.counts), code.array(op, "offsets", op.offsets)
    call = c_call(
        "har_cosines", place, "sums", code.pointer(op.name), rank, op.lift, len(op.counts), *constants
    )
    code.step(op.name, f"Each class's best cosine, among {len(op.prototypes)} prototypes.", *products, call)


@emit.register
def _reject(op: Reject, code: Code) -> None:
    code.include(_HEADER)
    thresholds = code.array(op, "thresholds", op.thresholds)
    call = c_call("har_reject", *map(code.pointer, (*op.inputs, op.name)), len(op.thresholds), thresholds)
    code.step(op.name, "The score of `unknown`.", call)


@emit.register
def _rerank(op: Rerank, code: Code) -> None:
    classes, trained = (code.tensors[name].channels for name in op.inputs)
    code.include(_HEADER)
    call = c_call("har_rerank", *map(code.pointer, (*op.inputs, op.name)), trained, classes, RERANK_STEP)
    code.step(op.name, "The linear head orders the classes that it was trained on.", call)
