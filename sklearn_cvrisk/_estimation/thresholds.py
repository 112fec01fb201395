"""The cut that turns a probability into a label, and the curves that range over such cuts.

Each point of a curve is a loss, widened as any other.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from .._data.columns import packed
from .._data.predictions import HeldOut, Predictions
from .._data.targets import Targets, find_class
from .._engine.models import final_step, is_search
from .._records.context import Context
from .._records.estimate import Estimate, Measure, as_measure
from .._scorers.inspection import ScorerDefinition
from .._support.types import Array, Bounds, Floats, Response, Responses
from ..losses._base import Loss, Traits, Undefined, need_two_classes
from ..losses._metric import Identity, Metric
from ..losses._ranking import rank_levels
from ..widenings._base import FixedFactor
from .estimates import Settings, estimate
from .recording import Record
from .scoring import score
from .subgroups import score_subgroup

# With fewer negative rows in a fold, its own curve is too coarse to be worth averaging.
_NEGATIVES_A_FOLD = 20


def check_two_classes(targets: Targets, purpose: str) -> None:
    """Refuse anything but one output with two classes."""
    if not targets.is_classification:
        raise ValueError(
            f"{purpose} needs two classes, and this result is of numbers. Use a classifier, or "
            'for predictions made elsewhere a loss for classes, such as "brier".'
        )
    if targets.classes is None or len(targets.classes) != 2:
        has = "several outputs" if targets.classes is None else f"{len(targets.classes)} classes"
        raise ValueError(f"{purpose} needs one output with two classes, and y has {has}.")


def at_threshold(predictions: Predictions, threshold: float) -> Predictions:
    """Return the predictions with labels that are positive from this probability up."""
    targets = predictions.targets
    check_two_classes(targets, "A threshold")
    predictions.require(["predict_proba"], "A threshold")
    classes, positive = targets.classes, targets.positive
    assert classes is not None and positive is not None

    def relabelled(responses: Responses, cut: float) -> Responses:
        is_called = responses["predict_proba"][:, positive] >= cut
        return responses | {"predict": classes[np.where(is_called, positive, 1 - positive)]}

    baseline = predictions.baseline
    if predictions.rule is not None and "predict_proba" in baseline:
        # A rule that gave labels has probabilities of 0 and 1, and keeps its labels.
        baseline = relabelled(baseline, max(threshold, float(np.finfo(float).tiny)))
    responses = {role: relabelled(each, threshold) for role, each in predictions.responses.items()}
    for role in responses.keys() - {"main"}:
        responses[role]["predict"] = packed(responses[role]["predict"], classes)
    if (sets := predictions.tree_sets) is not None:
        sets = replace(sets, halves=tuple(relabelled(each, threshold) for each in sets.halves))
    return replace(
        predictions, responses=responses, baseline=baseline, threshold=threshold, tree_sets=sets
    )


def positive_of(estimator: Any) -> Any:
    """Return the positive class that a threshold classifier was given; None for other models."""
    model = final_step(estimator)[1]
    if is_search(model):
        return positive_of(model.estimator)
    if isinstance(model, TunedThresholdClassifierCV) and callable(model.scoring):
        return ScorerDefinition.of(model.scoring).pos_label
    return model.pos_label if isinstance(model, FixedThresholdClassifier) else None


def with_own_threshold(context: Context, estimator: Any, refit: Any, targets: Targets) -> Context:
    """Return the context with the threshold of the model, if that is a threshold classifier."""
    model, is_tuned = final_step(estimator if refit is None else refit)[1], False
    if is_search(model):
        is_tuned, model = True, final_step(getattr(model, "best_estimator_", model.estimator))[1]
    if targets.classes is None or not isinstance(
        model, FixedThresholdClassifier | TunedThresholdClassifierCV
    ):
        return context
    method = model.response_method
    on_scores = method == "decision_function" or not hasattr(model, "predict_proba")
    if isinstance(model, TunedThresholdClassifierCV):
        is_tuned, cut = True, getattr(model, "best_threshold_", None)
        own = ScorerDefinition.of(check_scoring(model.estimator, model.scoring)).pos_label
    else:
        cut, own = model.threshold, model.pos_label
        if isinstance(cut, str):
            cut = 0.0 if on_scores else 0.5
    if is_tuned and refit is None:
        cut = None
    position = None if own is None else find_class(own, targets.classes)
    if cut is not None and (1 if position is None else position) != targets.positive:
        cut = 0.0 - cut if on_scores else 1 - cut
    return replace(
        context,
        threshold=None if cut is None else float(cut),
        threshold_source="tuned" if is_tuned else "fixed",
        threshold_is_probability=not on_scores,
    )


def binary_predictions(record: Record, response: Response, purpose: str) -> Predictions:
    """Return the stored predictions, if they are of two classes and hold this response."""
    predictions = record.stored(purpose)
    check_two_classes(predictions.targets, purpose)
    predictions.require([response], purpose)
    return predictions


def estimate_points(record: Record, settings: Settings, points: Iterable[Loss]) -> list[Estimate]:
    """Return the measure behind each loss, keeping the values of only one at a time."""
    whole, found = (record.whole or record).stored("A curve"), []
    fallback = replace(settings, widening=settings.widening and FixedFactor())
    if settings.widening is not None and not settings.widening.needs_fits:
        fallback = settings
    for loss in points:
        metric = Metric(
            name=loss.name,
            score_offset=None,
            measure=loss.wording_for(whole.targets),
            traits=loss.traits,
            bounds=loss.bounds_for(whole.targets),
            response=loss.response,
            identity=Identity(settings=(loss.name,)),
            loss=loss,
        )
        # Half models may leave a bin empty. That point then has the fixed factor, as with "auto".
        losses = score(metric, whole, replace(settings, widening=None))
        chosen = settings if losses.planned == whole.planned else fallback
        if record.whole is not None:
            losses = score_subgroup(losses, record.stored("A curve"), chosen)
        found.append(as_measure(estimate(losses, chosen)))
    return found


@dataclass(frozen=True)
class _Placed:
    """For each prediction, the rates over which it comes to be called positive."""

    starts: Floats
    widths: Floats

    def called(self, rate: float) -> Floats:
        """Return how far each is called positive at this rate; tied rows share it."""
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = np.clip((rate - self.starts) / self.widths, 0, 1)
        return np.where(self.widths > 0, shares, self.starts <= rate + 1e-12)


def _place(held_out: HeldOut, *, by_recall: bool = False) -> _Placed:
    """Place each row among the negative rows of its fold, or of all folds if they are few.

    `by_recall` places it among the positive rows of all folds, as average precision does.
    """
    positive, weights = held_out.true_codes == held_out.pos_code, held_out.sample_weights
    scores = np.asarray(held_out.y_pred, dtype=float) * (-1 if held_out.pos_code else 1)
    downs, folds = weights * (positive == by_recall), held_out.folds
    counts = np.bincount(folds, downs > 0)[np.bincount(folds, weights) > 0]
    is_within = len(counts) > 1 and counts.min() > 0 and counts.mean() >= _NEGATIVES_A_FOLD
    is_within = is_within and not by_recall
    folds = folds if is_within else np.zeros_like(folds)

    levels = rank_levels(scores, folds)
    at_level, in_fold = np.bincount(levels, downs), np.bincount(folds, downs)
    above = (np.cumsum(at_level) - at_level)[levels] - (np.cumsum(in_fold) - in_fold)[folds]
    # A fold's m negative rows leave m + 1 gaps. Spreading a positive row over its gap removes
    # the upward bias of a step curve, which averaging over the folds would not.
    gap = positive * (in_fold / np.maximum(np.bincount(folds, downs > 0), 1))[folds] * is_within
    totals = np.where(in_fold > 0, in_fold, 1)[folds] + gap
    return _Placed(above / totals, (at_level[levels] + gap) / totals)


class SortedScores:
    """Lets the points of one curve sort each family of splits' scores only once."""

    def __init__(self) -> None:
        self._known: list[tuple[Array, _Placed]] = []

    def placed(self, held_out: HeldOut, *, by_recall: bool) -> _Placed:
        """Return the place of each of these predictions along the curve."""
        for scores, placed in self._known:
            if scores is held_out.y_pred:
                return placed
        placed = _place(held_out, by_recall=by_recall)
        self._known.append((held_out.y_pred, placed))
        return placed


class _AtRate(Loss):
    """A point of a curve, at the threshold that gives a rate."""

    response = "score"
    bounds = (0.0, 1.0)
    traits = Traits(needs="binary", is_row_mean=False, is_proportion=True)

    def __init__(self, rate: float, scores: SortedScores) -> None:
        self.rate = rate
        self.scores = scores

    def _placed(self, held_out: HeldOut, *, by_recall: bool = False) -> _Placed:
        need_two_classes(held_out)
        return self.scores.placed(held_out, by_recall=by_recall)

    def _range(self, count: float) -> Bounds:
        """Return where the threshold's true rate may lie, over which the curve's slope is taken."""
        # Two standard errors of that rate.
        reach = 2 * math.sqrt(self.rate * (1 - self.rate) / count)
        return max(self.rate - reach, 0), min(self.rate + reach, 1)


class MissedAtRate(_AtRate):
    """One minus the true positive rate, where the false positive rate is `rate`.

    The threshold is itself estimated, so the negative rows have an influence too: theirs on the
    false positive rate, times the curve's slope.
    """

    name = "one_minus_true_positive_rate"
    wording = Measure("tpr", "true positive rate", higher_is_better=True).subtracted_from(1)

    def evaluate(self, held_out: HeldOut) -> Floats:
        placed, rate = self._placed(held_out), self.rate
        positive, weights = held_out.true_codes == held_out.pos_code, held_out.weights
        prevalence = weights @ positive
        ups = weights * positive / prevalence

        low, high = self._range(held_out.count(~positive))
        slope = ups @ (placed.called(high) - placed.called(low)) / (high - low)
        called = placed.called(rate)
        found = ups @ called
        influence = np.where(
            positive, (called - found) / prevalence, slope * (rate - called) / (1 - prevalence)
        )
        return np.asarray(1 - found - (influence - weights @ influence))

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        return held_out.count(held_out.true_codes == held_out.pos_code)


class FalseAtRecall(_AtRate):
    """One minus the precision, where the recall is `rate`.

    The threshold is itself estimated, so the positive rows have an influence on the false
    positives: theirs on the recall, times the slope.
    """

    name = "one_minus_precision_at_recall"
    wording = Measure("precision", "precision", higher_is_better=True).subtracted_from(1)

    def evaluate(self, held_out: HeldOut) -> Floats:
        placed, recall = self._placed(held_out, by_recall=True), self.rate
        positive, weights = held_out.true_codes == held_out.pos_code, held_out.weights
        prevalence, downs = weights @ positive, weights * ~positive

        low, high = self._range(held_out.count(positive))
        # At a recall of 1 the rows below the last positive one would all be counted.
        slope = downs @ (placed.called(min(high, 1 - 1e-9)) - placed.called(low)) / (high - low)
        called = placed.called(recall)
        # The true and the false positives as shares of all rows, and each row's part in them.
        true, false = prevalence * recall, downs @ called
        in_true = recall * positive
        in_false = np.where(positive, slope * (recall - called) / prevalence, called)
        influence = (true * in_false - false * in_true) / (true + false) ** 2
        return np.asarray(false / (true + false) + influence - weights @ influence)

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        return held_out.count(held_out.true_codes == held_out.pos_code) * self.rate / (1 - risk)


class RateInBin(Loss):
    """The share of positive rows among those whose probability is above `low`, up to `high`."""

    name = "observed_rate"
    wording = Measure(name, "observed rate", higher_is_better=None)
    response = "predict_proba"
    bounds = (0.0, 1.0)
    traits = Traits(needs="binary", is_row_mean=False, is_proportion=True, may_shift=True)

    def __init__(self, low: float, high: float) -> None:
        self.low = low
        self.high = high

    def holds(self, held_out: HeldOut) -> np.ndarray:
        """Return which predictions are in the bin."""
        chances = held_out.y_pred[:, held_out.pos_code]
        return np.asarray((self.low < chances) & (chances <= self.high))

    def evaluate(self, held_out: HeldOut) -> Floats:
        inside, positive = self.holds(held_out), held_out.true_codes == held_out.pos_code
        if not (share := held_out.weights @ inside):
            raise Undefined("No probability is in this bin.")
        rate = held_out.weights @ (inside & positive) / share
        return np.asarray(rate + inside * (positive - rate) / share)

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        return held_out.count(self.holds(held_out))
