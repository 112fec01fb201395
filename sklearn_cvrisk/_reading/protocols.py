"""What reports and plots use of each result. The classes in `_results` document the members.

A result imports its report, so the report can't import the result. A member is listed here only
if a report or a plot reads it.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol, TypedDict, final, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from .._estimation.estimates import Settings
from .._estimation.recording import Record
from .._estimation.row_losses import RowLosses
from .._records.context import Context, Diagnostic
from .._records.estimate import Baseline, Estimate, Interval, Measure
from .._support.types import Array, Floats


class Evaluation(Protocol):
    """What was tested, and the reasons to doubt the figures."""

    @property
    def context(self) -> Context: ...
    @property
    def diagnostics(self) -> Sequence[Diagnostic]: ...
    @property
    def n_samples(self) -> int: ...
    @property
    def n_groups(self) -> int | None: ...


@runtime_checkable
class RiskLike(Evaluation, Protocol):
    """A `RiskResult`."""

    @property
    def name(self) -> str: ...
    @property
    def loss(self) -> str: ...
    @property
    def metrics(self) -> Mapping[str, Estimate]: ...
    @property
    def baseline(self) -> Baseline | None: ...
    @property
    def pos_label(self) -> object: ...
    @property
    def n_fits(self) -> int: ...
    @property
    def route(self) -> str: ...
    @property
    def _risk(self) -> Estimate: ...
    @property
    def _record(self) -> Record | None: ...
    @property
    def _ranges(self) -> Mapping[tuple[str, str], Interval]: ...
    @property
    def _settings(self) -> Settings: ...


class ComparisonLike(Evaluation, Protocol):
    """A `Comparison`."""

    @property
    def names(self) -> tuple[str, str]: ...
    @property
    def a(self) -> Estimate: ...
    @property
    def b(self) -> Estimate: ...
    @property
    def paired(self) -> bool: ...
    @property
    def margin(self) -> float: ...
    @property
    def verdict(self) -> str: ...
    @property
    def p_value(self) -> float | None: ...
    @property
    def a_not_worse(self) -> bool | None: ...
    @property
    def b_not_worse(self) -> bool | None: ...
    @property
    def _difference(self) -> Estimate: ...
    @property
    def _loss(self) -> str: ...


class ChoiceLike(Evaluation, Protocol):
    """What a ranking and a search's report share: one of several was chosen."""

    @property
    def selected(self) -> Estimate: ...
    @property
    def tied(self) -> Sequence[Hashable]: ...
    @property
    def max_regret(self) -> float | None: ...
    @property
    def pos_label(self) -> object: ...


@runtime_checkable
class RankingLike(ChoiceLike, Protocol):
    """A `Ranking`."""

    @property
    def order(self) -> Sequence[Hashable]: ...
    @property
    def best(self) -> Hashable: ...
    @property
    def estimates(self) -> Mapping[Hashable, Estimate]: ...
    @property
    def differences(self) -> Mapping[Hashable, Estimate]: ...
    @property
    def _loss(self) -> str: ...


class _Figures(TypedDict):
    """The columns of a table with a row for each model. The lowest `risk` is the best."""

    value: Floats
    low: Floats
    high: Floats
    plain_low: Floats
    plain_high: Floats
    risk: Floats
    difference: Floats
    difference_low: Floats
    difference_high: Floats
    tied: NDArray[np.bool_]
    failed: NDArray[np.bool_]


@final
class Candidates(_Figures):
    """`SearchReport.candidates`."""

    params: list[dict[str, Any]]
    standard_error: Floats
    mean_test_score: Floats


@final
class RankedModels(_Figures):
    """A ranking's models, laid out as a search's candidates are."""

    name: Sequence[Hashable]


@runtime_checkable
class SearchLike(ChoiceLike, Protocol):
    """A `SearchReport`."""

    @property
    def candidates(self) -> Candidates: ...
    @property
    def best_index(self) -> int: ...
    @property
    def loss(self) -> str: ...
    @property
    def n_refits(self) -> int: ...


class SubgroupLike(Protocol):
    """A `Subgroup`."""

    @property
    def label(self) -> Hashable: ...
    @property
    def n_samples(self) -> int: ...
    @property
    def result(self) -> RiskLike | None: ...
    @property
    def _diagnostics(self) -> Sequence[Diagnostic]: ...
    def _losses_of(self, name: str) -> RowLosses | None: ...


@runtime_checkable
class BreakdownLike(Protocol):
    """A `Breakdown`."""

    @property
    def names(self) -> Sequence[str]: ...
    @property
    def subgroups(self) -> Sequence[SubgroupLike]: ...
    @property
    def overall(self) -> RiskLike: ...
    @property
    def diagnostics(self) -> Sequence[Diagnostic]: ...


@runtime_checkable
class ImportanceLike(Protocol):
    """An `Importance`."""

    @property
    def name(self) -> str: ...
    @property
    def method(self) -> str: ...
    @property
    def n_repeats(self) -> int: ...
    @property
    def p_values(self) -> Mapping[Hashable, float]: ...
    @property
    def important(self) -> Sequence[Hashable]: ...
    @property
    def related(self) -> Sequence[Sequence[Hashable]]: ...
    @property
    def result(self) -> RiskLike: ...
    @property
    def diagnostics(self) -> Sequence[Diagnostic]: ...
    def _largest_first(self) -> dict[Hashable, Estimate]: ...


@runtime_checkable
class LearningCurveLike(Evaluation, Protocol):
    """A `LearningCurve`."""

    @property
    def name(self) -> str: ...
    @property
    def estimates(self) -> Mapping[int, Estimate]: ...
    @property
    def gain(self) -> Estimate: ...
    @property
    def pos_label(self) -> object: ...


class StudyLike(Protocol):
    """A `CoverageStudy`."""

    @property
    def coverage(self) -> float: ...
    @property
    def coverage_error(self) -> float: ...
    @property
    def table(self) -> Mapping[str, Array]: ...
    @property
    def n_samples(self) -> int: ...
    @property
    def n_draws(self) -> int: ...
    @property
    def confidence_level(self) -> float: ...
    @property
    def diagnostics(self) -> Sequence[Diagnostic]: ...
    @property
    def _measures(self) -> Mapping[str, Measure]: ...
    @property
    def _context(self) -> Context: ...
