import numpy as np

from har_cli import artifacts, models
from har_cli.program import TaskProgram


def answers(artifact):
    """For a model, program or firmware: each task's scores on fixed motion. Otherwise nothing."""
    if artifact.kind not in ("model", "program", "firmware"):
        return []
    result = []
    for task in artifacts.tasks_of(artifact):
        if artifact.kind == "model":
            model = models.load(task)
            shape = (3, model.recipe.window, len(model.recipe.channels))
            scores = model.scores(np.sin(np.arange(np.prod(shape)) ** 1.3).reshape(shape).astype(np.float32))
        else:
            program = TaskProgram.load(task)
            length = 3 * program.recipe.window * len(program.units.scale)
            counts = (np.arange(length) ** 2 * 37 % 6000 - 3000).astype(np.int16)
            scores = program.stream_counts(counts.reshape(-1, len(program.units.scale))).scores
        result.append(scores.tolist())
    return result
