"""Penalised logistic regression on many training sets, by Newton steps from the refit.

Three sets of numbers appear. The *table* is [1, X - centre], and *beta* multiplies it. *Theta*
is what the real solver would see: the intercept, and the coefficients of the scaled features.
The objective is the weighted sum of log losses plus half of `penalty @ theta**2`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core.checks import MAX_FITS
from ..._core.splits import Splits
from ..._core.types import Array, Floats, Ints
from .problem import Declined, require
from .sums import Batch, Moments, batches, by_family, pieces

_MAX_STEPS = 40
# Under separation the gradient vanishes, but each step still moves some decision value by about 1.
_MAX_MOVE = 0.1
# The most that a split's last step may change the risk, in standard errors.
_LAST_STEP = 0.05
# A difference of sums is trusted if it keeps this share of them.
_MARGIN = 1e-8
_CACHE_VALUES, _COUNT_VALUES = 2**15, 2**23
_EPS = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Coordinates:
    """For each split, the linear map from theta to beta.

    Beta's intercept is ``offsets @ theta``, and the rest is ``scales * theta``.
    """

    scales: Floats
    offsets: Floats

    def __getitem__(self, splits: Array | slice) -> "Coordinates":
        return Coordinates(self.scales[splits], self.offsets[splits])

    def beta(self, theta: Floats) -> Floats:
        beta = self.scales * theta
        beta[:, 0] = _dot(self.offsets, theta)
        return beta

    def gradient(self, in_beta: Floats) -> Floats:
        return self.scales * in_beta + self.offsets * in_beta[:, :1]

    def hessian(self, in_beta: Floats) -> Floats:
        half = self.scales[:, None] * in_beta + self.offsets[:, None] * in_beta[:, :, :1]
        return self.scales[:, :, None] * half + self.offsets[:, :, None] * half[:, :1]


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
    """Binary logistic regression, optionally after scaling X within each training set.

    `signs` are the classes as -1 and 1. `intercept_scale` is the constant feature's value, or 0.
    With `balance`, each training set reweights its classes so that those weights' sums are equal.
    `coef` and `intercept` are the refit's, in the units of X. With `is_tol_relative`, the real
    solver's `tol` is a share of the gradient that it starts from, as in liblinear.
    """

    X: Floats
    plan: Sequence[Splits]
    signs: Floats
    weights: Floats | None
    balance: Floats | None
    penalty: Floats
    intercept_scale: float
    is_centred: bool
    is_scaled: bool
    scaler_weights: Floats | None
    coef: Floats
    intercept: float
    tol: float
    is_tol_relative: bool

    def predict(self) -> tuple[list[Floats], Floats]:
        """Return each family's held-out decision values, and each split's softness."""
        parts, softness = [], []
        for batch in batches(self.plan, 4 * int(np.prod(self._moments.shape))):
            beta, soft = self._fit(batch)
            parts.append(batch.predict(self.X, beta[:, 1:, None])[:, 0])
            parts[-1] += self._intercepts(beta).repeat(batch.sizes)
            softness.append(soft)
        return by_family(self.plan, parts), np.concatenate(softness)

    @cached_property
    def decisions(self) -> Floats:
        """The refit's decision values."""
        return self.X @ self.coef + self.intercept

    def centred(self, total: Floats, products: Floats) -> Floats:
        """Return some residuals' products with the table, from their total and those with X."""
        return np.column_stack([total, products - total[:, None] * self._centre])

    @cached_property
    def whole(self) -> Objectives:
        """The objective of all rows."""
        sums = self._moments.everything[None]
        return self._objectives(sums, sums, None)

    def first_step(self, objectives: Objectives) -> tuple[Floats, Floats, Floats]:
        """Return theta after one Newton step, that step in beta, and the inverse Hessians."""
        coordinates = objectives.coordinates
        hessian = coordinates.hessian(objectives.hessian)
        np.einsum("sii->si", hessian)[:] += self.penalty
        inverse = np.linalg.inv(hessian)
        goal = objectives.hessian @ self._start - objectives.gradient
        theta = _times(inverse, coordinates.gradient(goal))
        return theta, coordinates.beta(theta) - self._start, inverse

    def softness(self, objectives: Objectives, inverse: Floats) -> Floats:
        """Return how far the decision values lie from the optimum's, for a unit of `tol`.

        That is the root mean square over all rows, weighted by their curvature, if each entry
        of the mean gradient is 1 or -1 at random. Directions that move no row don't count.
        """
        curvature = objectives.coordinates.hessian(self.whole.hessian / self.whole.weight)
        squares = np.einsum("sij,sij->s", inverse @ curvature, inverse)
        unit = objectives.weight
        if self.is_tol_relative:
            # liblinear also multiplies it by the smaller class's share, which is at most a half.
            first = objectives.coordinates.gradient(objectives.first_gradient)
            unit = np.maximum(unit, np.linalg.norm(first, axis=1) / 2)
        return np.asarray(unit * np.sqrt(np.abs(squares)))

    def score_spread(self, step: Floats) -> float:
        """Return the standard deviation of the decision values, a step from the refit's.

        Rows are weighted by their curvature, as for the softness.
        """
        slopes, hessian = (self._start + step)[1:], self.whole.hessian[0]
        squares = slopes @ hessian[1:, 1:] @ slopes - (hessian[0, 1:] @ slopes) ** 2 / hessian[0, 0]
        return float(np.sqrt(abs(squares) / self.whole.weight[0]))

    def _intercepts(self, beta: Floats) -> Floats:
        """Return the intercepts that go with X itself, so that the table need not be stored."""
        return beta[:, 0] - beta[:, 1:] @ self._centre

    @cached_property
    def _centre(self) -> Floats:
        return np.asarray(self.X[:: 1 + len(self.X) // 1000].mean(axis=0))

    @cached_property
    def _start(self) -> Floats:
        return np.concatenate([[self.intercept + self._centre @ self.coef], self.coef])

    @cached_property
    def _extremes(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each feature."""
        # Reducing many short rows is slow, so 64 at a time are laid end to end.
        width, cut = self.X.shape[1], len(self.X) // 64 * 64
        long, rest = self.X[:cut].reshape(-1, 64 * width), self.X[cut:]
        low = np.vstack([long.min(axis=0, initial=np.inf).reshape(64, width), rest])
        high = np.vstack([long.max(axis=0, initial=-np.inf).reshape(64, width), rest])
        return low.min(axis=0), high.max(axis=0)

    @cached_property
    def _reach(self) -> Floats:
        """The greatest size in each column of the table."""
        return np.concatenate([[1], np.abs(np.subtract(self._extremes, self._centre)).max(axis=0)])

    @cached_property
    def _spread(self) -> float:
        """The standard deviation of the refit's losses."""
        step = 1 + len(self.X) // 5000
        return float(np.logaddexp(0, -self.signs[::step] * self.decisions[::step]).std())

    @cached_property
    def _moments(self) -> Moments:
        """What the objectives need of a set of rows, as lines as long as the table's.

        First come the Hessian's lines and the gradient: of all rows, or with `balance` of each
        class. Then the sums of the columns weighted by each class's weights, the same with
        `balance`, the sums that the scaler takes, and its sums of squares.
        """
        X, centre, n_rows, width = self.X, self._centre, len(self.X), len(self._start)
        is_second, ones = self.signs > 0, np.ones(n_rows)
        classes = [~is_second, is_second]
        weights = ones if self.weights is None else self.weights
        second = _probabilities(-self.decisions)
        residuals, roots = weights * (second - is_second), np.sqrt(weights * second * (1 - second))
        shares = [weights] if self.balance is None else [weights, self.balance]
        parts = [ones] if self.balance is None else classes
        lines: list[Floats] = [residuals * part for part in parts]
        lines += [share * members for share in shares for members in classes]
        lines.append(ones if self.scaler_weights is None else self.scaler_weights)
        factors, part_roots = np.column_stack(lines), [roots * part for part in parts]

        def statistic(rows: Ints) -> Floats:
            part = np.empty((*rows.shape, width))
            part[..., 0] = 1
            np.subtract(X.take(rows, axis=0), centre, out=part[..., 1:])
            factor = factors.take(rows, axis=0).swapaxes(1, 2)
            sums = factor @ part
            squares = factor[:, -1:] @ (part * part) if self.is_scaled else sums[:, -1:]
            rooted = (part * each.take(rows)[..., None] for each in part_roots)
            hessians = [each.swapaxes(1, 2) @ each for each in rooted]
            return np.concatenate([*hessians, sums, squares], axis=1)

        return Moments(statistic, (len(parts) * width + len(lines) + 1, width), self.plan)

    def _objectives(self, sums: Floats, totals: Floats, batch: Batch | None) -> Objectives:
        """Unpack the training sets' sums, which were subtracted from `totals`."""
        width, n_parts = len(self._start), 1 if self.balance is None else 2
        hessians, gradients = np.split(sums[:, : n_parts * (width + 1)], [n_parts * width], axis=1)
        counts = slice(n_parts * (width + 1), -2)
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
        coordinates = self._scale(sums, totals, batch)
        return Objectives(coordinates, factors, weight, hessian, gradient, first)

    def _scale(self, sums: Floats, totals: Floats, batch: Batch | None) -> Coordinates:
        """Return the coordinates that each training set's own scaler gives."""
        count = sums[:, -2, :1]
        require(count > _MARGIN * totals[:, -2, :1])
        means, scales = sums[:, -2, 1:] / count, np.ones_like(sums[:, -2])
        if self.is_scaled:
            variances = sums[:, -1, 1:] / count - means**2
            # The scaler leaves alone a feature whose spread is within rounding of its mean.
            rounding = (10 * _EPS * np.maximum(count, 1) * (means + self._centre)) ** 2
            is_flat = variances <= np.maximum(_MARGIN * totals[:, -1, 1:] / count, rounding)
            self._require_constant(is_flat & np.not_equal(*self._extremes), batch)
            scales[:, 1:] = np.where(is_flat, 1, variances) ** -0.5
        offsets = np.full_like(scales, self.intercept_scale)
        offsets[:, 1:] = scales[:, 1:] * (-means if self.is_centred else self._centre)
        scales[:, 0] = 0
        return Coordinates(scales, offsets)

    def _require_constant(self, columns: Array, batch: Batch | None) -> None:
        """Decline unless these columns of each training set have just one value."""
        for split in np.flatnonzero(columns.any(axis=1)):
            if batch is None:
                raise Declined
            rows = np.flatnonzero(batch.counts(np.array([split])))
            values = self.X[np.ix_(rows, columns[split])]
            require(values == values[0])

    def _fit(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return beta and the softness of each split."""
        objectives = self._objectives(*self._moments.training(batch), batch)
        theta, step, inverse = self.first_step(objectives)

        # An error that is left over points towards the refit, which has seen the test rows. With
        # the size s in the mean Hessian's norm, it changes their mean loss by s sqrt(width / n).
        limits = (
            (_LAST_STEP * self._spread) ** 2 * batch.sizes.clip(1) / len(self.X) / theta.shape[1]
        )
        limits *= objectives.weight

        # The loss's third derivative is at most its second. So a step with the exact Hessian,
        # which moves no decision value by more than m, leaves less than m of itself undone.
        moves, slope = np.abs(step) @ self._reach, _times(objectives.hessian, step)
        steepest = np.abs(objectives.coordinates.gradient(slope)).max(axis=1) / objectives.weight
        is_done = (moves <= _MAX_MOVE) & (moves * steepest <= self.tol)
        active = np.flatnonzero(~(is_done & (moves**2 * _dot(step, slope) <= limits)))
        # A further step reads all rows, so the limit on fits holds for the splits that need one.
        require(len(active) * sum(map(len, self.plan)) <= MAX_FITS * len(theta))
        for part in pieces(len(active), size=min(512, max(16, _COUNT_VALUES // len(self.X)))):
            splits = active[part]
            self._converge(objectives, theta, inverse, limits, splits, batch.counts(splits))
        return objectives.coordinates.beta(theta), self.softness(objectives, inverse)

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
            is_done = (
                (np.abs(gradient).max(axis=1) <= self.tol * objectives.weight[splits])
                & (np.abs(_dot(step, gradient)) <= limits[splits])
                & (np.abs(coordinates.beta(step)) @ self._reach <= _MAX_MOVE)
            )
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
        coefs, intercepts = -beta[:, 1:], self._intercepts(beta)[:, None]
        for rows in pieces(len(self.X), size=np.clip(_CACHE_VALUES // len(beta), 256, 2048)):
            is_second = self.signs[rows] > 0
            negated = coefs @ self.X[rows].T
            negated -= intercepts
            residuals = _probabilities(negated)
            residuals -= is_second.astype(float)
            residuals *= counts[:, rows]
            if self.weights is not None:
                residuals *= self.weights[rows]
            if self.balance is not None:
                residuals *= class_factors.take(is_second, axis=1)
            total += residuals.sum(axis=1)
            products += residuals @ self.X[rows]
        return self.centred(total, products)


def _probabilities(negated: Floats) -> Floats:
    """Turn minus the decision values into probabilities, in place: quicker than SciPy's expit."""
    with np.errstate(over="ignore"):
        np.exp(negated, out=negated)
    negated += 1
    return np.divide(1, negated, out=negated)


def _update(inverse: Floats, step: Floats, change: Floats) -> None:
    """Make each inverse Hessian take the gradient's change to the step that caused it (BFGS)."""
    curvature, image = _dot(step, change), _times(inverse, change)
    rho = np.divide(1, curvature, out=np.zeros_like(curvature), where=curvature > 0)
    other = rho[:, None] * (((1 + rho * _dot(change, image)) / 2)[:, None] * step - image)
    inverse += np.stack([step, other], axis=2) @ np.stack([other, step], axis=1)


def _dot(first: Floats, second: Floats) -> Floats:
    products: Floats = np.einsum("si,si->s", first, second)
    return products


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray((matrices @ vectors[..., None])[..., 0])
