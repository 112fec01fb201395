"""Notice that neighbouring rows are alike."""

import math

import numpy as np
from scipy import stats

from .splits import Layout
from .types import Array

_LEAST_CORRELATION = 0.1
_LEAST_Z = 3.3
_ROWS = 5_000


def middle(n_rows: int) -> slice:
    """Return the rows that are looked at: enough to tell, at a cost that does not grow."""
    start = max(0, (n_rows - _ROWS) // 2)
    return slice(start, start + _ROWS)


def serial_correlation(
    values: Array, layout: Layout | None = None, *, within_folds: bool = False
) -> float | None:
    """Return the rank correlation of nearby values, if it is both clear and large enough.

    There is one value for each tested row of `layout`. If they are measured `within_folds`,
    a difference in level between folds is left out.
    """
    some = middle(len(values))
    ranks = stats.rankdata(values[some])
    found = _correlation(ranks)
    if layout is None or layout.folds is None or not (found or within_folds):
        return found
    folds = layout.folds
    if layout.repeats is not None:
        folds = folds[np.cumsum(layout.repeats) - layout.repeats]
    folds = folds[some]
    inside = _correlation(ranks - np.bincount(folds, ranks)[folds] / np.bincount(folds)[folds])
    if within_folds:
        return inside
    # Where most values are tied, the least difference between the folds' models orders the ranks.
    return found if inside or layout.is_shuffled or _correlation(values[some]) else None


def _correlation(values: Array) -> float | None:
    centred = values - values.mean()
    if not centred.any():
        return None
    centred /= np.abs(centred).max()
    # One lag shows a short memory; ten show a weak but long one, as within large groups.
    for n_lags in (1, 10):
        products = np.concatenate([centred[lag:] * centred[:-lag] for lag in range(1, n_lags + 1)])
        # Less the largest product: with rare errors, one close pair comes about by chance.
        total = float((products.sum() - products.max()) / (centred @ centred))
        if total > max(_LEAST_CORRELATION, _LEAST_Z * math.sqrt(n_lags / len(centred))):
            return total / n_lags
    return None
