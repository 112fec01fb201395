"""Row losses for predicted labels."""

from dataclasses import replace

import numpy as np

from .._core.held_out import HeldOut
from .._core.measure import Measure, complement
from .._core.targets import Targets
from .._core.training import TrainingRows
from .._core.types import Array, Floats
from ._base import Loss, Traits, over_outputs


def most_frequent(training: TrainingRows) -> Array:
    """Return each training set's most frequent label, for each output."""
    targets = training.targets
    if targets.classes is not None:
        return np.asarray(targets.classes[training.cheapest(-training.totals(by_class=True))])
    columns = []
    for column in targets.y.T:
        labels = np.unique(column)
        counts = np.hstack([training.totals(column == label) for label in labels])
        columns.append(labels[training.cheapest(-counts)])
    return np.column_stack(columns)


class ZeroOne(Loss):
    """1 for a wrong label; with several outputs, the share that are wrong."""

    name = "zero_one"
    wording: Measure = Measure(
        name,
        "error rate",
        "The share of cases that get the wrong answer.",
        is_percentage=True,
        correct="correct",
    )
    bounds = (0.0, 1.0)
    traits = Traits(needs="labels", is_error_rate=True, is_proportion=True)

    def wording_for(self, targets: Targets) -> Measure:
        if targets.y.ndim == 1:
            return self.wording
        return replace(
            self.wording,
            words="error rate per label",
            meaning="The share of all labels that are wrong.",
            correct="correct per label",
        )

    def evaluate(self, held_out: HeldOut) -> Floats:
        return over_outputs(held_out.y_true != held_out.y_pred)

    def best_constants(self, training: TrainingRows) -> Array:
        return most_frequent(training)

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        # The outputs of a row may be independent; the measured variance caps this count.
        return held_out.count() * (held_out.y_pred[0].size if 0 < risk < 1 - 1e-12 else 1)


class OneMinusAccuracy(ZeroOne):
    """With several outputs, a row is right only if all are, as in `accuracy_score`."""

    name = "one_minus_accuracy"
    wording = complement(
        "accuracy",
        "accuracy",
        "The share of cases that get the right answer.",
        is_percentage=True,
        correct="correct",
    )

    def wording_for(self, targets: Targets) -> Measure:
        if targets.y.ndim == 1:
            return self.wording
        return replace(
            self.wording,
            words="accuracy per row",
            meaning="The share of cases in which every label is right.",
            correct="correct per row (all its labels right)",
        )

    def evaluate(self, held_out: HeldOut) -> Floats:
        return (super().evaluate(held_out) > 0).astype(float)

    def best_constants(self, training: TrainingRows) -> Array:
        if training.targets.classes is None:
            return Loss.best_constants(self, training)
        return most_frequent(training)

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        return held_out.count()
