"""Learning curves: each point, the gain, and models that gain nothing.

The truth of a point is the mean risk of models trained on that many rows. So each draw also trains
the model on new rows of each size and tests it on others, and the truth is the mean over draws.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from sklearn_cvrisk import learning_curve_interval

from .jobs import DRAWS, DRAWS_IF_COSTLY, Job

GROUP_SIZE = 5


def numbers(rng, n_rows, signal=1):
    X = rng.standard_normal((n_rows, 5))
    return X, signal * X[:, :4].sum(axis=1) + rng.standard_normal(n_rows)


def classes(rng, n_rows, n_features=10, signal=1):
    X = rng.standard_normal((n_rows, n_features))
    return X, (rng.random(n_rows) < expit(signal * X[:, :4].sum(axis=1))).astype(int)


def friedman(rng, n_rows):
    return make_friedman1(n_rows, 5, noise=1, random_state=int(rng.integers(2**31)))


def grouped(rng, n_rows):
    """Adjacent rows form groups, which share half of the variance of the features and of y."""
    (X, y), (shared_X, shared_y) = numbers(rng, n_rows), numbers(rng, n_rows)
    groups = np.arange(n_rows) // GROUP_SIZE
    return X + shared_X[groups], y + shared_y[groups]


# These models leave out scikit-learn's checks of input, which take most of the time on few rows.


class Classifier(ClassifierMixin, BaseEstimator):
    classes_ = np.array([0, 1])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)

    def predict_proba(self, X):
        chance = self.chance(X)
        return np.column_stack([1 - chance, chance])


class Logistic(Classifier):
    """Newton's method, with a ridge penalty of 1 on every coefficient."""

    def fit(self, X, y):
        X, self.coef_ = np.column_stack([np.ones(len(y)), X]), np.zeros(X.shape[1] + 1)
        step = np.inf
        while np.abs(step).max() > 1e-2:
            p = expit(X @ self.coef_)
            hessian = (X.T * p * (1 - p)) @ X + np.eye(X.shape[1])
            step = np.linalg.solve(hessian, X.T @ (p - y) + self.coef_)
            self.coef_ -= step
        return self

    def chance(self, X):
        return expit(self.coef_[0] + X @ self.coef_[1:])


class Tree(Classifier):
    def fit(self, X, y):
        tree = DecisionTreeRegressor(random_state=0)
        self.tree_ = tree.fit(X.astype(np.float32), y, check_input=False).tree_
        return self

    def chance(self, X):
        return self.tree_.predict(X.astype(np.float32)).ravel()


class Neighbours(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.index_, self.y_ = KDTree(X), y
        return self

    def predict(self, X):
        return self.y_[self.index_.query(X, 5)[1]].mean(axis=1)


@dataclass(frozen=True)
class Scenario:
    model: object
    population: object
    n_rows: int
    scoring: str = "neg_mean_squared_error"
    options: dict = field(default_factory=dict)
    n_draws: int = DRAWS


LOGISTIC = LogisticRegression(solver="liblinear", random_state=0)
BOOSTING = GradientBoostingRegressor(n_estimators=15, learning_rate=0.3, random_state=0)
RANDOM_TREE = ExtraTreeRegressor(min_samples_leaf=10, random_state=0)
SCENARIOS = {
    "Ridge, squared error, 200 rows": Scenario(Ridge(), numbers, 200),
    "Logistic, AUC, 300 rows": Scenario(LOGISTIC, classes, 300, "roc_auc"),
    "Logistic, log loss, 500 rows": Scenario(Logistic(), classes, 500, "neg_log_loss"),
    "Logistic, accuracy, 200 rows, 100 features": Scenario(
        Logistic(), partial(classes, n_features=100), 200, "accuracy"
    ),
    "Tree, accuracy, 500 rows": Scenario(Tree(), classes, 500, "accuracy"),
    "Neighbours, R², 500 rows": Scenario(Neighbours(), friedman, 500, "r2"),
    "Ridge, squared error, 100 groups of 5": Scenario(
        Ridge(), grouped, 500, options={"groups": np.arange(500) // GROUP_SIZE}
    ),
    "Boosting, squared error, 1,000 rows": Scenario(
        BOOSTING, friedman, 1000, n_draws=DRAWS_IF_COSTLY
    ),
    "Random tree, squared error, 20,000 rows": Scenario(
        RANDOM_TREE, friedman, 20_000, n_draws=DRAWS_IF_COSTLY
    ),
    "Ridge, squared error, 20,000 rows, sizes 25 to 200": Scenario(
        Ridge(), numbers, 20_000, options={"train_sizes": [25, 50, 100, 200]}
    ),
    # These learn from noise, and so are no better with more of it.
    "No gain: logistic, AUC, 300 rows": Scenario(
        LOGISTIC, partial(classes, signal=0), 300, "roc_auc"
    ),
    "No gain: tree, accuracy, 300 rows": Scenario(
        Tree(), partial(classes, signal=0), 300, "accuracy"
    ),
    "No gain: neighbours, squared error, 300 rows": Scenario(
        Neighbours(), partial(numbers, signal=0), 300
    ),
}


def draw(scenario, rng):
    # A model's own seed is part of the model, and so is the same in every draw.
    model, seed = clone(scenario.model), int(rng.integers(2**31))
    X, y = scenario.population(rng, scenario.n_rows)
    curve = learning_curve_interval(
        model, X, y, scoring=scenario.scoring, random_state=seed, **scenario.options
    )

    X, y = scenario.population(rng, scenario.n_rows)
    new, scorer = scenario.population(rng, max(scenario.n_rows, 1000)), get_scorer(scenario.scoring)
    scores = [scorer(model.fit(X[:size], y[:size]), *new) for size in curve.estimates]
    figures = {f"size_{number}": each for number, each in enumerate(curve.estimates.values(), 1)}
    figures["gain"] = curve.gain
    scores.append(scores[-1] - scores[-2])
    return [
        {"figure": name, "low": found.interval.low, "high": found.interval.high, "new": score}
        for (name, found), score in zip(figures.items(), scores, strict=True)
    ]


def learning_curves(rows):
    """Return each figure's coverage, and the percent of draws that showed a gain."""
    truth = rows.groupby(["scenario", "figure"])["new"].transform("mean")
    rows = rows.assign(holds=truth.between(rows["low"], rows["high"]), shown=rows["low"] > 0)
    table = rows.pivot_table("holds", "scenario", "figure", sort=False)
    gains = rows[rows["figure"] == "gain"].groupby("scenario")
    table = (100 * table.assign(gain_shown=gains["shown"].mean())).round(1)
    return pd.concat([gains.size().rename("draws"), table], axis=1).loc[table.index].reset_index()


JOBS = [
    Job("learning_curves", name, partial(draw, scenario), scenario.n_draws)
    for name, scenario in SCENARIOS.items()
]
TABLES = [learning_curves]
