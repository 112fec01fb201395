"""Read a result's estimates: by name, and by subgroup."""

import math
from dataclasses import replace
from typing import Any, Literal

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._data.columns import label_in_words
from .._estimation.estimates import Settings, estimate
from .._estimation.prediction_intervals import new_group, next_period
from .._estimation.recording import Record
from .._estimation.row_losses import RowLosses
from .._estimation.subgroups import is_small
from .._records.estimate import (
    Estimate,
    Interval,
    as_measure,
    in_own_units,
    printed_measure,
    printed_name,
    stands_for_score,
)
from ..losses._metric import Metric
from .protocols import BreakdownLike, RiskLike, StudyLike

# Two routes to one figure, such as a loss and its scorer, agree to this share of its size.
_ROUNDING = 1e-9


def result_of(source: object) -> RiskLike:
    """Return a RiskResult as it is, or that of a fitted wrapper or a Pipeline that ends in one."""
    while isinstance(source, Pipeline):
        source = source[-1]
    if hasattr(source, "fit") and hasattr(source, "widening"):
        check_is_fitted(source)
    result = getattr(source, "result_", source)
    if not isinstance(result, RiskLike):
        raise TypeError(
            f"Expected a fitted CVRiskEstimator or a RiskResult; got {type(source).__name__}."
        )
    return result


def record_of(result: RiskLike) -> tuple[Record, Settings]:
    """Return what a result was computed from, for those who compute more from it."""
    if result._record is None:
        raise ValueError(rows_left_out(is_search=result.route == "search"))
    return result._record, result._settings


def rows_left_out(*, is_search: bool = False) -> str:
    """Say what to store, to someone who asks a pickled wrapper or search for its rows."""
    if is_search:
        kind, remedy = "search", "store its report_ itself"
    else:
        kind, remedy = "wrapper", "store its result_ itself, or pass store_predictions=True"
    return (
        f"This needs the rows' losses or predictions, which a {kind} leaves out when it is "
        f"pickled, as it also is on the way back from a parallel job. To keep them, {remedy}."
    )


def estimate_of(result: RiskLike, metric: str | None = None) -> Estimate:
    """Return a measure's estimate; by default, that of the first."""
    name = result.name if metric is None else metric
    if name in result.metrics:
        return result.metrics[name]
    for found in (result._risk, as_score(result._risk), *result.metrics.values()):
        if name in (found.name, printed_name(found)):
            return found
    names = list(dict.fromkeys([result.name, *result.metrics]))
    raise ValueError(
        f"metric={metric!r} was not computed; there are {names}. "
        f"Fit again with metrics=[{metric!r}]."
    )


def losses_of(result: RiskLike, metric: str | None = None) -> RowLosses:
    """Return a measure's losses; by default, those of the first."""
    losses = record_of(result)[0].losses_of(estimate_of(result, metric).name)
    assert losses is not None
    return losses


def range_of(
    result: RiskLike, unit: Literal["period", "group"], metric: str | None = None
) -> Interval:
    """Return a measure's prediction interval for the next period or a new group."""
    kept = result._ranges.get((unit, estimate_of(result, metric).name))
    if kept is not None:
        return kept
    predict = next_period if unit == "period" else new_group
    return predict(*record_of(result), losses_of(result, metric))


def in_units_of(shared: Metric, result: RiskLike, metric: str | None) -> Estimate:
    """Return a measure's estimate under the name and sign that another result gives it."""
    found, offset = estimate_of(result, metric), losses_of(result, metric).metric.score_offset
    if offset == shared.score_offset:
        return replace(found, name=shared.name, measure=shared.reported_measure)
    return shared.reported_estimate(in_own_units(found, offset))  # back to the loss first


def measures_of(result: RiskLike) -> list[Estimate]:
    """Return the first measure, then the other metrics."""
    first = estimate_of(result)
    others = (found for found in result.metrics.values() if as_score(found) != first)
    return [first, *(found for found in others if found.name != first.name)]


def is_same_figure(first: Estimate, second: Estimate) -> bool:
    """Return whether two estimates are of one measure and agree, whatever their keys' signs."""
    first, second = as_measure(first), as_measure(second)
    figures = [(found.value, *found.interval) for found in (first, second)]
    is_one_measure = first.measure == replace(second.measure, words=first.measure.words)
    return is_one_measure and all(
        math.isclose(a, b, rel_tol=_ROUNDING, abs_tol=_ROUNDING * first.interval.width)
        for a, b in zip(*figures, strict=True)
    )


def as_score(found: Estimate) -> Estimate:
    """Return the score that a loss was made of; any other estimate as it is."""
    if not stands_for_score(found.measure):
        return found
    return replace(as_measure(found), name=found.measure.key)


def losses_by_place(
    breakdown: BreakdownLike, name: str, *, skip_small: bool = False
) -> dict[int, RowLosses]:
    """Return a measure's losses in each subgroup where it is defined, by the subgroup's place."""
    found = {}
    for place, subgroup in enumerate(breakdown.subgroups):
        losses = subgroup._losses_of(name)
        if losses is None or (skip_small and is_small(losses)):
            continue
        found[place] = losses
    return found


def estimates_by_place(breakdown: BreakdownLike, name: str) -> dict[int, Estimate]:
    """Return a measure in each subgroup where it is defined, even in one without a risk."""
    _, settings = record_of(breakdown.overall)
    found = {}
    for place, losses in losses_by_place(breakdown, name).items():
        result = breakdown.subgroups[place].result
        found[place] = estimate(losses, settings) if result is None else estimate_of(result, name)
    return found


def labels_of(breakdown: BreakdownLike) -> list[str]:
    """Return a text for each subgroup that no other has, nor all rows: 1 and "1" are two labels."""
    words = [label_in_words(each.label) for each in breakdown.subgroups]
    if len(set(words) - {"All rows", "all rows"}) == len(words):
        return words
    return [repr(each.label) for each in breakdown.subgroups]


def study_rows(study: StudyLike, *, in_words: bool = False) -> list[dict[str, Any]]:
    """Return the table's rows; `in_words`, with each measure under the words that fit its sign."""
    rows = []
    for values in zip(*study.table.values(), strict=True):
        row = dict(zip(study.table, values, strict=True))
        if in_words and (measure := study._measures.get(str(row["metric"]))) is not None:
            row["metric"] = printed_measure(measure).words
        rows.append(row)
    return rows
