"""Intervals for a proportion."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np
from scipy import special

from .._core.formulas import wilson_ends
from .._core.sample import LossSample
from ._base import IntervalMethod


class _Binomial(IntervalMethod):
    """With weights or groups, the number of trials is reduced to match the variance."""

    is_for_proportions = True

    @abstractmethod
    def _rate_ends(self, rate: float, trials: float, level: float) -> tuple[float, float]: ...

    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        if sample.trials is None:
            if not np.isin(sample.values, (0, 1)).all():
                raise not_a_proportion(self, "this loss")
            sample = replace(sample, bounds=(0, 1), trials=sample.degrees_of_freedom + 1)
        trials = sample.effective_trials(confidence_level)
        low, high = self._rate_ends(sample.rate, trials, confidence_level)
        start, stop = sample.bounds
        return start + low * (stop - start), start + high * (stop - start)


def not_a_proportion(method: IntervalMethod, loss: str) -> ValueError:
    """Build the error for a binomial interval on a continuous loss."""
    return ValueError(
        f'interval="{method.name}" is for an error rate or a score such as recall, and {loss} '
        'takes values other than 0 and 1. Use interval="auto", "student" or "skew".'
    )


class ClopperPearson(_Binomial):
    """The exact binomial interval. On a test set it errs wide.

    Notes
    -----
    The ends are quantiles of beta distributions [1]_. With weights or groups, the number of
    trials is reduced to match the variance.

    References
    ----------
    .. [1] Clopper and Pearson, "The use of confidence or fiducial limits illustrated in the
       case of the binomial", Biometrika 26 (1934).
    """

    name = "clopper_pearson"

    def _rate_ends(self, rate: float, trials: float, level: float) -> tuple[float, float]:
        errors, rest, tail = rate * trials, (1 - rate) * trials, (1 - level) / 2
        return (
            special.betaincinv(errors, rest + 1, tail) if errors > 0 else 0.0,
            1 - special.betaincinv(rest, errors + 1, tail) if rest > 0 else 1.0,
        )


class Wilson(_Binomial):
    """The score interval. On a test set it is about right on average.

    Notes
    -----
    It holds the proportions that a score test does not reject [1]_. With weights or groups,
    the number of trials is reduced to match the variance.

    References
    ----------
    .. [1] Wilson, "Probable inference, the law of succession, and statistical inference",
       Journal of the American Statistical Association 22 (1927).
    """

    name = "wilson"

    def _rate_ends(self, rate: float, trials: float, level: float) -> tuple[float, float]:
        return wilson_ends(rate, trials, level)
