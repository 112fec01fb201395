"""The best constant of each split's training rows."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, LeaveOneOut, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeRegressor

from sklearn_cvrisk import CVRiskEstimator, holdout_risk
from sklearn_cvrisk.losses import CostMatrix, Pinball
from tests.data import classification, regression
from tests.formulas import plain
from tests.formulas.plain import close

N = 45
X, Y = regression(N)
Y = np.exp(Y / 2)
CLASSES = classification(N, classes=3)[1]
WEIGHTS = np.random.default_rng(0).uniform(0.3, 3, N)
COSTS = np.array([[0, 1, 4], [2, 0, 1], [3, 5, 0]])
FOLDS = KFold(4, shuffle=True, random_state=0)
TREE = DecisionTreeRegressor(max_depth=2, random_state=0)


def cheapest(loss, choices):
    """Try every choice on the training rows."""
    return lambda y, w: min(choices(y), key=lambda c: np.average(loss(y, c), weights=w))


def mean(y, w):
    return np.average(y, weights=w)


def shares(y, w):
    return np.bincount(y, w) / w.sum()


def by_trial(loss):
    return loss, cheapest(loss, np.unique)


def lopsided(y_true, y_pred):
    return np.where(y_true > y_pred, 4, 1) * (y_true - y_pred) ** 2


# The loss as the library takes it, its formula, and the best constant.
FOR_NUMBERS = [
    ("squared_error", lambda y, c: (y - c) ** 2, mean),
    ("poisson_deviance", lambda y, c: 2 * (y * np.log(y / c) - y + c), mean),
    ("absolute_error", *by_trial(lambda y, c: abs(y - c))),
    ("percentage_error", *by_trial(lambda y, c: abs(y - c) / y)),
    (Pinball(0.8), *by_trial(lambda y, c: np.where(y > c, 0.8 * (y - c), 0.2 * (c - y)))),
    (
        lopsided,
        lopsided,
        cheapest(lopsided, lambda _: [Y.mean(), *np.quantile(Y, np.linspace(0, 1, 21))]),
    ),
]
FOR_CLASSES = [
    ("zero_one", *by_trial(lambda y, c: 1.0 * (y != c))),
    (CostMatrix(COSTS), *by_trial(lambda y, c: COSTS[y, c])),
    ("log_loss", lambda y, c: -np.log(c[y]), shares),
    ("brier", lambda y, c: ((np.eye(3)[y] - c) ** 2).sum(axis=1), shares),
]


def check(model, y, cv, loss, formula, best):
    losses = np.full(N, np.nan)
    for train, test in cv.split(X):
        losses[test] = formula(y[test], best(y[train], WEIGHTS[train]))
    tested = ~np.isnan(losses)
    fitted = CVRiskEstimator(
        model, loss=loss, cv=cv, interval="student", widening=1.5, confidence_level=0.8
    )
    found = fitted.fit(X, y, sample_weight=WEIGHTS).result_.baseline
    assert found.risk == close(mean(losses[tested], WEIGHTS[tested]))
    gaps = (fitted.oof_losses_ - losses)[tested]
    ends = plain.student(gaps, WEIGHTS[tested], level=0.8)
    expected = plain.stretched(ends, 1.5, mean(gaps, WEIGHTS[tested]))
    assert tuple(found.difference.widened_interval) == close(expected)
    assert found.beaten == (expected[1] < 0)


@pytest.mark.parametrize("cv", [FOLDS, TimeSeriesSplit(3)], ids=["folds", "time"])
@pytest.mark.parametrize(("loss", "formula", "best"), FOR_NUMBERS)
def test_for_numbers(cv, loss, formula, best):
    check(TREE, Y, cv, loss, formula, best)


@pytest.mark.parametrize(("loss", "formula", "best"), FOR_NUMBERS[:5])
def test_for_numbers_under_leave_one_out(loss, formula, best):
    check(TREE, Y, LeaveOneOut(), loss, formula, best)


@pytest.mark.parametrize(("loss", "formula", "best"), FOR_CLASSES)
def test_for_classes(loss, formula, best):
    check(GaussianNB(), CLASSES, FOLDS, loss, formula, best)


def test_a_label_under_leave_one_out_is_chosen_on_all_rows():
    model = CVRiskEstimator(GaussianNB(), cv=LeaveOneOut()).fit(X, CLASSES)
    assert model.result_.baseline.risk == close(2 / 3)


def test_without_folds_the_constant_is_chosen_on_all_rows():
    found = holdout_risk(Y, X[:, 0], loss="squared_error").baseline
    assert (found.constant, found.risk) == close((Y.mean(), Y.var()))


def test_beaten_needs_the_widened_interval():
    result = CVRiskEstimator(Ridge(), cv=FOLDS, widening=1).fit(*regression(N)).result_
    gap = result.baseline.difference
    edge = -gap.value / (plain.t(N - 1) * gap.standard_error)
    assert result.reevaluate(widening=0.99 * edge).baseline.beaten
    assert not result.reevaluate(widening=1.01 * edge).baseline.beaten


def test_a_widening_with_fits_lends_the_baseline_its_ratio_of_widths():
    result = CVRiskEstimator(Ridge(), cv=FOLDS, widening="measured").fit(X, Y).result_
    gap, ratio = result.baseline.difference, result.widened_risk_interval.width
    ratio /= result.risk_interval.width
    assert tuple(gap.widened_interval) == close(
        plain.stretched(gap.plain_interval, ratio, gap.value)
    )
