"""Small recordings of known motion, and helpers that run them through `preprocess`."""

from pathlib import Path

import numpy as np
import pytest

from har_cli.data.windows import Windows
from har_cli.stages.preprocess import preprocess

HERTZ = {"walk": 1.5, "run": 3.0}
NAMES = ("ann", "bob", "cy", "dee")
HEADER = ["time", "ax", "ay", "az", "label", "subject"]


def motion(label, seed, rows=256, rate=50):
    """[row, 3] in g, with gravity along z."""
    time = np.arange(rows)[:, None] / rate
    phase = np.random.default_rng(seed).uniform(0, 6, 3)
    return np.round([0, 0, 1] + 0.1 * HERTZ[label] * np.sin(2 * np.pi * HERTZ[label] * time + phase), 4)


def rows(people=NAMES, length=256):
    """One table's rows under HEADER, as text. Each bout starts 100 s after the last."""
    table = []
    for number, (person, label) in enumerate((person, label) for person in people for label in HERTZ):
        for row, values in enumerate(motion(label, number, length)):
            table.append([f"{100 * number + row / 50:.2f}", *map(str, values), label, person])
    return table


def text(table, header=HEADER, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in [header, *table] if row is not None)


def save(path, content, encoding="utf-8"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding))
    return path


def take(label, seed, length=256, rate=50, header=("time", "ax", "ay", "az"), scale=1):
    """One file's text, with no label or person in it."""
    values = motion(label, seed, length, rate) * scale
    return text([[f"{row / rate:.6f}", *map(str, each)] for row, each in enumerate(values)], header)


def windows(source, **options):
    return Windows.load(preprocess(source, **options).artifact)


def labels_of(cut):
    return [cut.classes[y] for y in cut.y]


def people_of(cut):
    return [cut.subjects[subject] for subject in cut.subject]


def folder(pattern, content=take, **options):
    for number, (label, n) in enumerate((label, n) for label in HERTZ for n in range(1, 5)):
        path = pattern.format(label=label, Label=label.title() if n == 1 else label, n=n, name=NAMES[n - 1])
        save(Path("my data") / path, content(label, number, **options))
    return Path("my data")


def assert_labelled_rightly(cut):
    """Each label has its own frequency."""
    spectrum = np.abs(np.fft.rfft(cut.x[:, :, 0], axis=1))[:, 1:]
    hertz = (spectrum.argmax(axis=1) + 1) * cut.recipe.rate_hz / cut.recipe.window
    assert cut.classes == ("run", "walk")
    assert hertz == pytest.approx([HERTZ[label] for label in labels_of(cut)], abs=0.6)


def noisy(label, seed, rows=256, rate=50):
    """As `motion`, with a sensor's noise, so that no run of rows comes twice."""
    return np.round(
        motion(label, seed, rows, rate) + np.random.default_rng(seed).normal(0, 0.02, (rows, 3)), 4
    )


def table_of(values, header=("ax (g)", "ay (g)", "az (g)"), rate=50):
    return text(
        [[f"{row / rate:.4f}", *map(str, each)] for row, each in enumerate(values)], ["time", *header]
    )
