"""Gram matrices of many training sets, each as a total less its held-out blocks."""

import numpy as np

from ..._core.splits import Splits
from ..._core.types import Floats, Ints

_PIECE = 2048


def pieces(stop: int, start: int = 0) -> list[slice]:
    """Divide rows into pieces that stay in the processor's cache."""
    return [slice(at, min(at + _PIECE, stop)) for at in range(start, stop, _PIECE)]


class Moments:
    """The weighted cross-products of a table's columns."""

    def __init__(self, table: Floats, weights: Floats | None) -> None:
        self.table = table if weights is None else table * np.sqrt(weights)[:, None]
        self._everything: Floats | None = None

    @property
    def everything(self) -> Floats:
        """The Gram matrix of all rows."""
        if self._everything is None:
            self._everything = self.table.T @ self.table
        return self._everything

    def of(self, rows: Ints) -> Floats:
        """Return the Gram matrix of some rows."""
        part = self.table.take(rows[:_PIECE], axis=0)
        gram = part.T @ part
        for piece in pieces(len(rows), _PIECE):
            part = self.table.take(rows[piece], axis=0)
            gram += part.T @ part
        return gram

    def training(self, splits: Splits, repeats: slice, chosen: slice) -> tuple[Floats, Floats]:
        """Return the training Gram matrices, and the diagonals that they were taken from."""
        if splits.train is not None:
            gram = self.of(splits.train)
            return gram[None], gram.diagonal()[None]
        blocks, held_out = splits.blocks[repeats], splits.held_out[chosen]
        needed, places = np.unique(held_out, return_inverse=True)
        shape = (self.table.shape[1],) * 2
        held, totals = (
            np.empty((len(blocks), len(needed), *shape)),
            np.empty((len(blocks), 1, *shape)),
        )
        for repeat, order in enumerate(np.argsort(blocks, axis=1, kind="stable")):
            ranked = blocks[repeat, order]
            starts, stops = ranked.searchsorted(needed), ranked.searchsorted(needed, "right")
            for place, (start, stop) in enumerate(zip(starts, stops, strict=True)):
                held[repeat, place] = self.of(order[start:stop])
            if self._everything is None and (stops - starts).sum() == len(order):
                self._everything = held[repeat].sum(axis=0)
            totals[repeat] = self.everything if ranked[0] >= 0 else self.of(order[ranked >= 0])
        first, *others = places.reshape(held_out.shape).T
        grams = totals - held[:, first]
        for column in others:
            grams -= held[:, column]
        diagonals = np.repeat(np.einsum("rsii->ri", totals), len(held_out), axis=0)
        return grams.reshape(-1, *shape), diagonals
