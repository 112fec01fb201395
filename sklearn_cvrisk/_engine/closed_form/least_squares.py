"""Penalised least squares on many training sets, from Gram matrices."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from ..._core.splits import Splits
from ..._core.types import Floats, Ints
from .moments import Moments, pieces
from .problem import require

# A system is solved only if it stays positive definite when its diagonal is lowered by this
# share of the sums that it was subtracted from. That bounds its condition number and the
# cancellation together, to a relative error near 1e-16 / 1e-6.
_MARGIN = 1e-6
_BATCH_VALUES = 2**21
_EPS = float(np.finfo(float).eps)


@dataclass(frozen=True, kw_only=True)
class LeastSquares:
    """Ridge regression of Y on X, optionally after scaling X within each training set.

    `cutoff` is the relative singular value below which the real solver truncates.
    """

    X: Floats
    Y: Floats
    weights: Floats | None
    alpha: float
    has_intercept: bool
    is_scaled: bool
    scaler_weights: Floats | None
    cutoff: float

    def predict_refit(self, rows: Ints) -> Floats:
        """Return the predictions of the model fitted on all rows."""
        return np.asarray(self._table[rows, : self._width] @ self._refit[0] + self._centres[1])

    def predict(self, splits: Splits) -> Floats:
        """Return the predictions of every split, in the order of its layout."""
        layout = splits.layout
        assert layout.folds is not None and not isinstance(layout.rows, slice)
        if splits.is_leave_one_out and not self.is_scaled:
            return self._leave_one_out()[layout.rows]
        owners = layout.folds.astype(np.intp) // splits.held_out.shape[1]
        predictions = np.empty((len(owners), self.Y.shape[1]))
        first = 0
        for repeats, chosen in self._batches(splits):
            grams, diagonals = self._moments.training(splits, repeats, chosen)
            scaling = grams, diagonals
            if self._scaler_moments is not self._moments:
                scaling = self._scaler_moments.training(splits, repeats, chosen)
            coefficients = self._solve(grams, diagonals, self._variances(*scaling))
            start, stop = owners.searchsorted([first, first + len(grams)])
            predictions[start:stop] = self._apply(
                coefficients, owners[start:stop] - first, layout.rows[start:stop]
            )
            first += len(grams)
        return predictions + self._centres[1]

    def _apply(self, coefficients: Floats, owners: Ints, rows: Ints) -> Floats:
        """Return each listed row's prediction by the model that owns it."""
        features = self._table[:, : self._width]
        n_models, _, n_outputs = coefficients.shape
        if n_models * len(features) * n_outputs <= min(16 * len(rows), 4 * _BATCH_VALUES):
            # When the models test much of the table between them, one product is quickest.
            stacked = coefficients.transpose(2, 0, 1).reshape(-1, self._width)
            every = (stacked @ features.T).reshape(n_outputs, -1)
            return np.asarray(every.take(owners * len(features) + rows, axis=1).T)
        found = np.empty((len(rows), n_outputs))
        ends = owners.searchsorted(np.arange(n_models + 1))
        for start, stop, model in zip(ends, ends[1:], coefficients, strict=False):
            for part in pieces(stop, start):
                found[part] = self._table.take(rows[part], axis=0)[:, : self._width] @ model
        return found

    @property
    def _width(self) -> int:
        """The number of coefficients: the intercept's column of ones comes first."""
        return int(self.X.shape[1] + self.has_intercept)

    @cached_property
    def _centres(self) -> tuple[Floats, Floats]:
        # Any point near the data will do, since each split fits its own intercept.
        step = 1 + len(self.X) // 1000
        return self.X[::step].mean(axis=0) * self.has_intercept, self.Y[::step].mean(
            axis=0
        ) * self.has_intercept

    @cached_property
    def _table(self) -> Floats:
        """The columns [1, X, Y], centred so that large offsets cost no precision."""
        table = np.empty((len(self.X), self._width + self.Y.shape[1]))
        features = slice(int(self.has_intercept), self._width)
        for rows in pieces(len(table)):
            table[rows, 0] = 1
            np.subtract(self.X[rows], self._centres[0], out=table[rows, features])
            np.subtract(self.Y[rows], self._centres[1], out=table[rows, self._width :])
        return table

    @cached_property
    def _moments(self) -> Moments:
        return Moments(self._table, self.weights)

    @cached_property
    def _scaler_moments(self) -> Moments:
        if not self.is_scaled or np.array_equal(self.scaler_weights, self.weights):  # type: ignore[arg-type]
            return self._moments
        return Moments(self._table, self.scaler_weights)

    @cached_property
    def _refit(self) -> Floats:
        gram, scaling = self._moments.everything[None], self._scaler_moments.everything[None]
        variances = self._variances(scaling, np.einsum("sii->si", scaling))
        return self._solve(gram.copy(), np.einsum("sii->si", gram), variances)

    def _batches(self, splits: Splits) -> Iterator[tuple[slice, slice]]:
        """Yield (repeats, splits) in order, few enough at a time to bound the memory."""
        size = max(1, _BATCH_VALUES // self._table.shape[1] ** 2)
        n_repeats, n_splits = len(splits.blocks), len(splits.held_out)
        step = max(1, min(size // n_splits, _BATCH_VALUES // len(self.X)))
        for repeat in range(0, n_repeats, step):
            for start in range(0, n_splits, size):
                yield slice(repeat, repeat + step), slice(start, start + size)

    def _variances(self, grams: Floats, diagonals: Floats) -> Floats:
        """Return what the scaler divides each squared feature by; scaling is a penalty."""
        if not self.is_scaled:
            return np.ones((len(grams), self.X.shape[1]))
        columns, counts = slice(1, self._width), grams[:, :1, 0]
        means = grams[:, 0, columns] / counts
        variances = np.einsum("sii->si", grams)[:, columns] / counts - means**2
        require(variances * counts > _MARGIN * diagonals[:, columns])
        # The scaler leaves alone a feature whose spread is within rounding of its mean.
        require(variances > (10 * _EPS * np.maximum(counts, 1) * (means + self._centres[0])) ** 2)
        return np.asarray(variances)

    def _system(
        self, grams: Floats, diagonals: Floats, variances: Floats, slack: float = 1
    ) -> Floats:
        """Add the penalty in place, and decline unless every system is well conditioned."""
        systems, first = grams[:, : self._width, : self._width], int(self.has_intercept)
        diagonal = np.einsum("sii->si", systems)
        margins = _MARGIN * diagonals[:, : self._width]
        largest = (diagonal[:, first:] / variances).sum(axis=1, keepdims=True)
        margins[:, first:] += (10 * self.cutoff) ** 2 * largest * variances
        diagonal[:, first:] += self.alpha * variances
        lowered = systems.copy()
        np.einsum("sii->si", lowered)[:] -= margins / slack
        np.linalg.cholesky(lowered)
        return systems

    def _solve(self, grams: Floats, diagonals: Floats, variances: Floats) -> Floats:
        systems = self._system(grams, diagonals.copy(), variances)
        return np.asarray(np.linalg.solve(systems, grams[:, : self._width, self._width :]))

    def _leave_one_out(self) -> Floats:
        """Return each row's prediction without it: its residual over one less its leverage."""
        gram = self._moments.everything[None]
        known = np.einsum("sii->si", gram), np.ones((1, self.X.shape[1]))
        root = np.linalg.cholesky(self._system(gram.copy(), *known)[0])
        # One triangular product whitens a row's features and gives its residuals.
        width, step = self._width, np.eye(self._table.shape[1], order="F")
        step[:width, :width] = linalg.solve_triangular(root, np.eye(width), lower=True)
        step[width:, :width] = -self._refit[0].T
        leverages, residuals = np.empty(len(self.X)), np.empty(self.Y.shape)
        for rows in pieces(len(self.X)):
            product = linalg.blas.dtrmm(1, step, self._table[rows].T, lower=True).T
            leverages[rows] = np.einsum("ij,ij->i", product[:, :width], product[:, :width])
            residuals[rows] = product[:, width:]
        slack = 1 - (leverages if self.weights is None else leverages * self.weights)
        # Leaving a row out shrinks the smallest eigenvalue by no more than its slack.
        require(slack > _MARGIN)
        self._system(gram.copy(), *known, slack=float(slack.min()))
        return self.Y - residuals / slack[:, None]
