"""What a widening works from: the losses of each family of splits, fold by fold."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .._data.sample import LossSample
from .._data.splits import Layout
from .._records.estimate import Interval
from .._support.types import Floats, Ints
from ._budget import ErrorBudget


@dataclass(frozen=True, eq=False)
class FoldLosses:
    """The losses of one family of splits, fold by fold.

    The arrays have shape (n_repeats, n_splits, n_held_out), as in the `Splits`.

    Attributes
    ----------
    n_units : int
        The number of groups in the data, or else of rows.
    """

    _values: Floats
    _layout: Layout
    _row_weights: Floats | None
    _row_groups: Ints | None
    n_units: int

    @cached_property
    def weights(self) -> Floats:
        """The weight of each fold: without sample weights, its number of rows."""
        return self._by_fold(None if self._row_weights is None else self._weights)

    @cached_property
    def means(self) -> Floats:
        """The mean loss of each fold; 0 for a fold of no weight."""
        totals = self._by_fold(self._values * self._weights)
        means: Floats = totals / np.where(self.weights > 0, self.weights, 1)
        return means

    def row_means(self, rows: Ints | slice) -> Floats:
        """Return the mean loss of each of some rows, over the folds that tested it.

        Parameters
        ----------
        rows : ndarray of int or slice
            Positions in the data, such as `Evidence.rows`.

        Returns
        -------
        ndarray
            One loss for each of them.
        """
        tested = self._layout.rows
        if isinstance(tested, slice):
            return self._values[rows]
        counts = np.bincount(tested)
        return np.asarray(np.bincount(tested, self._values)[rows] / counts[rows])

    def row_folds(self, rows: Ints | slice) -> Ints:
        """Return the fold that tested each of some rows, in a family that tests a row once.

        Parameters
        ----------
        rows : ndarray of int or slice
            Positions in the data, such as `Evidence.rows`.

        Returns
        -------
        ndarray of int
            The folds, numbered as in the flattened `means`.
        """
        tested = self._layout.rows
        if isinstance(tested, slice):
            return self._folds[rows]
        folds = np.zeros(int(tested.max()) + 1, dtype=np.intp)
        folds[tested] = self._folds
        return folds[rows]

    def means_of(self, values: Floats | Ints, rows: Ints | slice) -> Floats:
        """Return each fold's mean of some other values, one for each tested row.

        Parameters
        ----------
        values : ndarray
            One value for each of `rows`.
        rows : ndarray of int or slice
            Positions in the data, such as `Evidence.rows`.

        Returns
        -------
        ndarray of shape (n_repeats, n_splits, n_held_out)
            The weighted means; 0 for a fold of no weight.
        """
        by_row = np.zeros(len(values) if isinstance(rows, slice) else int(rows.max()) + 1)
        by_row[rows] = values
        return replace(self, _values=by_row[self._layout.rows]).means

    def lies_within(self, other: "FoldLosses") -> bool:
        """Return whether every row was tested in a fold that is part of one fold of `other`.

        Parameters
        ----------
        other : FoldLosses
            A family that tests each row once.

        Returns
        -------
        bool
            Under repeated cross-validation, whether that holds for some fold of each row.
        """
        rows, folds = self._layout.rows, self._folds
        outer = other.row_folds(rows)
        # A fold is cut if its rows don't all have the outer fold of one of them.
        outer_of_fold = np.zeros(self._layout.n_folds, dtype=outer.dtype)
        outer_of_fold[folds] = outer
        is_cut = np.bincount(folds, outer_of_fold[folds] != outer) > 0
        if isinstance(rows, slice):
            return not is_cut.any()
        return bool(np.bincount(rows, ~is_cut[folds])[rows].all())

    @property
    def is_shuffled(self) -> bool:
        """Whether the folds are scattered over the rows, and not stretches of them."""
        return self._layout.is_shuffled

    @property
    def typical_size(self) -> float:
        """The number of rows in the fold of a prediction, averaged over the predictions."""
        sizes = np.bincount(self._folds).astype(float)
        return float(sizes @ sizes / sizes.sum())

    @property
    def mean(self) -> float:
        """The mean loss over all folds."""
        return float(np.average(self.means, weights=self.weights))

    @property
    def _weights(self) -> Floats:
        if self._row_weights is None:
            return np.broadcast_to(1.0, len(self._values))
        return self._row_weights[self._layout.rows]

    @property
    def _folds(self) -> Ints:
        folds = self._layout.folds
        return np.zeros(len(self._values), np.intp) if folds is None else folds.astype(np.intp)

    def _by_fold(self, values: Floats | None, folds: Ints | None = None) -> Floats:
        totals = np.bincount(self._folds if folds is None else folds, values, self._layout.n_folds)
        return totals.astype(float).reshape(self._layout.shape)

    def _unit_sums(self, centres: Floats | float) -> tuple[Floats, Ints]:
        """Return the weighted deviation of each row or group in a fold, and that fold."""
        deviations = (self._values - centres) * self._weights
        if self._row_groups is None:
            return deviations, self._folds
        width = int(self._row_groups.max()) + 1
        keys = self._folds * width + self._row_groups[self._layout.rows]
        units, members = np.unique(keys, return_inverse=True)
        return np.bincount(members, deviations).astype(float), units // width

    def mean_variances(self) -> Floats:
        """Return the variance of each fold's mean: for plain rows, var(losses) / size.

        Returns
        -------
        ndarray of shape (n_repeats, n_splits, n_held_out)
            The variances, allowing for weights and groups.
        """
        sums, folds = self._unit_sums(self.means.ravel()[self._folds])
        sizes = self._by_fold(None, folds)
        scale = sizes / np.maximum(sizes - 1, 1) / np.where(self.weights > 0, self.weights, 1) ** 2
        return np.asarray(self._by_fold(sums**2, folds) * scale)

    def unit_deviation(self) -> float:
        """Return the spread of one row's or group's loss, over all folds together.

        Returns
        -------
        float
            A standard deviation.
        """
        sums, _ = self._unit_sums(self.mean)
        return math.sqrt(sums @ sums / (len(sums) - 1)) * len(sums) / float(self.weights.sum())


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """The losses that a widening works from.

    Attributes
    ----------
    risk : float
        The estimate from the main splits.
    standard_error : float
        Its unwidened standard error.
    sample : LossSample
        The losses that the holdout interval was made from.
    losses : mapping of str to FoldLosses
        By role: ``"main"``, with one repeat that lists all the main splits, and
        each family that the widening planned.
    rows : ndarray of int or slice
        The position in the data of each of the sample's rows.
    training_share : float or None
        The share of the rows that a fold's model trained on, on average; None if unknown.
    is_saturated : bool
        Whether the model is a linear one with no effective penalty, whose features number
        about as many as its rows.
    has_one_class_folds : bool
        Whether many folds hold one class only, as under leave-one-out.
    operands : tuple of Evidence
        For a difference between two models, the evidence about each.
    least_factor, may_shift : float, bool
        The loss's own, as in its `Traits`.
    may_reach_bounds : bool
        Whether a shift can take the measure to an end of its range, as it can recall.
    calls : Evidence or None
        For a measure of labels, the same evidence about the part of the losses that follows from
        which rows are called by one label.
    is_of_labels : bool
        Whether a row's loss changes between fits only when the row crosses a line, such as that
        between two predicted labels.
    rivals_factor : float
        For a model that was chosen on these rows, the typical factor of its close rivals.
    """

    risk: float
    standard_error: float
    sample: LossSample
    losses: Mapping[str, FoldLosses]
    rows: Ints | slice = field(default_factory=lambda: slice(None))
    training_share: float | None = None
    is_saturated: bool = False
    has_one_class_folds: bool = False
    operands: tuple["Evidence", ...] = ()
    least_factor: float = 1.0
    may_shift: bool = False
    may_reach_bounds: bool = False
    calls: "Evidence | None" = None
    is_of_labels: bool = False
    rivals_factor: float = 0.0

    def _budget(self, holdout: Interval) -> ErrorBudget:
        """Return the error budget of a test set with these losses, for a widening to add to."""
        return ErrorBudget(
            sample=self.sample,
            standard_error=self.standard_error,
            holdout=holdout,
            may_reach_bounds=self.may_reach_bounds,
        )
