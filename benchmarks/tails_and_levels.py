"""Where `heavy_tail` speaks, and where one-hot levels open an interval, beside the coverage.

Run `python -m benchmarks.tails_and_levels`. It takes about three minutes on one core.
"""

import warnings
from collections import defaultdict

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold

from sklearn_cvrisk import CVRiskEstimator, out_of_fold_risk

from .coverage import tables

N_DRAWS = 400
# The thresholds of `heavy_tail` were chosen on the draws of seed 1.
SEED = 2


def tails():
    """Yield each scenario's name, its population, and the rows of a draw."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100_000, 4))
    counts = rng.poisson(np.exp(1 + 0.5 * X[:, 0] + 0.25 * X[:, 1]))
    dispersed = rng.poisson(np.exp(1 + 0.3 * X[:, 0]) * rng.gamma(2, 0.5, len(X)))
    sizes = np.exp(0.2 * X[:, 0] + 0.35 * rng.standard_normal(len(X)))
    for n in (300, 1000):
        yield "Poisson counts", tables.Table(X, counts), n
        yield "overdispersed counts", tables.Table(X, dispersed), n
        yield "wages", tables.wages(), n
    yield "lognormal sizes", tables.Table(X, sizes), 500


def with_levels(n_levels, n_features):
    rng = np.random.default_rng(0)
    level, X = rng.integers(n_levels, size=5000), rng.standard_normal((5000, n_features))
    y = rng.standard_normal(n_levels)[level] + X[:, :3].sum(axis=1) + rng.standard_normal(5000)
    return tables.Table(np.column_stack([np.eye(n_levels)[level], X]), y)


def levels():
    for n_levels, n_features in ((100, 3), (300, 3), (100, 20), (1, 100)):
        yield f"{n_levels} levels and {n_features} features", with_levels(n_levels, n_features), 100


def draws(table, n):
    """Yield a sample and the other rows, with only the columns that an encoder would make."""
    rng = np.random.default_rng(SEED)
    for _ in range(N_DRAWS):
        rows = rng.choice(len(table.y), n, replace=False)
        rest = np.ones(len(table.y), dtype=bool)
        rest[rows] = False
        X = table.X[:, table.X[rows].any(axis=0)]
        yield X[rows], table.y[rows], X[rest], table.y[rest]


def risk(model, X, y):
    return np.mean((y - X @ model.coef_ - model.intercept_) ** 2)


def of_refit(model, X, y, *rest):
    fitted = CVRiskEstimator(model).fit(X, y)
    is_covered = risk(fitted.estimator_, *rest) in fitted.widened_interval_
    is_warned = any(each.code == "heavy_tail" for each in fitted.result_.diagnostics)
    return {
        "covered": is_covered,
        "heavy_tail": is_warned,
        "covered or warned": is_covered or is_warned,
        "open": fitted.result_.widening.is_open,
    }


def of_given_predictions(X, y, *rest):
    y_pred, risks = np.empty(len(y)), []
    for train, test in KFold(5).split(X):
        model = Ridge().fit(X[train], y[train])
        y_pred[test] = model.predict(X[test])
        risks.append(risk(model, *rest))
    return {
        f"out_of_fold_risk({widening})": np.mean(risks)
        in out_of_fold_risk(y, y_pred, loss="squared_error", widening=widening).widened_interval
        for widening in ("auto", 1.5)
    }


def main():
    warnings.simplefilter("ignore")
    for model, scenarios in ((Ridge(), tails()), (LinearRegression(), levels())):
        for name, table, n in scenarios:
            outcomes = defaultdict(list)
            for draw in draws(table, n):
                found = of_refit(model, *draw)
                if name == "wages":
                    found |= of_given_predictions(*draw)
                for key, outcome in found.items():
                    outcomes[key].append(outcome)
            shares = (f"{key} {np.mean(each):.1%}" for key, each in outcomes.items())
            print(f"{name}, {n:,} rows: {', '.join(shares)}", flush=True)


if __name__ == "__main__":
    main()
