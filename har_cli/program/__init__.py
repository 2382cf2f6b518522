"""The integer program: typed operators from raw sensor counts to class scores. NumPy only."""

from har_cli.program.program import Program

__all__ = ["Program"]
