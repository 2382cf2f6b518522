"""CPU time and peak memory of `har predict` on one long table: six channels at 100 Hz, with a time column.

python -m benchmarks.predict_scale [DAYS...]    (a week needs 3.2 GB of disk, and wait4)
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.common import har, header, program_of, row

RATE_HZ, HOUR = 100, 360_000


def write(path, days):
    rng, swing = np.random.default_rng(0), 0.4 * np.sin(np.arange(HOUR) / 16)[:, None]
    with path.open("wb") as file:
        file.write(b"time,ax (g),ay (g),az (g),gx (rad/s),gy (rad/s),gz (rad/s)\n")
        for hour in range(round(24 * days)):
            values = np.round(np.eye(6)[2] + swing + rng.normal(0, 0.05, (HOUR, 6)), 4)
            columns = [(hour * HOUR + np.arange(HOUR)) / RATE_HZ, *values.T]
            options = pyarrow.csv.WriteOptions(include_header=False)
            pyarrow.csv.write_csv(pa.table(columns, list("t123456")), file, options)


def main(*lengths):
    program = program_of("uci-har").path
    header("Days", "Rows", "Windows", "CPU s", "Peak, MB")
    for days in map(float, lengths or (1, 7)):
        with TemporaryDirectory() as scratch:
            write(Path(scratch, "long.csv"), days)
            result, cpu, peak = har(scratch, "predict", program, "long.csv")
        rows, windows = round(24 * days) * HOUR, len(result["predictions"])
        row(f"{days:g}", f"{rows:,}", f"{windows:,}", f"{cpu:.1f}", f"{peak:,.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
