"""The widening that one more fit for each pair of folds measures.

The names are those of "Measured" in docs/methods.md.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._data.design import Design
from .._data.splits import Splits
from .._records.estimate import Interval, Widened
from .._support.checks import check_budget
from .._support.types import Floats, Ints
from ._base import Widening
from ._ends import make_ends
from ._evidence import Evidence

# With fewer, the symmetric part of D has no degrees of freedom.
_MIN_FOLDS = 4
# A heuristic, from simulation: the estimate of the covariance is noisy, and often 0.
_MIN_FACTOR = 1.1


class Measured(Widening):
    """Measure the covariance between folds, from one more fit for each pair of them.

    That is 45 extra fits with 10 folds, and needs at least 4 folds. The method is
    supported by simulation, not by proof. It errs wide when there are nearly as
    many features as rows.
    """

    name = "measured"

    def plan(self, design: Design) -> Iterator[Splits]:
        folds = design.folds()
        if (n_folds := int(folds.max()) + 1) < _MIN_FOLDS:
            raise ValueError(
                f'widening="measured" needs at least {_MIN_FOLDS} folds, and there are {n_folds} '
                f"(n_samples={folds.shape[1]}). Use more folds, or a fixed factor such as 1.5."
            )
        yield fold_pairs(folds)

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        main, pairs = evidence.losses["main"], evidence.losses["pairs"]
        by_repeat = (len(pairs.means), -1, 1)
        means, weights = main.means.reshape(by_repeat), main.weights.reshape(by_repeat)
        K = means.shape[1]

        # D[r, a, b]: in repeat r, how training on fold b changes fold a's part in the estimate.
        D = (means - as_matrices(pairs.means, K)) * (1 - np.eye(K))
        D *= weights / weights.mean(axis=1, keepdims=True)
        gamma = max(0.0, _covariance(D))
        if evidence.sample.trials is None and (spread := pairs.unit_deviation()):
            # The effects were seen in models with one fold fewer. With many features those are
            # far noisier than the fold models, so scale the covariance down to match.
            gamma *= min(1.0, main.unit_deviation() / spread) ** 2
        between, within = gamma * (K - 1) / K, evidence.standard_error**2

        # The refit has one fold more than the fold models, and gains a little less from it.
        mean_of_D = float(D.sum(axis=(1, 2)).mean()) / (K * (K - 1))
        allowance = -mean_of_D * (K - 2) / K
        if evidence.sample.can_only_gain:
            allowance = max(0.0, allowance)

        budget = replace(evidence._budget(interval), f0=_MIN_FACTOR, allowance=allowance)
        budget = budget.plus("covariance between folds", between / within if within else 0.0)
        budget = budget.at_least("least factor", max(_MIN_FACTOR, evidence.least_factor))
        found = make_ends(budget).found
        return replace(found, fixed_model_variance=within, between_fold_variance=between)


def _covariance(D: Floats) -> float:
    """Estimate the mean product of the effect of fold a on b and that of b on a.

    E is D less its row and column effects, fitted by least squares on the off-diagonal cells.
    That separates into a problem for D's symmetric part and one for its antisymmetric part.
    """
    n_repeats, K = D.shape[:2]
    mirrored = D.transpose(0, 2, 1)
    symmetric, antisymmetric = (D + mirrored) / 2, (D - mirrored) / 2

    row_sums = symmetric.sum(axis=2, keepdims=True)
    effects = (row_sums - row_sums.sum(axis=1, keepdims=True) / (2 * (K - 1))) / (K - 2)
    E_symmetric = (symmetric - effects - effects.transpose(0, 2, 1)) * (1 - np.eye(K))
    effects = antisymmetric.mean(axis=2, keepdims=True)
    E_antisymmetric = antisymmetric - effects + effects.transpose(0, 2, 1)

    # Each sum of squares over its degrees of freedom.
    sym = (E_symmetric**2).sum() / (K * (K - 3) / 2)
    anti = (E_antisymmetric**2).sum() / ((K - 1) * (K - 2) / 2)
    return float((sym - anti) / 2 / n_repeats)


def fold_pairs(folds: Ints) -> Splits:
    """Return one split for each pair of folds in each repeat, under the role "pairs"."""
    n_folds = int(folds.max()) + 1
    check_budget(len(folds) * n_folds * (n_folds - 1) // 2)
    return Splits(role="pairs", blocks=folds, held_out=np.transpose(np.triu_indices(n_folds, 1)))


def as_matrices(values: Floats, n_folds: int) -> Floats:
    """Arrange the pairs' values so that [r, a, b] is fold a's, without folds a and b."""
    first, second = np.triu_indices(n_folds, 1)
    matrices = np.zeros((len(values), n_folds, n_folds))
    matrices[:, first, second] = values[:, :, 0]
    matrices[:, second, first] = values[:, :, 1]
    return matrices
