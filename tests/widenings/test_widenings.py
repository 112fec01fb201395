"""One contract for every widening, then the measured one against plain loops."""

import pickle
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, PredefinedSplit, ShuffleSplit, TimeSeriesSplit
from statsmodels.stats.proportion import proportion_confint

from sklearn_cvrisk import CVRiskEstimator
from sklearn_cvrisk.widenings import ConservativeZ, Splits, Widening
from sklearn_cvrisk.widenings._table import WIDENINGS
from tests.data import NeverFitted, classification, figures, regression

every_widening = pytest.mark.parametrize("name", [name for name in WIDENINGS if name != "auto"])
FITS = {"halves": 12, "measured": 55, "corrected_t": 35, "conservative_z": 325, "nested_cv": 385}


@every_widening
@pytest.mark.parametrize("model", [Ridge(), RidgeClassifier()], ids=repr)
def test_contract(name, model):
    X, y = classification()
    widening = pickle.loads(pickle.dumps(clone(WIDENINGS[name]())))
    result = CVRiskEstimator(model, widening=widening).fit(X, y).result_
    wide, plain, raw = (
        result.widened_risk_interval,
        result.risk_interval,
        result.widening.raw_interval,
    )
    assert tuple(wide) == (max(0, min(plain.low, raw.low)), max(plain.high, raw.high))
    assert (wide.method, result.n_fits) == (name, FITS[name])
    narrower = result.reevaluate(confidence_level=0.8).widened_interval
    assert wide.low < narrower.low < narrower.high < wide.high
    fixed = result.reevaluate(widening=1.5)
    assert figures(fixed) == pytest.approx(figures(CVRiskEstimator(model, widening=1.5).fit(X, y)))
    assert figures(fixed.reevaluate(widening=name)) == figures(result)


@every_widening
@pytest.mark.parametrize(
    "settings",
    [
        {"cv": TimeSeriesSplit()},
        {"cv": PredefinedSplit(np.arange(120) % 3 - 1)},
        {"interval": "hac"},
    ],
    ids=["time", "untested", "hac"],
)
def test_splits_that_cannot_be_honoured_are_refused_before_any_fit(name, settings):
    with pytest.raises(ValueError, match=r'fixed factor|widening at "auto"'):
        CVRiskEstimator(NeverFitted(), widening=name, **settings).fit(*regression())


@every_widening
def test_reevaluate_makes_no_fit(name):
    with pytest.raises(ValueError, match="extra fits"):
        CVRiskEstimator(Ridge(), widening=1.5).fit(*regression()).result_.reevaluate(widening=name)


@every_widening
def test_perfect_predictions(name):
    y = np.arange(60) % 2
    model = CVRiskEstimator(RidgeClassifier(), widening=name).fit(y[:, None], y)
    assert model.widened_interval_.low == 0
    assert model.widened_interval_.high >= 1 - 0.025 ** (1 / 60) - 1e-12


def test_random_splits_leave_a_rare_class_in_every_training_set():
    X, _ = regression(200)
    model = CVRiskEstimator(LogisticRegression(), widening=ConservativeZ(3, 20)).fit(
        X, np.arange(200) < 5
    )
    assert model.result_.n_fits == 5 + 3 * 41


@pytest.mark.parametrize("cv", [3, ShuffleSplit()], ids=str)
def test_measured_needs_a_partition_of_four_folds(cv):
    with pytest.raises(ValueError, match=r'fixed factor|widening at "auto"'):
        CVRiskEstimator(NeverFitted(), cv=cv, widening="measured").fit(*regression())


def measured_by_loops(model, X, y, k):
    """Return the covariance between folds, the allowance, and the ratio of loss variances."""
    folds = np.arange(len(y)) // (len(y) // k)

    def losses(a, b):
        train = (folds != a) & (folds != b)
        return (clone(model).fit(X[train], y[train]).predict(X[folds == a]) - y[folds == a]) ** 2

    cells = list(permutations(range(k), 2))
    D = np.array([losses(a, a).mean() - losses(a, b).mean() for a, b in cells])
    effects = np.array([np.r_[np.eye(k)[a], np.eye(k)[b]] for a, b in cells])
    E = np.zeros((k, k))
    E[tuple(np.transpose(cells))] = D - effects @ np.linalg.lstsq(effects, D, rcond=None)[0]
    sym = ((E + E.T) ** 2).sum() / 4 / (k * (k - 3) / 2)
    anti = ((E - E.T) ** 2).sum() / 4 / ((k - 1) * (k - 2) / 2)
    ratio = np.var([losses(a, a) for a in range(k)], ddof=1) / np.var(
        [losses(*cell) for cell in cells], ddof=1
    )
    return (sym - anti) / 2 * (k - 1) / k, -D.mean() * (k - 2) / k, ratio


def test_measured_factor_and_allowance():
    X, y = regression(60, 25)
    between, allowance, ratio = measured_by_loops(LinearRegression(), X, y, 6)
    result = CVRiskEstimator(LinearRegression(), cv=KFold(6), widening="measured").fit(X, y).result_
    found = result.widening
    assert min(between, allowance, 1 - ratio) > 0
    assert (found.between_fold_variance, found.allowance) == pytest.approx(
        (between * ratio, allowance)
    )
    assert found.fixed_model_variance == pytest.approx(result.standard_error**2)
    assert found.factor == pytest.approx(np.sqrt(1 + between * ratio / result.standard_error**2))
    assert f"measured factor of {found.factor:.2f}" in " ".join(
        result.summary(details=True).split()
    )


def test_measured_error_rate_is_wilsons_interval_on_fewer_rows():
    X, y = classification(60, 25)
    between, allowance, _ = measured_by_loops(RidgeClassifier(), X, y, 6)
    result = CVRiskEstimator(RidgeClassifier(), cv=KFold(6), widening="measured").fit(X, y).result_
    rows = 60 / max(1.1**2, 1 + between / result.standard_error**2)
    low, high = proportion_confint(result.risk * rows, rows, method="wilson")
    assert tuple(result.widening.raw_interval) == pytest.approx((low - max(allowance, 0), high))


def test_users_own_widening_gets_its_fits_and_cannot_break_the_floor():
    seen = {}

    class Halves(Widening):
        def plan(self, design):
            yield Splits(
                role="halves", blocks=design.random_folds(2)[None], held_out=np.array([[0], [1]])
            )

        def widen(self, interval, evidence):
            seen["sizes"] = evidence.losses["halves"].weights.tolist()
            return interval.stretched(0.1, about=evidence.risk)

    model = CVRiskEstimator(Ridge(), widening=Halves()).fit(*regression())
    assert seen["sizes"] == [[[60], [60]]]
    assert tuple(model.widened_interval_) == tuple(model.risk_interval_)


def test_users_own_widening_may_read_the_folds_without_planning_any():
    class Range(Widening):
        def widen(self, interval, evidence):
            means = evidence.losses["main"].means
            return replace(interval, low=means.min(), high=means.max())

    model = CVRiskEstimator(Ridge(), cv=KFold(4), widening=Range()).fit(*regression())
    means = model.oof_losses_.reshape(4, 30).mean(axis=1)
    assert tuple(model.result_.widening.raw_interval) == pytest.approx((means.min(), means.max()))
