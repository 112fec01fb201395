"""Simulated problems of Schulz-Kümpel et al. (arXiv 2409.18836), at our default settings.

Run `python -m benchmarks.coverage.outside`. An interrupted run goes on where it stopped.
"""

import argparse
import warnings
import zlib
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_cvrisk import cross_val_interval

from ..pages import DOCS
from .jobs import Job, run


def bates(n_features, has_classes, n, rng):
    X = rng.standard_normal((n, n_features))
    signal = X[:, :5].sum(axis=1)
    if has_classes:
        return X, (rng.random(n) < expit(signal)).astype(int)
    return X, signal + rng.standard_normal(n)


def friedman(n, rng):
    return make_friedman1(n, 10, noise=1, random_state=int(rng.integers(2**31)))


def chen(n, rng):
    """Each of six hidden variables is seen through ten features, with more and more noise."""
    v = rng.random((n, 6))
    y = 0.25 * np.exp(4 * v[:, 0]) + 4 * expit(20 * (v[:, 1] - 0.5)) + 3 * v[:, 2]
    X = v[:, :, None] + np.linspace(0.01, 0.51, 10) * rng.normal(0.3, 1, (n, 6, 10))
    return X.reshape(n, -1), y + rng.normal(0, 0.2, n)


PROBLEMS = {
    "bates_classif_20": partial(bates, 20, True),
    "bates_classif_100": partial(bates, 100, True),
    "bates_regr_20": partial(bates, 20, False),
    "bates_regr_100": partial(bates, 100, False),
    "chen_10": chen,
    "friedman1": friedman,
}
LEARNERS = ("linear", "ridge", "tree", "forest")
SIZES = (100, 500, 1000, 5000, 10_000)
# The study's tuned glmnet penalties, one for each size.
PENALTIES = {
    "bates_classif_100": (1.631, 0.1115, 0.02175, 0.01453, 0.01452),
    "bates_classif_20": (0.1069, 0.01722, 0.01585, 0.01458, 0.01439),
    "bates_regr_100": (10.12, 0.1407, 0.1033, 0.101, 0.1011),
    "bates_regr_20": (0.1967, 0.1089, 0.1072, 0.1033, 0.1027),
    "chen_10": (3.121, 0.2822, 0.2972, 0.3099, 0.3117),
    "friedman1": (0.3106, 0.2641, 0.2973, 0.2888, 0.2819),
}


def make_model(problem, learner, y, seed):
    """Return the nearest thing in scikit-learn to the study's learner in R."""
    n, has_classes = len(y), "classif" in problem
    if learner == "linear":
        return LogisticRegression(C=np.inf) if has_classes else LinearRegression()
    if learner == "ridge":
        # glmnet penalises the mean loss, on standardised features and a standardised y.
        penalty = n * PENALTIES[problem][SIZES.index(n)]
        model = LogisticRegression(C=1 / penalty) if has_classes else Ridge(penalty / y.std())
        return model if problem.startswith("bates") else make_pipeline(StandardScaler(), model)
    if learner == "tree":
        # rpart prunes at 1% of the root's impurity. The limit on depth only saves time.
        impurity = 2 * y.var() if has_classes else y.var()
        return (DecisionTreeClassifier if has_classes else DecisionTreeRegressor)(
            min_samples_split=20,
            min_samples_leaf=7,
            ccp_alpha=0.01 * impurity,
            max_depth=7 if n >= 5000 else None,
            random_state=seed,
        )
    # ranger's defaults for probability forests and for regression.
    return (RandomForestClassifier if has_classes else RandomForestRegressor)(
        50, max_features="sqrt", min_samples_split=11 if has_classes else 6, random_state=seed
    )


def draw(problem, learner, n, n_draws, seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng([seed, zlib.crc32(f"{problem} {learner} {n}".encode())])
    X_new, y_new = PROBLEMS[problem](max(10 * n, 10_000), rng)
    scoring = "accuracy" if "classif" in problem else "neg_mean_squared_error"
    found = []
    for number in range(n_draws):
        X, y = PROBLEMS[problem](n, rng)
        model = make_model(problem, learner, y, int(rng.integers(2**31)))
        result = cross_val_interval(model, X, y, scoring=scoring)
        wald = result.reevaluate(interval="normal").risk_interval
        # For labels of 0 and 1, the squared error is the 0-1 loss.
        truth = np.mean((y_new - model.fit(X, y).predict(X_new)) ** 2)
        found.append(
            {
                "draw": number,
                "truth": truth,
                "covered": truth in result.widened_interval,
                "too_high": truth < result.widened_interval.low,
                "wald": truth in wald,
                "width": result.widened_interval.width,
                "wald_width": wald.width,
                "open": result.widening.is_open,
                "warned": bool(result.diagnostics),
                "fits": result.n_fits,
            }
        )
    return found


CELLS = {" ".join(map(str, cell)): cell for cell in product(PROBLEMS, LEARNERS, SIZES)}
JOBS = [Job("outside", name, partial(draw, *cell), 150, 10) for name, cell in CELLS.items()]


def outside(data):
    """One row for each cell that has draws. Shares are in percent; the widths are medians."""
    shares = {
        "covered": "coverage",
        "too_high": "too_high",
        "wald": "wald_coverage",
        "open": "opened",
        "warned": "warned",
    }
    return pd.DataFrame(
        dict(zip(("problem", "learner", "n"), CELLS[name], strict=True))
        | {"draws": len(draws), "risk": float(f"{draws['truth'].mean():.4g}")}
        | {label: round(100 * draws[column].mean(), 1) for column, label in shares.items()}
        | {
            "width_over_wald": round(draws["width"].median() / draws["wald_width"].median(), 2),
            "fits": draws["fits"].max(),
        }
        for name, draws in data["outside"].items()
        if draws is not None
    )


def main(jobs, table):
    """Run one module's jobs, and print its table."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--only", default="", help="run only the jobs whose names contain this")
    parser.add_argument("--n-jobs", type=int, default=-1)
    parser.add_argument("--cache", type=Path, default=Path(__file__).parents[1] / ".cache")
    parser.add_argument("--write", action="store_true", help="write to docs/data/coverage")
    options = parser.parse_args()
    if not (chosen := [job for job in jobs if options.only in job.name]):
        parser.error(f"no job's name contains {options.only!r}")
    folder = options.cache / "full"
    run(chosen, folder, False, options.n_jobs)
    frame = table({jobs[0].part: {job.name: job.load(folder) for job in jobs}})
    print(frame.to_string(index=False))
    if options.write:
        frame.to_csv(DOCS / "data" / "coverage" / f"{table.__name__}.csv", index=False)


TABLES = {outside: {"outside"}}

if __name__ == "__main__":
    main(JOBS, outside)
