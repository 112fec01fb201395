"""Stamps and labels are read one way, the refit follows the folds, and X and y stay as given."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    RiskRandomizedSearchCV,
    coverage_study,
    cross_val_importance,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
    search_report,
)
from tests.data import NeverFitted, regression

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_cvrisk.CVRiskWarning")

X, Y = regression(120)
DAYS = pd.date_range("2021-02-17", periods=120)

ENTRIES = {
    "wrapper": lambda **more: CVRiskEstimator(NeverFitted()).fit(X, Y, **more),
    "one line": lambda **more: cross_val_interval(NeverFitted(), X, Y, **more),
    "importance": lambda **more: cross_val_importance(NeverFitted(), X, Y, **more),
    "search": lambda **more: RiskGridSearchCV(NeverFitted(), {}).fit(X, Y, **more),
    "study": lambda **more: coverage_study(
        CVRiskEstimator(NeverFitted()), X, Y, n_samples=20, **more
    ),
    "holdout": lambda **more: holdout_risk(Y, 0 * Y, loss="rmse", **more),
    "out of fold": lambda **more: out_of_fold_risk(Y, 0 * Y, loss="rmse", **more),
}
at_every_entry = pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)


def fold_scores(time):
    return cross_val_interval(Ridge(), X, Y, cv=3, time=time).folds["test_score"]


@at_every_entry
def test_text_that_is_no_iso_date_is_refused_and_quoted(entry):
    time = [*DAYS[:-1].strftime("%Y-%m-%d"), "17-02-21"]
    with pytest.raises(ValueError, match='"17-02-21", in row 119'):
        entry(time=time)


@pytest.mark.parametrize("form", ["%d-%m-%y", "%d%m%Y", "%m%d%Y", "%d%m%y", "%d%m", "%d/%m/%Y"])
def test_other_forms_work_once_they_are_dates(form):
    texts = DAYS.strftime(form)
    with pytest.raises(ValueError, match="to_datetime"):
        fold_scores(texts)
    assert fold_scores(pd.to_datetime(texts, format=form)) == pytest.approx(fold_scores(range(120)))


@pytest.mark.parametrize(
    "texts",
    [
        DAYS.strftime("%Y-%m-%d"),
        DAYS.strftime("%Y%m%d").to_numpy().astype("S"),
        DAYS.strftime("%Y-%m-%d 08:30:00+01:00"),
        pd.period_range("2001-01", periods=120, freq="M").astype(str),
        [str(year) for year in range(1900, 2020)],
    ],
    ids=["days", "basic form in bytes", "zoned", "months", "years"],
)
def test_iso_dates_are_read_in_their_order(texts):
    assert fold_scores(texts[::-1]) == pytest.approx(fold_scores(-np.arange(120)))


def half_as_text(numbers):
    return pd.Series([*numbers[:60].tolist(), *map(str, numbers[60:])])


MIXED = half_as_text(np.arange(120) % 10)


@at_every_entry
def test_a_label_in_two_types_is_refused(entry):
    with pytest.raises(TypeError, match="groups holds both 0 and '0'"):
        entry(groups=MIXED)
    with pytest.raises(TypeError, match="one kind"):
        entry(time=half_as_text(np.arange(1900, 2020)))


def test_so_are_folds_and_subgroups_until_they_are_of_one_type():
    with pytest.raises(TypeError, match="folds holds both"):
        out_of_fold_risk(Y, 0 * Y, loss="rmse", folds=MIXED)
    result = cross_val_interval(Ridge(), X, Y, groups=MIXED.astype(str))
    assert result.n_groups == len(result.by(MIXED.astype(str))) == 10
    with pytest.raises(TypeError, match="labels holds both"):
        result.by(MIXED)


@pytest.mark.parametrize("pair", [(7.0, "7"), (7, "007"), (b"a", "a"), (("a", 7), ("a", "7"))])
def test_the_two_types_may_spell_it_differently(pair):
    with pytest.raises(TypeError, match="holds both"):
        holdout_risk(Y, 0 * Y, loss="rmse", groups=pd.Series(list(pair) * 60))


def test_distinct_labels_may_be_of_different_types():
    groups = [1, 2, "07", "7", "other"] * 24
    assert holdout_risk(Y, 0 * Y, loss="rmse", groups=groups).n_groups == 5


class LastValue(RegressorMixin, BaseEstimator):
    def __init__(self, shift=0):
        self.shift = shift

    def fit(self, X, y, note=None):
        self.seen_ = np.asarray(X)[:, 0], np.asarray(y), note
        return self

    def predict(self, X):
        return np.full(len(X), self.seen_[1][-1] + self.shift)


NEWEST_FIRST = np.arange(120.0)[::-1]


@pytest.mark.parametrize(
    "model",
    [
        CVRiskEstimator(LastValue()),
        RiskGridSearchCV(LastValue(), {"shift": [0, 10]}),
        RiskRandomizedSearchCV(LastValue(), {"shift": [0, 10]}, n_iter=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_refit_gets_its_rows_in_time_order_as_the_folds_do(model):
    days = NEWEST_FIRST
    model.fit(pd.DataFrame({"day": days}), pd.Series(days), time=days, note=days)
    refit = getattr(model, "best_estimator_", None) or model.estimator_
    for column in refit.seen_:
        assert column.tolist() == list(range(120))


def test_a_search_scores_the_same_splits_whatever_the_order_of_the_rows():
    def search(rows):
        found = RiskGridSearchCV(Ridge(), {"alpha": [1, 30]}).fit(X[rows], Y[rows], time=rows)
        return [*found.cv_results_["mean_test_score"], found.report_.selected.standard_error]

    assert search(np.random.default_rng(0).permutation(120)) == pytest.approx(
        search(np.arange(120))
    )


def test_folds_that_train_in_the_order_of_the_table_are_followed_too():
    days = NEWEST_FIRST
    cv = [(np.arange(stop, 120), np.arange(stop - 20, stop)) for stop in (60, 40, 20)]
    model = CVRiskEstimator(LastValue(), cv=cv).fit(days[:, None], days, time=days)
    assert model.estimator_.seen_[1].tolist() == days.tolist()


def test_a_precomputed_kernel_keeps_its_columns():
    model, kernel = KernelRidge(kernel="precomputed"), X @ X.T
    fitted = CVRiskEstimator(model).fit(kernel, Y, time=NEWEST_FIRST)
    assert fitted.predict(kernel) == pytest.approx(model.fit(kernel, Y).predict(kernel))


class CentresY(Ridge):
    def fit(self, X, y):
        y -= y.mean()
        return super().fit(X, y)


def in_place(model, **settings):
    return make_pipeline(StandardScaler(copy=False, **settings), model)


FOREST = RandomForestRegressor(30, max_depth=2, random_state=0)
HARMFUL = in_place(CentresY(), with_mean=False)
CALLS = {
    "wrapper": lambda X, y: CVRiskEstimator(HARMFUL, cv=3).fit(X, y),
    "closed form": lambda X, y: cross_val_interval(in_place(Ridge(), with_mean=False), X, y),
    "out of bag": lambda X, y: cross_val_interval(
        in_place(FOREST, with_mean=False), X, y, cv="oob"
    ),
    "importance": lambda X, y: cross_val_importance(HARMFUL, X, y, cv=3, n_repeats=1),
    "search": lambda X, y: RiskGridSearchCV(HARMFUL, {}, cv=3).fit(X, y),
    "report": lambda X, y: search_report(GridSearchCV(HARMFUL, {}).fit(X.copy(), y.copy()), X, y),
    "study": lambda X, y: coverage_study(
        CVRiskEstimator(HARMFUL, cv=3), X, y, n_samples=30, n_draws=2
    ),
}


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_model_that_works_in_place_leaves_x_and_y_alone(call, form):
    features, y = form(3 * X), Y + 5
    call(features, y)
    assert np.array_equal(features.toarray() if sparse.issparse(features) else features, 3 * X)
    assert np.array_equal(y, Y + 5)
