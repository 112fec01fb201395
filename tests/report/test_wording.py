"""Names and messages say what is so, and each remedy that they offer works."""

import pickle

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import HalvingGridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB

from sklearn_cvrisk import (
    RiskGridSearchCV,
    compare,
    cross_val_importance,
    cross_val_interval,
    holdout_risk,
    mean_interval,
    out_of_fold_risk,
    search_report,
)

from ..data import classification, regression

X, Y = regression()
LABELS = classification()[1]
GUESS, TIME = X[:, 0], np.arange(len(Y))


def said(result):
    return " ".join(result.summary(details=True).split())


def miss(y, y_pred):
    return np.abs(y - y_pred)


def mean_miss(y, y_pred):
    return miss(y, y_pred).mean()


SCORER = make_scorer(mean_miss, greater_is_better=False)


@pytest.mark.parametrize(
    ("parameter", "own"), [("scoring", SCORER), ("metrics", SCORER), ("loss", miss)]
)
def test_an_unknown_measure_is_offered_no_other(parameter, own):
    given = {"loss": "rmse"} if parameter == "metrics" else {}
    with pytest.raises(ValueError, match='"mase" is unknown') as caught:
        holdout_risk(Y, GUESS, **given, **{parameter: "mase"})
    assert "rmse" not in str(caught.value) and len(str(caught.value)) < 200
    result = holdout_risk(Y, GUESS, **given, **{parameter: own})
    found = result["neg_mean_miss"] if parameter == "metrics" else result
    assert abs(found.value) == pytest.approx(mean_miss(Y, GUESS))


def test_a_halving_search_is_not_credited_with_the_reports_score():
    search = HalvingGridSearchCV(Ridge(), {"alpha": [1, 10, 100]}, cv=3, random_state=0).fit(X, Y)
    text = said(search_report(search, X, Y, widening=1.5))
    mean = cross_val_score(search.best_estimator_, X, Y, cv=3).mean()
    assert f"this report's folds, the chosen candidate's mean score is {mean:.4g}" in text
    assert "own score" not in text


@pytest.mark.parametrize(
    "asked",
    [
        {"scoring": {"shortfall": SCORER}},
        {"scoring": {"neg_shortfall": SCORER}},
        {"loss": miss, "metrics": {"shortfall": miss}},
    ],
)
def test_a_dicts_key_names_the_measure(asked):
    text = said(holdout_risk(Y, GUESS, **asked))
    assert " shortfall" in text and "miss" not in text


@pytest.mark.parametrize(
    ("scoring", "words"),
    [("r2", "drop in r2"), ("neg_mean_squared_error", "rise in squared_error")],
)
def test_an_importance_says_that_it_is_a_change(scoring, words):
    found = cross_val_importance(Ridge(), X, Y, scoring=scoring, cv=3, widening=1.5, n_repeats=1)
    assert repr(found).startswith(f"Importance({words} by")
    assert repr(pickle.loads(pickle.dumps(found))[0]).startswith(f"Estimate({words}=")


def test_pinball_prints_its_quantile_and_keeps_its_key():
    result = holdout_risk(Y, GUESS, scoring="pinball")
    assert result.metrics["pinball"].value == pytest.approx(mean_pinball_loss(Y, GUESS))
    for each in (result, result["pinball"], compare(result, result)):
        assert "(pinball_0.5" in repr(each)
    second = holdout_risk(Y, GUESS, scoring=["r2", "pinball"])
    assert second.to_frame().loc["pinball_0.5", "value"] == second["pinball_0.5"].value


def test_zero_variance_does_not_deny_the_intervals_width():
    model = DummyRegressor(strategy="constant", constant=0)
    result = cross_val_interval(model, X, 2 * LABELS - 1.0, scoring="absolute_error")
    [found] = [each for each in result.diagnostics if each.code == "zero_variance"]
    assert "spread says nothing" in found.cause and "width" not in found.cause


def refusal(result):
    with pytest.raises(ValueError, match="no interval for the next period") as caught:
        result.next_period_interval()
    return str(caught.value)


def test_the_way_to_a_next_period_asks_for_nothing_that_was_given():
    windows = [(TIME[:start], TIME[start : start + 30]) for start in range(40, 91, 10)]
    overlapping = refusal(cross_val_interval(Ridge(), X, Y, cv=windows, time=TIME))
    assert "time=" not in overlapping and "cv=5" in overlapping
    assert "time=" in refusal(cross_val_interval(Ridge(), X, Y))
    assert cross_val_interval(Ridge(), X, Y, cv=5, time=TIME).next_period_interval().width > 0

    dated = refusal(holdout_risk(Y, GUESS, loss="rmse", time=TIME))
    assert "time=" not in dated and "folds=" in dated
    mended = out_of_fold_risk(Y, GUESS, loss="rmse", time=TIME, folds=TIME // 20)
    assert mended.next_period_interval().width > 0

    assert "groups=" in refusal(mean_interval(Y))
    assert Y.mean() in mean_interval(Y, groups=TIME // 20).new_group_interval()


def test_a_subgroup_of_one_group_is_not_asked_for_groups():
    result = holdout_risk(Y, GUESS, loss="rmse", groups=TIME % 4)
    with pytest.raises(ValueError, match="of the whole result"):
        result.by(TIME % 4)[0].new_group_interval()
    assert result.value in result.new_group_interval()


def test_a_fold_that_lacks_a_class_is_not_sent_to_the_cv_in_use():
    rare = (TIME % 12 == 0).astype(int)
    originals = np.random.default_rng(0).permutation(400) % 40
    copied, is_first = X[originals], (originals == 0).astype(int)
    with pytest.raises(ValueError, match=r"too few distinct rows.*brier") as caught:
        cross_val_interval(GaussianNB(), copied, is_first, cv=10, scoring="roc_auc")
    assert "cv=10" not in str(caught.value)
    assert cross_val_interval(GaussianNB(), copied, is_first, cv=10, scoring="brier").value < 0.1

    def auc(kind):
        cv = kind(10, shuffle=True, random_state=0)
        return cross_val_interval(GaussianNB(), X, rare, cv=cv, scoring="roc_auc", widening=1.5)

    with pytest.raises(ValueError, match=r"StratifiedKFold\(10, shuffle=True\)"):
        auc(KFold)
    assert 0.5 in auc(StratifiedKFold).interval


def test_searches_of_unlike_scorers_are_told_how_to_compare():
    def search(**measure):
        found = RiskGridSearchCV(Ridge(), {"alpha": [1, 100]}, cv=3, widening=1.5, **measure)
        return found.fit(X, Y).report_

    first = search(scoring="neg_mean_absolute_error")
    with pytest.raises(ValueError, match="as scoring=, or as loss="):
        compare(first, search(scoring="r2"))
    for mended in (
        {"scoring": "neg_mean_absolute_error"},
        {"scoring": "r2", "loss": "absolute_error"},
    ):
        assert compare(first, search(**mended)).value == pytest.approx(0, abs=1e-9)
