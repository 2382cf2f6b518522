"""A user's table of recordings: people who sway slowly or shake quickly, at 50 Hz."""

import numpy as np
import pandas as pd

ACTIVITIES = {"slow": 1, "quick": 5}  # hertz


def write_recordings(path, people=4, samples=600, activities=ACTIVITIES):
    """`samples` rows for each person and activity, with a pause between takes."""
    rng, time, takes = np.random.default_rng(0), np.arange(samples) / 50, []
    for person in range(people):
        for take, (label, hertz) in enumerate(activities.items()):
            wave = np.sin(2 * np.pi * hertz * time)
            x = rng.normal(0, 0.02, (samples, 6)) + np.outer(wave, [0.5, 0.2, 0, 0, 0.3, 1]) + np.eye(6)[2]
            names = [
                f"{sensor}_{axis} ({unit})"
                for sensor, unit in (("acc", "g"), ("gyro", "rad/s"))
                for axis in "xyz"
            ]
            when = time + take * (samples / 50 + 10)
            takes.append(pd.DataFrame(x, columns=names).assign(time=when, subject=person, label=label))
    pd.concat(takes).to_csv(path, index=False, float_format="%.4f")
    return path
