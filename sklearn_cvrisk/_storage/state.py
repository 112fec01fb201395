"""From the library's records to plain state, and back.

A record is stored as its kind and its fields. A field that a stored record lacks takes
its default, so a new field needs one. A class that is renamed keeps its old kind here.
"""

import pickle
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from .._compare import Comparison
from .._core.context import Context
from .._core.diagnostic import Diagnostic
from .._core.evidence import Widened
from .._core.identity import is_built_in
from .._core.interval import Interval
from .._core.measure import Measure
from .._core.predictions import Predictions
from .._core.splits import Layout
from .._core.targets import Targets
from .._inference.estimates import Baseline, Estimate, Settings
from .._inference.recording import Origin, Record
from .._inference.row_losses import RowLosses
from .._ranking import Ranking
from .._result import RiskResult
from .._search.report import SearchReport
from .._study.result import CoverageStudy
from .._views.breakdown import Breakdown, Subgroup
from ..intervals._base import IntervalMethod
from ..losses._base import Loss, Traits
from ..losses._identity import Identity
from ..losses._metric import Metric
from ..widenings._base import Widening

_MARK = "stored by sklearn_cvrisk"
_STRATEGIES = (Loss, IntervalMethod, Widening)

RECORDS: dict[str, type[Any]] = {
    "Baseline": Baseline,
    "Breakdown": Breakdown,
    "Comparison": Comparison,
    "Context": Context,
    "CoverageStudy": CoverageStudy,
    "Diagnostic": Diagnostic,
    "Estimate": Estimate,
    "Identity": Identity,
    "Interval": Interval,
    "Layout": Layout,
    "Measure": Measure,
    "Metric": Metric,
    "Origin": Origin,
    "Predictions": Predictions,
    "Ranking": Ranking,
    "Record": Record,
    "RiskResult": RiskResult,
    "RowLosses": RowLosses,
    "SearchReport": SearchReport,
    "Settings": Settings,
    "Subgroup": Subgroup,
    "Targets": Targets,
    "Traits": Traits,
    "Widened": Widened,
}
_KINDS = {record: kind for kind, record in RECORDS.items()}


def encode(value: Any, seen: dict[int, Any]) -> Any:
    """Return plain state. Arrays and users' own objects stay as they are."""
    if id(value) in seen:
        return seen[id(value)][1]
    if type(value) in (list, tuple):
        return type(value)(encode(each, seen) for each in value)
    if type(value) is dict:
        return {key: encode(each, seen) for key, each in value.items()}
    if type(value) in _KINDS:
        kind, given = _KINDS[type(value)], {f.name: getattr(value, f.name) for f in fields(value)}
    elif isinstance(value, _STRATEGIES) and is_built_in(value):
        kind, given = type(value).__name__, value.get_params(deep=False)
    else:
        return value
    if isinstance(value, Metric):
        given["loss"] = _sealed(value.loss)
    if isinstance(value, Targets):
        given["frame"] = _sealed(value.frame)
    stored = (_MARK, kind, encode(given, seen))
    seen[id(value)] = value, stored  # the value is kept, so that its id is not used again
    return stored


def decode(stored: Any, seen: dict[int, Any]) -> Any:
    """Return what `encode` was given."""
    if id(stored) in seen:
        return seen[id(stored)]
    if type(stored) is dict:
        return {key: decode(each, seen) for key, each in stored.items()}
    if type(stored) not in (list, tuple):
        return stored
    if not (len(stored) == 3 and isinstance(stored[0], str) and stored[0] == _MARK):
        return type(stored)(decode(each, seen) for each in stored)
    kind, given = stored[1], decode(stored[2], seen)
    if kind in RECORDS:
        build = RECORDS[kind]
    else:
        [build] = {each for each in _built_in(_STRATEGIES) if each.__name__ == kind}
    if build is Metric:
        given["loss"] = _unsealed(given["loss"])
    if build is Targets:
        given["frame"] = _unsealed(given.get("frame"))
    seen[id(stored)] = build(**given)
    return seen[id(stored)]


def _built_in(bases: Any) -> Iterator[type]:
    for base in bases:
        if base.__module__.startswith("sklearn_cvrisk."):
            yield base
            yield from _built_in(base.__subclasses__())


# A loss may hold a user's function, which a pickle only names. The result must open without
# it, so the loss is a pickle within the pickle. Asking that metric a new question then says
# that its function is missing. So is y's frame, since the result must open without pandas.


def _sealed(value: Any) -> bytes | None:
    try:
        return None if value is None else pickle.dumps(encode(value, {}))
    except (pickle.PicklingError, AttributeError, TypeError):
        return None


def _unsealed(sealed: bytes | None) -> Any:
    try:
        return None if sealed is None else decode(pickle.loads(sealed), {})
    except Exception:  # another release of another library may fail in any way
        return None
