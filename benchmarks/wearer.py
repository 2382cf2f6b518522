"""What an integer program gains from 8 s a class of its wearer, and loses to a wrong lesson.

python -m benchmarks.wearer [--seeds N]

Each test person teaches from their first recordings of each class, and is scored on their other recordings.
With seed n, the model of one person is trained on the nth training person.
"""

from dataclasses import replace

import numpy as np

from benchmarks.common import fitted, header, model_of, parser_of, row, spreads, windows_of
from benchmarks.unknown import as_streams
from har_cli import models
from har_cli.models.lowering import lower
from har_cli.stages.train import job_for

SETS = ("hapt", "motionsense", "shoulder")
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
        rows.append([before.mean(), after.mean(), *shown, lost])
    return np.mean(rows, axis=0)


def of_one_person(windows, seed):
    train = windows.part("train")
    job = models.Job(train.take(train.subject == np.unique(train.subject)[seed]), None, seed, threads=1)
    return fitted(f"{windows.name}-one-person-{seed}", job), job


def of_many_people(windows, seed):
    return models.load(model_of(windows.name, seed=seed)), job_for(windows, seed)


def main():
    seeds = range(parser_of(__doc__, seeds=3).parse_args().seeds)
    figures = "Choice before", "After", "Answers before", "After", "Lost to a wrong lesson"
    header("Trained on", "Data set", *figures)
    for people, trained in (("one", of_one_person), ("many", of_many_people)):
        table = []
        for data in SETS:
            windows = windows_of(data)
            table.append([gains(*trained(windows, seed), windows.part("test")) for seed in seeds])
            row(people, data, *spreads(table[-1]))
        row(people, "Mean", *spreads(np.mean(table, axis=0)))


if __name__ == "__main__":
    main()
