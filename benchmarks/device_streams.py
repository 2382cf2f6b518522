"""Firmware trained on UCI-HAR's windows, fed HAPT's raw streams of the test people, against the host.

python -m benchmarks.device_streams [PROGRAM]    (needs `uci-har` and `hapt`; trains one if none is given)
"""

import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from har_cli.data.sources.catalogue import catalogue
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.stages.monitor import monitor
from har_cli.stages.predict import predict


def trained():
    from har_cli.stages.preprocess import preprocess
    from har_cli.stages.quantize import quantize
    from har_cli.stages.train import train

    preprocess("uci-har")
    train()
    return quantize().artifact.path


def main():
    given = [Path(name).absolute() for name in sys.argv[1:]]
    hapt = catalogue()["hapt"]
    streams = [
        path
        for person in hapt.defaults.test_subjects
        for path in sorted(hapt.cached_at.glob(f"acc_exp*_user{int(person):02}.txt"))
    ]
    with TemporaryDirectory() as folder, chdir(folder):
        program = given[0] if given else trained()
        for kernels in ("cmsis-nn", "fused"):
            export(program, kernels=kernels, live=True)
            figures = [bench(stream=path).figures for path in streams]
            windows, mismatches = (sum(getattr(f, key) for f in figures) for key in ("windows", "mismatches"))
            print(
                f"{kernels}: {len(streams)} streams, {windows:,} windows, {mismatches} mismatches", flush=True
            )

        same, dropped = [], 0
        for path in streams:
            live, host = list(monitor(port="sim", play=path)), predict(program, path).predictions
            same += [a.label == b.label for a, b in zip(live, host, strict=False)]
            dropped += live[-1].dropped
        print(
            f"through the virtual sensor at 52 Hz: {np.mean(same):.2%} of {len(same):,} windows get "
            f"`har predict`'s class; {dropped} samples dropped"
        )


if __name__ == "__main__":
    main()
