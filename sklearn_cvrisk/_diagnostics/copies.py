"""Find equal rows of X whose equality can't be chance. The thresholds are heuristics."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np
from scipy import sparse, stats

from .._data.features import Features, evenly_spaced
from .._support.types import Array, Floats, Ints

# The checks of copies and of neighbours decide on at most this many rows.
MOST_ROWS = 8_000
# Copies in a smaller share of the rows, and of each class, can't move a figure by much.
LEAST_SHARE = 0.02
# One or two repeated rows, such as an empty one, are common values and not copies.
_FEWEST_ORIGINALS = 4
# Fewer distinct rows look just like the settings of a designed experiment.
_FEWEST_DISTINCT = 20
# The repeats must be this many times what chance predicts.
_TIMES_CHANCE = 20
# Near ties, rows that differ in one column only, are many if they exceed this share of the rows.
_MOST_NEAR_TIES = 0.2
# If more than this share of all pairs are near ties, the other columns say next to nothing.
_MOST_ALIKE = 0.02
# Repeats share their original's y if at least this share of them do.
_SAME_Y_SHARE = 0.98
# Rows were repeated by rule if this share of the repeated ones are there equally often.
_SAME_COUNT_SHARE = 0.9
# Otherwise the nearest other row must miss their y by this many times as much as the original
# does, and by so many standard errors more; or the other way round.
_LEAST_ERROR_RATIO, _LEAST_ERROR_RATIO_WITH_NEAR_TIES = 1.5, 5
_LEAST_T = 4
# A standard error needs at least this many units.
_FEWEST_UNITS = 3

# The rest bound the work. The columns are divided in two in at most this many ways.
_MOST_DIVISIONS = 8
# The rows whose y is compared or whose columns' variety is judged, and the columns judged.
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 500, 200
# The nearest other row is sought among so many rows, in so many columns.
_SEARCHED_ROWS, _SEARCHED_COLUMNS = 2000, 50
# Each pass of hashing multiplies the number of columns read by about this.
_GROWTH = 8
# The cells that are hashed at once. Taking rows of a sparse matrix has more overhead.
_MOST_CELLS, _MOST_STORED_CELLS = 2**15, 2**17
# So many lines of MOST_ROWS distances take 2 MB, and stay in the processor's cache.
_LINES_AT_ONCE = 32


def find_copies(features: Features, outcome: Floats, is_class: bool) -> Ints | None:
    """Return a code for each row, which its copies share; None if equal rows may be natural."""
    classes = outcome.astype(np.intp) if is_class else None
    sizes = np.array([features.n_rows]) if classes is None else np.bincount(classes)
    rows, hashes = _tied_rows(features, max(LEAST_SHARE * sizes.min(), _FEWEST_ORIGINALS))
    _, tie, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    is_tied = np.zeros(features.n_rows, dtype=bool)
    is_tied[rows] = counts[tie] > 1
    n_repeated = int(np.count_nonzero(counts > 1))
    if n_repeated < _FEWEST_ORIGINALS or largest_share(is_tied, classes) < LEAST_SHARE:
        return None
    first = np.full(len(counts), features.n_rows)
    np.minimum.at(first, tie, rows)
    originals = np.arange(features.n_rows)
    originals[rows] = first[tie]
    is_original = originals == np.arange(features.n_rows)
    distinct = np.flatnonzero(is_original)
    if len(distinct) < _FEWEST_DISTINCT:
        return None
    has_near_ties = _near_ties(features, distinct, n_repeated)
    if has_near_ties is None:
        return None
    repeats = np.flatnonzero(~is_original)
    share_their_y = np.mean(outcome[repeats] == outcome[originals[repeats]]) >= _SAME_Y_SHARE
    is_by_rule = np.bincount(counts[counts > 1]).max() >= _SAME_COUNT_SHARE * n_repeated
    if has_near_ties or not (share_their_y or is_by_rule):
        # Equal rows may have met by chance at one setting, such as the powers of an age in years.
        # Their y then differs about as much as that of the nearest other rows.
        repeats = repeats[evenly_spaced(len(repeats), _SAMPLED_ROWS)]
        tied, nearest = (
            errors(outcome[repeats], outcome[rows], is_class)
            for rows in (originals[repeats], _nearest(features, originals[repeats], distinct))
        )
        least_ratio = _LEAST_ERROR_RATIO_WITH_NEAR_TIES if has_near_ties else _LEAST_ERROR_RATIO
        if not any(
            is_clearly_worse(*pair, originals[repeats], least_ratio, _LEAST_T)
            for pair in ((nearest, tied), (tied, nearest))
        ):
            return None
    codes: Ints = (np.cumsum(is_original) - 1)[originals]
    return codes


def largest_share(is_copy: Array, classes: Ints | None) -> float:
    """Return the share of copies among all rows, or within a class if that is larger."""
    share = float(is_copy.mean())
    if classes is None:
        return share
    counts, sizes = np.bincount(classes, is_copy), np.bincount(classes)
    has_several = counts >= _FEWEST_ORIGINALS
    return float(np.max(counts[has_several] / sizes[has_several], initial=share))


def _tied_rows(features: Features, fewest: float) -> tuple[Ints, Array]:
    """Return the rows that may equal another, and their hashes; none if under `fewest` do.

    Rows drop out as columns are read, so one continuous column settles most tables.
    """
    rows, hashes = np.arange(features.n_rows), np.zeros(features.n_rows, dtype=np.uint64)
    if not features.n_columns:
        return rows[:0], hashes[:0]
    start = 0
    while start < features.n_columns:
        width = (_GROWTH - 1) * start + 1
        if features.stored is not None:
            width = features.n_columns
        hashes += _read_hashes(features, rows, range(start, min(start + width, features.n_columns)))
        start += width
        ordered = np.sort(hashes)
        n_repeats = np.count_nonzero(ordered[1:] == ordered[:-1])
        most_tied = 2 * n_repeats  # if every tie is a pair
        if most_tied < fewest:
            return rows[:0], hashes[:0]
        if most_tied < len(rows) and start < features.n_columns:
            _, tie, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
            rows, hashes = rows[sizes[tie] > 1], hashes[sizes[tie] > 1]
    return rows, hashes


def _read_hashes(features: Features, rows: Ints, run: range) -> Array:
    """Return the sum of the hashes of each row's cells, in a run of columns."""
    if (stored := features.stored) is not None:
        n_chunks = 1 + len(rows) * stored.nnz // (features.n_rows * _MOST_STORED_CELLS)
        parts = (stored[each][:, run.start : run.stop] for each in np.array_split(rows, n_chunks))
        return np.concatenate([_stored_hashes(part, run.start) for part in parts])
    columns = np.arange(run.start, run.stop)
    n_chunks = 1 + len(rows) * len(columns) // _MOST_CELLS

    def total(rows: Ints, columns: Ints) -> Array:
        return row_hashes(features.numbers(rows, columns), columns)

    if features.is_plain:
        return np.concatenate([total(each, columns) for each in np.array_split(rows, n_chunks)])
    chunks = np.array_split(columns, min(len(columns), n_chunks))
    return np.asarray(functools.reduce(np.add, (total(rows, each) for each in chunks)))


def _stored_hashes(part: sparse.csr_array, first_column: int) -> Array:
    """Return `row_hashes` of a sparse matrix, from its stored cells alone."""
    cells = _cell_hashes(part.data.astype(float), part.indices + first_column)
    totals = np.concatenate([np.zeros(1, dtype=np.uint64), np.cumsum(cells)])
    return np.asarray(np.diff(totals[part.indptr]))


def row_hashes(values: Floats, columns: Ints) -> Array:
    """Return the sum of the hashes of each row's cells, given the columns that they are from."""
    return np.asarray(np.einsum("ij->i", _cell_hashes(values, columns)))


def _cell_hashes(values: Floats, columns: Ints) -> Array:
    """Return a hash of each value and its column. That of 0 is 0, as a sparse matrix needs."""
    values = values + 0.0  # which turns -0.0 into 0.0
    values[np.isnan(values)] = np.nan
    bits = values.view(np.uint64)
    # Twelve digits count: a matrix product may round equal rows differently.
    bits += np.uint64(2**11)
    bits >>= np.uint64(12)
    # Shifts and odd multipliers mix the bits. The two long constants are those of SplitMix64.
    bits ^= bits >> np.uint64(26)
    bits *= (2 * columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(32)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(29)
    return bits


def _near_ties(features: Features, distinct: Ints, n_repeated: int) -> bool | None:
    """Return whether many rows differ in one column only; None if the repeats may be chance.

    Divide the columns in two. If the parts vary independently, the chance that two rows
    match is the product of the chances that they match on each.
    """
    rows = distinct[evenly_spaced(len(distinct), MOST_ROWS)]
    n_pairs, are_many = len(distinct) * (len(distinct) - 1) / 2, False
    for number, (first, rest) in enumerate(_divisions(features, rows)):
        (on_first, _), (on_rest, share) = _matches(first), _matches(rest)
        if number == 0:  # the most varied column, and the rest
            are_many = bool(share > _MOST_NEAR_TIES)
            if are_many and on_rest > _MOST_ALIKE:
                return None  # one column is nearly all there is, and it may be a category
        if n_repeated < _TIMES_CHANCE * n_pairs * on_first * on_rest:
            return None
    return are_many


def _divisions(features: Features, rows: Ints) -> Iterator[tuple[Array, Array]]:
    """Yield the rows' hashes on two parts of the columns: first the most varied and the rest."""
    edges = [*evenly_spaced(features.n_columns, _MOST_DIVISIONS), features.n_columns]
    runs = [range(start, stop) for start, stop in itertools.pairwise(edges)]
    sums = np.cumsum([_read_hashes(features, rows, run) for run in runs], axis=0)
    some = rows[evenly_spaced(len(rows), _SAMPLED_ROWS)]
    columns = features.most_filled(some, _SAMPLED_COLUMNS)
    ordered = np.sort(np.nan_to_num(features.numbers(some, columns)), axis=0)
    varied = columns[np.count_nonzero(ordered[1:] != ordered[:-1], axis=0).argmax()]
    # The columns of one category, encoded one-hot, give each other away: so also cut in runs.
    for first in (_read_hashes(features, rows, range(varied, varied + 1)), *sums[:-1]):
        yield first, sums[-1] - first


def _matches(hashes: Array) -> tuple[float, float]:
    """Return the share of pairs that match, and the share of rows that match another."""
    sizes, n_rows = np.unique(hashes, return_counts=True)[1], len(hashes)
    return float(sizes @ (sizes - 1)) / (n_rows * (n_rows - 1)), sizes[sizes > 1].sum() / n_rows


def _nearest(features: Features, rows: Ints, distinct: Ints) -> Ints:
    """Return, for each of some distinct rows, the nearest other one."""
    others = distinct[evenly_spaced(len(distinct), _SEARCHED_ROWS)]
    both = np.concatenate([rows, others])
    values = features.numbers(both, features.most_filled(both, _SEARCHED_COLUMNS))
    values = stats.rankdata(np.nan_to_num(values), axis=0)
    values /= np.maximum(values.std(axis=0), 1)
    distances = np.array(list(distances_from(values[: len(rows)], values[len(rows) :])))
    distances[rows[:, None] == others] = np.inf
    return np.asarray(others[distances.argmin(axis=1)])


def distances_from(points: Floats, others: Floats) -> Iterator[Floats]:
    """Yield each point's squared distances from the others.

    They are less the point's own square, which has no say in which other is nearest.
    """
    squares = (others**2).sum(axis=1)
    for start in range(0, len(points), _LINES_AT_ONCE):
        distances = (-2 * points[start : start + _LINES_AT_ONCE]) @ others.T
        distances += squares
        yield from distances


def errors(y: Floats, guesses: Floats, is_class: bool) -> Floats:
    """Return each guess's error: 0 or 1 for classes, and otherwise the absolute one."""
    return (y != guesses).astype(float) if is_class else np.abs(y - guesses)


def is_clearly_worse(
    losses: Floats, others: Floats, units: Ints, least_ratio: float, least_t: float
) -> bool:
    """Return whether losses exceed others by a ratio, and by some standard errors over units.

    The second is a one-sample t test of each unit's total difference.
    """
    totals = np.bincount(np.unique(units, return_inverse=True)[1], losses - others)
    if len(totals) < _FEWEST_UNITS or losses.sum() <= least_ratio * others.sum():
        return False
    return bool(totals.mean() * np.sqrt(len(totals)) > least_t * totals.std(ddof=1))
