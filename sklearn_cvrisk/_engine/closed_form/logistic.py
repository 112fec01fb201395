"""Binary LogisticRegression on many training sets, by Newton steps from the refit.

It works behind any steps that can be encoded, to the solver's tolerance.

The objective is the weighted sum of log losses plus half of `penalty @ theta**2`.
The table, beta and theta are those of `encoding`.

The model needs an L2 penalty or none, stated by `alpha`, `C`, `l1_ratio` or `penalty`. Its solver
must be lbfgs, newton-cg, newton-cholesky or primal liblinear, or "auto" where that picks one of
them, with `tol` up to 0.001. Sample and class weights are allowed. A fit in float32 needs lbfgs.

Each split takes one Newton step, and then BFGS steps. It stops when its mean gradient meets `tol`,
and its step is small both in the decision values and in standard errors of the risk. The gradient
alone would not do: with one row left out, the refit meets `tol`, and it has seen that row.

Real fits run if:

- the refit used most of `max_iter`, as with unscaled columns;
- a split does not converge, as with separable classes and no penalty;
- a training set lacks a class, or has a nearly constant feature behind a scaler;
- they would be quicker, as with hundreds of features;
- they may stop so far from their optima that the log loss or the order of the scores would differ.
  On a large table, class weights or very rare categories may need a smaller `tol` to avoid this.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight

from ..._data.splits import Splits
from ..._support.checks import MAX_FITS
from ..._support.types import Array, Floats, Ints, Responses
from ..._support.upstream import BALANCES_WEIGHTS, settings_of, solver_of
from ..data import take
from .encoding import Coordinates, Encoding
from .preprocessing import read_steps
from .problem import (
    ENTRY,
    FIT_CALL,
    GRADIENT_SOLVERS,
    Declined,
    Problem,
    is_matched,
    require,
    training_sizes,
)
from .sums import Batch, Moments, batches, by_family, pieces

# The limits are heuristics.
_MAX_STEPS = 40
# Under separation the gradient vanishes, but each step still moves some decision value by about 1.
_MAX_MOVE = 0.1
# The most that a split's last step may change the risk, in standard errors.
_LAST_STEP = 0.05
# A difference of sums is trusted if it keeps this share of them.
_MARGIN = 1e-8
# Splits are stepped together: as many as have this many counts of rows, within these limits.
_COUNT_VALUES, _FEWEST_SPLITS, _MOST_SPLITS = 2**23, 16, 512
# Rows are read in pieces: as many as give this many residuals, within these limits.
_CACHE_VALUES, _FEWEST_ROWS, _MOST_ROWS = 2**15, 256, 2048
# About this many rows give the standard deviation of the losses.
_SPREAD_ROWS = 5000

# The most that real fits' stopping short may change the log loss, in standard errors.
_MAX_LOSS_GAP = 0.1
# The same for the decision values, as a share of their spread: beyond it, their order changes.
_MAX_SCORE_GAP = 0.05
# A refit that needed more of `max_iter` than this suggests that some splits would run out.
_ITERATION_SHARE = 0.8
# With a looser tolerance, real fits stop too far off for `_stopping_error` to say how far.
_MAX_TOL = 1e-3
# Beyond this decision value, single precision has lost most digits of 1 - p.
_MAX_SINGLE = 12
# A tighter `tol` is read as this one.
_MIN_TOL = 1e-8
# The algebra must give the refit's probabilities to within this.
_AGREEMENT = 1e-4
# Decision values are rounded to this many decimals.
_DECIMALS = 11

# Rough costs, in the units of `FIT_CALL`. A real fit passes over its rows once an iteration, and
# this many times more. A pass costs so much for each row, and so much for each stored value.
_EXTRA_PASSES = 3
_FIT_ROW, _FIT_VALUE = 800, 28
# The Hessians cost this much for each row and each pair of columns, once for each partition.
_HESSIAN_PRODUCT = 1.6
# A split inverts and multiplies matrices, at this multiple of the width cubed, and makes about so
# many copies of them.
_MATRIX_ALGEBRA, _MATRIX_COPIES = 8, 4
# It then takes about this many steps, each at so much for each row and for each value.
_TYPICAL_STEPS = 3
_STEP_ROW, _STEP_VALUE = 320, 6


@dataclass(frozen=True)
class Objectives:
    """Some training sets' objectives, each to second order about the refit, in beta.

    `first_gradient` is the gradient at zero, where the real solver starts.
    """

    coordinates: Coordinates
    class_factors: Floats
    weight: Floats
    hessian: Floats
    gradient: Floats
    first_gradient: Floats


@dataclass(frozen=True, kw_only=True)
class Newton:
    """Binary logistic regression, on each training set's own encoding of X.

    `signs` are the classes as -1 and 1. `intercept_scale` is the constant feature's value, or 0.
    With `balance`, each training set reweights its classes so that those weights' sums are equal.
    With `is_tol_relative`, the real solver's `tol` is a share of the gradient that it starts from,
    as in liblinear.
    """

    encoding: Encoding
    families: Sequence[Splits]
    signs: Floats
    weights: Floats | None
    balance: Floats | None
    penalty: Floats
    intercept_scale: float
    tol: float
    is_tol_relative: bool

    def predict(self) -> tuple[list[Floats], Floats]:
        """Return each family's held-out decision values, and each split's `error_per_tol`."""
        by_batch, error_per_tol = [], []
        for batch in batches(self.families, 4 * int(np.prod(self._moments.shape))):
            beta, of_batch = self._fit(batch)
            by_batch.append(self.encoding.predict(batch, beta[..., None])[:, 0])
            error_per_tol.append(of_batch)
        return by_family(self.families, by_batch), np.concatenate(error_per_tol)

    @cached_property
    def decisions(self) -> Floats:
        """The refit's decision values."""
        start = self._start[None]
        return np.asarray(self.encoding.X @ start[0, 1:] + self.encoding.intercepts(start))

    @cached_property
    def whole(self) -> Objectives:
        """The objective of all rows."""
        sums = self._moments.everything[None]
        return self._objectives(sums, sums, None)

    def first_step(self, objectives: Objectives) -> tuple[Floats, Floats, Floats]:
        """Return theta after one Newton step, that step in beta, and the inverse Hessians."""
        coordinates = objectives.coordinates
        hessian = coordinates.hessian(objectives.hessian)
        np.einsum("sii->si", hessian)[:] += self.penalty + coordinates.is_unused
        inverse = np.linalg.inv(hessian)
        goal = objectives.hessian @ self._start - objectives.gradient
        theta = _times(inverse, coordinates.gradient(goal))
        return theta, coordinates.beta(theta) - self._start, inverse

    def error_per_tol(self, objectives: Objectives, inverse: Floats) -> Floats:
        """Return how far the decision values lie from the optimum's, for a unit of `tol`.

        That is the root mean square over all rows, weighted by their curvature, if each entry
        of the mean gradient has its `entry_sizes` and a random sign. Directions that move no row
        don't count.
        """
        curvature = objectives.coordinates.hessian(self.whole.hessian / self.whole.weight)
        squares = np.einsum("sij,sij->si", inverse @ curvature, inverse) @ self.entry_sizes**2
        unit = objectives.weight
        if self.is_tol_relative:
            # liblinear also multiplies it by the smaller class's share, which is at most a half.
            first = objectives.coordinates.gradient(objectives.first_gradient)
            unit = np.maximum(unit, np.linalg.norm(first, axis=1) / 2)
        return np.asarray(unit * np.sqrt(np.abs(squares)))

    @cached_property
    def entry_sizes(self) -> Floats:
        """The size of each entry of the gradient when the real solver stops, as a share of `tol`.

        It stops when the largest meets `tol`. A category's entry is a sum over its own rows only,
        so it is smaller by the root of their share, unless a scaler has made up for that.
        """
        whole = self.whole
        squares = whole.coordinates.hessian(whole.hessian)[0].diagonal() / whole.hessian[0, 0, 0]
        return np.where(self.encoding.is_category, np.sqrt(np.clip(squares, 0, 1)), 1)

    def score_spread(self, step: Floats) -> float:
        """Return the standard deviation of the decision values, a step from the refit's.

        Rows are weighted by their curvature, as for the `error_per_tol`.
        """
        slopes, hessian = (self._start + step)[1:], self.whole.hessian[0]
        squares = slopes @ hessian[1:, 1:] @ slopes - (hessian[0, 1:] @ slopes) ** 2 / hessian[0, 0]
        return float(np.sqrt(abs(squares) / self.whole.weight[0]))

    @cached_property
    def _start(self) -> Floats:
        return self.encoding.beta_of_refit()[:, 0]

    @cached_property
    def _spread(self) -> float:
        """The standard deviation of the refit's losses."""
        step = 1 + len(self.signs) // _SPREAD_ROWS
        return float(np.logaddexp(0, -self.signs[::step] * self.decisions[::step]).std())

    @cached_property
    def _moments(self) -> Moments:
        """What the objectives need of a set of rows, as lines as long as the table's.

        First come the Hessian's lines and the gradient: of all rows, or with `balance` of each
        class. Then the sums of the columns weighted by each class's weights, and the same with
        `balance`.
        """
        n_rows, width = len(self.signs), self.encoding.width
        is_second, ones = self.signs > 0, np.ones(n_rows)
        classes = [~is_second, is_second]
        weights = ones if self.weights is None else self.weights
        second = _probabilities(-self.decisions)
        residuals, roots = weights * (second - is_second), np.sqrt(weights * second * (1 - second))
        shares = [weights] if self.balance is None else [weights, self.balance]
        strata = [ones] if self.balance is None else classes
        lines: list[Floats] = [residuals * stratum for stratum in strata]
        lines += [share * members for share in shares for members in classes]
        factors, stratum_roots = np.column_stack(lines), [roots * stratum for stratum in strata]
        # A closure over self would be a cycle, and keep these arrays until a garbage collection.
        table = self.encoding.table

        def statistic(rows: Ints) -> Floats:
            part = table(rows)
            sums = factors.take(rows, axis=0).swapaxes(1, 2) @ part
            rooted = (part * each.take(rows)[..., None] for each in stratum_roots)
            hessians = [each.swapaxes(1, 2) @ each for each in rooted]
            return np.concatenate([*hessians, sums], axis=1)

        return Moments(statistic, (len(strata) * width + len(lines), width), self.families)

    def _objectives(self, sums: Floats, totals: Floats, batch: Batch | None) -> Objectives:
        """Unpack the training sets' sums, which were subtracted from `totals`."""
        width, n_strata = len(self._start), 1 if self.balance is None else 2
        hessians, gradients = np.split(
            sums[:, : n_strata * (width + 1)], [n_strata * width], axis=1
        )
        counts = slice(n_strata * (width + 1), None)
        class_weights = sums[:, counts, 0]
        require(class_weights > _MARGIN * totals[:, counts, 0])
        factors = np.ones((len(sums), 2))
        if self.balance is None:
            hessian, gradient = hessians, gradients[:, 0]
        else:
            factors = class_weights[:, 2:].mean(axis=1, keepdims=True) / class_weights[:, 2:]
            hessian = np.einsum("sc,scij->sij", factors, hessians.reshape(-1, 2, width, width))
            gradient = np.einsum("sc,sci->si", factors, gradients)
        weight = _dot(factors, class_weights[:, :2])
        first = np.einsum("sc,sci->si", factors * [0.5, -0.5], sums[:, counts][:, :2])
        coordinates = self.encoding.coordinates(batch, self.intercept_scale)
        return Objectives(coordinates, factors, weight, hessian, gradient, first)

    def _fit(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return beta and the `error_per_tol` of each split."""
        objectives = self._objectives(*self._moments.training(batch), batch)
        theta, step, inverse = self.first_step(objectives)

        # An error that is left over points towards the refit, which has seen the test rows. With
        # the size s in the mean Hessian's norm, it changes their mean loss by s sqrt(width / n).
        # So these are the largest squared sizes that a last step may have, in the Hessian's norm.
        n_rows, width = len(self.signs), theta.shape[1]
        allowed_change = _LAST_STEP * self._spread
        limits = allowed_change**2 * batch.sizes.clip(1) / n_rows / width * objectives.weight

        # The loss's third derivative is at most its second. So a step with the exact Hessian,
        # which moves no decision value by more than m, leaves less than m of itself undone.
        moves, slope = self.encoding.largest_moves(step), _times(objectives.hessian, step)
        steepest = np.abs(objectives.coordinates.gradient(slope)).max(axis=1) / objectives.weight
        meets_tol = moves * steepest <= self.tol
        is_negligible = moves**2 * _dot(step, slope) <= limits
        is_done = (moves <= _MAX_MOVE) & meets_tol & is_negligible
        active = np.flatnonzero(~is_done)
        # A further step reads all rows, so the limit on fits holds for the splits that need one.
        require(len(active) * sum(map(len, self.families)) <= MAX_FITS * len(theta))
        n_at_once = min(_MOST_SPLITS, max(_FEWEST_SPLITS, _COUNT_VALUES // n_rows))
        for piece in pieces(len(active), size=n_at_once):
            splits = active[piece]
            self._converge(objectives, theta, inverse, limits, splits, batch.counts(splits))
        return objectives.coordinates.beta(theta), self.error_per_tol(objectives, inverse)

    def _converge(
        self,
        objectives: Objectives,
        thetas: Floats,
        inverses: Floats,
        limits: Floats,
        splits: Ints,
        counts: Array,
    ) -> None:
        """Step some splits to their optima in place, mending their Hessians as BFGS does."""
        theta, inverse = thetas[splits], inverses[splits]
        step = previous = None
        for _ in range(_MAX_STEPS):
            coordinates = objectives.coordinates[splits]
            slope = self._gradient(
                coordinates.beta(theta), counts, objectives.class_factors[splits]
            )
            gradient = coordinates.gradient(slope) + self.penalty * theta
            if step is not None and previous is not None:
                _update(inverse, step, gradient - previous)
            step, previous = -_times(inverse, gradient), gradient
            theta += step
            meets_tol = np.abs(gradient).max(axis=1) <= self.tol * objectives.weight[splits]
            is_negligible = np.abs(_dot(step, gradient)) <= limits[splits]
            moves = self.encoding.largest_moves(coordinates.beta(step))
            is_done = meets_tol & is_negligible & (moves <= _MAX_MOVE)
            if is_done.any():
                thetas[splits[is_done]], inverses[splits[is_done]] = (
                    theta[is_done],
                    inverse[is_done],
                )
                if is_done.all():
                    return
                splits, counts, theta, inverse, step, previous = (
                    each[~is_done] for each in (splits, counts, theta, inverse, step, previous)
                )
        raise Declined

    def _gradient(self, beta: Floats, counts: Array, class_factors: Floats) -> Floats:
        """Return the gradient in beta of each split's sum of training losses."""
        total, products = np.zeros(len(beta)), np.zeros_like(beta[:, 1:])
        coefs, intercepts = -beta[:, 1:], self.encoding.intercepts(beta)[:, None]
        n_at_once = np.clip(_CACHE_VALUES // len(beta), _FEWEST_ROWS, _MOST_ROWS)
        for rows in pieces(len(self.signs), size=n_at_once):
            X, is_second = self.encoding.X[rows], self.signs[rows] > 0
            negated = np.ascontiguousarray(coefs @ X.T)
            negated -= intercepts
            residuals = _probabilities(negated)
            residuals -= is_second.astype(float)
            residuals *= counts[:, rows]
            if self.weights is not None:
                residuals *= self.weights[rows]
            if self.balance is not None:
                residuals *= class_factors.take(is_second, axis=1)
            total += residuals.sum(axis=1)
            products += residuals @ X
        return self.encoding.products(total, products)


def _probabilities(negated: Floats) -> Floats:
    """Turn minus the decision values into probabilities, in place: quicker than SciPy's expit."""
    with np.errstate(over="ignore"):
        np.exp(negated, out=negated)
    negated += 1
    return np.divide(1, negated, out=negated)


def _update(inverse: Floats, step: Floats, change: Floats) -> None:
    """Make each inverse Hessian take the gradient's change to the step that caused it.

    This is the BFGS update (Nocedal and Wright 2006, equation 6.17), multiplied out, with s the
    `step` and y the `change`.
    """
    curvature, image = _dot(step, change), _times(inverse, change)
    rho = np.divide(1, curvature, out=np.zeros_like(curvature), where=curvature > 0)
    other = rho[:, None] * (((1 + rho * _dot(change, image)) / 2)[:, None] * step - image)
    inverse += np.stack([step, other], axis=2) @ np.stack([other, step], axis=1)


def _dot(first: Floats, second: Floats) -> Floats:
    products: Floats = np.einsum("si,si->s", first, second)
    return products


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray((matrices @ vectors[..., None])[..., 0])


def applies(estimator: BaseEstimator, problem: Problem) -> bool:
    """Return whether this is exactly such a model, with an L2 penalty or none, on dense data."""
    steps, classes = read_steps(estimator), problem.targets.classes
    model = steps.model
    return (
        is_matched(model, LogisticRegression)
        and classes is not None
        and len(classes) == 2
        and model.tol <= _MAX_TOL
        and set(problem.data.fit_params) <= set(steps.weight_names)
        and not problem.is_sparse
    )


def solve(refit: BaseEstimator, problem: Problem) -> list[Responses]:
    """Return the predictions of every family of splits."""
    steps = read_steps(refit, is_fitted=True)
    model = steps.model
    require(solver_of(model) in GRADIENT_SOLVERS)
    n_iterations = int(model.n_iter_.max())
    require(n_iterations < _ITERATION_SHARE * model.max_iter)
    encoding = Encoding(steps, problem)
    require(_is_quicker(problem, encoding, n_iterations))
    # In single precision, the Newton solvers' line searches can fail far from the optimum.
    is_single = model.coef_.dtype != np.float64
    require(not is_single or solver_of(model) == "lbfgs")
    newton = _restate(encoding, problem)
    theirs = refit.predict_proba(take(problem.data.X, problem.probe))[:, 1]
    require(np.abs(expit(newton.decisions[problem.probe]) - theirs) < _AGREEMENT)

    decisions, error_per_tol = newton.predict()
    require(not is_single or all(np.all(np.abs(each) < _MAX_SINGLE) for each in decisions))
    loss_gap, score_gap = _stopping_error(newton, model, problem, decisions, error_per_tol)
    require(loss_gap <= _MAX_LOSS_GAP and score_gap <= _MAX_SCORE_GAP)
    # Rounding keeps equal rows tied, wherever they stood in a matrix product.
    found = zip(decisions, problem.families, strict=True)
    return [_respond(values.round(_DECIMALS), splits, problem) for values, splits in found]


def _is_quicker(problem: Problem, encoding: Encoding, n_iterations: int) -> bool:
    """Return whether the steps pay: they don't with many features or small training sets."""
    n_rows, trained = len(problem.targets), training_sizes(problem.families)
    width = encoding.width

    pass_per_row = _FIT_ROW + _FIT_VALUE * encoding.stored_width
    each_fit = FIT_CALL + (n_iterations + _EXTRA_PASSES) * trained * pass_per_row
    real_fits = encoding.preparation(trained) + each_fit.sum()

    n_partitions = sum(len(splits.blocks) for splits in problem.families)
    hessians = _HESSIAN_PRODUCT * width**2 * n_rows * n_partitions
    first_step = _MATRIX_ALGEBRA * width**3 + _MATRIX_COPIES * ENTRY * width**2
    later_steps = _TYPICAL_STEPS * n_rows * (_STEP_ROW + _STEP_VALUE * width)
    algebra = hessians + len(trained) * (first_step + later_steps)
    return bool(algebra < real_fits)


def _restate(encoding: Encoding, problem: Problem) -> Newton:
    """Return the objective that the refit's solver was given."""
    model, codes = encoding.steps.model, problem.targets.codes
    settings, is_liblinear = settings_of(model), solver_of(model) == "liblinear"
    assert codes is not None and settings is not None
    require(np.array_equal(model.classes_, np.asarray(problem.targets.classes)))
    weights, balance = problem.weights(encoding.steps.weight_names[1]), None
    if model.class_weight == "balanced":
        balance = weights if weights is not None and BALANCES_WEIGHTS else np.ones(len(codes))
    elif model.class_weight:
        each = compute_class_weight(model.class_weight, classes=model.classes_, y=model.classes_)
        require(each > 0)
        weights = each[codes] * (1 if weights is None else weights)

    penalty, intercept_scale = np.full(encoding.width, float(settings["alpha"])), 1.0
    if not model.fit_intercept:
        intercept_scale = 0
    elif is_liblinear:
        intercept_scale = settings["intercept_scaling"]  # one more feature, penalised like the rest
    else:
        penalty[0] = 0
    return Newton(
        encoding=encoding,
        families=problem.families,
        signs=2.0 * codes - 1,
        weights=weights,
        balance=balance,
        penalty=penalty,
        intercept_scale=intercept_scale,
        tol=max(model.tol, _MIN_TOL),
        is_tol_relative=is_liblinear,
    )


def _stopping_error(
    newton: Newton,
    model: LogisticRegression,
    problem: Problem,
    decisions: list[Floats],
    error_per_tol: Floats,
) -> tuple[float, float]:
    """Return how far real fits' log loss, and their decision values, may lie from the optima's.

    The first is in standard errors, and the second in standard deviations of those values.
    It is a heuristic. A real fit stops with some gradient left: as much as `tol` allows, or more
    if the refit is further from its optimum than that would explain.
    """
    whole = newton.whole
    _, step, inverse = newton.first_step(whole)
    distance = np.sqrt(abs(step[0] @ whole.hessian[0] @ step[0]) / whole.weight[0])
    gradient_left = max(model.tol, 2 * distance / newton.error_per_tol(whole, inverse)[0])

    main = [splits for splits in problem.families if splits.role == problem.families[0].role]
    rows = np.concatenate([np.asarray(splits.layout.rows) for splits in main])
    signs, weights = newton.signs[rows], problem.targets.weights
    shares = np.ones(len(rows)) if weights is None else weights[rows]
    shares = shares / shares.sum()
    margins = signs * np.concatenate(decisions[: len(main)])
    losses = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
    spread = np.sqrt(shares @ (losses - shares @ losses) ** 2)
    by_row = np.bincount(rows, shares, len(newton.signs))
    standard_error = spread * np.linalg.norm(by_row)

    # The held-out loss has a slope of its own at the optimum, as under a penalty or class weights.
    residuals = np.bincount(rows, shares * signs * np.expm1(-losses), len(newton.signs))
    slope = newton.encoding.products(
        residuals.sum(keepdims=True), residuals[None] @ newton.encoding.X
    )
    slope = whole.coordinates.gradient(slope)[0]
    shared = (
        gradient_left * whole.weight[0] * np.linalg.norm(newton.entry_sizes * (inverse[0] @ slope))
    )
    ends = np.cumsum([len(splits) for splits in problem.families[:-1]], dtype=int)
    mean_squares = [each.mean() for each in np.split(error_per_tol**2, ends)]
    score_error = gradient_left * np.sqrt(max(mean_squares))

    # Two standard deviations of what differs between the fits, and all that they have in common.
    between_fits = 2 * score_error / spread
    in_common = (score_error**2 / 2 + shared) / standard_error
    return float(between_fits + in_common), float(score_error / newton.score_spread(step[0]))


def _respond(decisions: Floats, splits: Splits, problem: Problem) -> Responses:
    available: dict[str, Array] = {"score": decisions, "decision_function": decisions}
    if "predict" in problem.responses:
        available["predict"] = problem.labels(decisions > 0, splits)
    if "predict_proba" in problem.responses:
        second = expit(decisions)
        available["predict_proba"] = np.column_stack([1 - second, second])
    return problem.asked_of(available)
