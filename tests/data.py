"""Small seeded data sets and helpers that the tests share."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold


def regression(n=120, p=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, X[:, :2].sum(axis=1) + rng.standard_normal(n)


def classification(n=120, p=4, seed=0, classes=2):
    X, y = regression(n, p, seed)
    return X, np.digitize(y, np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1]))


def dealt(n_folds=5, *, stratified=False):
    """The splitter that a number as cv stands for, where scikit-learn would not shuffle."""
    return (StratifiedKFold if stratified else KFold)(n_folds, shuffle=True, random_state=0)


def plain_loop(model, X, y, splits, method="predict", **row_params):
    """Out-of-fold responses the slow, obvious way."""
    found = {}
    for train, test in splits:
        params = {name: np.asarray(value)[train] for name, value in row_params.items()}
        fitted = clone(model).fit(X[train], y[train], **params)
        found |= dict(zip(test, getattr(fitted, method)(X[test]), strict=True))
    return np.array([found[row] for row in sorted(found)])


def codes(result):
    return [diagnostic.code for diagnostic in getattr(result, "result_", result).diagnostics]


def figures(model):
    result = getattr(model, "result_", model)
    return [
        result.risk,
        result.standard_error,
        *result.risk_interval,
        *result.widened_risk_interval,
    ]


class NeverFitted(RegressorMixin, BaseEstimator):
    """Shows that an error comes before any fit."""

    def fit(self, X, y, sample_weight=None):
        raise AssertionError("A model was fitted.")

    def predict(self, X):
        raise AssertionError("A model predicted.")


class NeverFittedClassifier(ClassifierMixin, BaseEstimator):
    fit = NeverFitted.fit
    predict = decision_function = NeverFitted.predict


def counting(base):
    """Return a subclass that logs its calls. Being a subclass, it has no closed form."""

    class Counting(base):
        fits, predictions = [], []

        def fit(self, X, y, sample_weight=None):
            self.fits.append((X, sample_weight))
            return super().fit(X, y, sample_weight=sample_weight)

        def predict(self, X):
            self.predictions.append(X)
            return super().predict(X)

    return Counting


def counting_ridge():
    return counting(Ridge)()


def counting_logistic():
    return counting(LogisticRegression)()
