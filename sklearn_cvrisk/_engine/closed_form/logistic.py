"""Binary LogisticRegression, alone or behind a StandardScaler, to the solver's tolerance."""

import inspect
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_class_weight

from ..._core.splits import Splits
from ..._core.types import Array, Floats, Responses
from ..data import take
from .newton import Newton
from .problem import ENTRY, FIT_CALL, Problem, require, scaler_and_model, training_sizes
from .settings import is_matched

# The most that real fits' stopping short may change the log loss, in standard errors.
_MAX_GAP = 0.1
# The same for the decision values, as a share of their spread: beyond it, their order changes.
_MAX_DISORDER = 0.05
# A refit that needed more of `max_iter` than this suggests that some splits would run out.
_ITERATION_SHARE = 0.8
# With a looser tolerance, real fits stop too far off for `_shortfall` to say how far.
_MAX_TOL = 1e-3
# Beyond this decision value, single precision has lost most digits of 1 - p.
_MAX_SINGLE = 12
# From scikit-learn 1.7, "balanced" evens out the classes' weights, and before that their rows.
_BALANCES_WEIGHTS = "sample_weight" in inspect.signature(compute_class_weight).parameters


def applies(estimator: Any, problem: Problem) -> bool:
    """Return whether this is exactly such a model, with an L2 penalty or none, on dense data."""
    scaler, model, weight_names = scaler_and_model(estimator)
    classes, X = problem.targets.classes, problem.data.X
    return (
        is_matched(model, LogisticRegression)
        and (scaler is None or is_matched(scaler, StandardScaler))
        and classes is not None
        and len(classes) == 2
        and _strength(model) is not None
        and model.tol <= _MAX_TOL
        and set(problem.data.fit_params) <= set(weight_names)
        and not (sparse.issparse(X) or hasattr(X, "sparse"))
    )


def _strength(model: Any) -> float | None:
    """Return the weight of the L2 penalty, or None if the penalty is of another kind."""
    if not (C := float(model.C)) > 0:
        return None
    penalty = getattr(model, "penalty", "deprecated")
    if penalty is None or np.isinf(C):
        return 0.0
    is_mixed = penalty in ("deprecated", "elasticnet")  # from 1.8, l1_ratio alone says which
    return 1 / C if penalty == "l2" or (is_mixed and not model.l1_ratio) else None


def solve(refit: Any, problem: Problem) -> list[Responses]:
    """Return the predictions of every family of splits."""
    model = scaler_and_model(refit)[1]
    n_iterations = int(model.n_iter_.max())
    require(n_iterations < _ITERATION_SHARE * model.max_iter)
    require(_is_quicker(problem, model.coef_.size + 1, n_iterations))
    # In single precision, the Newton solvers' line searches can fail far from the optimum.
    is_single = model.coef_.dtype != np.float64
    require(not is_single or model.solver == "lbfgs")
    newton = _restate(refit, problem)
    theirs = refit.predict_proba(take(problem.data.X, problem.probe))[:, 1]
    require(np.abs(expit(newton.decisions[problem.probe]) - theirs) < 1e-4)

    decisions, softness = newton.predict()
    require(not is_single or all(np.all(np.abs(each) < _MAX_SINGLE) for each in decisions))
    gap, disorder = _shortfall(newton, model, problem, decisions, softness)
    require(gap <= _MAX_GAP and disorder <= _MAX_DISORDER)
    # Rounding keeps equal rows tied, wherever they stood in a matrix product.
    found = zip(decisions, problem.plan, strict=True)
    return [_respond(values.round(11), splits, problem) for values, splits in found]


def _is_quicker(problem: Problem, width: int, n_iterations: int) -> bool:
    """Return whether the steps pay: they don't with many features or small training sets."""
    n_rows, trained = len(problem.targets), training_sizes(problem.plan)
    theirs = (FIT_CALL + (n_iterations + 3) * trained * (800 + 28 * width)).sum()
    hessians = 1.6 * width**2 * n_rows * sum(len(splits.blocks) for splits in problem.plan)
    steps = 8 * width**3 + 4 * ENTRY * width**2 + 3 * n_rows * (320 + 6 * width)
    return bool(hessians + len(trained) * steps < theirs)


def _restate(refit: Any, problem: Problem) -> Newton:
    """Return the objective that the refit's solver was given."""
    scaler, model, weight_names = scaler_and_model(refit)
    X, codes = np.ascontiguousarray(problem.data.X, dtype=float), problem.targets.codes
    assert codes is not None
    require(np.array_equal(model.classes_, np.asarray(problem.targets.classes)))
    weights, balance = problem.weights(weight_names[-1]), None
    if model.class_weight == "balanced":
        balance = weights if weights is not None and _BALANCES_WEIGHTS else np.ones(len(X))
    elif model.class_weight:
        each = compute_class_weight(model.class_weight, classes=model.classes_, y=model.classes_)
        require(each > 0)
        weights = each[codes] * (1 if weights is None else weights)

    coef, intercept = model.coef_[0].astype(float), float(np.ravel(model.intercept_)[0])
    is_scaled = scaler is not None and bool(scaler.with_std)
    is_centred = scaler is not None and bool(scaler.with_mean)
    if is_scaled:
        coef /= scaler.scale_
    if is_centred:
        intercept -= scaler.mean_ @ coef
    penalty, intercept_scale = np.full(1 + len(coef), _strength(model)), 1.0
    if not model.fit_intercept:
        penalty[0], intercept_scale = 1, 0  # it multiplies nothing, and the penalty holds it at 0
    elif model.solver == "liblinear":
        intercept_scale = model.intercept_scaling  # one more feature, penalised like the rest
    else:
        penalty[0] = 0
    return Newton(
        X=X,
        plan=problem.plan,
        signs=2.0 * codes - 1,
        weights=weights,
        balance=balance,
        penalty=penalty,
        intercept_scale=intercept_scale,
        is_centred=is_centred,
        is_scaled=is_scaled,
        scaler_weights=None if scaler is None else problem.weights(weight_names[0]),
        coef=coef,
        intercept=intercept,
        tol=max(model.tol, 1e-8),
        is_tol_relative=model.solver == "liblinear",
    )


def _shortfall(
    newton: Newton, model: Any, problem: Problem, decisions: list[Floats], softness: Floats
) -> tuple[float, float]:
    """Return how far real fits' log loss, and their decision values, may lie from the optima's.

    The first is in standard errors, and the second in standard deviations of those values.
    It is a heuristic. A real fit stops with some gradient left: as much as `tol` allows, or more
    if the refit is further from its optimum than that would explain.
    """
    whole = newton.whole
    _, step, inverse = newton.first_step(whole)
    distance = np.sqrt(abs(step[0] @ whole.hessian[0] @ step[0]) / whole.weight[0])
    slack = max(model.tol, 2 * distance / newton.softness(whole, inverse)[0])

    main = [splits for splits in problem.plan if splits.role == problem.plan[0].role]
    rows = np.concatenate([np.asarray(splits.layout.rows) for splits in main])
    signs, weights = newton.signs[rows], problem.targets.weights
    shares = np.ones(len(rows)) if weights is None else weights[rows]
    shares = shares / shares.sum()
    margins = signs * np.concatenate(decisions[: len(main)])
    losses = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
    spread = np.sqrt(shares @ (losses - shares @ losses) ** 2)
    by_row = np.bincount(rows, shares, len(newton.signs))
    error = spread * np.linalg.norm(by_row)

    # The held-out loss has a slope of its own at the optimum, as under a penalty or class weights.
    residuals = np.bincount(rows, shares * signs * np.expm1(-losses), len(newton.signs))
    slope = newton.centred(residuals.sum(keepdims=True), (residuals @ newton.X)[None])
    slope = whole.coordinates.gradient(slope)[0]
    shared = slack * whole.weight[0] * np.linalg.norm(inverse[0] @ slope)
    families = np.split(
        softness**2, np.cumsum([len(splits) for splits in problem.plan[:-1]], dtype=int)
    )
    miss = slack * np.sqrt(max(squares.mean() for squares in families))
    # Two standard deviations of what differs between the fits, and all that they have in common.
    gap = 2 * miss / spread + (miss**2 / 2 + shared) / error
    return float(gap), float(miss / newton.score_spread(step[0]))


def _respond(decisions: Floats, splits: Splits, problem: Problem) -> Responses:
    available: dict[str, Array] = {"score": decisions, "decision_function": decisions}
    if "predict" in problem.responses:
        available["predict"] = problem.labels(decisions > 0, splits)
    if "predict_proba" in problem.responses:
        second = expit(decisions)
        available["predict_proba"] = np.column_stack([1 - second, second])
    return problem.asked_of(available)
