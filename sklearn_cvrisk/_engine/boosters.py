"""What LightGBM, XGBoost and CatBoost each call things: their evaluation sets and their queries."""

import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import has_fit_parameter

from .._support.types import Ints, Rows
from .data import count_rows, is_routing, take
from .models import booster_library, final_step, is_ranker

# Among the fit parameters, each row's query. `fit_model` makes of it what a ranker takes.
QUERIES = "queries of the ranker"

# X, y, and the parameters of a fit on them.
FitArguments = tuple[Any, Any, dict[str, object]]

# A CatBoost Pool must be told these, as the model is.
_KINDS_OF_COLUMN = ("cat_features", "text_features", "embedding_features")


def with_queries(
    estimator: BaseEstimator, X: Rows, params: dict[str, object], groups: Ints | None
) -> dict[str, object]:
    """Add the groups to the fit parameters of a ranker, unless it was given its queries."""
    model = final_step(estimator)[1]
    names = {key.rpartition("__")[2] for key in params}
    # XGBoost also reads a column of this name.
    if not is_ranker(model) or names & {"group", "qid"} or "qid" in getattr(X, "columns", ()):
        return params
    if groups is None:
        raise no_queries(model)
    return params | {QUERIES: groups}


def no_queries(ranker: BaseEstimator) -> ValueError:
    """Return the refusal of a ranker that has no groups."""
    return ValueError(
        f"{type(ranker).__name__} learns to rank the rows of each query. Pass each row's query as "
        "groups=."
    )


def fit_model(model: BaseEstimator, X: Any, y: Any, params: dict[str, object]) -> None:
    """Fit a fresh clone of the user's model."""
    if QUERIES in params:
        prefix, ranker = final_step(model)
        if prefix and is_routing():
            prefix = ""
            ranker.set_fit_request(group=True)
        X, y, params = by_query(ranker, (X, y, params), prefix)
    model.fit(X, y, **params)


def by_query(ranker: BaseEstimator, arguments: FitArguments, prefix: str = "") -> FitArguments:
    """Return the rows of one query after another, with the queries' sizes as `group`."""
    X, y, given = arguments
    queries = np.asarray(given[QUERIES])
    order = np.argsort(queries, kind="stable")
    _, firsts, sizes = np.unique(queries[order], return_index=True, return_counts=True)
    params = {
        name: take(value, order) if count_rows(value) == len(order) else value
        for name, value in given.items()
        if name != QUERIES
    }
    key = f"{prefix}sample_weight"
    if params.get(key) is not None and booster_library(ranker) == "xgboost":  # it weights queries
        params[key] = np.add.reduceat(np.asarray(params[key], dtype=float), firsts) / sizes
    return take(X, order), take(y, order), params | {f"{prefix}group": sizes}


def fit_until_stopped(
    booster: BaseEstimator, training: FitArguments, validation: FitArguments, patience: int
) -> int:
    """Fit a booster with its own early stopping, and return its best iteration."""
    stopped = {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost}
    return stopped[str(booster_library(booster))](booster, training, validation, patience)


def _lightgbm(
    booster: BaseEstimator, training: FitArguments, validation: FitArguments, patience: int
) -> int:
    (X, y, params), (X_stop, y_stop, given) = training, validation
    sets: dict[str, object] = {"eval_set": [(X_stop, y_stop)]}
    if has_fit_parameter(booster, "eval_X"):  # 4.7 deprecates eval_set, and does not encode eval_y
        if hasattr(booster, "predict_proba"):
            y_stop = np.unique(y).searchsorted(np.ravel(y_stop))
        sets = {"eval_X": X_stop, "eval_y": y_stop}
    sets |= _listed(given, sample_weight="eval_sample_weight", group="eval_group")
    stop = importlib.import_module("lightgbm").early_stopping(patience, verbose=False)
    booster.set_params(early_stopping_round=0)  # or its own would run beside this one
    others = params.get("callbacks")
    callbacks = [*others, stop] if isinstance(others, list | tuple) else [stop]
    return int(booster.fit(X, y, **params | sets | {"callbacks": callbacks}).best_iteration_)


def _xgboost(
    booster: BaseEstimator, training: FitArguments, validation: FitArguments, patience: int
) -> int:
    (X, y, params), (X_stop, y_stop, given) = training, validation
    sets = _listed(given, sample_weight="sample_weight_eval_set", group="eval_group")
    booster.set_params(early_stopping_rounds=patience)
    booster.fit(X, y, eval_set=[(X_stop, y_stop)], **{"verbose": False} | params | sets)
    return int(booster.best_iteration)


def _catboost(
    booster: BaseEstimator, training: FitArguments, validation: FitArguments, patience: int
) -> int:
    (X, y, params), (X_stop, y_stop, given) = training, validation
    settings = booster.get_params() | params
    kinds = {name: settings.get(name) for name in _KINDS_OF_COLUMN}
    pool = importlib.import_module("catboost").Pool(
        X_stop, y_stop, weight=given.get("sample_weight"), **kinds
    )
    booster.fit(X, y, eval_set=pool, early_stopping_rounds=patience, use_best_model=True, **params)
    return int(booster.best_iteration_)


def _listed(given: Mapping[str, object], **names: str) -> dict[str, object]:
    """Return the validation rows' parameters by a booster's names, which take one for each set."""
    return {theirs: [given[ours]] for ours, theirs in names.items() if ours in given}
