"""Bring a search's held-out predictions back from its workers, with no extra fit.

A worker returns nothing but scores, so the predictions ride on a float subclass.
"""

import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from .._engine.data import PREDICTING
from .._engine.responses import Responder
from .._support.types import Responses

# By the id of a fold's model, while that lives: its test rows, and its outputs for them.
_ANSWERS: dict[int, tuple[Any, dict[str, Any]]] = {}


class Score(float):
    """A score with the responses behind it, or the reason that there are none."""

    responses: Responses | None = None
    problem: str = ""


class _Remembering:
    """Stands before a fold's model, so that it predicts its test rows once for all scorers."""

    def __init__(self, model: Any, X: Any) -> None:
        if id(model) not in _ANSWERS:  # a model is scored on its test rows first
            _ANSWERS[id(model)] = X, {}
            weakref.finalize(model, _ANSWERS.pop, id(model), None)
        self._model = model
        self.test_rows, self._outputs = _ANSWERS[id(model)]

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._model, name)
        return self._remembered(name, found) if name in PREDICTING else found

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._model)

    def _remembered(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def predict(X: Any, **params: Any) -> Any:
            # A model may change its rows in place, and a scorer the output.
            if X is not self.test_rows or params:
                return method(_copy(X), **params)
            if name not in self._outputs:
                self._outputs[name] = method(_copy(X))
            return _copy(self._outputs[name])

        predict.__name__ = name
        return predict


class CapturingScorer:
    """A scorer that gives the same number as another; with a `responder`, as a `Score`.

    `plain` is the scorer again, if it is known to do nothing with a model but ask for its
    predictions. It then shares those with the report and with the other scorers.
    """

    def __init__(self, scorer: Any, plain: Any, responder: Responder | None = None) -> None:
        self.__wrapped__ = scorer  # the search reads the signature through this name
        self.plain, self.responder = plain, responder

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __call__(self, model: Any, X: Any, y: Any, **params: Any) -> Any:
        front = _Remembering(model, X)
        if self.plain is self.__wrapped__ or (self.plain and params.keys() <= {"sample_weight"}):
            value = self.plain(front, X, y, **params)
        else:
            value = self.__wrapped__(model, _copy(X), y, **params)
        if self.responder is None or X is not front.test_rows:
            return value
        responses: Responses | None
        try:
            responses, problem = self.responder(model, lambda: X, through=front), ""
        except Exception as error:  # it must not change the search's own scores
            responses, problem = None, str(error)

        def carrying(number: float) -> Score:
            score = Score(number)
            score.responses, score.problem = responses, problem
            return score

        if isinstance(value, dict):
            return {name: carrying(number) for name, number in value.items()}
        return carrying(value)


def _copy(data: Any) -> Any:
    if isinstance(data, np.ndarray):
        return data.copy(order="K")  # the layout of X can change a model's rounding
    return data.copy() if hasattr(data, "copy") else data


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
