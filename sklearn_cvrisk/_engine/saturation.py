"""Recognise least squares with about as many features as rows.

Its risk has a peak where the two are equal, so that a few rows more or less change it many
times over. The fold models then say nothing about the refit.
"""

import copy
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline

from .models import final_step

# The peak reaches as far as this ratio between the rows and the coefficients, either way.
_REACH = 1.25
# A penalty is effective if it takes away this share of the degrees of freedom.
_SHRINKAGE = 0.05
# Beyond this many rows, no step is fitted and no matrix decomposed just to find out.
_MOST_ROWS = 5_000


def is_saturated(
    estimator: Any, refit: Any, X: Any, n_training_rows: float, n_rows: int, y: Any = None
) -> bool:
    """Return whether the fold models or the refit are on that peak, or on either side of it.

    A Pipeline's last step is judged by the features that reach it. Without a `refit`, the
    earlier steps are fitted to `X` and `y` for that, so the answer is the same.
    """
    model = _unwrapped(estimator)
    last = final_step(model)[1]
    if (penalty := _penalty(last)) is None:
        return False

    def is_near(n_features: int) -> bool:
        count = n_features + last.fit_intercept
        return bool(n_training_rows <= _REACH * count and count <= _REACH * n_rows)

    def may_be_near(width: int) -> bool:
        # Columns may repeat each other, so a wider table may still have a rank near its rows.
        return is_near(width) or n_rows < width <= 2 * n_rows

    if n_rows > _MOST_ROWS and not is_near(_width(X)):
        return False
    if isinstance(model, Pipeline):
        fitted = _unwrapped(refit)
        # The refit knows its width, which spares most tables the transformation.
        known = getattr(final_step(fitted)[1], "n_features_in_", None)
        if known is not None and not may_be_near(known):
            return False
        X = _last_input(model, fitted, X, y)
    if not may_be_near(width := _width(X)):
        return False
    if n_rows > _MOST_ROWS:
        return not penalty and is_near(width)
    rank, freedom = _degrees_of_freedom(X, penalty, centre=last.fit_intercept)
    fills_rows = rank + last.fit_intercept >= n_rows
    return freedom >= (1 - _SHRINKAGE) * rank and is_near(width if fills_rows else rank)


def _unwrapped(model: Any) -> Any:
    """Return the model inside a wrapper that changes only y; the fitted one, if there is one."""
    if isinstance(model, TransformedTargetRegressor):
        inner = getattr(model, "regressor_", model.regressor)
        return LinearRegression() if inner is None else _unwrapped(inner)
    if isinstance(model, MultiOutputRegressor):
        return _unwrapped(getattr(model, "estimators_", [model.estimator])[0])
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return Pipeline([*model.steps[:-1], (name, _unwrapped(last))])
    return model


def _penalty(model: Any) -> float | None:
    """Return the ridge penalty of least squares, and None for any other model."""
    if not isinstance(model, LinearRegression | Ridge) or model.positive:
        return None
    return float(np.min(model.alpha)) if isinstance(model, Ridge) else 0.0


def _width(X: Any) -> int:
    shape = X.shape if hasattr(X, "shape") else (0, *np.shape(X[0])) if X is not None else ()
    return int(shape[1]) if len(shape) == 2 else 0


def _last_input(pipeline: Pipeline, fitted: Any, X: Any, y: Any) -> Any:
    """Return the features that reach the last step, or None if the steps need more than X and y."""
    while isinstance(pipeline, Pipeline):
        steps = (pipeline if fitted is None else fitted).steps
        for _, step in steps[:-1]:
            if not hasattr(step, "transform"):
                continue  # "passthrough", or a sampler
            try:
                # A step may work in place.
                X = copy.deepcopy(X)
                X = (clone(step).fit(X, y) if fitted is None else step).transform(X)
            except Exception:
                return None
        pipeline, fitted = pipeline.steps[-1][1], None if fitted is None else steps[-1][1]
    return X


def _degrees_of_freedom(X: Any, penalty: float, *, centre: bool) -> tuple[int, float]:
    """Return the rank of the features, and the trace of ridge's hat matrix."""
    X = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)
    values = linalg.svdvals(X - X.mean(axis=0) if centre else X)
    squares = values[values > values[0] * max(X.shape) * np.finfo(float).eps] ** 2
    return len(squares), float(np.sum(squares / (squares + penalty)))
