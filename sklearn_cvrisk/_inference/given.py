"""Read one array of predictions, made elsewhere, as the responses that the metrics need."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._core.checks import name_rows
from .._core.columns import any_in_row, as_array, ranking_score
from .._core.held_out import HeldOut
from .._core.quiet import quietly
from .._core.splits import whole_layout
from .._core.targets import Targets
from .._core.types import Array, Response, Responses
from .._scorers.loss import ScorerLoss
from .._scorers.parts import Parts
from ..losses._base import is_for_classes, row_values
from ..losses._metric import Metric, targets_for
from .guards import check_shapes


def with_given_numbers(metric: Metric, y_pred: Array, targets: Targets) -> Metric:
    """Let a loss of numbers read `y_pred` as it was given, though others get labels from it."""
    loss = metric.loss
    if loss is None or is_for_classes(loss) or not targets.is_classification:
        return metric
    if y_pred.shape != targets.y.shape or y_pred.dtype.kind != "f":
        return metric
    is_of_numbers = isinstance(loss, ScorerLoss) and Parts.of(loss.scorer).is_of_numbers
    if metric.traits.needs is None and not is_of_numbers:
        if not targets.is_inferred:
            return metric
        # A user's function is one of labels if it fails on fractions, or ignores them.
        try:
            with quietly():
                given, other = (
                    row_values(loss, HeldOut(each, targets_for(loss, targets), whole_layout()))
                    for each in (y_pred, np.where(y_pred % 1, 1 - y_pred, y_pred))
                )
        except Exception:
            return metric
        if np.array_equal(given, other):
            return metric
    return replace(metric, response="number")


def read_predictions(
    y_pred: Array, needed: Sequence[Response], targets: Targets, column_classes: Any = None
) -> Responses:
    """Return every needed response, and any other that can be derived from `y_pred`."""
    if not targets.is_classification:
        return {"predict": y_pred}
    rest = [response for response in needed if response != "number"]
    found: Responses = {"number": y_pred} if "number" in needed else {}
    has_columns = targets.classes is not None and y_pred.ndim == 2
    if rest == ["predict"] and not has_columns and not _has_fractions(y_pred):
        return found | {"predict": y_pred}
    if rest == ["predict"] and not has_columns:
        check_shapes(y_pred, targets)
        raise ValueError(
            "The loss needs predicted labels, and y_pred holds fractions. Pass labels, or the "
            "probabilities with one column for each class."
        )
    if not rest:
        return found
    if holds_labels(y_pred, targets) or ("predict" in rest and y_pred.dtype.kind != "f"):
        raise ValueError(
            "The loss or a metric needs probabilities or scores, and y_pred holds labels, which "
            "describe one threshold only. Pass the output of predict_proba or decision_function: "
            "labels are derived from probabilities. If these are the scores, pass them as floats."
        )
    # Log loss clips at the precision of the probabilities' own type, as in scikit-learn.
    y_pred = y_pred if y_pred.dtype.kind == "f" else y_pred.astype(float)
    wrong = _not_probabilities(y_pred, sums_to_one=has_columns)
    if wrong.any() and {"predict", "predict_proba"} & set(rest):
        raise ValueError(
            "The loss or a metric needs probabilities, between 0 and 1 and summing to 1 over the "
            f"classes, and y_pred does not hold such in {name_rows(np.flatnonzero(wrong))}."
        )
    return found | _from_scores(y_pred, targets, column_classes, not wrong.any())


def holds_labels(values: Array, targets: Targets) -> bool:
    """Return whether values are labels, or yes and no. Floats are scores, and so are points."""
    if values.dtype.kind not in "biu":
        return values.dtype.kind != "f"
    classes = np.unique(targets.y) if targets.classes is None else targets.classes
    found = set(np.unique(values).tolist())
    return found <= {0, 1} or (
        values.shape[1:] == targets.y.shape[1:] and found <= {*classes.tolist()}
    )


def lone_class(targets: Targets) -> int:
    """Return which of two classes a lone column of scores belongs to."""
    return 0 if targets.is_positive_named and targets.positive == 0 else 1


def _from_scores(
    y_pred: Array, targets: Targets, column_classes: Any, are_probabilities: bool
) -> Responses:
    classes = targets.classes
    if classes is None:
        check_shapes(y_pred, targets)
        score, chances, labels = y_pred, y_pred, y_pred > 0.5
    else:
        if (y_pred.shape[1] if y_pred.ndim == 2 else 2) != len(classes):
            raise ValueError(
                f"y_pred needs one column for each of the {len(classes)} classes, "
                f"{classes.tolist()[:20]}; got shape {y_pred.shape}. If y_true lacks a class, name "
                "them all with classes=."
            )
        if y_pred.ndim == 1:
            step = 1 if lone_class(targets) else -1
            score, chances = step * y_pred, np.column_stack([1 - y_pred, y_pred][::step])
        else:
            chances = y_pred
            if column_classes is not None:
                chances = y_pred[:, np.argsort(as_array(column_classes, "classes"))]
            score = ranking_score(chances, targets.positive)
        labels = classes[chances.argmax(axis=1)]
    found: Responses = {"score": score, "decision_function": score}
    return found | {"predict_proba": chances, "predict": labels} if are_probabilities else found


def _has_fractions(y_pred: Array) -> bool:
    return y_pred.dtype.kind == "f" and bool((y_pred % 1 > 0).any())


def _not_probabilities(y_pred: Array, *, sums_to_one: bool) -> Array:
    wrong = any_in_row(~((y_pred >= 0) & (y_pred <= 1)))
    return wrong | (np.abs(y_pred.sum(axis=1) - 1) > 1e-3) if sums_to_one else wrong
