"""A result for each subgroup of the rows."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.diagnostic import Diagnostic
from .._diagnostics.index_order import other_order
from .._inference.estimates import Settings
from .._inference.recording import Record
from .._inference.subgroups import count_tested, predictions_of, subgroup_record
from .._reading import record_of
from .._report import breakdown_report
from .._report.base import Reportable
from .._report.document import Document
from ..losses._base import Undefined
from .labels import read_labels

if TYPE_CHECKING:
    from .._result import RiskResult

_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class Subgroup:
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
    result: "RiskResult | None"
    reason: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Breakdown(Reportable, Mapping[Any, "RiskResult | None"]):
    """A mapping from each label to the `RiskResult` of its rows. `RiskResult.by` makes it.

    Missing labels are under None, and crossed ones under tuples. A metric that is undefined
    in a subgroup is left out of its `metrics`, with a diagnostic; if the risk is, the value
    is None. ``plots.IntervalDisplay.from_results(breakdown)`` draws the forest plot.

    Attributes
    ----------
    names : tuple of str
        The names of the labels' columns, if they had any.
    subgroups : tuple of Subgroup
        Each subgroup with its count, in the order of the keys.
    overall : RiskResult
        The result that was broken down.
    diagnostics : tuple of Diagnostic
        The doubts about all rows, then one for each kind that only some subgroups have.
    """

    names: tuple[str, ...]
    subgroups: tuple[Subgroup, ...]
    overall: "RiskResult"
    diagnostics: tuple[Diagnostic, ...]

    @cached_property
    def _results(self) -> dict[Any, "RiskResult | None"]:
        return {each.label: each.result for each in self.subgroups}

    def __getitem__(self, label: Hashable) -> "RiskResult | None":
        return self._results[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self.subgroups)

    def _document(self) -> Document:
        return breakdown_report.describe(self)

    def __repr__(self) -> str:
        return breakdown_report.one_line(self)


def break_down(
    result: "RiskResult", labels: Any, build: Callable[[Record, Settings], "RiskResult"]
) -> Breakdown:
    """Return the result of each subgroup, which `build` makes from its record."""
    record, settings = record_of(result)
    whole = record.whole or record
    predictions = whole.stored("by()")
    positions, names, length = read_labels(labels)
    is_own = has_own_rows_only(record, length, "labels")

    subgroups = []
    for label, members in positions.items():
        if record.members is not None:
            own = record.members
            members = own[members] if is_own else np.intersect1d(members, own, assume_unique=True)
            if not len(members):
                continue
        words = breakdown_report.describe_label(label, names)
        if record.context.subgroup is not None:
            words = f"{record.context.subgroup}, {words}"
        try:
            found = build(subgroup_record(whole, members, words, settings), settings)
        except Undefined as error:
            count = count_tested(predictions_of(predictions, members))
            subgroups.append(Subgroup(label=label, n_samples=count, result=None, reason=str(error)))
        else:
            subgroups.append(Subgroup(label=label, n_samples=found.n_samples, result=found))
    return Breakdown(
        names=names,
        subgroups=tuple(subgroups),
        overall=result,
        diagnostics=(
            *result.diagnostics,
            *other_order(labels, "labels", predictions.targets),
            *_own_doubts(subgroups, result),
        ),
    )


def has_own_rows_only(record: Record, length: int, name: str) -> bool:
    """Return whether a column is of a subgroup's rows and not of all; refuse any other length."""
    n_rows, members = record.loss.n_rows, record.members
    if length != n_rows and (members is None or length != len(members)):
        own = "" if members is None else f", or for each of this subgroup's {len(members):,}"
        raise ValueError(
            f"{name} must have one entry for each of the {n_rows:,} rows of the data, in their "
            f"order and tested or not{own}; got {length:,}."
        )
    return length != n_rows


def _own_doubts(subgroups: list[Subgroup], overall: "RiskResult") -> Iterator[Diagnostic]:
    """Yield one doubt for each kind that the overall result lacks, naming its subgroups."""
    known = {doubt.code for doubt in overall.diagnostics}
    by_code: dict[str, list[tuple[str, Diagnostic]]] = {}
    for each in subgroups:
        doubts = (_no_result(each),) if each.result is None else each.result.diagnostics
        for doubt in doubts:
            if doubt.code not in known:
                words = f"“{breakdown_report.describe_label(each.label)}”"
                by_code.setdefault(doubt.code, []).append((words, doubt))
    for (first, doubt), *others in by_code.values():
        cause = f"In the subgroup {first}: {doubt.cause}"
        if others:
            more = f" and {len(others) - _NAMED} more" if len(others) > _NAMED else ""
            cause += f" Likewise in {', '.join(words for words, _ in others[:_NAMED])}{more}."
        yield replace(doubt, cause=cause, numbers={"n_subgroups": 1 + len(others)})


def _no_result(subgroup: Subgroup) -> Diagnostic:
    other_way = ", or put first a measure of single rows, such as brier or absolute_error"
    return Diagnostic(
        code="undefined_risk",
        cause=f"There is no result. {subgroup.reason}",
        remedy=f"Merge it with another subgroup{other_way if subgroup.n_samples > 1 else ''}.",
    )
