"""The conservative Z interval."""

import math
from collections.abc import Iterator

import numpy as np

from .._core.checks import check_budget, check_count, check_number
from .._core.design import Design
from .._core.evidence import Evidence, Widened
from .._core.formulas import z_quantile
from .._core.interval import Interval
from .._core.splits import Splits, partition
from ._base import Widening, symmetric
from ._corrected_t import count_tested


class ConservativeZ(Widening):
    """The conservative Z interval of Nadeau and Bengio (2003). It errs wide.

    It takes ``n_splits * (1 + 2 * n_halvings)`` extra fits: 315 by default.

    Parameters
    ----------
    n_splits : int, default=15
        The number of random splits of the whole data, and of each half.
    n_halvings : int, default=10
        How often the data is halved to estimate the variance.
    test_size : float, default=0.1
        The share of all rows, or groups, that each split tests; below 0.5.

    Notes
    -----
    Two disjoint halves give independent estimates, whose squared difference shows the
    variance at half the size [1]_. That overstates the variance at the full size.

    References
    ----------
    .. [1] Nadeau and Bengio, "Inference for the generalization error", Machine Learning 52
       (2003).
    """

    name = "conservative_z"

    def __init__(self, n_splits: int = 15, n_halvings: int = 10, test_size: float = 0.1) -> None:
        self.n_splits = n_splits
        self.n_halvings = n_halvings
        self.test_size = test_size

    def check(self) -> None:
        check_count(self.n_splits, "n_splits", 1)
        check_count(self.n_halvings, "n_halvings", 1)
        check_number(self.test_size, "test_size", 0, 0.5, strict=True)
        check_budget(self.n_splits * (1 + 2 * self.n_halvings))

    def plan(self, design: Design) -> Iterator[Splits]:
        n_test = count_tested(self.test_size, design.n_units)
        whole = [design.random_split(n_test) for _ in range(self.n_splits)]
        yield partition(np.array(whole), 1, "whole")
        halvings = [design.random_folds(2) for _ in range(self.n_halvings)]
        for side, role in enumerate(("first_half", "second_half")):
            blocks = [
                design.random_split(n_test, among=halves == side)
                for halves in halvings
                for _ in range(self.n_splits)
            ]
            yield partition(np.array(blocks), 1, role)

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        def averages(role: str) -> np.ndarray:
            losses = evidence.losses[role]
            shape = (-1, self.n_splits)
            tested = (losses.weights > 0).reshape(shape)
            return np.asarray(np.average(losses.means.reshape(shape), axis=1, weights=tested))

        gaps = averages("first_half") - averages("second_half")
        error = math.sqrt(gaps @ gaps / (2 * self.n_halvings))
        return symmetric(
            interval, averages("whole")[0], error, z_quantile(interval.confidence_level)
        )
