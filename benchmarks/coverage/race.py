"""`compare` against the corrected t: false findings, power, coverage and fits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy import stats
from scipy.special import expit

from . import learners, stored
from .figures import percent
from .jobs import DRAWS, DRAWS_IF_COSTLY, Job
from .tables import Table

EFFECTS = ("none", "small", "large")
# The corrected t gets ten rounds of ten folds (Bouckaert and Frank 2004).
N_ROUNDS = 10
# Every model sees these three features, of which two are useless.
SHARED = (1.0, 0.0, 0.0)


@dataclass(frozen=True)
class Race:
    """Model A against three rivals, one for each of the `EFFECTS`.

    `slopes` are those of three further features. If the models are `nested`, A sees them all and
    each rival lacks one. Otherwise each rival sees one, and A sees a twin of the first.
    """

    learner: Callable
    has_classes: bool
    n_rows: int
    slopes: tuple
    nested: bool = False
    n_draws: int = DRAWS

    @property
    def columns(self):
        shared, further = [0, 1, 2], [3, 4, 5]
        if self.nested:
            rivals = [shared + [each for each in further if each != lacked] for lacked in further]
            return {"A": shared + further} | dict(zip(EFFECTS, rivals, strict=True))
        rivals = [[*shared, seen] for seen in further]
        return {"A": [*shared, 6]} | dict(zip(EFFECTS, rivals, strict=True))


TREE = partial(learners.tree, min_samples_leaf=10)
RACES = {
    "ridge 200": Race(learners.ridge, False, 200, (1, 0.75, 0.45)),
    "nested ridge 200": Race(learners.ridge, False, 200, (0, 0.25, 0.45), nested=True),
    "logistic 200": Race(learners.logistic, True, 200, (2, 1.2, 0)),
    "logistic 1,000": Race(learners.logistic, True, 1000, (2, 1.65, 1.3), n_draws=DRAWS_IF_COSTLY),
    "nested logistic 200": Race(
        learners.logistic, True, 200, (0, 1, 1.5), nested=True, n_draws=DRAWS_IF_COSTLY
    ),
    "neighbours 200": Race(learners.neighbours, True, 200, (2, 1.2, 0), n_draws=DRAWS_IF_COSTLY),
    "classification trees 200": Race(TREE, True, 200, (2, 1.2, 0), n_draws=DRAWS_IF_COSTLY),
    "regression trees 200": Race(TREE, False, 200, (1, 0.75, 0.2), n_draws=DRAWS_IF_COSTLY),
}


@cache
def population(race):
    slopes = [*SHARED, *race.slopes, 0 if race.nested else race.slopes[0]]
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500_000, len(slopes)))
    if race.has_classes:
        return Table(X, (rng.random(len(X)) < expit(X @ slopes)).astype(int))
    return Table(X, X @ slopes + rng.standard_normal(len(X)))


def stratified_folds(sample, rng):
    order = rng.permutation(len(sample.y))
    if sample.has_classes:
        order = order[np.argsort(sample.y[order], kind="stable")]
    return np.argsort(order) % stored.N_FOLDS


def draw(race, rng):
    sample, new = population(race).split(race.n_rows, rng)
    arrays = stored.split(sample)
    rounds = [stratified_folds(sample, rng) for _ in range(N_ROUNDS)]
    for name, columns in race.columns.items():
        own = Table(sample.X[:, columns], sample.y)
        arrays |= stored.cross_validate(name, race.learner, own, arrays)
        truths = stored.risks(race.learner(own)(new.X[:, columns]), new.y)
        arrays |= {f"{name}: true {loss}": each for loss, each in truths.items()}

        by_fold = []
        for folds in rounds:
            predicted = stored.predict_held_out(race.learner, own, folds)
            tests = (folds == fold for fold in range(stored.N_FOLDS))
            by_fold += [stored.risks(predicted[test], own.y[test]) for test in tests]
        arrays |= {f"{name}: {loss} by fold": [each[loss] for each in by_fold] for loss in truths}
    return arrays


def corrected_t(differences):
    """Return Nadeau and Bengio's (2003) interval, from the differences in each test fold."""
    count, test_over_training = len(differences), 1 / (stored.N_FOLDS - 1)
    variance = (1 / count + test_over_training) * differences.var(ddof=1)
    arm = stats.t.ppf(0.975, count - 1) * np.sqrt(variance)
    return differences.mean() - arm, differences.mean() + arm


def score(race, arrays):
    measures = ["zero_one", "brier"] if race.has_classes else ["squared_error"]
    replay, rows = stored.Replay(arrays, measures), []
    for measure in measures:
        own = replay.losses("A", measure)
        for rival in EFFECTS:
            truth = replay.truth("A", measure) - replay.truth(rival, measure)
            by_fold = arrays[f"A: {measure} by fold"] - arrays[f"{rival}: {measure} by fold"]
            ours = stored.ends_of(own.minus(replay.losses(rival, measure))).widened
            # Where A is meant to be no better, naming either model is a finding.
            rows += [
                {
                    "measure": measure,
                    "effect": rival,
                    "method": method,
                    "truth": truth,
                    "finds": high < 0 or (rival == "none" and low > 0),
                    "covered": low <= truth <= high,
                }
                for method, (low, high) in (
                    ("compare", ours),
                    ("corrected t", corrected_t(by_fold)),
                )
            ]
    return rows


def race(rows):
    """How often each method finds A better, and holds the refits' true difference, in percent."""
    grouped = rows.groupby(["scenario", "measure", "effect", "method"], sort=False)
    table = grouped.agg(
        draws=("draw", "nunique"),
        mean_truth=("truth", lambda truths: round(truths.mean(), 4)),
        finds=("finds", percent),
        coverage=("covered", percent),
    ).reset_index()
    fits_a_model = {"compare": stored.N_FOLDS + 2, "corrected t": N_ROUNDS * stored.N_FOLDS}
    return table.assign(fits=table["method"].map(fits_a_model))


TABLES = [race]


JOBS = [
    Job("race", name, partial(draw, each), each.n_draws, partial(score, each))
    for name, each in RACES.items()
]
