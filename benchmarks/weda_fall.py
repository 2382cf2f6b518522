"""What WEDA-FALL's bursty time stamps do to the peaks of its falls, and to an evenly sampled tone.

python -m benchmarks.weda_fall FOLDER    (the data set's `dataset/50Hz`)
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from har_cli.data.conform import read_for
from har_cli.recipe import Channel, Recipe

AXES = tuple(Channel(name=f"acc_{a}", quantity="acceleration", sensor="acc", axis=a) for a in "xyz")
RECIPE = Recipe(channels=AXES, rate_hz=50, window=32, stride=32)
TONE_HZ = 4


def resampled(stamps, values, path):
    np.savetxt(
        path, np.column_stack([stamps, values]), "%.5f", ",", header="time,acc_x,acc_y,acc_z", comments=""
    )
    return [stretch.samples for stretch in read_for(path, RECIPE)]


def power_near_tone(x):
    power = np.abs(np.fft.rfft(x * np.hanning(len(x)))) ** 2
    near = np.abs(np.fft.rfftfreq(len(x), 1 / RECIPE.rate_hz) - TONE_HZ) < 0.6
    return 2 * x.var() * power[near].sum() / power.sum()


def main(folder):
    peaks, tones, cut = [], [], 0
    with TemporaryDirectory() as scratch:
        for file in sorted(Path(folder).glob("*/*_accel.csv")):
            stamps, values = np.split(np.loadtxt(file, delimiter=",", skiprows=1), [1], axis=1)
            stamps, path = stamps[:, 0], Path(scratch, "trial.csv")
            if file.parent.name.startswith("F"):
                peak = np.linalg.norm(np.concatenate(resampled(stamps, values, path)), axis=1).max()
                peaks.append(peak / np.linalg.norm(values, axis=1).max())
            rank = np.argsort(np.argsort(stamps, kind="stable"))
            tone = np.sin(2 * np.pi * TONE_HZ * np.polyfit(rank, stamps, 1)[0] * rank)
            stretches = resampled(stamps, np.outer(tone, [1, 1, 1]), path)
            tones.append(power_near_tone(max(stretches, key=len)[:, 0]))
            cut += len(stretches) > 1
    for name, shares in (("Falls' peaks", peaks), ("The tone's power", tones)):
        low, median = np.percentile(shares, [5, 50])
        print(f"{name}, {len(shares)} trials: median {median:.1%}, 5th percentile {low:.1%}")
    print(f"Trials cut in two or more: {cut}")


if __name__ == "__main__":
    main(sys.argv[1])
