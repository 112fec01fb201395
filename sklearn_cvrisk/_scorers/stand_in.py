"""A model that answers with stored predictions, so that any scorer can be evaluated on them."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags

from .._core.held_out import signed_copy
from .._core.targets import Targets
from .._core.types import Array, Response

# The response behind each method that a scorer may call.
METHODS: dict[str, Response] = {
    "predict": "predict",
    "predict_proba": "predict_proba",
    "predict_log_proba": "predict_proba",
    "decision_function": "decision_function",
}


class NeedsMore(AttributeError):
    """A scorer reached for something other than the model's predictions."""


class _Shape:
    """A shape of which only the number of rows is known."""

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows

    def __getitem__(self, axis: Any) -> int:
        if axis != 0:
            raise NeedsMore("the features X")
        return self.n_rows


class HiddenFeatures:
    """Stands for X. A scorer may count its rows and pass it to the model, and nothing else."""

    def __init__(self, n_rows: int) -> None:
        self.shape = _Shape(n_rows)

    def __len__(self) -> int:
        return self.shape[0]

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise NeedsMore("the features X")

    __getattr__ = __getitem__ = __iter__ = __array__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __neg__ = _refuse


class StandIn(BaseEstimator):
    """Has a method for each response that it is given, and lists in `called` those that ran."""

    def __init__(self, responses: Mapping[Response, Array], targets: Targets) -> None:
        self.responses, self.targets = responses, targets
        self.called: list[Response] = []
        if targets.classes is not None:
            self.classes_: Any = targets.classes
        elif targets.is_classification:
            self.classes_ = [np.array([0, 1])] * targets.y.shape[1]

    def __getattr__(self, name: str) -> Callable[[Any], Array]:
        if name.startswith("_") or name not in METHODS:
            raise NeedsMore(f"the model's {name}")
        if (response := METHODS[name]) not in self.responses:
            raise AttributeError(f"The model has no {name}.")

        def method(X: Any) -> Array:
            if not isinstance(X, HiddenFeatures):
                raise NeedsMore("predictions for other features than X")
            self.called.append(response)
            values = self.responses[response]
            return np.log(values) if name == "predict_log_proba" else signed_copy(values)

        method.__name__ = name
        return method

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.targets.is_classification:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags
