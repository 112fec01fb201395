"""Scores of the positive class: each is one count over another."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from .._core.held_out import HeldOut
from .._core.measure import Measure, complement
from .._core.types import Array, Floats
from ._base import Loss, Traits, Undefined


class _Ratio(Loss):
    """The loss is misses over trials. With no trial it is undefined; scikit-learn says 0."""

    bounds = (0.0, 1.0)
    traits = Traits(needs="binary", is_row_mean=False, is_proportion=True, may_shift=True)
    # What a row must be to count as a trial.
    _counts: str

    @abstractmethod
    def _parts(self, true: Array, predicted: Array) -> tuple[Array, Array]:
        """Return each row's misses and trials, given whether it is and was called positive."""

    def _count_rows(self, held_out: HeldOut) -> tuple[Array, Array]:
        positive = held_out.pos_code
        return self._parts(held_out.true_codes == positive, held_out.predicted_codes == positive)

    def evaluate(self, held_out: HeldOut) -> Floats:
        misses, trials = self._count_rows(held_out)
        if not (total := held_out.weights @ trials):
            raise Undefined(f"No row is {self._counts}.")
        rate = held_out.weights @ misses / total
        return np.asarray(rate + (misses - rate * trials) / total)

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        return held_out.count(self._count_rows(held_out)[1] > 0)


class OneMinusRecall(_Ratio):
    _counts = "positive"
    name = "one_minus_recall"
    wording = complement(
        "recall",
        "recall",
        "Of the positive cases, the share that the model finds.",
        is_percentage=True,
    )

    def _parts(self, true: Array, predicted: Array) -> tuple[Array, Array]:
        return true & ~predicted, true


class OneMinusSensitivity(OneMinusRecall):
    name = "one_minus_sensitivity"
    wording = replace(OneMinusRecall.wording, key="sensitivity", words="sensitivity")


class OneMinusPrecision(_Ratio):
    _counts = "called positive"
    name = "one_minus_precision"
    wording = complement(
        "precision",
        "precision",
        "Of the cases called positive, the share that are.",
        is_percentage=True,
    )

    def _parts(self, true: Array, predicted: Array) -> tuple[Array, Array]:
        return predicted & ~true, predicted


class OneMinusSpecificity(_Ratio):
    _counts = "negative"
    name = "one_minus_specificity"
    wording = complement(
        "specificity",
        "specificity",
        "Of the negative cases, the share that are called negative.",
        is_percentage=True,
    )

    def _parts(self, true: Array, predicted: Array) -> tuple[Array, Array]:
        return predicted & ~true, ~true


class OneMinusNPV(_Ratio):
    _counts = "called negative"
    name = "one_minus_npv"
    wording = complement(
        "npv",
        "negative predictive value",
        "Of the cases called negative, the share that are.",
        is_percentage=True,
    )

    def _parts(self, true: Array, predicted: Array) -> tuple[Array, Array]:
        return true & ~predicted, ~predicted


class SelectionRate(_Ratio):
    """The share of rows that are called positive, which an audit compares between subgroups."""

    _counts = "tested"
    name = "selection_rate"
    wording = Measure(
        name,
        "selection rate",
        "The share of cases that are called positive.",
        higher_is_better=None,
        is_percentage=True,
    )
    traits = replace(_Ratio.traits, is_row_mean=True, is_error_rate=True)

    def _parts(self, true: Array, predicted: Array) -> tuple[Array, Array]:
        return predicted, np.ones_like(predicted)

    def evaluate(self, held_out: HeldOut) -> Floats:
        return self._count_rows(held_out)[0].astype(float)


class OneMinusF1(_Ratio):
    _counts = "positive or called positive"
    name = "one_minus_f1"
    traits = replace(_Ratio.traits, may_shift=False)
    wording = complement("f1", "F1", "A balance of precision and recall, from 0 to 1.")

    def _parts(self, true: Array, predicted: Array) -> tuple[Array, Array]:
        return true != predicted, true.astype(float) + predicted

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        # F1 = 2J / (1 + J), where J is a proportion of the N rows that are or were called
        # positive. So F1 has the variance of a proportion of N (1 + J)^2 / 2 trials.
        return super().count_trials(held_out, risk) * 2 / (1 + risk) ** 2
