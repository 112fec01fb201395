"""Algebra in place of fits. Every form declines where it can't vouch for its answer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ..._core.splits import Splits
from ..._core.targets import Targets
from ..._core.types import Response, Responses
from ..data import Data
from . import kernel, linear, logistic, neighbors
from .problem import Declined, Problem

_EXACT = (linear, kernel, neighbors)


def find_closed_form(
    estimator: Any,
    data: Data,
    targets: Targets,
    plan: Sequence[Splits],
    responses: Sequence[Response],
    approximate: bool,
) -> tuple[str, Callable[[Any], list[Responses] | None]] | None:
    """Return a route, and a function from the refit to all predictions or, to decline, None."""
    problem = Problem(data, targets, plan, responses)
    forms = (*_EXACT, logistic) if approximate else _EXACT
    form = next((form for form in forms if form.applies(estimator, problem)), None)
    if form is None:
        return None

    def solve(refit: Any) -> list[Responses] | None:
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                predictions: list[Responses] = form.solve(refit, problem)
        except (Declined, np.linalg.LinAlgError, FloatingPointError):
            return None
        except AttributeError as error:
            # A later scikit-learn may keep what it has fitted under other names.
            if isinstance(error.obj, BaseEstimator):
                return None
            raise
        return predictions

    return "closed_form" if form in _EXACT else "newton", solve
