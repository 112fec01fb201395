"""The record of an estimate's error, and the sources that add to it."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB

from sklearn_cvrisk import CVRiskEstimator, Interval, compare, cross_val_interval
from sklearn_cvrisk._estimation import estimates
from sklearn_cvrisk.intervals import LossSample
from sklearn_cvrisk.losses import FunctionLoss
from sklearn_cvrisk.widenings import FixedFactor, Halves, Splits
from sklearn_cvrisk.widenings._budget import ErrorBudget
from sklearn_cvrisk.widenings._ends import log_scale_ends, make_ends
from tests.data import classification, regression
from tests.formulas import plain
from tests.formulas.plain import Column, around, close

N = 240
SIGNS = np.tile([-1.0, 1.0], N // 2)


def interval(low, high):
    return Interval(low=low, high=high, confidence_level=0.95, method="given")


def of_a_test_set():
    sample = LossSample(values=5 + SIGNS)
    return ErrorBudget(sample=sample, standard_error=stats.sem(SIGNS), holdout=interval(4, 7))


def test_components_add_up_and_one_of_few_degrees_of_freedom_gets_students_quantile():
    ends = make_ends(of_a_test_set().plus("known", 0.5).plus("estimated", 0.25, 3))
    factor = np.sqrt(1 + 0.5 + 0.25 * (plain.t(3) / plain.z()) ** 2)
    assert ends.found.factor == close(factor)
    assert tuple(ends.widened) == close((5 - factor, 5 + 2 * factor))
    assert tuple(ends.plain) == (4, 7)


def test_a_floor_adds_only_what_is_lacking():
    budget = of_a_test_set().plus("known", 0.44)
    assert budget.at_least("floor", 1.1).factor == close(1.2)
    assert budget.at_least("floor", 1.3).plus("later", 0.56).factor == close(1.5)


def test_a_component_widens_the_answer_of_a_widening_too():
    budget = of_a_test_set().with_answer("own", interval(2, 8))
    assert tuple(make_ends(budget).widened) == (2, 8)
    # The answer is twice as wide as the test set's interval, so the variance goes from 4 to 9.
    assert tuple(make_ends(budget.plus("more", 5)).widened) == close(around(5, 3 * 1.5))


@pytest.mark.parametrize(
    ("arm", "far"), [(1, 2 * np.exp(0.5)), (7, 2 * np.exp(3)), (100, 102)], ids=str
)
def test_the_log_scale_is_capped_but_never_shortens_the_far_arm(arm, far):
    assert log_scale_ends(3, arm, floor=1) == close((1 + 2 * np.exp(-arm / 2), 1 + far))


def test_the_cap_on_a_backtests_log_scale():
    """Influence values may lie below the range of their mean, which is then near its floor."""
    loss = FunctionLoss(lambda y_true, y_pred: y_pred, bounds=(0, np.inf))
    by_period = np.array([0, 1, -1, 2, -2, 0.5])
    X = (np.repeat(by_period, N // 6) + 0.1)[:, None]
    model = CVRiskEstimator(Column(), loss=loss, cv=TimeSeriesSplit(5)).fit(X, np.arange(N) / 7)
    arm = plain.t(4) * stats.sem(by_period[1:])
    assert model.risk_ == close(0.2) and 3 < arm / 0.2 < np.exp(3) - 1
    assert model.widened_interval_.high == close(0.2 * np.exp(3))


class ByTrainingSize(Column):
    """Predicts one column as a fold model, and the next one as a half model."""

    def fit(self, X, y):
        self.is_half_ = len(X) <= N / 2
        return super().fit(X, y)

    def predict(self, X):
        return X[:, self.index + self.is_half_]


def two_models(**second):
    """Each model's own losses barely change with its rows, while their small difference does."""
    rng = np.random.default_rng(0)
    shared, gap, change = rng.standard_normal((3, N))
    X = 50 + np.c_[shared + 0.1 * gap, shared + 0.1 * (gap + change), shared, shared]
    a, b = (
        CVRiskEstimator(ByTrainingSize(index), loss="absolute_error", **options).fit(X, SIGNS / 1e9)
        for index, options in ((0, {}), (2, second))
    )
    assert a.result_.widening.factor == b.result_.widening.factor == 1.05
    return compare(a, b), np.var(change) / np.var(gap)


def test_a_difference_across_folds_has_at_least_the_factor_of_its_shared_halves():
    found, v = two_models(cv=4)
    assert found.widening.factor == close(np.sqrt(1 + v))


def test_a_difference_across_folds_and_halves_has_at_least_the_classic_factor():
    assert two_models(random_state=1)[0].widening.factor == close(1.5)


def test_a_further_source_counts_once_in_subgroups_baselines_and_differences(monkeypatch):
    X, y = regression(N)

    def factors():
        a, b = (cross_val_interval(Ridge(alpha), X, y, cv=cv) for alpha, cv in ((1, 4), (90, 5)))
        found = a, a.by(X[:, 0] > 0)[True], a.baseline.difference, compare(a, b)
        return np.array([each.widening.factor for each in found])

    before, usual = factors(), estimates.error_budget
    monkeypatch.setattr(estimates, "error_budget", lambda *a, **k: usual(*a, **k).plus("toy", 1))
    assert factors() ** 2 == close(before**2 + 1)


def test_halves_of_whole_folds_are_recognised_in_a_users_own_plan():
    class Own(Halves):
        def plan(self, design):
            blocks = design.random_halves()[None]
            yield Splits(role="halves", blocks=blocks, held_out=np.array([[0], [1]]))

    X, y = regression(N, 30)
    own, usual = (
        CVRiskEstimator(Ridge(), cv=PredefinedSplit(np.arange(N) % 4), widening=each).fit(X, y)
        for each in (Own(), "halves")
    )
    assert tuple(own.widened_interval_) == close(tuple(usual.widened_interval_))


def test_a_users_measured_factor_keeps_the_least_factor_of_the_measure():
    class Own(Halves):
        def widen(self, interval, evidence):
            return FixedFactor(1.2).widen(interval, evidence)

    scoring = ["neg_log_loss", "calibration_slope"]
    result = cross_val_interval(GaussianNB(), *classification(), scoring=scoring, widening=Own())
    assert [each.widening.factor for each in result.metrics.values()] == close([1.2, 1.5])
