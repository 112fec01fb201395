"""Learners without scikit-learn's checks of input, which take most of the time on few rows.

Each takes a `Table` and returns a function of new features. That gives a number for each row, or
for classes a probability of each. tests/test_coverage_benchmark.py holds them to scikit-learn's.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree
from scipy.special import expit
from sklearn.base import clone, is_classifier
from sklearn.tree import DecisionTreeRegressor


def of_estimator(model):
    """Return any scikit-learn model as a learner."""

    def learner(table):
        weights = {} if table.weights is None else {"sample_weight": table.weights}
        fitted = clone(model).fit(table.X, table.y, **weights)
        return fitted.predict_proba if is_classifier(model) else fitted.predict

    return learner


def balanced(learner):
    """Return a learner as it is with `class_weight="balanced"`."""

    def weighted(table):
        counts = np.bincount(table.y)
        return learner(replace(table, weights=(counts.mean() / counts)[table.y]))

    return weighted


def ridge(table, alpha=1.0):
    """As `Ridge`; with no penalty, as `LinearRegression`."""
    centre, level = table.X.mean(axis=0), table.y.mean()
    X, y = table.X - centre, table.y - level
    if alpha or len(X) > 2 * X.shape[1]:
        slopes = np.linalg.solve(X.T @ X + alpha * np.eye(X.shape[1]), X.T @ y)
    else:  # the solution may not be unique
        slopes = linalg.lstsq(X, y, cond=1e-10, lapack_driver="gelsy")[0]
    return lambda new: new @ slopes + (level - centre @ slopes)


def logistic(table, C=1.0):
    """As `LogisticRegression` for two classes, by Newton's method."""
    X = np.column_stack([np.ones(len(table.y)), table.X])
    weights = 1.0 if table.weights is None else table.weights
    penalty = np.r_[0, np.full(table.X.shape[1], 1 / C)]
    coefficients = np.zeros(X.shape[1])
    for _ in range(50):
        p = expit(X @ coefficients)
        gradient = X.T @ (weights * (p - table.y)) + penalty * coefficients
        hessian = (X.T * (weights * p * (1 - p))) @ X + np.diag(penalty)
        step = np.linalg.solve(hessian, gradient)
        coefficients -= step
        if np.abs(step).max() < 1e-3:  # the next step would be about the square of this one
            break

    def chances(new):
        p = expit(coefficients[0] + new @ coefficients[1:])
        return np.column_stack([1 - p, p])

    return chances


def tree(table, seed=0, **settings):
    """As a decision tree. Gini's impurity is the squared error of the classes' indicators."""
    has_classes = table.has_classes
    y = np.eye(table.y.max() + 1)[table.y] if has_classes else table.y
    model = DecisionTreeRegressor(random_state=np.random.RandomState(seed), **settings)
    model.fit(table.X.astype(np.float32), y, table.weights, check_input=False)
    return lambda new: model.predict(np.ascontiguousarray(new, np.float32), check_input=False)


def forest(table, n_trees=10):
    """A random forest: the mean of trees on bootstrap samples."""
    rng, n_rows = np.random.default_rng(0), len(table.y)
    samples = (table[rng.integers(n_rows, size=n_rows)] for _ in range(n_trees))
    trees = [tree(sample, seed, max_features="sqrt") for seed, sample in enumerate(samples)]
    return lambda new: np.mean([each(new) for each in trees], axis=0)


def neighbours(table, k=5):
    """As `KNeighborsClassifier` or `KNeighborsRegressor`."""
    index = KDTree(table.X)
    y = np.eye(table.y.max() + 1)[table.y] if table.has_classes else table.y
    return lambda new: y[index.query(new, np.arange(1, k + 1))[1]].mean(axis=1)


def naive_bayes(table):
    """As `GaussianNB`."""
    by_class = [table.X[table.y == label] for label in range(table.y.max() + 1)]
    moments = [(len(X), X.mean(axis=0), X.var(axis=0)) for X in by_class]

    def chances(new):
        logs = np.column_stack(
            [
                np.log(count) - ((new - mean) ** 2 @ (1 / variance) + np.log(variance).sum()) / 2
                for count, mean, variance in moments
            ]
        )
        odds = np.exp(logs - logs.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    return chances
