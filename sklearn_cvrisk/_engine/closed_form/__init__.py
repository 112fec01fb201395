"""Algebra in place of fits. Every form declines where it can't vouch for its answer.

The forms serve exact classes, and not their subclasses. They take weights, and need numbers that
are dense float64 or integers. Real fits run if a training set is ill conditioned, if an outlier
would cost precision, if they would be quicker, if the model has callbacks, or if a parameter isn't
one that the algebra knows. They also run if the algebra fails to reproduce the refit, a check that
takes one real fit.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator

from ..._data.splits import Splits
from ..._data.targets import Targets
from ..._support.types import Response, Responses
from ..data import Data
from . import linear, logistic, pairwise
from .problem import Declined, Problem

# Each form's route, whether it applies to a model, and its solution given the refit.
_EXACT = (
    ("closed_form", linear.applies, linear.solve),
    ("closed_form", pairwise.applies_to_kernel, pairwise.solve_kernel),
    ("closed_form", pairwise.applies_to_neighbors, pairwise.solve_neighbors),
)
_NEWTON = ("newton", logistic.applies, logistic.solve)


def find_closed_form(
    estimator: BaseEstimator,
    data: Data,
    targets: Targets,
    families: Sequence[Splits],
    responses: Sequence[Response],
    approximate: bool,
) -> tuple[str, Callable[[BaseEstimator], list[Responses] | None]] | None:
    """Return a route, and a function from the refit to all predictions or, to decline, None."""
    problem = Problem(data, targets, families, responses, approximate)
    for route, applies, solve in (*_EXACT, _NEWTON) if approximate else _EXACT:
        with suppress(Declined):
            if applies(estimator, problem):
                return route, partial(_attempt, solve, problem)
    return None


def _attempt(
    solve: Callable[[BaseEstimator, Problem], list[Responses]],
    problem: Problem,
    refit: BaseEstimator,
) -> list[Responses] | None:
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            return solve(refit, problem)
    except (Declined, np.linalg.LinAlgError, FloatingPointError):
        return None
    except AttributeError as error:
        # A later scikit-learn may keep what it has fitted under other names.
        if isinstance(error.obj, BaseEstimator):
            return None
        raise
