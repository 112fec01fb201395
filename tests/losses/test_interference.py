"""A value must not depend on what else was asked, or on what others' code does to its inputs."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_cvrisk import (
    CVRiskEstimator,
    compare,
    coverage_study,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
)
from sklearn_cvrisk.intervals import IntervalMethod
from sklearn_cvrisk.losses import Loss
from sklearn_cvrisk.widenings import Widening
from tests.data import classification, figures, plain_loop, regression


@pytest.mark.parametrize("loss", ["squared_error", lambda y, p: (y - p) ** 2], ids=["name", "own"])
@pytest.mark.parametrize("metrics", [[], ["roc_auc"], ["roc_auc", "accuracy", "log_loss"]], ids=str)
def test_a_loss_of_numbers_keeps_its_probabilities(loss, metrics):
    X, y = classification()
    chances, asked = 1 / (1 + np.exp(-X[:, 0])), {"loss": loss, "metrics": metrics}
    for result in (
        holdout_risk(y, chances, **asked),
        out_of_fold_risk(y, chances, folds=np.arange(120) % 3, **asked),
    ):
        assert result.risk == pytest.approx(np.mean((y - chances) ** 2))


@pytest.mark.parametrize("cv", [KFold(5), LeaveOneOut()], ids=["folds", "one out"])
@pytest.mark.parametrize("model", [PLSRegression(copy=False), Ridge(copy_X=False)], ids=repr)
def test_a_refit_that_centres_its_inputs_changes_no_figure(model, cv):
    X, y = (each[:40] for each in load_diabetes(return_X_y=True))
    right = np.mean((y - plain_loop(model, X, y, cv.split(X))) ** 2)
    with_refit, without = (
        CVRiskEstimator(model, cv=cv, widening="auto", refit=refit).fit(X.copy(), y.copy())
        for refit in (True, False)
    )
    assert with_refit.risk_ == pytest.approx(right)
    assert figures(with_refit) == figures(without)
    given = X.copy(), y.copy()
    line = cross_val_interval(model, *given, cv=cv, scoring="neg_mean_squared_error")
    assert figures(line) == pytest.approx(figures(without))
    assert np.array_equal(given[0], X) and np.array_equal(given[1], y)


def test_a_study_of_a_model_that_centres_its_inputs():
    X, y = regression(600)
    first, second = (
        coverage_study(PLSRegression(copy=copy), X, y + 50, n_samples=30, n_draws=3).draws
        for copy in (True, False)
    )
    assert second["truth"] == pytest.approx(first["truth"])
    assert second["estimate"] == pytest.approx(first["estimate"])


def test_test_rows_are_scaled_once_however_many_responses_are_asked_for():
    X, y = load_breast_cancer(return_X_y=True)
    model, cv = make_pipeline(StandardScaler(copy=False), LogisticRegression()), StratifiedKFold(3)
    right = cross_val_score(model, X, y, cv=cv, scoring="roc_auc").mean()
    fitted = CVRiskEstimator(model, cv=cv, metrics=["log_loss", "roc_auc"]).fit(X.copy(), y)
    line = cross_val_interval(model, X, y, cv=cv, scoring={"a": "accuracy", "b": "roc_auc"})
    assert right > 0.99
    assert fitted.metrics_["roc_auc"].value == pytest.approx(right)
    assert line.metrics["b"].value == pytest.approx(right)


class Careless(Loss):
    def evaluate(self, held_out):
        errors, truth = held_out.y_pred, held_out.y_true
        errors -= truth
        truth[:] = 0
        held_out.weights[:] = 0
        return errors**2


def test_a_loss_that_works_in_place_corrupts_nothing():
    X, y = regression()
    asked = {"loss": Careless(), "metrics": ["absolute_error"]}
    fitted = CVRiskEstimator(Ridge(), cv=KFold(4), **asked).fit(X, y)
    y_pred = plain_loop(Ridge(), X, y, KFold(4).split(X))
    kept = y_pred.copy()
    line = cross_val_interval(
        Ridge(), X, y, cv=KFold(4), scoring={"own": Careless(), "absolute_error": "absolute_error"}
    )
    given = [call(y, y_pred, **asked) for call in (holdout_risk, out_of_fold_risk)]
    for result in (fitted.result_, line, *given):
        assert result.risk == pytest.approx(np.mean((y - kept) ** 2))
        assert result.metrics["absolute_error"].value == pytest.approx(np.abs(y - kept).mean())
    assert fitted.oof_predictions_ == pytest.approx(kept)
    assert np.array_equal(y_pred, kept)


@pytest.mark.parametrize("column", ["sample_weights", "groups", "folds", "true_codes"])
def test_a_loss_cannot_change_what_all_metrics_share(column):
    class Meddling(Loss):
        def evaluate(self, held_out):
            getattr(held_out, column)[:] = 0
            return np.ones(len(held_out.y_pred))

    with pytest.raises(ValueError, match="read-only"):
        CVRiskEstimator(RidgeClassifier(), loss=Meddling()).fit(
            *classification(), groups=np.arange(120) // 2, sample_weight=np.arange(1, 121)
        )


class Quartiles(IntervalMethod):
    def __init__(self, in_place=False):
        self.in_place = in_place

    def ends(self, sample, confidence_level):
        values = sample.values if self.in_place else sample.values.copy()
        values.sort()
        values /= 2
        return values[len(values) // 4], 4 * values[3 * len(values) // 4]


class Spread(Widening):
    def __init__(self, in_place=False):
        self.in_place = in_place

    def widen(self, interval, evidence):
        values = evidence.sample.values if self.in_place else evidence.sample.values.copy()
        values -= evidence.risk
        return replace(interval, high=interval.high + values.max())


@pytest.mark.parametrize(("name", "build"), [("interval", Quartiles), ("widening", Spread)])
def test_an_interval_or_a_widening_that_works_in_place_corrupts_nothing(name, build):
    def everything(strategy):
        X, y = regression()
        fitted = CVRiskEstimator(Ridge(), metrics=["squared_error"], **{name: strategy}).fit(X, y)
        other = CVRiskEstimator(Ridge(100), **{name: strategy}).fit(X, y)
        again = fitted.result_.reevaluate(confidence_level=0.9)
        given = out_of_fold_risk(y, X[:, 0], loss="squared_error", **{name: strategy})
        return [
            [*figures(fitted), *figures(again), *figures(given), *fitted.oof_losses_],
            [fitted.metrics_["squared_error"].value, fitted.result_.baseline.difference.value],
            [compare(fitted, other).difference, fitted.result_.diagnostics],
        ]

    assert everything(build(in_place=True)) == everything(build())
