"""Scores must come from the right column, and from the right call."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.datasets import load_iris
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import average_precision_score, log_loss, mean_poisson_deviance
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from sklearn_cvrisk import (
    CVRiskEstimator,
    coverage_study,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
)
from tests.data import classification

RNG = np.random.default_rng(0)
LEVEL = RNG.integers(3, size=200)
CHANCES = softmax(3 * np.eye(3)[LEVEL] + RNG.standard_normal((200, 3)), axis=1)
NAMES = ["low", "mid", "high"]
given = pytest.mark.parametrize("assess", [holdout_risk, out_of_fold_risk])
OVO = SVC(decision_function_shape="ovo")


@pytest.mark.parametrize(
    "model",
    [
        OVO,
        GridSearchCV(OVO, {"C": [1]}, cv=2),
        GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}, cv=2),
        make_pipeline(GridSearchCV(make_pipeline(OVO), {"svc__C": [1]}, cv=2)),
    ],
    ids=["bare", "search", "in the grid", "nested"],
)
def test_scores_of_pairs_are_not_read_as_scores_of_classes(model):
    with pytest.raises(ValueError, match="pairs of classes"):
        CVRiskEstimator(model, metrics=["roc_auc_ovr"], cv=2).fit(*load_iris(return_X_y=True))


def test_an_ensemble_of_such_models_has_votes_for_each_class():
    model = CVRiskEstimator(
        BaggingClassifier(OVO, 3, random_state=0), metrics=["roc_auc_ovr"], cv=2
    )
    assert model.fit(*load_iris(return_X_y=True)).metrics_["roc_auc_ovr"].value > 0.9


@given
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("spelling", ["{}", "p_{}", "P({})", "{}_proba"])
@pytest.mark.parametrize("labels", [NAMES, [7, 3, 5], [2.0, 0.0, 1.0]], ids=str)
def test_a_frames_columns_are_matched_by_name(assess, frame, spelling, labels):
    names = [spelling.format(each if isinstance(each, str) else int(each)) for each in labels]
    y_pred = frame(dict(zip(names, CHANCES.T, strict=True)))
    result = assess(np.array(labels)[LEVEL], y_pred, loss="log_loss")
    assert result.risk == pytest.approx(log_loss(LEVEL, CHANCES))


@given
@pytest.mark.parametrize(
    "y_pred", [CHANCES, pd.DataFrame(CHANCES), pd.DataFrame(CHANCES, columns=list("LMH"))]
)
def test_columns_that_seem_to_be_in_another_order(assess, y_pred):
    y = np.array(NAMES)[LEVEL]
    with pytest.raises(ValueError, match=re.escape(f"classes={NAMES}")):
        assess(y, y_pred, loss="log_loss")
    mended = assess(y, y_pred, loss="log_loss", classes=NAMES)
    assert mended.risk == pytest.approx(log_loss(LEVEL, CHANCES))


@pytest.mark.parametrize("n_classes", [2, 3, 20])
def test_columns_of_noise_are_not_refused(n_classes):
    for seed in range(20):
        noise = np.random.default_rng(seed).dirichlet(np.ones(n_classes), 100)
        result = holdout_risk(np.arange(100) % n_classes, noise, loss="brier")
        truth = np.eye(n_classes)[np.arange(100) % n_classes]
        squares = ((truth - noise) ** 2).sum(axis=1).mean()
        assert result.risk == pytest.approx(squares / (2 if n_classes == 2 else 1))


class Saturated(ClassifierMixin, BaseEstimator):
    """The first class's probability is so small that the second's rounds to 1."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        first = expit(-X[:, 0] - 60)
        return np.column_stack([first, 1 - first])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def test_the_positive_class_is_ranked_by_its_own_column():
    X, y = classification()
    chances = Saturated().predict_proba(X)
    asked = {"loss": "one_minus_average_precision", "pos_label": 0}
    for result in (
        holdout_risk(y, chances, **asked),
        holdout_risk(y, chances[:, 0], **asked),
        out_of_fold_risk(y, chances, **asked),
    ):
        assert 1 - result.risk == pytest.approx(average_precision_score(y == 0, chances[:, 0]))
    # Over several folds only the order within each counts, and -x orders the rows alike.
    plain = out_of_fold_risk(y, -X[:, 0], folds=np.arange(120) // 40, **asked)
    for result in (
        CVRiskEstimator(Saturated(), cv=KFold(3), **asked).fit(X, y).result_,
        cross_val_interval(
            Saturated(), X, y, scoring="average_precision", pos_label=0, cv=KFold(3)
        ),
    ):
        assert result.risk == pytest.approx(plain.risk)


class Rate(RegressorMixin, BaseEstimator):
    """Counts in proportion to an exposure, which is given as XGBoost takes it."""

    def fit(self, X, y, base_margin=None, init_score=None):
        self.rate_ = y.sum() / np.exp(init_score if base_margin is None else base_margin).sum()
        return self

    def predict(self, X, base_margin=None):
        return self.rate_ * np.exp(np.zeros(len(X)) if base_margin is None else base_margin)


def boosted():
    xgboost = pytest.importorskip("xgboost")
    return xgboost.XGBRegressor(objective="count:poisson", n_estimators=3, n_jobs=1)


FEATURES, MARGIN = RNG.standard_normal((120, 2)), RNG.standard_normal(120)
COUNTS = RNG.poisson(2 * np.exp(MARGIN))


def with_margin(model, name="base_margin"):
    wrapper = CVRiskEstimator(model, loss="poisson_deviance", cv=KFold(3))
    yield wrapper.fit(FEATURES, COUNTS, **{name: MARGIN}).result_
    asked = {"scoring": "neg_mean_poisson_deviance", "cv": KFold(3), "params": {name: MARGIN}}
    yield cross_val_interval(model, FEATURES, COUNTS, **asked)


@pytest.mark.parametrize("build", [Rate, boosted])
def test_an_offset_reaches_the_predictions(build):
    y_pred = np.concatenate(
        [
            build()
            .fit(FEATURES[train], COUNTS[train], base_margin=MARGIN[train])
            .predict(FEATURES[test], base_margin=MARGIN[test])
            for train, test in KFold(3).split(FEATURES)
        ]
    )
    right = pytest.approx(mean_poisson_deviance(COUNTS, y_pred), rel=1e-5)
    for result in (
        *with_margin(build()),
        *with_margin(make_pipeline(build()), f"{type(build()).__name__.lower()}__base_margin"),
    ):
        assert result.risk == right
    with sklearn.config_context(enable_metadata_routing=True):
        model = build().set_fit_request(base_margin=True)
        with pytest.raises(ValueError, match=r"set_predict_request\(base_margin=True\)"):
            next(with_margin(model))
        assert next(with_margin(model.set_predict_request(base_margin=False))).risk != right
        model.set_predict_request(base_margin=True)
        for result in (*with_margin(model), *with_margin(make_pipeline(model))):
            assert result.risk == right


def test_an_offset_that_predictions_cannot_take():
    with pytest.raises(ValueError, match=r"init_score reaches.*out_of_fold_risk"):
        next(with_margin(Rate(), "init_score"))
    with pytest.raises(ValueError, match=r"base_margin reaches.*rank_models"):
        next(with_margin(GridSearchCV(Rate(), {})))


@pytest.mark.parametrize("unit", ["D", "ns"])
def test_dates_as_labels(unit):
    y = classification()[1]
    dates = np.array(["2020-01-01", "2021-06-01"], dtype=f"datetime64[{unit}]")[y]
    for result in (
        holdout_risk(dates, dates, loss="zero_one", metrics=["recall"]),
        out_of_fold_risk(pd.Series(dates), pd.Series(dates), loss="zero_one", metrics=["recall"]),
        CVRiskEstimator(Memory(), metrics=["recall"], widening="auto").fit(dates, dates).result_,
    ):
        assert (result.risk, result.metrics["recall"].value) == (0, 1)
        assert result.summary() and result.to_dict()


class Memory(RidgeClassifier):
    """Answers with its one feature."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X


def test_every_draw_of_a_study_has_the_tables_classes():
    X, y = classification(2000)
    y[:4] = 2
    model = CVRiskEstimator(GaussianNB(), loss="brier", cv=3)
    draws = coverage_study(model, X, y, n_samples=100, n_draws=10).draws
    # With two classes Brier's score is half of the sum over the classes.
    assert np.mean(draws["estimate"] / draws["truth"]) == pytest.approx(1, abs=0.15)


@given
@pytest.mark.parametrize("column", [pd.Series, pl.Series])
def test_a_lone_column_that_is_named_after_the_other_class(assess, column):
    y, low = np.where(LEVEL == 0, "low", "other"), column(CHANCES[:, 0]).rename("low")
    with pytest.raises(ValueError, match=r"is named 'low'. Pass pos_label='low'"):
        assess(y, low, loss="log_loss")
    mended = assess(y, low, loss="log_loss", pos_label="low")
    assert mended.risk == pytest.approx(log_loss(LEVEL == 0, CHANCES[:, 0]))
