"""How much choosing the best candidate flatters its risk."""

from dataclasses import replace

import numpy as np

from .._core.interval import Interval, confine
from .._core.sample import LossSample
from .._core.types import Floats
from .estimates import Estimate

_VALUES_AT_ONCE = 2**21


def corrected(raw: Estimate, means: Floats, sample: LossSample, top: int) -> Estimate:
    """Move the winner's intervals by its optimism, and let them hold the bootstrap's.

    `sample` is the winner's; `means` and `top` are as for `out_of_bag_risks`.
    """
    chosen, fixed = out_of_bag_risks(means, sample, top)
    # The same resamples score the top candidate, whose known risk cancels their noise.
    optimism = max(0.0, float((chosen - fixed).mean()))
    value = min(raw.value + optimism, sample.bounds[1])
    tail = (1 - raw.interval.confidence_level) / 2
    low, high = np.clip(
        value + np.quantile(chosen - chosen.mean(), [tail, 1 - tail]), *sample.bounds
    )

    def moved(interval: Interval, *holding: float) -> Interval:
        interval = replace(interval, low=interval.low + optimism, high=interval.high + optimism)
        return confine(interval, holding=(min(holding), max(holding)), within=sample.bounds)

    # What was measured is kept, and why nothing was. A plain factor is in the interval's name.
    found = raw.widening
    has_more = found is not None and (found.allowance is not None or found.note is not None)
    return replace(
        raw,
        value=value,
        interval=moved(raw.interval, value),
        widened_interval=moved(raw.widened_interval, low, value, high),
        widening=found if has_more else None,
    )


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
