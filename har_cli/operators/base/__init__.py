# ruff: noqa: F401
"""What operators are written with: the base classes, integer arithmetic, C code and graphs."""

from har_cli.operators.base.arithmetic import MULTIPLIER_BITS, fixed_point_gains, saturate, shift_right
from har_cli.operators.base.c_text import c_call, c_loop, c_struct, c_values
from har_cli.operators.base.code import Code, StreamCode
from har_cli.operators.base.graph import Value
from har_cli.operators.base.operator import (
    DecisionOperator,
    Operator,
    Outputs,
    State,
    StreamOperator,
    WindowOperator,
)
from har_cli.operators.base.tensor import INPUT, SAMPLE, Tensor
