"""The rule with no skill that a model is held against.

It is the best constant on each split's training rows. For a user's own loss that is the best of
the classes, or of the mean and 21 quantiles. Without known folds the constant is chosen on all
rows. So is a label with groups or under leave-one-out, where holding rows out of balanced classes
would tip the choice against those rows.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from .._data.columns import as_label
from .._data.predictions import Predictions
from .._data.splits import Splits
from .._data.targets import Targets
from .._data.training import TrainingRows
from .._support.quiet import quietly
from .._support.types import Array, Response, Responses
from ..losses._base import NotPerRow, Undefined, class_shares
from ..losses._labels import most_frequent
from ..losses._metric import Metric, is_users_code, targets_for
from ..losses._regression import SquaredError
from .estimates import Settings
from .row_losses import RowLosses
from .scoring import point_value, score
from .validity import NotFinite


def constant_responses(
    risk: Metric, targets: Targets, main: Sequence[Splits], responses: Iterable[Response]
) -> Responses:
    """Return each training set's constant: the best for the loss, and the usual for the rest."""
    assert risk.loss is not None
    found: Responses = {}
    targets = targets.without_unlabelled()
    if targets.y.dtype.kind == "V" and risk.traits.needs != "survival":
        return found
    with _if_defined(risk):
        training = TrainingRows(targets_for(risk.loss, targets), main)
        found[risk.response] = risk.loss.best_constants(training)
    for response in responses:
        if response != risk.response and (usual := _usual(response, targets, main)) is not None:
            found[response] = usual
    return found


def _usual(response: Response, targets: Targets, main: Sequence[Splits]) -> Array | None:
    training = TrainingRows(targets, main)
    if response == "predict" and targets.is_classification:
        return most_frequent(training)
    if targets.classes is None and targets.y.dtype.kind not in "biuf":
        return None
    if response in ("predict", "number"):
        return SquaredError().best_constants(training)
    if not targets.is_classification:
        return None
    shares = class_shares(training)
    if response == "predict_proba":
        return shares
    return np.zeros(len(shares) if targets.is_binary else shares.shape)


def baseline_losses(risk: Metric, predictions: Predictions, settings: Settings) -> RowLosses | None:
    """Return the baseline's losses, if it has any that are finite."""
    if _can_answer(baseline := predictions.of_baseline(risk.responses), risk):
        with _if_defined(risk):
            losses = score(risk, baseline, settings)
            if not _is_perfect(risk, losses.sample.mean, predictions):
                return losses
    return None


def baseline_value(metric: Metric, predictions: Predictions) -> float | None:
    """Return a metric's value for the user's rule, or else for its own best constant."""
    if metric.measure.higher_is_better is None:
        return None
    if predictions.rule is None and predictions.main is not None and metric.loss is not None:
        own = constant_responses(metric, predictions.targets, predictions.main, metric.responses)
        predictions = replace(predictions, baseline=own)
    if _can_answer(baseline := predictions.of_baseline(metric.responses), metric):
        with _if_defined(metric):
            value = point_value(metric, baseline)
            # Rounding can take it just out of range, or leave a score of 0 at 1e-15.
            if math.isclose(value, metric.measure.offset, rel_tol=1e-12):
                value = metric.measure.offset
            if np.isfinite(value) and not _is_perfect(metric, value, predictions):
                return metric.reported(float(np.clip(value, *metric.bounds)))
    return None


def _is_perfect(metric: Metric, value: float, predictions: Predictions) -> bool:
    """Return whether a constant is perfect by this measure, as "all positive" is by recall."""
    is_best = value <= metric.bounds[0] + 1e-12
    return is_best and predictions.rule is None and not metric.traits.is_row_mean


def _can_answer(baseline: Predictions, metric: Metric) -> bool:
    return set(metric.responses) <= baseline.responses["main"].keys()


def typical_constant(risk: Metric, predictions: Predictions) -> object:
    """Return the label or number that the baseline typically predicts, if it is a single one."""
    constants = None if predictions.rule is not None else predictions.baseline.get(risk.response)
    if risk.response not in ("predict", "number") or constants is None or constants.ndim > 1:
        return None
    if risk.traits.is_of_queries:  # every constant ranks alike
        return None
    # The middle one of up to a thousand: a median that suits labels too.
    some = np.sort(constants[:: 1 + len(constants) // 1000])
    return as_label(some[len(some) // 2])


@contextmanager
def _if_defined(metric: Metric) -> Iterator[None]:
    """Skip the rest of the block if a metric is undefined for a constant prediction."""
    try:
        if metric.loss is None or is_users_code(metric.loss):
            with quietly():
                yield
        else:
            with np.errstate(all="ignore"):
                yield
    except NotPerRow:
        raise
    except Exception as error:
        is_ours = metric.loss is not None and not is_users_code(metric.loss)
        if is_ours and not isinstance(error, NotFinite | Undefined):
            raise
