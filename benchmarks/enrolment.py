"""Enrolment and `unknown`, against classes that a plain `har train` never saw. It prints docs/zero-shot.md's
figures.

    python -m benchmarks.enrolment WINDOWS FOLDER [--split val] [--seeds N]

Each class that people keep up is held out in turn; postural transitions, which last about a window, are held
out together and are not enrolled. Models are kept in FOLDER, and reused.
"""

import numpy as np

from benchmarks.zero_shot import head_cost, parser_of
from har_cli import artifacts, models
from har_cli.data.windows import Windows
from har_cli.models import enrolment
from har_cli.models.base import only
from har_cli.models.lowering import lower
from har_cli.stages.train import job_for
from har_cli.zeroshot.evaluation import auroc

SHOTS, RATE = 5, 0.05


def trained(windows, folder, seed):
    if not folder.exists():
        model = models.Trainer.of("kan").fit(job_for(windows, seed)).model
        with artifacts.create("model", folder, listed=False) as draft:
            model.store(draft)
    return models.load(artifacts.read(folder))


def held_out(windows, folder, seed):
    """Each group of hidden classes, the model without them, and its job."""
    transitions = [name for name in windows.classes if "_TO_" in name]
    groups = [[name] for name in windows.classes if name not in transitions]
    if transitions:
        groups.append(transitions)
    for group in groups:
        seen = only(windows, [name for name in windows.classes if name not in group])
        yield group, trained(seen, folder / f"{windows.name}-{group[0]}-{seed}", seed), job_for(seen, seed)


def answers(model, job, x, integer):
    if not integer:
        return model.scores(x)
    program = lower(model, job.train)
    return program.run(program.counts(x))


def trials(people, name):
    """For each person: five windows spread over their first recording of it, and their other recordings."""
    for person in np.unique(people.subject):
        theirs = people.take(people.subject == person)
        new = theirs.y == theirs.classes.index(name)
        first = theirs.recording == theirs.recording[new][0]
        shots = np.flatnonzero(new & first)
        if (new & ~first).any():
            yield theirs.x[shots[np.linspace(0, len(shots) - 1, SHOTS).astype(int)]], theirs.take(~first)


def enrol(model, known, job, shots, others, name, strictness):
    """Recall in float and in integers, and the points that the old classes lose."""
    enrolled = enrolment.refitted(
        known, enrolment.with_examples(enrolment.fitter_of(model), name, shots, strictness)[0], job
    )
    truth = np.array(others.classes)[others.y]
    before, after, exact = (
        np.array(m.classes)[answers(m, job, others.x, integer).argmax(axis=1)] == truth
        for m, integer in ((model, False), (enrolled, False), (enrolled, True))
    )
    new = truth == name
    return after[new].mean(), exact[new].mean(), before[~new].mean() - after[~new].mean()


def by_class(windows, seed, given):
    people, rejections, enrolments = windows.part(given.split), [], []
    truth = np.array(people.classes)[people.y]
    print(f"{'Held out':20} AUROC integer caught false | recall integer  loss")
    for group, model, job in held_out(windows, given.folder, seed):
        known = enrolment.refitted(model, enrolment.fitter_of(model).deciding(unknown=RATE), job)
        scores = [answers(known, job, people.x, integer) for integer in (False, True)]
        margins, old = [s[:, :-1].max(axis=1) - s[:, -1] for s in scores], ~np.isin(truth, group)
        for name in group:
            areas = [auroc(margin[old], margin[truth == name]) for margin in margins]
            rejections.append([*areas, np.mean(margins[0][truth == name] < 0), np.mean(margins[0][old] < 0)])
            print("{:20} {:.3f}   {:.3f} {:6.1%} {:5.1%}".format(name, *rejections[-1]), end=" | ")
            if len(group) == 1:
                enrolments.append(
                    [
                        enrol(model, known, job, *trial, name, given.strictness)
                        for trial in trials(people, name)
                    ]
                )
                print("{:6.1%}  {:6.1%} {:5.1%}".format(*np.mean(enrolments[-1], axis=0)), end="")
            print(flush=True)
    if given.cost and not seed:
        group, model, job = next(held_out(windows, given.folder, seed))
        fitter = enrolment.with_examples(
            enrolment.fitter_of(model), group[0], next(trials(people, group[0]))[0]
        )[0]
        head_cost(enrolment.refitted(model, fitter.deciding(unknown=RATE), job), job.train)
    return [*np.mean(rejections, axis=0), *np.concatenate(enrolments).mean(axis=0)]


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--strictness", type=float)
    parser.add_argument("--cost", action="store_true", help="Run the first class's firmware too.")
    given = parser.parse_args()
    windows = Windows.load(artifacts.read(given.windows)).select()
    rows = np.array([by_class(windows, seed, given) for seed in range(given.seeds)])
    line = "{:20} {:.3f}   {:.3f} {:6.1%} {:5.1%} | {:6.1%}  {:6.1%} {:5.1%}"
    print(line.format("Mean", *rows.mean(axis=0)))
    if given.seeds > 1:
        print(line.format("± seeds", *rows.std(axis=0, ddof=1)))


if __name__ == "__main__":
    main()
