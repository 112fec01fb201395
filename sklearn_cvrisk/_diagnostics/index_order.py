"""A column that is matched by position, though its index says otherwise."""

from typing import Any

from .._core.diagnostic import Diagnostic
from .._core.targets import Targets


def other_order(column: Any, name: str, targets: Targets) -> list[Diagnostic]:
    """Return a doubt if a pandas column has y's index in another order.

    It can't be aligned: a column whose index was reset may look just the same.
    """
    if not hasattr(targets.frame, "iloc"):
        return []
    parts = list(column.values()) if isinstance(column, dict) else column
    parts = parts if isinstance(parts, list | tuple) else [parts]
    own = targets.frame.index
    if not any(
        len(index) == len(own) and not index.equals(own) and set(index) == set(own)
        for index in (part.index for part in parts if hasattr(part, "iloc"))
    ):
        return []
    return [
        Diagnostic(
            code="index_order",
            cause=f"The index of {name} is that of y in another order. Rows are matched by "
            "position, so the figures may be of the wrong rows.",
            remedy=f"Pass {name}.loc[y.index]; or if the positions are right, {name}.to_numpy().",
        )
    ]
