"""Score some rows of a result on their own. Such a subgroup borrows the widening of all rows."""

import math
from dataclasses import replace

import numpy as np

from .._data.predictions import Predictions
from .._data.splits import positions_by
from .._support.quiet import UNDEFINED, quietly
from .._support.types import Ints
from ..losses._base import Undefined
from ..losses._metric import Metric
from .estimates import Settings
from .pooling import pooled_record
from .recording import Record, assemble
from .row_losses import RowLosses
from .scoring import loss_of, point_value, score
from .validity import why_undefined

# Heuristics: with fewer, a subgroup's interval takes up half of a proportion's range.
FEWEST_ROWS, FEWEST_TRIALS = 20, 10


def predictions_of(predictions: Predictions, members: Ints) -> Predictions:
    """Return the main predictions of some rows, given in rising order."""
    rows = predictions.main_rows
    starts, stops = (rows.searchsorted(members, side) for side in ("left", "right"))
    sizes = stops - starts
    # Each member's predictions are one run of the layout; this lists the runs end to end.
    picks = np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
    return predictions.select(picks)


def count_tested(predictions: Predictions) -> int:
    """Return the number of distinct rows of positive weight in a subgroup's predictions."""
    return len(np.unique(predictions.main_rows[predictions.counted["main"]]))


def subgroup_record(whole: Record, members: Ints, words: str, settings: Settings) -> Record:
    """Return the record of some rows, without the metrics that are undefined there.

    It raises `Undefined` if the risk is.
    """
    if whole.runs:
        each_run = [subgroup_record(run, members, words, settings) for run in whole.runs]
        return pooled_record(each_run, whole)
    everything = whole.scored
    for losses in everything:
        loss_of(losses.metric)
    predictions = predictions_of(whole.stored("A subgroup"), members)
    if (count := count_tested(predictions)) < 2:
        raise Undefined(f"An interval needs two tested rows, and it has {count}.")

    groups = predictions.targets.groups
    if groups is not None and not np.ptp(groups[predictions.counted_layouts["main"].rows]):
        predictions = replace(predictions, targets=replace(predictions.targets, groups=None))
    scored, reasons = [], {}
    for losses in everything:
        try:
            scored.append(score_subgroup(losses, predictions, settings))
        except UNDEFINED as error:
            reason = why_undefined(losses.metric, error)
            if losses is whole.loss:
                raise Undefined(reason) from error
            reasons[losses.metric.name] = reason
    with quietly():
        record = assemble(scored, predictions, settings, whole.context)
    context = replace(record.context, subgroup=words)
    if whole.context.n_periods is None:
        context = replace(context, n_periods=None, period_size=None)
    return replace(
        record,
        context=context,
        pos_label=whole.pos_label,
        undefined=reasons,
        whole=whole,
        members=members,
    )


def score_subgroup(whole: RowLosses, predictions: Predictions, settings: Settings) -> RowLosses:
    """Return a metric's losses on a subgroup's predictions, given those on all of them."""
    metric = whole.metric
    with quietly():
        if metric.traits.is_resampled and metric.traits.within_folds:
            losses = _in_defined_folds(metric, predictions, settings)
        else:
            losses = score(metric, predictions, settings)
    return replace(
        losses,
        whole=whole,
        planned=whole.planned,
        fallback_reason=whole.fallback_reason,
        row_order=whole.row_order,
    )


def _in_defined_folds(metric: Metric, predictions: Predictions, settings: Settings) -> RowLosses:
    """Score a mean over folds on those where it has a value; in others a class is missing."""
    folds = predictions.layouts["main"].folds
    if folds is None:
        return score(metric, predictions, settings)
    by_fold = positions_by(np.unique(folds, return_inverse=True)[1])
    kept = [picks for picks in by_fold if _is_defined(metric, predictions.select(picks))]
    if len(kept) == len(by_fold):
        return score(metric, predictions, settings)
    if 2 * len(kept) < len(by_fold):
        raise Undefined(
            f"It is taken within folds, and has a value in only {len(kept)} of {len(by_fold)}."
        )
    some = score(metric, predictions.select(np.sort(np.concatenate(kept))), settings)

    # The other rows have no influence, so these carry more each.
    layout, sample = predictions.counted_layouts["main"], some.sample
    weights = np.ones(some.n_rows) if some.weights is None else some.weights
    scale = weights[layout.tested].sum() / weights[some.layouts["main"].tested].sum()
    deviations = np.zeros(some.n_rows)
    deviations[some.layouts["main"].rows] = scale * (some.values - sample.mean)
    values = sample.mean + deviations[layout.rows]
    return replace(
        some,
        values=values,
        by_role={"main": values},
        layouts={"main": layout},
        skipped_folds=("a fold",) * (len(by_fold) - len(kept)),
    )


def _is_defined(metric: Metric, predictions: Predictions) -> bool:
    try:
        return bool(np.isfinite(point_value(metric, predictions)))
    except UNDEFINED:
        return False


def is_small(losses: RowLosses) -> bool:
    """Return whether a figure rests on too few rows, or of a rate's own cases, to say much."""
    trials = math.inf if losses.trials is None else losses.trials
    return losses.n_samples < FEWEST_ROWS or trials < FEWEST_TRIALS
