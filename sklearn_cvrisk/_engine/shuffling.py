"""Name sets of columns, and give rows other rows' values in them, keeping X's type and dtypes."""

import difflib
from collections.abc import Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from .._support.types import Ints
from .data import Data, take

MAX_FEATURES = 1_000
_NAMES_SHOWN = 10


def column_names(X: Any) -> Sequence[Hashable]:
    """Return the labels of a frame's columns, or the positions of an array's."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) == 2 and (hasattr(X, "iloc") or hasattr(X, "with_columns")):
        return list(X.columns)
    if len(shape) >= 2 and (isinstance(X, np.ndarray) or sparse.issparse(X)):
        return range(shape[1])
    if isinstance(X, list | tuple) and all(isinstance(row, list | tuple | np.ndarray) for row in X):
        widths = {len(row) for row in X}
        return range(widths.pop()) if len(widths) == 1 else []
    return []


def read_column_sets(features: object, names: Sequence[Hashable]) -> dict[Hashable, Ints]:
    """Return the positions of each feature's columns, under the feature's name."""
    if not names:
        raise ValueError(
            "Importance is that of columns, and X has no columns. Pass a two-dimensional array, a "
            "pandas or polars frame, or a sparse matrix. Texts can be a column of a frame, which "
            "a ColumnTransformer hands to the vectoriser."
        )
    asked = names if features is None else features
    if isinstance(asked, Sized) and not isinstance(asked, str):
        _check_number(len(asked))
    columns = _Columns(names)
    if isinstance(features, Mapping):
        sets = [(name, columns.find_all(each)) for name, each in features.items()]
    else:
        places = columns.find_all(asked)
        sets = [(names[place], [place]) for place in places]
    if not sets or not all(places for _, places in sets):
        raise ValueError("features is empty, or holds an empty set. Name at least one column.")
    _check_number(len(sets))
    if len({str(name) for name, _ in sets}) < len(sets):
        raise ValueError("features names the same feature twice. Each needs a name of its own.")
    return {
        name.item() if isinstance(name, np.generic) else name: np.unique(places)
        for name, places in sets
    }


def _check_number(n_features: int) -> None:
    if n_features > MAX_FEATURES:
        raise ValueError(
            f"There are {n_features:,} features, and the limit is {MAX_FEATURES:,}. Name fewer "
            "with features=, or gather the columns into sets, as in features={'words': [...]}."
        )


class _Columns:
    """Finds columns by label, or by position where no label is an integer."""

    def __init__(self, names: Sequence[Hashable]) -> None:
        self.names = names
        self.places: dict[Hashable, list[int]] = {}
        labels = () if isinstance(names, range) else names  # an array's columns have none
        for place, name in enumerate(labels):
            self.places.setdefault(name, []).append(place)
        self.takes_positions = not any(isinstance(name, Integral) for name in labels)

    def find_all(self, given: object) -> list[int]:
        is_label = isinstance(given, str) or (
            isinstance(given, tuple) and isinstance(self.names[0], tuple) and given in self.places
        )
        several = given if isinstance(given, Iterable) and not is_label else [given]
        return [self._find(each) for each in several]

    def _find(self, column: Any) -> int:
        is_mask = isinstance(column, bool | np.bool_) and not isinstance(self.names[0], bool)
        if is_mask or not isinstance(column, Hashable):
            raise TypeError(
                "features must be a list of columns, or a dict from a name to the columns that "
                f"go together. A column is a label or a position; got {column!r}."
            )
        if len(places := self.places.get(column, [])) > 1:
            raise ValueError(f"X has {len(places)} columns named {column!r}. Rename them.")
        if places:
            return places[0]
        if self.takes_positions and isinstance(column, Integral) and 0 <= column < len(self.names):
            return int(column)
        texts = [name for name in self.places if isinstance(name, str)]
        close = difflib.get_close_matches(str(column), texts, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        shown = ", ".join(map(repr, self.names[:_NAMES_SHOWN]))
        raise ValueError(
            f"features names the unknown column {column!r}.{hint} X has {len(self.names):,} "
            f"columns: {shown}{', ...' * (len(self.names) > _NAMES_SHOWN)}."
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Permuted(Data):
    """Data in which every row has its donor's values in some columns."""

    columns: Ints
    donors: Ints

    def features(self, rows: Ints, train: Ints) -> Any:
        return _mixed(self.X, rows, self.donors[rows], self.columns)


@dataclass(frozen=True, eq=False, kw_only=True)
class ShuffledApart(Data):
    """Data whose training rows swap values only with each other, as do its test rows.

    A row takes them from the one that is `step` places on by `ranks`, so training sets that share
    most of their rows share most of their values, as those of any other column do.
    """

    columns: Ints
    ranks: Ints
    step: int

    def features(self, rows: Ints, train: Ints) -> Any:
        # A lone test row has nobody to swap with, and a training row's values tell nothing of it.
        cycle = rows if len(rows) > 1 else np.concatenate([rows, train])
        order, donors = np.argsort(self.ranks[cycle]), np.empty_like(cycle)
        donors[order] = places_on(cycle[order], self.step)
        return _mixed(self.X, rows, donors[: len(rows)], self.columns)


def places_on(cycle: Ints, step: int) -> Ints:
    """Return for each entry the one that is `step` places on, from 1 up, and never itself."""
    return np.roll(cycle, -1 - (step - 1) % max(len(cycle) - 1, 1))


def _mixed(X: Any, rows: Ints, donors: Ints, columns: Ints) -> Any:
    """Return a copy of some rows, with the donors' values in some columns."""
    if type(X) is np.ndarray and X.flags.c_contiguous and len(columns) == 1:
        # The usual case. `take` and a single column are each far quicker than general indexing.
        part = X.take(rows, axis=0)
        part[:, columns[0]] = X[:, columns[0]][donors]
        return part
    part = take(X, rows)
    if sparse.issparse(X):
        # Entries are moved and not added up, since some models tell a stored 0 from a missing one.
        own, given = part.tocoo(), X[donors].tocoo()
        stays, comes = ~np.isin(own.col, columns), np.isin(given.col, columns)
        data, row, column = (
            np.concatenate([getattr(own, name)[stays], getattr(given, name)[comes]])
            for name in ("data", "row", "col")
        )
        return type(part)((data, (row, column)), shape=part.shape)
    if hasattr(X, "iloc"):
        for column in columns:
            part.isetitem(column, X.iloc[:, column].take(donors).set_axis(part.index))
        return part
    if hasattr(X, "with_columns"):
        return part.with_columns([X.to_series(int(column)).gather(donors) for column in columns])
    if isinstance(X, np.ndarray):
        part[:, columns] = X[donors[:, None], columns]
        return part
    moved = set(columns.tolist())
    return [
        [X[donor][column] if column in moved else value for column, value in enumerate(own)]
        for own, donor in zip(part, donors, strict=True)
    ]
