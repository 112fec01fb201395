"""Keep credentials among a user's parameters out of what a result shows and stores."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from sklearn.base import BaseEstimator

MASK = "***"

# A heuristic. "key" and "token" must end the name, so that `token_pattern` stays readable.
_SECRET = re.compile(
    r"secret|passw(or)?d|passphrase|credential|(^|[^a-z])(api|access|auth)?(key|token)$"
    r"|(^|[^a-z])(auth|authorization|pwd)$"
)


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
    elif hasattr(value, "_score_func"):  # what `make_scorer` returns
        owner, settings = type(value), {"function": value._score_func, **value._kwargs}
    else:
        return value
    if (shown := masked(settings)) is settings:
        return value
    listed = ", ".join(
        f"{name}={getattr(each, '__name__', each)!r}" for name, each in shown.items()
    )
    return f"{getattr(owner, '__name__', type(owner).__name__)}({listed})"


def holds_secret(value: Any) -> bool:
    """Return whether `masked` would hide anything."""
    return masked(value) is not value


def _is_secret(name: Any, value: Any) -> bool:
    if not isinstance(name, str) or value is None or isinstance(value, bool) or callable(value):
        return False
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.rpartition("__")[2]).lower()
    return _SECRET.search(words) is not None
