"""The shortcuts that keep costs linear change no answer, and absurd requests are not begun.

The costs themselves are rows of the speed benchmark.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, LeaveOneGroupOut, RepeatedKFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB

from sklearn_cvrisk import CVRiskEstimator, coverage_study, cross_val_interval
from sklearn_cvrisk._data.design import Design
from sklearn_cvrisk._engine.splitting import fold_of_each_row
from sklearn_cvrisk._reading.accessors import record_of
from sklearn_cvrisk.losses import CostMatrix, FunctionLoss
from sklearn_cvrisk.widenings import CorrectedT, NestedCV
from tests.data import NeverFitted, classification, figures, regression


@given(st.integers(2, 12), st.lists(st.integers(0, 30), min_size=1, max_size=4), st.integers(0, 99))
def test_the_folds_are_those_of_scikit_learn(n_folds, extra, seed):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(len(extra)), np.add(extra, n_folds)))
    for splitter, classes in ((KFold, None), (StratifiedKFold, codes)):
        blocks = fold_of_each_row(len(codes), n_folds, classes, seed)
        splits = splitter(n_folds, shuffle=True, random_state=seed).split(codes, codes)
        for fold, (_, test) in enumerate(splits):
            assert np.array_equal(np.flatnonzero(blocks == fold), test)


@pytest.mark.parametrize("form", [np.array, list, lambda g: g.astype(str), lambda g: g[:, None]])
def test_leaving_groups_out_gives_the_splitters_own_splits(form, routing):
    X, y = regression()
    groups = np.random.default_rng(0).integers(5, 20, size=120)
    splits = list(LeaveOneGroupOut().split(X, y, np.ravel(form(groups))))
    quick, listed = (
        cross_val_interval(Ridge(), X, y, cv=cv, groups=form(groups))
        for cv in (LeaveOneGroupOut(), splits)
    )
    assert figures(quick) == figures(listed)
    folds = [record_of(result)[0].loss.layouts["main"].folds for result in (quick, listed)]
    assert np.array_equal(*folds)


@pytest.mark.parametrize("model", [RidgeClassifier(), LogisticRegression(), GaussianNB()], ids=repr)
def test_long_labels_are_kept_small_and_give_the_same(model):
    X, y = classification()

    def fit(labels):
        def missed(y_true, y_pred):
            return (y_true == labels[1]) & (y_pred == labels[0])

        costs = CostMatrix([[0, 1], [5, 0]], labels=labels[::-1])
        metrics = {"a": "f1", "b": "f1_macro", "c": costs, "d": FunctionLoss(missed)}
        return cross_val_interval(
            model, X, labels[y], scoring=metrics, pos_label=labels[1], widening=NestedCV(3, 2)
        )

    numbers, texts = fit(np.array([0, 1])), fit(np.array(["a" * 30, "b" * 30]))
    assert texts.metrics == numbers.metrics
    assert record_of(texts)[0].predictions.responses["pairs"]["predict"].itemsize == 1


def test_a_scorer_gets_the_labels_themselves():
    X, y = classification()

    def fit(labels):
        found = make_scorer(lambda y, y_pred: np.mean((y == labels[1]) & (y_pred == labels[1])))
        return cross_val_interval(GaussianNB(), X, labels[y], scoring=found, cv=3)

    numbers, texts = fit(np.array([0, 1])), fit(np.array(["no", "yes"]))
    assert figures(texts) == figures(numbers)


def test_a_label_that_is_no_class_stays_wrong():
    class Unsure(GaussianNB):
        def predict(self, X):
            found = super().predict(X)
            return np.where(X[:, 2] == X_ALL[0, 2], found.dtype.type(9), found)

    X_ALL, y = classification()
    numbers, texts = (
        CVRiskEstimator(Unsure(), widening="halves").fit(X_ALL, each) for each in (y, y.astype(str))
    )
    assert figures(texts) == figures(numbers)


@pytest.mark.parametrize(
    "settings",
    [
        {"widening": CorrectedT(100_000)},
        {"widening": CorrectedT(99_995)},
        {"widening": "measured", "cv": RepeatedKFold(n_splits=10, n_repeats=2000)},
    ],
    ids=str,
)
def test_too_many_fits_are_refused_before_a_split_is_drawn(settings, monkeypatch):
    monkeypatch.setattr(Design, "random_split", None)
    monkeypatch.setattr(RepeatedKFold, "split", None)
    X, y = regression()
    model = CVRiskEstimator(NeverFitted(), **settings)
    for call in (
        lambda: model.fit(X, y),
        lambda: cross_val_interval(NeverFitted(), X, y, **settings),
        lambda: coverage_study(model, X, y, n_samples=50),
    ):
        with pytest.raises(ValueError, match="the limit is 100,000"):
            call()
