"""Users' columns (labels, predictions, weights, groups): checked for alignment, and made arrays."""

import hashlib
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from .._support.checks import name_rows
from .._support.types import Array, Floats, Ints

# More entries than this are the rows of one column, and not a list of columns.
_MOST_COLUMNS = 100
# NumPy's strings are quick, but give every row four bytes for each character of the longest. Text
# with a longer entry than this is held as Python's strings, which rows can share.
_LONGEST_FIXED = 16


def from_list(values: Any) -> Array:
    """Return `np.asarray`, but with the text of a list, or of its rows, left as Python's strings.

    NumPy would pad each to the longest, and turn a number or a NaN among them into text.
    """
    has_text = isinstance(values, list | tuple) and _has_text(values)
    return np.asarray(values, dtype=object if has_text else None)


def _has_text(values: Sequence[object]) -> bool:
    kinds = set(map(type, values))
    if any(issubclass(kind, list | tuple) for kind in kinds):
        kinds |= {type(cell) for row in values if isinstance(row, list | tuple) for cell in row}
    return any(issubclass(kind, str) for kind in kinds)


def is_text(array: Array) -> bool:
    """Return whether an array from `as_array` holds strings, in either of their two forms."""
    return array.dtype.kind in "USO"


def as_array(values: Any, name: str) -> Array:
    """Return numbers or strings, one entry a row, with a column vector made flat."""
    array = values.toarray() if sparse.issparse(values) else from_list(values)
    if array.dtype.kind == "S":
        array = array.astype(str)
    is_long = array.dtype.kind == "U" and array.itemsize > 4 * _LONGEST_FIXED
    if is_long or array.dtype.kind == "T":
        array = array.astype(object)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have one entry for each row; got shape {array.shape}.")
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.dtype.kind == "O":
        kinds = set(map(type, array.flat))
        if all(issubclass(kind, str) for kind in kinds):
            is_long = max(map(len, array.flat), default=0) > _LONGEST_FIXED
            return array if is_long else array.astype(str)
        _refuse_missing(np.vectorize(is_missing, otypes=[bool])(array), name)
        if not all(issubclass(kind, Number | np.bool_) for kind in kinds):
            found = ", ".join(sorted(kind.__name__ for kind in kinds))
            raise TypeError(f"{name} must hold only numbers or only strings; it holds {found}.")
        array = np.array(array.tolist())
        return array.astype(float) if array.dtype.kind == "O" else array
    return array


def as_complete(values: object, name: str) -> Array:
    """Return `as_array`, refusing NaN and infinity."""
    array = as_array(values, name)
    if array.dtype.kind in "fmM":
        _refuse_missing(~np.isfinite(array), name)
    return array


def flattened(column: Any) -> Any:
    """Return a column vector as a flat array, and anything else as `plain_strings` does."""
    column = plain_strings(column)
    shape = np.shape(column) if hasattr(column, "shape") else np.asarray(column, dtype=object).shape
    return np.asarray(column)[:, 0] if shape[1:] == (1,) else column


def plain_strings(values: Any) -> Any:
    """Return an array of NumPy's StringDType, which scikit-learn can't read, as one of objects."""
    is_new = isinstance(values, np.ndarray) and values.dtype.kind == "T"
    return values.astype(object) if is_new else values


def is_frame(values: object) -> bool:
    """Return whether something is a series or a frame, of pandas or of polars."""
    return hasattr(values, "iloc") or (hasattr(values, "to_arrow") and hasattr(values, "clone"))


def check_length(array: Array, name: str, n_rows: int) -> None:
    """Refuse anything but one value for each row."""
    if array.shape != (n_rows,):
        raise ValueError(
            f"{name} must have one value for each of the {n_rows:,} rows; got shape {array.shape}."
        )


def as_weights(values: object, n_rows: int) -> Floats:
    """Return sample weights scaled to a maximum of 1."""
    weights = as_complete(values, "sample_weight")
    check_length(weights, "sample_weight", n_rows)
    if weights.dtype.kind not in "biuf":
        raise TypeError(f"sample_weight must hold numbers; got {weights.dtype}.")
    if (weights < 0).any():
        raise ValueError(f"sample_weight is negative in {name_rows(np.flatnonzero(weights < 0))}.")
    if not weights.any():
        raise ValueError(
            "sample_weight is zero for every row: at least two weights must be positive."
        )
    return np.asarray(weights.astype(float) / float(weights.max()))


def as_codes(values: object, name: str, n_rows: int) -> Ints:
    """Assign numbers to labels by first appearance, so that their spelling has no effect."""
    values = flattened(values)
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    check_length(array, name, n_rows)
    if array.dtype.kind == "O":
        _refuse_missing(np.fromiter(map(is_missing, array), bool, n_rows), name)
        seen: dict[object, int] = {}
        codes = np.fromiter((seen.setdefault(label, len(seen)) for label in array), np.intp, n_rows)
        check_one_type_a_label(seen, name)
        return codes
    labels, first = np.unique(as_complete(array, name), return_index=True)
    return np.argsort(np.argsort(first))[np.searchsorted(labels, array)]


def check_one_type_a_label(distinct: Collection[object], name: str) -> None:
    """Refuse a label that occurs in two types, as 7 and "7" do in a table read piece by piece."""
    if set(map(type, distinct)) in ({str}, {int}):
        return
    firsts: dict[object, object] = {}
    for label in distinct:
        first = firsts.setdefault(_reading(label), label)
        if _text_type(first) != _text_type(label):
            raise TypeError(
                f"{name} holds both {first!r} and {label!r}, which would count as two. It must "
                "hold only numbers or only strings: convert it, as .astype(str) does."
            )


def _reading(label: object) -> object:
    """Return a label as one would read it, whatever its type: as a number, or else as text."""
    if isinstance(label, tuple):
        return tuple(map(_reading, label))
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    try:
        return float(text)
    except ValueError:
        return text


def _text_type(label: object) -> object:
    if isinstance(label, tuple):
        return tuple(map(_text_type, label))
    return isinstance(label, str), isinstance(label, bytes)


def find_labels(values: Array, classes: Array) -> Ints:
    """Return each value's position among sorted classes, or their number if it is absent."""
    places = np.minimum(np.searchsorted(classes, values), len(classes) - 1)
    places[classes[places] != values] = len(classes)
    return places


def stray_labels(classes: Array | None) -> str:
    """Return a sentence on classes that differ only in case or in spaces; empty if none do."""
    spellings: dict[str, list[str]] = {}
    for label in [] if classes is None or not is_text(classes) else classes.tolist():
        spellings.setdefault("".join(label.split()).casefold(), []).append(label)
    for alike in spellings.values():
        if len(alike) > 1:
            return (
                f"y has {len(alike)} classes that look like one, {' and '.join(map(repr, alike))}: "
                "spell them alike."
            )
    return ""


def packed(labels: Array, classes: Array | None) -> Array:
    """Return text labels as their positions among the classes, if all of them are there.

    A widening may predict each row a hundred times, and a string can take a hundred bytes.
    """
    if classes is None or not (is_text(classes) and is_text(labels)) or labels.ndim > 1:
        return labels
    codes = find_labels(labels, classes)
    return labels if (codes == len(classes)).any() else codes.astype(code_type(classes))


def code_type(classes: Array) -> np.dtype[Any]:
    """Return the smallest type that holds a position among the classes."""
    return np.min_scalar_type(len(classes))


def is_packed(labels: Array, classes: Array | None) -> bool:
    """Return whether labels came from `packed` as positions."""
    return classes is not None and is_text(classes) and labels.dtype == code_type(classes)


def as_label(value: Any) -> Any:
    """Return a NumPy scalar as Python's own; a date stays, since it might become an integer."""
    is_numpy = isinstance(value, np.generic) and value.dtype.kind not in "mM"
    return value.item() if is_numpy else value


def read_only(array: Array) -> Array:
    """Return the array, or a view of it, that can't be written to."""
    if array.flags.writeable:
        array = array.view()
        array.flags.writeable = False
    return array


def ranking_score(columns: Array, positive: int | None) -> Array:
    """Return a column for each class; for two, one score that rises with the second.

    That comes from the positive class's own column, since the other may have rounded to 1.
    """
    if columns.shape[1] != 2:
        return columns
    return columns[:, 1].copy() if positive else -columns[:, 0]


def any_in_row(mask: Array) -> Array:
    """Return, for each row, whether any of its one or more columns is true."""
    return np.asarray(mask.reshape(len(mask), -1).any(axis=1))


def is_missing(value: Any) -> bool:
    """Return whether a value is None, NaN or the like."""
    # pandas' NA answers a comparison with itself, neither True nor False.
    same = value == value
    return value is None or not (same is True or same is np.True_)


def _refuse_missing(missing: Array, name: str) -> None:
    if missing.any():
        rows = np.flatnonzero(any_in_row(missing))
        raise ValueError(
            f"{name} is missing (NaN) or infinite in {name_rows(rows)}. "
            "Remove or fill in those rows."
        )


# Refuse pandas objects whose index says that their rows don't line up. Rows are matched by
# position. Aligning them would be a guess, since an index that was reset looks just like one in
# another order. A repeated or an unrelated index says nothing.


def check_aligned(**columns: object) -> None:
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


def check_against(digests: tuple[str, str] | None, **columns: object) -> None:
    """Refuse columns that don't line up with each other, or with the y of `index_digests`."""
    for name, index in _indexes(columns):
        _compare(name, index, "y", digests)
    check_aligned(**columns)


def _is_pandas(value: object) -> bool:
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


def label_in_words(label: object, names: Sequence[str] = ()) -> str:
    """Return a subgroup's label in words, each value after its column's name if it has one."""
    values = label if isinstance(label, tuple) else (label,)
    words = ["(missing)" if value is None else str(value) for value in values]
    if len(names) == len(words):
        words = [f"{name}: {word}" for name, word in zip(names, words, strict=True)]
    return ", ".join(words)
