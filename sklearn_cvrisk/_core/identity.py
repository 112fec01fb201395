"""Tell strategies apart by their settings, whatever they are called or however they print."""

import copy
import inspect
from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from .masking import masked
from .targets import digest

_LONGEST = 100

T = TypeVar("T")


def is_built_in(strategy: object) -> bool:
    """Return whether this is one of the library's own classes, and no user's subclass."""
    return type(strategy).__module__.startswith("sklearn_cvrisk.")


def lent_to(strategy: object, value: T) -> T:
    """Return a value; for a user's strategy, which may change it in place, a copy."""
    return value if is_built_in(strategy) else copy.deepcopy(value)


def describe(value: Any) -> str:
    """Return a text that is equal for equal settings, in any process.

    Defaults are left out, so the text survives a class gaining a parameter.
    """
    value = masked(value)
    if isinstance(value, BaseEstimator):
        declared = inspect.signature(type(value)).parameters
        given = {name: describe(each) for name, each in value.get_params(deep=False).items()}
        changed = (
            f"{name}={text}"
            for name, text in sorted(given.items())
            if name not in declared or text != describe(declared[name].default)
        )
        return f"{type(value).__name__}({', '.join(changed)})"
    if isinstance(value, partial):
        return describe([value.func, value.args, value.keywords])
    if isinstance(value, Mapping):
        return describe(sorted((describe(key), describe(each)) for key, each in value.items()))
    if hasattr(value, "__array__") and not isinstance(value, type):
        array = np.asarray(value)
        if array.size > _LONGEST and array.dtype.kind in "biuf":
            return digest(array.astype(float))
        value = array.tolist()
    if isinstance(value, list | tuple):
        if len(value) > _LONGEST and all(isinstance(each, Real) for each in value):
            return describe(np.array(value, dtype=float))
        return f"[{', '.join(map(describe, value))}]"
    if value is None or isinstance(value, str | bool):
        return repr(value)
    if isinstance(value, Real):
        return repr(float(value)).removesuffix(".0")
    return str(getattr(value, "__name__", type(value).__name__))
