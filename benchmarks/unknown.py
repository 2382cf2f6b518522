"""`unknown`, confidence and steadying, in integer programs on test people: docs/unknown.md's figures.

    python -m benchmarks.unknown WINDOWS FOLDER [--only ROW ...] [--seeds N]

WINDOWS holds the windows of the six data sets, each under its name. It also needs `har fetch` of
nurse-wrist, shoulder and wisdm. Models are kept in FOLDER, and reused.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from har_cli import artifacts, metrics, models
from har_cli.data.settings import Settings
from har_cli.data.windows import Windows
from har_cli.device.simulate import time_program
from har_cli.export.library import write_library
from har_cli.export.standalone import library_size
from har_cli.models.lowering import lower
from har_cli.program import Program
from har_cli.stages.background import conformed, read_everyday
from har_cli.stages.loading import find_input
from har_cli.stages.preprocess import preprocess
from har_cli.stages.train import job_for
from har_cli.targets import ImageOptions

SETS = ("uci-har", "hapt", "motionsense", "wisdm", "dsads", "shoulder")
TEST = 2


def windows_of(folder, name):
    return Windows.load(artifacts.read(folder / name)).select()


def trained(folder, job, options=None):
    """A default KAN, which is kept in `folder`."""
    if not folder.exists():
        model = models.Trainer.of("kan", options).fit(job).model
        with artifacts.create("model", folder, listed=False) as draft:
            model.store(draft)
    return models.load(artifacts.read(folder))


def show(title, names, rows):
    """The mean and the deviation of each column, in percent."""
    rows = 100 * np.array(rows)
    names = names[: rows.shape[1]]
    spreads = [f" ± {each:.1f}" for each in rows.std(axis=0, ddof=1)] if len(rows) > 1 else [""] * len(names)
    figures = (
        f"{name} {mean:.1f}{spread}"
        for name, mean, spread in zip(names, rows.mean(axis=0), spreads, strict=True)
    )
    print(f"{title} ({len(rows)}): {', '.join(figures)}", flush=True)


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


def known(given, name):
    windows, rows = windows_of(given.windows, name), []
    test = windows.part("test")
    follows = np.diff(test.recording) == 0
    for seed in range(given.seeds):
        job = job_for(windows, seed)
        program = lower(trained(given.folder / f"{name}-{seed}", job), job.train)
        scores, *alone = program.answers(program.counts(test.x))
        row = [np.mean(scores.argmax(axis=1) == test.y)]
        for labels, confidence in (alone, as_streams(program, test)):
            row += metrics.of_answers(test.y, labels, confidence, program.label_names).values()
            row += [np.mean(labels == test.y), np.mean(np.diff(labels)[follows] != 0)]
        rows.append([*row, np.mean(np.diff(test.y)[follows] != 0)])
    names = "unknown", "calibration error", "right", "changes"
    show(name, ["accuracy", *names, *(f"steadied {each}" for each in names), "true changes"], rows)


def accepted(program, background):
    """The share of a background's windows that get a class: one by one, and in a stream."""
    alone, steadied = [], []
    for samples in background.stretches():
        counts = program.units.counts(samples)
        alone.append(program.answers(program.windows(counts)).labels)
        steadied.append(program.stream_counts(counts).labels)
    return [np.mean(np.concatenate(labels) < len(program.classes)) for labels in (alone, steadied)]


def far_off(given, row):
    windows, rows = windows_of(given.windows, "shoulder"), []
    if row == "watch":
        everyday = conformed(read_everyday(find_input(["wisdm"]), Settings()), windows.recipe)
        people = windows_of(given.windows, "wisdm").part("test")
        tested = {people.subjects[person] for person in people.subject}
        everyday = everyday.with_splits(np.where(np.isin(everyday.info.subjects, [*tested]), TEST, 0))
    else:
        if not (path := given.folder / "with-nurses").exists():
            preprocess("shoulder", channels=["acc"], background="nurse-wrist", out=path)
        both = windows_of(given.folder, path.name)
        everyday = both.background.with_splits(np.repeat([0, 1, TEST], [4, 3, 4]))
        windows = replace(both, background=everyday) if row == "background" else windows.select(["acc"])
    test = windows.part("test")
    for seed in range(given.seeds):
        job = job_for(windows, seed)
        program = lower(
            trained(given.folder / f"{'shoulder' if row == 'watch' else row}-{seed}", job), job.train
        )
        scores, labels, _ = program.answers(program.counts(test.x))
        own = np.mean(scores.argmax(axis=1) == test.y), np.mean(labels == len(program.classes))
        rows.append([*accepted(program, everyday.part(TEST)), *own])
    names = "called an exercise", "steadied", "accuracy on exercises", "unknown among them"
    show(f"{row}, {everyday.part(TEST).hours:.1f} h", names, rows)


def cost(given, name):
    """What the decision part adds to the same network with none."""
    job = job_for(windows_of(given.windows, name), 0)
    model = trained(given.folder / f"{name}-0", job)
    parts = {
        "none": None,
        "--unknown 0": replace(model.decider, novelty={}),
        "default": model.decider,
    }
    for kernels in ("fused", "cmsis-nn"):
        figures = {}
        for title, part in parts.items():
            program = lower(model.deciding(part), job.train)
            with TemporaryDirectory() as folder:
                size = library_size(
                    Path(folder), write_library(Program((program,)), Path(folder), kernels, "har")
                )
            timed = time_program(
                program, program.counts(job.train.x[:: len(job.train) // 8]), ImageOptions(kernels=kernels)
            )
            figures[title] = np.array([size.flash_bytes, size.ram_bytes, timed.figures.cycles_max])
        for title in list(parts)[1:]:
            added = "{:+,} B of flash, {:+,} B of RAM, {:+,} cycles".format(*figures[title] - figures["none"])
            print(
                f"{name}, {kernels}, {title}: {added}; a wearer is {program.new_wearer().nbytes} B",
                flush=True,
            )


def main():
    rows = {name: (known, name) for name in SETS}
    rows |= {name: (far_off, name) for name in ("nurses", "background", "watch")}
    rows |= {f"cost-{name}": (cost, name) for name in SETS}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("windows", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=rows, default=rows)
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    for row in given.only:
        function, name = rows[row]
        function(given, name)


if __name__ == "__main__":
    main()
