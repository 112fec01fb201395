"""Leaving sites out goes on when one of them has a single class."""

import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

from sklearn_cvrisk import RiskGridSearchCV, compare, cross_val_interval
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
