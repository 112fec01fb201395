"""coverage_study."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier

from sklearn_cvrisk import CVRiskEstimator, coverage_study
from tests.data import NeverFitted, classification, codes, regression

X, Y = regression(4000)


def test_a_model_that_learns_nothing_gets_a_test_sets_coverage():
    model = CVRiskEstimator(
        DummyRegressor(strategy="constant", constant=-20), loss="absolute_error", cv=2, widening=1
    )
    study = coverage_study(model, X, Y, n_samples=50, n_draws=300)
    [row] = pd.DataFrame(study.table).itertuples()
    assert study.coverage == pytest.approx(0.95, abs=0.035)
    assert study.coverage_error == pytest.approx(
        np.sqrt(study.coverage * (1 - study.coverage) / 300)
    )
    assert row.coverage + row.truth_below + row.truth_above == pytest.approx(1)
    assert row.sufficient_factor == pytest.approx(1, abs=0.15)
    assert row.fixed_model_variance == pytest.approx(Y.var() / 50, rel=0.01)
    assert row.across_models_variance < row.fixed_model_variance / 100


def test_the_truth_comes_from_unseen_rows():
    study = coverage_study(
        KNeighborsClassifier(1), X[:400], np.arange(400) % 2, n_samples=200, n_draws=5
    )
    assert study.draws["truth"].mean() == pytest.approx(0.5, abs=0.06)
    assert codes(study) == ["small_table"]


def test_widenings_share_their_draws_and_workers_change_nothing():
    model = CVRiskEstimator(Ridge(), metrics=["r2"], widening="corrected_t")
    given = {
        "n_samples": 30,
        "n_draws": 4,
        "groups": np.arange(4000) // 2,
        "sample_weight": np.arange(4000) % 5,
    }
    alone = pd.DataFrame(coverage_study(model, X, Y, **given).draws)
    both = pd.DataFrame(
        coverage_study(model, X, Y, widenings=["measured", "corrected_t"], n_jobs=2, **given).draws
    )
    pd.testing.assert_frame_equal(
        both.query("widening == 'corrected_t'").reset_index(drop=True), alone
    )
    assert alone.query("metric == 'r2'")["truth"].between(0.5, 0.7).all()


def test_draws_that_cannot_be_fitted_are_counted():
    labels = np.arange(4000) % 25 == 0
    study = coverage_study(
        CVRiskEstimator(LogisticRegression(), cv=2), X, labels, n_samples=60, n_draws=20
    )
    assert 0 < study.n_failed == 20 - study.n_draws
    assert codes(study) == ["failed_draws"]
    assert "no row of the classes [True]" in study.diagnostics[0].cause


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_samples": 3000}, "twice"),
        ({"n_samples": 0.5}, "integer"),
        ({"n_samples": 50, "n_draws": 10**7}, "at most"),
        ({"n_samples": 50, "widenings": [1.5, 1.5]}, "different names"),
        ({"n_samples": 3, "widenings": ["measured"]}, "4 folds"),
    ],
)
def test_bad_requests(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        coverage_study(NeverFitted(), X, Y, **settings)


def test_millions_of_fits_are_refused():
    with pytest.raises(ValueError, match="limit is 1,000,000"):
        coverage_study(Ridge(), X, Y, n_samples=50, n_draws=50_000, widenings=["nested_cv"])


def test_progress(capsys):
    coverage_study(LogisticRegression(), *classification(1000), n_samples=60, n_draws=3, verbose=1)
    assert "3/3" in capsys.readouterr().err
