"""The baseline is a fair rival, and the summary says truly what it is."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, LeaveOneGroupOut, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB

from sklearn_cvrisk import cross_val_interval
from tests.data import regression


@pytest.mark.parametrize(
    "cv", [LeaveOneGroupOut(), GroupKFold(10), GroupShuffleSplit(40, test_size=1, random_state=0)]
)
def test_a_coin_does_not_beat_the_baseline_on_sites_with_unlike_shares(cv):
    sites = np.repeat(np.arange(10), 100)
    y = np.concatenate([np.arange(100) < (25, 75)[site % 2] for site in range(10)])
    coin = DummyClassifier(strategy="uniform", random_state=0)
    baseline = cross_val_interval(coin, np.zeros((1000, 1)), y, groups=sites, cv=cv).baseline
    assert baseline.risk == pytest.approx(0.5, abs=0.03)
    assert not baseline.beaten


def test_a_backtest_names_no_one_constant():
    result = cross_val_interval(Ridge(), *regression(), cv=TimeSeriesSplit(), interval="hac")
    assert "The best constant prediction from earlier cases gets" in result.summary()


def test_a_page_shows_each_measures_own_constant():
    pytest.importorskip("matplotlib")
    X, y = regression(300)
    result = cross_val_interval(GaussianNB(), X, y > 1, scoring=["f1", "accuracy"])
    assert result.metrics["accuracy"].baseline == pytest.approx(np.mean(y <= 1))
    for each in (result, result.by(X[:, 3] > 0)):
        assert "not for each measure" not in each.to_html()


def test_a_score_that_no_constant_earns_is_exactly_zero():
    X, y = regression(569)
    scoring = ["accuracy", "f1", "recall", "matthews_corrcoef"]
    metrics = cross_val_interval(GaussianNB(), X, y > 1, scoring=scoring).metrics
    share = np.mean(y > 1)
    assert metrics["f1"].baseline == pytest.approx(
        2 * share / (1 + share)
    )  # all are called positive
    assert (metrics["recall"].baseline, metrics["matthews_corrcoef"].baseline) == (None, 0)
