"""`result.folds` is what cross_validate returns on the same splits."""

import json
import pickle

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB

from sklearn_cvrisk import cross_val_interval
from tests.data import classification, regression

EVERYTHING = {"return_train_score": True, "return_estimator": True, "return_indices": True}
SPLITTERS = [
    KFold(4),
    ShuffleSplit(3, test_size=0.3, random_state=0),
    RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    TimeSeriesSplit(3),
]
TASKS = [
    (Ridge(), regression, None),
    (Ridge(), regression, ["neg_root_mean_squared_error", "neg_median_absolute_error"]),
    (GaussianNB(), classification, "roc_auc"),
    (GaussianNB(), classification, ["accuracy", "f1", "neg_log_loss", "average_precision"]),
    (GaussianNB(), classification, {"kappa": make_scorer(cohen_kappa_score)}),
]


@pytest.mark.parametrize("cv", SPLITTERS, ids=lambda cv: type(cv).__name__)
@pytest.mark.parametrize(("model", "data", "scoring"), TASKS)
def test_folds_equal_cross_validates(model, data, scoring, cv):
    options = {"scoring": scoring, "cv": cv, **EVERYTHING}
    expected = cross_validate(model, *data(), **options)
    folds = cross_val_interval(model, *data(), **options).folds
    assert list(folds) == list(expected)
    for key in (key for key in expected if key.startswith(("test_", "train_"))):
        assert folds[key] == pytest.approx(expected[key]), key
    for side in ("train", "test"):
        np.testing.assert_equal(folds["indices"][side], expected["indices"][side])
    for ours, theirs in zip(folds["estimator"], expected["estimator"], strict=True):
        assert ours.predict(data()[0]) == pytest.approx(theirs.predict(data()[0]))
    assert (folds["fit_time"] > 0).all() and len(folds["score_time"]) == cv.get_n_splits()


def test_a_closed_form_gives_the_same_scores_and_shares_its_time():
    result = cross_val_interval(Ridge(), *regression(), cv=KFold(5))
    assert result.route == "closed_form"
    expected = cross_validate(Ridge(), *regression(), cv=KFold(5))
    assert result.folds["test_score"] == pytest.approx(expected["test_score"])
    assert np.ptp(result.folds["fit_time"]) == 0 < result.folds["fit_time"][0]


def test_an_undefined_score_is_nan_and_single_rows_stay_out_of_json():
    result = cross_val_interval(Ridge(), *regression(20), cv=LeaveOneOut())
    assert np.isnan(result.folds["test_score"]).all()
    assert not result.to_dict()["folds"]


def test_models_stay_out_of_the_pickle_and_times_out_of_json():
    result = cross_val_interval(LogisticRegression(), *classification(), cv=3, **EVERYTHING)
    stored = pickle.dumps(result)
    assert b"coef_" not in stored
    assert result.folds.keys() - pickle.loads(stored).folds.keys() == {"estimator"}
    assert list(json.loads(json.dumps(result.to_dict()))["folds"]) == ["test_score", "train_score"]


def test_the_other_arguments_of_cross_validate():
    assert cross_val_interval(Ridge(), *regression(), pre_dispatch=2, error_score="raise").folds
    with pytest.raises(ValueError, match="would bias the estimate"):
        cross_val_interval(Ridge(), *regression(), error_score=np.nan)


@pytest.mark.parametrize(
    "model", [HistGradientBoostingClassifier(max_iter=5), LogisticRegression()]
)
def test_responses_derived_from_the_log_odds_are_the_models_own(model):
    X, y = classification()
    y = np.array(["no", "yes"])[y]
    result = cross_val_interval(model, X, y, cv=3, **EVERYTHING)
    table, folds = result.predictions, result.folds
    for fitted, rows in zip(folds["estimator"], folds["indices"]["test"], strict=True):
        np.testing.assert_array_equal(table["y_pred"][rows], fitted.predict(X[rows]))
        np.testing.assert_array_equal(table["y_proba"][rows], fitted.predict_proba(X[rows])[:, 1])
