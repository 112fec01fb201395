"""How much an answer changes the odds of the positive class."""

import math

import numpy as np

from .._core.held_out import HeldOut
from .._core.measure import Measure
from .._core.training import TrainingRows
from .._core.types import Array, Floats
from ._base import Loss, Traits, Undefined, need_two_classes
from ._labels import most_frequent


class _LikelihoodRatio(Loss):
    """The share of positive rows that get an answer, over that of negative rows."""

    traits = Traits(needs="binary", is_row_mean=False, may_shift=True, is_ratio=True)

    def _ratio(self, held_out: HeldOut, answered: Array, answer: str) -> Floats:
        need_two_classes(held_out)
        weights, positive = held_out.weights, held_out.true_codes == held_out.pos_code
        rates, influences = [], []
        for side in (positive, ~positive):
            rates.append(weights @ (side & answered) / (weights @ side))
            influences.append(side * (answered - rates[-1]) / (weights @ side))
        if not rates[1]:
            raise Undefined(f"No negative row is called {answer}.")
        ratio = rates[0] / rates[1]
        return np.asarray(ratio + (influences[0] - ratio * influences[1]) / rates[1])

    def best_constants(self, training: TrainingRows) -> Array:
        return most_frequent(training)


class NegatedPositiveLikelihoodRatio(_LikelihoodRatio):
    name = "neg_positive_likelihood_ratio"
    wording = Measure(
        "positive_likelihood_ratio",
        "positive likelihood ratio",
        "How many times likelier a positive answer is for a positive case than for a negative.",
        higher_is_better=True,
        sign=-1.0,
    )
    bounds = (-math.inf, 0.0)

    def evaluate(self, held_out: HeldOut) -> Floats:
        return -self._ratio(held_out, held_out.predicted_codes == held_out.pos_code, "positive")


class NegativeLikelihoodRatio(_LikelihoodRatio):
    name = "negative_likelihood_ratio"
    wording = Measure(
        name,
        "negative likelihood ratio",
        "The chance of a negative answer for a positive case, over that for a negative one.",
    )
    bounds = (0.0, math.inf)

    def evaluate(self, held_out: HeldOut) -> Floats:
        return self._ratio(held_out, held_out.predicted_codes != held_out.pos_code, "negative")
