"""A class that the model never saw, taught on the chip or enrolled in the model; and `unknown` before that.

python -m benchmarks.enrolment DATA_SET [--split val] [--seed N]

Each class that people keep up is held out in turn, and learned from five windows of one recording of a
person. That person's other recordings are scored, in integers. The last row is over the classes.
"""

import numpy as np

from benchmarks.common import fitted, header, parser_of, row, spreads, windows_of
from benchmarks.unknown import as_streams
from benchmarks.wearer import labels_for, taught
from har_cli.models import enrolment
from har_cli.models.base import only
from har_cli.models.lowering import lower
from har_cli.stages.train import job_for

SHOTS = 5
FIGURES = (
    *("unknown untaught", "taught: recall", "others lose", "steadied: recall", "others lose"),
    *("enrolled: recall", "others lose"),
)


def trials(people):
    """For each person: five windows spread over their first recording of the last class, and the others."""
    for person in np.unique(people.subject):
        theirs = people.take(people.subject == person)
        new = theirs.y == len(theirs.classes) - 1
        first = theirs.recording == theirs.recording[new][0]
        shots = np.flatnonzero(new & first)
        if (new & ~first).any():
            yield theirs.x[shots[np.linspace(0, len(shots) - 1, SHOTS).astype(int)]], theirs.take(~first)


def figures(model, program, cosine, job, shots, others):
    """`cosine` is the model under a cosine head, whose space is used again."""
    classes, new = len(model.classes), others.y == len(model.classes)

    def recall_and_loss(before, after, label):
        return np.mean(after[new] == label), np.mean((before == others.y)[~new]) - np.mean(
            (after == others.y)[~new]
        )

    wearers = program.new_wearer(), taught(program, [(shots, classes + 1)])
    alone = [labels_for(program, wearer, others.x) for wearer in wearers]
    steadied = [as_streams(program, others, wearer)[0] for wearer in wearers]
    found = [np.mean(alone[0][new] == classes)]
    found += [*recall_and_loss(*alone, classes + 1), *recall_and_loss(*steadied, classes + 1)]
    fitter, _ = enrolment.with_examples(enrolment.fitter_of(model), others.classes[-1], shots)
    enrolled = lower(enrolment.refitted(cosine, fitter, job), job.train)
    chosen = [each.run(each.counts(others.x)).argmax(axis=1) for each in (program, enrolled)]
    return [*found, *recall_and_loss(*chosen, classes)]


def held_out(windows, name, split, seed):
    """The mean figures of the people of `split`, for a model that was trained without this class."""
    seen = tuple(other for other in windows.classes if other != name)
    job = job_for(only(windows, seen), seed, threads=1)
    model = fitted(f"{windows.name}-without-{name}-{seed}", job)
    program, cosine = lower(model, job.train), enrolment.refitted(model, enrolment.fitter_of(model), job)
    people = only(windows.part(split), (*seen, name))
    return np.mean([figures(model, program, cosine, job, *trial) for trial in trials(people)], axis=0)


def main():
    parser = parser_of(__doc__)
    parser.add_argument("data")
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    windows, table = windows_of(given.data), []
    header("Class", *FIGURES)
    for name in windows.classes:
        if "_TO_" not in name:  # a transition lasts about a window
            table.append(held_out(windows, name, given.split, given.seed))
            row(name, *spreads(table[-1:]))
    row("Mean", *spreads(table))


if __name__ == "__main__":
    main()
