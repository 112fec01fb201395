"""From a factor and an allowance, measured now or beforehand, to the ends of an interval."""

import math
from dataclasses import replace

from .._data.sample import LossSample, effective_count, hall_ends, t_quantile, wilson_ends
from .._records.estimate import Interval, Widened, confine
from .._support.types import Bounds
from ._base import Evidence, FixedFactor, Widening

MIN_FACTOR = 1.05


def can_only_gain(sample: LossSample) -> bool:
    """Return whether more training rows are expected to lower the mean, and never to raise it."""
    return sample.has_direction and not sample.is_difference


def widened_by(
    interval: Interval, evidence: Evidence, *, factor: float, least: float, allowance: float
) -> Widened:
    """Return the finding for a factor, whose floor is `least`, and the refit's expected gain."""
    low, high = _ends(interval, evidence.sample, evidence.standard_error, factor, least)
    return Widened(
        raw_interval=replace(interval, low=low - max(allowance, 0), high=high - min(allowance, 0)),
        raw_estimate=evidence.risk,
        raw_standard_error=factor * evidence.standard_error,
        factor=factor,
        allowance=allowance,
    )


def opened(interval: Interval, evidence: Evidence, note: str | None) -> Widened:
    """Return the finding that nothing bounds the risk within its range, and why."""
    low, high = evidence.sample.bounds
    raw = replace(interval, low=low, high=high)
    return Widened(raw_interval=raw, raw_estimate=evidence.risk, note=note, is_open=True)


def allowing_for_skew(interval: Interval, sample: LossSample) -> Interval:
    """Return Student's interval for a test set, extended to the ends that the halves would use.

    Proportions, differences and measures with no better direction keep their interval.
    """
    if sample.trials is not None or not can_only_gain(sample) or not sample.standard_error:
        return interval
    low, high = _ends(interval, sample, sample.standard_error, 1, 1)
    skewed = replace(interval, low=low, high=high, method="skew_adjusted")
    return confine(skewed, holding=(interval.low, interval.high), within=sample.bounds)


def _ends(
    interval: Interval, sample: LossSample, error: float, factor: float, least: float
) -> Bounds:
    """Return the interval whose standard error is `factor` times the holdout's `error`."""
    risk, level = sample.mean, interval.confidence_level
    if sample.trials is not None and not sample.is_difference:
        start, stop = sample.bounds
        low, high = wilson_ends(sample.rate, sample.effective_trials(level) / factor**2, level)
        return start + low * (stop - start), start + high * (stop - start)
    if not error:
        return risk, risk
    if not sample.has_direction:
        # Such a measure is a fitted coefficient, as a calibration slope is. Its influence values
        # are skewed one way and the estimate the other, so Hall's correction for a mean misleads.
        arm = factor * error * t_quantile(level, sample.degrees_of_freedom)
        return risk - arm, risk + arm
    quantile = t_quantile(level, _degrees_of_freedom(sample))
    low, high = hall_ends(0, 1, _skewness(sample), quantile)
    # A positive risk errs by a ratio, which skewness misses when two tails cancel, as they do
    # for R2 and with weights. So the upper arm is at least that of an interval on the log scale.
    if 0 < (height := risk - sample.bounds[0]) < math.inf and not sample.is_difference:
        high = max(high, height * math.expm1(min(quantile * error / height, 2)) / error)
    # The skewness is that of the row losses; the covariance between folds adds to both arms alike.
    shared = quantile * math.sqrt(factor**2 - least**2)
    below, above = (error * math.hypot(least * arm, shared) for arm in (low, high))
    return risk - below, risk + above


def _skewness(sample: LossSample) -> float:
    """Return the skewness of the mean, raised by up to a half where the tail is heavy.

    A sample shows less of a heavy tail than there is. Heavy means more skewed than
    squared errors with normal noise, whose skewness is sqrt(8).
    """
    excess = abs(sample.skewness) * math.sqrt(sample.n_units / 8)
    return sample.skewness * min(max(excess, 1), 1.5)


def _degrees_of_freedom(sample: LossSample) -> float:
    """Return fewer degrees of freedom where a few rows or groups make up the variance.

    This is Satterthwaite's rule, less the part that Hall's transformation deals with.
    """
    squares = sample.deviations() ** 2
    squares /= squares.sum()
    noise = float(squares @ squares) - sample.skewness**2 - 1 / len(squares)
    freedom = min(sample.degrees_of_freedom, 2 / noise if noise > 0 else math.inf)
    return max(1.0, min(freedom, effective_count(sample.shares()) - 1))


class Known(Widening):
    """Apply another widening's finding, under its name. With no allowance, stretch both arms."""

    def __init__(self, source: str, factor: float, allowance: float | None = None) -> None:
        self.source = source
        self.factor = factor
        self.allowance = allowance

    @property
    def name(self) -> str:
        return self.source

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        if self.allowance is None:
            found = FixedFactor(self.factor).widen(interval, evidence)
            error = self.factor * evidence.standard_error
            return replace(found, raw_standard_error=error, is_fixed=False)
        least = min(MIN_FACTOR, self.factor)
        return widened_by(
            interval, evidence, factor=self.factor, least=least, allowance=self.allowance
        )


class Opened(Widening):
    """Open the interval to the loss's range, under the name of a widening that found the reason."""

    def __init__(self, source: str, note: str | None) -> None:
        self.source = source
        self.note = note

    @property
    def name(self) -> str:
        return self.source

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        return opened(interval, evidence, self.note)
