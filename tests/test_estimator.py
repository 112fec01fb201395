"""CVRiskEstimator as a scikit-learn citizen."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import stats
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, SGDRegressor
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    LeavePOut,
    RepeatedKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from sklearn_cvrisk import CVRiskEstimator
from sklearn_cvrisk.widenings import FixedFactor, NestedCV
from tests.data import (
    NeverFitted,
    NeverFittedClassifier,
    classification,
    counting_ridge,
    figures,
    plain_loop,
    regression,
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        DecisionTreeRegressor(random_state=0),
        Ridge(solver="cholesky", fit_intercept=False),
    ],
    ids=repr,
)
def test_scikit_learns_checks(model):
    outcomes = check_estimator(CVRiskEstimator(model), on_fail=None)
    assert len(outcomes) > 40
    assert [(o["check_name"], o["exception"]) for o in outcomes if o["status"] == "failed"] == []


def test_classic_recipe_for_a_regressor():
    X, y = regression()
    model = CVRiskEstimator(DecisionTreeRegressor(random_state=0), widening=1.5).fit(X, y)
    expected = cross_val_predict(model.estimator, X, y, cv=KFold(10, shuffle=True, random_state=0))
    losses = (y - expected) ** 2
    low, high = stats.ttest_1samp(losses, 0).confidence_interval()
    np.testing.assert_array_equal(model.oof_predictions_, expected)
    np.testing.assert_allclose(model.oof_losses_, losses)
    arm = 1.5 * (high - low) / 2
    mean = losses.mean()
    assert figures(model) == pytest.approx(
        [mean, stats.sem(losses), low, high, mean - arm, mean + arm]
    )
    assert (model.result_.route, model.result_.n_fits) == ("cross_val_predict", 10)


def test_default_recipe_for_a_classifier():
    X, y = classification()
    model = CVRiskEstimator(LogisticRegression()).fit(X, y)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    errors = int((cross_val_predict(model.estimator, X, y, cv=folds) != y).sum())
    assert model.risk_ == pytest.approx(errors / 120)
    assert tuple(model.risk_interval_) == pytest.approx(
        stats.binomtest(errors, 120).proportion_ci()
    )
    np.testing.assert_array_equal(
        model.predict_proba(X), LogisticRegression().fit(X, y).predict_proba(X)
    )


def test_a_splitters_order_of_training_rows_is_kept():
    X, y = regression()
    splits = [(train[::-1], test[::-1]) for train, test in KFold(5).split(X)]
    sgd = SGDRegressor(shuffle=False)
    model = CVRiskEstimator(sgd, cv=splits, widening="measured").fit(X, y)
    np.testing.assert_allclose(model.oof_predictions_, cross_val_predict(sgd, X, y, cv=splits))


def test_clones_pickles_and_takes_nested_parameters():
    X, y = regression()
    model = CVRiskEstimator(make_pipeline(StandardScaler(), Ridge()), widening=FixedFactor())
    model = clone(model).set_params(estimator__ridge__alpha=50, widening__factor=2).fit(X, y)
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.estimator_[-1].alpha == 50
    assert loaded.widened_interval_.width == pytest.approx(2 * model.risk_interval_.width)
    assert loaded.result_.to_dict() == model.result_.reevaluate().to_dict()


def test_as_last_step_inside_a_search_and_around_one():
    X, y = regression()
    last = make_pipeline(StandardScaler(), CVRiskEstimator(Ridge())).fit(X, y)[-1]
    assert last.risk_ == pytest.approx(
        CVRiskEstimator(Ridge()).fit(StandardScaler().fit_transform(X), y).risk_
    )
    inside = GridSearchCV(CVRiskEstimator(Ridge(), cv=3), {"estimator__alpha": [1e6, 1]}).fit(X, y)
    assert inside.best_estimator_.estimator_.alpha == 1
    search = GridSearchCV(Ridge(), {"alpha": [1e6, 1]}, cv=2)
    around = CVRiskEstimator(search, cv=KFold(3)).fit(X, y)
    np.testing.assert_allclose(
        around.oof_predictions_, cross_val_predict(search, X, y, cv=KFold(3))
    )


def test_tags_classes_and_methods_are_forwarded():
    X, y = classification()
    labels = np.array(["no", "yes"])[y]
    for inner in (LinearSVC(), DecisionTreeClassifier(random_state=0)):
        wrapper = CVRiskEstimator(inner, cv=2)
        np.testing.assert_allclose(
            *(
                cross_val_score(m, X, labels, scoring="roc_auc", error_score="raise")
                for m in (wrapper, inner)
            )
        )
        assert is_classifier(wrapper)
        for method in ("predict_proba", "decision_function", "predict_log_proba"):
            assert hasattr(wrapper, method) == hasattr(inner, method)
    frame = pd.DataFrame(X, columns=list("abcd"))
    fitted = CVRiskEstimator(Ridge()).fit(frame, y)
    assert is_regressor(fitted)
    assert not hasattr(fitted, "classes_")
    assert list(fitted.feature_names_in_) == list("abcd")


def test_nothing_is_stale():
    X, y = regression()
    model = CVRiskEstimator(Ridge(), metrics=["r2"]).fit(X, y)
    before, eighty = figures(model), model.result_.reevaluate(confidence_level=0.8)
    assert figures(model) == before
    assert figures(eighty) == figures(CVRiskEstimator(Ridge(), confidence_level=0.8).fit(X, y))
    model.set_params(refit=False, metrics=()).fit(*regression(seed=1))
    assert figures(model) == figures(CVRiskEstimator(Ridge()).fit(*regression(seed=1)))
    assert model.metrics_ == {}
    with pytest.raises(NotFittedError, match="refit=True"):
        model.predict(X)


@pytest.mark.parametrize("settings", [{}, {"widening": "measured"}], ids=["ordinary", "loop"])
def test_a_failed_fit_keeps_its_error_and_the_earlier_result(settings):
    X, y = regression()
    model = CVRiskEstimator(KNeighborsRegressor(), **settings).fit(X, y)
    before = dict(vars(model))
    X[7, 0] = np.nan
    with pytest.raises(ValueError, match="NaN") as caught:
        model.fit(X, y)
    assert "fold" in caught.value.__notes__[0]
    assert all(vars(model)[name] is value for name, value in before.items())


@pytest.mark.parametrize(("n_rare", "widening"), [(1, 1.5), (2, "measured"), (2, "conservative_z")])
@pytest.mark.parametrize("container", [list, pd.Categorical, pd.DataFrame])
@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_a_failed_fit_names_the_class_that_its_training_rows_lack(n_rare, widening, container):
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = container(["rare"] * n_rare + ["common"] * (60 - n_rare))
    model = CVRiskEstimator(LogisticRegression(), widening=widening, random_state=0)
    with pytest.raises(ValueError, match=r"no row of the classes \['rare'\]"):
        model.fit(X, y)


@pytest.mark.parametrize("widening", [1.5, "measured"])
def test_a_failed_fit_does_not_blame_classes_that_are_all_there(widening):
    model = CVRiskEstimator(LogisticRegression(), widening=widening)
    with pytest.raises(ValueError, match="NaN") as caught:
        model.fit(np.full((60, 3), np.nan), np.arange(60) % 2)
    assert not any("no row" in note for note in caught.value.__notes__)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "accuracy"}, 'one_minus_accuracy" or metrics'),
        ({"loss": "neg_log_loss"}, 'loss="log_loss"'),
        ({"loss": "squared_eror"}, 'loss="squared_eror" is unknown'),
        ({"loss": 3}, "loss must be"),
        ({"loss": "zero_one"}, "for classifiers"),
        ({"metrics": ["r2", "r2"]}, "Two metrics"),
        ({"metrics": ["mean_squared_error"]}, "squared_error"),
        ({"interval": "wilson"}, "error rate"),
        ({"interval": "exact"}, "unknown"),
        ({"widening": 0.9}, "at least 1"),
        ({"widening": np.nan}, "finite"),
        ({"widening": True}, "widening"),
        ({"widening": None}, "widening"),
        ({"confidence_level": 95}, "between 0 and 1"),
        ({"confidence_level": 1}, "between 0 and 1"),
        ({"cv": 1}, "at least 2"),
        ({"cv": 2.5}, "cv must be"),
        ({"cv": "five"}, "cv must be"),
        ({"pos_label": 1}, "classification"),
        ({"refit": "no"}, "True or False"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "random_state"),
        ({"cv": LeavePOut(5)}, "limit is 100,000"),
        ({"cv": RepeatedKFold(n_repeats=10**7)}, "limit is 100,000"),
        ({"widening": NestedCV(n_repeats=10**7)}, "limit is 100,000"),
        ({"cv": LeaveOneOut(), "widening": "measured"}, "limit is 100,000"),
    ],
    ids=str,
)
def test_bad_parameters_are_refused_before_any_fit(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        CVRiskEstimator(NeverFitted(), **settings).fit(*regression(500))


def test_a_missing_response_is_refused_before_any_fit():
    for model in (LinearSVC(), NeverFittedClassifier()):
        with pytest.raises(ValueError, match="needs predict_proba"):
            CVRiskEstimator(model, loss="log_loss").fit(*classification())


def test_a_frozen_model_is_refused():
    X, y = classification()
    frozen = FrozenEstimator(DecisionTreeClassifier().fit(X, y))
    for model in (frozen, make_pipeline("passthrough", frozen)):
        with pytest.raises(ValueError, match="holdout_risk"):
            CVRiskEstimator(model).fit(X, y)


def test_weights_reach_the_fits_unchanged_and_the_risk():
    X, y = regression()
    weights = np.arange(1, 121)
    pipeline = make_pipeline(StandardScaler(), Ridge(100))
    model = CVRiskEstimator(pipeline, cv=KFold(4)).fit(X, y, sample_weight=weights)
    expected = plain_loop(pipeline, X, y, KFold(4).split(X), ridge__sample_weight=weights)
    assert model.risk_ == pytest.approx(np.average((y - expected) ** 2, weights=weights))
    with pytest.raises(TypeError, match="does not take it"):
        CVRiskEstimator(KNeighborsRegressor()).fit(X, y, sample_weight=weights)


def test_routing_separates_the_two_uses_of_weights():
    X, y = regression()
    weights, splits = np.arange(1.0, 121), list(KFold(4).split(X))
    plain, weighted = (
        plain_loop(Ridge(), X, y, splits),
        plain_loop(Ridge(), X, y, splits, sample_weight=weights),
    )
    with sklearn.config_context(enable_metadata_routing=True):
        risk_only = CVRiskEstimator(Ridge().set_fit_request(sample_weight=False), cv=splits)
        risk_only.fit(X, y, sample_weight=weights)
        fits_only = CVRiskEstimator(Ridge().set_fit_request(sample_weight="w"), cv=splits).fit(
            X, y, w=weights
        )
        nested = cross_validate(
            CVRiskEstimator(Ridge()),
            X,
            y,
            params={"groups": np.arange(120) // 2},
            cv=2,
            return_estimator=True,
        )
    assert risk_only.risk_ == pytest.approx(np.average((y - plain) ** 2, weights=weights))
    assert fits_only.risk_ == pytest.approx(np.mean((y - weighted) ** 2))
    assert nested["estimator"][0].result_.n_groups == 30


def test_fit_parameters_are_cut_by_position():
    X, y = regression()
    spy = counting_ridge()
    weights = pd.Series(X[:, 0] ** 2, index=np.arange(120)[::-1])
    CVRiskEstimator(make_pipeline(spy), cv=3).fit(X, y, counting__sample_weight=weights)
    assert len(spy.fits) == 3 + 2 + 1  # the folds, the halves and the refit
    for rows, given in spy.fits:
        np.testing.assert_array_equal(given, rows[:, 0] ** 2)


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_groups_reach_an_inner_search(routing, in_pipeline):
    X, y = regression()
    groups, seen = np.arange(120) // 4, []

    class Watching(GroupKFold):
        def split(self, X, y=None, groups=None):
            seen.append(np.array_equal(groups, X[:, 0]))
            return super().split(X, y, groups)

    search = GridSearchCV(Ridge(), {"alpha": [1, 10]}, cv=Watching(2))
    CVRiskEstimator(make_pipeline(search) if in_pipeline else search, cv=3).fit(
        np.c_[groups, X], y, groups=groups
    )
    assert seen == [True] * (3 + 2 + 1)


def test_the_score_is_weighted_as_the_model_asks(routing):
    X, y = regression()
    inner, weights = Ridge(), np.arange(120.0)
    if routing:
        inner.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
    found, expected = (
        cross_val_score(model, X, y, params={"sample_weight": weights}, error_score="raise")
        for model in (CVRiskEstimator(inner, cv=None), inner)
    )
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("loss", ["zero_one", "log_loss"])
def test_a_model_that_shows_its_methods_only_when_fitted(loss):
    stack = StackingClassifier([("only", LogisticRegression())], cv=2)
    model = CVRiskEstimator(stack, cv=2, loss=loss).fit(*classification())
    assert model.risk_ < model.result_.baseline.risk


def test_weights_reach_a_pipeline_inside_a_target_transformer():
    pipeline, weights = make_pipeline(StandardScaler(), Ridge()), np.arange(120)
    inner, outer = (
        CVRiskEstimator(model).fit(*regression(), sample_weight=weights)
        for model in (pipeline, TransformedTargetRegressor(pipeline))
    )
    assert figures(outer) == pytest.approx(figures(inner))
