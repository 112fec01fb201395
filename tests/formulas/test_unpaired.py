"""The difference between two independent estimates, each with its own arms and allowance."""

import numpy as np
import pytest

from sklearn_cvrisk import Estimate, Interval, compare, holdout_risk
from sklearn_cvrisk._estimation.differences import unpaired
from sklearn_cvrisk.widenings import Widened
from tests.formulas import plain
from tests.formulas.plain import close


def with_arms(value, below, above, allowance):
    """Return an estimate whose noise has these arms, and whose allowance extends one of them."""
    low, high = value - below - max(allowance or 0, 0), value + above + max(-(allowance or 0), 0)
    interval = Interval(low=low, high=high, confidence_level=0.95, method="given")
    return Estimate(
        name="loss",
        value=value,
        standard_error=1,
        interval=interval,
        plain_interval=interval,
        widening=Widened(raw_interval=interval, raw_estimate=value, allowance=allowance),
    )


@pytest.mark.parametrize(
    ("of_a", "of_b", "lower", "higher"),
    [(2, 0.5, 2, 0.5), (-2, -0.5, 0.5, 2), (2, -0.5, 2.5, 0), (-2, 0.5, 0, 2.5), (None, 0, 0, 0)],
)
def test_noise_adds_in_quadrature_and_allowances_in_full(of_a, of_b, lower, higher):
    found = unpaired(with_arms(30, 3, 5, of_a), with_arms(20, 12, 4, of_b))
    # The difference is low if a is low and b high: arms of 3 and 4. Otherwise, 5 and 12.
    assert tuple(found.widened_interval) == close((10 - 5 - lower, 10 + 13 + higher))


def test_a_difference_of_scores_is_in_their_own_units():
    y = np.arange(50) % 2
    a, b = (
        holdout_risk(y, y ^ (np.arange(50) < errors), loss="zero_one", metrics=["recall"])
        for errors in (10, 30)
    )
    (low_a, high_a), (low_b, high_b) = plain.wilson(0.8, 25), plain.wilson(0.4, 25)
    found = compare(a, b, metric="recall", paired=False)
    assert (found.a.value, found.b.value, found.difference) == close((0.8, 0.4, 0.4))
    assert tuple(found.plain_interval) == close(
        (0.4 - np.hypot(0.8 - low_a, high_b - 0.4), 0.4 + np.hypot(high_a - 0.8, 0.4 - low_b))
    )
