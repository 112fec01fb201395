"""Take rows of the user's data by position, without converting it."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, get_tags, indexable

from .._core.columns import plain_strings
from .._core.types import Ints


def count_rows(data: Any) -> int | None:
    """Return the number of rows of anything that has rows."""
    if isinstance(data, str | bytes | Mapping):
        return None
    if (shape := getattr(data, "shape", None)) is not None:
        return int(shape[0]) if len(shape) else None
    return len(data) if hasattr(data, "__len__") and hasattr(data, "__getitem__") else None


def take(data: Any, rows: Ints, axis: int = 0) -> Any:
    """Return rows, or columns, by position."""
    if type(data) is np.ndarray and axis == 0:
        # Telling the kinds of frame apart takes longer than a small fit.
        return data.take(rows, axis=0) if data.flags.c_contiguous else data[rows]
    return _safe_indexing(data, rows, axis=axis)


def _indexable(data: Any) -> Any:
    """Convert only what can't be indexed as it is, such as a COO matrix."""
    is_array = hasattr(data, "__array__") and not hasattr(data, "shape")
    return indexable(data)[0] if is_array or hasattr(data, "tocsr") else data


def _all_indexable(params: dict[str, Any]) -> dict[str, Any]:
    return {name: _indexable(value) for name, value in params.items()}


def with_rows(X: Any, n_rows: int) -> Any:
    """Return X in a form whose rows can be taken, having checked their number."""
    X = _indexable(X)
    if (found := count_rows(X)) is None:
        raise TypeError(f"X must be an array, a frame or a list of rows; got {type(X).__name__}.")
    if found != n_rows:
        raise ValueError(
            f"X has {found:,} rows and y has {n_rows:,}: inconsistent numbers of samples."
        )
    return X


@dataclass(frozen=True, eq=False)
class Data:
    """What every fit needs, as one object, so that a cluster receives it once."""

    X: Any
    y: Any
    fit_params: dict[str, Any]
    is_pairwise: bool
    # By method, what metadata routing sends to each prediction.
    predict_params: dict[str, dict[str, Any]] = field(default_factory=dict, kw_only=True)

    @classmethod
    def prepare(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        fit_params: dict[str, Any],
        predict_params: dict[str, dict[str, Any]] | None = None,
    ) -> "Data":
        if pairwise := get_tags(estimator).input_tags.pairwise:
            X = X if hasattr(X, "shape") else np.asarray(X)
            if X.shape != (X.shape[0],) * 2:
                raise ValueError(f"A precomputed kernel or distance must be square; got {X.shape}.")
        return cls(
            X,
            _indexable(plain_strings(y)) if hasattr(y, "shape") else np.asarray(y),
            _all_indexable(fit_params),
            pairwise,
            predict_params={
                name: _all_indexable(each) for name, each in (predict_params or {}).items()
            },
        )

    def features(self, rows: Ints, train: Ints) -> Any:
        """Return rows of X; of a kernel, only the training rows' columns."""
        X = take(self.X, rows)
        return take(X, train, axis=1) if self.is_pairwise else X

    def params(self, rows: Ints, method: str = "fit") -> dict[str, Any]:
        """Return a method's parameters, with those that have one entry a row cut to these rows."""
        given = self.fit_params if method == "fit" else self.predict_params[method]
        n_rows = count_rows(self.X)
        return {
            name: take(value, rows) if count_rows(value) == n_rows else value
            for name, value in given.items()
        }

    def __sizeof__(self) -> int:
        # joblib's dask backend sends an argument once only if it says that it is large.
        return max(sys.getsizeof(self.X), 2**20)
