"""What each fit is given: rows of the user's data by position, and the parameters routed to it."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._data.columns import flattened, from_list, plain_strings
from .._support.types import Ints, Rows
from .._support.upstream import take_by_position
from .models import estimators_in, final_step, is_search, passes_params_to

PREDICTING = ("predict", "predict_proba", "decision_function")

_TURN_ON = "Turn on metadata routing, with sklearn.set_config(enable_metadata_routing=True)"


def count_rows(data: object) -> int | None:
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
    return take_by_position(data, rows, axis)


def copied(data: Any) -> Any:
    """Return a copy for a model or a scorer, which may work in place."""
    if isinstance(data, np.ndarray):
        return data.copy(order="K")  # the layout of X can change a model's rounding
    return data.copy() if hasattr(data, "copy") else data


def _indexable(data: Any) -> Any:
    """Convert only what can't be indexed as it is, such as a COO matrix."""
    is_array = hasattr(data, "__array__") and not hasattr(data, "shape")
    return indexable(data)[0] if is_array or hasattr(data, "tocsr") else data


def _all_indexable(params: dict[str, object]) -> dict[str, object]:
    return {name: _indexable(value) for name, value in params.items()}


def with_rows(X: Rows, n_rows: int) -> Any:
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
    fit_params: dict[str, object]
    is_pairwise: bool
    # By method, what metadata routing sends to each prediction.
    predict_params: dict[str, dict[str, object]] = field(default_factory=dict, kw_only=True)

    @classmethod
    def prepare(
        cls,
        estimator: BaseEstimator,
        X: Any,
        y: Any,
        fit_params: dict[str, object],
        predict_params: dict[str, dict[str, object]] | None = None,
    ) -> "Data":
        if pairwise := get_tags(estimator).input_tags.pairwise:
            X = X if hasattr(X, "shape") else np.asarray(X)
            if X.shape != (X.shape[0],) * 2:
                raise ValueError(f"A precomputed kernel or distance must be square; got {X.shape}.")
        return cls(
            X,
            _indexable(plain_strings(y)) if hasattr(y, "shape") else from_list(y),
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

    def params(self, rows: Ints, method: str = "fit") -> dict[str, object]:
        """Return a method's parameters, with those that have one entry a row cut to these rows."""
        given = self.fit_params if method == "fit" else self.predict_params[method]
        n_rows = count_rows(self.X)
        return {
            name: take(value, rows) if count_rows(value) == n_rows else value
            for name, value in given.items()
        }

    def for_refit(self, order: Ints | None) -> tuple[Any, Any, dict[str, object]]:
        """Return X, y and the fit parameters of all rows. X and y are never the user's own."""
        if order is None:
            return copied(self.X), copied(self.y), self.fit_params
        return self.features(order, order), take(self.y, order), self.params(order)

    def __sizeof__(self) -> int:
        # joblib's dask backend sends an argument once only if it says that it is large.
        return max(sys.getsizeof(self.X), 2**20)


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """The risk's groups and weights, and the arguments of `fit`, `split` and each prediction."""

    groups: Rows | None = None
    sample_weight: Rows | None = None
    fit: dict[str, object] = field(default_factory=dict)
    split: dict[str, object] = field(default_factory=dict)
    predict: dict[str, dict[str, object]] = field(default_factory=dict)


def is_routing() -> bool:
    """Return whether scikit-learn's metadata routing is on."""
    return bool(get_config()["enable_metadata_routing"])


def add_splitter(router: MetadataRouter, cv: object) -> MetadataRouter:
    """Let a router's `fit` reach a splitter."""
    if isinstance(cv, str | type) or not hasattr(cv, "split"):
        return router
    return router.add(splitter=cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))


def with_routing(
    router: MetadataRouter, estimator: BaseEstimator, params: dict[str, object]
) -> Metadata:
    """Return what the model and the splitter request of `fit`'s arguments."""
    predict, only_predict = {}, set()
    for method in PREDICTING:
        mapping = MethodMapping().add(caller=method, callee=method)
        predicting = MetadataRouter(owner="the folds").add(
            estimator=estimator, method_mapping=mapping
        )
        if names := predicting.consumes(method, list(params)):
            asked = {name: params[name] for name in names}
            predict[method] = dict(
                predicting.route_params(caller=method, params=asked).estimator[method]
            )
            only_predict |= names - router.consumes("fit", list(params))
    rest = {name: value for name, value in params.items() if name not in only_predict}
    router.validate_metadata(method="fit", params=rest)
    routed = router.route_params(caller="fit", params=rest)
    split = dict(routed.splitter.split) if "splitter" in routed else {}
    if split.get("groups") is not None:
        split["groups"] = flattened(split["groups"])
    fit = dict(routed.estimator.fit)
    return Metadata(groups=split.get("groups"), fit=fit, split=split, predict=predict)


def without_routing(
    estimator: BaseEstimator,
    params: dict[str, object],
    sample_weight: Rows | None,
    groups: Rows | None,
) -> Metadata:
    """Send weights to the final step, groups to its splitter, and all else to `fit`.

    A value for each row that the predictions take too, such as an offset, also goes to them.
    """
    params = dict(params)
    prefix, model = final_step(estimator)
    inner_cv = getattr(model, "cv", None)
    splits_by_group = get_routing_for_object(inner_cv).consumes("split", ["groups"])
    if groups is not None and (
        has_fit_parameter(model, "groups") or (splits_by_group and _takes_any(model))
    ):
        params.setdefault(f"{prefix}groups", groups)
    if sample_weight is not None:
        prefix, model = fitted_last(estimator)
        if not has_fit_parameter(model, "sample_weight") and not _takes_any(model):
            raise TypeError(
                "sample_weight weights the fits as well as the risk, and "
                f"{type(model).__name__}.fit does not take it. To weight only the risk, call "
                "sklearn.set_config(enable_metadata_routing=True) first."
            )
        params.setdefault(f"{prefix}sample_weight", sample_weight)
    predict = _for_predictions(estimator, params)
    return Metadata(groups=groups, sample_weight=sample_weight, fit=params, predict=predict)


def fitted_last(estimator: BaseEstimator) -> tuple[str, BaseEstimator]:
    """Return the innermost model that gets fit parameters, and the prefix that addresses it."""
    prefix, model = final_step(estimator)
    while (wrapped := passes_params_to(model)) is not None:
        inner, model = final_step(wrapped)
        prefix += inner
    return prefix, model


def takes(model: BaseEstimator, method: str, name: str) -> bool:
    """Return whether a model has a method with a parameter of this name."""
    return hasattr(model, method) and name in inspect.signature(getattr(model, method)).parameters


def _for_predictions(
    estimator: BaseEstimator, params: dict[str, object]
) -> dict[str, dict[str, object]]:
    """Return, by method, the fit parameters that it takes too. A Pipeline needs no prefix here."""
    outer = final_step(estimator)[1]
    while (wrapped := passes_params_to(outer)) is not None:
        if is_search(outer):
            return {}  # its predict takes no parameters
        outer = final_step(wrapped)[1]
    prefix, model = fitted_last(estimator)
    rows = {
        key.removeprefix(prefix): value
        for key, value in params.items()
        if key.startswith(prefix) and count_rows(value) is not None
    }
    names = [name for name in rows if name not in ("sample_weight", "groups")]
    found = {
        method: {name: rows[name] for name in names if takes(model, method, name)}
        for method in PREDICTING
    }
    return {method: taken for method, taken in found.items() if taken}


def _takes_any(model: BaseEstimator) -> bool:
    parameters = inspect.signature(model.fit).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


@contextmanager
def pointing_to_routing(estimator: BaseEstimator, data: Data) -> Iterator[None]:
    """Add a note to an error that weights or groups may have caused deep inside a model."""
    try:
        yield
    except Exception as error:
        estimators = estimators_in(estimator)
        for note in (_resampled_weights(estimators, data), _inner_groups(estimators, error)):
            if note is not None:
                error.add_note(note)
        raise


def _resampled_weights(estimators: list[BaseEstimator], data: Data) -> str | None:
    samplers = [
        type(inner).__name__
        for inner in estimators
        if hasattr(inner, "fit_resample") and not hasattr(inner, "steps")
    ]
    if not samplers or not any(name.endswith("sample_weight") for name in data.fit_params):
        return None
    start = "With metadata routing on" if is_routing() else _TURN_ON
    return (
        f"{samplers[0]} changes the number of rows, so sample_weight no longer fits the steps "
        f"after it. {start}, and call set_fit_request(sample_weight=False) on those steps: the "
        "weights then apply to the risk alone."
    )


def _inner_groups(estimators: list[BaseEstimator], error: Exception) -> str | None:
    if is_routing() or "groups" not in str(error):
        return None
    for inner in estimators:
        if get_routing_for_object(getattr(inner, "cv", None)).consumes("split", ["groups"]):
            return (
                f"The {type(inner).__name__} inside the model splits by group, and got no groups. "
                f"{_TURN_ON}, and pass groups=: they then reach every splitter that needs them."
            )
    return None
