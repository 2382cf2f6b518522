"""How a device runs a streaming network: patch by patch, so that each column is computed once."""

from har_cli.operators.base.schedule import Schedule
from har_cli.operators.conv import Conv
from har_cli.operators.mean import Mean
from har_cli.operators.patch_compand import PatchCompand
from har_cli.program.task import TaskProgram


def find_schedule(task: TaskProgram) -> Schedule | None:
    """For window operators that begin with `PatchCompand`, a chain of `Conv` and their `Mean`."""
    compand, *later = task.window_operators
    if not isinstance(compand, PatchCompand):
        return None
    pool = next(operator for operator in later if isinstance(operator, Mean))
    layers = [operator for operator in later[: later.index(pool)] if isinstance(operator, Conv)]
    period = compand.patch
    for layer in layers[1:]:
        period *= layer.stride
    rows = {layer.inputs[0]: layer.weight.shape[1] for layer in layers} | {layers[-1].name: 1}
    return Schedule(task.recipe.window, task.recipe.stride, compand.patch, period, rows)
