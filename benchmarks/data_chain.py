"""From `preprocess` to `bench` with default options: mismatches on the virtual board.

python -m benchmarks.data_chain hapt motionsense wisdm dsads 'my-folder --source-rate 119'
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


def har(folder, *arguments):
    command = [sys.executable, "-m", "har_cli", *map(str, arguments), "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(f"har {shlex.join(command[3:])}: {done.stderr}")
    return json.loads(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sources", nargs="+", help="a fetched data set or a path, with any options of preprocess"
    )
    arguments = parser.parse_args()
    print("| Source | Test windows | Mismatches | Cycles | Flash, B | RAM, B |\n|---|---|---|---|---|---|")
    for entry in arguments.sources:
        source, *options = shlex.split(entry)
        with TemporaryDirectory() as folder:
            cut = har(
                folder, "preprocess", Path(source).resolve() if Path(source).exists() else source, *options
            )
            for command in (["train"], ["quantize"], ["export", "--kernels", "fused"]):
                har(folder, *command)
            ran = har(folder, "bench")
        figures = (f"{ran[key]:,}" for key in ("mismatches", "cycles_max", "flash_bytes", "ram_bytes"))
        cells = Path(source).name, f"{cut['windows']['test']:,}", *figures
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
