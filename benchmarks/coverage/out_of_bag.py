"""A forest of 50 trees with cv="oob"."""

from functools import partial

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from sklearn_cvrisk import CVRiskEstimator

from . import stored, tables
from .figures import coverage_by, judged
from .jobs import DRAWS_IF_COSTLY, Job

SCENARIOS = {
    "log diamonds 500": (tables.log_diamonds, 500),
    "two classes 300×5": (partial(tables.logistic, 5), 300),
}


def draw(table, size, rng):
    sample, new = table().split(size, rng)
    kind, measures = RandomForestRegressor, ["squared_error", "absolute_error"]
    if sample.has_classes:
        kind, measures = RandomForestClassifier, ["zero_one", "brier"]
    # One feature a split keeps the fits cheap.
    forest = kind(50, max_features=1, random_state=int(rng.integers(2**31)))
    model = CVRiskEstimator(forest, cv="oob", metrics=measures).fit(sample.X, sample.y)
    predict = model.predict_proba if sample.has_classes else model.predict
    truths = stored.risks(predict(new.X), new.y)
    return [
        {"measure": name} | judged(found.interval, found.plain_interval, truths[name])
        for name, found in model.metrics_.items()
    ]


def out_of_bag(rows):
    return coverage_by(rows, ["scenario", "measure"])


JOBS = [
    Job("out_of_bag", name, partial(draw, *scenario), DRAWS_IF_COSTLY)
    for name, scenario in SCENARIOS.items()
]
TABLES = [out_of_bag]
