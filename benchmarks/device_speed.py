"""Wall and CPU time of `har export` and `har bench`, each the best of three runs.

python benchmarks/device_speed.py PROGRAM    (one made from `uci-har`, for the figures in the docs)
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory


def timed(folder, *arguments):
    runs = []
    for _ in range(3):
        before, started = os.times(), time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "har_cli", *arguments], cwd=folder, check=True, capture_output=True
        )
        cpu = sum(os.times()[2:4]) - sum(before[2:4])
        runs.append((time.perf_counter() - started, cpu))
    wall, cpu = map(min, zip(*runs, strict=True))
    shown = " ".join(word for word in arguments if isinstance(word, str))
    print(f"har {shown:<28} {wall:6.2f} s wall {cpu:6.2f} s CPU", flush=True)


def main():
    program = Path(sys.argv[1]).absolute()
    with TemporaryDirectory() as folder:
        for kernels in ("cmsis-nn", "fused"):
            timed(folder, "export", program, "--kernels", kernels)
            timed(folder, "bench", "--limit", "6")
            timed(folder, "bench")
        timed(folder, "flash", "--port", "sim")
        timed(folder, "boards")


if __name__ == "__main__":
    main()
