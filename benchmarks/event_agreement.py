"""A gesture model's firmware against the host, on hours of real signal with gestures in it.

python -m benchmarks.event_agreement PROGRAM [--hours 10] [--kernels fused]

PROGRAM is an event model of the accelerometer whose windows have a background, as from
`har preprocess grwd --events all --background nurse-wrist --channels acc`. The signal is the test people's
background, with a test person's event written over it every 30 s, so that there is much to agree on.
"""

import argparse
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from har_cli import artifacts
from har_cli.data.windows import Windows
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.stages.predict import predict

EVERY_S = 30


def write_signal(test, hours, path):
    recipe = test.recipe
    samples = np.concatenate(list(test.background.stretches()))[: round(hours * 3600 * recipe.rate_hz)]
    events = test.x[np.isin(test.classes, test.events)[test.y]]
    for number, first in enumerate(range(0, len(samples) - recipe.window, round(EVERY_S * recipe.rate_hz))):
        samples[first : first + recipe.window] = events[number % len(events)]
    header = ",".join(["time (s)", *(f"{channel.name} ({channel.unit})" for channel in recipe.channels)])
    rows = np.column_stack([np.arange(len(samples)) / recipe.rate_hz, samples])
    np.savetxt(path, rows, "%.4f", ",", header=header, comments="")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--kernels", default="fused")
    given = parser.parse_args()
    program = artifacts.read(given.program.absolute(), "program")
    test = Windows.load(program.parent("windows")).part("test")
    with TemporaryDirectory() as folder, chdir(folder):
        write_signal(test, given.hours, "signal.csv")
        export(program.path, kernels=given.kernels)
        began = time.process_time()
        figures = bench(stream="signal.csv").figures
        seconds = time.process_time() - began
        on_host = predict(program.path, "signal.csv", check_sensor=False).events
    print(
        f"{figures.signal_s / 3600:.1f} hours, {figures.windows:,} answers, {figures.mismatches} mismatches; "
        f"{figures.events['triggers']:,} events on the firmware, {len(on_host):,} from `har predict`; "
        f"{figures.cycles_per_second:,.0f} cycles a second; {seconds:.0f} s of one core"
    )


if __name__ == "__main__":
    main()
