"""Learning curves: the training sets, the figures against a plain loop, the words and refusals."""

import json
import pickle
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import get_scorer, make_scorer, median_absolute_error
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    learning_curve,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC

from sklearn_cvrisk import CVRiskWarning, cross_val_interval, learning_curve_interval
from sklearn_cvrisk.plots import LearningCurveBandDisplay
from tests.data import (
    NeverFitted,
    NeverFittedClassifier,
    classification,
    codes,
    counting_ridge,
    dealt,
    regression,
)

MSE = "neg_mean_squared_error"
X, Y = regression(200)
LABELS = classification(200)[1]


def training_sets(y, **options):
    """Return the curve, and by size the training rows of each split."""
    seen = []

    class Spy(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            seen.append(X[:, 0].astype(int))
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            return np.full(len(X), self.classes_[0])

    options.setdefault("groups", np.arange(len(y)))  # or the counter would pass for neighbours
    curve = learning_curve_interval(Spy(), np.arange(len(y))[:, None], y, **options)
    n_splits = len(seen) // len(curve.estimates)
    return curve, [seen[start : start + n_splits] for start in range(0, len(seen), n_splits)]


@given(st.integers(200, 300), st.integers(2, 6), st.integers(0, 100))
def test_sizes_are_exact_nested_and_in_proportion(n_rows, n_folds, seed):
    y = np.random.default_rng(seed).choice(3, n_rows, p=[0.6, 0.25, 0.15])
    curve, sets = training_sets(y, cv=n_folds, random_state=seed)
    for size, of_size, of_next in zip(curve.estimates, sets, [*sets[1:], sets[-1]], strict=True):
        for rows, more, most in zip(of_size, of_next, sets[-1], strict=True):
            assert len(set(rows)) == len(rows) == size
            assert set(rows) <= set(more)
            in_proportion = np.bincount(y[most]) * size / len(most)
            assert np.abs(np.bincount(y[rows]) - in_proportion).max() < 1.5


def test_small_sets_come_from_the_next_fold():
    folds = np.arange(200) % 5
    y = np.arange(200) // 100
    _, sets = training_sets(y, cv=PredefinedSplit(folds))
    ahead = [[set((folds[rows] - k) % 5) for k, rows in enumerate(each)] for each in sets]
    assert ahead == [[{1}] * 5, [{1}] * 5, [{1, 2}] * 5, [{1, 2, 3, 4}] * 5]


@pytest.mark.parametrize("cv", [5, GroupKFold(4)])
def test_groups_stay_whole_and_the_size_is_what_was_trained_on(cv):
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(40), rng.integers(2, 12, 40)))
    curve, sets = training_sets(rng.integers(2, size=len(groups)), groups=groups, cv=cv)
    for size, of_size in zip(curve.estimates, sets, strict=True):
        assert size == round(np.mean([len(rows) for rows in of_size]))
        assert all(np.isin(groups, groups[rows]).sum() == len(rows) for rows in of_size)
    assert curve.n_groups == 40


@pytest.mark.parametrize("sizes", [(1 / 8, 1 / 4, 1 / 2, 1), [100, 10, 50], np.linspace(0.1, 1, 5)])
def test_sizes_mean_what_they_do_in_scikit_learn(sizes):
    X, y = regression(203)
    expected = learning_curve(Ridge(), X, y, train_sizes=sizes)[0]
    curve = learning_curve_interval(Ridge(), X, y, train_sizes=sizes)
    assert list(curve.estimates) == list(expected)


def squared_errors(model, X, y, sizes):
    """Return the curve, and the errors by size, fold and row of a loop over its training sets."""
    spy = counting_ridge()
    curve = learning_curve_interval(spy, X, y, scoring=MSE, train_sizes=sizes)
    tests = [test for _, test in dealt().split(X)] * len(sizes)
    trains = [np.isin(X[:, 0], seen[:, 0]) for seen, _ in spy.fits]
    assert not any(train[test].any() for train, test in zip(trains, tests, strict=True))
    errors = [
        (model.fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2
        for train, test in zip(trains, tests, strict=True)
    ]
    return curve, np.reshape(errors, (len(sizes), 5, -1))


def by_hand(values, least):
    """Return the mean, the ends and the factor, as docs/methods.md has them."""
    m, se = values.mean(), stats.sem(values.ravel())
    u = max(stats.sem(values.mean(axis=1)) ** 2 / se**2 - 1, 0)
    factor = max(least, np.sqrt(1 + u * (stats.t.ppf(0.975, 4) / stats.norm.ppf(0.975)) ** 2))
    arm = factor * se * stats.t.ppf(0.975, values.size - 1)
    return np.array([m, m - arm, m + arm]), factor


@pytest.mark.parametrize(("n_rows", "sizes"), [(200, [80, 160]), (5000, [12, 24])])
def test_figures_against_a_plain_loop(n_rows, sizes):
    curve, errors = squared_errors(Ridge(), *regression(n_rows), sizes)
    for found, own in zip(curve.estimates.values(), errors, strict=True):
        assert [found.value, *found.interval] == pytest.approx(by_hand(-own, 1.5)[0])
    expected, factor = by_hand(errors[0] - errors[1], 1.25)
    assert [curve.gain.value, *curve.gain.interval] == pytest.approx(expected)
    assert (factor > 3) == (n_rows == 5000)  # there the luck of the fits is most of the error


@pytest.mark.parametrize(
    ("scoring", "sign"),
    [
        ("roc_auc", 1),
        ("neg_log_loss", 1),
        ("log_loss", -1),
        (["recall", "accuracy"], 1),
        (None, 1),
    ],
)
def test_units_are_those_of_cross_val_interval(scoring, sign):
    model, options = LogisticRegression(), {"scoring": scoring, "confidence_level": 0.9}
    curve = learning_curve_interval(model, X, LABELS, train_sizes=[6, 160], **options)
    whole = cross_val_interval(model, X, LABELS, cv=5, closed_form=False, **options)
    first, last = curve.estimates.values()
    assert curve.name == last.name == whole.name
    assert [last.value, *last.plain_interval] == pytest.approx([whole.value, *whole.plain_interval])
    assert curve.gain.value == pytest.approx(sign * (last.value - first.value))
    assert curve.gain.value > 0 and curve.gain.interval.confidence_level == 0.9


def test_a_scorer_of_ones_own_with_repeated_folds():
    scorer = make_scorer(lambda y, p: median_absolute_error(y, p) ** 2, greater_is_better=False)
    cv = RepeatedKFold(n_splits=4, n_repeats=2, random_state=0)
    curve = learning_curve_interval(Ridge(), X, Y, scoring=scorer, cv=cv, train_sizes=[5, 150])
    whole = cross_val_interval(Ridge(), X, Y, scoring=scorer, cv=cv)
    assert curve.estimates[150].value == pytest.approx(whole.value)
    assert curve.gain.value > 0 and curve.n_fits == 16


def test_weights_and_params_reach_the_fits(routing):
    weights = np.random.default_rng(0).integers(0, 4, 200).astype(float)
    model = Ridge().set_fit_request(sample_weight=True) if routing else Ridge()
    for given_as in ({"sample_weight": weights}, {"params": {"sample_weight": weights}}):
        scorer = get_scorer(MSE)
        scorer = scorer.set_score_request(sample_weight=True) if routing else scorer
        curve = learning_curve_interval(model, X, Y, scoring=scorer, **given_as)
        whole = cross_val_interval(model, X, Y, scoring=scorer, cv=5, **given_as)
        assert curve.estimates[160].value == pytest.approx(whole.value)


def test_only_the_seed_changes_a_figure(capsys):
    names = np.array(["no", "yes"])[LABELS]
    usual = learning_curve_interval(SVC(kernel="linear"), X, LABELS)
    frame = pd.DataFrame(X, index=np.arange(200)[::-1])
    with parallel_config("threading"):
        other = learning_curve_interval(SVC(kernel="linear"), frame, names, n_jobs=2, verbose=1)
    assert other.estimates == usual.estimates and "20/20" in capsys.readouterr().err
    assert learning_curve_interval(SVC(kernel="precomputed"), X @ X.T, LABELS).gain == usual.gain
    assert (
        learning_curve_interval(SVC(kernel="linear"), X, LABELS, random_state=1).gain != usual.gain
    )


def test_the_positive_class():
    options = {"scoring": "recall", "pos_label": 0}
    curve = learning_curve_interval(SVC(), X, LABELS, **options)
    assert curve.estimates[160].value == cross_val_interval(SVC(), X, LABELS, cv=5, **options).value
    assert "positive class is 0" in curve.summary()


def test_the_guards_run():
    with pytest.raises(ValueError, match="FrozenEstimator"):
        learning_curve_interval(FrozenEstimator(Ridge().fit(X, Y)), X, Y)
    copies = learning_curve_interval(Ridge(), np.tile(X, (2, 1)), np.tile(Y, 2))
    assert copies.n_groups == 200
    with pytest.warns(CVRiskWarning, match="few_groups") as caught:
        curve = learning_curve_interval(Ridge(), X, Y, groups=np.arange(200) // 10)
    assert codes(curve) == ["few_groups"] and [each.filename for each in caught] == [__file__]


def test_a_size_with_as_many_rows_as_features_is_open():
    curve = learning_curve_interval(LinearRegression(), *regression(200, 19), scoring=MSE)
    assert [np.isinf(each.interval.low) for each in curve.estimates.values()] == [1, 0, 0, 0]
    assert "With 20 rows: The interval of the mean squared error is left open" in curve.summary()
    with warnings.catch_warnings(action="error"):
        band = LearningCurveBandDisplay.from_result(curve).band_
    assert band.get_paths()[0].vertices[:, 0].min() == 20
    plt.close("all")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": np.arange(200)}, "more rows are also older rows"),
        ({"cv": TimeSeriesSplit()}, "more rows are also older rows"),
        ({"cv": "oob"}, "needs folds"),
        ({"cv": ShuffleSplit(random_state=0)}, "fold by fold"),
        ({"cv": LeaveOneOut()}, "fold by fold"),
        ({"cv": list(KFold().split(X))[:3]}, "fold by fold"),
        ({"train_sizes": np.arange(1, 102)}, "from 2 to 100 sizes"),
        ({"train_sizes": [1.0]}, "from 2 to 100 sizes"),
        ({"train_sizes": [0.5, 0.501]}, "come to 80 rows"),
        ({"train_sizes": [0.5, 100]}, "all fractions"),
        ({"train_sizes": np.linspace(50, 150, 3)}, "holds a float.*pass integers"),
        ({"train_sizes": [0, 100]}, "all positive"),
        ({"train_sizes": [np.nan, 1]}, "all fractions"),
        ({"train_sizes": [10, 161]}, "only 160"),
        ({"train_sizes": ["a", "b"]}, "fractions or of counts"),
        ({"train_sizes": 5}, "fractions or of counts"),
    ],
)
def test_refusals_come_before_any_fit(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        learning_curve_interval(NeverFitted(), X, Y, **options)


def test_a_size_that_lacks_a_class_names_one_that_works():
    y = (np.arange(200) % 20 == 0).astype(int)
    with pytest.raises(ValueError, match=r"9 is too small to hold every class.*at 10 rows"):
        learning_curve_interval(NeverFittedClassifier(), X, y, train_sizes=[9, 100])
    assert list(learning_curve_interval(SVC(), X, y, train_sizes=[10, 100]).estimates) == [10, 100]


def test_a_size_too_small_to_fit():
    with pytest.raises(ValueError, match=r"size of 20 is too small for this model.*n_neighbors"):
        learning_curve_interval(KNeighborsRegressor(30), X, Y, train_sizes=[10, 20, 100])
    with pytest.raises(ValueError, match="alpha") as caught:
        learning_curve_interval(Ridge(alpha=-1), X, Y)
    assert "too small" not in str(caught.value)


class WorseWithRows(DummyRegressor):
    def fit(self, X, y):
        return super().fit(X, y + len(y))


def test_the_summary_says_what_the_step_bought():
    def said(model, sizes):
        return learning_curve_interval(model, X, Y, train_sizes=sizes, scoring=MSE).summary()

    helped = said(Ridge(100), [40, 160])
    assert helped.startswith("More rows helped.\nRaising the training rows from 40 to 160 gave a")
    assert "fall in mean squared error" in helped and "usually buys less" in helped
    assert "doubling" not in helped.lower()
    unclear = said(DummyRegressor(), [80, 160])
    assert unclear.startswith("The data don't show that more than 80 rows helped.")
    assert "Another doubling usually" in unclear
    worse = said(WorseWithRows(), [20, 80, 160])
    assert worse.startswith("More than 80 rows made the model worse.")


def test_every_way_to_read_it():
    curve = learning_curve_interval(Ridge(), X, Y, scoring=MSE)
    last, frame = curve.estimates[160], curve.to_frame()
    assert list(frame.index) == [20, 40, 80, 160]
    assert list(frame.loc[160, ["value", "low", "high"]]) == [last.value, *last.interval]
    assert list(frame.loc[160, ["gain_low", "gain_high"]]) == list(curve.gain.interval)
    formatted = curve.to_frame(formatted=True)
    assert float(formatted.iloc[3, 0]) == pytest.approx(last.value, abs=0.01)
    assert formatted.index[-1] == "Gain, 80 to 160"
    stored = json.loads(json.dumps(curve.to_dict(), allow_nan=False))
    assert stored["estimates"]["160"]["value"] == last.value
    assert curve.to_dict(flat=True)["gain.interval.low"] == curve.gain.interval.low
    assert "nested sets of 20, 40, 80 and 160" in curve.methods() and "seed 0" in curve.methods()
    assert repr(curve).startswith("LearningCurve(neg_mean_squared_error, gain=")
    assert pickle.loads(pickle.dumps(curve)).summary(details=True) == curve.summary(details=True)
    page = curve.to_html(target="<b>")
    assert "data:image/png" in page and "<b>" not in page


def test_a_second_model_joins_the_display():
    first = learning_curve_interval(Ridge(), X, Y)
    second = learning_curve_interval(KNeighborsRegressor(), X, Y, train_sizes=[10, 50])
    ax = LearningCurveBandDisplay.from_result(first, name="ridge").ax_
    added = LearningCurveBandDisplay.from_result(second, ax=ax, name="neighbours")
    assert added.line_.get_xydata().tolist() == [[n, e.value] for n, e in second.estimates.items()]
    assert len({line.get_color() for line in ax.lines}) == 2 and ax.get_xlim()[1] > 160
    assert ax.get_ylim()[0] < second.estimates[10].interval.low
    assert ax.get_ylim()[1] > first.estimates[160].interval.high
    with pytest.raises(ValueError, match="same measure"):
        LearningCurveBandDisplay.from_result(
            learning_curve_interval(Ridge(), X, Y, scoring=MSE), ax
        )
    plt.close("all")
