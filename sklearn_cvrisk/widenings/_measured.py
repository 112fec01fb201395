"""The widening that one more fit for each pair of folds measures."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._data.design import Design
from .._data.splits import Splits
from .._records.estimate import Interval, Widened
from .._support.checks import check_budget
from .._support.types import Floats, Ints
from ._base import Evidence, Widening
from ._ends import can_only_gain, widened_by

_MIN_FOLDS = 4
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
        shape = (len(pairs.means), -1, 1)
        means, weights = main.means.reshape(shape), main.weights.reshape(shape)
        k = means.shape[1]

        # effects[r, a, b]: how training on fold b changes fold a's part in the estimate.
        effects = (means - as_matrices(pairs.means, k)) * (1 - np.eye(k))
        effects *= weights / weights.mean(axis=1, keepdims=True)
        between = max(0.0, _covariance(effects)) * (k - 1) / k
        if evidence.sample.trials is None and (spread := pairs.unit_deviation()):
            # The effects were seen in models with one fold fewer. With many features those are
            # far noisier than the fold models, so scale the covariance down to match.
            between *= min(1.0, main.unit_deviation() / spread) ** 2
        within = evidence.standard_error**2
        factor = max(_MIN_FACTOR, math.sqrt(1 + between / within)) if within else _MIN_FACTOR

        # The refit has one fold more than the fold models, and gains a little less from it.
        allowance = -float(effects.sum(axis=(1, 2)).mean()) / (k * (k - 1)) * (k - 2) / k
        if can_only_gain(evidence.sample):
            allowance = max(0.0, allowance)
        found = widened_by(
            interval, evidence, factor=factor, least=_MIN_FACTOR, allowance=allowance
        )
        return replace(found, fixed_model_variance=within, between_fold_variance=between)


def _covariance(effects: Floats) -> float:
    """Estimate the mean product of the effect of fold a on b and that of b on a.

    Row and column effects are removed by least squares on the off-diagonal cells,
    which separates into a symmetric and an antisymmetric problem.
    """
    k = effects.shape[1]
    mirrored = effects.transpose(0, 2, 1)
    even, odd = (effects + mirrored) / 2, (effects - mirrored) / 2

    sums = even.sum(axis=2, keepdims=True)
    fitted = (sums - sums.sum(axis=1, keepdims=True) / (2 * (k - 1))) / (k - 2)
    even = (even - fitted - fitted.transpose(0, 2, 1)) * (1 - np.eye(k))
    fitted = odd.mean(axis=2, keepdims=True)
    odd = odd - fitted + fitted.transpose(0, 2, 1)

    symmetric = (even**2).sum() / (k * (k - 3) / 2)
    antisymmetric = (odd**2).sum() / ((k - 1) * (k - 2) / 2)
    return float(symmetric - antisymmetric) / 2 / len(effects)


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
