"""Searches over other libraries' models, single precision and text labels, against scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import RiskGridSearchCV
from tests.data import codes, dealt, regression

X, AMOUNT = regression(240)
Y = (AMOUNT > 0.6).astype(int)
WORDS = np.where(Y, "churn", "stay")
FOLDS = dealt(3, stratified=True)
DEPTHS = {"max_depth": [1, 3]}
QUICK = {"n_estimators": 8, "learning_rate": 0.4, "n_jobs": 1}


def lightgbm(kind="Classifier"):
    return getattr(pytest.importorskip("lightgbm"), f"LGBM{kind}")(verbose=-1, **QUICK)


def xgboost(kind="Classifier"):
    return getattr(pytest.importorskip("xgboost"), f"XGB{kind}")(**QUICK)


def check(model, grid, X, y, value_of, method="predict", folds=FOLDS, **settings):
    """Check the columns against scikit-learn's, and each risk against `value_of(y, predicted)`."""
    settings |= {"return_train_score": True}
    ours = RiskGridSearchCV(model, grid, cv=3, **settings).fit(X, y)
    stock = GridSearchCV(model, grid, cv=folds, error_score="raise", **settings).fit(X, y)
    assert list(ours.cv_results_) == list(stock.cv_results_)
    for name, column in stock.cv_results_.items():
        if "time" not in name:
            np.testing.assert_array_equal(ours.cv_results_[name], column, err_msg=name)
    report = ours.report_
    assert report.best_index == stock.best_index_
    assert set(codes(report)) <= {"clipped_probabilities"}
    for params, risk in zip(stock.cv_results_["params"], report.candidates["risk"], strict=True):
        candidate = clone(model).set_params(**params)
        predicted = cross_val_predict(candidate, X, y, cv=folds, method=method)
        assert risk == pytest.approx(value_of(y, predicted), rel=1e-5)
    return report


@pytest.mark.parametrize("build", [lightgbm, xgboost])
def test_a_boosted_classifier_with_several_scorers(build):
    settings = {"scoring": ["accuracy", "roc_auc", "neg_log_loss"], "refit": "neg_log_loss"}
    check(build(), DEPTHS, X, Y, metrics.log_loss, "predict_proba", **settings)


@pytest.mark.parametrize("build", [lightgbm, xgboost])
def test_a_boosted_regressor_with_its_own_score(build):
    def unexplained(y, predicted):
        return 1 - metrics.r2_score(y, predicted)

    check(build("Regressor"), DEPTHS, X, AMOUNT, unexplained, folds=dealt(3))


def test_certain_mistakes_in_single_precision_cost_what_they_do_in_scikit_learn():
    model = xgboost().set_params(n_estimators=1, learning_rate=200)
    chances = cross_val_predict(model, X, Y, cv=FOLDS, method="predict_proba")
    assert chances.dtype == np.float32
    assert (
        metrics.log_loss(Y, chances)
        < 0.9 * -np.log(chances[np.arange(240), Y].astype(float).clip(2e-16)).mean()
    )
    check(model, {}, X, Y, metrics.log_loss, "predict_proba", scoring="neg_log_loss")


@pytest.mark.parametrize("label", ["churn", "stay"])
@pytest.mark.parametrize("build", [lightgbm, lambda: DecisionTreeClassifier(random_state=0)])
def test_text_labels_with_either_positive_class(build, label):
    def missed(y, predicted):
        return 1 - metrics.f1_score(y, predicted, pos_label=label)

    scoring = {"auc": "roc_auc", "f1": metrics.make_scorer(metrics.f1_score, pos_label=label)}
    rows = X.astype(np.float32)
    assert (
        check(build(), DEPTHS, rows, WORDS, missed, scoring=scoring, refit="f1").pos_label == label
    )


@pytest.mark.parametrize("label", ["churn", "stay"])
def test_probabilities_of_either_text_label(label):
    def brier(y, chances):
        return np.mean(((y == "churn") - chances[:, 0]) ** 2)

    scoring = metrics.make_scorer(
        metrics.brier_score_loss,
        greater_is_better=False,
        response_method="predict_proba",
        pos_label=label,
    )
    grid, rows = {"C": [0.01, 1]}, X.astype(np.float32)
    check(LogisticRegression(), grid, rows, WORDS, brier, "predict_proba", scoring=scoring)
