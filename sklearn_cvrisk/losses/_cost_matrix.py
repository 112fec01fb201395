"""A price for each kind of mistake."""

from typing import Any

import numpy as np

from .._core.columns import as_complete, find_labels
from .._core.held_out import HeldOut
from .._core.measure import Measure
from .._core.targets import Targets
from .._core.types import Array, Bounds, Floats
from ._base import Loss, Traits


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

    def __init__(self, costs: Any, *, labels: Any = None) -> None:
        self.costs = costs
        self.labels = labels

    def evaluate(self, held_out: HeldOut) -> Floats:
        labels, costs = sorted_costs(self, held_out.classes)
        predicted = find_labels(held_out.y_pred, labels)
        if (unknown := held_out.y_pred[predicted == len(labels)]).size:
            raise ValueError(
                f"The predicted label {unknown[0].item()!r} has no cost. "
                "Add it to costs and labels."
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
    costs, labels = matrix.costs, matrix.labels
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
