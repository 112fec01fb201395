"""Notice that neighbouring rows are alike."""

import math

import numpy as np
from scipy import stats

from .types import Array, Ints

_LEAST_CORRELATION = 0.1
_LEAST_Z = 3.3
_ROWS = 5_000


def middle(n_rows: int) -> slice:
    """Return the rows that are looked at: enough to tell, at a cost that does not grow."""
    start = max(0, (n_rows - _ROWS) // 2)
    return slice(start, start + _ROWS)


def serial_correlation(values: Array, blocks: Ints | None = None) -> float | None:
    """Return the rank correlation of nearby values, if it is both clear and large enough.

    Differences in level between `blocks` are left out of it.
    """
    some = middle(len(values))
    ranks = stats.rankdata(values[some])
    ranks -= ranks.mean()
    if blocks is not None:
        own = blocks[some]
        ranks -= np.bincount(own, ranks)[own] / np.bincount(own)[own]
    if not ranks.any():
        return None
    # One lag shows a short memory; ten show a weak but long one, as within large groups.
    for n_lags in (1, 10):
        products = np.concatenate([ranks[lag:] * ranks[:-lag] for lag in range(1, n_lags + 1)])
        # Less the largest product: with rare errors, one close pair comes about by chance.
        total = float((products.sum() - products.max()) / (ranks @ ranks))
        if total > max(_LEAST_CORRELATION, _LEAST_Z * math.sqrt(n_lags / len(ranks))):
            return total / n_lags
    return None
