"""Leaving sites out goes on when one of them has a single class."""

import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from sklearn_cvrisk import (
    RiskGridSearchCV,
    compare,
    cross_val_importance,
    cross_val_interval,
    out_of_fold_risk,
    search_report,
)
from tests.data import NeverFittedClassifier, classification

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SITES = np.array(["Bern", "Cork", "Lyon", "Oslo", "Pisa", "Riga"])[np.arange(240) % 6]
X, _Y = classification(240)
Y = np.where(SITES == "Cork", 0, _Y)
BY_SITE = {"cv": LeaveOneGroupOut(), "groups": SITES}
PARTIAL = make_scorer(roc_auc_score, response_method="decision_function", max_fpr=0.5)


def of_other_sites(scoring):
    return np.delete(cross_val_score(RidgeClassifier(), X, Y, scoring=scoring, **BY_SITE), 1)


def skipped(result):
    [found] = [each for each in result.diagnostics if each.code == "skipped_folds"]
    return found.cause


@pytest.mark.parametrize("scoring", ["roc_auc", PARTIAL], ids=["built in", "resampled"])
def test_the_site_is_skipped_and_named(scoring):
    scorers = {"accuracy": "accuracy", "auc": scoring}
    result = cross_val_interval(RidgeClassifier(), X, Y, scoring=scorers, **BY_SITE)
    found, expected = result.metrics["auc"], of_other_sites(scoring)
    assert found.value == pytest.approx(expected.mean())
    # Five sites of one size: the cluster-robust error is theirs, times sqrt(5 / 4).
    assert found.standard_error == pytest.approx(stats.sem(expected) * np.sqrt(5 / 4))
    assert "Skipped: the fold of group Cork." in skipped(result)
    assert result.n_samples == 240


def test_the_result_answers_other_questions():
    result, other = (
        cross_val_interval(RidgeClassifier(), each, Y, scoring="roc_auc", **BY_SITE)
        for each in (X, X[:, :1])
    )
    expected = of_other_sites("roc_auc")
    assert compare(result, other).difference == pytest.approx(other.risk - result.risk)
    by_site = pickle.loads(pickle.dumps(result)).by(SITES)
    assert by_site["Cork"] is None and 1 - by_site["Lyon"].risk == pytest.approx(expected[1])
    assert "Cork" in result.summary()


def test_a_metric_that_is_added_later_skips_it_too():
    result = cross_val_interval(RidgeClassifier(), X, Y, **BY_SITE).reevaluate(metrics=["roc_auc"])
    assert result.metrics["roc_auc"].value == pytest.approx(of_other_sites("roc_auc").mean())
    assert "fold 1" in skipped(result)


def test_a_search_that_ranks_by_another_scorer_reports_it():
    search = RiskGridSearchCV(
        RidgeClassifier(), {"alpha": [1]}, cv=LeaveOneGroupOut(), loss="one_minus_roc_auc"
    ).fit(X, Y, groups=SITES)
    assert search.report_.value == pytest.approx(of_other_sites("roc_auc").mean())


def test_half_of_the_sites_are_too_many_to_skip():
    y = np.where(SITES < "M", 0, Y)
    with pytest.raises(ValueError, match="group Bern lacks a class"):
        cross_val_interval(NeverFittedClassifier(), X, y, scoring="roc_auc", **BY_SITE)


DAY = np.arange(240)
QUIET = np.where(DAY // 40 == 3, 0, _Y)  # the third tested period has no event


def of_other_periods():
    by_period = cross_val_score(
        RidgeClassifier(), X, QUIET, scoring="roc_auc", cv=TimeSeriesSplit()
    )
    return np.delete(by_period, 2).mean()


@pytest.mark.parametrize(
    "options",
    [{"cv": TimeSeriesSplit()}, {"cv": 5, "time": DAY}, {"cv": 5, "time": DAY, "groups": SITES}],
    ids=["splitter", "time", "sites too"],
)
def test_a_period_with_no_event_is_skipped_and_named(options):
    result = cross_val_interval(RidgeClassifier(), X, QUIET, scoring="roc_auc", **options)
    later = cross_val_interval(RidgeClassifier(), X, QUIET, **options).reevaluate(metrics="roc_auc")
    for each in (result, later):
        assert each.metrics["roc_auc"].value == pytest.approx(of_other_periods())
        assert "Skipped: period 3 of the 5 tested." in skipped(each)
    assert result.next_period_interval().width > 0
    assert (
        cross_val_importance(RidgeClassifier(), X, QUIET, scoring="roc_auc", **options)[0].value > 0
    )


def test_given_periods_are_named_by_their_place_in_time():
    day = DAY[::-1]
    result = out_of_fold_risk(QUIET[day], X[day, 0], scoring="roc_auc", time=day, folds=day // 40)
    assert "period 4 of the 6 tested" in skipped(result)


def test_too_many_empty_periods_must_be_made_longer():
    y, options = np.where(DAY % 60 < 20, _Y, 0), {"scoring": "roc_auc", "time": DAY}
    with pytest.raises(ValueError, match=r"period 1 of the 11 tested lacks.*fewer and longer"):
        cross_val_interval(NeverFittedClassifier(), X, y, cv=11, **options)
    assert cross_val_interval(RidgeClassifier(), X, y, cv=3, **options).risk < 0.5
    assert (
        cross_val_interval(LogisticRegression(), X, y, cv=11, scoring="brier", time=DAY).risk < 0.25
    )


@pytest.mark.parametrize(
    ("y", "cv", "params", "skipped_split"),
    [(QUIET, TimeSeriesSplit(), {}, 2), (Y, LeaveOneGroupOut(), {"groups": SITES}, 1)],
    ids=["period", "site"],
)
def test_a_search_ranks_by_the_other_folds(y, cv, params, skipped_split):
    arguments = KNeighborsClassifier(), {"n_neighbors": [1, 25]}
    stock = GridSearchCV(*arguments, scoring="roc_auc", cv=cv).fit(X, y, **params)
    by_split = [stock.cv_results_[f"split{k}_test_score"] for k in range(stock.n_splits_)]
    expected = np.delete(by_split, skipped_split, axis=0).mean(axis=0)
    search = RiskGridSearchCV(*arguments, scoring="roc_auc", cv=cv).fit(X, y, **params)
    assert search.cv_results_["mean_test_score"] == pytest.approx(expected)
    assert (search.best_index_, stock.best_index_) == (expected.argmax(), 0) == (1, 0)
    assert search_report(stock, X, y, **params).best_index == 0
