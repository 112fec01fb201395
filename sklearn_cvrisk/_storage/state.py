"""From the library's records to plain state, and back.

A record is stored as its kind, which is its class's name, and its fields. A field that a stored
record lacks takes its default. Any other change needs a step in `upgrades`.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from .._data.predictions import Predictions, TreeSets
from .._data.splits import Layout, Splits
from .._data.targets import Targets
from .._estimation.calls import Calls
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
from .._results.learning_curve import LearningCurve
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
            LearningCurve,
        ),
        (Estimate, Baseline, Interval, Widened, Measure, Context, Diagnostic),
        (Record, Settings, RowLosses, Calls, Metric, Identity, Traits),
        (Predictions, Targets, Layout, Splits, Selection, TreeSets),
    )
    for record in group
}
# The fields that may hold the user's own objects; see `_dump_apart`.
_PICKLED_APART = {"Metric": "loss", "Targets": "frame"}

Fields = dict[str, Any]
Builder = Callable[[str, Fields], object]


def encode(value: Any, seen: dict[int, tuple[object, object]]) -> object:
    """Return plain state. Arrays and users' own objects stay as they are."""
    if id(value) in seen:
        _, stored = seen[id(value)]
        return stored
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
    if isinstance(value, SearchReport):
        given["candidates"] = value._masked().candidates
    if isinstance(value, Targets):
        given["frame"] = _without_index(value.frame)
    if isinstance(value, Metric) and holds_secret(value.loss):
        given["loss"] = None
    if kind in _PICKLED_APART:
        given[_PICKLED_APART[kind]] = _dump_apart(given[_PICKLED_APART[kind]])
    stored = (_MARK, kind, encode(given, seen))
    seen[id(value)] = value, stored  # the value is kept, so that its id is not used again
    return stored


def decode(stored: object, build: Builder) -> object:
    """Return what `encode` was given. Each record is built after those inside it."""
    seen: dict[int, object] = {}

    def visit(value: Any) -> Any:
        if type(value) is dict:
            return {key: visit(each) for key, each in value.items()}
        if type(value) not in (list, tuple):
            return value
        is_record = len(value) == 3 and isinstance(value[0], str) and value[0] == _MARK
        if not is_record:
            return type(value)(map(visit, value))
        if id(value) not in seen:
            _, kind, stored_fields = value
            given = visit(stored_fields)
            if kind in _PICKLED_APART:
                given[_PICKLED_APART[kind]] = _load_apart(given.get(_PICKLED_APART[kind]), build)
            seen[id(value)] = build(kind, given)
        return seen[id(value)]

    return visit(stored)


def known_classes() -> dict[str, type]:
    """Return the records and the built-in strategies, by name."""
    return {each.__name__: each for each in _built_in(_STRATEGIES)} | RECORDS


def _built_in(bases: Iterable[type]) -> Iterator[type]:
    for base in bases:
        if base.__module__.startswith("sklearn_cvrisk."):
            yield base
            yield from _built_in(base.__subclasses__())


def _without_index(frame: Any) -> object:
    """Return y without its index labels. Blanks, unlike positions, can't be mistaken for them."""
    if not hasattr(frame, "iloc") or np.array_equal(frame.index, np.arange(len(frame))):
        return frame
    return frame.set_axis(np.full(len(frame), np.nan))


# A loss may hold a user's function, which a pickle only names. The result must open without
# it, so the loss is a pickle within the pickle. Asking that metric a new question then says
# that its function is missing. So is y's frame, since the result must open without pandas.


def _dump_apart(value: object) -> bytes | None:
    try:
        return None if value is None else pickle.dumps(encode(value, {}))
    except (pickle.PicklingError, AttributeError, TypeError):
        return None


def _load_apart(pickled: bytes | None, build: Builder) -> object:
    try:
        return None if pickled is None else decode(pickle.loads(pickled), build)
    except Exception:  # another release of another library may fail in any way
        return None
