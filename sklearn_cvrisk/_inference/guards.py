"""Refuse predictions and losses that would give a wrong number, and say what has no value."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._core.checks import name_rows
from .._core.columns import any_in_row
from .._core.diagnostic import Diagnostic
from .._core.predictions import Predictions
from .._core.splits import Layout
from .._core.targets import Targets
from .._core.types import Array, Bounds, Floats
from ..losses._base import Undefined
from ..losses._metric import Metric
from .fold_classes import check_classes_in_folds

# Beyond this a loss's square, and so its variance, overflows.
_LARGEST_LOSS = 1e150


class NotFinite(ValueError):
    """A prediction or a loss is NaN or infinite."""


def check_shapes(y_pred: Array, targets: Targets) -> None:
    """Refuse predicted values that would broadcast against y, or can't equal its labels."""
    y = targets.y
    if y_pred.shape[1:] != y.shape[1:]:
        raise ValueError(
            f"The predictions have shape {y_pred.shape}, which does not match y's {y.shape}."
        )
    if (y.dtype.kind in "US") != (y_pred.dtype.kind in "US"):
        raise TypeError(
            f"y holds values like {y.flat[0].item()!r} and the predictions ones like "
            f"{y_pred.flat[0].item()!r}. They must both be strings, or both be numbers."
        )


def check_splits(
    predictions: Predictions, metrics: Sequence[Metric], groups: Any = None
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
    slack = 1e-9 * (1 + abs(risk))
    if not bounds[0] - slack <= risk <= bounds[1] + slack:
        raise ValueError(f"The mean of the loss {name} is {risk:g}, outside its bounds {bounds}.")


def why_undefined(metric: Metric, error: Exception) -> str:
    """Return why a metric has no value: our own reason, or the first sentence of another's."""
    text = str(error) if isinstance(error, Undefined) else str(error).partition(". ")[0]
    reason = text.rstrip(".") or type(error).__name__
    return f"The {metric.measure.words} is undefined here. {reason}."


def undefined_metrics(
    reasons: Mapping[str, str], n_samples: int, remedy: str = "Test more rows"
) -> Diagnostic:
    """Return the diagnostic for the metrics that are left out, given each one's reason."""
    return Diagnostic(
        code="undefined_metric",
        cause=" ".join(reasons.values()),
        remedy=f"Left out: {', '.join(reasons)}. {remedy}, or read the other measures.",
        numbers={"n_metrics": len(reasons), "n_samples": n_samples},
    )


def _not_finite(what: str, bad: Array, layout: Layout) -> NotFinite:
    return NotFinite(
        f"{what} is not finite (NaN or infinite) in {name_rows(layout.positions(bad))}. "
        "No row is dropped silently: mend the model or the data, or choose another loss."
    )
