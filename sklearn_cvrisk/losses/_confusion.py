"""Scores of the whole confusion matrix, by the delta method."""

from abc import abstractmethod

import numpy as np

from .._core.held_out import HeldOut
from .._core.measure import complement
from .._core.training import TrainingRows
from .._core.types import Array, Floats, Ints
from ._base import Loss, Traits, need_two_classes
from ._labels import most_frequent

# A score, and its slopes in each class's share of hits, of true rows and of predictions.
_Slopes = tuple[float, Floats, Floats, Floats]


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
        return float(n * rate * (1 - rate) / variance) if variance > 1e-20 else n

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
