"""Bring a search's held-out predictions back from its workers, with no extra fit.

A worker returns nothing but scores, so the predictions ride on a float subclass.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from .._core.types import Array
from .._engine.responses import Responder, choose_method

_SCORED = "_cvrisk_scored"


class Score(float):
    """A score with the predictions behind it, or the reason that there are none."""

    predictions: Array | None = None
    problem: str = ""


class CapturingScorer:
    """A scorer that gives the same number as another, as a `Score`.

    If `is_stock`, the scorer is known to predict the rows that it is given, so its own
    call is recorded and nothing is predicted twice.
    """

    def __init__(self, scorer: Any, responder: Responder, is_stock: bool) -> None:
        self.__wrapped__ = scorer  # the search reads the signature through this name
        self.responder, self.is_stock = responder, is_stock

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
        [response] = self.responder.needed
        try:
            method, problem = choose_method(model, response, self.responder.classes), ""
        except ValueError as error:
            method, problem = None, str(error)
        with _recording(model, method if self.is_stock else None) as outputs:
            value = self.__wrapped__(model, X, y, **params)
        predictions = None
        if method is not None:
            output = outputs[0] if len(outputs) == 1 else getattr(model, method)(X)
            predictions = self.responder.align(output, model, method, response)

        def carrying(number: float) -> Score:
            score = Score(number)
            score.predictions, score.problem = predictions, problem
            return score

        if isinstance(value, dict):
            return {name: carrying(number) for name, number in value.items()}
        return carrying(value)


@contextmanager
def _recording(model: Any, method: str | None) -> Iterator[list[Any]]:
    """Collect what a method of the final step returns meanwhile."""
    outputs: list[Any] = []
    while type(model) is Pipeline:
        model = model.steps[-1][1]
    if method is None or method in vars(model):
        yield outputs
        return
    original: Callable[..., Any] = getattr(model, method)

    def recorder(*args: Any, **kwargs: Any) -> Any:
        output = original(*args, **kwargs)
        # A copy, because predict_proba may go on to work in place on decision values.
        outputs.append(output.copy() if hasattr(output, "copy") else output)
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
