"""widening="auto" works wherever 1.5 does. Without the halves it is 1.5, and says why."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, LeaveOneOut, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from sklearn_cvrisk import (
    CVRiskEstimator,
    compare,
    coverage_study,
    cross_val_interval,
    out_of_fold_risk,
)
from tests.data import classification, figures, regression

X, Y = regression(60)
LABELS = np.array(["no", "yes"])[classification(60)[1]]


class Hungry(DummyRegressor):
    """Fails in one of several ways if it has seen too few rows."""

    def __init__(self, how="fit"):
        super().__init__()
        self.how = how

    def fit(self, X, y):
        self.fails_ = len(X) < 40
        if self.fails_ and self.how == "fit":
            raise RuntimeError("too few rows")
        return super().fit(X, y)

    def predict(self, X):
        found = super().predict(X)
        if not self.fails_:
            return found
        return {"nan": found * np.nan, "short": found[1:], "text": found.astype(str)}.get(
            self.how, np.full(len(X), -99.0)
        )


def picky(y_true, y_pred):
    if (y_pred == -99).any():
        raise ZeroDivisionError
    return np.abs(y_true - y_pred)


CASES = {
    "hac": (Ridge(), Y, {"cv": KFold(5), "interval": "hac"}, "time order"),
    "two own folds": (Ridge(), Y, {"cv": PredefinedSplit(np.arange(60) % 2)}, "related rows"),
    "own splits": (Ridge(), Y, {"cv": list(KFold(4).split(X))[:2]}, "untested rows"),
    "two folds": (Ridge(), Y, {"cv": 2}, "50% of the rows"),
    "rare class": (RidgeClassifier(), np.r_[["odd"], LABELS[1:]], {}, "too rare"),
    "fit fails": (Hungry(), Y, {}, "half of the rows (RuntimeError)"),
    "predict fails": (KNeighborsRegressor(40), Y, {}, "(ValueError)"),
    "predicts NaN": (Hungry("nan"), Y, {}, "no finite"),
    "predicts too few": (Hungry("short"), Y, {}, "tested on half of the rows"),
    "predicts text": (Hungry("text"), Y, {}, "no finite"),
    "infinite loss": (Hungry("far"), Y**2, {"loss": "poisson_deviance"}, "no finite"),
    "own loss fails": (Hungry("far"), Y, {"loss": picky}, "no finite"),
    "one out": (KNeighborsRegressor(40), Y, {"cv": LeaveOneOut()}, "(ValueError)"),
    "one out, classes": (KNeighborsClassifier(41), LABELS, {"cv": LeaveOneOut()}, "(ValueError)"),
}


@pytest.mark.parametrize(("model", "y", "settings", "reason"), CASES.values(), ids=CASES)
@pytest.mark.parametrize("store", [False, True])
def test_it_gives_the_numbers_of_the_fixed_factor_and_says_why(model, y, settings, reason, store):
    wrapper = CVRiskEstimator(model, store_predictions=store, **settings)
    fixed, auto = (
        clone(wrapper).set_params(widening=widening).fit(X, y).result_ for widening in (1.5, "auto")
    )
    for result in (auto, pickle.loads(pickle.dumps(auto)), auto.reevaluate(widening="auto")):
        assert figures(result) == figures(fixed)
        assert result.baseline.difference.widened_interval.high == pytest.approx(
            fixed.baseline.difference.widened_interval.high
        )
        assert reason in result.widening.note
        assert reason in " ".join(result.summary(details=True).split())
    for pair in ((auto, fixed), (fixed, auto), (auto, auto)):
        assert compare(*pair).difference == 0


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "loss" not in case[2]])
def test_the_one_line_falls_back_too(name):
    model, y, settings, reason = CASES[name]
    auto = cross_val_interval(model, X, y, **settings)
    assert figures(auto) == figures(cross_val_interval(model, X, y, widening=1.5, **settings))
    assert reason in auto.widening.note


def picky_score(y_true, y_pred):
    return np.inf if (y_pred == -99).any() else np.abs(y_true - y_pred).mean()


@pytest.mark.parametrize(
    "metric", ["poisson_deviance", make_scorer(picky_score)], ids=["own", "any"]
)
def test_one_metric_falls_back_and_the_others_keep_the_halves(metric):
    def fit(widening, metrics):
        return CVRiskEstimator(Hungry("far"), metrics=metrics, widening=widening).fit(X, Y**2)

    auto, fixed = (fit(widening, {"m": metric}) for widening in ("auto", 1.5))
    assert figures(auto) == figures(fit("halves", []))
    assert tuple(auto.metrics_["m"].widened_interval) == tuple(fixed.metrics_["m"].widened_interval)
    assert "no finite" in auto.metrics_["m"].widening.note
    assert compare(auto, fixed, metric="m").difference == 0
    with pytest.raises(ValueError, match="no finite m"):
        auto.result_.reevaluate(widening="halves")


@pytest.mark.parametrize("model", [Ridge(), KNeighborsRegressor()], ids=repr)
def test_leave_one_out_keeps_its_closed_form_beside_the_halves(model):
    quick, slow = (
        CVRiskEstimator(model, cv=LeaveOneOut(), widening="auto", closed_form=flag).fit(X, Y)
        for flag in (True, False)
    )
    assert (quick.result_.route, quick.result_.widening.note) == ("closed_form", None)
    assert figures(quick) == pytest.approx(figures(slow))


def test_given_predictions_and_old_fits_have_no_halves():
    fixed = out_of_fold_risk(Y, X[:, 0], loss="squared_error")
    auto = out_of_fold_risk(Y, X[:, 0], loss="squared_error", widening="auto")
    assert figures(auto) == figures(fixed)
    assert "elsewhere" in auto.widening.note
    fitted = CVRiskEstimator(Ridge(), widening=1.5).fit(X, Y).result_
    assert figures(fitted.reevaluate(widening="auto")) == figures(fitted)


def test_a_study_counts_the_fallback_as_it_ran():
    study = coverage_study(
        Hungry(), *regression(600), n_samples=60, n_draws=3, widenings=[1.5, "auto"]
    )
    assert np.array_equal(study.draws["high"][::2], study.draws["high"][1::2])
