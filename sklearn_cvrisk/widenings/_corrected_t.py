"""The corrected resampled t interval."""

import math
from collections.abc import Iterator

import numpy as np

from .._core.checks import MAX_FITS, check_count, check_number
from .._core.design import Design
from .._core.evidence import Evidence, Widened
from .._core.formulas import t_quantile
from .._core.interval import Interval
from .._core.splits import Splits, partition
from ._base import Widening, symmetric


def count_tested(test_size: float, n_units: int) -> int:
    """Return the number of rows or groups that a random split tests."""
    return max(1, round(test_size * n_units))


class CorrectedT(Widening):
    """The corrected t interval of Nadeau and Bengio (2003). It errs narrow.

    Parameters
    ----------
    n_splits : int, default=25
        The number of random splits, and so of extra fits.
    test_size : float, default=0.1
        The share of the rows, or groups, that each split tests.

    Notes
    -----
    With J scores u of random splits, the variance of their mean is taken as ``(1 / J +
    n_test / n_train) * var(u)``, which allows for their overlap [1]_.

    References
    ----------
    .. [1] Nadeau and Bengio, "Inference for the generalization error", Machine Learning 52
       (2003).
    """

    name = "corrected_t"

    def __init__(self, n_splits: int = 25, test_size: float = 0.1) -> None:
        self.n_splits = n_splits
        self.test_size = test_size

    def check(self) -> None:
        check_count(self.n_splits, "n_splits", 2, MAX_FITS)
        check_number(self.test_size, "test_size", 0, 1, strict=True)

    def plan(self, design: Design) -> Iterator[Splits]:
        n_test = count_tested(self.test_size, design.n_units)
        blocks = [design.random_split(n_test) for _ in range(self.n_splits)]
        yield partition(np.array(blocks), 1, "random")

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        losses = evidence.losses["random"]
        scores = losses.means[losses.weights > 0]
        n_units = losses.n_units
        n_test = count_tested(self.test_size, n_units)
        error = math.sqrt((1 / len(scores) + n_test / (n_units - n_test)) * scores.var(ddof=1))
        quantile = t_quantile(interval.confidence_level, len(scores) - 1)
        return symmetric(interval, scores.mean(), error, quantile)
