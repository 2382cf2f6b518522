"""What an integer program gains from 8 s a class of its wearer, and loses to a wrong lesson.

    python -m benchmarks.wearer FOLDER WINDOWS... [--seeds N] [--only one|many]

Each test person teaches from their first recordings of each class, and is scored on their other recordings.
With seed n, the model of one person is trained on the nth training person. Models are kept in FOLDER.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.unknown import as_streams, show, trained, windows_of
from har_cli.models import Job
from har_cli.models.lowering import lower
from har_cli.stages.train import job_for

SECONDS = 8


def taught(program, lessons):
    """A wearer who has been taught these pairs of windows and a label."""
    learner, wearer = program.learner, program.new_wearer()
    for x, label in lessons:
        values = program.trace(program.counts(x))
        for point in learner.points(*(values[name] for name in learner.inputs)):
            learner.teach(wearer, point, label)
    return wearer


def labels_for(program, wearer, x):
    """Window by window, with no steadying."""
    born = replace(program.learner, counts=np.array(wearer["counts"]), means=np.array(wearer["means"]))
    return replace(program, operators=(*program.operators[:-1], born)).answers(program.counts(x)).labels


def first_seconds(person):
    """Each class's lesson, never from its last recording; and the recordings that gave none."""
    lessons, used, recipe = [], [], person.recipe
    for label in np.unique(person.y):
        places = np.flatnonzero(person.y == label)
        places = places[person.recording[places] != person.recording[places[-1]]]
        follows = np.diff(person.start[places], prepend=-recipe.window) == recipe.stride
        seconds = np.where(follows, recipe.stride, recipe.window).cumsum() / recipe.rate_hz
        if len(places := places[seconds <= SECONDS]):
            lessons.append((person.x[places], label))
            used += [*person.recording[places]]
    return lessons, person.take(~np.isin(person.recording, used))


def gains(model, job, people):
    """Means over the people. The choice among the classes is that of the same program without `unknown`."""
    program = lower(model, job.train)
    chooser = lower(model.deciding(replace(model.decider, novelty={})), job.train)
    rows, rng = [], np.random.default_rng(0)
    for person in np.unique(people.subject):
        lessons, rest = first_seconds(people.take(people.subject == person))
        if len(lessons) < 2 or not len(rest):
            continue
        wearers = program.new_wearer(), taught(program, lessons)
        before, after = (labels_for(chooser, wearer, rest.x) == rest.y for wearer in wearers)
        shown = [np.mean(as_streams(program, rest, wearer)[0] == rest.y) for wearer in wearers]
        (x, _), (_, wrong) = (lessons[i] for i in rng.permutation(len(lessons))[:2])
        others = rest.y != wrong
        misled = labels_for(chooser, taught(program, [(x, wrong)]), rest.x) == rest.y
        lost = before[others].mean() - misled[others].mean()
        rows.append([before.mean(), after.mean(), after.mean() - before.mean(), *shown, lost])
    return np.mean(rows, axis=0)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("windows", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", choices=("one", "many"))
    given = parser.parse_args()
    for path in given.windows:
        windows = windows_of(path.parent, path.name)
        for kind in [given.only] if given.only else ["one", "many"]:
            rows = []
            for seed in range(given.seeds):
                job, name = job_for(windows, seed), f"{path.name}-{seed}"
                if kind == "one":
                    alone = job.train.take(job.train.subject == np.unique(job.train.subject)[seed])
                    job, name = Job(alone, None, seed), f"{name}-alone"
                rows.append(gains(trained(given.folder / name, job), job, windows.part("test")))
            names = "choice before", "after", "gain", "answers before", "after", "lost to a wrong lesson"
            show(f"{path.name}, trained on {kind}", names, rows)


if __name__ == "__main__":
    main()
