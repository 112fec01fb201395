"""Requests whose cost could grow faster than their size, and those that must be refused."""

import multiprocessing
import time
from functools import partial

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, RepeatedKFold

from sklearn_cvrisk import CVRiskEstimator, RiskGridSearchCV, out_of_fold_risk, rank_models
from sklearn_cvrisk.widenings import CorrectedT

from .cases import many_outputs, table, wrapped
from .measure import seconds, traced

# Seconds after which a request that should have been refused is stopped.
PATIENCE = 5


def many_folds(n_rows):
    return wrapped(Ridge(), table(n_rows, 5), loss="absolute_error", cv=n_rows // 10)


def many_groups(n_groups):
    model = CVRiskEstimator(Ridge(), cv=LeaveOneGroupOut())
    return partial(model.fit, *table(5 * n_groups, 5), groups=np.arange(5 * n_groups) // 5)


def labels(kind):
    X, y = table(50_000, 5, classes=True)
    y = y if kind == "integers" else np.array(["a" * 30, "b" * 30])[y]
    return wrapped(RidgeClassifier(), (X, y), widening="nested_cv")


def ranking(n_models, n_rows):
    rng = np.random.default_rng(0)
    y = rng.standard_normal(n_rows)
    results = {
        number: out_of_fold_risk(y, y + rng.standard_normal(n_rows), loss="squared_error")
        for number in range(n_models)
    }
    return partial(rank_models, results)


# Work, its two sizes, the growth that is aimed for, and the builder.
SIZES = [
    ("Ridge, 200 × 10, outputs", (3000, 12_000), "4×", many_outputs),
    ("`absolute_error` with n/10 folds, rows", (10_000, 30_000), "3×", many_folds),
    ("`LeaveOneGroupOut`, groups of five", (2000, 8000), "4×", many_groups),
    ("`nested_cv`, 50,000 rows, labels", ("integers", "30 characters"), "1×", labels),
    ("Ranking results of 10,000 rows, results", (125, 500), "4×", partial(ranking, n_rows=10_000)),
    ("Ranking 500 results, rows", (2500, 10_000), "4×", partial(ranking, 500)),
]


def compare_sizes(name, sizes, aim, build):
    small, large = (
        np.array([min(seconds(call), seconds(call)), traced(call)[1]]) for call in map(build, sizes)
    )
    duration, memory = large / small
    return [
        name,
        " to ".join(size if isinstance(size, str) else f"{size:,}" for size in sizes),
        f"{duration:.1f}× ({large[0]:.2f} s)",
        f"{memory:.1f}× ({large[1]:,.0f} MB)",
        aim,
    ]


REFUSALS = [
    ("`CorrectedT(100_000)`", partial(CVRiskEstimator, Ridge(), widening=CorrectedT(100_000))),
    (
        "`RepeatedKFold` of 10 × 2,000 with `measured`",
        partial(
            CVRiskEstimator,
            Ridge(),
            cv=RepeatedKFold(n_splits=10, n_repeats=2000),
            widening="measured",
        ),
    ),
    (
        "A grid of 10²⁰ candidates",
        partial(
            RiskGridSearchCV,
            Ridge(),
            {
                name: list(range(1, 10**5 + 1))
                for name in ("alpha", "tol", "max_iter", "random_state")
            },
        ),
    ),
]


def _attempt(build):
    data, start = table(10_000, 5), time.perf_counter()
    try:
        build().fit(*data)
    except Exception as error:
        outcome = "refused" if isinstance(error, ValueError) else f"`{type(error).__name__}`"
    else:
        outcome = "ran"
    return [outcome, f"{time.perf_counter() - start:.2f}"]


def refusal(name, build):
    """Make the request in another process, which can be stopped if it is not refused."""
    with multiprocessing.Pool(1) as pool:
        try:
            return [name, *pool.apply_async(_attempt, [build]).get(PATIENCE)]
        except multiprocessing.TimeoutError:
            return [name, "not refused in time", f"over {PATIENCE}"]
