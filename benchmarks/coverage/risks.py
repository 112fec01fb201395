"""One model's mean loss: regression, large samples, and the cases that are known to be hard."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LinearRegression, Ridge, SGDRegressor
from sklearn.pipeline import make_pipeline

from sklearn_cvrisk._engine.models import is_saturated
from sklearn_cvrisk.widenings import FixedFactor

from . import learners, stored, tables
from .figures import coverage_by, judged, percent
from .jobs import DRAWS, DRAWS_IF_COSTLY, Job

FIXED = replace(stored.DEFAULTS, widening=FixedFactor())


@dataclass(frozen=True)
class Scenario:
    """`model` is the scikit-learn model that a linear learner equals, for the test of its peak."""

    learner: Callable
    table: Callable
    size: int
    model: object = None
    n_draws: int = DRAWS
    set_aside: bool = False


def linear(*args, **kwargs):
    return partial(tables.linear, *args, **kwargs)


def friedman(noise):
    return partial(tables.friedman, noise, 300_000)


@cache
def weak_signal():
    table = tables.linear(100)
    return replace(table, y=table.y - 0.9 * table.X[:, :4].sum(axis=1))


def ridge(alpha, table, size, **settings):
    model = Ridge(alpha) if alpha else LinearRegression()
    return Scenario(partial(learners.ridge, alpha=alpha), table, size, model, **settings)


def best_ten_features(table):
    X = table.X - table.X.mean(axis=0)
    best = np.argsort(-np.abs(table.y @ X) / np.linalg.norm(X, axis=0))[:10]
    model = learners.ridge(replace(table, X=table.X[:, best]), alpha=0)
    return lambda new: model(new[:, best])


RANDOM_TREE = partial(learners.tree, splitter="random")
LANDMARKS = make_pipeline(Nystroem(n_components=20, random_state=0), Ridge(0.01))
large = partial(Scenario, n_draws=DRAWS_IF_COSTLY)
FAMILIES = {
    "small": {
        "least squares 30×5": ridge(0, linear(5), 30),
        "least squares 100×20": ridge(0, linear(20), 100),
        "least squares 100×50": ridge(0, linear(50), 100, set_aside=True),
        "least squares 200×5, t(5) noise": ridge(0, linear(5, "t5"), 200),
        "ridge 60×100": ridge(1, linear(100), 60),
        "best 10 of 500 features, 100 rows": Scenario(
            best_ten_features, linear(500, n_rows=10_000), 100, set_aside=True
        ),
        "diamonds 300, ridge": ridge(1, tables.diamonds, 300),
        "diamonds 300, tree": Scenario(learners.tree, tables.diamonds, 300, set_aside=True),
        "wages 500, ridge": ridge(1, tables.wages, 500),
        "careers of 100 people, ridge": ridge(1, tables.careers, 100, set_aside=True),
        "30 lecturers, ridge": ridge(1, tables.lectures, 30),
    },
    "large": {
        "ridge 10,000": ridge(1, friedman(1), 10_000, n_draws=DRAWS_IF_COSTLY),
        "random tree 10,000, little noise": large(RANDOM_TREE, friedman(0.5), 10_000),
        "random tree 8,000, log diamonds": large(
            partial(RANDOM_TREE, max_features=3), tables.log_diamonds, 8000, set_aside=True
        ),
        "random tree 10,000, classes": large(
            partial(RANDOM_TREE, max_features=2, min_samples_leaf=20),
            partial(tables.logistic, 5, n_rows=300_000),
            10_000,
        ),
        "tree of depth 4, 5,000": large(partial(learners.tree, max_depth=4), friedman(1), 5000),
        "short run of SGD, 10,000": large(
            learners.of_estimator(SGDRegressor(max_iter=5, tol=None, random_state=0)),
            linear(20, n_rows=300_000),
            10_000,
            set_aside=True,
        ),
        "20 kernel landmarks, 10,000": large(learners.of_estimator(LANDMARKS), friedman(1), 10_000),
    },
    "peak": {
        "least squares 60×100, weak signal": ridge(0, weak_signal, 60),
        "Ridge(3) 90×100, weak signal": ridge(3, weak_signal, 90),
        "least squares 108×100, weak signal": ridge(0, weak_signal, 108, n_draws=DRAWS_IF_COSTLY),
        "least squares 170×100, weak signal": ridge(0, weak_signal, 170, set_aside=True),
    },
}


def draw(scenario, rng):
    sample, new = scenario.table().split(scenario.size, rng)
    arrays, models = stored.split(sample), []

    def keeping_models(table):
        models.append(scenario.learner(table))
        return models[-1]

    arrays |= stored.cross_validate("model", keeping_models, sample, arrays)
    truths = stored.risks(scenario.learner(sample)(new.X), new.y)
    arrays |= {f"model: true {loss}": each for loss, each in truths.items()}

    # The mean risk of the fold models, each on its own tenth of the new rows.
    tenths = [new[fold :: stored.N_FOLDS] for fold in range(stored.N_FOLDS)]
    own = [stored.risks(model(rows.X), rows.y) for model, rows in zip(models, tenths, strict=False)]
    for loss in truths:
        risks = [each[loss] for each in own]
        arrays[f"fold models: true {loss}"] = np.average(
            risks, weights=np.bincount(arrays["folds"])
        )

    n_rows = len(sample.y)
    n_trained = n_rows * (1 - 1 / stored.N_FOLDS)
    arrays["model: is saturated"] = scenario.model is not None and is_saturated(
        scenario.model, None, sample.X, n_trained, n_rows
    )
    return arrays


def score(family, scenario, arrays):
    has_classes = arrays["y"].dtype.kind == "i"
    measures = ["zero_one", "brier"] if has_classes else ["squared_error", "absolute_error"]
    replay, rows = stored.Replay(arrays, measures), []
    for measure in measures:
        losses, truth = replay.losses("model", measure), replay.truth("model", measure)
        ends, fixed = stored.ends_of(losses), stored.ends_of(losses, FIXED).widened
        rows.append(
            {"family": family, "set_aside": scenario.set_aside, "measure": measure}
            | judged(ends.widened, ends.plain, truth)
            | {
                "open": ends.found.is_open,
                "fixed": truth in fixed,
                "fold_models": replay.truth("fold models", measure) in fixed,
            }
        )
    return rows


def risks(rows):
    """The last two columns are for a factor of 1.5: of the refit, and of the fold models."""
    return coverage_by(
        rows,
        ["family", "scenario", "set_aside", "measure"],
        opened=("open", percent),
        fixed_coverage=("fixed", percent),
        fold_models_coverage=("fold_models", percent),
    )


TABLES = [risks]


JOBS = [
    Job("risks", name, partial(draw, each), each.n_draws, partial(score, family, each))
    for family, scenarios in FAMILIES.items()
    for name, each in scenarios.items()
]
