"""Groups that nobody declared, and whether neighbouring rows or their losses are alike.

Every threshold here is a heuristic, unless its comment derives it. docs/methods.md states the rules
under "Groups that nobody declared", and docs/diagnostics.md says how often they speak.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import fft, stats
from scipy.spatial import KDTree

from .._data.features import Features, as_numbers, evenly_spaced
from .._data.splits import Splits, is_backtest
from .._data.targets import Targets
from .._records.context import Diagnostic
from .._support.types import Array, Floats, Ints, Rows
from .copies import (
    LEAST_SHARE,
    MOST_ROWS,
    distances_from,
    errors,
    find_copies,
    is_clearly_worse,
    row_hashes,
)

# A user's splits may test this share of their rows with a relative in training. Beyond it, copies
# are refused and neighbours are warned of.
_MOST_LEAKED = 0.2
_INDEPENDENT = "If the rows are independent, say so with groups=np.arange(len(y))."

# The table is cut into this many stretches of adjacent rows, each of at least so many rows.
_STRETCHES = 40
_SHORTEST_STRETCH = 4
# A smaller table passes every check of its order.
_FEWEST_ROWS = 50
# The least z statistic that shows autocorrelation. Chance exceeds it once in 2,000 times.
_LEAST_Z = 3.3

# These bound the work: the columns that are read, those that place the ends of the stretches, the
# rows that are predicted from their nearest, and the rows of a first look at a table.
_MOST_COLUMNS = 200
_MOST_CUTTING_COLUMNS = 32
_MOST_QUERIES = 1_000
_FIRST_LOOK = 100

# Neighbours leak if leaving them out multiplies the nearest row's error by more than this,
_LEAST_ERROR_RATIO = 1.5
# and raises it by so many standard errors. Runs of nearly equal rows are evidence of their own, and
# there may be only a dozen, so they need fewer.
_LEAST_T, _LEAST_T_WITH_SUBJECTS = 4, 2.5
# A row is not predicted if more than this share of its class is adjacent to it.
_MOST_OF_CLASS = 1 / 3
# The noise that breaks ties between equally near rows, in standard deviations.
_JITTER = 1e-4
# A tree finds the nearest row quickly if it is within so many standard deviations. That is under
# the 2 or more that part a dummy's values, so the search never crosses one. It changes no answer.
_TREE_RADIUS = 1.0
# Squared distances are sums of terms near 1, so rounding may swap two that are this close.
_NEAR_TIE = 1e-12

# A sort into fewer runs leaves each of them in several stretches, and can't mislead the test.
_MANY_RUNS = 10
# A sort key steps one way more than this many times as often as the other way.
_KEY_STEP_RATIO = 30
# The same for y, in a table that was sorted by it piece by piece.
_Y_STEP_RATIO = 10
# A sort must leave no more than this share of the rows in one run.
_LONGEST_RUN = 0.95
# In a counter, over this share of the steps lie within this relative distance of their median.
_EVEN_SHARE, _EVEN_TOLERANCE = 0.75, 0.1
# A series drifts if its fourth differences at a long lag are this many times those at lag 1.
_LEAST_DRIFT_RATIO = 1.25

# Adjacent rows' distance, over that of any two rows: within a subject, and between subjects.
_CLOSE, _APART = 0.25, 0.5
# With subjects, over this share of adjacent pairs are close, and the pairs that are apart are at
# least so many times those that are neither.
_LEAST_CLOSE_SHARE, _APART_PER_UNCLEAR = 0.4, 2

# The rows' order is reported if it makes the standard error over this many times as large.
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


@dataclass(frozen=True, kw_only=True, eq=False)
class Related:
    """Rows that belong together.

    `groups` numbers them by first appearance, as declared groups are, and `share` is that of
    the rows that are not alone in theirs. `copies` numbers only the copies, if there are any.
    """

    groups: Ints
    kind: Literal["copies", "neighbours"]
    share: float
    copies: Ints | None = None

    @property
    def sentence(self) -> str:
        """What was found and done, for a summary."""
        if self.kind == "copies":
            return (
                f"{self.share:.0%} of the rows have an exact copy in X, so copies were kept in "
                "the same fold and counted as one group."
            )
        return (
            "Adjacent rows are so alike that they give each other away, so "
            f"{self.groups.max() + 1} stretches of the table were kept whole, as groups. Pass "
            "groups= for repeated measures, or time= to test a forecast of later rows."
        )


def infer_groups(X: Rows, targets: Targets, seed: int) -> Related | None:
    """Return the rows that must stay together, unless the user has declared groups."""
    if targets.groups is not None:
        return None
    features, (outcome, is_class) = Features(X), _outcome(targets)
    copies = find_copies(features, outcome, is_class)
    stretches = find_neighbours(features, outcome, is_class, seed)
    if stretches is not None:
        if copies is not None:  # a copy joins the stretch of its original
            stretches = stretches[np.unique(copies, return_index=True)[1]][copies]
        groups = np.unique(stretches, return_inverse=True)[1]
        return Related(groups=groups, kind="neighbours", share=1.0, copies=copies)
    if copies is None:
        return None
    share = float(np.mean(np.bincount(copies)[copies] > 1))
    return Related(groups=copies, kind="copies", share=share, copies=copies)


def is_merely_sorted(X: Rows, targets: Targets) -> bool:
    """Return whether the rows' order is a sort, by y or by columns that are no date or counter."""
    return is_sorted(Features(X), _outcome(targets)[0])


def y_is_autocorrelated(targets: Targets) -> bool:
    """Return whether y shows that neighbours are related. The losses show that only faintly."""
    y, is_class = _outcome(targets)
    is_serial = len(y) >= _FEWEST_ROWS and _is_serially_correlated(y[_windows(len(y))], is_class)
    return is_serial and order_effect(y) is not None


def check_related(related: Related | None, main: Sequence[Splits]) -> list[Diagnostic]:
    """Refuse a user's splits that part many copies, and warn if they part fewer, or neighbours."""
    if related is None or is_backtest(main):
        return []
    if related.copies is not None and (share := _leaked_share(related.copies, main)) >= LEAST_SHARE:
        cause = (
            f"With this cv, {share:.0%} of the tested rows have an exact copy among the training "
            "rows, so the model is tested on rows that it has seen."
        )
        remedy = (
            "Pass a number of folds as cv, which keeps copies together, or drop the copies. "
            "To oversample, do it inside the model, as imbalanced-learn's Pipeline does."
        )
        if share > _MOST_LEAKED:
            raise ValueError(f"{cause} {remedy} {_INDEPENDENT}")
    elif related.kind == "neighbours" and (share := _leaked_share(None, main)) > _MOST_LEAKED:
        cause = (
            f"Adjacent rows are so alike that they give each other away, and cv tests {share:.0%} "
            "of its rows with a neighbour in training. The figures hold for rows that lie among "
            "these, and are too optimistic for new subjects or later times."
        )
        remedy = "Pass a number of folds as cv, with groups= or time= if you have them."
    else:
        return []
    remedy = f"{remedy} {_INDEPENDENT}"
    return [Diagnostic(code="related_rows", cause=cause, remedy=remedy, numbers={"share": share})]


def _outcome(targets: Targets) -> tuple[Floats, bool]:
    """Return y as one column of numbers, and whether they stand for classes."""
    if targets.codes is not None:
        return targets.codes.astype(float), True
    y = targets.y
    y = y[y.dtype.names[-1]] if y.dtype.names else y
    return as_numbers(y if y.ndim == 1 else y[:, 0]), False


def _leaked_share(copies: Ints | None, main: Sequence[Splits]) -> float:
    """Return the share of tests whose row has a copy in training; for None, an adjacent row."""
    leaked = []
    for splits in main:
        if splits.is_partition:  # in one pass, since it may leave out one row at a time
            for blocks in splits.blocks.astype(np.intp):
                if copies is not None:
                    cells = np.unique(copies * splits.n_blocks + blocks) // splits.n_blocks
                    leaked.append(np.bincount(cells)[copies] > 1)
                else:
                    apart = blocks[1:] != blocks[:-1]
                    leaked.append(np.r_[apart, False] | np.r_[False, apart])
            continue
        for train, test in (split.indices() for split in splits.each()):
            if copies is not None:
                leaked.append(np.isin(copies[test], copies[train]))
            else:
                leaked.append(np.isin(test - 1, train) | np.isin(test + 1, train))
    return float(np.concatenate(leaked).mean())


# Find adjacent rows that give away each other's y. A sorted table also has similar rows side by
# side, though they are independent. So the order counts only if no sort explains it, and if
# predicting from the nearest row gains much by it.


def find_neighbours(features: Features, outcome: Floats, is_class: bool, seed: int) -> Ints | None:
    """Return each row's stretch of the table, if a model could gain from its neighbours."""
    if features.n_rows < _FEWEST_ROWS or not features.n_columns:
        return None
    rows = _windows(features.n_rows)
    y = outcome[rows]
    if not _is_serially_correlated(y, is_class):
        return None
    columns = features.most_filled(rows, _MOST_COLUMNS)
    ranks = _ranks(values := features.numbers(rows, columns))
    is_correlated = _autocorrelation(ranks) > _LEAST_Z / math.sqrt(len(rows))
    if not is_correlated.any():
        return None
    is_key, starts, has_clock = _sort_keys(features, columns, values, y)
    has_subjects = _has_subjects(ranks[:, ~is_key])
    used = is_correlated & ~is_key if has_subjects else is_correlated
    if not used.any():
        return None
    if not has_subjects:
        if len(starts) >= _MANY_RUNS:
            return None  # a sort explains the order
        if not (is_class or _drifts(y)):
            return None  # y is a smooth curve with independent noise
        if not (has_clock or _drifts(ranks[:, used])):
            return None  # so are the features, and none tells the time
    stretches = _stretches(features, columns[used][:_MOST_CUTTING_COLUMNS], has_subjects)
    y = y if is_class else _ranks(y)
    leaks = _neighbours_leak(ranks, used, y, is_class, stretches[rows], has_subjects, seed)
    return stretches if leaks else None


def _neighbours_leak(
    ranks: Floats,
    used: Array,
    y: Floats,
    is_class: bool,
    stretches: Ints,
    has_subjects: bool,
    seed: int,
) -> bool:
    """Return whether the nearest row predicts y clearly worse once adjacent rows are left out."""
    predicted, nearest, nearest_elsewhere = _nearest_rows(ranks, used, y, is_class, stretches, seed)
    return is_clearly_worse(
        errors(y[predicted], y[nearest_elsewhere], is_class),
        errors(y[predicted], y[nearest], is_class),
        units=stretches[predicted],
        least_ratio=_LEAST_ERROR_RATIO,
        least_t=_LEAST_T_WITH_SUBJECTS if has_subjects else _LEAST_T,
    )


def is_sorted(features: Features, outcome: Floats) -> bool:
    """Return whether the order is a sort, by y or by columns that are no date or counter."""
    if not features.n_columns:
        return False
    rows, few = _windows(features.n_rows), evenly_spaced(features.n_rows, _FIRST_LOOK)
    columns = features.most_filled(few, _MOST_COLUMNS)
    # A table that was sorted by y in many pieces still steps one way nearly always.
    steps = np.diff(outcome[rows])
    fewer, more = sorted([int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))])
    is_by_y = more > _Y_STEP_RATIO * (fewer + 1)
    # A few rows show that most tables are not sorted.
    starts = _lexicographic_keys(np.c_[features.numbers(few, columns), outcome[few]])[1]
    if not (is_by_y or _divides(starts, len(few))):
        return False
    _, starts, has_clock = _sort_keys(
        features, columns, features.numbers(rows, columns), outcome[rows]
    )
    return _divides(starts, len(rows)) or (is_by_y and not has_clock)


def _divides(starts: Ints, n_rows: int) -> bool:
    """Return whether runs do more than cut off a few rows, as a rare value may by chance."""
    lengths = np.diff(starts, prepend=0, append=n_rows)
    return bool(lengths.max() <= _LONGEST_RUN * n_rows)


def _windows(n_rows: int) -> Ints:
    """Return all rows, or of a large table a run of adjacent ones from each stretch."""
    if n_rows <= MOST_ROWS:
        return np.arange(n_rows)
    return (evenly_spaced(n_rows, _STRETCHES)[:, None] + np.arange(MOST_ROWS // _STRETCHES)).ravel()


def _is_serially_correlated(y: Floats, is_class: bool) -> bool:
    """Return whether adjacent rows have more similar y than others. A shuffled table stops here."""
    if is_class:
        shares = np.bincount(y.astype(np.intp)) / len(y)
        # How often adjacent classes agree in a random order, and n times the variance of that
        # share. It is the runs test, with any number of classes.
        chance = shares @ shares
        variance = chance + chance**2 - 2 * (shares**3).sum()
        excess = np.mean(y[1:] == y[:-1]) - chance
        return bool(excess > _LEAST_Z * math.sqrt(max(variance, 0) / len(y)))
    ordered = np.sort(y)
    # A hundred levels are as good as ranks here, and quicker to find.
    levels = ordered[evenly_spaced(len(y), 100)].searchsorted(y).astype(float)
    return bool(_autocorrelation(levels) > _LEAST_Z / math.sqrt(len(y)))


def _ranks(values: Floats) -> Floats:
    """Return each column's ranks as shares, with missing values first."""
    if values.ndim > 1:
        return np.array([_ranks(column) for column in values.T]).T
    levels = _levels(values)
    counts = np.bincount(levels)
    mean_ranks = counts.cumsum() - (counts - 1) / 2  # equal values share the mean of their ranks
    return np.asarray((mean_ranks / len(values)).take(levels))


def _levels(values: Floats) -> Ints:
    """Return small whole numbers that are in the order of the values, with missing ones first."""
    # Dummies, counts and the numbers of labels are that already, and need no sort.
    if values.min() >= 0 and values.max() < len(values):
        whole = values.astype(np.intp)
        if (whole == values).all():
            return whole
    return np.unique(np.where(np.isnan(values), -np.inf, values), return_inverse=True)[1]


def _autocorrelation(ranks: Floats) -> Array:
    """Return each column's autocorrelation at lag 1, which is 0 for a constant."""
    centred = ranks - ranks.mean(axis=0)
    squares = (centred**2).sum(axis=0)
    lagged_products = (centred[1:] * centred[:-1]).sum(axis=0)
    return np.asarray(lagged_products / np.maximum(squares, 1e-12))


def _drifts(values: Floats) -> bool:
    """Return whether values drift as a random walk does, unlike a smooth curve with noise."""
    long_lag = max(4, len(values) // (4 * _STRETCHES))  # a fourth difference then spans a stretch
    near, distant = (np.abs(fourth_differences(values, lag)).mean() for lag in (1, long_lag))
    rounding = 1e-9 * np.ptp(values)
    return bool(distant > _LEAST_DRIFT_RATIO * near + rounding)


def _sort_keys(
    features: Features, columns: Ints, values: Floats, y: Floats
) -> tuple[Array, Ints, bool]:
    """Return the columns that the rows are sorted by, and the rows where they, or y, change.

    There are none if the order is that of a date or a counter, which the last value says.
    """
    is_key, starts = _lexicographic_keys(np.c_[values, y])
    in_time = (
        features.is_date(columns[key]) or _is_counter(values[:, key])
        for key in np.flatnonzero(is_key[:-1])
    )
    is_by_y = False
    if is_key[-1] and np.count_nonzero(np.diff(y)) >= _MANY_RUNS:
        [is_by_y], _ = _lexicographic_keys(y[:, None])  # by y alone, and not within other keys
    if not is_by_y and any(in_time):
        return np.zeros(len(columns), dtype=bool), starts[:0], True
    return is_key[:-1], starts, False


def _lexicographic_keys(values: Floats) -> tuple[Array, Ints]:
    """Return the keys of a sort by one column after another, and the rows where one changes.

    A key goes one way wherever the earlier keys stay the same, nearly always. So do the
    columns of a category that was encoded one-hot, one after another.
    """
    ups, downs = values[1:] > values[:-1], values[1:] < values[:-1]
    n_ups, n_downs = ups.sum(axis=0), downs.sum(axis=0)
    is_key, is_start = np.zeros(values.shape[1], dtype=bool), np.zeros(len(ups), dtype=bool)
    while True:
        goes_one_way = np.maximum(n_ups, n_downs) > _KEY_STEP_RATIO * np.minimum(n_ups, n_downs)
        found = goes_one_way & ~is_key
        if not found.any():
            break
        is_key |= found
        changes = (ups[:, found] | downs[:, found]).any(axis=1) & ~is_start
        is_start |= changes
        n_ups, n_downs = n_ups - ups[changes].sum(axis=0), n_downs - downs[changes].sum(axis=0)
    return is_key, np.flatnonzero(is_start) + 1


def _is_counter(values: Floats) -> bool:
    """Return whether a column moves in even steps, at an even pace."""
    steps = np.diff(values[np.isfinite(values)])
    moves = np.flatnonzero(steps)
    if len(moves) < _MANY_RUNS:
        return False
    return _is_nearly_constant(steps[moves]) and _is_nearly_constant(np.diff(moves))


def _is_nearly_constant(values: Array) -> bool:
    is_typical = np.isclose(values, np.median(values), rtol=_EVEN_TOLERANCE, atol=0)
    return bool(is_typical.mean() > _EVEN_SHARE)


def _jumps(ranks: Floats) -> Floats:
    """Return the distances between adjacent rows."""
    return np.asarray(np.abs(np.diff(ranks, axis=0)).sum(axis=1))


def _mean_distance(ranks: Floats) -> float:
    """Return the mean distance between any two rows."""
    n_rows = len(ranks)
    # Gini's mean difference, from the sorted values.
    apart = (2 * np.arange(n_rows) - n_rows + 1) @ np.sort(ranks, axis=0) * 2 / n_rows**2
    return float(apart.sum())


def _has_subjects(ranks: Floats) -> bool:
    """Return whether the rows come in many runs of nearly equal ones, with jumps between."""
    if np.count_nonzero(np.ptp(ranks, axis=0)) < 2:
        return False
    jumps, apart = _jumps(ranks), _mean_distance(ranks)
    n_close = np.count_nonzero(jumps < _CLOSE * apart)
    n_apart = np.count_nonzero(jumps > _APART * apart)
    n_unclear = len(jumps) - n_close - n_apart
    has_runs = n_close > _LEAST_CLOSE_SHARE * len(jumps)
    has_many_jumps = n_apart >= _MANY_RUNS
    are_distinct = n_apart >= _APART_PER_UNCLEAR * n_unclear
    return bool(has_runs and has_many_jumps and are_distinct)


def _stretches(features: Features, columns: Ints, has_subjects: bool) -> Ints:
    """Cut the table into stretches, each at the largest jump near its end, to spare subjects."""
    n_rows = features.n_rows
    rows, jumps, apart = np.arange(n_rows), np.zeros(n_rows - 1), 0.0
    for column in columns:
        ranks = _ranks(features.numbers(rows, column[None]))
        jumps += _jumps(ranks)
        if has_subjects:
            apart += _mean_distance(ranks)
    ends = evenly_spaced(n_rows, min(_STRETCHES, n_rows // _SHORTEST_STRETCH))[1:]
    reach = math.ceil(ends[0] / 2)
    offsets = np.array(sorted(range(-reach + 1, reach + 1), key=abs))
    cuts = ends + offsets[jumps[ends[:, None] + offsets - 1].round(9).argmax(axis=1)]
    if has_subjects:  # one may be longer than a stretch
        cuts = cuts[jumps[cuts - 1] > _APART * apart]
    return np.unique(cuts).searchsorted(rows, "right")


def _nearest_rows(
    ranks: Floats, used: Array, y: Floats, is_class: bool, stretches: Ints, seed: int
) -> Ints:
    """Return three lines: some rows, the nearest to each, and the nearest that is not adjacent."""
    n_rows = len(y)
    points = ranks[:, used] / ranks[:, used].std(axis=0)
    # Among rows that are equally near, the choice must not follow their order.
    points += _JITTER * np.random.default_rng(seed).standard_normal(points.shape)
    # Equal rows that are not copies are natural ties, from which a model may learn.
    kinds = row_hashes(ranks, np.arange(ranks.shape[1]))

    # Adjacent to a row are its own stretch, and all rows within reach.
    rows, reach = evenly_spaced(n_rows, _MOST_QUERIES), max(_SHORTEST_STRETCH, n_rows // _STRETCHES)
    starts = np.minimum(stretches.searchsorted(stretches[rows]), rows - reach).clip(0)
    ends = np.maximum(stretches.searchsorted(stretches[rows], "right"), rows + reach + 1)
    if is_class:
        # Leaving out much of a class would cost accuracy, whether its rows are related or not.
        is_counted = _share_of_class(y, rows, starts, ends.clip(max=n_rows)) <= _MOST_OF_CLASS
        rows, starts, ends = rows[is_counted], starts[is_counted], ends[is_counted]

    nearest, is_clear = _nearest_by_tree(points, rows)
    is_equal = kinds[nearest] == kinds[rows]
    is_adjacent = (starts <= nearest) & (nearest < ends)
    unsettled = np.flatnonzero(~is_clear | is_equal | is_adjacent)

    # The rest are compared with every row.
    elsewhere, lines = nearest.copy(), distances_from(points[rows[unsettled]], points)
    for at, distances in zip(unsettled, lines, strict=True):
        distances[kinds == kinds[rows[at]]] = np.inf
        nearest[at] = distances.argmin()
        distances[starts[at] : ends[at]] = np.inf
        elsewhere[at] = distances.argmin()
    return np.array([rows, nearest, elsewhere])


def _nearest_by_tree(points: Floats, rows: Ints) -> tuple[Ints, Array]:
    """Return the nearest other point to each of some, and whether it is clearly that."""
    tree = KDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)
    # The three are the point itself, the nearest and the runner-up.
    distances, found = tree.query(points[rows], k=3, distance_upper_bound=_TREE_RADIUS)
    _, nearest, runner_up = np.minimum(distances, _TREE_RADIUS).T ** 2
    is_clear = runner_up - nearest > _NEAR_TIE
    return np.where(is_clear, found[:, 1], rows), is_clear


def _share_of_class(y: Floats, rows: Ints, starts: Ints, ends: Ints) -> Floats:
    """Return, for each of some rows, the share of its class that lies from its start to its end."""
    codes, n_rows = y.astype(np.intp), len(y)
    # Number the rows by class and then by position, so that each such range is a run of numbers.
    numbered, own = np.sort(codes * n_rows + np.arange(n_rows)), codes[rows] * n_rows
    counts = numbered.searchsorted(own + ends) - numbered.searchsorted(own + starts)
    return np.asarray(counts / np.bincount(codes)[codes[rows]])


def order_effect(values: Array, *, may_be_sorted: bool = True) -> float | None:
    """Return how many times too small the standard error of independent rows is, if clearly so.

    It compares the spread of overlapping batch means (Meketon and Schmeiser 1984) with what
    independent rows would give. A sort spreads them too, but leaves the standard error right, so a
    smooth trend or a few steps don't count.
    """
    n_rows, centred = len(values), values - values.mean()
    if n_rows < _FEWEST_ROWS or not (scale := np.abs(centred).max()):
        return None
    centred, found = centred / scale, []
    variance, sizes = centred.var(), _sizes(max(4, 2 * n_rows // _BATCHES))
    for size, sums in zip(sizes, _batch_sums(centred, sizes), strict=True):
        ratio = math.sqrt(np.mean(sums**2) / (size * variance))
        # For independent rows, its logarithm has a deviation of sqrt(size / 3n).
        by_chance = math.exp(_LEAST_Z * math.sqrt(size / (3 * n_rows)))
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


def is_in_order(values: Array) -> bool:
    """Return whether numbers, or their first column, only rise or only fall. Constants don't."""
    if values.dtype.kind not in "biuf":
        return False
    values = values if values.ndim == 1 else values[:, 0]
    return bool((values[1:] > values[:-1]).any() != (values[1:] < values[:-1]).any())
