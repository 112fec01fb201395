"""Random searches, each run by scikit-learn and by this library, and checked against a loop.

`disagreement(seed)` is the whole test. A few seeds run with the tests, and many with
``python -m benchmarks.search_differential``.
"""

import copy
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn import metrics
from sklearn import model_selection as selection
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from sklearn_cvrisk import RiskGridSearchCV, RiskRandomizedSearchCV
from tests.data import classification, codes, dealt, regression

N_ROWS = 150
OF_LABELS = "accuracy balanced_accuracy f1_macro f1_weighted matthews_corrcoef"
NAMES = {
    "binary": f"{OF_LABELS} f1 precision recall roc_auc average_precision neg_log_loss "
    "neg_brier_score jaccard",
    "text": f"{OF_LABELS} roc_auc neg_log_loss",
    "multiclass": f"{OF_LABELS} neg_log_loss roc_auc_ovr precision_macro f1_micro",
    "multilabel": "accuracy f1_macro f1_samples",
    "regression": "r2 neg_mean_squared_error neg_root_mean_squared_error neg_mean_absolute_error "
    "neg_mean_absolute_percentage_error neg_median_absolute_error explained_variance",
}
# These are taken within folds, and the folds count by their weights.
WITHIN_FOLDS = ("roc_auc_score",)
# These have no built-in twin. Where test sets overlap, each of a row's predictions counts in full.
RESAMPLED = (
    *("jaccard_score", "median_absolute_error", "explained_variance_score", "hamming_loss"),
    *("fbeta_score", "mean_miss", "average=micro", "average=samples"),
)
SPLITTERS = {
    "integer": 3,
    "shuffled": selection.KFold(3, shuffle=True, random_state=0),
    "groups": selection.GroupKFold(3),
    "repeated": selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    "random": selection.ShuffleSplit(2, test_size=0.4, random_state=0),
    "time": selection.TimeSeriesSplit(2),
}


def mean_miss(y_true, y_pred, sample_weight=None):
    return np.average(np.asarray(y_true) != y_pred, weights=sample_weight)


def objects(task):
    """Return scorers that have no name."""
    make = metrics.make_scorer
    if task == "regression":
        return [make(metrics.mean_pinball_loss, alpha=0.8, greater_is_better=False)]
    if task == "multilabel":
        return [make(metrics.hamming_loss, greater_is_better=False)]
    found = [make(mean_miss, greater_is_better=False)]
    if task != "multiclass":
        first = "fraud" if task == "text" else 0
        found += [
            make(metrics.f1_score, pos_label=first),
            make(metrics.fbeta_score, beta=2, pos_label=first),
            make(metrics.average_precision_score, pos_label=first, response_method="predict_proba"),
        ]
    return found


@dataclass
class Case:
    """The arguments of a search and of its fit, and what a plain loop needs to repeat it."""

    choices: dict[str, Any]
    X: Any = None
    y: Any = None
    model: Any = None
    grid: Any = None
    scorer: Any = None
    settings: dict[str, Any] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    fit_weights: Any = None
    score_weights: Any = None


def pick(rng, options):
    return options[rng.integers(len(options))]


def draw_choices(rng):
    options = {
        "task": [*NAMES, "binary", "regression"],
        "model": ["linear", "tree"],
        "pipeline": [False, True],
        "scoring": ["default", "name", "name", "object", "list", "dict"],
        "cv": list(SPLITTERS),
        "routing": [False, True],
        "weights": [None, "plain", "zeros", "alias"],
        "frame": [False, True],
        "randomized": [False, True],
        "train_scores": [False, True],
        "widening": [1.5, "auto"],
    }
    return {name: pick(rng, each) for name, each in options.items()}


def add_data(case, seed):
    task = case.choices["task"]
    X, y = regression(N_ROWS, seed=seed)
    if task == "multilabel":
        y = np.column_stack([y > 0, X[:, 2] + y > 0.5]).astype(int)
    elif task != "regression":
        y = classification(N_ROWS, seed=seed, classes=3 if task == "multiclass" else 2)[1]
    if task == "text":
        y = np.array(["fraud", "honest"])[y]
    X = 5 + 3 * X  # scaling these twice would show
    if case.choices["frame"]:
        index = np.arange(N_ROWS)[::-1]
        X, y = pd.DataFrame(X, index), (pd.Series if y.ndim == 1 else pd.DataFrame)(y, index)
    case.X, case.y = X, y


def add_model(case):
    task = case.choices["task"]
    if case.choices["model"] == "tree" or task == "multilabel":
        tree = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
        model, name, values = tree(random_state=0, min_samples_leaf=5), "max_depth", [1, 3]
    elif task == "regression":
        model, name, values = Ridge(), "alpha", [1, 100]
    else:
        model, name, values = LogisticRegression(), "C", [0.02, 1]
    if case.choices["routing"]:
        model.set_fit_request(sample_weight=case.choices["weights"] in ("plain", "zeros"))
        model.set_score_request(sample_weight=request_of(case))
    if case.choices["pipeline"]:
        # Several scorers would each scale the same rows again, in scikit-learn's own search.
        scaler = StandardScaler(copy=case.choices["scoring"] in ("list", "dict"))
        if case.choices["routing"]:
            scaler.set_fit_request(sample_weight=False)
        model, name = Pipeline([("scale", scaler), ("model", model)]), f"model__{name}"
    case.model, case.grid = model, {name: values}


def request_of(case):
    return "importance" if case.choices["weights"] == "alias" else True


def add_scoring(case, rng):
    task, form, routing = (case.choices[name] for name in ("task", "scoring", "routing"))
    names = [str(name) for name in rng.permutation(NAMES[task].split())[:2]]
    if form == "default":
        case.scorer = metrics.get_scorer("r2" if task == "regression" else "accuracy")
        return
    is_object = form == "object" or (form == "dict" and rng.random() < 0.5)
    case.scorer = pick(rng, objects(task)) if is_object else metrics.get_scorer(names[1])
    other = metrics.get_scorer(names[0])
    # Under routing, a scorer must say whether it wants the weights, and a name can't.
    needs_objects = routing and case.choices["weights"] is not None
    if needs_objects:
        case.scorer.set_score_request(sample_weight=request_of(case))
        other.set_score_request(sample_weight=False)
    if form == "list" and not needs_objects:
        case.settings |= {"scoring": names, "refit": names[1]}
    elif form in ("list", "dict"):
        case.settings |= {"scoring": {"other": other, "main": case.scorer}, "refit": "main"}
    else:
        case.settings["scoring"] = case.scorer if is_object or needs_objects else names[1]


def add_metadata(case, rng):
    choices = case.choices
    if choices["cv"] == "groups":
        case.params["groups"] = np.arange(N_ROWS) // 3
    if choices["weights"] is None:
        return
    weights = rng.integers(choices["weights"] != "zeros", 5, N_ROWS).astype(float)
    if choices["routing"]:
        is_alias = choices["weights"] == "alias"
        case.params["importance" if is_alias else "sample_weight"] = weights
        case.fit_weights, case.score_weights = None if is_alias else weights, weights
    elif choices["pipeline"]:
        case.params["model__sample_weight"] = case.fit_weights = weights
    else:
        case.params["sample_weight"] = case.fit_weights = case.score_weights = weights


class Stored(BaseEstimator):
    """Answers as the folds' models did, each on its own test rows."""

    def __init__(self, models, tests):
        self.models, self.tests = models, tests
        if hasattr(models[0], "classes_"):
            self.classes_ = models[0].classes_

    def __sklearn_tags__(self):
        return get_tags(self.models[0])

    def _joined(self, method, X):
        pairs = zip(self.models, self.tests, strict=True)
        return np.concatenate([getattr(model, method)(X[test]) for model, test in pairs])

    def predict(self, X):
        return self._joined("predict", X)

    def predict_proba(self, X):
        return self._joined("predict_proba", X)

    @available_if(lambda self: hasattr(self.models[0], "decision_function"))
    def decision_function(self, X):
        return self._joined("decision_function", X)


def row_weights(case, rows):
    """Return what each held-out prediction counts for."""
    weights = np.ones(len(rows)) if case.score_weights is None else case.score_weights[rows]
    text = repr(case.scorer)
    is_macro_precision = "precision_score" in text and "macro" in text
    if is_macro_precision or any(name in text for name in RESAMPLED):
        return weights
    return weights / np.bincount(rows)[rows]


def pooled_average_precision(case, stored, X, y, weights):
    """Return the average precision of each row's rank within its fold, as in docs/methods.md."""
    label = case.scorer._kwargs.get("pos_label", 1)
    scores = stored.predict_proba(X)[:, list(stored.classes_).index(label)]
    positive = y[np.concatenate(stored.tests)] == label
    folds = np.repeat(np.arange(len(stored.tests)), [len(test) for test in stored.tests])
    below = (scores[:, None] > scores) + (scores[:, None] == scores) / 2
    ranks = np.zeros(len(scores))
    for side in (positive, ~positive):
        others = (folds[:, None] == folds) * side * weights
        ranks += np.average(side, weights=weights) * np.average(below, axis=1, weights=others)
    counted = weights > 0
    tied = (scores[counted, None] == scores) * weights
    ranks = (tied @ ranks / tied.sum(axis=1)).round(10)
    return metrics.average_precision_score(positive[counted], ranks, sample_weight=weights[counted])


def expected_score(case, params, splits):
    """Return the scorer's value on a plain loop's held-out predictions."""
    X, y = np.array(case.X), np.array(case.y)
    name = "model__sample_weight" if case.choices["pipeline"] else "sample_weight"
    with sklearn.config_context(enable_metadata_routing=False):
        models = [
            clone(case.model)
            .set_params(**params)
            .fit(
                X[train],
                y[train],
                **({} if case.fit_weights is None else {name: case.fit_weights[train]}),
            )
            for train, _ in splits
        ]
        tests = [test for _, test in splits]
        rows = np.concatenate(tests)
        weights = row_weights(case, rows)
        is_plain = case.score_weights is None and not np.ptp(weights)
        given = {} if is_plain else {"sample_weight": weights}
        if "average_precision" in repr(case.scorer):
            return pooled_average_precision(case, Stored(models, tests), X, y, weights)
        if not any(name in repr(case.scorer) for name in WITHIN_FOLDS):
            return case.scorer(Stored(models, tests), X, y[rows], **given)
        by_fold = np.split(weights, np.cumsum([len(test) for test in tests])[:-1])
        own = np.ones(N_ROWS) if case.score_weights is None else case.score_weights
        scores = [
            case.scorer(model, X[test], y[test], sample_weight=own[test])
            for model, test in zip(models, tests, strict=True)
        ]
        return np.average(scores, weights=[each.sum() for each in by_fold])


def differences(case, ours, stock):
    """Yield what is wrong with our fitted search."""
    if list(ours.cv_results_) != list(stock.cv_results_):
        yield "the columns of cv_results_ differ"
    for name, column in stock.cv_results_.items():
        if "time" not in name and not pd.Series(column).equals(pd.Series(ours.cv_results_[name])):
            yield f"{name} differs"
    report = ours.report_
    if not report.best_index == ours.best_index_ == stock.best_index_:
        yield "the choice differs"
    if wrong := {"other_measure", "failed_candidates"} & set(codes(report)):
        yield f"it warns of {wrong}"
    measure = report.selected.measure
    values = measure.offset + measure.sign * report.candidates["value"]
    scores = values if measure.higher_is_better else (report.loss == "zero_one") - values
    splits = list(stock.cv.split(case.X, case.y, case.params.get("groups")))
    for index, params in enumerate(stock.cv_results_["params"]):
        expected = expected_score(case, params, splits)
        if not np.isclose(scores[index], expected, rtol=1e-6):
            yield f"candidate {index} has {scores[index]:.6g} for {expected:.6g}"


def stock_splitter(case):
    """Return the cv that gives scikit-learn's search our splits."""
    cv = SPLITTERS[case.choices["cv"]]
    has_classes = case.choices["task"] not in ("regression", "multilabel")
    return dealt(cv, stratified=has_classes) if isinstance(cv, int) else cv


def fitted(kind, case, **own):
    settings = {
        "return_train_score": case.choices["train_scores"],
        "error_score": "raise",
    }
    if case.choices["randomized"]:
        settings |= {"n_iter": 2, "random_state": np.random.RandomState(0)}
    search = kind(case.model, case.grid, **settings, **case.settings, **own)
    try:
        return search.fit(*copy.deepcopy((case.X, case.y)), **case.params)
    except Exception as error:
        return error


def disagreement(seed):
    """Return what went wrong in one random search; "" if nothing, and None if both refused it."""
    rng = np.random.default_rng(seed)
    case = Case(draw_choices(rng))
    with (
        sklearn.config_context(enable_metadata_routing=case.choices["routing"]),
        warnings.catch_warnings(action="ignore"),
    ):
        add_data(case, seed)
        add_model(case)
        add_scoring(case, rng)
        add_metadata(case, rng)
        kinds = RiskGridSearchCV, selection.GridSearchCV
        if case.choices["randomized"]:
            kinds = RiskRandomizedSearchCV, selection.RandomizedSearchCV
        ours = fitted(
            kinds[0], case, cv=SPLITTERS[case.choices["cv"]], widening=case.choices["widening"]
        )
        stock = fitted(kinds[1], case, cv=stock_splitter(case))
        if isinstance(ours, Exception) and isinstance(stock, Exception):
            return None
        if sklearn.__version__.startswith("1.6.") and "but not the scorer" in str(ours):
            return ""  # its searches don't weight their scorers, which we refuse
        if isinstance(ours, Exception) or isinstance(stock, Exception):
            found = [f"ours gave {ours!r:.200} and scikit-learn's {stock!r:.200}"]
        else:
            found = list(differences(case, ours, stock))
    return f"{'; '.join(found)}, with {case.scorer} and {case.choices}" if found else ""
