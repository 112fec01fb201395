"""A record with more metrics, another threshold or another baseline, from its predictions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._core.checks import check_number
from .._core.predictions import Predictions
from .._core.splits import partition
from .._core.targets import Targets, read_targets
from .._core.types import Array
from .._inference.baseline import constant_responses
from .._inference.class_columns import check_given
from .._inference.estimates import Settings
from .._inference.given import read_predictions, with_given_numbers
from .._inference.guards import check_folds_known, check_splits, undefined_metrics, why_undefined
from .._inference.recording import Record, assemble, is_same_loss
from .._inference.row_losses import RowLosses
from .._inference.scoring import loss_of, score
from .._inference.subgroups import subgroup_record
from .._inference.thresholds import at_threshold
from .._request import bind, with_distinct_names
from .._scorers.reading import RESPONSES, AskedScorer
from .._scorers.specs import read_metrics
from ..losses._base import Undefined
from ..losses._metric import Asked, Metric
from .rule import read_rule, with_rule


def revise(
    record: Record, settings: Settings, *, metrics: Any, threshold: Any, baseline: Any
) -> Record:
    """Return the record that answers a new question. None keeps what there is."""
    asked = read_metrics(metrics)
    changes = {"metrics=": asked or None, "threshold=": threshold, "baseline=": baseline}
    if not (given := [name for name, value in changes.items() if value is not None]):
        return record
    record.stored(f"reevaluate({given[0]})")
    if threshold is not None:
        threshold = check_number(threshold, "threshold", 0, 1)
    rule = None if baseline is None else read_rule(baseline, record)
    whole = _revise_whole(record.whole or record, settings, asked, threshold, rule)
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
    before = [record.loss, *record.metrics.values()]
    threshold = old.threshold if threshold is None else threshold
    targets = _targets_for(asked, record)
    offered = RESPONSES if old.given is not None else list(old.responses["main"])
    added = bind(asked, targets, offered)
    metrics = _merged([losses.metric for losses in before], added)

    predictions = replace(old, targets=targets)
    check_splits(predictions, added)
    if old.layouts["main"].folds is None and record.origin.route == "out_of_fold":
        check_folds_known(added)
    if old.given is not None and asked:
        metrics, predictions = _read_again(metrics, predictions, threshold is not None)
    if (answers := old.rule if rule is None else rule) is not None:
        predictions = with_rule(predictions, answers, metrics)
    if threshold is not None:
        predictions = at_threshold(predictions, threshold)

    scored: list[RowLosses] = []
    reasons = {}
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
    is_renewed = bool(reasons) or (bool(asked) and threshold != old.threshold)
    notes = [e for e in record.origin.notes if not (is_renewed and e.code == "undefined_metric")]
    if reasons:
        notes.append(undefined_metrics(reasons, scored[0].n_samples))
    new = assemble(scored, predictions, settings, replace(record.origin, notes=tuple(notes)))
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
    for losses in (record.loss, *record.metrics.values()):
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
                is_new &= not (place and (other.name, other.top) == (metric.name, metric.top))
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
