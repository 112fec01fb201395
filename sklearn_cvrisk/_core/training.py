"""Statistics of each split's training rows, from which the best constants are found."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .splits import Splits
from .targets import Targets
from .types import Array, Floats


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
        trains = (split.indices()[0] for splits in self.main for split in splits.each())
        found = [of(np.bincount(train, minlength=len(values))) for train in trains]
        return np.concatenate(found) if found else of(1)

    def cheapest(self, costs: Floats) -> Array:
        """Return each split's best choice, given totals of shape (n_splits, n_choices)."""
        if self.is_leave_one_out:
            # Leaving a row out of balanced classes tips the choice against that very row,
            # so a constant would seem to be always wrong.
            costs = np.broadcast_to(costs.sum(axis=0), costs.shape)
        choices: Array = costs.argmin(axis=1)
        return choices

    @property
    def is_leave_one_out(self) -> bool:
        return len(self.main) == 1 and self.main[0].is_leave_one_out
