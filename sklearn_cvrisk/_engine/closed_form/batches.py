"""Splits a few at a time, so that the memory stays bounded however many there are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from ..._core.splits import Splits, compact
from ..._core.types import Array, Floats, Ints

PIECE = 2048
BATCH_VALUES = 2**21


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
            return compact(counts[None, rows])
        repeats, chosen = np.divmod(numbers, len(self.held_out))
        blocks = self.blocks[:, rows][repeats]
        trains = blocks >= 0
        for held_out in compact(self.held_out[chosen]).T:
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

    def predict(self, features: Floats, coefficients: Floats) -> Floats:
        """Return the test rows' predictions, given coefficients (splits, features, outputs)."""
        (n_models, width, n_outputs), rows = coefficients.shape, self.rows
        if (self.sizes == 1).all():
            return np.asarray((features[rows][:, None] @ coefficients)[:, 0])
        if n_models * len(features) * n_outputs <= min(16 * len(rows), 4 * BATCH_VALUES):
            # When the models test much of the table between them, one product is quickest.
            stacked = coefficients.transpose(2, 0, 1).reshape(-1, width)
            every = (stacked @ features.T).reshape(n_outputs, -1)
            places = np.repeat(np.arange(n_models) * len(features), self.sizes)
            places += rows
            return np.asarray(every.take(places, axis=1).T)
        found = np.empty((len(rows), n_outputs))
        for stop, size, model in zip(self.sizes.cumsum(), self.sizes, coefficients, strict=True):
            for part in pieces(stop, stop - size):
                found[part] = features[rows[part]] @ model
        return found


def batches(plan: Sequence[Splits], values_each: int) -> Iterator[Batch]:
    """Yield all splits in order, given how many values one split needs."""
    size = max(1, BATCH_VALUES // values_each)
    runs: list[Run] = []
    n_splits = n_repeats = 0
    for splits in plan:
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


def by_family(plan: Sequence[Splits], parts: Sequence[Floats]) -> list[Floats]:
    """Regroup the predictions of all batches by their family of splits."""
    ends = np.cumsum([len(np.asarray(splits.layout.rows)) for splits in plan])
    return np.split(parts[0] if len(parts) == 1 else np.concatenate(parts), ends[:-1])
