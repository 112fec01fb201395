"""Results pickle as versioned plain state, so that the classes behind them can change.

`restore` is the one name of this library in such a pickle. It must never move.
"""

import copyreg
from typing import Any

from . import released, state

FORMAT_VERSION = 2


def restore(version: int, stored: Any) -> Any:
    """Return the result that a pickle's plain state describes."""
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This result was stored in format {version}, and this release reads formats up to "
            f"{FORMAT_VERSION}. Upgrade sklearn_cvrisk to open it."
        )
    return state.decode(stored, {})


def _reduce(result: Any) -> tuple[Any, ...]:
    return restore, (FORMAT_VERSION, state.encode(result, {}))


for _kind in state.RECORDS.values():
    copyreg.pickle(_kind, _reduce)
released.install()
