"""The report on a search, from every candidate's held-out losses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._estimation.differences import Standings
from .._estimation.findings import SearchFindings
from .._estimation.reading import estimate_of
from .._report import ranking_report
from .._report.base import Reportable
from .._report.document import Document
from .._support.strategies import masked
from .risk import RiskResult

_FIGURES = (
    *("risk", "standard_error", "low", "high", "widened_low", "widened_high"),
    *("difference", "difference_low", "difference_high"),
)


class SearchReport(SearchFindings, Reportable):
    """Which candidates differ, and what the winner's risk is once its luck is taken out.

    Attributes
    ----------
    loss : str
        The name of the loss. Every figure is a risk: lower is better.
    candidates : dict of str to column
        One row for each candidate, ready for a DataFrame: `params`; `risk` with its
        `standard_error`, `low`, `high`, `widened_low` and `widened_high`; `difference`
        from the winner, with `difference_low` and `difference_high` (widened);
        `tied`; `failed`, where the figures are NaN; and the search's own `mean_test_score`.
    best_index : int
        The candidate that the search chose.
    tied : list of int
        The candidates that can't be told from the one of lowest risk, allowing for
        how many there are. It includes that one.
    selected : Estimate
        The winner's risk, corrected for having been chosen.
    max_regret : float or None
        At the confidence level, no candidate's true risk is below the chosen one's by more
        than this. It is never negative. None if the report was stored by 0.1.0.
    raw_risk : float
        The winner's uncorrected risk, which is optimistic.
    pos_label : object
        The positive class, if the loss has one.
    n_samples : int
        The number of distinct tested rows.
    n_groups : int or None
        The number of tested groups.
    n_refits : int
        The fits that were made only for this report: each candidate's halves, and those of
        `search_report`.
    diagnostics : tuple of Diagnostic
        Reasons to doubt the winner's intervals.
    context : Context
        What was evaluated, and how.
    """

    def _document(self) -> Document:
        return ranking_report.describe_search(self)

    def __repr__(self) -> str:
        return ranking_report.search_line(self)


def build_report(
    standings: Standings[int],
    best: int,
    result: RiskResult,
    params: Sequence[Mapping[str, Any]],
    scores: Any,
) -> SearchReport:
    """Return the report, given the chosen candidate's index and its own result."""
    figures = np.full((len(_FIGURES), len(params)), np.nan)
    gaps, tied = standings.differences(best), sorted(standings.tied)
    for index, own in standings.estimates.items():
        gap = (0, 0, 0) if index == best else (gaps[index].value, *gaps[index].widened_interval)
        figures[:, index] = (
            own.value,
            own.standard_error,
            *own.interval,
            *own.widened_interval,
            *gap,
        )
    return SearchReport(
        loss=result.loss,
        candidates={
            "params": [masked(dict(each)) for each in params],
            **dict(zip(_FIGURES, figures, strict=True)),
            "tied": np.isin(np.arange(len(params)), tied),
            "failed": np.isnan(figures[0]),
            "mean_test_score": np.array(scores),
        },
        best_index=best,
        tied=tied,
        selected=replace(estimate_of(result), baseline=None),
        max_regret=standings.max_regret(best),
        raw_risk=standings.estimates[best].value,
        pos_label=result.pos_label,
        n_samples=result.n_samples,
        n_groups=result.n_groups,
        n_refits=result.n_fits,
        diagnostics=result.diagnostics,
        context=result.context,
        _result=result,
    )
