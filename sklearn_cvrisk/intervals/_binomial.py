"""Intervals for a proportion, for a difference of two, and for a loss that never varied."""

import math
from abc import abstractmethod
from dataclasses import replace

import numpy as np
from scipy import special

from .._data.sample import LossSample, t_quantile, wilson_ends, z_quantile
from ._base import IntervalMethod

# A heuristic: from this many trials on, `PairedT` adds nothing for unseen disagreements.
_MANY_TRIALS = 100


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
        # For plain rows, the variance of the mean is (disagreements / n - difference²) / n.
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


class Unseen(IntervalMethod):
    """Let the rows of a kind that was never seen take the best or the worst possible loss.

    Their share is bounded as in Clopper and Pearson's interval for no events.
    """

    name = "unseen_bound"

    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        trials = sample.degrees_of_freedom + 1
        if sample.trials is not None:
            trials = min(trials, sample.trials)
        share = 1 - ((1 - confidence_level) / 2) ** (1 / trials) if trials else 1.0
        low, high = (sample.mean + share * (end - sample.mean) for end in sample.bounds)
        return low, high
