"""The halves against their rivals, on models whose fits differ much from one to the next."""

from functools import partial
from unittest import mock

from sklearn.ensemble import ExtraTreesRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier, ExtraTreeRegressor

from sklearn_cvrisk.widenings import Halves

from ..pages import markdown
from . import tables
from .report import cell, figures, percent
from .scenarios import UNSTABLE, friedman, large, logistic
from .studies import jobs


class WithoutLuck(Halves):
    name = "without_luck"

    def widen(self, interval, evidence):
        with mock.patch("sklearn_cvrisk.widenings._halves.luck_of_refit", return_value=0.0):
            return super().widen(interval, evidence)


# The limit on the refit's luck was chosen on other draws of these.
IN_VIEW = {
    "random tree, log diamonds 8,000, MAE": large(
        ExtraTreeRegressor(max_features=3, random_state=0),
        tables.log_diamonds,
        8000,
        "absolute_error",
    ),
    "two random trees 10,000": large(
        ExtraTreesRegressor(2, max_features=1, min_samples_leaf=3, random_state=0),
        friedman(1, 110_000),
        10_000,
    ),
    "random tree 10,000, Brier": large(
        ExtraTreeClassifier(min_samples_leaf=20, random_state=0),
        logistic(5, n_rows=110_000),
        10_000,
        "brier",
    ),
}
# These played no part in choosing the rule.
SET_ASIDE = {
    "neural network 8,000, MAE": large(
        MLPRegressor(
            hidden_layer_sizes=(32,), learning_rate_init=0.02, max_iter=15, random_state=0
        ),
        friedman(0.3, 110_000),
        8000,
        "absolute_error",
    ),
    "SGD classifier 10,000, 0-1": large(
        SGDClassifier(random_state=0), logistic(10, n_rows=110_000), 10_000
    ),
    "flights 10,000, lateness, tree, Brier": large(
        DecisionTreeClassifier(max_features="sqrt", max_depth=6, random_state=0),
        partial(tables.flights, late=True),
        10_000,
        "brier",
    ),
    "20 kernel landmarks and ridge 10,000": large(
        make_pipeline(Nystroem(n_components=20, random_state=0), Ridge(0.01)),
        friedman(1, 110_000),
        10_000,
    ),
    "ridge 10,000": large(Ridge(), friedman(1, 110_000), 10_000),
}
SHALLOW = {name: scenario for name, scenario in UNSTABLE.items() if "tree" in name}
JOBS = [
    *jobs("luck", IN_VIEW | SET_ASIDE, [1.5, WithoutLuck(), "halves"]),
    *jobs("shallow", SHALLOW, [1.5, "measured", "halves"]),
]


def by_widening(part):
    found = {name: figures(draws) for name, draws in part.items()}
    lines = [
        [
            name,
            part[name]["draw"].nunique(),
            *map(cell, table.coverage, table.relative_width),
            *map(percent, table.loc[["x1.5", "halves"]].covered_or_warned),
        ]
        for name, table in found.items()
    ]
    names = next(iter(found.values())).index
    warned = ["x1.5 covers or warns", "halves covers or warns"]
    return markdown(["Scenario", "Draws", *names, *warned], lines)


def luck(data):
    return by_widening(data["luck"])


def shallow(data):
    return by_widening(data["shallow"])


TABLES = {luck: {"luck"}, shallow: {"shallow"}}
