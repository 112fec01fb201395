"""Ranges that are not 0 to 1, limits that seldom bind, and samples with next to nothing in them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from sklearn_cvrisk import CVRiskEstimator, compare, holdout_risk
from sklearn_cvrisk.intervals import Bootstrap, ClopperPearson, LossSample, Student, Wilson
from sklearn_cvrisk.intervals._binomial import PairedProportions
from sklearn_cvrisk.intervals._table import holdout_interval
from sklearn_cvrisk.losses import FunctionLoss
from sklearn_cvrisk.widenings._budget import ErrorBudget
from sklearn_cvrisk.widenings._ends import make_ends
from tests.formulas import plain
from tests.formulas.plain import Column, around, close, of_losses

N = 40
ROWS = np.arange(N)
# Mean 0 and variance 1, with no skewness and no tails.
SIGNS = np.tile([-1.0, 1.0], N // 2)


def widened(sample, factor=1.3, least=1.1, allowance=0.0):
    interval, error = holdout_interval(Student(), sample, 0.95)
    budget = ErrorBudget(
        sample=sample,
        standard_error=error,
        holdout=interval,
        f0=least,
        allowance=allowance,
    )
    return make_ends(budget.at_least("given", factor)).found


@pytest.mark.parametrize(("trials", "used"), [(25, 25), (90, N)])
def test_a_proportion_between_2_and_7_is_one_between_0_and_1_rescaled(trials, used):
    sample = LossSample(values=2 + 5.0 * (ROWS < 8), bounds=(2, 7), trials=trials)
    expected = 2 + 5 * np.array(plain.wilson(0.2, used))
    assert Wilson().ends(sample, 0.95) == close(tuple(expected))
    expected = 2 + 5 * np.array(plain.wilson(0.2, used / 1.3**2))
    assert tuple(widened(sample).raw_interval) == close(tuple(expected))


def test_bonett_price_on_a_range_of_two():
    gaps = 2.0 * (ROWS < 7) - 2.0 * (ROWS >= 38)
    sample = LossSample(values=gaps, bounds=(-2, 2), trials=N, is_difference=True)
    p, q = 8 / (N + 2), 3 / (N + 2)
    expected = around(2 * (p - q), 2 * plain.z() * np.sqrt((p + q - (p - q) ** 2) / (N + 2)))
    assert PairedProportions().ends(sample, 0.95) == close(expected)


@pytest.mark.parametrize("order", [1, -1])
def test_a_difference_of_proportions_has_the_fewer_trials(order):
    y = ROWS < 20
    a, b = (holdout_risk(y, count > ROWS, loss="one_minus_precision") for count in (8, 15)[::order])
    assert tuple(compare(a, b).plain_interval) == close(around(0, plain.z() * np.sqrt(2) / (8 + 2)))


def test_a_difference_is_clipped_to_the_width_of_the_range():
    loss = FunctionLoss(lambda y_true, y_pred: y_pred, bounds=(2, 7))
    a, b = (holdout_risk([3.0, 4, 5], each, loss=loss) for each in ([7.0, 7, 2], [2.0, 2, 7]))
    assert tuple(compare(a, b).plain_interval) == (-5, 5)


@pytest.mark.parametrize("errors", [1, N - 1, N])
def test_a_users_loss_of_0_and_1_gets_the_binomial_interval(errors):
    expected = tuple(stats.binomtest(errors, N).proportion_ci())
    assert ClopperPearson().ends(LossSample(values=1.0 * (errors > ROWS)), 0.95) == close(expected)


def test_a_binomial_interval_is_for_the_proportions_among_the_metrics_and_not_for_differences():
    y, chances = ROWS % 2, np.linspace(0.1, 0.8, N)
    a, b = (
        holdout_risk(y, each, loss="zero_one", metrics=["recall", "brier"], interval="wilson")
        for each in (np.c_[1 - chances, chances], np.c_[chances, 1 - chances])
    )
    assert tuple(a.metrics["recall"].plain_interval) == close(
        plain.wilson(np.mean(chances[1::2] > 0.5), 20)
    )
    assert tuple(a.metrics["brier"].plain_interval) == close(plain.student((y - chances) ** 2))
    assert compare(a, b).plain_interval.method == "bonett_price"


def test_thirty_events_are_many():
    found = holdout_risk(np.arange(150) < 120, np.arange(150) < 90, loss="one_minus_recall")
    assert found.risk_interval.method == "student"


def test_the_bootstrap_follows_the_level():
    losses = np.random.default_rng(1).gamma(2, size=N)
    means = losses[np.random.default_rng(4).integers(N, size=(200, N))].mean(axis=1)
    found = of_losses(losses, interval=Bootstrap(200, 4), confidence_level=0.8)
    assert tuple(found.risk_interval) == close(tuple(np.quantile(means, [0.1, 0.9])))


def test_a_score_with_no_trial_is_refused():
    with pytest.raises(ValueError, match="No row is called positive"):
        holdout_risk(ROWS % 2, 0 * ROWS, loss="one_minus_precision", interval="student")


def test_no_errors_in_a_few_groups_keep_korn_and_graubards_count():
    found = holdout_risk(ROWS % 2, ROWS % 2, loss="zero_one", groups=ROWS // 5, interval="student")
    trials = 8 * (plain.z() / plain.t(7)) ** 2
    assert tuple(found.risk_interval) == close((0, 1 - 0.025 ** (1 / trials)))


def test_groups_that_balance_out_have_no_variance():
    values = np.tile([0.1, 0.7, 0.3], 7)
    assert LossSample(values=values, groups=np.arange(21) // 3).standard_error == 0


def test_a_row_with_nearly_all_the_weight_leaves_one_degree_of_freedom():
    losses, weights = 300 + SIGNS, np.r_[1000, np.ones(N - 1)]
    arm = plain.t(1) * plain.standard_error(losses, weights)
    expected = around(np.average(losses, weights=weights), arm)
    assert tuple(of_losses(losses, sample_weight=weights).risk_interval) == close(expected)


def test_two_unequal_groups_leave_the_widening_one_degree_of_freedom():
    sample = LossSample(values=ROWS * 1.0, groups=(ROWS >= 10) * 1)
    expected = around(19.5, 1.3 * plain.t(1) * plain.standard_error(ROWS, groups=sample.groups))
    assert tuple(widened(sample).raw_interval) == close(expected)


@pytest.mark.parametrize("floor", [0, -5])
@pytest.mark.parametrize(("height", "is_capped"), [(1, False), (0.12, False), (0.1, True)])
def test_the_log_scale_arm_reaches_at_most_e_cubed_times_the_risk(floor, height, is_capped):
    """Influence values may lie below the range of their mean, as those of R² do."""
    sample = LossSample(values=floor + height + SIGNS, bounds=(floor, np.inf))
    arm = plain.t(N - 1) * stats.sem(SIGNS)
    assert (arm / height > 3) == is_capped
    top = height * np.e**3 if is_capped else np.exp(np.log(height) + arm / height)
    found = widened(sample, factor=1, least=1).raw_interval
    assert tuple(found) == close((floor + height - arm, floor + top))


@pytest.mark.parametrize(
    ("risk", "kind"),
    [(0.5, {}), (0.5, {"bounds": (-2, 2), "is_difference": True}), (0, {"bounds": (0, np.inf)})],
    ids=["no floor", "a difference", "at the floor"],
)
@pytest.mark.parametrize("allowance", [0.2, -0.2])
def test_no_log_scale_without_a_height(risk, kind, allowance):
    found = widened(LossSample(values=risk + SIGNS, **kind), allowance=allowance)
    low, high = around(risk, 1.3 * plain.t(N - 1) * stats.sem(SIGNS))
    expected = (low - 0.2, high) if allowance > 0 else (low, high + 0.2)
    assert tuple(found.raw_interval) == close(expected)
    assert found.raw_standard_error == close(1.3 * stats.sem(SIGNS))


def test_a_difference_of_proportions_is_not_widened_as_a_proportion():
    sample = LossSample(values=SIGNS, bounds=(-1, 1), is_difference=True)
    expected = around(0, 1.3 * plain.t(N - 1) * stats.sem(SIGNS))
    assert tuple(widened(replace(sample, trials=N)).raw_interval) == close(expected)


@pytest.mark.parametrize("factor", [1, 2])
def test_a_whole_factor(factor):
    model = CVRiskEstimator(Column(), loss="absolute_error", cv=2, widening=factor)
    found = model.fit((5 + SIGNS)[:, None], ROWS * 1e-30).result_
    assert found.widening.factor == factor
    expected = around(5, factor * plain.t(N - 1) * stats.sem(SIGNS))
    assert tuple(found.widened_interval) == close(expected)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("gap", "is_rounding"), [(1e-14, True), (1e-9, False)])
def test_only_rounding_is_taken_for_no_difference(sign, gap, is_rounding):
    """The rounding is relative to the largest loss, which may be a negative one."""
    loss = FunctionLoss(lambda y_true, y_pred: y_pred, bounds=(-np.inf, np.inf))
    values = -1e6 * ROWS
    a, b = (
        holdout_risk(ROWS + 0.5, each, loss=loss) for each in (values * (1 + sign * gap), values)
    )
    expected = 0 if is_rounding else sign * gap * values.mean()
    assert compare(a, b).difference == close(expected, 1e-5)


@pytest.mark.parametrize(("end", "noise"), [(0, 1e-14), (1, -1e-14)])
def test_rounding_beside_an_end_does_not_cost_a_proportion_its_trials(end, noise):
    sample = LossSample(values=end + noise + SIGNS, bounds=(0, 1), trials=N)
    assert sample.mean == end
    exact = stats.binomtest(end * N, N).proportion_ci(method="exact")
    assert ClopperPearson().ends(sample, 0.95) == close(tuple(exact))
    assert LossSample(values=end + noise + SIGNS, bounds=(0, 1)).mean != end
