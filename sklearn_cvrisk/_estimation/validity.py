"""Where a metric has a value: refuse predictions and folds that would give a wrong number."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._data.columns import any_in_row, as_label, flattened, is_text
from .._data.predictions import Predictions
from .._data.splits import Layout, folds_in_time
from .._data.targets import Targets
from .._scorers.scorer_loss import ScorerLoss
from .._support.checks import name_rows
from .._support.types import Array, Bounds, Floats, Ints, Rows
from ..losses._base import Undefined
from ..losses._metric import Metric
from ..losses._regression import NumericLoss

# The most groups that a message names.
_MOST_NAMED = 5

# Beyond this a loss's square, and so its variance, overflows.
_LARGEST_LOSS = 1e150


def check_classes_in_folds(
    metric: Metric, predictions: Predictions, groups: Rows | None
) -> dict[int, str]:
    """Refuse folds in which a metric is undefined, and return the names of those to skip."""
    if not metric.traits.within_folds or predictions.targets.classes is None:
        return {}
    skipped, main = _folds_to_skip(metric, predictions), predictions.counted_layouts["main"]
    kept = _with_full_extra_folds(_without(skipped, predictions))
    for role, layout in kept.counted_layouts.items():
        _check_every_class(metric.name, role, layout, kept.targets, groups)
    return {fold: _name_of(fold, "main", main, groups) for fold in skipped}


def without_skipped_folds(
    metric: Metric, predictions: Predictions
) -> tuple[Predictions, list[str]]:
    """Return the predictions with no weight on sites or periods that lack a class, and those."""
    if metric.traits.within_folds and predictions.targets.classes is not None:
        predictions = _with_full_extra_folds(predictions)
    skipped = _folds_to_skip(metric, predictions)
    names = [predictions.fold_names.get(fold, f"fold {fold}") for fold in skipped]
    if (time := predictions.targets.time) is not None:
        names = [_name_of_period(fold, predictions.layouts["main"], time) for fold in skipped]
    return _without(skipped, predictions), names


def _folds_to_skip(metric: Metric, predictions: Predictions) -> list[int]:
    """Return the periods or folds of groups that lack a class, provided that most folds remain."""
    targets = predictions.targets
    if not metric.traits.within_folds or targets.classes is None or predictions.is_subgroup:
        return []
    layout = predictions.counted_layouts["main"]
    if (targets.groups is None and targets.time is None) or layout.repeats is not None:
        return []
    counts = _class_counts(layout, targets)
    is_full = counts.all(axis=1)
    lacking = np.flatnonzero(counts.any(axis=1) & ~is_full)
    return lacking.tolist() if np.count_nonzero(is_full) > len(lacking) else []


def _without(folds: list[int], predictions: Predictions) -> Predictions:
    if not folds:
        return predictions
    targets, layout = predictions.targets, predictions.layouts["main"]
    weights = np.ones(len(targets)) if targets.weights is None else targets.weights.copy()
    weights[predictions.main_rows[np.isin(np.asarray(layout.folds), folds)]] = 0
    return replace(predictions, targets=replace(targets, weights=weights))


def _with_full_extra_folds(predictions: Predictions) -> Predictions:
    """Leave out a widening's folds that lack a class, where some others have them all.

    Stratifying those splits instead would hide the variation in class shares from other metrics.
    """
    layouts, responses = dict(predictions.layouts), dict(predictions.responses)
    for role in layouts.keys() - {"main"}:
        counts = _class_counts(predictions.counted_layouts[role], predictions.targets)
        is_full = np.asarray(counts.all(axis=1))
        if is_full.any() and not is_full.all():
            kept = is_full[np.asarray(layouts[role].folds)]
            layouts[role] = layouts[role].select(kept)
            if role in responses:
                responses[role] = {name: each[kept] for name, each in responses[role].items()}
    return replace(predictions, layouts=layouts, responses=responses)


def _class_counts(layout: Layout, targets: Targets) -> Ints:
    """Return the number of predictions by fold and true class."""
    assert targets.classes is not None and targets.codes is not None
    cells, n_classes = targets.codes[layout.rows].astype(np.intp), len(targets.classes)
    if layout.folds is not None:  # number the table's cells row by row
        cells += layout.folds.astype(np.intp) * n_classes
    return np.bincount(cells, minlength=layout.n_folds * n_classes).reshape(-1, n_classes)


def _name_of(fold: int, role: str, layout: Layout, groups: Rows | None) -> str:
    if groups is None or layout.folds is None:
        return f"fold {fold} of the {role} splits"
    labels = np.asarray(flattened(groups), dtype=object)[layout.positions(layout.folds == fold)]
    names = list(dict.fromkeys(map(str, labels)))
    return (
        f"the fold of {'group' if len(names) == 1 else 'groups'} {', '.join(names[:_MOST_NAMED])}"
    )


def _name_of_period(fold: int, layout: Layout, time: Ints) -> str:
    in_order = list(dict.fromkeys(folds_in_time(layout, time)[1].tolist()))
    return f"period {in_order.index(fold) + 1} of the {len(in_order)} tested"


def _check_every_class(
    name: str, role: str, layout: Layout, targets: Targets, groups: Rows | None
) -> None:
    """Refuse folds in which a metric that compares classes is undefined."""
    classes, counts = targets.classes, _class_counts(layout, targets)
    assert classes is not None and targets.codes is not None
    lacking = (counts == 0) & counts.any(axis=1, keepdims=True)
    if len(classes) > 1 and not lacking.any():
        return
    fold, code = np.argwhere(lacking)[0] if lacking.any() else (0, 0)
    label = as_label(classes[code])
    if len(classes) == 1 or (role == "main" and not counts[:, code].any()):
        lacks = f"have only the class {label!r}" if len(classes) == 1 else f"lack {label!r}"
        raise ValueError(
            f"{name} compares rows of different classes, and every fold lacks a class: the tested "
            f"rows {lacks}. Test rows of every class, or use a measure of single rows, such as "
            "brier."
        )
    where = _name_of(int(fold), role, layout, groups)
    n_counted = len(targets) if targets.weights is None else np.count_nonzero(targets.weights)
    if role != "main":
        remedy = 'That fold is the widening\'s: use widening="auto".'
    elif targets.time is not None:
        where = _name_of_period(int(fold), layout, targets.time)
        remedy = "Use fewer and longer periods, or a measure of single rows, such as brier."
    elif not isinstance(layout.rows, slice) and len(np.asarray(layout.tested)) < n_counted:
        remedy = "Use fewer and larger test sets, or a measure of single rows, such as brier."
    elif groups is not None:
        remedy = (
            "Put several groups in each fold: an integer cv deals them so that each fold has "
            "every class, if two groups or more have it. Or use a measure of single rows, such "
            "as brier."
        )
    elif targets.groups is not None:
        remedy = (
            "Copies of a row share a fold, and that class has too few distinct rows. Collect "
            "more, or use a measure of single rows, such as brier."
        )
    else:
        most = int(np.bincount(targets.codes[layout.tested], minlength=len(classes)).min())
        n_folds = min(most, 10)
        remedy = "Leave-one-out and one-class folds can't give it: "
        if most < 2:
            remedy += "a class has one row, so use a measure of single rows, such as brier."
        elif n_folds < layout.n_folds:
            remedy += f"use fewer, stratified folds, such as cv={n_folds}."
        else:  # that number may be the very cv in use, as it stratifies only for a classifier
            remedy += (
                f"stratify the folds, as StratifiedKFold({layout.n_folds}, shuffle=True) does."
            )
    raise ValueError(
        f"{name} compares rows of different classes within each fold, because scores from "
        f"different models can't be pooled, and {where} lacks a class ({label!r}). {remedy}"
    )


class NotFinite(ValueError):
    """A prediction or a loss is NaN or infinite."""


def check_shapes(y_pred: Array, targets: Targets) -> None:
    """Refuse predicted values that would broadcast against y, or can't equal its labels."""
    y = targets.y
    if y_pred.shape[1:] != y.shape[1:]:
        raise ValueError(
            f"The predictions have shape {y_pred.shape}, which does not match y's {y.shape}."
        )
    if is_text(y) != is_text(y_pred):
        raise TypeError(
            f"y holds values like {y.item(0)!r} and the predictions ones like "
            f"{y_pred.item(0)!r}. They must both be strings, or both be numbers."
        )


def check_splits(
    predictions: Predictions, metrics: Sequence[Metric], groups: Rows | None = None
) -> dict[int, str]:
    """Refuse splits on which a metric has no interval. It needs no response, and so no fit.

    `groups` are the user's own labels. The folds that a metric will skip are returned, by them.
    """
    targets, layouts = predictions.targets, predictions.counted_layouts
    tested = layouts["main"].tested
    if not isinstance(tested, slice) and len(tested) < 2:
        raise ValueError(f"An interval needs two tested rows; got n_samples={len(tested)}.")
    if targets.groups is not None and not np.ptp(targets.groups[tested]):
        raise ValueError("An interval needs at least two tested groups; got one.")
    skipped: dict[int, str] = {}
    for metric in metrics:
        if isinstance(metric.loss, NumericLoss):
            metric.loss._check_tested(targets.y, np.arange(len(targets))[tested])
        elif isinstance(metric.loss, ScorerLoss):
            metric.loss.check_tested(targets, np.arange(len(targets))[tested])
        skipped |= check_classes_in_folds(metric, predictions, groups)
    return skipped


def check_folds_known(metrics: Sequence[Metric]) -> None:
    """Refuse a metric that needs the folds, where several models predicted in unknown ones."""
    if within := [metric.name for metric in metrics if metric.traits.within_folds]:
        raise ValueError(
            f"{within[0]} needs folds=, the fold of each row. Scores from different models are not "
            "comparable, so pooling them would give a biased value."
        )


def check_predictions(y_pred: Array, layout: Layout) -> None:
    """Refuse predictions that are not finite."""
    if y_pred.dtype.kind == "f" and not np.isfinite(y_pred).all():
        raise _not_finite("The prediction", any_in_row(~np.isfinite(y_pred)), layout)


def check_losses(name: str, values: Floats, layout: Layout) -> None:
    """Refuse losses that have no finite variance."""
    low, high = float(values.min()), float(values.max())
    if not math.isfinite(high - low):
        bad = np.isinf(values) if np.isinf(values).any() else np.isnan(values)
        raise _not_finite(f"The loss {name}", bad, layout)
    if max(-low, high) > _LARGEST_LOSS:
        raise _not_finite(f"The square of the loss {name}", np.abs(values) > _LARGEST_LOSS, layout)


def check_range(name: str, risk: float, bounds: Bounds) -> None:
    """Refuse a user's loss that breaks its own range, to which it would be clipped."""
    slack = 1e-9 * (1 + abs(risk))  # for rounding in the mean
    if not bounds[0] - slack <= risk <= bounds[1] + slack:
        raise ValueError(f"The mean of the loss {name} is {risk:g}, outside its bounds {bounds}.")


def why_failed(error: Exception, step: str) -> str:
    """Return what a result may say of an error in some step, such as "Scoring it".

    Another's text may quote a cell of the data or a credential, and ours may name rows. So only
    the reasons that a measure is undefined are kept.
    """
    if isinstance(error, Undefined):
        return str(error).rstrip(".") + "."
    if isinstance(error, NotFinite):
        return "A prediction or a loss is not finite (NaN or infinite)."
    return f"{step} raised {type(error).__name__}."


def why_undefined(metric: Metric, error: Exception) -> str:
    """Return why a metric has no value."""
    return f"The {metric.measure.words} is undefined here. {why_failed(error, 'Computing it')}"


def _not_finite(what: str, bad: Array, layout: Layout) -> NotFinite:
    return NotFinite(
        f"{what} is not finite (NaN or infinite) in {name_rows(layout.positions(bad))}. "
        "No row is dropped silently: mend the model or the data, or choose another loss."
    )
