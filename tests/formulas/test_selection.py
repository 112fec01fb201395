"""The bootstrap behind the winner's optimism, with weights, groups and repeats."""

import numpy as np
import pytest

from sklearn_cvrisk._data.splits import row_means
from sklearn_cvrisk._estimation.selection import out_of_bag_risks
from sklearn_cvrisk.intervals import LossSample
from tests.formulas.plain import close

N = 24
rng = np.random.default_rng(5)
LOSSES, WEIGHTS = rng.gamma(2, size=(3, N)), rng.uniform(0.1, 5, N)


@pytest.mark.parametrize("groups", [None, np.arange(N) // 2], ids=["rows", "groups"])
def test_choose_on_the_drawn_rows_and_score_on_the_rest(groups):
    units, draws, expected = (
        np.arange(N) if groups is None else groups,
        np.random.default_rng(0),
        [],
    )
    n_units = len(set(units))
    for _ in range(500):
        times = np.bincount(draws.integers(n_units, size=n_units), minlength=n_units)[units]
        winner = np.average(LOSSES, axis=1, weights=times * WEIGHTS).argmin()
        expected.append(np.average(LOSSES[[winner, 1]], axis=1, weights=(times == 0) * WEIGHTS))
    sample = LossSample(values=LOSSES[1], weights=WEIGHTS, groups=groups)
    assert np.transpose(out_of_bag_risks(LOSSES, sample, 1)) == close(np.array(expected))


def test_a_row_that_was_tested_several_times_has_its_mean_loss():
    found = row_means([np.array([1.0, 3, 5, 2, 4, 9])], np.array([2, 1, 3]))
    assert found.tolist() == [[2, 5, 5]]


def test_a_tie_in_errors_goes_to_the_first_candidate_and_not_to_rounding():
    n_rows, draws, expected = 569, np.random.default_rng(0), []
    errors = np.random.default_rng(1).random((10, n_rows)) < 0.07
    for _ in range(500):
        times = np.bincount(draws.integers(n_rows, size=n_rows), minlength=n_rows)
        expected.append(errors[(errors @ times).argmin(), times == 0].mean())
    losses = errors.astype(float)
    assert out_of_bag_risks(losses, LossSample(values=losses[0]), 0)[0] == close(np.array(expected))
