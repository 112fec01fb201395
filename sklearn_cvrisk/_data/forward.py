"""A backtest's splits, counted in stamps of time and not in rows."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator, TimeSeriesSplit

from .._support.checks import check_count
from .._support.types import Ints, Rows
from .splits import read_time


class ForwardSplit(BaseCrossValidator):
    """`TimeSeriesSplit`, counted in distinct stamps, so that many rows may share one.

    This library's functions give it the stamps in `time=`. In scikit-learn's own, pass them as
    `groups`. The rows may be in any order. A stamp that no row has is not counted.

    Parameters
    ----------
    n_splits : int, default=5
        The number of test periods, which end with the last stamp.
    test_size : int or None, default=None
        The stamps in each test period; by default, all of them over ``n_splits + 1``.
    gap : int, default=0
        The stamps left out before each test period. To forecast h stamps ahead, use h - 1.
    max_train_size : int or None, default=None
        The stamps in a sliding window of training rows; by default, all earlier ones train.

    Examples
    --------
    >>> years = [2020, 2021, 2022, 2023] * 2
    >>> for train, test in ForwardSplit(2, gap=1).split(years, groups=years):
    ...     print(train, test)
    [0 4] [2 6]
    [0 4 1 5] [3 7]
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self,
        n_splits: int = 5,
        *,
        test_size: int | None = None,
        gap: int = 0,
        max_train_size: int | None = None,
    ) -> None:
        self.n_splits = n_splits
        self.test_size = test_size
        self.gap = gap
        self.max_train_size = max_train_size

    def get_n_splits(
        self, X: Rows | None = None, y: Rows | None = None, groups: Rows | None = None
    ) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y, groups : array-like, optional
            Ignored.

        Returns
        -------
        int
            The number of test periods.
        """
        return check_count(self.n_splits, "n_splits", 2)

    def split(
        self, X: Rows, y: Rows | None = None, groups: Rows | None = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """Yield the splits, from the earliest on.

        Parameters
        ----------
        X, y : array-like of n_samples rows
            Only the number of rows is read.
        groups : array-like of shape (n_samples,)
            Each row's date, period or number in time.

        Yields
        ------
        tuple of ndarray of int
            The positions of the training rows and of the test rows, each in time order.
        """
        if groups is None:
            raise ValueError(
                "ForwardSplit needs each row's date or period. Pass them as time=, or in "
                "scikit-learn's own functions as groups=."
            )
        time = read_time(groups, X.shape[0] if hasattr(X, "shape") else len(X))
        n_stamps, order = int(time.max()) + 1, np.argsort(time, kind="stable")
        starts = time[order].searchsorted(np.arange(n_stamps + 1))
        for train, test in self._of_stamps(n_stamps).split(np.arange(n_stamps)):
            yield (
                order[starts[train[0]] : starts[train[-1] + 1]].copy(),
                order[starts[test[0]] : starts[test[-1] + 1]].copy(),
            )

    def _of_stamps(self, n_stamps: int) -> TimeSeriesSplit:
        """Return the splitter of so many stamps, having checked that they are enough."""
        n_splits, gap = self.get_n_splits(), check_count(self.gap, "gap", 0)
        size = max(n_stamps // (n_splits + 1), 1)
        if self.test_size is not None:
            size = check_count(self.test_size, "test_size", 1)
        if self.max_train_size is not None:
            check_count(self.max_train_size, "max_train_size", 1)
        if (needed := n_splits * size + gap + 1) > n_stamps:
            raise ValueError(
                f"The horizon is longer than the data: {n_splits:,} test periods of "
                f"test_size={size:,}, after gap={gap:,} and one stamp to train on, take {needed:,} "
                f"distinct stamps, and there are {n_stamps:,}. Lower n_splits, test_size or gap."
            )
        return TimeSeriesSplit(
            n_splits, test_size=size, gap=gap, max_train_size=self.max_train_size
        )
