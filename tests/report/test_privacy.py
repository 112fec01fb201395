"""What is written out holds no text of another's error, no credential, no model and no row."""

import json
import pickle
from collections import namedtuple
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    compare,
    coverage_study,
    cross_val_importance,
    cross_val_interval,
    holdout_risk,
    pool_runs,
)
from sklearn_cvrisk.losses._metric import Identity

from ..data import codes, regression

X, Y = regression(60, 2)
ROW_SUMS = X.sum(axis=1)
SECRET = "s3cr3t"
Login = namedtuple("Login", ["api_key", "scale"])


@dataclass(slots=True)
class Config:
    api_key: str
    scale: float = 1


class Model(RegressorMixin, BaseEstimator):
    """It fails, quoting a secret, where `fails` says."""

    def __init__(self, fails=None, client=None, main_key=None):
        self.fails, self.client, self.main_key = fails, client, main_key

    def fit(self, X, y):
        is_half, is_shuffled = len(X) < 40, not np.isin(X.sum(axis=1), ROW_SUMS).all()
        when = {"half": is_half, "shuffled": is_half and is_shuffled, "some": y.max() > 10}
        if when.get(self.fails):
            error = ValueError(f"Found {SECRET}")
            error.add_note(SECRET)
            raise error
        self.ridge_ = Ridge().fit(X, y)
        return self

    def predict(self, X):
        if self.fails == "predict":
            raise ValueError(SECRET)
        return self.ridge_.predict(X)

    def score(self, X, y):
        return 0.0


def scaled_error(y, y_pred, client=None):
    return getattr(client, "scale", 1) * np.abs(y - y_pred).mean()


def written(result):
    texts = [result.summary(details=True), result.methods(), result._repr_html_(), repr(result)]
    texts += [json.dumps(result.to_dict()), result.to_frame().to_csv(), str(pickle.dumps(result))]
    return " ".join(" ".join(texts).split())


def test_a_half_fit_is_recorded_by_its_type_and_raised_with_its_text():
    runs = [cross_val_interval(Model("half"), X, Y, scoring="r2", random_state=s) for s in (0, 1)]
    for result in (runs[0], pool_runs(runs), compare(*runs)):
        assert SECRET not in written(result)
    assert "half of the rows (ValueError)" in runs[0].widening.note
    with pytest.raises(ValueError, match=SECRET):
        cross_val_interval(Model("half"), X, Y, scoring="r2", widening="halves")


@pytest.mark.parametrize(("fails", "place"), [("half", "widening"), ("predict", "(predict)")])
def test_a_failed_candidate(fails, place):
    search = RiskGridSearchCV(Model(), {"fails": [None, fails]}, loss="rmse", widening="halves")
    report = search.fit(X, Y).report_
    assert f"{place} raised ValueError" in report.diagnostics[0].cause
    assert SECRET not in written(report) + str(pickle.dumps(search))
    with pytest.raises(ValueError, match=SECRET):
        search.set_params(param_grid={"fails": [fails]}).fit(X, Y)


def test_a_refit_for_an_importance():
    found = cross_val_importance(Model("shuffled"), X, Y, scoring="r2", method="refit", n_repeats=1)
    assert "shuffled rows (ValueError)" in found[0].widening.note
    assert SECRET not in written(found)


def test_a_failed_draw():
    table, y = regression(600, 2)
    y[::100] = 11
    model = CVRiskEstimator(Model("some"), cv=2, widening=1.5)
    study = coverage_study(model, table, y, n_samples=40, n_draws=10)
    assert codes(study) == ["failed_draws"]
    assert "raised ValueError. This was raised in the fit" in study.diagnostics[0].cause
    assert SECRET not in written(study)


def picky(y, y_pred):
    if y.min() > 1:
        raise ValueError(SECRET)
    return np.abs(y - y_pred)


def test_a_measure_that_fails_in_a_subgroup():
    breakdown = holdout_risk(Y, X[:, 0], loss="rmse", metrics=[picky]).by(Y > 1)
    assert any("raised ValueError" in each.cause for each in breakdown[True].diagnostics)
    assert SECRET not in written(breakdown)


def test_json_has_no_model_and_no_row_number_at_any_depth():
    result = cross_val_interval(
        Model(), X, Y, scoring="r2", return_estimator=True, return_indices=True
    )
    importance = cross_val_importance(Model(), X, Y, scoring="r2", cv=2, widening=1.5, n_repeats=1)
    assert {"estimator", "indices"} <= set(result.folds)
    for holder in (result, result.by(X[:, 0] > 0), replace(importance, result=result)):
        text = json.dumps(holder.to_dict())
        assert not any(part in text for part in ("Model(", '"indices"', '"estimator"'))


CLIENTS = [
    (Config(SECRET), "<Config>"),
    (Login(SECRET, 1), "<Login>"),
    (SimpleNamespace(api_key=SECRET), "<SimpleNamespace>"),
    (f"postgresql://ann:{SECRET}@db.example/x", "postgresql://db.example/x"),
    (f"https://db.example/x?token={SECRET}&v=2", "https://db.example/x?token=***&v=2"),
    ([Model(client=Config(SECRET))], "Model(client=<Config>)"),
    (partial(scaled_error, client=Config(SECRET)), "client=<Config>"),
]


@pytest.mark.parametrize(("client", "shown"), CLIENTS)
def test_a_credential_inside_a_parameter(client, shown):
    search = RiskGridSearchCV(Model(), {"client": [client]}, scoring="r2", cv=2, widening=1.5)
    report = search.fit(X, Y).report_
    assert shown in report.methods() and SECRET not in written(report)
    scorer = make_scorer(scaled_error, greater_is_better=False, client=client)
    assert SECRET not in written(holdout_risk(Y, X[:, 0], scoring=scorer))


def test_masking_leaves_the_report_in_memory_alone():
    grid = {"main_key": ["north", "south"]}
    report = RiskGridSearchCV(Model(), grid, scoring="r2", cv=2, widening=1.5).fit(X, Y).report_
    assert "north" not in written(report) + report.to_html()
    assert report.candidates["params"] == [{"main_key": "north"}, {"main_key": "south"}]


@pytest.mark.parametrize("kind", [Config, Login])
def test_masked_settings_still_tell_measures_apart(kind):
    def stored(scale, column):
        scorer = make_scorer(scaled_error, greater_is_better=False, client=kind(SECRET, scale))
        return pickle.loads(pickle.dumps(holdout_risk(Y, X[:, column], scoring=scorer)))

    gap = np.abs(Y - X[:, 1]).mean() - np.abs(Y - X[:, 0]).mean()
    assert compare(stored(1, 0), stored(1, 1)).value == pytest.approx(gap)
    with pytest.raises(ValueError, match="losses differ"):
        compare(stored(1, 0), stored(2, 1))


def test_settings_that_were_stored_as_text_still_match():
    scorer = make_scorer(scaled_error, greater_is_better=False, client=Login(SECRET, 2))
    identity = holdout_risk(Y, X[:, 0], scoring=scorer)._record.loss.metric.identity
    text = """[scaled_error, -1, [["'client'", "['s3cr3t', 2]"]], None, None, None]"""
    assert identity.matches(Identity(settings=(text,)))
    assert not identity.matches(Identity(settings=(text.replace("2]", "3]"),)))
