"""Intervals for a mean loss."""

import numpy as np
import pytest
from scipy import stats

from sklearn_cvrisk import compare, holdout_risk, out_of_fold_risk
from sklearn_cvrisk.intervals import HAC, Bootstrap, LossSample
from sklearn_cvrisk.intervals._binomial import PairedT
from sklearn_cvrisk.losses import FunctionLoss
from tests.formulas import plain
from tests.formulas.plain import around, close, of_losses

rng = np.random.default_rng(0)
N = 90
LOSSES = 2 + rng.gamma(2, size=N)
WEIGHTS = rng.uniform(0.2, 4, N)
GROUPS = rng.permutation(np.r_[np.arange(60) % 12, np.arange(30) % 3])
DESIGNS = {
    "plain": (None, None),
    "weights": (WEIGHTS, None),
    "zero weights": (WEIGHTS * (np.arange(N) % 7 > 0), None),
    "groups": (None, GROUPS),
    "both, with a group of no weight": (WEIGHTS * (GROUPS != 5), GROUPS),
}
each_design = pytest.mark.parametrize(("weights", "groups"), DESIGNS.values(), ids=DESIGNS)
each_level = pytest.mark.parametrize("level", [0.8, 0.95])


@each_level
def test_student_and_normal(level):
    found = of_losses(LOSSES, confidence_level=level)
    assert found.standard_error == close(stats.sem(LOSSES))
    expected = stats.ttest_1samp(LOSSES, 0).confidence_interval(level)
    assert tuple(found.risk_interval) == close(tuple(expected))
    expected = stats.norm.interval(level, LOSSES.mean(), stats.sem(LOSSES, ddof=0))
    assert tuple(found.reevaluate(interval="normal").risk_interval) == close(expected)


@each_design
def test_student_with_weights_and_groups(weights, groups):
    found = of_losses(LOSSES, sample_weight=weights, groups=groups)
    assert found.risk == close(np.average(LOSSES, weights=weights))
    assert tuple(found.risk_interval) == close(plain.student(LOSSES, weights, groups))


def test_weights_give_the_hc2_error_of_a_regression_on_a_constant():
    sm = pytest.importorskip("statsmodels.api")
    roots = np.sqrt(WEIGHTS)
    [expected] = sm.OLS(LOSSES * roots, roots).fit(cov_type="HC2").bse
    assert of_losses(LOSSES, sample_weight=WEIGHTS).standard_error == close(expected)


def test_cr3_is_the_jackknife_over_groups():
    mean = np.average(LOSSES, weights=WEIGHTS)
    moves = [np.average(LOSSES, weights=WEIGHTS * (group != GROUPS)) - mean for group in range(12)]
    found = of_losses(LOSSES, sample_weight=WEIGHTS, groups=GROUPS)
    assert found.standard_error == close(np.linalg.norm(moves))


@each_design
@each_level
@pytest.mark.parametrize("outlier", [0, 8, 13, 200])
@pytest.mark.parametrize("sign", [1, -1])
def test_hall(weights, groups, level, outlier, sign):
    losses = 300 + sign * (LOSSES + outlier * (np.arange(N) == 1))
    skewness = plain.skewness_of_mean(plain.units(losses, weights, groups)[0])
    below, above = plain.hall_arms(skewness, plain.t(plain.freedom(N, weights, groups), level))
    mean, error = np.average(losses, weights=weights), plain.standard_error(losses, weights, groups)
    found = of_losses(
        losses, interval="skew", sample_weight=weights, groups=groups, confidence_level=level
    )
    expected = (-below * error, above * error)
    assert tuple(end - mean for end in found.risk_interval) == close(expected)


@pytest.mark.parametrize(("outlier", "is_on_tangent"), [(8, False), (13, True)])
def test_halls_tangent_starts_near_a_skewness_of_039(outlier, is_on_tangent):
    losses = LOSSES + outlier * (np.arange(N) == 1)
    a = stats.skew(losses) / np.sqrt(N)
    assert (a > 0.39) == is_on_tangent
    T = (losses.mean() - of_losses(losses, interval="skew").risk_interval.high) / stats.sem(losses)
    is_halls = T + a * T**2 / 3 + a**2 * T**3 / 27 + a / 6 == close(-plain.t(N - 1))
    assert is_halls != is_on_tangent


@each_design
@pytest.mark.parametrize(
    ("method", "count", "seed"), [("bootstrap", 1999, 0), (Bootstrap(300, 4), 300, 4)]
)
def test_bootstrap(weights, groups, method, count, seed):
    sums, shares = plain.units(LOSSES, weights, groups, centre=0)
    draws = np.random.default_rng(seed).integers(len(sums), size=(count, len(sums)))
    means = [sums[drawn].sum() / shares[drawn].sum() for drawn in draws]
    # Groups are numbered as they first appear, or in sorted order: here the two agree.
    order = slice(None) if groups is None else np.argsort(groups, kind="stable")
    found = of_losses(
        LOSSES[order],
        interval=method,
        sample_weight=None if weights is None else weights[order],
        groups=None if groups is None else groups[order],
    )
    assert tuple(found.risk_interval) == close(tuple(np.quantile(means, [0.025, 0.975])))


def series(n, rho):
    values = np.random.default_rng(3).standard_normal(n)
    for step in range(1, n):
        values[step] += rho * values[step - 1]
    return 1 + values - values.min()


def newey_west(losses, lags):
    centred, n = losses - losses.mean(), len(losses)
    variance = centred @ centred
    for lag in range(1, lags + 1):
        variance += 2 * (1 - lag / (lags + 1)) * (centred[lag:] @ centred[:-lag])
    return np.sqrt(variance) / n


@pytest.mark.parametrize(
    ("n", "rho", "rule"),
    [
        (400, 0.2, "rule of thumb"),
        (3000, 0.1, "rule of thumb"),
        (400, 0.7, "Andrews"),
        (3000, 0.9, "Andrews"),
        (60, 1.1, "a quarter"),
    ],
)
def test_hac_window_and_degrees_of_freedom(n, rho, rule):
    losses = series(n, rho)
    centred = losses - losses.mean()
    r = centred[1:] @ centred[:-1] / (centred @ centred)
    rules = {
        "Andrews": 1.1447 * (n * 4 * r**2 / ((1 - r) ** 2 * (1 + r) ** 2)) ** (1 / 3),
        "rule of thumb": 4 * (n / 100) ** (2 / 9),
        "a quarter": n / 4,
    }
    assert rules[rule] == min(max(rules["Andrews"], rules["rule of thumb"]), rules["a quarter"])
    lags = int(rules[rule])
    error = newey_west(losses, lags)
    found = of_losses(losses, interval="hac")
    assert found.standard_error == close(error)
    assert found.risk_interval.width == close(2 * plain.t(1.5 * n / (lags + 1)) * error)


def test_hac_with_a_given_lag():
    losses = series(80, 0.6)
    expected = around(losses.mean(), plain.t(1.5 * 80 / 8, 0.9) * newey_west(losses, 7))
    found = of_losses(losses, interval=HAC(7), confidence_level=0.9)
    assert tuple(found.risk_interval) == close(expected)
    assert tuple(of_losses(losses, interval=HAC(0)).risk_interval) == close(plain.student(losses))


def test_hac_is_never_below_independent_rows():
    losses = series(200, -0.6)
    assert newey_west(losses, 5) < stats.sem(losses)
    assert of_losses(losses, interval=HAC(5)).standard_error == close(stats.sem(losses))


@each_design
@each_level
def test_unseen_bound(weights, groups, level):
    """A kind of row of this share is missed by all the rows with probability (1 - level) / 2."""
    loss = FunctionLoss(lambda y_true, y_pred: np.full(len(y_true), 3.0), bounds=(1, 11))
    found = holdout_risk(
        LOSSES, LOSSES, loss=loss, sample_weight=weights, groups=groups, confidence_level=level
    )
    share = stats.beta.ppf((1 + level) / 2, 1, plain.freedom(N, weights, groups) + 1)
    assert tuple(found.risk_interval) == close((3 - 2 * share, 3 + 8 * share))


@pytest.mark.parametrize("interval", ["auto", "student", "normal", "skew", "bootstrap", "hac"])
def test_thirty_rows_without_an_error(interval):
    y = np.arange(30) % 2
    found = holdout_risk(y, y, loss="zero_one", interval=interval).risk_interval
    assert tuple(found) == close((0, 1 - 0.025 ** (1 / 30)))
    assert round(found.high, 3) == 0.116


@pytest.mark.parametrize(("options", "factor"), [({}, 1.5), ({"widening": 2.25}, 2.25)])
def test_a_fixed_factor_multiplies_each_arm(options, factor):
    found = out_of_fold_risk(0 * LOSSES, LOSSES, loss="absolute_error", interval="skew", **options)
    below, above = plain.hall_arms(stats.skew(LOSSES) / np.sqrt(N), plain.t(N - 1))
    expected = LOSSES.mean() + factor * stats.sem(LOSSES) * np.array([-below, above])
    assert tuple(found.widened_interval) == close(tuple(expected))


def test_intervals_are_clipped_to_the_range_of_the_loss():
    losses = np.r_[np.zeros(18), 1.0, 5.0]
    ends = plain.student(losses)
    assert ends[0] < 0
    found = out_of_fold_risk(0 * losses, losses, loss="absolute_error", widening=1.5)
    assert tuple(found.risk_interval) == close((0, ends[1]))
    assert tuple(found.widened_interval) == close((0, plain.stretched(ends, 1.5, 0.3)[1]))


@pytest.mark.parametrize(("groups", "count"), [(None, N), (GROUPS, 12)])
def test_rows_needed_follows_the_root_law(groups, count):
    low, high = plain.student(LOSSES, groups=groups)
    expected = np.ceil(count * ((high - low) / 2 / 0.05) ** 2)
    step = 10 ** (len(str(int(expected))) - 2)  # rounded up to two digits
    assert of_losses(LOSSES, groups=groups).rows_needed(0.05) == np.ceil(expected / step) * step


def test_the_interval_to_report_holds_students_and_halls_and_the_upper_arm_of_the_log_scale():
    losses = np.random.default_rng(0).gamma(4, size=100)
    mean, error = losses.mean(), stats.sem(losses)
    above = plain.hall_arms(stats.skew(losses) / 10, plain.t(99))[1] * error
    on_log_scale = mean * np.expm1(plain.t(99) * error / mean)
    expected = plain.student(losses)[0], mean + max(above, on_log_scale)
    assert tuple(of_losses(losses).widened_interval) == close(expected)
    difference = compare(of_losses(losses), of_losses(0 * losses))
    assert tuple(difference.widened_interval) == close(plain.student(losses))


@pytest.mark.parametrize(("trials", "unseen"), [(150, 0), (25, np.sqrt(2) * (1 / 25 - 1 / 100))])
def test_a_difference_in_auc_has_delongs_variance_and_more_for_a_rare_class(trials, unseen):
    rng, positive = np.random.default_rng(0), np.arange(200) < 100
    parts = [
        plain.auc_parts(positive, positive + rng.standard_normal(200), np.zeros(200, dtype=int))
        for _ in range(2)
    ]
    gaps = np.subtract(*(auc + influence for auc, influence in parts))
    # DeLong's variance, with the divisor of all rows for that of each class.
    delong = sum(np.var(gaps[rows] / 2) / 100 for rows in (positive, ~positive)) * 200 / 199
    sample = LossSample(values=gaps, bounds=(-1, 1), trials=trials, is_difference=True)
    arm = plain.t(trials - 1) * np.sqrt(delong + unseen**2)
    assert PairedT().ends(sample, 0.95) == close(plain.around(gaps.mean(), arm))
