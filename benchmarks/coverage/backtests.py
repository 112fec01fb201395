"""Backtests of series and panels whose noise is correlated in time, and does not drift."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import foldnorm
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit

from sklearn_cvrisk import CVRiskEstimator, CVRiskWarning

from .defaults import judged, summary
from .jobs import Job


def shocks(n_times, correlation, rng):
    """Return a stationary autoregression of variance 1."""
    steps = rng.standard_normal(n_times)
    steps[1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], steps)


def draw(n_times, n_each, correlation, own_noise, n_draws, seed):
    """The rows of one time share a shock. The truth is the refit's error in the long run."""
    warnings.simplefilter("ignore", CVRiskWarning)
    rng, found = np.random.default_rng(seed), []
    time = np.repeat(np.arange(n_times), n_each)
    for number in range(n_draws):
        X = rng.standard_normal((len(time), 3))
        y = X.sum(axis=1) + shocks(n_times, correlation, rng)[time]
        y += own_noise * rng.standard_normal(len(time))
        for route, cv, params in (
            ("TimeSeriesSplit", TimeSeriesSplit(), {}),
            ("time=", 5, {"time": time}),
        ):
            model = CVRiskEstimator(Ridge(), cv=cv, metrics=["absolute_error"]).fit(X, y, **params)
            refit, absolute = model.estimator_, model.metrics_["absolute_error"]
            # The refit's errors are normal, with its intercept as their mean.
            bias, variance = refit.intercept_, 1 + own_noise**2 + np.sum((refit.coef_ - 1) ** 2)
            scale = np.sqrt(variance)
            rows = {
                "squared_error": (model.result_, model.risk_interval_, variance + bias**2),
                "absolute_error": (
                    absolute,
                    absolute.interval,
                    foldnorm.mean(abs(bias) / scale, scale=scale),
                ),
            }
            found += [
                {"draw": number, "loss": loss, **judged(route, *row)} for loss, row in rows.items()
            ]
    return found


CASES = {
    "one series of 500, correlation 0.9": (500, 1, 0.9, 0),
    "one series of 500, correlation 0.98": (500, 1, 0.98, 0),
    "4 rows a day, 150 days, correlation 0.9": (150, 4, 0.9, 0.5),
    "500 shops, 60 months, a shared shock": (60, 500, 0, 1),
    "500 shops, 60 months, a shock with correlation 0.7": (60, 500, 0.7, 1),
}
JOBS = [Job("backtests", name, partial(draw, *case), 400) for name, case in CASES.items()]


def backtests(data):
    return pd.DataFrame(
        {"scenario": name, "route": route, "loss": loss, **summary(each)}
        for name, draws in data["backtests"].items()
        for (route, loss), each in draws.groupby(["route", "loss"], sort=False)
    ).drop(columns=["opened", "warned", "factor_scatter"])


TABLES = {backtests: {"backtests"}}
