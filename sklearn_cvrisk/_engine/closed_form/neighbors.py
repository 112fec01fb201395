"""Leave-one-out for nearest neighbours: the refit, asked to skip each row itself."""

from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from ..._core.types import Responses
from ..responses import Responder
from .problem import Problem, require
from .settings import is_matched


def applies(estimator: Any, problem: Problem) -> bool:
    """Return whether this is exactly such a model, with a plain distance, under leave-one-out."""
    return (
        is_matched(estimator, KNeighborsClassifier, KNeighborsRegressor)
        and problem.is_leave_one_out
        and int(estimator.n_neighbors) + 2 <= len(problem.targets)
        and not problem.data.fit_params
        and problem.X is not None
    )


def solve(refit: Any, problem: Problem) -> list[Responses]:
    """Return the predictions, declining if a tie decides who is a neighbour."""
    X, classes = problem.X, problem.targets.classes
    assert X is not None
    squares = refit.kneighbors(n_neighbors=refit.n_neighbors + 1)[0] ** 2
    # Squared distances may come from dot products, whose rounding grows with the rows' size.
    noise = 1e-13 * np.einsum("ij,ij->i", X, X).max()
    require(squares[:, -1] * (1 - 1e-10) - squares[:, -2] > noise)
    if refit.weights == "distance":
        require(squares[:, 0] > 1e5 * noise)
        if classes is not None and len(classes) > 1:
            votes = np.sort(refit.predict_proba(None), axis=1)
            require(votes[:, -1] - votes[:, -2] > 1e-7)
    rows = problem.plan[0].layout.rows
    found = Responder(problem.responses, classes, problem.targets.positive)(refit, lambda: None)
    return [{name: values[rows] for name, values in found.items()}]
