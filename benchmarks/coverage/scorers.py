"""Scorers that are resampled or pool ranks, through `cross_val_interval` with its defaults."""

import warnings
from functools import cache, partial

import numpy as np
from scipy import stats
from sklearn import metrics
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

from sklearn_cvrisk import cross_val_interval

from ..pages import markdown
from . import tables
from .choosing import injuries, samples
from .jobs import Job
from .report import cell, percent


class LogTime(BaseEstimator):
    """A survival model whose risk score is the predicted log time, negated."""

    def fit(self, X, y):
        self.line_ = Ridge().fit(X, -np.log(y["time"]), sample_weight=1 + y["event"])
        return self

    def predict(self, X):
        return self.line_.predict(X)


def concordance(y, risk):
    """Harrell's index. On a long table, each row meets only the thousand rows beside it."""
    right = pairs = 0
    for start in range(0, len(y), 1000):
        some, own = y[start : start + 1000], risk[start : start + 1000]
        first = some["event"][:, None] & (some["time"][:, None] < some["time"])
        right, pairs = right + (first & (own[:, None] > own)).sum(), pairs + first.sum()
    return right / pairs


def spearman(y_true, y_pred):
    return stats.spearmanr(y_true, y_pred).statistic


def median_error(y_true, y_pred):
    return np.median(np.abs(y_true - y_pred))


@cache
def survival():
    """Exponential times, a third of them censored."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30_000, 5))
    time, end = rng.exponential(np.exp(X[:, :4].sum(axis=1) / 2)), rng.exponential(2.5, len(X))
    y = np.rec.fromarrays([time < end, np.minimum(time, end)], names="event,time")
    return tables.Table(X, np.asarray(y))


@cache
def four_labels():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30_000, 10))
    return tables.Table(X, (X[:, :4] + X[:, 4:5] + rng.logistic(size=(len(X), 4)) > 1).astype(int))


def draw(load, n_samples, model, scoring, n_draws, seed):
    table, scorer, found = load(), metrics.get_scorer(scoring), []
    for number, rows, rest in samples(table, n_samples, n_draws, seed):
        X, y = table.X[rows], table.y[rows]
        with warnings.catch_warnings(action="ignore"):
            result = cross_val_interval(model, X, y, scoring={"score": scoring})
            truth = scorer(clone(model).fit(X, y), table.X[rest], table.y[rest])
        score = result.metrics["score"]
        found.append(
            {
                "draw": number,
                "plain": truth in score.interval,
                "covered": truth in score.widened_interval,
                "width": score.widened_interval.width / (score.interval.width or np.nan),
                "warned": bool(result.diagnostics),
            }
        )
    return found


CLASSES = partial(tables.four_classes, 10)
# As scikit-learn's own median_absolute_error, without its checks on every call.
MEDIAN = metrics.make_scorer(median_error, greater_is_better=False)
CASES = {
    "kappa: logistic, nassCDS injuries 300": (
        400,
        injuries,
        300,
        LogisticRegression(),
        metrics.make_scorer(metrics.cohen_kappa_score),
    ),
    "macro precision: ridge, four classes 300": (
        150,
        CLASSES,
        300,
        RidgeClassifier(),
        "precision_macro",
    ),
    "F-beta, beta 2: logistic, nassCDS injuries 300": (
        150,
        injuries,
        300,
        LogisticRegression(),
        metrics.make_scorer(metrics.fbeta_score, beta=2),
    ),
    "top-2 accuracy: naive Bayes, four classes 300": (
        150,
        CLASSES,
        300,
        GaussianNB(),
        "top_k_accuracy",
    ),
    "Spearman: ridge, CPS1988 300": (
        400,
        tables.wages,
        300,
        Ridge(),
        metrics.make_scorer(spearman),
    ),
    "median absolute error: ridge, diamonds 150": (400, tables.diamonds, 150, Ridge(), MEDIAN),
    "median absolute error: ridge, diamonds 1000": (400, tables.diamonds, 1000, Ridge(), MEDIAN),
    "multilabel macro F1: ridge, four labels 300": (
        150,
        four_labels,
        300,
        RidgeClassifier(),
        "f1_macro",
    ),
    "concordance: survival 300": (400, survival, 300, LogTime(), metrics.make_scorer(concordance)),
    "average precision: logistic, nassCDS injuries 300": (
        400,
        injuries,
        300,
        LogisticRegression(),
        "average_precision",
    ),
}
JOBS = [Job("scorers", name, partial(draw, *case), n) for name, (n, *case) in CASES.items()]


def scorers(data):
    lines = [
        [
            name,
            len(d),
            cell(d["plain"].mean()),
            cell(d["covered"].mean(), d["width"].median()),
            percent(d["warned"].mean()),
        ]
        for name, d in data["scorers"].items()
    ]
    return markdown(["Scorer and scenario", "Draws", "plain", "auto", "Warns"], lines)


TABLES = {scorers: {"scorers"}}
