"""Least squares with about as many features as rows is recognised, with or without a refit."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_cvrisk._engine.models import is_saturated

OLS = LinearRegression()
WIDE = np.random.default_rng(0).standard_normal((100, 400))
Y = np.random.default_rng(1).standard_normal(100)
SQUARE = WIDE[:, :100]


def with_levels(n_features):
    """Return 80 one-hot columns, of which 60 mark a single row, beside some features."""
    return np.column_stack([np.eye(80)[np.arange(100) % 80], WIDE[:, :n_features]])


CASES = {
    "square": (OLS, SQUARE, True),
    "sparse": (OLS, sparse.csr_array(SQUARE), True),
    "lists": (OLS, SQUARE.tolist(), True),
    "as many as a fold model's rows": (OLS, WIDE[:, :87], True),
    "two thirds as many": (OLS, WIDE[:, :66], True),
    "two fifths more": (OLS, WIDE[:, :140], True),
    "half as many": (OLS, WIDE[:, :50], False),
    "half as many again": (OLS, WIDE[:, :150], False),
    "each of 50 columns twice": (OLS, np.tile(WIDE[:, :50], 2), False),
    "each of 90 columns twice": (OLS, np.tile(WIDE[:, :90], 2), True),
    "a tiny penalty": (Ridge(1e-6), SQUARE, True),
    "the default penalty": (Ridge(), SQUARE, True),
    "a larger penalty": (Ridge(10), SQUARE, False),
    "that penalty on large features": (Ridge(10), 1000 * SQUARE, True),
    "those, scaled": (make_pipeline(StandardScaler(copy=False), Ridge(10)), 1000 * SQUARE, False),
    "positive coefficients": (LinearRegression(positive=True), SQUARE, False),
    "lasso": (Lasso(), SQUARE, False),
    "features added": (make_pipeline(PolynomialFeatures(), OLS), WIDE[:, :12], True),
    "too many added": (make_pipeline(PolynomialFeatures(), OLS), WIDE[:, :30], False),
    "few selected": (make_pipeline(SelectKBest(f_regression), OLS), SQUARE, False),
    "many selected": (make_pipeline(SelectKBest(f_regression, k=95), OLS), WIDE, True),
    "many rare levels": (OLS, with_levels(3), False),
    "those, sparse": (OLS, sparse.csr_array(with_levels(3)), False),
    "those, centred": (make_pipeline(StandardScaler(), OLS), with_levels(3), False),
    "features for the rows that the levels leave": (OLS, with_levels(20), True),
    "random flags": (OLS, 1.0 * (SQUARE > 0.5), True),
    "a transformed target": (TransformedTargetRegressor(), SQUARE, True),
    "nested": (
        make_pipeline("passthrough", TransformedTargetRegressor(make_pipeline(OLS))),
        SQUARE,
        True,
    ),
}


@pytest.mark.parametrize(("model", "X", "expected"), CASES.values(), ids=CASES)
def test_the_answer_is_the_same_with_and_without_a_refit(model, X, expected):
    before = X.copy()
    refit = clone(model).fit(X.copy(), Y)
    assert is_saturated(model, refit, X, 90, 100, Y) is expected
    assert is_saturated(model, None, X, 90, 100, Y) is expected
    assert sparse.issparse(X) or np.array_equal(X, before)
