"""A model whose every fit is better or worse than the next, on all rows at once."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, PredefinedSplit

from sklearn_cvrisk import (
    CVRiskEstimator,
    CVRiskWarning,
    RiskGridSearchCV,
    cross_val_interval,
    rank_models,
)
from tests.data import codes

rng = np.random.default_rng(0)
X, y = rng.standard_normal((2000, 1)), rng.standard_normal(2000)


class OffTarget(RegressorMixin, BaseEstimator):
    """Predicts a constant c that its training rows seed, so that its true risk is 1 + c²."""

    def __init__(self, reach=1.5):
        self.reach = reach

    def fit(self, X, y):
        self.c_ = np.random.default_rng(int(abs(X.sum()) * 1e6)).uniform(0, self.reach)
        return self

    def predict(self, X):
        return np.full(len(X), self.c_)


@pytest.mark.parametrize("widening", [1.5, 5])
def test_a_factor_that_ignores_it_warns(widening):
    with pytest.warns(CVRiskWarning, match=r'unstable_fits.*widening="auto"'):
        fitted = CVRiskEstimator(OffTarget(), widening=widening).fit(X, y)
    needed = fitted.result_.diagnostics[0].numbers["needed_factor"]
    assert codes(CVRiskEstimator(OffTarget(), widening=1.01 * needed).fit(X, y)) == []


def test_the_halves_allow_for_it_and_need_no_warning():
    assert codes(CVRiskEstimator(OffTarget(), widening="auto").fit(X, y)) == []


def test_the_halves_hold_the_risk_of_the_refit():
    held = {"auto": [], 1.5: []}
    for seed in range(40):
        noise = np.random.default_rng(seed).standard_normal((2000, 2))
        fitted = CVRiskEstimator(OffTarget(), widening="auto").fit(noise[:, :1], noise[:, 1])
        for widening, found in held.items():
            interval = fitted.result_.reevaluate(widening=widening).widened_interval
            found.append(1 + fitted.estimator_.c_**2 in interval)
    assert np.mean(held[1.5]) < 0.4 and np.mean(held["auto"]) >= 0.9


def test_a_steady_model_is_quiet_and_sorted_rows_are_not_blamed_on_the_model():
    model = CVRiskEstimator(Ridge(), widening=1.5)
    assert codes(model.fit(X, y)) == []
    by_size = y[np.argsort(np.abs(y))]
    assert "unstable_fits" not in codes(model.set_params(cv=KFold(10)).fit(X, by_size))


@pytest.mark.parametrize("cv", [10, PredefinedSplit(np.arange(2000) % 10)], ids=["rows", "folds"])
def test_a_steady_models_factor_does_not_move_with_the_seed(cv):
    for seed in range(8):
        order = np.random.default_rng(seed).permutation(2000)
        model = CVRiskEstimator(Ridge(), cv=cv, widening="auto", random_state=seed)
        assert model.fit(X[order], y[order]).result_.widening.factor == 1.05


def test_a_winner_takes_the_factor_of_its_close_rivals_but_not_of_distant_ones():
    def result(model):
        return cross_val_interval(model, X, y, scoring="squared_error")

    steady, shaky = result(Ridge()), result(OffTarget(0.3))
    assert steady.risk < shaky.risk < steady.widened_interval.high
    assert shaky.widening.factor > 1.05 * steady.widening.factor
    pooled = np.hypot(steady.widening.factor, shaky.widening.factor) / np.sqrt(2)
    winner = rank_models({"steady": steady, "shaky": shaky}).selected
    assert winner.widening.factor == pytest.approx(pooled)
    winner = rank_models({"steady": steady, "far": result(OffTarget())}).selected
    assert winner.widening.factor == pytest.approx(steady.widening.factor)


def test_ranking_a_search_keeps_the_factor_that_it_pooled():
    search = RiskGridSearchCV(OffTarget(), {"reach": [0.01, 0.3]}, loss="squared_error").fit(X, y)
    steady = cross_val_interval(
        DummyRegressor(strategy="constant", constant=0.1), X, y, scoring="squared_error"
    )
    ranking = rank_models({"search": search, "steady": steady})
    assert ranking.best == "search"
    assert ranking.selected.widening.factor == pytest.approx(
        search.report_.selected.widening.factor
    )
