"""Permutation importance against a plain loop over the same splits, and its memory.

On its own: python -m benchmarks.speed.importance [rounds]
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.utils import _safe_indexing

from sklearn_cvrisk import CVRiskWarning, cross_val_importance

from .measure import traced

MSE = "neg_mean_squared_error"
# The model, the rows, the columns, and the container.
CASES = {
    "linear": (LinearRegression(), 500, 5, np.asarray),
    "linear, many rows": (LinearRegression(), 100_000, 10, np.asarray),
    "linear, many columns": (LinearRegression(), 10_000, 50, np.asarray),
    "linear, pandas": (LinearRegression(), 2_000, 5, pd.DataFrame),
    "forest": (RandomForestRegressor(10, random_state=0), 1_000, 5, np.asarray),
}


def table(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns))
    return X, X[:, 0] + rng.standard_normal(n_rows)


def plain_loop(model, X, y):
    for n_folds in (10, 2):
        for train, test in KFold(n_folds, shuffle=True, random_state=0).split(X):
            fitted = clone(model).fit(_safe_indexing(X, train), y[train])
            permutation_importance(fitted, _safe_indexing(X, test), y[test], scoring=MSE)


def processor_seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def main(rounds=3):
    warnings.simplefilter("ignore", CVRiskWarning)
    ours = partial(cross_val_importance, scoring=MSE)
    ours(LinearRegression(), *table(100, 2))
    print("| Case | Rows | Columns | Seconds | Over the loop's |\n" + "| --- " * 5 + "|")
    for name, (model, n_rows, n_columns, container) in CASES.items():
        X, y = table(n_rows, n_columns)
        calls = [partial(call, model, container(X), y) for call in (ours, plain_loop)]
        times = np.array([list(map(processor_seconds, calls)) for _ in range(int(rounds))])
        seconds, ratio = np.median(times[:, 0]), np.median(times[:, 0] / times[:, 1])
        print(f"| {name} | {n_rows:,} | {n_columns} | {seconds:.2f} | {ratio:.2f} |", flush=True)
    print("\n| Rows | Columns | Shuffles | Peak MB |\n" + "| --- " * 4 + "|")
    for n_rows, n_columns, n_repeats in (20_000, 5, 2), (20_000, 5, 20), (80_000, 5, 2):
        X, y = table(n_rows, n_columns)
        peak = traced(partial(ours, LinearRegression(), X, y, features=[0], n_repeats=n_repeats))[1]
        print(f"| {n_rows:,} | {n_columns} | {n_repeats} | {peak:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
