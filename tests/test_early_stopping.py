"""EarlyStopping against each booster's own, and the rows that reach it."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_validate, train_test_split
from sklearn.pipeline import Pipeline

from sklearn_cvrisk import (
    CVRiskEstimator,
    EarlyStopping,
    RiskGridSearchCV,
    _early_stopping,
    cross_val_interval,
    search_report,
)

pytestmark = pytest.mark.filterwarnings("error::FutureWarning")

N = 240
RNG = np.random.default_rng(0)
X = RNG.standard_normal((N, 3))
Y = X[:, 0] + RNG.standard_normal(N)
LABELS = (Y > 0.5).astype(int)
WEIGHTS, GROUPS, TIME = RNG.uniform(0.2, 3, N), RNG.integers(30, size=N), RNG.integers(20, size=N)
every_library = pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])


def booster(library="lightgbm", kind="Regressor", **options):
    prefix, quiet = {
        "lightgbm": ("LGBM", {"n_jobs": 1, "verbose": -1}),
        "xgboost": ("XGB", {"n_jobs": 1}),
        "catboost": ("CatBoost", {"thread_count": 1, "verbose": 0, "allow_writing_files": False}),
    }[library]
    build = getattr(pytest.importorskip(library), prefix + kind)
    return build(n_estimators=80, max_depth=2, learning_rate=0.4, **quiet, **options)


def stopped_by_hand(library, kind, y, train, stop, weights):
    module, model = pytest.importorskip(library), booster(library, kind)
    fitted = {"X": X[train], "y": y[train], "sample_weight": weights[train]}
    if library == "lightgbm":
        sets = {"eval_X": X[stop], "eval_y": y[stop], "eval_sample_weight": [weights[stop]]}
        model.fit(**fitted, **sets, callbacks=[module.early_stopping(4, verbose=False)])
    elif library == "xgboost":
        sets = {"eval_set": [(X[stop], y[stop])], "sample_weight_eval_set": [weights[stop]]}
        model.set_params(early_stopping_rounds=4).fit(**fitted, **sets, verbose=False)
    else:
        pool = module.Pool(X[stop], y[stop], weight=weights[stop])
        model.fit(**fitted, eval_set=pool, early_stopping_rounds=4)
    return model


@every_library
@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_every_fold_equals_the_boosters_own_early_stopping(library, kind):
    y, method = (LABELS, "predict_proba") if kind == "Classifier" else (Y, "predict")
    model, cv = EarlyStopping(booster(library, kind), n_iter_no_change=4), KFold(3)
    result = cross_val_interval(model, X, y, cv=cv, sample_weight=WEIGHTS, return_estimator=True)
    for (rows, _), found in zip(cv.split(X), result.folds["estimator"], strict=True):
        classes = y[rows] if kind == "Classifier" else None
        train, stop = train_test_split(rows, test_size=0.2, stratify=classes, random_state=0)
        plain = stopped_by_hand(library, kind, y, train, stop, WEIGHTS)
        assert getattr(found, method)(X) == pytest.approx(getattr(plain, method)(X))
        own = plain.best_iteration if library == "xgboost" else plain.best_iteration_
        assert found.best_iteration_ == own < 70


@every_library
def test_it_is_an_ordinary_estimator(library):
    model = EarlyStopping(booster(library, "Classifier"))
    assert is_classifier(model) and not hasattr(EarlyStopping(booster(library)), "predict_proba")
    scores = cross_validate(clone(model), X, LABELS, cv=2, scoring="roc_auc")["test_score"]
    assert scores.min() > 0.7
    search = GridSearchCV(model, {"estimator__max_depth": [1, 3]}, cv=2).fit(X.tolist(), LABELS)
    opened = pickle.loads(pickle.dumps(search.best_estimator_))
    assert opened.score(X, LABELS) == np.mean(search.predict(X) == LABELS)
    assert opened.classes_.tolist() == [0, 1] and opened.n_features_in_ == 3
    assert not hasattr(model, "estimator_")


@pytest.mark.parametrize("library", ["lightgbm", "catboost"])
@pytest.mark.parametrize("names", [["no", "yes"], [1, 2]], ids=str)
def test_labels_and_categories(library, names):
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=pd.Categorical(GROUPS % 3))
    params = {"cat_features": ["kind"]} if library == "catboost" else {}
    plain, named = (
        EarlyStopping(booster(library, "Classifier")).fit(frame, y, **params)
        for y in (LABELS, pd.Series(np.array(names)[LABELS]))
    )
    assert named.predict_proba(frame) == pytest.approx(plain.predict_proba(frame))
    assert set(named.predict(frame)) == set(names)


@every_library
def test_its_patience_replaces_the_boosters(library):
    own, none = (
        EarlyStopping(booster(library, **options), n_iter_no_change=40).fit(X, Y**2).estimator_
        for options in ({"early_stopping_rounds": 1}, {})
    )
    assert own.evals_result_ == none.evals_result_


@pytest.fixture
def fits(monkeypatch):
    """The rows that each fit trained and stopped on, told by their y."""
    seen, real = [], _early_stopping.fit_until_stopped

    def spy(model, training, validation, patience):
        sides = [np.argsort(Y)[np.sort(Y).searchsorted(y)] for _, y, _ in (training, validation)]
        for rows, (_, _, params) in zip(sides, (training, validation), strict=True):
            assert params["sample_weight"] == pytest.approx(WEIGHTS[rows])
        seen.append(sides)
        return real(model, training, validation, patience)

    monkeypatch.setattr(_early_stopping, "fit_until_stopped", spy)
    return seen


@pytest.mark.parametrize("entry", ["function", "wrapper", "search"])
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.parametrize("name", ["groups", "time"])
def test_it_gets_its_training_rows_layout(fits, entry, routing, in_pipeline, name):
    model = EarlyStopping(booster(), n_iter_no_change=1)
    model = Pipeline([("last", model)]) if in_pipeline else model
    given = {name: GROUPS if name == "groups" else TIME, "sample_weight": WEIGHTS}
    with sklearn.config_context(enable_metadata_routing=routing):
        if entry == "function":
            cross_val_interval(model, X, Y, cv=3, scoring="squared_error", **given)
        elif entry == "wrapper":
            CVRiskEstimator(model, cv=3).fit(X, Y, **given)
        else:
            scoring = sklearn.metrics.get_scorer("r2")
            if routing:
                scoring.set_score_request(sample_weight=True)
            RiskGridSearchCV(model, {}, cv=3, scoring=scoring).fit(X, Y, **given)
    assert len(fits) >= 3
    for train, stop in fits:
        if name == "groups":
            assert not set(GROUPS[train]) & set(GROUPS[stop])
        else:
            assert TIME[train].max() < TIME[stop].min()
            assert (
                len(stop) >= 0.2 * (len(train) + len(stop)) > np.sum(TIME[stop] > TIME[stop].min())
            )


@pytest.mark.parametrize("wrap", [TransformedTargetRegressor, lambda m: GridSearchCV(m, {}, cv=2)])
def test_the_stamps_pass_through_wrappers_and_no_tested_row_does(fits, wrap):
    model, cv = wrap(EarlyStopping(booster(), n_iter_no_change=1)), [(TIME < 15, TIME >= 15)]
    cross_val_interval(model, X, Y, cv=cv, time=TIME, sample_weight=WEIGHTS)
    assert fits and all(TIME[a].max() < TIME[b].min() <= TIME[b].max() < 15 for a, b in fits)


def test_a_stock_search_is_reported_as_it_ran():
    cv = sklearn.model_selection.GroupKFold(3)
    search = GridSearchCV(EarlyStopping(booster()), {"n_iter_no_change": [1, 5]}, cv=cv)
    report = search_report(search.fit(X, Y, groups=GROUPS), X, Y, groups=GROUPS)
    expected = search.cv_results_["mean_test_score"]
    assert report.candidates["mean_test_score"] == pytest.approx(expected)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_ranker_stops_on_whole_queries(library):
    model = EarlyStopping(booster(library, "Ranker"), n_iter_no_change=3)
    wrapper = CVRiskEstimator(model, cv=3).fit(X, LABELS, groups=GROUPS)
    assert wrapper.result_.baseline.beaten and wrapper.estimator_.best_iteration_ < 70
    assert "NDCG" in wrapper.result_.summary()


def test_a_class_in_one_group_is_never_set_aside():
    y = np.where(GROUPS == 0, 2, LABELS)
    for seed in range(8):
        model = EarlyStopping(
            booster(kind="Classifier"), validation_fraction=0.5, random_state=seed
        )
        assert model.fit(X, y, groups=GROUPS).classes_.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="all those of some class"):
        model.fit(X, np.where(TIME == 19, 2, LABELS), time=TIME)


def test_refusals():
    with pytest.raises(TypeError, match="LightGBM, XGBoost or CatBoost; got Ridge"):
        EarlyStopping(Ridge()).fit(X, Y)
    model = EarlyStopping(booster())
    for options in ({"validation_fraction": 1}, {"n_iter_no_change": 0}):
        with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
            clone(model).set_params(**options).fit(X, Y)
    with pytest.raises(ValueError, match="can't take init_score"):
        model.fit(X, Y, init_score=Y)
    with pytest.raises(ValueError, match="whole stamps, and its training rows have only one"):
        model.fit(X, Y, time=np.zeros(N))
    search = RiskGridSearchCV(Pipeline([("last", Ridge())]), {"last": [Ridge(), model]})
    with pytest.raises(ValueError, match="Only some of the search's models"):
        search.fit(X, Y, groups=GROUPS)
    params = {"eval_X": X[:100], "eval_y": Y[:100]}
    with pytest.raises(ValueError, match=r"sklearn_cvrisk\.EarlyStopping"):
        cross_val_interval(booster(early_stopping_rounds=3), X, Y, params=params)
