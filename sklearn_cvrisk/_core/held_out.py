"""Held-out predictions: all that a loss may see."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .columns import find_labels
from .sample import effective_count
from .splits import Layout
from .targets import Targets
from .types import Array, Floats, Ints


def signed_copy(values: Array) -> Array:
    """Return a copy for a user's code, with integers widened so that no difference wraps round."""
    return values.astype(np.int64 if values.dtype.kind in "iu" else values.dtype)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions for rows that their model did not train on, beside the truth.

    A row appears once for each split that tests it. A loss of your own gets copies,
    so it may work on them in place.

    Attributes
    ----------
    y_pred : ndarray
        The response that the loss asked for. For ``"predict"`` it is what the model
        gave; for ``"predict_proba"``, a column for each of `classes`; for
        ``"score"`` the same, or with two classes one score that rises with the second.
    """

    y_pred: Array
    _targets: Targets
    _layout: Layout
    # What each prediction counts for, so that a row tested twice still counts once.
    _share: Floats | None = None

    @cached_property
    def y_true(self) -> Array:
        """The true values."""
        return self._targets.y[self._layout.rows]

    @property
    def targets(self) -> Targets:
        """The true values of all rows, tested here or not."""
        return self._targets

    @property
    def classes(self) -> Array | None:
        """The sorted classes; None unless this is classification with one output."""
        return self._targets.classes

    @property
    def pos_label(self) -> Any:
        """The positive class; None where `classes` is None."""
        return self._targets.pos_label

    @property
    def pos_code(self) -> int | None:
        """The position of the positive class in `classes`."""
        return self._targets.positive

    @cached_property
    def true_codes(self) -> Ints:
        """The position of each true label in `classes`."""
        assert self._targets.codes is not None
        return self._targets.codes[self._layout.rows]

    @cached_property
    def predicted_codes(self) -> Ints:
        """The position of each predicted label in `classes`; their number if it is not there."""
        assert self.classes is not None
        return find_labels(self.y_pred, self.classes)

    @cached_property
    def weights(self) -> Floats:
        """The weights, summing to 1, under which the values will be averaged."""
        weights = self.sample_weights if self._share is None else self.sample_weights * self._share
        normalised: Floats = weights / weights.sum()
        return normalised

    @property
    def sample_weights(self) -> Floats:
        """The weight of each prediction's row, however often that row is tested."""
        weights = self._targets.weights
        if weights is None:
            return np.broadcast_to(1.0, len(self.y_pred))
        return weights[self._layout.rows]

    @property
    def rows(self) -> Ints:
        """The position of each prediction's row in the data."""
        rows = self._layout.rows
        return np.arange(len(self._targets)) if isinstance(rows, slice) else rows.astype(np.intp)

    @property
    def folds(self) -> Ints:
        """The number of each prediction's fold; all 0 if the folds are unknown."""
        folds = self._layout.folds
        return np.zeros(len(self.y_pred), dtype=np.int8) if folds is None else folds

    @property
    def groups(self) -> Ints | None:
        """The number of each prediction's group; None without groups."""
        groups = self._targets.groups
        return None if groups is None else groups[self._layout.rows]

    def count(self, mask: Array | None = None) -> float:
        """Return the effective number of distinct rows among some predictions.

        Parameters
        ----------
        mask : ndarray of bool, optional
            The predictions to count; by default, all.

        Returns
        -------
        float
            Kish's count, in which a row that was tested twice counts once.
        """
        chosen = slice(None) if mask is None else mask
        weights = self.sample_weights[chosen]
        if self._share is None:
            return len(weights) if self._targets.weights is None else effective_count(weights)
        shared = weights * self._share[chosen]
        return float(shared.sum() ** 2 / (shared @ weights)) if shared.any() else 0.0
