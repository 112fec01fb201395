"""Bring the fields of a stored record up to date, with one step for each earlier format.

A step maps each kind of record that changed to a function from its old fields to those of
the next format. The records inside it have been through every step already.
"""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import ModuleType, SimpleNamespace
from typing import Any

import joblib
import numpy as np

from .._data.columns import index_digests
from .._estimation.recording import Record
from .._estimation.row_losses import RowLosses
from .._reading.accessors import as_score, losses_of
from .._records.context import Context
from .._records.estimate import Estimate, Measure, stands_for_score
from .._results.choices import decide
from .._results.risk import figures_of
from .._search.searches import SimplestTied
from .._study import as_printed_draws, summarise
from .._support.types import Floats
from ..losses._base import Loss, Traits
from ..losses._table import LOSSES, SCORES
from ..widenings._table import plan_of
from .state import Builder, Fields, known_classes

Step = Mapping[str, Callable[[Fields], Fields]]

# Modules that are gone, though released pickles name classes in them: those of estimators and
# strategies, and in format 1 those of results too. The classes are found by their names.
_OLD_MODULES = {
    "": "_core _inference _result",
    "_core": "diagnostic evidence interval splits",
    "_diagnostics": "from_losses",
    "_inference": "estimates record",
    "_search": "report simplest",
    "_study": "result",
    "intervals": "_auto _bootstrap _hac _skew _wald",
    "losses": "_cost_matrix _function _net_benefit",
    "widenings": "_auto _conservative_z _corrected_t _fixed _nested_cv",
}
# Classes of format 1 that open as namespaces, for the result around them to read.
_GONE = dict.fromkeys(("Record", "Rows", "Scored", "Facts"), SimpleNamespace)


def builder(version: int) -> Builder:
    """Return what makes today's record from its kind and its fields in this format."""
    classes = known_classes() | {"Origin": SimpleNamespace}
    return lambda kind, fields: classes[kind](**_upgraded(kind, fields, version))


def _upgraded(kind: str, fields: Fields, version: int) -> Fields:
    for step in _STEPS[version - 1 :]:
        fields = step[kind](fields) if kind in step else fields
    return fields


def install() -> None:
    """Make the old modules resolve, and let the records of format 1 read their state."""
    classes: dict[str, Any] = known_classes() | _GONE | {"SimplestTied": SimplestTied}
    for package, names in _OLD_MODULES.items():
        parent = f"sklearn_cvrisk.{package}".rstrip(".")
        for name in names.split():
            module = ModuleType(f"{parent}.{name}")
            vars(module).update(classes)
            sys.modules.setdefault(module.__name__, module)
    for kind in (*_FROM_1, "Widened", "CoverageStudy"):
        classes[kind].__setstate__ = _set_state


def _set_state(record: Any, state: Fields) -> None:
    record.__init__(**_upgraded(type(record).__name__, dict(state), 1))


# From format 1 (0.1.0), which knew a measure only by its name.


def _built_in(name: str) -> Loss | None:
    """Return the built-in loss behind a name: all that 0.1.0 kept of what a figure measures."""
    build = LOSSES.get(SCORES.get(name, name))
    return None if build is None else build()


def _measure(name: str) -> Measure:
    loss = _built_in(name)
    measure = Measure(name, name) if loss is None or loss.wording is None else loss.wording
    return measure.subtracted_from(1) if name in SCORES else measure


def _estimate(state: Fields) -> Fields:
    return state | {"measure": _measure(state["name"])}


def _baseline(state: Fields) -> Fields:
    difference = state["difference"]
    measure = replace(difference.measure, offset=0.0)
    return state | {"difference": replace(difference, measure=measure)}


def _comparison(state: Fields) -> Fields:
    del state["_estimate"]
    state |= decide(state["widened_interval"], state["margin"], state["higher_is_better"])
    return _with_context(state)


def _with_context(state: Fields) -> Fields:
    context = Context(in_time_order=state.pop("_in_time_order"))
    return state | {"context": context}


def _risk_result(state: Fields) -> Fields:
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
    build = builder(2)
    origin = {
        "route": old.route,
        "n_fits": old.n_fits,
        "n_features": old.facts.n_features,
        "training_digest": old.training_digest,
        "notes": old.notes,
    }
    fields = {
        "loss": _row_losses(old.loss, old.rows, planned),
        "metrics": {
            name: _row_losses(each, old.rows, planned) for name, each in old.metrics.items()
        },
        "baseline": old.baseline and _row_losses(old.baseline, old.rows, None),
        "constant": old.constant,
        "pos_label": old.pos_label,
        "origin": build("Origin", origin),
        "context": context,
        "targets_digest": old.targets_digest,
        "n_rare": old.facts.n_events,
        "is_sorted_by_class": old.facts.is_sorted_by_class,
        "residual_correlation": old.facts.residual_correlation,
    }
    record = build("Record", fields)
    assert isinstance(record, Record)
    return state | {"_record": record, "measure": record.loss.metric.measure, "context": context}


def _row_losses(scored: SimpleNamespace, rows: SimpleNamespace, planned: str | None) -> object:
    loss, measure = _built_in(scored.name), _measure(scored.name)
    traits = Traits() if loss is None else loss.traits
    build = builder(2)
    metric = {
        "name": scored.name,
        "top": 1.0 if scored.is_score else None,
        "measure": measure.subtracted_from(1) if scored.is_score else measure,
        "traits": replace(traits, is_error_rate=scored.is_error_rate),
        "bounds": scored.bounds,
        "response": "predict" if loss is None else loss.response,
        "identity": build("Identity", {"key": scored.key}),
    }
    fields = {
        "metric": build("Metric", metric),
        "values": scored.values,
        "by_role": scored.by_role,
        "trials": scored.trials,
        "layouts": rows.layouts,
        "n_rows": rows.n_rows,
        "weights": rows.weights,
        "groups": rows.groups,
        "planned": planned,
    }
    return build("RowLosses", fields)


_FROM_1: Step = {
    "Estimate": _estimate,
    "Baseline": _baseline,
    "Comparison": _comparison,
    "SearchReport": _with_context,
    "RiskResult": _risk_result,
}

# From format 2 (0.2.0).


def _identity(state: Fields) -> Fields:
    """Its `key` was "name, positive class, digest of the parameters", and empty for a scorer."""
    name, _, parameters = state["key"].rpartition(" ")
    settings = state.get("settings")
    if settings is not None:
        facts = (name, settings.rpartition(" ")[0]) if name else (settings,)
    else:  # of 0.1.0, whose digest can be told only where the name implies it
        plain = joblib.hash({"bounds": (-math.inf, math.inf), "response": "predict"})
        is_implied = parameters in ("", plain) or name.startswith("pinball")
        facts = (name,) if is_implied else (name, _DIGEST + parameters)
    return {"settings": facts, "probe": state.get("probe")}


def _record(state: Fields) -> Fields:
    del state["residual_correlation"]
    risk, origin = state["loss"], vars(state.pop("origin"))
    state["context"] = replace(
        state["context"],
        is_out_of_fold=origin["route"] == "out_of_fold",
        **{name: origin[name] for name in _ONLY_IN_ORIGIN if name in origin},
    )
    if state["context"].is_backtest and (state["context"].n_folds or 0) > 1:
        _put_in_time(state)
        risk = state["loss"]
    name, *rest = risk.metric.identity.settings
    if state.get("baseline") is not None and rest and rest[0].startswith(_DIGEST):
        # What it gave the baseline tells more than the digest, and later results have that too.
        identity = replace(risk.metric.identity, settings=(name,))
        state["loss"] = replace(risk, metric=replace(risk.metric, identity=identity))
    return state


def _put_in_time(state: Fields) -> None:
    """A backtest's rows were in time order, which is now stated."""
    time = np.arange(state["loss"].n_rows)

    def timed(losses: RowLosses | None) -> RowLosses | None:
        if losses is None:
            return None
        return replace(losses, time=time, is_backtest=True, whole=timed(losses.whole))

    state["loss"], state["baseline"] = timed(state["loss"]), timed(state["baseline"])
    state["metrics"] = {name: timed(each) for name, each in state["metrics"].items()}
    if (found := state["predictions"]) is not None:
        targets = replace(found.targets, time=time)
        state["predictions"] = replace(found, targets=targets, is_backtest=True)


def _with_diagnostics(state: Fields) -> Fields:
    state["diagnostics"] = state.pop("doubts", ())
    return state


def _targets(state: Fields) -> Fields:
    return state | {"index_digests": index_digests(state["frame"])}


def _result(state: Fields) -> Fields:
    is_out_of_fold = state["route"] == "out_of_fold"
    return state | {"context": replace(state["context"], is_out_of_fold=is_out_of_fold)}


def _widened(state: Fields) -> Fields:
    factor = state.get("factor")
    is_fixed = factor is not None and state["raw_interval"].method == f"x{factor:g}"
    return state | {"is_fixed": is_fixed}


_DIGEST = "digest "
_ONLY_IN_ORIGIN = (
    "route",
    "n_fits",
    "n_features",
    "training_digest",
    "has_one_class_folds",
    "notes",
)
_FROM_2: Step = {
    "Identity": _identity,
    "Targets": _targets,
    "RowLosses": _with_diagnostics,
    "Record": lambda state: _record(_with_diagnostics(state)),
    "RiskResult": _result,
    "Widened": _widened,
}

# From format 3 (0.3.0).


def _renamed(**new_names: str) -> Callable[[Fields], Fields]:
    """Return the change that gives some fields new names, each passed as old="new"."""
    return lambda state: {new_names.get(name, name): value for name, value in state.items()}


def _with_row_order(state: Fields) -> Fields:
    """Move the signs of the rows' order to the losses, whose intervals now allow for it."""
    if state.pop("is_sorted_by_class", False):
        state["context"] = replace(state["context"], is_sorted=True)
    context = state["context"]
    metrics = {name: each.in_context(context) for name, each in state.get("metrics", {}).items()}
    return state | {"loss": state["loss"].in_context(context), "metrics": metrics}


# Format 3 held losses where it printed scores, and its `interval` was the plain one.
_with_new_intervals = _renamed(interval="plain_interval", widened_interval="interval")


def _result_as_printed(state: Fields) -> Fields:
    risk = Estimate(
        name=state["loss"],
        value=state["risk"],
        standard_error=state["standard_error"],
        interval=state.pop("widened_interval"),
        plain_interval=state["risk_interval"],
        widening=state["widening"],
        measure=state["measure"],
    )
    state["context"] = replace(state["context"], route=state["route"])  # formats 1 and 2 lack it
    return {**state, **figures_of(state["_record"], risk, state["metrics"], state["baseline"])}


def _comparison_as_printed(state: Fields) -> Fields:
    state = _with_new_intervals(state)
    found = Estimate(
        name=state["name"],
        value=state.pop("difference"),
        standard_error=state["standard_error"],
        interval=state["interval"],
        plain_interval=state["plain_interval"],
        widening=state["widening"],
        measure=replace(state["a"].measure, offset=0.0),
    )
    if stands_for_score(found.measure):
        found, state["higher_is_better"] = as_score(found), True
    return state | {
        "name": found.name,
        "value": found.value,
        "interval": found.interval,
        "plain_interval": found.plain_interval,
        "widening": found.widening,
        "a": as_score(state["a"]),
        "b": as_score(state["b"]),
        "_loss": state["name"],
    }


def _ranking_as_printed(state: Fields) -> Fields:
    state["_loss"], state["selected"] = state.pop("name"), as_score(state["selected"])
    for field in ("estimates", "differences"):
        state[field] = {name: as_score(each) for name, each in state[field].items()}
    return state


def _report_as_printed(state: Fields) -> Fields:
    risk, old = state["selected"], state["candidates"]
    if state.get("_result") is not None:
        metric = losses_of(state["_result"]).metric
        selected, offset = metric.reported_estimate(risk), metric.score_offset
    else:
        selected = as_score(risk)
        offset = risk.measure.offset if stands_for_score(risk.measure) else None

    def columns(value: str, low: str, high: str, *, is_difference: bool = False) -> list[Floats]:
        """Return a value and its two ends, which change places in a score."""
        if offset is None:
            return [old[value], old[low], old[high]]
        top = 0.0 if is_difference else offset
        return [top - old[value], top - old[high], top - old[low]]

    new = {"params": old["params"]}
    new["value"], new["low"], new["high"] = columns("risk", "widened_low", "widened_high")
    _, new["plain_low"], new["plain_high"] = columns("risk", "low", "high")
    new |= {name: old[name] for name in ("standard_error", "risk")}
    differences = "difference", "difference_low", "difference_high"
    new |= zip(differences, columns(*differences, is_difference=True), strict=True)
    new |= {name: old[name] for name in ("tied", "failed", "mean_test_score")}
    return state | {"selected": selected, "candidates": new}


def _with_median_named(state: Fields) -> Fields:
    """The pinball loss at the median had no quantile in its name."""
    first, *others = state["settings"]
    return state | {"settings": ("pinball_0.5 None" if first == "pinball None" else first, *others)}


def _with_importances_marked(state: Fields) -> Fields:
    marked = {name: replace(each, _is_importance=True) for name, each in state["estimates"].items()}
    return state | {"estimates": marked}


def _study_as_printed(state: Fields) -> Fields:
    names = map(str, state["table"]["metric"])
    measures = {name: _measure(name) for name in names} | state.get("_measures", {})
    draws, measures = as_printed_draws(state["draws"], measures)
    if draws is state["draws"]:
        return state
    table = summarise(draws, state["confidence_level"])
    return state | {"draws": draws, "table": table, "_measures": measures}


_FROM_3: Step = {
    "CoverageStudy": _study_as_printed,
    "Estimate": _with_new_intervals,
    "Baseline": lambda state: state | {"value": state["risk"]},  # its result turns it round
    "RiskResult": _result_as_printed,
    "Comparison": _comparison_as_printed,
    "Ranking": _ranking_as_printed,
    "SearchReport": _report_as_printed,
    "Importance": _with_importances_marked,
    "Identity": _with_median_named,
    "Record": _with_row_order,
    "Context": _renamed(y_wanders="y_is_autocorrelated"),
    "Metric": _renamed(top="score_offset"),
    "RowLosses": _renamed(untipped="constant_risk"),
    "Selection": _renamed(least_factor="rivals_factor"),
}

_STEPS = (_FROM_1, _FROM_2, _FROM_3)
FORMAT_VERSION = len(_STEPS) + 1
