"""Groups that nobody declared, and whether neighbouring rows or their losses are alike."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import fft, stats
from scipy.spatial import KDTree

from .._data.features import Features, as_numbers, evenly_spaced
from .._data.splits import Splits, is_backtest
from .._data.targets import Targets
from .._records.context import Diagnostic
from .._support.types import Array, Floats, Ints
from .copies import (
    LEAST_SHARE,
    MOST_ROWS,
    distances_from,
    errors,
    find_copies,
    is_clearly_worse,
    row_hashes,
)

_MOST_LEAKED = 0.2
_INDEPENDENT = "If the rows are independent, say so with groups=np.arange(len(y))."

_STRETCHES = 40
_FEWEST_ROWS = 50
_MOST_COLUMNS = 200
_MOST_QUERIES = 1_000
_LEAST_Z = 3.3
# A tree finds the nearest row quickly if it is within so many standard deviations. That is under
# the 2 or more that part a dummy's values, so the search never crosses one. It changes no answer.
_TREE_RADIUS = 1.0
# Squared distances are sums of terms near 1, so rounding may swap two that are this close.
_NEAR_TIE = 1e-12
# A sort into fewer parts leaves each of them in several stretches, and can't mislead the test.
_MANY_PARTS = 10
# Adjacent rows' distance, over that of any two rows: within a subject, and between subjects.
_CLOSE, _APART = 0.25, 0.5

_LEAST_RATIO = 1.4
_BATCHES = 40
_LEAST_WOBBLE = 0.07
# The share of the differences that is kept, and their mean square if all are standard normal.
_KEPT = 0.8
_KEPT_SQUARE = float(stats.chi2.cdf(stats.chi2.ppf(_KEPT, 1), 3)) / _KEPT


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


def infer_groups(X: Any, targets: Targets, seed: int) -> Related | None:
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


def is_merely_sorted(X: Any, targets: Targets) -> bool:
    """Return whether the rows' order is a sort, by y or by columns that are no date or counter."""
    return is_sorted(Features(X), _outcome(targets)[0])


def y_is_autocorrelated(targets: Targets) -> bool:
    """Return whether y shows that neighbours are related. The losses show that only faintly."""
    y, is_class = _outcome(targets)
    is_serial = len(y) >= _FEWEST_ROWS and _is_serial(y[_windows(len(y))], is_class)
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


# Find adjacent rows that give away each other's y. The thresholds are heuristics. A sorted table
# also has similar rows side by side, though they are independent. So the order counts only if no
# sort explains it, and if predicting from the nearest row gains much by it.


def find_neighbours(features: Features, outcome: Floats, is_class: bool, seed: int) -> Ints | None:
    """Return each row's stretch of the table, if a model could gain from its neighbours."""
    if features.n_rows < _FEWEST_ROWS or not features.n_columns:
        return None
    rows = _windows(features.n_rows)
    y = outcome[rows]
    if not _is_serial(y, is_class):
        return None
    columns = features.most_filled(rows, _MOST_COLUMNS)
    ranks = _ranks(values := features.numbers(rows, columns))
    is_alike = _likeness(ranks) > _LEAST_Z / math.sqrt(len(rows))
    if not is_alike.any():
        return None
    is_key, starts, has_clock = _sort_keys(features, columns, values, y)
    has_subjects = _has_subjects(ranks[:, ~is_key])
    used = is_alike & ~is_key if has_subjects else is_alike
    if not used.any():
        return None
    if not has_subjects and (
        len(starts) >= _MANY_PARTS
        or not (is_class or _is_rough(y))
        or not (has_clock or _is_rough(ranks[:, used]))
    ):
        return None
    stretches = _stretches(features, columns[used][:32], has_subjects)
    y = y if is_class else _ranks(y)
    counted, anywhere, elsewhere = _nearest_rows(ranks, used, y, is_class, stretches[rows], seed)
    without, with_ = (errors(y[counted], y[each], is_class) for each in (elsewhere, anywhere))
    # Runs of nearly equal rows are evidence of their own, and there may be only a dozen.
    least_t = 2.5 if has_subjects else 4
    leaks = is_clearly_worse(without, with_, stretches[rows][counted], 1.5, least_t)
    return stretches if leaks else None


def is_sorted(features: Features, outcome: Floats) -> bool:
    """Return whether the order is a sort, by y or by columns that are no date or counter."""
    if not features.n_columns:
        return False
    rows, few = _windows(features.n_rows), evenly_spaced(features.n_rows, 100)
    columns = features.most_filled(few, _MOST_COLUMNS)
    # A table that was sorted by y in many pieces still steps one way nearly always.
    steps = np.diff(outcome[rows])
    fewer, more = sorted([int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))])
    is_by_y = more > _MANY_PARTS * (fewer + 1)
    # A few rows show that most tables are not sorted.
    starts = _parts(np.c_[features.numbers(few, columns), outcome[few]])[1]
    if not (is_by_y or _divides(starts, len(few))):
        return False
    _, starts, has_clock = _sort_keys(
        features, columns, features.numbers(rows, columns), outcome[rows]
    )
    return _divides(starts, len(rows)) or (is_by_y and not has_clock)


def _divides(starts: Ints, n_rows: int) -> bool:
    """Return whether parts do more than cut off a few rows, as a rare value may by chance."""
    return bool(np.diff(starts, prepend=0, append=n_rows).max() <= 0.95 * n_rows)


def _windows(n_rows: int) -> Ints:
    """Return all rows, or of a large table a run of adjacent ones from each stretch."""
    if n_rows <= MOST_ROWS:
        return np.arange(n_rows)
    return (evenly_spaced(n_rows, _STRETCHES)[:, None] + np.arange(MOST_ROWS // _STRETCHES)).ravel()


def _is_serial(y: Floats, is_class: bool) -> bool:
    """Return whether adjacent rows have more similar y than others. A shuffled table stops here."""
    if is_class:
        shares = np.bincount(y.astype(np.intp)) / len(y)
        chance = shares @ shares
        variance = chance + chance**2 - 2 * (shares**3).sum()
        excess = np.mean(y[1:] == y[:-1]) - chance
        return bool(excess > _LEAST_Z * math.sqrt(max(variance, 0) / len(y)))
    ordered = np.sort(y)
    # A hundred levels are as good as ranks here, and quicker to find.
    levels = ordered[evenly_spaced(len(y), 100)].searchsorted(y).astype(float)
    return bool(_likeness(levels) > _LEAST_Z / math.sqrt(len(y)))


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


def _likeness(ranks: Floats) -> Array:
    """Return each column's correlation between adjacent rows."""
    centred = ranks - ranks.mean(axis=0)
    squares = (centred**2).sum(axis=0)
    return np.asarray((centred[1:] * centred[:-1]).sum(axis=0) / np.maximum(squares, 1e-12))


def _is_rough(values: Floats) -> bool:
    """Return whether values wander, and are not just a smooth curve with independent noise."""
    far = max(4, len(values) // (4 * _STRETCHES))
    near, distant = (np.abs(fourth_differences(values, lag)).mean() for lag in (1, far))
    return bool(distant > 1.25 * near + 1e-9 * np.ptp(values))


def _sort_keys(
    features: Features, columns: Ints, values: Floats, y: Floats
) -> tuple[Array, Ints, bool]:
    """Return the columns that the rows are sorted by, and the rows where they, or y, change.

    There are none if the order is that of a date or a counter, which the last value says.
    """
    is_key, starts = _parts(np.c_[values, y])
    in_time = (
        features.is_date(columns[key]) or _is_counter(values[:, key])
        for key in np.flatnonzero(is_key[:-1])
    )
    is_by_y = (
        is_key[-1] and np.count_nonzero(np.diff(y)) >= _MANY_PARTS and _parts(y[:, None])[0][0]
    )
    if not is_by_y and any(in_time):
        return np.zeros(len(columns), dtype=bool), starts[:0], True
    return is_key[:-1], starts, False


def _parts(values: Floats) -> tuple[Array, Ints]:
    """Return the keys of a sort by one column after another, and the rows where one changes.

    A key goes one way wherever the earlier keys stay the same, nearly always. So do the
    columns of a category that was encoded one-hot, one after another.
    """
    ups, downs = values[1:] > values[:-1], values[1:] < values[:-1]
    n_ups, n_downs = ups.sum(axis=0), downs.sum(axis=0)
    is_key, is_start = np.zeros(values.shape[1], dtype=bool), np.zeros(len(ups), dtype=bool)
    while (found := ~is_key & (np.maximum(n_ups, n_downs) > 30 * np.minimum(n_ups, n_downs))).any():
        is_key |= found
        changes = (ups[:, found] | downs[:, found]).any(axis=1) & ~is_start
        is_start |= changes
        n_ups, n_downs = n_ups - ups[changes].sum(axis=0), n_downs - downs[changes].sum(axis=0)
    return is_key, np.flatnonzero(is_start) + 1


def _is_counter(values: Floats) -> bool:
    """Return whether a column moves in even steps, at an even pace."""
    steps = np.diff(values[np.isfinite(values)])
    moves = np.flatnonzero(steps)
    return len(moves) >= _MANY_PARTS and all(
        np.isclose(each, np.median(each), rtol=0.1, atol=0).mean() > 0.75
        for each in (steps[moves], np.diff(moves))
    )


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
    n_close, n_apart = (
        np.count_nonzero(each) for each in (jumps < _CLOSE * apart, jumps > _APART * apart)
    )
    n_between = len(jumps) - n_close - n_apart
    return bool(n_close > 0.4 * len(jumps) and n_apart >= _MANY_PARTS and n_apart >= 2 * n_between)


def _stretches(features: Features, columns: Ints, has_subjects: bool) -> Ints:
    """Cut the table into stretches, each at the largest jump near its end, to spare subjects."""
    n_rows = features.n_rows
    rows, jumps, apart = np.arange(n_rows), np.zeros(n_rows - 1), 0.0
    for column in columns:
        ranks = _ranks(features.numbers(rows, column[None]))
        jumps += _jumps(ranks)
        if has_subjects:
            apart += _mean_distance(ranks)
    ends = evenly_spaced(n_rows, min(_STRETCHES, n_rows // 4))[1:]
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
    points += 1e-4 * np.random.default_rng(seed).standard_normal(points.shape)
    # Equal rows that are not copies are natural ties, from which a model may learn.
    kinds = row_hashes(ranks, np.arange(ranks.shape[1]))

    # Adjacent to a row are its own stretch, and all rows within reach.
    rows, reach = evenly_spaced(n_rows, _MOST_QUERIES), max(4, n_rows // _STRETCHES)
    starts = np.minimum(stretches.searchsorted(stretches[rows]), rows - reach).clip(0)
    ends = np.maximum(stretches.searchsorted(stretches[rows], "right"), rows + reach + 1)
    if is_class:
        # Leaving out much of a class would cost accuracy, whether its rows are related or not.
        is_counted = _share_of_class(y, rows, starts, ends.clip(max=n_rows)) <= 1 / 3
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
    # Number the rows by class and then by position, so that each such part is a run of numbers.
    numbered, own = np.sort(codes * n_rows + np.arange(n_rows)), codes[rows] * n_rows
    counts = numbered.searchsorted(own + ends) - numbered.searchsorted(own + starts)
    return np.asarray(counts / np.bincount(codes)[codes[rows]])


def order_effect(values: Array, *, may_be_sorted: bool = True) -> float | None:
    """Return how many times too small the standard error of independent rows is, if clearly so.

    It compares the spread of batch means with what independent rows would give. A sort spreads
    them too, but leaves the standard error right, so a smooth trend or a few steps don't count.
    """
    n_rows, centred = len(values), values - values.mean()
    if n_rows < _FEWEST_ROWS or not (scale := np.abs(centred).max()):
        return None
    centred, found = centred / scale, []
    variance, sizes = centred.var(), _sizes(max(4, 2 * n_rows // _BATCHES))
    for size, sums in zip(sizes, _batch_sums(centred, sizes), strict=True):
        ratio = math.sqrt(np.mean(sums**2) / (size * variance))
        # For independent rows, its logarithm has a deviation of sqrt(size / 3n).
        if ratio > max(_LEAST_RATIO, math.exp(_LEAST_Z * math.sqrt(size / (3 * n_rows)))):
            found.append(ratio)
    if not found:
        return None
    ranks = stats.rankdata(values)
    return max(found) if not may_be_sorted or _wobbles(ranks) or _is_even(ranks) else None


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


def _wobbles(ranks: Array) -> bool:
    """Return whether batch means stray from any smooth curve, beyond the noise of their rows."""
    n_rows, noise = len(ranks), np.mean(fourth_differences(ranks, 1) ** 2)
    sizes = _sizes(max(3, n_rows // _BATCHES))
    for size, sums in zip(sizes, _batch_sums(ranks, sizes), strict=True):
        squares = fourth_differences(sums / size, size) ** 2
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
