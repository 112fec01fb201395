"""Evaluate a measure where it may have no value."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

# What a measure, ours or a user's, raises on rows where it has no value.
UNDEFINED = (ValueError, ArithmeticError, IndexError)


@contextmanager
def quietly() -> Iterator[None]:
    """Hide a measure's warnings on a few rows or on made-up predictions."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield
