"""The parameters of estimators and strategies: described, masked, and upgraded from a pickle."""

import copy
import hashlib
import inspect
import re
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import partial
from numbers import Number, Real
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
# A URL's user and password. A password may hold a slash, unless a port could be meant.
_USER_OF_URL = re.compile(r"(?<=://)(?:[^/\s:@]*:(?!\d+/)\S*|[^/\s]*)@")
# One name=value of a URL's query, or of a connection string.
_QUERY_ITEM = re.compile(r"""(?<=[?&;])([\w-]+)=[^&;#\s'"]*""")
_FINGERPRINT = "sha256 "

# A longer list of numbers is written as its digest.
_LONGEST = 100
# In a paragraph for a paper, a parameter with more entries or characters is only described.
_MOST_ENTRIES, _MOST_CHARACTERS = 12, 200

T = TypeVar("T")


def masked(value: Any) -> Any:
    """Return parameters as they may be written out, at any depth.

    A value under a name such as ``api_key`` is replaced, a URL loses its credentials, and what is
    no plain value, function or estimator becomes its type's name. What needs no change is
    returned as the same object. An estimator or a scorer that does becomes a text, since a copy
    with a false credential must never be run. So does a fitted estimator, which may hold rows.
    """
    if isinstance(value, str):
        text = without_credentials(value)
        return value if text == value else text
    if isinstance(value, Mapping):
        items = [
            (masked(name), MASK if _is_secret(name, each) else masked(each))
            for name, each in value.items()
        ]
        is_same = all(map(_are_same, items, value.items()))
        return value if is_same else dict(items)
    if type(value) in (list, tuple, set, frozenset):
        entries = [masked(each) for each in value]
        return value if _are_same(entries, value) else type(value)(entries)
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "biufc":
            return value
        listed = value.tolist()
        return value if (shown := masked(listed)) is listed else shown
    if hasattr(value, "get_params") and not isinstance(value, type):
        params = value.get_params(deep=False)
        is_fitted = any(name.endswith("_") for name in vars(value).keys() - params.keys())
        return value if masked(params) is params and not is_fitted else as_written(value)
    if call := _as_call(value):
        owner, settings = call
        return value if (shown := masked(settings)) is settings else _call_text(owner, shown)
    is_plain = value is None or isinstance(value, Number | np.bool_ | Enum | range | slice)
    # A method's repr holds that of its object.
    is_function = inspect.isroutine(value) and not inspect.ismethod(value)
    if is_plain or is_function or isinstance(value, type | np.ufunc):
        return value
    return f"<{type(value).__name__}>"


def _are_same(new: Iterable[object], old: Iterable[object]) -> bool:
    return all(first is second for first, second in zip(new, old, strict=True))


def _as_call(value: object) -> tuple[object, dict[str, object]] | None:
    """Return what a partial or a scorer goes by, and its arguments; None for anything else."""
    if isinstance(value, partial):
        return value.func, {"function": value.func, "args": value.args, **value.keywords}
    if scorer := scorer_arguments(value):
        return type(value), {"function": scorer.function, **scorer.keywords}
    return None


def _call_text(owner: object, settings: Mapping[str, object]) -> str:
    listed = ", ".join(
        f"{name}={getattr(each, '__name__', each)!r}" for name, each in settings.items()
    )
    return f"{getattr(owner, '__name__', type(owner).__name__)}({listed})"


def without_credentials(text: str) -> str:
    """Return a text whose URLs have no user, no password, and no key in their query."""

    def item(found: re.Match[str]) -> str:
        name = found[1]
        is_signature = name.lower().endswith(("sig", "signature"))
        return f"{name}={MASK}" if is_signature or _is_secret(name, found[0]) else found[0]

    return _QUERY_ITEM.sub(item, _USER_OF_URL.sub("", text))


def holds_secret(value: object) -> bool:
    """Return whether a credential is anywhere in what a pickle of the value would hold."""
    waiting: list[tuple[object, object]] = [(None, value)]
    seen: dict[int, object] = {}  # each object is kept, so that its id is not used again
    while waiting:
        name, each = waiting.pop()
        if _is_secret(name, each) or (isinstance(each, str) and masked(each) is not each):
            return True
        if id(each) not in seen:
            seen[id(each)] = each
            waiting += _parts_of(each)
    return False


def _parts_of(value: Any) -> Iterable[tuple[object, object]]:
    """Return what an object holds, each part with its name if it has one."""
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return zip(value._fields, value, strict=True)
    if isinstance(value, list | tuple | set | frozenset):
        return [(None, each) for each in value]
    if isinstance(value, BaseEstimator):
        return [(None, value.get_params(deep=False))]
    if call := _as_call(value):
        return call[1].items()
    if inspect.ismethod(value):
        return [(None, value.__self__)]
    is_only_named = isinstance(value, type) or inspect.isroutine(value) or inspect.ismodule(value)
    if is_only_named or is_built_in(value) or hasattr(value, "__array__"):
        return []
    return [(None, object.__getstate__(value))]  # its attributes, and its slots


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


def stored_text(value: object) -> str:
    """Return `settings_text`, or only its fingerprint if the settings can't be written out."""
    text = settings_text(value)
    return text if masked(value) is value else fingerprint(text)


def fingerprint(text: str) -> str:
    """Return what tells a text of settings from others, but for credentials, and shows nothing."""
    if text.startswith(_FINGERPRINT):
        return text
    return _FINGERPRINT + hashlib.sha256(without_credentials(text).encode()).hexdigest()


def _without_keys(value: Any) -> Any:
    """Return settings with the values under names such as ``api_key`` replaced, and no others.

    Unlike `masked` it keeps all that tells two measures apart. Stored results hold its texts.
    """
    if isinstance(value, Mapping):
        found = {
            name: MASK if _is_secret(name, each) else _without_keys(each)
            for name, each in value.items()
        }
        return value if _are_same(found.values(), value.values()) else found
    if type(value) in (list, tuple):
        items = [_without_keys(each) for each in value]
        return value if _are_same(items, value) else type(value)(items)
    if isinstance(value, partial):
        owner, settings = value.func, value.keywords
    elif isinstance(value, BaseEstimator):
        owner, settings = type(value), value.get_params(deep=False)
    elif scorer := scorer_arguments(value):
        owner, settings = type(value), {"function": scorer.function, **scorer.keywords}
    else:
        return value
    return value if (shown := _without_keys(settings)) is settings else _call_text(owner, shown)


def settings_text(value: object) -> str:
    """Return a text that is equal for equal settings, in any process.

    Defaults are left out, so the text survives a class gaining a parameter.
    """
    value = _without_keys(value)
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
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        entries = ", ".join(map(as_written, value))
        return f"[{entries}]" if isinstance(value, list) else f"({entries})"
    if (call := _as_call(value)) and masked(value) is not value:
        arguments = (
            f"{name}={MASK if _is_secret(name, each) else as_written(each)}"
            for name, each in call[1].items()
        )
        return f"{type(value).__name__}({', '.join(arguments)})"
    if isinstance(value, np.generic):
        value = value.item()
    is_stock = type(value).__module__.startswith(("sklearn.", "sklearn_cvrisk."))
    is_plain = value is None or isinstance(value, str | Real)
    holds_rows = isinstance(value, PredefinedSplit)
    if is_plain or (is_stock and not holds_rows and not holds_secret(value)):
        text = repr(masked(value)) if is_plain else " ".join(repr(value).split())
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
