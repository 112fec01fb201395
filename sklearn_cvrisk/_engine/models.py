"""What can be told of the user's model: its kind, the models in it, and whether it is saturated."""

import copy
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from scipy import linalg, sparse
from sklearn.base import (
    BaseEstimator,
    ClusterMixin,
    DensityMixin,
    clone,
    is_classifier,
    is_outlier_detector,
    is_regressor,
)
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier
from sklearn.utils.validation import has_fit_parameter

from .._data.columns import as_complete
from .._data.forward import ForwardSplit
from .._support.types import Array, Rows

# These four are heuristics.
# The peak reaches as far as this ratio between the rows and the coefficients, either way.
_REACH = 1.45
# It reaches further among the rows that one-hot levels leave, of which a fold takes a larger share.
_REACH_BESIDE_LEVELS = 2.1
# A penalty is effective if it takes away this share of the degrees of freedom.
_SHRINKAGE = 0.1
# Beyond this many rows, no step is fitted and no matrix decomposed just to find out.
_MOST_ROWS = 5_000


def final_step(estimator: BaseEstimator) -> tuple[str, BaseEstimator]:
    """Return the step that predicts, and the prefix that addresses it in fit parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def estimators_in(estimator: BaseEstimator) -> list[BaseEstimator]:
    """Return a model and every model inside it, those that a search may choose included."""
    found: dict[int, BaseEstimator] = {}

    def visit(value: object) -> None:
        if isinstance(value, list | tuple | dict):
            for each in value.values() if isinstance(value, dict) else value:
                visit(each)
        elif hasattr(value, "get_params") and not (isinstance(value, type) or id(value) in found):
            found[id(value)] = value
            visit(value.get_params(deep=False))

    visit(estimator)
    return list(found.values())


def check_model(estimator: object) -> None:
    """Refuse what can't be cross-validated."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise TypeError(f"estimator must be a model instance, such as Ridge(); got {estimator!r}.")
    model = final_step(estimator)[1]
    if isinstance(model, FrozenEstimator) or (
        is_search(model) and isinstance(final_step(model.estimator)[1], FrozenEstimator)
    ):
        raise ValueError(
            "A FrozenEstimator is not refitted in each fold, so it would be tested on rows that it "
            "has seen. Predict on rows that it has not seen, and pass those to holdout_risk."
        )


def kind_of(estimator: BaseEstimator) -> Literal["classes", "numbers", "clusters"] | None:
    """Return what a model's tags say that it predicts."""
    if isinstance(innermost(estimator), ClusterMixin | DensityMixin) and not (
        is_classifier(estimator) or is_regressor(estimator)
    ):
        return "clusters"
    if is_classifier(estimator):
        return "classes"
    return "numbers" if is_regressor(estimator) or is_ranker(innermost(estimator)) else None


def booster_library(model: object) -> str | None:
    """Return "lightgbm", "xgboost" or "catboost" if a model is that library's."""
    modules = {each.__module__.partition(".")[0] for each in type(model).__mro__}
    return min(modules & {"xgboost", "lightgbm", "catboost"}, default=None)


def is_ranker(model: BaseEstimator) -> bool:
    """Return whether a model is LightGBM's or XGBoost's ranker."""
    takes_queries = booster_library(model) is not None and has_fit_parameter(model, "group")
    return takes_queries and type(model).__name__ != "LGBMModel"  # which has any objective


def is_semi_supervised(estimator: BaseEstimator) -> bool:
    """Return whether a model takes -1 in y for a row with no label."""
    kinds = LabelPropagation, LabelSpreading, SelfTrainingClassifier
    return any(isinstance(inner, kinds) for inner in estimators_in(estimator))


def check_outlier_labels(estimator: BaseEstimator, y: Array) -> None:
    """Refuse labels that an outlier detector's answers could never equal."""
    if is_outlier_detector(estimator) and not np.isin(y, (-1, 1)).all():
        raise ValueError(
            f"{type(final_step(estimator)[1]).__name__} predicts -1 for an outlier and 1 for an "
            "inlier, and y holds other values. Give y in the same terms."
        )


def predicts_classes(
    estimator: BaseEstimator, X: Rows, y: Rows, fit_params: Mapping[str, object]
) -> bool:
    """Return whether a model with no tag for it is an outlier detector, or has `classes_`.

    Most models get `classes_` only in a fit, so one is made if y could be labels.
    """
    model, labels = final_step(estimator)[1], as_complete(y, "y")
    if is_outlier_detector(estimator):
        check_outlier_labels(estimator, labels)
        return True
    if labels.dtype.kind == "V" or (labels.dtype.kind == "f" and (labels % 1).any()):
        return False
    if hasattr(model, "classes_"):
        return True
    if hasattr(type(model), "classes_") and hasattr(model, "estimator"):
        return kind_of(model.estimator) != "numbers"  # a wrapper, which lends its model's
    trial = clone(estimator).fit(*copy.deepcopy((X, y)), **fit_params)
    return hasattr(trial, "classes_")


def innermost(estimator: BaseEstimator) -> BaseEstimator:
    """Return the model whose decision function a Pipeline, a search or a wrapper passes on."""
    model = final_step(estimator)[1]
    if isinstance(model, OneVsRestClassifier | OneVsOneClassifier):
        return model
    for name in ("best_estimator_", "final_estimator_", "estimator_", "estimator"):
        if (inner := getattr(model, name, None)) is not None:
            return innermost(inner)
    return model


def passes_params_to(model: BaseEstimator) -> BaseEstimator | None:
    """Return the model that gets this one's fit parameters as they are, if any."""
    if isinstance(model, TransformedTargetRegressor):
        return model.regressor
    return model.estimator if is_search(model) else None


def is_search(model: object) -> bool:
    """Return whether a model is a search, of scikit-learn or in its manner."""
    return all(hasattr(model, name) for name in ("estimator", "cv", "error_score"))


def reads_groups_as_time(model: object) -> bool:
    """Return whether a model has a `ForwardSplit`, and is not one of this library's."""
    return isinstance(getattr(model, "cv", None), ForwardSplit) and not hasattr(model, "widening")


def with_row_layout(
    estimator: BaseEstimator, params: dict[str, object], **columns: Rows | None
) -> dict[str, object]:
    """Add groups and time to the fit parameters of a model that splits its rows by them."""
    prefix, model = final_step(estimator)
    is_ours = is_search(model) and hasattr(model, "widening")
    found: dict[str, object] = {
        name: column
        for name, column in columns.items()
        if column is not None and (is_ours or has_fit_parameter(model, name))
    }
    wrapped = None if is_ours else passes_params_to(model)
    if wrapped is not None:
        found |= with_row_layout(wrapped, {}, **columns)
        if is_search(model) and not has_fit_parameter(model, "groups"):
            found.pop("groups", None)  # that name would reach only its splitter
    takes_groups = wrapped is not None or has_fit_parameter(model, "groups")
    if takes_groups and reads_groups_as_time(model) and columns.get("time") is not None:
        found["groups"] = columns["time"]
    return {prefix + name: column for name, column in found.items()} | params


def model_name(estimator: BaseEstimator) -> str:
    """Return the model's class, or those of a Pipeline's steps."""
    if isinstance(estimator, Pipeline):
        steps = (step for _, step in estimator.steps if hasattr(step, "fit"))
        return ", then ".join(map(model_name, steps))
    name, inner = type(estimator).__name__, passes_params_to(estimator)
    if type(estimator).__module__ == "sklearn_cvrisk._early_stopping":
        inner = estimator.estimator
    return name if inner is None else f"{name} of {model_name(inner)}"


def count_features(X: Any, model: BaseEstimator) -> int | None:
    """Return the number of features before or after the Pipeline's steps, whichever is more."""
    if hasattr(X, "shape"):
        given = X.shape[1] if len(X.shape) == 2 else 0
    else:
        given = len(X[0]) if isinstance(X[0], list | tuple | np.ndarray) else 0
    return int(max(given, getattr(final_step(model)[1], "n_features_in_", 0))) or None


# Recognise least squares with about as many features as rows. Its risk has a peak where the two are
# equal, so that a few rows more or less change it many times over. The fold models then say nothing
# about the refit.


def is_saturated(
    estimator: BaseEstimator,
    refit: BaseEstimator | None,
    X: Any,
    n_training_rows: float,
    n_rows: int,
    y: Rows | None = None,
) -> bool:
    """Return whether the fold models or the refit are on that peak, or on either side of it.

    A Pipeline's last step is judged by the features that reach it. Without a `refit`, the
    earlier steps are fitted to `X` and `y` for that, so the answer is the same.
    """
    model = _unwrapped(estimator)
    last = final_step(model)[1]
    if (penalty := _penalty(last)) is None:
        return False
    has_intercept = bool(getattr(last, "fit_intercept", True))

    def is_near(n_features: int) -> bool:
        count = n_features + has_intercept
        return bool(n_training_rows <= _REACH * count and count <= _REACH * n_rows)

    def is_near_beside_levels(n_features: int, n_levels: int) -> bool:
        # A level takes up one coefficient and one row, and leaves the other rows to the rest.
        count, rows = n_features + has_intercept - n_levels, n_rows - n_levels
        training_rows = rows * n_training_rows / n_rows
        reach = _REACH_BESIDE_LEVELS
        return bool(training_rows <= reach * count and 0 < count <= reach * rows)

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
        return not penalty and is_near(width) and is_near_beside_levels(width, _count_levels(X))
    rank, effective_rank = _degrees_of_freedom(X, penalty, centre=has_intercept)
    fills_rows = rank + has_intercept >= n_rows
    is_hardly_penalised = effective_rank >= (1 - _SHRINKAGE) * rank
    n_features = width if fills_rows else rank
    if not (is_hardly_penalised and is_near(n_features)):
        return False
    return is_near_beside_levels(n_features, _count_levels(X))


def _unwrapped(model: BaseEstimator) -> BaseEstimator:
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


def _penalty(model: BaseEstimator) -> float | None:
    """Return the ridge penalty of least squares, and None for any other model."""
    if not isinstance(model, LinearRegression | Ridge) or getattr(model, "positive", False):
        return None
    # A later scikit-learn may rename the penalty, or choose it itself.
    alpha = np.asarray(getattr(model, "alpha", None) if isinstance(model, Ridge) else 0)
    return float(alpha.min()) if alpha.dtype.kind in "iuf" else None


def _width(X: Any) -> int:
    if X is None:
        return 0
    shape = X.shape if hasattr(X, "shape") else (0, *np.shape(X[0]))
    return int(shape[1]) if len(shape) == 2 else 0


def _last_input(pipeline: Pipeline, fitted: Pipeline | None, X: Any, y: Rows | None) -> Any:
    """Return the features that reach the last step, or None if the steps need more than X and y."""
    while isinstance(pipeline, Pipeline):
        steps = (pipeline if fitted is None else fitted).steps
        for _, step in steps[:-1]:
            if not hasattr(step, "transform"):
                continue  # "passthrough", or a sampler
            try:
                # A step may work in place.
                X, y = copy.deepcopy((X, y))
                X = (clone(step).fit(X, y) if fitted is None else step).transform(X)
            except Exception:
                return None
        pipeline, fitted = pipeline.steps[-1][1], None if fitted is None else steps[-1][1]
    return X


def _count_levels(X: Any) -> int:
    """Return the number of columns that each mark a few rows of their own, as one-hot ones do.

    They are orthogonal, so they can't bring on the peak, however many there are. Of two crossed
    factors, which can, only about one is counted.
    """
    if sparse.issparse(X):
        marks = sparse.csc_array(X != 0)
    else:
        X = np.asarray(X, dtype=float)
        marks = sparse.csc_array(np.median(X, axis=0) != X)  # a scaler may have moved the zeros
    n_rows, sizes = marks.shape[0], np.diff(marks.indptr)
    is_taken, count = np.zeros(n_rows, dtype=bool), 0
    for column in np.argsort(sizes, kind="stable"):
        rows = marks.indices[marks.indptr[column] : marks.indptr[column + 1]]
        if 0 < len(rows) < n_rows / 2 and not is_taken[rows].any():
            is_taken[rows] = True
            count += 1
    return count


def _degrees_of_freedom(X: Any, penalty: float, *, centre: bool) -> tuple[int, float]:
    """Return the rank of the features, and the trace of ridge's hat matrix."""
    X = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)
    values = linalg.svdvals(X - X.mean(axis=0) if centre else X)
    squares = values[values > values[0] * max(X.shape) * np.finfo(float).eps] ** 2
    return len(squares), float(np.sum(squares / (squares + penalty)))
