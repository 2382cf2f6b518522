"""A data set as a folder of CSV files, laid out as a user's own recordings might be."""

import csv
import filecmp
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from har_cli import files
from har_cli.artifacts.swap import staging
from har_cli.data.recording import UNLABELLED
from har_cli.data.signal.align import Stretch
from har_cli.errors import HarError
from har_cli.feedback import progress
from har_cli.recipe import Recipe


def _write_file(path: Path, stretch: Stretch, recipe: Recipe, with_labels: bool) -> None:
    header = ["time (s)", *(f"{c.name} ({c.unit})" if c.unit else c.name for c in recipe.channels)]
    times = np.arange(len(stretch.samples)) / recipe.rate_hz
    columns = [[f"{time:.3f}" for time in times.tolist()]]
    columns += [[f"{value:.6g}" for value in channel] for channel in stretch.samples.T.tolist()]
    if with_labels:
        header.append("label")
        columns.append(["" if code == UNLABELLED else stretch.classes[code] for code in stretch.labels])
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *zip(*columns, strict=True)])


def _write_files(stretches: Sequence[Stretch], recipe: Recipe, folder: Path) -> list[str]:
    one_label_each = all(np.ptp(one.labels) == 0 and one.labels[0] != UNLABELLED for one in stretches)
    takes: Counter[str] = Counter()
    names = []
    with progress("Writing", len(stretches)) as advance:
        for stretch in stretches:
            if one_label_each:
                group = stretch.classes[stretch.labels[0]]
            else:
                group = "unlabelled" if (stretch.labels == UNLABELLED).all() else "labelled"
            stem = f"{group}/subject{stretch.subject}"
            takes[stem] += 1
            names.append(f"{stem}_{takes[stem]}.csv")
            _write_file(folder / names[-1], stretch, recipe, with_labels=group == "labelled")
            advance(1)
    return names


def write_csv_folder(stretches: Sequence[Stretch], recipe: Recipe, folder: Path) -> list[Path]:
    """One file for each stretch. A folder that is not empty is left as it is, and must hold them already.

    If every stretch has one label, the files are `LABEL/subjectN_TAKE.csv`. Otherwise they are in
    `labelled`, with a label column, and in `unlabelled`.
    """
    files.check_writable(folder)
    with files.writing(folder), staging(folder.resolve().parent) as draft:
        names = _write_files(stretches, recipe, draft)
        if not folder.exists() or not any(folder.iterdir()):
            folder.mkdir(exist_ok=True)
            for group in draft.iterdir():
                files.rename(group, folder / group.name)
        elif filecmp.cmpfiles(draft, folder, names, shallow=False)[0] != names:
            raise HarError(f"{folder} holds other files, so nothing was written to it. Name a new folder.")
    return [folder / name for name in names]
