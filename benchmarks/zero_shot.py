"""Zero-shot accuracy by fold, in float and in integers, and the head's cost on the virtual board.

    python -m benchmarks.zero_shot WINDOWS FOLDER [--folds 5] [--seeds N] [--split val] [NAME=VALUE ...]

A seed's float figures are those of `har zsl-eval WINDOWS --folds 5`. NAME=VALUE are the head's options, such
as semantics=text. Models are kept in FOLDER, and reused.
"""

import argparse
from pathlib import Path

import numpy as np

from har_cli import artifacts, models
from har_cli.data.windows import Windows
from har_cli.device.simulate import time_program
from har_cli.models.lowering import lower
from har_cli.models.zero_shot import controls
from har_cli.operators.cosine import ONE
from har_cli.stages.train import job_for
from har_cli.targets import ImageOptions
from har_cli.zeroshot.evaluation import scored
from har_cli.zeroshot.folds import unseen_by_fold
from har_cli.zeroshot.text import TextEncoder

KEYS = ("zsl_accuracy", "seen_accuracy", "unseen_accuracy", "harmonic_mean", "unknown_auroc")
CONTROLS = ("chance", "shuffled_accuracy", "random_accuracy")
LINE = "{:8} {:6.1%} {:6.1%} {:6.1%} {:6.1%} {:6.3f} | {:6.1%} {:6.1%} | {:6.1%} {:8.1%} {:6.1%} | {:6.1%}"


def head_cost(model, train):
    """What the head adds to the plain model's image and cycles, with each set of kernels."""
    with_head = lower(model, train)
    plain, counts = (
        lower(model.under(model.trained_head), train),
        with_head.counts(train.x[:: len(train) // 8]),
    )
    for kernels in ("fused", "cmsis-nn"):
        options = ImageOptions(kernels=kernels)
        before, after = (time_program(program, counts, options).figures for program in (plain, with_head))
        old_steps = {step["name"] for step in before.operators}
        added = sum(step["cycles"] for step in after.operators if step["name"] not in old_steps)
        print(
            f"{kernels}: flash {after.flash_bytes - before.flash_bytes:+,} B, "
            f"RAM {after.ram_bytes - before.ram_bytes:+,} B, "
            f"cycles {after.cycles_max - before.cycles_max:+,} "
            f"on {before.cycles_max:,}; the head's own steps take {added:,.0f}"
        )


def by_fold(windows, seed, given):
    job, people = job_for(windows, seed), windows.part(given.split)
    encode, rows = TextEncoder(), []
    print("Fold       pure   seen unseen      H  AUROC | integer pure, H | chance shuffled random | best H")
    for fold, unseen in enumerate(unseen_by_fold(windows.classes, given.folds)):
        folder = given.folder / "-".join([windows.name, f"{fold}of{given.folds}", str(seed), *given.head])
        if not folder.exists():
            head = {**dict(item.split("=") for item in given.head), "unseen": unseen}
            fit = models.Trainer.of("kan", head=head).prepared(job.train, encode).fit(job)
            with artifacts.create("model", folder, listed=False) as draft:
                fit.model.store(draft)
        model = models.load(artifacts.read(folder))
        train = model.usable(windows).part("train")
        program = lower(model, train)
        floats, integers = (
            scored(scores, people, model.classes, unseen, model.decision.gamma)
            for scores in (model.scores(people.x), program.run(program.counts(people.x)) / ONE)
        )
        floats |= controls(model, train, people, seed)
        rows.append(
            [
                *map(floats.get, KEYS),
                integers["zsl_accuracy"],
                integers["harmonic_mean"],
                *map(floats.get, CONTROLS),
            ]
        )
        best = max(floats["curve"], key=lambda point: point["harmonic_mean"])
        rows[-1].append(best["harmonic_mean"])
        print(
            LINE.format(str(fold), *rows[-1]),
            f"at γ {best['gamma']:.3f}; in use {model.decision.gamma:.3f}",
            flush=True,
        )
    if given.cost and not seed:
        head_cost(model, train)
    return rows


def parser_of(description):
    """The arguments that this and the enrolment benchmark share."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("windows", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--split", default="test")
    return parser


def main():
    parser = parser_of(__doc__)
    parser.add_argument("head", nargs="*")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--cost", action="store_true", help="Build and run the last fold's firmware.")
    given = parser.parse_intermixed_args()
    windows = Windows.load(artifacts.read(given.windows)).select()
    rows = np.array([by_fold(windows, seed, given) for seed in range(given.seeds)])
    print(LINE.format("Mean", *rows.mean(axis=(0, 1))))
    print(LINE.format("± folds", *rows.mean(axis=0).std(axis=0, ddof=1)))
    if given.seeds > 1:
        print(LINE.format("± seeds", *rows.mean(axis=1).std(axis=0, ddof=1)))


if __name__ == "__main__":
    main()
