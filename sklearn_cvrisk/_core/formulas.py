"""Interval formulas that both the intervals and the measured widening use."""

import math

from scipy import special

from .types import Bounds

# Where Hall's cube root gives way to its tangent; see `_hall_arm`.
_HALL_LIMIT = 0.8


def z_quantile(confidence_level: float) -> float:
    """Return the two-sided normal quantile."""
    return -float(special.ndtri((1 - confidence_level) / 2))


def t_quantile(confidence_level: float, degrees_of_freedom: float) -> float:
    """Return the two-sided Student quantile."""
    return -float(special.stdtrit(degrees_of_freedom, (1 - confidence_level) / 2))


def wilson_ends(rate: float, trials: float, confidence_level: float) -> Bounds:
    """Return Wilson's (1927) score interval. `trials` need not be whole, and may be 0."""
    z2 = z_quantile(confidence_level) ** 2
    centre = (trials * rate + z2 / 2) / (trials + z2)
    arm = math.sqrt(z2 * (trials * rate * (1 - rate) + z2 / 4)) / (trials + z2)
    return centre - arm, centre + arm


def hall_ends(mean: float, standard_error: float, skewness: float, quantile: float) -> Bounds:
    """Return Hall's (1992) interval, where `skewness` is that of the mean."""
    return (
        mean - standard_error * _hall_arm(quantile, -skewness),
        mean + standard_error * _hall_arm(quantile, skewness),
    )


def _hall_arm(quantile: float, skewness: float) -> float:
    """Return the upper arm in standard errors.

    The cube root is vertical at u = 1, where the arm doubles and then shrinks again.
    Following the tangent from just before that point keeps it smooth and increasing.
    """
    if abs(skewness) < 1e-8:
        return quantile
    u = skewness * (quantile + skewness / 6)
    root = math.cbrt(1 - min(u, _HALL_LIMIT))
    return 3 / skewness * (1 - root + max(0.0, u - _HALL_LIMIT) / (3 * root**2))
