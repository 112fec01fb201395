"""Read one array of predictions, made elsewhere, as the responses that the losses need."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.checks import name_rows
from .._core.columns import any_in_row, as_array
from .._core.targets import Targets
from .._core.types import Array, Response, Responses
from .guards import check_shapes


def read_predictions(
    y_pred: Array, needed: Sequence[Response], targets: Targets, column_classes: Any
) -> Responses:
    """Return every needed response, deriving labels and scores from probabilities."""
    classes = targets.classes
    has_columns = classes is not None and y_pred.ndim == 2
    if list(needed) == ["predict"] and not has_columns:
        _check_labels(y_pred, targets)
        return {"predict": y_pred}
    if y_pred.dtype.kind not in "biuf" or ("predict" in needed and y_pred.dtype.kind != "f"):
        raise ValueError(
            "The loss or a metric needs probabilities or scores, and y_pred holds labels. "
            "Pass the output of predict_proba: labels are then derived from it."
        )
    y_pred = y_pred.astype(float, copy=False)
    needs_probabilities = list(needed) != ["score"]
    if needs_probabilities:
        _check_probabilities(y_pred, sums_to_one=has_columns)
    if classes is None:
        check_shapes({"predict": y_pred}, targets)
        return {"predict_proba": y_pred, "score": y_pred, "predict": y_pred > 0.5}

    if (y_pred.shape[1] if has_columns else 2) != len(classes):
        raise ValueError(
            f"y_pred needs one column for each of the {len(classes)} classes, "
            f"{classes.tolist()[:20]}; got shape {y_pred.shape}. If y_true lacks a class, name "
            "them all with classes=."
        )
    if has_columns and column_classes is not None:
        y_pred = y_pred[:, np.argsort(as_array(column_classes, "classes"))]
    if not has_columns:
        if not needs_probabilities:
            return {"score": y_pred if targets.positive else -y_pred}
        y_pred = np.column_stack([1 - y_pred, y_pred] if targets.positive else [y_pred, 1 - y_pred])
    found: Responses = {"predict_proba": y_pred, "score": y_pred}
    if len(classes) == 2 and "score" in needed:
        found["score"] = y_pred[:, 1] if targets.positive else -y_pred[:, 0]
    if "predict" in needed:
        found["predict"] = classes[y_pred.argmax(axis=1)]
    return found


def _check_labels(y_pred: Array, targets: Targets) -> None:
    check_shapes({"predict": y_pred}, targets)
    if targets.is_classification and y_pred.dtype.kind == "f" and (y_pred % 1 > 0).any():
        raise ValueError(
            "The loss needs predicted labels, and y_pred holds fractions. Pass labels, or the "
            "probabilities with one column for each class."
        )


def _check_probabilities(y_pred: Array, *, sums_to_one: bool) -> None:
    wrong = any_in_row(~((y_pred >= 0) & (y_pred <= 1)))
    if sums_to_one:
        wrong |= np.abs(y_pred.sum(axis=1) - 1) > 1e-3
    if wrong.any():
        raise ValueError(
            "The loss or a metric needs probabilities, between 0 and 1 and summing to 1 over the "
            f"classes, and y_pred does not hold such in {name_rows(np.flatnonzero(wrong))}."
        )
