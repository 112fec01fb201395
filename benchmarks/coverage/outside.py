"""Simulated problems of Schulz-Kümpel et al. (arXiv 2409.18836), at our default settings."""

from dataclasses import replace
from functools import lru_cache, partial
from itertools import product

import numpy as np
from scipy.special import expit
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression, LogisticRegression

from sklearn_cvrisk._engine.models import is_saturated
from sklearn_cvrisk.intervals import Normal

from . import learners, stored, trees
from .figures import coverage_by, judged, percent
from .jobs import DRAWS_IF_COSTLY, Job
from .tables import Table

WALD = replace(stored.DEFAULTS, interval=Normal(), widening=None)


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


def ridge(problem, penalty, table):
    """glmnet penalises the mean loss, on standardised features and a standardised y."""
    scales = 1 if problem.startswith("bates") else table.X.std(axis=0)
    scaled, total = Table(table.X / scales, table.y), len(table.y) * penalty
    if table.has_classes:
        model = learners.logistic(scaled, C=1 / total)
    else:
        model = learners.ridge(scaled, alpha=total / table.y.std())
    return model if problem.startswith("bates") else lambda new: model(new / scales)


def make_learner(problem, name, n, rng):
    """Return the nearest thing to the study's learner in R."""
    has_classes = "classif" in problem
    if name == "linear" and has_classes:
        return learners.of_estimator(LogisticRegression(C=np.inf))
    if name == "linear":
        return partial(learners.ridge, alpha=0)
    if name == "ridge":
        return partial(ridge, problem, PENALTIES[problem][SIZES.index(n)])
    if name == "tree":
        return trees.pruned_tree
    return partial(trees.forest, rng=rng)


@lru_cache(maxsize=6)
def new_rows(problem):
    X, y = PROBLEMS[problem](100_000, np.random.default_rng(0))
    return Table(np.asfortranarray(X), y)  # trees read one feature at a time


def draw(problem, name, n, rng):
    sample, new = Table(*PROBLEMS[problem](n, rng)), new_rows(problem)[: 100 * n]
    learner = make_learner(problem, name, n, rng)
    arrays = stored.split(sample)
    arrays |= stored.cross_validate(name, learner, sample, arrays)
    truths = stored.risks(learner(sample)(new.X), new.y)
    arrays |= {f"{name}: true {loss}": each for loss, each in truths.items()}
    if name == "linear" and not sample.has_classes:
        n_trained = n * (1 - 1 / stored.N_FOLDS)
        arrays["linear: is saturated"] = is_saturated(
            LinearRegression(), None, sample.X, n_trained, n
        )
    return arrays


def score(problem, name, n, arrays):
    measure = "zero_one" if "classif" in problem else "squared_error"
    replay = stored.Replay(arrays, [measure])
    losses, truth = replay.losses(name, measure), replay.truth(name, measure)
    ours, wald = stored.ends_of(losses), stored.ends_of(losses, WALD).plain
    cell = {"problem": problem, "learner": name, "n": n, "truth": truth}
    return [cell | judged(ours.widened, wald, truth) | {"open": ours.found.is_open}]


def outside(rows):
    """A line for each cell. The plain interval is Wald's."""
    return coverage_by(
        rows,
        ["problem", "learner", "n"],
        opened=("open", percent),
        risk=("truth", lambda truths: float(f"{truths.mean():.4g}")),
    )


JOBS = [
    Job(
        "outside",
        " ".join(map(str, cell)),
        partial(draw, *cell),
        DRAWS_IF_COSTLY,
        partial(score, *cell),
    )
    for cell in product(PROBLEMS, LEARNERS, SIZES)
]
TABLES = [outside]
