"""Wall time and peak memory of every command, on a small input, a usual one and one ten times that.

python -m benchmarks.commands [small usual tenfold]    (from the repository's root, on a Unix)
python -m benchmarks.commands uci-har                  (the default chain on that set, once fetched)

The input is one generated CSV of six channels, eight people and four activities. Training runs two epochs,
since its time is proportional to them. Commands write to a terminal, with their progress bars. One run of
the small input goes first and is not counted: it fills the caches of Numba, the compiler and the text model.
"""

import compileall
import os
import pty
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
ROWS = {"small": 16_000, "usual": 320_000, "tenfold": 3_200_000}
COMMANDS = [
    "--help",
    "fetch --list",
    "preprocess rows.csv -o windows",
    "booleanize windows -o bits",
    "train bits --epochs 2 -o tsetlin",
    "train windows --epochs 2 -o model",
    "train windows --epochs 2 --folds 4 -o everyone",
    "train windows --epochs 2 --unseen d -o described",
    "zsl-eval described",
    "enroll model new.csv --label new",
    "incremental windows --epochs 2",
    "sweep windows -g epochs=1,2",
    "compare model tsetlin",
    "explain model",
    "quantize model -o program",
    "predict program rows.csv",
    "export program --kernels fused -o firmware",
    "flash firmware --port sim",
    "bench firmware -o bench",
    "report bench",
    "report bench --no-explain",
    "boards",
    "list",
    "show model",
]
UCI_HAR = [
    "preprocess uci-har",
    "train",
    "explain",
    "quantize",
    "export --kernels fused",
    "bench",
    "report",
    "export",
    "bench",
    "train --size large",
    "train --model tsetlin --threads 1",
]
# A child's peak counts its parent's memory at the fork, so the input is made in a process of its own.
WRITE = """
import sys
from tests.recordings import write_recordings
write_recordings(sys.argv[1] + "/rows.csv", 8, int(sys.argv[2]) // 32, {"a": 1, "b": 2, "c": 3, "d": 5})
write_recordings(sys.argv[1] + "/new.csv", 1, 500, {"new": 8})
"""


def measure(command, folder):
    """Two cells: the time until its first output; and its whole time, with its largest process's memory."""
    screen, terminal = pty.openpty()
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "har_cli", *command.split()], cwd=folder, stdout=terminal, stderr=terminal
    )
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        output, first = shown.read(1), time.perf_counter() - began
        with suppress(OSError):  # how Linux says that a terminal was closed
            while more := shown.read(2**16):
                output += more
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(f"har {command}: {output.decode()}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{first:.2f} s", f"{seconds:.2f} s, {megabytes:,.0f} MB"


def measure_all(rows):
    with TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", WRITE, folder, str(rows)], cwd=ROOT, check=True)
        return [measure(command, folder) for command in COMMANDS]


def main():
    compileall.compile_dir(ROOT / "har_cli", quiet=1)  # as pip does, and PYTHONDONTWRITEBYTECODE would not
    if sys.argv[1:] == ["uci-har"]:
        with TemporaryDirectory() as folder:
            for command in UCI_HAR:
                print(f"| `{command}` | {measure(command, folder)[1]} |", flush=True)
        return
    sizes = [ROWS[size] for size in sys.argv[1:] or ROWS]
    measure_all(ROWS["small"])
    columns = [measure_all(rows) for rows in sizes]
    print("| `har` | First output |", " | ".join(f"{rows:,} rows" for rows in sizes), "|")
    print("|" + "---|" * (len(sizes) + 2))
    for command, *cells in zip(COMMANDS, *columns, strict=True):
        print(f"| `{command.split(' -o ')[0]}` | {cells[0][0]} |", " | ".join(cell[1] for cell in cells), "|")


if __name__ == "__main__":
    main()
