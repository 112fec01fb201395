"""Hide warnings in one thread, where a measure is evaluated though it may have no value.

`warnings.catch_warnings` swaps a list that all threads share, so two that overlap can leave
"ignore everything" in force for good. The filter here matches only in a thread that asked.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import numpy as np

# What a measure, ours or a user's, raises on rows where it has no value.
UNDEFINED = (ValueError, ArithmeticError, IndexError)

_hidden: ContextVar[tuple[type[Warning], ...]] = ContextVar("hidden", default=())


class _MatchesHidden(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return issubclass(category, _hidden.get())


class _Hidden(Warning, metaclass=_MatchesHidden):
    """Stands for the categories that the present thread hides."""


class _SharedFilter:
    """Keeps the filter first in the list for as long as any thread needs it."""

    entry = ("ignore", None, _Hidden, None, 0)

    def __init__(self) -> None:
        self.lock, self.n_users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            self.n_users += 1
            if self.entry not in warnings.filters[:1]:
                warnings.simplefilter("ignore", _Hidden)

    def __exit__(self, *error: object) -> None:
        with self.lock, suppress(ValueError):  # other code may have swapped the list
            self.n_users -= 1
            if not self.n_users:
                warnings.filters.remove(self.entry)  # type: ignore[attr-defined]


_filter = _SharedFilter()


@contextmanager
def quietly(category: type[Warning] = Warning) -> Iterator[None]:
    """Hide this thread's warnings of a category; by default all, and NumPy's too."""
    token = _hidden.set((*_hidden.get(), category))
    try:
        with _filter, np.errstate(all="ignore" if category is Warning else None):
            yield
    finally:
        _hidden.reset(token)
