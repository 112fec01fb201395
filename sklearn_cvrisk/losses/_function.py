"""A user's function as a loss."""

import math
from collections.abc import Callable
from typing import Any

from .._core.held_out import HeldOut, signed_copy
from .._core.splits import whole_layout
from .._core.targets import Targets
from .._core.types import Array, Bounds, Response
from ._base import Loss, NotPerRow, row_values

_RESPONSES = ("predict", "predict_proba", "score")


class FunctionLoss(Loss):
    """A loss computed by a function. A bare function given as a loss is wrapped in this.

    Parameters
    ----------
    function : callable
        ``function(y_true, y_pred)`` gets NumPy arrays and returns one loss per row.
    response : {"predict", "predict_proba", "score"}, default="predict"
        What `y_pred` is. Probabilities have one column for each sorted class.
    bounds : tuple of float, default=(-inf, inf)
        The range of the loss, to which intervals are clipped.
    """

    def __init__(
        self,
        function: Callable[[Any, Any], Any],
        *,
        response: Response = "predict",
        bounds: Bounds = (-math.inf, math.inf),
    ) -> None:
        self.function = function
        self.response = response
        self.bounds = bounds

    @property
    def name(self) -> str:
        function = getattr(self.function, "func", self.function)  # see through a partial
        return str(getattr(function, "__name__", type(function).__name__))

    def check(self) -> None:
        if not callable(self.function):
            raise TypeError(f"function must be callable; got {self.function!r}.")
        if self.response not in _RESPONSES:
            raise ValueError(f"response must be one of {_RESPONSES}; got {self.response!r}.")
        if len(self.bounds) != 2 or not self.bounds[0] < self.bounds[1]:
            raise ValueError(f"bounds must be (low, high) with low < high; got {self.bounds!r}.")

    def evaluate(self, held_out: HeldOut) -> Array:
        values: Array = self.function(signed_copy(held_out.y_true), signed_copy(held_out.y_pred))
        return values

    def check_targets(self, targets: Targets) -> None:
        super().check_targets(targets)
        if self.response != "predict":
            return
        try:
            row_values(self, HeldOut(targets.y, targets, whole_layout()))
        except NotPerRow:
            raise
        except Exception:
            return  # predictions need not look like y, as with survival times
