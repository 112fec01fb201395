"""Every kind of cv."""

import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_cvrisk import CVRiskEstimator, out_of_fold_risk
from tests.data import (
    NeverFitted,
    classification,
    codes,
    counting_ridge,
    figures,
    plain_loop,
    regression,
)

TREE = DecisionTreeRegressor(random_state=0)


def test_the_labelling_of_folds_does_not_change_the_interval():
    _, y = regression()
    four, ten = (
        out_of_fold_risk(y, y / 2, loss="squared_error", folds=np.arange(120) % k) for k in (4, 10)
    )
    assert figures(four) == figures(ten)
    assert four.n_samples == 120


@pytest.mark.parametrize("model", [Ridge(), TREE], ids=repr)
@pytest.mark.parametrize("interval", ["student", "skew", "bootstrap"])
def test_repeats_do_not_narrow_the_interval(model, interval):
    X, y = regression(300)
    once, often = (
        CVRiskEstimator(
            model, cv=RepeatedKFold(n_repeats=r, random_state=0), interval=interval
        ).fit(X, y)
        for r in (1, 10)
    )
    assert often.result_.n_samples == 300
    assert often.risk_interval_.width == pytest.approx(once.risk_interval_.width, rel=0.15)


def test_repeats_use_the_variance_of_single_losses():
    X, y = regression()
    splits = list(RepeatedKFold(n_splits=4, n_repeats=3, random_state=0).split(X))
    losses = np.array([(y - plain_loop(TREE, X, y, splits[at : at + 4])) ** 2 for at in (0, 4, 8)])
    model = CVRiskEstimator(TREE, cv=splits).fit(X, y)
    assert model.risk_ == pytest.approx(losses.mean())
    assert model.result_.standard_error == pytest.approx(losses.std() / np.sqrt(119))
    np.testing.assert_allclose(model.oof_losses_, losses.mean(axis=0))


def test_identical_repeats_with_groups_and_weights_change_nothing():
    X, y = regression()
    given = {"groups": np.arange(120) // 3, "sample_weight": np.arange(120) % 5}
    splits = list(GroupKFold(4).split(X, y, given["groups"]))
    once, thrice = (
        CVRiskEstimator(Ridge(), cv=splits * r, widening="measured").fit(X, y, **given)
        for r in (1, 3)
    )
    assert figures(thrice) == pytest.approx(figures(once), rel=0.01)
    assert figures(thrice)[:4] == pytest.approx(figures(once)[:4])


@pytest.mark.parametrize(
    "cv",
    [
        TimeSeriesSplit(3, gap=2),
        ShuffleSplit(1, test_size=0.3, random_state=0),
        PredefinedSplit(np.arange(120) % 3 - 1),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_untested_rows_are_marked(cv):
    X, y = regression()
    tested = np.unique(np.concatenate([test for _, test in cv.split(X)]))
    model = CVRiskEstimator(TREE, cv=cv).fit(X, y)
    losses = (y[tested] - plain_loop(TREE, X, y, cv.split(X))) ** 2
    for values in (model.oof_losses_, model.oof_predictions_):
        np.testing.assert_array_equal(np.flatnonzero(~np.isnan(values)), tested)
    assert figures(model)[:2] == pytest.approx([losses.mean(), stats.sem(losses)])
    assert model.result_.n_samples == len(tested)
    labels = CVRiskEstimator(DecisionTreeClassifier(), cv=cv).fit(X, np.where(y > 0, "up", "down"))
    assert set(np.delete(labels.oof_predictions_, tested)) == {None}


def test_generators_and_masks():
    X, y = regression()
    folds = PredefinedSplit(np.arange(120) // 30)
    expected = figures(CVRiskEstimator(TREE, cv=folds).fit(X, y))
    masks = [(np.arange(120) // 30 != k, list(np.arange(120) // 30 == k)) for k in range(4)]
    assert figures(CVRiskEstimator(TREE, cv=masks).fit(X, y)) == expected
    model = CVRiskEstimator(TREE, cv=KFold(4).split(X))
    assert figures(model.fit(X, y)) == expected
    with pytest.raises(ValueError, match="generator"):
        model.fit(X, y)


def test_an_unseeded_splitter_is_drawn_once():
    class Once(KFold):
        calls = 0

        def split(self, *args):
            Once.calls += 1
            return super().split(*args)

    CVRiskEstimator(Ridge(), cv=Once(5, shuffle=True), widening="measured").fit(*regression())
    assert Once.calls == 1


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        (range(60), range(59, 120), "split 1 .* overlap, in row 59"),
        (range(60), [60, 60, 61], "split 1 .* more than once"),
        (range(60), [], "split 1 .* empty"),
        (range(60), [120], "split 1 .* below 120"),
        (range(61), range(61, 120), "split 1 cuts a group"),
    ],
)
def test_a_bad_split_is_named(train, test, message):
    cv = [(range(60, 120), range(60)), (train, test)]
    with pytest.raises(ValueError, match=message):
        CVRiskEstimator(NeverFitted(), cv=cv).fit(*regression(), groups=np.arange(120) // 2)


def test_given_folds_must_keep_groups_whole():
    with pytest.raises(ValueError, match="fold a cuts a group"):
        out_of_fold_risk(
            [1, 2, 3, 4], [1, 1, 1, 1], loss="rmse", folds=list("abab"), groups=[0, 0, 1, 1]
        )


def test_rows_sorted_by_the_target():
    X, y = regression(400)
    order = np.argsort(y)
    mixed, ranked = (
        CVRiskEstimator(Ridge()).fit(X[rows], y[rows]) for rows in (slice(None), order)
    )
    assert ranked.risk_ == pytest.approx(mixed.risk_, rel=0.03)


@pytest.mark.parametrize(
    "widening", [1.5, "measured", "corrected_t", "nested_cv", "conservative_z"]
)
def test_groups_stay_whole_in_every_split(widening):
    X, y = regression()
    groups, spy = np.random.default_rng(0).permutation(120) // 3, counting_ridge()
    model = CVRiskEstimator(spy, widening=widening, refit=False).fit(
        np.c_[groups, X], y, groups=groups
    )
    assert len(spy.fits) == model.result_.n_fits
    for (train, _), test in zip(spy.fits, spy.predictions, strict=True):
        assert not set(train[:, 0]) & set(test[:, 0])
    sums = np.bincount(groups, model.oof_losses_ - model.risk_)
    assert model.result_.standard_error == pytest.approx(np.sqrt(sums @ sums) / (1 - 3 / 120) / 120)


def test_the_spelling_of_groups_does_not_matter():
    X, y = classification()
    groups = np.arange(120) // 3
    names = [f"site {40 - group}" for group in groups]
    first, second = (
        CVRiskEstimator(LogisticRegression()).fit(X, y, groups=g) for g in (groups, names)
    )
    assert figures(first) == figures(second)


@pytest.mark.parametrize(
    ("y", "groups", "n_folds", "code"),
    [
        (np.arange(7) / 2, None, 7, "fewer_folds"),
        (np.arange(60) / 2, np.arange(60) % 4, 4, "fewer_folds"),
        (np.arange(60) < 6, None, 6, "fewer_folds"),
        (np.arange(60) < 2, None, 10, "not_stratified"),
    ],
)
def test_an_integer_cv_adapts_and_says_so(y, groups, n_folds, code):
    model = LogisticRegression() if y.dtype == bool else Ridge()
    result = CVRiskEstimator(model).fit(regression(len(y))[0], y, groups=groups).result_
    assert (result.context.n_folds, result.n_fits) == (n_folds, n_folds + 2)
    assert code in codes(result)


@pytest.mark.parametrize(
    ("widening", "rows"),
    # The corrected t takes 1/25 + 1/9 of the variance of 40 rows drawn from the 400.
    [("corrected_t", 40 / 0.9 / (1 / 25 + 1 / 9)), ("conservative_z", 400)],
)
def test_a_widenings_own_splits_let_the_class_shares_vary(widening, rows):
    """A constant's error rate is the share of the rare class, whose error is binomial."""
    y = np.random.default_rng(0).permutation(400) < 80
    model = CVRiskEstimator(DummyClassifier(), widening=widening).fit(regression(400)[0], y)
    found = model.result_.widening.raw_standard_error
    assert found == pytest.approx(np.sqrt(0.2 * 0.8 / rows), rel=0.4)


def test_one_row_or_one_group_is_refused():
    with pytest.raises(ValueError, match="n_samples=1"):
        CVRiskEstimator(Ridge()).fit([[1.0]], [1.0])
    with pytest.raises(ValueError, match="two groups"):
        CVRiskEstimator(Ridge()).fit(*regression(), groups=["a"] * 120)


def test_leave_one_out_is_recognised_without_listing_its_splits(monkeypatch):
    monkeypatch.setattr(LeaveOneOut, "split", None)
    X, y = regression(30)
    model = CVRiskEstimator(DummyRegressor(), cv=LeaveOneOut()).fit(X, y)
    np.testing.assert_allclose(model.oof_predictions_, (y.sum() - y) / 29)
