"""The same question, put to each entry point that cross-validates."""

import numpy as np
import pytest
from sklearn.model_selection import cross_val_predict

from sklearn_cvrisk import CVRiskEstimator, cross_val_interval, out_of_fold_risk

LOSS_OF = {"accuracy": "zero_one", "roc_auc": "one_minus_roc_auc", "recall": "one_minus_recall"}


def wrapper(model, X, y, score, cv, groups=None):
    fitted = CVRiskEstimator(model, loss=LOSS_OF[score], metrics=[score], cv=cv)
    return fitted.fit(X, y, groups=groups).result_


def one_line(model, X, y, score, cv, groups=None):
    return cross_val_interval(
        model, X, y, scoring=score, cv=cv, groups=groups, widening=1.5, closed_form=True
    )


def given(model, X, y, score, cv, groups=None):
    splits, folds = list(cv.split(X, y, groups)), np.empty(len(y), dtype=int)
    for number, (_, test) in enumerate(splits):
        folds[test] = number
    method = "decision_function" if score == "roc_auc" else "predict"
    y_pred = cross_val_predict(model, X, y, cv=splits, method=method)
    return out_of_fold_risk(
        y, y_pred, loss=LOSS_OF[score], metrics=[score], folds=folds, groups=groups
    )


def reevaluated(*arguments, **more):
    return wrapper(*arguments, **more).reevaluate(confidence_level=0.95)


at_every_entry = pytest.mark.parametrize("entry", [wrapper, one_line, given, reevaluated])


def diagnostic(result, code):
    """Return the one diagnostic with this code."""
    [found] = [each for each in getattr(result, "result_", result).diagnostics if each.code == code]
    return found


def notes(caught):
    """Return the notes on an exception that pytest caught."""
    return " ".join(getattr(caught.value, "__notes__", []))
