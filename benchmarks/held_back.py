"""Which variations augmentation holds back on some windows, and what that does to the test accuracy.

python -m benchmarks.held_back WINDOWS...

Where nothing is held back, training is the same as with the usual amounts, so it is not run.
"""

import argparse
import time
from pathlib import Path

from benchmarks.kan_results import kan_program, row, spread
from har_cli import artifacts
from har_cli.data.windows import Windows
from har_cli.models.augment import Augmenter
from har_cli.models.options.variation import KINDS, Variation


def accuracy(windows, options, seed):
    """Of the integer program, on the test people."""
    program, test = kan_program(windows, seed, options), windows.part("test")
    return (program.run(program.counts(test.x)).argmax(axis=1) == test.y).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("windows", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    row("Windows", "Seconds", "Held back", "Accuracy", "With the usual amounts")
    for path in arguments.windows:
        windows = Windows.load(artifacts.read(path, "windows")).select()
        train, val = windows.part("train"), windows.part("val")
        usual = Augmenter(train, Variation(fixed_variations=KINDS)).amounts
        began = time.process_time()
        chosen = Augmenter(train, Variation(), val).amounts
        seconds = time.process_time() - began
        changes = [
            f"{name} {kind} {chosen[kind][label]:g}"
            for label, name in enumerate(windows.classes)
            for kind in KINDS
            if chosen[kind][label] != usual[kind][label]
        ]
        settings = ({}, {"fixed_variations": KINDS}) if changes and arguments.seeds else ()
        scores = [spread([accuracy(windows, s, seed) for seed in range(arguments.seeds)]) for s in settings]
        row(path.name, f"{seconds:.1f}", "; ".join(changes) or "nothing", *scores)
