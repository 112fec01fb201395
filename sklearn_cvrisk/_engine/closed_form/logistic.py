"""Binary LogisticRegression, behind any steps that can be encoded, to the solver's tolerance."""

import inspect
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight

from ..._data.splits import Splits
from ..._support.types import Array, Floats, Responses
from ..data import take
from .encoding import Encoding
from .newton import Newton
from .parameters import is_matched
from .preprocessing import read_steps
from .problem import ENTRY, FIT_CALL, Problem, require, training_sizes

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
    steps, classes = read_steps(estimator), problem.targets.classes
    model = steps.model
    return (
        is_matched(model, LogisticRegression)
        and classes is not None
        and len(classes) == 2
        and _strength(model) is not None
        and model.tol <= _MAX_TOL
        and set(problem.data.fit_params) <= set(steps.weight_names)
        and not problem.is_sparse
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
    steps = read_steps(refit, is_fitted=True)
    model = steps.model
    n_iterations = int(model.n_iter_.max())
    require(n_iterations < _ITERATION_SHARE * model.max_iter)
    encoding = Encoding(steps, problem)
    require(_is_quicker(problem, encoding, n_iterations))
    # In single precision, the Newton solvers' line searches can fail far from the optimum.
    is_single = model.coef_.dtype != np.float64
    require(not is_single or model.solver == "lbfgs")
    newton = _restate(encoding, problem)
    theirs = refit.predict_proba(take(problem.data.X, problem.probe))[:, 1]
    require(np.abs(expit(newton.decisions[problem.probe]) - theirs) < 1e-4)

    decisions, softness = newton.predict()
    require(not is_single or all(np.all(np.abs(each) < _MAX_SINGLE) for each in decisions))
    gap, disorder = _shortfall(newton, model, problem, decisions, softness)
    require(gap <= _MAX_GAP and disorder <= _MAX_DISORDER)
    # Rounding keeps equal rows tied, wherever they stood in a matrix product.
    found = zip(decisions, problem.plan, strict=True)
    return [_respond(values.round(11), splits, problem) for values, splits in found]


def _is_quicker(problem: Problem, encoding: Encoding, n_iterations: int) -> bool:
    """Return whether the steps pay: they don't with many features or small training sets."""
    n_rows, trained = len(problem.targets), training_sizes(problem.plan)
    width, theirs = encoding.width, encoding.preparation(trained)
    theirs += (FIT_CALL + (n_iterations + 3) * trained * (800 + 28 * encoding.stored_width)).sum()
    hessians = 1.6 * width**2 * n_rows * sum(len(splits.blocks) for splits in problem.plan)
    steps = 8 * width**3 + 4 * ENTRY * width**2 + 3 * n_rows * (320 + 6 * width)
    return bool(hessians + len(trained) * steps < theirs)


def _restate(encoding: Encoding, problem: Problem) -> Newton:
    """Return the objective that the refit's solver was given."""
    model, codes = encoding.steps.model, problem.targets.codes
    assert codes is not None
    require(np.array_equal(model.classes_, np.asarray(problem.targets.classes)))
    weights, balance = problem.weights(encoding.steps.weight_names[1]), None
    if model.class_weight == "balanced":
        balance = weights if weights is not None and _BALANCES_WEIGHTS else np.ones(len(codes))
    elif model.class_weight:
        each = compute_class_weight(model.class_weight, classes=model.classes_, y=model.classes_)
        require(each > 0)
        weights = each[codes] * (1 if weights is None else weights)

    penalty, intercept_scale = np.full(encoding.width, _strength(model)), 1.0
    if not model.fit_intercept:
        intercept_scale = 0
    elif model.solver == "liblinear":
        intercept_scale = model.intercept_scaling  # one more feature, penalised like the rest
    else:
        penalty[0] = 0
    return Newton(
        encoding=encoding,
        plan=problem.plan,
        signs=2.0 * codes - 1,
        weights=weights,
        balance=balance,
        penalty=penalty,
        intercept_scale=intercept_scale,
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
    slope = newton.encoding.products(
        residuals.sum(keepdims=True), residuals[None] @ newton.encoding.X
    )
    slope = whole.coordinates.gradient(slope)[0]
    shared = slack * whole.weight[0] * np.linalg.norm(newton.entry_sizes * (inverse[0] @ slope))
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
