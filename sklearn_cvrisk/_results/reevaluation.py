"""A record with more metrics, another threshold or a baseline of the user's own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from .._data.columns import any_in_row, as_array, check_against, find_labels, is_missing
from .._data.predictions import Predictions
from .._data.splits import partition
from .._data.targets import Targets, read_targets
from .._estimation.baseline import constant_responses
from .._estimation.estimates import Settings
from .._estimation.pooling import pooled_record
from .._estimation.recording import Record, assemble, is_same_loss
from .._estimation.row_losses import RowLosses
from .._estimation.scoring import loss_of, score
from .._estimation.subgroups import subgroup_record
from .._estimation.thresholds import at_threshold
from .._estimation.validity import check_folds_known, check_splits, why_undefined
from .._inputs.given import (
    check_columns,
    check_given,
    classes_of_columns,
    holds_labels,
    read_predictions,
    with_given_numbers,
)
from .._inputs.request import bind, with_distinct_names
from .._scorers.specs import AskedScorer, read_metrics
from .._scorers.trial import RESPONSES
from .._support.checks import check_number, name_rows
from .._support.types import Array, Responses, Rows
from ..losses._base import Undefined
from ..losses._metric import Asked, Metric
from ..losses._probabilities import NetBenefit
from ..losses._table import Measures
from .breakdown import has_own_rows_only


def revise(
    record: Record,
    settings: Settings,
    *,
    metrics: Measures | None,
    threshold: float | None,
    baseline: Rows | None,
) -> Record:
    """Return the record that answers a new question. None keeps what there is."""
    asked = read_metrics(metrics)
    changes = {"metrics=": asked or None, "threshold=": threshold, "baseline=": baseline}
    given = [name for name, value in changes.items() if value is not None]
    if not given:
        return record
    if record.context.is_of_marks:
        raise ValueError(
            f"reevaluate({given[0]}) needs true values and predictions, and mean_interval had "
            "neither. Make a result of other values, and set two against each other with compare."
        )
    for run in record.runs or [record]:
        run.stored(f"reevaluate({given[0]})")
    if threshold is not None:
        threshold = check_number(threshold, "threshold", 0, 1)

    def revised(run: Record) -> Record:
        rule = None if baseline is None else read_rule(baseline, run)
        return _revise_whole(run.whole or run, settings, asked, threshold, rule)

    whole = pooled_record([revised(run) for run in record.runs]) if record.runs else revised(record)
    if record.members is None:
        return whole
    return subgroup_record(whole, record.members, record.context.subgroup or "", settings)


def _revise_whole(
    record: Record,
    settings: Settings,
    asked: Sequence[Asked | AskedScorer],
    threshold: float | None,
    rule: Array | None,
) -> Record:
    old = record.stored("reevaluate")
    before = record.scored
    threshold = old.threshold if threshold is None else threshold
    targets = _targets_for(asked, record)
    offered = RESPONSES if old.given is not None else list(old.responses["main"])
    added = bind(asked, targets, offered)
    metrics = _merged([losses.metric for losses in before], added)

    predictions = replace(old, targets=targets)
    check_splits(predictions, added)
    if old.layouts["main"].folds is None and record.context.route == "out_of_fold":
        check_folds_known(added)
    if old.given is not None and asked:
        metrics, predictions = _read_again(metrics, predictions, threshold is not None)
    answers = old.rule if rule is None else rule
    if answers is not None:
        predictions = with_rule(predictions, answers, metrics)
    if threshold is not None:
        predictions = at_threshold(predictions, threshold)

    scored: list[RowLosses] = []
    reasons: dict[str, str] = {}
    for place, metric in enumerate(metrics):
        predictions.require(metric.responses, metric.name)
        if place < len(before) and _is_unchanged(metric, old, predictions):
            scored.append(replace(before[place], metric=metric))
        elif scored and is_same_loss(metric, metrics[0]):
            scored.append(replace(scored[0], metric=metric))
        else:
            try:
                scored.append(score(metric, predictions, settings))
            except Undefined as error:
                if not place:
                    raise
                reasons[metric.name] = why_undefined(metric, error)

    # At another threshold, a metric that was left out may have been asked for again.
    if not (asked and threshold != old.threshold):
        reasons = record.undefined | reasons
    new = replace(assemble(scored, predictions, settings, record.context), undefined=reasons)
    if rule is None and (threshold is None or old.rule is None):
        return _with_lost_baselines(new, record)
    for metric in metrics:
        loss_of(metric)
    if new.baseline is None:
        raise ValueError(f"The predictions in baseline give no finite {metrics[0].name}.")
    return new


def _targets_for(asked: Sequence[Asked | AskedScorer], record: Record) -> Targets:
    """Return the true values as they would have been read with these metrics too."""
    predictions = record.stored("reevaluate")
    targets, given = predictions.targets, predictions.given
    if targets.is_classification or given is None or not any(each.is_for_classes for each in asked):
        return targets
    for losses in record.scored:
        loss_of(losses.metric)  # it must say whether it takes labels or numbers
    labels = read_targets(targets.y, is_classification=True)
    return replace(
        targets,
        is_classification=True,
        is_inferred=True,
        classes=labels.classes,
        codes=labels.codes,
        positive=labels.positive,
    )


def _merged(known: list[Metric], added: list[Metric]) -> list[Metric]:
    """Return the metrics with those that are new. One that is asked for again is renewed."""
    with_distinct_names([known[0], *added])
    metrics = list(known)
    for metric in added:
        is_new = True
        for place, other in enumerate(known):
            if metric.identity.matches(other.identity):
                if other.loss is None:
                    metrics[place] = replace(other, loss=metric.loss)
                is_named_alike = (other.name, other.score_offset) == (
                    metric.name,
                    metric.score_offset,
                )
                if is_named_alike and place > 0:  # the risk, in place 0, may be a metric too
                    is_new = False
        if is_new:
            metrics.append(metric)
    return with_distinct_names(metrics)


def _read_again(
    metrics: list[Metric], predictions: Predictions, has_threshold: bool
) -> tuple[list[Metric], Predictions]:
    """Read predictions that were made elsewhere as the responses that these metrics need."""
    given, targets, layout = predictions.given, predictions.targets, predictions.layouts["main"]
    assert given is not None
    metrics = [with_given_numbers(metric, given, targets) for metric in metrics]
    needed = [response for metric in metrics for response in metric.responses]
    if has_threshold:
        needed.append("predict_proba")
    responses = read_predictions(
        given, list(dict.fromkeys(needed)), targets, predictions.given_classes
    )
    check_given(given, metrics, targets, has_classes=predictions.given_classes is not None)
    baseline = predictions.baseline
    if predictions.rule is None and metrics[0].loss is not None:
        main = [] if layout.folds is None else [partition(layout.folds, layout.n_folds)]
        baseline = constant_responses(metrics[0], targets, main, responses)
    return metrics, replace(predictions, responses={"main": responses}, baseline=baseline)


def _is_unchanged(metric: Metric, old: Predictions, new: Predictions) -> bool:
    """Return whether a metric would see the same responses, on every family of splits."""
    return all(
        response in before and np.array_equal(before[response], new.responses[role][response])
        for role, before in old.responses.items()
        for response in metric.responses
    )


def _with_lost_baselines(new: Record, old: Record) -> Record:
    """Keep the baseline's figures of the metrics whose functions were lost in a pickle."""
    lost = [name for name, losses in new.metrics.items() if losses.metric.loss is None]
    values = new.baseline_values | {name: old.baseline_values.get(name) for name in lost}
    if new.loss.metric.loss is None:
        new = replace(new, baseline=old.baseline, constant=old.constant)
    return replace(new, baseline_values=values)


def read_rule(baseline: Rows, record: Record) -> Array:
    """Return the rule's answer to each main prediction. Rows that don't count may have none."""
    predictions = (record.whole or record).stored("baseline=")
    targets = predictions.targets
    if sparse.issparse(baseline):
        given = sparse.coo_array(baseline).toarray()
    else:
        given = np.asarray(baseline, dtype=object if isinstance(baseline, list | tuple) else None)
    if given.ndim not in (1, 2):
        raise TypeError(
            f"baseline must hold one prediction for each row; got {baseline!r:.60}. For a "
            "model that needs training, use compare."
        )
    check_against(targets.index_digests, baseline=baseline)
    places = np.arange(len(targets))  # where each row of the data is in `given`
    if has_own_rows_only(record, len(given), "baseline"):
        places[record.members] = np.arange(len(given))

    rows = places[record.loss.layouts["main"].tested]
    if given.dtype.kind == "O":
        missing = np.vectorize(is_missing, otypes=[bool])(given[rows])
    elif given.dtype.kind in "fmM":
        missing = ~np.isfinite(given[rows])
    else:
        missing = np.zeros(len(rows), dtype=bool)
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
            f"row, and values like {rule.item(0)!r}."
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
            raise TypeError(f"baseline must hold numbers, as y does; got {rule.item(0)!r}.")
        return read_predictions(rule, ["predict"], targets)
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
