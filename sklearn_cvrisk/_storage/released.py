"""Open the pickles of 0.1.0, which name private classes and hold their fields as they were."""

import sys
from collections.abc import Callable
from dataclasses import replace
from types import ModuleType, SimpleNamespace
from typing import Any

from .._compare import Comparison, decide
from .._core.context import Context
from .._core.measure import Measure
from .._inference.estimates import Baseline, Estimate
from .._inference.recording import Origin, Record
from .._inference.row_losses import RowLosses
from .._result import RiskResult
from .._search.report import SearchReport
from ..losses._base import Loss, Traits
from ..losses._identity import Identity
from ..losses._metric import Metric
from ..losses._table import LOSSES, SCORES
from ..widenings._table import plan_of

State = dict[str, Any]

# Classes that are gone. Each opens as a plain namespace, for the result around it to read.
_GONE = {
    "sklearn_cvrisk._inference.record": ("Record", "Rows", "Scored"),
    "sklearn_cvrisk._diagnostics.from_losses": ("Facts",),
}


def install() -> None:
    """Make the old paths resolve, and let each class that has changed read its old state."""
    for path, names in _GONE.items():
        module = sys.modules.setdefault(path, ModuleType(path))
        for name in names:
            setattr(module, name, SimpleNamespace)
    for kind, upgrade in _UPGRADES.items():
        kind.__setstate__ = _setting(upgrade)


def _setting(upgrade: Callable[[State], State]) -> Callable[[Any, State], None]:
    def set_state(record: Any, state: State) -> None:
        record.__init__(**upgrade(dict(state)))

    return set_state


def _built_in(name: str) -> Loss | None:
    """Return the built-in loss behind a name: all that 0.1.0 kept of what a figure measures."""
    build = LOSSES.get(SCORES.get(name, name))
    return None if build is None else build()


def _measure(name: str) -> Measure:
    loss = _built_in(name)
    measure = Measure(name, name) if loss is None or loss.wording is None else loss.wording
    return measure.subtracted_from(1) if name in SCORES else measure


def _estimate(state: State) -> State:
    return state | {"measure": _measure(state["name"])}


def _baseline(state: State) -> State:
    difference = state["difference"]
    measure = replace(difference.measure, offset=0.0)
    return state | {"difference": replace(difference, measure=measure)}


def _comparison(state: State) -> State:
    del state["_estimate"]
    state |= decide(state["widened_interval"], state["margin"], state["higher_is_better"])
    return _with_context(state)


def _with_context(state: State) -> State:
    context = Context(in_time_order=state.pop("_in_time_order"))
    return state | {"context": context}


def _risk_result(state: State) -> State:
    old, settings = state["_record"], state["_settings"]
    has_fits = settings.widening is not None and settings.widening.needs_fits
    planned = plan_of(settings.widening) if has_fits else old.planned
    main = old.rows.layouts["main"]
    context = Context(
        is_classification=old.facts.n_events is not None,
        is_weighted=old.rows.weights is not None,
        n_folds=None if main.folds is None else main.n_folds,
        in_time_order=settings.interval.is_for_time_order,
        versions={"sklearn_cvrisk": "0.1.0"},
    )
    record = Record(
        loss=_row_losses(old.loss, old.rows, planned),
        metrics={name: _row_losses(each, old.rows, planned) for name, each in old.metrics.items()},
        baseline=old.baseline and _row_losses(old.baseline, old.rows, None),
        constant=old.constant,
        pos_label=old.pos_label,
        origin=Origin(
            route=old.route,
            n_fits=old.n_fits,
            n_features=old.facts.n_features,
            training_digest=old.training_digest,
            notes=old.notes,
        ),
        context=context,
        targets_digest=old.targets_digest,
        n_rare=old.facts.n_events,
        is_sorted_by_class=old.facts.is_sorted_by_class,
        residual_correlation=old.facts.residual_correlation,
    )
    return state | {"_record": record, "measure": record.loss.metric.measure, "context": context}


def _row_losses(scored: SimpleNamespace, rows: SimpleNamespace, planned: str | None) -> RowLosses:
    loss, measure = _built_in(scored.name), _measure(scored.name)
    traits = Traits() if loss is None else loss.traits
    metric = Metric(
        name=scored.name,
        top=1.0 if scored.is_score else None,
        measure=measure.subtracted_from(1) if scored.is_score else measure,
        traits=replace(traits, is_error_rate=scored.is_error_rate),
        bounds=scored.bounds,
        response="predict" if loss is None else loss.response,
        identity=Identity(key=scored.key),
    )
    return RowLosses(
        metric=metric,
        values=scored.values,
        by_role=scored.by_role,
        trials=scored.trials,
        layouts=rows.layouts,
        n_rows=rows.n_rows,
        weights=rows.weights,
        groups=rows.groups,
        planned=planned,
    )


_UPGRADES: dict[Any, Callable[[State], State]] = {
    Estimate: _estimate,
    Baseline: _baseline,
    Comparison: _comparison,
    SearchReport: _with_context,
    RiskResult: _risk_result,
}
