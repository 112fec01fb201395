"""A metric is known by what it computes, never by its name or its repr."""

import pickle
from functools import partial

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import make_scorer

from sklearn_cvrisk import (
    CVRiskEstimator,
    compare,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
)
from sklearn_cvrisk.losses import CostMatrix
from sklearn_cvrisk.widenings import NestedCV
from tests.data import classification, figures, regression

X, Y = classification()
GUESS = (X[:, 0] > 0).astype(int)
A, B = [[0, 1], [5, 0]], [[0, 7], [1, 0]]
ENTRIES = {
    "wrapper": lambda **asked: CVRiskEstimator(RidgeClassifier(), **asked).fit(X, Y).result_,
    "holdout": partial(holdout_risk, Y, GUESS),
    "out of fold": partial(out_of_fold_risk, Y, GUESS),
}
at_every_entry = pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)


def cost(y_true, y_pred, fp):
    return fp * (y_pred > y_true) + 1.0 * (y_pred < y_true)


@at_every_entry
@pytest.mark.parametrize("stored", [lambda r: r, lambda r: pickle.loads(pickle.dumps(r))])
def test_one_function_with_other_settings_is_another_loss(entry, stored):
    entry = partial(entry, store_predictions=False)  # or else one loss would judge both
    one, same, five = (stored(entry(loss=partial(cost, fp=fp))) for fp in (1, 1, 5))
    assert compare(one, same).difference == 0
    with pytest.raises(ValueError, match="losses differ"):
        compare(one, five)
    one, five = (stored(entry(loss="zero_one", metrics=[partial(cost, fp=fp)])) for fp in (1, 5))
    with pytest.raises(ValueError, match="losses differ"):
        compare(one, five, metric="cost")


@at_every_entry
def test_closures_of_one_name_are_told_apart(entry):
    one, five = (entry(loss=lambda y, p, fp=fp: cost(y, p, fp)) for fp in (1, 5))
    with pytest.raises(ValueError, match="losses differ"):
        compare(one, five)


def mean_cost(y_true, y_pred, fp):
    return cost(y_true, y_pred, fp).mean()


def test_scorers_with_other_settings_are_told_apart():
    def pair(**settings):
        return [
            cross_val_interval(RidgeClassifier(), X, Y, scoring=scorer, cv=2, **settings)
            for scorer in (make_scorer(mean_cost, greater_is_better=False, fp=fp) for fp in (1, 5))
        ]

    with pytest.raises(ValueError, match="losses differ"):
        compare(*pair(store_predictions=False))
    one, five = pair()  # stored predictions let the first scorer judge both
    found = compare(one, five)
    assert (found.difference, found.a.value, found.b.value) == (0, -one.risk, -one.risk)
    assert five.risk > one.risk


@at_every_entry
def test_costs_as_a_list_and_as_an_array_are_one_loss(entry):
    pair = entry(loss=CostMatrix(A)), entry(loss=CostMatrix(np.array(A, dtype=float)))
    assert compare(*pair).difference == 0


@at_every_entry
def test_two_cost_matrices_keep_their_own_names_and_values(entry):
    both = entry(loss=CostMatrix(A), metrics=[CostMatrix(B)])
    [(name, metric)] = both.metrics.items()
    assert name != both.loss
    assert both.risk == entry(loss=CostMatrix(A)).risk != metric.value
    assert metric.value == entry(loss=CostMatrix(B)).risk
    assert len(both.to_frame()) == 2


@pytest.mark.parametrize("name", ["percentage_error", "precision", "one_minus_recall", "zero_one"])
def test_a_function_with_a_built_in_name_is_a_plain_number(name):
    def function(y_true, y_pred):
        return np.abs(y_true - y_pred)

    function.__name__ = name
    y = np.tile([44.0, 45.0], 50)
    for asked in ({"loss": function}, {"loss": "squared_error", "metrics": [function]}):
        text = holdout_risk(y, 0 * y, **asked).summary()
        assert "44.5" in text
        assert "4450" not in text.replace(",", "")


@pytest.mark.parametrize("widening", [NestedCV(n_repeats=2), "measured", "halves"], ids=str)
def test_how_estimators_print_does_not_matter(widening):
    first = CVRiskEstimator(Ridge(), widening=widening).fit(*regression()).result_
    with sklearn.config_context(print_changed_only=False):
        second = CVRiskEstimator(Ridge(), widening=widening).fit(*regression()).result_
        assert figures(first.reevaluate(widening=widening)) == figures(first)
        assert compare(first, second).difference == 0
