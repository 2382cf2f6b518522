# TEMPORARY
# ruff: noqa: F401
from har_cli.operators.compand import Compand
from har_cli.operators.concat import Concat
from har_cli.operators.mean import Mean
from har_cli.operators.standardise import Standardise
