"""Row losses for predicted labels."""

import numpy as np

from .._core.held_out import HeldOut
from .._core.training import TrainingRows
from .._core.types import Array, Floats
from ._base import Loss, over_outputs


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
    bounds = (0.0, 1.0)
    _needs = "labels"
    _is_error_rate = True
    _is_proportion = True

    def evaluate(self, held_out: HeldOut) -> Floats:
        return over_outputs(held_out.y_true != held_out.y_pred)

    def _constants(self, training: TrainingRows) -> Array:
        return most_frequent(training)

    def _trials(self, held_out: HeldOut, risk: float) -> float:
        # The outputs of a row may be independent; the measured variance caps this count.
        return held_out._count() * (held_out.y_pred[0].size if 0 < risk < 1 else 1)


class OneMinusAccuracy(ZeroOne):
    """With several outputs, a row is right only if all are, as in `accuracy_score`."""

    name = "one_minus_accuracy"

    def evaluate(self, held_out: HeldOut) -> Floats:
        return (super().evaluate(held_out) > 0).astype(float)

    def _constants(self, training: TrainingRows) -> Array:
        if training.targets.classes is None:
            return Loss._constants(self, training)
        return most_frequent(training)

    def _trials(self, held_out: HeldOut, risk: float) -> float:
        return held_out._count()
