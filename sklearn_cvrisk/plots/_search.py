"""The candidates of a search, or the models of a ranking."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from .._reading.protocols import Candidates, RankedModels, RankingLike, SearchLike
from .._records.estimate import Estimate, Measure, direction, printed_measure
from .._support.checks import check_count
from .._support.strategies import masked
from .._support.types import Array, Estimator, Floats, Ints
from ._axes import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    ROW_HEIGHT,
    Display,
    claim_scale,
    draw_intervals,
    label_rows,
    legend_above,
    named,
    rows_taken,
    style_for,
    unit_of,
)

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_KINDS = {
    "chosen": ("chosen", ORANGE),
    "better": ("better than the chosen", GREEN),
    "tied": ("tied with the best", BLUE),
    "worse": ("worse", GREY),
}


Columns = Candidates | RankedModels


def leading(risks: Array, best_index: int, limit: int) -> Ints:
    """Return the indices of the lowest risks, always with the chosen candidate; failures last."""
    order = np.argsort(risks, kind="stable")[: check_count(limit, "max_candidates", 1)]
    if best_index not in order:
        order[-1] = best_index
    return order


def candidate_label(table: Columns, index: int) -> str:
    """Return a candidate's name, or its parameters."""
    if "name" in table:
        return str(table["name"][index])
    return params_in_words(masked(table["params"][index]))


def status_of(table: Columns, index: int, best_index: int) -> str:
    """Return "chosen", "failed", "better" than the chosen one, "tied" with the best or "worse"."""
    if index == best_index:
        return "chosen"
    if table["failed"][index]:
        return "failed"
    if differs(table, index) and table["risk"][index] < table["risk"][best_index]:
        return "better"
    return "tied" if table["tied"][index] else "worse"


def differs(table: Columns, index: int) -> bool:
    """Return whether the interval of a candidate's difference from the chosen one excludes 0."""
    if "difference_low" not in table:
        return False
    return bool(table["difference_low"][index] > 0 or table["difference_high"][index] < 0)


def params_in_words(params: Mapping[str, object]) -> str:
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


def columns_of(ranking: RankingLike) -> Columns:
    """Return a ranking as a search's table."""

    def figures(found: Estimate) -> list[float]:
        return [found.value, *found.interval, *found.plain_interval]

    own = [figures(ranking.estimates[name]) for name in ranking.order]
    # The best model comes first, and differs from itself by nothing.
    gaps = [[0.0] * 5, *(figures(ranking.differences[name]) for name in ranking.order[1:])]
    value, low, high, plain_low, plain_high = np.array(own).T
    difference, difference_low, difference_high, _, _ = np.array(gaps).T
    tied, measure = set(ranking.tied), printed_measure(ranking.selected.measure)
    return RankedModels(
        name=ranking.order,
        value=value,
        low=low,
        high=high,
        plain_low=plain_low,
        plain_high=plain_high,
        risk=-value if measure.higher_is_better else value,
        difference=difference,
        difference_low=difference_low,
        difference_high=difference_high,
        tied=np.array([name in tied for name in ranking.order]),
        failed=np.zeros(len(ranking.order), dtype=bool),
    )


def draw_candidates(
    ax: Axes,
    table: Columns,
    best_index: int,
    measure: Measure,
    limit: int,
    *,
    has_plain: bool,
    name: str | None = None,
    style: Mapping[str, object] | None = None,
) -> None:
    """Draw the best `limit` candidates in the measure's own units, coloured by their status."""
    shown = leading(np.asarray(table["risk"]), best_index, limit)
    statuses = np.array([status_of(table, index, best_index) for index in shown])

    def figures(*columns: Floats) -> Floats:
        """Return the measure, with a row for each shown candidate and the lower end first."""
        found = np.column_stack([np.asarray(column)[shown] for column in columns])
        return np.sort(measure.of(found))

    values = figures(table["value"])[:, 0]
    plain = figures(table["plain_low"], table["plain_high"])
    widened = figures(table["low"], table["high"])
    above = rows_taken(ax)
    handles = _legend_entries(ax) if above else {}
    for status, (label, color) in _KINDS.items():
        rows = np.flatnonzero(statuses == status)
        if rows.size:
            thick = plain[rows] if has_plain else None
            own = style_for(ax, {"color": color, **(style or {})})
            draw_intervals(ax, len(above) + rows, values[rows], thick, widened[rows], own)
            handles["best" if status == "chosen" and "name" in table else label] = ax.lines[-1]
    labels = []
    for index, status in zip(shown, statuses, strict=True):
        label = named(name, candidate_label(table, index))
        labels.append(f"{label} (failed)" if status == "failed" else label)
    xlabel, n_candidates = f"{measure.words} ({direction(measure)})", len(table["risk"])
    if len(shown) < n_candidates:
        xlabel += f"; the best {len(shown)} of {n_candidates}"
    label_rows(ax, labels, xlabel, above=above, unit=unit_of(measure))
    legend_above(ax, handles)


def _legend_entries(ax: Axes) -> dict[str, Artist]:
    """Return what the legend of earlier results holds, by label."""
    legend = ax.get_legend()
    if legend is None:
        return {}
    entries = zip(legend.texts, legend.legend_handles, strict=True)
    return {text.get_text(): handle for text, handle in entries if handle is not None}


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
        What to call the measure.
    measure : Measure, optional
        The report's ``selected.measure``, which says whether it is a percentage.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    """

    candidates: Columns
    _: KW_ONLY
    best_index: int
    name: str
    measure: Measure | None = None

    @classmethod
    def from_report(
        cls,
        report: SearchLike | RankingLike | Estimator,
        *,
        max_candidates: int = 30,
        ax: Axes | None = None,
        name: str | None = None,
        **kwargs: object,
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
            table, best = report.candidates, report.best_index
        elif isinstance(report, RankingLike):
            table, best = columns_of(report), 0
        else:
            raise TypeError(
                "Expected a SearchReport, a fitted search that has one, or a Ranking; "
                f"got {type(report).__name__}."
            )
        measure = report.selected.measure
        display = cls(table, best_index=best, name=printed_measure(measure).words, measure=measure)
        return display.plot(ax, max_candidates=max_candidates, name=name, **kwargs)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        max_candidates: int = 30,
        name: str | None = None,
        **kwargs: object,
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
        return 8, 1.3 + ROW_HEIGHT * len(self._shown)

    def _draw(self, ax: Axes, name: str | None, keywords: Mapping[str, object]) -> None:
        is_loss = np.array_equal(self.candidates["value"], self.candidates["risk"], equal_nan=True)
        measure = self.measure or Measure(self.name, self.name, higher_is_better=not is_loss)
        measure = replace(printed_measure(measure), words=self.name)
        claim_scale(ax, measure.words)
        table, best, limit = self.candidates, self.best_index, len(self._shown)
        draw_candidates(ax, table, best, measure, limit, has_plain=True, name=name, style=keywords)
