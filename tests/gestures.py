"""Two gestures that a small network learns at once, and a coarse three-axis sensor's everyday motion."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

RATE = 50
NAMES = [f"{sensor}_{axis} ({unit})" for sensor, unit in (("acc", "g"), ("gyro", "rad/s")) for axis in "xyz"]
GESTURES = ("flick", "twist")
QUICK = ("--epochs", "5", "--widths", "8,8,12")


def at_rest(seconds, rng):
    return rng.normal(0, 0.01, (round(seconds * RATE), 6)) + np.eye(6)[2]


def add_gesture(samples, name, middle_s, rng):
    """It lasts a second, and reaches about 3 g."""
    time, axis = np.arange(len(samples)) / RATE - middle_s, GESTURES.index(name)
    wave = np.sin(4 * np.pi * time) * np.cos(np.pi * time) * (np.abs(time) < 0.5) * rng.uniform(2.6, 3.4)
    samples[:, axis] += wave
    samples[:, 4 - axis] += np.roll(wave, 5)


def write_table(path, samples, rate=RATE, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame(samples, columns=NAMES[: samples.shape[1]])
    table.assign(time=np.arange(len(samples)) / rate, **columns).to_csv(
        path, index=False, float_format="%.6f"
    )
    return path


def write_takes(folder, people=4, takes=4):
    """Takes of 4 s. The gesture of take number n has its middle at 1.2 + n / 2 seconds."""
    rng = np.random.default_rng(0)
    for person in range(people):
        for name in GESTURES:
            for take in range(takes):
                add_gesture(samples := at_rest(4, rng), name, 1.2 + take / 2, rng)
                write_table(folder / f"subject_{person}" / name / f"{take}.csv", samples)
    return folder


def write_stream(path, people=4, other="", seconds=40):
    """A gesture every five seconds, from 2.5 s. The time between them is labelled `other`."""
    for person in range(people):
        rng = np.random.default_rng(person)
        samples, labels = at_rest(seconds, rng), np.full(seconds * RATE, other, object)
        for number, middle in enumerate(np.arange(2.5, seconds, 5)):
            add_gesture(samples, name := GESTURES[number % 2], middle, rng)
            labels[round((middle - 0.5) * RATE) : round((middle + 0.5) * RATE)] = name
        write_table(path / f"{person}.csv", samples, label=labels, subject=person)
    return path


def write_background(folder, people=("ann", "bo", "cy", "di"), seconds=90):
    """At 32 Hz, in steps of 1/64 g, and clipped at 2 g."""
    for number, person in enumerate(people):
        noise = gaussian_filter1d(np.random.default_rng(number).normal(size=(seconds * 32, 3)), 8, axis=0)
        samples = np.clip(np.rint(64 * (0.75 * noise / noise.std(axis=0))) / 64, -2, 2)
        write_table(folder / person / "day.csv", samples, rate=32)
    return folder
