"""Each split's own scores, as `cross_validate` lists them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core.checks import MAX_FITS
from .._core.periods import pieces
from .._core.predictions import Predictions
from .._core.quiet import UNDEFINED, quietly
from .._core.splits import Splits, index_pairs, whole_layout
from .._core.types import Floats, Ints, Responses
from ..losses._metric import Metric
from .row_losses import RowLosses
from .scoring import point_value


def held_out_scores(metric: Metric, losses: RowLosses | None, predictions: Predictions) -> Floats:
    """Return a metric on each split's test rows, in its own units; NaN where it is undefined."""
    layout = predictions.layouts["main"]
    assert layout.folds is not None
    if losses is not None and metric.traits.is_row_mean:
        folds = losses.fold_losses()["main"]
        means = np.where(folds.weights > 0, folds.means, np.nan).ravel()
        return means if metric.top is None else metric.top - means
    if layout.n_folds > MAX_FITS:  # leave-one-out in closed form: a single row has no such score
        return np.full(layout.n_folds, np.nan)
    return np.array([_value(metric, predictions.select(picks)) for picks in pieces(layout.folds)])


def training_scores(
    metric: Metric, predictions: Predictions, main: Sequence[Splits], responses: Sequence[Responses]
) -> Floats:
    """Return a metric on each split's training rows, given their responses in row order."""
    trained = (np.sort(train) for train, _ in index_pairs(main))
    return np.array(
        [score_of(metric, predictions, *each) for each in zip(trained, responses, strict=True)]
    )


def score_of(metric: Metric, predictions: Predictions, rows: Ints, responses: Responses) -> float:
    """Return a metric on one model's responses for some rows, in its own units, or NaN."""
    order = np.argsort(rows, kind="stable")
    alone = replace(
        predictions,
        layouts={"main": whole_layout(rows[order])},
        responses={"main": {name: values[order] for name, values in responses.items()}},
        is_subgroup=True,
    )
    return _value(metric, alone)


def _value(metric: Metric, predictions: Predictions) -> float:
    try:
        with quietly():
            return metric.reported(point_value(metric, predictions))
    except UNDEFINED:
        return math.nan
