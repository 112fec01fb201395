"""The nested cross-validation interval."""

import math
from collections.abc import Iterator

import numpy as np

from .._core.checks import check_budget, check_count
from .._core.design import Design
from .._core.evidence import Evidence, Widened
from .._core.formulas import z_quantile
from .._core.interval import Interval
from .._core.splits import Splits, partition
from ._base import Widening, symmetric
from ._pairs import as_matrices, fold_pairs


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
        k, outer, inner = self.n_folds, evidence.losses["outer"], evidence.losses["pairs"]
        inner_means = np.average(
            as_matrices(inner.means, k), axis=1, weights=as_matrices(inner.weights, k)
        )
        excess = (inner_means[..., None] - outer.means) ** 2 - outer.mean_variances()
        squared_error = max(0.0, float(excess[outer.weights > 0].mean()))
        naive = inner.unit_deviation() / math.sqrt(evidence.sample.n_units)
        error = min(max(math.sqrt(squared_error * (k - 1) / k), naive), math.sqrt(k) * naive)

        bias = (1 + (k - 2) / k) * (inner.mean - outer.mean)
        return symmetric(interval, inner.mean - bias, error, z_quantile(interval.confidence_level))
