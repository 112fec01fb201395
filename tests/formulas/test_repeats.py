"""Under repeated cross-validation a row counts once, with a single model's variance."""

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, ShuffleSplit
from sklearn.tree import DecisionTreeRegressor

from sklearn_cvrisk import CVRiskEstimator
from tests.data import regression
from tests.formulas import plain
from tests.formulas.plain import around, close

N = 60
X, Y = regression(N)
GROUPS = np.arange(N) % 17
WEIGHTS = np.random.default_rng(0).uniform(0.3, 3, N)
TREE = DecisionTreeRegressor(max_depth=3, random_state=0)


def squared_errors(train, test, weights=None):
    model = TREE.fit(X[train], Y[train], None if weights is None else weights[train])
    return (Y[test] - model.predict(X[test])) ** 2


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["no weights", "weights"])
@pytest.mark.parametrize("groups", [None, GROUPS], ids=["no groups", "groups"])
def test_repeated_folds(weights, groups):
    splits, losses = [], np.empty((3, N))
    for repeat in range(3):
        for train, test in GroupKFold(4, shuffle=True, random_state=repeat).split(X, Y, GROUPS):
            splits.append((train, test))
            losses[repeat, test] = squared_errors(train, test, weights)
    risk = np.average(losses.mean(axis=0), weights=weights)
    error = np.sqrt(np.mean([plain.standard_error(e, weights, groups, risk) ** 2 for e in losses]))
    model = CVRiskEstimator(TREE, cv=splits).fit(X, Y, sample_weight=weights, groups=groups)
    assert model.result_.n_samples == N
    assert model.oof_losses_ == close(losses.mean(axis=0))
    arm = plain.t(plain.freedom(N, weights, groups)) * error
    assert tuple(model.risk_interval_) == close(around(risk, arm))


def test_rows_that_are_tested_unequally_often():
    cv, by_row = ShuffleSplit(5, test_size=0.3, random_state=0), {}
    for train, test in cv.split(X):
        for row, loss in zip(test, squared_errors(train, test), strict=True):
            by_row.setdefault(row, []).append(loss)
    n = len(by_row)
    assert n < N
    risk = np.mean([np.mean(losses) for losses in by_row.values()])
    variance = sum(np.mean((np.array(losses) - risk) ** 2) for losses in by_row.values()) / (n - 1)
    model = CVRiskEstimator(TREE, cv=cv).fit(X, Y)
    assert tuple(model.risk_interval_) == close(
        around(risk, plain.t(n - 1) * np.sqrt(variance / n))
    )
