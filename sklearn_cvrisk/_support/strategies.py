"""The parameters of estimators and strategies: described, masked, and upgraded from a pickle."""

import copy
import hashlib
import inspect
import re
from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import PredefinedSplit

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
# In a paragraph for a paper, a parameter with more entries or characters is only described.
_MOST_ENTRIES, _MOST_CHARACTERS = 12, 200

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


def as_written(value: Any) -> str:
    """Return a model or a splitter as code would build it, with its non-default parameters.

    It holds no secret and no data: an array, a long list or an unknown object is only described.
    """
    if hasattr(value, "get_params") and not isinstance(value, type):
        defaults = _defaults_of(type(value))
        changed = []
        for name, each in value.get_params(deep=False).items():
            if (text := as_written(each)) != as_written(defaults.get(name)):
                changed.append(f"{name}={MASK if _is_secret(name, each) else text}")
        return f"{type(value).__name__}({', '.join(changed)})"
    if isinstance(value, Mapping | list | tuple) and len(value) > _MOST_ENTRIES:
        return f"<{len(value):,} entries>"
    if isinstance(value, Mapping):
        items = (
            f"{as_written(name)}: {MASK if _is_secret(name, each) else as_written(each)}"
            for name, each in value.items()
        )
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list | tuple):
        entries = ", ".join(map(as_written, value))
        return f"[{entries}]" if isinstance(value, list) else f"({entries})"
    if isinstance(value, np.generic):
        value = value.item()
    is_stock = type(value).__module__.startswith(("sklearn.", "sklearn_cvrisk."))
    is_plain = value is None or isinstance(value, str | Real)
    if is_plain or (
        is_stock and not isinstance(value, PredefinedSplit) and not holds_secret(value)
    ):
        text = repr(value) if is_plain else " ".join(repr(value).split())
        if len(text) <= _MOST_CHARACTERS:
            return text
    if inspect.isroutine(value) or isinstance(value, type):
        return str(value.__name__)
    return f"<{type(value).__name__}>"


def _defaults_of(kind: type) -> dict[str, object]:
    """Return the defaults of a constructor, and of those to which it may pass keywords on."""
    constructors = (vars(base).get("__init__") for base in reversed(kind.__mro__))
    return {
        name: parameter.default
        for constructor in filter(inspect.isfunction, constructors)
        for name, parameter in inspect.signature(constructor).parameters.items()
    }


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


class Shippable(Upgradable):
    """An estimator whose pickle leaves out its training rows. A copy keeps them."""

    def __copy__(self) -> Self:
        found = object.__new__(type(self))
        found.__dict__.update(vars(self))
        return found

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        found = memo[id(self)] = object.__new__(type(self))
        found.__dict__.update(copy.deepcopy(vars(self), memo))
        return found
