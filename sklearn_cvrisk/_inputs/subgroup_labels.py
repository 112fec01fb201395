"""Read the labels that divide rows into subgroups."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from .._data.columns import as_label, is_missing
from .._data.splits import pieces
from .._support.types import Ints

MAX_SUBGROUPS = 200


def read_labels(labels: Any) -> tuple[dict[Hashable, Ints], tuple[str, ...], int]:
    """Return the positions that have each label, the columns' names if any, and the length.

    Labels are sorted, or in the order of their categories, and a missing one is None and last.
    """
    names, columns = _columns(labels)
    coded = [_coded(column) for column in columns]
    if len(lengths := {len(codes) for _, codes in coded}) != 1 or 0 in lengths:
        raise ValueError("labels needs one or more columns, each with one entry for each row.")
    crossed = np.zeros(len(coded[0][1]), dtype=np.intp)
    for levels, codes in coded:
        crossed = np.unique(crossed * len(levels) + codes, return_inverse=True)[1]
    _check_number(int(crossed.max()) + 1)
    found: dict[Hashable, Ints] = {}
    for positions in pieces(crossed):
        key = tuple(levels[codes[positions[0]]] for levels, codes in coded)
        found[key if len(key) > 1 else key[0]] = positions
    return found, names, len(crossed)


def _columns(labels: Any) -> tuple[tuple[str, ...], list[Any]]:
    if isinstance(labels, Mapping):
        return tuple(map(str, labels)), list(labels.values())
    if hasattr(labels, "iloc") and labels.ndim == 2:
        return tuple(map(str, labels.columns)), [column for _, column in labels.items()]
    if hasattr(labels, "get_columns"):
        return tuple(labels.columns), labels.get_columns()
    if isinstance(labels, list | tuple) and labels and all(map(_is_series, labels)):
        names = tuple(each.name for each in labels)  # a list of columns, as groupby takes
        return (names if all(isinstance(name, str) and name for name in names) else ()), [*labels]
    if isinstance(labels, list | tuple) and labels and all(_is_column(e, labels) for e in labels):
        return (), [*labels]
    if isinstance(labels, np.ndarray) and labels.ndim == 2:
        return (), list(np.asanyarray(labels).T)
    if isinstance(labels, str | bytes | set | frozenset) or not hasattr(labels, "__len__"):
        raise TypeError(
            f"labels must have one entry for each row; got {labels!r:.60}. A result holds no X, "
            'so pass the column itself, as in result.by(table["sex"]).'
        )
    name = getattr(labels, "name", None)
    entries = labels if isinstance(labels, list | tuple) else _entries(labels[:1])
    if len(entries) and isinstance(entries[0], list | tuple | np.ndarray):
        rows = _entries(labels)
        if all(
            isinstance(row, list | tuple | np.ndarray) and len(row) == len(rows[0]) for row in rows
        ):
            return (), [list(column) for column in zip(*rows, strict=True)]
    return ((name,) if isinstance(name, str) and name else ()), [labels]


def _is_series(entry: Any) -> bool:
    return hasattr(entry, "name") and hasattr(entry, "to_list")


def _is_column(entry: Any, entries: Any) -> bool:
    """Return whether an entry of a list is a column, and not one row's crossed labels."""
    is_flat = isinstance(entry, list) or len(getattr(entry, "shape", ())) == 1
    return is_flat and len(entry) > len(entries)


def _entries(column: Any) -> list[Any]:
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
        return list(column)  # as Python's own, nanoseconds would be integers
    for method in ("tolist", "to_list", "to_pylist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def _coded(column: Any) -> tuple[list[Any], Ints]:
    """Return a column's labels in order, and the position among them of each entry."""
    entries, seen = _entries(column), dict[Any, int]()
    try:
        codes = np.array([seen.setdefault(entry, len(seen)) for entry in entries], dtype=np.intp)
    except TypeError as error:
        raise TypeError(
            f"labels must hold one label for each row, such as a string ({error})."
        ) from error
    distinct = [_plain(label) for label in seen]
    levels = list(dict.fromkeys(label for label in distinct if label is not None))
    _check_number(len(levels))
    categories = getattr(getattr(column, "dtype", None), "categories", None)
    # Only pandas' categories and polars' Enum have an order of their own.
    order = _entries(categories) if hasattr(categories, "shape") else []
    with suppress(TypeError):  # labels of mixed types stay in their order of appearance
        levels = sorted(levels, key=order.index) if order else sorted(levels)
    places = {label: place for place, label in enumerate([*levels, None])}
    return list(places), np.array([places[label] for label in distinct], dtype=np.intp)[codes]


def _plain(label: Any) -> Any:
    if is_missing(label):
        return None
    return as_label(label) if isinstance(label, np.generic) else label


def _check_number(count: int) -> None:
    if count > MAX_SUBGROUPS:
        raise ValueError(
            f"labels makes {count:,} subgroups or more, and the limit is {MAX_SUBGROUPS}. Cut a "
            "number into bands, as pandas.cut does, merge rare labels, or cross fewer columns."
        )
