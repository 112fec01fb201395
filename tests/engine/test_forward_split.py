"""ForwardSplit is TimeSeriesSplit of the stamps."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score

from sklearn_cvrisk import (
    CVRiskEstimator,
    ForwardSplit,
    RiskGridSearchCV,
    cross_val_interval,
    holdout_risk,
)

RNG = np.random.default_rng(0)
MONTH = RNG.permutation(np.repeat(np.arange(24), RNG.integers(3, 9, 24)))
DATES = pd.date_range("2022-01-01", periods=24, freq="MS")[MONTH]
SHOP = RNG.integers(8, size=len(MONTH))
X = RNG.standard_normal((len(MONTH), 2))
Y = X.sum(axis=1) + RNG.standard_normal(len(MONTH))
CV = ForwardSplit(4, test_size=3, gap=2, max_train_size=6)


@pytest.mark.parametrize("options", [{}, {"gap": 2}, {"test_size": 2, "max_train_size": 5}])
def test_the_splits_are_those_of_the_stamps(options):
    ours = ForwardSplit(4, **options).split(X, groups=DATES)
    for found, expected in zip(ours, TimeSeriesSplit(4, **options).split(range(24)), strict=True):
        for rows, months in zip(found, expected, strict=True):
            assert sorted(rows) == np.flatnonzero(np.isin(MONTH, months)).tolist()
            assert (np.diff(MONTH[rows]) >= 0).all()


@pytest.mark.parametrize("routing", [False, True])
def test_it_reads_time_here_and_groups_in_scikit_learn(routing):
    layout, grid = {"time": DATES, "groups": SHOP}, {"alpha": [1.0]}
    stamps = {"params": {"groups": DATES}} if routing else {"groups": DATES}
    with sklearn.config_context(enable_metadata_routing=routing):
        expected = cross_val_score(Ridge(), X, Y, cv=CV, **stamps)
        result = cross_val_interval(Ridge(), X, Y, cv=CV, **layout)
        wrapper = CVRiskEstimator(Ridge(), cv=CV, scoring="r2").fit(X, Y, **layout)
        search = RiskGridSearchCV(Ridge(), grid, cv=CV).fit(X, Y, **layout)
    assert result.folds["test_score"] == pytest.approx(expected)
    assert search.best_score_ == pytest.approx(expected.mean())
    assert wrapper.result_.value == result.value and result.context.is_backtest


def test_a_stock_search_inside_gets_the_stamps():
    search = GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=ForwardSplit(2))
    inner = CVRiskEstimator(search, cv=CV).fit(X, Y, time=DATES, groups=SHOP).estimator_
    assert inner.best_score_ == pytest.approx(search.fit(X, Y, groups=DATES).best_score_)


@pytest.mark.parametrize("options", [{"gap": 30}, {"test_size": 5}, {"n_splits": 24}])
def test_a_horizon_longer_than_the_data(options):
    with pytest.raises(ValueError, match=r"longer than the data.*there are 24"):
        cross_val_interval(Ridge(), X, Y, cv=ForwardSplit(**options), time=DATES)


def test_groups_are_not_taken_for_time():
    with pytest.raises(ValueError, match="Pass them as time="):
        cross_val_interval(Ridge(), X, Y, cv=ForwardSplit(), groups=SHOP)


@pytest.mark.parametrize("name", ["n_splits", "test_size", "gap", "max_train_size"])
@pytest.mark.parametrize("value", [-1, 1.5])
def test_bad_counts(name, value):
    with pytest.raises((TypeError, ValueError), match=f"{name} must be"):
        list(ForwardSplit(**{name: value}).split(X, groups=DATES))


@pytest.mark.parametrize(
    ("time", "first", "last"),
    [
        (DATES, "2023-01-01 to 2023-03-01", "2023-10-01 to 2023-12-01"),
        (list(DATES), "2023-01-01 to 2023-03-01", "2023-10-01 to 2023-12-01"),
        (DATES.to_period("M"), "2023-01 to 2023-03", "2023-10 to 2023-12"),
        (DATES.strftime("%Y-%m"), "2023-01 to 2023-03", "2023-10 to 2023-12"),
        (1900 + 2 * MONTH, "1924 to 1928", "1942 to 1946"),
    ],
    ids=["dates", "list", "periods", "text", "years"],
)
def test_a_summary_gives_the_periods_in_the_users_stamps(time, first, last):
    result = pickle.loads(pickle.dumps(cross_val_interval(Ridge(), X, Y, cv=CV, time=time)))
    said = " ".join(result.summary().split())
    assert f"The tested periods are {first}, " in said and f", {last}." in said


def test_many_periods_and_one():
    many = cross_val_interval(Ridge(), X, Y, cv=ForwardSplit(12, test_size=1), time=DATES)
    assert "period is 2023-01-01, and the last 2023-12-01." in many.summary()
    one = holdout_risk(Y, X.sum(axis=1), scoring="r2", time=DATES)
    assert "The tested period is 2022-01-01 to 2023-12-01." in one.summary()


def test_stamps_stay_text_on_a_page():
    pytest.importorskip("matplotlib")
    names = [f"<b>{month}" for month in range(24)]
    time = pd.Categorical.from_codes(MONTH, names, ordered=True)
    page = cross_val_interval(Ridge(), X, Y, cv=CV, time=time).to_html()
    assert "&lt;b&gt;12 to &lt;b&gt;14" in page and "<b>12" not in page


@pytest.mark.parametrize(
    ("routing", "layout", "message"),
    [
        (True, {"time": DATES, "groups": SHOP}, "could train on the future"),
        (True, {"time": DATES}, "could train on the future"),
        (False, {"groups": SHOP}, "take the groups for dates"),
    ],
)
def test_a_stock_search_inside_never_takes_groups_for_time(routing, layout, message):
    search = GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=ForwardSplit(2))
    with sklearn.config_context(enable_metadata_routing=routing):
        with pytest.raises(ValueError, match=message):
            cross_val_interval(search, X, Y, **layout)
        with pytest.raises(ValueError, match=message):
            RiskGridSearchCV(search, {"refit": [True]}).fit(X, Y, **layout)


def test_our_search_inside_gets_the_stamps_with_routing():
    grid = {"alpha": [1, 9]}
    expected = GridSearchCV(Ridge(), grid, cv=ForwardSplit(2)).fit(X, Y, groups=DATES)
    wrapper = CVRiskEstimator(RiskGridSearchCV(Ridge(), grid, cv=ForwardSplit(2)), cv=CV)
    with sklearn.config_context(enable_metadata_routing=True):
        wrapper.fit(X, Y, time=DATES, groups=SHOP)
    assert wrapper.estimator_.best_score_ == pytest.approx(expected.best_score_)


def test_a_test_set_in_time_names_its_method():
    said = " ".join(holdout_risk(Y, X.sum(axis=1), scoring="r2", time=DATES).methods().split())
    assert "the wider of Newey–West's and Student's t" in said and "backtest" not in said
