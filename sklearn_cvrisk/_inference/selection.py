"""How much choosing the best candidate flatters its risk."""

from dataclasses import dataclass, replace

import numpy as np

from .._core.interval import Interval, confine
from .._core.sample import LossSample
from .._core.types import Bounds, Floats

_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Selection:
    """What a bootstrap that repeats the choice among candidates found.

    `risks` has, for each resample, the risk of its choice on the rows that it left out. The
    resamples depend only on the number of rows or groups, so two models' risks can be paired.
    """

    optimism: float
    risks: Floats

    @classmethod
    def among(cls, means: Floats, sample: LossSample, top: int) -> "Selection":
        """Return the bootstrap of choosing `top`; the arguments are those of `out_of_bag_risks`."""
        chosen, fixed = out_of_bag_risks(means, sample, top)
        # The same resamples score the top candidate, whose known risk cancels their noise.
        return cls(max(0.0, float((chosen - fixed).mean())), chosen)

    def minus(self, other: "Selection") -> "Selection":
        """Return the bootstrap of the difference between two choices."""
        count = min(len(self.risks), len(other.risks))
        return Selection(self.optimism - other.optimism, self.risks[:count] - other.risks[:count])

    def correct(
        self, value: float, plain: Interval, widened: Interval, bounds: Bounds
    ) -> tuple[float, Interval, Interval]:
        """Move an estimate and its intervals by the optimism; the wider holds the bootstrap's."""
        value = float(np.clip(value + self.optimism, *bounds))
        tail = (1 - plain.confidence_level) / 2
        arms = np.quantile(self.risks - self.risks.mean(), [tail, 1 - tail])

        def moved(interval: Interval, *holding: float) -> Interval:
            low, high = (end + self.optimism for end in interval)
            interval = replace(interval, low=low, high=high)
            return confine(interval, holding=(min(holding), max(holding)), within=bounds)

        return value, moved(plain, value), moved(widened, value, *np.clip(value + arms, *bounds))


def out_of_bag_risks(means: Floats, sample: LossSample, top: int) -> tuple[Floats, Floats]:
    """Resample rows or groups, choose on them, and score on the rest (Tsamardinos et al. 2018).

    `means` has a row for each candidate, holding each tested row's mean loss. Return each
    resample's score of the candidate that it chose, and that of candidate `top`.
    """
    shares = sample.shares()
    totals = means if sample.weights is None else means * sample.weights
    totals = totals / (means.shape[1] if sample.weights is None else sample.weights.sum())
    if sample.groups is not None:
        totals = np.array([np.bincount(sample.groups, row) for row in totals], dtype=float)
    n_units, rng = len(shares), np.random.default_rng(0)
    n_resamples = 500 if n_units <= 2000 else 200
    step = max(1, min(_VALUES_AT_ONCE // n_units, 64))
    chosen: list[float] = []
    fixed: list[float] = []
    for start in range(0, n_resamples, step):
        counts = np.empty((min(step, n_resamples - start), n_units))
        for row in counts:
            row[:] = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
        for row, winner in zip(counts, (counts @ totals.T).argmin(axis=1), strict=True):
            left_out = (row == 0).astype(float)
            if weight := left_out @ shares:
                chosen.append(left_out @ totals[winner] / weight)
                fixed.append(left_out @ totals[top] / weight)
    return np.array(chosen), np.array(fixed)
