"""Maxima, ratios and labels that never differ: where a standard error is not the whole story."""

import json
import math

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, max_error

from sklearn_cvrisk import compare, cross_val_interval, holdout_risk
from tests.data import classification, regression


@pytest.mark.parametrize(
    "scorer",
    [
        "neg_max_error",
        make_scorer(max_error),
        make_scorer(lambda y, p: np.max(p - y), greater_is_better=False),
    ],
)
def test_a_maximum_has_no_upper_end(scorer):
    result, other = (
        cross_val_interval(Ridge(alpha), *regression(100), scoring=scorer) for alpha in (1, 500)
    )
    assert result.risk_interval.high == result.widened_risk_interval.high == math.inf
    assert 0 < result.risk_interval.low < result.risk
    assert not result.baseline.beaten and compare(result, other).verdict == "undecided"
    assert "nan" not in result.summary(details=True) + json.dumps(result.to_dict(), allow_nan=False)


def test_a_median_keeps_its_upper_end():
    result = cross_val_interval(Ridge(), *regression(100), scoring="neg_median_absolute_error")
    assert result.widened_risk_interval.high < 2 * result.risk


def test_likelihood_ratios_have_the_textbook_interval_on_the_log_scale():
    y = np.repeat([1, 1, 0, 0], [160, 40, 1, 199])
    y_pred = np.repeat([1, 0, 1, 0], [160, 40, 1, 199])
    names = ["positive_likelihood_ratio", "neg_negative_likelihood_ratio"]
    positive, negative = holdout_risk(y, y_pred, loss="zero_one", metrics=names).metrics.values()
    for found, (above, below) in ((positive, (160, 1)), (negative, (40, 199))):
        arm = 1.96 * math.sqrt(1 / above + 1 / below - 2 / 200)
        expected = above / below * np.exp([-arm, arm])
        assert sorted(map(abs, found.widened_interval)) == pytest.approx(expected, rel=0.01)


def test_a_ratio_is_widened_on_the_log_scale():
    [found] = cross_val_interval(
        LogisticRegression(), *classification(200), scoring="positive_likelihood_ratio", widening=2
    ).metrics.values()
    plain, wide = (
        np.log(np.array(each) / found.value)
        for each in (found.plain_interval, found.widened_interval)
    )
    assert wide == pytest.approx(2 * plain)


def test_a_ratio_of_0_is_no_certainty():
    y, name = np.arange(100) < 30, "neg_negative_likelihood_ratio"
    found = holdout_risk(y, np.arange(100) < 40, loss="zero_one", metrics=[name]).metrics[name]
    assert (found.value, *found.widened_interval) == (0, -math.inf, 0)


OWN_ACCURACY = {"own": make_scorer(lambda y, p: np.mean(y == p))}


@pytest.mark.parametrize(
    "asked",
    [
        {"loss": "zero_one", "metrics": OWN_ACCURACY},
        {"loss": "zero_one", "metrics": {"own": lambda y, p: y != p}},
        {"scoring": OWN_ACCURACY},
    ],
    ids=["scorer", "loss", "scorer alone"],
)
def test_models_that_agree_on_every_label_may_still_differ(asked):
    y = np.arange(60) % 2
    a, b = (holdout_risk(y, y * (np.arange(60) > 9), **asked) for _ in range(2))
    found, most = (
        compare(a, b, metric="own", margin=0.01),
        stats.binomtest(0, 60).proportion_ci().high,
    )
    assert tuple(found.widened_interval) == pytest.approx((-most, most))
    assert found.verdict == "undecided"
