"""A search's candidates, drawn and looked over before any fit."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from sklearn.base import clone

from .._core.checks import check_budget
from .._core.diagnostic import Diagnostic
from .._core.splits import Splits
from .._core.targets import Targets
from .._core.types import Response
from .._diagnostics.from_params import unrouted_params
from .._diagnostics.from_setup import doubts_of_setup, frozen_parts
from .._engine.data import Data
from .._engine.responses import check_methods, methods_for, offered_responses
from .._request import Request

Params = dict[str, Any]


def listed(candidates: Any) -> list[Params]:
    """Return the candidates of a grid or a sampler, unless there are absurdly many."""
    try:
        check_budget(candidates.__len__())  # len() would overflow on a huge grid
    except OverflowError:
        raise ValueError(
            "The lists in param_distributions have more combinations than scikit-learn can "
            "count, which is its limit. Give some of them as scipy.stats distributions."
        ) from None
    if not (found := list(candidates)):
        raise ValueError("No fits were performed, because there are no candidates.")
    return found


def configured(estimator: Any, params: Params) -> Any:
    """Return a new, unfitted model with a candidate's parameters."""
    return clone(estimator).set_params(**clone(params, safe=False))


def one_of_each_kind(estimator: Any, candidates: Sequence[Params]) -> dict[int, Any]:
    """Return, by index, the first of each set of candidates that differ only in numbers.

    A step, an option or a flag may change what a model is and which methods it has.
    """
    firsts: dict[frozenset[Any], int] = {}
    for index, params in enumerate(candidates):
        kind = frozenset(
            (name, value if isinstance(value, str | bool) else id(value))
            for name, value in params.items()
            if isinstance(value, str | bool) or hasattr(value, "get_params") or _has_steps(value)
        )
        firsts.setdefault(kind, index)
    return {index: configured(estimator, candidates[index]) for index in firsts.values()}


def _has_steps(value: Any) -> bool:
    """Return whether a value may hold models, as the `steps` of a Pipeline do."""
    return isinstance(value, list | tuple) and not all(isinstance(each, Real) for each in value)


def shared_responses(models: Collection[Any], accepted: Collection[str]) -> list[Response]:
    """Return the responses of all the models if a scorer accepts one, or else those of any."""
    offers = [offered_responses(model) for model in models]
    of_any = list(dict.fromkeys(response for offer in offers for response in offer))
    of_all = [response for response in of_any if all(response in offer for offer in offers)]
    return of_all if set(accepted) & set(of_all) else of_any


def check_some_model_responds(
    models: Collection[Any], responses: Sequence[Response], targets: Targets
) -> None:
    """Refuse a loss that no candidate has the method for."""
    problems = []
    for model in models:
        try:
            return check_methods(model, responses, targets.classes)
        except ValueError as error:
            problems.append(error)
    raise problems[0]


def doubts_of_candidates(
    models: Sequence[Any], data: Data, request: Request, main: Sequence[Splits]
) -> list[Diagnostic]:
    """Return each kind of doubt that needs no fit, once, for any of the models."""
    found: dict[str, Diagnostic] = {}
    for model in models:
        methods = methods_for(model, request.responses, request.targets.classes)
        if model is models[0]:
            doubts = doubts_of_setup(model, data, request.targets, main, methods)
        else:  # the data and the splits have been looked at
            doubts = [*frozen_parts(model), *unrouted_params(model, data, methods)]
        for doubt in doubts:
            found.setdefault(doubt.code, doubt)
    if (unrouted := found.get("unrouted_parameter")) is not None:
        remedy = (
            "No search passes it on. Evaluate each candidate with cross_val_interval, whose "
            "warning says how, and pass the results to rank_models."
        )
        found[unrouted.code] = replace(unrouted, remedy=remedy)
    return list(found.values())
