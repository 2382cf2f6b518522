"""A gesture model's firmware against the host, on hours of real signal with gestures in it.

python -m benchmarks.event_agreement FOLDER [--hours 10]

FOLDER is that of benchmarks.events, and the model is the default one for `grwd`. The signal is the test
people's background, with a test person's gesture written over it every 30 s, to give much to agree on.
"""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import parser_of, program_of
from benchmarks.events import event_windows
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
    parser = parser_of(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hours", type=float, default=10)
    given = parser.parse_args()
    test, program = event_windows("grwd", given.folder).part("test"), program_of("grwd-events").path
    with TemporaryDirectory() as folder, chdir(folder):
        write_signal(test, given.hours, "signal.csv")
        figures = bench(export(program).artifact.path, stream="signal.csv").figures
        on_host = predict(program, "signal.csv", check_sensor=False).events
    print(
        f"{figures.signal_s / 3600:.1f} hours, {figures.windows:,} answers, {figures.mismatches} mismatches; "
        f"{figures.events['triggers']:,} events on the firmware, {len(on_host):,} from `har predict`; "
        f"{figures.cycles_per_second:,.0f} cycles per second; {figures.flash_bytes:,} B of flash"
    )


if __name__ == "__main__":
    main()
