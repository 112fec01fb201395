"""The winner among ten candidates, by the code that `rank_models` and the searches share."""

from functools import partial

import numpy as np

from sklearn_cvrisk._estimation.standings import Standings

from . import learners, stored, tables
from .figures import coverage_by, percent
from .jobs import DRAWS_IF_COSTLY, Job
from .labels import injuries

# As a search has by default.
N_FOLDS = 5
SEARCHES = {
    "random trees, no signal, 100×20": (
        partial(tables.logistic, 20, signal=0),
        100,
        [partial(learners.tree, seed=seed, max_features=1, max_depth=4) for seed in range(10)],
    ),
    "sizes of tree, injuries 500": (
        injuries,
        500,
        [
            partial(learners.tree, max_depth=depth, min_samples_leaf=leaf)
            for depth in (1, 2, 4, 8, None)
            for leaf in (1, 20)
        ],
    ),
    "logistic penalties, 200×20": (
        partial(tables.logistic, 20),
        200,
        [partial(learners.logistic, C=C) for C in np.logspace(-3, 1.5, 10)],
    ),
    "ridge penalties, 100×20": (
        partial(tables.linear, 20),
        100,
        [partial(learners.ridge, alpha=alpha) for alpha in np.logspace(-2, 2.5, 10)],
    ),
}


def draw(table, size, candidates, rng):
    sample, new = table().split(size, rng)
    arrays, truths = stored.split(sample, N_FOLDS), []
    measure = "zero_one" if sample.has_classes else "squared_error"
    for number, learner in enumerate(candidates):
        arrays |= stored.cross_validate(number, learner, sample, arrays)
        truths.append(stored.risks(learner(sample)(new.X), new.y)[measure])
    return arrays | {"truths": truths, "measure": measure}


def score(arrays):
    truths, measure = arrays["truths"], arrays["measure"].item()
    replay = stored.Replay(arrays, [measure])
    losses = {number: replay.losses(number, measure) for number in range(len(truths))}
    standings = Standings(losses, dict.fromkeys(losses, stored.DEFAULTS))
    best = standings.best
    return [
        stored.judge(standings.as_chosen(best), truths[best])
        | {
            "best_is_tied": truths[list(standings.tied)].min() == truths.min(),
            "regret_is_bounded": truths[best] - truths.min() <= standings.max_regret(best),
        }
    ]


def winners(rows):
    return coverage_by(
        rows,
        ["scenario"],
        best_is_tied=("best_is_tied", percent),
        regret_is_bounded=("regret_is_bounded", percent),
    )


JOBS = [
    Job("winners", name, partial(draw, *search), DRAWS_IF_COSTLY, score)
    for name, search in SEARCHES.items()
]
TABLES = [winners]
