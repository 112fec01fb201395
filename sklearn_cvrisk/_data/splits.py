"""Splits as blocks of rows or as periods in time, and the layout of their predictions."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np

from .._support.checks import name_rows
from .._support.types import Array, Ints
from .columns import check_length, flattened, is_missing, read_only

# A t interval on fewer periods than this is several times too wide, so they are cut into parts.
FEWEST_PERIODS = 5

# ISO 8601 lets a date stop at the month or the year. Four digits that are no recent year may as
# well be a day and a month.
_MONTH, _YEAR = re.compile(r"\d{4}-\d\d"), re.compile(r"(19|20)\d\d")


def as_small_ints(numbers: Array) -> Ints:
    """Store numbers from -1 up in the smallest signed type that holds them."""
    return numbers.astype(np.min_scalar_type(-int(numbers.max(initial=0)) - 2), copy=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class Layout:
    """Which row and which fold each held-out prediction belongs to.

    A fold is one held-out block of one split. `folds` numbers them in the order of
    `shape`, which is (repeats, splits, blocks held out by a split); it is None when
    unknown. `rows` is ``slice(None)`` when every row appears once, in order.
    """

    rows: Ints | slice
    folds: Ints | None
    shape: tuple[int, int, int]

    def __post_init__(self) -> None:
        # Every metric shares them, a user's loss included.
        for name in ("rows", "folds"):
            if isinstance(numbers := getattr(self, name), np.ndarray):
                object.__setattr__(self, name, read_only(numbers))

    @property
    def n_folds(self) -> int:
        return math.prod(self.shape)

    def positions(self, mask: Array) -> Ints:
        """Return the distinct rows behind the predictions that a mask selects."""
        return np.flatnonzero(mask) if isinstance(self.rows, slice) else np.unique(self.rows[mask])

    def select(self, mask: Array) -> "Layout":
        """Return the layout of the predictions that a mask selects."""
        return replace(
            self,
            rows=np.flatnonzero(mask) if isinstance(self.rows, slice) else self.rows[mask],
            folds=None if self.folds is None else self.folds[mask],
        )

    @cached_property
    def is_shuffled(self) -> bool:
        """Whether folds are scattered over the rows, so that neighbours train each other."""
        if self.folds is None or (isinstance(self.rows, slice) and self.n_folds == len(self.folds)):
            return self.folds is not None
        rows = np.arange(len(self.folds)) if isinstance(self.rows, slice) else self.rows
        order = np.argsort(self.folds, kind="stable")
        gaps = np.diff(rows[order])[np.diff(self.folds[order]) == 0]
        return bool(gaps.size) and bool((gaps > 1).mean() > 0.25)

    @cached_property
    def tested(self) -> Ints | slice:
        """For a layout sorted by row, the distinct rows."""
        return self.rows if self.repeats is None else np.unique(np.asarray(self.rows))

    @cached_property
    def repeats(self) -> Ints | None:
        """For a layout sorted by row, how often each tested row appears; None if once."""
        if isinstance(self.rows, slice) or np.all(self.rows[1:] > self.rows[:-1]):
            return None
        counts = np.bincount(self.rows)
        return counts[counts > 0]


def row_means(values: Array, repeats: Ints | None) -> Array:
    """Return each row's mean along the last axis, given the `repeats` of the values' layout."""
    if repeats is None:
        return np.asarray(values)
    return np.asarray(np.add.reduceat(values, np.cumsum(repeats) - repeats, axis=-1) / repeats)


def whole_layout(rows: Ints | None = None) -> Layout:
    """Return the layout of one model's predictions, for some rows or for all."""
    return Layout(rows=slice(None) if rows is None else rows, folds=None, shape=(1, 1, 1))


@dataclass(frozen=True, kw_only=True, eq=False)
class Splits:
    """A family of splits: the rows are divided into blocks, and each split holds some out.

    A split trains on every other block. K-fold cross-validation is K blocks and
    ``held_out=[[0], ..., [K - 1]]``; a random split is two blocks and ``[[0]]``.

    Attributes
    ----------
    role : str
        The key under which a widening finds the losses of these splits.
    blocks : ndarray of int, shape (n_repeats, n_rows)
        The block of each row in each repeat, from 0 up; -1 leaves the row out.
    held_out : ndarray of int, shape (n_splits, n_held_out)
        The blocks that each split tests on. Every repeat makes all these splits.
    train : ndarray of int or None
        For a single split, the training rows in order, if they are not simply the rest.
    """

    role: str
    blocks: Ints
    held_out: Ints
    train: Ints | None = None
    # Some models depend on the order of their rows: a splitter's own, where it isn't sorted.
    _orders: Mapping[int, Ints] = field(default_factory=dict)
    # Likewise the order of the test rows, which only a scorer may notice.
    _test_orders: Mapping[int, Ints] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.blocks) * len(self.held_out)

    @cached_property
    def n_blocks(self) -> int:
        """The number of blocks."""
        return max(int(self.blocks.max()), int(self.held_out.max())) + 1

    @property
    def is_partition(self) -> bool:
        """Whether each row is tested once a repeat, by a model trained on all other blocks."""
        return self.train is None and self.held_out.shape == (self.n_blocks, 1)

    @property
    def is_leave_one_out(self) -> bool:
        return self.is_partition and self.n_blocks == self.blocks.shape[1] == len(self)

    def each(self) -> Iterator["Splits"]:
        """Yield the splits one by one, each small enough to send to a worker.

        Yields
        ------
        Splits
            A family of one split.
        """
        for blocks in self.blocks:
            for number, held_out in enumerate(self.held_out):
                train = self._orders.get(number, self.train)
                yield Splits(
                    role=self.role, blocks=blocks[None], held_out=held_out[None], train=train
                )

    def indices(self) -> tuple[Ints, Ints]:
        """Return the training and the test rows of a single split.

        Returns
        -------
        tuple of ndarray of int
            The positions of the training rows, and of the test rows.
        """
        blocks = self.blocks[0]
        test = np.concatenate([(blocks == block).nonzero()[0] for block in self.held_out[0]])
        if self.train is not None:
            return self.train, test
        trains = blocks >= 0
        trains[test] = False
        return trains.nonzero()[0], test

    @cached_property
    def layout(self) -> Layout:
        """The test rows of every split in turn, block by block: the engine's order."""
        n_repeats, n_rows = self.blocks.shape
        width = self.n_blocks + 1
        offsets = width * np.arange(n_repeats)[:, None] + 1
        counts = np.bincount((self.blocks + offsets).ravel(), minlength=n_repeats * width)
        wanted = (self.held_out.ravel() + offsets).ravel()
        sizes = counts[wanted]
        picks = np.repeat(np.cumsum(counts)[wanted] - np.cumsum(sizes), sizes)
        picks += np.arange(len(picks))
        rows = np.argsort(self.blocks, axis=1, kind="stable").ravel()[picks]
        return Layout(
            rows=rows.astype(np.int32) if n_rows < 2**31 else rows,
            folds=np.repeat(as_small_ints(np.arange(len(sizes))), sizes),
            shape=(n_repeats, self.held_out.shape[0], self.held_out.shape[1]),
        )


def partition(blocks: Ints, n_blocks: int, role: str = "main") -> Splits:
    """Return the splits that hold out each of the first `n_blocks` blocks in turn."""
    held_out = np.arange(n_blocks)[:, None]
    return Splits(role=role, blocks=as_small_ints(np.atleast_2d(blocks)), held_out=held_out)


def index_pairs(main: Sequence[Splits]) -> Iterator[tuple[Ints, Ints]]:
    """Yield the training and the test rows of every split, as its splitter gave them."""
    for splits in main:
        for number, split in enumerate(splits.each()):
            train, test = split.indices()
            yield train.astype(np.intp), splits._test_orders.get(number, test).astype(np.intp)


def training_share(main: Sequence[Splits]) -> float | None:
    """Return the share of the rows that the model behind a prediction trained on, on average."""
    if not main:
        return None
    n_rows, tested, trained = main[0].blocks.shape[1], [], []
    for splits in main:
        sizes = np.bincount(np.asarray(splits.layout.folds))
        tested.append(sizes)
        trained.append(n_rows - sizes if splits.train is None else [len(splits.train)])
    return float(np.average(np.concatenate(trained), weights=np.concatenate(tested)) / n_rows)


def is_backtest(main: Sequence[Splits]) -> bool:
    """Return whether the splits move through time, whatever the order of the rows."""
    return backtest_direction(main) != 0


def backtest_direction(main: Sequence[Splits]) -> int:
    """Return 1 if the splits move forward in time, -1 if backward, and 0 if they are no backtest.

    No split of a backtest trains on rows that it or a later one tests. Some train on an earlier
    one's test rows, or else all train only on rows above their own.
    """
    if len(main) < 2 or any(len(splits) > 1 for splits in main):
        return 0
    for direction in (1, -1):
        last_test, is_above = np.full(main[0].blocks.shape[1], -1), True
        for number, splits in enumerate(main[::direction]):
            last_test[splits.layout.rows] = number
        seen = []
        for splits in main[::direction]:
            train, test = splits.indices()
            seen.append(last_test[train].max())
            is_above &= bool(train.max() < test.min())
        if (np.array(seen) < np.arange(len(main))).all() and (max(seen) >= 0 or is_above):
            return direction
    return 0


def in_row_order(main: Sequence[Splits]) -> tuple[Layout, Ints]:
    """Return the layout of the main splits sorted by row, and the order that sorts it."""
    layouts = [splits.layout for splits in main]
    starts = np.cumsum([0] + [layout.n_folds for layout in layouts])
    rows = np.concatenate([np.asarray(layout.rows) for layout in layouts])
    folds = np.concatenate(
        [
            as_small_ints(np.asarray(layout.folds, np.intp) + start)
            for layout, start in zip(layouts, starts, strict=False)
        ]
    )
    order = np.argsort(rows, kind="stable")
    whole = len(main) == 1 and main[0].is_partition
    layout = Layout(
        rows=slice(None) if whole else rows[order],
        folds=folds[order],
        shape=(1, int(starts[-1]), 1),
    )
    return layout, order


def has_same_folds(first: Layout, second: Layout) -> bool:
    """Return whether the same rows are tested together, however the folds are numbered."""
    if first is second:
        return True
    if first.shape != second.shape or not np.array_equal(
        np.asarray(first.rows), np.asarray(second.rows)
    ):
        return False
    if first.folds is None or second.folds is None:
        return first.folds is second.folds
    renumbered = np.zeros(first.n_folds, dtype=np.intp)
    renumbered[first.folds] = second.folds
    return np.array_equal(renumbered[first.folds], second.folds)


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
    elif values.dtype.kind in "OSU" and any(isinstance(each, str | bytes) for each in values):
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
        return as_small_ints(np.unique(values, return_inverse=True)[1])
    except TypeError as error:
        raise TypeError(f"time must hold stamps of one kind that can be sorted: {error}") from None


def distinct_stamps(stamps: object, time: Ints) -> Array:
    """Return the user's stamp of each place in time. Another library's objects become text."""
    found = np.asarray(flattened(stamps))[np.unique(time, return_index=True)[1]]
    return found.astype(str) if found.dtype.kind in "OS" else found


def period_ends(layout: Layout, time: Ints, stamps: Array) -> tuple[tuple[str, str], ...]:
    """Return the first and the last stamp that each fold tests, as text, in time order."""
    tested = time[layout.rows]
    folds = np.zeros(len(tested), np.intp) if layout.folds is None else layout.folds
    ends = sorted((tested[at].min(), tested[at].max()) for at in positions_by(folds) if len(at))

    def text(place: int) -> str:
        if stamps.dtype.kind == "M":
            return str(np.datetime_as_string(stamps[place], unit="auto")).replace("T", " ")
        return str(stamps[place]).removesuffix(" 00:00:00")

    return tuple((text(first), text(last)) for first, last in ends)


def _iso_dates(cells: Array) -> Array:
    """Return text as dates, with None where it is blank or missing."""
    dates: dict[object, datetime | None] = {}
    for row, cell in enumerate(cells.tolist()):
        if cell in dates:
            continue
        if is_missing(cell):
            dates[cell] = None
        elif isinstance(cell, str | bytes):
            dates[cell] = _iso_date(cell.decode() if isinstance(cell, bytes) else cell, row)
        else:
            raise TypeError(
                f"time must hold stamps of one kind, and it mixes text with {cell!r}, in row "
                f"{row}. Make them all dates, as pandas.to_datetime does, or all numbers."
            )
    return np.array([dates[cell] for cell in cells.tolist()], dtype=object)


def _iso_date(cell: str, row: int) -> datetime | None:
    text = cell.strip()
    if not text:
        return None
    if _YEAR.fullmatch(text):
        text += "-01"
    if _MONTH.fullmatch(text):
        text += "-01"
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            f'time holds the text "{cell:.60}", in row {row}, whose order is unclear. Pass dates, '
            "as pandas.to_datetime(time, format=...) gives, numbers, or text in the form "
            '"2024-03-31".'
        ) from None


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


def refit_order(main: Sequence[Splits], time: Ints | None) -> Ints | None:
    """Return all rows in time order, if the folds train in that order and the table has another."""

    def is_forward(stamps: Ints) -> bool:
        return bool((stamps[1:] >= stamps[:-1]).all())

    if time is None or is_forward(time):
        return None
    if not all(is_forward(time[train]) for train, _ in index_pairs(main)):
        return None
    return np.argsort(time, kind="stable")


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
        return as_small_ints(periods)  # the rows are in another order, so a period can't be cut
    places = np.arange(n_rows)
    if groups is not None:
        firsts = np.unique(groups, return_index=True)[1][groups]
        places = firsts if (periods[firsts] == periods).all() else places
    return as_small_ints(np.unique(periods * n_rows + places, return_inverse=True)[1])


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
    folds = folds_in_time(layout, time)[1]
    n_runs = np.count_nonzero(folds[1:] != folds[:-1]) + 1
    if layout.repeats is not None or n_runs > layout.n_folds:
        if is_backtest:
            return "the test periods overlap, so they would look more alike than they are"
        return "the folds are shuffled or interleaved, so they are not periods"
    if n_runs == len(folds) and not is_backtest and time is None:
        return "each fold is one row, predicted from later rows too, as if they were shuffled"
    return None


def are_forward_windows(folds: Ints, time: Ints) -> bool:
    """Return whether folds that overlap in time move forward, as those of a rolling origin do."""
    windows = sorted((np.unique(time[rows]) for rows in positions_by(folds)), key=np.min)
    starts, ends = np.array([(stamps[0], stamps[-1]) for stamps in windows]).T
    # The last few windows may all be cut short by the end of the data.
    if (np.diff(starts) == 0).any() or (np.diff(ends) < 0).any() or ends[0] == ends[-1]:
        return False
    # Folds that are dealt in turn move forward too, but each skips stamps and spans them all.
    skips_stamps = any(len(stamps) <= np.ptp(stamps) for stamps in windows)
    return not skips_stamps or bool(ends[0] < starts[-1])


def positions_by(numbers: Ints) -> list[Ints]:
    """Return the positions that hold each number from 0 up, in rising order."""
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
