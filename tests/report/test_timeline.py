from types import SimpleNamespace

import numpy as np

from har_cli.data.signal.align import Stretch
from har_cli.report.timeline import Outline


def test_a_labelled_event_is_drawn_at_its_own_times_however_short():
    labels = np.full(100, -1)
    labels[10:15], labels[40:90], labels[95:] = 0, 1, 0
    stretch = Stretch(np.zeros((100, 3)), 2.0, labels, ("Tap", "not a class"), "day.csv", None, None)
    task = SimpleNamespace(classes=("tap", "none"), recipe=SimpleNamespace(rate_hz=10))
    drawn = [(bout.label, bout.start_s, bout.end_s) for bout in Outline.of(stretch, task).labelled]
    assert drawn == [("tap", 3.0, 3.5), ("tap", 11.5, 12.0)]
