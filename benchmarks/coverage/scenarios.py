"""A model, a table and a sample size for each row of the coverage tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sklearn.ensemble import (
    ExtraTreesRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import (
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
    SGDClassifier,
    SGDRegressor,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

from sklearn_cvrisk import CVRiskEstimator, coverage_study

from . import tables


@dataclass(frozen=True)
class Scenario:
    model: object
    table: Callable[[], tables.Table]
    n_samples: int
    loss: str = "auto"
    metrics: tuple = ()
    n_draws: int = 400
    # Nested CV is left out where its 375 fits a draw would double a long run.
    is_slow: bool = False

    def study(self, widenings, n_draws, seed, **settings):
        table = self.table()
        return coverage_study(
            CVRiskEstimator(self.model, loss=self.loss, metrics=self.metrics, **settings),
            table.X,
            table.y,
            groups=table.groups,
            sample_weight=table.weights,
            n_samples=self.n_samples,
            n_draws=n_draws,
            widenings=widenings,
            random_state=seed,
        )


OLS = LinearRegression()
# liblinear fits these small problems in a third of the default solver's time.
LOGISTIC = LogisticRegression(solver="liblinear", intercept_scaling=10, random_state=0)
TREE = DecisionTreeClassifier(random_state=0)


def linear(*args, **kwargs):
    return partial(tables.linear, *args, **kwargs)


def logistic(*args, **kwargs):
    return partial(tables.logistic, *args, **kwargs)


def friedman(noise, n_rows):
    return partial(tables.friedman, noise, n_rows)


STANDARD = {
    "OLS 100×5": Scenario(OLS, linear(5), 100),
    "OLS 100×20": Scenario(OLS, linear(20), 100),
    "OLS 100×50": Scenario(OLS, linear(50), 100),
    "OLS 30×5": Scenario(OLS, linear(5), 30),
    "OLS 1000×20": Scenario(OLS, linear(20, n_rows=100_000), 1000),
    "OLS 200×5, t(5) noise": Scenario(OLS, linear(5, "t5"), 200),
    "OLS 200×5, lognormal noise": Scenario(OLS, linear(5, "lognormal"), 200),
    "ridge 60×100": Scenario(Ridge(), linear(100, n_rows=20_000), 60),
    "logistic 100×20, 0-1": Scenario(LOGISTIC, logistic(20), 100),
    "logistic 100×20, log loss": Scenario(LOGISTIC, logistic(20), 100, "log_loss"),
    "logistic 500×10, 0-1": Scenario(LOGISTIC, logistic(10), 500),
    "logistic 100×20, no signal": Scenario(LOGISTIC, logistic(20, signal=0), 100),
    "logistic 300×5, 3% positives": Scenario(LOGISTIC, logistic(5, offset=-5), 300),
    "1-NN 200×5": Scenario(KNeighborsClassifier(1), logistic(5, n_rows=20_000), 200),
    "tree 150×5": Scenario(TREE, logistic(5), 150),
    "diamonds 300, ridge, MSE": Scenario(Ridge(), tables.diamonds, 300),
    "diamonds 300, tree, MSE": Scenario(
        DecisionTreeRegressor(random_state=0), tables.diamonds, 300
    ),
    "CPS1988 500, ridge, MAE": Scenario(Ridge(), tables.wages, 500, "absolute_error"),
    "CPS1988 500, ridge, MSE": Scenario(Ridge(), tables.wages, 500),
    "nassCDS 500, logistic, log loss": Scenario(LOGISTIC, tables.crashes, 500, "log_loss"),
    "SVM 200×10": Scenario(SVC(), logistic(10, n_rows=20_000), 200, n_draws=150),
    "lasso 90×1000": Scenario(
        Lasso(alpha=0.3), linear(1000, n_rows=10_000), 90, n_draws=150, is_slow=True
    ),
    "four classes, logistic 200×10": Scenario(
        LogisticRegression(), partial(tables.four_classes, 10), 200, n_draws=150, is_slow=True
    ),
    "random forest 200×10": Scenario(
        RandomForestClassifier(10, random_state=0),
        logistic(10, n_rows=20_000),
        200,
        n_draws=150,
        is_slow=True,
    ),
    "gradient boosting 200×5": Scenario(
        GradientBoostingRegressor(n_estimators=20, learning_rate=0.3, max_depth=2, random_state=0),
        linear(5),
        200,
        n_draws=150,
        is_slow=True,
    ),
    "tree 5000×5": Scenario(
        DecisionTreeClassifier(max_features=2, random_state=0),
        logistic(5, n_rows=250_000),
        5000,
        n_draws=150,
        is_slow=True,
    ),
}

SHALLOW = DecisionTreeClassifier(max_depth=2, random_state=0)
# Models that change abruptly with their training rows.
UNSTABLE = {
    "depth-2 tree 300×10, weak signal, 0-1": Scenario(SHALLOW, logistic(10, signal=0.3), 300),
    "depth-2 tree 300×10, weak signal, log loss": Scenario(
        SHALLOW, logistic(10, signal=0.3), 300, "log_loss"
    ),
    "best 10 of 500 features, OLS 100": Scenario(
        make_pipeline(SelectKBest(f_regression), OLS), linear(500, n_rows=10_000), 100
    ),
    "best 10 of 500 features, classifier 100": Scenario(
        make_pipeline(SelectKBest(), RidgeClassifier()), logistic(500, n_rows=10_000), 100
    ),
}

# The models are small, so that the draws, of 13 fits each, take minutes.
BOOSTING = {"learning_rate": 0.3, "early_stopping": False, "random_state": 0}
FOREST = {"n_estimators": 5, "random_state": 0}
large = partial(Scenario, n_draws=150)
LARGE = {
    "boosting 10,000, little noise": large(
        HistGradientBoostingRegressor(max_iter=30, **BOOSTING),
        friedman(0.3, 160_000),
        10_000,
    ),
    "boosting 20,000, much noise, log loss": large(
        HistGradientBoostingClassifier(max_iter=12, max_leaf_nodes=8, max_bins=32, **BOOSTING),
        logistic(5, n_rows=320_000),
        20_000,
        "log_loss",
    ),
    "forest 10,000, little noise": large(
        RandomForestRegressor(max_features=1, **FOREST), friedman(0.3, 160_000), 10_000
    ),
    "forest 10,000, much noise, Brier": large(
        RandomForestClassifier(max_features=1, min_samples_leaf=10, **FOREST),
        logistic(5, n_rows=160_000),
        10_000,
        "brier",
    ),
    "5-NN 10,000, little noise": large(KNeighborsRegressor(), friedman(0.5, 110_000), 10_000),
    "5-NN 10,000, much noise, 0-1": large(
        KNeighborsClassifier(), logistic(4, n_rows=110_000), 10_000
    ),
    "tree 50,000, little noise": large(
        DecisionTreeRegressor(splitter="random", random_state=0), friedman(0.5, 800_000), 50_000
    ),
    "tree 20,000, much noise": large(
        DecisionTreeRegressor(max_features=1, random_state=0), friedman(5, 320_000), 20_000
    ),
    "flights 15,000, time in the air, boosting, MAE": large(
        HistGradientBoostingRegressor(max_iter=20, **BOOSTING),
        tables.flights,
        15_000,
        "absolute_error",
    ),
    "flights 15,000, lateness, forest, AUC": large(
        RandomForestClassifier(max_features=1, min_samples_leaf=10, **FOREST),
        partial(tables.flights, late=True),
        15_000,
        "one_minus_roc_auc",
    ),
    "diamonds 15,000, log price, tree, MAE": large(
        DecisionTreeRegressor(random_state=0), tables.log_diamonds, 15_000, "absolute_error"
    ),
    "flights 10,000, time in the air, extra trees, MAE": large(
        ExtraTreesRegressor(3, min_samples_leaf=3, random_state=0),
        tables.flights,
        10_000,
        "absolute_error",
    ),
    "neural network 10,000, little noise": large(
        MLPRegressor(hidden_layer_sizes=(16,), learning_rate_init=0.05, max_iter=6, random_state=0),
        friedman(0.5, 160_000),
        10_000,
    ),
    "SGD 10,000, much noise": large(
        SGDRegressor(max_iter=5, tol=None, random_state=0),
        linear(20, n_rows=160_000),
        10_000,
    ),
}

# Large too. Most of these differ much from one fit to the next.
CHANCE = {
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

REAL = {
    "nassCDS 500": Scenario(
        LOGISTIC, tables.crashes, 500, metrics=("roc_auc", "f1", "recall", "average_precision")
    ),
    "nassCDS 500, balanced class weights": Scenario(
        LogisticRegression(solver="liblinear", class_weight="balanced", random_state=0),
        tables.crashes,
        500,
        metrics=("f1", "recall", "precision", "balanced_accuracy", "matthews_corrcoef"),
    ),
    "diamonds 300": Scenario(Ridge(), tables.diamonds, 300, "rmse", ("r2",)),
    "lognormal weights, 300×5": Scenario(Ridge(), partial(tables.weighted_linear, 5), 300),
    "nassCDS 500, survey weights": Scenario(
        LOGISTIC, partial(tables.crashes, weighted=True), 500, metrics=("brier",)
    ),
    "nlswork, 100 people": Scenario(Ridge(), tables.careers, 100),
    "InstEval, 30 lecturers": Scenario(Ridge(), tables.lectures, 30),
}

WELL_BEHAVED = {
    "ridge 500×10, MSE": Scenario(Ridge(), linear(10), 500, metrics=("r2", "absolute_error")),
    "logistic 500×10, 0-1": Scenario(LOGISTIC, logistic(10), 500, metrics=("roc_auc", "f1")),
    "logistic 500×10, log loss": Scenario(LOGISTIC, logistic(10), 500, "log_loss"),
    "tree 500×5": Scenario(TREE, logistic(5), 500),
}
