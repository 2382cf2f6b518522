"""A float model's or an integer program's answers to the windows of one split."""

import numpy as np

from har_cli.data.signal.summary import spaced
from har_cli.data.windows import Windows
from har_cli.data.windows.segment import cut
from har_cli.metrics import Answered
from har_cli.models.base import Model
from har_cli.operators.decide import Answers
from har_cli.program import TaskProgram

_MOST_BACKGROUND = 2000  # windows, which give a share to within about 2 points


def answered(runner: Model | TaskProgram, part: Windows) -> Answered:
    """The background of an event model is left out, since its trigger is scored on all of it."""

    def answers(x: np.ndarray) -> Answers:
        return runner.answers(runner.counts(x) if isinstance(runner, TaskProgram) else x)

    everyday, window = np.empty(0, int), part.recipe.window
    if part.background and not part.events:
        starts = part.background.starts(window, window)
        x = cut(part.background.samples, starts[spaced(len(starts), _MOST_BACKGROUND)], window)
        everyday = answers(x).labels
    return Answered(part.y, part.subject, *answers(part.x), everyday)
