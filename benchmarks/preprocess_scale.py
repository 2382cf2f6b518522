"""Time and peak memory of `har preprocess` on generated files as large as the published sets, and on a tenth.

python -m benchmarks.preprocess_scale [CASE...]    (from the repository's root; needs 5 GB of disk, and wait4)
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import har, header, row
from tests.data import forms

RUNS = ("ADL1", "ADL2", "ADL3", "ADL4", "ADL5", "Drill")


def one_table(root, rows, rate=100):
    """PAMAP2's 54 columns as one table of a user's: time, label, person and 51 signals."""
    signals = forms.lines(forms.numbered(0, 50, noise=1), ",")
    root.mkdir()
    with (root / "all.csv").open("w") as file:
        file.write(",".join(["time", "label", "subject", *(f"c{column}" for column in range(51))]) + "\n")
        for i in range(rows):
            cells = f"{i / rate:.2f},{i // 10_000 % 12},{9 * i // rows},{random.random():.4f}"
            file.write(f"{cells},{signals[i % 499]}\n")


def many_files(root, files):
    signals = forms.lines(forms.numbered(0, 5, rows=500, noise=1), ",")
    for number in range(files):
        rows = "".join(f"{20 * i},{random.random():.4f},{signals[i]}\n" for i in range(500))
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


def main():
    header("Case", "Size", "Files, MB", "Windows", "CPU s", "Peak, MB")
    for case in sys.argv[1:] or CASES:
        name, write, options = CASES[case]
        for part in (0.1, 1):
            with TemporaryDirectory() as scratch:
                write((folder := Path(scratch)) / "copy", part)
                size = sum(path.stat().st_size for path in folder.rglob("*")) / 2**20
                cache = {"HAR_CACHE": str(folder / "cache")}
                if name:
                    har(folder, "fetch", name, "--from", "copy", environment=cache)
                result, cpu, peak = har(folder, "preprocess", name or "copy", *options, environment=cache)
            windows = sum(result["windows"].values())
            row(case, part, f"{size:,.0f}", f"{windows:,}", f"{cpu:.1f}", f"{peak:,.0f}")


if __name__ == "__main__":
    main()
