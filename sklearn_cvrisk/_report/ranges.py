"""The figure in the next period or in a new group, which varies more than its long-run mean."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from .._core.interval import Interval
from .._inference.estimates import Estimate, as_measure
from .document import Table
from .numbers import Format, level
from .phrases import as_spoken

if TYPE_CHECKING:
    from .._result import RiskResult

# Each measure is computed anew in every period or group, so with more only the risk is stated.
_MOST_FOR_A_TABLE = 100


@dataclass(frozen=True)
class Unit:
    """One period or one group: where it is, how many were tested, and its interval by metric."""

    noun: str
    place: str
    size: int
    count: int
    interval_of: Callable[[str], Interval]

    def sentence(self, found: Estimate) -> str | None:
        """Say what to expect there; None if that can't be told."""
        if (ranged := self._ranged(found)) is None:
            return None
        span, measure = _span(as_spoken(found), as_spoken(ranged)), found.measure
        what = (
            f"{span} {measure.correct}" if measure.correct else f"the {measure.words} to be {span}"
        )
        chance = level(ranged.widened_interval.confidence_level)
        size = "one row" if self.size == 1 else f"about {self.size:,} rows"
        return f"{self.place} of {size}, expect {what} (a {chance} range)."

    def tables(self, estimates: Mapping[str, Estimate]) -> list[Table]:
        """Return the range of each labelled measure that has one, if there are several."""
        if not len(estimates) > 1 or self.count > _MOST_FOR_A_TABLE:
            return []
        rows = [
            [label, _span(as_measure(found), as_measure(ranged))]
            for label, found in estimates.items()
            if (ranged := self._ranged(found)) is not None
        ]
        chance = level(next(iter(estimates.values())).interval.confidence_level)
        caption = (
            f"The first table is about the long run. These ranges are for {self.size:,} cases or "
            f"so, and come from the spread of the {self.count:,} {self.noun}s that were tested."
        )
        return [Table(["Measure", f"{chance} range"], rows, self.place, caption)] if rows else []

    def _ranged(self, found: Estimate) -> Estimate | None:
        try:
            return replace(found, widened_interval=self.interval_of(found.name))
        except ValueError:  # too few have a figure, or it needs predictions that were not kept
            return None


def next_period(result: "RiskResult") -> Unit | None:
    """Return the next period, if the result is a backtest."""
    context = result.context
    if not (context.is_backtest or context.in_time_order):
        return None
    if context.n_periods is None or context.period_size is None:
        return None
    return Unit(
        "period",
        "In the next period",
        context.period_size,
        context.n_periods,
        result.next_period_interval,
    )


def new_group(result: "RiskResult") -> Unit | None:
    """Return a new group, if the groups are large enough to have figures of their own."""
    size = result.context.group_size
    if not result.context.has_large_groups or size is None or result.n_groups is None:
        return None
    return Unit("group", "In a single new group", size, result.n_groups, result.new_group_interval)


def _span(found: Estimate, ranged: Estimate) -> str:
    """Return a range with the digits of the estimate, so that a small lower end does not read 0."""
    return Format.of(found.widened_interval, found.measure).span(ranged.widened_interval)
