# TEMPORARY
# ruff: noqa: F401
from har_cli.operators.base.arithmetic import saturate, shift_right
