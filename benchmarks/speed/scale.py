"""Growth with the number of rows."""

import pickle
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB

from sklearn_cvrisk import cross_val_interval, out_of_fold_risk

from .cases import stock, table, wrapped
from .measure import traced

METRICS = [
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "f1",
    "f1_macro",
    "matthews_corrcoef",
    "roc_auc",
    "average_precision",
    "brier",
]


def fit(model, n_rows, classes=False, **settings):
    data = table(n_rows, 5, classes)
    return wrapped(model, data, **settings), lambda: traced(partial(stock, model, *data))


def given(n_rows):
    X, y = table(n_rows, 1)
    return partial(out_of_fold_risk, y, X[:, 0], loss="squared_error"), lambda: (
        np.nan,
        (X.nbytes + y.nbytes) / 1e6,
    )


def ten_metrics(n_rows):
    X, y = table(n_rows, 1, classes=True)
    inputs = {"y_true": y, "y_pred": 1 / (1 + np.exp(-X[:, 0])), "folds": np.arange(n_rows) % 10}
    call = partial(out_of_fold_risk, loss="log_loss", metrics=METRICS, **inputs)
    return call, lambda: (np.nan, sum(column.nbytes for column in inputs.values()) / 1e6)


# Work, what its memory is compared with, the smaller number of rows, and the builder.
GROWTH = [
    ("Ridge, closed form", "stock", 10**6, partial(fit, Ridge())),
    ("Ridge, real fits", "stock", 10**6, partial(fit, Ridge(), closed_form=False)),
    ("Logistic", "stock", 10**6, partial(fit, LogisticRegression(), classes=True)),
    (
        "Logistic, Newton",
        "stock",
        10**5,
        partial(fit, LogisticRegression(), classes=True, closed_form="approximate"),
    ),
    ("`out_of_fold_risk`", "its inputs", 10**6, given),
    ("`out_of_fold_risk`, ten metrics", "its inputs", 10**5, ten_metrics),
]


def many_classes(n_rows=4000, n_classes=200):
    """Return the peak memory and the pickle of accuracy, in tables of rows by classes."""
    y = np.arange(n_rows) % n_classes
    X = table(n_rows, 5)[0] + 3 * np.random.default_rng(1).standard_normal((n_classes, 5))[y]
    results, size = [], 8 * n_rows * n_classes / 1e6
    peak = traced(lambda: results.append(cross_val_interval(GaussianNB(), X, y)))[1]
    pickled = len(pickle.dumps(results[0])) / 1e6
    return [f"{n_rows:,} × {n_classes:,}", f"{peak / size:.2f}", f"{pickled / size:.2f}"]


def grow(name, peer, n_rows, build):
    small, large = (
        np.array([traced(call), reference()])
        for call, reference in map(build, (n_rows, 10 * n_rows))
    )
    (time, memory), (peer_time, _) = large / small
    return [
        name,
        f"{n_rows:,} to {10 * n_rows:,}",
        f"{time:.1f}× ({large[0, 0]:.1f} s)",
        "" if np.isnan(peer_time) else f"{peer_time:.1f}× ({large[1, 0]:.1f} s)",
        f"{memory:.1f}× ({large[0, 1]:,.0f} MB)",
        f"{large[0, 1] / large[1, 1]:.2f} of {peer}",
    ]
