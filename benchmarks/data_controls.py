"""Two controls on `shoulder`, saved as a user's files: scale must not matter, and chance is chance.

python -m benchmarks.data_controls [--seeds N] [--only scale|chance]    (needs `har fetch shoulder`)
"""

import argparse
from contextlib import chdir
from pathlib import Path
from statistics import mean, pstdev
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from har_cli.data.sources.catalogue import catalogue
from har_cli.stages.fetch import fetch
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train

NAMES = ["ax", "ay", "az", "gx", "gy", "gz"]
SCALES = {
    "g and rad/s, stated": ([1] * 6, ["g"] * 3 + ["rad/s"] * 3),
    "m/s², not stated": ([9.80665] * 3 + [1] * 3, None),
    "gyroscope × 1000": ([1] * 3 + [1000] * 3, None),
    "axes × 1000, 1, 0.001": ([1000, 1, 0.001] * 2, None),
}


def recordings():
    fetch("shoulder")  # which checks the pickle's hash
    data = np.load(catalogue()["shoulder"].cached_at / "watch_dataset.npy", allow_pickle=True).item()
    return list(zip(data["X"], data["y"], data["subject"], strict=True))


def accuracy(seed):
    train(seed=seed)
    return quantize().artifact.manifest.metrics["test"]["accuracy"]


def report(title, scores):
    print(f"| {title} | {100 * mean(scores):.1f} ± {100 * pstdev(scores):.1f} |", flush=True)


def scale(seeds):
    for title, (factors, units) in SCALES.items():
        names = [f"{name} ({unit})" for name, unit in zip(NAMES, units, strict=True)] if units else NAMES
        parts = [
            pd.DataFrame(x * factors, columns=names).assign(
                time=np.arange(len(x)) / 50, label=y, subject=person
            )
            for x, y, person in recordings()
        ]
        pd.concat(parts).to_csv("all.csv", index=False)
        preprocess(Path("all.csv"))
        report(title, [accuracy(seed) for seed in seeds])


def chance(seeds):
    """Four labels, so chance is 25%. Windows overlap by 80%."""
    for title in ("a file a recording", "one table, no person column"):
        scores = []
        for seed in seeds:
            own, folder = recordings(), Path(f"{title} {seed}")
            labels = np.random.default_rng(seed).permutation(np.resize(list("abcd"), len(own)))
            parts = [
                pd.DataFrame(x, columns=NAMES).assign(label=y)
                for (x, _, _), y in zip(own, labels, strict=True)
            ]
            folder.mkdir()
            for number, part in enumerate([pd.concat(parts)] if "table" in title else parts):
                part.to_csv(folder / f"{number}.csv", index=False)
            preprocess(folder, source_rate=50, window=125, stride=25)
            scores.append(accuracy(seed))
        report(f"random labels, {title}", scores)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", choices=["scale", "chance"])
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch, chdir(scratch):
        for control in (scale, chance):
            if arguments.only in (None, control.__name__):
                control(range(arguments.seeds))
