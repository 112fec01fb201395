"""Feature importance.

The truth is the importance, on new rows, to the model fitted on the whole sample. For "refit" it
is that model's gain over one fitted with the feature shuffled.
"""

from functools import partial

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone

from sklearn_cvrisk import cross_val_importance

from . import learners
from .figures import coverage_by, judged, percent
from .jobs import DRAWS_IF_COSTLY, Job
from .tables import Table

FEATURES = {"strong": [0], "weak": [1], "useless": [2]}
SLOPES = np.array([1.0, 0.25, 0.0, 0.5])
N_ROWS, N_NEW = 200, 30_000
# The shuffles of each method. One keeps the refits affordable, and is the noisiest choice.
REPEATS = {"permutation": 5, "refit": 1}


class Regressor(RegressorMixin, BaseEstimator):
    def __init__(self, learner):
        self.learner = learner

    def fit(self, X, y):
        self.model_ = self.learner(Table(X, y))
        return self

    def predict(self, X):
        return self.model_(X)


class Logistic(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.model_ = np.arange(2), learners.logistic(Table(X, y))
        return self

    def predict(self, X):
        return self.model_(X).argmax(axis=1)


MODELS = {
    "ridge": Regressor(learners.ridge),
    "tree": Regressor(partial(learners.tree, min_samples_leaf=5)),
    "logistic": Logistic(),
}


def population(n_rows, has_classes, rng):
    X = rng.standard_normal((n_rows, len(SLOPES)))
    if has_classes:
        return X, (rng.random(n_rows) < expit(1.5 * X @ SLOPES)).astype(int)
    return X, X @ SLOPES + rng.standard_normal(n_rows)


def shuffled(X, columns, rng):
    X = X.copy()
    X[:, columns] = rng.permutation(X[:, columns])
    return X


def draw(model, method, rng):
    has_classes = isinstance(model, Logistic)
    (X, y), (X_new, y_new) = (population(n, has_classes, rng) for n in (N_ROWS, N_NEW))
    found = cross_val_importance(
        model,
        X,
        y,
        features=FEATURES,
        method=method,
        n_repeats=REPEATS[method],
        scoring="accuracy" if has_classes else "neg_mean_squared_error",
    )

    def true_risk(fitted, X_new):
        # For labels of 0 and 1, the squared error is the error rate.
        return np.mean((fitted.predict(X_new) - y_new) ** 2)

    refit, rows = clone(model).fit(X, y), []
    for name, columns in FEATURES.items():
        other = clone(model).fit(shuffled(X, columns, rng), y) if method == "refit" else refit
        truth = true_risk(other, shuffled(X_new, columns, rng)) - true_risk(refit, X_new)
        figures = judged(found[name].interval, found[name].plain_interval, truth)
        rows.append({"feature": name, "is_important": name in found.important} | figures)
    return rows


def importance(rows):
    return coverage_by(rows, ["scenario", "feature"], called_important=("is_important", percent))


JOBS = [
    Job("importance", f"{name}, {method}", partial(draw, model, method), DRAWS_IF_COSTLY)
    for name, model in MODELS.items()
    for method in REPEATS
]
TABLES = [importance]
