"""What a newcomer could misread is said in words."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB

from sklearn_cvrisk import CVRiskEstimator, CVRiskWarning, compare, cross_val_interval, rank_models
from tests.data import classification, codes, regression


def said(result):
    return " ".join(result.summary(details=True).split())


def test_hac_on_shuffled_folds_is_no_backtest():
    X, y = regression(300)
    with pytest.warns(CVRiskWarning, match="shuffled_periods.*time="):
        cross_val_interval(Ridge(), X, y, interval="hac")
    for cv in (TimeSeriesSplit(), KFold()):
        weights = np.arange(300) % 2
        model = CVRiskEstimator(Ridge(), cv=cv, interval="hac").fit(X, y, sample_weight=weights)
        assert "shuffled_periods" not in codes(model)
        result = cross_val_interval(Ridge(), X, y, cv=cv, interval="hac")
        assert "shuffled_periods" not in codes(result.by(weights))


def test_every_summary_says_that_cases_are_weighted():
    X, y = regression(300)
    models = (CVRiskEstimator(Ridge(alpha), store_predictions=True) for alpha in (1, 500))
    a, b = (model.fit(X, y, sample_weight=1 + np.arange(300) % 3).result_ for model in models)
    for result in (a, a.by(X[:, 0] > 0), compare(a, b), rank_models({"a": a, "b": b})):
        assert "Cases count by their weights." in said(result)


@pytest.mark.parametrize("scoring", ["r2", "neg_mean_absolute_error"])
def test_a_score_in_one_group_is_against_its_own_mean(scoring):
    groups = np.arange(300) % 10
    result = cross_val_interval(Ridge(), *regression(300), scoring=scoring, groups=groups)
    assert ("that group's own mean" in said(result)) == (scoring == "r2")


@pytest.mark.parametrize("metric", [None, "roc_auc", "neg_log_loss", "accuracy"])
def test_a_comparison_says_its_difference_with_the_sign_of_its_value(metric):
    X, y = classification(300)
    scoring = ["roc_auc", "neg_log_loss", "accuracy"]
    a, b = (cross_val_interval(GaussianNB(), each, y, scoring=scoring) for each in (X, X[:, 1:]))
    comparison = compare(a, b, metric=metric)
    assert ("a minus b, is -" in said(comparison)) == (comparison.value < 0)
    assert ("difference in negative log loss" in said(comparison)) == (metric == "neg_log_loss")


def test_a_scorer_without_a_pos_label_advises_recoding():
    X, y = classification(300)
    scoring = "positive_likelihood_ratio"
    with pytest.raises(ValueError, match="pass y == 0 as y"):
        cross_val_interval(GaussianNB(), X, y, scoring=scoring, pos_label=0)
    assert cross_val_interval(GaussianNB(), X, y == 0, scoring=scoring).metrics[scoring].value > 1


def test_a_key_of_cross_validate_points_to_the_metrics():
    result = cross_val_interval(Ridge(), *regression(), scoring="r2")
    with pytest.raises(KeyError, match=r"measures, r2.*result\.folds"):
        result["test_r2"]
