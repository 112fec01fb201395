"""Bring a search's held-out predictions back from its workers, with no extra fit.

A worker returns nothing but scores, so the predictions ride on a float subclass.
"""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from .._core.types import Responses
from .._engine.responses import Responder, choose_method

_SCORED = "_cvrisk_scored"


class Score(float):
    """A score with the responses behind it, or the reason that there are none."""

    responses: Responses | None = None
    problem: str = ""


class CapturingScorer:
    """A scorer that gives the same number as another, as a `Score`.

    If `is_plain`, the scorer is known to predict just the rows that it is given, so its own
    call is recorded and nothing is predicted twice. If `shares`, the scorers after it are
    plain too, and get the recorded answer as they would from scikit-learn's cache.
    """

    def __init__(self, scorer: Any, responder: Responder, *, is_plain: bool, shares: bool) -> None:
        self.__wrapped__ = scorer  # the search reads the signature through this name
        self.responder, self.is_plain, self.shares = responder, is_plain, shares

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __call__(self, model: Any, X: Any, y: Any, **params: Any) -> Any:
        # A fitted model is scored on its test rows, and then perhaps on its training rows.
        if getattr(model, _SCORED, False):
            return self.__wrapped__(model, X, y, **params)
        setattr(model, _SCORED, True)
        responder, first = self.responder, None
        if self.is_plain:
            with suppress(ValueError):
                first = choose_method(model, responder.needed[0], responder.classes)
        # A model may change its rows in place, so each call gets its own.
        with _recording(model, first) as recorded:
            value = self.__wrapped__(model, _copy(X), y, **params)
        outputs = {first: recorded[0]} if first is not None and len(recorded) == 1 else {}
        responses: Responses | None
        try:
            responses, problem = self._respond(model, X, outputs), ""
        except Exception as error:  # it must not change the search's own scores
            responses, problem = None, str(error)
        if self.shares:
            for method, output in outputs.items():
                _remember(model, method, X, output)

        def carrying(number: float) -> Score:
            score = Score(number)
            score.responses, score.problem = responses, problem
            return score

        if isinstance(value, dict):
            return {name: carrying(number) for name, number in value.items()}
        return carrying(value)

    def _respond(self, model: Any, X: Any, outputs: dict[str, Any]) -> Responses:
        """Return the needed responses, adding to `outputs` what was not recorded."""
        responses: Responses = {}
        for response in self.responder.needed:
            method = choose_method(model, response, self.responder.classes)
            if method not in outputs:
                outputs[method] = getattr(model, method)(_copy(X))
            responses[response] = self.responder.align(outputs[method], model, method, response)
        return responses


def _copy(data: Any) -> Any:
    if isinstance(data, np.ndarray):
        return data.copy(order="K")  # the layout of X can change a model's rounding
    return data.copy() if hasattr(data, "copy") else data


def _remember(model: Any, method: str, X: Any, output: Any) -> None:
    """Let a fold's model, which is about to be thrown away, answer for X without predicting."""
    # A strong reference would be a cycle, which keeps the model until the next collection.
    owner = weakref.ref(model)

    def remembered(rows: Any, **params: Any) -> Any:
        if rows is X and not params:
            return _copy(output)
        delattr(owner(), method)
        return getattr(owner(), method)(rows, **params)

    remembered.__name__ = method
    if method not in vars(model):
        setattr(model, method, remembered)


@contextmanager
def _recording(model: Any, method: str | None) -> Iterator[list[Any]]:
    """Collect what a method of the final step returns meanwhile."""
    outputs: list[Any] = []
    while type(model) is Pipeline:
        model = model.steps[-1][1]
    if method is None or method in vars(model) or not hasattr(model, method):
        yield outputs
        return
    original: Callable[..., Any] = getattr(model, method)

    def recorder(*args: Any, **kwargs: Any) -> Any:
        output = original(*args, **kwargs)
        # A copy, because predict_proba may go on to work in place on decision values.
        outputs.append(_copy(output))
        return output

    recorder.__name__ = method
    setattr(model, method, recorder)
    try:
        yield outputs
    finally:
        delattr(model, method)


class Replay:
    """A splitter that repeats splits which were drawn once, and asks for the same metadata."""

    def __init__(self, pairs: list[Any], original: Any) -> None:
        self.pairs, self.routing = pairs, get_routing_for_object(original)

    def split(self, *data: Any, **params: Any) -> Iterator[Any]:
        return iter(self.pairs)

    def get_n_splits(self, *data: Any, **params: Any) -> int:
        return len(self.pairs)

    def get_metadata_routing(self) -> Any:
        return self.routing
