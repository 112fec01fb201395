"""A column that is matched by position, though its index says otherwise."""

from typing import Any

from .._core.alignment import check_against
from .._core.targets import Targets


def other_order(column: Any, name: str, targets: Targets) -> list[Any]:
    """Refuse as `check_against` does."""
    check_against(targets.index_digests, **{name: column})
    return []
