"""Results pickle as versioned plain state, so that the classes behind them can change.

`restore` is the one name of this library in such a pickle. It must never move.
"""

import copyreg
from collections.abc import Callable
from copy import deepcopy
from dataclasses import fields, replace
from typing import Any

from . import state, upgrades


def restore(version: int, stored: object) -> object:
    """Return the result that a pickle's plain state describes."""
    if version > upgrades.FORMAT_VERSION:
        raise ValueError(
            f"This result was stored in format {version}, and this release reads formats up to "
            f"{upgrades.FORMAT_VERSION}. Upgrade sklearn_cvrisk to open it."
        )
    return state.decode(stored, upgrades.builder(version))


def _reduce(result: object) -> tuple[Callable[[int, object], object], tuple[int, object]]:
    return restore, (upgrades.FORMAT_VERSION, state.encode(result, {}))


def _deep_copy(record: Any, memo: dict[int, object]) -> object:
    given = {field.name: getattr(record, field.name) for field in fields(record)}
    return replace(record, **deepcopy(given, memo))


for _kind in state.RECORDS.values():
    copyreg.pickle(_kind, _reduce)
    # A copy would otherwise go through storage, which leaves out what can't be pickled.
    _kind.__copy__, _kind.__deepcopy__ = replace, _deep_copy
upgrades.install()
