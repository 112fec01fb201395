"""Differences, the tied set, and the winner's optimism."""

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import GroupKFold, KFold

from sklearn_cvrisk import RiskGridSearchCV, SimplestTied, compare, out_of_fold_risk
from tests.formulas import plain
from tests.formulas.plain import Column, close


def negated(interval):
    """Return the interval of an error, given that of its neg_ scorer."""
    return -interval.high, -interval.low


def search(losses, groups=None, **options):
    """Fit a search whose candidates have these absolute errors, one column each."""
    y = np.random.default_rng(9).standard_normal(len(losses))
    found = RiskGridSearchCV(
        Column(),
        {"index": list(range(losses.shape[1]))},
        scoring="neg_mean_absolute_error",
        cv=KFold(2) if groups is None else GroupKFold(2),
        **options,
    )
    return found.fit(y[:, None] + losses, y, **({} if groups is None else {"groups": groups}))


def rivals(statistics, n=80):
    """Return a best candidate, then rivals whose differences from it have these t statistics."""
    rng = np.random.default_rng(0)
    best = 10 + rng.standard_normal(n)
    noise = stats.zscore(rng.standard_normal((n, len(statistics))), ddof=1)
    return np.column_stack([best, best[:, None] + noise + np.array(statistics) / np.sqrt(n)])


@pytest.mark.parametrize(
    ("statistic", "margin", "verdict"),
    [
        (3.1, 0, "a_better"),
        (2.9, 0, "undecided"),
        (-3.1, 0, "b_better"),
        (3.1, 0.1, "undecided"),
        (1, 0.45, "equivalent"),
        (1, 0.44, "undecided"),
    ],
)
def test_a_difference_is_a_widened_paired_t_interval(statistic, margin, verdict):
    # 1.5 × t(79) is 2.986, and the standard error 0.1118.
    a, b = rivals([statistic]).T
    results = [out_of_fold_risk(0 * each, each, loss="absolute_error") for each in (a, b)]
    found = compare(*results, margin=margin)
    ends = tuple(stats.ttest_rel(a, b).confidence_interval())
    assert tuple(found.plain_interval) == close(ends)
    assert tuple(found.widened_interval) == close(plain.stretched(ends, 1.5, np.mean(a - b)))
    assert found.verdict == verdict


@pytest.mark.parametrize(("level", "factor"), [(0.95, 1.5), (0.8, 1.2)])
@pytest.mark.parametrize("n_rivals", [2, 3, 6])
def test_the_tied_set_divides_the_level_by_the_rivals(n_rivals, level, factor):
    edge = factor * plain.t(79, 1 - (1 - level) / n_rivals)
    losses = rivals([1.001 * edge, 0.999 * edge] + [20] * (n_rivals - 2))
    report = search(losses, confidence_level=level, widening=factor).report_
    assert report.tied == [0, 2]

    # The table's own intervals are at the level that was asked for.
    gaps = losses[:, 1] - losses[:, 0]
    expected = plain.stretched(plain.student(gaps, level=level), factor, gaps.mean())
    table = report.candidates
    assert (-table["difference_high"][1], -table["difference_low"][1]) == close(expected)


def test_simplest_tied_takes_the_simplest_of_that_set():
    rule = SimplestTied(lambda params: -params["index"])
    assert search(rivals([1, 2, 9]), refit=rule).best_index_ == 2


@pytest.mark.parametrize(
    ("n", "size", "resamples"), [(60, 1, 500), (90, 3, 500), (2000, 1, 500), (2001, 1, 200)]
)
@pytest.mark.parametrize("factor", [1, 3])
def test_the_selection_bootstrap(n, size, resamples, factor):
    losses = 3 + np.random.default_rng(1).gamma(2, size=(n, 6))
    unit, n_units = np.arange(n) // size, n // size
    groups = unit if size > 1 else None
    winner = losses.mean(axis=0).argmin()

    rng, chosen, optimisms = np.random.default_rng(0), [], []
    for _ in range(resamples):
        times = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)[unit]
        choice = np.repeat(losses, times, axis=0).mean(axis=0).argmin()
        left_out = losses[times == 0].mean(axis=0)
        chosen.append(left_out[choice])
        optimisms.append(left_out[choice] - left_out[winner])
    optimism, raw = np.mean(optimisms), losses[:, winner].mean()
    assert optimism > 0
    ends = np.array(plain.student(losses[:, winner], groups=groups, level=0.9)) + optimism
    low, high = plain.stretched(ends, factor, raw + optimism)
    tails = raw + optimism + np.quantile(chosen, [0.05, 0.95]) - np.mean(chosen)
    assert (tails[1] > high) == (factor == 1)

    report = search(losses, groups, widening=factor, confidence_level=0.9).report_
    assert (report.raw_risk, -report.value) == close((raw, raw + optimism))
    assert negated(report.plain_interval) == close(tuple(ends))
    expected = min(low, tails[0]), max(high, tails[1])
    assert negated(report.interval) == close(expected)


def test_a_clear_winner_has_no_optimism():
    losses = rivals([30, 40])
    assert -search(losses).report_.value == close(losses[:, 0].mean())
