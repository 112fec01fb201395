"""The largest gap between subgroups, and their ratio.

Each population is simulated. The truth is the gap of the model fitted on the sample, on 200,000
new rows. Where the subgroups are equal it is exactly 0, and the ratio 1.

On its own: python -m benchmarks.coverage.gaps [draws]
"""

import sys
import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from sklearn_cvrisk import CVRiskWarning, cross_val_interval

from ..pages import markdown
from .jobs import Job
from .report import cell

N_NEW = 200_000
MEASURES = ["selection_rate", "recall", "brier"]
# Each subgroup's shift of the first feature, given the number of subgroups.
SHIFTS = {
    "equal": np.zeros,
    "slightly unequal": partial(np.linspace, -0.15, 0.15),
    "unequal": partial(np.linspace, -0.8, 0.8),
    "one apart": lambda k: np.r_[-1.0, np.zeros(k - 1)],
}


def population(rng, n_rows, shifts):
    """The largest subgroup is four times the smallest, which is the first."""
    sizes = np.linspace(1, 4, len(shifts))
    labels = rng.choice(len(shifts), n_rows, p=sizes / sizes.sum())
    X = rng.standard_normal((n_rows, 4))
    X[:, 0] += shifts[labels]
    return X, (rng.random(n_rows) < expit(X @ [1.2, 0.8, 0.4, 0] - 0.4)).astype(int), labels


@cache
def new_rows(k, kind):
    return population(np.random.default_rng(2**20), N_NEW, SHIFTS[kind](k))


def true_figures(model, X, y, labels):
    p = expit(model.decision_function(X))
    called, count = p > 0.5, partial(np.bincount, labels)
    return {
        "selection_rate": count(called) / count(),
        "recall": count(called * y) / count(y),
        "brier": count((p - y) ** 2) / count(),
    }


def draw(k, n_rows, kind, n_draws, seed):
    rng, found = np.random.default_rng(seed), []
    warnings.simplefilter("ignore", CVRiskWarning)
    for number in range(n_draws):
        X, y, labels = population(rng, n_rows, SHIFTS[kind](k))
        model = LogisticRegression()
        result = cross_val_interval(model, X, y, scoring=MEASURES[::-1], cv=5, random_state=number)
        breakdown, row = result.by(labels), {"draw": number}
        truths = dict.fromkeys(MEASURES, np.ones(k))
        if kind != "equal":
            truths = true_figures(model.fit(X, y), *new_rows(k, kind))
        for name, figures in truths.items():
            # A subgroup without events has no recall, and is no part of that gap.
            figures = figures[[i for i, each in breakdown.items() if name in each.metrics]]
            gap, ratio = (breakdown.gap(name, ratio=r).widened_interval for r in (False, True))
            row[f"{name} gap"] = float(np.ptp(figures) in gap)
            row[f"{name} ratio"] = float(figures.min() / figures.max() in ratio)
        found.append(row)
    return found


JOBS = [
    Job("gaps", f"{k} subgroups, {n_rows} rows, {kind}", partial(draw, k, n_rows, kind), n_draws)
    for k, n_rows, n_draws in ((2, 500, 400), (5, 1000, 150), (20, 2000, 150))
    for kind in SHIFTS
    if k > 2 or kind != "one apart"
]


def gaps(data):
    rows = [
        [name, len(draws)]
        + [
            ", ".join(cell(draws[f"{m} {way}"].mean()) for way in ("gap", "ratio"))
            for m in MEASURES
        ]
        for name, draws in data["gaps"].items()
    ]
    return markdown(["Subgroups", "Draws", *(f"{m}: gap, ratio" for m in MEASURES)], rows)


TABLES = {gaps: {"gaps"}}

if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 400
    draws = {job.name: pd.DataFrame(job.draw(min(most, job.n_draws), 0)) for job in JOBS}
    print(gaps({"gaps": draws}))
