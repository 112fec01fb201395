"""Call the closed forms directly, with any splits and responses."""

import numpy as np
from sklearn.base import clone, is_classifier

from sklearn_cvrisk._data.targets import read_targets
from sklearn_cvrisk._engine.closed_form import find_closed_form
from sklearn_cvrisk._engine.closed_form.problem import Problem
from sklearn_cvrisk._engine.data import Data


def problem_of(model, X, y, plan, responses, params=None):
    targets = read_targets(y, is_classification=is_classifier(model))
    return Problem(Data.prepare(model, X, y, params or {}), targets, plan, responses)


def solved(model, X, y, plan, responses, params=None):
    """Return the route, and the responses of each family of splits."""
    problem = problem_of(model, X, y, plan, responses, params)
    found = find_closed_form(model, problem.data, problem.targets, plan, responses, True)
    if found is None:
        return None, None
    route, solve = found
    return route, solve(clone(model).fit(X, y, **params or {}))


def real_responses(model, X, y, splits, params=None):
    """Return what each of a model's methods gives in a plain loop over the splits."""
    methods = ["predict", "predict_proba", "decision_function"]
    found = {method: [] for method in methods if hasattr(model, method)}
    for split in splits.each():
        train, test = split.indices()
        own = {name: value[train] for name, value in (params or {}).items()}
        fitted = clone(model).fit(X[train], y[train], **own)
        for method, parts in found.items():
            parts.append(getattr(fitted, method)(X[test]))
    return {method: np.concatenate(parts) for method, parts in found.items()}
