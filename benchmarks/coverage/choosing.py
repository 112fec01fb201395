"""The coverage of a difference between two models, and of a search's report."""

import warnings
from functools import partial

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_cvrisk import CVRiskEstimator, CVRiskWarning, RiskGridSearchCV, compare

from . import tables
from .jobs import Job
from .scenarios import LOGISTIC, OLS, TREE, linear, logistic

ALL = slice(None)


def samples(table, n_samples, n_draws, seed):
    """Yield a draw's number, its rows, and others on which to take the truth."""
    warnings.simplefilter("ignore", CVRiskWarning)
    rng = np.random.default_rng(seed)
    for number in range(n_draws):
        order = rng.permutation(len(table.y))
        yield number, order[:n_samples], order[n_samples : n_samples + max(20_000, 15 * n_samples)]


def true_risk(model, X, y):
    return np.mean(model.predict(X) != y if is_classifier(model) else (model.predict(X) - y) ** 2)


def draw_pair(widening, load, n_samples, a, b, n_draws, seed):
    """Compare two models with a factor of 1.5, and with a widening that needs fits."""
    table, found = load(), []
    for number, rows, rest in samples(table, n_samples, n_draws, seed):
        results, truths = [], []
        for model, columns in (a, b):
            X = table.X[:, columns]
            fitted = CVRiskEstimator(model, widening=widening).fit(X[rows], table.y[rows])
            results.append(fitted.result_)
            truths.append(true_risk(fitted, X[rest], table.y[rest]))
        truth, widened = truths[0] - truths[1], compare(*results)
        fixed = compare(*(result.reevaluate(widening=1.5) for result in results))
        found.append(
            {
                "draw": number,
                "plain": truth in fixed.interval,
                "covered": truth in fixed.widened_interval,
                "warned": any(doubt.code == "similar_models" for doubt in fixed.diagnostics),
                "widened": truth in widened.widened_interval,
                "widened_warned": bool(widened.diagnostics),
                "width": widened.widened_interval.width / (fixed.interval.width or np.nan),
            }
        )
    return found


def draw_search(load, n_samples, model, grid, n_draws, seed):
    table, found = load(), []
    for number, rows, rest in samples(table, n_samples, n_draws, seed):
        X, y, unseen = (
            table.X[rows],
            table.y[rows],
            (table.X[rest].astype(np.float32), table.y[rest]),
        )
        report = RiskGridSearchCV(model, grid, cv=StratifiedKFold(5), refit=False).fit(X, y).report_
        refits = (
            clone(model).set_params(**params).fit(X, y) for params in report.candidates["params"]
        )
        truths = np.array([true_risk(refit, *unseen) for refit in refits])
        truth, best = truths[report.best_index], report.best_index
        found.append(
            {
                "draw": number,
                "raw_bias": report.raw_risk - truth,
                "bias": report.selected.value - truth,
                "raw_covered": report.candidates["low"][best]
                <= truth
                <= report.candidates["high"][best],
                "covered": truth in report.selected.widened_interval,
                "best_is_tied": truths[report.tied].min() == truths.min(),
                "tied": len(report.tied),
            }
        )
    return found


def injuries():
    table = tables.crashes(weighted=True)
    return tables.Table(table.X, table.y)


def trees(depths, leaves):
    return {"max_depth": depths, "min_samples_leaf": leaves}


PAIRS = {
    "unlike: logistic and tree, 200×10": (logistic(10), 200, (LOGISTIC, ALL), (TREE, ALL)),
    "unlike: ridge and tree, diamonds 300": (
        tables.diamonds,
        300,
        (Ridge(), ALL),
        (DecisionTreeRegressor(random_state=0), ALL),
    ),
    "unlike: OLS without a useful feature, 200×5": (
        linear(5),
        200,
        (OLS, ALL),
        (OLS, slice(1, None)),
    ),
    "twins: OLS with 5 useless features, 200×10": (linear(10), 200, (OLS, ALL), (OLS, slice(5))),
    "twins: OLS with 15 useless features, 100×20": (linear(20), 100, (OLS, ALL), (OLS, slice(5))),
    "twins: ridge with two penalties, diamonds 300": (
        tables.diamonds,
        300,
        (Ridge(0.1), ALL),
        (Ridge(1), ALL),
    ),
    "twins: classifier with 5 useless features, 300×10": (
        logistic(10),
        300,
        (RidgeClassifier(), ALL),
        (RidgeClassifier(), slice(5)),
    ),
}
RANDOM_TREE = DecisionTreeClassifier(max_features=1, max_depth=4)
SEARCHES = {
    "noise 100×20, 10 candidates": (
        400,
        logistic(20, signal=0),
        100,
        RANDOM_TREE,
        {"random_state": range(10)},
    ),
    "noise 100×20, 100 candidates": (
        200,
        logistic(20, signal=0),
        100,
        RANDOM_TREE,
        {"random_state": range(100)},
    ),
    "nassCDS injuries 500, 10 candidates": (
        400,
        injuries,
        500,
        TREE,
        trees([1, 2, 4, 8, None], [1, 20]),
    ),
    "nassCDS injuries 500, 100 candidates": (
        200,
        injuries,
        500,
        TREE,
        trees(range(1, 11), [1, 2, 3, 5, 8, 12, 20, 30, 50, 80]),
    ),
}
JOBS = [
    *(
        Job("pairs", name, partial(draw_pair, "measured", *case), 400)
        for name, case in PAIRS.items()
    ),
    *(
        Job("searches", name, partial(draw_search, *case), n)
        for name, (n, *case) in SEARCHES.items()
    ),
]
