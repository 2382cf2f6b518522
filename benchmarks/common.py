"""What the benchmarks share: their tables, and the windows, models and programs that several of them score.

Each of those is made once and kept in build/figures. Delete that folder to measure changed code.
"""

import argparse
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryFile

import numpy as np

from har_cli import artifacts, models
from har_cli.data.sources.catalogue import catalogue
from har_cli.data.windows import Windows
from har_cli.program import TaskProgram
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train

FOLDER = Path(__file__).parents[1] / "build" / "figures"
SETS = ("uci-har", "hapt", "motionsense", "shoulder", "wisdm", "dsads")
# The arguments of `train`.
SETTINGS = {
    "default": {},
    "tiny": {"options": {"size": "tiny"}},
    "large": {"options": {"size": "large"}},
    "no-unknown": {"head": {"unknown": 0}},
    "tiny-no-unknown": {"options": {"size": "tiny"}, "head": {"unknown": 0}},
    "any-mounting": {"mounting": "any"},
    "augmented-forest": {"model": "forest", "options": {"augment": 2}},
    **{name: {"model": name} for name in ("kan-dense", "tsetlin", "cnn", "lstm", "cnn-lstm", "transformer")},
    **{name: {"model": name} for name in ("knn", "svm", "forest")},
}


def parser_of(description, seeds=None):
    """With `seeds`, it takes --seeds, and that is the default."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    if seeds:
        parser.add_argument("--seeds", type=int, default=seeds)
    return parser


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def spread(shares):
    """The mean and the sample standard deviation, in percent."""
    percents = [100 * float(share) for share in shares]
    return f"{fmean(percents):.1f}" + (f" ± {stdev(percents):.1f}" if len(percents) > 1 else "")


def spreads(runs):
    """A cell for each figure, where each run gives the same figures."""
    return [spread(column) for column in zip(*runs, strict=True)]


def kept(path, stage):
    """The artifact at `path` in the folder. The stage makes it if it is not there yet."""
    if not (FOLDER / path).exists():
        stage(out=FOLDER / path)
    return artifacts.read(FOLDER / path)


def preprocessed(name, source=None, **options):
    """By default `name` is a data set of the catalogue, which must have been fetched."""
    return kept(f"windows/{name}", partial(preprocess, source or name, **options))


def windows_of(name, source=None, **options):
    return Windows.load(preprocessed(name, source, **options)).select()


def model_of(data, setting="default", seed=0):
    stage = partial(train, preprocessed(data).path, seed=seed, threads=1, **SETTINGS[setting])
    return kept(f"models/{data}-{setting}-{seed}", stage)


def program_of(data, setting="default", seed=0):
    return kept(f"programs/{data}-{setting}-{seed}", partial(quantize, model_of(data, setting, seed).path))


def task_of(data, setting="default", seed=0):
    return TaskProgram.load(program_of(data, setting, seed))


def fitted(name, job, trainer=None):
    """A model for a job that `har train` cannot be given, such as one fold. By default it is the KAN."""

    def fit(out):
        model = (trainer or models.Trainer.of("kan")).fit(job).model
        with artifacts.create("model", out, listed=False) as draft:
            model.store(draft)

    return models.load(kept(f"models/{name}", fit))


def accuracy(program, windows):
    return np.mean(program.run(program.counts(windows.x)).argmax(axis=1) == windows.y)


def hapt_test_streams():
    """The raw recordings from which the windows of UCI-HAR's test people were cut."""
    hapt = catalogue()["hapt"]
    return [
        path
        for person in hapt.defaults.test_subjects
        for path in sorted(hapt.cached_at.glob(f"acc_exp*_user{int(person):02}.txt"))
    ]


def har(folder, *arguments, environment=None):
    """Run a command in a process of its own. Gives its JSON, its CPU seconds and its peak memory in MB."""
    command = [sys.executable, "-m", "har_cli", *map(str, arguments), "--json"]
    with TemporaryFile() as out:
        process = subprocess.Popen(command, cwd=folder, env=os.environ | (environment or {}), stdout=out)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"har {arguments[0]} failed.")
        out.seek(0)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return json.load(out), usage.ru_utime + usage.ru_stime, megabytes
