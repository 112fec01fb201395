"""The bootstrap interval."""

import numpy as np
from scipy import stats

from .._core.checks import check_count
from .._core.sample import LossSample
from .._core.types import Floats, Ints
from ._base import IntervalMethod

_VALUES_AT_ONCE = 2**20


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
