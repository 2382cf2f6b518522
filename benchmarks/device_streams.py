"""The default model, trained on UCI-HAR's filtered windows, on HAPT's raw streams of the same test people.

python -m benchmarks.device_streams

It scores the windows that lie wholly within one of the six activities, and then compares seed 0's firmware
with the host on every window.
"""

from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import hapt_test_streams, header, program_of, row, spreads
from har_cli.data.conform import read_for
from har_cli.data.windows.segment import majority
from har_cli.program import TaskProgram
from har_cli.stages.bench import bench
from har_cli.stages.export import export

SEEDS = 5


def on_raw_streams(artifact, streams):
    """The accuracy of the choice among the classes, and the share of `unknown` alone and when steadied."""
    program, right, alone, steadied = TaskProgram.load(artifact), [], [], []
    for stretch in (each for stream in streams for each in read_for(stream, program.recipe)):
        counts = program.units.counts(stretch.samples)
        starts, scores, labels, _ = program.stream_counts(counts)
        truth, share = majority(stretch.labels, starts, program.recipe.window)
        names = np.array([*stretch.classes, ""])[truth]
        scored = np.isin(names, program.classes) & (share == 1)
        right += [*(np.array(program.classes)[scores.argmax(axis=1)] == names)[scored]]
        alone += [*program.answers(program.windows(counts)).labels[scored]]
        steadied += [*labels[scored]]
    unknown = len(program.classes)
    return np.mean(right), np.mean(np.equal(alone, unknown)), np.mean(np.equal(steadied, unknown))


def main():
    streams, programs = hapt_test_streams(), [program_of("uci-har", seed=seed) for seed in range(SEEDS)]
    header("Raw streams", "Accuracy", "`unknown`", "`unknown`, steadied")
    row(len(streams), *spreads(on_raw_streams(program, streams) for program in programs))
    with TemporaryDirectory() as folder, chdir(folder):
        for kernels in ("fused", "cmsis-nn"):
            export(programs[0].path, kernels=kernels)
            runs = [bench(stream=path).figures for path in streams]
            mismatches, windows = sum(run.mismatches for run in runs), sum(run.windows for run in runs)
            print(f"{kernels}: {mismatches} mismatches in {windows:,} windows", flush=True)


if __name__ == "__main__":
    main()
