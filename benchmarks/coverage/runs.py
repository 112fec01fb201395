"""One method against itself, with three training seeds a side."""

from functools import cache, partial

import numpy as np
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPRegressor
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from sklearn_cvrisk import compare, cross_val_interval, holdout_risk, out_of_fold_risk, pool_runs

from . import tables
from .figures import percent
from .jobs import Job

N_SEEDS, N_ROWS, N_FOLDS = 3, 600, 3
# The truth is the mean of so many fits. Its own variance is under 1% of that of three runs.
FITS_FOR_TRUTH = 400

LEARNERS = {
    "random tree, absolute error": (
        partial(ExtraTreeRegressor, max_depth=5, max_features=1),
        partial(tables.friedman, 1, 20_000),
    ),
    "random tree, error rate": (
        partial(ExtraTreeClassifier, max_depth=5),
        partial(tables.logistic, 5, n_rows=20_000),
    ),
    "small network, absolute error": (
        partial(MLPRegressor, hidden_layer_sizes=(4,), solver="lbfgs", max_iter=8),
        partial(tables.linear, 5, n_rows=20_000),
    ),
}


@cache
def population(name):
    return LEARNERS[name][1]()


def sample_of(table, size, rng):
    """Draw with replacement, so that the table itself is the population."""
    rows = rng.integers(len(table.y), size=size)
    return tables.Table(table.X[rows], table.y[rows])


def training_set(table):
    """Return the one training set of all draws on a test set."""
    return sample_of(table, N_ROWS, np.random.default_rng(0))


@cache
def truth(name, n_train):
    """Return the mean risk over seeds: on fresh samples of this size, or on the training set."""
    learner, table = LEARNERS[name][0], population(name)
    rng, risks = np.random.default_rng(1), []
    for seed in range(FITS_FOR_TRUTH):
        train = training_set(table) if n_train is None else sample_of(table, n_train, rng)
        predicted = learner(random_state=seed).fit(train.X, train.y).predict(table.X)
        risks.append(np.abs(predicted - table.y).mean())  # for two classes, the error rate
    return np.mean(risks)


def loss_for(table):
    return "zero_one" if table.has_classes else "absolute_error"


def on_a_test_set(model, sample, table, fold_seed):
    train = training_set(table)
    predicted = model.fit(train.X, train.y).predict(sample.X)
    return holdout_risk(sample.y, predicted, loss=loss_for(table))


def out_of_fold(model, sample, table, fold_seed):
    predicted, folds = np.empty_like(sample.y), np.empty(N_ROWS, dtype=int)
    splits = KFold(N_FOLDS, shuffle=True, random_state=fold_seed).split(sample.X)
    for fold, (train, test) in enumerate(splits):
        predicted[test] = model.fit(sample.X[train], sample.y[train]).predict(sample.X[test])
        folds[test] = fold
    return out_of_fold_risk(sample.y, predicted, loss=loss_for(table), folds=folds)


def cross_validated(model, sample, table, fold_seed):
    scoring = "accuracy" if table.has_classes else "neg_mean_absolute_error"
    return cross_val_interval(
        model, sample.X, sample.y, scoring=scoring, cv=N_FOLDS, random_state=fold_seed
    )


# How a run is tested, whether each has its own folds, and the rows of the model that it is about.
IN_A_FOLD_MODEL = N_ROWS - N_ROWS // N_FOLDS
DESIGNS = {
    "test set": (on_a_test_set, False, None),
    "out of fold": (out_of_fold, False, IN_A_FOLD_MODEL),
    "out of fold, own folds": (out_of_fold, True, IN_A_FOLD_MODEL),
    "cross_val_interval, own folds": (cross_validated, True, N_ROWS),
}


def draw(name, design, rng):
    learner, table = LEARNERS[name][0], population(name)
    test, has_own_folds, n_train = DESIGNS[design]
    sample = sample_of(table, N_ROWS, rng)
    runs = [
        test(learner(random_state=seed), sample, table, seed if has_own_folds else 0)
        for seed in rng.integers(2**31, size=2 * N_SEEDS).tolist()
    ]
    a, b = pool_runs(runs[:N_SEEDS]), pool_runs(runs[N_SEEDS:])
    true_risk = truth(name, n_train)
    row = {
        "different": 0 not in compare(a, b).interval,
        "different_unpooled": 0 not in compare(runs[0], runs[N_SEEDS]).interval,
        "coverage": true_risk in a.widened_risk_interval,
        "coverage_unpooled": true_risk in runs[0].widened_risk_interval,
    }
    return [row]


def pooled_runs(rows):
    shares = {name: (name, percent) for name in rows.columns.drop(["scenario", "draw"])}
    grouped = rows.groupby("scenario", sort=False)
    return grouped.agg(draws=("draw", "nunique"), **shares).reset_index()


SCENARIOS = [
    ("random tree, absolute error", "test set"),
    ("random tree, error rate", "test set"),
    ("small network, absolute error", "test set"),
    ("random tree, absolute error", "out of fold"),
    ("small network, absolute error", "out of fold"),
    ("random tree, error rate", "out of fold, own folds"),
    ("random tree, absolute error", "cross_val_interval, own folds"),
]
JOBS = [Job("runs", "; ".join(each), partial(draw, *each)) for each in SCENARIOS]
TABLES = [pooled_runs]
