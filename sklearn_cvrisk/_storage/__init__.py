"""Results pickle as versioned plain state, so that the classes behind them can change.

`restore` is the one name of this library in such a pickle. It must never move.
"""

import copyreg
from collections.abc import Callable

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


for _kind in state.RECORDS.values():
    copyreg.pickle(_kind, _reduce)
upgrades.install()
