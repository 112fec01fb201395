"""Regression metrics that are smooth functions of means: estimate plus influence."""

import numpy as np

from .._core.held_out import HeldOut
from .._core.measure import Measure, complement
from .._core.types import Floats
from ._base import Traits, Undefined
from ._regression import NumericLoss


def _mean(values: Floats, held_out: HeldOut) -> Floats:
    # A row of weight 0 may hold anything, and 0 times infinity is NaN.
    counted = held_out.weights > 0
    if not counted.all():
        return np.asarray(held_out.weights[counted] @ values[counted])
    return np.asarray(held_out.weights @ values)


class RootMeanSquaredError(NumericLoss):
    name = "rmse"
    traits = Traits(needs="numbers", is_row_mean=False)
    wording = Measure(
        name,
        "root mean squared error",
        "The size of a miss in the target's units, with large misses counting more.",
    )

    def _of(self, y_true: Floats, y_pred: Floats, held_out: HeldOut) -> Floats:
        squares = (y_true - y_pred) ** 2
        mean = _mean(squares, held_out)
        return np.asarray((squares + mean) / (2 * np.sqrt(np.where(mean > 0, mean, 1))))


class OneMinusR2(NumericLoss):
    name = "one_minus_r2"
    traits = Traits(needs="numbers", is_row_mean=False)
    wording = complement(
        "r2", "R²", "The share of the target's variance that the model accounts for."
    )

    def _of(self, y_true: Floats, y_pred: Floats, held_out: HeldOut) -> Floats:
        squares = (y_true - y_pred) ** 2
        shifted = y_true - y_true[held_out.weights.argmax()]  # exactly 0 for a constant y
        spreads = (shifted - _mean(shifted, held_out)) ** 2
        error, variance = _mean(squares, held_out), _mean(spreads, held_out)
        if not variance.any():
            raise Undefined("All the rows have the same y.")
        ratio = error / variance
        # As in scikit-learn, one constant output of several scores 1 if perfect, and else 0.
        return np.where(variance > 0, ratio + (squares - ratio * spreads) / variance, error > 0)
