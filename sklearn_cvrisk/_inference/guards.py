"""Refuse predictions and losses that would give a wrong number."""

import math

import numpy as np

from .._core.checks import name_rows
from .._core.columns import any_in_row
from .._core.splits import Layout
from .._core.targets import Targets
from .._core.types import Array, Bounds, Floats, Responses

# Beyond this a loss's square, and so its variance, overflows.
_LARGEST_LOSS = 1e150


class NotFinite(ValueError):
    """A prediction or a loss is NaN or infinite."""


def check_shapes(predictions: Responses, targets: Targets) -> None:
    """Refuse predicted values that would broadcast against y, or can't equal its labels."""
    if (y_pred := predictions.get("predict")) is None:
        return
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


def check_every_class(name: str, role: str, layout: Layout, targets: Targets) -> None:
    """Refuse folds in which a metric that compares classes is undefined."""
    classes, codes = targets.classes, targets.codes
    assert classes is not None and codes is not None
    cells = codes[layout.rows].astype(np.intp)
    if layout.folds is not None:
        cells += layout.folds.astype(np.intp) * len(classes)
    counts = np.bincount(cells, minlength=layout.n_folds * len(classes)).reshape(-1, len(classes))
    lacking = (counts == 0) & counts.any(axis=1, keepdims=True)
    if len(classes) < 2 or lacking.any():
        fold, code = np.argwhere(lacking)[0] if lacking.any() else (0, 0)
        raise ValueError(
            f"{name} compares rows of different classes within each fold, because scores from "
            f"different models can't be pooled, and fold {fold} of the {role} splits lacks a class "
            f"({classes[code].item()!r}). Leave-one-out and one-class folds can't give it: "
            "use fewer, stratified folds, such as an integer cv."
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


def _not_finite(what: str, bad: Array, layout: Layout) -> NotFinite:
    return NotFinite(
        f"{what} is not finite (NaN or infinite) in {name_rows(layout.positions(bad))}. "
        "No row is dropped silently: mend the model or the data, or choose another loss."
    )
