"""Statistics of each split's training rows, from which the best constants are found."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._support.types import Array, Floats, Ints
from .splits import Splits
from .targets import Targets

# Up to this many splits may each take a pass over all rows.
_FEW_SPLITS = 64


@dataclass(frozen=True)
class TrainingRows:
    """The training sets of the main splits; with no splits, all rows as one set."""

    targets: Targets
    main: Sequence[Splits]

    def totals(self, values: Array | None = None, *, by_class: bool = False) -> Floats:
        """Return weighted sums (or weights) of shape (n_splits, n_classes or 1)."""
        weights = self.targets.weights
        if values is not None:
            weights = values if weights is None else values * weights
        codes, classes = self.targets.codes, self.targets.classes
        if by_class and codes is not None and classes is not None:
            width = len(classes)
        else:
            width, codes = 1, np.zeros(len(self.targets), dtype=np.int8)
        everything = np.bincount(codes, weights, width).astype(float)
        totals = [] if self.main else [everything[None]]
        for splits in self.main:
            if (rows := splits.train) is not None:
                picked = None if weights is None else weights[rows]
                totals.append(np.bincount(codes[rows], picked, width).astype(float)[None])
                continue
            cells = splits.blocks[0].astype(np.intp)
            cells *= width
            cells += codes
            blocks = np.bincount(cells, weights, splits.n_blocks * width).reshape(-1, width)
            totals.append(everything - blocks[splits.held_out[:, 0]])
        return np.concatenate(totals)

    def mean(self, values: Array) -> Floats:
        """Return the weighted mean of one value a row, for each split."""
        means: Floats = (self.totals(values) / self.totals())[:, 0]
        return means

    def quantile(self, values: Array, share: float, weights: Array | None = None) -> Array:
        """Return the weighted quantile of one value a row, for each split."""
        is_weighted = weights is not None or self.targets.weights is not None
        weights = np.ones(len(values)) if weights is None else weights
        if self.targets.weights is not None:
            weights = weights * self.targets.weights
        order = np.argsort(values)
        ranked = values[order]

        def middle(low: Array, high: Array) -> Array:
            # Every value between two tied answers is as good; a median takes the midpoint.
            last = len(ranked) - 1
            centre: Array = (ranked[np.minimum(low, last)] + ranked[np.minimum(high, last)]) / 2
            return centre

        def of(counts: Array | int) -> Array:
            sums = np.cumsum((weights * counts)[order])
            goal = [share * sums[-1]]
            return middle(sums.searchsorted(goal), sums.searchsorted(goal, "right"))

        if self.is_leave_one_out:
            sums, places = np.cumsum(weights[order]), np.argsort(order)
            goals = share * (sums[-1] - weights)
            ends = []
            for side in ("left", "right"):
                before = sums.searchsorted(goals, side)
                ends.append(
                    np.where(before < places, before, sums.searchsorted(goals + weights, side))
                )
            return middle(*ends)[np.argsort(self.main[0].blocks[0])]
        found = []
        for splits in self.main:
            if len(splits) <= _FEW_SPLITS:
                trains = (split.indices()[0] for split in splits.each())
                found += [of(np.bincount(train, minlength=len(values))) for train in trains]
                continue
            blocks = splits.blocks[0]
            low, high = _crossings(blocks[order], weights[order], share, is_weighted)
            quantiles = middle(low, high)[held_out := splits.held_out[:, 0]]
            # Rounding in the sums decides these, so they are summed afresh while that is cheap.
            ties = np.flatnonzero(low[held_out] != high[held_out])
            if is_weighted and len(ties) <= _FEW_SPLITS:
                for tie in ties:
                    quantiles[tie] = of(blocks != held_out[tie])[0]
            found.append(quantiles)
        return np.concatenate(found) if found else of(1)

    def cheapest(self, costs: Floats) -> Array:
        """Return each split's best choice, given totals of shape (n_splits, n_choices)."""
        by_group = self.targets.groups is not None and self.targets.time is None
        if by_group or self.is_leave_one_out or has_one_class_folds(self.targets, self.main):
            # Leaving a row or a group out of balanced classes tips the choice against those very
            # rows, so a constant would seem worse than a coin.
            costs = np.broadcast_to(costs.sum(axis=0), costs.shape)
        choices: Array = costs.argmin(axis=1)
        return choices

    @property
    def is_leave_one_out(self) -> bool:
        return len(self.main) == 1 and self.main[0].is_leave_one_out


def has_one_class_folds(targets: Targets, main: Sequence[Splits]) -> bool:
    """Return whether every class is often held out alone, and so is then rarer in training."""
    if targets.codes is None or not main or any(splits.train is not None for splits in main):
        return False
    width = int(targets.codes.max()) + 1
    alone, tested = np.zeros(width), np.zeros(width)
    for splits in main:
        codes, folds = targets.codes[splits.layout.rows], np.asarray(splits.layout.folds)
        one_of_fold = np.zeros(splits.layout.n_folds, dtype=codes.dtype)
        one_of_fold[folds] = codes
        is_mixed = np.zeros(len(one_of_fold), dtype=bool)
        is_mixed[folds[one_of_fold[folds] != codes]] = True
        if is_mixed.all() and len(main) == 1:
            return False
        alone += np.bincount(codes[~is_mixed[folds]], minlength=width)
        tested += np.bincount(codes, minlength=width)
    return bool(np.count_nonzero(tested) > 1 and np.all(3 * alone > tested, where=tested > 0))


def _crossings(blocks: Ints, weights: Floats, share: float, is_weighted: bool) -> tuple[Ints, Ints]:
    """Return where the running weight without each block first reaches a share, and passes it."""
    places = np.argsort(blocks, kind="stable")
    owners, sizes = blocks[places], np.bincount(blocks)
    starts = sizes.cumsum() - sizes
    sums, skipped = weights.cumsum(), np.concatenate([[0], weights[places].cumsum()])
    # The running weight without a row's own block, at that row. It rises within each block.
    reached = sums[places] - (skipped[1:] - skipped[starts][owners])
    goals = share * (sums[-1] - (skipped[starts + sizes] - skipped[starts]))

    def passing(levels: Floats) -> Ints:
        before = np.bincount(owners[reached <= levels[owners]], minlength=len(sizes))
        raised = levels + (skipped[starts + before] - skipped[starts])
        return np.asarray(sums.searchsorted(raised, "right"))

    if not is_weighted:
        return passing(np.ceil(goals) - 0.5), passing(np.floor(goals) + 0.5)
    rounding = 1e-12 * sums[-1]
    return passing(goals - rounding), passing(goals + rounding)
