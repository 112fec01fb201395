"""What a widening knows when it plans extra splits, and how rows, groups or folds are halved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn import model_selection

from .._support.types import Ints
from .splits import Splits, as_small_ints, training_share
from .targets import Targets

# How often a random split is drawn again while it keeps a rare class out of a training set.
_ATTEMPTS = 30
# A class is rare if it is in fewer units than this. A larger one is all but never left out by
# chance, and one in under four units can't be kept in every training set.
_RARE, _FEWEST_OF_A_CLASS = 40, 4
# With two folds, a half is no smaller than a fold's training set.
_FEWEST_FOLDS = 3
# Splitters that know nothing of the rows but their classes. A subclass may know more.
_PLAIN_SPLITTERS = (
    model_selection.KFold,
    model_selection.StratifiedKFold,
    model_selection.RepeatedKFold,
    model_selection.RepeatedStratifiedKFold,
    model_selection.LeaveOneOut,
    model_selection.LeavePOut,
    model_selection.ShuffleSplit,
    model_selection.StratifiedShuffleSplit,
)

# Each half needs two units for a variance.
_FEWEST_UNITS = 4
# How often halves are drawn again while one lacks a class.
_HALVINGS = 100
_ADVICE = "Use a fixed factor, such as widening=1.5."


@dataclass(frozen=True, eq=False)
class Design:
    """The rows and the main splits, with ways to draw more splits that respect them.

    The draws are seeded, and keep groups whole. They let the class shares vary, as a new
    sample's would. One that would leave a rare class out of a training
    set is made again. A *unit* is a group, or without groups a row.
    """

    _targets: Targets
    _main: Sequence[Splits]
    _rng: np.random.Generator
    # Only the main folds of an integer cv are.
    _stratify: bool = False
    _exchangeable: bool = True
    # The user's cv; None for a number of folds.
    _splitter: object = None

    @property
    def n_units(self) -> int:
        """The number of groups, or of rows."""
        groups = self._targets.groups
        return len(self._targets) if groups is None else int(groups.max()) + 1

    @property
    def suits_halves(self) -> bool:
        """Whether halves can stand beside the main splits, if the classes allow."""
        return self._against_halves() is None

    def folds(self) -> Ints:
        """Return each row's main fold, shape (n_repeats, n_rows); only for K-fold schemes.

        Returns
        -------
        ndarray of int, shape (n_repeats, n_rows)
            The folds, numbered from 0 in each repeat.
        """
        if len({len(splits) for splits in self._main}) > 1 or not all(
            splits.is_partition for splits in self._main
        ):
            raise ValueError(
                "This widening needs a cv that tests every row and trains on all other folds, "
                "such as an integer, KFold or GroupKFold. Splits in time order, random splits and "
                'untested rows can\'t be honoured: leave widening at "auto".'
            )
        self._check(1, self.n_units)
        return np.concatenate([splits.blocks for splits in self._main])

    def random_folds(self, n_folds: int) -> Ints:
        """Deal the units into blocks of equal size, and return each row's block.

        Parameters
        ----------
        n_folds : int
            The number of blocks.

        Returns
        -------
        ndarray of int, shape (n_rows,)
            The blocks, numbered from 0.
        """
        self._check(n_folds, self.n_units)
        blocks = np.empty(self.n_units, dtype=np.min_scalar_type(-n_folds - 1))
        for _ in range(_ATTEMPTS):
            blocks[self._shuffled(np.arange(self.n_units))] = np.arange(self.n_units) % n_folds
            # Halves will be split again, and folds may be left out in pairs.
            counts = (np.bincount(blocks[units], minlength=n_folds) for units in self._rare)
            if n_folds == 2:
                is_spread = all(count.min() > 1 for count in counts)
            else:
                is_spread = all(np.count_nonzero(count) > 2 for count in counts)
            if is_spread:
                break
        return self._to_rows(blocks)

    def random_halves(self) -> Ints:
        """Deal the units into two halves that can stand beside the main splits.

        Each half holds every class, and neither depends on the metrics. The halves are
        independent of the main splits, unless those are a partition that may keep related rows
        together, such as `PredefinedSplit`'s. Then each half is made of whole folds.

        Returns
        -------
        ndarray of int, shape (n_rows,)
            Each row's half: 0 or 1. With whole folds, a row that is only ever trained on has a 2.

        Raises
        ------
        ValueError
            If the main splits have a structure that halves would ignore, or train on no more
            than half of the rows, or if the rows can't be halved.
        """
        if (reason := self._against_halves()) is not None:
            raise ValueError(reason)
        if self._suits_random_halves:
            return self._to_rows(halve(self._targets, self.n_units, self._rng))
        return halve_folds(self._targets, self._main[0].blocks[0], len(self._main[0]), self._rng)

    @property
    def _suits_random_halves(self) -> bool:
        is_plain = self._splitter is None or type(self._splitter) in _PLAIN_SPLITTERS
        return self._exchangeable and (is_plain or self._targets.groups is not None)

    @property
    def _has_whole_folds(self) -> bool:
        """Whether each repeat divides the same rows into folds, and trains on all but one."""
        if not self._main or any(splits.train is not None for splits in self._main):
            return False
        first, *others = (splits.blocks[0] < len(splits) for splits in self._main)
        # Untested rows explain why other splits won't do. Without any, the reason is time.
        is_in_time_order = not self._exchangeable and first.all()
        return (
            len(self._main[0]) >= _FEWEST_FOLDS
            and not is_in_time_order
            and all(np.array_equal(first, tested) for tested in others)
        )

    def _against_halves(self) -> str | None:
        if not self._suits_random_halves and not self._has_whole_folds:
            if not self._exchangeable:
                return (
                    "Random halves would ignore the time order or the untested rows that cv or "
                    'interval implies. Leave widening at "auto".'
                )
            return (
                "The splits in cv may keep related rows together, and are not three or more folds "
                "that could be halved whole. Pass groups= to say which rows belong together, or a "
                "number of folds as cv if none do. Otherwise use a fixed factor, such as "
                "widening=1.5."
            )
        if (share := training_share(self._main)) is not None and share <= 0.5:
            return (
                f"The fold models train on only {share:.0%} of the rows, which is no more than a "
                f"half would. Use three folds or more (n_samples={len(self._targets)}), or a fixed "
                "factor, such as widening=1.5."
            )
        return None

    def random_split(self, n_test: int, among: np.ndarray | None = None) -> Ints:
        """Return block 0 for the rows of `n_test` random units and block 1 for the rest.

        Rows outside the boolean mask `among` get -1.

        Parameters
        ----------
        n_test : int
            The number of units to test on.
        among : ndarray of bool, shape (n_rows,), optional
            The rows to split; by default, all.

        Returns
        -------
        ndarray of int, shape (n_rows,)
            Each row's block.
        """
        groups = self._targets.groups
        if among is None:
            units = np.arange(self.n_units)
        else:
            units = np.flatnonzero(among) if groups is None else np.unique(groups[among])
        self._check(n_test + 1, len(units))
        for _ in range(_ATTEMPTS):
            blocks = np.full(self.n_units, -1, dtype=np.int8)
            blocks[units] = 1
            blocks[self._shuffled(units)[:n_test]] = 0
            if all(blocks[members].max() == 1 for members in self._rare):
                break
        return self._to_rows(blocks)

    @cached_property
    def _rare(self) -> list[Ints]:
        """The units of each class that chance could keep out of a training set."""
        codes, groups = self._targets.codes, self._targets.groups
        if codes is None:
            return []
        small = (
            np.arange(codes.max() + 1)
            if groups is not None
            else np.flatnonzero(np.bincount(codes) < _RARE)
        )
        members = (np.flatnonzero(codes == code) for code in small)
        units = (rows if groups is None else np.unique(groups[rows]) for rows in members)
        return [each for each in units if _FEWEST_OF_A_CLASS <= len(each) < _RARE]

    def _check(self, needed: int, available: int) -> None:
        if not self._exchangeable:
            raise ValueError(
                "This widening makes splits of its own, which would not honour the time order "
                'or the untested rows that cv or interval implies. Leave widening at "auto".'
            )
        if available < needed:
            units = "rows" if self._targets.groups is None else "groups"
            raise ValueError(
                f"This widening needs {needed} {units} for a split and has {available} "
                f"(n_samples={len(self._targets)}). Use a fixed factor, such as widening=1.5."
            )

    def _shuffled(self, units: Ints) -> Ints:
        units = self._rng.permutation(units)
        return units[np.argsort(self._strata[units], kind="stable")] if self._stratify else units

    @cached_property
    def _strata(self) -> Ints:
        """For each unit, the rank of the rarest class in it."""
        codes, groups = self._targets.codes, self._targets.groups
        assert codes is not None
        units = np.arange(len(codes)) if groups is None else groups
        return rarest_classes(units, codes, self.n_units)

    def _to_rows(self, blocks: Ints) -> Ints:
        return blocks if self._targets.groups is None else blocks[self._targets.groups]


def halve(targets: Targets, n_units: int, rng: np.random.Generator) -> Ints:
    """Return the half, 0 or 1, of each group, or without groups of each row."""
    noun = "rows" if targets.groups is None else "groups"
    units, codes = memberships(targets, n_units)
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
    for _ in range(_HALVINGS):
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
    units, codes = memberships(replace(targets, groups=folds.astype(np.intp)), n_folds + 1)
    codes, units = codes[units < n_folds], units[units < n_folds]
    sizes = np.bincount(codes)
    # Alternate folds come first: a half model then has a fold's neighbours, as its own model has.
    sides = np.arange(n_folds) % 2
    for _ in range(_HALVINGS):
        in_second = np.bincount(codes, sides[units])
        if np.all((in_second > 0) & (in_second < sizes), where=sizes > 0):
            return np.append(sides, 2).astype(np.int8)[folds]
        sides = rng.permutation(sides)
    what = "The rows of positive weight" if targets.codes is None else "Some classes"
    raise ValueError(
        f"{what} are in too few of the folds in cv for both halves to hold them. Use a number of "
        "folds as cv, or a fixed factor, such as widening=1.5."
    )


def memberships(targets: Targets, n_units: int) -> tuple[Ints, Ints]:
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
    return as_small_ints(strata)
