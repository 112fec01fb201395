"""The interval for rows in time order."""

import math

import numpy as np

from .._core.checks import check_count
from .._core.formulas import t_quantile
from .._core.sample import LossSample
from .._core.types import Floats
from ._base import IntervalMethod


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
        andrews = 1.1447 * (4 * rho**2 / (1 - rho**2) ** 2 * n) ** (1 / 3)
        rule_of_thumb = 4 * (n / 100) ** (2 / 9)
        return 1 + int(min(max(andrews, rule_of_thumb), n / 4))
