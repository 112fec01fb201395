"""Which rows each fit calls by one label, and what that call does to a measure of labels.

One fit may give an answer far more often than the next. The error rate of a model that aims at it
then hardly moves, since the rows that change sides get right as often as wrong. But recall does,
and so does the error rate of a model with class weights. The calls show such a shift more clearly
than the measure itself, as the true labels add no noise to them. The names are those of
"Measures that shift", in docs/measures.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._data.predictions import Predictions
from .._support.types import Array, Floats, Ints
from ..losses._metric import Metric

_ROLES = ("main", "halves")


@dataclass(frozen=True, kw_only=True, eq=False)
class Calls:
    """By role, whether each prediction is the label; and β, what that adds to a row's loss.

    The two are kept apart because booleans take an eighth of the memory of their product.
    """

    by_role: dict[str, Array]
    slope: float

    def part_of_losses(self) -> dict[str, Floats]:
        """Return, by role, the part of the losses that follows from the calls."""
        return {role: self.slope * each for role, each in self.by_role.items()}


def weighted_sum(calls: Sequence[Calls | None], weights: Sequence[float]) -> Calls | None:
    """Return the calls of a difference or a mean of losses; None if any of them has none."""
    total: dict[str, Array] = {}
    for each, weight in zip(calls, weights, strict=True):
        if each is None:
            return None
        for role, part in each.part_of_losses().items():
            total[role] = total.get(role, 0.0) + weight * part
    return Calls(by_role=total, slope=1.0)


def find_calls(metric: Metric, predictions: Predictions, losses: dict[str, Floats]) -> Calls | None:
    """Return the calls of the label that explains most, given the folds' and halves' losses."""
    classes, weights = predictions.targets.classes, predictions.targets.weights
    if metric.response != "predict" or classes is None:
        return None
    # Resampling finds the influence of blocks, and not that of the rows whose calls change.
    # And a measure that is known to shift may do so by many classes at once.
    if metric.traits.is_resampled or (metric.traits.may_shift and len(classes) > 2):
        return None
    labels = {
        role: predictions.response(role, "predict")[predictions.counted[role]] for role in _ROLES
    }
    if labels["main"].ndim > 1:  # a user's loss may take predictions that are no labels
        return None

    # Pair each prediction of a fold model with the half model's for the same row.
    rows, rows_of_halves = (predictions.counted_layouts[role].rows for role in _ROLES)
    places = np.zeros(len(predictions.targets), np.intp)
    places[rows_of_halves] = np.arange(len(labels["halves"]))
    partners = places[rows]
    flipped = np.flatnonzero(labels["main"] != labels["halves"][partners])
    if not flipped.size:
        return Calls(
            by_role={role: np.zeros(len(labels[role]), bool) for role in _ROLES}, slope=0.0
        )
    in_halves = partners[flipped]

    # Each flip counts twice: as a call of the half model's label, and one undone of the other.
    changes = losses["halves"][in_halves] - losses["main"][flipped]
    of_flips = np.concatenate([labels["halves"][in_halves], labels["main"][flipped]])
    _, firsts, codes = np.unique(of_flips, return_index=True, return_inverse=True)
    weights_of_flips = np.ones(len(flipped)) if weights is None else weights[rows][flipped]
    slopes, explained = _slopes(codes, np.append(changes, -changes), np.tile(weights_of_flips, 2))

    # Of labels that explain as much, take the first to occur, so that their names don't matter.
    best = np.lexsort((firsts, -explained))[0]
    label = of_flips[firsts[best]]
    return Calls(
        by_role={role: labels[role] == label for role in _ROLES}, slope=float(slopes[best])
    )


def _slopes(codes: Ints, x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return each label's β, which is the mean of x net of chance, and F·β²."""
    F = np.bincount(codes, weights)
    sums, squares = np.bincount(codes, weights * x), np.bincount(codes, (weights * x) ** 2)
    # If the true slope is 0, the square of the sum is on average the sum of the squares.
    slopes = np.sign(sums) * np.sqrt(np.maximum(sums**2 - squares, 0)) / F
    return slopes, F * slopes**2
