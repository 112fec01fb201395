"""Backtests: recognised from their splits or from `time=`, for a series and for a panel."""

import datetime

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.metrics import (
    make_scorer,
    mean_gamma_deviance,
    mean_squared_log_error,
    root_mean_squared_log_error,
)
from sklearn.model_selection import (
    KFold,
    PredefinedSplit,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    compare,
    coverage_study,
    cross_val_importance,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
)
from sklearn_cvrisk._data.targets import read_targets
from sklearn_cvrisk.losses import FunctionLoss
from sklearn_cvrisk.losses._metric import Asked
from tests.data import NeverFitted

SHOPS, MONTHS = 30, 36


@pytest.fixture(scope="module")
def panel():
    """Shops that share a lasting shock, sorted by month."""
    rng = np.random.default_rng(0)
    month, shop = np.divmod(np.arange(SHOPS * MONTHS), SHOPS)
    shock = np.convolve(rng.standard_normal(MONTHS + 5), np.ones(6) / 2, "valid")
    X = rng.standard_normal((len(month), 2))
    return X, X.sum(axis=1) + shock[month] + 0.5 * rng.standard_normal(len(month)), month, shop


def by_month(month, n_splits=5):
    splits = TimeSeriesSplit(n_splits).split(np.arange(MONTHS))
    return [tuple(np.flatnonzero(np.isin(month, side)) for side in pair) for pair in splits]


def backtest(X, y, **options):
    return cross_val_interval(Ridge(), X, y, scoring="absolute_error", **options)


def test_the_periods_own_means_bound_a_panel(panel):
    X, y, month, _ = panel
    result = backtest(X, y, cv=by_month(month))
    means = result.folds["test_score"]
    ratio = np.exp(stats.t.ppf(0.975, 4) * stats.sem(means) / means.mean())
    assert result.widened_risk_interval.method == "backtest"
    assert result.widened_risk_interval.high == pytest.approx(means.mean() * ratio)
    assert result.widened_risk_interval.low <= means.mean() / ratio + 1e-12
    assert not result.diagnostics


def test_an_error_of_the_users_own_gets_the_long_arm_too(panel):
    X, y, month, _ = panel
    scorer = make_scorer(lambda y, y_pred: np.abs(y - y_pred).mean(), greater_is_better=False)
    result = cross_val_interval(Ridge(), X, y, scoring=scorer, cv=by_month(month))
    means = -result.folds["test_score"]
    arm = stats.t.ppf(0.975, 4) * stats.sem(means)
    expected = means.mean() - arm, means.mean() * np.exp(arm / means.mean())
    assert tuple(result.widened_risk_interval) == pytest.approx(expected, rel=0.02)


def test_a_score_of_the_users_own_keeps_equal_arms(panel):
    X, y, month, _ = panel
    scorer = make_scorer(lambda y, y_pred: 100 - np.abs(y - y_pred).mean())
    result = cross_val_interval(Ridge(), X, y, scoring=scorer, cv=by_month(month))
    assert np.mean(tuple(result.widened_risk_interval)) == pytest.approx(result.risk, abs=0.01)


def test_a_series_gets_newey_west_widened_by_a_half():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((600, 2))
    y = X.sum(axis=1) + np.convolve(rng.standard_normal(609), np.ones(10) / 3, "valid")
    result = CVRiskEstimator(Ridge(), cv=TimeSeriesSplit()).fit(X, y)
    tested = result.oof_losses_[100:]
    hac = holdout_risk(tested, 0 * tested, loss="absolute_error", interval="hac").risk_interval
    assert tuple(result.risk_interval_) == pytest.approx(tuple(hac))
    low, high = hac.stretched(1.5, about=result.risk_)
    assert result.widened_interval_.low <= low + 1e-12
    assert result.widened_interval_.high == pytest.approx(
        result.risk_ * np.exp(high / result.risk_ - 1)
    )


def test_splits_are_recognised_in_reverse_in_rolling_windows_and_in_any_row_order(panel):
    X, y, month, _ = panel
    order = np.random.default_rng(0).permutation(len(y))
    rolling = [(train[-6 * SHOPS :], test) for train, test in by_month(month)]
    forward = backtest(X, y, cv=by_month(month))
    for result in (
        backtest(X, y, cv=by_month(month)[::-1]),
        backtest(X[order], y[order], cv=by_month(month[order])),
    ):
        assert result.widened_risk_interval.high == pytest.approx(forward.widened_interval.high)
        assert tuple(result.next_period_interval()) == pytest.approx(
            tuple(forward.next_period_interval())
        )
    assert backtest(X, y, cv=rolling).context.is_backtest


@pytest.mark.parametrize(
    "cv",
    [
        KFold(4),
        ShuffleSplit(3, random_state=0),
        PredefinedSplit(np.where(np.arange(SHOPS * MONTHS) < 800, -1, 0)),
    ],
)
def test_other_splits_are_no_backtest(panel, cv):
    assert not backtest(*panel[:2], cv=cv).context.is_backtest


def test_two_periods_are_cut_into_more(panel):
    X, y, month, _ = panel
    result = backtest(X, y, cv=by_month(month, 2))
    means = result.folds["test_score"]
    ratio = np.exp(stats.t.ppf(0.975, 1) * stats.sem(means) / means.mean())
    assert result.widened_risk_interval.high < means.mean() * ratio


def test_groups_may_be_months_or_recurring_shops(panel):
    X, y, month, shop = panel
    timed = backtest(X, y, cv=5, time=month)
    months = backtest(X, y, cv=by_month(month), groups=month)
    shops = backtest(X, y, cv=5, time=month, groups=shop)
    assert months.widened_interval.high == pytest.approx(timed.widened_interval.high)
    assert tuple(shops.widened_interval) == pytest.approx(tuple(timed.widened_interval))
    assert backtest(X, y, cv=by_month(month), groups=shop).n_groups == SHOPS


STAMPS = {
    "numbers": lambda month: month * 0.5,
    "dates": lambda month: np.datetime64("2020-01") + month,
    "periods": lambda month: pd.Series(pd.period_range("2020-01", periods=MONTHS, freq="M")[month]),
    "zoned": lambda month: pd.Series(pd.date_range("2020", periods=MONTHS, tz="UTC")[month]),
    "python": lambda month: [datetime.date(2000 + each, 1, 1) for each in month],
    "text": lambda month: (np.datetime64("2020-01") + month).astype(str).tolist(),
    "ordered": lambda month: pd.Categorical(-month, categories=-np.arange(MONTHS), ordered=True),
}


@pytest.mark.parametrize("kind", STAMPS)
def test_stamps_of_any_kind_and_row_order_give_forward_splits(panel, kind):
    X, y, month, _ = panel
    order = np.random.default_rng(0).permutation(len(y))
    result = backtest(X[order], y[order], cv=5, time=STAMPS[kind](month[order]))
    expected = backtest(X, y, cv=by_month(month), time=month)
    assert result.folds["test_score"] == pytest.approx(expected.folds["test_score"])
    assert tuple(result.widened_risk_interval) == pytest.approx(tuple(expected.widened_interval))
    assert tuple(result.next_period_interval()) == pytest.approx(
        tuple(expected.next_period_interval())
    )


def test_the_plain_interval_is_newey_west_on_each_stamps_total(panel):
    _, y, month, _ = panel
    result = holdout_risk(y, 0 * y, loss="absolute_error", time=month)
    means = np.abs(y).reshape(MONTHS, SHOPS).mean(axis=1)
    expected = holdout_risk(means, 0 * means, loss="absolute_error", interval="hac")
    assert tuple(result.risk_interval) == pytest.approx(tuple(expected.risk_interval))


def test_every_entry_point_takes_time(panel, routing):
    X, y, month, shop = panel
    result = backtest(X, y, cv=5, time=month)
    wrapper = CVRiskEstimator(Ridge(), loss="absolute_error", cv=5).fit(X, y, time=month)
    search = RiskGridSearchCV(Ridge(), {"alpha": [1]}, scoring="neg_mean_absolute_error")
    search.fit(X, y, time=month, groups=shop)
    assert tuple(wrapper.widened_interval_) == pytest.approx(tuple(result.widened_risk_interval))
    low, high = result.widened_risk_interval
    assert tuple(search.report_.interval) == pytest.approx((-high, -low))
    assert (
        compare(search, backtest(X, y, cv=5, time=month, groups=shop)).widened_interval.method
        == "backtest"
    )
    study = coverage_study(
        CVRiskEstimator(Ridge(), cv=3), X, y, time=month, n_samples=12, n_draws=2
    )
    assert study.draws["n_fits"].tolist() == [3, 3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda month: {"time": np.where(month == 3, np.nan, month)}, "time is missing in rows 90"),
        (lambda month: {"time": [f"{m}/1/2020" for m in month]}, "order is unclear"),
        (lambda month: {"time": month % 2}, "three distinct stamps"),
        (lambda month: {"time": month, "cv": KFold(3)}, "split 0 of cv trains on"),
        (lambda month: {"time": month, "cv": TimeSeriesSplit(6)}, "no earlier"),
    ],
)
def test_bad_stamps_and_splits_are_refused(panel, change, message):
    with pytest.raises(ValueError, match=message):
        backtest(*panel[:2], **change(panel[2]))


def test_given_folds_must_be_periods(panel):
    _, y, month, shop = panel
    with pytest.raises(ValueError, match="not consecutive periods"):
        out_of_fold_risk(y, 0 * y, loss="rmse", folds=shop % 3, time=month)
    found = out_of_fold_risk(
        y, 0 * y, loss="absolute_error", folds=month // 6, time=month, groups=shop
    )
    assert found.next_period_interval().width > found.risk_interval.width


def test_blank_text_is_a_missing_stamp(panel):
    with pytest.raises(ValueError, match="time is missing in row 0"):
        backtest(*panel[:2], time=["", *(f"{2000 + each}-01-01" for each in panel[2][1:])])


def test_a_difference_takes_the_stamps_of_either_side(panel):
    X, y, month, _ = panel
    a, b = backtest(X[:, :1], y, cv=by_month(month)), backtest(X, y, cv=5, time=month)
    assert compare(a, b).widened_interval.low == pytest.approx(-compare(b, a).widened_interval.high)


def test_given_predictions_in_time_get_the_backtests_interval(panel):
    X, y, month, _ = panel
    result = backtest(X, y, cv=5, time=month)
    table = result.predictions
    columns = {"loss": "absolute_error", "time": month[table["row"]]}
    given = out_of_fold_risk(table["y_true"], table["y_pred"], folds=table["fold"], **columns)
    assert tuple(given.widened_interval) == pytest.approx(tuple(result.widened_risk_interval))
    tested = holdout_risk(table["y_true"], table["y_pred"], **columns)
    means = result.folds["test_score"]
    ratio = np.exp(stats.t.ppf(0.975, 4) * stats.sem(means) / means.mean())
    assert tested.widened_interval.high == pytest.approx(means.mean() * ratio)
    assert result.next_period_interval().high >= result.widened_risk_interval.high


def test_a_resampled_scorer_follows_time_and_not_recurring_groups(panel):
    X, y, month, shop = panel
    scoring = "neg_median_absolute_error"
    assert not cross_val_interval(
        Ridge(), X, y, scoring=scoring, time=month, groups=shop
    ).diagnostics
    with pytest.raises(ValueError, match="not by both"):
        holdout_risk(y, 0 * y, scoring=scoring, time=month, groups=shop)


def test_a_wrapped_search_tunes_in_time_too(panel, routing):
    X, y, month, _ = panel
    search = RiskGridSearchCV(Ridge(), {"alpha": [1]}, cv=2)
    fitted = CVRiskEstimator(search, cv=2).fit(X, y, time=month).estimator_
    assert fitted.report_.selected.widened_interval.method == "backtest"


def test_an_index_of_several_levels_is_no_time(panel):
    X, y, month, shop = panel
    with pytest.raises(TypeError, match="get_level_values"):
        backtest(X, y, time=pd.MultiIndex.from_arrays([shop, month]))


def test_a_factor_for_given_predictions_means_itself(panel):
    _, y, month, _ = panel
    result = out_of_fold_risk(y, 0 * y, loss="absolute_error", time=month, widening=1.5)
    expected = [result.risk + 1.5 * (end - result.risk) for end in result.risk_interval]
    assert list(result.widened_interval) == pytest.approx(expected)


def cities():
    """Four cities whose errors differ widely in size, on each of 120 days."""
    rng = np.random.default_rng(0)
    day, city = np.divmod(np.arange(480), 4)
    X = rng.standard_normal((480, 2))
    return X, X.sum(axis=1) + 3.0**city * rng.standard_normal(480), day, city


CITY_ENTRIES = {
    "one line": lambda X, y, **rows: backtest(X, y, **rows),
    "fixed factor": lambda X, y, **rows: backtest(X, y, widening=1.5, **rows),
    "given": lambda X, y, **rows: out_of_fold_risk(y, X.sum(axis=1), loss="rmse", **rows),
    "subgroup": lambda X, y, **rows: backtest(X, y, **rows).by(X[:, 0] > 0)[True],
    "difference": lambda X, y, **rows: compare(backtest(X, y, **rows), backtest(0 * X, y, **rows)),
    "search": lambda X, y, **rows: (
        RiskGridSearchCV(Ridge(), {"alpha": [1, 9]}).fit(X, y, **rows).report_.selected
    ),
    "importance": lambda X, y, **rows: cross_val_importance(Ridge(), X, y, cv=5, **rows)[0],
    "own splits": lambda X, y, time, **rows: backtest(X, y, cv=TimeSeriesSplit(), **rows),
}


@pytest.mark.filterwarnings("ignore::sklearn_cvrisk.CVRiskWarning")
@pytest.mark.parametrize("entry", CITY_ENTRIES.values(), ids=CITY_ENTRIES)
def test_groups_that_recur_do_not_widen_it(entry):
    X, y, day, city = cities()
    plain, grouped = entry(X, y, time=day), entry(X, y, time=day, groups=city)
    assert tuple(grouped.widened_interval) == pytest.approx(tuple(plain.widened_interval))


@pytest.mark.filterwarnings("ignore::sklearn_cvrisk.CVRiskWarning")
def test_groups_that_come_and_go_still_count_as_units():
    """Each of 60 patients has the same error on two days, with a day between them."""
    day, patient = np.arange(120), np.arange(120) // 4 * 2 + np.arange(120) % 2
    errors = np.random.default_rng(0).exponential(size=60)
    given = {"loss": "absolute_error", "time": day, "groups": patient, "interval": "student"}
    result = out_of_fold_risk(errors[patient], 0 * day, **given)
    assert result.standard_error == pytest.approx(stats.sem(errors), rel=0.02)


@pytest.mark.filterwarnings("ignore::sklearn_cvrisk.CVRiskWarning")
@pytest.mark.parametrize("shift", [0, 50], ids=["about 0", "always of one sign"])
@pytest.mark.parametrize("entry", [holdout_risk, out_of_fold_risk])
@pytest.mark.parametrize(
    "signed",
    [
        lambda sign: make_scorer(lambda y, y_pred: sign * np.mean(y_pred - y)),
        lambda sign: FunctionLoss(lambda y, y_pred: sign * (y_pred - y)),
    ],
    ids=["scorer", "function"],
)
def test_a_signed_error_gives_mirror_images(panel, signed, entry, shift):
    X, y, month, _ = panel
    one, other = (
        entry(y, X.sum(axis=1) + shift, scoring={"bias": signed(sign)}, time=month).metrics["bias"]
        for sign in (1, -1)
    )
    low, high = one.widened_interval
    assert tuple(other.widened_interval) == pytest.approx((-high, -low))


CHANCES = {"response": "predict_proba"}


@pytest.mark.parametrize(
    ("loss", "is_size"),
    [
        (FunctionLoss(lambda y, p: np.abs(y - p)), True),
        (FunctionLoss(lambda y, p: (np.log1p(y) - np.log1p(p)) ** 2), True),
        (FunctionLoss(lambda y, p: 100 + p - y), False),
        (FunctionLoss(lambda y, p: np.log1p(p) - np.log1p(y)), False),
        (FunctionLoss(lambda y, p: np.abs(y - p) - 1), False),
        (FunctionLoss(lambda y, p: (p[:, 1] - y) ** 2, **CHANCES), True),
        (FunctionLoss(lambda y, p: p[:, 1] - y, **CHANCES), False),
    ],
)
def test_a_trial_tells_the_size_of_an_error_from_a_signed_one(loss, is_size):
    targets = read_targets(np.arange(40) % 2, is_classification=loss.response != "predict")
    assert Asked(None, loss).on(targets).is_size_of_error is is_size


def windows(origins, horizons, n_stamps=60):
    time = np.add.outer(origins, horizons).ravel()
    folds = np.repeat(origins, len(horizons))
    return time[time < n_stamps], folds[time < n_stamps]


@pytest.mark.filterwarnings("ignore::sklearn_cvrisk.CVRiskWarning")
@pytest.mark.parametrize(
    ("origins", "horizons"),
    [(range(0, 36, 6), range(30)), (range(57), range(6)), (range(54), [0, 2, 5])],
    ids=["long", "cut short", "some horizons"],
)
def test_forward_windows_may_overlap_and_are_not_taken_for_periods(origins, horizons):
    time, folds = windows(origins, horizons)
    y = np.random.default_rng(0).standard_normal(60).cumsum()[time]
    result = out_of_fold_risk(y, 0 * y, loss="absolute_error", time=time, folds=folds)
    by_time_alone = out_of_fold_risk(y, 0 * y, loss="absolute_error", time=time)
    assert result.risk == pytest.approx(np.abs(y).mean())
    assert tuple(result.widened_interval) == pytest.approx(tuple(by_time_alone.widened_interval))
    with pytest.raises(ValueError, match="overlap"):
        result.next_period_interval()


@pytest.mark.parametrize(
    "folds", [np.arange(60) % 5, np.random.default_rng(0).integers(2, size=60)]
)
def test_dealt_folds_are_no_windows(folds):
    y = np.arange(60.0)
    with pytest.raises(ValueError, match="nor windows"):
        out_of_fold_risk(y, 0 * y, loss="rmse", time=y, folds=folds)


@pytest.mark.parametrize(
    ("function", "value"),
    [(mean_squared_log_error, -2), (root_mean_squared_log_error, -1), (mean_gamma_deviance, 0)],
)
def test_a_scorer_needs_its_domain_only_in_tested_rows(panel, function, value):
    X, y, month, _ = panel
    scoring = f"neg_{function.__name__}"
    y, options = np.r_[value, y[1:] + 20], {"scoring": scoring, "cv": by_month(month)}
    splits = list(by_month(month))
    guesses = [Ridge().fit(X[train], y[train]).predict(X[test]) for train, test in splits]
    tested = np.concatenate([test for _, test in splits])
    expected = -function(y[tested], np.concatenate(guesses))
    assert cross_val_interval(Ridge(), X, y, **options).value == pytest.approx(expected)
    search = RiskGridSearchCV(Ridge(), {}, **options).fit(X, y)
    assert search.report_.value == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"can't be used here.*neg_mean_absolute_error"):
        cross_val_interval(NeverFitted(), X, y[::-1], **options)


@pytest.mark.parametrize(
    ("scoring", "value"),
    [("neg_mean_absolute_percentage_error", 0), ("neg_mean_poisson_deviance", -1)],
)
def test_a_row_that_only_trains_may_have_any_y(panel, scoring, value):
    X, y, month, _ = panel
    y, options = np.r_[value, y[1:] + 20], {"scoring": scoring, "cv": by_month(month)}
    expected = cross_val_score(Ridge(), X, y, **options).mean()
    assert cross_val_interval(Ridge(), X, y, **options).metrics[scoring].value == pytest.approx(
        expected
    )
    search = RiskGridSearchCV(Ridge(), {}, **options).fit(X, y)
    assert abs(search.report_.selected.value) == pytest.approx(-expected)
    with pytest.raises(ValueError, match=r"not finite where y is .*, as in row 1079"):
        cross_val_interval(NeverFitted(), X, y[::-1], **options)
