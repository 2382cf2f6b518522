# TEMPORARY
# ruff: noqa: F401
from har_cli.operators import INPUT, Operator, Tensor
