"""The Tsetlin machine from `booleanize` to `bench`, through the command line, for several seeds.

    python -m benchmarks.tsetlin_device WINDOWS [--seeds 5] [--preset paper] [options of `har train`]

Cycles are modelled on the virtual board. Each command's time is given as wall and CPU seconds.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean, stdev
from tempfile import TemporaryDirectory


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("windows", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--preset")
    arguments, more = parser.parse_known_args()
    preset = ["--preset", arguments.preset] if arguments.preset else []
    figures = {}

    def har(verb, *options):
        started, used = time.perf_counter(), sum(os.times()[2:4])
        command = [sys.executable, "-m", "har_cli", verb, *map(str, options), "--json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if not done.stdout:
            sys.exit(done.stderr)
        figures.setdefault(f"{verb}, wall s", []).append(time.perf_counter() - started)
        figures.setdefault(f"{verb}, CPU s", []).append(sum(os.times()[2:4]) - used)
        return json.loads(done.stdout)

    with TemporaryDirectory() as folder:
        har("booleanize", arguments.windows.resolve(), *preset)
        for seed in range(arguments.seeds):
            trained = har("train", "--seed", seed, *preset, *more)
            har("quantize")
            har("export")
            bench = har("bench")
            found = {
                "validation accuracy, %": 100 * trained["val"]["accuracy"],
                "test accuracy, %": 100 * trained["test"]["accuracy"],
                "test accuracy on the device, %": 100 * bench["accuracy"],
                **{key: trained[key] for key in ("fit_seconds", "clauses", "literals")},
                **{key: bench[key] for key in ("mismatches", "cycles_mean", "cycles_max", "latency_ms")},
                **{key: bench[key] for key in ("flash_bytes", "ram_bytes")},
            }
            for name, value in found.items():
                figures.setdefault(name, []).append(value)
        har("explain")
    for name, values in figures.items():
        spread = (
            f" ± {stdev(values):,.2f} (from {min(values):,.2f} to {max(values):,.2f})" if values[1:] else ""
        )
        print(f"{name}: {mean(values):,.2f}{spread}")


if __name__ == "__main__":
    main()
