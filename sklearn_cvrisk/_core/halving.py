"""Divide rows, groups or folds into two halves that each hold every class."""

from dataclasses import replace

import numpy as np

from .splits import compact
from .targets import Targets
from .types import Ints

_FEWEST_UNITS = 4
_ATTEMPTS = 100
_ADVICE = "Use a fixed factor, such as widening=1.5."


def halve(targets: Targets, n_units: int, rng: np.random.Generator) -> Ints:
    """Return the half, 0 or 1, of each group, or without groups of each row."""
    noun = "rows" if targets.groups is None else "groups"
    units, codes = _memberships(targets, n_units)
    if (n_counted := np.count_nonzero(np.bincount(units))) < _FEWEST_UNITS:
        raise ValueError(
            f"There are too few {noun} to halve. It takes {_FEWEST_UNITS} of positive weight, and "
            f"there are {n_counted} (n_samples={len(targets)}). {_ADVICE}"
        )
    sizes = np.bincount(codes)
    if (sizes == 1).any():
        assert targets.classes is not None
        label = targets.classes.tolist()[int(np.argmax(sizes == 1))]
        raise ValueError(
            f"A class is too rare to halve, being in only one of the {noun}. That class is "
            f"{label!r}. Merge it with another, or use a fixed factor, such as widening=1.5."
        )

    strata = rarest_classes(units, codes, n_units)
    halves = np.empty(n_units, dtype=np.int8)
    # Only groups that hold several classes can need a second attempt.
    for _ in range(_ATTEMPTS):
        order = rng.permutation(n_units)
        halves[order[np.argsort(strata[order], kind="stable")]] = np.arange(n_units) % 2
        in_second = np.bincount(codes, halves[units])
        if np.all((in_second > 0) & (in_second < sizes), where=sizes > 0):
            return halves
    raise ValueError(
        f"Some classes are in too few groups for both halves to hold them all. {_ADVICE}"
    )


def halve_folds(targets: Targets, folds: Ints, n_folds: int, rng: np.random.Generator) -> Ints:
    """Return each row's half, 0 or 1, with whole folds on each side.

    Rows in fold `n_folds` are never tested. They get a 2, and so train both half models.
    """
    units, codes = _memberships(replace(targets, groups=folds.astype(np.intp)), n_folds + 1)
    codes, units = codes[units < n_folds], units[units < n_folds]
    sizes = np.bincount(codes)
    # Alternate folds come first: a half model then has a fold's neighbours, as its own model has.
    sides = np.arange(n_folds) % 2
    for _ in range(_ATTEMPTS):
        in_second = np.bincount(codes, sides[units])
        if np.all((in_second > 0) & (in_second < sizes), where=sizes > 0):
            return np.append(sides, 2).astype(np.int8)[folds]
        sides = rng.permutation(sides)
    what = "The rows of positive weight" if targets.codes is None else "Some classes"
    raise ValueError(
        f"{what} are in too few of the folds in cv for both halves to hold them. Use a number of "
        "folds as cv, or a fixed factor, such as widening=1.5."
    )


def _memberships(targets: Targets, n_units: int) -> tuple[Ints, Ints]:
    """Return each distinct pair of a unit and a class, among the rows of positive weight."""
    rows = np.arange(len(targets)) if targets.weights is None else np.flatnonzero(targets.weights)
    codes = np.zeros_like(rows) if targets.codes is None else targets.codes[rows].astype(np.intp)
    if targets.groups is None:
        return rows, codes
    pairs, first = np.unique(codes * n_units + targets.groups[rows], return_index=True)
    pairs = pairs[np.argsort(first)]
    return pairs % n_units, pairs // n_units


def rarest_classes(units: Ints, codes: Ints, n_units: int) -> Ints:
    """Return the rank of each unit's rarest class. Units of no weight come last."""
    _, first, members, sizes = np.unique(
        codes, return_index=True, return_inverse=True, return_counts=True
    )
    # Ties go by first appearance, so that the classes' names don't matter.
    ranks = np.argsort(np.lexsort((first, sizes)))
    strata = np.full(n_units, len(ranks))
    np.minimum.at(strata, units, ranks[members])
    return compact(strata)
