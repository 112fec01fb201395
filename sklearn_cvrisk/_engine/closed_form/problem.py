"""What a closed form is given, and whether the rows, the settings and the cost allow it.

A later scikit-learn may rename or remove a parameter, or give it a new default. Then a model no
longer fits its entry here, and gets real fits.
"""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ..._data.columns import from_list, packed
from ..._data.splits import Splits
from ..._data.targets import Targets
from ..._support.types import Array, Floats, Ints, Response, Responses
from ..._support.upstream import settings_of
from ..data import Data, count_rows

# Rough costs, in floating-point operations, by which a form declines if it would be slower. Here
# and in each form they are heuristics, which choose a route and enter no formula.
# A call to `fit` on next to no data.
FIT_CALL = 4e7
# The copies and checks of one entry of a large matrix.
ENTRY = 500
# Algebra is used if it costs under this many times the fits, or under so many calls to `fit`.
_NEAR_TIE, _NEGLIGIBLE_CALLS = 1.25, 5

# About this many rows, evenly spaced, suffice for a centre or a typical value.
TYPICAL_ROWS = 1000
# About this many are compared with the refit's predictions.
_PROBE_ROWS = 200
# They must agree within this share of y's standard deviation, plus this share of their own size.
_AGREEMENT, _ROUNDING = 1e-6, 1e-13
# A target is an outlier if it makes y's range this many times the typical one. A heuristic.
_MAX_RANGE_RATIO = 1e5

_ANY, _FLAG = (object,), (bool, np.bool_)

_LINEAR = {"fit_intercept": _FLAG, "copy_X": (True,), "positive": (False,)}
_RIDGE = _LINEAR | {
    "alpha": (Real,),
    "solver": ("auto", "cholesky", "svd"),
    "tol": (Real,),
    "max_iter": (None, Integral),
}
_NEIGHBORS: Mapping[str, tuple[object, ...]] = {
    "n_neighbors": (Integral,),
    "weights": ("uniform", "distance", None),
    "metric": ("minkowski", "euclidean", "l2", "manhattan", "cityblock", "l1", "chebyshev"),
    "metric_params": (None, {}),
    "p": _ANY,
    "algorithm": _ANY,
    "leaf_size": _ANY,
}
# These stop at a small gradient. sag and saga stop at a small change, which can be far off.
GRADIENT_SOLVERS = ("lbfgs", "newton-cg", "newton-cholesky", "liblinear")
# For each parameter, as `settings_of` spells it, the values and the types that are matched.
_MATCHED: dict[type, Mapping[str, tuple[object, ...]]] = {
    LinearRegression: _LINEAR | {"tol": (Real,)},
    Ridge: _RIDGE,
    RidgeClassifier: _RIDGE | {"class_weight": (None, dict)},
    LogisticRegression: {
        "alpha": (Real,),
        "l1_ratio": (0,),
        "solver": ("auto", *GRADIENT_SOLVERS),
        "dual": (False,),
        "tol": (Real,),
        "max_iter": (Integral,),
        "fit_intercept": _FLAG,
        "intercept_scaling": (Real,),
        "class_weight": (None, "balanced", dict),
        "warm_start": _ANY,
    },
    KernelRidge: {
        "alpha": (Real,),
        "kernel": (str,),
        "gamma": (None, Real),
        "degree": (Real,),
        "coef0": (Real,),
        "kernel_params": _ANY,  # only a callable kernel gets them
    },
    KNeighborsClassifier: _NEIGHBORS,
    KNeighborsRegressor: _NEIGHBORS,
    Pipeline: {"steps": _ANY, "memory": _ANY, "transform_input": (None,)},
    StandardScaler: {"copy": (True,), "with_mean": _FLAG, "with_std": _FLAG},
    SimpleImputer: {
        "missing_values": (None, Real, str),
        "strategy": ("mean", "median", "most_frequent", "constant"),
        "fill_value": _ANY,
        "copy": (True,),
        "add_indicator": _FLAG,
        "keep_empty_features": _ANY,  # a training set with an empty feature declines
    },
    OneHotEncoder: {
        "categories": ("auto",),
        "drop": (None, "first", "if_binary"),
        "sparse_output": _FLAG,
        "dtype": (np.float64, float, int),
        "handle_unknown": ("error", "ignore", "infrequent_if_exist"),
        "min_frequency": (None, Real),
        "max_categories": (None, Integral),
    },
    ColumnTransformer: {
        "transformers": (list,),
        "remainder": _ANY,
        "sparse_threshold": (Real,),
        "transformer_weights": (None,),
    },
}
_WITHOUT_EFFECT = {
    "n_jobs",
    "random_state",
    "verbose",
    "verbose_feature_names_out",
    "feature_name_combiner",
}


class Declined(Exception):
    """The algebra might not equal real fits here."""


def require(condition: ArrayLike) -> None:
    """Decline unless a condition holds everywhere."""
    if not np.all(condition):
        raise Declined


@dataclass(frozen=True)
class Problem:
    """The predictions that are wanted, and the data that they come from.

    With `is_approximate`, they need agree with real fits' only to the solver's tolerance.
    """

    data: Data
    targets: Targets
    families: Sequence[Splits]
    responses: Sequence[Response]
    is_approximate: bool = True

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.data.X) or hasattr(self.data.X, "sparse")

    @cached_property
    def X(self) -> Floats | None:
        """The features, if they are dense and scikit-learn would fit them in float64."""
        if sparse.issparse(self.data.X):
            return None
        X = from_list(self.data.X)
        if X.dtype == object and hasattr(self.data.X, "dtypes"):
            kinds = [dtype for dtype in self.data.X.dtypes if isinstance(dtype, np.dtype)]
            if len(kinds) == X.shape[-1] and np.result_type(*kinds) == np.float64:
                X = X.astype(float)  # a frame with boolean columns beside numbers
        usable = X.ndim == 2 and (X.dtype == np.float64 or X.dtype.kind in "biu")
        return X.astype(float, copy=False) if usable else None

    @property
    def is_leave_one_out(self) -> bool:
        return len(self.families) == 1 and self.families[0].is_leave_one_out

    def weights(self, name: str) -> Floats | None:
        """Return a fit parameter that holds a weight for each row."""
        if (weights := self.data.fit_params.get(name)) is None:
            return None
        require(count_rows(weights) == len(self.targets))
        weights = np.asarray(weights, dtype=float)
        require(weights.ndim == 1 and weights.min() >= 0)
        return np.asarray(weights)

    def labels(self, codes: Array, splits: Splits) -> Array:
        """Return the classes at some positions; for a widening's splits, `packed`."""
        classes = self.targets.classes
        assert classes is not None
        return (classes if splits.role == "main" else packed(classes, classes)).take(codes)

    def asked_of(self, available: Mapping[str, Array]) -> Responses:
        """Return those of a model's responses that are wanted."""
        return {name: available[name] for name in self.responses}

    @property
    def probe(self) -> Ints:
        """A few rows on which to compare the algebra with the refit."""
        return np.arange(0, len(self.targets), 1 + len(self.targets) // _PROBE_ROWS)


def require_no_outlier(Y: Floats) -> None:
    """Decline if one target is so far out that its rounding would swamp the others."""
    # A column's typical range is the median gap between its distinct values, times their number.
    sample = Y[:: 1 + len(Y) // TYPICAL_ROWS]
    gaps = np.sort(np.diff(np.sort(sample.T)))  # a line for each column, with its zeros first
    last, n_gaps = gaps.shape[1] - 1, np.count_nonzero(gaps, axis=1)
    # The two middle places among the gaps that are not zero, counted from the end.
    middle = np.minimum(last - np.array([(n_gaps - 1) // 2, n_gaps // 2]), last)
    median_gap = gaps[np.arange(len(gaps)), middle].mean(axis=0)
    typical_range = np.where(n_gaps > 1, median_gap * (n_gaps + 1), 1.0)
    require(np.ptp(Y, axis=0) <= _MAX_RANGE_RATIO * typical_range)


def require_agreement(ours: Floats, theirs: ArrayLike, y: Floats) -> None:
    """Decline unless the algebra reproduces the refit's predictions."""
    gaps = np.abs(ours - np.reshape(theirs, ours.shape))
    require(gaps <= _AGREEMENT * y.std(axis=0) + _ROUNDING * np.abs(ours))


def training_sizes(families: Sequence[Splits]) -> Floats:
    """Return the number of training rows of every split."""
    sizes = []
    for splits in families:
        if splits.train is not None:
            sizes.append(np.array([len(splits.train)]))
            continue
        folds, shape = np.asarray(splits.layout.folds), splits.layout.shape
        bounds = folds.searchsorted(np.arange(0, np.prod(shape) + 1, shape[2], dtype=folds.dtype))
        used = np.count_nonzero(splits.blocks >= 0, axis=1)
        sizes.append(used.repeat(shape[1]) - np.diff(bounds))
    return np.concatenate(sizes).astype(float)


def pays(ours: float, theirs: float) -> bool:
    """Return whether algebra of one cost should replace fits of another; a near tie does."""
    return bool(ours < max(_NEAR_TIE * theirs, _NEGLIGIBLE_CALLS * FIT_CALL))


def is_matched(model: object, *classes: type) -> bool:
    """Return whether a model is exactly of one of some classes, with settings that are matched.

    A parameter that isn't listed must be at its default, which the refit then checks.
    """
    if type(model) not in classes or (settings := settings_of(model)) is None:
        return False
    matched = _MATCHED[type(model)]
    if not matched.keys() <= settings.keys():
        return False
    for name in settings.keys() - _WITHOUT_EFFECT:
        options = matched[name] if name in matched else (_default_of(model, name),)
        if not any(_fits(settings[name], option) for option in options):
            return False
    return True


def _default_of(model: object, name: str) -> object:
    return inspect.signature(type(model)).parameters[name].default


def _fits(value: object, option: object) -> bool:
    if value is option:
        return True
    if isinstance(value, tuple) and isinstance(option, tuple):  # `clone` makes a new one
        return len(value) == len(option) and all(map(_fits, value, option))
    if isinstance(option, type):
        return isinstance(value, option)
    return isinstance(value, str | Real | np.bool_ | dict) and bool(value == option)
