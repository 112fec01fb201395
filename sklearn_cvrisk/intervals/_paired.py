"""The interval for a difference of two proportions on the same rows."""

import math

from .._core.formulas import t_quantile, z_quantile
from .._core.sample import LossSample
from ._base import IntervalMethod


class PairedProportions(IntervalMethod):
    """Bonett and Price (2012): add one disagreement each way, then use the normal interval.

    The number of disagreements is recovered from the variance, so that the same
    formula serves for weights, groups and scores.
    """

    name = "bonett_price"

    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        assert sample.trials is not None
        n, span = sample.trials, sample.bounds[1]
        difference, variance = sample.mean / span, (sample.standard_error / span) ** 2
        if sample.groups is None:
            variance *= 1 - 1 / len(sample.values)
            quantile = z_quantile(confidence_level)
        else:
            quantile = t_quantile(confidence_level, sample.degrees_of_freedom)
        disagreements = n * (n * variance + difference**2)
        centre = difference * n / (n + 2)
        arm = quantile * math.sqrt(((disagreements + 2) / (n + 2) - centre**2) / (n + 2))
        return span * (centre - arm), span * (centre + arm)
