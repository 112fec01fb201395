"""Each diagnostic is raised just past its threshold, and not just short of it."""

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

from sklearn_cvrisk import CVRiskEstimator, compare, coverage_study, holdout_risk, out_of_fold_risk
from tests.data import codes, regression
from tests.formulas import plain
from tests.formulas.plain import of_losses

each_side = pytest.mark.parametrize("is_past", [True, False], ids=["past", "short"])


def noise(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def solve(function, goal, low, high):
    return optimize.brentq(lambda x: function(x) - goal, low, high)


@each_side
def test_few_rows(is_past):
    assert ("few_rows" in codes(of_losses(9 + noise(50 - is_past)))) == is_past
    tilt = solve(lambda x: plain.kish(np.exp(x * noise(80))), 49.9 if is_past else 50.1, 0, 3)
    found = of_losses(9 + noise(80, 1), sample_weight=np.exp(tilt * noise(80)))
    assert ("few_rows" in codes(found)) == is_past


@each_side
def test_few_groups(is_past):
    found = of_losses(9 + noise(200), groups=np.arange(200) % (30 - is_past))
    assert ("few_groups" in codes(found)) == is_past


@each_side
@pytest.mark.parametrize(("loss", "others"), [("zero_one", [10]), ("one_minus_f1_macro", [40])])
def test_few_events(is_past, loss, others):
    """Rows outside the most common class count for the error rate; the rarest, for macro F1."""
    rarest = (10 if loss == "zero_one" else 20) - is_past
    y = np.repeat([0, 1, 2], [100, *others, rarest])
    assert ("few_events" in codes(holdout_risk(y, np.roll(y, 3), loss=loss))) == is_past


@each_side
def test_heavy_tail_by_one_outlier(is_past):
    def losses(outlier):
        return 9 + noise(100) + outlier * (np.arange(100) == 5)

    edge = 0.7 * np.sqrt(100) * (1.005 if is_past else 0.995)
    outlier = solve(lambda x: stats.skew(losses(x)), edge, 0, 99)
    assert ("heavy_tail" in codes(of_losses(losses(outlier)))) == is_past


@each_side
def test_heavy_tail_by_its_index(is_past):
    """The 30 largest of 900 losses lie so far beyond the next, on the log scale."""
    logs = np.linspace(0, 1, 30) ** 3
    logs *= 0.7 * (1.005 if is_past else 0.995) / logs.mean()
    losses = np.random.default_rng(0).permutation(np.r_[np.zeros(869), 1, np.exp(logs)])
    assert 0.22 < stats.skew(losses) / 30 < 0.7
    assert ("heavy_tail" in codes(of_losses(losses))) == is_past


@each_side
@pytest.mark.parametrize(("n", "edge"), [(100, 4), (900, 0.22 * 30)])
def test_heavy_tail_by_its_skewness(is_past, n, edge):
    """Few losses are not 0, so the index sets no limit."""

    def losses(outlier):
        return 1.0 * (np.arange(n) % (int(np.sqrt(n)) + 3) == 0) + outlier * (np.arange(n) == 5)

    outlier = solve(lambda x: stats.skew(losses(x)), edge * (1.005 if is_past else 0.995), 1, 99)
    assert ("heavy_tail" in codes(of_losses(losses(outlier)))) == is_past


@each_side
def test_many_features(is_past):
    X, y = regression(60 - is_past, 12)
    assert ("many_features" in codes(CVRiskEstimator(Ridge(), widening=1.5).fit(X, y))) == is_past
    for widening in ("auto", "measured"):
        assert "many_features" not in codes(CVRiskEstimator(Ridge(), widening=widening).fit(X, y))


@each_side
def test_long_memory(is_past):
    def result(drift):
        return of_losses(20 + noise(300) + drift * np.sin(np.arange(300) / 20), interval="hac")

    def worth(drift):
        losses = noise(300) + drift * np.sin(np.arange(300) / 20)
        return losses.var(ddof=1) / result(drift).standard_error ** 2

    goal = 47 if is_past else 53
    drift = solve(worth, goal, 0, 5)
    assert abs(worth(drift) - goal) < 3  # the window grows in steps
    assert ("long_memory" in codes(result(drift))) == is_past


@each_side
def test_similar_models(is_past):
    a = 20 + noise(100)

    def ratio(spread):
        b = a + spread * noise(100, 1)
        return stats.sem(a - b) / np.hypot(stats.sem(a), stats.sem(b))

    b = a + solve(ratio, 0.495 if is_past else 0.505, 0.01, 5) * noise(100, 1)
    results = [out_of_fold_risk(0 * each, each, loss="absolute_error") for each in (a, b)]
    assert ("similar_models" in codes(compare(*results))) == is_past


@each_side
def test_a_rare_class_and_the_folds(is_past):
    def raised(members):
        y = np.random.default_rng(0).permutation(np.arange(60) < members)
        return codes(CVRiskEstimator(GaussianNB(), cv=6).fit(regression(60)[0], y))

    assert ("fewer_folds" in raised(6 - is_past)) == is_past
    assert ("not_stratified" in raised(4 - is_past)) == is_past


@each_side
def test_small_table(is_past):
    study = coverage_study(Ridge(), *regression(200 - is_past), n_samples=20, n_draws=2)
    assert ("small_table" in codes(study)) == is_past
