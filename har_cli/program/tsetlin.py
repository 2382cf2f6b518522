# TEMPORARY
# ruff: noqa: F401
from har_cli.operators.clauses import TRANSPOSE_SWAPS, Clauses, across_windows
from har_cli.operators.threshold import (
    MAX_BINS,
    SIGNALS,
    Threshold,
    gain,
    pack,
    pooled,
    row_bytes,
    signal,
    threshold_rows,
    unpack,
    with_negations,
)
