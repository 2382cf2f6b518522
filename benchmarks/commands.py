"""Wall time, CPU time and peak memory of every command, from the command line and from Python, on Linux.

python -m benchmarks.commands [small] [large]    (both take about 6 CPU-minutes)
python -m benchmarks.commands --against FOLDER   (the command line, beside that of another checkout)
python -m benchmarks.commands uci-har            (the default chain on that data set, once it is fetched)

The inputs are generated: a table of six channels with eight people and four activities, a recording an eighth
as long, and a folder of gestures with a background. Training runs two epochs, since its time is proportional
to them. Commands write to a terminal, with their progress bars. The Python calls run in one process that has
made each call before, so their times hold no imports, and their memory is what they add to that process.
"""

import argparse
import compileall
import os
import pty
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from har_cli import process
from har_cli.cli.verbs import VERBS

ROOT = Path(__file__).parents[1]
ROWS = {"small": 16_000, "large": 1_000_000}
# Each command, and the call that does the same.
COMMANDS = {
    "--help": None,
    "fetch mine --from table -o raw": "fetch('mine', source='table', out='raw')",
    "inspect table": "inspect('table')",
    "preprocess table -o windows": "preprocess('table', out='windows')",
    "preprocess takes -o folder": "preprocess('takes', out='folder')",
    "preprocess takes --events all --background days -o events": (
        "preprocess('takes', events=['all'], background='days', out='events')"
    ),
    "booleanize windows -o bits": "booleanize('windows', out='bits')",
    "train bits --epochs 2 -o tsetlin": "train('bits', options={'epochs': 2}, out='tsetlin')",
    "train windows --epochs 2 -o model": "train('windows', options={'epochs': 2}, out='model')",
    "train events --epochs 2": "train('events', options={'epochs': 2})",
    "train windows --epochs 2 --folds 2 --threads 1": (
        "train('windows', options={'epochs': 2}, folds=2, threads=1)"
    ),
    "train windows --epochs 2 --unseen d -o described": (
        "train('windows', options={'epochs': 2}, head={'unseen': ['d']}, out='described')"
    ),
    "sweep windows -g epochs=1,2 --threads 1": "sweep('windows', grid={'epochs': [1, 2]}, threads=1)",
    "enroll model new.csv --label new": "enroll('model', ['new.csv'], label='new')",
    "incremental windows --epochs 2": "incremental(['windows'], options={'epochs': 2})",
    "zsl-eval described": "zsl_eval('described')",
    "compare model tsetlin": "compare(['model', 'tsetlin'])",
    "explain model": "explain('model')",
    "quantize model -o program": "quantize('model', out='program')",
    "predict model table": "predict('model', 'table')",
    "predict program table": "predict('program', 'table')",
    "export program -o firmware": "export('program', out='firmware')",
    "export program --live -o live": "export('program', live=True, out='live')",
    "export program --format library": "export('program', format='library')",
    "export model --format onnx": "export('model', format='onnx')",
    "bench firmware -o bench": "bench('firmware', out='bench')",
    "bench firmware --stream one.csv": "bench('firmware', stream='one.csv')",
    "flash firmware --port sim": "flash('firmware', port='sim')",
    "monitor live --port sim --play one.csv": "list(monitor('live', port='sim', play='one.csv'))",
    "record live --port sim --play one.csv --label a --subject ann": (
        "record('live', port='sim', play='one.csv', label='a', subject='ann')"
    ),
    "emulate live": "with emulate('live'): pass",
    "report bench": "report('bench')",
    "boards": "boards()",
    "list": "list_artifacts()",
    "show model": "show('model')",
}
UCI_HAR = ["preprocess uci-har", "train", "explain", "quantize", "export", "bench", "report"]
HEADINGS = ("wall s", "CPU s", "MB")


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    megabytes: float  # at the peak

    @property
    def cells(self):
        return f"{self.wall_s:.2f}", f"{self.cpu_s:.2f}", f"{self.megabytes:,.0f}"


def write_inputs(folder, rows):
    from tests import gestures
    from tests.recordings import write_recordings

    activities = {"a": 1, "b": 2, "c": 3, "d": 5}
    (folder / "table").mkdir()
    (folder / "datasets.toml").write_text("[mine]\n")
    write_recordings(folder / "table" / "rows.csv", 8, rows // 32, activities)
    write_recordings(folder / "one.csv", 1, rows // 32, activities)
    write_recordings(folder / "new.csv", 1, 500, {"new": 8})
    gestures.write_takes(folder / "takes", people=max(rows // 8000, 8))
    gestures.write_background(folder / "days", seconds=rows // 128)


def run_command(command, folder, checkout=ROOT):
    """Its cost, or None if another checkout does not know it."""
    screen, terminal = pty.openpty()
    began, output = time.perf_counter(), b""
    child = subprocess.Popen(
        [sys.executable, "-m", "har_cli", *command.split()],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(checkout)},
        stdout=terminal,
        stderr=terminal,
    )
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown, suppress(OSError):  # raised when the terminal closes
        while more := shown.read(2**16):
            if command.startswith("emulate") and b"/dev/pts" in more and b"/dev/pts" not in output:
                child.send_signal(signal.SIGINT)  # it would serve that port for ever
            output += more
    _, status, usage = os.wait4(child.pid, 0)
    if status and checkout == ROOT:
        sys.exit(f"har {command}: {output.decode()}")
    cpu_s = usage.ru_utime + usage.ru_stime
    return None if status else Cost(time.perf_counter() - began, cpu_s, usage.ru_maxrss / 1024)


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def run_call(call, stages):
    Path("/proc/self/clear_refs").write_text("5")  # which resets the peak of memory
    began, cpu_s, megabytes = time.perf_counter(), sum(os.times()[:4]), peak_megabytes()
    exec(call, stages)
    return Cost(time.perf_counter() - began, sum(os.times()[:4]) - cpu_s, peak_megabytes() - megabytes)


def run_calls(folder):
    modules = {verb.replace("-", "_") for verb in VERBS} - {"list"}
    stages = {name: getattr(import_module(f"har_cli.stages.{name}"), name) for name in modules}
    stages["list_artifacts"] = import_module("har_cli.stages.show").list_artifacts
    with chdir(folder):
        return [call and run_call(call, stages) for call in COMMANDS.values()]


def measure(rows, worker, checkout=None):
    """The cost of each command in `checkout`, or with none, of each call.

    The worker does whatever needs a large library, since a child's peak counts its parent's memory. For
    the same reason, this module imports little.
    """
    with TemporaryDirectory() as folder:
        worker.submit(write_inputs, Path(folder), rows).result()
        if checkout is None:
            return worker.submit(run_calls, folder).result()
        return [run_command(command, folder, checkout) for command in COMMANDS]


def print_table(title, commands, columns):
    from benchmarks.common import header, row

    header(title, *(f"{name}, {heading}" for name in columns for heading in HEADINGS))
    for command, *costs in zip(commands, *columns.values(), strict=True):
        cells = [cell for cost in costs for cell in (cost.cells if cost else ["-"] * len(HEADINGS))]
        row(f"`{command.split(' -o ')[0]}`", *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("inputs", nargs="*", default=list(ROWS))
    parser.add_argument("--against", type=Path, metavar="FOLDER")
    asked = parser.parse_args()
    if untimed := VERBS.keys() - {command.split()[0] for command in COMMANDS}:
        sys.exit(f"Add these commands to the benchmark: {', '.join(untimed)}.")
    for checkout in filter(None, (ROOT, asked.against)):
        compileall.compile_dir(checkout / "har_cli", quiet=1)  # as pip does when it installs har
    if asked.inputs == ["uci-har"]:
        with TemporaryDirectory() as folder:
            costs = [run_command(command, folder) for command in UCI_HAR]
        return print_table("UCI-HAR", UCI_HAR, {"Command": costs})
    others = {"Other checkout": asked.against.resolve()} if asked.against else {"Python": None}
    with ProcessPoolExecutor(1, initializer=process.tune) as worker:
        measure(ROWS["small"], worker)  # which fills the caches of Numba, the compiler and the text model
        tables = {
            f"{ROWS[size]:,} rows": {
                name: measure(ROWS[size], worker, checkout)
                for name, checkout in ({"Command": ROOT} | others).items()
            }
            for size in asked.inputs
        }
    for title, columns in tables.items():
        print_table(title, COMMANDS, columns)


if __name__ == "__main__":
    main()
