"""Doubts about the arguments of the model's `fit`."""

import contextlib
import inspect
import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._core.diagnostic import Diagnostic
from .._engine.data import Data, count_rows
from .._engine.models import final_step, passes_params_to
from .._engine.routing import PREDICTING

# LightGBM's and CatBoost's offsets, which their predictions leave out and can't be given.
_OFFSETS = ("init_score", "baseline")
_LEAST_EXCESS = 0.1


def unrouted_params(estimator: Any, data: Data, methods: Sequence[str]) -> list[Diagnostic]:
    """Return a doubt if a value for each row reaches the fits, and the predictions need it too."""
    model = final_step(estimator)[1]
    while (inner := passes_params_to(model)) is not None:
        model = final_step(inner)[1]
    for key, value in data.fit_params.items():
        name = key.rpartition("__")[2]
        if name in ("sample_weight", "groups") or count_rows(value) != count_rows(data.X):
            continue
        lacking = [
            method
            for method in methods or [each for each in PREDICTING if _takes(model, each, name)][:1]
            if _takes(model, method, name) and key not in data.predict_params.get(method, {})
        ]
        if lacking:
            remedy = (
                "Turn on metadata routing, with sklearn.set_config(enable_metadata_routing=True), "
                f"and call set_fit_request({name}=True).set_{lacking[0]}_request({name}=True) on "
                "the model."
            )
        elif name in _OFFSETS and not any(_takes(model, each, name) for each in PREDICTING):
            remedy = "Add it to out-of-fold predictions yourself, and use out_of_fold_risk."
        else:
            continue
        cause = (
            f"{name} reaches the model's fits and not its predictions, so the risk is that of "
            "predictions made without it."
        )
        numbers = {"n_samples": float(len(value))}
        return [Diagnostic(code="unrouted_parameter", cause=cause, remedy=remedy, numbers=numbers)]
    return []


def _takes(model: Any, method: str, name: str) -> bool:
    return hasattr(model, method) and name in inspect.signature(getattr(model, method)).parameters


def leaking_params(data: Data) -> list[Diagnostic]:
    """Return a doubt if an argument that every fit gets whole, as `eval_set`, holds these rows."""
    for name, value in data.fit_params.items():
        if count_rows(value) == count_rows(data.X):
            continue  # it is cut to each fold's training rows
        with contextlib.suppress(Exception):  # a guess about others' objects must not break a fit
            if any(
                _is_drawn_from(table, own) for table in _tables(value) for own in (data.X, data.y)
            ):
                return [
                    Diagnostic(
                        code="leakage",
                        cause=f"{name} holds rows of X or y, and every fold's model gets all of "
                        "it. A model that stops early on it has seen its test rows, and that leak "
                        "makes the risk too optimistic.",
                        remedy="Give it rows that are not in X, or let the model set aside some "
                        "of its own training rows.",
                        numbers={"n_steps": 1},
                    )
                ]
    return []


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
    shared = sum(row in counts for row in theirs) / len(theirs)
    noise = math.sqrt(chance * (1 - chance) * (1 / len(theirs) + 2 / len(ours)))
    return shared - chance > max(_LEAST_EXCESS, 4 * noise)


def _rows(table: Any) -> list[Hashable]:
    if sparse.issparse(table):
        rows = table.tolil()
        return [(*at, *values) for at, values in zip(rows.rows, rows.data, strict=True)]
    array = np.asarray(table).reshape(table.shape[0], -1)
    if array.dtype.kind in "biuf":
        return [hash(row.astype(float).tobytes()) for row in array]
    return [hash(repr(row.tolist())) for row in array]
