"""A weighted importance's standard error, from a plain loop over the donors that a model saw."""

import math

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import KFold

from sklearn_cvrisk import cross_val_importance

N_ROWS, N_SHUFFLES = 120, 3


def table():
    """Return a feature beside each row's number, y, and weights that go with the feature."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal(N_ROWS)
    y = x + 0.5 * rng.standard_normal(N_ROWS)
    return np.column_stack([x, np.arange(N_ROWS)]), y, 3 * np.exp(x)


def run(X, y, weights, cv):
    """Return the first column's importance to a model that repeats it, and the shuffled tables."""
    asked = []

    class FirstColumn(RegressorMixin, BaseEstimator):
        def fit(self, X, y, sample_weight=None):
            return self

        def predict(self, X):
            asked.append(X.copy())
            return X[:, 0]

    found = cross_val_importance(
        FirstColumn(),
        X,
        y,
        features=[0],
        n_repeats=N_SHUFFLES,
        scoring="neg_mean_squared_error",
        sample_weight=weights,
        cv=cv,
        widening=1,
    )
    return found[0], asked[-2 * N_SHUFFLES :]  # two folds for each shuffle


@pytest.mark.parametrize("shuffled_folds", [False, True], ids=["one pool", "a pool for each fold"])
def test_a_donor_is_credited_by_the_weights_of_its_receivers(shuffled_folds):
    X, y, weights = table()
    x, w = X[:, 0], weights / weights.sum()
    estimate, tables = run(X, y, weights, 2 if shuffled_folds else KFold(2))

    row_of_value = {value: row for row, value in enumerate(x)}
    mean, received, donated = 0.0, np.zeros(N_ROWS), np.zeros(N_ROWS)
    for folds in zip(tables[::2], tables[1::2], strict=True):
        for pool in folds if shuffled_folds else [np.vstack(folds)]:
            donor_of = {int(row): row_of_value[value] for value, row in pool}
            assert all(donor != row and donor in donor_of for row, donor in donor_of.items())
            rise = {i: (y[i] - x[j]) ** 2 - (y[i] - x[i]) ** 2 for i, j in donor_of.items()}
            pool_mean = sum(w[i] * rise[i] for i in rise) / sum(w[i] for i in rise)
            for i, j in donor_of.items():
                mean += w[i] * rise[i] / N_SHUFFLES
                received[i] += w[i] * rise[i] / N_SHUFFLES
                donated[j] += w[i] * (rise[i] - pool_mean) / N_SHUFFLES

    # What each row adds to the error, in the weighted standard error of docs/methods.md.
    errors = received - w * mean + donated
    assert estimate.value == pytest.approx(mean, rel=1e-10)
    assert estimate.standard_error == pytest.approx(math.sqrt(sum(errors**2 / (1 - w))), rel=1e-10)
