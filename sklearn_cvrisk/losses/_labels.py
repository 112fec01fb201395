"""Row losses for predicted labels: wrong answers, and a price for each kind of mistake."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._data.columns import as_complete, find_labels
from .._data.predictions import HeldOut
from .._data.targets import Targets
from .._data.training import TrainingRows
from .._records.estimate import Measure, complement
from .._support.types import Array, Bounds, Floats, Rows
from ._base import Loss, Traits, over_outputs


def most_frequent(training: TrainingRows) -> Array:
    """Return each training set's most frequent label, for each output."""
    targets = training.targets
    if targets.classes is not None:
        return np.asarray(targets.classes[training.cheapest(-training.totals(by_class=True))])
    columns = []
    for column in targets.y.T:
        labels = np.unique(column)
        counts = np.hstack([training.totals(column == label) for label in labels])
        columns.append(labels[training.cheapest(-counts)])
    return np.column_stack(columns)


class ZeroOne(Loss):
    """1 for a wrong label; with several outputs, the share that are wrong."""

    name = "zero_one"
    wording: Measure = Measure(
        name,
        "error rate",
        "The share of cases that get the wrong answer.",
        is_percentage=True,
        correct="correct",
    )
    bounds = (0.0, 1.0)
    traits = Traits(needs="labels", is_error_rate=True, is_proportion=True)

    def wording_for(self, targets: Targets) -> Measure:
        if targets.y.ndim == 1:
            return self.wording
        return replace(
            self.wording,
            words="error rate per label",
            meaning="The share of all labels that are wrong.",
            correct="correct per label",
        )

    def evaluate(self, held_out: HeldOut) -> Floats:
        return over_outputs(held_out.y_true != held_out.y_pred)

    def best_constants(self, training: TrainingRows) -> Array:
        return most_frequent(training)

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        # The outputs of a row may be independent; the measured variance caps this count.
        is_mixed = 0 < risk < 1 - 1e-12  # some are right and some wrong, rounding aside
        return held_out.count() * (held_out.y_pred[:1].size if is_mixed else 1)


class OneMinusAccuracy(ZeroOne):
    """With several outputs, a row is right only if all are, as in `accuracy_score`."""

    name = "one_minus_accuracy"
    wording = complement(
        "accuracy",
        "accuracy",
        "The share of cases that get the right answer.",
        is_percentage=True,
        correct="correct",
    )

    def wording_for(self, targets: Targets) -> Measure:
        if targets.y.ndim == 1:
            return self.wording
        return replace(
            self.wording,
            words="accuracy per row",
            meaning="The share of cases in which every label is right.",
            correct="correct per row (all its labels right)",
        )

    def evaluate(self, held_out: HeldOut) -> Floats:
        return (super().evaluate(held_out) > 0).astype(float)

    def best_constants(self, training: TrainingRows) -> Array:
        if training.targets.classes is None:
            return Loss.best_constants(self, training)
        return most_frequent(training)

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        return held_out.count()


class CostMatrix(Loss):
    """The cost of predicting one class when another is true.

    Parameters
    ----------
    costs : array-like of shape (n_classes, n_classes)
        ``costs[i][j]`` is the cost of predicting class j for a row of class i, laid
        out like a confusion matrix.
    labels : array-like of shape (n_classes,), default=None
        The class of each row and column. None means the sorted classes, or the
        index and columns of a pandas frame.
    """

    name = "cost"
    wording = Measure(
        name,
        "mean cost",
        "The average cost of a case, at the given price for each kind of mistake.",
    )
    traits = Traits(needs="classes")

    def __init__(self, costs: Rows, *, labels: Rows | None = None) -> None:
        self.costs = costs
        self.labels = labels

    def evaluate(self, held_out: HeldOut) -> Floats:
        labels, costs = sorted_costs(self, held_out.classes)
        predicted = find_labels(held_out.y_pred, labels)
        if (unknown := held_out.y_pred[predicted == len(labels)]).size:
            raise ValueError(
                f"The predicted label {unknown.item(0)!r} has no cost. Add it to costs and labels."
            )
        return costs[find_labels(held_out.y_true, labels), predicted]

    def check_targets(self, targets: Targets) -> None:
        super().check_targets(targets)
        sorted_costs(self, targets.classes)

    def bounds_for(self, targets: Targets) -> Bounds:
        costs = sorted_costs(self, targets.classes)[1]
        return float(costs.min()), float(costs.max())


def sorted_costs(matrix: CostMatrix, classes: Array | None) -> tuple[Array, Floats]:
    """Return the sorted labels, and the checked costs in their order."""
    assert classes is not None
    costs: Any = matrix.costs  # it may be a pandas frame
    labels = matrix.labels
    if labels is None and hasattr(costs, "loc"):
        if set(costs.index) != set(costs.columns):
            raise ValueError("The index and the columns of costs must name the same classes.")
        costs, labels = costs[costs.index], costs.index
    labels = classes if labels is None else as_complete(labels, "labels")
    costs = np.asarray(costs, dtype=float)
    if costs.shape != (len(labels), len(labels)) or not np.isfinite(costs).all():
        raise ValueError(
            f"costs must be finite, with a row and a column for each of {labels.tolist()}; "
            f"got shape {costs.shape}."
        )
    names = labels.tolist()
    if len(set(names)) < len(names) or not set(classes.tolist()) <= set(names):
        raise ValueError(f"labels must name each of {classes.tolist()} once; got {names}.")
    order = np.argsort(labels)
    return labels[order], costs[np.ix_(order, order)]
