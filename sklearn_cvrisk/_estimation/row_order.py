"""How much the order of related rows adds to the standard error of their mean.

Every threshold here is a heuristic, unless its comment derives it.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft, stats

from .._support.types import Array

# A smaller table passes every check of its order.
FEWEST_ROWS = 50
# The least z statistic that shows autocorrelation. Chance exceeds it once in 2,000 times.
LEAST_Z = 3.3

# The rows' order counts if it makes the standard error over this many times as large.
_LEAST_ORDER_EFFECT = 1.4
# The number of batches that sets the batch sizes, and of the frequencies that are examined.
_BATCHES = 40
# Batch means fluctuate if their excess over noise is this share of the rows' standard deviation,
# and the log of their standard deviation exceeds the noise's by so many times sqrt(size / n).
_LEAST_FLUCTUATION, _FLUCTUATION_Z = 0.07, 2.5
# The share of the differences that is kept, and their mean square if all are standard normal.
_KEPT = 0.8
_KEPT_SQUARE = float(stats.chi2.cdf(stats.chi2.ppf(_KEPT, 1), 3)) / _KEPT

# A trend puts its power in this many of the lowest frequencies.
_TREND_FREQUENCIES = 10
# For independent rows, the mean power of the other 30 is chi-squared over 30. This is that
# distribution's 99th percentile.
_CHANCE_POWER = 1.7
# In a flat spectrum, the trend's frequencies have under this many times the others' mean power.
_MOST_TREND_RATIO = 4
# An excess is slight if all the frequencies examined hold under this share of the variance.
_SLIGHT_SHARE = 0.25


def order_effect(values: Array, *, may_be_sorted: bool = True) -> float | None:
    """Return how many times too small the standard error of independent rows is, if clearly so.

    It compares the spread of overlapping batch means (Meketon and Schmeiser 1984) with what
    independent rows would give. A sort spreads them too, but leaves the standard error right, so a
    smooth trend or a few steps don't count.
    """
    n_rows, centred = len(values), values - values.mean()
    if n_rows < FEWEST_ROWS or not (scale := np.abs(centred).max()):
        return None
    centred, found = centred / scale, []
    variance, sizes = centred.var(), _sizes(max(4, 2 * n_rows // _BATCHES))
    for size, sums in zip(sizes, _batch_sums(centred, sizes), strict=True):
        ratio = math.sqrt(np.mean(sums**2) / (size * variance))
        # For independent rows, its logarithm has a deviation of sqrt(size / 3n).
        by_chance = math.exp(LEAST_Z * math.sqrt(size / (3 * n_rows)))
        if ratio > max(_LEAST_ORDER_EFFECT, by_chance):
            found.append(ratio)
    if not found:
        return None
    if not may_be_sorted:
        return max(found)
    ranks = stats.rankdata(values)
    is_no_sort = _batch_means_fluctuate(ranks) or _has_flat_spectrum(ranks)
    return max(found) if is_no_sort else None


def fourth_differences(values: Array, lag: int) -> Array:
    """Return what is left of a series without any smooth curve, at the scale of its noise."""
    for _ in range(4):
        values = values[lag:] - values[:-lag]
    return values / math.sqrt(70)  # the sum of the squares of 1, 4, 6, 4 and 1


def _sizes(largest: int) -> list[int]:
    """Return batch sizes that halve, down to 2 or 3."""
    return [largest >> halvings for halvings in range(largest.bit_length() - 1)]


def _batch_sums(values: Array, sizes: Sequence[int]) -> Iterator[Array]:
    """Yield, for each size, the sum of every run of so many values."""
    totals = np.concatenate([[0], values.cumsum()])
    for size in sizes:
        yield totals[size:] - totals[:-size]


def _batch_means_fluctuate(ranks: Array) -> bool:
    """Return whether batch means stray from any smooth curve, beyond the noise of their rows."""
    n_rows, noise = len(ranks), np.mean(fourth_differences(ranks, 1) ** 2)
    sizes = _sizes(max(3, n_rows // _BATCHES))
    for size, sums in zip(sizes, _batch_sums(ranks, sizes), strict=True):
        squares = fourth_differences(sums / size, size) ** 2
        # The largest are left out: they may be the steps of a sort by a category.
        n_kept = int(_KEPT * len(squares))
        variance = np.partition(squares, n_kept)[:n_kept].mean() / _KEPT_SQUARE
        from_noise = noise / size
        by_chance = math.exp(2 * _FLUCTUATION_Z * math.sqrt(size / n_rows))  # 2, for a variance
        is_clear = variance > from_noise * by_chance
        is_large = variance - from_noise > _LEAST_FLUCTUATION**2 * ranks.var()
        if is_clear and is_large:
            return True
    return False


def _has_flat_spectrum(ranks: Array) -> bool:
    """Return whether a slight excess of variance is spread over many low frequencies.

    Large groups that differ a little give that. A trend puts its excess in the lowest few.
    """
    # Independent rows have a mean power of 1 at each frequency, and all of them add up to n.
    power = fft.dct(ranks, norm="ortho")[1 : _BATCHES + 1] ** 2 / ranks.var()
    trend_power = power[:_TREND_FREQUENCIES].mean()
    other_power = power[_TREND_FREQUENCIES:].mean()
    has_excess = other_power > _CHANCE_POWER
    is_flat = trend_power < _MOST_TREND_RATIO * other_power
    is_slight = power.sum() < _SLIGHT_SHARE * len(ranks)
    return bool(has_excess and is_flat and is_slight)
