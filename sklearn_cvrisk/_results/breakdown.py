"""A result for each subgroup of the rows, from the labels that divide them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np

from .._data.columns import (
    as_label,
    check_against,
    check_one_type_a_label,
    is_missing,
    label_in_words,
)
from .._data.splits import positions_by
from .._diagnostics.several_results import gathered, undefined_risk
from .._estimation.estimates import Settings, ends_of_rows
from .._estimation.gaps import Gaps
from .._estimation.recording import Record
from .._estimation.row_losses import RowLosses
from .._estimation.subgroups import count_tested, predictions_of, subgroup_record
from .._reading.accessors import estimate_of, losses_by_place, record_of
from .._reading.protocols import RiskLike
from .._records.context import Diagnostic
from .._records.estimate import Estimate
from .._report import breakdown_report
from .._report.document import Document
from .._report.reportable import Reportable
from .._support.checks import check_flag
from .._support.types import Ints
from ..losses._base import Undefined
from ..widenings._ends import Ends

# Always RiskResult, which imports this module for its method `by`.
Result = TypeVar("Result", bound=RiskLike, covariant=True)
Built = TypeVar("Built", bound=RiskLike)

MAX_SUBGROUPS = 200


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

    @property
    def _diagnostics(self) -> Sequence[Diagnostic]:
        """Its own diagnostics, or why it has no result."""
        if self.result is None:
            return [undefined_risk(str(self.reason), self.n_samples)]
        return self.result.diagnostics

    def _losses_of(self, name: str) -> RowLosses | None:
        """Return a measure's losses; None if it is undefined here."""
        if self.result is None:
            return self._losses.get(name)
        return record_of(self.result)[0].losses_of(name)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Breakdown(Reportable, Mapping[Any, Result | None]):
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
        Those of all rows, then one for each kind that only some subgroups have.
    """

    names: tuple[str, ...]
    subgroups: tuple[Subgroup[Result], ...]
    overall: Result
    diagnostics: tuple[Diagnostic, ...]

    def gap(
        self, metric: str | None = None, *, ratio: bool = False, skip_small: bool = False
    ) -> Estimate:
        """Return the largest figure less the smallest among the subgroups, with its interval.

        It is a gap in the measure itself: in ROC AUC for one minus it, and in the log loss for
        its negative. Subgroups where the measure is undefined are left out.

        Parameters
        ----------
        metric : str, optional
            A name in the result's `metrics`; by default, the first measure.
        ratio : bool, default=False
            Return the smallest figure over the largest. No figure may be negative.
        skip_small : bool, default=False
            Leave out subgroups of under 20 rows, and those whose rate rests on under 10 cases,
            such as the events for sensitivity. The summary and the page do that.

        Returns
        -------
        Estimate
            The subgroups are shown to differ if its `interval` excludes 0, or for a
            ratio 1. Chance makes the value itself too large a gap, above all with many or small
            subgroups; the interval allows for that.

        Notes
        -----
        Each pair of subgroups gets an interval from their own two [1]_ [2]_. The gap is at most
        the largest upper end. It is at least the largest lower end, at a level that allows for
        the number of pairs. A shift between fits that all subgroups share, as in recall, is
        left out. The standard error is that of the two extreme subgroups alone.

        References
        ----------
        .. [1] G. Y. Zou and A. Donner (2008). Construction of confidence limits about effect
           measures: a general approach. Statistics in Medicine 27.
        .. [2] A. Donner and G. Y. Zou (2012). Closed-form confidence intervals for functions of
           the normal mean and standard deviation. Statistical Methods in Medical Research 21.

        Examples
        --------
        >>> from sklearn_cvrisk import holdout_risk
        >>> y_true, y_pred = [0, 1] * 100, [0, 1, 0, 1, 0, 1, 0, 1, 0, 0] * 20
        >>> result = holdout_risk(y_true, y_pred, loss="zero_one", store_predictions=True)
        >>> gap = result.by(y_true).gap()
        >>> gap.value, 0 in gap.interval
        (0.2, False)
        """
        ratio, skip_small = check_flag(ratio, "ratio"), check_flag(skip_small, "skip_small")
        whole = estimate_of(self.overall, metric)
        losses = list(losses_by_place(self, whole.name, skip_small=skip_small).values())
        if len(losses) < 2:
            how = " with skip_small=True" if skip_small else ""
            raise ValueError(
                f"A gap needs the {whole.measure.words} of two subgroups, and only {len(losses)} "
                f"of the {len(self)} can give it{how}. Divide "
                "the rows otherwise, or choose another measure."
            )
        gaps = Gaps(losses, record_of(self.overall)[1])
        return gaps.ratio() if ratio else gaps.difference()

    @property
    def _results(self) -> dict[Hashable, Result | None]:
        return {each.label: each.result for each in self.subgroups}

    def __getitem__(self, label: Hashable) -> Result | None:
        return self._results[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self.subgroups)

    def _document(self) -> Document:
        return breakdown_report.breakdown_document(self)

    def __repr__(self) -> str:
        return breakdown_report.one_line(self)


def break_down(
    result: Built,
    labels: object,
    build: Callable[[Record, Settings, Mapping[RowLosses, Ends]], Built],
) -> Breakdown[Built]:
    """Return the result of each subgroup, which `build` makes from its record."""
    record, settings = record_of(result)
    whole = record.whole or record
    predictions, *_ = [run.stored("by()") for run in whole.runs or [whole]]
    positions, names, length = read_labels(labels)
    check_against(predictions.targets.index_digests, labels=labels)
    is_own = has_own_rows_only(record, length, "labels")

    wholes = {losses: ends_of_rows(losses, settings) for losses in whole.scored}
    subgroups: list[Subgroup[Built]] = []
    for label, members in positions.items():
        if record.members is not None:
            own = record.members
            members = own[members] if is_own else np.intersect1d(members, own, assume_unique=True)
            if not len(members):
                continue
        words = label_in_words(label, names)
        if record.context.subgroup is not None:
            words = f"{record.context.subgroup}, {words}"
        try:
            found = build(subgroup_record(whole, members, words, settings), settings, wholes)
        except Undefined as error:
            count = count_tested(predictions_of(predictions, members))
            subgroups.append(
                Subgroup(
                    label=label,
                    n_samples=count,
                    result=None,
                    reason=str(error),
                    _losses=dict(_defined_metrics(whole, members, settings)),
                )
            )
        else:
            subgroups.append(Subgroup(label=label, n_samples=found.n_samples, result=found))
    return Breakdown(
        names=names,
        subgroups=tuple(subgroups),
        overall=result,
        diagnostics=(
            *result.diagnostics,
            *gathered(((e.label, e._diagnostics) for e in subgroups), result.diagnostics),
        ),
    )


def _defined_metrics(
    whole: Record, members: Ints, settings: Settings
) -> Iterator[tuple[str, RowLosses]]:
    """Yield the metrics that a subgroup has without the risk, so that no gap passes it over."""
    for name, losses in whole.metrics.items():
        with suppress(Undefined):
            runs = (
                replace(run, loss=run.metrics[name].as_loss(), metrics={}) for run in whole.runs
            )
            alone = replace(whole, loss=losses.as_loss(), metrics={}, runs=tuple(runs))
            found = subgroup_record(alone, members, "", settings).loss
            yield name, replace(found, metric=losses.metric)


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


def read_labels(labels: object) -> tuple[dict[Hashable, Ints], tuple[str, ...], int]:
    """Return the positions that have each label, the columns' names if any, and the length.

    Labels are sorted, or in the order of their categories, and a missing one is None and last.
    """
    names, columns = _columns(labels)
    coded = [_coded(column) for column in columns]
    lengths = {len(codes) for _, codes in coded}
    if len(lengths) != 1 or 0 in lengths:
        raise ValueError("labels needs one or more columns, each with one entry for each row.")
    crossed = np.zeros(len(coded[0][1]), dtype=np.intp)
    for levels, codes in coded:
        # Each column is one more digit; numbering what occurs keeps the codes small and in order.
        crossed = np.unique(crossed * len(levels) + codes, return_inverse=True)[1]
    _check_number(int(crossed.max()) + 1)
    found: dict[Hashable, Ints] = {}
    for positions in positions_by(crossed):
        key = tuple(levels[codes[positions[0]]] for levels, codes in coded)
        found[key if len(key) > 1 else key[0]] = positions
    return found, names, len(crossed)


def _columns(labels: Any) -> tuple[tuple[str, ...], Sequence[object]]:
    if isinstance(labels, Mapping):
        return tuple(map(str, labels)), list(labels.values())
    if hasattr(labels, "iloc") and labels.ndim == 2:
        return tuple(map(str, labels.columns)), [column for _, column in labels.items()]
    if hasattr(labels, "get_columns"):
        return tuple(labels.columns), labels.get_columns()
    if isinstance(labels, list | tuple) and labels and all(map(_is_series, labels)):
        names = tuple(each.name for each in labels)  # a list of columns, as groupby takes
        return (names if all(isinstance(name, str) and name for name in names) else ()), [*labels]
    if isinstance(labels, list | tuple) and labels and all(_is_column(e, labels) for e in labels):
        return (), [*labels]
    if isinstance(labels, np.ndarray) and labels.ndim == 2:
        return (), list(np.asanyarray(labels).T)
    if isinstance(labels, str | bytes | set | frozenset) or not hasattr(labels, "__len__"):
        raise TypeError(
            f"labels must have one entry for each row; got {labels!r:.60}. A result holds no X, "
            'so pass the column itself, as in result.by(table["sex"]).'
        )
    name = getattr(labels, "name", None)
    entries = labels if isinstance(labels, list | tuple) else _entries(labels[:1])
    if len(entries) and isinstance(entries[0], list | tuple | np.ndarray):
        rows = _entries(labels)
        if all(
            isinstance(row, list | tuple | np.ndarray) and len(row) == len(rows[0]) for row in rows
        ):
            return (), [list(column) for column in zip(*rows, strict=True)]
    return ((name,) if isinstance(name, str) and name else ()), [labels]


def _is_series(entry: object) -> bool:
    return hasattr(entry, "name") and hasattr(entry, "to_list")


def _is_column(entry: Sized, entries: Sized) -> bool:
    """Return whether an entry of a list is a column, and not one row's crossed labels."""
    is_flat = isinstance(entry, list) or len(getattr(entry, "shape", ())) == 1
    return is_flat and len(entry) > len(entries)


def _entries(column: Any) -> list[Any]:
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
        return list(column)  # as Python's own, nanoseconds would be integers
    for method in ("tolist", "to_list", "to_pylist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def _coded(column: object) -> tuple[list[Hashable], Ints]:
    """Return a column's labels in order, and the position among them of each entry."""
    entries, seen = _entries(column), dict[Hashable, int]()
    try:
        codes = np.array([seen.setdefault(entry, len(seen)) for entry in entries], dtype=np.intp)
    except TypeError as error:
        raise TypeError(
            f"labels must hold one label for each row, such as a string ({error})."
        ) from error
    distinct = [_plain(label) for label in seen]
    levels = list(dict.fromkeys(label for label in distinct if label is not None))
    check_one_type_a_label(levels, "labels")
    _check_number(len(levels))
    categories = getattr(getattr(column, "dtype", None), "categories", None)
    # Only pandas' categories and polars' Enum have an order of their own.
    order = _entries(categories) if hasattr(categories, "shape") else []
    with suppress(TypeError):  # labels of mixed types stay in their order of appearance
        levels = sorted(levels, key=order.index) if order else sorted(levels)
    places = {label: place for place, label in enumerate([*levels, None])}
    return list(places), np.array([places[label] for label in distinct], dtype=np.intp)[codes]


def _plain(label: Hashable) -> Any:
    if is_missing(label):
        return None
    return as_label(label) if isinstance(label, np.generic) else label


def _check_number(count: int) -> None:
    if count > MAX_SUBGROUPS:
        raise ValueError(
            f"labels makes {count:,} subgroups or more, and the limit is {MAX_SUBGROUPS}. Cut a "
            "number into bands, as pandas.cut does, merge rare labels, or cross fewer columns."
        )
