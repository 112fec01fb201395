"""A difference at any confidence level: of two unpaired estimates, and its p-value."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from scipy import optimize, special

from .._data.sample import z_quantile
from .._records.estimate import Estimate, Interval, Widened
from .._support.types import Bounds
from ..intervals._means import Bootstrap
from .estimates import Settings, estimate
from .row_losses import RowLosses

# From a confidence level to the estimate of a's loss less b's.
Difference = Callable[[float], Estimate]

# A confidence level can't come much closer to 1, or usefully to 0, in floating point.
_SMALLEST_P = 1e-15
LOWEST_LEVEL = 1e-9


def at_any_level(losses: RowLosses, settings: Settings) -> Callable[[float], Estimate]:
    """Return a function from a confidence level to the estimate, as a loss even for a score."""
    losses = losses.as_loss()

    @cache
    def at_level(level: float, /) -> Estimate:
        return estimate(losses, replace(settings, confidence_level=level))

    return at_level


def unpaired(a: Estimate, b: Estimate) -> Estimate:
    """Return the difference between two independent estimates of a loss.

    Each end comes from the two arms that push it that way (Zou and Donner 2008), so any
    two intervals combine, however lopsided and however they were widened.
    """
    value = a.value - b.value

    def combined(first: Interval, second: Interval, gains: Bounds) -> Interval:
        # A positive allowance lengthens a risk's lower arm, and a negative one its upper arm.
        gain_a, gain_b = gains
        below = _joint_arm((a.value - first.low, second.high - b.value), (gain_a, -gain_b))
        above = _joint_arm((first.high - a.value, b.value - second.low), (-gain_a, gain_b))
        method = " and ".join(dict.fromkeys([first.method, second.method]))
        return replace(first, low=value - below, high=value + above, method=method)

    widened = combined(a.interval, b.interval, (_allowance(a), _allowance(b)))
    details = [each.widening for each in (a, b) if each.widening is not None]
    note = next((each.note for each in details if each.is_open), None)
    found = Widened(raw_interval=widened, raw_estimate=value, is_open=note is not None, note=note)
    return Estimate(
        name=a.name,
        value=value,
        standard_error=math.hypot(a.standard_error, b.standard_error),
        interval=widened,
        plain_interval=combined(a.plain_interval, b.plain_interval, (0, 0)),
        widening=found if details else None,
        measure=replace(a.measure, offset=0.0),
    )


def _allowance(found: Estimate) -> float:
    return 0.0 if found.widening is None else found.widening.allowance or 0.0


def _joint_arm(arms: Bounds, allowances: Bounds) -> float:
    """Add the arms' noise in quadrature. An allowance is a bias, so it is added in full."""
    biases = [min(max(each, 0.0), arm) for arm, each in zip(arms, allowances, strict=True)]
    return sum(biases) + math.hypot(arms[0] - biases[0], arms[1] - biases[1])


def p_value(difference: Difference, *settings: Settings) -> float:
    """Return one less the level at which the widened interval just reaches 0.

    The search starts at the settings' own level and keeps to one side of it, so the answer
    agrees with the interval that is shown, whatever made that interval.
    """
    level = settings[0].confidence_level
    smallest = max(map(_resolution, settings))

    def clearance(at: float) -> float:
        """Return how far the interval stays from 0: positive if it excludes 0."""
        low, high = difference(at).interval
        return max(low, -high)

    if clearance(level) > 0:
        is_beyond = smallest >= 1 - level or clearance(1 - smallest) > 0
        found = smallest if is_beyond else _crossing(clearance, level, 1 - smallest)
        return min(found, math.nextafter(1 - level, 0))
    if level <= LOWEST_LEVEL or clearance(LOWEST_LEVEL) <= 0:
        return 1.0
    return max(_crossing(clearance, LOWEST_LEVEL, level), 1 - level)


def _crossing(clearance: Callable[[float], float], lowest: float, highest: float) -> float:
    """Return one less the level of no clearance. An arm is nearly linear in the normal quantile."""
    z_low, z_high = z_quantile(lowest), z_quantile(highest)
    # The search must see the two levels themselves, whose signs are known, and not their rounding.
    exact_levels = {z_low: lowest, z_high: highest}

    def tails(z: float) -> float:
        return 2 * float(special.ndtr(-z))

    def clearance_at(z: float) -> float:
        return clearance(exact_levels.get(z, 1 - tails(z)))

    return tails(optimize.brentq(clearance_at, z_low, z_high, xtol=1e-9))


def _resolution(settings: Settings) -> float:
    """Return the smallest p-value that an interval can show."""
    if isinstance(settings.interval, Bootstrap):
        return 2 / (settings.interval.n_resamples + 1)
    return _SMALLEST_P
