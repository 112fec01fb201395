"""Ranking many results."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    compare,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
    rank_models,
)
from sklearn_cvrisk.plots import SearchDisplay
from tests.data import classification, codes, counting_ridge, regression
from tests.formulas import plain
from tests.formulas.test_choosing import rivals, search

X, Y = regression(200)


def of_losses(losses, measure=out_of_fold_risk, **options):
    """Return results whose absolute errors are the columns."""
    return {
        f"m{index}": measure(0 * column, column, loss="absolute_error", **options)
        for index, column in enumerate(losses.T)
    }


def words(result):
    return " ".join(result.summary(details=True).split())


@pytest.fixture(scope="module")
def classifiers():
    X, y = classification(300)
    models = {
        "one <b>feature</b> $x$": (GaussianNB(), slice(1)),
        "logistic": (LogisticRegression(), slice(None)),
        "noise": (LogisticRegression(), slice(2, None)),
    }
    scoring = ["roc_auc", "neg_log_loss"]
    return {
        name: cross_val_interval(model, X[:, columns], y, scoring=scoring, cv=5)
        for name, (model, columns) in models.items()
    }


@pytest.mark.parametrize(("measure", "factor"), [(out_of_fold_risk, 1.5), (holdout_risk, 1)])
@pytest.mark.parametrize("n_rivals", [2, 5])
def test_ties_and_regret_allow_for_the_rivals(measure, factor, n_rivals):
    edge = factor * plain.t(79, 1 - 0.05 / n_rivals)
    losses = rivals([1.001 * edge, 0.999 * edge] + [20] * (n_rivals - 2))
    found = rank_models(of_losses(losses, measure))
    assert (found.best, found.order[:3], found.tied) == ("m0", ["m0", "m2", "m1"], ["m0", "m2"])

    losses = rivals([2, 0.5] + [20] * (n_rivals - 2))
    gap = losses[:, 0] - losses[:, 2]
    bound = gap.mean() + factor * stats.t.ppf(1 - 0.05 / n_rivals, 79) * stats.sem(gap)
    assert rank_models(of_losses(losses, measure)).max_regret == pytest.approx(bound)
    assert search(losses, widening=factor).report_.max_regret == pytest.approx(bound)


def test_the_regret_is_that_of_the_chosen_candidate():
    losses = rivals([1, 6])
    gaps = losses[:, 2:] - losses[:, :2]
    bounds = gaps.mean(axis=0) + 1.5 * stats.t.ppf(1 - 0.05 / 2, 79) * stats.sem(gaps)
    assert search(losses, refit=lambda results: 2).report_.max_regret == pytest.approx(bounds.max())


def test_a_clear_winner_and_a_lone_model():
    results = of_losses(rivals([30, 40]))
    found = rank_models(results)
    assert (found.tied, found.max_regret) == (["m0"], 0)
    assert "costs nothing" in words(found)
    alone = rank_models({"only": results["m1"]})
    assert (alone.tied, alone.max_regret, alone.differences) == (["only"], 0, {})
    assert alone.selected.widened_interval == results["m1"].widened_interval
    assert "only" in alone.to_html()


@pytest.mark.parametrize(
    ("cv", "given"),
    [
        (KFold(4), {}),
        (RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), {}),
        (GroupKFold(4), {"groups": np.arange(200) // 4}),
    ],
)
def test_a_ranking_is_the_report_of_the_same_search(cv, given):
    alphas, scoring = [0.1, 5, 30, 1000], "neg_mean_squared_error"
    grid = RiskGridSearchCV(Ridge(), {"alpha": alphas}, cv=cv, scoring=scoring)
    report = grid.fit(X, Y, **given).report_
    found = rank_models(
        {
            i: CVRiskEstimator(Ridge(alpha), cv=cv).fit(X, Y, **given)
            for i, alpha in enumerate(alphas)
        }
    )
    assert sorted(found.tied) == report.tied
    assert (found.max_regret, found.selected.value, *found.selected.widened_interval) == (
        pytest.approx(
            (report.max_regret, -report.value, -report.interval.high, -report.interval.low)
        )
    )


def test_differences_are_those_of_compare_whatever_the_widenings():
    models = {
        "halves": CVRiskEstimator(Ridge(), widening="auto").fit(X[:, :2], Y),
        "halves too": CVRiskEstimator(Ridge(50), widening="halves").fit(X, Y),
        "wide": CVRiskEstimator(Ridge(100), widening=2).fit(X, Y),
        "measured": CVRiskEstimator(Ridge(200), widening="measured").fit(X, Y),
    }
    found = rank_models(models)
    assert [gap.widened_interval.method for gap in found.differences.values()] == [
        "halves",
        "x2",
        "x1.5",
    ]
    for name, gap in found.differences.items():
        assert gap.widened_interval == compare(models[name], models["halves"]).widened_interval
    assert "different widenings" in words(found)


@pytest.mark.parametrize("metric", ["roc_auc", "neg_log_loss"])
def test_a_score_is_ranked_in_its_own_units(classifiers, metric):
    found = rank_models(classifiers, metric=metric)
    values = {name: result.metrics[metric].value for name, result in classifiers.items()}
    assert found.order == sorted(values, key=values.get, reverse=True)
    assert found.selected.value == pytest.approx(values["logistic"], abs=0.01)
    assert found.selected.value <= values["logistic"]
    assert found.differences["noise"].value == pytest.approx(values["noise"] - values["logistic"])
    assert found.to_frame()["value"].to_dict() == values


@pytest.mark.parametrize("metric", [None, "roc_auc"])
def test_words_and_plots_speak_of_the_measure_itself(classifiers, metric):
    found = rank_models(classifiers, metric=metric)
    auc = [classifiers[name].metrics["roc_auc"].value for name in found.order]
    [row] = [line for line in found.summary().splitlines() if line.startswith("noise")]
    assert f"{auc[-1]:.3f} (" in row
    assert "1 - " not in found.summary(details=True)
    ax = SearchDisplay.from_report(found, ax=Figure().subplots()).ax_
    dots = [x for line in ax.lines if line.get_marker() == "o" for x in line.get_xdata()]
    assert dots == pytest.approx(auc)
    assert ax.get_xlabel() == "ROC AUC (higher is better)"


def test_a_search_speaks_of_the_measure_itself():
    grid = RiskGridSearchCV(RidgeClassifier(), {"alpha": [1, 1e3]}, scoring="roc_auc")
    report = grid.fit(*classification(300)).report_
    assert f"{grid.best_score_:.3f} (" in report.summary().split("Raw ROC AUC")[1]
    assert "1 - " not in report.summary(details=True)
    assert report.to_frame()["value"].max() == pytest.approx(grid.best_score_)
    ax = SearchDisplay.from_report(grid, ax=Figure().subplots()).ax_
    assert ax.lines[1].get_xdata() == pytest.approx([grid.best_score_])


def test_a_tie_beside_an_interval_that_excludes_zero_is_explained():
    losses = rivals([1, 3.2, 20, 20, 20])
    for found in (rank_models(of_losses(losses)), search(losses).report_):
        assert found.summary().count("tied*") == 1
        assert "Its own interval excludes 0" in words(found)
        assert "Its own interval excludes 0" in found.to_html().split("<section")[0]
    assert "*" not in rank_models(of_losses(rivals([1, 20]))).summary(details=True)


def test_the_summary_rounds_the_regret_up():
    found = rank_models(of_losses(rivals([0.5])))
    assert 0.22 < found.max_regret < 0.225  # (1.5 × 1.664 - 0.5) / sqrt(80)
    assert "costs at most 0.23 in" in words(found)


def test_storage(classifiers):
    found = rank_models(classifiers, metric="roc_auc")
    again = pickle.loads(pickle.dumps(found))
    assert json.loads(json.dumps(again.to_dict(), allow_nan=False)) == found.to_dict()
    assert again.summary() == found.summary()
    assert found.to_dict(flat=True)["max_regret"] == found.max_regret
    assert "<b>feature" not in found.to_html()


@given(st.permutations(range(5)))
def test_the_order_of_the_arguments_does_not_matter(order):
    results = of_losses(rivals([0.5, 1, 3, 9]))
    first, second = rank_models(results), rank_models({f"m{i}": results[f"m{i}"] for i in order})
    assert (first.order, first.tied) == (second.order, second.tied)
    assert (first.max_regret, first.selected.value) == pytest.approx(
        (second.max_regret, second.selected.value)
    )


def test_it_makes_no_fit_and_keeps_the_models_doubts():
    spy = counting_ridge()
    models = {n: CVRiskEstimator(spy).fit(X[:30, :n], Y[:30]) for n in (1, 2)}
    n_fits, found = len(spy.fits), rank_models(models)
    assert (len(spy.fits), codes(found)) == (n_fits, ["few_rows"])
    assert found.diagnostics[0].cause.startswith(f"For {found.best}:")


@pytest.mark.parametrize(
    ("settings", "rows", "what"),
    [
        ({}, slice(1, None), "rows"),
        ({"cv": TimeSeriesSplit()}, slice(None), "splits"),
        ({"loss": "absolute_error"}, slice(None), "losses"),
        ({"confidence_level": 0.9}, slice(None), "confidence levels"),
    ],
)
def test_the_odd_model_is_named(settings, rows, what):
    models = {name: CVRiskEstimator(Ridge()).fit(X, Y) for name in ("first", "second")}
    models["odd"] = CVRiskEstimator(Ridge(9), **settings).fit(X[rows], Y[rows])
    with pytest.raises(ValueError, match=f"'odd'.* their {what} differ"):
        rank_models(models)


def test_bad_requests():
    model = CVRiskEstimator(LogisticRegression(), metrics=["calibration_slope"])
    fitted = model.fit(*classification()).result_
    for models, metric, kind, message in [
        ([fitted], None, TypeError, "must map names"),
        ({}, None, ValueError, "empty"),
        ({1: fitted, "1": fitted}, None, ValueError, "both read '1'"),
        ({"raw": Ridge()}, None, TypeError, "'raw'.*got Ridge"),
        ({"new": CVRiskEstimator(Ridge())}, None, NotFittedError, "'new'"),
        ({"a": fitted}, "f1", ValueError, "not computed for a"),
        ({"a": fitted, "b": fitted}, "calibration_slope", ValueError, "no better direction"),
    ]:
        with pytest.raises(kind, match=message):
            rank_models(models, metric=metric)


def test_accuracy_is_shown_as_accuracy_whichever_way_the_rivals_were_asked():
    X, y = load_breast_cancer(return_X_y=True)
    named = cross_val_interval(GaussianNB(), X, y, scoring="accuracy")
    rival = CVRiskEstimator(KNeighborsClassifier()).fit(X, y)
    search = RiskGridSearchCV(KNeighborsClassifier(), {"n_neighbors": [5]}).fit(X, y)
    comparison = compare(named, rival)
    assert comparison.difference == pytest.approx(rival.risk_ - named.risk)
    assert repr(comparison).startswith(f"Comparison(accuracy: a - b = {comparison.difference:.3f}")
    accuracies = [1 - named.risk, 1 - rival.risk_]
    assert list(comparison.to_frame()["value"][:2]) == pytest.approx(accuracies)
    assert repr(compare(rival, search)).startswith("Comparison(zero_one")
    assert compare(rival, search).to_frame()["value"].iloc[1] == pytest.approx(
        search.report_.raw_risk
    )
    ranking = rank_models({"named": named, "rival": rival})
    assert repr(ranking).startswith("Ranking(accuracy=0.9")
    assert list(ranking.to_frame()["value"]) == pytest.approx(sorted(accuracies, reverse=True))
    assert repr(search.report_).startswith("SearchReport(accuracy=0.9")

    errors = [1 - search.report_.value, rival.risk_]
    for metric, expected in (("zero_one", errors), ("accuracy", [1 - each for each in errors])):
        frame = rank_models({"search": search, "rival": rival, "named": named}, metric=metric)
        frame = frame.to_frame().loc[["search", "rival"]]
        assert set(frame["name"]) == {metric} and list(frame["value"]) == pytest.approx(expected)
    for pair, order in (((search, rival), 1), ((rival, search), -1)):
        frame = compare(*pair, metric="zero_one").to_frame()
        assert list(frame["value"][:2]) == pytest.approx(errors[::order])
    assert "search is already corrected" in rank_models({"search": search, "b": rival}).summary()
