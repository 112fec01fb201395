"""Doubts that can be read from the losses and a few facts about the data."""

import math
from collections.abc import Mapping

import numpy as np

from .._core.diagnostic import Diagnostic
from .._core.sample import LossSample
from .._core.serial import serial_correlation
from .._inference.estimates import Estimate, Settings
from .._inference.recording import Record
from ..losses._metric import Metric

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
    in_order = settings.interval.is_for_time_order
    found = [_few_units(main), _long_memory(main, risk.standard_error) if in_order else None]
    found.append(_few_events(record.n_rare))
    if widening is not None and not widening.needs_fits:
        found.append(_many_features(record, is_fallback=widening is not settings.widening))
    if not in_order or record.loss.layouts["main"].is_shuffled:
        found.append(_row_order(main, record))
    everything = [record.loss, *record.metrics.values()]
    for check in (_heavy_tail, _zero_variance):
        doubts = (check(samples[each.metric.name], each.metric) for each in everything)
        found.append(next(filter(None, doubts), None))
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
            remedy="Treat it as rough, and collect more rows: rows_needed() says how many.",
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


def _many_features(record: Record, is_fallback: bool) -> Diagnostic | None:
    n_rows, n_features = (record.whole or record).loss.n_samples, record.origin.n_features or 0
    if n_features * _ROWS_PER_FEATURE <= n_rows:
        return None
    return Diagnostic(
        code="many_features",
        cause=f"With {n_features:,} features for {n_rows:,} rows, "
        "a fixed factor may widen too little.",
        remedy='Fit with widening="auto".'
        if record.context.can_halve and not is_fallback
        else "Treat the interval as rough, or use a larger factor, such as widening=2.",
        numbers={"n_features": n_features, "n_samples": n_rows},
    )


def _row_order(sample: LossSample, record: Record) -> Diagnostic | None:
    if sample.groups is not None or record.is_sorted_by_class:
        return None
    if not sample.standard_error:
        return None
    correlation = record.residual_correlation
    if correlation is None and not record.loss.metric.traits.is_resampled:
        correlation = serial_correlation(sample.values)
    if correlation is None:
        return None
    return Diagnostic(
        code="row_order",
        cause=f"The errors of neighbouring rows are related (correlation {correlation:.2f}), so "
        "the rows may not be independent and the interval may be far too narrow.",
        remedy='For rows in time order use cv=TimeSeriesSplit() and interval="hac"; for repeated '
        "measures pass groups=. If the rows are merely sorted, shuffle them.",
        numbers={"correlation": correlation},
    )


def _heavy_tail(sample: LossSample, metric: Metric) -> Diagnostic | None:
    skewness = abs(sample.skewness)
    if (
        metric.traits.is_resampled
        or sample.trials is not None
        or skewness < max(_MEAN_SKEWNESS, _LOSS_SKEWNESS / math.sqrt(sample.n_units))
    ):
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
        remedy='Check those rows, use interval="skew", or prefer a gentler loss such as '
        "absolute_error or brier.",
        numbers={"n_largest": count, "variance_share": share, "skewness_of_mean": skewness},
    )


def _zero_variance(sample: LossSample, metric: Metric) -> Diagnostic | None:
    if sample.standard_error:
        return None
    bounded = all(map(math.isfinite, sample.bounds))
    outcome = "comes from the counts alone" if bounded else "has no width"
    return Diagnostic(
        code="zero_variance",
        cause=f"The rows show zero variance in {metric.name}, so its interval {outcome}.",
        remedy="Check that the target has not leaked into the features, and that the "
        "predictions are not all the same.",
        numbers={"loss": sample.mean},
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
            else "Treat a narrow verdict with caution, or use a larger factor, such as widening=2.",
            numbers={"standard_error_ratio": paired_error / unpaired_error},
        )
    ]
