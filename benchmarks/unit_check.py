"""How often `predict`'s unit check refuses a recording that states no unit: rightly saved, and wrongly.

python -m benchmarks.unit_check [val|test] [NAME...]    (20 s of each stretch of that split)
"""

import sys

import numpy as np

from benchmarks.common import SETS, header, row, windows_of
from har_cli.data.signal.plausibility import check, describe
from har_cli.errors import HarError

FAULTS = {
    "Right units": ("acceleration", 1),
    "m/s² for g": ("acceleration", 9.80665),
    "g for m/s²": ("acceleration", 1 / 9.80665),
    "deg/s for rad/s": ("angular_rate", 57.2958),
}


def is_refused(x, recipe, signal):
    try:
        check(x, recipe, signal, "", {c.name: c.model_copy(update={"unit": ""}) for c in recipe.channels})
    except HarError:
        return True
    return False


def main(split="test", *names):
    header("Data set", "Recordings", *FAULTS)
    for name in names or SETS:
        windows = windows_of(name)
        recipe, held = windows.recipe, windows.part(split)
        signal, count = describe(windows.part("train").x, recipe), round(20 * recipe.rate_hz / recipe.stride)
        pieces = [held.x[held.recording == number][:count] for number in np.unique(held.recording)]
        refused = []
        for quantity, factor in FAULTS.values():
            scale = np.array([factor if channel.quantity == quantity else 1 for channel in recipe.channels])
            refused.append(sum(is_refused(x * scale, recipe, signal) for x in pieces))
        row(name, len(pieces), *refused)


if __name__ == "__main__":
    main(*sys.argv[1:])
