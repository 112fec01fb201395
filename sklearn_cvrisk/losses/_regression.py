"""Losses for numeric targets, and the scores that are smooth functions of their means."""

import math
from abc import abstractmethod

import numpy as np
from scipy import special

from .._data.columns import any_in_row
from .._data.predictions import HeldOut
from .._data.targets import Targets
from .._data.training import TrainingRows
from .._records.estimate import Measure, complement
from .._support.checks import check_number, name_rows
from .._support.types import Array, Floats, Ints
from ._base import Loss, Traits, Undefined, over_outputs


class NumericLoss(Loss):
    """A loss of two numbers, averaged over outputs. Its best constant is the mean."""

    bounds = (0.0, math.inf)
    traits = Traits(needs="numbers")

    @abstractmethod
    def _of(self, y_true: Floats, y_pred: Floats, held_out: HeldOut) -> Floats: ...

    def evaluate(self, held_out: HeldOut) -> Floats:
        y_true, y_pred = (np.asarray(y, dtype=float) for y in (held_out.y_true, held_out.y_pred))
        return over_outputs(self._of(y_true, y_pred, held_out))

    def best_constants(self, training: TrainingRows) -> Array:
        y = np.asarray(training.targets.y, dtype=float)
        if y.ndim == 1:
            return self._best(y, training)
        return np.column_stack([self._best(column, training) for column in y.T])

    def _best(self, y: Floats, training: TrainingRows) -> Array:
        return training.mean(y)

    def _check_tested(self, y: Array, tested: Ints) -> None:
        """Refuse a y on which the loss is not finite. A row that only trains may hold any."""

    def _refuse(self, undefined: Array, tested: Ints, reason: str) -> None:
        if (rows := tested[any_in_row(undefined)[tested]]).size:
            raise ValueError(
                f"{self.name} is not finite where y is {reason}, as in {name_rows(rows)}. Use "
                "another loss, such as absolute_error."
            )


class SquaredError(NumericLoss):
    name = "squared_error"
    wording = Measure(
        name, "mean squared error", "The mean of the squared misses, in the target's units squared."
    )

    def _of(self, y_true: Floats, y_pred: Floats, held_out: HeldOut) -> Floats:
        return (y_true - y_pred) ** 2


class AbsoluteError(NumericLoss):
    name = "absolute_error"
    wording = Measure(
        name, "mean absolute error", "The average size of a miss, in the target's units."
    )

    def _of(self, y_true: Floats, y_pred: Floats, held_out: HeldOut) -> Floats:
        return np.abs(y_true - y_pred)

    def _best(self, y: Floats, training: TrainingRows) -> Array:
        return training.quantile(y, 0.5)


class Bias(NumericLoss):
    name = "bias"
    bounds = (-math.inf, math.inf)
    wording = Measure(
        name,
        "bias",
        "The mean of prediction less truth; above 0, the predictions are too high.",
        higher_is_better=None,
    )

    def _of(self, y_true: Floats, y_pred: Floats, held_out: HeldOut) -> Floats:
        return y_pred - y_true


class PercentageError(NumericLoss):
    """The absolute error as a fraction of the true value, as in scikit-learn: 0.1 is 10%."""

    name = "percentage_error"
    wording = Measure(
        name,
        "mean absolute percentage error",
        "The average size of a miss, as a share of the true value.",
        is_percentage=True,
    )

    def _check_tested(self, y: Array, tested: Ints) -> None:
        self._refuse(y == 0, tested, "0")

    def _of(self, y_true: Floats, y_pred: Floats, held_out: HeldOut) -> Floats:
        return np.abs((y_true - y_pred) / y_true)

    def _best(self, y: Floats, training: TrainingRows) -> Array:
        return training.quantile(y, 0.5, 1 / np.where(y == 0, np.inf, np.abs(y)))


class Pinball(NumericLoss):
    """The loss of a quantile forecast.

    Parameters
    ----------
    quantile : float, default=0.5
        The quantile that the model predicts, between 0 and 1.
    """

    def __init__(self, quantile: float = 0.5) -> None:
        self.quantile = quantile

    @property
    def name(self) -> str:
        return f"pinball_{self.quantile:g}"

    def wording_for(self, targets: Targets) -> Measure:
        words = f"pinball loss at the {self.quantile:g} quantile"
        return Measure(self.name, words, "The average miss of a forecast of this quantile.")

    def check(self) -> None:
        check_number(self.quantile, "quantile", 0, 1)

    def _of(self, y_true: Floats, y_pred: Floats, held_out: HeldOut) -> Floats:
        residuals = y_true - y_pred
        return np.maximum(self.quantile * residuals, (self.quantile - 1) * residuals)

    def _best(self, y: Floats, training: TrainingRows) -> Array:
        return training.quantile(y, self.quantile)


class PoissonDeviance(NumericLoss):
    """Infinite, and so an error, for a negative prediction or 0 for a positive count."""

    name = "poisson_deviance"
    wording = Measure(
        name,
        "mean Poisson deviance",
        "How far the predicted counts are from the true ones; 0 is perfect.",
    )

    def _check_tested(self, y: Array, tested: Ints) -> None:
        self._refuse(y < 0, tested, "negative")

    def _of(self, y_true: Floats, y_pred: Floats, held_out: HeldOut) -> Floats:
        return np.asarray(2 * special.kl_div(y_true, y_pred))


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
        # By the delta method: sqrt(mean) + (square - mean) / (2 sqrt(mean)).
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
