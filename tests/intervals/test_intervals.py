"""One contract for every interval, then each against an outside value."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import clone

from sklearn_cvrisk import Interval, holdout_risk
from sklearn_cvrisk._data.sample import hall_ends
from sklearn_cvrisk.intervals import HAC, Bootstrap, IntervalMethod
from sklearn_cvrisk.intervals._table import INTERVALS

LOSSES = np.random.default_rng(0).exponential(size=200)


def of_values(values, interval, **settings):
    return holdout_risk(
        values, np.zeros(len(values)), loss="absolute_error", interval=interval, **settings
    )


def of_errors(errors, n, interval, **settings):
    return holdout_risk(
        np.zeros(n, int), np.arange(n) < errors, loss="zero_one", interval=interval, **settings
    )


@pytest.mark.parametrize("name", INTERVALS)
@given(n=st.integers(2, 60), share=st.floats(0, 1), weighted=st.booleans(), grouped=st.booleans())
def test_contract(name, n, share, weighted, grouped):
    method = pickle.loads(pickle.dumps(clone(INTERVALS[name]())))
    settings = {
        "sample_weight": 1 + np.arange(n) ** 2 if weighted else None,
        "groups": np.arange(n) % max(2, n // 3) if grouped and name != "hac" else None,
    }
    result = of_errors(round(share * n), n, method, **settings)
    inner, outer = result.reevaluate(confidence_level=0.6).risk_interval, result.risk_interval
    assert 0 <= outer.low <= inner.low <= result.risk <= inner.high <= outer.high <= 1
    assert outer.width > 0


@pytest.mark.parametrize(("name", "method"), [("clopper_pearson", "exact"), ("wilson", "wilson")])
@pytest.mark.parametrize("errors", [0, 1, 17, 49, 50])
def test_binomial_intervals_match_scipy(name, method, errors):
    expected = stats.binomtest(errors, 50).proportion_ci(0.9, method)
    assert tuple(of_errors(errors, 50, name, confidence_level=0.9).risk_interval) == pytest.approx(
        expected, abs=1e-11
    )


def test_skew_is_halls_formula():
    g, t = stats.skew(LOSSES) / np.sqrt(200), stats.t.ppf(0.975, 199)
    expected = [
        LOSSES.mean() - stats.sem(LOSSES) * 3 / g * (np.cbrt(1 + g * (x - g / 6)) - 1)
        for x in (t, -t)
    ]
    assert tuple(of_values(LOSSES, "skew").risk_interval) == pytest.approx(expected)


def test_the_skew_arm_grows_smoothly():
    steps = np.diff([hall_ends(0, 1, g, 1.96)[1] for g in np.linspace(-1, 1, 401)])
    assert 0 < steps.min() < steps.max() < 0.15


def test_bootstrap_matches_scipy_and_resamples_whole_groups():
    expected = stats.bootstrap((LOSSES,), np.mean, n_resamples=1999, method="percentile", rng=0)
    assert tuple(of_values(LOSSES, "bootstrap").risk_interval) == pytest.approx(
        expected.confidence_interval
    )
    copies = of_values(np.repeat(LOSSES, 5), "bootstrap", groups=np.repeat(np.arange(200), 5))
    assert tuple(copies.risk_interval) == pytest.approx(expected.confidence_interval)


def test_hac_matches_statsmodels():
    series = np.convolve(LOSSES, np.ones(8), "valid")
    fit = sm.OLS(series, np.ones(len(series))).fit(cov_type="HAC", cov_kwds={"maxlags": 9})
    assert of_values(series, HAC(max_lag=9)).standard_error == pytest.approx(fit.bse[0])
    assert of_values(series, "hac").standard_error > 2 * stats.sem(series)
    alternating = 2 + (-1) ** np.arange(200) * np.minimum(LOSSES, 2)
    assert of_values(alternating, "hac").standard_error == pytest.approx(stats.sem(alternating))


def test_weighted_standard_error_matches_statsmodels():
    weights = np.linspace(1, 9, 200)
    fit = sm.WLS(LOSSES, np.ones(200), weights=weights).fit(cov_type="HC2")
    assert of_values(LOSSES, "student", sample_weight=weights).standard_error == pytest.approx(
        fit.bse[0]
    )


@pytest.mark.parametrize("method", [Bootstrap(n_resamples=10**9), HAC(max_lag=-1)], ids=str)
def test_parameters_are_checked(method):
    with pytest.raises(ValueError, match="must be at"):
        of_values(LOSSES, method)


def test_users_own_interval():
    class Chebyshev(IntervalMethod):
        def ends(self, sample, confidence_level):
            arm = sample.standard_error / np.sqrt(1 - confidence_level)
            return sample.mean - arm, sample.mean + arm

    interval = of_values(LOSSES, Chebyshev(), confidence_level=0.75).risk_interval
    assert (interval.method, interval.width) == ("Chebyshev", pytest.approx(4 * stats.sem(LOSSES)))


def test_the_record():
    interval = Interval(low=1, high=3, confidence_level=0.9, method="m")
    assert (interval[0], interval[-1], 3 in interval, 3.1 in interval) == (1, 3, True, False)
    with pytest.raises(AttributeError):
        interval.low = 0
