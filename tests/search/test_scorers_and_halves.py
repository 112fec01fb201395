"""The searches with any scorer, and with the halves."""

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import cohen_kappa_score, make_scorer, median_absolute_error
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    RiskRandomizedSearchCV,
    SimplestTied,
    compare,
    search_report,
)
from tests.data import NeverFitted, classification, codes, counting_ridge, dealt, regression

X, Y = regression(200)
ALPHAS, MSE = {"alpha": [10, 1e4]}, "neg_mean_squared_error"


def words(report):
    return " ".join(report.summary(details=True).split())


def test_a_scorer_with_no_twin_keeps_its_direction():
    search = RiskGridSearchCV(Ridge(), ALPHAS, scoring="neg_median_absolute_error").fit(X, Y)
    expected = [
        median_absolute_error(Y, cross_val_predict(Ridge(alpha), X, Y, cv=dealt()))
        for alpha in ALPHAS["alpha"]
    ]
    assert search.report_.candidates["risk"] == pytest.approx(expected)
    assert (search.report_.loss, codes(search.report_)) == ("median_absolute_error", [])

    data, scoring = classification(200), {"kappa": make_scorer(cohen_kappa_score), "f1": "f1"}
    search = RiskGridSearchCV(LogisticRegression(), {}, scoring=scoring, refit="kappa")
    predicted = cross_val_predict(LogisticRegression(), *data, cv=dealt(stratified=True))
    kappa = cohen_kappa_score(data[1], predicted)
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
def test_every_candidate_has_its_own_halves(kind, widening):
    spy = counting_ridge()
    report = kind(spy, ALPHAS, scoring=MSE, widening=widening).fit(X, Y).report_
    assert sorted(len(rows) for rows, _ in spy.fits) == [100] * 4 + [160] * 10 + [200]
    alone, other = (CVRiskEstimator(Ridge(a), cv=5).fit(X, Y).result_ for a in ALPHAS["alpha"])
    found = report.selected.widening
    assert (found.factor, found.allowance) == pytest.approx(
        (alone.widening.factor, alone.widening.allowance)
    )
    assert -report.interval.high <= alone.widened_interval.low + 1e-9
    assert -report.interval.low >= alone.widened_interval.high - 1e-9

    row = {name: column[1] for name, column in report.candidates.items()}
    assert (-row["high"], -row["low"]) == pytest.approx(tuple(other.widened_interval))
    gap = compare(other, alone).interval
    assert (-row["difference_high"], -row["difference_low"]) == pytest.approx(tuple(gap))
    assert report.n_refits == 4
    assert "fixed factor" not in words(report)


def test_the_halves_are_those_of_the_candidate_that_a_rule_chose():
    rule = SimplestTied(lambda params: -params["alpha"])
    search = RiskGridSearchCV(Ridge(), {"alpha": [1, 9]}, scoring=MSE, refit=rule, widening="auto")
    alone = CVRiskEstimator(Ridge(9), cv=5, widening="halves").fit(X, Y).result_
    found = search.fit(X, Y).report_.selected.widening
    assert found.allowance == pytest.approx(alone.widening.allowance)


def test_a_report_on_a_stock_search_fits_the_halves_too():
    report = search_report(GridSearchCV(Ridge(), ALPHAS, cv=dealt()).fit(X, Y), X, Y)
    own = RiskGridSearchCV(Ridge(), ALPHAS).fit(X, Y).report_
    assert report.to_dict() == own.to_dict() | {"n_refits": 2 * (5 + 2)}


@pytest.mark.parametrize(("cv", "reason"), [(TimeSeriesSplit(), "time order"), (2, "three folds")])
def test_splits_that_halves_cannot_honour_are_refused(cv, reason):
    with pytest.raises(ValueError, match=reason):
        RiskGridSearchCV(NeverFitted(), {}, cv=cv, widening="halves").fit(X, Y)


def test_two_folds_fall_back_to_the_fixed_factor():
    auto, fixed = (
        RiskGridSearchCV(Ridge(), ALPHAS, cv=2, widening=each).fit(X, Y).report_
        for each in ("auto", 1.5)
    )
    assert (auto.selected.widened_interval, auto.n_refits) == (fixed.selected.widened_interval, 0)
    assert auto.selected.widening.note in words(auto)


def test_a_backtest_gets_the_wrappers_interval_and_no_halves():
    report = RiskGridSearchCV(Ridge(), ALPHAS, scoring=MSE, cv=TimeSeriesSplit()).fit(X, Y).report_
    alone = CVRiskEstimator(Ridge(10), cv=TimeSeriesSplit()).fit(X, Y).widened_interval_
    assert (report.selected.widened_interval.method, report.n_refits) == ("backtest", 0)
    assert tuple(report.interval) == pytest.approx((-alone.high, -alone.low))


def test_a_model_that_cannot_be_fitted_on_half_of_the_rows():
    class Hungry(Ridge):
        def fit(self, X, y):
            if len(X) < 150:
                raise ValueError("too few rows")
            return super().fit(X, y)

    report = RiskGridSearchCV(Hungry(), ALPHAS, widening="auto").fit(X, Y).report_
    assert report.selected.widened_interval.method == "x1.5"
    assert "ValueError" in words(report) and "too few rows" not in words(report)
    with pytest.raises(ValueError, match="too few rows"):
        RiskGridSearchCV(Hungry(), ALPHAS, widening="halves").fit(X, Y)
