"""Score some rows of a result on their own, and find the largest gap between such subgroups.

A subgroup borrows the widening of all rows. A gap is a difference or a ratio.

Each pair's interval comes from the two subgroups' own, by the method of variance estimates
recovery: Zou and Donner (2008) for a difference, and Donner and Zou (2012) for a ratio. So it
keeps their skew and their widening, and a count of 0 needs no special case.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from .._data.predictions import Predictions
from .._data.splits import positions_by
from .._records.estimate import Estimate, Interval, Measure, Widened, as_measure
from .._support.quiet import UNDEFINED, quietly
from .._support.types import Bounds, Floats, Ints
from ..intervals._means import Bootstrap
from ..intervals._table import Auto
from ..losses._base import Undefined
from ..losses._metric import Metric
from .estimates import Settings, estimate
from .recording import Record, assemble
from .row_losses import RowLosses
from .scoring import loss_of, point_value, score
from .validity import why_undefined

# Heuristics: with fewer, a subgroup's interval takes up half of a proportion's range.
FEWEST_ROWS, FEWEST_TRIALS = 20, 10


def predictions_of(predictions: Predictions, members: Ints) -> Predictions:
    """Return the main predictions of some rows, given in rising order."""
    rows = predictions.main_rows
    starts, stops = (rows.searchsorted(members, side) for side in ("left", "right"))
    sizes = stops - starts
    # Each member's predictions are one run of the layout; this lists the runs end to end.
    picks = np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
    return predictions.select(picks)


def count_tested(predictions: Predictions) -> int:
    """Return the number of distinct rows of positive weight in a subgroup's predictions."""
    return len(np.unique(predictions.main_rows[predictions.counted["main"]]))


def subgroup_record(whole: Record, members: Ints, words: str, settings: Settings) -> Record:
    """Return the record of some rows, without the metrics that are undefined there.

    It raises `Undefined` if the risk is.
    """
    everything = whole.scored
    for losses in everything:
        loss_of(losses.metric)
    predictions = predictions_of(whole.stored("A subgroup"), members)
    if (count := count_tested(predictions)) < 2:
        raise Undefined(f"An interval needs two tested rows, and it has {count}.")

    groups = predictions.targets.groups
    if groups is not None and not np.ptp(groups[predictions.counted_layouts["main"].rows]):
        predictions = replace(predictions, targets=replace(predictions.targets, groups=None))
    scored, reasons = [], {}
    for losses in everything:
        try:
            scored.append(score_subgroup(losses, predictions, settings))
        except UNDEFINED as error:
            reason = why_undefined(losses.metric, error)
            if losses is whole.loss:
                raise Undefined(reason) from error
            reasons[losses.metric.name] = reason
    with quietly():
        record = assemble(scored, predictions, settings, whole.context)
    context = replace(record.context, subgroup=words)
    if whole.context.n_periods is None:
        context = replace(context, n_periods=None, period_size=None)
    return replace(
        record,
        context=context,
        pos_label=whole.pos_label,
        undefined=reasons,
        whole=whole,
        members=members,
    )


def score_subgroup(whole: RowLosses, predictions: Predictions, settings: Settings) -> RowLosses:
    """Return a metric's losses on a subgroup's predictions, given those on all of them."""
    metric = whole.metric
    with quietly():
        if metric.traits.is_resampled and metric.traits.within_folds:
            losses = _in_defined_folds(metric, predictions, settings)
        else:
            losses = score(metric, predictions, settings)
    return replace(
        losses, whole=whole, planned=whole.planned, fallback_reason=whole.fallback_reason
    )


def _in_defined_folds(metric: Metric, predictions: Predictions, settings: Settings) -> RowLosses:
    """Score a mean over folds on those where it has a value; in others a class is missing."""
    folds = predictions.layouts["main"].folds
    if folds is None:
        return score(metric, predictions, settings)
    by_fold = positions_by(np.unique(folds, return_inverse=True)[1])
    kept = [picks for picks in by_fold if _is_defined(metric, predictions.select(picks))]
    if len(kept) == len(by_fold):
        return score(metric, predictions, settings)
    if 2 * len(kept) < len(by_fold):
        raise Undefined(
            f"It is taken within folds, and has a value in only {len(kept)} of {len(by_fold)}."
        )
    some = score(metric, predictions.select(np.sort(np.concatenate(kept))), settings)

    # The other rows have no influence, so these carry more each.
    layout, sample = predictions.counted_layouts["main"], some.sample
    weights = np.ones(some.n_rows) if some.weights is None else some.weights
    scale = weights[layout.tested].sum() / weights[some.layouts["main"].tested].sum()
    deviations = np.zeros(some.n_rows)
    deviations[some.layouts["main"].rows] = scale * (some.values - sample.mean)
    values = sample.mean + deviations[layout.rows]
    return replace(
        some,
        values=values,
        by_role={"main": values},
        layouts={"main": layout},
        skipped_folds=("a fold",) * (len(by_fold) - len(kept)),
    )


def _is_defined(metric: Metric, predictions: Predictions) -> bool:
    try:
        return bool(np.isfinite(point_value(metric, predictions)))
    except UNDEFINED:
        return False


def is_small(losses: RowLosses) -> bool:
    """Return whether a figure rests on too few rows, or of a rate's own cases, to say much."""
    trials = math.inf if losses.trials is None else losses.trials
    return losses.n_samples < FEWEST_ROWS or trials < FEWEST_TRIALS


class Gaps:
    """One measure in two subgroups or more.

    That the gap is at least some size is a claim about whichever pair looks farthest apart, so
    that end shares its chance of a mistake among all the pairs (Bonferroni). That it is at most
    some size is wrong only if the interval of the one truly farthest pair is, so that end doesn't.
    """

    def __init__(self, losses: Sequence[RowLosses], settings: Settings) -> None:
        def estimates(settings: Settings) -> list[Estimate]:
            return [as_measure(estimate(each, settings)) for each in losses]

        self.own = self.shared = estimates(settings)
        if (n_pairs := math.comb(len(losses), 2)) > 1:
            level = 1 - (1 - settings.confidence_level) / n_pairs
            # A bootstrap has too few resamples to reach so far into the tails.
            method = Auto() if isinstance(settings.interval, Bootstrap) else settings.interval
            self.shared = estimates(replace(settings, confidence_level=level, interval=method))
        self.values = np.array([each.value for each in self.own])
        self.opposition = np.maximum(
            _opposition(losses, [each.groups for each in losses]),
            _opposition(losses, [each.time for each in losses]),
        )

    def difference(self) -> Estimate:
        """Return the largest figure less the smallest."""

        def ends(own: Floats, shared: Floats) -> Bounds:
            return max(0, self._differences(shared).max()), -self._differences(own).min()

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
            low = -math.inf if own.min() < 0 else self._ratios(own).min()
            return low, 1 / max(1, self._ratios(shared).max())

        measure = Measure(f"{source.key}_ratio", f"ratio of {source.words}", higher_is_better=True)
        found = self._estimate(measure, least / most, least / most, ends)
        return replace(found, standard_error=found.standard_error / float(most))

    def _arms(self, ends: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the lower arms as a column, the upper as a row, and what opposition adds."""
        below, above = (self.values - ends[:, 0])[:, None], ends[:, 1] - self.values
        with np.errstate(invalid="ignore"):  # an infinite arm times 0
            cross = self.opposition * below * above
        return below, above, np.where(np.isnan(cross), 0, cross)

    def _differences(self, ends: Floats) -> Floats:
        """Return the lower end of one subgroup less another, for every ordered pair."""
        below, above, cross = self._arms(ends)
        differences = self.values[:, None] - self.values
        return _pairs(differences - np.sqrt(below**2 + above**2 + 2 * cross))

    def _ratios(self, ends: Floats) -> Floats:
        """Return the lower end of one subgroup over another, for every ordered pair.

        It is the r at which the lower end of ``first - r * second`` is 0: a quadratic's root.
        """
        below, above, cross = self._arms(ends)
        first, second = self.values[:, None], self.values
        a, b, c = second**2 - above**2, first * second + cross, first**2 - below**2
        with np.errstate(divide="ignore", invalid="ignore"):
            roots = c / (b + np.sqrt(np.maximum(b**2 - a * c, 0)))
        return _pairs(np.where(c > 0, roots, 0))

    def _estimate(
        self, measure: Measure, value: float, slope: float, ends: Callable[[Floats, Floats], Bounds]
    ) -> Estimate:
        """Return the estimate, with the standard error of ``least - slope * most``."""

        def interval(own: list[Interval], shared: list[Interval]) -> Interval:
            low, high = ends(*(np.array([tuple(e) for e in each]) for each in (own, shared)))
            return replace(own[0], low=min(low, value), high=max(high, value), method="all_pairs")

        plain = interval([e.interval for e in self.own], [e.interval for e in self.shared])
        widened = interval(
            [e.widened_interval for e in self.own], [e.widened_interval for e in self.shared]
        )
        least, *_, most = np.argsort(self.values)
        first, second = self.own[least].standard_error, slope * self.own[most].standard_error
        cross = self.opposition[least, most] * first * second
        detail = Widened(raw_interval=widened, raw_estimate=float(value))
        return Estimate(
            name=measure.key,
            value=float(value),
            standard_error=math.sqrt(first**2 + second**2 + 2 * cross),
            interval=plain,
            widened_interval=widened,
            widening=None if self.own[0].widening is None else detail,
            measure=measure,
        )


def _pairs(table: Floats) -> Floats:
    """Return the entries off the diagonal."""
    return np.asarray(table[~np.eye(len(table), dtype=bool)])


def _opposition(losses: Sequence[RowLosses], units: Sequence[Ints | None]) -> Floats:
    """Return minus the correlation between each two subgroups' errors, where that is positive.

    Subgroups that share `units`, such as sites or days, are not independent. If a unit that raises
    one figure lowers the other, their gap varies more. No credit is taken for the other sign.
    """
    places, shared, shares = [], [], []
    for place, (each, unit) in enumerate(zip(losses, units, strict=True)):
        if unit is None:
            continue
        found, codes = np.unique(unit[each.layouts["main"].tested], return_inverse=True)
        deviations = replace(each.sample, groups=codes).deviations()
        # A lone unit's deviation is only rounding.
        if len(found) > 1 and (size := np.linalg.norm(deviations)):
            places.append(np.full(len(found), place))
            shared.append(found)
            shares.append(deviations / size)
    if not places:
        return np.zeros((len(losses), len(losses)))
    columns = np.concatenate(shared)
    table = sparse.csr_array(
        (np.concatenate(shares), (np.concatenate(places), columns)),
        shape=(len(losses), columns.max() + 1),
    )
    return np.asarray(np.maximum(-(table @ table.T).toarray(), 0))
