"""The base class of losses."""

import math
from abc import ABC, abstractmethod
from typing import Literal

import numpy as np
from sklearn.base import BaseEstimator

from .._core.diagnostic import Diagnostic
from .._core.held_out import HeldOut
from .._core.splits import Layout
from .._core.targets import Targets
from .._core.training import TrainingRows
from .._core.types import Array, Bounds, Floats, Response

Needs = Literal["numbers", "labels", "classes", "binary"] | None


class Loss(BaseEstimator, ABC):
    """Base class of losses, where lower is better. Subclasses implement `evaluate`.

    Attributes
    ----------
    response : {"predict", "predict_proba", "score"}
        What the loss needs of the model; by default ``"predict"``. ``"score"`` is
        anything that ranks the rows: ``decision_function`` or ``predict_proba``.
    bounds : tuple of float
        The range of the risk, to which intervals are clipped; by default unbounded.
    """

    response: Response = "predict"
    bounds: Bounds = (-math.inf, math.inf)

    # "binary" and "classes" need one output; "labels" may have several.
    _needs: Needs = None
    _is_error_rate = False
    _is_proportion = False
    # Whether every fold must hold every class.
    _compares_within_folds = False

    @property
    def name(self) -> str:
        """The name in summaries, and the key in `metrics_`."""
        return type(self).__name__

    @abstractmethod
    def evaluate(self, held_out: HeldOut) -> Array:
        """Return one value for each held-out prediction; their weighted mean is the risk.

        For a metric that is no mean of row losses, return the estimate plus each
        row's influence on it.
        """

    def check(self) -> None:
        """Raise if a parameter is invalid. It is called before any fit."""

    @property
    def _is_for_classes(self) -> bool:
        return self._needs in ("labels", "classes", "binary") or self.response != "predict"

    def _check_targets(self, targets: Targets) -> None:
        """Raise if the loss is undefined for these true values."""
        if self._needs == "numbers" and targets.y.dtype.kind not in "biuf":
            raise ValueError(
                f"{self.name} needs numbers, and y holds {targets.y.dtype.name}. For classes, "
                'use a classifier and a loss such as "zero_one".'
            )
        if self._is_for_classes and not targets.is_classification:
            raise ValueError(
                f"{self.name} is for classifiers, and the model is not one. Use a loss such as "
                '"squared_error" or "absolute_error".'
            )
        if self._needs in ("classes", "binary") and targets.classes is None:
            raise ValueError(f"{self.name} needs y with one column; got shape {targets.y.shape}.")
        if self._needs == "binary" and targets.classes is not None and len(targets.classes) != 2:
            raise ValueError(
                f"{self.name} needs two classes, and y has {len(targets.classes)}. For more, use "
                "f1_macro, f1_weighted, balanced_accuracy or roc_auc_ovr. If the rows of a "
                "holdout lack a class, name both with classes=."
            )

    def _bounds_for(self, targets: Targets) -> Bounds:
        return self.bounds

    def _trials(self, held_out: HeldOut, risk: float) -> float:
        """Return the number of trials behind a risk that is a proportion."""
        return held_out._count()

    def _fold_shifts(self, held_out: HeldOut) -> Floats | None:
        """Return what to add to the values so that each fold's mean is its own estimate."""
        return None

    def _diagnose(self, held_out: HeldOut) -> list[Diagnostic]:
        return []

    def _constants(self, training: TrainingRows) -> Array:
        """Return the best constant response for each training set.

        Without a formula, try each class, or the mean and a grid of quantiles.
        """
        targets = training.targets
        if self.response != "predict" and targets.classes is None:
            return np.column_stack([training.mean(column) for column in targets.y.T])
        if self.response != "predict":
            shares: Floats = training.totals(by_class=True) / training.totals()
            return shares
        if targets.classes is not None:
            choices = targets.classes
        elif targets.is_classification or targets.y.dtype.kind not in "biuf":
            rows, counts = np.unique(targets.y, axis=0, return_counts=True)
            choices = rows[np.argsort(-counts, kind="stable")[:20]]
        else:
            y = targets.y.astype(float)
            choices = np.concatenate(
                [[y.mean(axis=0)], np.quantile(y, np.linspace(0, 1, 21), axis=0)]
            )
        layout = Layout(rows=slice(None), folds=None, shape=(1, 1, 1))
        costs = []
        for choice in choices:
            held_out = HeldOut(np.full(targets.y.shape, choice, choices.dtype), targets, layout)
            costs.append(training.totals(self._values(held_out))[:, 0])
        return np.asarray(
            choices[training.cheapest(np.nan_to_num(np.transpose(costs), nan=np.inf))]
        )

    def _values(self, held_out: HeldOut) -> Floats:
        """Call `evaluate`, and make sure of one number for each prediction."""
        n_rows = len(held_out.y_pred)
        with np.errstate(all="ignore"):  # the caller names the rows that are not finite
            values = np.asarray(self.evaluate(held_out), dtype=float)
        if values.shape == (n_rows,):
            return values
        if values.shape in ((n_rows, 1), held_out.y_true.shape):
            return over_outputs(values)
        got = "a single number" if values.ndim == 0 else f"shape {values.shape}"
        raise ValueError(
            f"The loss {self.name} must return one loss per row, shape ({n_rows},), and it "
            f"returned {got}. An interval needs the loss of each row, not their mean: for "
            "example, lambda y_true, y_pred: (y_true - y_pred) ** 2."
        )


def over_outputs(values: Array) -> Floats:
    """Return one loss a row: the mean over outputs."""
    return np.asarray(values if values.ndim == 1 else values.mean(axis=1), dtype=float)
