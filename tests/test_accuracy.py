"""The default chain on real recordings must stay near the figure in docs/results.md."""

from statistics import fmean

import pytest

from har_cli.data.sources.catalogue import catalogue
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train

# The macro-F1 is about 91.7 ± 2.8 over seeds. Another processor rounds differently, which acts as
# other seeds, and the mean of three varies by 1.6 points. The floor is two such deviations under the figure.
FLOOR = 0.885


def test_the_integer_program_on_shoulder_keeps_its_documented_score():
    if not catalogue()["shoulder"].cached_at.exists():
        pytest.skip("shoulder is not in the cache; `make test` fetches it")
    windows = preprocess("shoulder").artifact.path
    programs = [quantize(train(windows, seed=seed).artifact.path) for seed in range(3)]
    scores = [program.test["macro_f1"] for program in programs]
    assert fmean(scores) > FLOOR, scores
