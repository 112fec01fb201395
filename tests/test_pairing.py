"""Comparing and ranking across folds, measures, inferred groups and searches."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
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
    holdout_risk,
    out_of_fold_risk,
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


def test_a_result_that_kept_copies_together_pairs_only_with_another_that_did():
    X, y = (each[np.random.default_rng(1).permutation(300) // 3] for each in regression(100))
    hidden = np.c_[X, np.random.default_rng(0).standard_normal(300)]
    rows, source = np.arange(300), np.unique(X, axis=0, return_inverse=True)[1]
    kept, cut = (cross_val_interval(Ridge(), each, y) for each in (X, hidden))
    saved = partial(out_of_fold_risk, y, X[:, 0], scoring="r2")
    whole = saved(folds=source % 5)
    for other in (cut, saved(), saved(folds=rows % 5), saved(folds=rows % 5, groups=rows)):
        for pair in ((kept, other), (other, kept)):
            with pytest.raises(ValueError, match=r"exact copies.*groups="):
                compare(*pair)
        with pytest.raises(ValueError, match="groups"):
            rank_models({"whole": whole, "kept": kept, "other": other})
    assert compare(kept, whole).n_groups == compare(kept, saved(groups=source)).n_groups == 100
    for groups, count in ((source, 100), (rows, 300)):
        both = (cross_val_interval(Ridge(), each, y, groups=groups) for each in (X, hidden))
        assert compare(*both).n_groups == count


@pytest.mark.parametrize("y_form", [pd.Series, np.asarray])
def test_one_index_in_two_orders_is_refused_though_y_matches(y_form):
    X, y = classification()
    table = pd.DataFrame(X).assign(y=y)
    first = table.sort_values("y", kind="stable")
    second = table[::-1].sort_values("y", kind="stable")

    def fitted(frame):
        return cross_val_interval(GaussianNB(), frame.drop(columns="y"), y_form(frame["y"]))

    def given(frame):
        labels = (frame[0] > 0).astype(int)
        return holdout_risk(y_form(frame["y"]), labels, scoring="accuracy")

    for make in (fitted, given):
        a, b = make(first), pickle.loads(pickle.dumps(make(second)))
        with pytest.raises(ValueError, match=r"same index in another order.*Sort"):
            compare(a, b)
        unrelated = make(first.set_axis(first.index + 1000))
        with pytest.raises(ValueError, match="same index in another order"):
            rank_models({"unrelated": unrelated, "a": a, "b": b})
        assert compare(make(first.sort_index()), make(second.sort_index())).standard_error == 0
        reset = (make(each.reset_index(drop=True)) for each in (first, first))
        assert compare(*reset).standard_error == 0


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
