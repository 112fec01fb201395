"""The paired comparison of two models."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from ._core.checks import check_number
from ._core.context import Context
from ._core.diagnostic import Diagnostic, announce
from ._core.evidence import Widened
from ._core.interval import Interval
from ._diagnostics.from_losses import similar_models
from ._inference.estimates import Estimate, estimate
from ._inference.pairing import check_same_data, find_pair, shared_settings
from ._reading import estimate_of, result_of
from ._report import comparison_report
from ._report.base import Reportable
from ._report.document import Document
from ._report.numbers import compact
from ._result import record_of

Verdict = Literal["a_better", "b_better", "equivalent", "undecided"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Reportable):
    """The difference between two models, from their losses on the same rows.

    Attributes
    ----------
    name : str
        The loss or the metric.
    higher_is_better : bool
        True for a score, such as AUC.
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
        of it is within the margin, and otherwise undecided.
    a, b : Estimate
        Each model on its own.
    n_samples : int
        The number of paired rows.
    n_groups : int or None
        The number of groups.
    diagnostics : tuple of Diagnostic
        Reasons to doubt the comparison, or either model's result.
    context : Context
        What was evaluated, and how, for model a.
    """

    name: str
    higher_is_better: bool
    difference: float
    standard_error: float
    interval: Interval
    widened_interval: Interval
    widening: Widened | None
    margin: float
    verdict: Verdict
    a: Estimate
    b: Estimate
    n_samples: int
    n_groups: int | None
    diagnostics: tuple[Diagnostic, ...]
    context: Context

    def _document(self) -> Document:
        return comparison_report.describe(self)

    def __repr__(self) -> str:
        figures = compact(self.difference, self.widened_interval)
        return f"Comparison({self.name}: a - b = {figures}, verdict={self.verdict!r})"


def compare(a: Any, b: Any, *, metric: str | None = None, margin: float = 0.0) -> Comparison:
    """Compare two models row by row, which is far sharper than looking at two intervals.

    Both must have the same rows, splits and loss; their features may differ. For models
    that are much alike, fit both with ``widening="auto"``.

    Parameters
    ----------
    a, b : fitted CVRiskEstimator or RiskResult
        The two models.
    metric : str, optional
        One of the `metrics` of both; by default, the loss.
    margin : float, default=0.0
        The largest difference that does not matter, in the same units.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from sklearn_cvrisk import CVRiskEstimator
    >>> X, y = load_diabetes(return_X_y=True)
    >>> line = CVRiskEstimator(LinearRegression()).fit(X, y)
    >>> tree = CVRiskEstimator(DecisionTreeRegressor(random_state=0)).fit(X, y)
    >>> compare(line, tree).verdict
    'a_better'
    """
    margin = check_number(margin, "margin", 0)
    first, second = result_of(a), result_of(b)
    (record_a, settings_a), (record_b, settings_b) = record_of(first), record_of(second)
    names = ("a", "b")
    check_same_data(record_a, record_b, names)
    pair = find_pair(record_a, record_b, metric, names)
    paired = pair[0].minus(pair[1])
    settings, note = shared_settings(pair, (settings_a, settings_b), paired, names)
    found = estimate(paired, settings)
    each = estimate_of(first, metric), estimate_of(second, metric)
    is_score = pair[0].metric.top is not None

    new = []
    if settings.widening is not None and not settings.widening.needs_fits:
        unpaired = math.hypot(*(e.standard_error for e in each))
        new = similar_models(found.standard_error, unpaired, first.context.can_halve)
    inherited = {
        doubt.code: replace(doubt, cause=f"For model {side}: {doubt.cause}")
        for side, result in (("b", second), ("a", first))
        for doubt in result.diagnostics
    }
    announce(new)
    return Comparison(
        name=found.name,
        higher_is_better=is_score,
        difference=found.value,
        standard_error=found.standard_error,
        interval=found.interval,
        widened_interval=found.widened_interval,
        widening=found.widening and replace(found.widening, note=note),
        margin=margin,
        verdict=_verdict(found.widened_interval, margin, is_score),
        a=each[0],
        b=each[1],
        n_samples=first.n_samples,
        n_groups=first.n_groups,
        diagnostics=(*new, *inherited.values()),
        context=first.context,
    )


def _verdict(interval: Interval, margin: float, higher_is_better: bool) -> Verdict:
    if interval.low > margin:
        return "a_better" if higher_is_better else "b_better"
    if interval.high < -margin:
        return "b_better" if higher_is_better else "a_better"
    return "equivalent" if -margin <= interval.low and interval.high <= margin else "undecided"
