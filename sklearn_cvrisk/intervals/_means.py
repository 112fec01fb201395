"""Intervals for a mean: symmetric, skewed, bootstrapped, and for rows in time order."""

import math

import numpy as np
from scipy import stats

from .._data.sample import LossSample, hall_ends, t_quantile, z_quantile
from .._support.checks import check_count
from .._support.types import Floats, Ints
from ._base import IntervalMethod

# The size of a batch of resamples, which bears only on memory.
_VALUES_AT_ONCE = 2**20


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


class Skew(IntervalMethod):
    """Hall's (1992) transformation of the t interval: the arm towards the long tail is longer.

    It can't allow for a tail that the sample does not show.

    Notes
    -----
    A cubic transformation removes the skewness of the t statistic [1]_. For a very skewed
    mean, its inverse is continued along a tangent.

    References
    ----------
    .. [1] Hall, "On the removal of skewness by transformation", Journal of the Royal
       Statistical Society B 54 (1992).
    """

    name = "skew"

    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        quantile = t_quantile(confidence_level, sample.degrees_of_freedom)
        return hall_ends(sample.mean, sample.standard_error, sample.skewness, quantile)


class Bootstrap(IntervalMethod):
    """The percentile bootstrap of the losses, over rows or whole groups. No model is refitted.

    It errs narrow with few rows or groups.

    Parameters
    ----------
    n_resamples : int, default=1999
        From 100 to 1,000,000. They are drawn in batches, so memory does not grow with it.
    random_state : int, default=0
        The seed of the resamples.

    Notes
    -----
    The ends are quantiles of the resampled means [1]_.

    References
    ----------
    .. [1] Efron, "Bootstrap methods: another look at the jackknife", Annals of Statistics 7
       (1979).
    """

    name = "bootstrap"

    def __init__(self, n_resamples: int = 1999, random_state: int = 0) -> None:
        self.n_resamples = n_resamples
        self.random_state = random_state

    def check(self) -> None:
        check_count(self.n_resamples, "n_resamples", 100, 1_000_000)
        check_count(self.random_state, "random_state", 0)

    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        deviations, shares = sample.deviations(), sample.shares()

        def shift(units: Ints, axis: int) -> Floats:
            ratio: Floats = deviations[units].sum(axis=axis) / shares[units].sum(axis=axis)
            return ratio

        low, high = stats.bootstrap(
            (np.arange(len(shares)),),
            shift,
            n_resamples=self.n_resamples,
            batch=max(1, _VALUES_AT_ONCE // len(shares)),
            confidence_level=confidence_level,
            method="percentile",
            rng=np.random.default_rng(self.random_state),
        ).confidence_interval
        return sample.mean + low, sample.mean + high


class HAC(IntervalMethod):
    """A t interval with the Newey-West standard error, for rows in time order.

    It describes the period that was tested, and can't allow for drift after it.
    The standard error is never below that of independent rows.

    Parameters
    ----------
    max_lag : int or None, default=None
        The greatest distance at which losses are taken to be related. None chooses
        it from the lag-1 correlation (Andrews 1991), up to a quarter of the rows.

    Notes
    -----
    The autocovariances are summed with Bartlett's weights [1]_, over a window that is
    chosen as for an autoregression of order 1 [2]_.

    References
    ----------
    .. [1] Newey and West, "A simple, positive semi-definite, heteroskedasticity and
       autocorrelation consistent covariance matrix", Econometrica 55 (1987).
    .. [2] Andrews, "Heteroskedasticity and autocorrelation consistent covariance matrix
       estimation", Econometrica 59 (1991).
    """

    name = "hac"
    is_for_time_order = True

    def __init__(self, max_lag: int | None = None) -> None:
        self.max_lag = max_lag

    def check(self) -> None:
        if self.max_lag is not None:
            check_count(self.max_lag, "max_lag", 0)

    def standard_error(self, sample: LossSample) -> float:
        deviations = sample.deviations()
        window = self._window(deviations)
        # Bartlett's weights on the autocovariances equal the squared moving sums.
        sums = np.cumsum(np.pad(deviations, (window, window - 1)))
        moving = sums[window:] - sums[:-window]
        return max(math.sqrt(moving @ moving / window), sample.standard_error)

    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        # 3n / 2b is the equivalent degrees of freedom of Bartlett's window of width b.
        freedom = 1.5 * len(sample.values) / self._window(sample.deviations())
        quantile = t_quantile(confidence_level, min(freedom, sample.degrees_of_freedom))
        arm = quantile * self.standard_error(sample)
        return sample.mean - arm, sample.mean + arm

    def _window(self, deviations: Floats) -> int:
        n = len(deviations)
        if self.max_lag is not None:
            return min(self.max_lag + 1, n)
        rho = float(deviations[1:] @ deviations[:-1] / (deviations @ deviations or 1))
        # Andrews (1991) for Bartlett's kernel and an autoregression of order 1, and the usual rule.
        andrews = 1.1447 * (4 * rho**2 / (1 - rho**2) ** 2 * n) ** (1 / 3)
        rule_of_thumb = 4 * (n / 100) ** (2 / 9)
        return 1 + int(min(max(andrews, rule_of_thumb), n / 4))
