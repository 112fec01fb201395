"""Rows in time: their stamps, forward splits, and whether folds are periods."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .._support.checks import name_rows
from .._support.types import Ints
from .columns import check_length, flattened, is_missing
from .splits import Layout, Splits, backtest_direction, compact

# A t interval on fewer periods than this is several times too wide, so they are cut into parts.
FEWEST_PERIODS = 5


def read_time(stamps: Any, n_rows: int) -> Ints:
    """Return each row's place in time, from 0 up, given dates, periods or numbers."""
    stamps = flattened(stamps)
    values = np.asarray(stamps, dtype=object if isinstance(stamps, list | tuple) else None)
    check_length(values, "time", n_rows)
    if isinstance(values[0], tuple):
        raise TypeError(
            f"time must hold one stamp for each row; got {values[0]!r}. From an index of several "
            "levels, pass that of the dates, as index.get_level_values gives."
        )
    if getattr(getattr(stamps, "dtype", None), "ordered", False):  # pandas' ordered categories
        codes = np.asarray(getattr(stamps, "cat", stamps).codes)
        values = np.where(codes < 0, np.nan, codes)
    elif type(getattr(stamps, "dtype", None)).__name__ == "Enum":  # those of polars
        values = np.asarray(stamps.to_physical())
    elif all(isinstance(each, str | bytes) for each in values):
        values = _iso_dates(values)
    if values.dtype.kind in "fmM":
        missing = ~np.isfinite(values)
    else:
        missing = np.fromiter(map(is_missing, values), bool, n_rows)
    if missing.any():
        raise ValueError(
            f"time is missing in {name_rows(np.flatnonzero(missing))}. Every row needs a stamp: "
            "remove or fill in those rows."
        )
    try:
        return compact(np.unique(values, return_inverse=True)[1])
    except TypeError as error:
        raise TypeError(f"time must hold stamps of one kind that can be sorted: {error}") from None


def _iso_dates(texts: Any) -> Any:
    with suppress(ValueError):
        return np.asarray(texts, dtype="datetime64")
    raise ValueError(
        f'time holds text such as "{texts[0]}", whose order is unclear. Pass dates, periods or '
        'numbers, as pandas.to_datetime gives, or text in the form "2024-03-31".'
    )


def forward_splits(time: Ints, n_splits: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield `TimeSeriesSplit`'s splits of the distinct stamps, as rows in time order."""
    order, n_stamps = np.argsort(time, kind="stable"), int(time.max()) + 1
    if n_stamps < 3:
        raise ValueError(
            f"A backtest needs three distinct stamps in time or more; there are {n_stamps}. To "
            "test on other rows of the same moments, leave out time."
        )
    n_splits = min(n_splits, n_stamps - 1)
    size = n_stamps // (n_splits + 1)
    edges = time[order].searchsorted(n_stamps - size * np.arange(n_splits, -1, -1))
    for start, stop in itertools.pairwise(edges):
        yield order[:start], order[start:stop]


def check_forward(main: Sequence[Splits], time: Ints) -> None:
    """Refuse splits that train on rows which are not earlier than all of their test rows."""
    singles = (split.indices() for splits in main for split in splits.each())
    for number, (train, test) in enumerate(singles):
        if (late := train[time[train] >= time[test].min()]).size:
            raise ValueError(
                f"By time, split {number} of cv trains on {name_rows(late)}, which come no earlier "
                "than its first test row. Pass a number as cv, which makes forward splits of "
                "whole stamps."
            )


def time_of_backtest(main: Sequence[Splits], groups: Ints | None) -> Ints:
    """Return each row's place in time, as far as the splits of a backtest show it.

    Within a period it follows the order of the rows. Groups that each lie in one period, as
    days do, are one moment each.
    """
    n_rows = main[0].blocks.shape[1]
    periods = np.zeros(n_rows, dtype=np.intp)
    for number, splits in reversed(list(enumerate(main[:: backtest_direction(main)], 1))):
        periods[splits.layout.rows] = number
    tested = periods[periods > 0]
    if len(main) < FEWEST_PERIODS and np.count_nonzero(np.diff(tested)) >= len(main):
        return compact(periods)  # the rows are in another order, so a period can't be cut
    places = np.arange(n_rows)
    if groups is not None:
        firsts = np.unique(groups, return_index=True)[1][groups]
        places = firsts if (periods[firsts] == periods).all() else places
    return compact(np.unique(periods * n_rows + places, return_inverse=True)[1])


def folds_in_time(layout: Layout, time: Ints | None) -> tuple[Ints, Ints]:
    """Return the order of a layout's predictions in time, and their folds in that order."""
    assert layout.folds is not None
    order = np.arange(len(layout.folds))
    if time is not None:
        order = np.lexsort((layout.folds, time[layout.rows]))
    return order, layout.folds[order]


def why_not_periods(layout: Layout, is_backtest: bool, time: Ints | None = None) -> str | None:
    """Return why the folds are not consecutive stretches of time, or without it of the rows."""
    if layout.folds is None:
        return "this result has no folds to serve as periods"
    if layout.repeats is not None and is_backtest:
        return "the test periods overlap, so they would look more alike than they are"
    folds = folds_in_time(layout, time)[1]
    n_runs = np.count_nonzero(folds[1:] != folds[:-1]) + 1
    if layout.repeats is not None or n_runs > layout.n_folds:
        return "the folds are shuffled or interleaved, so they are not periods"
    if n_runs == len(folds) and not is_backtest and time is None:
        return "each fold is one row, predicted from later rows too, as if they were shuffled"
    return None


def pieces(numbers: Ints) -> list[Ints]:
    """Return the positions that hold each number from 0 up, in rising order."""
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
