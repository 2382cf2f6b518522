"""Time and peak memory of `har preprocess` on generated files as large as the published sets, and on a tenth.

python -m benchmarks.preprocess_scale [CASE...]    (from the repository's root; needs 5 GB of disk, and wait4)
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.data import forms

RUNS = ("ADL1", "ADL2", "ADL3", "ADL4", "ADL5", "Drill")


def one_table(root, rows, rate=100):
    """PAMAP2's 54 columns as one table of a user's: time, label, person and 51 signals."""
    signals = forms.lines(forms.numbered(50, noise=1), ",")
    root.mkdir()
    with (root / "all.csv").open("w") as file:
        file.write(",".join(["time", "label", "subject", *(f"c{column}" for column in range(51))]) + "\n")
        for row in range(rows):
            cells = f"{row / rate:.2f},{row // 10_000 % 12},{9 * row // rows},{random.random():.4f}"
            file.write(f"{cells},{signals[row % 499]}\n")


def many_files(root, files):
    signals = forms.lines(forms.numbered(5, rows=500, noise=1), ",")
    for number in range(files):
        rows = "".join(f"{20 * row},{random.random():.4f},{signals[row]}\n" for row in range(500))
        forms.write(root / "abcd"[number % 4] / f"{number}.csv", f"time,ax,ay,az,gx,gy,gz\n{rows}")


# A case's data set (or None for a user's files), how to write it at a fraction of full size, and options.
CASES = {
    "table": (None, lambda root, part: one_table(root, int(3_900_000 * part)), []),
    "table-50hz": (None, lambda root, part: one_table(root, int(3_900_000 * part), 50), []),
    "files": (None, lambda root, part: many_files(root, int(2000 * part)), []),
    "pamap2": (
        "pamap2",
        lambda root, part: forms.pamap2(
            root, 9, int(279_000 * part), (0, *forms.PAMAP2_IDS), (101, 105, 106, 108, 109)
        ),
        ["--preset", "paper"],
    ),
    "opportunity": (
        "opportunity",
        lambda root, part: forms.opportunity(root, RUNS, int(36_250 * part)),
        ["--preset", "ikan"],
    ),
    "mhealth": ("mhealth", lambda root, part: forms.mhealth(root, 10, int(121_600 * part), range(13)), []),
    "wisdm-2011": ("wisdm-2011", lambda root, part: forms.wisdm_2011(root, 36, int(15_253 * part)), []),
    "mm-fit": (
        "mm-fit",
        lambda root, part: forms.mm_fit(root, range(21), int(2300 * part)),
        ["--preset", "ikan"],
    ),
}


def har(folder, *arguments):
    """The command's JSON, wall and CPU seconds, and peak memory in MB."""
    command, start = [sys.executable, "-m", "har_cli", *arguments, "--json"], time.perf_counter()
    environment = os.environ | {"HAR_CACHE": str(folder / "cache")}
    with (folder / "out").open("w") as out, (folder / "errors").open("w") as errors:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / "errors").read_text())
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return (
        json.loads((folder / "out").read_text()),
        time.perf_counter() - start,
        usage.ru_utime + usage.ru_stime,
        megabytes,
    )


def main():
    print("| Case | Size | Files (MB) | Windows | Wall (s) | CPU (s) | Peak (MB) |\n" + "|---" * 7 + "|")
    for case in sys.argv[1:] or CASES:
        name, write, options = CASES[case]
        for part in (0.1, 1):
            with TemporaryDirectory() as scratch:
                write((folder := Path(scratch)) / "copy", part)
                size = sum(path.stat().st_size for path in folder.rglob("*")) / 2**20
                if name:
                    har(folder, "fetch", name, "--from", "copy")
                result, wall, cpu, peak = har(folder, "preprocess", name or "copy", *options)
            windows = sum(result["windows"].values())
            print(
                f"| {case} | {part:g} | {size:,.0f} | {windows:,} | {wall:.1f} | {cpu:.1f} | {peak:,.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
