"""Splits that leave out two folds at once."""

import numpy as np

from .._core.checks import check_budget
from .._core.splits import Splits
from .._core.types import Floats, Ints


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
