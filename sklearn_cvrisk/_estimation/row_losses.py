"""One metric's values on every held-out prediction."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from .._data.sample import LossSample
from .._data.splits import FEWEST_PERIODS, Layout, has_same_folds, row_means
from .._records.context import Context, Diagnostic
from .._support.types import Bounds, Floats, Ints
from ..losses._metric import Metric
from ..widenings._evidence import Evidence, FoldLosses
from ..widenings._halves import HalfFits
from .calls import Calls, weighted_sum
from .row_order import order_effect
from .selection import Selection, out_of_bag_risks

# Losses that differ by less than this share of the largest differ only by rounding.
_ROUNDING = 1e-11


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
    # Whether the predictions were made elsewhere.
    is_given: bool = False
    # Where each fold holds one class, so that its model leans to the others: the risk of the
    # best constant, which the refit may well match.
    constant_risk: float | None = None
    # What is known of the rows' order: that neighbours are related, or nothing, so that a sort may
    # explain a pattern. With None the order is not examined.
    row_order: Literal["related", "unknown"] | None = None
    # For a measure of labels with halves: what shows a shift between fits.
    calls: Calls | None = None
    # For a model that was chosen on these rows, or a difference from one.
    selection: Selection | None = None
    # For a difference: the two models' own losses.
    operands: tuple["RowLosses", ...] = ()
    # For a mean of several runs: each run's own losses.
    runs: tuple["RowLosses", ...] = ()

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

    @property
    def run_variance(self) -> float:
        """s²/R: what the seeds add to the variance of a mean of R runs; otherwise 0."""
        if not self.runs:
            return 0.0
        return statistics.variance(run.sample.mean for run in self.runs) / len(self.runs)

    @property
    def lacks_planned_fits(self) -> bool:
        """Whether a widening's fits were made, but are those of all rows or of single runs."""
        return self.planned is not None and len(self.layouts) == 1

    def as_loss(self) -> "RowLosses":
        """Return the same values, to be reported as a loss even if the metric is a score."""
        is_loss = self.metric.score_offset is None
        return self if is_loss else replace(self, metric=replace(self.metric, score_offset=None))

    def in_context(self, context: Context) -> "RowLosses":
        """Return the same losses, with what X and y have shown of the order of the rows."""
        if context.is_sorted:
            return self
        return replace(self, row_order="related" if context.y_is_autocorrelated else "unknown")

    @cached_property
    def order_ratio(self) -> float | None:
        """How many times too small the standard error is, if the rows' order clearly shows it."""
        is_declared = self.groups is not None or self.time is not None
        if self.row_order is None or is_declared or self.metric.traits.is_resampled:
            return None
        if not self.sample.standard_error:
            return None
        return order_effect(self.sample.deviations(), may_be_sorted=self.row_order == "unknown")

    def minus(self, other: "RowLosses") -> "RowLosses":
        """Return the row-paired differences between two models' losses on the same rows."""
        a, b = self, other
        if not has_same_folds(a.layouts["main"], b.layouts["main"]):
            a, b = a._without_folds(), b._without_folds()
        values = a.values - b.values
        # Two routes to one model differ by rounding, which must not pass for a finding.
        if 0 < _largest(values) <= _ROUNDING * _largest(a.values):
            values = np.zeros_like(values)
            b = replace(b, by_role=a.by_role)

        whole, shares_fits = None, a._has_extra_splits_of(b)
        if a.whole is not None and b.whole is not None:
            whole = a.whole.minus(b.whole)
            shares_fits = whole.planned == a.planned
        by_role: dict[str, Floats] = {}
        for role, own in a.by_role.items():
            if role == "main" or (shares_fits and role in b.by_role):
                by_role[role] = values if own is a.values else own - b.by_role[role]

        selection = None
        if a.selection or b.selection:
            selection = a._resampled().minus(b._resampled())
        return replace(
            a,
            values=values,
            by_role=by_role,
            trials=None if a.trials is None or b.trials is None else min(a.trials, b.trials),
            is_difference=True,
            calls=weighted_sum([a.calls, b.calls], [1, -1]) if shares_fits else None,
            planned=a.planned if shares_fits else None,
            fallback_reason=a.fallback_reason or b.fallback_reason,
            whole=whole,
            is_backtest=a.is_backtest or b.is_backtest,
            is_saturated=a.is_saturated or b.is_saturated,
            selection=selection,
            constant_risk=None,
            row_order="related" if self.order_ratio or other.order_ratio else None,
            operands=(self, other),
            runs=(),
        )

    def _has_extra_splits_of(self, other: "RowLosses") -> bool:
        """Return whether one widening planned the same splits for both, or none for either."""
        if self.planned != other.planned:
            return False
        if self.planned is None:
            return True
        if self.lacks_planned_fits or other.lacks_planned_fits:
            return False
        for role in self.layouts.keys() - {"main"}:
            mine, theirs = self.layouts[role], other.layouts[role]
            is_same = mine is theirs or np.array_equal(
                np.asarray(mine.rows), np.asarray(theirs.rows)
            )
            if not is_same:
                return False
        return True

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
            calls=None,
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
            has_one_class_folds=self.constant_risk is not None,
            operands=tuple(each.evidence for each in self.operands) if is_paired else (),
            least_factor=self.metric.traits.least_factor,
            may_shift=self.metric.traits.may_shift,
            may_reach_bounds=self.metric.may_reach_bounds,
            calls=self._evidence_of_calls(),
            is_of_labels=self._is_of_labels,
            rivals_factor=0.0 if self.selection is None else self.selection.rivals_factor,
        )

    def _evidence_of_calls(self) -> Evidence | None:
        """Return the evidence of β·y′, with the repeats, weights and groups of the losses."""
        if self.calls is None:
            return None
        by_role = self.calls.part_of_losses()
        part = replace(
            self,
            metric=replace(self.metric, bounds=(-math.inf, math.inf)),
            values=by_role["main"],
            by_role=by_role,
            trials=None,
            calls=None,
            operands=(),
        )
        return part.evidence

    @property
    def _is_of_labels(self) -> bool:
        traits = self.metric.traits
        is_for_classes = traits.needs in ("labels", "classes", "binary")
        # A calibration bin reads probabilities, but only to see on which side of a line they fall.
        return traits.may_shift or (is_for_classes and self.metric.response == "predict")

    @cached_property
    def half_fits(self) -> HalfFits:
        """What the halves show. A p-value or a tied set asks for it at several levels."""
        return HalfFits(self.evidence)

    @cached_property
    def sample(self) -> LossSample:
        """One loss for each tested row."""
        main, traits = self.layouts["main"], self.metric.traits
        weights = None if self.weights is None else self.weights[main.tested]
        # A scorer in time is resampled by stretches of time, which show nothing of groups.
        ignores_groups = self.groups_recur or (self.time is not None and traits.is_resampled)
        sample = LossSample(
            values=self.values,
            weights=None if weights is None or weights.min() == weights.max() else weights,
            groups=None if ignores_groups else self._tested_groups(),
            bounds=self.bounds,
            trials=self.trials,
            is_error_rate=traits.is_error_rate and not (self.is_difference or self.runs),
            is_difference=self.is_difference,
            is_of_ranks=traits.is_of_ranks,
            has_direction=self.metric.measure.higher_is_better is not None,
        )
        return sample if main.repeats is None else _one_value_a_row(sample, main.repeats)

    @cached_property
    def groups_recur(self) -> bool:
        """Whether a backtest tests the same groups again, so that they are no sample of groups.

        By a heuristic, they do if most tested rows are of groups that outlast a period.
        """
        if self.whole is not None:
            return self.whole.groups_recur
        if not self.is_backtest or self.groups is None or self.time is None:
            return False
        n_groups, tested = int(self.groups.max()) + 1, self.layouts["main"].tested
        first, last = np.full(n_groups, self.time.max()), np.zeros(n_groups, self.time.dtype)
        np.minimum.at(first, self.groups, self.time)
        np.maximum.at(last, self.groups, self.time)
        period = (int(np.ptp(self.time[tested])) + 1) / FEWEST_PERIODS
        recurs = last - first >= period
        return bool(recurs[self.groups[tested]].mean() > 0.5)

    def _tested_groups(self) -> Ints | None:
        tested = self.layouts["main"].tested
        if self.groups is None or isinstance(tested, slice):
            return self.groups
        return np.unique(self.groups[tested], return_inverse=True)[1]


def mean_of_runs(runs: Sequence[RowLosses], whole: RowLosses | None = None) -> RowLosses:
    """Return the runs' losses averaged row by row, in the splits that they all share."""
    first, aligned = runs[0], runs
    has_one_partition = all(has_same_folds(first.layouts["main"], e.layouts["main"]) for e in runs)
    if not has_one_partition:
        aligned = [run._without_folds() for run in runs]
    shares_fits = has_one_partition and all(map(first._has_extra_splits_of, runs))
    roles = list(first.by_role) if shares_fits and first.planned else ["main"]

    shares = [1 / len(runs)] * len(runs)
    trials = [run.trials for run in runs if run.trials is not None]
    constants = [run.constant_risk for run in runs if run.constant_risk is not None]
    planned = first.planned if all(run.planned == first.planned for run in runs) else None
    return replace(
        first,
        values=np.mean([run.values for run in aligned], axis=0),
        by_role={role: np.mean([run.by_role[role] for run in aligned], axis=0) for role in roles},
        layouts={role: aligned[0].layouts[role] for role in roles},
        trials=min(trials, default=None),
        calls=weighted_sum([run.calls for run in runs], shares) if shares_fits else None,
        constant_risk=min(constants, default=None),
        planned=planned,
        fallback_reason=next(filter(None, (run.fallback_reason for run in runs)), None),
        is_saturated=any(run.is_saturated for run in runs),
        whole=whole,
        runs=tuple(runs),
    )


def _largest(values: Floats) -> float:
    """Return the largest absolute value, without a copy."""
    return max(float(values.max()), -float(values.min()))


def _one_value_a_row(stacked: LossSample, repeats: Ints) -> LossSample:
    """Reduce repeated tests to n values with the mean of all and the variance of one.

    Stacking the repeats as new rows, or averaging them within a row, would both claim
    more precision than a test set of n rows has.
    """
    averaged = replace(stacked, values=row_means(stacked.values, repeats))
    m, first_tests = averaged.mean, np.cumsum(repeats) - repeats
    variance, shape = 0.0, averaged
    for turn in range(int(repeats.max())):
        # Each row's loss in this turn, or in its last test if it had fewer.
        losses = stacked.values[first_tests + np.minimum(turn, repeats - 1)]
        # A row that was tested R times adds 1/R of its squared deviation in each turn.
        deviations = np.where(turn < repeats, (losses - m) / np.sqrt(repeats), 0)
        variance += averaged.error_about(deviations) ** 2
        if turn == 0 and (first := replace(stacked, values=losses)).standard_error:
            shape = first
    if not shape.standard_error:
        return averaged
    # The first repeat lends the shape of a single model's losses.
    scale = math.sqrt(variance) / shape.standard_error
    return replace(stacked, values=m + scale * (shape.values - shape.mean))
