"""cv="oob": a forest's interval from one fit."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from sklearn_cvrisk import (
    CVRiskEstimator,
    CVRiskWarning,
    _cross_validation,
    compare,
    cross_val_interval,
)
from sklearn_cvrisk._data.targets import read_targets
from sklearn_cvrisk._engine.responses import predict_out_of_bag
from tests.data import classification, dealt, regression

TREES = {"n_estimators": 40, "random_state": 0}
FOREST = RandomForestRegressor(**TREES)


def test_each_row_is_corrected_for_its_lack_of_trees():
    X, y = regression(80)
    found = CVRiskEstimator(FOREST, cv="oob").fit(X, y)
    forest, expected = found.estimator_, []
    answers = np.array([tree.predict(X) for tree in forest.estimators_])
    for row, truth in enumerate(y):
        own = answers[[row not in drawn for drawn in forest.estimators_samples_], row]
        whole, first, second = ((truth - each.mean()) ** 2 for each in (own, own[::2], own[1::2]))
        expected.append(whole - ((first + second) / 2 - whole) * (1 - len(own) / 40))
    assert found.oof_losses_ == pytest.approx(expected)
    result = found.result_
    assert (result.route, result.n_fits, result.widening.allowance) == ("out_of_bag", 3, 0)
    assert result.widened_risk_interval.method == "halves"


@pytest.mark.parametrize(
    "model",
    [
        RandomForestRegressor(oob_score=True, **TREES),
        BaggingRegressor(oob_score=True, max_features=2, **TREES),
        RandomForestClassifier(oob_score=True, **TREES),
        BaggingClassifier(oob_score=True, max_features=2, **TREES),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_predictions_are_scikit_learns_own(model):
    X, y = (classification if hasattr(model, "predict_proba") else regression)(80)
    pipeline = make_pipeline(StandardScaler(copy=False), model)
    found = CVRiskEstimator(pipeline, cv="oob", store_predictions=True, widening=1.5).fit(X, y)
    fitted, table = found.estimator_[-1], found.result_.predictions
    if "y_proba" in table:
        assert table["y_proba"] == pytest.approx(fitted.oob_decision_function_[:, 1])
    else:
        assert table["y_pred"] == pytest.approx(fitted.oob_prediction_)


def test_the_result_answers_new_questions_and_pairs_with_folds():
    X, y = classification(120)
    forest = RandomForestClassifier(**TREES)
    result = pickle.loads(pickle.dumps(cross_val_interval(forest, X, y, cv="oob")))
    direct = cross_val_interval(forest, X, y, cv="oob", scoring="brier")
    assert result.reevaluate(metrics=["brier"]).metrics["brier"] == direct.metrics["brier"]
    parts = result.by(np.arange(120) % 2)
    assert (parts[0].risk + parts[1].risk) / 2 == pytest.approx(result.risk)
    assert result.reevaluate(threshold=0.5 + 1e-9).risk == pytest.approx(result.risk)
    folds = cross_val_interval(forest, X, y, cv=3)
    assert compare(result, folds).difference == pytest.approx(result.value - folds.value)
    assert "trees that had not seen it" in " ".join(result.summary(details=True).split())
    for name in ("log_loss", "roc_auc"):
        with pytest.raises(ValueError, match="cv=10"):
            result.reevaluate(metrics=[name])


PRUNED = RandomForestClassifier(60, ccp_alpha=0.2, random_state=0)
NOISE = np.random.default_rng(0).standard_normal((100, 2)), np.arange(100) % 2


@pytest.mark.filterwarnings("ignore::sklearn_cvrisk.CVRiskWarning")
@pytest.mark.parametrize(
    ("model", "data"),
    [(PRUNED, NOISE), (BaggingClassifier(LinearSVC(), random_state=0), classification(100))],
    ids=["pruned", "votes"],
)
def test_auc_needs_folds(model, data):
    with pytest.raises(ValueError, match=r"lean against its class.*cv=10"):
        cross_val_interval(model, *data, cv="oob", scoring="roc_auc")
    folds = dealt(10, stratified=True)
    expected = cross_val_score(model, *data, cv=folds, scoring="roc_auc").mean()
    result = cross_val_interval(model, *data, cv=10, scoring="roc_auc", widening=1.5)
    assert result.metrics["roc_auc"].value == pytest.approx(expected)


def test_an_error_rate_that_is_worse_than_chance_reaches_chance():
    with pytest.warns(CVRiskWarning, match="trees that lack it"):
        found = CVRiskEstimator(PRUNED, cv="oob").fit(*NOISE)
    assert found.risk_interval_.low > 0.5 > found.widened_interval_.low


@pytest.mark.parametrize(
    ("model", "options", "reason"),
    [
        (Ridge(), {}, "not one of scikit-learn's forests"),
        (ExtraTreesRegressor(), {}, "bootstrap=False"),
        (make_pipeline(SelectKBest(k=2), FOREST), {}, "SelectKBest may learn from"),
        (FOREST, {"groups": np.arange(80) // 2}, "own group"),
        (FOREST, {"time": np.arange(80)}, "later rows"),
        (FOREST, {"scoring": "neg_median_absolute_error"}, "can't be corrected"),
        (RandomForestRegressor(3, random_state=0), {}, "needs two trees"),
    ],
)
def test_anything_else_is_refused(model, options, reason):
    with pytest.raises(ValueError, match=f"{reason}.*cv=10"):
        cross_val_interval(model, *regression(80), cv="oob", **options)


def test_copied_rows_are_refused():
    X, y = (np.repeat(each, 2, axis=0) for each in regression(80))
    with pytest.raises(ValueError, match="copies"):
        cross_val_interval(FOREST, X, y, cv="oob")


def test_a_slow_forest_is_told_of_it(monkeypatch):
    small = RandomForestRegressor(2)
    assert "oob" not in cross_val_interval(small, *regression(), cv=3).summary(details=True)
    monkeypatch.setattr(_cross_validation, "_SLOW_SECONDS", 0)
    assert "oob" in cross_val_interval(small, *regression(), cv=3).summary(details=True)
    assert "oob" not in cross_val_interval(Ridge(), *regression()).summary(details=True)


@pytest.mark.skipif(
    "categorical_features" not in FOREST.get_params(), reason="scikit-learn 1.10 added it"
)
@pytest.mark.parametrize("labels", [["c", "a", None, "b"], [30, 10, 7, 20]], ids=str)
@pytest.mark.parametrize("declared", ["from_dtype", [1]], ids=str)
@pytest.mark.parametrize("kind", [RandomForestRegressor, RandomForestClassifier])
def test_a_forest_with_categorical_features(kind, declared, labels):
    rng = np.random.default_rng(0)
    codes, number = rng.integers(4, size=120), rng.standard_normal(120)
    X = pd.DataFrame({"number": number, "label": pd.Categorical([labels[at] for at in codes])})
    y = number + 2 * (codes % 2) + rng.standard_normal(120)
    forest = kind(categorical_features=declared, oob_score=True, **TREES)
    has_classes = kind is RandomForestClassifier
    y = (y > 1).astype(int) if has_classes else y
    found = CVRiskEstimator(forest, cv="oob").fit(X, y)
    if has_classes:
        expected = found.estimator_.oob_decision_function_.argmax(axis=1)
    else:
        expected = found.estimator_.oob_prediction_
    targets = read_targets(y, is_classification=has_classes)
    ours = predict_out_of_bag(found.estimator_, X, targets)[0]["predict"]
    assert found.result_.route == "out_of_bag"
    np.testing.assert_allclose(ours, expected)
