"""The tables of docs/results.md. Fetch the data sets first.

python -m benchmarks.kan_results device small large dense pruned qat   UCI-HAR, through to the virtual board
python -m benchmarks.kan_results folds small large                     MotionSense, five folds by person
python -m benchmarks.kan_results sets small large forest               every other data set
"""

import argparse
from contextlib import chdir
from dataclasses import replace
from statistics import mean, stdev
from tempfile import TemporaryDirectory

import numpy as np

from har_cli import models
from har_cli.data.windows import Windows
from har_cli.models.lowering import lower
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.train import job_for, score_splits, train

# name: family, its options, those of quantize
SETTINGS = {
    "small": ("kan", {}, {}),
    "tiny": ("kan", {"size": "tiny"}, {}),
    "large": ("kan", {"size": "large"}, {}),
    "dense": ("kan-dense", {}, {}),
    "pruned": ("kan", {}, {"prune": 0.25}),
    "qat": ("kan", {}, {"qat": True}),
    "forest": ("forest", {}, None),
    "augmented-forest": ("forest", {"augment": 2}, None),
}


def spread(values):
    return f"{100 * mean(values):.2f}" + (f" ± {100 * stdev(values):.2f}" if len(values) > 1 else "")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def device(names, seeds, sets):
    windows, trained = preprocess("uci-har").artifact.path, {}
    row("Model", "Float", "Integer", "Kernels", "Cycles", "ms", "µJ", "Flash", "RAM", "Mismatches")
    for name in names:
        family, options, lowering = SETTINGS[name]
        floats, runs = [], {"fused": [], "cmsis-nn": []}
        for seed in range(seeds):
            if (key := (family, str(options), seed)) not in trained:
                trained[key] = train(windows, model=family, options=options, seed=seed)
            floats.append(trained[key].test["accuracy"])
            program = quantize(trained[key].artifact.path, seed=seed, **lowering).artifact.path
            for kernels, figures in runs.items():
                figures.append(bench(export(program, kernels=kernels).artifact.path).figures)
        for kernels, figures in runs.items():
            costs = ("cycles_max", "latency_ms", "energy_uj", "flash_bytes", "ram_bytes")
            worst = [max(getattr(run, cost) for run in figures) for cost in costs]
            shown = [
                f"{value:,.{2 * (cost == 'latency_ms')}f}" for cost, value in zip(costs, worst, strict=True)
            ]
            accuracy = spread([run.accuracy for run in figures])
            row(name, spread(floats), accuracy, kernels, *shown, sum(run.mismatches for run in figures))


def kan_program(windows, seed, options=None):
    job = job_for(windows, seed, threads=1)
    return lower(models.Trainer.of("kan", options).fit(job).model, job.train)


def macro_f1(windows, name, seed):
    """On the test people; of the integer program where the family has one."""
    kind, options, lowering = SETTINGS[name]
    job = job_for(windows, seed, threads=1)
    model = models.Trainer.of(kind, options).fit(job).model
    if lowering is None:
        return score_splits(windows, model)["test"]["macro_f1"]
    program = lower(model, job.train)
    return score_splits(windows, program)["test"]["macro_f1"]


def folds(names, seeds, sets):
    """Person i tests in fold i mod 5, and every eighth of the others validates. The seed is the fold."""
    windows = Windows.load(preprocess("motionsense").artifact).select()
    people = np.unique(windows.subject)
    for name in names:
        scores = []
        for fold in range(5):
            test = people[fold::5]
            val = np.setdiff1d(people, test)[1::8]
            split = 2 * np.isin(windows.subject, test) + np.isin(windows.subject, val)
            scores.append(macro_f1(replace(windows, split=split.astype(np.int8)), name, fold))
        row(name, spread(scores))


def other_sets(names, seeds, sets):
    row("Data set", *names)
    for data_set in sets:
        windows = Windows.load(preprocess(data_set).artifact).select()
        row(data_set, *(spread([macro_f1(windows, name, seed) for seed in range(seeds)]) for name in names))


if __name__ == "__main__":
    tables = {"device": device, "folds": folds, "sets": other_sets}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("models", nargs="+", choices=SETTINGS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sets", nargs="+", default=["shoulder", "hapt", "wisdm", "dsads"])
    parser.add_argument("--level", choices=["patch", "window"], default="patch", help="As in har train.")
    arguments = parser.parse_args()
    for family, options, _ in SETTINGS.values():
        if family == "kan":
            options["level"] = arguments.level
    with TemporaryDirectory() as folder, chdir(folder):
        tables[arguments.table](arguments.models, arguments.seeds, arguments.sets)
