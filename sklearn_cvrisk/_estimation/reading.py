"""Read a result as words, pages and plots do: its measures, and the candidates of a choice."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._records.estimate import Estimate, as_measure, stands_for_score
from .._support.checks import check_count
from .._support.types import Array, Floats, Ints
from .estimates import Settings, estimate
from .findings import BreakdownFindings, RiskFindings, losses_by_place
from .recording import Record

# Columns with a row for each candidate, as in `SearchReport.candidates`. A ranking's have
# `name` in place of `params`.
Columns = Mapping[str, Any]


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


def leading(risks: Array, best_index: int, limit: int) -> Ints:
    """Return the indices of the lowest risks, always with the chosen candidate; failures last."""
    order = np.argsort(risks, kind="stable")[: check_count(limit, "max_candidates", 1)]
    if best_index not in order:
        order[-1] = best_index
    return order


def label_of(table: Columns, index: int) -> str:
    """Return a candidate's name, or its parameters."""
    return str(table["name"][index]) if "name" in table else describe_params(table["params"][index])


def status_of(table: Columns, index: int, best_index: int) -> str:
    """Return "chosen", "failed", "better" than the chosen one, "tied" with the best or "worse"."""
    if index == best_index:
        return "chosen"
    if table["failed"][index]:
        return "failed"
    if "difference_high" in table and table["difference_high"][index] < 0:
        return "better"
    return "tied" if table["tied"][index] else "worse"


def describe_params(params: Mapping[str, Any]) -> str:
    """Return a candidate's parameters on one line, without step names where that is clear."""
    short = [name.rpartition("__")[2] for name in params]
    names = short if len(set(short)) == len(short) else list(params)
    values = (
        f"{v:.4g}" if isinstance(v, float) else " ".join(str(v).split()) for v in params.values()
    )
    return (
        ", ".join(f"{name}={value}" for name, value in zip(names, values, strict=True))
        or "defaults"
    )
