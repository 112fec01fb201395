"""The settings of scikit-learn's classes that the algebra is known to match.

A later release may rename or remove a parameter, or give it a new default. Then a model no longer
fits its entry here, and gets real fits.
"""

import inspect
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

# In place of the value of a parameter that only some of the supported releases have.
_ABSENT = object()
_ANY, _FLAG = (object,), (bool, np.bool_)

_LINEAR = {"fit_intercept": _FLAG, "copy_X": (True,), "positive": (False,)}
_RIDGE = _LINEAR | {
    "alpha": (Real,),
    "solver": ("auto", "cholesky", "svd"),
    "tol": (Real,),
    "max_iter": (None, Integral),
}
_NEIGHBORS: dict[str, Any] = {
    "n_neighbors": (Integral,),
    "weights": ("uniform", "distance", None),
    "metric": ("minkowski", "euclidean", "l2", "manhattan", "cityblock", "l1", "chebyshev"),
    "metric_params": (None, {}),
    "p": _ANY,
    "algorithm": _ANY,
    "leaf_size": _ANY,
}
# For each parameter, the values and the types of value that are matched.
_MATCHED: dict[type, dict[str, Any]] = {
    LinearRegression: _LINEAR | {"tol": (Real, _ABSENT)},
    Ridge: _RIDGE,
    RidgeClassifier: _RIDGE | {"class_weight": (None, dict)},
    LogisticRegression: {
        "C": (Real,),
        "penalty": ("l2", "elasticnet", None, "deprecated", _ABSENT),
        "l1_ratio": (None, Real),
        # These stop at a small gradient. sag and saga stop at a small change, which can be far off.
        "solver": ("lbfgs", "newton-cg", "newton-cholesky", "liblinear"),
        "dual": (False,),
        "tol": (Real,),
        "max_iter": (Integral,),
        "fit_intercept": _FLAG,
        "intercept_scaling": (Real,),
        "class_weight": (None, "balanced", dict),
        "multi_class": ("auto", "ovr", "deprecated", _ABSENT),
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
    Pipeline: {"steps": _ANY, "memory": _ANY},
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
    "force_int_remainder_cols",
}


def is_matched(model: Any, *classes: type) -> bool:
    """Return whether a model is exactly of one of some classes, with settings that are matched.

    A parameter that isn't listed must be at its default, which the refit then checks.
    """
    if type(model) not in classes:
        return False
    matched, declared = _MATCHED[type(model)], inspect.signature(type(model)).parameters
    for name in {*matched, *declared} - _WITHOUT_EFFECT:
        value = getattr(model, name, _ABSENT) if name in declared else _ABSENT
        options = matched[name] if name in matched else (declared[name].default,)
        if not any(_fits(value, option) for option in options):
            return False
    return True


def _fits(value: Any, option: Any) -> bool:
    if value is option or value is _ABSENT:
        return value is option
    if isinstance(option, type):
        return isinstance(value, option)
    return isinstance(value, str | Real | np.bool_ | dict) and bool(value == option)
