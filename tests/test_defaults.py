"""With no argument but the measure, every entry point gives the same, best interval."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, f1_score, make_scorer, recall_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    LeaveOneOut,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.semi_supervised import LabelSpreading

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
    search_report,
)
from sklearn_cvrisk.widenings import ConservativeZ, NestedCV
from tests.data import classification, regression


def test_the_wrapper_fits_its_halves_through_cross_val_predict():
    result = CVRiskEstimator(KNeighborsRegressor()).fit(*regression()).result_
    assert (result.widened_risk_interval.method, result.n_fits) == ("halves", 12)
    assert result.route == "cross_val_predict"


@pytest.mark.parametrize("groups", [None, np.arange(200) // 4])
def test_each_candidate_of_a_search_has_the_wrappers_interval(groups, routing):
    X, y = regression(200)
    order = np.argsort(y)  # unshuffled folds would be far off
    X, y, grid = X[order], y[order], {"n_neighbors": [1, 9]}
    search = RiskGridSearchCV(KNeighborsRegressor(), grid, loss="squared_error")
    table = search.fit(X, y, groups=groups).report_.candidates
    for index, count in enumerate(grid["n_neighbors"]):
        alone = CVRiskEstimator(KNeighborsRegressor(count), cv=5).fit(X, y, groups=groups)
        ends = table["low"][index], table["high"][index]
        assert ends == pytest.approx(tuple(alone.widened_interval_))


def test_a_stock_search_is_reported_on_its_own_folds_and_its_own_data():
    X, y = regression()
    stock = GridSearchCV(Ridge(), {"alpha": [1, 10]}).fit(X, y)
    report = search_report(stock, X, y)
    assert report.candidates["mean_test_score"] == pytest.approx(
        stock.cv_results_["mean_test_score"]
    )
    assert report.selected.widened_interval.method == "halves"
    with pytest.raises(ValueError, match="not the data that it was fitted on"):
        search_report(stock, X, y + X[:, 0])


def test_least_squares_on_its_peak_has_no_upper_end_at_any_entry_point():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((103, 100))
    y = X.sum(axis=1) + rng.standard_normal(103)
    search = RiskGridSearchCV(LinearRegression(), {"fit_intercept": [True]}).fit(X, y)
    assert search.report_.interval.low == -np.inf  # of R²
    for cv in (10, KFold(2)):
        assert CVRiskEstimator(LinearRegression(), cv=cv).fit(X, y).widened_interval_.high == np.inf


def test_scoring_means_the_same_everywhere():
    X, y = classification()
    scoring, cv = ["roc_auc", "neg_log_loss"], KFold(4)
    expected = cross_val_interval(GaussianNB(), X, y, scoring=scoring, cv=cv)
    chances, folds = (expected.predictions[name] for name in ("y_proba", "fold"))
    for result in (
        CVRiskEstimator(GaussianNB(), scoring=scoring, cv=cv).fit(X, y).result_,
        out_of_fold_risk(y, chances, scoring=scoring, folds=folds),
    ):
        assert result.risk == pytest.approx(expected.risk)
        assert {name: each.value for name, each in result.metrics.items()} == pytest.approx(
            {name: each.value for name, each in expected.metrics.items()}
        )
    assert holdout_risk(y, chances > 0.5, scoring="accuracy").metrics["accuracy"].value == (
        pytest.approx(accuracy_score(y, chances > 0.5))
    )
    with pytest.raises(ValueError, match="takes the place of both"):
        CVRiskEstimator(GaussianNB(), scoring="f1", metrics=["recall"]).fit(X, y)
    with pytest.raises(ValueError, match="takes the place of both"):
        holdout_risk(y, y, scoring="f1", loss="zero_one")


def test_the_label_1_is_positive_however_a_metric_is_named():
    X, y = classification()
    y, cv = y + 1, KFold(4)
    expected = recall_score(y, cross_val_predict(GaussianNB(), X, y, cv=cv))
    for result in (
        cross_val_interval(GaussianNB(), X, y, scoring="recall", cv=cv),
        CVRiskEstimator(GaussianNB(), metrics=["recall"], cv=cv).fit(X, y).result_,
        cross_val_interval(GaussianNB(), X, y, cv=cv).reevaluate(metrics=["recall"]),
    ):
        assert result.metrics["recall"].value == pytest.approx(expected)


def test_a_scorer_or_the_model_names_the_positive_class():
    X, y = classification()
    y, cv = np.array(["churn", "stay"])[y], KFold(4)
    model = FixedThresholdClassifier(GaussianNB(), threshold=0.7, pos_label="churn")
    expected = recall_score(y, cross_val_predict(model, X, y, cv=cv), pos_label="churn")
    result = cross_val_interval(model, X, y, scoring="recall", cv=cv)
    assert result.metrics["recall"].value == pytest.approx(expected)
    scorer = make_scorer(f1_score, pos_label="churn")
    assert cross_val_interval(GaussianNB(), X, y, scoring=scorer).pos_label == "churn"


def test_each_measure_has_its_own_baseline_whatever_the_order():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((400, 2)), (np.arange(400) % 10 == 0).astype(int)
    for scoring in (["f1", "accuracy", "recall"], ["accuracy", "recall", "f1"]):
        found = cross_val_interval(LogisticRegression(), X, y, scoring=scoring).metrics
        assert found["accuracy"].baseline == pytest.approx(0.9)
        assert found["f1"].baseline == pytest.approx(2 * 0.1 / 1.1)
        assert found["recall"].baseline is None
    y = rng.lognormal(size=400)
    alone = cross_val_interval(Ridge(), X, y, scoring="absolute_error").baseline.risk
    later = cross_val_interval(Ridge(), X, y).reevaluate(metrics=["absolute_error"])
    assert later.metrics["absolute_error"].baseline == pytest.approx(alone)


def test_unlabelled_rows_train_and_are_neither_tested_nor_a_class():
    X, y = classification(200)
    hidden = np.where(np.arange(200) % 2, -1, y)
    scoring = ["accuracy", "roc_auc", "neg_brier_score"]
    result = cross_val_interval(
        LabelSpreading(gamma=1), X, hidden, scoring=scoring, cv=4, return_indices=True
    )
    rows, labels = (result.predictions[name] for name in ("row", "y_pred"))
    assert rows.tolist() == list(range(0, 200, 2))
    assert all(
        np.isin(np.arange(1, 200, 2), each).all() for each in result.folds["indices"]["train"]
    )
    assert result.metrics["accuracy"].value == pytest.approx(accuracy_score(y[rows], labels))
    assert result.metrics["accuracy"].baseline == pytest.approx(0.5, abs=0.12)


def test_a_pickle_holds_no_index_labels_and_no_secret():
    X, y = regression()
    y = pd.Series(y, index=[f"person{row}@example.org" for row in range(len(y))])
    result = cross_val_interval(Ridge(), X, y)
    for each in (result, result.by(X[:, 0] > 0)[True]):
        assert b"example.org" not in pickle.dumps(each)

    class Remote(Ridge):
        def __init__(self, api_key=None):
            super().__init__()
            self.api_key = api_key

    report = RiskGridSearchCV(Remote(), {"api_key": ["hunter2"]}).fit(X, y).report_
    assert "hunter2" not in report.summary(details=True) + str(report.to_dict()) + str(
        pickle.dumps(report)
    )


def test_a_search_ranks_and_reports_by_one_class():
    X, y = classification()
    model = FixedThresholdClassifier(GaussianNB(), pos_label=0)
    with pytest.raises(ValueError, match=r"make_scorer\(recall_score, pos_label=0\)"):
        RiskGridSearchCV(model, {"threshold": [0.5, 0.8]}, scoring="recall").fit(X, y)
    with pytest.raises(ValueError, match=r"make_scorer\(f1_score, pos_label='yes'\)"):
        RiskGridSearchCV(GaussianNB(), {}, scoring="f1").fit(X, np.array(["no", "yes"])[y])


def test_with_many_classes_one_table_is_stored():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 60
    X = rng.standard_normal((60, 3))[y] + 0.3 * rng.standard_normal((600, 3))
    result = cross_val_interval(GaussianNB(), X, y, cv=3)
    assert len(pickle.dumps(result)) < 1.3 * 600 * 60 * 8
    more = ["neg_brier_score", "roc_auc_ovr"]
    direct, later = (
        cross_val_interval(GaussianNB(), X, y, cv=3, scoring=more),
        result.reevaluate(metrics=more),
    )
    for name in more:
        assert later.metrics[name].plain_interval == direct.metrics[name].plain_interval
        assert "Name it when you fit" in later.metrics[name].widening.note


def test_a_name_is_not_turned_round_by_another_scorer():
    scoring = {"sensitivity": "recall", "specificity": make_scorer(recall_score, pos_label=0)}
    with pytest.raises(ValueError, match='"recall" is about the class 1'):
        cross_val_interval(GaussianNB(), *classification(), scoring=scoring)


@pytest.mark.parametrize("widening", ["corrected_t", NestedCV(5, 2), ConservativeZ(5, 2)])
def test_asking_for_auc_changes_no_other_figure(widening):
    X, _ = classification(150)
    y = (X[:, 0] + np.random.default_rng(0).standard_normal(150) > 1.8).astype(int)
    alone, both = (
        cross_val_interval(GaussianNB(), X, y, scoring=scoring, widening=widening).metrics
        for scoring in (["accuracy"], ["roc_auc", "accuracy"])
    )
    assert alone["accuracy"] == both["accuracy"]
    assert both["roc_auc"].widening.raw_estimate == pytest.approx(both["roc_auc"].value, abs=0.1)


@pytest.mark.parametrize("scoring", [["accuracy", "balanced_accuracy"], "neg_brier_score"])
def test_a_weak_model_under_leave_one_out_may_be_as_good_as_a_constant(scoring):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((60, 2)), rng.permutation(60) % 2
    result = cross_val_interval(LogisticRegression(C=1e-3), X, y, cv=LeaveOneOut(), scoring=scoring)
    for name, found in result.metrics.items():
        chance = -0.25 if name == "neg_brier_score" else 0.5
        assert found.value < chance and chance in found.widened_interval


def test_given_clusters_are_scored_within_folds():
    folds, truth = np.arange(300) % 3, np.random.default_rng(0).integers(3, size=300)
    result = out_of_fold_risk(
        truth, (truth + folds) % 3, scoring="adjusted_rand_score", folds=folds
    )
    assert result.metrics["adjusted_rand_score"].value == pytest.approx(1)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e9])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_perfect_fit_is_judged_on_the_scale_of_y(scale, dtype):
    X = np.random.default_rng(0).standard_normal((200, 3)).astype(dtype)
    y = X @ np.array([scale, 2 * scale, 3 * scale], dtype=dtype)
    for result in (
        cross_val_interval(LinearRegression(), X, y),
        CVRiskEstimator(LinearRegression(), closed_form=False).fit(X, y).result_,
    ):
        assert [each.code for each in result.diagnostics] == ["zero_variance"]
    noisy = y + 1e-3 * scale * np.random.default_rng(1).standard_normal(200).astype(dtype)
    assert not cross_val_interval(LinearRegression(), X, noisy).diagnostics
