"""The halves widening beside the fixed factor. Both are cheap, so large samples can be drawn."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import LeaveOneOut, RepeatedKFold, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor

from ..pages import markdown
from .choosing import ALL, PAIRS, draw_pair
from .jobs import Job
from .report import cell, figures
from .scenarios import LARGE, REAL, STANDARD, UNSTABLE, Scenario, friedman, logistic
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
    *jobs("halves_large", LARGE, BOTH),
    *jobs("halves_small", STANDARD | UNSTABLE, BOTH),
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
                    "fixed_width": fixed.relative_width,
                    "halves": halves.coverage,
                    "width": halves.relative_width,
                    "bias": fixed.bias / chosen["truth"].mean(),
                    "arm": fixed.width / 2 / chosen["truth"].mean(),
                }
            )
    return pd.DataFrame(rows)


def cells(row):
    return [cell(row.plain), cell(row.fixed), cell(row.halves, row.width)]


def families(data):
    """Return the figures of each family of scenarios."""
    small = by_scenario(data["halves_small"])
    return {
        "Standard": small[small["scenario"].isin(STANDARD)],
        "Unstable": small[small["scenario"].isin(UNSTABLE)],
        "Large": by_scenario(data["halves_large"]),
    }


def overview(data):
    groups = families(data)
    lines = [
        [
            name,
            len(rows),
            *((rows[method] >= 0.93).sum() for method in ("plain", "fixed", "halves")),
            f"{gmean(rows['width']):.2f}",
        ]
        for name, rows in (groups | {"All": pd.concat(groups.values())}).items()
    ]
    return markdown(["Scenarios", "Number", "plain", "x1.5", "halves", "Width of halves"], lines)


def halves_large(data):
    lines = [
        [row.scenario, row.draws, *cells(row), f"{row.bias:+.1%}", f"{row.arm:.1%}"]
        for row in by_scenario(data["halves_large"]).itertuples()
    ]
    return markdown(
        ["Scenario", "Draws", "plain", "x1.5", "halves", "Bias", "Half-width of x1.5"], lines
    )


def halves_small(data):
    rows = by_scenario(data["halves_small"]).itertuples()
    lines = [[row.scenario, row.draws, *cells(row)] for row in rows]
    return markdown(["Scenario", "Draws", "plain", "x1.5", "halves"], lines)


def halves_real(data):
    rows = by_scenario(data["halves_real"]).itertuples()
    lines = [[row.scenario, row.metric, *cells(row)] for row in rows]
    return markdown(["Scenario", "Metric", "plain", "x1.5", "halves"], lines)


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


def plot_overview(data):
    """Return a figure with one line for each scenario: its coverage, and what that costs."""
    from matplotlib.figure import Figure

    groups = families(data)
    figure = Figure(figsize=(9.5, 9), layout="constrained")
    grid = figure.subplots(
        len(groups),
        2,
        sharex="col",
        sharey="row",
        width_ratios=[2.2, 1],
        height_ratios=[len(groups[name]) + 1 for name in reversed(groups)],
    )
    fixed = {"label": "× 1.5", "color": "#d55e00", "marker": "x", "linestyle": ""}
    halves = {"label": "halves", "color": "#0072b2", "marker": "o", "linestyle": ""}
    for (left, right), (name, rows) in zip(grid, reversed(groups.items()), strict=True):
        lines = np.arange(len(rows))
        left.axvline(95, color="0.4", linewidth=1)
        left.plot(100 * rows["fixed"], lines, **fixed)
        left.plot(100 * rows["halves"], lines, **halves)
        right.plot(rows["fixed_width"], lines, **fixed)
        right.plot(rows["width"], lines, **halves)
        left.set_yticks(lines, rows["scenario"], fontsize=8)
        left.set_ylim(len(rows) - 0.3, -0.7)
        left.set_title(name, loc="left", fontsize=10, fontweight="bold")
        for axes in (left, right):
            axes.grid(axis="y", color="0.92")
            axes.spines[["top", "right"]].set_visible(False)
    left.set_xlabel("Coverage of a nominal 95% interval, %")
    right.set_xlabel("Width, over plain")
    right.set_xlim(left=1)
    left.legend(loc="upper left")
    return figure


TABLES = {
    overview: {"halves_small", "halves_large"},
    halves_large: {"halves_large"},
    halves_small: {"halves_small"},
    halves_real: {"halves_real"},
    halves_pairs: {"halves_pairs"},
    halves_schemes: {"halves_schemes"},
}
