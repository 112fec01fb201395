"""The fields of a breakdown, as plain records that words and plots can read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from .._core.diagnostic import Diagnostic
from .findings import RiskFindings
from .gaps import is_small
from .row_losses import RowLosses

Result = TypeVar("Result", bound=RiskFindings, covariant=True)

_NAMED = 5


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


def diagnostics_in(subgroup: Subgroup[RiskFindings]) -> tuple[Diagnostic, ...]:
    """Return a subgroup's own diagnostics, or why it has no result."""
    if subgroup.result is not None:
        return subgroup.result.diagnostics
    other_way = ", or put first a measure of single rows, such as brier or absolute_error"
    remedy = f"Merge it with another subgroup{other_way if subgroup.n_samples > 1 else ''}."
    return (Diagnostic(code="undefined_risk", cause=str(subgroup.reason), remedy=remedy),)


def gathered(
    by_label: Iterable[tuple[Any, Iterable[Diagnostic]]], known: Iterable[Diagnostic]
) -> Iterator[Diagnostic]:
    """Yield one diagnostic of each kind that is not yet known, naming its subgroups."""
    codes = {each.code for each in known}
    by_code: dict[str, list[tuple[str, Diagnostic]]] = {}
    for label, diagnostics in by_label:
        for code, each in {each.code: each for each in diagnostics}.items():
            if code not in codes:
                by_code.setdefault(code, []).append((f"“{describe_label(label)}”", each))
    for (first, each), *others in by_code.values():
        cause = f"In the subgroup {first}: {each.cause}"
        if len(others) > _NAMED:
            cause += f" Likewise in {len(others)} others."
        elif others:
            cause += f" Likewise in {', '.join(words for words, _ in others)}."
        yield replace(each, cause=cause, numbers={"n_subgroups": 1 + len(others)})


def labels_of(breakdown: BreakdownFindings[RiskFindings]) -> list[str]:
    """Return a text for each subgroup that no other has, nor all rows: 1 and "1" are two labels."""
    words = [describe_label(each.label) for each in breakdown.subgroups]
    if len(set(words) - {"All rows", "all rows"}) == len(words):
        return words
    return [repr(each.label) for each in breakdown.subgroups]
