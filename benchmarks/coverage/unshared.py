"""Differences between results that share rows but not folds, and with a search's winner."""

from functools import partial

import pandas as pd
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import CVRiskEstimator, RiskGridSearchCV, compare

from .choosing import ALL, RANDOM_TREE, samples, true_risk
from .jobs import Job
from .scenarios import linear, logistic


def draw(load, n_samples, a, b, n_draws, seed):
    """Each side is an unfitted wrapper or search, and the columns that it sees."""
    table, found = load(), []
    for number, rows, rest in samples(table, n_samples, n_draws, seed):
        truths = []
        for model, columns in (a, b):
            X = table.X[:, columns]
            truths.append(true_risk(model.fit(X[rows], table.y[rows]), X[rest], table.y[rest]))
        interval = compare(a[0], b[0]).widened_interval
        covered = truths[0] - truths[1] in interval
        found.append({"draw": number, "covered": covered, "different": 0 not in interval})
    return found


def on_other_folds(first, second):
    sides = enumerate((first, second))
    return [(CVRiskEstimator(model, random_state=seed), cols) for seed, (model, cols) in sides]


def tuned(n_candidates):
    search = RiskGridSearchCV(RANDOM_TREE, {"random_state": range(n_candidates)})
    return (search, ALL), (CVRiskEstimator(RidgeClassifier()), ALL)


# The first four features are alike in their signal, so that models on two each are equally good.
CASES = {
    "other folds: ridge without a useful feature, 200×5": (
        linear(5),
        200,
        *on_other_folds((Ridge(), ALL), (Ridge(), slice(1, None))),
    ),
    "other folds: ridge with 5 useless features, 200×10": (
        linear(10),
        200,
        *on_other_folds((Ridge(), ALL), (Ridge(), slice(5))),
    ),
    "other folds: linear classifier and tree, 200×10": (
        logistic(10),
        200,
        *on_other_folds((RidgeClassifier(), ALL), (DecisionTreeClassifier(random_state=0), ALL)),
    ),
    "other folds, equal models: ridge, 200×4": (
        linear(4),
        200,
        *on_other_folds((Ridge(), slice(2)), (Ridge(), slice(2, None))),
    ),
    **{
        f"tuned, equal models: {count} random trees and a linear classifier, noise 100×20": (
            logistic(20, signal=0),
            100,
            *tuned(count),
        )
        for count in (10, 100)
    },
}
JOBS = [Job("unshared", name, partial(draw, *case), 150, 10) for name, case in CASES.items()]


def unshared(data):
    return pd.DataFrame(
        {
            "models": name,
            "draws": len(draws),
            "coverage": round(100 * draws["covered"].mean(), 1),
            "called_different": round(100 * draws["different"].mean(), 1),
        }
        for name, draws in data["unshared"].items()
    )


TABLES = {unshared: {"unshared"}}
