"""The published widenings: corrected t, conservative Z and nested cross-validation."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._data.design import Design
from .._data.sample import t_quantile, z_quantile
from .._data.splits import Splits, partition
from .._records.estimate import Interval, Widened
from .._support.checks import MAX_FITS, check_budget, check_count, check_number
from ._base import Widening
from ._evidence import Evidence
from ._measured import as_matrices, fold_pairs


def symmetric(interval: Interval, estimate: float, error: float, quantile: float) -> Widened:
    """Return the finding of a method that gives its own estimate and standard error."""
    raw = replace(interval, low=estimate - quantile * error, high=estimate + quantile * error)
    return Widened(raw_interval=raw, raw_estimate=float(estimate), raw_standard_error=float(error))


def size_of_test_set(test_size: float, n_units: int) -> int:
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
        n_test = size_of_test_set(self.test_size, design.n_units)
        blocks = [design.random_split(n_test) for _ in range(self.n_splits)]
        yield partition(np.array(blocks), 1, "random")

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        losses = evidence.losses["random"]
        scores = losses.means[losses.weights > 0]
        n_units = losses.n_units
        n_test = size_of_test_set(self.test_size, n_units)
        J, n_train = len(scores), n_units - n_test
        error = math.sqrt((1 / J + n_test / n_train) * scores.var(ddof=1))
        quantile = t_quantile(interval.confidence_level, J - 1)
        return symmetric(interval, scores.mean(), error, quantile)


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
        n_test = size_of_test_set(self.test_size, design.n_units)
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


class NestedCV(Widening):
    """Nested cross-validation (Bates, Hastie and Tibshirani 2024), as mlr3inferr computes it.

    It takes ``n_repeats * n_folds * (n_folds + 1) / 2`` extra fits: 375 by default.
    It errs narrow with heavy tails, and wide with many features.

    Parameters
    ----------
    n_folds : int, default=5
        3 or more.
    n_repeats : int, default=25
        How often the rows are divided anew.

    Notes
    -----
    An inner cross-validation is compared with the outer fold that it left out, which gives
    its mean squared error and its bias [1]_.

    References
    ----------
    .. [1] Bates, Hastie and Tibshirani, "Cross-validation: what does it estimate and how
       well does it do it?", Journal of the American Statistical Association 119 (2024).
    """

    name = "nested_cv"

    def __init__(self, n_folds: int = 5, n_repeats: int = 25) -> None:
        self.n_folds = n_folds
        self.n_repeats = n_repeats

    def check(self) -> None:
        check_count(self.n_folds, "n_folds", 3)
        check_count(self.n_repeats, "n_repeats", 1)
        check_budget(self.n_repeats * self.n_folds * (self.n_folds + 1) // 2)

    def plan(self, design: Design) -> Iterator[Splits]:
        folds = np.array([design.random_folds(self.n_folds) for _ in range(self.n_repeats)])
        yield partition(folds, self.n_folds, "outer")
        yield fold_pairs(folds)

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        K, outer, inner = self.n_folds, evidence.losses["outer"], evidence.losses["pairs"]
        # For each outer fold, the cross-validation of the other folds that never trained on it.
        inner_means = np.average(
            as_matrices(inner.means, K), axis=1, weights=as_matrices(inner.weights, K)
        )
        # Its mean squared error: the squared gap to the outer fold, less that fold's own noise.
        excess = (inner_means[..., None] - outer.means) ** 2 - outer.mean_variances()
        inner_mse = max(0.0, float(excess[outer.weights > 0].mean()))
        # Scale that to all rows, and keep it between the errors of n rows and of one fold.
        naive = inner.unit_deviation() / math.sqrt(evidence.sample.n_units)
        error = min(max(math.sqrt(inner_mse * (K - 1) / K), naive), math.sqrt(K) * naive)

        # The inner models lack two folds and the outer ones one; extrapolate to lacking none.
        bias = (1 + (K - 2) / K) * (inner.mean - outer.mean)
        return symmetric(interval, inner.mean - bias, error, z_quantile(interval.confidence_level))
