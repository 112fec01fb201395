"""Scores of the confusion matrix, by the delta method: of all classes, and of the positive one."""

import math
from abc import abstractmethod
from dataclasses import replace

import numpy as np

from .._data.predictions import HeldOut
from .._data.training import TrainingRows
from .._records.estimate import Measure, complement
from .._support.types import Array, Floats, Ints
from ._base import Loss, Traits, Undefined, need_two_classes
from ._labels import most_frequent

# A score, and its slopes in each class's share of hits, of true rows and of predictions.
_Slopes = tuple[float, Floats, Floats, Floats]

# Below this, a variance of rates is rounding.
_NO_VARIANCE = 1e-20


def _inverse(values: Floats) -> Floats:
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values > 0))


def _n_classes(held_out: HeldOut) -> int:
    assert held_out.classes is not None
    return len(held_out.classes)


class _ConfusionScore(Loss):
    bounds = (0.0, 1.0)
    traits = Traits(needs="classes", is_row_mean=False, is_proportion=True)

    @abstractmethod
    def _score(self, hits: Floats, true: Floats, predicted: Floats) -> _Slopes: ...

    def evaluate(self, held_out: HeldOut) -> Floats:
        return self._linearise(*self._codes(held_out), held_out.weights)

    def _codes(self, held_out: HeldOut) -> tuple[Ints, Ints]:
        predicted = held_out.predicted_codes.copy()
        # Each predicted label that is never true is a class of its own, as in scikit-learn.
        unknown = predicted == _n_classes(held_out)
        predicted[unknown] += np.unique(held_out.y_pred[unknown], return_inverse=True)[1]
        return held_out.true_codes, predicted

    def _linearise(self, true: Ints, predicted: Ints, weights: Floats) -> Floats:
        size, right = max(int(true.max()), int(predicted.max())) + 1, true == predicted
        score, by_hit, by_true, by_predicted = self._score(
            np.bincount(true, weights * right, size).astype(float),
            np.bincount(true, weights, size).astype(float),
            np.bincount(predicted, weights, size).astype(float),
        )
        influence = by_hit[true] * right + by_true[true] + by_predicted[predicted]
        return np.asarray(1 - score - (influence - weights @ influence))

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        # The delta method gives no variance to a class that is always right or always wrong.
        # So take it from the table with one more hit and one more miss in each class.
        true, predicted = self._codes(held_out)
        n, classes = held_out.count(), np.unique(true[held_out.weights > 0]).astype(np.intp)
        others = np.roll(classes, 1) if len(classes) > 1 else (classes + 1) % _n_classes(held_out)
        weights = np.concatenate([n * held_out.weights, np.ones(2 * len(classes))])
        weights /= weights.sum()
        values = self._linearise(
            np.concatenate([true, classes, classes]),
            np.concatenate([predicted, classes, others]),
            weights,
        )
        rates = values / self.bounds[1]
        rate = weights @ rates
        variance = weights @ (rates - rate) ** 2
        return float(n * rate * (1 - rate) / variance) if variance > _NO_VARIANCE else n

    def best_constants(self, training: TrainingRows) -> Array:
        return most_frequent(training)


class OneMinusBalancedAccuracy(_ConfusionScore):
    name = "one_minus_balanced_accuracy"
    wording = complement(
        "balanced_accuracy",
        "balanced accuracy",
        "The share of right answers in each class, averaged over the classes.",
        is_percentage=True,
    )

    def in_subgroup(self, held_out: HeldOut) -> Loss:
        need_two_classes(held_out)
        return self

    def _score(self, hits: Floats, true: Floats, predicted: Floats) -> _Slopes:
        by_hit = _inverse(true) / np.count_nonzero(true)
        return float(hits @ by_hit), by_hit, -hits * _inverse(true) * by_hit, np.zeros_like(true)


class OneMinusMacroF1(_ConfusionScore):
    name = "one_minus_f1_macro"
    wording = complement(
        "f1_macro",
        "macro F1",
        "A balance of precision and recall, with every class counting equally.",
    )
    traits = replace(_ConfusionScore.traits, may_shift=True)

    def _score(self, hits: Floats, true: Floats, predicted: Floats) -> _Slopes:
        inverse = _inverse(true + predicted)
        by_hit = 2 * inverse / np.count_nonzero(inverse)
        by_margin = -hits * by_hit * inverse
        return float(hits @ by_hit), by_hit, by_margin, by_margin


class OneMinusWeightedF1(_ConfusionScore):
    name = "one_minus_f1_weighted"
    wording = complement(
        "f1_weighted",
        "weighted F1",
        "A balance of precision and recall, with each class counting by its size.",
    )
    traits = replace(_ConfusionScore.traits, may_shift=True)

    def _score(self, hits: Floats, true: Floats, predicted: Floats) -> _Slopes:
        inverse = _inverse(true + predicted)
        each = 2 * hits * inverse
        by_margin = -true * each * inverse
        return float(true @ each), 2 * true * inverse, each + by_margin, by_margin


class OneMinusMatthews(_ConfusionScore):
    name = "one_minus_matthews_corrcoef"
    wording = complement(
        "matthews_corrcoef",
        "Matthews correlation",
        "How well the answers agree with the truth: 0 is chance, and 1 perfect.",
    )
    bounds = (0.0, 2.0)

    def in_subgroup(self, held_out: HeldOut) -> Loss:
        need_two_classes(held_out)
        return self

    def _score(self, hits: Floats, true: Floats, predicted: Floats) -> _Slopes:
        if min(np.count_nonzero(true), np.count_nonzero(predicted)) < 2:
            flat = np.zeros_like(true)
            return 0.0, flat, flat, flat
        true_spread, predicted_spread = 1 - true @ true, 1 - predicted @ predicted
        scale = 1 / np.sqrt(true_spread * predicted_spread)
        score = float((hits.sum() - true @ predicted) * scale)
        return (
            score,
            np.full_like(true, scale),
            score * true / true_spread - predicted * scale,
            score * predicted / predicted_spread - true * scale,
        )


class _Ratio(Loss):
    """The loss is misses over trials. With no trial it is undefined; scikit-learn says 0."""

    bounds = (0.0, 1.0)
    traits = Traits(needs="binary", is_row_mean=False, is_proportion=True, may_shift=True)
    # What a row must be to count as a trial.
    _counts: str

    @abstractmethod
    def _misses_and_trials(self, true: Array, predicted: Array) -> tuple[Array, Array]:
        """Return each row's misses and trials, given whether it is and was called positive."""

    def _count_rows(self, held_out: HeldOut) -> tuple[Array, Array]:
        positive = held_out.pos_code
        return self._misses_and_trials(
            held_out.true_codes == positive, held_out.predicted_codes == positive
        )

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

    def _misses_and_trials(self, true: Array, predicted: Array) -> tuple[Array, Array]:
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

    def _misses_and_trials(self, true: Array, predicted: Array) -> tuple[Array, Array]:
        return predicted & ~true, predicted


class OneMinusPPV(OneMinusPrecision):
    name = "one_minus_ppv"
    wording = replace(OneMinusPrecision.wording, key="ppv", words="positive predictive value")


class OneMinusSpecificity(_Ratio):
    _counts = "negative"
    name = "one_minus_specificity"
    wording = complement(
        "specificity",
        "specificity",
        "Of the negative cases, the share that are called negative.",
        is_percentage=True,
    )

    def _misses_and_trials(self, true: Array, predicted: Array) -> tuple[Array, Array]:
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

    def _misses_and_trials(self, true: Array, predicted: Array) -> tuple[Array, Array]:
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

    def _misses_and_trials(self, true: Array, predicted: Array) -> tuple[Array, Array]:
        return predicted, np.ones_like(predicted)

    def evaluate(self, held_out: HeldOut) -> Floats:
        return self._count_rows(held_out)[0].astype(float)


class OneMinusF1(_Ratio):
    _counts = "positive or called positive"
    name = "one_minus_f1"
    wording = complement("f1", "F1", "A balance of precision and recall, from 0 to 1.")

    def _misses_and_trials(self, true: Array, predicted: Array) -> tuple[Array, Array]:
        return true != predicted, true.astype(float) + predicted

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        # F1 = 2J / (1 + J), where J is a proportion of the N rows that are or were called
        # positive. So F1 has the variance of a proportion of N (1 + J)^2 / 2 trials.
        return super().count_trials(held_out, risk) * 2 / (1 + risk) ** 2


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
