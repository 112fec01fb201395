"""One metric's values on every held-out prediction, and the bootstrap of a choice among models."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._data.sample import LossSample
from .._data.splits import Layout, has_same_folds, row_means
from .._records.context import Diagnostic
from .._records.estimate import Interval, confine
from .._support.types import Bounds, Floats, Ints
from ..losses._metric import Metric
from ..widenings._base import Evidence, FoldLosses

_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Selection:
    """What a bootstrap that repeats the choice among candidates found.

    `risks` has, for each resample, the risk of its choice on the rows that it left out. The
    resamples depend only on the number of rows or groups, so two models' risks can be paired.
    `least_factor` is the halves' factor, pooled over the choice and its close rivals.
    """

    optimism: float
    risks: Floats
    least_factor: float = 0.0

    @classmethod
    def among(cls, means: Floats, sample: LossSample, best: int) -> "Selection":
        """Return the bootstrap of choosing `best`, given the arguments of `out_of_bag_risks`."""
        chosen, fixed = out_of_bag_risks(means, sample, best)
        # The same resamples score the best candidate, whose known risk cancels their noise.
        return cls(max(0.0, float((chosen - fixed).mean())), chosen)

    def minus(self, other: "Selection") -> "Selection":
        """Return the bootstrap of the difference between two choices."""
        count = min(len(self.risks), len(other.risks))
        return Selection(self.optimism - other.optimism, self.risks[:count] - other.risks[:count])

    def correct(
        self, value: float, plain: Interval, widened: Interval, bounds: Bounds
    ) -> tuple[float, Interval, Interval]:
        """Move an estimate and its intervals by the optimism; the wider holds the bootstrap's."""
        value = float(np.clip(value + self.optimism, *bounds))
        tail = (1 - plain.confidence_level) / 2
        arms = np.quantile(self.risks - self.risks.mean(), [tail, 1 - tail])

        def moved(interval: Interval, *holding: float) -> Interval:
            low, high = (end + self.optimism for end in interval)
            interval = replace(interval, low=low, high=high)
            return confine(interval, holding=(min(holding), max(holding)), within=bounds)

        return value, moved(plain, value), moved(widened, value, *np.clip(value + arms, *bounds))


def out_of_bag_risks(means: Floats, sample: LossSample, best: int) -> tuple[Floats, Floats]:
    """Resample rows or groups, choose on them, and score on the rest (Tsamardinos et al. 2018).

    `means` has a row for each candidate, holding each tested row's mean loss. Return each
    resample's score of the candidate that it chose, and that of candidate `best`.
    """
    shares = sample.shares()
    totals = means if sample.weights is None else means * sample.weights
    totals = totals / (means.shape[1] if sample.weights is None else sample.weights.sum())
    if sample.groups is not None:
        totals = np.array([np.bincount(sample.groups, row) for row in totals], dtype=float)
    n_units, rng = len(shares), np.random.default_rng(0)
    rounding = 1e-11 * np.abs(totals[best]).sum()
    n_resamples = 500 if n_units <= 2000 else 200
    step = max(1, min(_VALUES_AT_ONCE // n_units, 64))
    chosen: list[float] = []
    fixed: list[float] = []
    for start in range(0, n_resamples, step):
        counts = np.empty((min(step, n_resamples - start), n_units))
        for row in counts:
            row[:] = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
        risks = counts @ totals.T
        # Error counts often tie. The first then wins, whichever way the processor's sums fell.
        is_least = risks <= risks.min(axis=1, keepdims=True) + rounding
        for row, winner in zip(counts, is_least.argmax(axis=1), strict=True):
            left_out = (row == 0).astype(float)
            if weight := left_out @ shares:
                chosen.append(left_out @ totals[winner] / weight)
                fixed.append(left_out @ totals[best] / weight)
    return np.array(chosen), np.array(fixed)


@dataclass(frozen=True, kw_only=True, eq=False)
class RowLosses:
    """A metric as a loss, on each held-out prediction of positive weight.

    `values` follow the main layout. `by_role` holds, for each family of splits, values
    whose mean over a fold is that fold's own estimate. The fields from `layouts` on are
    those of the `Predictions`, so that nothing else is needed to find an interval.
    A subgroup's losses have the main splits only, and are widened as the `whole` is.
    """

    metric: Metric
    values: Floats
    by_role: dict[str, Floats]
    trials: float | None
    is_difference: bool = False
    layouts: dict[str, Layout]
    n_rows: int
    weights: Floats | None
    groups: Ints | None
    training_share: float | None = None
    planned: str | None = None
    fallback_reason: str | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    # Words for each fold in which the metric has no value.
    skipped_folds: tuple[str, ...] = ()
    whole: "RowLosses | None" = None
    time: Ints | None = None
    is_backtest: bool = False
    is_saturated: bool = False
    # Where holding a class out tips the model against it: the loss of the best constant.
    constant_risk: float | None = None
    # For a model that was chosen on these rows, or a difference from one.
    selection: Selection | None = None
    # For a difference: the two models' own losses.
    operands: tuple["RowLosses", ...] = ()

    @property
    def bounds(self) -> Bounds:
        """The range of the mean."""
        low, high = self.metric.bounds
        return (low - high, high - low) if self.is_difference else (low, high)

    @property
    def n_samples(self) -> int:
        """The number of distinct tested rows."""
        tested = self.layouts["main"].tested
        return self.n_rows if isinstance(tested, slice) else len(tested)

    @property
    def n_groups(self) -> int | None:
        """The number of tested groups."""
        groups = self._tested_groups()
        return None if groups is None else int(groups.max()) + 1

    @cached_property
    def last_estimate(self) -> dict[str, Any]:
        """A cache of one estimate and its settings, which all the subgroups share."""
        return {}

    def as_loss(self) -> "RowLosses":
        """Return the same values, to be reported as a loss even if the metric is a score."""
        is_loss = self.metric.score_offset is None
        return self if is_loss else replace(self, metric=replace(self.metric, score_offset=None))

    def minus(self, other: "RowLosses") -> "RowLosses":
        """Return the row-paired differences between two models' losses on the same rows."""
        operands = self, other
        if not has_same_folds(self.layouts["main"], other.layouts["main"]):
            self, other = self._without_folds(), other._without_folds()
        values = self.values - other.values
        # Two routes to one model differ by rounding, which must not pass for a finding.
        size = max(self.values.max(), -self.values.min())
        if 0 < max(values.max(), -values.min()) <= 1e-11 * size:
            values = np.zeros_like(values)
            other = replace(other, by_role=self.by_role)
        shares_fits = self.planned == other.planned and all(
            np.array_equal(np.asarray(layout.rows), np.asarray(other.layouts[role].rows))
            for role, layout in self.layouts.items()
            if role != "main" and self.planned and layout is not other.layouts[role]
        )
        whole = None
        if self.whole is not None and other.whole is not None:
            whole = self.whole.minus(other.whole)
            shares_fits = whole.planned == self.planned
        counts, selection = (self.trials, other.trials), None
        if self.selection or other.selection:
            selection = self._resampled().minus(other._resampled())
        return replace(
            self,
            values=values,
            by_role={
                role: values if mine is self.values else mine - other.by_role[role]
                for role, mine in self.by_role.items()
                if role == "main" or (shares_fits and role in other.by_role)
            },
            trials=None if counts[0] is None or counts[1] is None else min(counts[0], counts[1]),
            is_difference=True,
            planned=self.planned if shares_fits else None,
            fallback_reason=self.fallback_reason or other.fallback_reason,
            whole=whole,
            is_backtest=self.is_backtest or other.is_backtest,
            is_saturated=self.is_saturated or other.is_saturated,
            selection=selection,
            constant_risk=None,
            operands=operands,
        )

    @property
    def shares_splits(self) -> bool:
        """For a difference, whether both models had the same folds and the same extra splits."""
        first, second = self.operands
        is_alike = has_same_folds(first.layouts["main"], second.layouts["main"])
        return is_alike and self.planned == first.planned

    def _without_folds(self) -> "RowLosses":
        """Return one loss for each tested row, to be paired with those of other folds."""
        main, values = self.layouts["main"], self.sample.values
        layout = Layout(rows=main.tested, folds=None, shape=(1, 1, 1))
        return replace(
            self,
            values=values,
            by_role=self.by_role | {"main": values},
            layouts=self.layouts | {"main": layout},
        )

    def _resampled(self) -> Selection:
        """Return the bootstrap of the model's choice; one that was not chosen has no rival."""
        if self.selection is not None:
            return self.selection
        return Selection(0.0, out_of_bag_risks(self.sample.values[None], self.sample, 0)[0])

    @cached_property
    def evidence(self) -> Evidence:
        """What a widening works from."""
        n_units = self.n_rows if self.groups is None else int(self.groups.max()) + 1
        is_paired = bool(self.operands) and self.shares_splits
        return Evidence(
            risk=self.sample.mean,
            standard_error=self.sample.standard_error,
            sample=self.sample,
            losses={
                role: FoldLosses(values, self.layouts[role], self.weights, self.groups, n_units)
                for role, values in self.by_role.items()
            },
            rows=self.layouts["main"].tested,
            training_share=self.training_share,
            is_saturated=self.is_saturated,
            operands=tuple(each.evidence for each in self.operands) if is_paired else (),
        )

    @cached_property
    def sample(self) -> LossSample:
        """One loss for each tested row."""
        main, traits = self.layouts["main"], self.metric.traits
        weights = None if self.weights is None else self.weights[main.tested]
        sample = LossSample(
            values=self.values,
            weights=None if weights is None or weights.min() == weights.max() else weights,
            # A scorer in time is resampled by stretches of time, which show nothing of groups.
            groups=None if self.time is not None and traits.is_resampled else self._tested_groups(),
            bounds=self.bounds,
            trials=self.trials,
            is_error_rate=traits.is_error_rate and not self.is_difference,
            is_difference=self.is_difference,
            is_of_ranks=traits.is_of_ranks,
            has_direction=self.metric.measure.higher_is_better is not None,
        )
        return sample if main.repeats is None else _one_value_a_row(sample, main.repeats)

    def _tested_groups(self) -> Ints | None:
        tested = self.layouts["main"].tested
        if self.groups is None or isinstance(tested, slice):
            return self.groups
        return np.unique(self.groups[tested], return_inverse=True)[1]


def _one_value_a_row(stacked: LossSample, repeats: Ints) -> LossSample:
    """Reduce repeated tests to n values with the mean of all and the variance of one.

    Stacking the repeats as new rows, or averaging them within a row, would both claim
    more precision than a test set of n rows has.
    """
    starts = np.cumsum(repeats) - repeats
    averaged = replace(stacked, values=row_means(stacked.values, repeats))
    centre, roots = averaged.mean, np.sqrt(repeats)
    variance, shape = 0.0, averaged
    for turn in range(int(repeats.max())):
        layer = stacked.values[starts + np.minimum(turn, repeats - 1)]
        variance += averaged.error_about(np.where(turn < repeats, (layer - centre) / roots, 0)) ** 2
        if turn == 0 and (first := replace(stacked, values=layer)).standard_error:
            shape = first
    if not shape.standard_error:
        return averaged
    # The first repeat lends the shape of a single model's losses.
    scale = math.sqrt(variance) / shape.standard_error
    return replace(stacked, values=centre + scale * (shape.values - shape.mean))
