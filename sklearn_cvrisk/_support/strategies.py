"""The parameters of estimators and strategies: described, masked, and upgraded from a pickle."""

import copy
import hashlib
import inspect
import re
from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from .types import Array
from .upstream import scorer_arguments

MASK = "***"

# A heuristic. "key" and "token" must end the name, so that `token_pattern` stays readable.
_SECRET = re.compile(
    r"secret|passw(or)?d|passphrase|credential|(^|[^a-z])(api|access|auth)?(key|token)$"
    r"|(^|[^a-z])(auth|authorization|pwd)$"
)

# A longer list of numbers is written as its digest.
_LONGEST = 100

T = TypeVar("T")


def masked(value: Any) -> Any:
    """Return parameters with the values under names such as ``api_key`` replaced, at any depth.

    What holds no secret is returned as the same object. An estimator or a scorer that holds one
    becomes a text, since a copy with a false credential must never be run.
    """
    if isinstance(value, Mapping):
        found = {
            name: MASK if _is_secret(name, each) else masked(each) for name, each in value.items()
        }
        return value if all(found[name] is each for name, each in value.items()) else found
    if type(value) in (list, tuple):
        items = [masked(each) for each in value]
        is_same = all(new is old for new, old in zip(items, value, strict=True))
        return value if is_same else type(value)(items)
    if isinstance(value, partial):
        owner, settings = value.func, value.keywords
    elif isinstance(value, BaseEstimator):
        owner, settings = type(value), value.get_params(deep=False)
    elif scorer := scorer_arguments(value):
        owner, settings = type(value), {"function": scorer.function, **scorer.keywords}
    else:
        return value
    if (shown := masked(settings)) is settings:
        return value
    listed = ", ".join(
        f"{name}={getattr(each, '__name__', each)!r}" for name, each in shown.items()
    )
    return f"{getattr(owner, '__name__', type(owner).__name__)}({listed})"


def holds_secret(value: object) -> bool:
    """Return whether `masked` would hide anything."""
    return masked(value) is not value


def _is_secret(name: object, value: object) -> bool:
    if not isinstance(name, str) or value is None or isinstance(value, bool) or callable(value):
        return False
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.rpartition("__")[2]).lower()
    return _SECRET.search(words) is not None


def is_built_in(strategy: object) -> bool:
    """Return whether this is one of the library's own classes, and no user's subclass."""
    return type(strategy).__module__.startswith("sklearn_cvrisk.")


def copy_for(strategy: object, value: T) -> T:
    """Return a value; for a user's strategy, which may change it in place, a copy."""
    return value if is_built_in(strategy) else copy.deepcopy(value)


def settings_text(value: object) -> str:
    """Return a text that is equal for equal settings, in any process.

    Defaults are left out, so the text survives a class gaining a parameter.
    """
    value = masked(value)
    if isinstance(value, BaseEstimator):
        declared = inspect.signature(type(value)).parameters
        given = {name: settings_text(each) for name, each in value.get_params(deep=False).items()}
        changed = (
            f"{name}={text}"
            for name, text in sorted(given.items())
            if name not in declared or text != settings_text(declared[name].default)
        )
        return f"{type(value).__name__}({', '.join(changed)})"
    if isinstance(value, partial):
        return settings_text([value.func, value.args, value.keywords])
    if isinstance(value, Mapping):
        return settings_text(
            sorted((settings_text(key), settings_text(each)) for key, each in value.items())
        )
    if hasattr(value, "__array__") and not isinstance(value, type):
        array = np.asarray(value)
        if array.size > _LONGEST and array.dtype.kind in "biuf":
            return digest(array.astype(float))
        value = array.tolist()
    if isinstance(value, list | tuple):
        if len(value) > _LONGEST and all(isinstance(each, Real) for each in value):
            return settings_text(np.array(value, dtype=float))
        return f"[{', '.join(map(settings_text, value))}]"
    if value is None or isinstance(value, str | bool):
        return repr(value)
    if isinstance(value, Real):
        return repr(float(value)).removesuffix(".0")
    return str(getattr(value, "__name__", type(value).__name__))


def digest(*arrays: Array) -> str:
    """Return a fingerprint of the arrays' contents."""
    state = hashlib.sha256()
    for array in arrays:
        state.update(np.ascontiguousarray(array).data)
    return state.hexdigest()


class Upgradable(BaseEstimator):
    """When an older pickle is opened, a parameter that it lacks takes its default."""

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        for name, parameter in inspect.signature(type(self)).parameters.items():
            if parameter.default is not parameter.empty and not hasattr(self, name):
                setattr(self, name, parameter.default)
