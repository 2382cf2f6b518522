"""The integer program: for each task, a list of operators from raw sensor counts to class scores."""

from har_cli.program.program import Program
from har_cli.program.task import TaskProgram

__all__ = ["Program", "TaskProgram"]
