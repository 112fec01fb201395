"""Any of scikit-learn's models, cross-validated here and by a plain loop."""

import copy
import inspect
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import all_estimators, get_tags
from sklearn.utils.validation import has_fit_parameter

from sklearn_cvrisk import CVRiskEstimator, cross_val_interval

MODELS = dict(all_estimators(["classifier", "regressor"]))
FORMS = ("bare", "pipeline", "search")
# Whatever a model has of these: to work in place, to be seeded, and to be quick.
SETTINGS = {
    "copy": False,
    "copy_X": False,
    "copy_X_train": False,
    "random_state": 0,
    "n_estimators": 3,
    "max_iter": 15,
    "max_trials": 10,
    "max_subpopulation": 50,
    "n_components": 1,
    "cv": 2,
    "Cs": 2,
    "optimizer": None,
    "min_samples_leaf": 3,
    "radius": 5.0,
    "min_categories": 9,
    "out_of_bounds": "clip",
}
N_ROWS = 48


def build(name, form, seed):
    """Return a model. Odd seeds let it keep copying, so that closed forms get their turn."""
    declared = inspect.signature(MODELS[name]).parameters
    given = {key: value for key, value in SETTINGS.items() if key in declared}
    if seed % 2:
        given = {key: value for key, value in given.items() if not key.startswith("copy")}
    inner = LogisticRegression() if "Classifier" in name else Ridge(copy_X=False)
    if "estimators" in declared:
        given["estimators"] = [("first", inner), ("second", clone(inner))]
    for key in ("estimator", "base_estimator"):
        if key in declared and (declared[key].default is declared[key].empty or "Self" in name):
            given[key] = inner
            break
    if name == "OrthogonalMatchingPursuitCV":
        del given["max_iter"]  # there it counts features
    if "Chain" in name:
        given |= {"estimator" if "estimator" in declared else "base_estimator": inner}
    model = MODELS[name](**given)
    if form == "pipeline":
        return make_pipeline(MinMaxScaler((1, 2), copy=bool(seed % 2), clip=True), model)
    return GridSearchCV(model, {}, cv=KFold(2), error_score="raise") if form == "search" else model


def make_data(name, seed):
    """Return positive features, and true values of the kind that a model takes."""
    rng, model = np.random.default_rng([seed, *name.encode()]), build(name, "bare", seed)
    X = rng.uniform(1, 3, (N_ROWS, 1 if name == "IsotonicRegression" else 3))
    signal = X.sum(axis=1) + 0.7 * rng.standard_normal((2, N_ROWS))
    tags = get_tags(model)
    has_outputs = not tags.target_tags.single_output
    if not is_classifier(model):
        y = np.exp(signal.T / 4)
        y = y if has_outputs or (tags.target_tags.multi_output and seed % 3 == 2) else y[:, 0]
    elif has_outputs or (tags.classifier_tags.multi_label and seed % 5 == 4):
        y = (np.median(signal) < signal.T).astype(int)
    else:
        n_classes = rng.integers(2, 4) if tags.classifier_tags.multi_class else 2
        labels = [["mid", "low", "high"], [10, 3, 7], [0, 1, 2]][rng.integers(3)]
        labels = [10, 3, 7] if name == "SelfTrainingClassifier" else labels  # -1 is its mark
        y = np.array(labels)[signal[0].argsort().argsort() * n_classes // N_ROWS]
    weights = rng.uniform(0.5, 2, N_ROWS) if rng.random() < 0.5 else None
    if rng.random() < 0.3 and name != "IsotonicRegression":
        index = rng.permutation(N_ROWS)
        X, y = pd.DataFrame(X, index), (pd.Series if y.ndim == 1 else pd.DataFrame)(y, index)
    return X, y, weights if has_fit_parameter(model, "sample_weight") else None


def rows_of(data, rows):
    return data.iloc[rows].copy() if hasattr(data, "iloc") else data[rows]


def plain_scores(model, X, y, splits, weights, params):
    """Return scores by their names, from a loop of fits and `sklearn.metrics`."""
    parts, truth = defaultdict(list), np.asarray(y)
    for train, test in splits:
        fitted = clone(model).fit(
            rows_of(X, train),
            rows_of(y, train),
            **{key: each[train] for key, each in params.items()},
        )
        for method in ("predict", "predict_proba", "decision_function"):
            if hasattr(fitted, method) and (method == "predict" or truth.ndim == 1):
                parts[method].append(getattr(fitted, method)(rows_of(X, test)))
    weights = np.ones(len(truth)) if weights is None else weights
    tested = np.concatenate([test for _, test in splits])

    def pooled(function, method="predict", **more):
        y_pred = np.concatenate(parts[method])
        return function(truth[tested], y_pred, sample_weight=weights[tested], **more)

    if not is_classifier(model):
        return {
            "neg_mean_squared_error": -pooled(metrics.mean_squared_error),
            "neg_mean_absolute_error": -pooled(metrics.mean_absolute_error),
        } | ({"r2": pooled(metrics.r2_score)} if truth.ndim == 1 else {})
    found = {"accuracy": pooled(metrics.accuracy_score)}
    if truth.ndim > 1:
        return found
    found["f1_macro"] = pooled(metrics.f1_score, average="macro")
    found["matthews_corrcoef"] = pooled(metrics.matthews_corrcoef)
    if "predict_proba" in parts:
        found["neg_log_loss"] = -pooled(metrics.log_loss, "predict_proba")
    classes = np.unique(truth)
    if len(classes) == 2 and (scores := parts["decision_function"] or parts["predict_proba"]):
        name, scores = "roc_auc", [each if each.ndim == 1 else each[:, 1] for each in scores]
        positives = truth == classes[1]
    elif scores := parts["predict_proba"]:
        name, positives = "roc_auc_ovr", truth[:, None] == classes
    else:
        return found
    each = (
        metrics.roc_auc_score(positives[test], score, sample_weight=weights[test])
        for (_, test), score in zip(splits, scores, strict=True)
    )
    return found | {name: np.mean(list(each))}


def check_model(name, form, seed):
    """Assert that all agrees. Return False if scikit-learn itself fails on this case."""
    model, (X, y, weights) = build(name, form, seed), make_data(name, seed)
    splitter = StratifiedKFold if is_classifier(model) and y.ndim == 1 else KFold
    splits = list(splitter(3, shuffle=True, random_state=seed).split(X, y))
    prefix = f"{name.lower()}__" if form == "pipeline" else ""
    params = {} if weights is None else {f"{prefix}sample_weight": weights}
    with warnings.catch_warnings(action="ignore"):
        try:
            right = plain_scores(model, X, y, splits, weights, params)
            refit = clone(model).fit(*copy.deepcopy((X, y)), **copy.deepcopy(params))
        except ValueError:
            return False
        cv = splitter(3, shuffle=True, random_state=seed)

        ours = copy.deepcopy((X, y, weights))
        line = cross_val_interval(
            model, *ours[:2], sample_weight=ours[2], scoring=list(right), cv=cv, closed_form=True
        )
        wrapper = CVRiskEstimator(model, metrics=list(right), cv=cv)
        wrapper.fit(*ours[:2], sample_weight=ours[2])
        for result in (line, wrapper.result_):
            for key, value in right.items():
                np.testing.assert_allclose(
                    result.metrics[key].value, value, 1e-7, 1e-9, err_msg=key
                )
        for passed, original in zip(ours, (X, y, weights), strict=True):
            np.testing.assert_array_equal(passed, original, "The user's data was changed")
        np.testing.assert_array_equal(wrapper.predict(X.copy()), refit.predict(X.copy()))
    return True
