"""The native Tsetlin engine against pyTsetlinMachineParallel, at the paper's settings, in turns in one run.

python -m benchmarks.tsetlin_engines [--seeds 5] [--epochs 50] [--threads N]

It trains on UCI-HAR, and needs the extra `pytsetlin`. Both engines start from the same bits and get the same
threads. The library's windows are shuffled for it, outside the timing.
"""

import time

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from benchmarks.common import parser_of, preprocessed, spread
from har_cli.data.windows import Windows
from har_cli.models import Job
from har_cli.models.options import parse_options
from har_cli.models.tsetlin import packing, pytsetlin
from har_cli.models.tsetlin.booleanizer import Booleanizer
from har_cli.models.tsetlin.model import Tsetlin


def timed(work, *arguments, repeats=1):
    """The result, and the least [wall, CPU] seconds."""
    times = []
    for _ in range(repeats):
        started = np.array([time.perf_counter(), time.process_time()])
        result = work(*arguments)
        times.append([time.perf_counter(), time.process_time()] - started)
    return result, np.min(times, axis=0)


def library_sums(library, images, threshold):
    """The library's class sums, from the clause outputs that its own C computes."""
    fired = library.transform(images, inverted=False).reshape(len(images), library.number_of_classes, -1)
    return (fired.astype(int) @ np.resize([1, -1], fired.shape[2])).clip(-threshold, threshold)


def main():
    parser = parser_of(__doc__, seeds=5)
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--threads", type=int, default=cpu_count())
    arguments = parser.parse_args()

    windows = Windows.load(preprocessed("uci-har"))
    train, val, test = map(windows.part, ("train", "val", "test"))
    options = parse_options("tsetlin", {"epochs": arguments.epochs}, "paper")
    booleanizer = Booleanizer.fit(train.x, windows.recipe, options)
    shape, patch, classes = booleanizer.shape, options.patch, windows.classes
    bits = booleanizer.encode(test.x)
    images = np.ascontiguousarray(pytsetlin.images(bits, shape))
    Tsetlin.fit(Job(val, val), options.model_copy(update={"epochs": 1}))  # loads the compiled kernels

    seconds, accuracy, differing = [], [], 0
    for seed in range(arguments.seeds):
        fit, native_fit = timed(Tsetlin.fit, Job(train, val, seed, arguments.threads, booleanizer), options)
        library = pytsetlin.machine(patch, options)
        shuffled = train.take(np.random.default_rng(seed).permutation(len(train)))
        x = np.ascontiguousarray(pytsetlin.images(booleanizer.encode(shuffled.x), shape))
        with threadpool_limits(arguments.threads, user_api="openmp"):
            _, library_fit = timed(library.fit, x, shuffled.y, options.epochs)
            labels, library_predict = timed(library.predict, images)
            expected = library_sums(library, images, options.threshold)
        found = pytsetlin.read_state(library.get_state(), list(range(len(classes))), shape, patch)
        clauses = packing.operator(*found, len(classes), shape.steps - patch + 1, options.threshold)
        sums, native_predict = timed(Tsetlin(booleanizer, clauses, classes).class_sums, bits, repeats=3)
        differing += ((sums != expected).any(axis=1) | (sums.argmax(axis=1) != labels)).sum()
        seconds.append([[native_fit, library_fit], [native_predict, library_predict]])
        accuracy.append(
            [np.mean(said == test.y) for said in (fit.model.class_sums(bits).argmax(axis=1), labels)]
        )
        print(
            f"seed {seed}, native then library: accuracy", np.round(accuracy[-1], 4), f"; {differing} differ"
        )
        for task, pair in zip(("training", "prediction"), np.round(seconds[-1], 3).tolist(), strict=True):
            print(f"  {task}, [wall, CPU] seconds: {pair}", flush=True)

    print(f"{arguments.threads} threads, {options.epochs} epochs, {len(train):,} and {len(test):,} windows")
    for task, (ours, theirs) in zip(("training", "prediction"), np.mean(seconds, axis=0), strict=True):
        for clock, a, b in zip(("wall", "CPU"), ours, theirs, strict=True):
            print(f"{task}, {clock}: native {a:.3f} s, library {b:.2f} s, {b / a:.1f} times")
    for engine, values in zip(("native", "library"), np.transpose(accuracy), strict=True):
        print(f"{engine} test accuracy: {spread(values)}")
    print(f"windows whose class sums or label differ from the library's: {differing}")


if __name__ == "__main__":
    main()
