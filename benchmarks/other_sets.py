"""Macro-F1 on the test people of the other data sets: the KAN's integer program against float forests.

python -m benchmarks.other_sets [--seeds N]
python -m benchmarks.other_sets --folds       MotionSense, in five folds by person
"""

from dataclasses import replace

import numpy as np

from benchmarks.common import SETS, fitted, header, model_of, parser_of, program_of, row, spread, windows_of
from har_cli.models.lowering import lower
from har_cli.stages.train import job_for, score_splits

FOLDS = 5
# A forest does not deploy, so its float model is scored.
SCORED = {"default": program_of, "forest": model_of, "augmented-forest": model_of}


def macro_f1(data, setting, seeds):
    return spread(SCORED[setting](data, setting, seed).metrics["test"]["macro_f1"] for seed in range(seeds))


def fold_score(windows, fold):
    """Person i tests in fold i mod 5, and every eighth of the others validates. The seed is the fold."""
    people = np.unique(windows.subject)
    test = people[fold::FOLDS]
    val = np.setdiff1d(people, test)[1::8]
    split = 2 * np.isin(windows.subject, test) + np.isin(windows.subject, val)
    windows = replace(windows, split=split.astype(np.int8))
    job = job_for(windows, fold, threads=1)
    program = lower(fitted(f"{windows.name}-fold-{fold}", job), job.train)
    return score_splits(windows, program)["test"]["macro_f1"]


def main():
    parser = parser_of(__doc__, seeds=3)
    parser.add_argument("--folds", action="store_true")
    given = parser.parse_args()
    if given.folds:
        windows = windows_of("motionsense")
        print("motionsense:", spread(fold_score(windows, fold) for fold in range(FOLDS)))
        return
    header("Data set", "Test people", *SCORED)
    for data in SETS[1:]:
        people = len(np.unique(windows_of(data).part("test").subject))
        row(data, people, *(macro_f1(data, setting, given.seeds) for setting in SCORED))


if __name__ == "__main__":
    main()
