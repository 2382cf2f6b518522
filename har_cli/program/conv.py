# TEMPORARY
# ruff: noqa: F401
from har_cli.operators.base.arithmetic import MAX_MULTIPLIER, MULTIPLIER_BITS
from har_cli.operators.conv import Conv, interpolate
