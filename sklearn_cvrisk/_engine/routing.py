"""Divide the arguments of a fit between the risk, the splitter and the model."""

import inspect
from dataclasses import dataclass, field
from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._core.columns import flattened
from .data import count_rows
from .models import final_step, is_search, passes_params_to

PREDICTING = ("predict", "predict_proba", "decision_function")


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """The risk's groups and weights, and the arguments of `fit`, `split` and each prediction."""

    groups: Any = None
    sample_weight: Any = None
    fit: dict[str, Any] = field(default_factory=dict)
    split: dict[str, Any] = field(default_factory=dict)
    predict: dict[str, dict[str, Any]] = field(default_factory=dict)


def is_routing() -> bool:
    """Return whether scikit-learn's metadata routing is on."""
    return bool(get_config()["enable_metadata_routing"])


def add_splitter(router: MetadataRouter, cv: Any) -> MetadataRouter:
    """Let a router's `fit` reach a splitter."""
    if isinstance(cv, str | type) or not hasattr(cv, "split"):
        return router
    return router.add(splitter=cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))


def with_routing(router: MetadataRouter, estimator: Any, params: dict[str, Any]) -> Metadata:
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
    estimator: Any, params: dict[str, Any], sample_weight: Any, groups: Any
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


def fitted_last(estimator: Any) -> tuple[str, Any]:
    """Return the innermost model that gets fit parameters, and the prefix that addresses it."""
    prefix, model = final_step(estimator)
    while (wrapped := passes_params_to(model)) is not None:
        inner, model = final_step(wrapped)
        prefix += inner
    return prefix, model


def takes(model: Any, method: str, name: str) -> bool:
    """Return whether a model has a method with a parameter of this name."""
    return hasattr(model, method) and name in inspect.signature(getattr(model, method)).parameters


def _for_predictions(estimator: Any, params: dict[str, Any]) -> dict[str, dict[str, Any]]:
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


def _takes_any(model: Any) -> bool:
    parameters = inspect.signature(model.fit).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
