"""The streaming tables of docs/results.md. Fetch uci-har and hapt first; `parity` needs gcc.

python -m benchmarks.streaming train FOLDER    UCI-HAR, --unknown 0: accuracy; FOLDER gets the programs
python -m benchmarks.streaming costs FOLDER    modelled cycles, flash and RAM of the first seed's library
python -m benchmarks.streaming parity FOLDER   every schedule against the host, on hapt's streams and on a day
"""

import argparse
import subprocess
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.cores import BUILDS, measure
from benchmarks.kan_results import row, spread
from har_cli import artifacts, files, models
from har_cli.artifacts.kinds import ProgramInfo, ProgramTask
from har_cli.data.conform import read_for
from har_cli.data.sources.catalogue import catalogue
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
DAY = 24 * 3600 * 50  # samples

# Writes the scores of one stretch three times: from single samples, from blocks, and from `classify`.
MAIN = """
#include <stdio.h>
#include "har_model.h"
static int16_t samples[24 * 3600 * 50][HAR_SENSOR_CHANNELS];
static int32_t scores[HAR_CLASSES];
static void show(int label) { if (label != HAR_PENDING) fwrite(scores, sizeof scores, 1, stdout); }
int main(void)
{
    const size_t count = fread(samples, sizeof samples[0], sizeof samples / sizeof samples[0], stdin);
    har_stream_t stream;
    har_stream_init(&stream);
    for (size_t i = 0; i < count; i++) show(har_stream_push(&stream, samples[i], scores));
    har_stream_init(&stream);
    for (size_t i = 0, taken; i < count; i += taken) {
        show(har_stream_push_block(&stream, samples[i], count - i < 25 ? count - i : 25, &taken, scores));
    }
    for (size_t i = 0; i + HAR_WINDOW <= count; i += HAR_STRIDE) show(har_classify(samples[i], scores));
    return 0;
}
"""


def train(folder, seeds):
    """A program that is already in the folder is scored, and not trained again."""
    with files.scratch() as scratch:
        windows = Windows.load(preprocess("uci-har", out=scratch / "windows").artifact).select()
        test, scores = windows.part("test"), {size: [] for size in SIZES}
        for seed, size in product(range(seeds), SIZES):
            if not (path := folder / f"{size}-{seed}").exists():
                job = job_for(windows, seed, threads=1)
                model = models.Trainer.of("kan", {"size": size}, {"unknown": 0}).fit(job).model
                with artifacts.create("program", path) as draft:
                    lower(model, job.train).save(draft)
                    draft.info = ProgramInfo(tasks=[ProgramTask(recipe=model.recipe, classes=model.classes)])
            task = TaskProgram.load(artifacts.read(path))
            scores[size].append(float(np.mean(task.run(task.counts(test.x)).argmax(axis=1) == test.y)))
            row(size, f"{seed + 1} seeds", spread(scores[size]))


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


def parity(folder, seeds):
    """The C runs on this computer, so it is the plain C. benchmarks.device_streams runs the assembly."""
    task, hapt = at_stride(folder, "small", 64), catalogue()["hapt"]
    streams = [
        task.units.counts(stretch.samples)
        for person in hapt.defaults.test_subjects
        for path in sorted(hapt.cached_at.glob(f"acc_exp*_user{int(person):02}.txt"))
        for stretch in read_for(path, task.recipe)
    ]
    day = np.resize(np.concatenate(streams), (DAY, len(task.units.scale)))
    signals = {f"{len(streams)} streams": streams, "a day": [day]}
    expected = {name: [task.stream_counts(each).scores for each in signals[name]] for name in signals}
    row("Kernels", "Signal", "Windows", "Wrong by samples, blocks and `classify`")
    for kernels in ("fused", "cmsis-nn"):
        with files.scratch() as library:
            write_model(Program((task,)), library, kernels)
            (library / "main.c").write_text(MAIN)
            flags = "-O2", "-Iinclude", "-Iruntime", "-Icmsis-nn/Include"
            subprocess.run(["gcc", *flags, *library.rglob("*.c"), "-o", "run"], cwd=library, check=True)
            for name, stretches in signals.items():
                wrong = 0
                for samples, scores in zip(stretches, expected[name], strict=True):
                    output = subprocess.check_output([library / "run"], input=samples.tobytes())
                    given = np.frombuffer(output, np.int32).reshape(3, *scores.shape)
                    wrong += (given != scores).any(axis=2).sum(axis=1)
                row(kernels, name, sum(map(len, expected[name])), wrong)


if __name__ == "__main__":
    tables = {"train": train, "costs": costs, "parity": parity}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    tables[arguments.table](arguments.folder, arguments.seeds)
