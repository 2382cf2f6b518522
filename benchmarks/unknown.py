"""`unknown`, confidence and steadying, in the default integer programs on test people.

python -m benchmarks.unknown [--seeds N]

It first scores each data set's own windows, and then gives the `shoulder` model motion that it never saw.
"""

from dataclasses import replace

import numpy as np

from benchmarks.common import SETS, accuracy, fitted, header, parser_of, row, spreads, task_of, windows_of
from har_cli import metrics
from har_cli.data.settings import Settings
from har_cli.models.lowering import lower
from har_cli.stages.background import conformed
from har_cli.stages.everyday import read_everyday
from har_cli.stages.loading import find_input
from har_cli.stages.train import job_for

TEST = 2
NURSES = (4, 3, 4)  # how many of them train, validate and test


def as_streams(program, windows, wearer=None):
    """Steadied labels and confidence, with each recording's windows taken as one stream's."""
    decider, labels, confidence = program.decider, np.empty(len(windows), int), np.empty(len(windows))
    for recording in np.unique(windows.recording):
        places = np.flatnonzero(windows.recording == recording)
        places = places[windows.start[places].argsort()]
        values = program.trace(program.counts(windows.x[places]))
        state = decider.initial_state() | ({} if wearer is None else {"wearer": wearer})
        outputs = decider.decide(state, *(values[name] for name in decider.inputs))[1]
        labels[places], confidence[places] = outputs["label"], outputs["confidence"] / 100
    return labels, confidence


def known(program, test):
    """The share of `unknown`, the calibration error and the share of right answers: alone, then steadied."""
    figures = []
    for labels, confidence in (program.answers(program.counts(test.x))[1:], as_streams(program, test)):
        scores = metrics.of_answers(test.y, labels, confidence, program.label_names)
        figures += [scores["unknown_share"], scores["calibration_error"], np.mean(labels == test.y)]
    return figures


def accepted(program, background):
    """The share of a background's windows that get a class: one by one, and in a stream."""
    alone, steadied = [], []
    for samples in background.stretches():
        counts = program.units.counts(samples)
        alone.append(program.answers(program.windows(counts)).labels)
        steadied.append(program.stream_counts(counts).labels)
    return [np.mean(np.concatenate(labels) < len(program.classes)) for labels in (alone, steadied)]


def far_off(title, programs, exercises, everyday):
    runs = []
    for program in programs:
        rejected = program.answers(program.counts(exercises.x)).labels == len(program.classes)
        runs.append([*accepted(program, everyday), accuracy(program, exercises), rejected.mean()])
    row(title, f"{everyday.hours:.1f}", *spreads(runs))


def nurses(seeds):
    """The nurses' sensor has no gyroscope, so these models read the accelerometer alone."""
    both = windows_of("shoulder-nurses", "shoulder", channels=["acc"], background="nurse-wrist")
    shifts = both.background.with_splits(np.repeat([0, 1, TEST], NURSES))
    for name, windows in (
        ("nurses", windows_of("shoulder").select(["acc"])),
        ("nurses-background", replace(both, background=shifts)),
    ):
        jobs = [job_for(windows, seed, threads=1) for seed in seeds]
        programs = [lower(fitted(f"shoulder-{name}-{job.seed}", job), job.train) for job in jobs]
        far_off(name, programs, windows.part("test"), shifts.part(TEST))


def watch(seeds):
    exercises, people = windows_of("shoulder").part("test"), windows_of("wisdm").part("test")
    everyday = conformed(read_everyday(find_input(["wisdm"]), Settings()), exercises.recipe)
    tested = [people.subjects[person] for person in np.unique(people.subject)]
    everyday = everyday.with_splits(np.where(np.isin(everyday.info.subjects, tested), TEST, 0))
    programs = [task_of("shoulder", seed=seed) for seed in seeds]
    far_off("wisdm's watch", programs, exercises, everyday.part(TEST))


def main():
    seeds = range(parser_of(__doc__, seeds=3).parse_args().seeds)
    figures = "`unknown`", "Calibration error", "Right"
    header("Data set", *figures, *(f"{figure}, steadied" for figure in figures))
    for data in SETS:
        test = windows_of(data).part("test")
        row(data, *spreads(known(task_of(data, seed=seed), test) for seed in seeds))
    header(
        "Motion", "Hours", "Called an exercise", "Steadied", "Accuracy on exercises", "`unknown` among them"
    )
    nurses(seeds)
    watch(seeds)


if __name__ == "__main__":
    main()
