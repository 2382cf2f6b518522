"""The default model, trained on UCI-HAR's filtered windows, on HAPT's raw streams of the same test people.

python -m benchmarks.device_streams

It gives the accuracy of `har predict`, and then compares seed 0's firmware with the host.
"""

from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import hapt_test_streams, program_of, spread
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.stages.predict import predict

SEEDS = 5


def raw_accuracy(program, streams):
    results = [predict(program, path) for path in streams]
    return np.average([each.accuracy for each in results], weights=[each.labelled for each in results])


def main():
    streams, programs = hapt_test_streams(), [program_of("uci-har", seed=seed).path for seed in range(SEEDS)]
    print(
        f"Accuracy on {len(streams)} raw streams:", spread(raw_accuracy(each, streams) for each in programs)
    )
    with TemporaryDirectory() as folder, chdir(folder):
        for kernels in ("fused", "cmsis-nn"):
            export(programs[0], kernels=kernels)
            runs = [bench(stream=path).figures for path in streams]
            mismatches, windows = sum(run.mismatches for run in runs), sum(run.windows for run in runs)
            print(f"{kernels}: {mismatches} mismatches in {windows:,} windows", flush=True)


if __name__ == "__main__":
    main()
