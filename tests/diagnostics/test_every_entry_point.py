"""A guard that one entry point has, every other has too."""

import numpy as np
import pytest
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
from tests.data import classification, codes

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
