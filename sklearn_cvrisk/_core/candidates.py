"""How a search's candidates are ordered and named, in tables and in plots."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .checks import check_count
from .types import Array, Ints


def leading(risks: Array, best_index: int, limit: int) -> Ints:
    """Return the indices of the lowest risks, always with the chosen candidate; failures last."""
    order = np.argsort(risks, kind="stable")[: check_count(limit, "max_candidates", 1)]
    if best_index not in order:
        order[-1] = best_index
    return order


def describe_params(params: Mapping[str, Any]) -> str:
    """Return a candidate's parameters on one line, without step names where that is clear."""
    short = [name.rpartition("__")[2] for name in params]
    names = short if len(set(short)) == len(short) else list(params)
    values = (
        f"{v:.4g}" if isinstance(v, float) else " ".join(str(v).split()) for v in params.values()
    )
    return (
        ", ".join(f"{name}={value}" for name, value in zip(names, values, strict=True))
        or "defaults"
    )
