"""The training sets of a learning curve: nested, with classes in proportion and groups whole."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._support.checks import check_budget
from .._support.types import Array, Ints
from .design import memberships, rarest_classes
from .splits import Splits, as_small_ints
from .targets import Targets

# Far past real use; docs/limits.md lists it.
_MAX_SIZES = 100


def read_train_sizes(train_sizes: ArrayLike) -> Array:
    """Return fractions or counts, as in `learning_curve`: one float makes them all fractions."""
    sizes = np.asarray(train_sizes)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iuf":
        raise TypeError(
            f"train_sizes must be a list of fractions or of counts; got {train_sizes!r:.60}."
        )
    if not 2 <= len(sizes) <= _MAX_SIZES:
        raise ValueError(f"train_sizes must hold from 2 to {_MAX_SIZES} sizes; got {len(sizes):,}.")
    if sizes.dtype.kind == "f" and sizes.max() > 1:
        raise ValueError(
            "train_sizes holds a float, which makes them all fractions, up to 1; got "
            f"{sizes.max():g}. For numbers of rows, pass integers, as .astype(int) gives."
        )
    if not (sizes > 0).all():
        raise ValueError(
            "train_sizes must be all fractions, above 0 and up to 1, or all positive integers; "
            f"got {sizes.min():g} to {sizes.max():g}."
        )
    return sizes


def nested_splits(
    main: Sequence[Splits], targets: Targets, sizes: Array, seed: int
) -> dict[int, list[Splits]]:
    """Return the main splits with fewer training rows, by the rising number of those rows.

    Whole groups can only come near a size, so the number is the mean over the folds.
    """
    check_budget(len(sizes) * sum(map(len, main)))
    counts = _as_counts(sizes, main)
    groups = np.arange(len(targets)) if targets.groups is None else targets.groups
    group_sizes = np.bincount(groups)
    members, codes = memberships(targets, len(group_sizes))
    strata = rarest_classes(members, codes, len(group_sizes))
    rng = np.random.default_rng([seed, 2])  # a stream apart from the folds' and the widenings'

    by_count: list[list[Splits]] = [[] for _ in counts]
    n_needed = 0
    for split, order in _orders(main, groups, strata, rng):
        place = np.full(len(group_sizes), len(order))  # the test rows come after all others
        place[order] = np.arange(len(order))
        n_rows = np.cumsum(group_sizes[order])
        train = split.indices()[0]
        for count, splits in zip(counts, by_count, strict=True):
            last = np.abs(n_rows - count).argmin()
            splits.append(replace(split, train=as_small_ints(train[place[groups[train]] <= last])))

        first_of_class = np.full(codes.max() + 1, len(order))
        np.minimum.at(first_of_class, codes, place[members])
        # A class that the whole fold lacks is not the size's fault, and has its own diagnostic.
        last_needed = first_of_class.max(where=first_of_class < len(order), initial=0)
        if np.abs(n_rows - counts[0]).argmin() < last_needed:
            n_needed = max(n_needed, n_rows[last_needed])
    if n_needed:
        what = "a row of positive weight" if targets.codes is None else "every class in proportion"
        raise ValueError(
            f"A training size of {counts[0]:,} is too small to hold {what}. Start train_sizes at "
            f"{n_needed:,} rows or more, of the {_most_rows(main):,} that a fold has."
        )

    by_size = {
        round(np.mean([len(split.indices()[0]) for split in splits])): splits for splits in by_count
    }
    if len(by_size) < 2:
        raise ValueError(
            f"A learning curve needs two sizes, and all of train_sizes come to {min(by_size):,} "
            "rows. Spread them further apart; with groups, by a whole group or more."
        )
    return by_size


def _most_rows(main: Sequence[Splits]) -> int:
    """Return the number of training rows that every fold has."""
    return min(int(each.blocks.shape[1] - np.bincount(each.blocks[0]).max()) for each in main)


def _as_counts(sizes: Array, main: Sequence[Splits]) -> Ints:
    """Return the distinct numbers of rows. Fractions are rounded down, as in `learning_curve`."""
    most = _most_rows(main)
    if sizes.dtype.kind == "f":
        sizes = np.maximum(sizes * most, 1)
    if sizes.max() > most:
        raise ValueError(
            f"train_sizes asks for {sizes.max():,} rows, and a fold has only {most:,} to train on. "
            "Ask for fewer, pass fractions, or use more folds."
        )
    return np.unique(sizes.astype(np.intp))


def _orders(
    main: Sequence[Splits], groups: Ints, strata: Ints, rng: np.random.Generator
) -> Iterator[tuple[Splits, Ints]]:
    """Yield each split, with its training groups in the order in which they are taken.

    Each class is taken from the next fold first, so that small sets of different splits don't
    overlap. Without groups, each row is one.
    """
    for splits in main:
        folds = np.empty(len(strata), dtype=np.intp)
        folds[groups] = splits.blocks[0]
        shuffled = rng.permutation(len(strata))
        for tested, split in enumerate(splits.each()):
            order = shuffled[folds[shuffled] != tested]
            folds_ahead = as_small_ints((folds[order] - tested) % len(splits))
            order = order[np.lexsort((folds_ahead, strata[order]))]

            # Spread each class evenly from 0 to 1, so that any first part has its share of each.
            totals = np.bincount(strata[order])
            rank_in_class = np.arange(len(order)) - np.repeat(totals.cumsum() - totals, totals)
            positions = (rank_in_class + 0.5) / np.repeat(totals, totals)
            yield split, order[np.argsort(positions, kind="stable")]
