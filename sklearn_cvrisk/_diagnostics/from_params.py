"""Checks of the arguments of the model's `fit`: offsets, and evaluation sets."""

import contextlib
import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.metadata_routing import get_routing_for_object

from .._core.diagnostic import Diagnostic
from .._engine.data import Data, count_rows
from .._engine.models import parts_of
from .._engine.routing import PREDICTING, fitted_last, is_routing, takes

# LightGBM's and CatBoost's offsets, which their predictions leave out and can't be given.
_OFFSETS = ("init_score", "baseline")
_LEAST_EXCESS = 0.1
# Under these names, and their like, XGBoost, LightGBM, CatBoost and scikit-learn stop early.
_STOPPING = (
    "early_stopping",
    "n_iter_no_change",
    "od_type",
    "od_wait",
    "od_pval",
    "use_best_model",
)


def check_offsets(estimator: Any, data: Data, methods: Sequence[str]) -> None:
    """Refuse a value for each row that reaches the fits, if the predictions need it and lack it."""
    model = fitted_last(estimator)[1]
    for key, value in data.fit_params.items():
        name = key.rpartition("__")[2]
        if name in ("sample_weight", "groups") or count_rows(value) != count_rows(data.X):
            continue
        taking = [method for method in PREDICTING if takes(model, method, name)]
        lacking = [
            method
            for method in methods or taking[:1]
            if method in taking
            and name not in data.predict_params.get(method, {})
            and not _is_declined(model, method, name)
        ]
        if lacking:
            remedy = (
                "A search can't pass it on: evaluate each candidate with cross_val_interval, and "
                "give the results to rank_models."
            )
            if is_routing():
                remedy = f"Call set_{lacking[0]}_request({name}=True) on the model. {remedy}"
        elif name in _OFFSETS and not taking:
            remedy = (
                f"{type(model).__name__} can't be given it there. Add it to out-of-fold "
                "predictions yourself, and pass those to out_of_fold_risk."
            )
        else:
            continue
        raise ValueError(
            f"{name} reaches the model's fits and not its predictions, so the risk would be that "
            f"of predictions made without it. {remedy}"
        )


def _is_declined(model: Any, method: str, name: str) -> bool:
    """Return whether the user has said, through routing, that a method does without it."""
    asked = getattr(get_routing_for_object(model), method, None) if is_routing() else None
    return getattr(asked, "requests", {}).get(name) is False


def leaking_params(estimator: Any, data: Data) -> list[Diagnostic]:
    """Refuse early stopping on an argument, such as `eval_set`, that holds these rows.

    Every fit gets it whole. If the model does not show what it does with it, return a warning.
    """
    whole = {
        name: value
        for name, value in data.fit_params.items()
        if count_rows(value) != count_rows(data.X)
    }
    if not whole or (stops := _stops_early(estimator, data)) is False:
        return []
    for name, value in whole.items():
        if (
            name.endswith("eval_set")
            and isinstance(value, list)
            and _stops_on_last(estimator, data)
        ):
            value = value[-1:]
        if not _holds_own_rows(value, data):
            continue
        cause = f"{name} holds rows of X or y, and every fold's model gets all of it."
        remedy = (
            "Give it rows that are not in X, or let the model set aside some of its own training "
            "rows."
        )
        if stops:
            raise ValueError(
                f"{cause} The model would choose where to stop early on its own test rows, and "
                f"that leak makes the risk too optimistic. {remedy}"
            )
        cause += " If the model learns from it or stops early on it, the risk is too optimistic."
        return [Diagnostic(code="leakage", cause=cause, remedy=remedy, numbers={"n_steps": 1})]
    return []


def _settings(estimator: Any, data: Data) -> Iterator[tuple[str, Any]]:
    """Yield the parameters of the model's parts and of its fit, and the values in any grid."""

    def pairs(params: Mapping[Any, Any]) -> Iterator[tuple[str, Any]]:
        for key, value in params.items():
            for each in value if isinstance(value, list | tuple) else [value]:
                if isinstance(each, Mapping):
                    yield from pairs(each)
                else:
                    yield str(key).rpartition("__")[2], each

    for part in parts_of(estimator):
        yield from pairs(part.get_params(deep=False))
    yield from pairs(data.fit_params)


def _stops_early(estimator: Any, data: Data) -> bool | None:
    """Return whether the model chooses its size on an evaluation set; None if it doesn't show."""
    settings, library = list(_settings(estimator, data)), _library(estimator)
    switches = [value for name, value in settings if name.startswith(_STOPPING)]
    if any(switches) or any(map(_is_stopper, (v for name, v in settings if name == "callbacks"))):
        return True
    if library == "catboost":  # it keeps the best iteration unless it is told not to
        return not any(name == "use_best_model" for name, _ in settings)
    return False if switches or library in ("xgboost", "lightgbm") else None


def _is_stopper(callback: Any) -> bool:
    return "earlystop" in type(callback).__name__.lower().replace("_", "")


def _stops_on_last(estimator: Any, data: Data) -> bool:
    """Return whether all evaluation sets but the last only monitor."""
    is_named = any(
        getattr(value, "data", None) is not None
        for _, value in _settings(estimator, data)
        if _is_stopper(value)
    )
    return _library(estimator) in ("xgboost", "catboost") and not is_named


def _library(estimator: Any) -> str | None:
    modules = {
        each.__module__.partition(".")[0] for each in type(fitted_last(estimator)[1]).__mro__
    }
    return min(modules & {"xgboost", "lightgbm", "catboost"}, default=None)


def _holds_own_rows(value: Any, data: Data) -> bool:
    with contextlib.suppress(Exception):  # a guess about others' objects must not break a fit
        tables = (each.get_features() if _is_pool(each) else each for each in _tables(value))
        return any(_is_drawn_from(table, own) for table in tables for own in (data.X, data.y))
    return False


def _is_pool(table: Any) -> bool:
    return hasattr(table, "get_features") and hasattr(table, "get_label")


def _tables(value: Any, depth: int = 0) -> Iterator[Any]:
    """Yield the arrays and frames in a value such as [(X, y)]."""
    if getattr(value, "shape", ()):
        yield value
    elif isinstance(value, list | tuple | Mapping) and depth < 2:
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _tables(each, depth + 1)
    elif isinstance(value, list):
        yield np.asarray(value)


def _is_drawn_from(table: Any, own: Any) -> bool:
    """Return whether more of a table's rows are among our own than chance explains."""
    if table is own:
        return True
    own = own if hasattr(own, "shape") else np.asarray(own)
    if table.shape[1:] != own.shape[1:]:
        return False
    theirs, ours = _rows(table), _rows(own)
    if len(own.shape) > 1 and theirs == ours:
        return True
    counts = Counter(ours)
    # Good and Turing: a new row is unseen about as often as one of our own is unique.
    chance = 1 - sum(count == 1 for count in counts.values()) / len(ours)
    if len(own.shape) == 1 and chance > 0.5:
        return False  # labels are shared all the more if their shares differ
    shared = sum(row in counts for row in theirs) / len(theirs)
    noise = math.sqrt(chance * (1 - chance) * (1 / len(theirs) + 2 / len(ours)))
    return shared - chance > max(_LEAST_EXCESS, 4 * noise)


def _rows(table: Any) -> list[Hashable]:
    if sparse.issparse(table):
        rows = table.tolil()
        return [(*at, *values) for at, values in zip(rows.rows, rows.data, strict=True)]
    array = np.asarray(table).reshape(table.shape[0], -1)
    if array.dtype.kind in "biuf":
        # In single precision, which is how a CatBoost Pool stores its rows.
        return [hash(row.tobytes()) for row in array.astype(np.float32)]
    return [hash(repr(row.tolist())) for row in array]
