"""Which rows each fit calls the largest class, and what that call does to a measure of labels.

One fit may give that answer far more often than the next. The error rate of a model that aims at
it then hardly moves, since the rows that change sides get right as often as wrong. But recall
does, and so does the error rate of a model with class weights. The calls show such a shift more
clearly than the measure itself, as the true labels add no noise to them.
"""

import math
from dataclasses import replace

import numpy as np

from .._data.predictions import Predictions
from .._support.types import Array, Floats
from ..widenings._table import HALVES
from .row_losses import RowLosses


def with_calls(losses: RowLosses, predictions: Predictions) -> RowLosses:
    """Return the losses with their `calls` and `call_slope`, if those can show a shift."""
    targets, metric = predictions.targets, losses.metric
    if losses.planned != HALVES or "halves" not in losses.by_role:
        return losses
    if metric.response != "predict" or targets.codes is None or targets.classes is None:
        return losses
    # Resampling finds the influence of blocks, and not that of the rows whose calls change.
    # And with many classes, a measure that is known to shift may do so by any of them.
    if metric.traits.is_resampled or (metric.traits.may_shift and len(targets.classes) > 2):
        return losses

    # Of equal classes it is the first to occur, so that their names don't matter.
    sizes = np.bincount(targets.codes, targets.weights)
    largest = targets.codes[sizes[targets.codes].argmax()]
    calls: dict[str, Array] = {}
    for role in ("main", "halves"):
        held_out = predictions.held_out(role, "predict", named=False)
        # A user's loss may take predictions that are no labels.
        if held_out.classes is None or held_out.y_pred.ndim > 1:
            return losses
        calls[role] = held_out.y_pred[predictions.counted[role]] == held_out.classes[largest]
    return replace(losses, calls=calls, call_slope=_slope(losses, calls))


def _slope(losses: RowLosses, calls: dict[str, Array]) -> float:
    """Return β: what a row's loss gains with that call, by least squares and net of chance."""
    flips = _changes(losses, calls["main"], calls["halves"])
    changes = _changes(losses, losses.values, losses.by_role["halves"])
    weighted = flips
    if losses.weights is not None:
        weighted = flips * losses.weights[losses.layouts["main"].rows]
    if not (total := float(weighted @ flips)):
        return 0.0
    parts = weighted * changes / total
    slope = float(parts.sum())
    # If the true slope is 0, the square of this sum is on average the sum of the squares.
    return math.copysign(math.sqrt(max(slope**2 - float(parts @ parts), 0)), slope)


def _changes(losses: RowLosses, of_folds: Array, of_halves: Array) -> Floats:
    """Return, for each prediction of a fold model, the half model's value less its own."""
    by_row = np.zeros(losses.n_rows)
    by_row[losses.layouts["halves"].rows] = of_halves
    return np.asarray(by_row[losses.layouts["main"].rows] - of_folds)
