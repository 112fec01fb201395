"""Every closed form equals real fits, or declines."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.model_selection import (
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_cvrisk import CVRiskEstimator
from sklearn_cvrisk._engine.closed_form import sums
from sklearn_cvrisk.widenings import ConservativeZ, NestedCV
from tests.data import classification, counting_ridge, figures, regression

pytestmark = pytest.mark.filterwarnings(
    "ignore::scipy.linalg.LinAlgWarning", "ignore:Singular matrix"
)


def scaled(model, **options):
    return make_pipeline(StandardScaler(**options), model)


MODELS = [
    Ridge(3),
    Ridge(3, fit_intercept=False),
    LinearRegression(),
    RidgeClassifier(3, class_weight={0: 2}),
    scaled(Ridge(30)),
    scaled(Ridge(30), with_mean=False),
    scaled(Ridge(30, fit_intercept=False)),
    scaled(LinearRegression()),
    scaled(RidgeClassifier(30)),
    KernelRidge(kernel="rbf"),
]
SCHEMES = {
    "k-fold": {"cv": 4},
    "pairs": {"cv": 4, "widening": "measured"},
    "nested": {"cv": 2, "widening": NestedCV(3, 2)},
    "halves": {"cv": 2, "widening": ConservativeZ(2, 2)},
    "repeated": {"cv": RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)},
    "random": {"cv": ShuffleSplit(3, train_size=0.6, test_size=0.2, random_state=0)},
    "time": {"cv": TimeSeriesSplit(2)},
    "leave-one-out": {"cv": LeaveOneOut()},
}


def route_if_equal(model, X, y, options=None, **given):
    """Check the default against real fits, and return the route that it took."""
    fast, real = (
        CVRiskEstimator(model, closed_form=on, **{"widening": 1.5} | (options or {})).fit(
            X, y, **given
        )
        for on in (True, False)
    )
    assert real.result_.route != "closed_form"
    np.testing.assert_allclose(fast.oof_predictions_, real.oof_predictions_, rtol=1e-6, atol=1e-6)
    assert figures(fast) == pytest.approx(figures(real), rel=1e-6, abs=1e-9)
    return fast.result_.route


@pytest.mark.parametrize("model", MODELS, ids=lambda model: " ".join(repr(model).split()))
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("weighted", [False, True])
def test_closed_forms_run_and_equal_real_fits(model, scheme, weighted):
    X, y = classification(40, 3) if is_classifier(model) else regression(40, 3)
    weights = np.linspace(0.5, 4, 40) if weighted else None
    assert (
        route_if_equal(model, X * [1, 3, 0.2] + 1, y, SCHEMES[scheme], sample_weight=weights)
        == "closed_form"
    )


def test_groups_frames_outputs_classes_and_scores():
    X, y = regression(60)
    frame = pd.DataFrame(X).assign(flag=X[:, 0] > 1).rename(columns=str)
    weights = np.arange(60) % 3
    routes = [
        route_if_equal(
            Ridge(),
            frame,
            np.c_[y, X[:, 0] ** 2],
            {"cv": LeaveOneGroupOut()},
            groups=np.arange(60) % 7,
        ),
        route_if_equal(
            scaled(Ridge(20)), X, y, sample_weight=weights, standardscaler__sample_weight=weights
        ),
        route_if_equal(RidgeClassifier(), *classification(60, classes=3)),
        route_if_equal(
            RidgeClassifier(), *classification(60), {"loss": "one_minus_roc_auc", "cv": 4}
        ),
        route_if_equal(KernelRidge(kernel="precomputed"), X @ X.T, y),
        route_if_equal(Ridge(), *regression(20, 50)),
    ]
    assert set(routes) == {"closed_form"}


@pytest.mark.parametrize("scheme", ["pairs", "nested", "leave-one-out"])
def test_small_batches_give_the_same(monkeypatch, scheme):
    monkeypatch.setattr(sums, "BATCH_VALUES", 80)
    assert route_if_equal(scaled(Ridge()), *regression(30), SCHEMES[scheme]) == "closed_form"


def first_row(value):
    return value * (np.arange(40) == 0)


TRAPS = {
    "offset": lambda X, y: (X + 1e8, y),
    "float32": lambda X, y: ((X + 1e3).astype(np.float32), y),
    "duplicate column": lambda X, y: (np.c_[X, X[:, 0]], y),
    "constant column": lambda X, y: (np.c_[X, np.full(40, 0.1)], y),
    "more columns than rows": lambda X, y: (np.c_[X, regression(40, 45, 1)[0]], y),
    "a single 1": lambda X, y: (np.c_[X, first_row(1)], y),
    "outlier in X": lambda X, y: (np.c_[X[:, 1:], X[:, 0] + first_row(1e9)], y),
    "outlier in y": lambda X, y: (X, y + first_row(1e12)),
    "huge column": lambda X, y: (X * [1, 1, 1e7], y),
    "tiny column": lambda X, y: (X * [1, 1e-7, 1], y),
}


@pytest.mark.parametrize("trap", TRAPS)
@pytest.mark.parametrize("scheme", ["k-fold", "leave-one-out"])
@pytest.mark.parametrize(
    "model",
    [Ridge(), Ridge(1e-12), LinearRegression(), scaled(Ridge()), KernelRidge(1e-3)],
    ids=repr,
)
def test_traps(model, scheme, trap):
    route = route_if_equal(model, *TRAPS[trap](*regression(40, 3)), SCHEMES[scheme])
    assert trap != "float32" or route != "closed_form"


@pytest.mark.parametrize(
    "model",
    [
        counting_ridge(),
        Ridge(positive=True),
        Ridge(solver="lsqr"),
        Ridge(copy_X=False),
        RidgeClassifier(class_weight="balanced"),
    ],
    ids=repr,
)
def test_other_models_decline(model):
    assert (
        CVRiskEstimator(model, widening=1.5).fit(*classification()).result_.route
        == "cross_val_predict"
    )


def test_a_class_missing_from_a_training_set_declines():
    X, y = classification(40)
    y[0] = 2
    assert route_if_equal(RidgeClassifier(), X, y) != "closed_form"


def test_the_refit_catches_a_model_that_has_changed(monkeypatch):
    original = Ridge.predict
    monkeypatch.setattr(Ridge, "predict", lambda self, X: original(self, X) + 0.01)
    assert route_if_equal(Ridge(), *regression()) == "cross_val_predict"


@pytest.mark.parametrize(
    ("model", "loss"),
    [
        (KNeighborsRegressor(3), "auto"),
        (KNeighborsRegressor(weights="distance", p=1), "auto"),
        (KNeighborsClassifier(4), "auto"),
        (KNeighborsClassifier(), "brier"),
    ],
    ids=repr,
)
def test_nearest_neighbours(model, loss):
    X, y = classification(40, classes=3)
    options = {"cv": LeaveOneOut(), "loss": loss}
    assert route_if_equal(model, X, y, options) == "closed_form"
    assert route_if_equal(model, np.round(X), y, options) == "loop"


@given(
    model=st.sampled_from(MODELS),
    n=st.integers(12, 30),
    p=st.integers(1, 14),
    cv=st.sampled_from(
        [KFold(2), KFold(5), LeaveOneOut(), ShuffleSplit(2, test_size=3, random_state=0)]
    ),
    spread=st.integers(0, 6),
    offset=st.sampled_from([0, 1, 1e3]),
    seed=st.integers(0, 1000),
)
def test_any_shape_scale_and_splits(model, n, p, cv, spread, offset, seed):
    rng = np.random.default_rng(seed)
    X = (rng.standard_normal((n, p)) + offset) * 10 ** rng.uniform(-spread, spread, p)
    y = np.arange(n) % 2 if is_classifier(model) else rng.standard_normal(n)
    weights = rng.exponential(size=n) if seed % 2 else None
    route_if_equal(model, X, y, {"cv": cv}, sample_weight=weights)
