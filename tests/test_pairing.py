"""Comparing and ranking across folds, measures, inferred groups and searches."""

import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import ExtraTreeClassifier

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    compare,
    cross_val_interval,
    rank_models,
    search_report,
)
from tests.data import classification, regression


def test_different_folds_are_paired_row_by_row():
    X, y = regression(300)
    a = CVRiskEstimator(Ridge(), cv=10).fit(X, y)
    b = CVRiskEstimator(KNeighborsRegressor(), cv=4).fit(X, y)
    found = compare(a, b)
    expected = stats.ttest_rel(a.oof_losses_, b.oof_losses_).confidence_interval()
    assert tuple(found.plain_interval) == pytest.approx(tuple(expected))
    own = [each.result_.widening for each in (a, b)]
    assert found.widening.allowance == pytest.approx(own[0].allowance - own[1].allowance)
    added = sum(
        (each.widening.factor**2 - 1.05**2) * each.standard_error**2
        for each in (a.result_, b.result_)
    )
    assert found.widening.factor >= np.sqrt(1 + added / found.standard_error**2) - 1e-12
    assert rank_models({"a": a, "b": b}).differences["b"].value == pytest.approx(-found.difference)


@pytest.mark.parametrize(
    ("model", "data", "names"),
    [
        (Ridge(), regression, ["squared_error"] * 2),
        (LogisticRegression(), classification, ["zero_one", "accuracy"]),
    ],
)
def test_the_wrapper_and_the_function_agree_on_one_model(model, data, names):
    wrapper, result = CVRiskEstimator(model).fit(*data()), cross_val_interval(model, *data())
    for found, name in zip(
        (compare(wrapper, result), compare(result, wrapper)), names, strict=True
    ):
        assert found.name == name
        assert found.difference == pytest.approx(0, abs=1e-9)


def test_a_named_metric_is_computed_where_it_is_missing():
    X, y = classification()
    a = cross_val_interval(GaussianNB(), X, y, scoring="roc_auc")
    b = cross_val_interval(LogisticRegression(), X, y)
    expected = cross_val_interval(LogisticRegression(), X, y, scoring="roc_auc")
    assert compare(a, b, metric="roc_auc").b.value == expected.metrics["roc_auc"].value


def test_inferred_groups_do_not_block_a_pairing():
    X, y = (np.repeat(each, 3, axis=0) for each in regression(100))
    noise = np.random.default_rng(0).standard_normal((300, 1))
    copies, distinct = (cross_val_interval(Ridge(), each, y) for each in (X, noise))
    assert (copies.n_groups, distinct.n_groups) in ((100, None), (100, 40))
    assert compare(distinct, copies).n_groups <= 100


@pytest.fixture(scope="module")
def lottery():
    """Forty equally worthless candidates, and a fixed model that is as worthless."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((120, 4)), np.arange(120) % 2
    search = RiskGridSearchCV(ExtraTreeClassifier(), {"random_state": range(40)}).fit(X, y)
    return search, CVRiskEstimator(ExtraTreeClassifier(random_state=99)).fit(X, y)


def test_a_search_competes_with_its_corrected_risk(lottery):
    search, fixed = lottery
    report = search.report_
    assert 1 - report.value > report.raw_risk + 0.05
    for tuned in (search, report, pickle.loads(pickle.dumps(report))):
        found = compare(tuned, fixed)
        assert found.difference == pytest.approx(report.value - (1 - fixed.risk_))
        assert found.verdict == "undecided"
        assert "The figure for a is corrected" in found.summary()
    ranking = rank_models({"tuned": search, "fixed": fixed})
    assert ranking.estimates["tuned"].value == report.selected.value
    assert len(ranking.tied) == 2


def test_a_stock_search_needs_its_report():
    X, y = regression()
    stock = GridSearchCV(Ridge(), {"alpha": [1, 10]}, cv=KFold(4)).fit(X, y)
    constant = cross_val_interval(DummyRegressor(), X, y)
    with pytest.raises(TypeError, match="search_report"):
        compare(stock, constant)
    assert compare(search_report(stock, X, y), constant, metric="r2").verdict == "a_better"


def test_rows_needed_for_a_difference():
    X, y = regression(200)
    found = compare(*(cross_val_interval(Ridge(alpha), X, y) for alpha in (1, 30)))
    assert found.rows_needed(found.widened_interval.width / 2 / 3.01) == 1900  # 1,812, rounded up
    assert found.rows_needed() == found.rows_needed(abs(found.difference))


def test_results_of_the_same_rows_are_not_independent():
    a, b = (cross_val_interval(Ridge(alpha), *regression()) for alpha in (1, 30))
    with pytest.raises(ValueError, match="same rows"):
        compare(a, b, paired=False)
