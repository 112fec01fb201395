"""Subgroups, curves, calibration and the next period, against sums over pairs and rows."""

from itertools import product

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import optimize, special
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.model_selection import ShuffleSplit

from sklearn_cvrisk import CVRiskEstimator, cross_val_interval, holdout_risk, out_of_fold_risk
from sklearn_cvrisk.losses import FunctionLoss, NetBenefit
from sklearn_cvrisk.plots import CalibrationBandDisplay, RocBandDisplay
from sklearn_cvrisk.widenings import Widening
from tests.data import regression
from tests.formulas import plain
from tests.formulas.plain import Column, around, close

rng = np.random.default_rng(3)
N = 90
ROWS = np.arange(N)
Y = (ROWS % 5 < 2).astype(int)
CHANCES = special.expit(Y - 0.7 + rng.standard_normal(N))
WEIGHTS = rng.uniform(0.001, 0.02, N)
FOLDS = np.repeat([0, 1, 2], [18, 30, 42])
INSIDE = ROWS % 3 > 0


def subgroup(y, scores, loss="one_minus_roc_auc", **options):
    whole = out_of_fold_risk(y, scores, loss=loss, folds=FOLDS, store_predictions=True, **options)
    return whole.by(INSIDE)[True]


def pairs_within_folds(positive):
    ups, downs = ROWS[INSIDE & positive], ROWS[INSIDE & ~positive]
    return [(i, j) for i, j in product(ups, downs) if FOLDS[i] == FOLDS[j]]


@pytest.mark.parametrize("groups", [None, ROWS // 6], ids=["rows", "groups"])
def test_a_subgroups_auc_gives_each_unit_the_pairs_that_touch_it(groups):
    units, pairs = ROWS if groups is None else groups, pairs_within_folds(Y == 1)
    weights = np.array([WEIGHTS[i] * WEIGHTS[j] for i, j in pairs])
    wins = np.array([CHANCES[i] > CHANCES[j] for i, j in pairs])
    auc = np.average(wins, weights=weights)
    sums, shares = [], []
    for unit in np.unique(units[INSIDE]):
        touches = [unit in (units[i], units[j]) for i, j in pairs]
        sums.append(np.sum(touches * weights * (wins - auc)) / weights.sum())
        shares.append(WEIGHTS[INSIDE & (units == unit)].sum() / WEIGHTS[INSIDE].sum())
    sums = np.array(sums) - np.array(shares) * sum(sums)
    error = np.sqrt(sum(sums**2 / (1 - np.array(shares)) ** (1 if groups is None else 2)))
    found = subgroup(Y, CHANCES, sample_weight=WEIGHTS, groups=groups)
    assert (found.risk, found.standard_error) == close((1 - auc, error))


def trials_of_perfect_folds(positive):
    """The folds' AUCs are independent, and each counts by its pairs."""
    sizes = [np.bincount(positive[INSIDE & (k == FOLDS)]) for k in range(3)]
    shares = np.prod(sizes, axis=1) / np.prod(sizes, axis=1).sum()
    return 1 / sum(shares**2 / [plain.newcombe_trials(1 - 1e-9, *size) for size in sizes])


def test_the_trials_of_a_subgroups_auc_are_those_of_a_mean_of_folds():
    found = subgroup(Y, 0.1 + 0.8 * Y).risk_interval
    assert tuple(found) == close(plain.wilson(0, trials_of_perfect_folds(Y == 1)), 1e-6)


def test_unequal_weights_lower_the_trials_of_a_subgroups_auc_as_they_do_its_rows():
    trials = trials_of_perfect_folds(Y == 1) * plain.kish(WEIGHTS[INSIDE]) / INSIDE.sum()
    found = subgroup(Y, 0.1 + 0.8 * Y, sample_weight=WEIGHTS).risk_interval
    assert tuple(found) == close(plain.wilson(0, trials), 1e-6)


@pytest.mark.parametrize("groups", [None, ROWS // 6], ids=["rows", "groups"])
def test_a_widening_sees_each_folds_own_auc(groups):
    seen = []

    class Spy(Widening):
        def widen(self, interval, evidence):
            seen.append(evidence.losses["main"].means.ravel())
            return interval

    out_of_fold_risk(
        Y, CHANCES, loss="one_minus_roc_auc", folds=FOLDS, groups=groups, widening=Spy()
    )
    aucs = np.array([roc_auc_score(Y[k == FOLDS], CHANCES[k == FOLDS]) for k in range(3)])
    assert seen[0] == close(1 - aucs)


def test_the_trials_of_a_subgroups_auc_of_three_classes():
    y = np.array([0, 0, 1, 1, 1, 2, 2])[ROWS % 7]
    found = subgroup(y, 0.1 + 0.7 * np.eye(3)[y], "one_minus_roc_auc_ovr")
    trials = 1 / sum((1 / 3) ** 2 / trials_of_perfect_folds(y == k) for k in range(3))
    assert tuple(found.risk_interval) == close(plain.wilson(0, trials), 1e-6)


def draw(display, result, **options):
    return display.from_result(result, Figure().subplots(), **options)


def stored(y, chances, **options):
    return holdout_risk(y, chances, loss="brier", store_predictions=True, **options)


@pytest.mark.parametrize("rate", [0.03, 0.3, 0.96])
def test_a_point_of_the_roc_curve(rate):
    ups, downs = Y == 1, Y == 0
    shares = WEIGHTS * downs / WEIGHTS[downs].sum()
    above = np.array([shares[score < CHANCES].sum() for score in CHANCES])

    def found_at(rate):
        return np.average(above[ups] <= rate + 1e-12, weights=WEIGHTS[ups])

    reach = 2 * np.sqrt(rate * (1 - rate) / plain.kish(WEIGHTS[downs]))
    low, high = max(0, rate - reach), min(1, rate + reach)
    slope, prevalence = (found_at(high) - found_at(low)) / (high - low), WEIGHTS @ Y / WEIGHTS.sum()
    influence = np.empty(N)
    influence[ups] = ((above[ups] <= rate) - found_at(rate)) / prevalence
    # The negative row at the threshold is called positive in part.
    called = np.clip((rate - above[downs]) / shares[downs], 0, 1)
    influence[downs] = -slope * (called - rate) / (1 - prevalence)
    expected = np.clip(plain.student(found_at(rate) + influence, WEIGHTS, level=0.6), 0, 1)

    result = stored(Y, CHANCES, sample_weight=WEIGHTS, interval="student", confidence_level=0.6)
    found = draw(RocBandDisplay, result, fpr=[rate])
    assert (*found.low, *found.high) == close(tuple(expected))

    # The variance is blind to the influence's sign. The skewness is not.
    skewness = plain.skewness_of_mean(plain.units(influence, WEIGHTS)[0])
    lower, upper = plain.hall_arms(skewness, plain.t(plain.kish(WEIGHTS) - 1, 0.6))
    arms = plain.standard_error(influence, WEIGHTS) * np.array([-lower, upper])
    found = draw(RocBandDisplay, result.reevaluate(interval="skew"), fpr=[rate])
    assert (*found.low, *found.high) == close(tuple(np.clip(found_at(rate) + arms, 0, 1)))


def test_a_perfect_roc_curve_has_the_positive_rows_as_trials():
    found = draw(RocBandDisplay, stored(Y, 0.1 + 0.8 * Y), fpr=[0.5])
    assert (*found.low, *found.high) == close(plain.wilson(1, Y.sum()))


@pytest.mark.parametrize(
    ("negatives", "is_within"), [((16, 24), True), ((15, 24), False), ((1, 39), True)]
)
def test_a_roc_curve_is_within_folds_from_twenty_negative_rows_a_fold(negatives, is_within):
    y = np.concatenate([np.r_[np.zeros(count, int), np.ones(9, int)] for count in negatives])
    folds = np.repeat([0, 1], np.add(negatives, 9))
    scores, rate = CHANCES[: len(y)] + 0.2 * folds, 0.31
    called = []
    for row in np.flatnonzero(y):
        rivals = scores[(y == 0) & ((folds == folds[row]) | (not is_within))]
        rank = np.sum(rivals > scores[row])
        # Within a fold, the row is spread over gap number `rank` of the m + 1.
        spread = np.clip(rate * (len(rivals) + 1) - rank, 0, 1)
        called.append(spread if is_within else rank / len(rivals) <= rate)
    result = out_of_fold_risk(
        y,
        scores,
        loss="one_minus_roc_auc",
        folds=folds,
        sample_weight=np.where(y, 1, 0.001),
        store_predictions=True,
    )
    assert draw(RocBandDisplay, result, fpr=[rate]).tpr == close([np.mean(called)])


def test_a_calibration_bin_is_a_ratio_of_two_means():
    chances = np.where(ROWS < 40, 0.2, 0.6)
    result = stored(Y, chances, sample_weight=WEIGHTS, interval="skew")
    found = draw(CalibrationBandDisplay, result)
    for place, inside in enumerate([ROWS < 40, ROWS >= 40]):
        rate = np.average(Y[inside], weights=WEIGHTS[inside])
        values = inside * (Y - rate) / np.average(inside, weights=WEIGHTS)
        skewness = plain.skewness_of_mean(plain.units(values, WEIGHTS)[0])
        below, above = plain.hall_arms(skewness, plain.t(plain.kish(WEIGHTS) - 1))
        expected = rate + plain.standard_error(values, WEIGHTS) * np.array([-below, above])
        assert (found.low[place], found.high[place]) == close(tuple(expected))


@pytest.mark.parametrize("size", [5, 25])
def test_the_calibration_intercept_of_extreme_probabilities(size):
    """It makes the expected events equal to the observed. Odds are clipped at 2⁵² to 1."""
    chances = special.expit(np.where(ROWS % 9, size, -size) + special.logit(CHANCES))
    odds = special.logit(np.clip(chances, 2.0**-52, 1 - 2.0**-52))
    expected = optimize.brentq(lambda a: np.sum(Y - special.expit(a + odds)), -99, 99, xtol=1e-13)
    found = holdout_risk(Y, chances, loss="brier", metrics=["calibration_intercept"])
    assert found.metrics["calibration_intercept"].value == close(expected, 1e-7)


def test_a_certain_mistake_leaves_the_calibration_intercept_undefined():
    chances = np.where(ROWS % 9, 1.0, 0.0)
    found = holdout_risk(Y, chances, loss="brier", metrics=["calibration_intercept"])
    assert not found.metrics and "undefined_metric" in [each.code for each in found.diagnostics]


@pytest.mark.parametrize("sign", [1, -1])
def test_rows_of_no_weight_do_not_hide_that_the_classes_are_separated(sign):
    chances = special.expit(sign * (2 * Y - 1) * (1 + CHANCES) * np.where(ROWS < 5, -1, 1) + 1)
    found = holdout_risk(
        Y, chances, loss="brier", metrics=["calibration_slope"], sample_weight=ROWS >= 5
    )
    assert not found.metrics and "separate the classes" in found.summary().replace("\n", " ")


def test_the_net_benefit_of_treating_no_one_may_be_anywhere_in_its_range():
    found = holdout_risk(Y, CHANCES / 10, loss="brier", metrics=[NetBenefit(0.2)])
    unseen = 1 - 0.025 ** (1 / N)
    assert tuple(found.metrics["net_benefit_0.2"].plain_interval) == close((-unseen / 4, unseen))


def by_period(figures, bounds):
    loss = FunctionLoss(lambda y_true, y_pred: y_pred, bounds=bounds)
    periods = np.repeat(np.arange(len(figures)), 2)
    return out_of_fold_risk(periods + 0.5, np.repeat(figures, 2), loss=loss, folds=periods)


@pytest.mark.parametrize("last", [-3, 3])
def test_the_next_period_reaches_a_step_beyond_the_last_on_the_log_scale(last):
    u = np.r_[0.1, -0.1, 0.2, 0, 0.1, last]
    quantile = plain.t(5)
    level = around(u.mean(), quantile * u.std(ddof=1) * np.sqrt(7 / 6))
    drift = around(last, quantile * np.sqrt(np.mean(np.diff(u) ** 2)))
    expected = min(level[0], drift[0]), max(level[1], drift[1])
    assert expected != level and expected != drift
    result = by_period(2 + np.exp(u), (2, np.inf))
    (low, high), mean = 2 + np.exp(expected), result.widened_risk_interval
    assert tuple(result.next_period_interval()) == close((min(low, mean.low), max(high, mean.high)))


def test_a_period_at_the_floor_leaves_the_log_scale():
    u = np.array([5.0, 0, 4, 3, 1])
    high = max(
        u.mean() + plain.t(4) * u.std(ddof=1) * np.sqrt(6 / 5),
        u[-1] + plain.t(4) * np.sqrt(np.mean(np.diff(u) ** 2)),
    )
    assert tuple(by_period(u, (0, np.inf)).next_period_interval()) == close((0, high))


def test_a_new_group_of_a_score_with_no_spread_has_a_kth_of_the_trials():
    rows = np.arange(40)
    y, groups = rows % 2, rows // 10
    found = holdout_risk(
        y, y, loss="zero_one", metrics=["accuracy"], groups=groups, confidence_level=0.2
    )
    errors = plain.wilson(0, 4 * (plain.z(0.2) / plain.t(3, 0.2)) ** 2, 0.2)[1]
    assert tuple(found.new_group_interval("accuracy")) == close((1 - 4 * errors, 1))


def test_a_row_that_is_tested_twice_counts_once_in_its_groups_figure():
    groups, losses = ROWS // 6, 1 + CHANCES
    splits = [
        (ROWS[np.isin(groups, train)], ROWS[np.isin(groups, test) & (2 + turn >= ROWS % 6)])
        for turn, (train, test) in enumerate(
            ShuffleSplit(4, test_size=0.6, random_state=0).split(np.arange(15))
        )
    ]
    tested = np.unique(np.concatenate([test for _, test in splits]))
    u = np.log([losses[tested[groups[tested] == g]].mean() for g in np.unique(groups[tested])])
    found = cross_val_interval(
        Column(),
        losses[:, None],
        1e-30 * ROWS,
        scoring="neg_mean_absolute_error",
        cv=splits,
        groups=groups,
        widening=1.5,
    ).new_group_interval("absolute_error")
    arm = plain.t(len(u) - 1) * u.std(ddof=1) * np.sqrt(1 + 1 / len(u))
    assert tuple(np.log(found)) == close(around(u.mean(), arm))


@pytest.mark.parametrize("weights", [np.ones(N), WEIGHTS], ids=["plain", "weights"])
def test_a_scorer_that_a_subgroup_lacks_in_one_fold_is_that_of_the_other_folds(weights):
    def of_both_classes(y_true, scores, sample_weight=None):
        return np.average(scores, weights=sample_weight) if np.ptp(y_true) else np.nan

    def run(rows):
        return out_of_fold_risk(
            Y[rows],
            CHANCES[rows],
            loss="brier",
            metrics={"own": make_scorer(of_both_classes, response_method="decision_function")},
            folds=FOLDS[rows],
            sample_weight=weights[rows],
            interval="skew",
            store_predictions=True,
        )

    inside = (FOLDS > 0) | (Y == 0)
    found, alone = run(ROWS).by(inside)[True].metrics["own"], run(FOLDS > 0).metrics["own"]
    assert found.value == close(
        np.mean([np.average(CHANCES, weights=weights * (k == FOLDS)) for k in (1, 2)])
    )
    # Only the corrections for the number of rows differ.
    assert found.standard_error == close(alone.standard_error, 0.01)
    lopsided = [sum(each.plain_interval) / 2 - each.value for each in (found, alone)]
    assert lopsided[0] == close(lopsided[1], 0.1)


@pytest.mark.parametrize("floor", [0, -3, -np.inf])
def test_a_subgroups_allowance_is_in_proportion_to_its_height_above_the_floor(floor):
    loss = FunctionLoss(lambda y_true, y_pred: (y_true - y_pred) ** 2 / 10, bounds=(floor, np.inf))
    model = CVRiskEstimator(
        Ridge(), loss=loss, cv=3, widening="halves", store_predictions=True, random_state=0
    )
    whole = model.fit(*regression(N, 25)).result_
    part = whole.by(CHANCES > 0.7)[True]
    share = 1 if floor == -np.inf else (part.risk - floor) / (whole.risk - floor)
    assert whole.widening.allowance > 1e-5
    assert part.widening.allowance == close(share * whole.widening.allowance)


def test_the_baseline_of_a_score_is_a_score():
    found = holdout_risk(Y, CHANCES > 0.5, loss="zero_one", metrics=["accuracy"])
    assert found.metrics["accuracy"].baseline == close(1 - Y.mean())
