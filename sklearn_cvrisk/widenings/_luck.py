"""The luck of the refit: one fit of an unstable model is better than another on all rows at once.

No variance over rows can show that. The folds then differ by more than their rows explain.
"""

import math

import numpy as np
from scipy import special

from .._core.evidence import FoldLosses
from .._core.sample import LossSample

# With fewer rows, groups or trials in a fold, its mean is too far from normal for a test.
_FEWEST_A_FOLD = 100


def luck_of_refit(sample: LossSample, main: FoldLosses, chance: float | None = None) -> float:
    """Return what that luck adds, in units of the holdout's variance.

    With `chance`, return only what lies beyond a spread that the rows alone would pass that often.
    """
    error, total = sample.standard_error, float(main.weights.sum())
    if not error or np.count_nonzero(main.weights) < 2:
        return 0.0
    shares = main.weights.ravel() / total
    # With K equal folds, `part` is 1 / K, and `seen` is the variance of their means over K.
    part = float(shares @ shares)
    n_passes = total / float(len(sample.values) if sample.weights is None else sample.weights.sum())
    explained = 1 / n_passes
    if chance is not None:
        count = min(sample.degrees_of_freedom + 1, sample.trials or math.inf)
        if round(count * n_passes * part) < _FEWEST_A_FOLD:
            return 0.0
        freedom = max(1 / part - 1, 1)
        explained *= float(special.chdtri(freedom, chance)) / freedom
    deviations = shares * (main.means.ravel() - main.mean) / error
    seen = float(deviations @ deviations) / max(1 - part, math.ulp(1))
    # The refit is one more such fit, set against the mean of the others.
    return max(0.0, seen - explained) / part * (1 + part)
