"""Error rates, their numbers of trials, and their differences."""

import numpy as np
import pytest
from scipy import stats

from sklearn_cvrisk import compare, holdout_risk
from tests.formulas import plain
from tests.formulas.plain import around, close

N = 120
ROWS = np.arange(N)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, N)
GROUPS = ROWS // 8


def of_errors(wrong, **options):
    y = np.arange(len(wrong)) % 2
    return holdout_risk(y, np.where(wrong, 1 - y, y), loss="zero_one", **options)


@pytest.mark.parametrize("errors", [0, 1, 17, 60, N])
@pytest.mark.parametrize(
    ("interval", "method"), [("auto", "exact"), ("clopper_pearson", "exact"), ("wilson", "wilson")]
)
def test_a_plain_error_rate(errors, interval, method):
    found = of_errors(errors > ROWS, interval=interval, confidence_level=0.9)
    expected = stats.binomtest(errors, N).proportion_ci(0.9, method)
    assert tuple(found.risk_interval) == close(tuple(expected))


@pytest.mark.parametrize("heavy", [True, False], ids=["variance decides", "Kish decides"])
def test_trials_under_weights(heavy):
    wrong = (WEIGHTS > 2.8) if heavy else (WEIGHTS < 0.8)
    rate = np.average(wrong, weights=WEIGHTS)
    implied = plain.implied_trials(rate, plain.standard_error(wrong * 1.0, WEIGHTS), N)
    assert (implied < plain.kish(WEIGHTS)) == heavy
    trials = min(implied, plain.kish(WEIGHTS))
    found = of_errors(wrong, sample_weight=WEIGHTS)
    assert tuple(found.risk_interval) == close(plain.wilson(rate, trials))
    events = rate * trials
    exact = stats.beta.ppf([0.025, 0.975], [events, events + 1], trials - events + np.array([1, 0]))
    assert tuple(found.reevaluate(interval="clopper_pearson").risk_interval) == close(tuple(exact))


@pytest.mark.parametrize("level", [0.8, 0.95])
@pytest.mark.parametrize(
    ("wrong", "count"),
    [(ROWS < 20, None), (ROWS % 7 == 0, N), (ROWS < 0, 15)],
    ids=["errors cluster", "errors are spread evenly", "no errors"],
)
def test_korn_graubard(wrong, count, level):
    """The effective rows are at most the real ones, and shrink by (z / t)² for few groups."""
    rate = wrong.mean()
    count = count or rate * (1 - rate) / plain.standard_error(wrong * 1.0, groups=GROUPS) ** 2
    trials = count * (plain.z(level) / plain.t(14, level)) ** 2
    found = of_errors(wrong, groups=GROUPS, confidence_level=level)
    assert tuple(found.risk_interval) == close(plain.wilson(rate, trials, level))


@pytest.mark.parametrize(
    ("misses", "method"), [(29, "wilson"), (31, "student"), (69, "student"), (71, "wilson")]
)
def test_auto_turns_to_student_at_thirty_events_of_either_kind(misses, method):
    rows = np.arange(150)
    y, predicted = rows < 100, (rows >= misses) & (rows < 110)
    found = holdout_risk(y, predicted, loss="one_minus_recall").risk_interval
    assert found.method == method


def test_bonett_price():
    """Their formula, from the two counts of disagreements."""
    for only_a, only_b in [(9, 2), (0, 5), (0, 0), (30, 31)]:
        both = ROWS >= 110
        a = both | (only_a > ROWS)
        b = both | ((only_a <= ROWS) & (only_a + only_b > ROWS))
        p, q = (only_a + 1) / (N + 2), (only_b + 1) / (N + 2)
        expected = around(p - q, plain.z(0.9) * np.sqrt((p + q - (p - q) ** 2) / (N + 2)))
        found = compare(*(of_errors(wrong, confidence_level=0.9) for wrong in (a, b)))
        assert found.difference == close((only_a - only_b) / N)
        assert tuple(found.plain_interval) == close(expected)


def test_bonett_price_with_groups_takes_the_disagreements_that_the_variance_implies():
    a, b = ROWS < 14, ROWS % 9 == 0
    gaps = a * 1.0 - b
    net = gaps.sum()
    total = N**2 * plain.standard_error(gaps, groups=GROUPS) ** 2 + net**2 / N
    p, q = ((total + net) / 2 + 1) / (N + 2), ((total - net) / 2 + 1) / (N + 2)
    expected = around(p - q, plain.t(14) * np.sqrt((p + q - (p - q) ** 2) / (N + 2)))
    found = compare(of_errors(a, groups=GROUPS), of_errors(b, groups=GROUPS))
    assert tuple(found.plain_interval) == close(expected)
