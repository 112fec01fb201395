"""Evaluate a metric on held-out predictions: row by row, or for each split."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._data.predictions import HeldOut, Predictions
from .._data.splits import Splits, index_pairs, positions_by, whole_layout
from .._scorers.scorer_loss import ScorerLoss
from .._support.checks import MAX_FITS
from .._support.quiet import UNDEFINED, quietly
from .._support.types import Floats, Ints, Responses
from .._support.workers import Workers
from ..losses._base import Loss, row_values
from ..losses._labels import CostMatrix, OneMinusAccuracy, ZeroOne
from ..losses._metric import Metric, is_users_code, targets_for
from ..losses._probabilities import Brier
from ..losses._regression import AbsoluteError, OneMinusR2, RootMeanSquaredError, SquaredError
from ..widenings._table import HALVES, is_auto
from .calls import find_calls
from .estimates import Settings
from .resampling import Resampler
from .row_losses import RowLosses
from .validity import (
    check_losses,
    check_predictions,
    check_range,
    check_shapes,
    without_skipped_folds,
)

_NOT_KEPT = (
    "The widening's models did not keep what this measure needs, as with many classes. Name it "
    "when you fit."
)
# Half as many trees raise these by as much again as the lack of trees did. A few trees can give a
# probability of 0, so that fails for the log loss; for others it has not been measured.
_CORRECTABLE = (
    *(SquaredError, RootMeanSquaredError, OneMinusR2, AbsoluteError),
    *(ZeroOne, OneMinusAccuracy, Brier),
)


def check_out_of_bag(metric: Metric) -> None:
    """Refuse a measure that can't be corrected for the few trees that predict each row."""
    if metric.traits.is_of_ranks:
        # The cause is that of pooling leave-one-out's scores, and more trees make it worse.
        raise ValueError(
            f"The {metric.measure.words} ranks rows against each other, and out of bag each row "
            "has trees of its own, which lean against its class. That can't be corrected. "
            "Use cv=10."
        )
    if type(metric.loss) not in _CORRECTABLE:
        raise ValueError(
            "Out-of-bag rows are predicted by only some of the trees, and the "
            f"{metric.measure.words} can't be corrected for that. Use cv=10; or squared or "
            "absolute error, R², accuracy or the Brier score."
        )


def score(
    metric: Metric, predictions: Predictions, settings: Settings, workers: Workers | None = None
) -> RowLosses:
    """Return a metric's losses on the predictions that count."""
    return score_every_row(metric, predictions, settings, workers)[0]


def score_every_row(
    metric: Metric, predictions: Predictions, settings: Settings, workers: Workers | None = None
) -> tuple[RowLosses, Floats]:
    """Return a metric's losses, and its values on all main predictions, whatever their weight."""
    if predictions.tree_sets is not None:
        check_out_of_bag(metric)
    predictions, skipped = without_skipped_folds(metric, predictions)
    predictions = _with_query_weights(metric, predictions)
    asked, metric = metric, _adapted(metric, predictions)
    loss, counted = loss_of(metric), predictions.counted
    held_out = _held_out(metric, predictions, "main")
    resampler = _resampler(metric, predictions, settings.interval.is_for_time_order, workers)
    all_values, shifted = _evaluate(metric, held_out, predictions, "main", resampler)
    values = all_values[counted["main"]]
    by_role = {"main": values if shifted is None else shifted}
    planned, reason = predictions.planned, predictions.fallback_reason
    for role in predictions.responses.keys() - {"main"}:
        is_kept = set(metric.responses) <= predictions.responses[role].keys()
        try:
            if not is_kept:
                raise ValueError(_NOT_KEPT)
            extra = _held_out(metric, predictions, role)
            plain, shifted = _evaluate(metric, extra, predictions, role, resampler)
        except Exception:
            widening = settings.widening
            if widening and widening.needs_fits and not is_auto(widening):
                raise
            planned, reason = None, _NOT_KEPT
            if is_kept:
                reason = f"The models fitted on the halves give no finite {metric.name}."
        else:
            by_role[role] = plain[counted[role]] if shifted is None else shifted
    trials = None
    if metric.traits.is_proportion:
        trials = loss.count_trials(held_out, float(held_out.weights[counted["main"]] @ values))
    has_halves = planned == HALVES and "halves" in by_role
    targets = predictions.targets
    losses = RowLosses(
        metric=asked,
        values=values,
        by_role=by_role,
        trials=trials,
        calls=find_calls(metric, predictions, by_role) if has_halves else None,
        layouts={
            role: each for role, each in predictions.counted_layouts.items() if role in by_role
        },
        n_rows=len(targets),
        weights=targets.weights,
        groups=targets.groups,
        training_share=predictions.training_share,
        planned=planned,
        fallback_reason=reason,
        diagnostics=tuple(loss.find_doubts(held_out)),
        skipped_folds=tuple(skipped),
        time=targets.time,
        is_backtest=predictions.is_backtest,
        is_saturated=predictions.is_saturated,
        is_given=predictions.given is not None,
    )
    return losses, all_values


def point_value(metric: Metric, predictions: Predictions) -> float:
    """Return a metric on the main splits, as a loss, with no standard error."""
    predictions = _with_query_weights(metric, without_skipped_folds(metric, predictions)[0])
    metric = _adapted(metric, predictions)
    if (resampler := _resampler(metric, predictions)) is not None:
        return resampler.point_value()
    held_out, counted = _held_out(metric, predictions, "main"), predictions.counted["main"]
    values = _row_values(metric, held_out, predictions, "main")
    return float(held_out.weights[counted] @ values[counted])


def _with_query_weights(metric: Metric, predictions: Predictions) -> Predictions:
    """For a mean over queries, share each query's weight between its rows."""
    targets = predictions.targets
    if not metric.traits.is_of_queries or targets.groups is None:
        return predictions
    sizes = np.bincount(targets.groups)[targets.groups]
    weights = (1.0 if targets.weights is None else targets.weights) / sizes
    return replace(predictions, targets=replace(targets, weights=weights / weights.max()))


def _row_values(metric: Metric, held_out: HeldOut, predictions: Predictions, role: str) -> Floats:
    """Return the loss of each prediction; if out of bag, less what its lack of trees costs."""
    values, sets = row_values(loss_of(metric), held_out), predictions.tree_sets
    if sets is None or role != "main":
        return values
    first, second = (
        row_values(loss_of(metric), replace(held_out, y_pred=each[metric.response]))
        for each in sets.halves
    )
    cost_of_halving = (first + second) / 2 - values
    return values - cost_of_halving * sets.lacking


def _adapted(metric: Metric, predictions: Predictions) -> Metric:
    """Return the metric with the loss that suits a subgroup, if these predictions are one."""
    if not predictions.is_subgroup:
        return metric
    return replace(metric, loss=loss_of(metric).in_subgroup(_held_out(metric, predictions, "main")))


def _resampler(
    metric: Metric,
    predictions: Predictions,
    in_time_order: bool = False,
    workers: Workers | None = None,
) -> Resampler | None:
    loss = metric.loss
    if not isinstance(loss, ScorerLoss):
        return None
    targets = targets_for(loss, predictions.targets)
    return Resampler(metric, loss, predictions, targets, in_time_order, workers or Workers())


def loss_of(metric: Metric) -> Loss:
    """Return what computes a metric, or say that it was lost."""
    if metric.loss is None:
        given = "scorer" if metric.traits.is_resampled else "loss"
        raise ValueError(
            f"The {given} behind {metric.name} was not pickled with this result, or can't be "
            f"imported here, so it can't be evaluated again. Pass the {given} just as you first "
            f"gave it, as in result.reevaluate(metrics={{{metric.name!r}: {given}}}). A function "
            "that is defined in a module, and is given no credential, is pickled."
        )
    return metric.loss


def _held_out(metric: Metric, predictions: Predictions, role: str) -> HeldOut:
    """Return what a metric's loss sees, having checked it."""
    loss = loss_of(metric)
    named = is_users_code(loss) or isinstance(loss, CostMatrix)
    held_out = predictions.held_out(
        role, metric.response, targets_for(loss, predictions.targets), named=named
    )
    y_pred, targets = held_out.y_pred, held_out.targets
    # A user's loss may take predictions that don't look like y, such as survival risks.
    is_like_y = metric.traits.needs is not None or targets.classes is not None
    if metric.response == "predict" and is_like_y and not metric.traits.is_resampled:
        check_shapes(y_pred, targets)
    check_predictions(y_pred[predictions.counted[role]], predictions.counted_layouts[role])
    return held_out


def _evaluate(
    metric: Metric,
    held_out: HeldOut,
    predictions: Predictions,
    role: str,
    resampler: Resampler | None,
) -> tuple[Floats, Floats | None]:
    """Return all the values, and the counted ones with each fold's own mean, if that differs."""
    loss, counted = loss_of(metric), predictions.counted[role]
    if resampler is not None:
        all_values = np.full(len(held_out.y_pred), np.nan)
        all_values[counted], shifted = resampler.values(role)
        return all_values, shifted
    all_values = _row_values(metric, held_out, predictions, role)
    values = all_values[counted]
    check_losses(metric.name, values, predictions.counted_layouts[role])
    if metric.traits.needs is None:
        check_range(metric.name, float(held_out.weights[counted] @ values), metric.bounds)
    shifts = loss.fold_shifts(held_out)
    return all_values, None if shifts is None else values + shifts[counted]


def held_out_scores(metric: Metric, losses: RowLosses | None, predictions: Predictions) -> Floats:
    """Return a metric on each split's test rows, in its own units; NaN where it is undefined."""
    layout = predictions.layouts["main"]
    assert layout.folds is not None
    if losses is not None and metric.traits.is_row_mean:
        folds = losses.evidence.losses["main"]
        means = np.where(folds.weights > 0, folds.means, np.nan).ravel()
        return metric.reported(means)
    if layout.n_folds > MAX_FITS:  # leave-one-out in closed form: a single row has no such score
        return np.full(layout.n_folds, np.nan)
    return np.array(
        [_value(metric, predictions.select(picks)) for picks in positions_by(layout.folds)]
    )


def training_scores(
    metric: Metric, predictions: Predictions, main: Sequence[Splits], responses: Sequence[Responses]
) -> Floats:
    """Return a metric on each split's training rows, given their responses in row order."""
    trained = (np.sort(train) for train, _ in index_pairs(main))
    return np.array(
        [value_on_rows(metric, predictions, *each) for each in zip(trained, responses, strict=True)]
    )


def value_on_rows(
    metric: Metric, predictions: Predictions, rows: Ints, responses: Responses
) -> float:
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
