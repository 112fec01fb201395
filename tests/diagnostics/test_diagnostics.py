"""Each diagnostic is stored and raised once when it should be, and otherwise not."""

import warnings

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit

from sklearn_cvrisk import CVRiskEstimator, CVRiskWarning, holdout_risk
from tests.data import classification, codes, regression

X, Y = regression(500)
NOISE = np.random.default_rng(1).standard_normal(500)
SERIES = X[:, 0] + np.convolve(np.r_[NOISE, NOISE[:19]], np.ones(20), "valid")


@pytest.mark.parametrize(
    ("code", "model", "data", "given"),
    [
        ("few_rows", Ridge(), regression(30), {}),
        ("few_rows", Ridge(), (X, Y), {"sample_weight": np.where(np.arange(500) < 20, 1000, 1)}),
        ("few_groups", Ridge(), (X, Y), {"groups": np.arange(500) % 12}),
        ("few_events", LogisticRegression(), (X, np.sort(Y)[-13] < Y), {}),
        ("heavy_tail", Ridge(), (X, Y + 40 * (np.arange(500) == 3)), {}),
        ("many_features", Ridge(), regression(100, 50), {}),
        ("row_order", Ridge(), (X, SERIES), {}),
        ("zero_variance", Ridge(), (X, np.ones(500)), {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_doubt_is_stored_and_raised_once(code, model, data, given):
    wrapper = CVRiskEstimator(model, metrics=["absolute_error"], widening=1.5)
    with pytest.warns(CVRiskWarning) as caught:
        result = wrapper.fit(*data, **given).result_
    [diagnostic] = [diagnostic for diagnostic in result.diagnostics if diagnostic.code == code]
    [warning] = [warning for warning in caught if diagnostic.message in str(warning.message)]
    assert warning.filename == __file__
    assert diagnostic.numbers
    assert diagnostic.remedy in " ".join(result.summary(details=True).split())


@pytest.mark.parametrize("seed", range(5))
def test_well_behaved_data_gives_no_warning(seed):
    with warnings.catch_warnings():
        warnings.simplefilter("error", CVRiskWarning)
        assert not codes(CVRiskEstimator(Ridge(), metrics=["r2"]).fit(*regression(500, seed=seed)))
        assert not codes(
            CVRiskEstimator(LogisticRegression(), loss="log_loss").fit(
                *classification(500, seed=seed)
            )
        )


def test_following_the_remedy_ends_the_warning():
    assert "many_features" not in codes(
        CVRiskEstimator(Ridge(), widening="measured").fit(*regression(100, 50))
    )
    assert "row_order" not in codes(
        CVRiskEstimator(Ridge(), cv=TimeSeriesSplit(), interval="hac").fit(X, SERIES)
    )
    assert "row_order" in codes(CVRiskEstimator(Ridge(), interval="hac").fit(X, SERIES))


def test_hac_says_when_the_series_is_too_short_for_its_memory():
    def diagnostics(losses, interval="hac"):
        return codes(holdout_risk(losses, 0 * losses, loss="absolute_error", interval=interval))

    slow = 100 + np.cumsum(NOISE)
    assert diagnostics(slow) == ["long_memory"]
    assert diagnostics(slow, "student") == ["row_order"]
    assert diagnostics(slow[:30]) == ["few_rows"]
    assert diagnostics(100 + NOISE[1:] + NOISE[:-1]) == []
    assert diagnostics(np.ones(500)) == ["zero_variance"]


def test_a_weak_dependence_within_large_undeclared_groups():
    rng = np.random.default_rng(0)
    losses = 10 + np.repeat(0.25 * rng.standard_normal(40), 50) + rng.standard_normal(2000)
    assert codes(holdout_risk(losses, 0 * losses, loss="absolute_error")) == ["row_order"]


@pytest.mark.parametrize("seed", [7, 11, 15])
def test_undeclared_groups_that_show_in_y_and_only_faintly_in_the_losses(seed):
    rng = np.random.default_rng(seed)
    table, shifts = rng.standard_normal((1800, 3)), 0.6 * rng.standard_normal(30)
    y = 0.3 * table[:, 0] + np.repeat(shifts, 60) + rng.standard_normal(1800)
    assert "row_order" in codes(CVRiskEstimator(Ridge()).fit(table, y))


def test_rows_sorted_by_class_are_not_taken_for_a_series():
    model = CVRiskEstimator(LinearDiscriminantAnalysis(), loss="brier")
    assert "row_order" not in codes(model.fit(*load_iris(return_X_y=True)))


def test_an_order_that_leaves_the_losses_independent_is_not_mentioned():
    y = np.repeat(np.tile([-1, 1], 10), 25) * np.abs(NOISE)
    assert codes(holdout_risk(y, 0 * y, loss="absolute_error")) == []


def test_a_table_that_is_merely_sorted_is_not_mentioned():
    y = X[:, 1] + np.sin(4 * X[:, 0]) + 0.05 * NOISE
    for rows in (np.argsort(y), np.argsort(X[:, 0]), np.lexsort([X[:, 0], X[:, 2] > 0])):
        table = np.c_[X, X[:, 2] > 0][rows]
        assert codes(CVRiskEstimator(Ridge(), loss="absolute_error").fit(table, y[rows])) == []
    for rows in (np.argsort(y), np.argsort(X[:, 1])):
        assert codes(holdout_risk(y[rows], X[rows, 1], loss="absolute_error")) == []
