"""How often `predict` stops on a recording that was worn rightly, and on one whose axes are changed.

python -m benchmarks.wearing val     training and validation people in three folds: for tuning
python -m benchmarks.wearing test    the test people

Each data set's whole recordings are read again, with the parts that have no label. Each is checked alone, and
so is all that each person recorded.
"""

from dataclasses import replace
from itertools import groupby

import numpy as np

from benchmarks.common import SETS, header, parser_of, row, windows_of
from har_cli.artifacts.kinds.task import TaskInfo
from har_cli.axes import EVERY_MOUNTING, turned, undoing
from har_cli.data.recording import Tally
from har_cli.data.settings import Settings
from har_cli.data.signal import wearing
from har_cli.data.signal.watch import watched
from har_cli.errors import HarError
from har_cli.stages.loading import find_input, load_published

TURNS_EACH = 8


def complaint(stretches, task, axes=None):
    """What stops `predict` if the sensor is worn so that it needs these `axes`."""
    if axes:
        channels = task.recipe.channels
        stretches = [replace(s, samples=turned(s.samples, undoing(axes), channels)) for s in stretches]
    try:
        list(watched(stretches, task, stretches[0].subject))
    except HarError as error:
        return str(error)
    return ""


def measure(windows, people):
    source, rng = find_input([windows.name]), np.random.default_rng(0)
    settings = Settings(channels=windows.inputs).over(source.dataset.defaults)
    stretches = load_published(source.dataset, source.raw, settings, Tally()).stretches
    if people == "test":
        folds = [(windows.split == 0, np.unique(windows.part("test").subject))]
    else:
        ours = np.unique(windows.subject[windows.split < 2])
        folds = [(np.isin(windows.subject, np.setdiff1d(ours, ours[f::3])), ours[f::3]) for f in range(3)]
    recordings, wrong, stopped, exact = 0, [], [], []
    for trained, held_out in folds:
        motions = wearing.describe(windows.x[trained], windows.recipe.channels)
        task = TaskInfo(classes=windows.classes, recipe=windows.recipe, motions=motions)
        for person in held_out:
            theirs = [s for s in stretches if s.subject == windows.subjects[person]]
            alone = [list(parts) for _, parts in groupby(theirs, key=lambda s: s.recording)]
            recordings += len(alone)
            wrong += dict.fromkeys(filter(None, (complaint(each, task) for each in (*alone, theirs))))
            for axes in rng.choice(EVERY_MOUNTING[1:], TURNS_EACH, replace=False):
                said = complaint(theirs, task, str(axes))
                stopped.append(bool(said))
                exact.append(f"--axes={axes}." in said)
    row(
        windows.name,
        recordings,
        len(wrong),
        f"{np.mean(stopped):.0%}",
        f"{sum(exact) / max(sum(stopped), 1):.0%}",
    )
    return wrong


def main():
    parser = parser_of(__doc__)
    parser.add_argument("people", choices=("val", "test"))
    people = parser.parse_args().people
    header(
        "Data set", "Recordings", "Wrong stops", "Stops with other axes", "Of those, with the exact --axes"
    )
    wrong = [message for data in SETS for message in measure(windows_of(data), people)]
    print(*wrong, sep="\n")


if __name__ == "__main__":
    main()
