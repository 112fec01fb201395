"""What a RiskResult says in words."""

import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_friedman1, make_multilabel_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import (
    cohen_kappa_score,
    fbeta_score,
    get_scorer,
    get_scorer_names,
    make_scorer,
)
from sklearn.model_selection import LeaveOneGroupOut, TimeSeriesSplit, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from sklearn_cvrisk import (
    CVRiskEstimator,
    compare,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
    rank_models,
)
from sklearn_cvrisk._records.context import Diagnostic
from sklearn_cvrisk._records.estimate import Format
from sklearn_cvrisk._scorers.inspection import ScorerDefinition, wording_of
from sklearn_cvrisk.losses import CostMatrix
from sklearn_cvrisk.widenings import Widened, Widening
from tests.data import classification, regression


def said(result):
    return " ".join(getattr(result, "result_", result).summary(details=True).split())


def table(result):
    """Return the summary's table as lists of cells, by their first."""
    lines = result.summary(details=True).split("\n\n")[1].splitlines()
    rows = ([cell.strip() for cell in line.split("  ") if cell.strip()] for line in lines[1:])
    return {first: rest for first, *rest in rows}


@pytest.mark.parametrize(
    ("scoring", "label"),
    [
        ("neg_log_loss", "negative log loss (neg_log_loss)"),
        ("roc_auc", "ROC AUC (roc_auc)"),
        (make_scorer(cohen_kappa_score), "kappa statistic (first)"),
    ],
)
def test_the_risk_and_its_scorer_are_one_row(scoring, label):
    key = scoring if isinstance(scoring, str) else "first"
    result = cross_val_interval(
        LogisticRegression(), *classification(), scoring={key: scoring, "f1": "f1"}, widening=1.5
    )
    assert list(table(result)) == [label, "F1 (f1)"]
    assert float(table(result)[label][0]) == pytest.approx(result.metrics[key].value, abs=0.01)


def test_a_loss_that_is_one_less_a_score_is_shown_as_that_score():
    X, y = classification()
    result = holdout_risk(y, X[:, 0], loss="one_minus_roc_auc", metrics=["average_precision"])
    assert float(table(result)["ROC AUC (roc_auc)"][0]) == pytest.approx(1 - result.risk, abs=0.01)


def test_two_measures_with_the_same_words_are_both_shown():
    y, y_pred = np.arange(100) % 2, np.zeros(100, int)
    cheap, dear = CostMatrix([[0, 1], [2, 0]]), CostMatrix([[0, 1], [8, 0]])
    result = holdout_risk(y, y_pred, loss=cheap, metrics=[dear])
    assert [float(cells[0]) for cells in table(result).values()] == [1, 4]
    assert result.to_html().count('<th scope="row">Mean cost (') == 2


def test_every_scorer_name_has_words_of_its_own_and_a_meaning():
    parts = {name: ScorerDefinition.of(get_scorer(name)) for name in get_scorer_names()}
    found = [wording_of(each, name) for name, each in parts.items() if each.built_in() is None]
    assert [measure.key for measure in found if not measure.meaning] == []
    assert len({measure.words for measure in found}) == len(found)
    scorer = make_scorer(fbeta_score, beta=2, average="macro")
    assert wording_of(ScorerDefinition.of(scorer), "").words == "macro F-beta with beta = 2"


def test_a_model_that_gains_from_more_rows():
    data = make_friedman1(5000, 5, noise=0.5, random_state=0)
    auto = cross_val_interval(KNeighborsRegressor(), *data, scoring="squared_error")
    assert "gaining" not in said(auto)
    assert f"factor of {auto.widening.factor:.2f}" in said(auto)
    assert f"training sets is {auto.widening.allowance:.2f}" in said(auto)


def test_a_factor_at_its_floor_is_not_called_measured():
    result = cross_val_interval(Ridge(), *regression(2000), scoring="neg_mean_absolute_error")
    assert result.widening.factor == 1.05
    assert "found nothing to add" in said(result) and "too narrow" not in said(result)


def test_a_half_is_rounded_one_way():
    y = np.arange(40) % 2
    wrong = holdout_risk(y, y ^ (np.arange(40) < 37), loss="zero_one", interval="wilson")
    show = Format(2, is_percentage=True)
    assert (show(0.925), show(1 - 0.925), Format(2)(0.925)) == ("92%", "8%", "0.92")
    correct = float(re.search(r"expect (\S+)% correct", said(wrong))[1])
    assert correct + 100 * float(re.search(r"=(\S+)", repr(wrong))[1]) == pytest.approx(100)


def test_a_difference_of_rates_is_in_points():
    y = np.arange(1000) % 2
    a, b = (holdout_risk(y, y ^ (np.arange(1000) < k), loss="zero_one") for k in (23, 49))
    assert "a minus b, is -2.6 percentage points (" in said(compare(a, b))
    assert "margin of 1 percentage point." in said(compare(a, b, margin=0.01))
    assert "2.6 points (" in said(rank_models({"a": a, "b": b}))


def test_why_auto_fell_back():
    result = cross_val_interval(Ridge(), *regression(), cv=2)
    assert f"could not be used. {result.widening.note}" in said(result)
    assert "fixed factor of 1.5" in said(result)

    result = cross_val_interval(Ridge(), *regression(), scoring=["r2", "explained_variance"])
    fixed = result.reevaluate(widening=1.5).metrics["explained_variance"]
    fixed = replace(fixed, widening=replace(fixed.widening, note="A reason."))
    mixed = replace(result, metrics=result.metrics | {"explained_variance": fixed})
    expected = "explained variance, the interval was widened by a fixed factor of 1.5. A reason."
    assert expected in said(mixed)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"factor": 2.0},
        {"allowance": 0.1},
        {"factor": 2.0, "between_fold_variance": 0.1},
        {"between_fold_variance": 0.0, "fixed_model_variance": 0.0, "note": "Mine."},
    ],
)
def test_a_widening_may_fill_any_fields(fields):
    class Twice(Widening):
        def widen(self, interval, evidence):
            wide = interval.stretched(2, about=evidence.risk)
            return Widened(raw_interval=wide, raw_estimate=evidence.risk, **fields)

    text = said(CVRiskEstimator(Ridge(), widening=Twice(), metrics=["r2"]).fit(*regression()))
    assert "widened by Twice" in text
    assert "rule of thumb" not in text and "Of the variance" not in text


def test_the_route_and_the_groups():
    X, y = classification(300)
    result = cross_val_interval(LogisticRegression(), X, y, scoring="roc_auc")
    assert (result.route, "Newton steps" in said(result)) == ("newton", True)
    assert "(150 events)" in said(result) and "within a group" not in said(result)
    sites = {"cv": LeaveOneGroupOut(), "groups": np.arange(300) % 6}
    result = cross_val_interval(LogisticRegression(), X, y, scoring="roc_auc", **sites)
    assert "compared only within a group" in said(result)


def test_several_labels_say_what_is_counted():
    X, Y = make_multilabel_classification(100, random_state=0)
    text = said(CVRiskEstimator(KNeighborsClassifier(), metrics=["accuracy"]).fit(X, Y))
    assert "correct per label" in text and "accuracy per row" in text


def test_a_backtest_leads_with_the_next_period():
    X, y = regression(300)
    scoring = ["neg_mean_absolute_error", "r2"]
    result = cross_val_interval(
        Ridge(), X, y, scoring=scoring, cv=TimeSeriesSplit(5), interval="hac"
    )
    low, high = result.next_period_interval("absolute_error")
    assert result.summary().splitlines()[0] == (
        "In the next period of about 50 rows, expect the mean absolute error to be "
        f"{low:.2f} to {high:.2f} (a 95% range)."
    )
    assert ">{:.2f} to {:.2f}<".format(*result.next_period_interval("r2")) in result.to_html()
    short = cross_val_interval(Ridge(), X, y, cv=TimeSeriesSplit(3), interval="hac")
    assert short.summary().startswith("In periods just like the one tested")


def test_the_range_for_a_new_group_is_stated_for_large_groups():
    X, y = classification(300)
    sites, people = (
        CVRiskEstimator(LogisticRegression(), cv=5).fit(X, y, groups=np.arange(300) % n).result_
        for n in (10, 100)
    )
    low, high = sites.new_group_interval()
    stated = re.search(r"new group of about 30 rows, expect (\S+)% to (\S+)% correct", said(sites))
    assert list(map(float, stated.groups())) == pytest.approx(
        [100 - 100 * high, 100 - 100 * low], abs=0.5
    )
    assert "single new group" not in said(people)


def test_a_threshold_a_given_baseline_and_a_subgroup():
    X, y = classification(200)
    result = cross_val_interval(LogisticRegression(), X, y)
    assert "threshold" not in said(result)
    lower = result.reevaluate(threshold=0.2)
    assert "a probability of 0.2." in said(lower) and "(100 events)" in said(lower)
    chances = result.predictions["y_proba"]
    missed = np.mean((chances if chances.ndim == 1 else chances[:, 1])[y == 1] < 0.2)
    assert lower.context.errors_by_class["1"] == (100, pytest.approx(missed))

    rule = (X[:, 0] > 0).astype(int)
    given = said(result.reevaluate(baseline=rule))
    assert f"The given baseline gets {np.mean(rule == y):.1%}." in given

    part = result.by(np.where(X[:, 2] > 0, "high", "low"))["high"]
    assert "for the subgroup high." in said(part) and "measured on all rows" in said(part)
    assert part.context.errors_by_class["1"][0] == y[X[:, 2] > 0].sum()


def test_a_tuned_threshold_is_the_final_models():
    model = CVRiskEstimator(
        TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=5), cv=2
    )
    text = said(model.fit(*classification()))
    assert f"final model's is a probability of {model.estimator_.best_threshold_:.4g}." in text


def test_an_open_interval_says_why_and_promises_nothing():
    result = cross_val_interval(Ridge(), *regression(), scoring="squared_error")
    whole = replace(result.widened_risk_interval, low=0, high=np.inf)
    detail = Widened(raw_interval=whole, raw_estimate=result.risk, note="A reason.", is_open=True)
    opened = replace(result[result.name], interval=whole, widening=detail)
    result = replace(result, metrics={result.name: opened})
    assert result.summary().splitlines()[:2] == [
        "On new cases like these 120, expect the mean squared error to be 0.000 or more: the data "
        f"can't narrow that down, though the tested cases gave {result.risk:.3f}.",
        "The interval of the mean squared error is left open. A reason.",
    ]
    assert f"={result.risk:.3f} [0.000, inf]" in repr(result)
    assert result.to_html().count("A reason.") == 1


def test_the_largest_error_has_no_upper_end():
    X, y = regression()
    text = said(holdout_risk(y, X[:, 0], scoring="neg_max_error"))
    assert " or more, at 95%" in text and "The tested cases set no bound on it" in text


def test_given_predictions_are_about_the_models_that_made_them():
    X, y = regression()
    a, b = (out_of_fold_risk(y, X[:, i], loss="rmse", store_predictions=True) for i in (0, 1))
    for found in (a, compare(a, b), rank_models({"a": a, "b": b}), a.by(X[:, 2] > 0)):
        assert said(found).count("about the models that made the predictions") == 1
    assert "refitted" not in said(holdout_risk(y, X[:, 0], loss="rmse"))


def test_what_the_library_did_unasked_is_said():
    result = cross_val_interval(Ridge(), *regression(), groups=np.arange(120) // 2)
    context = replace(result.context, inferred_groups="Why.", steps_outside=("PCA", "Binarizer"))
    text = said(replace(result, context=context))
    assert text.startswith("On new cases like these 120") and "were tested together" in text
    assert "Why. PCA and Binarizer were fitted on all rows before they were split" in text


def test_a_warning_about_another_measure_is_not_shown():
    X, y = regression()
    a, b = (holdout_risk(y, X[:, i], loss="rmse", metrics=["absolute_error"]) for i in (0, 1))
    tail = Diagnostic(code="heavy_tail", cause="A tail.", remedy="", metrics=("rmse",))
    a = replace(a, diagnostics=(tail,))
    assert "A tail." in said(compare(a, b))
    assert "A tail." not in said(compare(a, b, metric="absolute_error"))
