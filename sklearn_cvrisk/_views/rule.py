"""A baseline of the user's own: one prediction a row, from a rule that needed no training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._core.alignment import check_against
from .._core.checks import name_rows
from .._core.columns import any_in_row, as_array, find_labels, is_missing
from .._core.predictions import Predictions
from .._core.targets import Targets
from .._core.types import Array, Responses
from .._inference.class_columns import check_columns, classes_of_columns
from .._inference.given import holds_labels, read_predictions
from .._inference.recording import Record
from ..losses._metric import Metric
from ..losses._net_benefit import NetBenefit
from .breakdown import has_own_rows_only


def read_rule(baseline: Any, record: Record) -> Array:
    """Return the rule's answer to each main prediction. Rows that don't count may have none."""
    predictions = (record.whole or record).stored("baseline=")
    targets = predictions.targets
    given = baseline.toarray() if sparse.issparse(baseline) else baseline
    given = np.asarray(given, dtype=object if isinstance(given, list | tuple) else None)
    if given.ndim not in (1, 2):
        raise TypeError(
            f"baseline must hold one prediction for each row; got {baseline!r:.60}. For a "
            "model that needs training, use compare."
        )
    check_against(targets.index_digests, baseline=baseline)
    places = np.arange(len(targets))
    if has_own_rows_only(record, len(given), "baseline"):
        places[record.members] = np.arange(len(given))

    rows = places[record.loss.layouts["main"].tested]
    if given.dtype.kind == "O":
        missing = np.vectorize(is_missing, otypes=[bool])(given[rows])
    else:
        missing = ~np.isfinite(given[rows]) if given.dtype.kind in "fmM" else np.zeros(len(rows))
    if missing.any():
        raise ValueError(
            "baseline is missing (NaN) or infinite in the tested "
            f"{name_rows(rows[any_in_row(missing)])}. Fill in those rows, or start the test "
            "periods later."
        )
    # Every other row borrows an answer, which is never shown.
    sources = np.full(len(targets), rows[0])
    sources[record.loss.layouts["main"].tested] = rows
    rule = as_array(given[sources[predictions.main_rows]], "baseline")
    if targets.classes is None:
        return rule
    named = classes_of_columns(baseline, targets.y, None) if rule.ndim == 2 else None
    if named is not None:
        return rule[:, np.argsort(as_array(named, "classes"))]
    if _are_labels(rule, targets):
        return rule
    if holds_labels(rule, targets):
        return _from_yes_and_no(rule, targets)
    assert targets.codes is not None
    tested = replace(targets, codes=targets.codes[predictions.main_rows])
    check_columns(baseline, rule, tested, "baseline", has_classes=False)
    return rule


def _from_yes_and_no(rule: Array, targets: Targets) -> Array:
    """Return the classes that a rule calls with True and False, or with 1 and 0."""
    classes, positive = targets.classes, targets.positive
    assert classes is not None and positive is not None
    if rule.dtype.kind not in "biu":
        return rule
    if rule.shape[1:] == (len(classes),) and (rule.sum(axis=1) == 1).all():
        return np.asarray(classes[rule.argmax(axis=1)])
    if rule.ndim > 1 or len(classes) != 2:
        return rule
    if not targets.is_positive_named:
        first, last = classes.tolist()
        raise ValueError(
            f"baseline says yes or no, and it is not known which of {first!r} and {last!r} is "
            f"yes. Give labels of y, as in np.where(rule, {last!r}, {first!r}), or make the result "
            "with pos_label=."
        )
    return np.asarray(classes[np.where(rule, positive, 1 - positive)])


def with_rule(predictions: Predictions, rule: Array, metrics: Sequence[Metric]) -> Predictions:
    """Return the predictions with a rule as their baseline, if it has what the risk needs.

    A rule that gives labels is no baseline for the metrics of scores or probabilities.
    """
    risk, targets = metrics[0], predictions.targets
    responses = _responses(rule, targets)
    if targets.is_classification and holds_labels(rule, targets) and _are_labels(rule, targets):
        responses = _of_labels(responses, metrics)
    found = replace(predictions, rule=rule, baseline=responses, baseline_index=np.arange(len(rule)))
    if not set(risk.responses) <= found.of_baseline(risk.responses).responses["main"].keys():
        if not predictions.targets.is_classification:
            needs = "predictions of the same shape as the model's"
        else:
            needs = "labels of y, or probabilities between 0 and 1 with a column for each class"
        raise ValueError(
            f"For {risk.name}, baseline must hold {needs}. It has shape {rule.shape[1:]} for a "
            f"row, and values like {rule.flat[0].item()!r}."
        )
    return found


def _of_labels(responses: Responses, metrics: Sequence[Metric]) -> Responses:
    """Leave out the certainties that stand for labels, unless only net benefit would read them."""
    risk = metrics[0]
    of_scores = [
        each
        for each in metrics
        if each.response not in ("predict", "number") and not isinstance(each.loss, NetBenefit)
    ]
    of_chances = [each for each in of_scores if "predict_proba" in each.responses]
    if any(each is risk for each in of_scores) or (of_chances and risk.response == "predict_proba"):
        raise ValueError(
            f"baseline holds labels, and {of_scores[0].name} needs scores or probabilities. Pass "
            "the rule's own scores, or put a measure of labels first. If these are the scores, "
            "pass them as floats."
        )
    kept = ("predict", "number") if of_chances else ("predict", "number", "predict_proba")
    return {name: values for name, values in responses.items() if name in kept}


def _are_labels(rule: Array, targets: Targets) -> bool:
    y = targets.y
    if not targets.is_classification or rule.shape[1:] != y.shape[1:]:
        return False
    if rule.dtype.kind != y.dtype.kind and not {rule.dtype.kind, y.dtype.kind} <= set("biuf"):
        return False
    if rule.dtype == bool and not np.isin(y, (0, 1)).all():
        return False  # though True equals the label 1
    return bool(np.isin(rule, np.unique(y) if targets.classes is None else targets.classes).all())


def _responses(rule: Array, targets: Targets) -> Responses:
    """Return every response that can be derived from a rule's answers."""
    is_numeric, classes = rule.dtype.kind in "biuf", targets.classes
    if not targets.is_classification:
        if targets.y.dtype.kind in "biuf" and not is_numeric:
            raise TypeError(f"baseline must hold numbers, as y does; got {rule.flat[0].item()!r}.")
        return {"predict": rule}
    found: Responses = {"number": rule} if is_numeric else {}
    if _are_labels(rule, targets):
        if classes is not None:
            certain = np.equal.outer(find_labels(rule, classes), np.arange(len(classes)))
            return found | read_predictions(certain.astype(float), ["predict_proba"], targets)
        if np.isin(targets.y, (0, 1)).all():
            found |= read_predictions(rule.astype(float), ["predict_proba"], targets)
        return found | {"predict": rule}
    shapes: list[tuple[int, ...]] = [targets.y.shape[1:]] if classes is None else [(len(classes),)]
    if targets.is_binary:
        shapes.append(())
    if is_numeric and rule.shape[1:] in shapes:
        found |= read_predictions(rule.astype(float), ["score"], targets)
    return found
