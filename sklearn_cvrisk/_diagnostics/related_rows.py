"""Rows that belong together though nobody said so: copies, and neighbours. And mere sorts.

Both checks read only X and y, and decide on at most 8,000 rows. Every threshold is a heuristic,
unless its comment derives it. docs/diagnostics.md says how often they speak.

Copies are equal rows of `X`, in 2% or more of the rows or of one class, among at least 20 distinct
rows. Divide the columns in two, in up to eight ways, and multiply the shares of distinct pairs that
match on each part: the repeats must be 20 times what the largest product predicts. Rows that met by
chance at one setting, such as the powers of an age, pass that test too. So the repeats must also
share their y, or nine in ten must be there equally often, or their y must be clearly closer or
further apart than that of their nearest other rows. If many rows differ in one column only, just
the last counts.

Neighbours are looked for next. A table of under 50 rows, or whose adjacent y are no more alike than
others, passes at once. So does one that is sorted by y or by columns that are no date or counter,
unless its rows come in runs of nearly equal ones; and one whose y is a smooth curve with noise. A
row number counts as a clock only if y drifts as a random walk does. Otherwise up to 1,000 rows are
predicted from their nearest row, with and without the adjacent ones. The neighbours leak if leaving
them out raises the error by half and by four standard errors (2.5 with such runs).
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from .._data.features import Features, as_numbers, evenly_spaced
from .._data.splits import Splits, is_backtest
from .._data.targets import Targets
from .._estimation.row_order import FEWEST_ROWS, LEAST_Z, fourth_differences, order_effect
from .._records.context import Diagnostic
from .._support.types import Array, Floats, Ints
from .copies import (
    LEAST_SHARE,
    MOST_ROWS,
    distances_from,
    errors,
    find_copies,
    is_clearly_worse,
    largest_share,
    row_hashes,
)

# A user's splits may test this share of their rows with a relative in training. Beyond it, copies
# are refused and neighbours are warned of.
_MOST_LEAKED = 0.2
INDEPENDENT = "If the rows are independent, say so with groups=np.arange(len(y))."
# With fewer rows, or fewer outside y's commonest value, an order by y may be chance.
_FEWEST_SORTED, _FEWEST_UNCOMMON = 20, 5

# The test of neighbours cuts the table into this many stretches, each of at least so many rows.
_STRETCHES = 40
_SHORTEST_STRETCH = 4

# These bound the work: the columns that are read, the rows that are predicted from their nearest,
# and the rows of a first look at a table.
_MOST_COLUMNS = 200
_MOST_QUERIES = 1_000
_FIRST_LOOK = 100
# A large table's test of neighbours starts on one part in so many of each stretch. It ends there if
# leaving them out multiplies the error by less than this.
_TRIAL_PARTS, _LEAST_TRIAL_RATIO = 5, 1.15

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
# Twice the lag multiplies them by 1.4 in a random walk, 2.8 in a sum of one, and up to 16 in a
# smooth curve. Above this, it is taken for a curve.
_MOST_DRIFT_GROWTH = 3.2

# Adjacent rows' distance, over that of any two rows: within a subject, and between subjects.
_CLOSE, _APART = 0.25, 0.5
# With subjects, over this share of adjacent pairs are close, and the pairs that are apart are at
# least so many times those that are neither.
_LEAST_CLOSE_SHARE, _APART_PER_UNCLEAR = 0.4, 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Related:
    """What X and y show of rows that belong together.

    `copies` gives each row a number that its copies share, by first appearance as declared groups
    have it. `has_neighbours` says that adjacent rows give away each other's y.
    """

    copies: Ints | None = None
    has_neighbours: bool = False


def find_related(features: Features, targets: Targets, seed: int) -> Related:
    """Return what is found of related rows: nothing, if the user has declared groups or time."""
    if targets.groups is not None or targets.time is not None:
        return Related()
    outcome, is_class = _outcome(targets)
    return Related(
        copies=find_copies(features, outcome, is_class),
        has_neighbours=has_neighbours(features, outcome, is_class, seed),
    )


def refuse_neighbours(related: Related, targets: Targets) -> None:
    """Ask what the user means, where random folds would part neighbours. Only they can know."""
    if not related.has_neighbours:
        return
    choices = [
        "New subjects, if each patient, firm or site has several rows: pass groups=, with the "
        "subject of each row.",
        "Later times, if the rows are a series: pass time=, with the date or number of each row.",
    ]
    is_by_y = is_sorted_by_y(targets)
    if not is_by_y or targets.codes is not None:
        splitter = "StratifiedKFold" if is_by_y else "KFold"
        choices.append(
            "Another part of the table, if you have no such column: use unshuffled folds, "
            f"cv={splitter}(10), from sklearn.model_selection."
        )
    choices.append(
        "More rows that lie among these, or the rows are independent and merely sorted: pass "
        "groups=np.arange(len(y))."
    )
    raise ValueError(
        "Adjacent rows of X are so alike that they give away each other's y. Shuffled folds would "
        "test the model on rows whose neighbours it has seen, which may make it look far better "
        "than it is. Say what the model will have to predict:\n- " + "\n- ".join(choices)
    )


def copies_kept_together(copies: Ints) -> Diagnostic:
    """Return the note that the library has made groups of copies."""
    sizes = np.bincount(copies)
    share = float(np.mean(sizes[copies] > 1))
    return Diagnostic(
        code="related_rows",
        cause=f"{100 * share:.3g}% of the rows have an exact copy in X, so copies were kept in the "
        "same fold and counted as one group.",
        remedy="The figures are about rows that the model has not seen. Drop copies that are a "
        f"mistake, and oversample only inside the model. {INDEPENDENT}",
        numbers={"share": share, "n_groups": len(sizes)},
    )


def is_merely_sorted(features: Features, targets: Targets) -> bool:
    """Return whether the rows' order is a sort, by y or by columns that are no date or counter."""
    return is_sorted_by_y(targets) or is_sorted(features, _outcome(targets)[0])


def is_sorted_by_y(targets: Targets) -> bool:
    """Return whether y only rises or only falls, or has each class in one run."""
    y, is_class = _outcome(targets)
    if not is_class:
        return is_in_order(y)
    n_runs = np.count_nonzero(y[1:] != y[:-1]) + 1
    return bool(1 < n_runs == np.count_nonzero(np.bincount(y.astype(np.intp))))


def check_sorted_folds(targets: Targets, main: Sequence[Splits]) -> None:
    """Refuse folds that are each one run of rows, where the rows are sorted by y."""
    is_declared = targets.groups is not None or targets.time is not None
    if is_declared or targets.is_clustered or not main or not is_sorted_by_y(targets):
        return
    counts = np.unique(_outcome(targets)[0], return_counts=True)[1]
    if len(targets) < _FEWEST_SORTED or len(targets) - counts.max() < _FEWEST_UNCOMMON:
        return
    if is_backtest(main) or not all(map(_tests_runs, main)):
        return
    splitter = "KFold" if targets.codes is None else "StratifiedKFold"
    raise ValueError(
        "The rows are sorted by y, and each fold is a block of adjacent rows. So each model is "
        "tested on other values of y than it was trained on, and would look far worse than it is. "
        f"Shuffle the folds, as cv={splitter}(5, shuffle=True, random_state=0) does. If the blocks "
        "are meant, as periods or sites, pass time= or groups=."
    )


def _tests_runs(splits: Splits) -> bool:
    """Return whether each fold is a run of adjacent rows, and not just one row."""
    rows, folds = np.asarray(splits.layout.rows), np.asarray(splits.layout.folds)
    steps = np.diff(rows)[folds[1:] == folds[:-1]]
    return bool(steps.size and (steps == 1).all())


def y_is_autocorrelated(targets: Targets) -> bool:
    """Return whether y shows that neighbours are related. The losses show that only faintly."""
    y, is_class = _outcome(targets)
    is_serial = len(y) >= FEWEST_ROWS and _is_serially_correlated(y[_windows(len(y))], is_class)
    return is_serial and order_effect(y) is not None


def check_related(related: Related, targets: Targets, main: Sequence[Splits]) -> list[Diagnostic]:
    """Refuse a user's splits that part many copies, and warn if they part fewer, or neighbours."""
    if (related.copies is None and not related.has_neighbours) or is_backtest(main):
        return []
    share = 0.0
    if related.copies is not None:
        rows, is_leaked = _leaked_tests(related.copies, main)
        share = largest_share(is_leaked, None if targets.codes is None else targets.codes[rows])
    if share >= LEAST_SHARE:
        which = "the tested rows" if share == is_leaked.mean() else "one class's tested rows"
        cause = (
            f"With this cv, {share:.0%} of {which} have an exact copy among the training rows, so "
            "the model is tested on rows that it has seen."
        )
        keep = "a number of folds as cv, which keeps copies together"
        if related.has_neighbours:  # a number would be refused
            keep = "groups= that keep copies together, with a number of folds as cv"
        remedy = (
            f"Pass {keep}, or drop the copies. "
            "To oversample, do it inside the model, as imbalanced-learn's Pipeline does."
        )
        if share > _MOST_LEAKED:
            raise ValueError(f"{cause} {remedy} {INDEPENDENT}")
    elif related.has_neighbours and (share := _leaked_tests(None, main)[1].mean()) > _MOST_LEAKED:
        cause = (
            f"Adjacent rows are so alike that they give each other away, and cv tests {share:.0%} "
            "of its rows with a neighbour in training. The figures hold for rows that lie among "
            "these, and are too optimistic for new subjects or later times."
        )
        remedy = "Pass groups= or time=, with a number of folds as cv; or don't shuffle the folds."
    else:
        return []
    remedy, numbers = f"{remedy} {INDEPENDENT}", {"share": float(share)}
    return [Diagnostic(code="related_rows", cause=cause, remedy=remedy, numbers=numbers)]


def _outcome(targets: Targets) -> tuple[Floats, bool]:
    """Return y as one column of numbers, and whether they stand for classes."""
    if targets.codes is not None:
        return targets.codes.astype(float), True
    y = targets.y
    y = y[y.dtype.names[-1]] if y.dtype.names else y
    return as_numbers(y if y.ndim == 1 else y[:, 0]), False


def _leaked_tests(copies: Ints | None, main: Sequence[Splits]) -> tuple[Ints, Array]:
    """Return the row of each test, and whether a copy trains for it; for None, an adjacent row."""
    rows: list[Ints] = []
    leaked = []
    for splits in main:
        if splits.is_partition:  # in one pass, since it may leave out one row at a time
            for blocks in splits.blocks.astype(np.intp):
                rows.append(np.arange(len(blocks)))
                if copies is not None:
                    cells = np.unique(copies * splits.n_blocks + blocks) // splits.n_blocks
                    leaked.append(np.bincount(cells)[copies] > 1)
                else:
                    apart = blocks[1:] != blocks[:-1]
                    leaked.append(np.r_[apart, False] | np.r_[False, apart])
            continue
        for train, test in (split.indices() for split in splits.each()):
            rows.append(test)
            if copies is not None:
                leaked.append(np.isin(copies[test], copies[train]))
            else:
                leaked.append(np.isin(test - 1, train) | np.isin(test + 1, train))
    return np.concatenate(rows), np.concatenate(leaked)


# Find adjacent rows that give away each other's y. A sorted table also has similar rows side by
# side, though they are independent. So the order counts only if no sort explains it, and if
# predicting from the nearest row gains much by it.


def has_neighbours(features: Features, outcome: Floats, is_class: bool, seed: int) -> bool:
    """Return whether a model could gain from seeing the rows next to a tested one."""
    if features.n_rows < FEWEST_ROWS or not features.n_columns:
        return False
    rows = _windows(features.n_rows)
    y = outcome[rows]
    if not _is_serially_correlated(y, is_class):
        return False
    columns = features.most_filled(rows, _MOST_COLUMNS)
    ranks = _ranks(values := features.numbers(rows, columns))
    is_correlated = _is_correlated(ranks)
    if not is_correlated.any():
        return False
    order = _read_order(features, columns, values, y)
    has_subjects = _has_subjects(ranks[:, ~order.is_key & ~order.is_row_number])
    used = is_correlated & ~order.is_key & ~order.is_row_number if has_subjects else is_correlated
    if not used.any():
        return False
    if not has_subjects:
        if len(order.starts) >= _MANY_RUNS:
            return False  # a sort explains the order
        if not (is_class or _drifts(y)):
            return False  # y is a smooth curve with independent noise
        # A row number alone is no evidence. It serves as a clock only for a y that drifts.
        has_clock = order.has_clock or (order.is_row_number.any() and not is_class)
        if not (has_clock or _drifts(ranks[:, used])):
            return False  # the features are such a curve too, and none tells the time
    stretches = _stretches(ranks[:, used], has_subjects)
    y = y if is_class else _ranks(y)
    if len(rows) == MOST_ROWS and not _may_leak(ranks, used, y, is_class, stretches, seed):
        return False
    return _neighbours_leak(ranks, used, y, is_class, stretches, has_subjects, seed)


def _may_leak(
    ranks: Floats, used: Array, y: Floats, is_class: bool, stretches: Ints, seed: int
) -> bool:
    """Return False if the start of each stretch shows that its neighbours are of no help."""
    length = len(y) // _STRETCHES
    some = np.flatnonzero(np.arange(len(y)) % length < length // _TRIAL_PARTS)
    ranks, y, n_queries = ranks[some], y[some], _MOST_QUERIES // _TRIAL_PARTS
    if not np.ptp(ranks[:, used], axis=0).all():
        return True  # these rows lack a rare value, and can't speak for the rest
    predicted, *nearest = _nearest_rows(ranks, used, y, is_class, stretches[some], seed, n_queries)
    with_them, without = (errors(y[predicted], y[each], is_class).sum() for each in nearest)
    return bool(without >= _LEAST_TRIAL_RATIO * with_them)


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
    order = _read_order(features, columns, features.numbers(rows, columns), outcome[rows])
    return _divides(order.starts, len(rows)) or (is_by_y and not order.has_clock)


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
        return bool(excess > LEAST_Z * math.sqrt(max(variance, 0) / len(y)))
    ordered = np.sort(y)
    # A hundred levels are as good as ranks here, and quicker to find.
    levels = ordered[evenly_spaced(len(y), 100)].searchsorted(y).astype(float)
    return bool(_autocorrelation(levels) > LEAST_Z / math.sqrt(len(y)))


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


def _is_correlated(ranks: Floats) -> Array:
    """Return whether each column is clearly autocorrelated."""
    return _autocorrelation(ranks) > LEAST_Z / math.sqrt(len(ranks))


def _drifts(values: Floats) -> bool:
    """Return whether values drift as a random walk does, unlike a smooth curve with noise.

    The fourth differences of noise are the same at every lag. Those of a walk rise slowly with the
    lag, and those of a curve steeply, from the lag at which it stands out of the noise.
    """

    @functools.cache
    def roughness(lag: int) -> float:
        return float(np.abs(fourth_differences(values, lag)).mean())

    if len(values) < FEWEST_ROWS:
        return False
    long_lag = max(4, len(values) // (4 * _STRETCHES))  # a fourth difference then spans a stretch
    rounding = 1e-9 * np.ptp(values)
    least = _LEAST_DRIFT_RATIO * roughness(1) + rounding
    if roughness(long_lag) <= least:
        return False
    lag = 2
    while lag < long_lag and roughness(lag) <= least:
        lag *= 2
    before, at, after = roughness(lag // 2), roughness(lag), roughness(2 * lag)
    return at < _MOST_DRIFT_GROWTH * before and after < _MOST_DRIFT_GROWTH * at


@dataclass(frozen=True, kw_only=True, eq=False)
class _Order:
    """The columns that the rows are sorted by, and the rows where they, or y, change.

    There are none if the order is that of a clock: a date, or a counter such as the year. A row
    number is neither a key nor a clock, since it may have been added after any sort.
    """

    is_key: Array
    starts: Ints
    has_clock: bool
    is_row_number: Array


def _read_order(features: Features, columns: Ints, values: Floats, y: Floats) -> _Order:
    """Return what explains the order of the rows."""
    is_key, starts = _lexicographic_keys(np.c_[values, y])
    is_row_number = np.zeros(len(columns), dtype=bool)
    for key in np.flatnonzero(is_key[:-1]):
        is_row_number[key] = _is_row_number(values[:, key]) and not features.is_date(columns[key])
    if is_row_number.any():
        is_key, starts = _lexicographic_keys(np.c_[np.where(is_row_number, 0, values), y])

    is_by_y = False
    if is_key[-1] and np.count_nonzero(np.diff(y)) >= _MANY_RUNS:
        [is_by_y], _ = _lexicographic_keys(y[:, None])  # by y alone, and not within other keys
    is_key = is_key[:-1]
    has_clock = not is_by_y and any(
        features.is_date(columns[key]) or _is_counter(values[:, key])
        for key in np.flatnonzero(is_key)
    )
    is_sort = not has_clock
    if is_sort and is_row_number.any() and not is_by_y:
        # A numbered series may have a column that only rises: a dummy for a new law, or a price
        # index. The first has few runs, and beside the second other columns drift.
        ranks = _ranks(values)
        others = np.flatnonzero(_is_correlated(ranks) & ~is_key & ~is_row_number)
        is_sort = len(starts) >= _MANY_RUNS and not any(_drifts(ranks[:, at]) for at in others)
    return _Order(
        is_key=is_key & is_sort,
        starts=starts if is_sort else starts[:0],
        has_clock=has_clock,
        is_row_number=is_row_number,
    )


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


def _is_row_number(values: Floats) -> bool:
    """Return whether a column is a counter that moves at nearly every row."""
    return bool(np.mean(values[1:] != values[:-1]) > _EVEN_SHARE) and _is_counter(values)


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
    ranks = ranks[evenly_spaced(len(ranks), _MOST_QUERIES)]
    n_rows = len(ranks)
    # Gini's mean difference, from the sorted values.
    apart = (2 * np.arange(n_rows) - n_rows + 1) @ np.sort(ranks, axis=0) * 2 / n_rows**2
    return float(apart.sum())


def _has_subjects(ranks: Floats) -> bool:
    """Return whether the rows come in many runs of nearly equal ones, with jumps between."""
    if np.count_nonzero((ranks != ranks[0]).any(axis=0)) < 2:
        return False
    jumps, apart = _jumps(ranks), _mean_distance(ranks)
    n_close = np.count_nonzero(jumps < _CLOSE * apart)
    n_apart = np.count_nonzero(jumps > _APART * apart)
    n_unclear = len(jumps) - n_close - n_apart
    has_runs = n_close > _LEAST_CLOSE_SHARE * len(jumps)
    has_many_jumps = n_apart >= _MANY_RUNS
    are_distinct = n_apart >= _APART_PER_UNCLEAR * n_unclear
    return bool(has_runs and has_many_jumps and are_distinct)


def _stretches(ranks: Floats, has_subjects: bool) -> Ints:
    """Return each row's stretch. With subjects, the cuts move to the jumps between them."""
    n_rows = len(ranks)
    cuts = evenly_spaced(n_rows, min(_STRETCHES, n_rows // _SHORTEST_STRETCH))[1:]
    if has_subjects:
        jumps = np.flatnonzero(_jumps(ranks) > _APART * _mean_distance(ranks)) + 1
        cuts = np.append(jumps, n_rows)[jumps.searchsorted(cuts)]  # the first at or after each
    return np.unique(cuts).searchsorted(np.arange(n_rows), "right")


def _nearest_rows(
    ranks: Floats,
    used: Array,
    y: Floats,
    is_class: bool,
    stretches: Ints,
    seed: int,
    n_queries: int = _MOST_QUERIES,
) -> Ints:
    """Return three lines: some rows, the nearest to each, and the nearest that is not adjacent."""
    n_rows = len(y)
    points = ranks[:, used] / ranks[:, used].std(axis=0)
    # Among rows that are equally near, the choice must not follow their order.
    points += _JITTER * np.random.default_rng(seed).standard_normal(points.shape)
    # Equal rows that are not copies are natural ties, from which a model may learn.
    kinds = row_hashes(ranks, np.arange(ranks.shape[1]))

    # Adjacent to a row are its own stretch, and all rows within reach.
    rows, reach = evenly_spaced(n_rows, n_queries), max(_SHORTEST_STRETCH, n_rows // _STRETCHES)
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


def is_in_order(values: Array) -> bool:
    """Return whether numbers, or their first column, only rise or only fall. Constants don't."""
    if values.dtype.kind not in "biuf":
        return False
    values = values if values.ndim == 1 else values[:, 0]
    return bool((values[1:] > values[:-1]).any() != (values[1:] < values[:-1]).any())
