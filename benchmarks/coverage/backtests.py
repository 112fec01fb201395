"""Backtests of series and panels whose noise is correlated in time, and does not drift."""

from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.stats import foldnorm
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit

from sklearn_cvrisk import CVRiskEstimator

from .figures import coverage_by, judged
from .jobs import DRAWS, DRAWS_IF_COSTLY, Job

LOSSES = ["squared_error", "absolute_error"]


def shocks(n_times, correlation, rng):
    """Return a stationary autoregression of variance 1."""
    steps = rng.standard_normal(n_times)
    steps[1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], steps)


def draw(n_times, n_each, correlation, own_noise, rng):
    """The rows of one time share a shock. The truth is the refit's error in the long run."""
    time = np.repeat(np.arange(n_times), n_each)
    X = rng.standard_normal((len(time), 3))
    y = X.sum(axis=1) + shocks(n_times, correlation, rng)[time]
    y += own_noise * rng.standard_normal(len(time))
    routes = {"time=": (5, {"time": time})}
    if n_each > 1:  # for one series, the two are the same
        routes["TimeSeriesSplit"] = TimeSeriesSplit(), {}

    rows = []
    for route, (cv, params) in routes.items():
        model = CVRiskEstimator(Ridge(), cv=cv, metrics=LOSSES).fit(X, y, **params)
        # The refit's errors are normal, with its intercept as their mean.
        bias = model.estimator_.intercept_
        scale = np.sqrt(1 + own_noise**2 + np.sum((model.estimator_.coef_ - 1) ** 2))
        truths = scale**2 + bias**2, foldnorm.mean(abs(bias) / scale, scale=scale)
        for loss, truth in zip(LOSSES, truths, strict=True):
            found = model.metrics_[loss]
            figures = judged(found.interval, found.plain_interval, truth)
            rows.append({"route": route, "measure": loss} | figures)
    return rows


def backtests(rows):
    return coverage_by(rows, ["scenario", "route", "measure"])


CASES = {
    "one series of 500, correlation 0.9": (DRAWS, 500, 1, 0.9, 0),
    "one series of 500, correlation 0.98": (DRAWS, 500, 1, 0.98, 0),
    "4 rows a day, 150 days, correlation 0.9": (DRAWS, 150, 4, 0.9, 0.5),
    "100 shops, 60 months, correlation 0.7": (DRAWS_IF_COSTLY, 60, 100, 0.7, 1),
}
JOBS = [
    Job("backtests", name, partial(draw, *case), n_draws)
    for name, (n_draws, *case) in CASES.items()
]
TABLES = [backtests]
