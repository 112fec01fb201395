"""What can be told of the user's model before it is fitted."""

import inspect
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter


def final_step(estimator: Any) -> tuple[str, Any]:
    """Return the step that predicts, and the prefix that addresses it in fit parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def check_model(estimator: Any) -> None:
    """Refuse what can't be cross-validated."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise TypeError(f"estimator must be a model instance, such as Ridge(); got {estimator!r}.")
    model = final_step(estimator)[1]
    if isinstance(model, FrozenEstimator) or (
        _is_search(model) and isinstance(final_step(model.estimator)[1], FrozenEstimator)
    ):
        raise ValueError(
            "A FrozenEstimator is not refitted in each fold, so it would be tested on rows that it "
            "has seen. Predict on rows that it has not seen, and pass those to holdout_risk."
        )


def address_params(
    estimator: Any, params: dict[str, Any], sample_weight: Any, groups: Any
) -> dict[str, Any]:
    """Without metadata routing, send weights to the final step, and groups to its splitter."""
    params = dict(params)
    prefix, model = final_step(estimator)
    inner_cv = getattr(model, "cv", None)
    splits_by_group = get_routing_for_object(inner_cv).consumes("split", ["groups"])
    if groups is not None and (
        has_fit_parameter(model, "groups") or (splits_by_group and _takes_any(model))
    ):
        params.setdefault(f"{prefix}groups", groups)
    if sample_weight is not None:
        while (wrapped := _passes_params_to(model)) is not None:
            inner, model = final_step(wrapped)
            prefix += inner
        if not has_fit_parameter(model, "sample_weight") and not _takes_any(model):
            raise TypeError(
                "sample_weight weights the fits as well as the risk, and "
                f"{type(model).__name__}.fit does not take it. To weight only the risk, call "
                "sklearn.set_config(enable_metadata_routing=True) first."
            )
        params.setdefault(f"{prefix}sample_weight", sample_weight)
    return params


def _passes_params_to(model: Any) -> Any:
    if isinstance(model, TransformedTargetRegressor):
        return model.regressor
    return model.estimator if _is_search(model) else None


def _is_search(model: Any) -> bool:
    return all(hasattr(model, name) for name in ("estimator", "cv", "error_score"))


def _takes_any(model: Any) -> bool:
    parameters = inspect.signature(model.fit).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
