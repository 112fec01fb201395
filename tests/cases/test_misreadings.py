"""What a newcomer could misread is said in words."""

import numpy as np
import pandas as pd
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


def test_a_column_with_the_index_of_y_in_another_order():
    X, y = regression(300)
    table = pd.DataFrame({"y": y, "rule": X[:, 0], "side": X[:, 1] > 0})
    mixed = table.sample(frac=1, random_state=0)
    result = cross_val_interval(Ridge(), X[mixed.index], mixed["y"])
    for labels in (table["side"], table[["side"]], [table["side"]], {"side": table["side"]}):
        with pytest.warns(CVRiskWarning, match="index_order"):
            result.by(labels)
    with pytest.warns(CVRiskWarning, match="index_order"):
        doubted = result.reevaluate(baseline=table["rule"])
    for right in (table.loc[mixed.index], mixed.set_index(mixed.index + 1000)):
        assert codes(result.by(right["side"])) == []
        assert codes(doubted.reevaluate(baseline=right["rule"])) == []
