"""Default models take their quick routes, and decline if scikit-learn changes their parameters."""

import inspect

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_cvrisk import CVRiskEstimator, cross_val_interval
from sklearn_cvrisk._data.splits import partition
from sklearn_cvrisk._engine.closed_form import find_closed_form
from tests.data import classification, regression
from tests.forms import problem_of

QUICK = ("closed_form", "newton")


@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        RidgeClassifier(),
        LinearRegression(),
        LogisticRegression(),
        KernelRidge(),
        KNeighborsClassifier(),
        KNeighborsRegressor(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(make_pipeline(SimpleImputer(), StandardScaler()), Ridge()),
        make_pipeline(
            ColumnTransformer([("labels", OneHotEncoder(), [0])], remainder=StandardScaler()),
            LogisticRegression(),
        ),
    ],
    ids=lambda model: " ".join(repr(model).split()),
)
def test_a_default_model_of_the_installed_release_takes_its_route(model):
    X, y = classification(60) if is_classifier(model) else regression(60)
    X[:, 0] = np.arange(60) % 3
    # A clone, as a search passes, has equal defaults that are other objects.
    assert cross_val_interval(clone(model), X, y, cv=LeaveOneOut(), widening=1.5).route in QUICK


def redeclare(monkeypatch, kind, remove=(), **defaults):
    """Give a class another constructor: without some parameters, and with new ones or defaults."""
    old = inspect.signature(kind).parameters
    values = {name: each.default for name, each in old.items() if name not in remove} | defaults

    def __init__(self, **given):
        vars(self).update(values | given)

    declared = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    declared += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value)
        for name, value in values.items()
    ]
    __init__.__signature__ = inspect.Signature(declared)
    monkeypatch.setattr(kind, "__init__", __init__)


def fit_as_today(monkeypatch, kind, **settings):
    """Let a redeclared class fit, by giving it these attributes only while it does."""
    original = kind.fit

    def fit(self, X, y):
        before = dict(vars(self))
        vars(self).update(settings)
        original(self, X, y)
        for name in settings:
            delattr(self, name)
        vars(self).update(before)
        return self

    monkeypatch.setattr(kind, "fit", fit)


def result_of(model):
    data = classification(60) if is_classifier(model) else regression(60)
    return CVRiskEstimator(model, cv=3, closed_form="approximate").fit(*data).result_


@pytest.mark.filterwarnings("ignore:The parameter 'dual' was deprecated:FutureWarning")
@pytest.mark.parametrize(
    ("kind", "change", "today"),
    [
        (LogisticRegression, {"remove": ["dual"]}, {"dual": False}),
        (LogisticRegression, {"dual": "auto"}, {"dual": False}),
        (LogisticRegression, {"solver": "quickest"}, {"solver": "lbfgs"}),
        (LogisticRegression, {"remove": ["C"], "alpha": 1.0}, {"C": 1.0}),
        (LogisticRegression, {"tol": None}, {"tol": 1e-4}),
        (Ridge, {"remove": ["copy_X"]}, {"copy_X": True}),
        (RidgeClassifier, {"alpha": "auto"}, {"alpha": 1.0}),
        (RidgeClassifier, {"fit_intercept": "deprecated"}, {"fit_intercept": True}),
    ],
)
def test_a_changed_constructor_gets_real_fits(monkeypatch, kind, change, today):
    before = result_of(kind())
    redeclare(monkeypatch, kind, **change)
    fit_as_today(monkeypatch, kind, **today)
    after = result_of(kind())
    assert before.route in QUICK
    assert after.route not in QUICK
    assert after.risk == pytest.approx(before.risk)


@pytest.mark.parametrize(
    ("kind", "build"),
    [
        *((kind, kind) for kind in (Ridge, RidgeClassifier, LinearRegression, LogisticRegression)),
        (KernelRidge, KernelRidge),
        (KNeighborsRegressor, KNeighborsRegressor),
        (StandardScaler, lambda: make_pipeline(StandardScaler(), Ridge())),
        (SimpleImputer, lambda: make_pipeline(SimpleImputer(), Ridge())),
        (OneHotEncoder, lambda: make_pipeline(OneHotEncoder(), LogisticRegression())),
        (ColumnTransformer, lambda: make_pipeline(ColumnTransformer(transformers=[]), Ridge())),
    ],
)
def test_any_parameter_may_be_renamed(kind, build):
    X, y = classification(30)
    families = [partition(np.arange(30), 30)]
    problem = problem_of(build(), X, y, families, ["predict"])

    def is_found():
        return bool(
            find_closed_form(build(), problem.data, problem.targets, families, ["predict"], True)
        )

    assert is_found()
    # These have no effect, or only some of the supported releases have them.
    harmless = {"n_jobs", "random_state", "verbose", "penalty", "multi_class"}
    harmless |= {"verbose_feature_names_out", "feature_name_combiner", "force_int_remainder_cols"}
    harmless |= {"tol"} if kind is LinearRegression else set()
    for name, declared in inspect.signature(kind).parameters.items():
        with pytest.MonkeyPatch.context() as patch:
            redeclare(patch, kind, remove=[name], renamed=declared.default)
            assert is_found() == (name in harmless), name


def test_a_new_parameter_is_trusted_only_at_its_default(monkeypatch):
    redeclare(monkeypatch, Ridge, shrink=0)
    assert result_of(Ridge()).route == "closed_form"
    assert result_of(Ridge(shrink=1)).route not in QUICK


def test_a_new_parameter_may_default_to_a_tuple(monkeypatch):
    redeclare(monkeypatch, Ridge, names=("a", "b"))
    assert result_of(Ridge()).route == "closed_form"
    assert result_of(Ridge(names=("a", "c"))).route not in QUICK


def test_an_automatic_solver_is_judged_by_the_one_that_ran(monkeypatch):
    original = LogisticRegression.fit

    def fit(self, X, y):
        self.solver = "lbfgs"
        original(self, X, y)
        self.solver, self.solver_ = "auto", chosen
        return self

    monkeypatch.setattr(LogisticRegression, "fit", fit)
    for chosen in ("lbfgs", "saga"):
        is_quick = result_of(LogisticRegression(solver="auto")).route in QUICK
        assert is_quick == (chosen == "lbfgs")


def test_a_model_with_callbacks_gets_real_fits():
    callback = pytest.importorskip("sklearn.callback")
    model = LogisticRegression(solver="lbfgs")
    argument = next(iter(inspect.signature(callback.ScoringMonitor).parameters))  # renamed in 1.10
    model.set_callbacks(callback.ScoringMonitor(**{argument: "accuracy"}))
    assert result_of(model).route not in QUICK


@pytest.mark.parametrize(("kind", "name"), [(LogisticRegression, "n_iter_"), (Ridge, "solver_")])
def test_a_fitted_attribute_may_be_renamed(monkeypatch, kind, name):
    original = kind.fit

    def fit(self, X, y):
        delattr(original(self, X, y), name)
        return self

    monkeypatch.setattr(kind, "fit", fit)
    assert result_of(kind()).route not in QUICK
