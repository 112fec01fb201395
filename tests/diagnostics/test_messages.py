"""A message names the real cause, and its advice works on the input that raised it."""

from concurrent.futures import CancelledError

import numpy as np
import pytest
import sklearn
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.neighbors import KNeighborsRegressor

from sklearn_cvrisk import (
    CVRiskEstimator,
    compare,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
)
from tests.data import classification, codes, regression
from tests.entries import at_every_entry, diagnostic, notes, wrapper

X, Y = classification()
FEATURES = regression(500)[0]
SERIES = FEATURES[:, 0] + np.convolve(regression(509, seed=1)[1], np.ones(10), "valid")


def test_sensitivity_is_recall():
    right = recall_score(Y, X[:, 0] > 0)
    result = holdout_risk(Y, (X[:, 0] > 0).astype(int), loss="zero_one", metrics=["sensitivity"])
    assert result.metrics["sensitivity"].value == pytest.approx(right)
    line = cross_val_interval(RidgeClassifier(), X, Y, scoring=["sensitivity", "recall"])
    assert line.metrics["sensitivity"].value == line.metrics["recall"].value


def test_several_labels_are_counted_per_label_and_per_row():
    y = (X[:, :3] > 0).astype(int)
    result = holdout_risk(y, (X[:, :3] > 0.3).astype(int), loss="zero_one", metrics=["accuracy"])
    text = " ".join(result.summary(details=True).split())
    assert "per label" in text and "per row" in text


def on_series(**settings):
    return CVRiskEstimator(Ridge(), **settings).fit(FEATURES, SERIES).result_


def test_following_the_advice_on_time_order_ends_the_warning():
    assert "time=" in diagnostic(on_series(), "row_order").remedy
    assert "row_order" not in codes(on_series(cv=TimeSeriesSplit()))
    for widening in (1.5, "auto"):
        model = CVRiskEstimator(Ridge(), widening=widening)
        assert "row_order" not in codes(model.fit(FEATURES, SERIES, time=np.arange(len(SERIES))))


@pytest.mark.parametrize("assess", [holdout_risk, out_of_fold_risk])
def test_given_predictions_are_not_told_to_change_cv(assess):
    result = assess(SERIES, FEATURES[:, 0], loss="squared_error")
    assert "cv" not in diagnostic(result, "row_order").remedy
    assert "row_order" not in codes(result.reevaluate(interval="hac"))


CANNOT_HALVE = {
    "time order": {"interval": "hac"},
    "two folds": {"cv": 2},
    "own splits": {"cv": list(KFold(2).split(X))},
}


@pytest.mark.parametrize("settings", CANNOT_HALVE.values(), ids=CANNOT_HALVE)
@pytest.mark.parametrize("widening", [1.5, "auto"])
def test_extra_fits_are_not_advised_where_they_would_not_be_made(settings, widening):
    a, b = (
        CVRiskEstimator(Ridge(alpha), widening=widening, **settings).fit(*regression(p=30))
        for alpha in (1, 2)
    )
    comparison = compare(a, b)
    assert {"many_features", "similar_models"} <= set(codes(comparison))
    for text in (a.result_.summary(), comparison.summary()):
        text = " ".join(text.split()).replace('widening="auto" could not', "")
        assert 'widening="auto"' not in text and "measured" not in text


def test_nor_where_the_classes_or_the_model_rule_them_out():
    wide, y = regression(p=30)
    rare = CVRiskEstimator(RidgeClassifier()).fit(wide, np.r_[2, Y[1:]])
    assert "auto" not in diagnostic(rare, "many_features").remedy
    a, b = (CVRiskEstimator(KNeighborsRegressor(k), widening="auto").fit(wide, y) for k in (70, 71))
    assert "auto" not in diagnostic(a, "many_features").remedy
    assert "auto" not in diagnostic(compare(a, b), "similar_models").remedy
    pair = (out_of_fold_risk(y, k * wide[:, 0], loss="squared_error") for k in (1, 1.01))
    assert "auto" not in diagnostic(compare(*pair), "similar_models").remedy


def test_the_halves_are_advised_where_they_work():
    def pair(widening):
        models = (CVRiskEstimator(Ridge(alpha), widening=widening) for alpha in (1, 2))
        return compare(*(model.fit(*regression(p=30)) for model in models))

    for code in ("many_features", "similar_models"):
        assert 'widening="auto"' in diagnostic(pair(1.5), code).remedy
        assert code not in codes(pair("auto"))


@pytest.mark.parametrize(("interval", "is_advised"), [("auto", 1), ("skew", 0), ("hac", 0)])
def test_the_skew_interval_is_advised_only_where_it_adds_something(interval, is_advised):
    y = X[:, 0] + 40 * (np.arange(120) == 3)
    result = out_of_fold_risk(y, 0 * y, loss="absolute_error", interval=interval, widening=1.5)
    assert ("skew" in diagnostic(result, "heavy_tail").remedy) == is_advised
    for entry in (holdout_risk, out_of_fold_risk):
        result = entry(y, 0 * y, loss="absolute_error", interval=interval)
        assert "skew" not in diagnostic(result, "heavy_tail").remedy


@pytest.mark.parametrize("n_rare", [2, 3, 6])
def test_the_number_of_folds_that_is_advised_suits_the_rare_class(n_rare):
    y = np.arange(120) < n_rare
    first = CVRiskEstimator(RidgeClassifier()).fit(X, y).result_.diagnostics[0]
    assert f"cv={n_rare}." in first.remedy
    assert first.code not in codes(CVRiskEstimator(RidgeClassifier(), cv=n_rare).fit(X, y))


def test_a_backtest_or_a_holdout_that_lacks_a_class_is_not_told_to_stratify():
    y = np.where(np.arange(120) % 40 < 20, Y, 0)
    with pytest.raises(ValueError, match="fewer and longer periods"):
        wrapper(RidgeClassifier(), X, y, "roc_auc", TimeSeriesSplit(5))
    assert wrapper(RidgeClassifier(), X, y, "roc_auc", TimeSeriesSplit(2)).risk < 0.5
    with pytest.raises(ValueError, match="Test rows of every class"):
        holdout_risk(0 * Y, X[:, 0], loss="one_minus_roc_auc", classes=[0, 1])


def both(model, y, **given):
    yield lambda: CVRiskEstimator(model, cv=3).fit(X, y, **given).result_
    yield lambda: cross_val_interval(model, X, y, cv=3, scoring="neg_mean_squared_error", **given)


def test_weights_after_a_resampler():
    pipeline = pytest.importorskip("imblearn.pipeline")
    smote = pytest.importorskip("imblearn.over_sampling").SMOTE(random_state=0)
    model, y = pipeline.make_pipeline(smote, LogisticRegression()), (X[:, 0] > 0.5).astype(int)
    for call in both(model, y, sample_weight=np.arange(1, 121)):
        with pytest.raises(ValueError, match="sample_weight") as caught:
            call()
        assert "SMOTE" in notes(caught) and "enable_metadata_routing=True" in notes(caught)
        with sklearn.config_context(enable_metadata_routing=True):
            model[-1].set_fit_request(sample_weight=False)
            assert call().context.is_weighted


def test_a_grouped_search_deep_inside_a_model():
    model = TransformedTargetRegressor(GridSearchCV(Ridge(), {"alpha": [1]}, cv=GroupKFold(2)))
    for call in both(model, X[:, 0], groups=np.arange(120) // 3):
        with pytest.raises(ValueError, match="groups") as caught:
            call()
        assert "enable_metadata_routing=True" in notes(caught)
        with sklearn.config_context(enable_metadata_routing=True):
            assert call().n_groups == 40


@at_every_entry
@pytest.mark.parametrize("answer", [0, 1])
def test_a_classifier_that_gives_one_answer(entry, answer):
    model = DummyClassifier(strategy="constant", constant=answer)
    found = diagnostic(entry(model, X, Y, "recall", StratifiedKFold(3)), "zero_variance")
    assert f"never predicts the class {1 - answer}" in found.cause
    assert "leak" not in found.message


def test_a_perfect_classifier_is_still_suspected_of_a_leak():
    assert (
        "leaked" in diagnostic(holdout_risk(Y, Y, loss="one_minus_recall"), "zero_variance").remedy
    )


@pytest.mark.parametrize("widening", [1.5, "auto"])
def test_fits_that_a_cluster_cancels_are_explained_and_leave_the_last_result(widening):
    class Lost(Ridge):
        def fit(self, X, y):
            raise CancelledError  # as dask does, with its subclass of this

    model = CVRiskEstimator(Ridge(), widening=widening).fit(X, Y)
    before = model.result_
    with pytest.raises(CancelledError) as caught:
        model.set_params(estimator=Lost()).fit(X, Y)
    assert "a worker dies" in notes(caught)
    assert model.result_ is before
