"""Whether folds are periods, and the predictions of each period, group or subgroup."""

import numpy as np

from .splits import Layout
from .types import Ints


def why_not_periods(layout: Layout, is_backtest: bool) -> str | None:
    """Return why the folds of a layout sorted by row are not consecutive stretches of rows."""
    folds = layout.folds
    if folds is None:
        return "this result has no folds to serve as periods"
    if layout.repeats is not None and is_backtest:
        return "the test periods overlap, so they would look more alike than they are"
    n_runs = np.count_nonzero(folds[1:] != folds[:-1]) + 1
    if layout.repeats is not None or n_runs > layout.n_folds:
        return "the folds are shuffled or interleaved, so they are not periods"
    if n_runs == len(folds) and not is_backtest:
        return "each fold is one row, predicted from later rows too, as if they were shuffled"
    return None


def pieces(numbers: Ints) -> list[Ints]:
    """Return the positions that hold each number from 0 up, in rising order."""
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
