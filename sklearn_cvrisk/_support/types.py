"""The types of arrays, and of what users pass."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bounds = tuple[float, float]

# "score" ranks the rows: decision_function or predict_proba, whichever the model has.
# "number" is a column that was given from elsewhere, before labels were derived from it.
# "risk_score" is a survival model's prediction, negated if that is a time.
Response = Literal["predict", "predict_proba", "score", "decision_function", "number", "risk_score"]
Responses = dict[Response, Array]


class Estimator(Protocol):
    """A model with scikit-learn's interface. It need not inherit `BaseEstimator`."""

    @property
    def fit(self) -> Callable[..., object]: ...

    @property
    def get_params(self) -> Callable[..., dict[str, Any]]: ...


class Shaped(Protocol):
    """An array, a sparse matrix, or a frame or a series of any library."""

    @property
    def shape(self) -> tuple[int, ...]: ...


# Anything with one entry for each row: X, y, groups, weights or stamps.
Rows = Shaped | Sequence[object]


class Splitter(Protocol):
    """One of scikit-learn's cross-validation splitters, or one like them."""

    @property
    def split(self) -> Callable[..., Iterable[tuple[ArrayLike, ArrayLike]]]: ...


CV = int | Literal["oob"] | Splitter | Iterable[tuple[ArrayLike, ArrayLike]] | None
RandomState = int | np.random.RandomState | np.random.Generator | None
