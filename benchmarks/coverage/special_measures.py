"""NDCG, mean average precision, concordance and bias: cross-validated, and on a test set."""

from functools import partial

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge

from sklearn_cvrisk import CVRiskEstimator, holdout_risk
from sklearn_cvrisk.losses import NDCG

from .figures import percent
from .jobs import Job

# The truth is the refit's figure on this many times the sample's rows or queries.
MORE = 40


def queries(n_queries, rng):
    """Queries of 2 to 30 rows, with four grades. Some have no relevant row."""
    groups = np.repeat(np.arange(n_queries), rng.integers(2, 31, n_queries))
    X = rng.standard_normal((len(groups), 8))
    worth = X[:, :2].sum(axis=1) + rng.standard_normal(n_queries)[groups]
    return X, np.digitize(worth + 1.5 * rng.standard_normal(len(X)), [1, 2.5, 4]), groups


def survival(follow_up, n_rows, rng):
    """Proportional hazards, with censoring at a uniform time."""
    X = rng.standard_normal((n_rows, 5))
    time = rng.exponential(np.exp(-0.7 * X[:, :2].sum(axis=1)))
    end = rng.uniform(0, follow_up, n_rows)
    return X, np.rec.fromarrays([time <= end, np.minimum(time, end)], names="event,time"), None


def amounts(noise, n_rows, rng):
    X = rng.standard_normal((n_rows, 5))
    errors = rng.standard_normal(n_rows) if noise == "normal" else rng.lognormal(0, 0.75, n_rows)
    return X, X.sum(axis=1) + errors, None


class ResidualRisk(BaseEstimator):
    """A quick survival model: ridge regression on the martingale residuals of a constant hazard."""

    def fit(self, X, y):
        hazard = y["event"].sum() / y["time"].sum()
        self.ridge_ = Ridge().fit(X, y["event"] - hazard * y["time"])
        return self

    def predict(self, X):
        return self.ridge_.predict(X)


def draw(population, size, model, scoring, rng):
    def tested(size):
        X, y, groups = population(size, rng)
        return holdout_risk(y, wrapper.predict(X), scoring=scoring, groups=groups).metrics

    X, y, groups = population(size, rng)
    wrapper = CVRiskEstimator(model, scoring=scoring).fit(X, y, groups=groups)
    truths, routes = tested(MORE * size), {"10 folds": wrapper.metrics_, "test set": tested(size)}
    return [
        {"route": route, "measure": name, "covered": truths[name].value in found.interval}
        for route, metrics in routes.items()
        for name, found in metrics.items()
        if name != "squared_error"  # it is only there because bias can't be the risk
    ]


OF_QUERIES, OF_AMOUNTS = ["ndcg", NDCG(3), "mean_average_precision"], ["squared_error", "bias"]
CASES = {
    "40 queries": (queries, 40, Ridge(), OF_QUERIES),
    "200 rows, 70% with an event": (partial(survival, 4), 200, ResidualRisk(), "concordance"),
    "150 rows, 15% with an event": (partial(survival, 0.25), 150, ResidualRisk(), "concordance"),
    "100 rows, normal noise": (partial(amounts, "normal"), 100, Ridge(), OF_AMOUNTS),
    "200 rows, lognormal noise": (partial(amounts, "lognormal"), 200, Ridge(), OF_AMOUNTS),
}


def special_measures(rows):
    grouped = rows.groupby(["scenario", "measure", "route"], sort=False)
    return grouped.agg(draws=("draw", "nunique"), coverage=("covered", percent)).reset_index()


JOBS = [Job("special_measures", name, partial(draw, *case)) for name, case in CASES.items()]
TABLES = [special_measures]
