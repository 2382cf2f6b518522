import numpy as np
import pytest
from sklearn import metrics as reference

from har_cli import metrics


@pytest.mark.parametrize("seed", range(8))
def test_scores_equal_scikit_learns_with_classes_missing_too(seed):
    rng = np.random.default_rng(seed)
    truth, predicted, person = rng.integers(0, 4, 40), rng.integers(1, 5, 40), rng.integers(0, 2, 40)
    scores = metrics.evaluate(truth, predicted, "abcdef", person, "pq")
    for average in ("macro", "micro"):
        expected = reference.precision_recall_fscore_support(
            truth, predicted, average=average, zero_division=0
        )
        assert [scores[f"{average}_{key}"] for key in ("precision", "recall", "f1")] == pytest.approx(
            expected[:3]
        )
    assert scores["weighted_f1"] == pytest.approx(reference.f1_score(truth, predicted, average="weighted"))
    assert scores["confusion"] == reference.confusion_matrix(truth, predicted, labels=range(6)).tolist()
    assert scores["per_class"]["b"]["recall"] == pytest.approx((predicted[truth == 1] == 1).mean())
    assert scores["per_subject"]["q"]["accuracy"] == pytest.approx((truth == predicted)[person == 1].mean())
