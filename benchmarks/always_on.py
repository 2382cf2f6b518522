"""An always-on `motionsense` recogniser against the default: accuracy, estimated current, and an hour asleep.

python -m benchmarks.always_on FOLDER [--seeds N]    (needs `motionsense`; FOLDER keeps the artifacts)
"""

import argparse
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np

from har_cli import artifacts
from har_cli.data.windows import Windows
from har_cli.device import live
from har_cli.device.link import Link, RecordingEnded
from har_cli.device.virtual.board import VirtualBoard
from har_cli.export.sensor import plan_live, sensor_of
from har_cli.operators import Tensor
from har_cli.program import TaskProgram
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.stages.predict import predict
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train

RATE_HZ, WINDOW, STRIDE = 12.5, 64, 32
TARGET_UA, TARGET_POINTS = 16, 3


def default_windows():
    return preprocess("motionsense").artifact


def filtered_windows():
    return preprocess("motionsense", channels=["acc"], rate=RATE_HZ, window=WINDOW, stride=STRIDE).artifact


def unfiltered_windows():
    """Every fourth sample, as from a sensor whose low-power mode has no filter against aliases."""
    cut = preprocess("motionsense", channels=["acc"], window=4 * WINDOW, stride=4 * STRIDE).artifact
    windows = Windows.load(cut)
    recipe = windows.recipe.model_copy(update={"rate_hz": RATE_HZ, "window": WINDOW, "stride": STRIDE})
    with artifacts.create("windows") as draft:
        replace(windows, x=windows.x[:, ::4].copy(), start=windows.start // 4, recipe=recipe).save(draft)
    return draft.artifact


SETTINGS = {"default": default_windows, "always-on": filtered_windows, "unfiltered": unfiltered_windows}


def trained(name, seeds):
    """A program that is already in the working folder is not trained again."""
    paths = [Path(f"{name}-{seed}") for seed in range(seeds)]
    for seed, path in enumerate(paths):
        if not path.exists():
            quantize(train(SETTINGS[name]().path, seed=seed).artifact.path, out=path)
    return [artifacts.read(path) for path in paths]


def an_hour(artifact, firmware, windows):
    program = TaskProgram.load(artifact)
    settings, conversion = plan_live(program, firmware.board, "x,y,z")
    g_per_count = sensor_of(firmware.board).ranges_g[settings.range_g].micro_per_count / 1e6
    g = np.resize(windows[:, :STRIDE], (int(3600 * RATE_HZ), 3))
    counts = np.pad(np.rint(g / g_per_count), ((0, 0), (3, 0))).astype(np.int16)

    board, seen = VirtualBoard(firmware, lambda rate_hz: counts * g_per_count), []
    link = Link(board)
    hello = link.hello()
    try:
        for answer in live.predictions(link, hello):
            seen.append(answer)
            if len(seen) % 100 == 0:
                assert board.is_asleep and link.hello() == hello
    except RecordingEnded:
        pass

    converted = conversion.push(conversion.initial_state(Tensor(counts.dtype, 1, 6)), counts[:, None])
    expected = program.stream_counts(converted[:, 0]).scores.tolist()
    differing = sum(list(answer.scores) != scores for answer, scores in zip(seen, expected, strict=True))
    rows = np.column_stack([np.arange(len(counts)) / RATE_HZ, counts[:, 3:] * g_per_count])
    np.savetxt("hour.csv", rows, "%.6f", ",", header="time (s),acc_x (g),acc_y (g),acc_z (g)", comments="")
    host = predict(artifact.path, "hour.csv").predictions
    same = sum(ours.label == theirs.label for ours, theirs in zip(seen, host, strict=False))
    print(
        f"An hour: {seen[-1].dropped} of {len(counts):,} samples dropped; "
        f"{len(seen) // 100} requests woke it, "
        f"with {link.retries} repeats; {differing} of {len(seen):,} answers differ from the host's scores; "
        f"{same:,} of `har predict`'s {len(host):,} have its label"
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    with chdir(given.folder):
        programs, accuracy, images = {}, {}, {}
        for name in SETTINGS:
            programs[name] = trained(name, given.seeds)
            scores = [100 * program.metrics["test"]["accuracy"] for program in programs[name]]
            accuracy[name] = np.mean(scores)
            images[name] = export(programs[name][0].path, kernels="fused", live=True).firmware
            figures = bench(limit=32).figures
            lost, current = accuracy["default"] - accuracy[name], figures.current_ua
            print(
                f"{name}: {accuracy[name]:.1f}% on the test people {np.round(scores, 1)}; an estimated "
                f"{current:.1f} µA, or {figures.battery_days:.0f} days; within {TARGET_POINTS} points: "
                f"{lost <= TARGET_POINTS}; at most {TARGET_UA} µA: {current <= TARGET_UA}"
            )
            parts = (f"{part['name']} {part['current_ua']:.2f}" for part in figures.current_parts)
            print("  " + "; ".join(parts), flush=True)

        test = Windows.load(programs["unfiltered"][0].parent("windows")).part("test")
        tasks = map(TaskProgram.load, programs["always-on"])
        aliased = [np.mean(task.run(task.counts(test.x)).argmax(axis=1) == test.y) for task in tasks]
        print(f"always-on, given unfiltered samples: {100 * np.mean(aliased):.1f}%", flush=True)
        an_hour(programs["unfiltered"][0], images["unfiltered"], test.x)


if __name__ == "__main__":
    main()
