"""How the candidates of a search or a ranking are ordered and named, in tables and in plots."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .checks import check_count
from .types import Array, Ints

# Columns with a row for each candidate, as in `SearchReport.candidates`. A ranking's have
# `name` in place of `params`.
Columns = Mapping[str, Any]


def leading(risks: Array, best_index: int, limit: int) -> Ints:
    """Return the indices of the lowest risks, always with the chosen candidate; failures last."""
    order = np.argsort(risks, kind="stable")[: check_count(limit, "max_candidates", 1)]
    if best_index not in order:
        order[-1] = best_index
    return order


def label_of(table: Columns, index: int) -> str:
    """Return a candidate's name, or its parameters."""
    return str(table["name"][index]) if "name" in table else describe_params(table["params"][index])


def status_of(table: Columns, index: int, best_index: int) -> str:
    """Return "chosen", "failed", "better" than the chosen one, "tied" with the best or "worse"."""
    if index == best_index:
        return "chosen"
    if table["failed"][index]:
        return "failed"
    if "difference_high" in table and table["difference_high"][index] < 0:
        return "better"
    return "tied" if table["tied"][index] else "worse"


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
