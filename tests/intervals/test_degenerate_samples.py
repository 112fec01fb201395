"""Uncertainty that vanishes or misleads."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import cohen_kappa_score, make_scorer, roc_auc_score
from sklearn.model_selection import (
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    StratifiedGroupKFold,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    compare,
    holdout_risk,
    out_of_fold_risk,
)
from tests.data import classification, codes
from tests.entries import at_every_entry, diagnostic, wrapper

NOISE, BALANCED = np.random.default_rng(0).standard_normal((60, 3)), np.tile([0, 1], 30)
TIMID = RidgeClassifier(alpha=1e4)


@at_every_entry
@pytest.mark.parametrize("n_sites", [10, 12])
def test_auc_with_one_site_a_fold_has_the_spread_of_the_sites(entry, n_sites):
    X, y = classification(30 * n_sites)
    sites, cv = np.arange(len(y)) % n_sites, LeaveOneGroupOut()
    each = cross_val_score(RidgeClassifier(), X, y, cv=cv, groups=sites, scoring="roc_auc")
    found = entry(RidgeClassifier(), X, y, "roc_auc", cv, sites).metrics["roc_auc"]
    assert found.value == pytest.approx(each.mean())
    # CR3 divides by k - 1 where the plain standard error divides by k.
    assert found.standard_error == pytest.approx(stats.sem(each) * (n_sites / (n_sites - 1)) ** 0.5)


@pytest.mark.parametrize("n_sites", [10, 11, 12])
def test_equally_good_models_are_seldom_told_apart_by_a_few_sites(n_sites):
    winners = 0
    for seed in range(8):
        X, y = classification(30 * n_sites, seed=seed)
        sites = np.arange(len(y)) % n_sites
        a, b = (wrapper(RidgeClassifier(), X[:, [j]], y, "roc_auc", 10, sites) for j in (0, 1))
        winners += compare(a, b, metric="roc_auc").verdict != "undecided"
    assert winners <= 1


def test_a_holdout_of_sites_has_their_spread():
    X, y = classification(300)
    found = holdout_risk(y, X[:, 0], loss="one_minus_roc_auc", groups=np.arange(300) % 10)
    left_out = [roc_auc_score(y[k], X[k, 0]) for k in np.arange(300) % 10 != np.c_[:10]]
    assert found.standard_error == pytest.approx(3 * np.std(left_out), rel=0.1)


@at_every_entry
def test_leaving_one_row_out_tips_the_class_shares(entry):
    result = entry(TIMID, NOISE, BALANCED, "accuracy", LeaveOneOut())
    assert result.risk > 0.8
    assert "StratifiedKFold" in diagnostic(result, "class_shares").remedy
    mended = entry(TIMID, NOISE, BALANCED, "accuracy", StratifiedKFold(5))
    assert 0.5 in mended.widened_interval
    assert "class_shares" not in codes(mended)


@pytest.mark.parametrize("cv", [LeaveOneOut(), KFold(60), KFold(30, shuffle=True, random_state=0)])
def test_tiny_folds_tip_a_logistic_model_too(cv):
    assert "class_shares" in codes(
        CVRiskEstimator(LogisticRegression(C=0.01), cv=cv).fit(NOISE, BALANCED)
    )


def test_a_search_that_leaves_one_row_out_is_warned_too():
    search = RiskGridSearchCV(TIMID, {"alpha": [1e4]}, cv=LeaveOneOut())
    assert "class_shares" in codes(search.fit(NOISE[:20], BALANCED[:20]).report_)


def test_leaving_out_a_subject_of_one_class_tips_the_model_and_not_the_baseline():
    subjects = np.arange(60) % 20
    result = wrapper(TIMID, NOISE, BALANCED, "accuracy", LeaveOneGroupOut(), subjects)
    assert result.baseline.risk == pytest.approx(0.5)
    assert "StratifiedGroupKFold" in diagnostic(result, "class_shares").remedy
    mended = wrapper(TIMID, NOISE, BALANCED, "accuracy", StratifiedGroupKFold(5), subjects)
    assert "class_shares" not in codes(mended)


def test_a_clear_signal_or_a_rare_class_raises_no_doubt_about_shares():
    clear = CVRiskEstimator(KNeighborsClassifier(), cv=LeaveOneOut())
    assert "class_shares" not in codes(clear.fit(*load_iris(return_X_y=True)))
    assert "class_shares" not in codes(CVRiskEstimator(TIMID).fit(NOISE, np.arange(60) < 3))


@at_every_entry
@pytest.mark.parametrize("seed", range(3))
def test_the_folds_own_aucs_are_not_taken_for_an_order_of_the_rows(entry, seed):
    X = np.random.default_rng(seed).standard_normal((500, 3))
    y = X[:, 0] + 0.1 * X[:, 1] > 0
    result = entry(RidgeClassifier(), X[:, [0, 2]], y, "roc_auc", StratifiedKFold(5))
    assert "row_order" not in codes(result)


@pytest.mark.parametrize("cv", [KFold(5), StratifiedKFold(5)], ids=["plain", "stratified"])
@pytest.mark.parametrize("loss", ["log_loss", "brier", "one_minus_average_precision"])
def test_nor_are_tied_losses_that_each_folds_model_moves_a_little(cv, loss):
    X = np.random.default_rng(0).standard_normal((1000, 2))
    stump = CVRiskEstimator(DecisionTreeClassifier(max_depth=1), loss=loss, cv=cv)
    assert "row_order" not in codes(stump.fit(X, X[:, 0] + 0.5 * X[:, 1] > 1))


def test_nor_are_tied_counts_or_a_trend_that_a_sort_would_give():
    counts, model = np.random.default_rng(0).poisson(0.3, 200), DummyRegressor()
    fitted, X = CVRiskEstimator(model, cv=KFold(5)), np.zeros((200, 1))
    assert "row_order" not in codes(fitted.fit(X, counts))
    assert "row_order" not in codes(fitted.fit(X, counts + np.arange(200) // 40))


def test_auc_still_notices_rows_that_are_related():
    rng = np.random.default_rng(0)
    y, scores = np.repeat(rng.integers(2, size=100), 5), np.repeat(rng.standard_normal(100), 5)
    folds = np.arange(500) // 100
    assert "row_order" in codes(out_of_fold_risk(y, scores, loss="one_minus_roc_auc", folds=folds))


@pytest.mark.parametrize("weights", [None, np.linspace(0.3, 7, 36)], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "score",
    ["f1_macro", "f1_weighted", "matthews_corrcoef", "balanced_accuracy", "average_precision"],
)
def test_rounding_in_a_perfect_score_is_no_variance(score, weights):
    y = y_pred = np.tile([0, 0, 0, 1, 1, 2], 6)
    if score == "average_precision":
        y, y_pred = y > 0, y + np.linspace(0, 0.5, 36)
    result = holdout_risk(
        y, y_pred, loss=f"one_minus_{score}", interval="student", sample_weight=weights
    )
    assert (result.risk, result.standard_error) == (0, 0)
    assert "zero_variance" in codes(result)
    # No error in 36 rows leaves room for a rate of 1 - 0.025 ** (1 / 36), which is 0.097.
    assert result.risk_interval.high > 0.09


def test_rounding_in_a_perfect_resampled_score_is_no_variance():
    y = np.tile([0, 0, 0, 1, 1, 2], 6)
    result = holdout_risk(y, y, loss="zero_one", metrics={"k": make_scorer(cohen_kappa_score)})
    assert result.metrics["k"].standard_error == 0
    assert result.metrics["k"].plain_interval.low < 0.95
