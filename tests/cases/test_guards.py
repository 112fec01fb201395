"""A guard that one entry point has, every other has too."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import (
    CVRiskEstimator,
    coverage_study,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
)
from tests.cases.entries import doubt
from tests.data import classification, codes, regression

X, Y = classification()
FROZEN = FrozenEstimator(DecisionTreeClassifier(random_state=0).fit(X, Y))
GROUPS = np.arange(120) // 2


def test_a_frozen_model_is_refused():
    for call in (
        lambda: CVRiskEstimator(FROZEN).fit(X, Y),
        lambda: cross_val_interval(FROZEN, X, Y),
        lambda: coverage_study(FROZEN, X, Y, n_samples=30),
    ):
        with pytest.raises(ValueError, match="FrozenEstimator"):
            call()


@pytest.mark.parametrize("search", [GridSearchCV, RandomizedSearchCV])
@pytest.mark.filterwarnings("ignore:The total space")
def test_a_frozen_model_among_an_inner_searchs_candidates(search):
    model = search(Pipeline([("step", DummyClassifier())]), [{"step": [FROZEN]}], cv=2)
    assert "frozen_model" in codes(CVRiskEstimator(model, cv=2).fit(X, Y))
    assert "frozen_model" in codes(cross_val_interval(model, X, Y, cv=2, scoring="accuracy"))
    study = coverage_study(CVRiskEstimator(model, cv=2), X, Y, n_samples=30, n_draws=2)
    assert "frozen_model" in codes(study)


def test_time_order_is_refused_beside_groups():
    grouped = {"loss": "squared_error", "groups": GROUPS}
    for call in (
        lambda **more: CVRiskEstimator(Ridge(), **more).fit(X, Y, groups=GROUPS).result_,
        lambda **more: cross_val_interval(Ridge(), X, Y, groups=GROUPS, **more),
        lambda **more: holdout_risk(Y, X[:, 0], **grouped, **more),
        lambda **more: out_of_fold_risk(Y, X[:, 0], **grouped, **more),
    ):
        with pytest.raises(ValueError, match="can't be used with groups"):
            call(interval="hac")
        with pytest.raises(ValueError, match="can't be used with groups"):
            call().reevaluate(interval="hac")
    with pytest.raises(ValueError, match="can't be used with groups"):
        coverage_study(CVRiskEstimator(Ridge(), interval="hac"), X, Y, n_samples=9, groups=GROUPS)


class Watching(Ridge):
    def fit(self, X, y, eval_set=None, X_val=None):
        return super().fit(X, y)


def with_params(X, y, **params):
    yield CVRiskEstimator(Watching(), cv=2).fit(X, y, **params).result_
    yield cross_val_interval(Watching(), X, y, cv=2, scoring="r2", params=params)


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_an_evaluation_set_of_the_same_rows_is_a_leak(form):
    fresh, labels = classification(seed=1)
    for params, leaks in (
        ({"eval_set": [(form(X), Y)]}, True),
        ({"eval_set": [(form(fresh), labels), (form(X[90:]), Y[90:])]}, True),
        ({"eval_set": [(form(fresh), labels)]}, False),
    ):
        for result in with_params(form(X), Y, **params):
            assert ("leakage" in codes(result)) == leaks


def test_other_forms_of_that_leak():
    X, y = regression()
    for params in ({"X_val": X[:30]}, {"eval_set": [(2 * X, y.copy())]}):
        for result in with_params(X, y, **params):
            assert next(iter(params)) in doubt(result, "leakage").cause


def test_rows_that_match_by_chance_or_are_cut_to_the_fold_are_no_leak():
    ours, theirs = np.random.default_rng(0).integers(3, size=(2, 120, 4))
    for params in ({"eval_set": [(theirs, Y[::-1])]}, {"X_val": ours}):
        assert not any("leakage" in codes(result) for result in with_params(ours, Y, **params))
