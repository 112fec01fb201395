"""Scorers mean what they do in scikit-learn, or are refused."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from sklearn_cvrisk import compare, cross_val_interval, holdout_risk
from sklearn_cvrisk._scorers.trial import UnusableScorer
from sklearn_cvrisk.losses import FunctionLoss
from tests.data import NeverFitted, NeverFittedClassifier

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
AMOUNTS = 10 + X[:, 0] + RNG.normal(size=300) / 2
EVENTS = (X[:, 0] + RNG.logistic(size=300) / 3 > 0.5).astype(int)
NAMES = np.array(["churn", "stay"])[EVENTS]
WEIGHTS = RNG.uniform(1, 9, 300)
# With one split, pooling and averaging are the same thing.
ONE = [(np.arange(150), np.arange(150, 300))]

on_one_split = partial(cross_val_interval, cv=ONE, widening=1.5, closed_form=False)
of_chances = partial(sk.make_scorer, response_method="predict_proba")


class Certain(ClassifierMixin, BaseEstimator):
    """Gives some rows a probability of 0 or 1, and is wrong on a few of them."""

    def __init__(self, dtype):
        self.dtype = dtype

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        chances = X[:, 0].clip(0, 1).astype(self.dtype)
        return np.column_stack([1 - chances, chances])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def ours(model, y, scoring, **options):
    result = on_one_split(model, X, y, scoring=scoring, **options)
    return next(iter(result.metrics.values()))


def theirs(model, y, scoring):
    return pytest.approx(cross_val_score(model, X, y, cv=ONE, scoring=scoring)[0])


@pytest.mark.parametrize("positive", ["churn", "stay"])
@pytest.mark.parametrize(
    "build",
    [
        partial(sk.make_scorer, sk.precision_score),
        partial(sk.make_scorer, sk.recall_score),
        partial(sk.make_scorer, sk.fbeta_score, beta=2),
        partial(sk.make_scorer, sk.jaccard_score),
        partial(of_chances, sk.average_precision_score),
        partial(sk.make_scorer, sk.average_precision_score, response_method="decision_function"),
        partial(of_chances, sk.brier_score_loss, greater_is_better=False),
    ],
)
def test_text_labels_with_either_positive_class(build, positive):
    model, scorer = LogisticRegression(), build(pos_label=positive)
    assert ours(model, NAMES, scorer).value == theirs(model, NAMES, scorer)


@pytest.mark.parametrize(
    "scoring",
    [
        of_chances(sk.roc_auc_score, max_fpr=0.1),
        "positive_likelihood_ratio",
        "neg_negative_likelihood_ratio",
    ],
)
def test_a_scorer_that_takes_the_last_class_is_refused_for_the_first(scoring):
    model = LogisticRegression()
    assert ours(model, NAMES, scoring).value == theirs(model, EVENTS, scoring)
    with pytest.raises(ValueError, match="pass y == 'churn' as y"):
        ours(NeverFittedClassifier(), NAMES, scoring, pos_label="churn")


def test_a_partial_auc_goes_by_its_own_name():
    found = ours(LogisticRegression(), EVENTS, of_chances(sk.roc_auc_score, max_fpr=0.1))
    assert found.measure.words == "partial ROC AUC up to a false positive rate of 0.1"


def top(y, scores, count):
    return np.asarray(y)[np.argsort(-scores, kind="stable")[:count]]


@pytest.mark.parametrize(
    "function",
    [
        lambda y, p: top(y, p, 20).sum() / y.sum(),
        lambda y, p: top(y, p, 20).mean(),
        lambda y, p: 10 * y[p > 0.5].sum() - (p > 0.5).sum() - 100,
        lambda y, p: (10 * y[p > 0.5].sum() - 1000) / len(y),
    ],
    ids=["recall in the top 20", "precision in the top 20", "profit", "profit a row"],
)
def test_a_scorer_that_depends_on_the_number_of_rows_is_refused(function):
    with pytest.raises(UnusableScorer, match="changes with the number of rows"):
        ours(LogisticRegression(), EVENTS, of_chances(function))


@pytest.mark.parametrize(
    "function",
    [
        lambda y, p: -np.mean(abs(y - p)) / np.mean(abs(np.diff(y))),
        lambda y, p: np.mean(np.sign(np.diff(y)) == np.sign(np.diff(p))),
    ],
    ids=["MASE", "direction"],
)
def test_a_scorer_that_depends_on_the_order_of_rows_is_refused(function):
    with pytest.raises(UnusableScorer, match="order of the rows"):
        ours(NeverFitted(), AMOUNTS, sk.make_scorer(function))


@pytest.mark.parametrize(
    ("y", "scorer"),
    [
        (AMOUNTS, sk.make_scorer(lambda y, p: -np.quantile(abs(y - p), 0.95))),
        (AMOUNTS, sk.make_scorer(lambda y, p: -np.std(y - p, ddof=1) / np.ptp(y))),
        (AMOUNTS, sk.make_scorer(lambda y, p: np.mean(y - p))),
        (AMOUNTS.round(), sk.make_scorer(lambda y, p: stats.kendalltau(y, p).statistic)),
        (AMOUNTS.round(), sk.make_scorer(lambda y, p: -np.median(abs(y - p.round())))),
        (EVENTS, of_chances(lambda y, p: top(y, p, len(y) // 10).mean() / y.mean())),
        (EVENTS, of_chances(lambda y, p: stats.ks_2samp(p[y == 1], p[y == 0], method="asymp")[0])),
        (EVENTS, sk.make_scorer(lambda y, p: np.mean(p))),
    ],
    ids=["quantile", "spread", "bias", "Kendall", "median", "lift", "KS", "share called"],
)
def test_an_ordinary_scorer_is_neither_refused_nor_turned(y, scorer):
    model = LogisticRegression() if y is EVENTS else Ridge()
    found = ours(model, y, scorer)
    assert found.value == theirs(model, y, scorer)
    assert found.measure.higher_is_better and found.plain_interval.width < np.inf


def test_the_top_rows_of_each_group_are_no_top_of_all_rows():
    queries = pd.Series(np.arange(300) // 10)

    def best_three(y, p):
        ranks = pd.Series(p).groupby(queries[y.index].to_numpy()).rank(ascending=False)
        return y.to_numpy()[ranks <= 3].mean()

    y, scorer = pd.Series(AMOUNTS), sk.make_scorer(best_three)
    assert ours(Ridge(), y, scorer, groups=queries).value == theirs(Ridge(), y, scorer)


def test_weights_that_a_scorer_ignores_are_refused():
    ignoring = sk.make_scorer(lambda y, p, **options: -np.mean(abs(y - p)))
    with pytest.raises(UnusableScorer, match="ignores it"):
        ours(NeverFitted(), AMOUNTS, ignoring, sample_weight=WEIGHTS)
    passing = sk.make_scorer(lambda y, p, **options: -sk.mean_absolute_error(y, p, **options))
    found, expected = (
        ours(Ridge(), AMOUNTS, each, sample_weight=WEIGHTS).value
        for each in (passing, "neg_mean_absolute_error")
    )
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    "scorer",
    [
        sk.make_scorer(sk.mean_squared_error),
        sk.make_scorer(lambda y, p: 1 + np.mean((y - p) ** 2)),
        sk.make_scorer(lambda y, p: 1 - np.var(y - p) / np.var(y), greater_is_better=False),
        of_chances(sk.log_loss),
        of_chances(lambda y, p: np.mean(abs(y - p))),
    ],
)
def test_a_scorer_that_prefers_errors_keeps_its_value_and_the_better_model_wins(scorer):
    is_of_classes = "predict_proba" in repr(scorer)
    y = EVENTS if is_of_classes else AMOUNTS
    models = (LogisticRegression(C=c) if is_of_classes else Ridge(1 / c) for c in (1, 1e-4))
    good, poor = (on_one_split(model, X, y, scoring=scorer) for model in models)
    model = LogisticRegression() if is_of_classes else Ridge()
    assert good.metrics["score"].value == theirs(model, y, scorer)
    assert compare(good, poor).verdict == compare(good, poor, metric="score").verdict == "a_better"


@pytest.mark.parametrize(("model", "y"), [(GaussianNB(), NAMES), (Ridge(), AMOUNTS)])
def test_a_models_own_score_as_a_scorer(model, y):
    assert ours(model, y, sk.check_scoring(model)).value == theirs(model, y, None)


def test_a_selector_scores_by_its_own_scoring():
    model = RFECV(LogisticRegression(), cv=2)
    assert ours(model, EVENTS, None).value == theirs(model, EVENTS, None)
    with pytest.raises(ValueError, match="Name one with scoring="):
        ours(model.set_params(scoring="roc_auc"), EVENTS, None)


@pytest.mark.parametrize(
    ("kind", "y"),
    [("Classifier", NAMES), ("Classifier", np.arange(300) % 3), ("Regressor", AMOUNTS)],
)
def test_catboosts_own_score(kind, y):
    build = getattr(pytest.importorskip("catboost"), f"CatBoost{kind}")
    model = build(iterations=5, verbose=0, thread_count=1, allow_writing_files=False)
    assert ours(model, y, None).value == theirs(model, y, None)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        (sk.cohen_kappa_score, {}),
        (sk.cohen_kappa_score, {"weights": "quadratic"}),
        (sk.precision_score, {"average": "macro"}),
        (sk.recall_score, {"average": "weighted"}),
        (sk.jaccard_score, {"average": "micro"}),
        (sk.fbeta_score, {"average": "macro", "beta": 2}),
        (sk.f1_score, {"average": "macro", "labels": [0, 1]}),
    ],
)
def test_the_confusion_matrix_gives_the_figures_of_all_rows(function, keywords):
    y = np.minimum(np.arange(14) % 3 + 3 * (np.arange(14) == 0), 3)  # the last class has one row
    y_pred, weights = np.where(np.arange(14) % 4, y, 1), WEIGHTS[:14]

    def of_rows(y, p, sample_weight):
        # A weighted row can't stand for several here, so this one is given all of them.
        is_merged = sample_weight.max() > 9
        return np.nan if is_merged else function(y, p, sample_weight=sample_weight, **keywords)

    metrics = {"cells": sk.make_scorer(function, **keywords), "rows": sk.make_scorer(of_rows)}
    result = holdout_risk(y, y_pred, loss="zero_one", metrics=metrics, sample_weight=weights)
    cells, rows = result.metrics.values()
    assert cells.value == pytest.approx(function(y, y_pred, sample_weight=weights, **keywords))
    assert cells.standard_error == pytest.approx(rows.standard_error)


def test_a_scorer_of_labels_is_never_given_all_the_rows():
    sizes = []

    def accuracy(y, p, sample_weight=None):
        sizes.append(len(y))
        return np.average(y == p, weights=sample_weight)

    y, y_pred = np.tile(EVENTS, 100), np.tile(X[:, 0] > 0.5, 100).astype(int)
    found = holdout_risk(y, y_pred, loss="zero_one", metrics=[sk.make_scorer(accuracy)])
    assert found.metrics["accuracy"].value == pytest.approx(np.mean(y == y_pred))
    assert np.median(sizes) <= 4 and max(sizes) < len(y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score", "roc_auc"])
def test_probabilities_are_clipped_at_the_precision_of_their_type(scoring, dtype):
    model = Certain(dtype)
    assert ours(model, NAMES if scoring == "roc_auc" else EVENTS, scoring).value == pytest.approx(
        cross_val_score(model, X, EVENTS, cv=ONE, scoring=scoring)[0], rel=1e-5
    )


@pytest.mark.parametrize("n_columns", [1, 2])
def test_log_loss_of_given_float32_probabilities(n_columns):
    chances = Certain(np.float32).fit(X, EVENTS).predict_proba(X)
    given = chances[:, 1] if n_columns == 1 else chances
    found = holdout_risk(EVENTS, given, loss="log_loss").risk
    assert found == pytest.approx(sk.log_loss(EVENTS, given), rel=1e-5)


def judged(y, p, api_key):
    return abs(y - p)


def judged_mean(y, p, api_key):
    return -judged(y, p, api_key).mean()


@pytest.mark.parametrize(
    "metric",
    [
        sk.make_scorer(judged_mean, api_key="s3cr3t"),
        sk.make_scorer(partial(judged_mean, api_key="s3cr3t")),
        FunctionLoss(partial(judged, api_key="s3cr3t")),
    ],
)
@pytest.mark.parametrize("store", [False, True])
def test_a_result_holds_no_credential(metric, store):
    result = cross_val_interval(
        Ridge(), X, AMOUNTS, cv=ONE, scoring=[metric], widening=1.5, store_predictions=store
    )
    assert "s3cr3t" not in f"{result!r} {result.summary(details=True)} {result.to_dict()}"
    assert b"s3cr3t" not in pickle.dumps(result)


@pytest.mark.parametrize(
    ("given", "word"),
    [
        (sk.make_scorer(lambda y, p: np.mean(y == p)), "scorer"),
        (FunctionLoss(lambda y, p: abs(y - p[:, 1]), response="predict_proba"), "loss"),
    ],
)
def test_the_remedy_for_a_lost_lambda_works(given, word):
    result = on_one_split(GaussianNB(), X, EVENTS, scoring={"acc": "accuracy", "own": given})
    opened = pickle.loads(pickle.dumps(result))
    with pytest.raises(ValueError, match=f"metrics={{'own': {word}}}"):
        opened.by(X[:, 1] > 0)
    found, expected = (
        each.by(X[:, 1] > 0)[True].metrics["own"].value
        for each in (opened.reevaluate(metrics={"own": given}), result)
    )
    assert found == expected
