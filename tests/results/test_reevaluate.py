"""Stored predictions, and more metrics, a threshold or a baseline without a fit."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    KFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sklearn_cvrisk import CVRiskEstimator, cross_val_interval, holdout_risk, out_of_fold_risk
from sklearn_cvrisk.losses import NetBenefit, Pinball

N, RNG = 200, np.random.default_rng(0)
X = RNG.standard_normal((N, 3))
AMOUNT = X.sum(axis=1) + RNG.standard_normal(N)
Y = (AMOUNT > 0.5).astype(int)
WORDS = np.array(["ok", "ill"])[Y]
THREE = np.digitize(AMOUNT, [-1, 1])
P = 1 / (1 + np.exp(0.5 - X.sum(axis=1)))
CV = KFold(4, shuffle=True, random_state=0)


def agreement(y_true, y_pred, sample_weight=None):
    return np.average(y_true == y_pred, weights=sample_weight) ** 2


SCORER = sk.make_scorer(agreement)


def fit(model=None, y=Y, *, groups=None, sample_weight=None, **settings):
    settings = {"cv": 4, "widening": "auto", "store_predictions": True} | settings
    wrapper = CVRiskEstimator(model or LogisticRegression(), **settings)
    return wrapper.fit(X, y, groups=groups, sample_weight=sample_weight).result_


def test_predictions_are_those_of_cross_val_predict():
    result = fit(y=WORDS, cv=CV, pos_label="ill")
    table = pd.DataFrame(result.predictions)
    assert list(table) == ["row", "fold", "y_true", "y_pred", "y_proba", "y_score"]

    def peer(method):
        return cross_val_predict(LogisticRegression(), X, WORDS, cv=CV, method=method)

    assert (table.y_true == WORDS).all() and (table.y_pred == peer("predict")).all()
    assert table.y_proba.values == pytest.approx(peer("predict_proba")[:, 0])
    assert table.y_score.values == pytest.approx(-peer("decision_function"))
    for fold, (_, test) in enumerate(CV.split(X)):
        assert table.row[table.fold == fold].tolist() == test.tolist()
    for column in result.predictions.values():
        column[:] = column[0]
    assert pd.DataFrame(result.predictions).equals(table)
    assert "predictions" not in result.to_dict()
    assert fit(store_predictions=False).predictions is None


def test_predictions_of_other_kinds():
    assert list(fit(Ridge(), AMOUNT).predictions) == ["row", "fold", "y_true", "y_pred"]
    assert "y_proba" not in fit(LinearSVC()).predictions
    three = fit(y=THREE).predictions
    assert np.shape(three["y_proba"]) == (N, 3) and len(pd.DataFrame(three)) == N
    given = holdout_risk(Y, P, loss="brier", pos_label=0, store_predictions=True).predictions
    assert given["y_proba"] == pytest.approx(P) and "y_score" not in given


@pytest.mark.parametrize(
    ("settings", "metrics"),
    [
        ({}, ["roc_auc", "npv", "calibration_slope", "neg_log_loss", NetBenefit(0.2), "zero_one"]),
        ({"loss": "brier", "widening": "measured"}, {"mine": "f1", "also": NetBenefit(0.3)}),
        (
            {"groups": np.arange(N) // 20, "sample_weight": 1 + P},
            {"scorer": SCORER, "a": "roc_auc"},
        ),
        (
            {"y": WORDS, "pos_label": "ill"},
            [sk.make_scorer(sk.f1_score, pos_label="ill"), "recall"],
        ),
        ({"y": THREE}, ["roc_auc_ovr", "log_loss"]),
        ({"model": Ridge(), "y": AMOUNT}, ["r2", Pinball(0.9), "neg_median_absolute_error"]),
    ],
)
def test_added_metrics_are_those_of_a_fit(settings, metrics):
    plain = pickle.loads(pickle.dumps(fit(**settings)))
    found = plain.reevaluate(metrics=metrics)
    assert found.to_dict() == fit(metrics=metrics, **settings).to_dict()
    assert not plain.metrics
    assert found.reevaluate(metrics=metrics).to_dict() == found.to_dict()


@pytest.mark.parametrize(
    ("y_pred", "loss", "metrics"),
    [
        (P, "squared_error", ["roc_auc", "log_loss"]),
        (P, "brier", ["absolute_error", "recall"]),
        (P, "one_minus_roc_auc", ["accuracy"]),
        (1.0 * (P > 0.5), "zero_one", ["roc_auc"]),
        (pd.DataFrame({"1": P, "0": 1 - P}), "zero_one", ["brier"]),
    ],
)
def test_added_metrics_of_given_predictions(y_pred, loss, metrics):
    for assess, more in ((holdout_risk, {}), (out_of_fold_risk, {"folds": np.arange(N) % 4})):
        more |= {"loss": loss, "store_predictions": True}
        found = assess(Y, y_pred, **more).reevaluate(metrics=metrics)
        assert found.to_dict() == assess(Y, y_pred, metrics=metrics, **more).to_dict()


def test_metrics_that_can_not_be_added():
    pooled = out_of_fold_risk(Y, P, loss="brier", store_predictions=True)
    for result, metrics, message in (
        (fit(store_predictions=False), ["recall"], "store_predictions=True"),
        (fit(LinearSVC()), ["brier"], "gave no predict_proba"),
        (fit(Ridge(), AMOUNT), ["recall"], "for classifiers"),
        (fit(metrics=["f1"]), {"f1": "recall"}, "Two metrics are named"),
        (fit(metrics=["f1"]), [sk.make_scorer(sk.recall_score, pos_label=0)], "one positive class"),
        (pooled, ["roc_auc"], "needs folds="),
    ):
        with pytest.raises(ValueError, match=message):
            result.reevaluate(metrics=metrics)


@pytest.mark.parametrize("pos_label", ["ill", "ok"])
def test_a_threshold_gives_what_a_threshold_classifier_does(pos_label):
    metrics = {"s": "sensitivity", "n": "npv", "k": SCORER, "b": "brier", "nb": NetBenefit(0.4)}
    settings = {"y": WORDS, "pos_label": pos_label, "metrics": metrics}
    plain = fit(**settings)
    found = plain.reevaluate(threshold=0.7).reevaluate(threshold=0.2)
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.2, pos_label=pos_label)
    expected = fit(model, **settings)
    # The half models' labels must have been made anew too.
    assert found.metrics["s"].widening.factor != plain.metrics["s"].widening.factor
    assert found.to_dict(flat=True) == pytest.approx(expected.to_dict(flat=True))
    assert found.metrics["nb"] == plain.metrics["nb"] and found.risk != plain.risk
    assert (found.context.threshold, found.context.threshold_source) == (0.2, "given")
    assert (expected.context.threshold, expected.context.threshold_source) == (0.2, "fixed")
    later = found.reevaluate(metrics=["precision"])
    columns = later.predictions
    assert ((columns["y_pred"] == pos_label) == (columns["y_proba"] >= 0.2)).all()
    assert later.metrics["precision"].value == pytest.approx(
        sk.precision_score(WORDS, columns["y_pred"], pos_label=pos_label)
    )


def test_a_threshold_on_given_probabilities():
    result = holdout_risk(Y, P.round(1), loss="squared_error", store_predictions=True)
    found = result.reevaluate(metrics=["recall"], threshold=0.3).reevaluate(metrics=["f1"])
    assert found.metrics["f1"].value == pytest.approx(sk.f1_score(Y, P.round(1) >= 0.3))
    assert found.risk == result.risk


def test_the_threshold_of_a_classifier_is_known():
    def context(model, **settings):
        return fit(model, widening=1.5, **settings).context

    fixed = FixedThresholdClassifier(LogisticRegression(), threshold=0.2)
    assert context(make_pipeline(fixed), pos_label=0).threshold == 0.8
    margin = context(FixedThresholdClassifier(LinearSVC()))
    assert (margin.threshold, margin.threshold_is_probability) == (0, False)
    tuned = TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=5)
    assert context(tuned).threshold == tuned.fit(X, Y).best_threshold_
    unknown = cross_val_interval(tuned, X, Y, cv=2).context
    assert (unknown.threshold, unknown.threshold_source) == (None, "tuned")
    assert context(None).threshold_source is None


def test_a_threshold_is_refused():
    stored = {"store_predictions": True}
    for result, message in (
        (fit(store_predictions=False), "store_predictions=True"),
        (fit(Ridge(), AMOUNT), "of numbers"),
        (holdout_risk(Y, P, loss="squared_error", **stored), "of numbers"),
        (fit(y=THREE), "3 classes"),
        (fit(LinearSVC()), "needs probabilities"),
        (holdout_risk(Y, AMOUNT, loss="one_minus_roc_auc", **stored), "needs probabilities"),
    ):
        with pytest.raises(ValueError, match=message):
            result.reevaluate(threshold=0.2)
    for threshold in (1.5, -0.1, np.nan, "0.2", True):
        with pytest.raises((TypeError, ValueError), match="between 0 and 1"):
            fit().reevaluate(threshold=threshold)


def test_a_forecast_against_last_weeks_value():
    result = fit(Ridge(), AMOUNT, cv=TimeSeriesSplit(4), interval="hac", metrics=["r2"])
    naive = pd.Series(AMOUNT, index=RNG.permutation(N)).shift(7)
    errors = (AMOUNT - naive.values)[40:] ** 2
    for form in (naive, naive.to_frame(), [None] * 7 + AMOUNT[:-7].tolist()):
        found = result.reevaluate(baseline=form)
        assert found.baseline.risk == pytest.approx(errors.mean())
    assert found.metrics["r2"].baseline == pytest.approx(
        sk.r2_score(AMOUNT[40:], naive.values[40:])
    )
    own = (AMOUNT[40:] - result.predictions["y_pred"]) ** 2
    paired = holdout_risk(own, errors, loss=np.subtract, interval="hac")
    assert tuple(found.baseline.difference.plain_interval) == pytest.approx(
        tuple(paired.risk_interval)
    )
    assert found.baseline.beaten and found.baseline.constant is None
    assert found.context.baseline_is_given and not result.context.baseline_is_given
    later = found.reevaluate(metrics=["rmse"]).metrics["rmse"]
    assert later.baseline == pytest.approx(np.sqrt(errors.mean()))
    for wrong, message in (
        (naive.shift(40), "missing .* rows 40, 41"),
        (naive[1:], "each of the 200 rows"),
        (WORDS, "must hold numbers"),
        (X, "same shape"),
        (Ridge(), "use compare"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            result.reevaluate(baseline=wrong)


def test_the_present_system_as_the_baseline():
    result = fit(y=WORDS, pos_label="ill", metrics=["recall", "brier"])
    labels = np.where(X[:, 0] > 0, "ill", "ok")
    for found in (
        result.reevaluate(baseline=labels),
        result.reevaluate(baseline=labels, threshold=0),
    ):
        assert found.baseline.risk == pytest.approx(np.mean(labels != WORDS))
        assert found.metrics["recall"].baseline == pytest.approx(sk.recall_score(Y, X[:, 0] > 0))
    for chances in (P, np.column_stack([P, 1 - P]), pd.DataFrame({"ok": 1 - P, "ill": P})):
        found = result.reevaluate(baseline=chances).reevaluate(threshold=0.2)
        assert found.metrics["brier"].baseline == pytest.approx(sk.brier_score_loss(Y, P))
        assert found.metrics["recall"].baseline == pytest.approx(sk.recall_score(Y, P >= 0.2))
    for wrong in (np.where(Y, "sick", "ok"), AMOUNT):
        with pytest.raises(ValueError, match="labels of y, or probabilities"):
            result.reevaluate(baseline=wrong)
    ranked = holdout_risk(Y, P, loss="one_minus_roc_auc", store_predictions=True)
    points = np.round(3 * X[:, 0]).astype(int)
    assert ranked.reevaluate(baseline=points).baseline.risk == pytest.approx(
        1 - sk.roc_auc_score(Y, points)
    )
    with pytest.raises(ValueError, match="labels"):
        ranked.reevaluate(baseline=points > 0)


def test_an_added_scorer_cannot_change_the_positive_class():
    with pytest.raises(ValueError, match="one positive class"):
        fit(y=WORDS).reevaluate(metrics=[sk.make_scorer(sk.f1_score, pos_label="ill")])


def test_a_function_that_was_lost_in_a_pickle_can_be_given_again():
    def miss(y_true, y_pred):
        return y_true != y_pred

    whole = fit(loss=miss, metrics={"mine": miss})
    loaded = pickle.loads(pickle.dumps(whole))
    added = {"metrics": ["recall"]}
    assert loaded.reevaluate(**added).to_dict() == whole.reevaluate(**added).to_dict()
    for ask in (
        lambda: loaded.by(Y),
        lambda: loaded.reevaluate(threshold=0.2),
        lambda: loaded.reevaluate(baseline=P),
    ):
        with pytest.raises(ValueError, match="was not pickled with this result"):
            ask()
    mended = loaded.reevaluate(metrics={"mine": miss}, threshold=0.2)
    assert mended.to_dict() == whole.reevaluate(threshold=0.2).to_dict()
