"""The halves widening: how it halves, what it refuses, and its numbers against plain loops."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.neighbors import KNeighborsRegressor
from statsmodels.stats.proportion import proportion_confint

from sklearn_cvrisk import CVRiskEstimator, compare
from sklearn_cvrisk._data.splits import Layout
from sklearn_cvrisk.widenings import FoldLosses, Halves
from sklearn_cvrisk.widenings._halves import FoldScatter
from tests.data import NeverFitted, classification, figures, regression
from tests.formulas import plain


def fit(model, X, y, *, groups=None, sample_weight=None, **options):
    """Return the result, each row's half, and the interval and evidence of the loss."""
    seen = {}

    class Watched(Halves):
        def plan(self, design):
            for splits in super().plan(design):
                seen["halves"] = splits.blocks[0]
                yield splits

        def widen(self, interval, evidence):
            seen.setdefault("arguments", (interval, evidence))
            return super().widen(interval, evidence)

    wrapper = CVRiskEstimator(model, widening=Watched(), **options)
    wrapper.fit(X, y, groups=groups, sample_weight=sample_weight)
    return wrapper.result_, seen["halves"], seen["arguments"]


def predictions(model, X, y, folds, weights=None):
    found = np.empty(len(y))
    for fold in np.unique(folds):
        train = folds != fold
        extra = {} if weights is None else {"sample_weight": weights[train]}
        found[~train] = clone(model).fit(X[train], y[train], **extra).predict(X[~train])
    return found


def squared_errors(model, X, y, folds, weights=None):
    return (predictions(model, X, y, folds, weights) - y) ** 2


def in_blocks(n_rows, n_folds):
    return np.arange(n_rows) // (n_rows // n_folds)


def gain(changes, share, weights=None):
    return np.average(changes, weights=weights) * math.log(1 / share) / math.log(2 * share)


def between_fits(e, h, halves, tests, weights=None):
    """Return the refit's variance about the folds' mean, over that of the mean of e.

    `tests` holds each fold's rows and losses.
    """
    w = np.ones(len(e)) if weights is None else weights
    own, control = (
        x - np.array([np.average(x, weights=w * (halves == side)) for side in (0, 1)])[halves]
        for x in (e, h)
    )
    slope = (w * own) @ (w * control) / np.sum((w * control) ** 2)
    sizes = np.array([w[rows].sum() for rows, _ in tests])
    fitted = e - own + slope * control
    means = np.array([np.average(x - fitted[rows], weights=w[rows]) for rows, x in tests])
    shares = sizes / sizes.sum()
    part = shares @ shares
    seen = np.sum((shares * (means - shares @ means)) ** 2) / (1 - part)
    of_rows = plain.standard_error(own - slope * control, w) ** 2 * w.sum() / sizes.sum()
    return max(seen - of_rows, 0) / part * (1 + part) / plain.standard_error(e, w) ** 2


def consecutive(e, n_folds):
    return [(rows, e[rows]) for rows in np.split(np.arange(len(e)), n_folds)]


def factor_of(e, h, halves, n_folds, cap=np.inf, most_covariance=np.inf):
    """Return the factor for equal rows in consecutive folds."""
    v = min(np.var(h - e) / np.var(e), cap)
    u = between_fits(e, h, halves, consecutive(e, n_folds))
    return math.sqrt(1 + min(v, most_covariance) + min(u, v * len(e) / 1000))


@pytest.mark.parametrize("closed_form", [True, False])
@pytest.mark.parametrize("n_folds", [3, 10, 120])
def test_factor_and_allowance(n_folds, closed_form):
    X, y = regression(120, 16)
    cv = ms.LeaveOneOut() if n_folds == 120 else ms.KFold(n_folds)
    result, halves, _ = fit(Ridge(), X, y, cv=cv, closed_form=closed_form)
    e, h = (squared_errors(Ridge(), X, y, folds) for folds in (in_blocks(120, n_folds), halves))
    allowance = gain(h - e, 1 - 1 / n_folds)
    factor = factor_of(e, h, halves, n_folds)
    assert 1.05 < factor < math.sqrt(3) and 0 < allowance < 2 / n_folds * e.mean()
    assert (result.widening.factor, result.widening.allowance) == pytest.approx((factor, allowance))
    assert result.n_fits == n_folds + 2


def test_weights_count_and_rows_of_no_weight_do_not():
    X, y = regression(120, 16)
    weights = np.random.default_rng(0).integers(0, 4, 120).astype(float)
    result, halves, _ = fit(Ridge(), X, y, sample_weight=weights, cv=ms.KFold(10))
    e, h = (squared_errors(Ridge(), X, y, f, weights) for f in (in_blocks(120, 10), halves))
    w = weights / weights.sum()
    v_changes, v_losses = (np.sum(w**2 * (u - w @ u) ** 2 / (1 - w)) for u in (h - e, e))
    u = between_fits(e, h, halves, consecutive(e, 10), weights)
    v_fits = min(u * v_losses, v_changes * np.count_nonzero(w) / 1000)
    assert result.widening.factor == pytest.approx(math.sqrt(1 + (v_changes + v_fits) / v_losses))
    assert result.widening.allowance == pytest.approx(gain(h - e, 0.9, weights))


def test_groups_are_halved_whole_and_are_the_units_of_the_variance():
    X, y = regression(120, 16)
    groups = np.arange(120) // 4
    result, halves, _ = fit(Ridge(), X, y, groups=groups, cv=ms.LeaveOneGroupOut())
    assert np.ptp(halves.reshape(30, 4), axis=1).max() == 0
    e, h = (squared_errors(Ridge(), X, y, f).reshape(30, 4).mean(axis=1) for f in (groups, halves))
    assert result.widening.factor == pytest.approx(math.sqrt(1 + np.var(h - e) / np.var(e)))
    assert result.widening.allowance == pytest.approx(gain(h - e, 29 / 30))


def test_repeats_give_the_mean_of_all_and_the_spread_of_one():
    X, y = regression(120, 16)
    cv = ms.RepeatedKFold(n_splits=5, n_repeats=3, random_state=0)
    result, halves, _ = fit(Ridge(), X, y, cv=cv)
    e = np.empty((3, 120))
    for number, (train, test) in enumerate(cv.split(X)):
        e[number // 5, test] = (Ridge().fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2
    h, first = squared_errors(Ridge(), X, y, halves), e[0] * e.std() / e[0].std()
    tests = [(test, e[number // 5, test]) for number, (_, test) in enumerate(cv.split(X))]
    v, u = np.var(h - first) / e.var(), between_fits(first, h, halves, tests)
    assert result.widening.factor == pytest.approx(math.sqrt(1 + v + min(u, 0.12 * v)))
    assert result.widening.allowance == pytest.approx(gain(h - e, 0.8))


def test_a_random_split_is_compared_on_the_rows_that_it_tested():
    X, y = regression(120, 10)
    cv = ms.ShuffleSplit(1, train_size=80, test_size=30, random_state=0)
    result, halves, _ = fit(Ridge(), X, y, cv=cv)
    train, test = next(cv.split(X))
    e = (Ridge().fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2
    h = squared_errors(Ridge(), X, y, halves)[test]
    assert result.widening.factor == pytest.approx(math.sqrt(1 + np.var(h - e) / np.var(e)))
    assert result.widening.allowance == pytest.approx(gain(h - e, 80 / 120))


def test_an_error_rate_gets_wilsons_interval_on_fewer_rows():
    X, y = classification(120, 25)
    result, halves, _ = fit(RidgeClassifier(), X, y, cv=ms.KFold(10))
    e, h = (
        1.0 * (predictions(RidgeClassifier(), X, y, f) != y) for f in (in_blocks(120, 10), halves)
    )
    w = (np.mean(h != e) / (2 * np.var(e))) ** 2
    rows = 120 / factor_of(e, h, halves, 10, most_covariance=2 * w) ** 2
    low, high = proportion_confint(e.mean() * rows, rows, method="wilson")
    assert gain(h - e, 0.9) > 0
    assert tuple(result.widening.raw_interval) == pytest.approx((low - gain(h - e, 0.9), high))


def test_a_scores_allowance_is_its_own_gain_and_extends_its_upper_end():
    X, y = regression(120, 16)
    result, halves, _ = fit(Ridge(), X, y, cv=ms.KFold(10), metrics=["r2"])
    e, h = (r2_score(y, predictions(Ridge(), X, y, f)) for f in (in_blocks(120, 10), halves))
    assert result.metrics["r2"].widening.allowance == pytest.approx(gain([e - h], 0.9))
    loss = fit(Ridge(), X, y, cv=ms.KFold(10), loss="one_minus_r2")[0].widened_risk_interval
    assert tuple(result.metrics["r2"].widened_interval) == pytest.approx(
        (1 - loss.high, 1 - loss.low)
    )


def test_auc_is_taken_within_each_half():
    X, y = classification(200, 36)
    result, halves, _ = fit(RidgeClassifier(), X, y, loss="one_minus_roc_auc")
    cv = ms.PredefinedSplit(halves)
    scores = ms.cross_val_predict(RidgeClassifier(), X, y, cv=cv, method="decision_function")
    h = 1 - np.mean([roc_auc_score(y[halves == side], scores[halves == side]) for side in (0, 1)])
    assert h > result.risk
    assert result.widening.allowance == pytest.approx(gain([h - result.risk], 0.9), rel=0.01)


def test_half_models_that_break_down_reach_the_limits():
    X, y = regression(60, 28)
    result, halves, _ = fit(LinearRegression(), X, y, cv=ms.KFold(10))
    e, h = (squared_errors(LinearRegression(), X, y, f) for f in (in_blocks(60, 10), halves))
    assert np.var(h - e) > 3 * np.var(e)
    assert result.widening.factor == pytest.approx(factor_of(e, h, halves, 10, cap=2))
    assert result.widening.allowance == pytest.approx(0.2 * result.risk)


def test_a_difference_has_a_higher_cap_and_an_allowance_of_either_sign():
    X, y = regression(60, 28)
    models = LinearRegression(), Ridge(10)
    a, b = (CVRiskEstimator(m, cv=ms.KFold(10), widening="halves").fit(X, y) for m in models)
    halves = fit(Ridge(), X, y)[1]
    e, h = (
        np.subtract(*(squared_errors(model, X, y, folds) for model in models))
        for folds in (in_blocks(60, 10), halves)
    )
    forward, backward = compare(a, b), compare(b, a)
    assert np.var(h - e) > 3 * np.var(e)
    assert forward.widening.factor == pytest.approx(factor_of(e, h, halves, 10, cap=3))
    assert forward.widening.allowance == pytest.approx(gain(h - e, 0.9))
    assert backward.widening.allowance == pytest.approx(-gain(h - e, 0.9))
    low, high = backward.widened_interval
    assert tuple(forward.widened_interval) == pytest.approx((-high, -low))


def given_losses(values, n_folds):
    """Return the losses of folds that take the rows in turn, two at a time."""
    folds = np.arange(len(values)) // 2 % n_folds
    layout = Layout(rows=slice(None), folds=folds, shape=(1, n_folds, 1))
    return FoldLosses(values, layout, None, None, len(values))


def widen(e, h, **kind):
    """Return what the widening makes of losses under five folds, and of the halves'."""
    interval, evidence = fit(Ridge(), *regression(120))[2]
    sample = replace(evidence.sample, values=e, **{"bounds": (-np.inf, np.inf)} | kind)
    evidence = replace(
        evidence,
        risk=sample.mean,
        standard_error=sample.standard_error,
        sample=sample,
        losses={"main": given_losses(e, 5), "halves": given_losses(h, 2)},
    )
    return Halves().widen(interval, evidence)


# Mean 0 and variance 1, with no skewness and no tails.
SIGNS = np.tile([-1.0, 1.0], 60)


@pytest.mark.parametrize(
    ("risk", "change", "kind", "allowance"),
    [
        (-3, 0.5, {}, gain([0.5], 0.9)),
        (-3, -0.5, {}, 0),
        (-3, 100, {}, 0.2 * 3),
        (0, 0.5, {}, gain([0.5], 0.9)),
        (0, 100, {}, 0.2 * math.sqrt(120 / 119)),
        (-3, -100, {"has_direction": False}, gain([-100], 0.9)),
        (-3, 100, {"has_direction": False}, gain([100], 0.9)),
    ],
)
def test_the_ends_for_a_risk_with_no_natural_zero(risk, change, kind, allowance):
    found = widen(risk + SIGNS, risk + SIGNS + change, **kind)
    arm = 1.05 * stats.t.ppf(0.975, 119) * stats.sem(SIGNS)
    assert (found.factor, found.allowance) == pytest.approx((1.05, allowance))
    assert tuple(found.raw_interval) == pytest.approx(
        (risk - arm - max(allowance, 0), risk + arm - min(allowance, 0))
    )


def test_unequal_repeated_folds_that_differ():
    """Half of the rows, by position, are harder, so that unshuffled folds differ."""
    X, y = regression(6000, 100)
    y[:3000] *= 1.06
    groups = np.arange(6000)
    pairs = [pair for k in (3, 7) for pair in ms.KFold(k).split(X)]
    model = Ridge(3000)
    result, _, (_, evidence) = fit(model, X, y, cv=pairs, groups=groups)
    errors = [(model.fit(X[a], y[a]).predict(X[b]) - y[b]) ** 2 for a, b in pairs]
    shares = np.array([len(each) for each in errors]) / 12_000
    gaps = np.array([each.mean() for each in errors]) - result.risk
    part = np.sum(shares**2)
    seen = np.sum((shares * gaps) ** 2) / (1 - part) / result.standard_error**2
    assert seen > 1 / 2
    assert FoldScatter.of_losses(evidence.sample, evidence.losses["main"]).u == pytest.approx(
        (seen - 1 / 2) / part * (1 + part)
    )


def test_values_that_a_few_rows_carry():
    """A block jackknife puts all of the variation on one row a block."""
    spikes, other = np.zeros((2, 120))
    spikes[::3], other[::3] = np.tile([-1, 1], 20), np.tile([-1, -1, 1, 1], 10)
    found = widen(spikes - 1, spikes + 0.5 * other - 1)
    assert (found.factor, found.allowance) == pytest.approx((math.sqrt(1.25), 0))
    # Satterthwaite's rule for 40 equal squares among 120 gives 2 / (1/40 - 1/120) = 120.
    arm = math.sqrt(1.25) * stats.t.ppf(0.975, 119) * stats.sem(spikes)
    assert tuple(found.raw_interval) == pytest.approx((-1 - arm, -1 + arm))


def test_losses_without_variance():
    constant = np.full(120, 2.0)
    assert widen(constant, constant).factor == 1.05
    found = widen(constant, constant + SIGNS)
    assert found.factor == pytest.approx(math.sqrt(3))
    assert tuple(found.raw_interval) == (2, 2)
    model = CVRiskEstimator(Ridge(), widening="halves").fit(*regression())
    assert tuple(compare(model, model).widened_interval) == (0, 0)


def test_the_halves_depend_on_the_seed_and_not_on_metrics_model_folds_or_names():
    X, y = classification(120)
    result, halves, _ = fit(LogisticRegression(), X, y)
    with_auc, same, _ = fit(LogisticRegression(), X, y, metrics=["roc_auc"])
    assert figures(with_auc) == figures(result)
    other = fit(RidgeClassifier(), X[:, :2], np.where(y, "a", "b"), cv=ms.KFold(4))[1]
    assert halves.tolist() == same.tolist() == other.tolist()
    assert halves.tolist() != fit(RidgeClassifier(), X, y, random_state=1)[1].tolist()


@pytest.mark.parametrize("groups", [None, np.arange(2000)], ids=["rows", "groups"])
def test_the_halves_are_independent_of_the_folds(groups):
    X, y = regression(2000)
    _, halves, (_, evidence) = fit(Ridge(), X, y, groups=groups)
    folds = evidence.losses["main"]._layout.folds
    assert stats.chi2_contingency(stats.contingency.crosstab(folds, halves).count).pvalue > 0.001


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(2, 9), min_size=3, max_size=5), st.booleans(), st.integers(0, 999))
def test_each_half_holds_every_class_among_the_rows_that_count(sizes, grouped, seed):
    rng = np.random.default_rng(seed)
    counted = np.repeat(np.arange(len(sizes)), sizes)
    # Each row that counts has two beside it that don't, in its group if there are groups.
    y = np.r_[counted, rng.choice(counted, 2 * len(counted))]
    weights = 1.0 * (np.arange(len(y)) < len(counted))
    groups = np.tile(np.arange(len(counted)), 3) if grouped else None
    cv = ms.LeaveOneGroupOut() if grouped else ms.LeaveOneOut()
    X = rng.standard_normal((len(y), 2))
    halves = fit(
        RidgeClassifier(), X, y, groups=groups, sample_weight=weights, cv=cv, random_state=seed
    )[1]
    in_second = np.bincount(counted, halves[: len(counted)])
    assert np.abs(2 * in_second - sizes).max() <= 1


@pytest.mark.parametrize("seed", range(8))
def test_rare_classes_that_share_groups_reach_both_halves(seed):
    groups, y = np.arange(60) // 3, np.zeros(60, dtype=int)
    y[[0, 3]], y[[4, 6]], y[[7, 9]] = 1, 2, 3
    halves = fit(RidgeClassifier(), regression(60)[0], y, groups=groups, random_state=seed)[1]
    assert set(y[halves == 0]) == set(y[halves == 1]) == {0, 1, 2, 3}


class Purged(ms.KFold):
    """A subclass may know something of the rows."""


ROWS = np.arange(120)
# Three classes, each in two of the first three groups: one half is bound to lack one.
TRIANGLE = np.r_[1, 2, 0, 2, 3, 0, 3, 1, np.zeros(112, dtype=int)]


@pytest.mark.parametrize(
    ("reason", "options", "data"),
    [
        ("time order", {"cv": ms.TimeSeriesSplit()}, {}),
        ("time order", {"cv": ms.PredefinedSplit(ROWS // 30), "interval": "hac"}, {}),
        ("related rows", {"cv": ms.PredefinedSplit(ROWS % 2)}, {}),
        ("related rows", {"cv": Purged(2)}, {}),
        ("untested rows", {"cv": list(ms.ShuffleSplit(random_state=0).split(ROWS))}, {}),
        ("too few of the folds", {"cv": Purged()}, {"y": np.r_[2, 2, ROWS[2:] % 2]}),
        ("only 50% of the rows", {"cv": 2}, {}),
        ("only 30% of the rows", {"cv": ms.ShuffleSplit(train_size=0.3, test_size=0.1)}, {}),
        ("too few groups", {}, {"groups": ROWS % 3}),
        ("too few rows", {}, {"y": ROWS * 0, "sample_weight": 1.0 * (ROWS < 3)}),
        ("too rare", {}, {"y": np.r_[2, ROWS[1:] % 2]}),
        ("too rare", {}, {"y": 1 * (ROWS < 4), "groups": ROWS // 4}),
        ("too rare", {}, {"y": 1 * (ROWS < 9), "sample_weight": 1.0 * (ROWS > 7)}),
        ("both halves", {}, {"y": TRIANGLE, "groups": ROWS // 3}),
    ],
)
def test_refusals_come_before_any_fit_and_lead_with_the_reason(reason, options, data):
    class Unfit(RidgeClassifier):
        def fit(self, X, y, sample_weight=None):
            return NeverFitted().fit(X, y)

    X, y = classification(120)
    with pytest.raises(ValueError, match=r'fixed factor|widening at "auto"') as caught:
        CVRiskEstimator(Unfit(), widening="halves", **options).fit(X, **{"y": y} | data)
    assert reason in str(caught.value).split(". ")[0]


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (ms.KFold(3, shuffle=True, random_state=0), None),
        (ms.StratifiedKFold(3), None),
        (ms.RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0), None),
        (ms.StratifiedShuffleSplit(3, random_state=0), None),
        (ms.GroupKFold(3), ROWS // 4),
        (ms.GroupShuffleSplit(3, random_state=0), ROWS // 4),
        (ms.PredefinedSplit(ROWS // 40), ROWS // 4),
    ],
    ids=lambda value: type(value).__name__,
)
def test_splitters_that_are_honoured(cv, groups):
    result = fit(KNeighborsRegressor(), *classification(120), cv=cv, groups=groups)[0]
    assert (result.widened_risk_interval.method, result.n_fits) == ("halves", 5)


def own_partitions():
    """Yield a cv, and each row's fold in its first repeat; -1 is only ever trained on."""
    unequal = np.repeat(np.arange(4), [20, 30, 45, 25])
    yield pytest.param(ms.PredefinedSplit(ROWS % 3), ROWS % 3, id="three folds")
    yield pytest.param(ms.PredefinedSplit(unequal), unequal, id="unequal folds")
    yield pytest.param(Purged(5), ROWS // 24, id="a subclass")
    yield pytest.param(list(ms.KFold(10).split(ROWS)), ROWS // 12, id="a list")
    yield pytest.param(ms.PredefinedSplit(ROWS % 5 - 1), ROWS % 5 - 1, id="untested rows")


@pytest.mark.parametrize("closed_form", [True, False])
@pytest.mark.parametrize(("cv", "folds"), list(own_partitions()))
def test_a_users_partition_is_halved_by_whole_folds(cv, folds, closed_form):
    X, y = regression(120, 10)
    result, halves, _ = fit(Ridge(), X, y, cv=cv, closed_form=closed_form)
    tested = folds >= 0
    assert halves.tolist() == np.where(tested, folds % 2, 2).tolist()
    e, h = (squared_errors(Ridge(), X, y, blocks)[tested] for blocks in (folds, halves))
    t, s = (np.mean([np.mean(b != own) for own in b[tested]]) for b in (folds, halves))
    v = np.var(h - e) / np.var(e) * (1 / s + 1 / t - 2) / (1 / s - 1 / t)
    # On so few rows, the variance between fits adds at most 12% of v.
    assert 0.11 < v <= result.widening.factor**2 - 1 + 1e-9 <= 1.121 * v
    assert result.widening.allowance == pytest.approx(np.mean(h - e) * np.log(t) / np.log(s / t))


def test_repeated_partitions_are_halved_by_the_first():
    X, y = regression(120, 10)
    pairs = [*ms.PredefinedSplit(ROWS % 3).split(), *ms.KFold(3).split(X)]
    result, halves, _ = fit(Ridge(), X, y, cv=pairs)
    assert halves.tolist() == (ROWS % 3 % 2).tolist()
    e = np.mean([squared_errors(Ridge(), X, y, folds) for folds in (ROWS % 3, ROWS // 40)])
    h = squared_errors(Ridge(), X, y, halves).mean()
    assert result.widening.allowance == pytest.approx((h - e) * np.log(2 / 3) / np.log(4 / 6))


def test_folds_change_sides_so_that_each_half_holds_every_class():
    y = ROWS % 2
    y[[0, 1, 60, 61]] = 2
    halves = fit(RidgeClassifier(), regression(120)[0], y, cv=ms.PredefinedSplit(ROWS // 30))[1]
    assert np.ptp(halves.reshape(4, 30), axis=1).max() == 0
    assert set(y[halves == 0]) == set(y[halves == 1]) == {0, 1, 2}


def test_least_squares_with_as_many_features_as_rows_is_open_wherever_it_is_used():
    X, y = regression(108, 100)
    saturated, steady = (
        CVRiskEstimator(model, store_predictions=True).fit(X, y).result_
        for model in (LinearRegression(), Ridge(100))
    )
    for result in (saturated, saturated.by(X[:, 0] > 0)[True]):
        assert tuple(result.widened_risk_interval) == (0, np.inf)
        assert "penalty" in result.widening.note
    assert not saturated.baseline.beaten
    assert tuple(compare(saturated, steady).widened_interval) == (-np.inf, np.inf)
    assert np.isfinite(steady.widened_interval.high)
