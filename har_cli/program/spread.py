# TEMPORARY
# ruff: noqa: F401
from har_cli.operators.spread import LOG_BITS, SQUARE_SHIFT, Spread, log2, paired_rows
