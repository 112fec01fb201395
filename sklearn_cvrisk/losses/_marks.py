"""A number that was given for each row, as a loss."""

import math

from .._data.predictions import HeldOut
from .._records.estimate import Measure
from .._support.types import Floats
from ._base import Loss, Traits


class Mark(Loss):
    """The given number, negated if higher is better. It arrives as the prediction; y is unused.

    Marks that are all 0 or 1 are a proportion, and get a range and a binomial interval.
    """

    def __init__(self, label: str, higher_is_better: bool, is_proportion: bool = False) -> None:
        self.label = label
        self.higher_is_better = higher_is_better
        self.is_proportion = is_proportion

        words = label if label.startswith("mean") else f"mean {label}"
        sign = -1.0 if higher_is_better else 1.0
        self.wording = Measure(label, words, higher_is_better=higher_is_better, sign=sign)
        self.traits = Traits(
            needs="numbers", is_error_rate=is_proportion, is_proportion=is_proportion
        )
        self.bounds = (min(sign, 0.0), max(sign, 0.0)) if is_proportion else (-math.inf, math.inf)

    @property
    def name(self) -> str:
        return f"neg_{self.label}" if self.higher_is_better else self.label

    def evaluate(self, held_out: HeldOut) -> Floats:
        return 0.0 - held_out.y_pred if self.higher_is_better else held_out.y_pred
