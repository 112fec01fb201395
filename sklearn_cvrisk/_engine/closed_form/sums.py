"""Sums over many training sets, each as a total less its held-out blocks.

Splits are taken a few at a time, so that the memory stays bounded however many there are.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from scipy import sparse

from ..._data.splits import Splits, as_small_ints
from ..._support.types import Array, Floats, Ints

# These sizes are heuristics. The rows that are read at once, and the numbers in a batch (16 MB).
PIECE = 2048
BATCH_VALUES = 2**21
# Every model may predict every row, within these multiples of the test rows and of a batch.
_TIMES_TESTED, _TIMES_BATCH = 16, 4
# Cells pay only while they are few and large.
_MAX_CELLS, _FEWEST_ROWS = 256, 100


def pieces(stop: int, start: int = 0, size: int = PIECE) -> list[slice]:
    """Divide rows into pieces that stay in the processor's cache."""
    return [slice(at, min(at + size, stop)) for at in range(start, stop, size)]


@dataclass(frozen=True, eq=False)
class Run:
    """Consecutive splits of one family: whole repeats, or a part of one."""

    splits: Splits
    repeats: slice
    chosen: slice

    @property
    def blocks(self) -> Ints:
        return self.splits.blocks[self.repeats]

    @property
    def held_out(self) -> Ints:
        return self.splits.held_out[self.chosen]

    def __len__(self) -> int:
        return len(self.blocks) * len(self.held_out)

    @cached_property
    def tested(self) -> tuple[Ints, Ints]:
        """The test rows of each split's blocks in turn, and the bounds between the blocks."""
        layout = self.splits.layout
        assert layout.folds is not None and not isinstance(layout.rows, slice)
        _, n_splits, n_held_out = layout.shape
        first = (self.repeats.start * n_splits + self.chosen.start) * n_held_out
        folds = np.arange(first, first + len(self) * n_held_out + 1, dtype=layout.folds.dtype)
        bounds = layout.folds.searchsorted(folds)
        return layout.rows[bounds[0] : bounds[-1]], bounds - bounds[0]

    def counts(self, numbers: Ints, rows: Ints | slice = slice(None)) -> Array:
        """Return how often each row trains the splits of these numbers, a line for each."""
        if self.splits.train is not None:
            counts = np.bincount(self.splits.train, minlength=self.blocks.shape[1])
            return as_small_ints(counts[None, rows])
        repeats, chosen = np.divmod(numbers, len(self.held_out))
        blocks = self.blocks[:, rows][repeats]
        trains = blocks >= 0
        for held_out in as_small_ints(self.held_out[chosen]).T:
            trains &= blocks != held_out[:, None]
        return trains


class Batch:
    """Splits that are solved together, numbered through their runs.

    `rows` are the test rows of each split in turn, and `sizes` says how many each has.
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
        self._starts = [0, *accumulate(map(len, runs))]
        self.rows = np.concatenate([run.tested[0] for run in runs])
        self.sizes = np.concatenate(
            [np.diff(run.tested[1][:: run.held_out.shape[1]]) for run in runs]
        )

    def counts(self, numbers: Ints) -> Array:
        """Return how often each row trains the splits of these rising numbers."""
        owned = np.split(numbers, numbers.searchsorted(self._starts[1:-1]))
        each = zip(self.runs, self._starts, owned, strict=False)
        return np.concatenate([run.counts(own - start) for run, start, own in each if len(own)])

    def predict(self, features: Floats | sparse.csr_array, coefficients: Floats) -> Floats:
        """Return the test rows' predictions, given coefficients (splits, features, outputs)."""
        (n_models, width, n_outputs), rows = coefficients.shape, self.rows
        if (self.sizes == 1).all():
            tested = features[rows].toarray() if sparse.issparse(features) else features[rows]
            return np.asarray((tested[:, None] @ coefficients)[:, 0])
        n_for_all_rows = n_models * features.shape[0] * n_outputs
        if n_for_all_rows <= min(_TIMES_TESTED * len(rows), _TIMES_BATCH * BATCH_VALUES):
            # When the models test much of the table between them, one product is quickest.
            stacked = coefficients.transpose(2, 0, 1).reshape(-1, width)
            every = (stacked @ features.T).reshape(n_outputs, -1)
            places = np.repeat(np.arange(n_models) * features.shape[0], self.sizes)
            places += rows
            return np.asarray(every.take(places, axis=1).T)
        found = np.empty((len(rows), n_outputs))
        for stop, size, model in zip(self.sizes.cumsum(), self.sizes, coefficients, strict=True):
            for part in pieces(stop, stop - size):
                found[part] = features[rows[part]] @ model
        return found


def batches(families: Sequence[Splits], values_each: int) -> Iterator[Batch]:
    """Yield all splits in order, given how many values one split needs."""
    size = max(1, BATCH_VALUES // values_each)
    runs: list[Run] = []
    n_splits = n_repeats = 0
    for splits in families:
        most_repeats = max(2, BATCH_VALUES // splits.blocks.shape[1])
        step = max(1, min(size // len(splits.held_out), most_repeats))
        for repeats in pieces(len(splits.blocks), size=step):
            for chosen in pieces(len(splits.held_out), size=size):
                run = Run(splits, repeats, chosen)
                if n_splits + len(run) > size or n_repeats + len(run.blocks) > most_repeats:
                    yield Batch(runs)
                    runs, n_splits, n_repeats = [], 0, 0
                runs.append(run)
                n_splits, n_repeats = n_splits + len(run), n_repeats + len(run.blocks)
    yield Batch(runs)


def by_family(families: Sequence[Splits], by_batch: Sequence[Floats]) -> list[Floats]:
    """Regroup the predictions of all batches by their family of splits."""
    ends = np.cumsum([len(np.asarray(splits.layout.rows)) for splits in families])
    return np.split(by_batch[0] if len(by_batch) == 1 else np.concatenate(by_batch), ends[:-1])


class Moments:
    """A statistic that adds up over rows, such as a Gram matrix.

    `statistic` takes sets of rows, of shape (n_sets, n_rows_each), to (n_sets, *shape).
    """

    def __init__(
        self,
        statistic: Callable[[Ints], Floats],
        shape: tuple[int, int],
        families: Sequence[Splits],
    ) -> None:
        self.statistic, self.shape, self.n_rows = statistic, shape, families[0].blocks.shape[1]
        self._everything: Floats | None = None
        self._cells: tuple[Ints, Floats] | None = None
        most = min(_MAX_CELLS, self.n_rows // _FEWEST_ROWS, BATCH_VALUES // (shape[0] * shape[1]))
        if (cells := _cells(families, most)) is not None:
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


def _cells(families: Sequence[Splits], most: int) -> Ints | None:
    """Number the sets of rows that no split parts, so that one pass over them serves all splits.

    Return None if there are too many, or if one pass would do anyway.
    """
    divisions = [
        (blocks, each.n_blocks + 1)
        for each in families
        if each.train is None
        for blocks in each.blocks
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
    return as_small_ints(cells)
