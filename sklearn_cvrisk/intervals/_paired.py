"""Intervals for the difference of two bounded scores on the same rows."""

import math

from .._core.formulas import t_quantile, z_quantile
from .._core.sample import LossSample
from ._base import IntervalMethod

_MANY_TRIALS = 100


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


class PairedT(IntervalMethod):
    """The t interval on the differences of influence values, for scores of how rows are ranked.

    For AUC its standard error is that of DeLong et al. (1988). A few rows of a rare class can
    agree under both models by chance. So below a hundred trials, a part of one disagreement
    each way is added to the variance, which is a heuristic.
    """

    name = "paired_t"

    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        assert sample.trials is not None
        trials = max(sample.trials, 1)
        unseen = sample.bounds[1] * math.sqrt(2) * max(0, 1 / trials - 1 / _MANY_TRIALS)
        freedom = min(sample.degrees_of_freedom, max(trials - 1, 1))
        arm = t_quantile(confidence_level, freedom) * math.hypot(sample.standard_error, unseen)
        return sample.mean - arm, sample.mean + arm
