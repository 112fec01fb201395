"""The fields of the public results as plain records, and how words and plots read them.

Each public class inherits one of the records, documents its fields, and adds the methods.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeVar

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._records.context import Context, Diagnostic
from .._records.estimate import (
    Baseline,
    Estimate,
    Interval,
    Measure,
    Widened,
    as_measure,
    stands_for_score,
)
from .._support.types import Array, Floats
from .estimates import Settings, estimate
from .pairing import Names
from .recording import Record
from .row_losses import RowLosses
from .subgroups import is_small

Verdict = Literal["a_better", "b_better", "equivalent", "undecided"]

# For a score, these columns of its loss swap places.
_MIRRORED = {"truth_below": "truth_above", "truth_above": "truth_below"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RiskFindings:
    """What was found of one model, and the record that it was computed from."""

    loss: str
    risk: float
    standard_error: float
    risk_interval: Interval
    widened_interval: Interval
    widening: Widened | None
    metrics: dict[str, Estimate]
    baseline: Baseline | None
    diagnostics: tuple[Diagnostic, ...]
    pos_label: Any
    n_samples: int
    n_groups: int | None
    n_fits: int
    route: str
    measure: Measure
    context: Context
    folds: dict[str, Any] | None = None
    _record: Record
    _settings: Settings


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ComparisonFindings:
    """What was found of the difference between two models."""

    name: str
    higher_is_better: bool | None
    difference: float
    standard_error: float
    interval: Interval
    widened_interval: Interval
    widening: Widened | None
    margin: float
    verdict: Verdict
    p_value: float | None = None
    a_not_worse: bool | None = None
    b_not_worse: bool | None = None
    names: Names = ("a", "b")
    paired: bool = True
    a: Estimate
    b: Estimate
    n_samples: int
    n_groups: int | None
    diagnostics: tuple[Diagnostic, ...]
    context: Context
    # For the words only: each side's context, and the class that the measure is about.
    _contexts: tuple[Context, ...] = ()
    _pos_label: Any = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RankingFindings:
    """What was found of several named models."""

    name: str
    order: list[Any]
    best: Any
    tied: list[Any]
    selected: Estimate
    max_regret: float
    estimates: dict[Any, Estimate]
    differences: dict[Any, Estimate]
    pos_label: Any
    n_samples: int
    n_groups: int | None
    diagnostics: tuple[Diagnostic, ...]
    context: Context
    # For the words only: each model's context, in `order`.
    _contexts: tuple[Context, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SearchFindings:
    """What was found of a search's candidates."""

    loss: str
    candidates: dict[str, Any]
    best_index: int
    tied: list[int]
    selected: Estimate
    max_regret: float | None = None
    raw_risk: float
    pos_label: Any
    n_samples: int
    n_groups: int | None
    n_refits: int = 0
    # The chosen candidate's own result, corrected for the choice; None if stored before 0.3.0.
    _result: RiskFindings | None = None
    diagnostics: tuple[Diagnostic, ...]
    context: Context


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StudyFindings:
    """What was found of the intervals' coverage."""

    coverage: float
    coverage_error: float
    table: dict[str, Array]
    draws: dict[str, Array]
    n_samples: int
    n_draws: int
    n_failed: int
    confidence_level: float
    diagnostics: tuple[Diagnostic, ...]
    # For the words only: the measure of each name in the table.
    _measures: dict[str, Measure] = field(default_factory=dict)


def named_rows(study: StudyFindings, *, in_words: bool = False) -> list[dict[str, Any]]:
    """Return the table's rows with each measure once, and a score in place of its loss."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for values in zip(*study.table.values(), strict=True):
        row = dict(zip(study.table, values, strict=True))
        name = str(row["metric"])
        measure = study._measures.get(name, Measure(name, name))
        if stands_for_score(measure) or (in_words and measure.sign < 0):
            row = {key: row[_MIRRORED.get(key, key)] for key in row} | {"bias": -row["bias"]}
            name = measure.key
        label = measure.words if in_words else name
        rows.setdefault((name, row["widening"]), row | {"metric": label})
    return list(rows.values())


Result = TypeVar("Result", bound=RiskFindings, covariant=True)


@dataclass(frozen=True, kw_only=True)
class Subgroup(Generic[Result]):
    """One entry of a `Breakdown`.

    Attributes
    ----------
    label : object
        Its key: None for a missing label, and a tuple for crossed ones.
    n_samples : int
        The number of its tested rows of positive weight.
    result : RiskResult or None
        None if the risk is undefined there.
    reason : str or None
        Why it has no result.
    """

    label: Any
    n_samples: int
    result: Result | None
    reason: str | None = None
    # Without a result: the losses of those metrics that are defined all the same.
    _losses: dict[str, RowLosses] = field(default_factory=dict, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BreakdownFindings(Generic[Result]):
    """What was found in each subgroup."""

    names: tuple[str, ...]
    subgroups: tuple[Subgroup[Result], ...]
    overall: Result
    diagnostics: tuple[Diagnostic, ...]


def losses_by_place(
    breakdown: BreakdownFindings[RiskFindings], name: str, *, skip_small: bool = False
) -> dict[int, RowLosses]:
    """Return a measure's losses in each subgroup where it is defined, by the subgroup's place."""
    found = {
        place: each._losses.get(name)
        if each.result is None
        else each.result._record.losses_of(name)
        for place, each in enumerate(breakdown.subgroups)
    }
    return {
        place: losses
        for place, losses in found.items()
        if losses is not None and not (skip_small and is_small(losses))
    }


def describe_label(label: Any, names: Sequence[str] = ()) -> str:
    """Return a label in words, each part after its column's name if there are names."""
    parts = label if isinstance(label, tuple) else (label,)
    words = ["(missing)" if part is None else str(part) for part in parts]
    if len(names) == len(words):
        words = [f"{name}: {part}" for name, part in zip(names, words, strict=True)]
    return ", ".join(words)


def labels_of(breakdown: BreakdownFindings[RiskFindings]) -> list[str]:
    """Return a text for each subgroup that no other has, nor all rows: 1 and "1" are two labels."""
    words = [describe_label(each.label) for each in breakdown.subgroups]
    if len(set(words) - {"All rows", "all rows"}) == len(words):
        return words
    return [repr(each.label) for each in breakdown.subgroups]


def result_of(source: Any) -> RiskFindings:
    """Return a RiskResult as it is, or that of a fitted wrapper or a Pipeline that ends in one."""
    while isinstance(source, Pipeline):
        source = source[-1]
    if hasattr(source, "fit") and hasattr(source, "widening"):
        check_is_fitted(source)
    result = getattr(source, "result_", source)
    if not isinstance(result, RiskFindings):
        raise TypeError(
            f"Expected a fitted CVRiskEstimator or a RiskResult; got {type(source).__name__}."
        )
    return result


def estimate_of(result: RiskFindings, metric: str | None = None) -> Estimate:
    """Return a metric's estimate, or the risk's."""
    if metric is not None and metric in result.metrics:
        return result.metrics[metric]
    if metric not in (None, result.loss):
        raise ValueError(
            f"metric={metric!r} was not computed; there are {[result.loss, *result.metrics]}. "
            f"Fit again with metrics=[{metric!r}]."
        )
    return Estimate(
        name=result.loss,
        value=result.risk,
        standard_error=result.standard_error,
        interval=result.risk_interval,
        widened_interval=result.widened_interval,
        widening=result.widening,
        baseline=None if result.baseline is None else result.baseline.risk,
        measure=result.measure,
    )


def measures_of(result: RiskFindings) -> list[Estimate]:
    """Return the risk, then the metrics. A metric that is the risk again stands in its place."""
    risk, metrics = estimate_of(result), list(result.metrics.values())
    same = next((found for found in metrics if is_same_figure(found, risk)), None)
    if same is None:
        return [risk, *metrics]
    return [same, *(found for found in metrics if found is not same)]


def is_same_figure(first: Estimate, second: Estimate) -> bool:
    """Return whether two estimates are of one measure and agree, whatever their keys' signs."""
    first, second = as_measure(first), as_measure(second)
    figures = [(found.value, *found.widened_interval) for found in (first, second)]
    return first.measure == second.measure and all(
        math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9 * first.widened_interval.width)
        for a, b in zip(*figures, strict=True)
    )


def row_values_of(result: RiskFindings) -> tuple[Floats, bool]:
    """Return a copy of the risk's value for each prediction, and whether those are losses.

    No public attribute has them, since a result's public attributes hold no rows.
    """
    losses = record_of(result)[0].loss
    return losses.values.copy(), losses.metric.traits.is_row_mean


def record_of(result: RiskFindings) -> tuple[Record, Settings]:
    """Return what a result was computed from, for those who compute more from it."""
    return result._record, result._settings


def as_named(found: Estimate) -> Estimate:
    """Return an estimate as people name it: a score, and not the loss that was made of it."""
    if not stands_for_score(found.measure):
        return found
    return replace(as_measure(found), name=found.measure.key)


def estimates_by_place(
    breakdown: BreakdownFindings[RiskFindings], name: str
) -> dict[int, Estimate]:
    """Return a measure in each subgroup where it is defined, even in one without a risk."""
    _, settings = record_of(breakdown.overall)
    return {
        place: estimate(losses, settings)
        if (result := breakdown.subgroups[place].result) is None
        else estimate_of(result, name)
        for place, losses in losses_by_place(breakdown, name).items()
    }


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ImportanceFindings:
    """What was found of each feature, and of the model itself."""

    name: str
    method: Literal["permutation", "refit"]
    n_repeats: int
    estimates: dict[Any, Estimate]
    p_values: dict[Any, float]
    important: list[Any]
    related: list[list[Any]]
    result: RiskFindings
    diagnostics: tuple[Diagnostic, ...]
    context: Context

    def _largest_first(self) -> dict[Any, Estimate]:
        return dict(sorted(self.estimates.items(), key=lambda item: -item[1].value))
