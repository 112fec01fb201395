"""Ridge, LinearRegression and RidgeClassifier, alone or behind a StandardScaler."""

from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.preprocessing import StandardScaler

from ..._core.splits import Splits
from ..._core.types import Floats, Responses
from ..data import take
from .costs import ENTRY, FIT_CALL, pays, training_sizes
from .least_squares import LeastSquares
from .problem import Problem, require, require_agreement, require_no_outlier, scaler_and_model
from .settings import is_matched


def applies(estimator: Any, problem: Problem) -> bool:
    """Return whether this is exactly such a model, with settings that the algebra matches."""
    scaler, model, weight_names = scaler_and_model(estimator)
    if not is_matched(model, Ridge, LinearRegression, RidgeClassifier):
        return False
    if scaler is not None and not (is_matched(scaler, StandardScaler) and model.fit_intercept):
        return False
    if type(model) is RidgeClassifier:
        if problem.targets.classes is None:
            return False
    elif problem.targets.y.dtype.kind not in "biuf":
        return False
    return (
        set(problem.data.fit_params) <= set(weight_names)
        and problem.X is not None
        # With far more features than rows, the real fits solve a much smaller system.
        and problem.X.shape[1] <= max(len(problem.X), 200)
        and _is_quicker(model, problem, is_scaled=scaler is not None)
    )


def _is_quicker(model: Any, problem: Problem, is_scaled: bool) -> bool:
    """Return whether Gram matrices pay: they don't if features outnumber training rows."""
    assert problem.X is not None
    if problem.is_leave_one_out and not is_scaled:
        return True
    (n_rows, width), classes = problem.X.shape, problem.targets.classes
    n_outputs = problem.targets.y[0].size if classes is None else len(classes)
    trained = training_sizes(problem.plan)
    rank, columns = np.minimum(trained, width), width + 2 * n_outputs
    # Singular values cost several times as much as a Cholesky factor.
    effort = 8 if getattr(model, "solver", "svd") == "svd" else 1
    fits = effort * rank * (trained * width + rank**2 / 3) + 2 * trained * width * n_outputs
    theirs = (fits + ENTRY / 2 * trained * (width + n_outputs) + FIT_CALL).sum()
    summed = n_rows + sum(len(each.train) for each in problem.plan if each.train is not None)
    system = 2 * width**2 * columns + ENTRY * width * (width + n_outputs)
    return pays(summed * width * columns + (len(trained) + 1) * system, theirs)


def solve(refit: Any, problem: Problem) -> list[Responses]:
    """Return the predictions of every family of splits."""
    scaler, model, weight_names = scaler_and_model(refit)
    X, targets, weights = problem.X, problem.targets, problem.weights(weight_names[-1])
    assert X is not None
    # What "auto" stands for is up to scikit-learn.
    require(type(model) is LinearRegression or model.solver_ in ("cholesky", "svd"))
    if is_classifier := type(model) is RidgeClassifier:
        assert targets.classes is not None and targets.codes is not None
        n_classes = len(targets.classes)
        require(n_classes > 1)
        Y = np.where(targets.codes[:, None] == np.arange(int(n_classes == 2), n_classes), 1.0, -1.0)
        if model.class_weight:
            each = np.array(
                [model.class_weight.get(label, 1.0) for label in targets.classes.tolist()]
            )
            weights = each[targets.codes] * (1 if weights is None else weights)
    else:
        Y = targets.y.astype(float, copy=False).reshape(len(X), -1)
        require_no_outlier(Y)

    # The cutoff of lstsq is `tol` in recent releases, and relative to the shape in older ones.
    cutoff = max(getattr(model, "tol", 0), max(X.shape) * np.finfo(float).eps)
    algebra = LeastSquares(
        X=np.ascontiguousarray(X),
        Y=Y,
        weights=weights,
        alpha=float(getattr(model, "alpha", 0)),
        has_intercept=bool(model.fit_intercept),
        is_scaled=scaler is not None and bool(scaler.with_std),
        scaler_weights=None if scaler is None else problem.weights(weight_names[0]),
        cutoff=cutoff if type(model) is LinearRegression else 0.0,
        plan=problem.plan,
    )
    found = zip(algebra.predict(), problem.plan, strict=True)
    respond = refit.decision_function if is_classifier else refit.predict
    rows = problem.probe
    require_agreement(algebra.predict_refit(rows), respond(take(problem.data.X, rows)), Y[rows])
    if is_classifier:
        return [_classify(scores, splits, problem) for scores, splits in found]
    return [{"predict": values.reshape(-1, *targets.y.shape[1:])} for values, _ in found]


def _classify(scores: Floats, splits: Splits, problem: Problem) -> Responses:
    """Turn scores into labels, declining where rounding or a missing class could change one."""
    classes, codes, layout = problem.targets.classes, problem.targets.codes, splits.layout
    assert classes is not None and codes is not None and layout.folds is not None
    size = len(classes)
    if splits.train is not None:
        require(np.bincount(codes[splits.train], minlength=size))
    else:
        cells = layout.folds.astype(np.intp) * size + codes[layout.rows]
        held = np.bincount(cells, minlength=layout.n_folds * size).reshape(*layout.shape, size)
        used = np.array(
            [np.bincount(codes[blocks >= 0], minlength=size) for blocks in splits.blocks]
        )
        require(held.sum(axis=2) < used[:, None])

    columns = np.hstack([-scores, scores]) if size == 2 else scores
    best_two = np.partition(columns, -2, axis=1)[:, -2:]
    require(best_two[:, 1] - best_two[:, 0] > 1e-9)
    # A ranking is as sensitive to rounding between rows as a label is between classes. So that the
    # route is the same for every metric, this is skipped only where real fits would cost n of them.
    if not problem.is_leave_one_out or set(problem.responses) != {"predict"}:
        gaps = np.diff(np.sort(scores.T))
        require((gaps == 0) | (gaps > 1e-14))
    decisions = scores[:, 0] if size == 2 else scores
    labels = problem.labels(columns.argmax(axis=1), splits)
    return problem.asked_of({"predict": labels, "score": decisions, "decision_function": decisions})
