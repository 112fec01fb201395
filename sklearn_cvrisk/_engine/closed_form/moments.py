"""Sums over many training sets, each as a total less its held-out blocks."""

from collections.abc import Callable, Sequence

import numpy as np

from ..._core.splits import Splits, compact
from ..._core.types import Floats, Ints
from .batches import BATCH_VALUES, PIECE, Batch, Run, pieces

# Cells pay only while they are few and large.
_MAX_CELLS, _FEWEST_ROWS = 256, 100


class Moments:
    """A statistic that adds up over rows, such as a Gram matrix.

    `statistic` takes sets of rows, of shape (n_sets, n_rows_each), to (n_sets, *shape).
    """

    def __init__(
        self, statistic: Callable[[Ints], Floats], shape: tuple[int, int], plan: Sequence[Splits]
    ) -> None:
        self.statistic, self.shape, self.n_rows = statistic, shape, plan[0].blocks.shape[1]
        self._everything: Floats | None = None
        self._cells: tuple[Ints, Floats] | None = None
        most = min(_MAX_CELLS, self.n_rows // _FEWEST_ROWS, BATCH_VALUES // (shape[0] * shape[1]))
        if (cells := _cells(plan, most)) is not None:
            rows, sizes = np.argsort(cells, kind="stable"), np.bincount(cells)
            starts = sizes.cumsum() - sizes
            sums = self._of_stretches(rows, starts, sizes)
            self._cells, self._everything = (rows[starts], sums), sums.sum(axis=0)

    @property
    def everything(self) -> Floats:
        """The sum over all rows. It is free once a partition has been summed."""
        if self._everything is None:
            self._everything = self.of(np.arange(self.n_rows))
        return self._everything

    def of(self, rows: Ints) -> Floats:
        """Return the sum over some rows."""
        total: Floats = self.statistic(rows[None, :PIECE])[0]
        for piece in pieces(len(rows), PIECE):
            total += self.statistic(rows[None, piece])[0]
        return total

    def training(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return each split's training sum, and the total that it was subtracted from."""
        sums, totals = zip(*map(self._training, batch.runs), strict=True)
        repeats = [len(run.held_out) for run in batch.runs for _ in run.blocks]
        return np.concatenate(sums), np.concatenate(totals).repeat(repeats, axis=0)

    def _training(self, run: Run) -> tuple[Floats, Floats]:
        """Return the training sums of a run's splits, and the totals of its repeats."""
        blocks, held_out = run.blocks, run.held_out
        if run.splits.train is not None:
            total = self.of(run.splits.train)[None]
            return total, total
        if self._cells is not None:
            members, sums = self._cells
            trains = run.counts(np.arange(len(run)), members).astype(float)
            return np.tensordot(trains, sums, 1), self.everything[None].repeat(len(blocks), axis=0)
        rows, bounds = run.tested
        # A block may be held out by several splits; it is summed where it first appears.
        _, firsts, places = np.unique(held_out, return_index=True, return_inverse=True)
        starts = bounds[:-1].reshape(len(blocks), -1)[:, firsts]
        sizes = np.diff(bounds).reshape(len(blocks), -1)[:, firsts]
        is_whole = sizes.sum(axis=1) == self.n_rows
        if self._everything is not None and is_whole.all():
            sizes[:, -1] = 0  # the last block is what the others leave of the total
            held = self._of_stretches(rows, starts, sizes)
            held[:, -1] = self._everything - held.sum(axis=1)
        else:
            held = self._of_stretches(rows, starts, sizes)
            if self._everything is None and is_whole[0]:
                self._everything = held[0].sum(axis=0)
        totals = np.array(
            [
                self.of(np.flatnonzero(used >= 0)) if lowest < 0 else self.everything
                for used, lowest in zip(blocks, blocks.min(axis=1), strict=True)
            ]
        )
        first, *others = places.reshape(held_out.shape).T
        sums = totals[:, None] - held[:, first]
        for column in others:
            sums -= held[:, column]
        return sums.reshape(-1, *self.shape), totals

    def _of_stretches(self, rows: Ints, starts: Ints, sizes: Ints) -> Floats:
        """Return the sum over each stretch of the rows. Short ones of one length go together."""
        sums = np.zeros((sizes.size, *self.shape))
        for size in set(sizes.ravel().tolist()) - {0}:
            equal = np.flatnonzero(sizes == size)
            for piece in pieces(len(equal), size=max(1, PIECE // size)):
                at = starts.flat[equal[piece]]
                if len(at) == 1:
                    sums[equal[piece]] = self.of(rows[at[0] : at[0] + size])
                else:
                    sums[equal[piece]] = self.statistic(rows[at[:, None] + np.arange(size)])
        return sums.reshape(*sizes.shape, *self.shape)


def _cells(plan: Sequence[Splits], most: int) -> Ints | None:
    """Number the sets of rows that no split parts, so that one pass over them serves all splits.

    Return None if there are too many, or if one pass would do anyway.
    """
    divisions = [
        (blocks, each.n_blocks + 1) for each in plan if each.train is None for blocks in each.blocks
    ]
    if len(divisions) < 2:
        return None
    cells = np.zeros(len(divisions[0][0]), dtype=np.intp)
    for blocks, width in divisions:
        if width > most:
            return None
        cells *= width
        cells += blocks
        cells += 1
        numbers = np.cumsum(np.bincount(cells) > 0) - 1
        if numbers[-1] >= most:
            return None
        cells = numbers.take(cells)
    return compact(cells)
