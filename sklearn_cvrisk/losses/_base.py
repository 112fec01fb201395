"""The base class of losses, and a user's function as one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .._data.predictions import HeldOut, signed_copy
from .._data.splits import whole_layout
from .._data.targets import Targets
from .._data.training import TrainingRows
from .._records.context import Diagnostic
from .._records.estimate import Measure
from .._support.strategies import Upgradable, is_built_in
from .._support.types import Array, Bounds, Floats, Response

_RESPONSES = ("predict", "predict_proba", "score")
# Heuristics for the baseline of a loss with no formula for it: how many of the most common values
# of y are tried as the constant, or how many quantiles, at every 5%.
_COMMON_VALUES_TRIED = 20
_QUANTILES_TRIED = 21


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a loss needs of y, and how its uncertainty is found.

    Attributes
    ----------
    needs : {"numbers", "labels", "classes", "binary", "survival"} or None
        What y must hold. "classes" and "binary" need one output; "labels" may have
        several. None takes anything.
    is_row_mean : bool
        Whether the values are each row's own loss, and not estimate plus influence. A
        subclass whose values change when other rows are left out need not say so.
    is_error_rate : bool
        Whether each value is 0 or 1.
    is_proportion : bool
        Whether the risk behaves like a proportion of some number of trials.
    within_folds : bool
        Whether rows are compared only within a fold, which must then hold every class.
    is_resampled : bool
        Whether the influence is found by resampling, for want of a formula.
    least_factor : float
        The floor of a measured widening factor, where measuring is known to miss something.
    may_shift : bool
        Whether it trades off against another measure, as sensitivity does, so that it can
        shift from one fit to the next though the model is no better or worse.
    is_ratio : bool
        Whether it is a ratio of rates, whose interval is taken on the log scale.
    is_of_ranks : bool
        Whether it scores how the rows are ranked, as AUC does, and so counts no rows.
    is_maximum : bool
        Whether it is the worst row's loss, which new rows can exceed by any amount.
    is_of_queries : bool
        Whether every row of a group holds that group's loss, and each group counts once.
    """

    needs: Literal["numbers", "labels", "classes", "binary", "survival"] | None = None
    is_row_mean: bool = True
    is_error_rate: bool = False
    is_proportion: bool = False
    within_folds: bool = False
    is_resampled: bool = False
    least_factor: float = 1.0
    may_shift: bool = False
    is_ratio: bool = False
    is_of_ranks: bool = False
    is_maximum: bool = False
    is_of_queries: bool = False


class Loss(Upgradable, ABC):
    """Base class of losses, where lower is better. Subclasses implement `evaluate`.

    All else has a default that suits a mean of row losses.

    Attributes
    ----------
    response : {"predict", "predict_proba", "score"}
        What the loss needs of the model; by default ``"predict"``. ``"score"`` is
        anything that ranks the rows: ``decision_function`` or ``predict_proba``.
    bounds : tuple of float
        The range of the risk, to which intervals are clipped; by default unbounded.
    traits : Traits
        What it needs of y, and how its uncertainty is found.
    wording : Measure or None
        Its direction, format and words; by default, its name and a plain number.
    """

    response: Response = "predict"
    bounds: Bounds = (-math.inf, math.inf)
    traits = Traits()
    wording: Measure | None = None

    @property
    def name(self) -> str:
        """The name in summaries, and the key in `metrics_`."""
        return type(self).__name__

    @abstractmethod
    def evaluate(self, held_out: HeldOut) -> Array:
        """Return one value for each held-out prediction; their weighted mean is the risk.

        Parameters
        ----------
        held_out : HeldOut
            The predictions and the truth.

        Returns
        -------
        ndarray of shape (n_predictions,)
            The losses. For a metric that is no mean of row losses, the estimate plus
            each row's influence on it.
        """

    def check(self) -> None:
        """Raise if a parameter is invalid. It is called before any fit."""

    def check_targets(self, targets: Targets) -> None:
        """Raise if the loss is undefined for these true values. It is called before any fit.

        Parameters
        ----------
        targets : Targets
            The true values `y`, with their `classes` and `weights`.
        """
        needs = self.traits.needs
        if needs is not None and targets.y.dtype.names:
            raise ValueError(
                f"y has the fields {', '.join(targets.y.dtype.names)}, as a survival target does, "
                f"and {self.name} can't score that. Pass "
                'scoring="concordance", or sklearn.metrics.make_scorer(function), where the '
                "function takes y_true and y_pred."
            )
        if needs == "numbers" and targets.y.dtype.kind not in "biuf":
            raise ValueError(
                f"{self.name} needs numbers, and y holds {targets.y.dtype.name}. For classes, "
                'use a classifier and a loss such as "zero_one".'
            )
        if is_for_classes(self) and not targets.is_classification:
            raise ValueError(
                f"{self.name} is for classifiers, and the model is not one. Use a loss such as "
                '"squared_error" or "absolute_error".'
            )
        if needs in ("classes", "binary") and targets.classes is None:
            raise ValueError(f"{self.name} needs y with one column; got shape {targets.y.shape}.")
        if needs == "binary" and targets.classes is not None and len(targets.classes) != 2:
            raise ValueError(
                f"{self.name} needs two classes, and y has {len(targets.classes)}. For more, use "
                "f1_macro, f1_weighted, balanced_accuracy or roc_auc_ovr. If the rows of a "
                "holdout lack a class, name both with classes=."
            )

    def _response_for(self, targets: Targets) -> Response:
        """Return what the loss needs of a model of these true values."""
        return self.response

    def bounds_for(self, targets: Targets) -> Bounds:
        """Return the range of the risk for these true values.

        Parameters
        ----------
        targets : Targets
            The true values.

        Returns
        -------
        tuple of float
            By default, `bounds`.
        """
        return self.bounds

    def wording_for(self, targets: Targets) -> Measure:
        """Return how to speak of the risk for these true values.

        Parameters
        ----------
        targets : Targets
            The true values.

        Returns
        -------
        Measure
            By default, `wording`.
        """
        return self.wording or Measure(self.name, self.name)

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        """Return the number of trials behind a risk that is a proportion.

        Parameters
        ----------
        held_out : HeldOut
            The predictions and the truth.
        risk : float
            The estimate.

        Returns
        -------
        float
            By default, the effective number of rows.
        """
        return held_out.count()

    def fold_shifts(self, held_out: HeldOut) -> Floats | None:
        """Return what to add to the values so that each fold's mean is its own estimate.

        Parameters
        ----------
        held_out : HeldOut
            The predictions and the truth.

        Returns
        -------
        ndarray of shape (n_predictions,) or None
            By default None, for nothing.
        """
        return None

    def in_subgroup(self, held_out: HeldOut) -> "Loss":
        """Return the loss to evaluate on a subgroup, which may lack a class or fill no fold.

        Parameters
        ----------
        held_out : HeldOut
            The subgroup's predictions and truth.

        Returns
        -------
        Loss
            By default, this one.

        Raises
        ------
        ValueError
            If the loss is undefined there. The message says why.
        """
        return self

    def find_doubts(self, held_out: HeldOut) -> list[Diagnostic]:
        """Return the diagnostics of this loss on these predictions.

        Parameters
        ----------
        held_out : HeldOut
            The predictions and the truth.

        Returns
        -------
        list of Diagnostic
            By default, none.
        """
        return []

    def best_constants(self, training: TrainingRows) -> Array:
        """Return the best constant response for each training set: the baseline.

        Parameters
        ----------
        training : TrainingRows
            Statistics of each split's training rows.

        Returns
        -------
        ndarray of shape (n_splits, ...)
            By default the class shares, or the best of the classes, or the best of
            the mean and a grid of quantiles.
        """
        targets = training.targets
        if self.response != "predict":
            return class_shares(training)
        if targets.classes is not None:
            choices = targets.classes
        elif targets.is_classification or targets.y.dtype.kind not in "biuf":
            rows, counts = np.unique(targets.y, axis=0, return_counts=True)
            choices = rows[np.argsort(-counts, kind="stable")[:_COMMON_VALUES_TRIED]]
        else:
            y = targets.y.astype(float)
            quantiles = np.quantile(y, np.linspace(0, 1, _QUANTILES_TRIED), axis=0)
            choices = np.concatenate([[y.mean(axis=0)], quantiles])
        costs = []
        for choice in choices:
            y_pred = np.full(targets.y.shape, choice, choices.dtype)
            try:
                values = row_values(self, HeldOut(y_pred, targets, whole_layout()))
            except Undefined:
                values = np.full(len(y_pred), np.nan)
            costs.append(training.totals(values)[:, 0])
        by_split = np.nan_to_num(np.transpose(costs), nan=np.inf)
        return np.asarray(choices[training.cheapest(by_split)])


class NotPerRow(ValueError):
    """A loss returned a single number."""


class Undefined(ValueError):
    """A measure has no value on these rows."""


def need_two_classes(held_out: HeldOut) -> None:
    """Refuse rows of a single class."""
    if not np.ptp(held_out.true_codes[held_out.weights > 0]):
        raise Undefined("All the rows are of one class.")


def is_for_classes(loss: Loss) -> bool:
    """Return whether a loss makes sense only for classification."""
    return loss.traits.needs in ("labels", "classes", "binary") or loss.response != "predict"


def class_shares(training: TrainingRows) -> Floats:
    """Return each training set's share of each class, or of each of several labels."""
    if training.targets.classes is None:
        return np.column_stack([training.mean(column) for column in training.targets.y.T])
    shares: Floats = training.totals(by_class=True) / training.totals()
    return shares


def row_values(loss: Loss, held_out: HeldOut) -> Floats:
    """Call `evaluate`, and make sure of one number for each prediction."""
    n_rows = len(held_out.y_pred)
    if not is_built_in(loss):
        held_out = replace(held_out, y_pred=signed_copy(held_out.y_pred), _copies_y=True)
    with np.errstate(all="ignore"):  # the caller names the rows that are not finite
        values = np.asarray(loss.evaluate(held_out), dtype=float)
    if values.shape == (n_rows,):
        return values
    if values.shape in ((n_rows, 1), held_out.y_true.shape):
        return over_outputs(values)
    got = "a single number" if values.ndim == 0 else f"shape {values.shape}"
    raise (NotPerRow if values.ndim == 0 else ValueError)(
        f"The loss {loss.name} must return one loss per row, shape ({n_rows},), and it "
        f"returned {got}. An interval needs the loss of each row, not their mean: for "
        "example, lambda y_true, y_pred: (y_true - y_pred) ** 2. For a function that returns "
        "one figure, use metrics=[sklearn.metrics.make_scorer(function)]."
    )


def over_outputs(values: Array) -> Floats:
    """Return one loss a row: the mean over outputs."""
    return np.asarray(values if values.ndim == 1 else values.mean(axis=1), dtype=float)


class FunctionLoss(Loss):
    """A loss computed by a function. A bare function given as a loss is wrapped in this.

    Parameters
    ----------
    function : callable
        ``function(y_true, y_pred)`` gets NumPy arrays and returns one loss per row.
    response : {"predict", "predict_proba", "score"}, default="predict"
        What `y_pred` is. Probabilities have one column for each sorted class.
    bounds : tuple of float, default=(-inf, inf)
        The range of the loss, to which intervals are clipped.
    """

    def __init__(
        self,
        function: Callable[[Array, Array], ArrayLike],
        *,
        response: Response = "predict",
        bounds: Bounds = (-math.inf, math.inf),
    ) -> None:
        self.function = function
        self.response = response
        self.bounds = bounds

    @property
    def name(self) -> str:
        function = getattr(self.function, "func", self.function)  # see through a partial
        return str(getattr(function, "__name__", type(function).__name__))

    def check(self) -> None:
        if not callable(self.function):
            raise TypeError(f"function must be callable; got {self.function!r}.")
        if self.response not in _RESPONSES:
            raise ValueError(f"response must be one of {_RESPONSES}; got {self.response!r}.")
        if len(self.bounds) != 2 or not self.bounds[0] < self.bounds[1]:
            raise ValueError(f"bounds must be (low, high) with low < high; got {self.bounds!r}.")

    def evaluate(self, held_out: HeldOut) -> Array:
        return np.asarray(self.function(signed_copy(held_out.y_true), signed_copy(held_out.y_pred)))

    def check_targets(self, targets: Targets) -> None:
        super().check_targets(targets)
        if self.response != "predict":
            return
        try:
            row_values(self, HeldOut(targets.y, targets, whole_layout()))
        except NotPerRow:
            raise
        except Exception:
            return  # predictions need not look like y, as with survival times
