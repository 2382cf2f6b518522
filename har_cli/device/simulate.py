"""Building a program and timing it on the virtual board, with no artifacts."""

import numpy as np

from har_cli import files
from har_cli.device.bench import Measurement, Workload, measure, spread
from har_cli.device.link import Link
from har_cli.device.ports import SIM, open_port
from har_cli.errors import HarError
from har_cli.export.project import Budget, build_project
from har_cli.program import Program, TaskProgram
from har_cli.targets import ImageOptions

_FIRST_WINDOWS = 128


def time_program(
    task: TaskProgram, counts: np.ndarray, options: ImageOptions, budget: Budget | None = None
) -> Measurement:
    """What `har export` and `har bench` would find. `counts`: int16 [window, time, channel].

    A sample of the windows is enough, unless the cycles depend on the window.
    """
    with files.scratch() as folder:
        firmware = build_project(Program((task,)), folder, options, budget)
    link = Link(open_port(SIM, firmware))
    result = measure(link, firmware, task, Workload(spread(counts, _FIRST_WINDOWS)))
    if len(counts) > _FIRST_WINDOWS and np.ptp(result.answers.cycles) > 0.005 * result.answers.cycles.max():
        result = measure(link, firmware, task, Workload(counts))
    if result.figures.mismatches:
        raise HarError(
            "The board and the host disagree. Try the other --kernels, and report this as a fault in har."
        )
    return result
