"""A search's candidates, drawn and looked over before any fit."""

from collections.abc import Collection, Sequence
from numbers import Real
from typing import Any

from sklearn.base import clone

from .._core.checks import check_budget
from .._core.targets import Targets
from .._core.types import Response
from .._engine.responses import check_methods, offered_responses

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
