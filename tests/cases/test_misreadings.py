"""What a newcomer could misread is said in words."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit

from sklearn_cvrisk import CVRiskEstimator, CVRiskWarning, cross_val_interval
from tests.data import codes, regression


def said(result):
    return " ".join(result.summary().split())


def test_hac_on_shuffled_folds_is_no_backtest():
    X, y = regression(300)
    with pytest.warns(CVRiskWarning, match="shuffled_periods.*TimeSeriesSplit"):
        cross_val_interval(Ridge(), X, y, interval="hac")
    for cv in (TimeSeriesSplit(), KFold()):
        weights = np.arange(300) % 2
        model = CVRiskEstimator(Ridge(), cv=cv, interval="hac").fit(X, y, sample_weight=weights)
        assert "shuffled_periods" not in codes(model)
        result = cross_val_interval(Ridge(), X, y, cv=cv, interval="hac")
        assert "shuffled_periods" not in codes(result.by(weights))
