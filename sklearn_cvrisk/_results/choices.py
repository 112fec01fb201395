"""The results of choosing among models: of two, of many, and of a search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, ClassVar, Literal, NoReturn, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from .._estimation.pairing import Names
from .._estimation.prediction_intervals import count_needed
from .._estimation.standings import Standings
from .._reading.accessors import estimate_of, losses_of
from .._reading.protocols import Candidates
from .._records.context import Context, Diagnostic
from .._records.estimate import Estimate, Interval, Quotable, Widened
from .._report import comparison_report, ranking_report
from .._report.document import Document
from .._report.reportable import Reportable
from .._support.strategies import masked
from .._support.types import Floats
from .risk import RiskResult

Verdict = Literal["a_better", "b_better", "equivalent", "undecided"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Quotable, Reportable):
    """The difference between two models, and what follows from it.

    Every figure has the name and sign that model a's result prints. A comparison is neither
    true nor false: read `verdict` or `a_not_worse`.

    Attributes
    ----------
    name : str
        The measure.
    higher_is_better : bool or None
        True for a score, such as AUC or ``neg_log_loss``; None if no direction is better.
    value : float
        a minus b.
    standard_error : float
        Its standard error, not widened.
    interval, plain_interval : Interval
        The difference's interval to report, and what a test set would give.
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

    name: str
    higher_is_better: bool | None
    value: float
    standard_error: float
    interval: Interval
    plain_interval: Interval
    widening: Widened | None
    margin: float
    verdict: Verdict
    p_value: float | None = None
    a_not_worse: bool | None = None
    b_not_worse: bool | None = None
    names: Names = ("a", "b")
    paired: bool = True
    a: Estimate
    b: Estimate
    n_samples: int
    n_groups: int | None
    diagnostics: tuple[Diagnostic, ...]
    context: Context
    # For the words only: each side's context, and the class that the measure is about.
    _contexts: tuple[Context, ...] = ()
    _pos_label: object = None
    # The name by which the diagnostics know the measure's loss.
    _loss: str
    _derived: ClassVar = ("difference", "widened_interval")

    @property
    def difference(self) -> float:
        """The same as `value`."""
        return self.value

    def __bool__(self) -> NoReturn:
        raise TypeError(
            'A comparison is neither true nor false. Test comparison.verdict == "a_better", or '
            "comparison.a_not_worse."
        )

    @property
    def _difference(self) -> Estimate:
        """The difference's figures as one estimate, which is how the report reads them."""
        return Estimate(
            name=self.name,
            value=self.value,
            standard_error=self.standard_error,
            interval=self.interval,
            plain_interval=self.plain_interval,
            widening=self.widening,
            measure=replace(self.a.measure, offset=0.0),
        )

    def _document(self) -> Document:
        return comparison_report.comparison_document(self, self._contexts, self._pos_label)

    def rows_needed(self, half_width: float | None = None) -> int:
        """Return the total number of rows at which the widened interval would be this narrow.

        With groups it is the number of groups. This is a plan, not a promise: it takes the
        width to shrink as one over the square root of the count. It holds both models fixed,
        though more training rows may change their difference.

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
        if half_width is None:
            half_width = abs(abs(self.value) - self.margin)
            if half_width == 0:
                raise ValueError("The difference is at the margin itself. Name a half_width.")
        return count_needed(self.interval, self.n_groups or self.n_samples, half_width)

    def __repr__(self) -> str:
        return comparison_report.one_line(self)


class Decision(TypedDict):
    """The fields of a Comparison that follow from its interval."""

    verdict: Verdict
    a_not_worse: bool | None
    b_not_worse: bool | None


def decide(interval: Interval, margin: float, higher_is_better: bool | None) -> Decision:
    """Return what follows from the interval of a minus b."""
    if higher_is_better is None:
        return {"verdict": "undecided", "a_not_worse": None, "b_not_worse": None}
    # How much worse a is, at least and at most.
    least, most = (-interval.high, -interval.low) if higher_is_better else interval
    a_not_worse, b_not_worse = most <= margin, least >= -margin
    verdict: Verdict
    if least > margin:
        verdict = "b_better"
    elif most < -margin:
        verdict = "a_better"
    else:
        verdict = "equivalent" if a_not_worse and b_not_worse else "undecided"
    return {"verdict": verdict, "a_not_worse": a_not_worse, "b_not_worse": b_not_worse}


class _Choice(Quotable, Reportable):
    """A result whose own figure is that of its winner, corrected for having been chosen."""

    selected: Estimate
    _derived: ClassVar = ("name", "value", "interval", "plain_interval")

    @property
    def name(self) -> str:
        """The measure."""
        return self.selected.name

    @property
    def value(self) -> float:
        """The winner's figure, corrected for its having been chosen."""
        return self.selected.value

    @property
    def interval(self) -> Interval:
        """The interval to report for `value`."""
        return self.selected.interval

    @property
    def plain_interval(self) -> Interval:
        """What a test set of as many rows would give."""
        return self.selected.plain_interval


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Ranking(_Choice):
    """Which of several models is best, which can't be told from it, and what choosing it risks.

    `name`, `value`, `interval` and `plain_interval` are those of `selected`. Every figure has
    the name and sign that the first model's result prints.

    Attributes
    ----------
    order : list
        The models' names, best first. Equal models keep the order in which they were given.
    best : object
        The first of them.
    tied : list
        The models that can't be told from the best, allowing for how many there are.
        It starts with the best.
    selected : Estimate
        The best model's figure, corrected for having been chosen.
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

    order: list[Any]
    best: Any
    tied: list[Any]
    selected: Estimate
    max_regret: float
    estimates: dict[Any, Estimate]
    differences: dict[Any, Estimate]
    pos_label: Any
    n_samples: int
    n_groups: int | None
    diagnostics: tuple[Diagnostic, ...]
    context: Context
    # For the words only: each model's context, in `order`.
    _contexts: tuple[Context, ...] = ()
    # The name by which the diagnostics know the measure's loss.
    _loss: str
    # The best model's own result, corrected for the choice; None if stored before 0.4.0.
    _result: RiskResult | None = None

    def _document(self) -> Document:
        return ranking_report.ranking_document(self, self._contexts)

    def __repr__(self) -> str:
        return ranking_report.one_line(self)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SearchReport(_Choice):
    """Which candidates differ, and how good the winner is once its luck is taken out.

    `name`, `value`, `interval` and `plain_interval` are those of `selected`. Every figure has the
    name and sign that the report prints, unless it is called a risk.

    Attributes
    ----------
    loss : str
        The name of the loss behind the measure.
    candidates : dict of str to column
        One row for each candidate, ready for a DataFrame: `params`; the uncorrected `value`, with
        `low` and `high` to report, `plain_low`, `plain_high` and `standard_error`; the same as a
        loss, `risk`; `difference` from the winner, with `difference_low` and `difference_high`;
        `tied`; `failed`, where the figures are NaN; and `mean_test_score`, the scorer's mean
        over the folds. A credential in `params` is masked wherever the report is written out.
    best_index : int
        The candidate that the search chose.
    tied : list of int
        The candidates that can't be told from the one of lowest risk, allowing for
        how many there are. It includes that one.
    selected : Estimate
        The winner's figure, corrected for having been chosen.
    max_regret : float or None
        At the confidence level, no candidate is truly better than the chosen one by more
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

    loss: str
    candidates: Candidates
    best_index: int
    tied: list[int]
    selected: Estimate
    max_regret: float | None = None
    raw_risk: float
    pos_label: Any
    n_samples: int
    n_groups: int | None
    n_refits: int = 0
    # The chosen candidate's own result, corrected for the choice; None if stored before 0.3.0.
    _result: RiskResult | None = None
    diagnostics: tuple[Diagnostic, ...]
    context: Context

    def _without_rows(self) -> "SearchReport":
        """Return the report with no array by row."""
        return self if self._result is None else replace(self, _result=self._result._without_rows())

    def _masked(self) -> "SearchReport":
        """Return the report with its candidates' parameters as they may be written out."""
        candidates = self.candidates.copy()
        candidates["params"] = masked(candidates["params"])
        return replace(self, candidates=candidates)

    def _for_json(self) -> "SearchReport":
        return self._masked()

    def _document(self) -> Document:
        return ranking_report.search_document(self._masked())

    def __repr__(self) -> str:
        return ranking_report.search_line(self)


def build_report(
    standings: Standings[int],
    best: int,
    result: RiskResult,
    params: Sequence[Mapping[str, object]],
    scores: ArrayLike,
) -> SearchReport:
    """Return the report, given the chosen candidate's index and its own result."""
    metric = losses_of(result).metric
    estimates = {i: metric.reported_estimate(each) for i, each in standings.estimates.items()}
    differences = {
        index: metric.reported_estimate(each, is_difference=True)
        for index, each in standings.differences(best).items()
    }
    tied = sorted(standings.tied)

    def column(found: Mapping[int, Estimate], attribute: str) -> Floats:
        """Return one figure of each candidate; NaN for one that failed."""
        values = np.full(len(params), np.nan)
        for index, each in found.items():
            values[index] = attrgetter(attribute)(each)
        return values

    def difference_column(attribute: str) -> Floats:
        values = column(differences, attribute)
        values[best] = 0
        return values

    risks = column(standings.estimates, "value")
    return SearchReport(
        loss=result.loss,
        candidates={
            "params": [dict(each) for each in params],
            "value": column(estimates, "value"),
            "low": column(estimates, "interval.low"),
            "high": column(estimates, "interval.high"),
            "plain_low": column(estimates, "plain_interval.low"),
            "plain_high": column(estimates, "plain_interval.high"),
            "standard_error": column(estimates, "standard_error"),
            "risk": risks,
            "difference": difference_column("value"),
            "difference_low": difference_column("interval.low"),
            "difference_high": difference_column("interval.high"),
            "tied": np.isin(np.arange(len(params)), tied),
            "failed": np.isnan(risks),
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
