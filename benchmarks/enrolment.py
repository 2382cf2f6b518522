"""A class that the model never saw, taught on the chip or enrolled in the model; and `unknown` before that.

    python -m benchmarks.enrolment WINDOWS FOLDER [--split val] [--seeds N] [--epochs N] [--cosine]

Each class that people keep up is held out in turn, and learned from five windows of one recording of a
person. That person's other recordings are scored, in integers. Models are kept in FOLDER, and reused.
"""

import numpy as np

from benchmarks.unknown import as_streams, show, trained
from benchmarks.wearer import labels_for, taught
from benchmarks.zero_shot import head_cost, parser_of
from har_cli import artifacts
from har_cli.data.windows import Windows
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


def figures(model, program, cosine, job, shots, others, strictness):
    """`cosine` is the model under a cosine head, whose space is used again, or None."""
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
    if cosine is None:
        return found
    fitter, _ = enrolment.with_examples(enrolment.fitter_of(model), others.classes[-1], shots, strictness)
    enrolled = lower(enrolment.refitted(cosine, fitter, job), job.train)
    chosen = [each.run(each.counts(others.x)).argmax(axis=1) for each in (program, enrolled)]
    return [*found, *recall_and_loss(*chosen, classes)]


def by_class(windows, seed, given):
    rows = []
    for name in (name for name in windows.classes if "_TO_" not in name):  # a transition lasts about a window
        seen = tuple(other for other in windows.classes if other != name)
        job, options = job_for(only(windows, seen), seed), {"epochs": given.epochs} if given.epochs else None
        model = trained(given.folder / f"{windows.name}-{name}-{seed}-{given.epochs}", job, options)
        program = lower(model, job.train)
        cosine = enrolment.refitted(model, enrolment.fitter_of(model), job) if given.cosine else None
        people = only(windows.part(given.split), (*seen, name))
        found = [figures(model, program, cosine, job, *trial, given.strictness) for trial in trials(people)]
        show(f"  {name}", FIGURES, [np.mean(found, axis=0)])
        if given.cost and not seed and not rows:
            fitter, _ = enrolment.with_examples(enrolment.fitter_of(model), name, next(trials(people))[0])
            head_cost(enrolment.refitted(model, fitter, job), job.train)
        rows += found
    return np.mean(rows, axis=0)


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--strictness", type=float)
    parser.add_argument("--epochs", type=int, help="In place of the default.")
    parser.add_argument("--cost", action="store_true", help="Run the first enrolled model's firmware too.")
    parser.add_argument("--cosine", action="store_true", help="Enrol the class in the model too.")
    given = parser.parse_args()
    windows = Windows.load(artifacts.read(given.windows)).select()
    show(windows.name, FIGURES, [by_class(windows, seed, given) for seed in range(given.seeds)])


if __name__ == "__main__":
    main()
