"""What a user can ask of a result or a fitted model, as JSON."""

import numpy as np

from sklearn_cvrisk import Estimate, Interval, compare
from tests.released.recipes import FITS, PLANNED, RISKS, SEX, X, result_of


def as_json(result):
    if isinstance(result, Interval):
        names = ("low", "high", "confidence_level", "method", "width")
        return {name: getattr(result, name) for name in names}
    if isinstance(result, Estimate):
        return {
            "name": result.name,
            "value": result.value,
            "standard_error": result.standard_error,
            "plain_interval": as_json(result.plain_interval),
            "interval": as_json(result.interval),
        }
    return result.to_dict()


def of_result(name, result):
    """Ask for all that is computed anew. The rival is always fitted by today's code."""
    answers = {"itself": as_json(result)}
    if name not in RISKS:
        return answers
    rival = RISKS[name](rival=True)
    answers |= {
        "again": result.reevaluate().to_dict(),
        "at_99": result.reevaluate(confidence_level=0.99).to_dict(),
        "with_skew": result.reevaluate(interval="skew").to_dict(),
        "rows_needed": [result.rows_needed(0.01, metric) for metric in (None, *result.metrics)],
        "as_a": compare(result, rival).to_dict(),
        "as_b": compare(rival, result, margin=0.05).to_dict(),
        "by_metric": {m: compare(result, rival, metric=m).to_dict() for m in result.metrics},
    }
    if result.predictions is not None:
        answers["predictions"] = {
            key: each[:5].tolist() for key, each in result.predictions.items()
        }
        answers["by"] = result.by(SEX).to_dict()
        more = "brier" if "y_proba" in result.predictions else "balanced_accuracy"
        more = more if result.context.is_classification else "rmse"
        answers["more"] = result.reevaluate(metrics=[more]).to_dict()
    if result.widening is not None:
        fixed = result.reevaluate(widening=2.5)
        answers["fixed"] = fixed.to_dict()
        if name in PLANNED:
            answers["planned"] = result.reevaluate(widening=PLANNED[name]).to_dict()
            answers["back_to_planned"] = fixed.reevaluate(widening=PLANNED[name]).to_dict()
    return answers


def of_model(name, model):
    answers = {"result": result_of(model).to_dict()}
    if model.refit:
        answers["score"] = model.score(X, FITS[name].y)
        for method in ("predict", "predict_proba", "decision_function"):
            if hasattr(model, method):
                answers[method] = getattr(model, method)(X[:8]).tolist()
    if name in RISKS:
        answers["attributes"] = [model.risk_, *model.risk_interval_, *model.widened_interval_]
        answers["metrics_"] = {metric: each.value for metric, each in model.metrics_.items()}
        if hasattr(model, "oof_losses_"):
            answers["oof_losses_"] = np.nan_to_num(model.oof_losses_[::5], nan=-1).tolist()
    else:
        answers["best_index_"] = int(model.best_index_)
    return answers
