"""An interval that the half models open says why, and what to do."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneOut

from sklearn_cvrisk import CVRiskEstimator
from tests.data import regression

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_cvrisk.CVRiskWarning")


def test_leaving_one_row_out_is_blamed_and_not_the_penalty():
    X, y = np.random.default_rng(0).standard_normal((60, 3)), np.arange(60) % 2
    model = RidgeClassifier(alpha=1e6)
    found = CVRiskEstimator(model, cv=LeaveOneOut()).fit(X, y).result_.widening
    assert found.is_open and "one class only" in found.note and "penalty" not in found.note
    mended = CVRiskEstimator(model, cv=10).fit(X, y)
    assert not mended.result_.widening.is_open and 0.5 in mended.widened_interval_


class WorseWithMoreRows(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.miss_ = len(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.miss_)


@pytest.mark.parametrize(("n_groups", "cause"), [(6, "With 6 groups"), (60, "more rows make")])
def test_few_groups_are_blamed_before_the_model(n_groups, cause):
    groups = np.arange(240) % n_groups
    model = CVRiskEstimator(WorseWithMoreRows()).fit(*regression(240), groups=groups)
    assert model.result_.widening.is_open and cause in model.result_.widening.note


class StricterWithMoreRows(ClassifierMixin, BaseEstimator):
    """Trades sensitivity for specificity, as a shallow tree does from one fit to the next."""

    def fit(self, X, y):
        self.classes_, self.threshold_ = np.unique(y), 1.5 if len(y) > 400 else 0
        return self

    def predict(self, X):
        return (X[:, 0] > self.threshold_).astype(int)


def test_a_likelihood_ratio_may_trade_off_and_stays_bounded():
    y = np.arange(600) % 2
    X = np.random.default_rng(0).standard_normal((600, 1)) + 1.5 * y[:, None]
    model = CVRiskEstimator(StricterWithMoreRows(), scoring="neg_negative_likelihood_ratio")
    assert np.isfinite(model.fit(X, y).widened_interval_.high)
