"""Refuse pandas objects whose index says that their rows don't line up.

Rows are matched by position. Aligning them would be a guess, since an index that was reset
looks just like one in another order. A repeated or an unrelated index says nothing.
"""

import hashlib
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

# More entries than this are the rows of one column, and not a list of columns.
_MOST_COLUMNS = 100


def check_aligned(**columns: Any) -> None:
    """Refuse two pandas objects that have the same index in different orders.

    A value may be anything, or a dict or a list of columns, such as fit parameters.
    """
    seen: list[tuple[str, Any]] = []
    for name, index in _indexes(columns):
        if any(index.equals(other) for _, other in seen):
            continue
        for first, other in seen:
            if len(index) == len(other):
                _compare(name, index, first, _digests(other))
        seen.append((name, index))


def index_digests(y: Any) -> tuple[str, str] | None:
    """Return what `check_against` needs to know of y's index, which includes no label."""
    return _digests(y.index) if _is_pandas(y) else None


def check_against(digests: tuple[str, str] | None, **columns: Any) -> None:
    """Refuse columns that don't line up with each other, or with the y of `index_digests`."""
    for name, index in _indexes(columns):
        _compare(name, index, "y", digests)
    check_aligned(**columns)


def _is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series | pandas.DataFrame)


def _indexes(columns: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in columns.items():
        if _is_pandas(value):
            yield name, value.index
        elif isinstance(value, Mapping):
            yield from _indexes({f"{name}[{key!r}]": each for key, each in value.items()})
        elif isinstance(value, list | tuple) and len(value) <= _MOST_COLUMNS:
            for place, each in enumerate(value):
                if _is_pandas(each):
                    yield f"{name}[{place}]", each.index


def _digests(index: Any) -> tuple[str, str] | None:
    """Return digests of the set of labels and of their order; None if labels repeat."""
    pandas = sys.modules["pandas"]
    try:
        hashes = pandas.util.hash_pandas_object(index, categorize=False).to_numpy()
    except (TypeError, ValueError):  # labels of a type that pandas can't hash
        return None
    ordered = np.sort(hashes)
    if (ordered[1:] == ordered[:-1]).any():
        return None
    labels, order = (hashlib.sha256(each.tobytes()).hexdigest() for each in (ordered, hashes))
    return labels, order


def _compare(name: str, index: Any, first: str, others: tuple[str, str] | None) -> None:
    if others is None or (own := _digests(index)) is None or own[0] != others[0] or own == others:
        return
    by_label = f"the labels say which rows belong together, pass {name}.loc[{first}.index]"
    if (reset := _digests(sys.modules["pandas"].RangeIndex(len(index)))) in (own, others):
        remedy = (
            f"That of {name if own == reset else first} is 0, 1, 2 and so on, so it was probably "
            f"reset: if the rows are already in the same order, pass {name}.to_numpy(). "
            f"But if {by_label}."
        )
    else:
        remedy = f"If {by_label}. If they are already in the same order, pass {name}.to_numpy()."
    raise ValueError(
        f"The index of {name} is that of {first} in another order, and rows are matched by "
        f"position. {remedy}"
    )
