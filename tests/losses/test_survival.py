"""Harrell's concordance, against every pair and against scikit-survival."""

import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    compare,
    coverage_study,
    cross_val_importance,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
    search_report,
)

N = 120
RNG = np.random.default_rng(0)
X = RNG.standard_normal((N, 3))
TIME = np.ceil(4 * RNG.exponential(np.exp(-X[:, 0])))  # with ties
EVENT = RNG.random(N) < 0.7
RISK = (X[:, 0] + X[:, 1]).round(1)
WEIGHTS, FOLDS = RNG.uniform(0.5, 2, N), RNG.integers(4, size=N)
CV = KFold(4, shuffle=True, random_state=0)


def survival(event=EVENT, time=TIME):
    return np.rec.fromarrays([event, time], names="event,time").view(np.ndarray)


Y = survival()


def of_pairs(weights, event=EVENT, cells=0 * FOLDS):
    """Return the weighted share of concordant pairs among those within a cell."""
    is_first = (TIME[:, None] < TIME) | ((TIME[:, None] == TIME) & ~event)
    pairs = np.outer(weights * event, weights) * is_first * (cells[:, None] == cells)
    return (pairs * (1 + np.sign(RISK[:, None] - RISK)) / 2).sum() / pairs.sum()


def test_the_value_and_the_influence_follow_the_pairs():
    result, step = holdout_risk(Y, RISK, sample_weight=WEIGHTS), 1e-6
    assert 1 - result.risk == pytest.approx(of_pairs(WEIGHTS))
    assert result.baseline.risk == pytest.approx(0.5)
    for row in range(0, N, 10):
        shares = (WEIGHTS / WEIGHTS.sum() + s * step * (np.arange(N) == row) for s in (1, -1))
        up, down = map(of_pairs, shares)
        influence = result.risk - result._record.loss.values[row]
        assert influence == pytest.approx((up - down) / (2 * step), abs=1e-6)


@pytest.mark.parametrize("blur", [0, 1e-10, 1e-3])
def test_ties_are_scikit_survivals(blur):
    peer = pytest.importorskip("sksurv.metrics").concordance_index_censored
    risk = RISK + blur * X[:, 2]
    assert holdout_risk(Y, risk, scoring="concordance").value == pytest.approx(
        peer(EVENT, TIME, risk)[0], abs=1e-12
    )


def test_rows_are_compared_within_folds():
    result = out_of_fold_risk(Y, RISK, scoring="concordance", folds=FOLDS, store_predictions=True)
    each = [of_pairs(1.0 * (fold == FOLDS)) for fold in range(4)]
    assert result.value == pytest.approx(np.mean(each))
    shifted = out_of_fold_risk(Y, RISK + 8 * FOLDS, scoring="concordance", folds=FOLDS)
    assert tuple(shifted.interval) == pytest.approx(tuple(result.interval))
    subgroup = result.by(np.where(X[:, 2] > 0, "high", "low"))["high"]
    assert subgroup.value == pytest.approx(of_pairs(1.0 * (X[:, 2] > 0), cells=FOLDS))
    assert result.reevaluate(baseline=-RISK).baseline.value == pytest.approx(1 - result.value)
    with pytest.raises(ValueError, match="needs folds="):
        out_of_fold_risk(Y, RISK)


def test_folds_count_by_their_pairs_if_one_has_none():
    event = EVENT & (FOLDS > 0)
    result = out_of_fold_risk(survival(event), RISK, scoring="concordance", folds=FOLDS)
    assert result.value == pytest.approx(of_pairs(np.ones(N), event, FOLDS))


def test_sites_as_folds_vary_as_their_indices_do():
    sites = np.arange(N) % 6
    result = out_of_fold_risk(Y, RISK, scoring="concordance", folds=sites, groups=sites)
    each = [of_pairs(1.0 * (site == sites)) for site in range(6)]
    expected = np.std(each, ddof=1) / np.sqrt(6 - 1)
    assert result.metrics["concordance"].standard_error == pytest.approx(expected)


def models():
    linear = pytest.importorskip("sksurv.linear_model")
    ensemble = pytest.importorskip("sksurv.ensemble")
    return {
        "risk": linear.CoxPHSurvivalAnalysis(),
        "time": linear.IPCRidge(),
        "pipeline of time": make_pipeline(StandardScaler(), linear.IPCRidge()),
        "search of time": GridSearchCV(linear.IPCRidge(), {"alpha": [1, 9]}, cv=2),
        "boosted time": ensemble.ComponentwiseGradientBoostingSurvivalAnalysis(
            loss="ipcwls", n_estimators=100
        ),
        "forest": ensemble.RandomSurvivalForest(3, random_state=0),
    }


@pytest.mark.parametrize(
    "name", ["risk", "time", "pipeline of time", "search of time", "boosted time", "forest"]
)
def test_the_default_is_the_models_own_score(name):
    model, y = models()[name], survival(time=TIME + np.arange(N) / N)
    expected = cross_val_score(model, X, y, cv=CV)
    result = cross_val_interval(model, X, y, cv=CV)
    assert result.value == pytest.approx(expected.mean())
    assert result.folds["test_score"] == pytest.approx(expected)
    assert result.interval.low > 0.5 and result.baseline.beaten


def test_every_entry_point_needs_no_argument():
    cox = models()["risk"]
    result = cross_val_interval(cox, X, Y, cv=CV)
    wrapper = CVRiskEstimator(cox, cv=CV).fit(X, Y)
    assert 1 - wrapper.risk_ == pytest.approx(result.value)
    assert "concordance index" in pickle.loads(pickle.dumps(wrapper)).result_.summary()
    assert compare(result, cross_val_interval(cox, X[:, 1:], Y, cv=CV)).interval.low > 0
    assert cross_val_importance(cox, X, Y, cv=CV).estimates[0].interval.low > 0
    grid = {"alpha": [0, 100]}
    search, stock = (kind(cox, grid, cv=CV).fit(X, Y) for kind in (RiskGridSearchCV, GridSearchCV))
    for report in (search.report_, search_report(stock, X, Y)):
        assert report.candidates["value"] == pytest.approx(stock.cv_results_["mean_test_score"])
    study = coverage_study(CVRiskEstimator(cox, cv=3), X, Y, n_samples=40, n_draws=2)
    assert "concordance" in study.summary()


def test_refusals():
    with pytest.raises(ValueError, match="structured array"):
        holdout_risk(np.column_stack([EVENT, TIME]), RISK, scoring="concordance")
    with pytest.raises(ValueError, match="every row of y is censored"):
        holdout_risk(survival(np.zeros(N, bool)), RISK)
    with pytest.raises(ValueError, match="missing or infinite in row 5 "):
        holdout_risk(survival(time=np.where(np.arange(N) == 5, np.nan, TIME)), RISK)
    with pytest.raises(ValueError, match="one risk score for each row"):
        holdout_risk(Y, X)
    with pytest.raises(ValueError, match="no fold has an event beside"):
        out_of_fold_risk(Y, RISK, folds=np.arange(N))
