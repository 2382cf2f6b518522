from types import SimpleNamespace

import numpy as np
import pytest

from har_cli import metrics
from har_cli.artifacts.kinds.model import Decision
from har_cli.report import unknown


def section(confidence, background=()):
    """Of a model that is right on 80 of 100 windows."""
    truth, labels = np.zeros(100, int), (np.arange(100) < 20).astype(int)
    answered = metrics.Answered(
        truth, truth, np.eye(2)[labels], labels, np.full(100, confidence), np.array(background, int)
    )
    test = metrics.evaluate_answers(answered, "ab", ("a", "b", "unknown"), "p")
    info = SimpleNamespace(decision=Decision(unknown=0.01), split_by="person")
    return unknown.section(SimpleNamespace(kind="model", info=info, metrics={"test": test}))


@pytest.mark.parametrize(
    ("confidence", "verdict"), [(0.81, "can be believed"), (0.6, "is too low"), (0.95, "is too high")]
)
def test_only_a_confidence_that_promises_too_much_needs_attention(confidence, verdict):
    found = section(confidence)
    assert verdict in found.lead and bool(found.concerns) == (verdict == "is too high")


def test_everyday_motion_that_is_taken_for_a_class_needs_attention():
    assert not section(0.8, [2] * 99 + [0]).concerns
    found = section(0.8, [2, 2, 2, 1])
    assert "75.0% of the background" in found.summary and "25.0% is taken for a class" in found.concerns[0]
