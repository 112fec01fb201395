"""The report on a search, from every candidate's held-out losses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.context import Context
from .._core.diagnostic import Diagnostic
from .._core.interval import confine
from .._inference.estimates import Estimate, Settings, estimate
from .._inference.recording import Record
from .._inference.row_losses import RowLosses
from .._report import search_summary
from .._report.base import Reportable
from .._report.document import Document
from .._report.numbers import compact
from .._result import build_result
from .selection import out_of_bag_risks, row_means

_FIGURES = (
    *("risk", "standard_error", "low", "high", "widened_low", "widened_high"),
    *("difference", "difference_low", "difference_high"),
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SearchReport(Reportable):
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
    raw_risk : float
        The winner's uncorrected risk, which is optimistic.
    pos_label : object
        The positive class, if the loss has one.
    n_samples : int
        The number of distinct tested rows.
    n_groups : int or None
        The number of tested groups.
    n_refits : int
        The fits that were made only for this report: 0, except with `search_report`.
    diagnostics : tuple of Diagnostic
        Reasons to doubt the winner's intervals.
    context : Context
        What was evaluated, and how.
    """

    loss: str
    candidates: dict[str, Any]
    best_index: int
    tied: list[int]
    selected: Estimate
    raw_risk: float
    pos_label: Any
    n_samples: int
    n_groups: int | None
    n_refits: int = 0
    diagnostics: tuple[Diagnostic, ...]
    context: Context

    def _document(self) -> Document:
        return search_summary.describe(self)

    def __repr__(self) -> str:
        figures = compact(self.selected.value, self.selected.widened_interval)
        tied = f"{len(self.tied)} of {len(self.candidates['risk'])} tied"
        return f"SearchReport({self.loss}={figures}, best_index={self.best_index}, {tied})"


class Ranking:
    """The candidates that have losses, each by its index, and which of them tie."""

    def __init__(self, scored: Mapping[int, RowLosses], settings: Settings) -> None:
        self.scored, self.settings = scored, settings
        self.estimates = {index: estimate(each, settings) for index, each in scored.items()}
        self.top = min(scored, key=lambda index: self.estimates[index].value)
        # Bonferroni: each rival is tested at a level divided by the number of rivals.
        level = 1 - (1 - settings.confidence_level) / max(1, len(scored) - 1)
        strict = replace(settings, confidence_level=level)
        self._from_top = self._differences(self.top, settings, strict)
        self.tied = [i for i, (_, gap) in self._from_top.items() if gap.widened_interval.low <= 0]

    def _differences(self, reference: int, *settings: Settings) -> dict[int, list[Estimate]]:
        """Return each candidate's difference from one of them, under each of the settings."""
        found = {}
        for index, each in self.scored.items():
            paired = each.minus(self.scored[reference])
            sample = paired.sample()
            found[index] = [estimate(paired, chosen, sample) for chosen in settings]
        return found

    def report(
        self,
        best: int,
        record: Record,
        params: Sequence[Mapping[str, Any]],
        scores: Any,
        notes: Sequence[Diagnostic],
    ) -> SearchReport:
        """Return the report, given the chosen candidate and its record."""
        figures = np.full((len(_FIGURES), len(params)), np.nan)
        gaps = self._from_top if best == self.top else self._differences(best, self.settings)
        for index, (gap, *_) in gaps.items():
            own = self.estimates[index]
            ends = (0, 0) if index == best else gap.widened_interval
            figures[:, index] = (
                own.value,
                own.standard_error,
                *own.interval,
                *own.widened_interval,
                gap.value,
                *ends,
            )
        result = build_result(record, self.settings)
        return SearchReport(
            loss=record.loss.metric.name,
            candidates={
                "params": [dict(each) for each in params],
                **dict(zip(_FIGURES, figures, strict=True)),
                "tied": np.isin(np.arange(len(params)), self.tied),
                "failed": np.isnan(figures[0]),
                "mean_test_score": np.array(scores),
            },
            best_index=best,
            tied=self.tied,
            selected=self._corrected(best),
            raw_risk=self.estimates[best].value,
            pos_label=record.pos_label,
            n_samples=record.loss.n_samples,
            n_groups=record.loss.n_groups,
            diagnostics=(*notes, *result.diagnostics),
            context=result.context,
        )

    def _corrected(self, best: int) -> Estimate:
        """Move the winner's intervals by its optimism, and let them hold the bootstrap's."""
        raw, sample = self.estimates[best], self.scored[best].sample()
        if len(self.scored) == 1:
            return raw
        means = row_means(
            [each.values for each in self.scored.values()],
            self.scored[best].layouts["main"].repeats,
        )
        chosen, fixed = out_of_bag_risks(means, sample, list(self.scored).index(self.top))
        # The same resamples score the top candidate, whose known risk cancels their noise.
        optimism = max(0.0, float((chosen - fixed).mean()))
        value = min(raw.value + optimism, sample.bounds[1])
        tail = (1 - self.settings.confidence_level) / 2
        low, high = np.clip(
            value + np.quantile(chosen - chosen.mean(), [tail, 1 - tail]), *sample.bounds
        )
        plain, widened = (
            replace(interval, low=interval.low + optimism, high=interval.high + optimism)
            for interval in (raw.interval, raw.widened_interval)
        )
        plain = confine(plain, holding=(value, value), within=sample.bounds)
        widened = confine(
            widened, holding=(min(low, value), max(high, value)), within=sample.bounds
        )
        return replace(raw, value=value, interval=plain, widened_interval=widened, widening=None)
