"""What `quantize --skip-still` changes and saves, on people whom its tolerance was not chosen on.

python -m benchmarks.stillness FOLDER [--hours 3]

FOLDER is that of benchmarks.events. The models are the defaults, with seed 0. Cycles are modelled, and count
every push. The nurses' shifts have a test person's gesture written over them every 30 s.
"""

from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import (
    hapt_test_streams,
    header,
    kept,
    model_of,
    parser_of,
    program_of,
    row,
    windows_of,
)
from benchmarks.device_streams import on_raw_streams
from benchmarks.event_agreement import write_signal
from benchmarks.events import event_windows
from har_cli.data.conform import read_for
from har_cli.data.settings import ModelReading
from har_cli.device.bench import Workload, measure
from har_cli.device.link import Link
from har_cli.device.virtual.board import VirtualBoard
from har_cli.program import TaskProgram
from har_cli.stages.export import export
from har_cli.stages.quantize import quantize


def both_programs(data):
    stage = partial(quantize, model_of(data).path, skip_still=True)
    return program_of(data), kept(f"programs/{data}-default-0-skip-still", stage)


def test_recordings(data):
    test = windows_of(data).part("test")
    return [
        np.concatenate(test.x[test.recording == n, : test.recipe.stride]) for n in np.unique(test.recording)
    ]


def read(paths, data):
    recipe = TaskProgram.load(program_of(data)).recipe
    return [stretch.samples for path in paths for stretch in read_for(Path(path), recipe, ModelReading())]


def compare(name, data, recordings):
    runs = []
    for artifact in both_programs(data):
        program, firmware = TaskProgram.load(artifact), export(artifact.path).firmware
        stretches = [program.units.counts(each) for each in recordings if len(each) >= program.recipe.window]
        runs.append(measure(Link(VirtualBoard(firmware)), firmware, program, Workload(stretches=stretches)))
    usual, skipping = runs
    changed = usual.answers.labels != skipping.answers.labels
    events = [{(k, e.sample, e.label) for k, each in enumerate(run.events) for e in each} for run in runs]
    cycles = [run.figures.cycles_per_second for run in runs]
    row(
        name,
        f"{len(changed):,}",
        f"{100 * skipping.figures.still_share:.1f}",
        f"{changed.sum():,} ({100 * changed.mean():.2f}%)",
        f"{len(events[0] - events[1])} lost, {len(events[1] - events[0])} new, of {len(events[0])}",
        f"{cycles[0]:,.0f} to {cycles[1]:,.0f} ({cycles[1] / cycles[0] - 1:+.0%})",
        f"{skipping.figures.ram_bytes - usual.figures.ram_bytes:+,}",
        skipping.figures.mismatches,
    )


def main():
    parser = parser_of(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hours", type=float, default=3)
    given = parser.parse_args()
    gestures, streams = event_windows("grwd", given.folder).part("test"), hapt_test_streams()
    with TemporaryDirectory() as folder, chdir(folder):
        header("Signal", "Windows", "Skipped, %", "Changed", "Events", "Cycles/s", "RAM, B", "Mismatches")
        for data in ("motionsense", "wisdm"):
            compare(f"`{data}`, test people", data, test_recordings(data))
        compare("Raw `hapt` streams, `uci-har` model", "uci-har", read(streams, "uci-har"))
        write_signal(gestures, given.hours, "shifts.csv")
        compare("Nurses' shifts, `grwd` model", "grwd-events", read(["shifts.csv"], "grwd-events"))
    before, after = (100 * on_raw_streams(each, streams)[0] for each in both_programs("uci-har"))
    print(f"\nAccuracy on the raw `hapt` streams: {before:.2f}%, and {after:.2f}% with --skip-still")


if __name__ == "__main__":
    main()
