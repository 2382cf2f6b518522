"""From `preprocess` to `bench` with default options: test macro-F1 on the virtual board, and mismatches.

python -m benchmarks.data_chain hapt motionsense wisdm dsads 'my-folder --source-rate 119'
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path
from statistics import mean, pstdev
from tempfile import TemporaryDirectory


def har(folder, *arguments):
    command = [sys.executable, "-m", "har_cli", *map(str, arguments), "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(f"har {shlex.join(command[3:])}: {done.stderr}")
    return json.loads(done.stdout)


def spread(values):
    return f"{100 * mean(values):.1f} ± {100 * pstdev(values):.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sources", nargs="+", help="a fetched data set or a path, with any options of preprocess"
    )
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print("| Source | Test windows | Float macro-F1 | Integer macro-F1 | Mismatches |\n|---|---|---|---|---|")
    for entry in arguments.sources:
        source, *options = shlex.split(entry)
        with TemporaryDirectory() as folder:
            cut = har(
                folder, "preprocess", Path(source).resolve() if Path(source).exists() else source, *options
            )
            floats, integers, mismatches = [], [], 0
            for seed in range(arguments.seeds):
                floats.append(har(folder, "train", "--seed", seed)["test"]["macro_f1"])
                integers.append(har(folder, "quantize")["test"]["macro_f1"])
                har(folder, "export")
                mismatches += har(folder, "bench")["mismatches"]
        cells = Path(source).name, f"{cut['windows']['test']:,}", spread(floats), spread(integers), mismatches
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
