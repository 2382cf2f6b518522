"""The streaming tables of docs/results.md. Fetch uci-har and hapt first; `parity` needs gcc.

python -m benchmarks.streaming train FOLDER    UCI-HAR, --unknown 0: accuracy; FOLDER gets the programs
python -m benchmarks.streaming costs FOLDER    modelled cycles, flash and RAM of the first seed's library
python -m benchmarks.streaming parity FOLDER   every schedule against the host, on hapt's streams and on a day
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.cores import BUILDS, measure
from benchmarks.kan_results import row, spread
from har_cli import artifacts, files, models
from har_cli.artifacts.kinds import ProgramInfo, ProgramTask
from har_cli.data.windows import Windows
from har_cli.export.model import write_model
from har_cli.export.standalone import library_size
from har_cli.models.lowering import lower
from har_cli.operators.window import Window
from har_cli.program import Program, TaskProgram
from har_cli.stages.preprocess import preprocess
from har_cli.stages.train import job_for

SIZES = ("small", "tiny")
STRIDES = (64, 16)


def train(folder, seeds):
    with files.scratch() as scratch:
        windows = Windows.load(preprocess("uci-har", out=scratch / "windows").artifact).select()
        test = windows.part("test")
        for size in SIZES:
            scores = []
            for seed in range(seeds):
                job = job_for(windows, seed, threads=1)
                task = lower(
                    models.Trainer.of("kan", {"size": size}, {"unknown": 0}).fit(job).model, job.train
                )
                scores.append(float(np.mean(task.run(task.counts(test.x)).argmax(axis=1) == test.y)))
                with artifacts.create("program", folder / f"{size}-{seed}") as draft:
                    task.save(draft)
                    draft.info = ProgramInfo(tasks=[ProgramTask(recipe=task.recipe, classes=task.classes)])
                row(size, f"seed {seed}", spread(scores[-1:]))
            row(size, "all seeds", spread(scores))


def at_stride(folder, size, stride):
    """Both strides have the same network, so the first seed's program serves for each."""
    task = TaskProgram.load(artifacts.read(folder / f"{size}-0"))
    operators = [replace(op, stride=stride) if isinstance(op, Window) else op for op in task.operators]
    return replace(task, recipe=task.recipe.model_copy(update={"stride": stride}), operators=tuple(operators))


def costs(folder, seeds):
    row("Size", "Stride", "Cycles a second", "Longest push", "`classify`", "Flash", "RAM")
    for size in SIZES:
        for stride in STRIDES:
            task = at_stride(folder, size, stride)
            with files.scratch() as library:
                flash, ram, _ = library_size(library, write_model(Program((task,)), library, "fused"))
            row(size, stride, *(f"{cost:,.0f}" for cost in (*measure(task, "fused", BUILDS[0]), flash, ram)))


if __name__ == "__main__":
    tables = {"train": train, "costs": costs}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    tables[arguments.table](arguments.folder, arguments.seeds)
