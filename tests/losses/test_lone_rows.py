"""A class with one row in each fold, whose variance shows only between the folds."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import make_scorer

from sklearn_cvrisk import holdout_risk, out_of_fold_risk
from tests.data import codes


def share_in_order(y, score):
    return np.mean(score[y == 1][:, None] > score[y == 0])


@pytest.mark.parametrize(
    "metric", ["roc_auc", make_scorer(share_in_order, response_method="decision_function")]
)
def test_one_positive_a_fold(metric):
    y, folds = (np.arange(1000) < 10).astype(int), np.arange(1000) % 10
    score = np.random.default_rng(0).normal(y)
    result = out_of_fold_risk(
        y, score, loss="one_minus_roc_auc", metrics={"m": metric}, folds=folds
    )
    aucs = [share_in_order(y[folds == fold], score[folds == fold]) for fold in range(10)]
    assert result.metrics["m"].value == pytest.approx(np.mean(aucs))
    assert result.metrics["m"].standard_error == pytest.approx(stats.sem(aucs), rel=0.07)


def test_a_resampled_scorer_warns_of_tiny_classes():
    y = np.arange(120) % 60
    assert "few_events" in codes(
        holdout_risk(y, np.roll(y, 1) // 2, loss="zero_one", metrics="f1_micro")
    )


def test_rows_whose_labels_are_all_wrong_are_one_trial_each():
    y = np.random.default_rng(0).integers(2, size=(30, 3))
    result = holdout_risk(y, 1 - y, loss="zero_one")
    assert result.risk_interval.low == pytest.approx(
        stats.binomtest(30, 30).proportion_ci().low, abs=0.005
    )
