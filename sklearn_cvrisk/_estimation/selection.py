"""The optimism of a model that was chosen on the rows that test it.

This is the bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018).
"""

from dataclasses import dataclass

import numpy as np

from .._data.sample import LossSample
from .._support.types import Bounds, Floats

# Resamples cost time in proportion to the rows, and a large sample has little optimism to find.
_RESAMPLES, _RESAMPLES_IF_LARGE, _LARGE = 500, 200, 2000
# Limits on one batch of resamples, which bear on memory and on no figure.
_VALUES_AT_ONCE, _RESAMPLES_AT_ONCE = 2**21, 64
# Risks that differ by less than this share of their size are tied.
_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class Selection:
    """What a bootstrap that repeats the choice among candidates found.

    `risks` has, for each resample, the risk of its choice on the rows that it left out. The
    resamples depend only on the number of rows or groups, so two models' risks can be paired.
    `rivals_factor` is the halves' factor, pooled over the choice and its close rivals.
    """

    optimism: float
    risks: Floats
    rivals_factor: float = 0.0

    @classmethod
    def among(
        cls, means: Floats, sample: LossSample, best: int, run_errors: Floats | None = None
    ) -> "Selection":
        """Return the bootstrap of choosing `best`, given the arguments of `out_of_bag_risks`."""
        chosen, fixed = out_of_bag_risks(means, sample, best, run_errors)
        # The same resamples score the best candidate, whose known risk cancels their noise.
        return cls(max(0.0, float((chosen - fixed).mean())), chosen)

    def minus(self, other: "Selection") -> "Selection":
        """Return the bootstrap of the difference between two choices."""
        count = min(len(self.risks), len(other.risks))
        return Selection(self.optimism - other.optimism, self.risks[:count] - other.risks[:count])

    def deviations(self, confidence_level: float) -> Bounds:
        """Return the ends of the percentile interval of the risks, less their mean."""
        tail = (1 - confidence_level) / 2
        low, high = np.quantile(self.risks - self.risks.mean(), [tail, 1 - tail])
        return float(low), float(high)


def out_of_bag_risks(
    means: Floats, sample: LossSample, best: int, run_errors: Floats | None = None
) -> tuple[Floats, Floats]:
    """Resample rows or groups, choose a candidate on them, and score it on the rest.

    `means` has a row for each candidate, holding each tested row's mean loss. Return each
    resample's score of the candidate that it chose, and that of candidate `best`.

    A mean of runs may also win by the luck of its seeds, whose standard error is in `run_errors`.
    Noise of that size is added for the choice and subtracted for the score, which makes the two
    independent if the luck is normal.
    """
    # parts[c, i]: what row or group i adds to the risk of candidate c.
    if sample.weights is None:
        parts = means / means.shape[1]
    else:
        parts = means * sample.weights / sample.weights.sum()
    if sample.groups is not None:
        parts = np.array([np.bincount(sample.groups, row) for row in parts], dtype=float)

    shares, n, rng = sample.shares(), sample.n_units, np.random.default_rng(0)
    rounding = _ROUNDING * np.abs(parts[best]).sum()
    n_resamples = _RESAMPLES if n <= _LARGE else _RESAMPLES_IF_LARGE
    batch = max(1, min(_VALUES_AT_ONCE // n, _RESAMPLES_AT_ONCE))
    luck = np.zeros((n_resamples, len(means)))
    if run_errors is not None:
        luck = np.random.default_rng(1).normal(0, run_errors, luck.shape)
    chosen: list[float] = []
    fixed: list[float] = []
    for start in range(0, n_resamples, batch):
        # How often each resample of this batch drew each row or group.
        counts = np.empty((min(batch, n_resamples - start), n))
        for resample in counts:
            resample[:] = np.bincount(rng.integers(n, size=n), minlength=n)
        noises = luck[start : start + batch]
        risks = counts @ parts.T + noises
        # Error counts often tie. The first then wins, whichever way the processor's sums fell.
        is_least = risks <= risks.min(axis=1, keepdims=True) + rounding
        for resample, noise, winner in zip(counts, noises, is_least.argmax(axis=1), strict=True):
            left_out = (resample == 0).astype(float)
            if weight := left_out @ shares:
                chosen.append(left_out @ parts[winner] / weight - noise[winner])
                fixed.append(left_out @ parts[best] / weight - noise[best])
    return np.array(chosen), np.array(fixed)
