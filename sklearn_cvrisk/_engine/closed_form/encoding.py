"""The columns that a linear model gets in each split, as a linear map of one shared table.

The *table* is a column of ones and then the features, encoded once, with numbers less their
centres. *Beta* multiplies it. *Theta* is what a real fit would find: the intercept, and the
coefficients of the columns that the training set's own imputers, encoders and scalers make.
Theta is as long as beta, with zeros for the columns that don't exist.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

from ..._support.checks import MAX_FITS
from ..._support.types import Array, Floats, Ints
from .preprocessing import Branch, Feature, Steps, Trains, read_features, read_numbers
from .problem import FIT_CALL, TYPICAL_ROWS, Problem, require
from .sums import Batch, Moments

# A variance is trusted if it keeps this share of the sum of squares that it was subtracted from.
_MARGIN = 1e-6
_EPS = float(np.finfo(float).eps)
# With more columns than this for each feature, the table is stored as a sparse matrix.
_MAX_DENSE = 5
# The cost of imputing or encoding one value in a real fit, in floating-point operations.
_PREPARE = 3000
# Reducing many short rows is slow, so this many at a time are laid end to end.
_JOINED = 64


@dataclass(frozen=True)
class Coordinates:
    """For each split, the linear map from theta to beta. Each field has a line for each split.

    Column k of the table is added, times ``factors[k]``, to the model's column ``targets[k]``;
    without those, to column k. The model's column j is then multiplied by ``scales[j]``, and
    ``offsets[j]`` is added. The methods take arrays of shape (splits, columns, ...).
    """

    scales: Floats
    offsets: Floats
    targets: Ints | None = None
    factors: Floats | None = None

    def __getitem__(self, splits: Array | slice) -> "Coordinates":
        targets = None if self.targets is None else self.targets[splits]
        factors = None if self.factors is None else self.factors[splits]
        return Coordinates(self.scales[splits], self.offsets[splits], targets, factors)

    @property
    def is_unused(self) -> Array:
        """Which entries of theta multiply nothing."""
        return np.asarray((self.scales == 0) & (self.offsets == 0))

    def beta(self, theta: Floats) -> Floats:
        beta = _along(self.scales, theta) * theta
        if self.targets is not None:
            beta = (self._merging.T @ beta.reshape(self.scales.size, -1)).reshape(beta.shape)
        beta[:, 0] = np.einsum("si,si...->s...", self.offsets, theta)
        return beta

    def gradient(self, in_beta: Floats) -> Floats:
        """Return products with the model's columns, given those with the table's."""
        scaled = _along(self.scales, in_beta) * self.merged(in_beta)
        moved = np.s_[:, :] if self.offsets[:, 1:].any() else np.s_[:, :1]
        scaled[moved] += _along(self.offsets[moved], in_beta) * in_beta[:, :1]
        return scaled

    def hessian(self, in_beta: Floats) -> Floats:
        return self.gradient(self.gradient(in_beta).swapaxes(1, 2))

    def merged(self, in_beta: Floats) -> Floats:
        """Return the gradient before any scaling."""
        if self.targets is None:
            return in_beta
        shape = (*self.scales.shape, *in_beta.shape[2:])
        lines = np.broadcast_to(in_beta, shape).reshape(self.scales.size, -1)
        return np.asarray(self._merging @ lines).reshape(shape)

    def squared(self) -> "Coordinates":
        """Return the map with its entries squared, which carries sums of squares."""
        factors = None if self.factors is None else self.factors**2
        return Coordinates(self.scales**2, self.offsets**2, self.targets, factors)

    @cached_property
    def _merging(self) -> sparse.csc_array:
        """The targets and factors as one matrix, with a block on its diagonal for each split."""
        assert self.targets is not None and self.factors is not None
        size, width = self.scales.size, self.scales.shape[1]
        rows = self.targets + np.arange(0, size, width)[:, None]
        entries = self.factors.ravel(), rows.ravel(), np.arange(size + 1)
        return sparse.csc_array(entries, shape=(size, size))


def _along(lines: Floats, like: Floats) -> Floats:
    return lines if like.ndim == 2 else lines[..., None]


class Encoding:
    """The table of a fitted model's steps, and the coordinates that any training set gives it.

    The table is ``[1, X - shift]``, so that plain numbers need not be copied.
    """

    def __init__(self, steps: Steps, problem: Problem) -> None:
        self.steps, self.problem = steps, problem
        self.features: list[Feature] = []
        owners: list[Branch] = []
        given, self.is_double = problem.data.X, True
        if steps.is_plain:
            numbers = read_numbers(given)
            self.is_double = numbers.dtype == np.float64
            self.X: Any = np.ascontiguousarray(numbers, dtype=float)
            self.shift = self._centre = self.X[:: 1 + len(self.X) // TYPICAL_ROWS].mean(axis=0)
            widths, owners = [1] * len(self.shift), steps.branches * len(self.shift)
        else:
            require(hasattr(given, "shape"))
            for branch in steps.branches:
                features, is_double = read_features(branch, given, sum(map(len, problem.families)))
                self.features += features
                self.is_double &= is_double
                owners += [branch] * len(features)
            widths = [each.width for each in self.features]
            self.X, self.shift = _stack(self.features, len(problem.targets)), np.zeros(sum(widths))
            self._centre = np.repeat([each.centre for each in self.features], widths)
        self.width, self._starts = 1 + sum(widths), np.cumsum([0, 1, *widths])[:-1]
        scalers = [[each for each in (owner.scaler, steps.scaler) if each] for owner in owners]
        self._is_scaled = np.repeat([any(s.with_std for s in each) for each in scalers], widths)
        self._is_centred = np.repeat([any(s.with_mean for s in each) for each in scalers], widths)
        self.is_category = np.repeat(
            [False] + [bool(each.encoder) for each in owners], [1, *widths]
        )
        self._is_sparse = np.repeat([_is_sparse(each.encoder) for each in owners], widths)

    @property
    def is_fixed(self) -> bool:
        """Whether all training sets give the model the same columns."""
        return self.steps.is_plain and self.steps.scaler is None

    @property
    def stored_width(self) -> int:
        """The number of values that a real fit stores for each row."""
        return len(self._starts) if self.steps.is_sparse else self.width

    def preparation(self, trained: Floats) -> float:
        """Return the cost of real imputers and encoders, given the training sets' sizes."""
        calls = 0 if self.steps.is_plain else 2 * len(self.steps.branches)
        return float((calls * FIT_CALL + _PREPARE * len(self.features) * trained).sum())

    def table(self, rows: Ints | slice, n_spare: int = 0) -> Floats:
        """Return rows of the table, in the shape of `rows`, with spare columns after them."""
        if sparse.issparse(self.X):
            return self._table_of_sparse(rows, n_spare)
        X = self.X[rows] if isinstance(rows, slice) else self.X.take(rows, axis=0)
        table = np.empty((*X.shape[:-1], self.width + n_spare))
        table[..., 0] = 1
        np.subtract(X, self.shift, out=table[..., 1 : self.width])
        return table

    def _table_of_sparse(self, rows: Ints | slice, n_spare: int) -> Floats:
        """Fill the table directly: `_stack` stores one value a row for each feature, unshifted."""
        n_rows, n_columns = self.X.shape[0], self.width + n_spare
        numbers = np.arange(*rows.indices(n_rows)) if isinstance(rows, slice) else rows
        values = self.X.data.reshape(n_rows, -1).take(numbers.ravel(), axis=0)
        places = self.X.indices.reshape(n_rows, -1).take(numbers.ravel(), axis=0)
        table = np.zeros((*numbers.shape, n_columns))
        # Each row's features start after its 1. Indexing the flat table is the quickest way there.
        table[..., 0] = 1
        starts = np.arange(1, table.size, n_columns)
        table.reshape(-1)[starts[:, None] + places] = values
        return table

    def products(self, total: Floats, with_X: Floats) -> Floats:
        """Return some residuals' products with the table, from their total and those with X."""
        return np.column_stack([total, with_X - total[:, None] * self.shift])

    def intercepts(self, beta: Floats) -> Floats:
        """Return the intercepts that go with X itself."""
        return np.asarray(beta[:, 0] - np.einsum("i,si...->s...", self.shift, beta[:, 1:]))

    def predict(self, batch: Batch, beta: Floats) -> Floats:
        """Return the test rows' predictions, given beta of shape (splits, columns, outputs)."""
        found = batch.predict(self.X, beta[:, 1:])
        found += self.intercepts(beta).repeat(batch.sizes, axis=0)
        return found

    def largest_moves(self, steps: Floats) -> Floats:
        """Return a bound on how far each of some steps in beta moves any row's prediction."""
        by_feature = np.maximum.reduceat(np.abs(steps) * self._reach, self._starts, axis=1)
        return np.asarray(by_feature.sum(axis=1))

    def beta_of_refit(self) -> Floats:
        """Return the refit's coefficients as beta, of shape (columns, outputs)."""
        model, coordinates = self.steps.model, self._whole
        coef, is_used = np.atleast_2d(model.coef_).T, coordinates.scales[0] > 0
        require(is_used.sum() == len(coef))
        theta = np.zeros((1, self.width, coef.shape[1]))
        theta[0, 0], theta[0, is_used] = model.intercept_, coef
        return np.asarray(coordinates.beta(theta)[0])

    def coordinates(self, batch: Batch | None, constant: float) -> Coordinates:
        """Return the coordinates of a batch's training sets, or with None those of all rows.

        `constant` is the value of the column that the intercept multiplies.
        """
        if batch is None:
            found = self._whole
        elif self.is_fixed:
            found = self._whole[np.zeros(len(batch.sizes), dtype=int)]
        else:
            found = self._learn(*self._moments.training(batch), batch.counts)
        offsets = found.offsets.copy()
        offsets[:, 0] = constant
        return replace(found, offsets=offsets)

    @cached_property
    def _whole(self) -> Coordinates:
        if self.is_fixed:
            return Coordinates(np.arange(self.width)[None].clip(0, 1.0), np.r_[1, self.shift][None])
        sums, n_rows = self._moments.everything[None], self.X.shape[0]
        return self._learn(sums, sums, lambda _: np.ones((1, n_rows), dtype=bool))

    @cached_property
    def _moments(self) -> Moments:
        """The sums of the table's columns; then, weighted as for the scaler, sums and squares."""
        name = self.steps.weight_names[0]
        weights = None if name is None else self.problem.weights(name)
        ones = np.ones(self.X.shape[0])
        factors = np.column_stack([ones, ones if weights is None else weights])

        def statistic(rows: Ints) -> Floats:
            part, factor = self.table(rows), factors.take(rows, axis=0).swapaxes(1, 2)
            sums = factor @ part
            return np.concatenate([sums, factor[:, 1:] @ np.square(part, out=part)], axis=1)

        return Moments(statistic, (3, self.width), self.problem.families)

    def _learn(self, sums: Floats, totals: Floats, trains: Trains) -> Coordinates:
        """Return the coordinates of training sets, whose sums were subtracted from `totals`."""
        merging, count = self._merge(sums[:, 0], trains), sums[:, 1, :1]
        require(count > _MARGIN * totals[:, 1, :1])
        scales, means = merging.scales[:, 1:].copy(), merging.merged(sums[:, 1])[:, 1:] / count
        if self._is_scaled.any():
            # No row fills two columns of one feature, so their squares add up.
            both = np.stack([sums[:, 2], totals[:, 2]], axis=2)
            squares, before = merging.squared().merged(both)[:, 1:].transpose(2, 0, 1) / count
            variances = squares - means**2
            # The scaler leaves alone a column whose spread is within rounding of its mean.
            rounding = (10 * _EPS * np.maximum(count, 1) * (means + self._centre)) ** 2
            is_flat = variances <= np.maximum(_MARGIN * before, rounding)
            self._require_constant(is_flat & self._is_scaled & (scales > 0), merging, trains)
            scales *= np.where(is_flat | ~self._is_scaled, 1, variances) ** -0.5
        offsets = scales * np.where(self._is_centred, -means, self._centre)
        return replace(
            merging,
            scales=np.insert(scales, 0, 0, axis=1),
            offsets=np.insert(offsets, 0, 1, axis=1),
        )

    def _merge(self, sums: Floats, trains: Trains) -> Coordinates:
        """Return what imputers and encoders make of the table. Existing columns have scale 1."""
        exists, n_rows = np.ones(sums.shape), sums[:, 0]
        if not self.features:
            return Coordinates(exists, exists)
        targets, factors = np.zeros(sums.shape, dtype=np.intp), np.ones(sums.shape)
        for start, feature in zip(self._starts[1:], self.features, strict=True):
            own = np.s_[:, start : start + feature.width]
            targets[own], factors[own], exists[own] = feature.learn(sums[own], trains, n_rows)
            targets[own] += start
        merging = Coordinates(exists, exists, targets, factors)
        if self._is_sparse.any() and not self.steps.is_sparse:
            assert self.steps.transformer is not None  # nothing else makes sparse columns dense
            # A sparser training set would get a sparse matrix, and then another solver or an error.
            filled = np.where(self._is_sparse, merging.merged(sums)[:, 1:] / n_rows[:, None], 1)
            density = np.average(filled, axis=1, weights=exists[:, 1:])
            require(density > self.steps.transformer.sparse_threshold * (1 + 1e-12))
        return merging

    def _require_constant(self, columns: Array, merging: Coordinates, trains: Trains) -> None:
        """Decline unless these of the model's columns have just one value in each training set."""
        for column in np.flatnonzero(columns.any(axis=0)):
            splits = np.flatnonzero(columns[:, column])
            if not self.features and np.ptp(self.X[:, column]) == 0:
                continue
            require(len(splits) <= MAX_FITS)  # each reads all rows
            theta = np.eye(1, self.width, int(column) + 1)
            for split in splits[:, None]:
                values = self.X @ merging[split].beta(theta)[0, 1:]
                require(np.ptp(values[trains(split)[0] > 0]) == 0)

    @cached_property
    def _reach(self) -> Floats:
        """The greatest size in each column of the table."""
        if self.features:
            return np.concatenate([[1], *(each.reach for each in self.features)])
        width, cut = self.X.shape[1], len(self.X) // _JOINED * _JOINED
        long, rest = self.X[:cut].reshape(-1, _JOINED * width), self.X[cut:]
        low = np.vstack([long.min(axis=0, initial=np.inf).reshape(_JOINED, width), rest]).min(
            axis=0
        )
        high = np.vstack([long.max(axis=0, initial=-np.inf).reshape(_JOINED, width), rest]).max(
            axis=0
        )
        return np.append(1.0, np.maximum(high - self.shift, self.shift - low))


def _is_sparse(encoder: OneHotEncoder | None) -> bool:
    return encoder is not None and bool(encoder.sparse_output)


def _stack(features: Sequence[Feature], n_rows: int) -> Floats | sparse.csr_array:
    """Return the features' columns side by side."""
    shape, width = (len(features), n_rows), 0
    values, places = np.empty(shape), np.empty(shape, dtype=np.int32)
    for number, feature in enumerate(features):
        values[number], places[number] = feature.values, feature.places + width
        width += feature.width
    bounds = np.arange(0, values.size + 1, len(features))
    X = sparse.csr_array((values.T.ravel(), places.T.ravel(), bounds), shape=(n_rows, width))
    return X.toarray() if width <= _MAX_DENSE * len(features) else X
