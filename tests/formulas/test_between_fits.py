"""What the halves add for differences between fits, from losses that the test sets itself."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from sklearn_cvrisk import Interval
from sklearn_cvrisk._data.splits import Layout
from sklearn_cvrisk.intervals import LossSample
from sklearn_cvrisk.widenings import Evidence, FoldLosses, Halves
from sklearn_cvrisk.widenings._halves import FoldScatter
from tests.formulas import plain
from tests.formulas.plain import close

N = 2400
rng = np.random.default_rng(0)
LOSSES, NOISE = rng.standard_normal((2, N))
WEIGHTS = rng.uniform(1e-4, 2e-4, N)
ROWS = np.arange(N)
SIDES = rng.permutation(N) % 2


def evidence_from(e, h, folds=ROWS % 10, sides=SIDES, weights=None, **kind):
    def by_fold(values, blocks):
        layout = Layout(rows=slice(None), folds=blocks, shape=(1, blocks.max() + 1, 1))
        return FoldLosses(values, layout, weights, None, N)

    sample = LossSample(values=e, weights=weights, **kind)
    return Evidence(
        risk=sample.mean,
        standard_error=sample.standard_error,
        sample=sample,
        losses={"main": by_fold(e, folds), "halves": by_fold(h, sides)},
        training_share=1 - 1 / (folds.max() + 1),
    )


def evidence_of(changes, **kind):
    """Each row is a fold, so that the folds show no variance between fits."""
    found = evidence_from(LOSSES, LOSSES + changes, ROWS, weights=WEIGHTS, **kind)
    return replace(found, training_share=0.9)


def widen(evidence, level=0.95):
    interval = Interval(low=-1, high=1, confidence_level=level, method="given")
    return Halves().widen(interval, evidence)


def variance(values):
    return plain.standard_error(values, WEIGHTS) ** 2


@pytest.mark.parametrize(("is_difference", "cap"), [(False, 2), (True, 3)])
def test_the_cap_on_the_covariance(is_difference, cap):
    found = widen(evidence_of(5 * NOISE, is_difference=is_difference))
    assert found.factor**2 == close(1 + cap)


def test_the_allowance_is_capped_by_the_height_above_the_floor():
    height = np.average(LOSSES, weights=WEIGHTS) + 7
    assert widen(evidence_of(100, bounds=(-7, np.inf))).allowance == close(0.2 * height)


def unstable(k, gap):
    """Return e, h and the folds, where the fits lie at -gap, -gap, gap, gap, and so on."""
    folds = ROWS % k
    return LOSSES + gap * np.where(folds % 4 < 2, -1, 1), LOSSES + 0.7 * NOISE, folds


def terms(e, h, folds, sides, is_nested=False):
    """Return v, and the variance between fits: in all, and beyond what chance explains."""
    k = folds.max() + 1
    own, control = (
        x - np.array([x[sides == side].mean() for side in (0, 1)])[sides] for x in (e, h)
    )
    slope = np.polyfit(control, own, 1)[0]
    means = np.array([(own - slope * control)[folds == fold].mean() for fold in range(k)])
    sets = (means[0::2], means[1::2]) if is_nested else (means,)
    freedom = k - len(sets)
    seen = sum(np.var(each) * len(each) for each in sets) / freedom
    of_rows = k * stats.sem(own - slope * control) ** 2
    by_chance = of_rows * stats.chi2.ppf(0.99, freedom) / freedom
    unit = stats.sem(e) ** 2 / (1 + 1 / k)
    return np.var(h - e) / np.var(e), (seen - of_rows) / unit, (seen - by_chance) / unit


def test_the_variance_between_fits_is_what_the_rows_and_the_half_models_do_not_explain():
    e, h, folds = unstable(10, -0.01)
    v, u, _ = terms(e, h, folds, SIDES)
    assert 0.1 < u < v * N / 1000
    assert widen(evidence_from(e, h, folds)).factor ** 2 == close(1 + v + u)


def test_folds_whose_own_estimates_all_lie_above_their_rows_differ_no_more_for_it():
    """A fold's own estimate need not be the mean of its rows' values, as with AUC."""
    e, h, folds = unstable(10, -0.01)
    v, u, _ = terms(e, h, folds, SIDES)
    raised = replace(evidence_from(e, h, folds), losses=evidence_from(e + 1, h, folds).losses)
    assert widen(raised).factor ** 2 == close(1 + v + u)


def test_folds_of_harder_rows_add_nothing():
    e = LOSSES + ROWS % 10
    assert widen(evidence_from(e, e + 0.01 * NOISE)).factor == 1.05


@pytest.mark.parametrize(("k", "level"), [(4, 0.95), (10, 0.95), (10, 0.8)])
def test_beyond_its_usual_limit_it_counts_as_far_as_it_is_clear_with_students_quantile(k, level):
    e, h, folds = unstable(k, 0.3)
    v, u, clear = terms(e, h, folds, SIDES)
    usual = v * N / 1000
    expected = usual + min(u - usual, clear) * (plain.t(k - 1, level) / plain.z(level)) ** 2
    assert widen(evidence_from(e, h, folds), level).factor ** 2 == close(1 + v + expected)


def test_with_halves_of_whole_folds_only_the_folds_of_one_half_are_compared():
    e, h, folds = unstable(8, 0.3)
    v, u, clear = terms(e, h, folds, folds % 2, is_nested=True)
    v *= (2 + 8 / 7 - 2) / (2 - 8 / 7)
    usual = v * N / 1000
    expected = usual + min(u - usual, clear) * (plain.t(6) / plain.z()) ** 2
    assert widen(evidence_from(e, h, folds, folds % 2)).factor ** 2 == close(1 + v + expected)


@pytest.mark.parametrize(("k", "kind"), [(30, {}), (10, {"trials": 990, "bounds": (-9, 9)})])
def test_folds_of_under_a_hundred_rows_or_trials_show_nothing_clearly(k, kind):
    e, h, folds = unstable(k, 0.5)
    v = terms(e, h, folds, SIDES)[0]
    assert widen(evidence_from(e, h, folds, **kind)).factor ** 2 == close(1 + v * (1 + N / 1000))


SQUARES, POSITIVE = LOSSES**2, {"bounds": (0, np.inf)}
ONE_OUTLIER = SQUARES + 5 * N * (ROWS == 0)


@pytest.mark.parametrize(
    ("e", "h", "kind", "is_open"),
    [
        (SQUARES, 0.5 * SQUARES, POSITIVE, True),
        (SQUARES + 7, 0.5 * SQUARES + 7, {"bounds": (7, np.inf)}, True),
        (SQUARES, 0.5 * SQUARES, POSITIVE | {"folds": ROWS // 240, "sides": ROWS // 240 % 2}, True),
        (SQUARES, 0.7 * SQUARES, POSITIVE, False),
        (SQUARES, SIDES * SQUARES, POSITIVE, False),
        (ONE_OUTLIER, SQUARES, POSITIVE, False),
        (SQUARES, 0.5 * SQUARES, POSITIVE | {"folds": ROWS // 240}, False),
        (SQUARES, 0.5 * SQUARES, POSITIVE | {"has_direction": False}, False),
        (SQUARES, 0.5 * SQUARES, {"bounds": (0, 99), "trials": 500}, False),
        (SQUARES, 0.5 * SQUARES, {}, False),
    ],
    ids=[
        "much better",
        "above another floor",
        "halves of whole stretches",
        "a little better",
        "only one of them",
        "not clearly",
        "random halves against stretches",
        "no direction",
        "a one-sided proportion",
        "no floor",
    ],
)
def test_the_interval_opens_if_both_half_models_are_clearly_much_better(e, h, kind, is_open):
    found = widen(evidence_from(e, h, **kind))
    assert found.is_open == is_open == np.isinf(found.raw_interval.high)
    assert (found.note is not None) == is_open


def test_a_saturated_model_opens_it_however_bad_its_halves_are():
    found = widen(replace(evidence_from(SQUARES, 9 * SQUARES, **POSITIVE), is_saturated=True))
    assert tuple(found.raw_interval) == (0, np.inf) and "penalty" in found.note


def test_a_difference_opens_with_either_model_unless_they_are_the_same():
    steady, worse = (evidence_from(SQUARES, share * SQUARES, **POSITIVE) for share in (1, 0.5))
    gap, none = (evidence_from(values, values, is_difference=True) for values in (NOISE, 0 * NOISE))
    assert tuple(widen(replace(gap, operands=(steady, worse))).raw_interval) == (-np.inf, np.inf)
    assert not widen(replace(gap, operands=(steady, steady))).is_open
    assert not widen(replace(none, operands=(worse, worse))).is_open


def test_a_measure_with_no_direction_gets_its_factor_times_students_interval():
    found = widen(evidence_from(SQUARES, SQUARES + NOISE - NOISE.mean(), has_direction=False))
    expected = plain.stretched(plain.student(SQUARES), found.factor, SQUARES.mean())
    assert tuple(found.raw_interval) == close(expected)


@pytest.mark.parametrize(("noise", "shift"), [(0.5, 0.1), (2, 0.3), (2, -0.1)])
def test_without_folds_that_show_it_a_shift_lies_between_the_halves_net_of_chance(noise, shift):
    changes = noise * NOISE + shift * SIDES
    d = [np.average(changes, weights=WEIGHTS * (side == SIDES)) for side in (0, 1)]
    v = variance(changes) / variance(LOSSES)
    added = min(1, v) * max(0, np.var(d, ddof=1) / variance(LOSSES) - 2 * v)
    assert (added > 0) == (shift > 0)
    found = widen(replace(evidence_of(changes), may_shift=True))
    assert found.factor**2 == close(1 + min(v, 2) + added)


@pytest.mark.parametrize("sign", [1, -1], ids=["upper tail", "lower tail"])
def test_a_heavy_tail_raises_the_skewness_on_either_side(sign):
    e = sign * np.abs(LOSSES) ** 2.4
    sums, _ = plain.units(e)
    a = plain.skewness_of_mean(sums)
    raised_by = abs(stats.skew(e)) / np.sqrt(8)
    assert 1.1 < raised_by < 1.5
    freedom = 2 / (sum(sums**4) / sum(sums**2) ** 2 - 1 / N - a**2)
    below, above = plain.hall_arms(raised_by * a, plain.t(freedom))
    expected = e.mean() + 1.05 * stats.sem(e) * np.array([-below, above])
    assert tuple(widen(evidence_from(e, e)).raw_interval) == close(tuple(expected))


@pytest.mark.parametrize(("n", "is_clear"), [(199, True), (198, False)])
def test_a_folds_rows_are_rounded_to_a_hundred_before_its_variance_can_be_clear(n, is_clear):
    folds = ROWS[:n] % 2
    e = LOSSES[:n] + 5 * folds
    layout = Layout(rows=slice(None), folds=folds, shape=(1, 2, 1))
    scatter = FoldScatter.of_losses(LossSample(values=e), FoldLosses(e, layout, None, None, n))
    assert (scatter.u_clear() > 0) == is_clear
