"""What `train --mounting any` costs, and what a turned sensor costs without it.

python -m benchmarks.any_mounting [--seeds N]

Accuracy of integer programs on the test people. Each unbroken run of windows is turned at random, half of
them in a mirror too, and goes as sensor counts through the program's own stream operators.
A turn in software also turns the sensor's offsets, which can give a posture away. So the last column adds new
ones, of 0.02 g and 0.01 rad/s on each axis.
"""

import numpy as np
from scipy.stats import ortho_group

from benchmarks.common import header, parser_of, row, spreads, task_of, windows_of
from har_cli.axes import AXIAL, triads_in
from har_cli.data.windows.segment import cut
from har_cli.data.windows.turning import joined

SETS = ("hapt", "motionsense", "shoulder", "wisdm")
OFFSETS = {"acceleration": 0.02, "angular_rate": 0.01, "magnetic_field": 1.0}


def accuracy(program, test, turn=False, offsets=False):
    rng, channels, x = np.random.default_rng(0), test.recipe.channels, np.empty(test.x.shape, np.int16)
    for run, starts, samples in joined(test):
        matrix = ortho_group.rvs(3, random_state=rng) if turn else np.eye(3)
        for triad in triads_in(channels):
            quantity = channels[triad[0]].quantity
            samples[:, triad] = (
                samples[:, triad] @ matrix * (np.linalg.det(matrix) if quantity in AXIAL else 1)
            )
            samples[:, triad] += rng.normal(0, OFFSETS[quantity] if offsets else 0, 3)
        rows = program.units.counts(samples)
        if program.recipe.any_mounting:
            rows = program.start().trace(rows, until="invariants")[:, 0]
        x[run] = cut(rows, starts, test.recipe.window)
    return (program.run(x).argmax(axis=1) == test.y).mean()


def main():
    seeds, table = range(parser_of(__doc__, seeds=2).parse_args().seeds), []
    header("Data set", "fixed, as worn", "fixed, turned", "any, turned", "any, turned, new offsets")
    for data in SETS:
        test, scores = windows_of(data).part("test"), []
        for seed in seeds:
            fixed, free = task_of(data, "default", seed), task_of(data, "any-mounting", seed)
            cases = [(fixed,), (fixed, True), (free, True), (free, True, True)]
            scores.append([accuracy(program, test, *how) for program, *how in cases])
        table.append(scores)
        row(data, *spreads(scores))
    row("Mean", *spreads(np.mean(table, axis=0)))


if __name__ == "__main__":
    main()
