"""The largest gap between subgroups, as a difference or as a ratio.

Each pair's interval comes from the two subgroups' own, by the method of variance estimates
recovery: Zou and Donner (2008) for a difference, and Donner and Zou (2012) for a ratio. So it
keeps their skew and their widening, and a count of 0 needs no special case.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse, special

from .._data.sample import z_quantile
from .._records.estimate import Estimate, Interval, Measure, Widened, as_measure
from .._support.types import Bounds, Floats, Ints
from ..intervals._means import Bootstrap
from ..intervals._table import Auto
from ..widenings._budget import ErrorBudget
from ..widenings._ends import Ends
from ..widenings._halves import MIN_FACTOR, FoldScatter, Halves
from .estimates import Settings, ends_of_rows, estimate_without_runs
from .row_losses import RowLosses


class Gaps:
    """One measure in two subgroups or more.

    That the gap is at least some size is a claim about whichever pair looks farthest apart, so
    that end shares its chance of a mistake among all the pairs (Bonferroni). That it is at most
    some size is wrong only if the interval of the one truly farthest pair is, so that end doesn't.

    A seed may raise two subgroups together or trade one against the other. So pooled runs add the
    variance of each pair's own gap, and not those of its two figures.
    """

    def __init__(self, losses: Sequence[RowLosses], settings: Settings) -> None:
        def estimates(settings: Settings) -> list[Estimate]:
            all_rows = losses[0].whole
            whole = None if all_rows is None else _to_borrow(losses, all_rows, settings)
            return [as_measure(estimate_without_runs(each, settings, whole)) for each in losses]

        # Each subgroup's estimate at the result's own level, and at the level shared among pairs.
        self.own = self.shared = estimates(settings)
        self.level = self.shared_level = settings.confidence_level
        if (n_pairs := math.comb(len(losses), 2)) > 1:
            self.shared_level = level = 1 - (1 - self.level) / n_pairs
            # A bootstrap has too few resamples to reach so far into the tails.
            method = Auto() if isinstance(settings.interval, Bootstrap) else settings.interval
            self.shared = estimates(replace(settings, confidence_level=level, interval=method))
        self.values = np.array([each.value for each in self.own])
        self.anticorrelation = np.maximum(
            _anticorrelation(losses, [None if e.groups_recur else e.groups for e in losses]),
            _anticorrelation(losses, [each.time for each in losses]),
        )
        # A row for each subgroup and a column for each run, of which a single model has none.
        risks = np.array([[run.sample.mean for run in each.runs] for each in losses])
        self.by_run = losses[0].metric.measure.of(risks)

    def difference(self) -> Estimate:
        """Return the largest figure less the smallest."""

        def ends(own: Floats, shared: Floats) -> Bounds:
            low = max(0, self._differences(shared, self.shared_level).max())
            return low, -self._differences(own, self.level).min()

        source = self.own[0].measure
        measure = Measure(
            f"{source.key}_gap", f"gap in {source.words}", is_percentage=source.is_percentage
        )
        return self._estimate(measure, np.ptp(self.values), 1, ends)

    def ratio(self) -> Estimate:
        """Return the smallest figure over the largest."""
        source, least, most = self.own[0].measure, self.values.min(), self.values.max()
        if least < 0 or most == 0:
            raise ValueError(
                f"A ratio needs figures of 0 or more, not all of them 0, and the {source.words} "
                f"runs from {least:.3g} to {most:.3g}. Use the difference, with ratio=False."
            )

        def ends(own: Floats, shared: Floats) -> Bounds:
            # A figure that may be negative leaves the ratio without a lower limit.
            low = -math.inf if own.min() < 0 else self._ratios(own, self.level).min()
            return low, 1 / max(1, self._ratios(shared, self.shared_level).max())

        measure = Measure(f"{source.key}_ratio", f"ratio of {source.words}", higher_is_better=True)
        found = self._estimate(measure, least / most, least / most, ends)
        return replace(found, standard_error=found.standard_error / float(most))

    def _arms(self, ends: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the lower arms as a column, the upper as a row, and their cross term."""
        below, above = (self.values - ends[:, 0])[:, None], ends[:, 1] - self.values
        with np.errstate(invalid="ignore"):  # an infinite arm times 0
            cross = self.anticorrelation * below * above
        return below, above, np.where(np.isnan(cross), 0, cross)

    def _differences(self, ends: Floats, level: float) -> Floats:
        """Return the lower end of one subgroup less another, for every ordered pair."""
        below, above, cross = self._arms(ends)
        differences = self.values[:, None] - self.values
        arms = np.sqrt(below**2 + above**2 + 2 * cross)
        return _pairs(differences - self._with_runs(arms, self._run_variances(1), level))

    def _ratios(self, ends: Floats, level: float) -> Floats:
        """Return the lower end of one subgroup over another, for every ordered pair.

        It is the r at which the lower end of ``first - r * second`` is 0: a quadratic's root.
        """
        below, above, cross = self._arms(ends)
        first, second = self.values[:, None], self.values
        # (first - r·second)² = below² + r²·above² + 2r·cross, or a·r² - 2b·r + c = 0.
        a, b, c = second**2 - above**2, first * second + cross, first**2 - below**2
        with np.errstate(divide="ignore", invalid="ignore"):
            lows = np.where(c > 0, c / (b + np.sqrt(np.maximum(b**2 - a * c, 0))), 0)
            if self.by_run.size:
                ratios = first / second
                variances = self._run_variances(ratios) / second**2  # by the delta method
                arms = self._with_runs(ratios - lows, variances, level)
                lows = np.where(second > 0, np.maximum(ratios - arms, 0), lows)
        return _pairs(lows)

    def _run_variances(self, slope: Floats | float) -> Floats:
        """Return s²/R of the R runs' ``first - slope * second``, for every ordered pair."""
        n_subgroups, n_runs = self.by_run.shape
        if not n_runs:
            return np.zeros((n_subgroups, n_subgroups))
        gaps = self.by_run[:, None] - np.expand_dims(slope, -1) * self.by_run
        return np.asarray(gaps.var(axis=-1, ddof=1) / n_runs)

    def _with_runs(self, arms: Floats, run_variances: Floats, level: float) -> Floats:
        """Return the arms with the variance between runs, by Satterthwaite's (1946) rule.

        The arms hold Student's quantile already, so the rows' variance is read from them as known.
        """
        total = (arms / z_quantile(level)) ** 2 + run_variances
        with np.errstate(divide="ignore", invalid="ignore"):
            freedom = (self.by_run.shape[1] - 1) * (total / run_variances) ** 2
        quantiles = special.stdtrit(freedom, (1 + level) / 2)
        return np.where(run_variances > 0, quantiles * np.sqrt(total), arms)

    def _estimate(
        self, measure: Measure, value: float, slope: float, ends: Callable[[Floats, Floats], Bounds]
    ) -> Estimate:
        """Return the estimate, with the standard error of ``least - slope * most``."""

        def interval(own: list[Interval], shared: list[Interval]) -> Interval:
            low, high = ends(_as_table(own), _as_table(shared))
            return replace(own[0], low=min(low, value), high=max(high, value), method="all_pairs")

        plain = interval(
            [e.plain_interval for e in self.own], [e.plain_interval for e in self.shared]
        )
        widened = interval([e.interval for e in self.own], [e.interval for e in self.shared])
        least, *_, most = np.argsort(self.values)
        first, second = self.own[least].standard_error, slope * self.own[most].standard_error
        cross = self.anticorrelation[least, most] * first * second
        of_runs = self._run_variances(slope)[least, most]
        detail = Widened(raw_interval=widened, raw_estimate=float(value))
        return Estimate(
            name=measure.key,
            value=float(value),
            standard_error=math.sqrt(first**2 + second**2 + 2 * cross + of_runs),
            interval=widened,
            plain_interval=plain,
            widening=None if self.own[0].widening is None else detail,
            measure=measure,
        )


def _to_borrow(losses: Sequence[RowLosses], all_rows: RowLosses, settings: Settings) -> Ends:
    """Return the ends of all rows, with the widening that the subgroups take for their gap.

    A shift that all subgroups share cancels in a gap, and so does the refit's gain. So for a
    measure that shifts, the gap has its own variance between fits, and no allowance.
    """
    whole = ends_of_rows(all_rows, settings)
    is_halves = type(settings.widening_for(all_rows)[0]) is Halves
    has_own_halves = is_halves and "halves" in all_rows.by_role
    if whole.found.factor is None or not (all_rows.metric.traits.may_shift and has_own_halves):
        return whole
    # A subgroup without variance is a count of 0, which shows no scatter.
    varying = [each for each in losses if each.sample.standard_error]
    if len(varying) < 2 or (scatter := _scatter_of_gap(varying)) is None:
        return whole

    budget = ErrorBudget(
        sample=all_rows.sample, standard_error=whole.standard_error, holdout=whole.plain
    )
    budget = budget.plus("covariance between folds", all_rows.half_fits.covariance)
    budget = budget.plus("variance between fits", scatter.u, scatter.degrees_of_freedom)
    # Something may cancel, but a few subgroups' folds are too noisy to show that more is needed.
    factor = min(budget.at_least("least factor", MIN_FACTOR).factor, whole.found.factor)
    return replace(whole, found=replace(whole.found, factor=factor, allowance=0.0))


def _scatter_of_gap(losses: Sequence[RowLosses]) -> FoldScatter | None:
    """Return how much the subgroups' figures vary over the folds, beyond what they do together.

    This is the interaction in a two-way analysis of variance, of subgroups by folds. For two
    subgroups, V is the variance of the folds' gaps, in units of the gap's se². It is None if
    no fold holds two subgroups.
    """
    # Tables with a row for each subgroup and a column for each fold.
    folds = [each.evidence.losses["main"] for each in losses]
    weights = np.array([each.weights.ravel() for each in folds])
    deviations = np.array([each.means.ravel() - each.mean for each in folds])
    errors = np.array([[each.sample.standard_error] for each in losses])
    # The variance that its rows alone give a cell's mean is se² over its share of the subgroup.
    shares = weights / weights.sum(axis=1, keepdims=True)
    tests_of_a_row = np.mean([len(each.values) / each.n_samples for each in losses])
    precisions = shares * tests_of_a_row / errors**2

    totals = precisions.sum(axis=0)
    shared = (precisions * deviations).sum(axis=0) / np.where(totals > 0, totals, 1)
    chi_squared = float((precisions * (deviations - shared) ** 2).sum())
    K = int(np.count_nonzero(totals))
    degrees_of_freedom = np.count_nonzero(weights) - K - len(losses) + 1
    if degrees_of_freedom < 1:
        return None
    V_rows = K / float(tests_of_a_row)
    return FoldScatter(
        V=V_rows * chi_squared / degrees_of_freedom,
        V_rows=V_rows,
        K=K,
        degrees_of_freedom=int(degrees_of_freedom),
    )


def _as_table(intervals: Sequence[Interval]) -> Floats:
    """Return a row for each interval, with its lower and its upper end."""
    return np.array([tuple(each) for each in intervals])


def _pairs(table: Floats) -> Floats:
    """Return the entries off the diagonal."""
    return np.asarray(table[~np.eye(len(table), dtype=bool)])


def _anticorrelation(losses: Sequence[RowLosses], units: Sequence[Ints | None]) -> Floats:
    """Return minus the correlation between each two subgroups' errors, where that is positive.

    Subgroups that share `units`, such as sites or days, are not independent. If a unit that raises
    one figure lowers the other, their gap varies more. No credit is taken for the other sign.
    """
    # A sparse table with a row for each subgroup and a column for each unit. A row holds the
    # units' parts in that subgroup's error, scaled to length 1, so rows multiply to correlations.
    rows, columns, entries = [], [], []
    for place, (each, unit) in enumerate(zip(losses, units, strict=True)):
        if unit is None:
            continue
        found, codes = np.unique(unit[each.layouts["main"].tested], return_inverse=True)
        deviations = replace(each.sample, groups=codes).deviations()
        # A lone unit's deviation is only rounding.
        if len(found) > 1 and (size := np.linalg.norm(deviations)):
            rows.append(np.full(len(found), place))
            columns.append(found)
            entries.append(deviations / size)
    if not rows:
        return np.zeros((len(losses), len(losses)))
    places = np.concatenate(rows), np.concatenate(columns)
    shape = len(losses), places[1].max() + 1
    table = sparse.csr_array((np.concatenate(entries), places), shape=shape)
    return np.asarray(np.maximum(-(table @ table.T).toarray(), 0))
