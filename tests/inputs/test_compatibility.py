"""What works in scikit-learn works here."""

import joblib
import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.svm import OneClassSVM
from sklearn.tree import DecisionTreeRegressor

from sklearn_cvrisk import (
    CVRiskEstimator,
    compare,
    coverage_study,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
)
from sklearn_cvrisk.widenings import Widened, Widening
from tests.data import classification, figures, plain_loop, regression

X, Y = classification()
FOLDS = StratifiedKFold(3)


class Untagged(BaseEstimator):
    def fit(self, X, y):
        self.model_ = LogisticRegression().fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


def optuna_search():
    optuna = pytest.importorskip("optuna")
    search = pytest.importorskip("optuna_integration").OptunaSearchCV
    grid = {"C": optuna.distributions.FloatDistribution(0.1, 1)}
    return search(LogisticRegression(), grid, n_trials=1, cv=2, random_state=0)


@pytest.mark.parametrize(
    ("build", "labels"),
    [
        (Untagged, [3, 10]),
        (Untagged, ["no", "yes"]),
        (optuna_search, [3, 10]),
        (OneClassSVM, [-1, 1]),
        (lambda: IsolationForest(n_estimators=3, random_state=0), [-1, 1]),
    ],
)
@pytest.mark.filterwarnings("ignore:OptunaSearchCV is experimental")
def test_a_model_of_classes_with_no_classifier_tag(build, labels):
    model, y, splits = build(), np.array(labels)[Y], list(FOLDS.split(X, Y))
    error = np.mean(plain_loop(model, X, y, splits) != y)
    fitted = CVRiskEstimator(model, metrics=["roc_auc"], cv=splits).fit(X, y)
    assert (fitted.result_.loss, fitted.risk_) == ("zero_one", pytest.approx(error))
    assert set(fitted.predict(X)) <= set(labels)
    named = CVRiskEstimator(model, loss="zero_one", cv=splits).fit(X, y)
    line = cross_val_interval(model, X, y, scoring=["accuracy", "roc_auc"], cv=splits)
    assert named.risk_ == line.risk == fitted.risk_

    def auc(model, X, y):
        ranks = hasattr(model, "decision_function")
        scores = model.decision_function(X) if ranks else model.predict_proba(X)[:, 1]
        return roc_auc_score(y == labels[1], scores)

    right = cross_val_score(model, X, y, cv=splits, scoring=auc).mean()
    assert fitted.metrics_["roc_auc"].value == pytest.approx(right)
    assert line.metrics["roc_auc"].value == pytest.approx(right)
    study = coverage_study(CVRiskEstimator(model, cv=2), X, y, n_samples=40, n_draws=2)
    assert study.table["metric"].tolist() == ["zero_one"]


def test_an_outlier_detectors_answers_are_not_held_against_zeros_and_ones():
    for call in (
        lambda: CVRiskEstimator(OneClassSVM()).fit(X, Y),
        lambda: CVRiskEstimator(OneClassSVM(), loss="zero_one").fit(X, Y),
        lambda: cross_val_interval(OneClassSVM(), X, Y, scoring="f1"),
    ):
        with pytest.raises(ValueError, match="-1 for an outlier"):
            call()


def test_probabilities_that_only_a_fit_brings():
    model = GridSearchCV(SGDClassifier(alpha=0.1, random_state=0), {"loss": ["log_loss"]}, cv=2)
    right = log_loss(Y, plain_loop(model, X, Y, FOLDS.split(X, Y), "predict_proba"))
    assert CVRiskEstimator(model, loss="log_loss", cv=FOLDS).fit(X, Y).risk_ == pytest.approx(right)
    line = cross_val_interval(model, X, Y, scoring="neg_log_loss", cv=FOLDS)
    assert line.risk == pytest.approx(right)


class Loose:
    def split(self, X, y=None, **kwargs):
        return KFold(3).split(X)

    def get_n_splits(self, X=None, y=None, **kwargs):
        return 3


def test_a_splitter_that_takes_any_keywords(routing):
    right = np.mean((Y - plain_loop(Ridge(), X, Y, KFold(3).split(X))) ** 2)
    assert CVRiskEstimator(Ridge(), cv=Loose()).fit(X, Y).risk_ == pytest.approx(right)
    line = cross_val_interval(Ridge(), X, Y, cv=Loose(), scoring="neg_mean_squared_error")
    assert line.risk == pytest.approx(right)
    model = CVRiskEstimator(Ridge(), cv=Loose())
    assert coverage_study(model, X, Y, n_samples=30, n_draws=2).n_failed == 0


def test_a_progress_bar_on_the_multiprocessing_backend():
    model = CVRiskEstimator(DecisionTreeRegressor(random_state=0), cv=3, widening="auto")
    right, study = figures(model.fit(X, Y)), {"n_samples": 30, "n_draws": 3}
    truth = coverage_study(model, X, Y, **study).draws["truth"]
    loud = {"n_jobs": 2, "verbose": 1}
    with joblib.parallel_config(backend="multiprocessing"):
        assert figures(clone(model).set_params(**loud).fit(X, Y)) == right
        assert np.array_equal(coverage_study(model, X, Y, **study, **loud).draws["truth"], truth)


class Survival(BaseEstimator):
    def fit(self, X, y):
        self.model_ = Ridge().fit(X, self.times(y))
        return self

    def predict(self, X):
        return self.model_.predict(X)

    @staticmethod
    def times(y):
        return y["time"] if y.dtype.names else y[:, 1]


def too_early(y_true, y_pred):
    return np.maximum(Survival.times(y_true) - y_pred, 0)


@pytest.mark.parametrize("is_structured", [False, True])
def test_predictions_that_do_not_look_like_y(is_structured):
    times = np.exp(X[:, 0])
    y = np.column_stack([Y, times])
    if is_structured:
        y = np.array(list(zip(Y, times, strict=True)), dtype=[("event", bool), ("time", float)])
    y_pred = plain_loop(Survival(), X, y, KFold(3).split(X))
    for result in (
        CVRiskEstimator(Survival(), loss=too_early, cv=KFold(3), widening="auto").fit(X, y).result_,
        holdout_risk(y, y_pred, loss=too_early),
        out_of_fold_risk(y, y_pred, loss=too_early),
    ):
        assert result.risk == pytest.approx(too_early(y, y_pred).mean())
        assert result.baseline is None
        assert "too_early" in result.summary()
        assert compare(result, result).difference == 0


class Sparing(Widening):
    def __init__(self, field="factor"):
        self.field = field

    def widen(self, interval, evidence):
        raw = interval.stretched(2, about=evidence.risk)
        return Widened(raw_interval=raw, raw_estimate=evidence.risk, **{self.field: 2.0})


@pytest.mark.parametrize(
    "field",
    ["raw_standard_error", "factor", "allowance", "fixed_model_variance", "between_fold_variance"],
)
def test_a_widening_that_fills_only_some_fields(field):
    a, b = (
        CVRiskEstimator(Ridge(alpha), widening=Sparing(field)).fit(*regression()).result_
        for alpha in (1, 50)
    )
    assert a.widened_interval.width == pytest.approx(2 * a.risk_interval.width)
    for result in (a, compare(a, b)):
        assert "Sparing" in result.summary(details=True) or "widened" in result.summary(
            details=True
        )
