import numpy as np
import pytest
from sklearn import metrics as reference

from har_cli import metrics


@pytest.mark.parametrize("seed", range(8))
def test_scores_equal_scikit_learns_with_classes_missing_too(seed):
    rng = np.random.default_rng(seed)
    truth, predicted, person = rng.integers(0, 4, 40), rng.integers(1, 5, 40), rng.integers(0, 2, 40)
    scores = metrics.evaluate(truth, predicted, "abcdef", person, "pq")
    for average, labels in (("macro", np.unique(truth)), ("micro", None)):
        expected = reference.precision_recall_fscore_support(
            truth, predicted, average=average, zero_division=0, labels=labels
        )
        assert [scores[f"{average}_{key}"] for key in ("precision", "recall", "f1")] == pytest.approx(
            expected[:3]
        )
    assert scores["weighted_f1"] == pytest.approx(reference.f1_score(truth, predicted, average="weighted"))
    assert scores["confusion"] == reference.confusion_matrix(truth, predicted, labels=range(6)).tolist()
    assert scores["per_class"]["b"]["recall"] == pytest.approx((predicted[truth == 1] == 1).mean())
    assert scores["per_subject"]["q"]["accuracy"] == pytest.approx((truth == predicted)[person == 1].mean())


def test_unknown_is_counted_by_class_and_person_and_left_out_of_the_reliability():
    truth, person, labels = np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1]), np.array([0, 2, 0, 1])
    confidence, background = np.array([0.9, 0.8, 0.96, 1.0]), np.array([2, 2, 1])
    answered = metrics.Answered(truth, person, np.eye(2)[truth], labels, confidence, background)
    scores = metrics.evaluate_answers(answered, "ab", ("a", "b", "unknown"), "pq")
    assert [each["unknown_share"] for each in scores["per_class"].values()] == [0.5, 0]
    assert [each["unknown_share"] for each in scores["per_subject"].values()] == pytest.approx([0, 1 / 3])
    bands = [list(band.values()) for band in scores["reliability"]]
    np.testing.assert_allclose(bands, [[0.9, 0.99, 2, 0.93, 0.5], [0.99, 1, 1, 1, 1]])
    assert scores["background_answers"] == {"unknown": 2, "b": 1}


def scored(predicted):
    return metrics.evaluate(np.zeros(100, int), np.array(predicted), "ab", np.arange(100) // 50, "pq")


def test_a_class_that_a_split_lacks_is_no_zero_in_a_macro_score():
    scores = scored([0] * 99 + [1])
    assert scores["macro_recall"] == 0.99 and scores["macro_precision"] == 1
    assert scores["macro_f1"] > 0.99 and scores["per_subject"]["q"]["macro_f1"] > 0.98


def test_a_loss_on_training_windows_lowers_the_folds_scores_and_a_gain_does_not_raise_them():
    folds, whole, damaged = scored([1, 0, 0, 0, 0] * 20), scored([0] * 100), scored([0] * 90 + [1] * 10)
    lowered = metrics.after_loss(folds, whole, damaged)
    assert lowered["accuracy"] == pytest.approx(0.7) and lowered["macro_f1"] < folds["macro_f1"]
    assert [person["accuracy"] for person in lowered["per_subject"].values()] == pytest.approx([0.8, 0.6])
    assert metrics.after_loss(folds, damaged, whole) == folds
