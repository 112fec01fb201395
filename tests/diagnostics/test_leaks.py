"""The test rows must not reach the model: by an earlier step, a fit parameter or a frozen part."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingRegressor, RandomTreesEmbedding, VotingRegressor
from sklearn.feature_selection import (
    RFE,
    SelectFromModel,
    SelectKBest,
    VarianceThreshold,
    f_regression,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    StratifiedKFold,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import CVRiskEstimator, RiskGridSearchCV, cross_val_interval
from sklearn_cvrisk._diagnostics.leakage import check_earlier_steps
from tests.data import classification, codes, regression
from tests.entries import diagnostic

X, Y = classification()
FRESH = classification(seed=1)


class MeanEncoder(TransformerMixin, BaseEstimator):
    """Nothing but its behaviour says that it uses y."""

    def fit(self, X, y=None):
        self.means_ = [np.mean(np.asarray(y)[(X[:, 0] > 0) == side]) for side in (False, True)]
        return self

    def transform(self, X):
        return np.c_[X, np.where(X[:, 0] > 0, *self.means_[::-1])]


class IgnoresY(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return X


class Jitter(IgnoresY):
    def transform(self, X):
        return X + np.random.default_rng().standard_normal(X.shape)


class Unclonable(IgnoresY):
    def __sklearn_clone__(self):
        raise RuntimeError


class Last(BaseEstimator):
    def fit(self, X, y):
        self.names_ = check_earlier_steps(self)
        return self


@pytest.mark.parametrize(
    "step",
    [
        SelectKBest(k=2),
        RFE(Ridge()),
        SelectFromModel(Ridge()),
        LinearDiscriminantAnalysis(),
        MeanEncoder(),
        TargetEncoder(),
        make_column_transformer((IgnoresY(), [0]), (TargetEncoder(), [1])),
        make_column_transformer((MeanEncoder(), [0]), (TargetEncoder(), [1])),
        make_column_transformer((SelectKBest(k=1), [0, 1])),
        make_union(PCA(1), make_pipeline(StandardScaler(), SelectKBest(k=1))),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_step_that_learned_from_y_before_the_wrapper_is_refused(step):
    wrapper = CVRiskEstimator(LogisticRegression(), cv=2)
    for last in (wrapper, make_pipeline(StandardScaler(), wrapper)):
        with pytest.raises(ValueError, match=r"CVRiskEstimator\(make_pipeline\("):
            make_pipeline(StandardScaler(), step, last).fit(X, Y)
    with pytest.raises(ValueError, match=r"RiskGridSearchCV\(make_pipeline\("):
        make_pipeline(step, RiskGridSearchCV(Ridge(), {"alpha": [1]})).fit(X, Y)
    assert CVRiskEstimator(make_pipeline(step, LogisticRegression()), cv=2).fit(X, Y).risk_ < 0.6


@pytest.mark.parametrize(
    "around",
    [
        TransformedTargetRegressor,
        lambda inner: TransformedTargetRegressor(make_pipeline(StandardScaler(), inner)),
        lambda inner: VotingRegressor([("inner", inner)]),
        lambda inner: BaggingRegressor(inner, 1, bootstrap=False),
    ],
)
@pytest.mark.parametrize("inner", [CVRiskEstimator(Ridge()), RiskGridSearchCV(Ridge(), {})])
def test_a_wrapper_inside_the_last_step_sees_the_earlier_ones(around, inner):
    X, y = regression()
    with pytest.raises(ValueError, match="SelectKBest learned from y"):
        make_pipeline(SelectKBest(f_regression, k=2), around(inner)).fit(X, y)
    assert make_pipeline(StandardScaler(), around(inner)).fit(X, y).score(X, y) > 0


def test_an_oversampler_before_the_wrapper_is_refused():
    pipeline, samplers = (
        pytest.importorskip(f"imblearn.{name}") for name in ("pipeline", "over_sampling")
    )
    with pytest.raises(ValueError, match=r"SMOTE learned.*imbalanced-learn"):
        pipeline.make_pipeline(samplers.SMOTE(), CVRiskEstimator(GaussianNB())).fit(X, Y)


@pytest.mark.parametrize(
    ("step", "names"),
    [
        (
            make_pipeline(StandardScaler(), VarianceThreshold()),
            ["StandardScaler", "VarianceThreshold"],
        ),
        (FunctionTransformer(), ["FunctionTransformer"]),
        (RandomTreesEmbedding(2), ["RandomTreesEmbedding"]),
        (IgnoresY(), ["IgnoresY"]),
        (Jitter(), ["Jitter"]),
        (Unclonable(), ["Unclonable"]),
        (make_union(FrozenEstimator(SelectKBest(k=1).fit(*FRESH))), []),
        ("passthrough", []),
    ],
    ids=lambda value: type(value).__name__,
)
def test_other_steps_pass_and_are_named(step, names):
    assert list(make_pipeline(step, Last()).fit(X, Y)[-1].names_) == names


@pytest.mark.parametrize(
    ("part", "is_supervised"),
    [
        (SelectKBest(k=2), True),
        (TargetEncoder(), True),
        (make_pipeline(StandardScaler(), SelectKBest(k=2)), True),
        (PCA(2), False),
    ],
)
def test_a_frozen_step_that_saw_some_y_gets_a_warning(part, is_supervised):
    model = make_pipeline(FrozenEstimator(part.fit(X, Y)), LogisticRegression())
    assert ("frozen_model" in codes(CVRiskEstimator(model, cv=2).fit(X, Y))) == is_supervised


def test_a_frozen_model_inside_another():
    calibrated = CalibratedClassifierCV(FrozenEstimator(LogisticRegression().fit(X, Y)))
    assert "frozen_model" in codes(CVRiskEstimator(calibrated, cv=2).fit(X, Y))


@pytest.mark.parametrize(
    ("library", "kind", "name", "settings"),
    [
        ("xgboost", "XGBRegressor", "xgb_model", {"n_jobs": 1}),
        ("lightgbm", "LGBMRegressor", "init_model", {"n_jobs": 1, "verbose": -1}),
        (
            "catboost",
            "CatBoostRegressor",
            "init_model",
            {"thread_count": 1, "verbose": 0, "allow_writing_files": False},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_booster_that_goes_on_from_a_fitted_model(library, kind, name, settings):
    model = getattr(pytest.importorskip(library), kind)(n_estimators=2, **settings)
    X, y = regression()
    start, asked = clone(model).fit(X, y), {"cv": 2, "widening": 1.5}
    piped = Pipeline([("booster", model)])
    for result in (
        CVRiskEstimator(model, **asked).fit(X, y, **{name: start}),
        cross_val_interval(piped, X, y, params={f"booster__{name}": start}, **asked),
        RiskGridSearchCV(model, {}, **asked).fit(X, y, **{name: start}).report_,
    ):
        assert name in diagnostic(result, "frozen_model").cause
    assert "frozen_model" not in codes(CVRiskEstimator(model, **asked).fit(X, y, **{name: None}))


class Watching(Ridge):
    def fit(self, X, y, eval_set=None, X_val=None):
        return super().fit(X, y)


class Stopping(Watching):
    def __init__(self, early_stopping_rounds=5):
        super().__init__()
        self.early_stopping_rounds = early_stopping_rounds


def is_refused(model, X, y, **params):
    """Return whether both entry points refuse; otherwise neither may warn of a leak."""
    found = set()
    for call in (
        lambda: CVRiskEstimator(model, cv=2, widening=1.5).fit(X, y, **params),
        lambda: cross_val_interval(model, X, y, cv=2, scoring="r2", widening=1.5, params=params),
    ):
        try:
            found.add("warned" if "leakage" in codes(call()) else False)
        except ValueError as error:
            found.add("stop early on its own test rows" in str(error) or error)
    [outcome] = found
    assert isinstance(outcome, bool)
    return outcome


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_early_stopping_on_rows_of_x_is_refused(form):
    own, fresh, part = (form(X), Y), (form(FRESH[0]), FRESH[1]), (form(X[90:]), Y[90:])
    assert is_refused(Stopping(), *own, eval_set=[own])
    assert is_refused(Stopping(), *own, eval_set=[fresh, part])
    assert not is_refused(Stopping(), *own, eval_set=[fresh])
    assert not is_refused(Stopping(None), *own, eval_set=[own])


def test_other_forms_of_that_leak():
    X, y = regression()
    assert is_refused(Stopping(), X, y, X_val=X[:30])
    assert is_refused(Stopping(), X, y, eval_set=[(2 * X, y.copy())])
    search = GridSearchCV(Stopping(None), {"early_stopping_rounds": [None, 3]}, cv=2)
    assert is_refused(search, X, y, eval_set=[(X, y)])


def test_a_model_that_does_not_show_whether_it_stops_gets_a_warning():
    fitted = CVRiskEstimator(Watching(), cv=2).fit(X, Y, eval_set=[(X, Y)])
    assert "eval_set" in diagnostic(fitted, "leakage").cause


def test_rows_that_match_by_chance_or_are_cut_to_the_fold_are_no_leak():
    ours, theirs = np.random.default_rng(0).integers(3, size=(2, 120, 4))
    assert not is_refused(Stopping(), ours, Y, eval_set=[(theirs, Y[::-1])])
    assert not is_refused(Stopping(), ours, Y, X_val=ours)


def test_xgboost_stops_on_its_last_evaluation_set():
    xgboost = pytest.importorskip("xgboost")
    model = xgboost.XGBRegressor(n_estimators=2, n_jobs=1)
    assert not is_refused(model, X, Y, eval_set=[(X, Y)], verbose=False)
    for stop in (
        {"early_stopping_rounds": 1},
        {"callbacks": [xgboost.callback.EarlyStopping(rounds=1)]},
    ):
        model = xgboost.XGBRegressor(n_estimators=2, n_jobs=1, **stop)
        for form in (list, tuple):
            assert is_refused(model, X, Y, eval_set=form([FRESH, (X, Y)]), verbose=False)
            assert not is_refused(model, X, Y, eval_set=form([(X, Y), FRESH]), verbose=False)


@pytest.mark.filterwarnings("ignore")
def test_lightgbm_stops_on_any_evaluation_set():
    lightgbm = pytest.importorskip("lightgbm")
    model, sets = lightgbm.LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1), [(X, Y), FRESH]
    assert not is_refused(model, X, Y, eval_set=sets, callbacks=[lightgbm.log_evaluation(0)])
    assert is_refused(model, X, Y, eval_set=sets, callbacks=[lightgbm.early_stopping(1)])
    assert is_refused(model.set_params(early_stopping_round=1), X, Y, eval_set=sets)


def test_catboost_keeps_its_best_iteration_unless_it_is_told_not_to():
    catboost = pytest.importorskip("catboost")
    model = catboost.CatBoostRegressor(2, verbose=0, thread_count=1, allow_writing_files=False)
    assert is_refused(model, X, Y, eval_set=(X, Y))
    assert is_refused(model, X, Y, eval_set=catboost.Pool(X[:50], Y[:50]))
    assert not is_refused(model, X, Y, eval_set=(X, Y), use_best_model=False)


def test_a_catboost_pool_with_a_categorical_column():
    catboost = pytest.importorskip("catboost")
    model = catboost.CatBoostRegressor(2, verbose=0, thread_count=1, allow_writing_files=False)
    own, fresh = (
        pd.DataFrame(each).assign(kind=np.where(each[:, 0] > 0, "a", "b")) for each in (X, FRESH[0])
    )
    own.columns = fresh.columns = own.columns.astype(str)
    given = {"cat_features": ["kind"]}
    for rows in (np.random.default_rng(0).permutation(120)[:40], np.arange(120)):
        pool = catboost.Pool(own.iloc[rows], Y[rows], **given)
        assert is_refused(model, own, Y, eval_set=pool, **given)
        assert is_refused(model, own, Y, eval_set=[pool], **given)
    pool = catboost.Pool(fresh[:40], FRESH[1][:40], **given)
    assert not is_refused(model, own, Y, eval_set=pool, **given)


@pytest.mark.parametrize(
    "entry", [cross_val_interval, lambda m, *d, cv: CVRiskEstimator(m, cv=cv).fit(*d)]
)
def test_folds_that_test_only_classes_which_they_never_train_on(entry):
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match=r"3 of the 3 folds test only classes.*StratifiedKFold"):
        entry(GaussianNB(), X, y, cv=KFold(3))
    assert "unseen_class" not in codes(entry(GaussianNB(), X, y, cv=StratifiedKFold(5)))
    lone = np.r_[np.arange(5, 10), np.arange(25) % 2]
    assert "unseen_class" in codes(entry(DecisionTreeClassifier(), X[::5], lone, cv=LeaveOneOut()))


@pytest.mark.parametrize(
    "make_cv",
    [
        lambda: list(KFold(3).split(X)),
        lambda: KFold(3).split(X),
        lambda: PredefinedSplit(np.arange(120) % 3),
    ],
)
@pytest.mark.parametrize(
    "build", [lambda cv: GridSearchCV(Ridge(), {}, cv=cv), lambda cv: make_pipeline(LassoCV(cv=cv))]
)
def test_an_inner_cv_that_was_made_for_all_rows(build, make_cv):
    with pytest.raises(ValueError, match=r"The inner cv of (GridSearchCV|LassoCV)"):
        CVRiskEstimator(build(make_cv())).fit(X, Y)
    with pytest.raises(ValueError, match=r"The inner cv of (GridSearchCV|LassoCV)"):
        cross_val_interval(build(make_cv()), X, Y, scoring="r2")


def test_the_summary_names_the_steps_that_were_left_outside():
    fitted = make_pipeline(StandardScaler(), CVRiskEstimator(Ridge())).fit(X, Y)[-1]
    assert "StandardScaler" in fitted.result_.summary() and not codes(fitted)
