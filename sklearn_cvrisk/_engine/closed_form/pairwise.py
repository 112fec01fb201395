"""Models of pairs of rows: KernelRidge on any splits, and leave-one-out for nearest neighbours.

`KernelRidge` needs a named or precomputed kernel, one `alpha`, and at most 10,000 rows. Nearest
neighbours need a plain distance, and no tie for the last neighbour.
"""

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from ..._support.types import Floats, Responses
from ..data import take
from ..responses import Responder
from .problem import (
    ENTRY,
    FIT_CALL,
    Problem,
    is_matched,
    pays,
    require,
    require_agreement,
    require_no_outlier,
    training_sizes,
)

# The limits are heuristics. A kernel of this many rows takes 800 MB.
_MAX_ROWS = 10_000
# Beyond this condition number, an inverse has lost half of its digits.
_MAX_CONDITION = 1e8
# Residuals are divided by the roots of the weights, so each must be this share of the largest.
_LEAST_ROOT = 1e-3
# The relative error allowed for in a kernel's entry or a dot product.
_ROUNDING = 1e-13
# An inverse costs this many times as much as a fit, which needs only the Cholesky factor.
_INVERSE_EFFORT = 3

# The last neighbour is tied with the next if their squared distances are within this share,
_DISTANCE_TIE = 1e-10
# and two classes are tied if their shares of the vote are within this.
_VOTE_TIE = 1e-7
# To weight by a distance, its square must be this many times its rounding error.
_TIMES_ROUNDING = 1e5


def applies_to_kernel(estimator: BaseEstimator, problem: Problem) -> bool:
    """Return whether this is exactly KernelRidge, with a named kernel and one penalty."""
    return (
        is_matched(estimator, KernelRidge)
        and set(problem.data.fit_params) <= {"sample_weight"}
        and problem.targets.y.dtype.kind in "biuf"
        and len(problem.targets) <= _MAX_ROWS
        and problem.X is not None
        and _is_quicker(problem)
    )


def _is_quicker(problem: Problem) -> bool:
    """Return whether the inverse pays: it doesn't for a few splits, or for small training sets."""
    n_rows, n_outputs = len(problem.targets), problem.targets.y[:1].size

    def fit_cost(size: Floats) -> Floats:
        cholesky = size**3 / 3
        return np.asarray(cholesky + (ENTRY + 2 * n_outputs) * size**2)

    trained = training_sizes(problem.families)
    real_fits = np.sum(fit_cost(trained) + FIT_CALL)

    # Each split solves a system in the rows that it leaves out, by an LU factorisation.
    left_out = n_rows - trained
    each_split = 2 * left_out**3 / 3 + (ENTRY / 2 + 2 * n_outputs) * left_out**2
    algebra = _INVERSE_EFFORT * fit_cost(np.array(float(n_rows))) + each_split.sum()
    return pays(float(algebra), float(real_fits))


def solve_kernel(refit: KernelRidge, problem: Problem) -> list[Responses]:
    """Return the predictions of every family of splits, from one inverse.

    With H the inverse of the penalised kernel, the residuals of the rows T, from the
    model fitted without them, are H[T, T]^-1 (H y)[T] (An, Liu and Venkatesh 2007).
    """
    y = problem.targets.y.astype(float)
    Y = y.reshape(len(y), -1)
    require_no_outlier(Y)
    weights = problem.weights("sample_weight")
    roots = np.ones((len(y), 1)) if weights is None else np.sqrt(weights)[:, None]
    require(roots > _LEAST_ROOT * roots.max())
    settings = {"gamma": refit.gamma, "degree": refit.degree, "coef0": refit.coef0}
    kernel = pairwise_kernels(problem.X, metric=refit.kernel, filter_params=True, **settings)
    require(linalg.issymmetric(kernel, atol=_ROUNDING * np.abs(kernel.diagonal()).max()))
    probed = kernel[problem.probe]

    system = kernel * roots
    del kernel
    system *= roots.T
    system.flat[:: len(y) + 1] += refit.alpha
    size = linalg.norm(system, 1)
    root = linalg.cholesky(system.T, lower=True, overwrite_a=True)
    inverse = linalg.lapack.dpotri(root, lower=True, overwrite_c=True)[0].T
    inverse += np.triu(inverse, 1).T
    require(size * linalg.norm(inverse, 1) < _MAX_CONDITION)
    duals = inverse @ (Y * roots)
    theirs = refit.predict(take(problem.data.X, problem.probe))
    require_agreement(probed @ (duals * roots), theirs, Y)

    found: list[Responses] = []
    for splits in problem.families:
        by_split = []
        for split in splits.each():
            train, test = split.indices()
            uses = np.bincount(np.concatenate([train, test]), minlength=len(y))
            require(uses <= 1)
            rest = np.concatenate([test, np.flatnonzero(uses == 0)])
            residuals = np.linalg.solve(inverse[np.ix_(rest, rest)], duals[rest])
            by_split.append(Y[test] - residuals[: len(test)] / roots[test])
        found.append({"predict": np.concatenate(by_split).reshape(-1, *y.shape[1:])})
    return found


def applies_to_neighbors(estimator: BaseEstimator, problem: Problem) -> bool:
    """Return whether this is exactly such a model, with a plain distance, under leave-one-out."""
    return (
        is_matched(estimator, KNeighborsClassifier, KNeighborsRegressor)
        and problem.is_leave_one_out
        and int(estimator.n_neighbors) + 2 <= len(problem.targets)
        and not problem.data.fit_params
        and problem.X is not None
    )


def solve_neighbors(
    refit: KNeighborsClassifier | KNeighborsRegressor, problem: Problem
) -> list[Responses]:
    """Ask the refit to skip each row itself, declining if a tie decides who is a neighbour."""
    X, classes = problem.X, problem.targets.classes
    assert X is not None
    squares = refit.kneighbors(n_neighbors=refit.n_neighbors + 1)[0] ** 2
    # Squared distances may come from dot products, whose rounding grows with the rows' size.
    noise = _ROUNDING * np.einsum("ij,ij->i", X, X).max()
    require(squares[:, -1] * (1 - _DISTANCE_TIE) - squares[:, -2] > noise)
    if refit.weights == "distance":
        require(squares[:, 0] > _TIMES_ROUNDING * noise)
        if classes is not None and len(classes) > 1:
            votes = np.sort(refit.predict_proba(None), axis=1)
            require(votes[:, -1] - votes[:, -2] > _VOTE_TIE)
    rows = problem.families[0].layout.rows
    found = Responder(problem.responses, classes, problem.targets.positive)(refit, lambda: None)
    return [{name: values[rows] for name, values in found.items()}]
