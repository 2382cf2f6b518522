"""The kan against its peers on UCI-HAR, from raw window to class, in one run on the virtual board.

pip install emlearn && python -m benchmarks.peers --seeds 3

emlearn's forest gets integer features written for this core (peer_forest.h), our assembly mean, our
augmentation, and the settings that do best on the validation people. Every entrant is built with each
compiler at hand, keeps the quicker image, and must answer test windows as the host does.
"""

import copy
import shutil
from itertools import product
from pathlib import Path

import emlearn
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from benchmarks.common import accuracy, header, parser_of, row, spread, task_of, windows_of
from har_cli.device.simulate import time_program
from har_cli.models.augment import Augmenter
from har_cli.models.options.networks import Variation
from har_cli.operators import INPUT
from har_cli.operators.base import WindowOperator, c_loop
from har_cli.operators.mean import Mean
from har_cli.program import TaskProgram
from har_cli.program.scales import input_units
from har_cli.program.task import complete
from har_cli.stages.train import job_for
from har_cli.targets import ImageOptions

FEATURES_C = Path(__file__).resolve().with_name("peer_forest.h")
TOOLCHAINS = ["zig", "gcc"] if shutil.which("arm-none-eabi-gcc") else ["zig"]
TREES, LEAVES = (5, 10, 20, 40, 80), (25, 50, 100, 200)
# At about 11 bytes a fork: an image of some 16 kB, as the small kan may have, and the 256 kB budget.
MOST_FORKS = {"small": 1000, "large": 20_000}
NETWORKS = (("cnn", "cmsis-nn"), ("cnn", "fused"), ("default", "fused"), ("tiny", "fused"))


def log(value):
    whole = np.frexp(value + 1)[1].astype(np.int64) - 1
    return 16 * (whole - 1) + ((value + 1) << 4 >> whole)


def ratio(total, log_size):
    return np.where(total < 0, -1, 1) * np.maximum(256 + log(np.abs(total)) - log_size, 0)


class Features(WindowOperator):
    """peer_forest.h in NumPy."""

    def run(self, x, means):
        motion = x.astype(np.int64) - means
        d = sums = motion.clip(-32768, 32767)
        energy = log((d * d).sum(axis=1))
        parts = [means[:, 0], d.min(axis=1).clip(max=0), d.max(axis=1).clip(min=0), energy]
        parts.append(ratio((d * d * d).sum(axis=1), 3 * energy // 2))
        for _ in range(4):
            detail = (sums[:, 1::2] - sums[:, ::2]).clip(-32768, 32767)
            parts.append(log((detail * detail).sum(axis=1)) - energy)
            sums = (sums[:, 1::2] + sums[:, ::2]) >> 1
        following = np.roll(np.arange(x.shape[2]).reshape(-1, 3), -1, axis=1).ravel()
        parts.append(
            ratio((motion * motion[..., following]).sum(axis=1), (energy + energy[:, following]) // 2)
        )
        return np.stack(parts, axis=2).reshape(len(x), 1, -1).astype(np.int16)

    def emit(self, code):
        _, time, channels = code.tensors[INPUT]
        code.define(FEATURES_C.read_text(encoding="utf-8"), 0)
        pointers = ", ".join(code.pointers(self))
        code.step(self.name, "", f"peer_features({pointers}, {time}, {channels});")


class Trees(WindowOperator):
    """The majority's class scores 1."""

    source: str  # emlearn's C
    forest: RandomForestClassifier

    def parameters(self):
        return {"name": self.name, "source": self.source}

    def run(self, features):
        winner = votes(self.forest, features[:, 0])[-1].argmax(axis=1)
        return np.eye(self.forest.n_classes_, dtype=np.int32)[winner, None]

    def emit(self, code):
        code.define(f'#pragma GCC diagnostic ignored "-Wunused-parameter"\n{self.source}', 0)
        (x, y), forest = code.pointers(self), self.forest
        predict = f"const int32_t winner = peer_predict({x}, {forest.n_features_in_});"
        code.step(self.name, "", predict, c_loop(forest.n_classes_, f"({y})[i] = i == winner;"))


def votes(forest, features):
    """[trees so far, window, class]."""
    said = np.array([tree.predict(features) for tree in forest.estimators_], int)
    return np.eye(forest.n_classes_, dtype=np.int32)[said].cumsum(axis=0)


class Forests:
    def __init__(self, job):
        self.job, recipe = job, job.train.recipe
        self.units = input_units(recipe, job.train.x, {})
        self.front = self.program(Mean("mean", (INPUT,)), Features("features", (INPUT, "mean")))
        augment = Augmenter(job.train, Variation())
        rng = np.random.default_rng(0)
        self.sets = [self.features(x) for x in (job.train.x, *(augment(rng) for _ in range(2)))]

    def program(self, *operators):
        recipe = self.job.train.recipe
        return TaskProgram(recipe, self.job.train.classes, self.units, complete(recipe, operators))

    def features(self, x):
        return self.front.trace(self.front.counts(x))["features"][:, 0]

    def grow(self, kind, copies, leaves, trees, seed):
        forest = kind(trees, max_leaf_nodes=leaves, random_state=seed)
        return forest.fit(np.concatenate(self.sets[:copies]), np.tile(self.job.train.y, copies))

    def tried(self):
        """Each setting's validation accuracy. A smaller forest is the first trees of a larger."""
        val, found = self.features(self.job.val.x), {}
        for setting in product((RandomForestClassifier, ExtraTreesClassifier), (1, 3), LEAVES):
            tally = votes(self.grow(*setting, max(TREES), seed=0), val)
            found |= {(*setting, n): np.mean(tally[n - 1].argmax(axis=1) == self.job.val.y) for n in TREES}
        return found

    def deployed(self, setting, seed):
        forest = self.grow(*setting, seed)
        # emlearn tests x < t with t cut to an integer, where scikit-learn tests x <= t.
        whole = copy.deepcopy(forest)
        for tree in whole.estimators_:
            tree.tree_.threshold[:] = np.floor(tree.tree_.threshold) + 1
        source = emlearn.convert(whole, method="inline", dtype="int16_t").save("peer", include_proba=False)
        return self.program(*self.front.window_operators, Trees("trees", ("features",), source, forest))


def report(label, programs, kernels, test):
    """Accuracy over the seeds, and the first seed's costs."""
    counts = programs[0].counts(test.x)
    images = [ImageOptions(kernels=kernels, toolchain=toolchain) for toolchain in TOOLCHAINS]
    quickest = min(
        images, key=lambda image: time_program(programs[0], counts[::100], image).figures.cycles_mean
    )
    timed = time_program(programs[0], counts, quickest)
    cycles, latency, built = timed.figures.cycles_mean, timed.figures.latency_ms, timed.firmware
    scores = spread(accuracy(program, test) for program in programs)
    sizes = (f"{size / 1024:.1f}" for size in (built.flash_bytes, built.ram_bytes))
    row(label, scores, f"{cycles:,.0f}", f"{latency:.2f}", *sizes, quickest.toolchain)


def main():
    seeds = range(parser_of(__doc__, seeds=3).parse_args().seeds)
    windows = windows_of("uci-har")
    test = windows.part("test")
    header("Model", "Accuracy", "Cycles", "Latency, ms", "Flash, kB", "RAM, kB", "Compiler")

    forests = Forests(job_for(windows, 0))
    tried = forests.tried()
    for limit, forks in MOST_FORKS.items():
        setting = max((one for one in tried if (one[2] - 1) * one[3] <= forks), key=tried.get)
        kind, copies, leaves, trees = setting
        how = f"{trees} {'extra trees' if kind is ExtraTreesClassifier else 'trees'}, {leaves} leaves"
        if copies > 1:
            how += ", augmented"
        report(
            f"emlearn, {limit}: {how}",
            [forests.deployed(setting, seed) for seed in seeds],
            "fused",
            test,
        )

    for setting, kernels in NETWORKS:
        programs = [task_of("uci-har", setting, seed) for seed in seeds]
        report(f"{setting}, {kernels}", programs, kernels, test)


if __name__ == "__main__":
    main()
