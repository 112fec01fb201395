"""holdout_risk and out_of_fold_risk."""

import numpy as np
import pytest
from sklearn import metrics

from sklearn_cvrisk import holdout_risk, out_of_fold_risk
from tests.data import figures

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=100)
CHANCE = np.clip(0.3 * Y + 0.7 * RNG.random(100), 0.01, 0.99)


def test_the_worked_example():
    y = np.arange(1000) % 2
    y_pred = np.where(np.arange(1000) < 150, 1 - y, y)
    accuracy = out_of_fold_risk(
        y, y_pred, loss="zero_one", metrics=["accuracy"], interval="normal"
    ).metrics["accuracy"]
    assert np.round(tuple(accuracy.plain_interval), 3).tolist() == [0.828, 0.872]
    assert np.round(tuple(accuracy.widened_interval), 3).tolist() == [0.817, 0.883]


def test_a_holdout_is_not_widened():
    result = holdout_risk(Y, CHANCE, loss="brier")
    assert tuple(result.widened_risk_interval) == pytest.approx(
        tuple(result.risk_interval), abs=0.005
    )
    result = holdout_risk(Y, CHANCE > 0.5, loss="zero_one")
    assert result.widened_risk_interval == result.risk_interval
    with pytest.raises(ValueError, match="not widened"):
        result.reevaluate(widening=2)


@pytest.mark.parametrize("interval", ["auto", "student", "normal", "skew", "bootstrap", "hac"])
def test_thirty_rows_without_an_error(interval):
    y = np.arange(30) % 2
    result = out_of_fold_risk(y, y, loss="zero_one", interval=interval)
    assert tuple(result.risk_interval) == pytest.approx((0, 1 - 0.025 ** (1 / 30)))
    assert result.widened_risk_interval.high == pytest.approx(1.5 * 0.1157, abs=1e-4)


def test_a_label_that_is_never_true_is_an_error():
    y_true, y_pred = list("aabbb"), ["a", "zebra", "b", "b", "ant"]
    result = holdout_risk(y_true, y_pred, loss="zero_one", metrics=["f1_macro", "recall"])
    assert result.risk == pytest.approx(0.4)
    assert result.metrics["recall"].value == pytest.approx(2 / 3)
    assert result.metrics["f1_macro"].value == pytest.approx(
        metrics.f1_score(y_true, y_pred, average="macro")
    )


def test_every_form_of_probabilities():
    settings = {"loss": "log_loss", "metrics": ["roc_auc", "accuracy"]}
    expected = [
        metrics.log_loss(Y, CHANCE),
        metrics.roc_auc_score(Y, CHANCE),
        np.mean((CHANCE > 0.5) == Y),
    ]
    for y_pred, given in [
        (CHANCE, {}),
        (np.c_[1 - CHANCE, CHANCE], {}),
        (np.c_[CHANCE, 1 - CHANCE], {"classes": [1, 0]}),
        (1 - CHANCE, {"pos_label": 0}),
    ]:
        result = holdout_risk(Y, y_pred, **settings, **given)
        assert [result.risk, *(m.value for m in result.metrics.values())] == pytest.approx(expected)


def test_weights_and_their_scale():
    y = np.arange(100) % 2
    results = [
        holdout_risk(y, 0 * y, loss="zero_one", sample_weight=scale * (1 + 8 * y))
        for scale in (1, 1e-200, 1e200)
    ]
    assert results[0].risk == pytest.approx(0.9)
    assert figures(results[1]) == pytest.approx(figures(results[0])) == figures(results[2])
    equal = holdout_risk(Y, y, loss="zero_one", sample_weight=np.full(100, 7))
    assert figures(equal) == figures(holdout_risk(Y, y, loss="zero_one"))


@pytest.mark.parametrize(
    ("y_pred", "settings", "message"),
    [
        (CHANCE, {"loss": "zero_one"}, "fractions"),
        (Y.astype(str), {"loss": "zero_one"}, "both be strings"),
        (Y, {"loss": "zero_one", "metrics": ["roc_auc"]}, "holds labels"),
        (3 * CHANCE, {"loss": "log_loss"}, "between 0 and 1"),
        (np.c_[CHANCE, CHANCE], {"loss": "brier"}, "summing to 1"),
        (np.full((100, 4), 0.25), {"loss": "log_loss"}, "classes="),
        (np.c_[Y, Y], {"loss": "squared_error"}, "shape"),
        (Y[1:], {"loss": "zero_one"}, "99"),
        (np.where(np.arange(100) == 8, np.nan, Y), {"loss": "zero_one"}, "row 8 "),
        (Y, {"loss": "one_minus_f1", "pos_label": 5}, "pos_label=5"),
        (Y, {"loss": "auto"}, "Name the measure"),
        (Y, {"loss": "zero_one", "widening": "measured"}, "extra fits"),
        (CHANCE, {"loss": "one_minus_roc_auc"}, "needs folds="),
        (CHANCE, {"loss": "one_minus_roc_auc", "folds": Y}, "lacks a class"),
        (Y, {"loss": "zero_one", "interval": "hac", "groups": np.arange(100) // 2}, "with groups"),
    ],
)
def test_predictions_that_would_give_a_wrong_number(y_pred, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        out_of_fold_risk(Y, y_pred, **settings)


@pytest.mark.filterwarnings("ignore::sklearn_cvrisk.CVRiskWarning")
def test_out_of_fold_predictions_get_a_holdouts_skewed_arms_widened_by_a_half():
    y = np.random.default_rng(0).lognormal(size=200)
    tested, given = (f(y, 0 * y, loss="squared_error") for f in (holdout_risk, out_of_fold_risk))
    assert tested.widened_interval.high > tested.risk_interval.high
    expected = tested.risk + 1.5 * (tested.widened_interval.high - tested.risk)
    assert given.widened_interval.high == pytest.approx(expected)
    assert "allows for skew" in given.widening.note
    fixed = out_of_fold_risk(y, 0 * y, loss="squared_error", widening=1.5)
    expected = tested.risk + 1.5 * (tested.risk_interval.high - tested.risk)
    assert fixed.widened_interval.high == pytest.approx(expected)
