"""The figure for the next period, and for a new group."""

import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)

from sklearn_cvrisk import CVRiskEstimator, cross_val_interval, holdout_risk, out_of_fold_risk

RNG = np.random.default_rng(0)
X = RNG.standard_normal((360, 3))
Y = X.sum(axis=1) + RNG.standard_normal(360) * np.linspace(1, 2, 360)
SITES = RNG.integers(9, size=360)
CHANCES = 1 / (1 + np.exp(-X[:, 0]))
EVENTS = (RNG.random(360) < CHANCES).astype(int)


def by_hand(figures, *, logs=False, drift=False, level=0.95):
    u = np.log(figures) if logs else np.asarray(figures)
    k = len(u)
    ends = list(stats.t.interval(level, k - 1, u.mean(), u.std(ddof=1) * np.sqrt(1 + 1 / k)))
    if drift:
        ends += stats.t.interval(level, k - 1, u[-1], np.sqrt(np.mean(np.diff(u) ** 2)))
    return np.exp([min(ends), max(ends)]) if logs else np.array([min(ends), max(ends)])


def test_next_period_of_each_kind_of_metric():
    cv = TimeSeriesSplit(5)
    names = ["neg_mean_absolute_error", "neg_root_mean_squared_error", "neg_median_absolute_error"]
    result = cross_val_interval(Ridge(), X, Y, cv=cv, scoring=[*names, "r2"], interval="hac")
    for name in names:
        errors = -cross_val_score(Ridge(), X, Y, cv=cv, scoring=name)
        expected = -by_hand(errors, logs=True, drift=True)[::-1]
        assert tuple(result.next_period_interval(name)) == pytest.approx(expected)
    assert result.next_period_interval() == result.next_period_interval(names[0])
    unexplained = 1 - cross_val_score(Ridge(), X, Y, cv=cv)
    expected = 1 - by_hand(unexplained, logs=True, drift=True)[::-1]
    assert tuple(result.next_period_interval("r2")) == pytest.approx(expected)
    assert (result.context.n_periods, result.context.period_size) == (5, 60)


def test_periods_follow_the_rows_whatever_the_folds_are_called():
    months = np.repeat(["jan", "feb", "mar", "apr", "may", "jun"], 60)
    result = out_of_fold_risk(Y, X.sum(axis=1), loss="squared_error", folds=months)
    errors = ((Y - X.sum(axis=1)) ** 2).reshape(6, 60).mean(axis=1)
    found = result.reevaluate(confidence_level=0.8).next_period_interval()
    assert tuple(found) == pytest.approx(by_hand(errors, logs=True, drift=True, level=0.8))
    assert (found.method, found.confidence_level) == ("next_period", 0.8)
    backwards = list(TimeSeriesSplit(5).split(X))[::-1]
    one, other = (CVRiskEstimator(Ridge(), cv=cv).fit(X, Y) for cv in (backwards, backwards[::-1]))
    assert tuple(one.result_.next_period_interval()) == pytest.approx(
        tuple(other.result_.next_period_interval())
    )


@pytest.mark.parametrize(
    ("cv", "reason"),
    [
        (10, "shuffled"),
        (LeaveOneOut(), "shuffled"),
        (RepeatedKFold(n_repeats=2, random_state=0), "shuffled"),
        (ShuffleSplit(5, random_state=0), "shuffled"),
        (TimeSeriesSplit(3), "4 or more, and only 3"),
        ([(np.arange(end), np.arange(end, end + 100)) for end in range(100, 250, 30)], "overlap"),
    ],
)
def test_next_period_is_refused(cv, reason):
    with pytest.raises(ValueError, match=reason):
        CVRiskEstimator(Ridge(), cv=cv).fit(X, Y).result_.next_period_interval()


def test_only_a_mean_of_row_losses_needs_no_predictions():
    model = CVRiskEstimator(Ridge(), cv=KFold(6), metrics=["rmse"]).fit(X, Y)
    result = pickle.loads(pickle.dumps(model.result_))
    assert result.risk in result.next_period_interval()
    with pytest.raises(ValueError, match="store_predictions=True"):
        result.next_period_interval("rmse")
    with pytest.raises(ValueError, match="was not computed"):
        result.next_period_interval("r2")


@pytest.mark.parametrize("weighted", [False, True])
def test_new_group(weighted):
    weights = RNG.uniform(0.5, 2, 360) * (np.arange(360) % 11 > 0) if weighted else np.ones(360)
    y = np.where(SITES == 0, 0, EVENTS)
    result = holdout_risk(
        y,
        CHANCES,
        loss="log_loss",
        metrics=["roc_auc", "accuracy"],
        groups=SITES,
        sample_weight=weights,
        store_predictions=True,
    )

    def each(peer, given, first=0):
        rows = (site == SITES for site in range(first, 9))
        return [peer(y[r], given[r], sample_weight=weights[r]) for r in rows]

    losses = each(lambda *a, **k: sk.log_loss(*a, labels=[0, 1], **k), CHANCES)
    assert tuple(result.new_group_interval()) == pytest.approx(by_hand(losses, logs=True))
    for name, figures in (
        ("accuracy", each(sk.accuracy_score, CHANCES > 0.5)),
        ("roc_auc", each(sk.roc_auc_score, CHANCES, first=1)),
    ):
        assert tuple(result.new_group_interval(name)) == pytest.approx(by_hand(figures).clip(0, 1))
    assert result.context.has_large_groups


def test_new_group_is_refused():
    def fit(groups, y=EVENTS):
        return cross_val_interval(LogisticRegression(), X, y, groups=groups, cv=3, scoring="recall")

    with pytest.raises(ValueError, match="no groups"):
        fit(None).new_group_interval()
    with pytest.raises(ValueError, match="only 3 were"):
        fit(SITES % 3).new_group_interval()
    with pytest.raises(ValueError, match="defined in only 3 of the 9"):
        fit(SITES, EVENTS * (SITES < 3)).new_group_interval()
    assert not fit(SITES % 3).context.has_large_groups
    assert not fit(np.arange(360) // 4).context.has_large_groups


def test_groups_with_no_error_do_not_promise_none():
    result = holdout_risk(EVENTS, EVENTS, loss="zero_one", groups=np.arange(360) // 40)
    found = result.new_group_interval()
    assert found.low == 0 and 1 / 40 < found.high <= 1
