"""A program trained on UCI-HAR's filtered windows, on HAPT's raw streams of the same test people.

python -m benchmarks.raw_streams [PROGRAM...]    (needs `uci-har` and `hapt`; trains three if none is given)
"""

import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from har_cli import artifacts
from har_cli.data.sources.catalogue import catalogue
from har_cli.stages.predict import predict
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train


def report(program):
    hapt = catalogue()["hapt"]
    streams = [
        path
        for person in hapt.defaults.test_subjects
        for path in hapt.cached_at.glob(f"acc_exp*_user{int(person):02}.txt")
    ]
    results = [predict(program, path) for path in streams]
    windows = sum(result.labelled for result in results)
    raw = sum(result.accuracy * result.labelled for result in results) / windows
    filtered = artifacts.read(program).manifest.metrics["test"]["accuracy"]
    print(f"test {filtered:.2%}; {len(streams)} raw streams, {windows:,} windows: {raw:.2%}", flush=True)


def main():
    for program in sys.argv[1:]:
        report(Path(program))
    if not sys.argv[1:]:
        with TemporaryDirectory() as folder, chdir(folder):
            preprocess("uci-har")
            for seed in range(3):
                train(seed=seed)
                report(quantize().artifact.path)


if __name__ == "__main__":
    main()
