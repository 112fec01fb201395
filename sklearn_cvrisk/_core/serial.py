"""Notice that the order of the rows changes a standard error. The thresholds are heuristics."""

import math

import numpy as np
from scipy import fft, stats

from .types import Array

_LEAST_RATIO = 1.4
_FEWEST_ROWS = 50
_BATCHES = 40
_LEAST_WOBBLE = 0.07
_LEAST_Z = 3.3
# The share of the differences that is kept, and their mean square if all are standard normal.
_KEPT = 0.8
_KEPT_SQUARE = float(stats.chi2.cdf(stats.chi2.ppf(_KEPT, 1), 3)) / _KEPT


def order_effect(values: Array) -> float | None:
    """Return how many times too small the standard error of independent rows is, if clearly so.

    It compares the spread of batch means with what independent rows would give. A sort spreads
    them too, but leaves the standard error right, so a smooth trend or a few steps don't count.
    """
    n_rows, centred = len(values), values - values.mean()
    if n_rows < _FEWEST_ROWS or not (scale := np.abs(centred).max()):
        return None
    centred, found = centred / scale, []
    for size in _sizes(max(4, 2 * n_rows // _BATCHES)):
        ratio = math.sqrt(np.mean(_batch_sums(centred, size) ** 2) / (size * centred.var()))
        # For independent rows, its logarithm has a deviation of sqrt(size / 3n).
        if ratio > max(_LEAST_RATIO, math.exp(_LEAST_Z * math.sqrt(size / (3 * n_rows)))):
            found.append(ratio)
    if not found:
        return None
    ranks = stats.rankdata(values)
    return max(found) if _wobbles(ranks) or _is_even(ranks) else None


def fourth_differences(values: Array, lag: int) -> Array:
    """Return what is left of a series without any smooth curve, at the scale of its noise."""
    for _ in range(4):
        values = values[lag:] - values[:-lag]
    return values / math.sqrt(70)  # the sum of the squares of 1, 4, 6, 4 and 1


def _sizes(largest: int) -> list[int]:
    """Return batch sizes that halve, down to 2 or 3."""
    return [largest >> halvings for halvings in range(largest.bit_length() - 1)]


def _batch_sums(values: Array, size: int) -> Array:
    """Return the sum of every run of so many values."""
    totals = np.concatenate([[0], values.cumsum()])
    return np.asarray(totals[size:] - totals[:-size])


def _wobbles(ranks: Array) -> bool:
    """Return whether batch means stray from any smooth curve, beyond the noise of their rows."""
    n_rows, noise = len(ranks), np.mean(fourth_differences(ranks, 1) ** 2)
    for size in _sizes(max(3, n_rows // _BATCHES)):
        squares = fourth_differences(_batch_sums(ranks, size) / size, size) ** 2
        # The largest are left out: they may be the steps of a sort by a category.
        n_kept = int(_KEPT * len(squares))
        variance = np.partition(squares, n_kept)[:n_kept].mean() / _KEPT_SQUARE
        is_clear = variance > noise / size * math.exp(2 * 2.5 * math.sqrt(size / n_rows))
        if is_clear and variance - noise / size > _LEAST_WOBBLE**2 * ranks.var():
            return True
    return False


def _is_even(ranks: Array) -> bool:
    """Return whether a slight excess of variance is spread over many slow waves.

    Large groups that differ a little give that. A trend puts its excess in the slowest few.
    """
    power = fft.dct(ranks, norm="ortho")[1 : _BATCHES + 1] ** 2 / ranks.var()
    slowest, others = power[: _BATCHES // 4].mean(), power[_BATCHES // 4 :].mean()
    # For independent rows the others' mean is chi-squared over 30, under 1.7 in 99 of 100.
    return bool(others > 1.7 and slowest < 4 * others and power.sum() < len(ranks) / 4)


def is_in_order(values: Array) -> bool:
    """Return whether numbers, or their first column, only rise or only fall. Constants don't."""
    if values.dtype.kind not in "biuf":
        return False
    values = values if values.ndim == 1 else values[:, 0]
    return bool((values[1:] > values[:-1]).any() != (values[1:] < values[:-1]).any())
