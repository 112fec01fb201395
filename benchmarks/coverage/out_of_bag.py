"""A forest of 50 trees with cv="oob". Run `python -m benchmarks.coverage.out_of_bag`."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import is_classifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

from sklearn_cvrisk import CVRiskEstimator

from . import tables
from .jobs import Job
from .outside import main

# One feature a split keeps the fits cheap, and on large tables so do random cuts.
REGRESSOR = partial(RandomForestRegressor, 50, max_features=1)
CLASSIFIER = partial(RandomForestClassifier, 50, max_features=1)
LARGE = {"bootstrap": True, "max_features": 1, "min_samples_split": 10}
SCENARIOS = {
    "Friedman 300": (REGRESSOR, partial(tables.friedman, 1, 50_000), 300),
    "log diamonds 1,000": (REGRESSOR, tables.log_diamonds, 1000),
    "Friedman 10,000, little noise": (
        partial(ExtraTreesRegressor, 50, **LARGE),
        partial(tables.friedman, 0.3, 500_000),
        10_000,
    ),
    "logistic 300": (CLASSIFIER, partial(tables.logistic, 5), 300),
    "late flights 1,000": (CLASSIFIER, partial(tables.flights, late=True), 1000),
    "logistic 10,000": (
        partial(ExtraTreesClassifier, 50, **LARGE),
        partial(tables.logistic, 4, n_rows=500_000),
        10_000,
    ),
}


def true_values(model, X, y):
    if not is_classifier(model):
        errors = y - model.predict(X)
        return {"squared_error": np.mean(errors**2), "absolute_error": np.mean(np.abs(errors))}
    chances = model.predict_proba(X)
    return {
        "zero_one": np.mean(chances.argmax(axis=1) != y),
        "brier": metrics.brier_score_loss(y, chances[:, 1]),
    }


def draw(forest, population, n, n_draws, seed):
    warnings.simplefilter("ignore")
    table, rng, found = population(), np.random.default_rng(seed), []
    for number in range(n_draws):
        rows, rest = np.split(rng.permutation(len(table.y))[: n + max(5 * n, 10_000)], [n])
        model = forest(random_state=int(rng.integers(2**31)))
        names = ["squared_error", "absolute_error"]
        if is_classifier(model):
            names = ["zero_one", "brier"]
        wrapper = CVRiskEstimator(model, cv="oob", loss=names[0], metrics=names)
        result = wrapper.fit(table.X[rows], table.y[rows]).result_
        for name, truth in true_values(wrapper.estimator_, table.X[rest], table.y[rest]).items():
            estimate = result.metrics[name]
            found.append(
                {
                    "draw": number,
                    "measure": name,
                    "covered": truth in estimate.widened_interval,
                    "plain": truth in estimate.interval,
                    "width": estimate.widened_interval.width / estimate.interval.width,
                    "error": (estimate.value - truth) / estimate.standard_error,
                }
            )
    return found


def out_of_bag(data):
    """Coverage is in percent; the bias is the mean error, in plain standard errors."""
    return pd.DataFrame(
        {
            "scenario": name,
            "measure": measure,
            "draws": len(rows),
            "coverage": round(100 * rows["covered"].mean(), 1),
            "plain_coverage": round(100 * rows["plain"].mean(), 1),
            "relative_width": round(rows["width"].median(), 2),
            "bias": round(rows["error"].mean(), 2),
        }
        for name, draws in data["out_of_bag"].items()
        if draws is not None
        for measure, rows in draws.groupby("measure", sort=False)
    )


JOBS = [Job("out_of_bag", name, partial(draw, *s), 150, 10) for name, s in SCENARIOS.items()]
TABLES = {out_of_bag: {"out_of_bag"}}

if __name__ == "__main__":
    main(JOBS, out_of_bag)
