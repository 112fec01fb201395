"""The halves beside the fixed factor: other metrics, differences and splits."""

from dataclasses import replace
from functools import partial

import pandas as pd
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import LeaveOneOut, RepeatedKFold, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor

from ..pages import markdown
from .choosing import ALL, PAIRS, draw_pair
from .jobs import Job
from .report import cell, figures
from .scenarios import REAL, STANDARD, Scenario, friedman, logistic
from .studies import jobs

BOTH = [1.5, "halves"]
SCHEMES = {
    "3-fold": 3,
    "5-fold": 5,
    "10-fold × 3": RepeatedKFold(n_splits=10, n_repeats=3, random_state=0),
    "leave-one-out": LeaveOneOut(),
    "10 random splits": ShuffleSplit(10, test_size=0.2, random_state=0),
}
FOR_SCHEMES = {
    "OLS 100×20": STANDARD["OLS 100×20"],
    "diamonds 300, ridge, MSE": STANDARD["diamonds 300, ridge, MSE"],
    "ridge classifier 200×10": Scenario(RidgeClassifier(), logistic(10), 200),
    "1-NN 200×5": Scenario(KNeighborsClassifier(1), logistic(5, n_rows=10_000), 200),
}
# About six positive rows a sample, so that a half has three.
RARE = {
    "logistic 200×5, 3% positives": Scenario(
        LogisticRegression(solver="liblinear", class_weight="balanced", random_state=0),
        logistic(5, offset=-5, n_rows=20_000),
        200,
        metrics=("log_loss", "roc_auc", "recall"),
    )
}


RANDOM_TREE = partial(DecisionTreeRegressor, splitter="random")
LARGE_PAIRS = {
    "large: two random trees, 10,000": (
        150,
        friedman(0.5, 160_000),
        10_000,
        (RANDOM_TREE(min_samples_leaf=2, random_state=0), ALL),
        (RANDOM_TREE(min_samples_leaf=3, random_state=1), ALL),
    ),
    "large: two depths of tree, 10,000": (
        150,
        friedman(1, 160_000),
        10_000,
        (DecisionTreeRegressor(max_depth=3, random_state=0), ALL),
        (DecisionTreeRegressor(max_depth=4, random_state=0), ALL),
    ),
}


JOBS = [
    *jobs("halves_real", REAL | RARE, BOTH),
    *(
        Job("halves_pairs", name, partial(draw_pair, "halves", *case), 400)
        for name, case in PAIRS.items()
    ),
    *(
        Job("halves_pairs", name, partial(draw_pair, "halves", *case), n_draws)
        for name, (n_draws, *case) in LARGE_PAIRS.items()
    ),
    *(
        replace(job, n_draws=150)
        for name, cv in SCHEMES.items()
        for job in jobs("halves_schemes", FOR_SCHEMES, BOTH, f" | {name}", cv=cv)
    ),
]


def by_scenario(part):
    """Return a frame of figures, with one row for each scenario and metric."""
    rows = []
    for name, draws in part.items():
        for metric, table in figures(draws).groupby("metric", sort=False):
            fixed, halves = table.loc["x1.5"], table.loc["halves"]
            chosen = draws[(draws["metric"] == metric) & (draws["widening"] == "x1.5")]
            rows.append(
                {
                    "scenario": name,
                    "metric": metric,
                    "draws": len(chosen),
                    "plain": fixed.plain_coverage,
                    "fixed": fixed.coverage,
                    "halves": halves.coverage,
                    "width": halves.relative_width,
                }
            )
    return pd.DataFrame(rows)


def cells(row):
    return [cell(row.plain), cell(row.fixed), cell(row.halves, row.width)]


def halves_real(data):
    rows = by_scenario(data["halves_real"]).itertuples()
    lines = [[row.scenario, row.metric, row.draws, *cells(row)] for row in rows]
    return markdown(["Scenario", "Metric", "Draws", "plain", "x1.5", "halves"], lines)


def halves_pairs(data):
    lines = [
        [
            name,
            len(d),
            cell(d["plain"].mean()),
            cell(d["covered"].mean()),
            cell(d["widened"].mean(), d["width"].median()),
        ]
        for name, d in data["halves_pairs"].items()
    ]
    return markdown(["Models", "Draws", "plain", "x1.5", "halves"], lines)


def halves_schemes(data):
    table = {}
    for row in by_scenario(data["halves_schemes"]).itertuples():
        scenario, _ = row.scenario.split(" | ")
        table.setdefault(scenario, []).append(cell(row.halves, row.width))
    return markdown(["Scenario", *SCHEMES], [[name, *row] for name, row in table.items()])


TABLES = {
    halves_real: {"halves_real"},
    halves_pairs: {"halves_pairs"},
    halves_schemes: {"halves_schemes"},
}
