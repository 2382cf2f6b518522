# TEMPORARY: a Program always has tasks.
from typing import TYPE_CHECKING, Any

from har_cli.program import Program


class _Several(type):
    def __instancecheck__(cls, program: Any) -> bool:
        return isinstance(program, Program) and len(program.tasks) > 1


if TYPE_CHECKING:
    TaskSet = Program
else:
    TaskSet = _Several("TaskSet", (), {})
