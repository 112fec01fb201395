"""The results of choosing among models: of two, of many, and of a search."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._estimation.findings import ComparisonFindings, RankingFindings, SearchFindings, estimate_of
from .._estimation.prediction_intervals import count_needed
from .._estimation.standings import Standings
from .._records.estimate import Interval
from .._report import comparison_report, ranking_report
from .._report.base import Reportable
from .._report.document import Document
from .._support.strategies import masked
from .risk import RiskResult

_FIGURES = (
    *("risk", "standard_error", "low", "high", "widened_low", "widened_high"),
    *("difference", "difference_low", "difference_high"),
)


class Comparison(ComparisonFindings, Reportable):
    """The difference between two models, and what follows from it.

    Attributes
    ----------
    name : str
        The loss or the metric.
    higher_is_better : bool or None
        True for a score, such as AUC; None for a measure with no better direction.
    difference : float
        a minus b, in the units of the loss or the metric.
    standard_error : float
        Its standard error, not widened.
    interval, widened_interval : Interval
        The difference's holdout interval, and the one to report.
    widening : Widened or None
        What the widening found; None for holdouts.
    margin : float
        The largest difference that does not matter.
    verdict : {"a_better", "b_better", "equivalent", "undecided"}
        Better if all of the widened interval is beyond the margin, equivalent if all
        of it is within the margin, and otherwise undecided. A measure with no better
        direction is always undecided.
    p_value : float or None
        Two-sided, for no difference, whatever the margin. It is below one less the
        confidence level exactly when the widened interval excludes 0. It is never below
        1e-15, or with a bootstrap, two over the number of resamples. None if the
        comparison was stored by 0.1.0.
    a_not_worse, b_not_worse : bool or None
        Whether the widened interval rules out that this model is worse by more than the
        margin. None for a measure with no better direction.
    names : tuple of str
        What the two models are called.
    paired : bool
        Whether their losses were paired row by row.
    a, b : Estimate
        Each model on its own.
    n_samples : int
        The number of paired rows; if not `paired`, the distinct rows of both.
    n_groups : int or None
        The number of groups, likewise.
    diagnostics : tuple of Diagnostic
        Reasons to doubt the comparison, or either model's result.
    context : Context
        What was evaluated, and how, for model a.
    """

    def _document(self) -> Document:
        return comparison_report.describe(self, self._contexts, self._pos_label)

    def rows_needed(self, half_width: float | None = None) -> int:
        """Return the total number of rows at which the widened interval would be this narrow.

        With groups it is the number of groups. This is a plan, not a promise: it takes the
        width to shrink as one over the square root of the count.

        Parameters
        ----------
        half_width : float, optional
            Half the wanted width, in the units of the difference. By default, the distance
            from the difference to the margin, so that an equal difference would just be
            decided. New rows would then give a verdict only about half of the time.

        Returns
        -------
        int
            The rows or groups, counting those already there, rounded up to two digits.
        """
        if half_width is None and not (half_width := abs(abs(self.difference) - self.margin)):
            raise ValueError("The difference is at the margin itself. Name a half_width.")
        return count_needed(self.widened_interval, self.n_groups or self.n_samples, half_width)

    def __repr__(self) -> str:
        return comparison_report.one_line(self)


def decide(interval: Interval, margin: float, higher_is_better: bool | None) -> dict[str, Any]:
    """Return the fields of a Comparison that follow from the interval of a minus b."""
    if higher_is_better is None:
        return {"verdict": "undecided", "a_not_worse": None, "b_not_worse": None}
    # How much worse a is, at least and at most.
    least, most = (-interval.high, -interval.low) if higher_is_better else interval
    a_not_worse, b_not_worse = most <= margin, least >= -margin
    if least > margin:
        verdict = "b_better"
    elif most < -margin:
        verdict = "a_better"
    else:
        verdict = "equivalent" if a_not_worse and b_not_worse else "undecided"
    return {"verdict": verdict, "a_not_worse": a_not_worse, "b_not_worse": b_not_worse}


class Ranking(RankingFindings, Reportable):
    """Which of several models is best, which can't be told from it, and what choosing it risks.

    Attributes
    ----------
    name : str
        The loss or the metric.
    order : list
        The models' names, best first. Equal models keep the order in which they were given.
    best : object
        The first of them.
    tied : list
        The models that can't be told from the best, allowing for how many there are.
        It starts with the best.
    selected : Estimate
        The best model's figure, corrected for having been chosen, in the metric's own units.
    max_regret : float
        At the confidence level, no model is truly better than `best` by more than this.
        It is never negative.
    estimates : dict of name to Estimate
        Each model on its own, uncorrected, in `order`.
    differences : dict of name to Estimate
        Each other model less the best, as `compare` gives it.
    pos_label : object
        The positive class, if the best model's result has one.
    n_samples : int
        The number of paired rows.
    n_groups : int or None
        The number of groups.
    diagnostics : tuple of Diagnostic
        Reasons to doubt the models' results: of each kind, that of the best model to have it.
    context : Context
        What was evaluated, and how, for the best model.
    """

    def _document(self) -> Document:
        return ranking_report.describe(self, self._contexts)

    def __repr__(self) -> str:
        return ranking_report.one_line(self)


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
