"""False alarms an hour on HAPT's continuous streams: how often the integer program starts to say `unknown`
while a test person keeps up one of its six classes.

    python -m benchmarks.false_alarms HAPT_WINDOWS HAPT_FILES FOLDER

The model never saw the postural transitions, so those are what it should flag. It is kept in FOLDER.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.unknown import trained
from har_cli import artifacts
from har_cli.data.conform import read_for
from har_cli.data.windows import Windows
from har_cli.data.windows.segment import majority
from har_cli.models.base import only
from har_cli.models.decision.fitting import with_decision
from har_cli.models.lowering import lower
from har_cli.stages.train import job_for


def count(program, stretch):
    """Alarms begun in steady windows, those windows, how many are rejected; transitions, how many flagged."""
    starts, _, labels, _ = program.stream(stretch.samples)
    window, unknown = program.recipe.window, labels == len(program.classes)
    known = np.array([name in program.classes for name in stretch.classes] + [False])
    truth, share = majority(stretch.labels, starts, window)
    steady, begins = known[truth] & (share == 1), np.diff(unknown, prepend=False) & unknown
    edges = np.flatnonzero(np.diff(stretch.labels, prepend=-2, append=-2))
    flagged = [
        unknown[(starts < end) & (starts + window > begin)].any()
        for begin, end in pairwise(edges)
        if stretch.labels[begin] >= 0 and not known[stretch.labels[begin]]
    ]
    return (begins & steady).sum(), steady.sum(), (unknown & steady).sum(), len(flagged), sum(flagged)


def main():
    source, files, folder = map(Path, sys.argv[1:])
    windows = Windows.load(artifacts.read(source)).select()
    seen = only(windows, [name for name in windows.classes if "_TO_" not in name])
    job = job_for(seen, 0)
    model = trained(folder / "hapt-steady-0", job)
    people = [int(windows.subjects[i]) for i in np.unique(windows.part("test").subject)]
    paths = [path for person in people for path in sorted(files.rglob(f"acc_exp*_user{person:02}.txt"))]
    stretches = [stretch for path in paths for stretch in read_for(path, model.recipe)]
    print("--unknown steadied  rejected  alarms an hour  transitions flagged")
    for rate in (None, 0.05):
        rejecting = with_decision(model, job, rate)
        for smooth in (1, None):
            program = lower(rejecting, job.train, smooth=smooth)
            counts = [count(program, stretch) for stretch in stretches]
            alarms, steady, rejected, transitions, flagged = np.sum(counts, axis=0)
            hours = steady * model.recipe.stride / model.recipe.rate_hz / 3600
            figures = (
                rate or "default",
                "no" if smooth else "yes",
                rejected / steady,
                alarms / hours,
                flagged / transitions,
            )
            print("{:>9} {:>8} {:9.1%} {:15.1f} {:20.1%}".format(*figures))
    print(f"{len(stretches)} streams, {hours:.2f} steady hours, {transitions} transitions")


if __name__ == "__main__":
    main()
