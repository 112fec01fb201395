"""From the library's records to plain state, and back.

A record is stored as its kind, which is its class's name, and its fields. A field that a stored
record lacks takes its default. Any other change needs a step in `upgrades`.
"""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np

from .._data.predictions import Predictions, TreeSets
from .._data.splits import Layout, Splits
from .._data.targets import Targets
from .._estimation.estimates import Settings
from .._estimation.recording import Record
from .._estimation.row_losses import RowLosses
from .._estimation.selection import Selection
from .._records.context import Context, Diagnostic
from .._records.estimate import Baseline, Estimate, Interval, Measure, Widened
from .._results.breakdown import Breakdown, Subgroup
from .._results.choices import Comparison, Ranking, SearchReport
from .._results.coverage import CoverageStudy
from .._results.importance import Importance
from .._results.risk import RiskResult
from .._support.strategies import holds_secret, is_built_in
from ..intervals._base import IntervalMethod
from ..losses._base import Loss, Traits
from ..losses._metric import Identity, Metric
from ..widenings._base import Widening

_MARK = "stored by sklearn_cvrisk"
_STRATEGIES = (Loss, IntervalMethod, Widening)

RECORDS: dict[str, type[Any]] = {
    record.__name__: record
    for group in (
        (
            RiskResult,
            Comparison,
            Ranking,
            SearchReport,
            Breakdown,
            Subgroup,
            CoverageStudy,
            Importance,
        ),
        (Estimate, Baseline, Interval, Widened, Measure, Context, Diagnostic),
        (Record, Settings, RowLosses, Metric, Identity, Traits),
        (Predictions, Targets, Layout, Splits, Selection, TreeSets),
    )
    for record in group
}
# The fields that may hold the user's own objects; see `_sealed`.
_SEALED = {"Metric": "loss", "Targets": "frame"}

Fields = dict[str, Any]
Builder = Callable[[str, Fields], Any]


def encode(value: Any, seen: dict[int, Any]) -> Any:
    """Return plain state. Arrays and users' own objects stay as they are."""
    if id(value) in seen:
        return seen[id(value)][1]
    if type(value) in (list, tuple):
        return type(value)(encode(each, seen) for each in value)
    if type(value) is dict:
        return {key: encode(each, seen) for key, each in value.items()}
    kind = type(value).__name__
    if RECORDS.get(kind) is type(value):
        given = {field.name: getattr(value, field.name) for field in fields(value)}
    elif isinstance(value, _STRATEGIES) and is_built_in(value):
        given = value.get_params(deep=False)
    else:
        return value
    if isinstance(value, RiskResult) and value.folds is not None:
        given["folds"] = {key: each for key, each in value.folds.items() if key != "estimator"}
    if isinstance(value, Targets):
        given["frame"] = _without_index(value.frame)
    if isinstance(value, Metric) and holds_secret(value.loss):
        given["loss"] = None
    if kind in _SEALED:
        given[_SEALED[kind]] = _sealed(given[_SEALED[kind]])
    stored = (_MARK, kind, encode(given, seen))
    seen[id(value)] = value, stored  # the value is kept, so that its id is not used again
    return stored


def decode(stored: Any, build: Builder) -> Any:
    """Return what `encode` was given. Each record is built after those inside it."""
    seen: dict[int, Any] = {}

    def visit(value: Any) -> Any:
        if type(value) is dict:
            return {key: visit(each) for key, each in value.items()}
        if type(value) not in (list, tuple):
            return value
        if not (len(value) == 3 and isinstance(value[0], str) and value[0] == _MARK):
            return type(value)(map(visit, value))
        if id(value) not in seen:
            kind, given = value[1], visit(value[2])
            if kind in _SEALED:
                given[_SEALED[kind]] = _unsealed(given.get(_SEALED[kind]), build)
            seen[id(value)] = build(kind, given)
        return seen[id(value)]

    return visit(stored)


@cache
def known_classes() -> dict[str, type[Any]]:
    """Return the records and the built-in strategies, by name."""
    return {each.__name__: each for each in _built_in(_STRATEGIES)} | RECORDS


def _built_in(bases: Any) -> Iterator[type]:
    for base in bases:
        if base.__module__.startswith("sklearn_cvrisk."):
            yield base
            yield from _built_in(base.__subclasses__())


def _without_index(frame: Any) -> Any:
    """Return y without its index labels. Blanks, unlike positions, can't be mistaken for them."""
    if not hasattr(frame, "iloc") or np.array_equal(frame.index, np.arange(len(frame))):
        return frame
    return frame.set_axis(np.full(len(frame), np.nan))


# A loss may hold a user's function, which a pickle only names. The result must open without
# it, so the loss is a pickle within the pickle. Asking that metric a new question then says
# that its function is missing. So is y's frame, since the result must open without pandas.


def _sealed(value: Any) -> bytes | None:
    try:
        return None if value is None else pickle.dumps(encode(value, {}))
    except (pickle.PicklingError, AttributeError, TypeError):
        return None


def _unsealed(sealed: bytes | None, build: Builder) -> Any:
    try:
        return None if sealed is None else decode(pickle.loads(sealed), build)
    except Exception:  # another release of another library may fail in any way
        return None
