"""The cut that turns a probability into a label: the user's, or a threshold classifier's."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from .._data.columns import packed
from .._data.predictions import Predictions
from .._data.targets import Targets, find_class
from .._engine.models import final_step, is_search
from .._scorers.inspection import Parts
from .._support.types import Responses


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
        return Parts.of(model.scoring).pos_label
    return model.pos_label if isinstance(model, FixedThresholdClassifier) else None


def threshold_of(estimator: Any, refit: Any, targets: Targets) -> dict[str, Any]:
    """Return the fields of `Context` that describe a threshold classifier, if it is one."""
    model, is_tuned = final_step(estimator if refit is None else refit)[1], False
    if is_search(model):
        is_tuned, model = True, final_step(getattr(model, "best_estimator_", model.estimator))[1]
    if targets.classes is None or not isinstance(
        model, FixedThresholdClassifier | TunedThresholdClassifierCV
    ):
        return {}
    method = model.response_method
    on_scores = method == "decision_function" or not hasattr(model, "predict_proba")
    if isinstance(model, TunedThresholdClassifierCV):
        is_tuned, cut = True, getattr(model, "best_threshold_", None)
        own = Parts.of(check_scoring(model.estimator, model.scoring)).pos_label
    else:
        cut, own = model.threshold, model.pos_label
        if isinstance(cut, str):
            cut = 0.0 if on_scores else 0.5
    if is_tuned and refit is None:
        cut = None
    position = None if own is None else find_class(own, targets.classes)
    if cut is not None and (1 if position is None else position) != targets.positive:
        cut = 0.0 - cut if on_scores else 1 - cut
    return {
        "threshold": None if cut is None else float(cut),
        "threshold_source": "tuned" if is_tuned else "fixed",
        "threshold_is_probability": not on_scores,
    }
