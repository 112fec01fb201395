"""Read any X as columns of numbers, for the checks that compare its rows.

Equal values get equal numbers and order is kept, whatever holds them. No model sees these.
"""

import array
import datetime
import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
from scipy import sparse

from .._support.types import Array, Floats, Ints, Rows
from .columns import from_list, is_frame, is_missing

# A text is this many columns: its first words, and then all the rest.
_WORDS = 8
# Of rows that differ in length, such as recordings, only the start is read.
_MOST_ITEMS = 100
# A kernel's rows are told apart by this many of its columns.
_LANDMARKS = 32
# A heuristic: the share of rows with a value that no other unit has, in an identifier.
_OWN_VALUES = 0.2
# These are heuristics too. The first rows show what kind of values a column holds.
_FIRST_ROWS = slice(20)
# So many rows show which columns are most filled.
_SAMPLED_ROWS = 500
# A frame of one dtype with more columns than this is read as an array.
_WIDE_FRAME = 50
# Rows that are dicts are read as columns, if they have at most this many keys between them.
_MOST_KEYS = 1000
_NESTED = (list, np.ndarray)
_ISO_DATE = re.compile(r"\d{4}[-/]\d\d")


class Features:
    """A view of X that converts only the rows and columns that are asked for.

    It has no columns if the rows can't be compared, as with objects of a user's own class.
    A frame's column is looked up once, and a column of labels that is read whole is read once.
    """

    def __init__(self, X: Rows) -> None:
        self._table = table = _as_table(X)
        self.n_rows, self.n_columns = table.shape
        # By column: a frame's own storage, and the places of its labels in their order.
        self._storage: dict[int, Array] = {}
        self._labels: dict[int, Array] = {}
        self._is_text = self.n_columns == 1 and _holds(self._column(0, _FIRST_ROWS), str)
        self._landmarks: Ints | None = None
        self._step = 0.0
        if self._is_text:
            self.n_columns = _WORDS
        elif self.n_rows == self.n_columns > _LANDMARKS:
            corner = self.numbers(np.arange(_LANDMARKS), np.arange(_LANDMARKS))
            if np.allclose(corner, corner.T) and len(np.unique(corner)) > 2:
                self._landmarks = evenly_spaced(self.n_columns, _LANDMARKS)
                self.n_columns = _LANDMARKS
                # A row's distance from itself is set to 0, and that from its copy is near 1e-8.
                self._step = 1e-6 * np.abs(corner[np.isfinite(corner)]).max(initial=0)

    @property
    def stored(self) -> sparse.csr_array | None:
        """The CSR matrix, if X is sparse and all of its columns count."""
        is_whole = sparse.issparse(self._table) and self.n_columns == self._table.shape[1]
        return self._table if is_whole else None

    @property
    def is_plain(self) -> bool:
        """Whether X is an array of numbers, whose rows can be read a few at a time."""
        return isinstance(self._table, np.ndarray) and self._table.dtype.kind in "biuf"

    def numbers(self, rows: Ints, columns: Ints) -> Floats:
        """Return some rows and columns. Text is numbered by its order among these rows."""
        table = self._table
        if self._is_text:
            texts = self._column(0, rows)
            return np.column_stack([_word_numbers(texts, column) for column in columns])
        if self._landmarks is not None:
            columns = self._landmarks[columns]
        if sparse.issparse(table):
            found = np.asarray(table[rows][:, columns].toarray(), dtype=float)
        elif self.is_plain:
            is_run = len(columns) == columns[-1] - columns[0] + 1  # a slice is far quicker
            part = (
                table[rows, columns[0] : columns[-1] + 1]
                if is_run
                else table[np.ix_(rows, columns)]
            )
            found = np.asarray(part, dtype=float)
        else:
            found = np.array([self._column_numbers(each, rows) for each in columns]).T
        return np.round(found / self._step) if self._step else found

    def is_date(self, column: int) -> bool:
        """Return whether a column holds dates or times, as such or as text like 2024-05-31."""
        if self._is_text or self._landmarks is not None:
            return False
        values = self._column(column, _FIRST_ROWS)
        if values.dtype.kind in "mM" or _holds(values, (datetime.date, datetime.timedelta)):
            return True
        return values.dtype.kind in "OUT" and any(_ISO_DATE.match(str(each)) for each in values)

    def names_units(self, column: int, units: Ints) -> Literal["text", "numbers"] | None:
        """Return what a column holds, if it is like an identifier of the `units` of the rows."""
        if self.stored is not None or column >= self._table.shape[1] or not self.n_columns:
            return None
        first = self._column(column, _FIRST_ROWS)
        is_text = _holds(first, str) and not self.is_date(column)
        if not is_text and (first.dtype.kind not in "iuf" or np.nansum(first % 1)):
            return None
        values = np.unique(as_numbers(self._column(column, slice(None))), return_inverse=True)[1]
        one_unit = np.empty(values.max() + 1, units.dtype)
        one_unit[values] = units
        is_shared = np.bincount(values, one_unit[values] != units) > 0
        if np.mean(~is_shared[values]) < _OWN_VALUES:
            return None
        return "text" if is_text else "numbers"

    def most_filled(self, rows: Ints, count: int) -> Ints:
        """Return at most `count` columns: those that are least often 0 in these rows."""
        if self.n_columns <= count:
            return np.arange(self.n_columns)
        rows = rows[evenly_spaced(len(rows), _SAMPLED_ROWS)]
        if self.stored is None:
            columns = np.arange(self.n_columns)
            filled = np.count_nonzero(self.numbers(rows, columns), axis=0)
        else:
            # There may be millions of columns. Any of the first will do, if too few are filled.
            some = self.stored[rows]
            found = np.concatenate([some.indices[some.data != 0], np.arange(count)])
            columns, filled = np.unique(found, return_counts=True)
            filled[:count] -= 1
        return np.sort(columns[np.argsort(-filled, kind="stable")[:count]])

    def _column_numbers(self, column: int, rows: Ints) -> Floats:
        """Return `as_numbers` of some rows of a column."""
        if column in self._labels:
            return _renumbered(self._labels[column][rows])
        is_whole = len(rows) == self.n_rows and np.array_equal(rows, np.arange(self.n_rows))
        values = self._column(column, slice(None) if is_whole else rows)
        if (
            values.dtype.kind not in "OUT"
            or values.ndim > 1
            or _holds(values[_FIRST_ROWS], _NESTED)
        ):
            return as_numbers(values)
        levels, codes = _factorized(values)
        numbers = _numbers_of_levels(levels)[codes]
        # Of other objects, some rows may be all numbers though the column isn't.
        if is_whole and all(isinstance(each, str) or is_missing(each) for each in levels):
            self._labels[column] = numbers
        return numbers

    def _column(self, column: int, rows: Ints | slice) -> Array:
        table = self._table
        if hasattr(table, "iloc"):
            if column not in self._storage:
                series = table.iloc[:, column]
                is_numpy = isinstance(series.dtype, np.dtype)
                self._storage[column] = series.to_numpy() if is_numpy else series.array
            stored = self._storage[column]
            return np.asarray(stored[rows] if isinstance(rows, slice) else stored.take(rows))
        if hasattr(table, "to_series"):
            return np.asarray(table.to_series(int(column))[rows].to_numpy())
        if sparse.issparse(table):
            return np.asarray(table[rows][:, [column]].toarray()[:, 0])
        return np.asarray(table[rows, column])


def evenly_spaced(n_items: int, count: int) -> Ints:
    """Return at most `count` positions, spread over all the items."""
    count = min(count, n_items)
    return np.arange(count) * n_items // max(count, 1)


def as_numbers(values: Array) -> Floats:
    """Return a column as floats, with NaN where it is missing and other values in their order."""
    if values.ndim > 1 or _holds(values[_FIRST_ROWS], _NESTED):  # such as embeddings
        return np.fromiter(map(_fingerprint, values), float, len(values))
    if values.dtype.kind in "biuf":
        return values.astype(float)
    if values.dtype.kind in "mM":
        known = ~np.isnat(values)
        return np.where(known, np.unique(values, return_inverse=True)[1], np.nan)
    levels, codes = _factorized(values)
    return _numbers_of_levels(levels)[codes]


def _factorized(values: Array) -> tuple[Array, Ints]:
    """Return the distinct values, by first appearance, and each value's position among them."""
    try:
        return _by_first_appearance(values.tolist())
    except TypeError:  # lists, dicts or arrays
        return _by_first_appearance(map(_spelled, values.tolist()))


def _by_first_appearance(items: Iterable[Hashable]) -> tuple[Array, Ints]:
    positions: dict[Hashable, int] = defaultdict(itertools.count().__next__)  # the next free one
    codes = np.fromiter(map(positions.__getitem__, items), np.intp)
    return np.fromiter(positions, object, len(positions)), codes


def _numbers_of_levels(levels: Array) -> Floats:
    """Return distinct numbers as they are, and any other values as their places in text order."""
    known = ~np.fromiter(map(is_missing, levels), bool, len(levels))
    numbers = np.full(len(levels), np.nan)
    if all(isinstance(each, Real | Decimal | np.bool_) for each in levels[known]):
        numbers[known] = levels[known]
    else:
        texts = [str(each) for each in levels[known]]
        numbers[known] = np.argsort(sorted(range(len(texts)), key=texts.__getitem__))
    return numbers


def _renumbered(places: Floats) -> Floats:
    """Return some rows' places in an order, with the gaps that the other rows leave closed."""
    known = ~np.isnan(places)
    codes = places[known].astype(np.intp)
    numbers = np.full(len(places), np.nan)
    numbers[known] = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
    return numbers


def _word_numbers(texts: Array, place: int) -> Floats:
    """Return each text's word in one place as a number. The last place stands for all the rest."""
    split = (str(text).split(None, _WORDS - 1)[place : place + 1] for text in texts)
    words = ("".join(each) for each in split)
    if place == _WORDS - 1:
        return np.fromiter(map(_fingerprint, words), float, len(texts))
    levels, codes = _by_first_appearance(words)
    return _numbers_of_levels(levels)[codes]


def _fingerprint(cell: Any) -> int:
    """Return a number that equal cells share, for those that are too large to keep or to sort."""
    if isinstance(cell, np.ndarray) and cell.dtype.kind in "biuf":
        data = cell.tobytes()
    else:
        try:
            data = array.array("d", cell).tobytes()
        except (TypeError, ValueError, OverflowError):  # it is no flat list of numbers
            data = _spelled(cell).encode(errors="backslashreplace")
    # Five bytes are exact in the twelve digits by which rows are compared.
    return int.from_bytes(hashlib.sha256(data).digest()[:5])


def _spelled(value: object) -> str:
    # NumPy's own repr would leave out the middle of a long array.
    return repr(value.tolist() if isinstance(value, np.ndarray) else value)


def _holds(values: Array, kind: type | tuple[type, ...]) -> bool:
    return values.dtype.kind in "OUT" and any(isinstance(each, kind) for each in values)


def _is_sparse_frame(X: Any) -> bool:
    """Return whether every column of a pandas frame stores only its numbers other than 0."""
    dtypes = set(X.dtypes) if hasattr(X, "iloc") and X.ndim == 2 else set()
    fills = [getattr(each, "fill_value", None) for each in dtypes]
    return bool(fills) and all(isinstance(each, Real) and each == 0 for each in fills)


def _as_table(X: Any) -> Any:
    """Return a frame, a CSR matrix or an array, with two dimensions."""
    if _is_sparse_frame(X):
        X = X.sparse.to_coo()
    if sparse.issparse(X):
        table = sparse.csr_array(X.reshape(X.shape[0], -1) if X.ndim != 2 else X)
        if not table.has_canonical_format:
            table = table.copy()
            table.sum_duplicates()
        return table
    if is_frame(X) or hasattr(X, "get_columns"):
        frame = X.to_frame() if len(X.shape) == 1 else X
        # Taking a wide frame's columns one by one is slow, and one block needs no copy.
        is_block = frame.shape[1] > _WIDE_FRAME and len(set(frame.dtypes)) == 1
        if is_block and hasattr(frame, "iloc"):  # pandas' own dtypes would be expanded
            is_block = isinstance(frame.dtypes.iloc[0], np.dtype)
        return frame.to_numpy() if is_block else frame
    if isinstance(X, list | tuple):
        X = _from_list(X)
    elif hasattr(X, "column_names"):  # an Arrow table
        X = np.array([column.to_pylist() for column in X.columns], dtype=object).T
    elif not isinstance(X, np.ndarray):
        # It may be on another device or on disk, where converting it would be costly.
        return np.empty((X.shape[0] if hasattr(X, "shape") else len(X), 0))
    if X.dtype.names:
        X = _from_list(X.tolist())
    return np.asarray(X).reshape(len(X), X.size // max(len(X), 1))


def _from_list(rows: Sequence[Any]) -> Array:
    if all(isinstance(row, dict) for row in rows):
        names = list(dict.fromkeys(name for row in rows for name in row))
        if len(names) <= _MOST_KEYS:
            rows = [[row.get(name) for name in names] for row in rows]
    if all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        with suppress(ValueError):
            if (table := from_list(rows)).ndim > 1:
                return table
        # Their lengths differ, so they are read like the words of a text.
        rows = [" ".join(_spelled(each) for each in row[:_MOST_ITEMS]) for row in rows]
    return np.fromiter(rows, object, len(rows))
