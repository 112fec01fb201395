"""The searches with any scorer, and with the halves."""

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import cohen_kappa_score, make_scorer, median_absolute_error
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    RiskRandomizedSearchCV,
    SimplestTied,
    search_report,
)
from tests.data import NeverFitted, classification, codes, counting_ridge, regression

X, Y = regression(200)
ALPHAS, MSE = {"alpha": [10, 1e4]}, "neg_mean_squared_error"


def words(report):
    return " ".join(report.summary().split())


def test_a_scorer_with_no_twin_keeps_its_direction():
    search = RiskGridSearchCV(Ridge(), ALPHAS, scoring="neg_median_absolute_error").fit(X, Y)
    expected = [
        median_absolute_error(Y, cross_val_predict(Ridge(alpha), X, Y)) for alpha in ALPHAS["alpha"]
    ]
    assert search.report_.candidates["risk"] == pytest.approx(expected)
    assert (search.report_.loss, codes(search.report_)) == ("median_absolute_error", [])

    data, scoring = classification(200), {"kappa": make_scorer(cohen_kappa_score), "f1": "f1"}
    search = RiskGridSearchCV(LogisticRegression(), {}, scoring=scoring, refit="kappa")
    kappa = cohen_kappa_score(data[1], cross_val_predict(LogisticRegression(), *data))
    assert search.fit(*data).report_.raw_risk == pytest.approx(-kappa)
    assert f"kappa statistic to be {kappa:.2f}" in words(search.report_)


def test_a_scorer_gets_the_response_that_all_candidates_have():
    def separation(y_true, y_score):
        return np.corrcoef(y_true, y_score)[0, 1]

    scoring = make_scorer(separation, response_method=("predict_proba", "decision_function"))
    grid = {"model": [LinearSVC(), LogisticRegression()]}
    search = RiskGridSearchCV(Pipeline([("model", LinearSVC())]), grid, scoring=scoring, cv=2)
    report = search.fit(*classification(200)).report_
    # The search took the logistic model's probabilities, and the report says that it did not.
    assert (report.candidates["failed"].any(), codes(report)) == (False, ["other_measure"])


def test_the_predictions_come_home_from_workers():
    settings = {"scoring": ["f1", "accuracy"], "refit": "accuracy", "widening": "auto"}
    tree = DecisionTreeClassifier(random_state=0)
    with parallel_config("multiprocessing"):
        reports = [
            RiskGridSearchCV(tree, {"max_depth": [1, 3]}, n_jobs=n_jobs, **settings)
            .fit(*classification())
            .report_.to_dict()
            for n_jobs in (1, 2)
        ]
    assert reports[0] == reports[1]


@pytest.mark.parametrize("widening", ["halves", "auto"])
@pytest.mark.parametrize("kind", [RiskGridSearchCV, RiskRandomizedSearchCV])
@pytest.mark.filterwarnings("ignore:The total space")
def test_the_halves_widen_only_the_chosen_figure(kind, widening):
    spy = counting_ridge()
    report = kind(spy, ALPHAS, scoring=MSE, widening=widening).fit(X, Y).report_
    assert [len(rows) for rows, _ in spy.fits[10:]] == [200, 100, 100]
    alone = CVRiskEstimator(Ridge(10), cv=KFold(5), widening="halves").fit(X, Y).result_
    found = report.selected.widening
    assert (found.factor, found.allowance) == pytest.approx(
        (alone.widening.factor, alone.widening.allowance)
    )
    assert report.selected.widened_interval.low <= alone.widened_interval.low + 1e-9
    assert report.selected.widened_interval.high >= alone.widened_interval.high - 1e-9

    fixed = kind(Ridge(), ALPHAS, scoring=MSE).fit(X, Y).report_.to_dict()
    for name in ("candidates", "tied", "max_regret"):
        assert report.to_dict()[name] == fixed[name]
    assert report.n_refits == 2
    assert "fixed factor of 1.5" in words(report)
    assert "had to refit" not in words(report)


def test_the_halves_are_those_of_the_candidate_that_a_rule_chose():
    rule = SimplestTied(lambda params: -params["alpha"])
    search = RiskGridSearchCV(Ridge(), {"alpha": [1, 9]}, scoring=MSE, refit=rule, widening="auto")
    alone = CVRiskEstimator(Ridge(9), cv=KFold(5), widening="halves").fit(X, Y).result_
    found = search.fit(X, Y).report_.selected.widening
    assert found.allowance == pytest.approx(alone.widening.allowance)


def test_a_report_on_a_stock_search_fits_the_halves_too():
    report = search_report(GridSearchCV(Ridge(), ALPHAS).fit(X, Y), X, Y, widening="auto")
    own = RiskGridSearchCV(Ridge(), ALPHAS, widening="auto").fit(X, Y).report_
    assert report.to_dict() == own.to_dict() | {"n_refits": 12}


@pytest.mark.parametrize(("cv", "reason"), [(TimeSeriesSplit(), "time order"), (2, "three folds")])
def test_splits_that_halves_cannot_honour(cv, reason):
    with pytest.raises(ValueError, match=reason):
        RiskGridSearchCV(NeverFitted(), {}, cv=cv, widening="halves").fit(X, Y)
    auto, fixed = (
        RiskGridSearchCV(Ridge(), ALPHAS, cv=cv, widening=each).fit(X, Y).report_
        for each in ("auto", 1.5)
    )
    assert (auto.selected.widened_interval, auto.n_refits) == (fixed.selected.widened_interval, 0)
    assert auto.selected.widening.note in words(auto)


def test_a_model_that_cannot_be_fitted_on_half_of_the_rows():
    class Hungry(Ridge):
        def fit(self, X, y):
            if len(X) < 150:
                raise ValueError("too few rows")
            return super().fit(X, y)

    report = RiskGridSearchCV(Hungry(), ALPHAS, widening="auto").fit(X, Y).report_
    assert report.selected.widened_interval.method == "x1.5"
    assert "too few rows" in words(report)
    with pytest.raises(ValueError, match="too few rows"):
        RiskGridSearchCV(Hungry(), ALPHAS, widening="halves").fit(X, Y)
