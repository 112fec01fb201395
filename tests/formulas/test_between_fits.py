"""What the halves add for differences between fits, from losses that the test sets itself."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from sklearn_cvrisk import Interval
from sklearn_cvrisk.intervals import LossSample
from sklearn_cvrisk.widenings import Evidence, Halves
from sklearn_cvrisk.widenings._shift import factor_with_shift
from tests.formulas import plain
from tests.formulas.plain import close

N = 2000
rng = np.random.default_rng(0)
LOSSES, NOISE = rng.standard_normal((2, N))
WEIGHTS = rng.uniform(1e-4, 2e-4, N)
SIDES = np.arange(N) % 2


def evidence_of(changes, offsets=(0, 0), n_passes=1, **kind):
    """The main folds have equal weight, and their means lie at these offsets from the risk."""
    sample = LossSample(values=LOSSES, weights=WEIGHTS, **kind)
    main = SimpleNamespace(
        weights=np.full(len(offsets), n_passes * WEIGHTS.sum() / len(offsets)),
        means=sample.mean + np.array(offsets),
        mean=sample.mean,
    )
    halves = SimpleNamespace(row_means=lambda _: LOSSES + changes, row_folds=lambda _: SIDES)
    return Evidence(
        risk=sample.mean,
        standard_error=sample.standard_error,
        sample=sample,
        losses={"main": main, "halves": halves},
        training_share=0.9,
    )


def widen(evidence):
    interval = Interval(low=-1, high=1, confidence_level=0.95, method="given")
    return Halves().widen(interval, evidence)


def variance(values):
    return plain.standard_error(values, WEIGHTS) ** 2


@pytest.mark.parametrize(("is_difference", "cap"), [(False, 2), (True, 3)])
def test_the_cap_on_the_covariance(is_difference, cap):
    assert widen(evidence_of(5 * NOISE, is_difference=is_difference)).factor ** 2 == close(1 + cap)


def test_the_allowance_is_capped_by_the_height_above_the_floor():
    height = np.average(LOSSES, weights=WEIGHTS) + 7
    assert widen(evidence_of(100, bounds=(-7, np.inf))).allowance == close(0.2 * height)


@pytest.mark.parametrize(("k", "n_passes", "gap"), [(2, 1, 0.028), (6, 2, 0.04)])
def test_the_luck_of_the_refit_is_the_variance_between_folds_that_rows_do_not_explain(
    k, n_passes, gap
):
    offsets = np.tile([-gap, gap], k // 2)
    between_fits = np.var(offsets, ddof=1) - variance(LOSSES) * k / n_passes
    luck, covariance = between_fits * (1 + 1 / k), variance(NOISE)
    assert 0 < luck < covariance * N / 1000
    found = widen(evidence_of(NOISE, offsets, n_passes))
    assert found.factor**2 == close(1 + (covariance + luck) / variance(LOSSES))


@pytest.mark.parametrize(("k", "n_passes"), [(4, 1), (10, 1), (10, 2)])
def test_luck_beyond_its_usual_limit_counts_as_far_as_it_is_clear(k, n_passes):
    offsets, changes = np.tile([-0.5, 0.5], k // 2), 0.1 * NOISE
    by_chance = variance(LOSSES) * k / n_passes * stats.chi2.ppf(0.99, k - 1) / (k - 1)
    clear = (np.var(offsets, ddof=1) - by_chance) * (1 + 1 / k)
    added = variance(changes) * (1 + N / 1000) + clear
    found = widen(evidence_of(changes, offsets, n_passes))
    assert found.factor**2 == close(1 + added / variance(LOSSES))


@pytest.mark.parametrize(("k", "kind"), [(20, {}), (10, {"trials": 990, "bounds": (-9, 9)})])
def test_folds_of_under_a_hundred_effective_rows_or_trials_show_nothing_clearly(k, kind):
    found = widen(evidence_of(NOISE, np.tile([-0.5, 0.5], k // 2), **kind))
    assert found.factor**2 == close(1 + variance(NOISE) * (1 + N / 1000) / variance(LOSSES))


@pytest.mark.parametrize(("noise", "shift"), [(0.5, 0.1), (2, 0.1), (2, 5)])
def test_a_shift_counts_in_full_at_most_and_up_to_a_factor_of_ten(noise, shift):
    changes = noise * NOISE + shift * SIDES
    shifts = [np.average(changes, weights=WEIGHTS * (side == SIDES)) for side in (0, 1)]
    added = min(1, variance(changes) / variance(LOSSES)) * np.mean(np.square(shifts))
    expected = np.sqrt(1.2**2 + added / variance(LOSSES))
    assert (expected > 10) == (shift == 5)
    assert factor_with_shift(1.2, evidence_of(changes)) == close(min(expected, 10))
