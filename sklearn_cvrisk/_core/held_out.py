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


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions for rows that their model did not train on, beside the truth.

    A row appears once for each split that tests it.

    Attributes
    ----------
    y_pred : ndarray
        The response that the loss asked for. For ``"predict"`` it has the shape of
        `y_true`; for ``"predict_proba"``, a column for each of `classes`; for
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
    def classes(self) -> Array | None:
        """The sorted classes; None unless this is classification with one output."""
        return self._targets.classes

    @property
    def pos_label(self) -> Any:
        """The positive class; None where `classes` is None."""
        return None if self.classes is None else self.classes[self._targets.positive].item()

    @cached_property
    def weights(self) -> Floats:
        """The weights, summing to 1, under which the values will be averaged."""
        weights = (
            self._sample_weights if self._share is None else self._sample_weights * self._share
        )
        normalised: Floats = weights / weights.sum()
        return normalised

    @property
    def _sample_weights(self) -> Floats:
        weights = self._targets.weights
        return (
            np.broadcast_to(1.0, len(self.y_pred))
            if weights is None
            else weights[self._layout.rows]
        )

    @property
    def _n_classes(self) -> int:
        assert self.classes is not None
        return len(self.classes)

    @cached_property
    def _true_codes(self) -> Ints:
        assert self._targets.codes is not None
        return self._targets.codes[self._layout.rows]

    @cached_property
    def _predicted_codes(self) -> Ints:
        assert self.classes is not None
        return find_labels(self.y_pred, self.classes)

    def _count(self, mask: Array | slice = slice(None)) -> float:
        """Return the effective number of distinct rows among the selected predictions."""
        weights = self._sample_weights[mask]
        if self._share is None:
            return len(weights) if self._targets.weights is None else effective_count(weights)
        shared = weights * self._share[mask]
        return float(shared.sum() ** 2 / (shared @ weights)) if shared.any() else 0.0
