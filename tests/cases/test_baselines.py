"""The baseline is a fair rival, and the summary says truly what it is."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, LeaveOneGroupOut

from sklearn_cvrisk import cross_val_interval


@pytest.mark.parametrize(
    "cv", [LeaveOneGroupOut(), GroupKFold(10), GroupShuffleSplit(40, test_size=1, random_state=0)]
)
def test_a_coin_does_not_beat_the_baseline_on_sites_with_unlike_shares(cv):
    sites = np.repeat(np.arange(10), 100)
    y = np.concatenate([np.arange(100) < (25, 75)[site % 2] for site in range(10)])
    coin = DummyClassifier(strategy="uniform", random_state=0)
    baseline = cross_val_interval(coin, np.zeros((1000, 1)), y, groups=sites, cv=cv).baseline
    assert baseline.risk == pytest.approx(0.5, abs=0.03)
    assert not baseline.beaten
