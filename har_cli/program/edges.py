# TEMPORARY
# ruff: noqa: F401
from har_cli.operators.edge_splines import EdgeSplines
