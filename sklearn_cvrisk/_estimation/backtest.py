"""Intervals for rows in time: a series, a panel, or days as groups."""

import math
from dataclasses import replace

import numpy as np

from .._data.sample import LossSample, t_quantile
from .._data.splits import FEWEST_PERIODS, row_means, why_not_periods
from .._records.estimate import Interval, Widened
from .._support.types import Bounds, Ints
from ..intervals._base import IntervalMethod
from ..intervals._means import HAC
from ..intervals._table import Auto
from ..widenings._base import Widening
from ..widenings._ends import log_scale_ends, log_scale_floor
from ..widenings._evidence import Evidence
from .row_losses import RowLosses

# A heuristic. Shorter periods than a tenth of the tested time would resemble their
# neighbours too much.
_MOST_PERIODS = 10


class OverStamps(IntervalMethod):
    """Newey-West on each stamp's total, and no narrower than the interval that ignores time."""

    name = HAC.name
    is_for_time_order = True

    def __init__(self, stamps: Ints, hac: HAC) -> None:
        self.stamps = stamps
        self.hac = hac

    def ends(self, sample: LossSample, confidence_level: float) -> Bounds:
        timeless = Auto().ends(sample, confidence_level)
        low, high = self.hac.ends(_totals(sample, self.stamps), confidence_level)
        return min(low, timeless[0]), max(high, timeless[1])

    def standard_error(self, sample: LossSample) -> float:
        return max(self.hac.standard_error(_totals(sample, self.stamps)), sample.standard_error)


def in_time(method: IntervalMethod, losses: RowLosses) -> IntervalMethod:
    """Return the interval for these losses: the default and "hac" follow their time, if known."""
    if type(method) not in (Auto, HAC) or (stamps := _stamps(losses)) is None:
        return method
    return OverStamps(stamps, method if isinstance(method, HAC) else HAC())


class Backtest(Widening):
    """The wider of Newey-West times a factor, and the t interval on the periods' means.

    Newey-West sees only neighbouring rows or stamps, and misses a shock that lasts. The periods'
    own means need no layout (Ibragimov and Müller 2010).
    """

    name = "backtest"

    def __init__(self, losses: RowLosses, factor: float = 1.5) -> None:
        self.losses = losses
        self.factor = factor

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        sample, level, m = evidence.sample, interval.confidence_level, evidence.risk
        stamps = _stamps(self.losses)

        # The interval holds every end in this list.
        ends = [interval.low, interval.high]
        if stamps is not None and sample.standard_error:
            ends += OverStamps(stamps, HAC()).ends(sample, level)
        ends = [m + self.factor * (end - m) for end in ends]
        if stamps is not None:
            if sample.trials is None:  # a binomial interval is lopsided already
                ends.append(self._around_mean(sample, arm=max(ends) - m)[1])
            ends += self._t_interval_of_periods(sample, stamps, level)

        raw = replace(interval, low=min(ends), high=max(ends))
        factor = raw.width / interval.width if interval.width else self.factor
        return Widened(raw_interval=raw, raw_estimate=m, factor=factor)

    def _t_interval_of_periods(self, sample: LossSample, stamps: Ints, level: float) -> Bounds:
        # These values have each fold's own estimate as their mean, even for AUC.
        values = row_means(self.losses.by_role["main"], self.losses.layouts["main"].repeats)
        means = _totals(replace(sample, values=values), self._periods(stamps))
        arm = t_quantile(level, len(means.values) - 1) * means.standard_error
        return self._around_mean(sample, arm)

    def _around_mean(self, sample: LossSample, arm: float) -> Bounds:
        """Return the mean give or take an arm; for a positive risk, on the log scale."""
        m = sample.mean
        if (floor := log_scale_floor(sample)) is not None:
            return log_scale_ends(m, arm, floor)
        if self.losses.metric.is_size_of_error and sample.can_only_gain and m > 0:
            # A trial is no proof that it stops at 0, so the lower arm stays whole.
            return m - arm, log_scale_ends(m, arm, 0.0)[1]
        return m - arm, m + arm

    def _periods(self, stamps: Ints) -> Ints:
        """Return each tested row's period: its fold, unless those are too few, many or overlap."""
        layout, n_stamps = self.losses.layouts["main"], int(stamps.max()) + 1
        count = FEWEST_PERIODS
        if why_not_periods(layout, is_backtest=True, time=self.losses.time) is None:
            found, folds = np.unique(np.asarray(layout.folds), return_inverse=True)
            if FEWEST_PERIODS <= len(found) <= _MOST_PERIODS:
                return folds
            # Cut each fold into equal parts until there are enough, or merge them.
            parts_of_a_fold = math.ceil(FEWEST_PERIODS / len(found))
            count = min(len(found) * parts_of_a_fold, _MOST_PERIODS)
        return stamps * min(count, n_stamps) // n_stamps


def _stamps(losses: RowLosses) -> Ints | None:
    """Return each tested row's stamp, numbered from 0 without gaps, if there are several."""
    if losses.time is None:
        return None
    stamps = np.unique(losses.time[losses.layouts["main"].tested], return_inverse=True)[1]
    return stamps if stamps.any() else None


def _totals(sample: LossSample, units: Ints) -> LossSample:
    """Return one value for each unit: the mean, plus what the unit adds to its error, scaled up."""
    deviations = replace(sample, groups=units).deviations()
    return LossSample(values=sample.mean + len(deviations) * deviations)
