"""Doubts that can be read from the losses and a few facts about the data."""

import math
from collections.abc import Mapping

import numpy as np

from .._core.diagnostic import Diagnostic
from .._core.periods import why_not_periods
from .._core.sample import LossSample
from .._core.serial import order_effect
from .._inference.backtest import Backtest
from .._inference.estimates import Estimate, Settings, against_baseline, estimate
from .._inference.recording import Record, by_code
from ..losses._metric import Metric
from . import remedies
from .instability import unstable_fits

_FEW_ROWS = 50
_FEW_EVENTS = 20
_FEW_GROUPS = 30
_ROWS_PER_FEATURE = 5
# Squared errors with normal noise have a skewness of 2.8, and their mean one of 2.8 / sqrt(n).
_LOSS_SKEWNESS = 4.0
_MEAN_SKEWNESS = 0.22
_PAIRED_ERROR_RATIO = 0.5


def diagnose(
    record: Record, settings: Settings, samples: Mapping[str, LossSample], risk: Estimate
) -> list[Diagnostic]:
    """Return the doubts about the risk and the metrics, whose samples are given by name."""
    main = samples[risk.name]
    widening, _ = settings.widening_for(record.loss)
    in_order = settings.in_time_order(record.loss)
    # In a backtest the periods carry the interval, however few the groups or long the memory.
    is_periodic = isinstance(widening, Backtest)
    found = [None if is_periodic and main.groups is not None else _few_units(main)]
    found.append(_long_memory(main, risk.standard_error) if in_order and not is_periodic else None)
    found.append(_few_events(record.n_rare))
    if risk.widening is not None and risk.widening.is_fixed:
        found.append(_many_features(record, settings))
    found.append(None if is_periodic else unstable_fits(main, record, settings, risk))
    if not in_order:
        found.append(_row_order(main, record))
    elif record.loss.time is None and record.loss.layouts["main"].is_shuffled:
        found.append(_row_order(main, record) or _shuffled_periods(record))
    found.append(_tipped_classes(record.whole or record, settings))
    everything = [
        (samples[each.metric.name], each.metric) for each in (record.loss, *record.metrics.values())
    ]
    found += by_code((metric, _heavy_tail(each, metric, settings)) for each, metric in everything)
    found += by_code((metric, _zero_variance(each, metric, record)) for each, metric in everything)
    return list(filter(None, found))


def _few_units(sample: LossSample) -> Diagnostic | None:
    count = sample.degrees_of_freedom + 1
    if sample.groups is not None and count < _FEW_GROUPS:
        return Diagnostic(
            code="few_groups",
            cause=f"The standard error rests on only {count:.0f} groups, "
            "however many rows they hold.",
            remedy=f"Treat the interval as rough, and collect {_FEW_GROUPS} groups or more.",
            numbers={"n_groups": count},
        )
    if sample.groups is None and count < _FEW_ROWS:
        basis = "only" if sample.weights is None else "weights that are worth only"
        return Diagnostic(
            code="few_rows",
            cause=f"The interval rests on {basis} {count:.0f} rows.",
            remedy="Treat it as rough, and collect more rows"
            + (": rows_needed() says how many." if sample.standard_error else "."),
            numbers={"effective_rows": count},
        )
    return None


def _long_memory(sample: LossSample, ordered_error: float) -> Diagnostic | None:
    if not ordered_error:
        return None
    count = sample.degrees_of_freedom + 1
    worth = count * (sample.standard_error / ordered_error) ** 2
    if not worth < _FEW_ROWS <= count:
        return None
    return Diagnostic(
        code="long_memory",
        cause=f"The errors change so slowly that {len(sample.values):,} rows are worth only "
        f"{worth:.0f} independent ones, and the interval may be too narrow.",
        remedy="Treat it as rough. Test a longer period, or give the model recent values of the "
        "target as features.",
        numbers={"effective_rows": worth},
    )


def _few_events(n_rare: int | None) -> Diagnostic | None:
    if n_rare is None or n_rare >= _FEW_EVENTS:
        return None
    return Diagnostic(
        code="few_events",
        cause=f"A rare class has few rows ({n_rare}), so little is known of how it is predicted.",
        remedy="Collect more cases of it, and read the risk beside the baseline.",
        numbers={"n_events": n_rare},
    )


def _many_features(record: Record, settings: Settings) -> Diagnostic | None:
    n_rows, n_features = (record.whole or record).loss.n_samples, record.origin.n_features or 0
    if n_features * _ROWS_PER_FEATURE <= n_rows:
        return None
    return Diagnostic(
        code="many_features",
        cause=f"With {n_features:,} features for {n_rows:,} rows, "
        "a fixed factor may widen too little.",
        remedy=remedies.for_fixed_factor(record, settings),
        numbers={"n_features": n_features, "n_samples": n_rows},
    )


def _tipped_classes(record: Record, settings: Settings) -> Diagnostic | None:
    """The bias is small beside a clear signal, so a model that beats the baseline is let be."""
    if not record.origin.has_one_class_folds:
        return None
    baseline, risk = record.baseline, estimate(record.loss, settings)
    if baseline and against_baseline(record.loss, baseline, record.constant, settings, risk).beaten:
        return None
    unit, splitter = "row", "StratifiedKFold"
    if record.loss.groups is not None:
        unit, splitter = "group", "StratifiedGroupKFold"
    return Diagnostic(
        code="class_shares",
        cause=f"Many folds hold one class only, and leaving a {unit} out tips the class shares "
        "against it. A model that leans on those shares then seems worse than it is, often worse "
        "than chance.",
        remedy=f"Cross-validate with folds that each hold every class, as {splitter}'s do.",
        numbers={"n_folds": record.loss.layouts["main"].n_folds},
    )


def _row_order(sample: LossSample, record: Record) -> Diagnostic | None:
    is_said = any(note.code == "related_rows" for note in record.origin.notes)
    if is_said or sample.groups is not None or record.is_sorted_by_class or record.origin.is_sorted:
        return None
    if not sample.standard_error or record.loss.metric.traits.is_resampled:
        return None
    if (ratio := order_effect(sample.deviations())) is None:
        return None
    return Diagnostic(
        code="row_order",
        cause="The errors of neighbouring rows are related, so the rows are not independent. "
        f"Allowing for their order would make the standard error about {ratio:.1f} times as large.",
        remedy=remedies.for_row_order(record),
        numbers={"standard_error_ratio": ratio},
    )


def _shuffled_periods(record: Record) -> Diagnostic | None:
    layout = (record.whole or record).loss.layouts["main"]
    # Rows without weight leave gaps in a fold that is one stretch all the same.
    if why_not_periods(layout, is_backtest=False) is None:
        return None
    return Diagnostic(
        code="shuffled_periods",
        cause="The interval is for rows in time order, but the folds are shuffled. Each row was "
        "predicted with the help of later ones, so this is no test of a forecast.",
        remedy="Predict each row from earlier rows only: pass each row's date as time=.",
    )


def _heavy_tail(sample: LossSample, metric: Metric, settings: Settings) -> Diagnostic | None:
    if metric.traits.is_resampled or sample.trials is not None:
        return None
    skewness = abs(sample.skewness)
    if skewness < max(_MEAN_SKEWNESS, _LOSS_SKEWNESS / math.sqrt(sample.n_units)):
        return None
    squares = sample.deviations() ** 2
    count = math.ceil(len(squares) / 100)
    share = float(np.partition(squares, -count)[-count:].sum() / squares.sum())
    return Diagnostic(
        code="heavy_tail",
        cause=f"A few {'rows' if sample.groups is None else 'groups'} dominate {metric.name}: "
        "the largest "
        f"{count:,} of {len(squares):,} carry {share:.0%} of its variance. Rarer and larger losses "
        "may be missing from the data, so the true risk may be worse than the interval says.",
        remedy=remedies.for_heavy_tail(settings),
        numbers={"n_largest": count, "variance_share": share, "skewness_of_mean": skewness},
    )


def _zero_variance(sample: LossSample, metric: Metric, record: Record) -> Diagnostic | None:
    if sample.standard_error:
        return None
    bounded = all(map(math.isfinite, sample.bounds))
    outcome = "comes from the counts alone" if bounded else "has no width"
    cause = f"The rows show zero variance in {metric.name}, so its interval {outcome}."
    remedy = (
        "Check that the target has not leaked into the features, and that the predictions are "
        "not all the same."
    )
    if record.never_predicted and metric.response == "predict":
        labels = " or ".join(map(repr, record.never_predicted[:5]))
        cause = f"The model gives one answer, and never predicts the class {labels}. {cause}"
        remedy = (
            "Weight the classes or move the threshold, or judge the model's scores with a "
            "measure such as log_loss."
        )
    return Diagnostic(
        code="zero_variance", cause=cause, remedy=remedy, numbers={"loss": sample.mean}
    )


def similar_models(paired_error: float, unpaired_error: float, can_halve: bool) -> list[Diagnostic]:
    """Return a doubt about a fixed factor on the difference between two near twins."""
    if not 0 < paired_error < _PAIRED_ERROR_RATIO * unpaired_error:
        return []
    return [
        Diagnostic(
            code="similar_models",
            cause="The two models make much the same errors, so their difference depends mostly on "
            "the training rows, and a fixed factor may widen too little.",
            remedy='Fit both with widening="auto".'
            if can_halve
            else "Treat a narrow verdict with caution, or use a larger fixed factor.",
            numbers={"standard_error_ratio": paired_error / unpaired_error},
        )
    ]
