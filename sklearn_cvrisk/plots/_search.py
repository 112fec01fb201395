"""The candidates of a search, or the models of a ranking."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np

from .._reading.protocols import RankingLike, SearchLike
from .._records.estimate import (
    Estimate,
    Measure,
    as_measure,
    direction,
)
from .._support.checks import check_count
from .._support.types import Array, Ints
from ._axes import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    Display,
    claim_scale,
    draw_intervals,
    label_rows,
    legend_above,
    named,
    rows_taken,
    style_for,
)

_KINDS = {
    "chosen": ("chosen", ORANGE),
    "better": ("better than the chosen", GREEN),
    "tied": ("tied with the best", BLUE),
    "worse": ("worse", GREY),
}


# Columns with a row for each candidate, as in `SearchReport.candidates`. A ranking's have
# `name` in place of `params`.
Columns = Mapping[str, Any]


def leading(risks: Array, best_index: int, limit: int) -> Ints:
    """Return the indices of the lowest risks, always with the chosen candidate; failures last."""
    order = np.argsort(risks, kind="stable")[: check_count(limit, "max_candidates", 1)]
    if best_index not in order:
        order[-1] = best_index
    return order


def candidate_label(table: Columns, index: int) -> str:
    """Return a candidate's name, or its parameters."""
    return str(table["name"][index]) if "name" in table else params_in_words(table["params"][index])


def status_of(table: Columns, index: int, best_index: int) -> str:
    """Return "chosen", "failed", "better" than the chosen one, "tied" with the best or "worse"."""
    if index == best_index:
        return "chosen"
    if table["failed"][index]:
        return "failed"
    if "difference_high" in table and table["difference_high"][index] < 0:
        return "better"
    return "tied" if table["tied"][index] else "worse"


def params_in_words(params: Mapping[str, Any]) -> str:
    """Return a candidate's parameters on one line, without step names where that is clear."""
    short = [name.rpartition("__")[2] for name in params]
    names = short if len(set(short)) == len(short) else list(params)
    values = (
        f"{v:.4g}" if isinstance(v, float) else " ".join(str(v).split()) for v in params.values()
    )
    return (
        ", ".join(f"{name}={value}" for name, value in zip(names, values, strict=True))
        or "defaults"
    )


def columns_of(ranking: RankingLike) -> tuple[Columns, Measure]:
    """Return a ranking as a search's table of risks, and what takes those to the measure."""
    measure = ranking.selected.measure
    sign = -1.0 if measure.higher_is_better else 1.0

    def as_risks(found: Estimate | None) -> list[float]:
        """Return the value, then the ends of the widened interval and of the plain one."""
        if found is None:
            return [0.0] * 5
        found = as_measure(found)
        intervals = found.widened_interval, found.interval
        ends = (end for each in intervals for end in sorted([sign * each.low, sign * each.high]))
        return [sign * found.value, *ends]

    own = np.array([as_risks(ranking.estimates[name]) for name in ranking.order]).T
    gaps = np.array([as_risks(ranking.differences.get(name)) for name in ranking.order]).T
    tied = set(ranking.tied)
    return {
        "name": ranking.order,
        **dict(zip(("risk", "widened_low", "widened_high", "low", "high"), own, strict=True)),
        **dict(zip(("difference", "difference_low", "difference_high"), gaps[:3], strict=True)),
        "tied": np.array([name in tied for name in ranking.order]),
        "failed": np.zeros(len(ranking.order), dtype=bool),
    }, replace(measure, offset=0.0, sign=sign)


def draw_candidates(
    ax: Any,
    table: Columns,
    best_index: int,
    measure: Measure,
    limit: int,
    *,
    has_plain: bool,
    name: str | None = None,
    style: Mapping[str, Any] | None = None,
) -> None:
    """Draw the best `limit` candidates in the measure's own units, coloured by their status."""
    shown = leading(np.asarray(table["risk"]), best_index, limit)
    statuses = np.array([status_of(table, index, best_index) for index in shown])

    def figures(*columns: str) -> Any:
        risks = np.column_stack([np.asarray(table[column])[shown] for column in columns])
        return np.sort(measure.of(risks))

    values, plain = figures("risk")[:, 0], figures("low", "high")
    widened, above = figures("widened_low", "widened_high"), rows_taken(ax)
    earlier = ax.get_legend() if above else None
    handles = (
        {}
        if earlier is None
        else {
            text.get_text(): handle
            for text, handle in zip(earlier.texts, earlier.legend_handles, strict=True)
        }
    )
    for status, (label, color) in _KINDS.items():
        if (rows := np.flatnonzero(statuses == status)).size:
            thick = plain[rows] if has_plain else None
            own = style_for(ax, {"color": color, **(style or {})})
            draw_intervals(ax, len(above) + rows, values[rows], thick, widened[rows], own)
            handles["best" if status == "chosen" and "name" in table else label] = ax.lines[-1]
    labels = [
        named(name, candidate_label(table, index)) + " (failed)" * int(status == "failed")
        for index, status in zip(shown, statuses, strict=True)
    ]
    n_candidates = len(table["risk"])
    part = f"; the best {len(shown)} of {n_candidates}" * (len(shown) < n_candidates)
    label_rows(
        ax,
        labels,
        f"{measure.words} ({direction(measure)}){part}",
        above=above,
        unit="%" * measure.is_percentage,
    )
    legend_above(ax, handles)


@dataclass(eq=False, repr=False)
class SearchDisplay(Display):
    """The candidates of a search or a ranking from best to worst, with the tied ones marked.

    Parameters
    ----------
    candidates : mapping of str to array-like
        The `candidates` of a SearchReport.
    best_index : int
        The chosen candidate.
    name : str
        The name of the loss.
    measure : Measure, optional
        The report's ``selected.measure``, to draw a score such as ROC AUC and not its loss.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    """

    candidates: Mapping[str, Any]
    _: KW_ONLY
    best_index: int
    name: str
    measure: Measure | None = None

    @classmethod
    def from_report(
        cls,
        report: Any,
        *,
        max_candidates: int = 30,
        ax: Any = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> Self:
        """Plot a search's report, or a ranking.

        Parameters
        ----------
        report : SearchReport, fitted search or Ranking
            What to plot.
        max_candidates : int, default=30
            How many of the best to show. The chosen one is always among them.
        ax : matplotlib Axes, optional
            The axes to draw on; by default, those of a new figure.
        name : str, optional
            What to call this result. On axes that hold others, its rows go below theirs.
        **kwargs : dict
            Keywords for matplotlib's `plot`, such as `color`, for the dots.

        Returns
        -------
        SearchDisplay
            The display, drawn.
        """
        report = getattr(report, "report_", report)
        table: Columns
        if isinstance(report, SearchLike):
            table, measure, best = report.candidates, report.selected.measure, report.best_index
        elif isinstance(report, RankingLike):
            (table, measure), best = columns_of(report), 0
        else:
            raise TypeError(
                "Expected a SearchReport, a fitted search that has one, or a Ranking; "
                f"got {type(report).__name__}."
            )
        display = cls(table, best_index=best, name=measure.words, measure=measure)
        return display.plot(ax, max_candidates=max_candidates, name=name, **kwargs)

    def plot(
        self, ax: Any = None, *, max_candidates: int = 30, name: str | None = None, **kwargs: Any
    ) -> Self:
        """Draw the best candidates.

        Parameters
        ----------
        ax, max_candidates, name, **kwargs : object
            As for `from_report`.

        Returns
        -------
        SearchDisplay
            This display.
        """
        self._shown = leading(np.asarray(self.candidates["risk"]), self.best_index, max_candidates)
        return super().plot(ax, name=name, **kwargs)

    def _size(self) -> tuple[float, float]:
        return 8, 1.3 + 0.36 * len(self._shown)

    def _draw(self, ax: Any, name: str | None, keywords: Mapping[str, Any]) -> None:
        measure = replace(self.measure or Measure(self.name, self.name), words=self.name)
        claim_scale(ax, measure.words)
        table, best, limit = self.candidates, self.best_index, len(self._shown)
        draw_candidates(ax, table, best, measure, limit, has_plain=True, name=name, style=keywords)
