"""Seeded recipes for a result and a fitted model of every kind. Keep what each means.

The models are solved exactly, so that their numbers don't move with a solver's tolerance.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_cvrisk import (
    CVRiskEstimator,
    ForwardSplit,
    RiskGridSearchCV,
    RiskRandomizedSearchCV,
    SimplestTied,
    compare,
    coverage_study,
    cross_val_importance,
    cross_val_interval,
    holdout_risk,
    learning_curve_interval,
    mean_interval,
    out_of_fold_risk,
    pool_runs,
    rank_models,
    search_report,
)
from sklearn_cvrisk.intervals import HAC, Bootstrap, ClopperPearson, Normal, Skew, Student, Wilson
from sklearn_cvrisk.losses import NDCG, CostMatrix, FunctionLoss, NetBenefit, Pinball
from sklearn_cvrisk.widenings import ConservativeZ, CorrectedT, FixedFactor, Measured, NestedCV
from tests.released import custom

N = 60
_random = np.random.RandomState(0)  # NumPy promises that this stream never changes
TABLE_X = _random.standard_normal((10 * N, 3))
TABLE_Y = 10 + TABLE_X[:, 0] + TABLE_X[:, 1] + _random.standard_normal(10 * N)
X, AMOUNT = TABLE_X[:N], TABLE_Y[:N]
TWO_AMOUNTS = np.column_stack([AMOUNT, AMOUNT[::-1] + X[:, 2]])
EVENT = (AMOUNT > 10.3).astype(int)
FRAUD = np.where(EVENT, "fraud", "honest")
GRADE = np.array(["low", "mid", "high"])[np.digitize(AMOUNT, np.quantile(AMOUNT, [0.3, 0.65]))]
SEX = np.array(["f", "m"])[np.arange(N) % 2]
GROUPS = {"groups": _random.permutation(np.r_[np.arange(48) % 16, np.arange(12) % 4])}
WEIGHTS = {"sample_weight": _random.uniform(0.5, 3, N) * (np.arange(N) % 11 > 0)}

FOR_NUMBERS = [
    *("squared_error", "rmse", "absolute_error", "percentage_error", "pinball"),
    *("absolute_percentage_error", "poisson_deviance", "r2"),
]
FOR_LABELS = [
    *("zero_one", "accuracy", "balanced_accuracy", "f1_macro", "f1_weighted", "matthews_corrcoef"),
]
FOR_CLASSES = [*FOR_LABELS, "log_loss", "brier", "roc_auc_ovr"]
RATIOS = ["precision", "recall", "specificity", "f1"]
FOR_TWO_CLASSES = [*FOR_CLASSES, *RATIOS, "roc_auc", "average_precision"]

# A model, and another to compare it with.
RIDGES = Ridge(0.5), Ridge(30.0)
PIPELINES = make_pipeline(StandardScaler(), KNeighborsRegressor(4)), Ridge(2.0)
DISCRIMINANTS = LinearDiscriminantAnalysis(), GaussianNB()
BAYES = GaussianNB(), GaussianNB(var_smoothing=2.0)  # these take weights

FOLDS = KFold(5, shuffle=True, random_state=1)
ALPHAS = {"alpha": [0.1, 3.0, 10.0, 30.0, 3000.0]}


@dataclass
class Fit:
    """An estimator, what it is fitted on, and a rival if its results can be compared."""

    build: Callable
    y: np.ndarray
    params: dict = field(default_factory=dict)
    build_rival: Callable | None = None

    def fit(self, estimator):
        return estimator.fit(X, self.y, **self.params)


def wrapper(models, y, params=None, **options):
    first, second = (
        partial(CVRiskEstimator, model, **{"cv": 5, "widening": 1.5} | options) for model in models
    )
    return Fit(first, y, params or {}, second)


def search(kind, model, grid, y, params=None, **options):
    return Fit(
        partial(kind, model, grid, **{"cv": FOLDS, "widening": 1.5} | options), y, params or {}
    )


FITS = {
    "defaults": wrapper(RIDGES, AMOUNT, cv=10),
    "numbers": wrapper(PIPELINES, AMOUNT, metrics=FOR_NUMBERS, widening="measured"),
    "two_outputs": wrapper(RIDGES, TWO_AMOUNTS, metrics=["absolute_error"], interval=Normal()),
    "string_labels": wrapper(DISCRIMINANTS, FRAUD, pos_label="fraud", metrics=FOR_TWO_CLASSES),
    "three_classes": wrapper(DISCRIMINANTS, GRADE, metrics=FOR_CLASSES, widening=Measured()),
    "auc": wrapper(DISCRIMINANTS, EVENT, loss="one_minus_roc_auc", widening="measured"),
    "pinball": wrapper(
        RIDGES, AMOUNT, loss=Pinball(0.8), interval=Bootstrap(199, 3), widening=FixedFactor(1.25)
    ),
    "costs": wrapper(
        DISCRIMINANTS,
        FRAUD,
        loss=CostMatrix([[0, 1], [5, 0]], labels=["honest", "fraud"]),
        interval=Skew(),
        widening=CorrectedT(6, 0.2),
    ),
    "function": wrapper(
        RIDGES, AMOUNT, loss=custom.shortfall, metrics=[Pinball(0.1)], confidence_level=0.9
    ),
    "partial": wrapper(RIDGES, AMOUNT, loss=partial(custom.shortfall, price=3.0), widening=2),
    "function_loss": wrapper(
        DISCRIMINANTS,
        EVENT,
        loss=FunctionLoss(custom.missed_probability, response="predict_proba", bounds=(0, 1)),
        interval=Student(),
    ),
    "subclasses": wrapper(
        RIDGES,
        AMOUNT,
        loss=custom.RelativeError(1.5),
        interval=custom.Chebyshev(0.8),
        widening=custom.WorstHalf(2),
    ),
    "conservative_z": wrapper(RIDGES, AMOUNT, GROUPS, widening=ConservativeZ(3, 2, 0.2)),
    "nested_cv": wrapper(RIDGES, AMOUNT, metrics=["r2"], widening=NestedCV(3, 2), random_state=7),
    "wilson": wrapper(DISCRIMINANTS, EVENT, interval=Wilson(), refit=False),
    "clopper_pearson": wrapper(BAYES, EVENT, WEIGHTS, interval=ClopperPearson()),
    "weights": wrapper(RIDGES, AMOUNT, WEIGHTS, metrics=FOR_NUMBERS, closed_form=False),
    "weighted_classes": wrapper(BAYES, EVENT, WEIGHTS, metrics=FOR_TWO_CLASSES),
    "groups": wrapper(DISCRIMINANTS, FRAUD, GROUPS, metrics=[*FOR_LABELS, *RATIOS, "brier"]),
    "weighted_groups": wrapper(RIDGES, AMOUNT, GROUPS | WEIGHTS, widening="measured"),
    "repeats": wrapper(
        RIDGES,
        AMOUNT,
        WEIGHTS,
        cv=RepeatedKFold(n_splits=4, n_repeats=2, random_state=2),
        metrics=["r2"],
        widening="measured",
    ),
    "repeated_classes": wrapper(
        DISCRIMINANTS,
        EVENT,
        cv=RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=2),
        metrics=["roc_auc", "f1"],
    ),
    "leave_one_out": wrapper(RIDGES, AMOUNT, cv=LeaveOneOut(), metrics=["rmse"]),
    "time_order": wrapper(RIDGES, AMOUNT, cv=TimeSeriesSplit(4), interval="hac"),
    "max_lag": wrapper(RIDGES, AMOUNT, cv=TimeSeriesSplit(3, gap=2), interval=HAC(5), widening=1),
    "halves": wrapper(RIDGES, AMOUNT, WEIGHTS, widening="halves", metrics=["r2"]),
    "stored_predictions": wrapper(
        DISCRIMINANTS,
        FRAUD,
        GROUPS,
        pos_label="fraud",
        metrics=["sensitivity", "npv", "calibration_slope", NetBenefit(0.3)],
        widening="auto",
        store_predictions=True,
    ),
    "grid_with_halves": search(
        RiskGridSearchCV, Ridge(), ALPHAS, AMOUNT, scoring="explained_variance", widening="auto"
    ),
    "grid": search(RiskGridSearchCV, Ridge(), ALPHAS, AMOUNT),
    "grid_of_classes": search(
        RiskGridSearchCV,
        GaussianNB(),
        {"var_smoothing": [1e-9, 0.5, 50.0]},
        FRAUD,
        scoring={"right": "accuracy", "ranked": "roc_auc"},
        refit="ranked",
    ),
    "simplest_by_function": search(
        RiskGridSearchCV,
        Ridge(),
        ALPHAS,
        AMOUNT,
        GROUPS,
        cv=GroupKFold(4, shuffle=True, random_state=0),
        refit=SimplestTied(custom.weak_penalty),
        loss=Pinball(0.7),
        interval=Bootstrap(199, 1),
        widening=FixedFactor(1.2),
    ),
    "simplest_by_name": search(
        RiskRandomizedSearchCV,
        KNeighborsRegressor(),
        {"n_neighbors": list(range(1, 40, 3))},
        AMOUNT,
        n_iter=4,
        random_state=0,
        scoring="neg_mean_absolute_error",
        refit=SimplestTied("n_neighbors"),
        confidence_level=0.9,
    ),
}


@cache
def fitted(name, rival=False):
    recipe = FITS[name]
    return recipe.fit(recipe.build_rival() if rival else recipe.build())


def result_of(estimator):
    return estimator.result_ if hasattr(estimator, "result_") else estimator.report_


def _of_fit(name, rival=False):
    return result_of(fitted(name, rival))


def _amounts(rival):
    return 10 + X[:, 0] + (0 if rival else X[:, 1])


def _chances(rival):
    return 1 / (1 + np.exp(10.3 - _amounts(rival)))


# Each gives a RiskResult, and with rival=True that of another model on the same rows.
RISKS = {name: partial(_of_fit, name) for name, fit in FITS.items() if fit.build_rival} | {
    "holdout": lambda rival=False: holdout_risk(
        AMOUNT, _amounts(rival), loss=Pinball(0.3), metrics=["r2"], **GROUPS, **WEIGHTS
    ),
    "holdout_of_labels": lambda rival=False: holdout_risk(
        FRAUD,
        np.where(_chances(rival) > 0.5, "fraud", "honest"),
        loss="zero_one",
        metrics=RATIOS,
        pos_label="fraud",
    ),
    "holdout_without_errors": lambda rival=False: holdout_risk(
        EVENT, EVENT[::-1] if rival else EVENT, loss="zero_one", metrics=["f1_macro"]
    ),
    "out_of_fold": lambda rival=False: out_of_fold_risk(
        EVENT, _chances(rival), loss="log_loss", metrics=["roc_auc"], folds=np.arange(N) % 4
    ),
    "out_of_unknown_folds": lambda rival=False: out_of_fold_risk(
        AMOUNT, _amounts(rival), loss="rmse", widening=1.3, interval="bootstrap"
    ),
    "scorers": lambda rival=False: cross_val_interval(
        RIDGES[rival],
        X,
        AMOUNT,
        scoring={"own": make_scorer(custom.typical_miss, greater_is_better=False), "r2": "r2"},
        cv=4,
    ),
    "backtest": lambda rival=False: cross_val_interval(
        RIDGES[rival], X, AMOUNT, scoring="neg_mean_absolute_error", cv=TimeSeriesSplit(4)
    ).reevaluate(baseline=np.roll(AMOUNT, 1)),
    "panel": lambda rival=False: cross_val_interval(
        RIDGES[rival], X, AMOUNT, cv=4, time=np.arange(N) % 20, return_train_score=True
    ),
    "threshold": lambda rival=False: _of_fit("stored_predictions", rival).reevaluate(threshold=0.3),
    "measured_then_fixed": lambda rival=False: _of_fit("weighted_groups", rival).reevaluate(
        widening=1.75, confidence_level=0.8
    ),
    "nested_then_fixed": lambda rival=False: _of_fit("nested_cv", rival).reevaluate(widening=1.2),
}

# The widenings whose extra fits a result holds.
PLANNED = {
    "numbers": "measured",
    "halves": "halves",
    "stored_predictions": "auto",
    "three_classes": "measured",
    "auc": Measured(),
    "costs": CorrectedT(6, 0.2),
    "subclasses": custom.WorstHalf(2),
    "conservative_z": ConservativeZ(3, 2, 0.2),
    "nested_cv": NestedCV(3, 2),
    "repeats": "measured",
    "measured_then_fixed": "measured",
    "nested_then_fixed": NestedCV(3, 2),
}


def _compared(name, **options):
    return compare(RISKS[name](), RISKS[name](rival=True), **options)


RESULTS = {
    **RISKS,
    **{name: partial(_of_fit, name) for name in FITS},
    "comparison": partial(_compared, "weighted_groups", margin=0.1),
    "comparison_of_a_score": partial(_compared, "string_labels", metric="recall"),
    "comparison_in_time": partial(_compared, "max_lag"),
    "comparison_of_holdouts": partial(_compared, "holdout_of_labels"),
    "unpaired": lambda: compare(
        *(cross_val_interval(Ridge(), TABLE_X[k::10], TABLE_Y[k::10], cv=4) for k in (0, 1)),
        paired=False,
        names=("new", "old"),
    ),
    "ranking": lambda: rank_models({"one": RISKS["scorers"](), 2: RISKS["scorers"](rival=True)}),
    "breakdown": lambda: _of_fit("stored_predictions").by(SEX),
    "search_report": lambda: search_report(
        GridSearchCV(Ridge(), ALPHAS, cv=FOLDS).fit(X, AMOUNT), X, AMOUNT, interval=Skew()
    ),
    "study": lambda: coverage_study(
        CVRiskEstimator(Ridge(), cv=4, loss=Pinball(0.6), metrics=["r2"]),
        TABLE_X,
        TABLE_Y,
        n_samples=40,
        n_draws=4,
        widenings=[1.25, "measured"],
    ),
    "importance": lambda: cross_val_importance(Ridge(), X, AMOUNT, cv=4, n_repeats=2),
    "importance_by_refits": lambda: cross_val_importance(
        Ridge(), X, AMOUNT, features={"pair": [0, 1]}, method="refit", cv=4, n_repeats=1
    ),
    "out_of_bag": lambda: cross_val_interval(
        ExtraTreesRegressor(50, bootstrap=True, random_state=0), X, AMOUNT, cv="oob"
    ),
    "learning_curve": lambda: learning_curve_interval(
        Ridge(), X, AMOUNT, scoring="neg_mean_absolute_error", train_sizes=(0.5, 1), cv=4
    ),
    "marks": lambda: mean_interval(EVENT == 1, name="passed"),
    "pooled_runs": lambda: pool_runs(
        [holdout_risk(AMOUNT, _amounts(rival), scoring="r2") for rival in (False, True)]
    ),
    "queries": lambda: holdout_risk(EVENT, _amounts(True), scoring=[NDCG(3)], **GROUPS),
    "horizon": lambda: cross_val_interval(
        Ridge(),
        X,
        AMOUNT,
        scoring=["r2", "bias"],
        cv=ForwardSplit(3, test_size=2, gap=1),
        time=np.datetime64("2020-01") + np.arange(N) % 20,
    ),
    "gap": lambda: _of_fit("stored_predictions").by(SEX).gap(),
    "estimate": lambda: _of_fit("numbers").metrics["r2"],
    "interval": lambda: _of_fit("defaults").interval,
}
