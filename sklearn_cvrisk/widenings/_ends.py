"""From an `ErrorBudget` to the ends of both intervals. No other code moves an end.

The names are those of docs/default-interval.md: m is the estimate, se its standard error, f the
factor, and q Student's quantile.
"""

import math
from dataclasses import dataclass, replace

from .._data.sample import LossSample, effective_count, hall_ends, t_quantile, wilson_ends
from .._records.estimate import Interval, Widened, confine
from .._support.types import Bounds
from ._budget import Component, ErrorBudget

# On the log scale, the far end is at most exp(3), about 20, times the estimate. Otherwise an
# estimate that happens to lie near its floor would get a huge arm. A heuristic: it does not
# bind for the mean of five or more positive values at 95%, where the exponent is at most 2.78.
_MAX_LOG_ARM = 3.0

# The skewness of squared errors with normal noise. Losses that are more skewed have a heavy tail.
_NORMAL_SKEWNESS = math.sqrt(8)
# A sample shows less of a heavy tail than there is, so its skewness is raised, by at most this
# factor. A heuristic, from simulations of squared errors with heavy-tailed noise.
_MAX_SKEWNESS_RAISE = 1.5

_MAXIMUM = "A maximum grows with the number of rows, so new rows may exceed any bound."
_NO_EVENT = "A ratio of 0 rests on no event, so the rows don't bound it."


@dataclass(frozen=True, kw_only=True)
class Ends:
    """An estimate, a test set's interval, the interval to report, and what the widening found."""

    value: float
    standard_error: float
    plain: Interval
    widened: Interval
    found: Widened


def make_ends(budget: ErrorBudget) -> Ends:
    """Return the estimate and its intervals."""
    m, bounds = budget.sample.mean, budget.sample.bounds
    plain = _plain_interval(budget)
    found = _widen(budget, plain)

    # The holdout floor: no resampling is surer than a test set of as many rows.
    widened = confine(found.raw_interval, holding=(plain.low, plain.high), within=bounds)
    if budget.pessimism > 0:
        lowest = max(plain.low - budget.pessimism, bounds[0])
        widened = replace(widened, low=min(widened.low, lowest))

    ends = Ends(
        value=m, standard_error=budget.standard_error, plain=plain, widened=widened, found=found
    )
    if budget.between_runs:
        ends = _with_runs(ends, budget)
    if budget.is_maximum or (budget.is_ratio and not m):
        ends = _without_upper_bound(ends, budget)
    if budget.choice_deviations is not None:
        ends = _after_choice(ends, budget.optimism, budget.choice_deviations, bounds)
    return ends


def _plain_interval(budget: ErrorBudget) -> Interval:
    """Return a test set's interval: the holdout's, unless the measure has a scale of its own."""
    if (own := _on_own_scale(budget, f=1.0)) is None:
        return budget.holdout
    m = budget.sample.mean
    return confine(own, holding=(m, m), within=budget.sample.bounds)


def _widen(budget: ErrorBudget, plain: Interval) -> Widened:
    """Return the widened interval before it is clipped, with what led to it."""
    method = budget.method or plain.method
    if budget.why_open is not None:
        low, high = budget.sample.bounds
        whole_range = replace(plain, low=low, high=high, method=method)
        m = budget.sample.mean
        return Widened(raw_interval=whole_range, raw_estimate=m, note=budget.why_open, is_open=True)

    if budget.given is None:
        found = _from_components(budget, plain)
    else:
        found = _from_answer(budget, budget.given)
    raw = found.raw_interval
    if not found.is_open and (own := _on_own_scale(budget, budget.factor)) is not None:
        raw = _with_allowance(own, found.allowance)
    return replace(found, raw_interval=replace(raw, method=method), note=budget.note or found.note)


def _from_components(budget: ErrorBudget, plain: Interval) -> Widened:
    """Return the interval with the budget's factor and allowance."""
    m, f = budget.sample.mean, budget.factor
    if budget.f0 is not None:
        low, high = _measured_ends(budget, f, budget.f0)
        raw = replace(plain, low=low, high=high)
    else:
        raw = plain.stretched(f, about=m) if budget.components else plain
    return Widened(
        raw_interval=_with_allowance(raw, budget.allowance),
        raw_estimate=m,
        raw_standard_error=f * budget.standard_error,
        factor=f,
        allowance=budget.allowance,
    )


def _from_answer(budget: ErrorBudget, given: Widened) -> Widened:
    """Return a widening's own answer, stretched for any further components."""
    if not budget.components or given.is_open:
        return given
    more, own_error = budget.factor / budget.given_factor, given.raw_standard_error
    return replace(
        given,
        raw_interval=given.raw_interval.stretched(more, about=given.raw_estimate),
        raw_standard_error=None if own_error is None else more * own_error,
        factor=budget.factor,
        is_fixed=False,
    )


def _with_allowance(interval: Interval, allowance: float | None) -> Interval:
    """Extend the end towards which the refit's risk is expected to lie."""
    gain = allowance or 0.0
    return replace(interval, low=interval.low - max(gain, 0), high=interval.high - min(gain, 0))


# The arms of a measured widening.


def _measured_ends(budget: ErrorBudget, f: float, f0: float) -> Bounds:
    """Return the ends for a standard error of f·se, which follow the losses' skew up to f0·se."""
    sample, se, level = budget.sample, budget.standard_error, budget.confidence_level
    m = sample.mean

    if sample.trials is not None and not sample.is_difference:
        # Wilson's variance vanishes at 0 and 1, so no factor takes his interval there.
        return _proportion_ends(sample, level, f, f0 if budget.may_reach_bounds else f)
    if not se:
        return m, m
    if not sample.has_direction:
        # Such a measure is a fitted coefficient, as a calibration slope is. Its influence values
        # are skewed one way and the estimate the other, so Hall's correction for a mean misleads.
        arm = f * se * t_quantile(level, sample.degrees_of_freedom)
        return m - arm, m + arm

    q = t_quantile(level, _degrees_of_freedom(sample))
    below, above = hall_ends(0, se, _raised_skewness(sample), q)
    if (floor := log_scale_floor(sample)) is not None:
        # A positive risk errs by a ratio. Skewness misses that when two tails cancel, as they do
        # for R² and with weights.
        above = max(above, log_scale_ends(m, q * se, floor)[1] - m)

    # The skewness is that of the rows' losses. The rest of the variance adds to both arms alike.
    rest = q * se * math.sqrt(max(f**2 - f0**2, 0))
    return m - math.hypot(f0 * below, rest), m + math.hypot(f0 * above, rest)


def _proportion_ends(sample: LossSample, level: float, f: float, f0: float) -> Bounds:
    """Return Wilson's ends up to the factor f0. The rest of f adds to both arms alike."""
    rate, (least, most) = sample.rate, sample.bounds
    low, high = wilson_ends(rate, sample.effective_trials(level) / f0**2, level)
    H = (high - low) / 2
    rest = H * math.sqrt(max((f / f0) ** 2 - 1, 0))
    low, high = rate - math.hypot(rate - low, rest), rate + math.hypot(high - rate, rest)
    return least + low * (most - least), least + high * (most - least)


def _raised_skewness(sample: LossSample) -> float:
    """Return the skewness of the mean, raised where the tail is heavy."""
    of_one_unit = abs(sample.skewness) * math.sqrt(sample.n_units)
    raised_by = min(max(of_one_unit / _NORMAL_SKEWNESS, 1), _MAX_SKEWNESS_RAISE)
    return raised_by * sample.skewness


def _degrees_of_freedom(sample: LossSample) -> float:
    """Return those of se², which are fewer where a few rows or groups make up the variance.

    By Satterthwaite's (1946) rule they are 2 over the relative variance of se². The part of that
    which skewness explains is left out, since Hall's transformation deals with it.
    """
    squares = sample.deviations() ** 2
    parts = squares / squares.sum()  # each unit's part in se²
    relative_variance = float(parts @ parts) - 1 / len(parts) - sample.skewness**2
    by_tails = 2 / relative_variance if relative_variance > 0 else math.inf
    by_sizes = effective_count(sample.shares()) - 1
    return max(1.0, min(sample.degrees_of_freedom, by_tails, by_sizes))


# A mean of several runs.


def _with_runs(ends: Ends, budget: ErrorBudget) -> Ends:
    """Add the variance between runs to the standard error, and to each arm of both intervals."""
    m = ends.value

    def extended(interval: Interval, gain: float) -> Interval:
        below = _arm_with_runs(m - interval.low, max(gain, 0), budget)
        above = _arm_with_runs(interval.high - m, max(-gain, 0), budget)
        wider = replace(interval, low=m - below, high=m + above)
        # With few groups, the runs can add more degrees of freedom than variance.
        return confine(wider, holding=(interval.low, interval.high), within=budget.sample.bounds)

    plain = extended(ends.plain, 0.0)
    widened = extended(ends.widened, ends.found.allowance or 0.0)
    variance = ends.standard_error**2 + sum(each.variance for each in budget.between_runs)
    return replace(
        ends,
        standard_error=math.sqrt(variance),
        plain=plain,
        widened=confine(widened, holding=(plain.low, plain.high), within=budget.sample.bounds),
    )


def _arm_with_runs(arm: float, allowance: float, budget: ErrorBudget) -> float:
    """Return an arm by Satterthwaite's (1946) rule. An allowance is a bias, and stays apart.

    The rows' variance is read from the arm, so that its skew and its widening carry over.
    """
    if math.isinf(arm):
        return arm
    level, of_rows = budget.confidence_level, budget.sample.degrees_of_freedom
    bias = min(allowance, arm)
    rows = Component("rows", ((arm - bias) / t_quantile(level, of_rows)) ** 2, of_rows)
    parts = [rows, *budget.between_runs]
    total = sum(each.variance for each in parts)
    freedom = 1 / sum((each.variance / total) ** 2 / each.degrees_of_freedom for each in parts)
    return bias + t_quantile(level, freedom) * math.sqrt(total)


# The one rule for a log scale.


def log_scale_floor(sample: LossSample) -> float | None:
    """Return the least value of a risk that lies above it, and so errs by a ratio; else None."""
    floor = sample.bounds[0]
    if sample.is_difference or math.isinf(floor) or sample.mean <= floor:
        return None
    return floor


def log_scale_ends(m: float, arm: float, floor: float) -> Bounds:
    """Return m ± arm as it is on the scale of log(m - floor), by the delta method.

    The far end is capped, but is never nearer than m + arm.
    """
    height = m - floor
    near = height * math.exp(-arm / height)
    far = height * math.exp(min(arm / height, _MAX_LOG_ARM))
    return floor + near, floor + max(far, height + arm)


# Measures that are no mean of rows' losses, or whose rows show no variance.


def _on_own_scale(budget: ErrorBudget, f: float) -> Interval | None:
    """Return the interval with the factor f, if the measure has a scale of its own."""
    sample, level = budget.sample, budget.confidence_level
    m = sample.mean
    if budget.is_maximum:
        return None

    if budget.is_ratio:
        if not m:
            return None
        # A ratio of rates is nearly normal on the log scale. As a loss, it may be negated.
        arm = f * budget.standard_error * t_quantile(level, sample.degrees_of_freedom)
        low, high = sorted(math.copysign(end, m) for end in log_scale_ends(abs(m), arm, 0.0))
        return replace(budget.holdout, low=low, high=high, method="log_ratio")

    if budget.span and not budget.standard_error:
        # As for no events in Clopper and Pearson's (1934) interval: this share of new rows may be
        # of a kind that was not seen, and each could turn from right to wrong or back.
        unseen = 1 - ((1 - level) / 2) ** (1 / (sample.degrees_of_freedom + 1))
        arm = f * budget.span * unseen
        return replace(budget.holdout, low=m - arm, high=m + arm, method="unseen_bound")
    return None


def _without_upper_bound(ends: Ends, budget: ErrorBudget) -> Ends:
    """Open both intervals of a measure that even a test set would not bound."""
    least, most = budget.sample.bounds
    keeps_lower_end = budget.is_maximum and not budget.sample.is_difference

    def opened(interval: Interval) -> Interval:
        return replace(interval, low=interval.low if keeps_lower_end else least, high=most)

    widened, note = opened(ends.widened), _MAXIMUM if budget.is_maximum else _NO_EVENT
    found = Widened(raw_interval=widened, raw_estimate=ends.value, note=note, is_open=True)
    return replace(ends, plain=opened(ends.plain), widened=widened, found=found)


def _after_choice(ends: Ends, optimism: float, deviations: Bounds, bounds: Bounds) -> Ends:
    """Move all by the optimism, and let the widened interval hold that of the bootstrap."""

    def clipped(figure: float) -> float:
        return min(max(figure, bounds[0]), bounds[1])

    def moved(interval: Interval, *to_hold: float) -> Interval:
        interval = replace(interval, low=interval.low + optimism, high=interval.high + optimism)
        return confine(interval, holding=(min(to_hold), max(to_hold)), within=bounds)

    value, widened = clipped(ends.value + optimism), ends.widened
    if not ends.found.is_open:
        widened = moved(widened, value, *(clipped(value + each) for each in deviations))
    return replace(ends, value=value, plain=moved(ends.plain, value), widened=widened)
