"""Symmetric intervals about the mean."""

import math

from .._core.formulas import t_quantile, z_quantile
from .._core.sample import LossSample
from ._base import IntervalMethod


class Student(IntervalMethod):
    """The mean, plus or minus a t quantile times its standard error.

    It errs narrow when a few large losses carry the risk.
    """

    name = "student"

    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        arm = t_quantile(confidence_level, sample.degrees_of_freedom) * sample.standard_error
        return sample.mean - arm, sample.mean + arm


class Normal(IntervalMethod):
    """The interval of Bayle et al. (2020): a normal quantile, and divisor n in the variance.

    It errs narrow with few rows or few errors.

    Notes
    -----
    It is asymptotically exact for the mean risk of the fold models, if the model is stable
    [1]_.

    References
    ----------
    .. [1] Bayle, Bayle, Janson and Mackey, "Cross-validation confidence intervals for test
       error", NeurIPS (2020).
    """

    name = "normal"

    def standard_error(self, sample: LossSample) -> float:
        if sample.groups is not None:
            return sample.standard_error
        return sample.standard_error * math.sqrt(1 - 1 / len(sample.values))

    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        arm = z_quantile(confidence_level) * self.standard_error(sample)
        return sample.mean - arm, sample.mean + arm
