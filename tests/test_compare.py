"""Paired comparison."""

import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, RepeatedKFold, TimeSeriesSplit, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import (
    CVRiskEstimator,
    compare,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
    rank_models,
)
from sklearn_cvrisk.losses import Pinball
from tests.data import classification, codes, regression

X, Y = regression(200)
WIDENINGS = [1.5, "halves", "measured", "corrected_t", "conservative_z", "nested_cv"]


def ridge(alpha=1.0, columns=slice(None), given=None, **settings):
    return CVRiskEstimator(Ridge(alpha), **settings).fit(X[:, columns], Y, **given or {})


def test_the_difference_is_a_paired_t_interval():
    a, b = ridge(widening=1.5), ridge(columns=slice(1), widening=1.5)
    found = compare(a, b.result_)
    expected = stats.ttest_rel(a.oof_losses_, b.oof_losses_).confidence_interval()
    assert found.difference == pytest.approx(a.risk_ - b.risk_)
    assert tuple(found.plain_interval) == pytest.approx(expected)
    assert found.widened_interval.width == pytest.approx(1.5 * found.plain_interval.width)


@pytest.mark.parametrize("widening", WIDENINGS)
def test_swapping_the_models_mirrors_the_interval(widening):
    given = {"groups": np.arange(200) // 2, "sample_weight": 1 + np.arange(200) % 3}
    a, b = (ridge(columns=c, given=given, widening=widening) for c in (slice(None), slice(1)))
    forward, backward = compare(a, b), compare(b, a)
    assert tuple(forward.widened_interval) == pytest.approx(
        [-end for end in backward.widened_interval][::-1]
    )
    assert (forward.verdict, backward.verdict, forward.widened_interval.method) == (
        "a_better",
        "b_better",
        a.widened_interval_.method,
    )


@pytest.mark.parametrize("widening", WIDENINGS)
def test_identical_models(widening):
    found = compare(
        ridge(widening=widening),
        ridge(widening=widening, closed_form=widening not in (1.5, "halves", "measured")),
    )
    assert (found.difference, *found.widened_interval, found.verdict) == (0, 0, 0, "equivalent")


@pytest.mark.parametrize("disagreements", [0, 1, 2, 3])
def test_classifiers_that_barely_disagree(disagreements):
    y = np.arange(200) % 2
    worse = np.where(np.arange(200) < disagreements, 1 - y, y)
    found = compare(*(out_of_fold_risk(y, guess, loss="zero_one") for guess in (worse, y)))
    gain, loss = (disagreements + 1) / 202, 1 / 202  # Bonett and Price
    arm = stats.norm.ppf(0.975) * np.sqrt((gain + loss - (gain - loss) ** 2) / 202)
    assert tuple(found.plain_interval) == pytest.approx((gain - loss - arm, gain - loss + arm))
    assert found.verdict == "undecided"


def test_a_metric_is_compared_in_its_own_units():
    data = classification(300)
    a, b = (
        CVRiskEstimator(
            model, metrics=["roc_auc"], cv=RepeatedKFold(n_repeats=2, random_state=0)
        ).fit(*data)
        for model in (LogisticRegression(), DecisionTreeClassifier(random_state=0))
    )
    found = compare(a, b, metric="roc_auc")
    assert found.difference == pytest.approx(
        a.metrics_["roc_auc"].value - b.metrics_["roc_auc"].value
    )
    assert (found.verdict, found.widened_interval.low > 0) == ("a_better", True)
    with pytest.raises(ValueError, match=r"metrics=\['f1'\]"):
        compare(a, b, metric="f1")


def test_the_margin_decides_the_verdict():
    a, b = ridge(), CVRiskEstimator(DummyRegressor()).fit(X, Y)
    low, high = compare(b, a).widened_interval
    verdicts = [
        compare(a, b, margin=margin).verdict for margin in (low / 2, (low + high) / 2, 2 * high)
    ]
    assert verdicts == ["a_better", "undecided", "equivalent"]
    with pytest.raises(ValueError, match="margin"):
        compare(a, b, margin=-1)


@pytest.mark.parametrize("widening", [1.5, "auto", "measured"])
def test_similar_models_call_for_a_measured_factor(widening):
    found = compare(*(ridge(columns=c, widening=widening) for c in (slice(2), slice(4))))
    assert codes(found) == (["similar_models"] if widening == 1.5 else [])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"random_state": 1}),
        ({}, {"cv": 5}),
        ({"cv": TimeSeriesSplit()}, {"cv": TimeSeriesSplit(gap=3)}),
    ],
)
def test_other_splits_that_test_the_same_rows_are_paired(first, second):
    a, b = ridge(**first), ridge(50, **second)
    gaps = (a.oof_losses_ - b.oof_losses_)[~np.isnan(a.oof_losses_)]
    found = compare(a, b)
    assert (found.difference, found.n_samples) == (pytest.approx(gaps.mean()), len(gaps))
    low, high = stats.ttest_1samp(gaps, 0).confidence_interval()
    assert found.widened_interval.low < low < high < found.widened_interval.high


@pytest.mark.parametrize(
    ("other", "what"),
    [
        (lambda: CVRiskEstimator(Ridge()).fit(X[1:], Y[1:]), "rows"),
        (lambda: CVRiskEstimator(Ridge()).fit(X[::-1], Y[::-1]), "rows"),
        (lambda: ridge(cv=TimeSeriesSplit()), "splits"),
        (lambda: holdout_risk(Y, Y / 2, loss="squared_error"), "splits"),
        (lambda: ridge(loss="absolute_error"), "losses"),
        (lambda: ridge(given={"sample_weight": np.arange(200) + 1}), "weights"),
        (lambda: ridge(given={"groups": np.arange(200) // 2}), "groups"),
        (lambda: ridge(confidence_level=0.9), "confidence levels"),
    ],
)
def test_results_that_cannot_be_paired(other, what):
    with pytest.raises(ValueError, match=f"their {what} differ"):
        compare(ridge(), other())


@pytest.mark.parametrize(
    ("first", "second", "what"),
    [
        ({"loss": Pinball(0.1)}, {"loss": Pinball(0.9)}, "losses"),
        ({"loss": lambda a, b: abs(a - b)}, {"loss": lambda a, b: (a - b) ** 2}, "losses"),
        ({"cv": TimeSeriesSplit()}, {"cv": TimeSeriesSplit(test_size=20)}, "splits"),
        (
            {"cv": KFold(), "widening": "corrected_t"},
            {"cv": KFold(), "widening": "corrected_t", "random_state": 1},
            "splits",
        ),
    ],
)
def test_subtler_mismatches(first, second, what):
    with pytest.raises(ValueError, match=f"their {what} differ"):
        compare(ridge(**first), ridge(**second))


@pytest.mark.parametrize(
    ("first", "second", "factor"),
    [(1.2, 2, 2), (1.2, "measured", 1.5), (2, "halves", 2), ("measured", "auto", 1.5)],
)
def test_different_widenings_give_a_fixed_factor(first, second, factor):
    found = compare(ridge(widening=first), ridge(100, widening=second))
    assert found.widened_interval.width == pytest.approx(factor * found.plain_interval.width)
    assert "different widenings" in " ".join(found.summary(details=True).split())


def test_only_fitted_wrappers_and_results_are_taken():
    with pytest.raises(NotFittedError):
        compare(ridge(), CVRiskEstimator(Ridge()))
    with pytest.raises(TypeError, match="got Ridge"):
        compare(ridge(), Ridge().fit(X, Y))


def test_a_measure_borrowed_from_the_other_model_keeps_the_sign_that_it_prints():
    folds, scoring = KFold(5, shuffle=True, random_state=0), "neg_mean_absolute_error"
    good = cross_val_interval(Ridge(), X, Y, cv=folds, scoring="r2")
    poor = CVRiskEstimator(Ridge(1e4), cv=folds, scoring=scoring).fit(X, Y)  # keeps no predictions
    high, low = (
        cross_val_score(Ridge(alpha), X, Y, cv=folds, scoring=scoring).mean() for alpha in (1, 1e4)
    )
    found = compare(good, poor)
    assert (found.name, found.higher_is_better) == (scoring, True)
    assert (found.a.value, found.b.value) == pytest.approx((high, low))
    assert found.value == pytest.approx(high - low)
    assert compare(poor, good).value == pytest.approx(low - high)
    ranking = rank_models({"good": good, "poor": poor})
    assert ranking.name == scoring
    assert ranking.differences["poor"].value == pytest.approx(low - high)


def test_a_ranking_asked_for_another_measure_says_to_rank_by_it():
    good, poor = (
        cross_val_interval(Ridge(alpha), X, Y, scoring=["neg_mean_absolute_error", "r2"])
        for alpha in (1, 1e4)
    )
    models = {"good": good, "poor": poor}
    with pytest.raises(ValueError, match=r"rank_models\(models, metric='r2'\)"):
        compare(rank_models(models), poor, metric="r2")
    assert compare(rank_models(models, metric="r2"), poor, metric="r2").verdict == "a_better"
