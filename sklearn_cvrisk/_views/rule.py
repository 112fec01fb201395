"""A baseline of the user's own: one prediction a row, from a rule that needed no training."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._core.checks import name_rows
from .._core.columns import any_in_row, as_array, find_labels, is_missing
from .._core.diagnostic import Diagnostic
from .._core.predictions import Predictions
from .._core.targets import Targets
from .._core.types import Array, Responses
from .._inference.class_columns import classes_of_columns
from .._inference.given import read_predictions
from .._inference.recording import Record
from ..losses._metric import Metric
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
    if targets.classes is not None and rule.ndim == 2:
        named = classes_of_columns(baseline, targets.y, None)
        if named is not None:
            rule = rule[:, np.argsort(as_array(named, "classes"))]
    return rule


def with_rule(predictions: Predictions, rule: Array, risk: Metric) -> Predictions:
    """Return the predictions with a rule as their baseline, if it has what the risk needs."""
    found = replace(
        predictions,
        rule=rule,
        baseline=_responses(rule, predictions.targets),
        baseline_index=np.arange(len(rule)),
    )
    if not set(risk.responses) <= found.of_baseline().responses["main"].keys():
        if not predictions.targets.is_classification:
            needs = "predictions of the same shape as the model's"
        else:
            needs = "labels of y, or probabilities between 0 and 1 with a column for each class"
        raise ValueError(
            f"For {risk.name}, baseline must hold {needs}. It has shape {rule.shape[1:]} for a "
            f"row, and values like {rule.flat[0].item()!r}."
        )
    return found


def doubts_of_rule(predictions: Predictions, risk: Metric) -> list[Diagnostic]:
    """Return a doubt if a rule gave labels, and the risk is of scores or probabilities."""
    rule = predictions.rule
    if rule is None or risk.response in ("predict", "number"):
        return []
    is_yes_or_no = rule.dtype.kind in "biuf" and np.isin(rule, (0, 1)).all()
    if not (is_yes_or_no or _are_labels(rule, predictions.targets)):
        return []
    return [
        Diagnostic(
            code="hard_baseline",
            cause=f"The baseline holds labels, and {risk.name} is of scores or probabilities. "
            "They were taken as certainties, which are easy to beat.",
            remedy="Pass the rule's own scores, or put a measure of labels first.",
        )
    ]


def _are_labels(rule: Array, targets: Targets) -> bool:
    y = targets.y
    if not targets.is_classification or rule.shape[1:] != y.shape[1:]:
        return False
    if rule.dtype.kind != y.dtype.kind and not {rule.dtype.kind, y.dtype.kind} <= set("biuf"):
        return False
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
            return found | read_predictions(certain, ["predict_proba"], targets)
        if np.isin(targets.y, (0, 1)).all():
            found |= read_predictions(rule, ["predict_proba"], targets)
        return found | {"predict": rule}
    shapes: list[tuple[int, ...]] = [targets.y.shape[1:]] if classes is None else [(len(classes),)]
    if targets.is_binary:
        shapes.append(())
    if is_numeric and rule.shape[1:] in shapes:
        found |= read_predictions(rule, ["score"], targets)
    return found
