"""Find adjacent rows that give away each other's y. The thresholds are heuristics."""

import math

import numpy as np
from scipy import stats
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from .copies import MOST_ROWS, errors, is_clearly_worse
from .features import Features
from .types import Array, Floats, Ints

_STRETCHES = 40
_FEWEST_ROWS = 2 * _STRETCHES
_MOST_COLUMNS = 200
_LEAST_Z = 3.3
# A sort by fewer values leaves each of them in several stretches, and so can't mislead the test.
_MANY_VALUES = 12


def find_neighbours(features: Features, outcome: Floats, is_class: bool, seed: int) -> Ints | None:
    """Return each row's stretch of the table, if a model could gain from its neighbours."""
    n_rows = features.n_rows
    if n_rows < _FEWEST_ROWS or not features.n_columns:
        return None
    rows = _windows(n_rows)
    y = outcome[rows]
    if not _is_serial(y, is_class):
        return None
    columns = features.most_filled(rows, _MOST_COLUMNS)
    values = features.numbers(rows, columns)
    ranks = _ranks(values)
    is_alike = _likeness(ranks) > _LEAST_Z / math.sqrt(len(rows))
    if not is_alike.any() or _is_sorted(features, columns, values, y, is_class):
        return None
    stretches = _stretches(features, columns[is_alike][:32])
    if not _leaks(
        ranks[:, is_alike], y if is_class else _ranks(y), is_class, stretches[rows], seed
    ):
        return None
    return stretches


def is_sorted(features: Features, outcome: Floats, is_class: bool) -> bool:
    """Return whether the order is just a sort, by y or by a column that is no date or counter."""
    if not features.n_columns:
        return False
    rows = _windows(features.n_rows)
    columns = features.most_filled(rows, _MOST_COLUMNS)
    return _is_sorted(features, columns, features.numbers(rows, columns), outcome[rows], is_class)


def _windows(n_rows: int) -> Ints:
    """Return all rows, or of a large table a run of adjacent ones from each stretch."""
    if n_rows <= MOST_ROWS:
        return np.arange(n_rows)
    starts = np.arange(_STRETCHES) * n_rows // _STRETCHES
    return (starts[:, None] + np.arange(MOST_ROWS // _STRETCHES)).ravel()


def _is_serial(y: Floats, is_class: bool) -> bool:
    """Return whether adjacent rows have more similar y than others. A shuffled table stops here."""
    if is_class:
        shares = np.bincount(y.astype(np.intp)) / len(y)
        chance = shares @ shares
        variance = chance + chance**2 - 2 * (shares**3).sum()
        excess = np.mean(y[1:] == y[:-1]) - chance
        return bool(excess > _LEAST_Z * math.sqrt(max(variance, 0) / len(y)))
    ordered = np.sort(y)
    ranks = (ordered.searchsorted(y) + ordered.searchsorted(y, "right")).astype(float)
    return bool(_likeness(ranks) > _LEAST_Z / math.sqrt(len(y)))


def _ranks(values: Floats) -> Floats:
    """Return each column's ranks as shares, with missing values first."""
    ranks = stats.rankdata(np.where(np.isnan(values), -np.inf, values), axis=0)
    return np.asarray(ranks / len(values))


def _likeness(ranks: Floats) -> Array:
    """Return each column's correlation between adjacent rows."""
    centred = ranks - ranks.mean(axis=0)
    squares = (centred**2).sum(axis=0)
    return np.asarray((centred[1:] * centred[:-1]).sum(axis=0) / np.maximum(squares, 1e-12))


def _is_sorted(
    features: Features, columns: Ints, values: Floats, y: Floats, is_class: bool
) -> bool:
    if is_class:
        n_classes = len(np.unique(y))
        if n_classes >= _MANY_VALUES and np.count_nonzero(np.diff(y)) < n_classes:
            return True
    elif _is_monotone(y[:, None])[0]:
        return True
    keys = np.flatnonzero(_is_monotone(values))
    if any(features.is_date(columns[key]) or _is_counter(values[:, key]) for key in keys):
        return False
    # A category that was encoded one-hot leaves one run of ones in each of its columns.
    n_changes = np.count_nonzero(values[1:] != values[:-1], axis=0)
    is_one_run = (n_changes == 2) & (values[0] == values[-1])
    return bool(len(keys) or np.count_nonzero(is_one_run) >= _MANY_VALUES)


def _is_monotone(values: Floats) -> Array:
    """Return which columns go one way through many values, if only within a few long parts."""
    ups = np.count_nonzero(values[1:] > values[:-1], axis=0)
    downs = np.count_nonzero(values[1:] < values[:-1], axis=0)
    n_parts = np.minimum(ups, downs) + 1
    return np.asarray(
        (np.maximum(ups, downs) >= _MANY_VALUES * n_parts) & (n_parts <= _MANY_VALUES)
    )


def _is_counter(values: Floats) -> bool:
    """Return whether a column moves in even steps, at an even pace."""
    steps = np.diff(values[np.isfinite(values)])
    moves = np.flatnonzero(steps)
    if len(moves) < _MANY_VALUES:
        return False
    return all(
        np.isclose(each, np.median(each), rtol=0.1, atol=0).mean() > 0.75
        for each in (steps[moves], np.diff(moves))
    )


def _stretches(features: Features, columns: Ints) -> Ints:
    """Cut the table into stretches, each at the largest jump near its end, to spare subjects."""
    n_rows = features.n_rows
    rows, jumps = np.arange(n_rows), np.zeros(n_rows - 1)
    for column in columns:
        jumps += np.abs(np.diff(_ranks(features.numbers(rows, column[None])[:, 0])))
    ends = np.arange(1, _STRETCHES) * n_rows // _STRETCHES
    reach = (n_rows // _STRETCHES - 1) // 2
    offsets = np.array(sorted(range(-reach, reach + 1), key=abs))
    near = ends[:, None] + offsets
    cuts = ends + offsets[jumps[near - 1].round(9).argmax(axis=1)]
    return np.searchsorted(cuts, rows, "right")


def _leaks(ranks: Floats, y: Floats, is_class: bool, stretches: Ints, seed: int) -> bool:
    """Return whether a full tree does clearly worse on other stretches than on random rows."""
    build = DecisionTreeClassifier if is_class else DecisionTreeRegressor
    tree = build(max_features=min(ranks.shape[1], 20), random_state=seed)
    by_stretch = stretches % 2 == 0
    at_random = np.random.default_rng(seed).permutation(by_stretch)
    losses = np.empty((2, len(y)))
    for found, half in zip(losses, (by_stretch, at_random), strict=True):
        for train in (half, ~half):
            guesses = tree.fit(ranks[train], y[train]).predict(ranks[~train])
            found[~train] = errors(y[~train], guesses, is_class)
    # A class that lies within one stretch can't be learned from the others, related or not.
    counted = np.isin(y, np.intersect1d(y[by_stretch], y[~by_stretch])) | (not is_class)
    return is_clearly_worse(losses[0, counted], losses[1, counted], stretches[counted])
