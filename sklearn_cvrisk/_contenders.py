"""Read the models of a comparison or a ranking: results, wrappers and fitted searches."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._core.quiet import quietly
from ._inference.findings import RiskFindings, SearchFindings
from ._inference.recording import Record
from ._inference.row_losses import RowLosses
from ._reading import record_of, result_of
from ._result import build_result
from ._views.reevaluation import revise
from .losses._metric import Metric


def read_contender(source: Any) -> RiskFindings:
    """Return a model's result. That of a search is its winner's, corrected for the choice."""
    while isinstance(source, Pipeline):
        source = source[-1]
    if hasattr(source, "param_grid") or hasattr(source, "param_distributions"):
        check_is_fitted(source)
        if not hasattr(source, "report_"):
            raise TypeError(
                f"A {type(source).__name__} keeps no predictions. Pass search_report(search, X, y)."
            )
    report = getattr(source, "report_", source)
    if not isinstance(report, SearchFindings):
        return result_of(source)
    if report._result is None:
        raise ValueError("This search was stored without its winner's losses. Fit it again.")
    return report._result


def with_one_measure(results: Sequence[RiskFindings], name: str | None) -> list[RiskFindings]:
    """Return the results with one measure as their risk, or with the metric of this name.

    With no name it is the first measure of any of them that all have, or can compute from
    stored predictions. Where there is none, the results are returned as they are.
    """
    records = [record_of(each)[0] for each in results]
    risks = [record.loss.metric for record in records]
    if name is None and all(_is_same(each, risks[0]) for each in risks):
        return list(results)
    if name is None:
        metrics = [*risks, *(each.metric for record in records for each in record.metrics.values())]
    else:
        metrics = [found.metric for each in records if (found := each.losses_of(name)) is not None]
    # What all have already comes before what must be computed.
    for metric in sorted(metrics, key=lambda m: not all(_find(each, m) for each in records)):
        if name is not None or metric.measure.higher_is_better is not None:
            with suppress(ValueError):
                return [_with(result, metric, name) for result in results]
    return list(results)


def _is_same(first: Metric, second: Metric) -> bool:
    return first.identity.matches(second.identity, same_rows=False)


def _find(record: Record, metric: Metric) -> RowLosses | None:
    everything = (record.loss, *record.metrics.values())
    return next((each for each in everything if _is_same(each.metric, metric)), None)


def _with(result: RiskFindings, metric: Metric, name: str | None) -> RiskFindings:
    """Return a result that has a metric under this name, or without a name as its risk."""
    record, settings = record_of(result)
    if name is not None and record.losses_of(name) is not None:
        return result
    if (losses := _find(record, metric)) is record.loss and name is None:
        return result
    if losses is None:
        if metric.loss is None:
            raise ValueError(f"The function behind {metric.name} was not kept.")
        asked = getattr(metric.loss, "scorer", metric.loss)
        with quietly():
            record = revise(
                record, settings, metrics={"shared": asked}, threshold=None, baseline=None
            )
        if (losses := _find(record, metric)) is None:
            raise ValueError(f"{metric.name} means something else for these predictions.")
    if name is not None:
        found = {name: replace(losses, metric=metric)}
        return build_result(replace(record, metrics=found), settings)
    name = metric.name if metric.loss is None or metric.top is None else metric.loss.name
    risk = replace(losses, metric=replace(losses.metric, name=name, top=None))
    return build_result(replace(record, loss=risk, metrics={}, baseline=None), settings)
