"""Behind imputers, encoders and scalers, the quick routes equal real fits or decline."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import event, given
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GroupKFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from sklearn_cvrisk import CVRiskEstimator, cross_val_interval
from sklearn_cvrisk._data.splits import Splits, partition
from sklearn_cvrisk._engine.data import take
from tests.forms import solved

pytestmark = pytest.mark.filterwarnings(
    "ignore:Found unknown categories",
    "ignore:Skipping features",
    "ignore::sklearn_cvrisk.CVRiskWarning",
)

NUMBERS, LABELS = ["age", "visits"], ["town", "size"]
QUICK = ("closed_form", "newton")


def mixed(n=90, seed=0, missing=0.15, n_towns=12):
    """Return a frame with gaps, tied numbers and rare towns, and a signal in its columns."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, n_towns + 1) ** 1.5
    town = rng.permutation(n_towns)[rng.choice(n_towns, n, p=shares / shares.sum())]
    size, age, visits = rng.integers(2, size=n), rng.normal(4, 1, n), rng.poisson(2, n)
    X = pd.DataFrame(
        {
            "age": age,
            "town": pd.Series([f"town {each}" for each in town], dtype=object),
            "visits": visits.astype(float),
            "size": pd.Series(np.array(["large", "small"])[size], dtype=object),
        }
    )
    X = X.mask(rng.random(X.shape) < missing).assign(dose=rng.standard_normal(n))
    return X, age - 4 + np.sin(town) + size - 0.5 + rng.logistic(size=n)


def behind(model, *last, numbers=None, labels=None, columns=(NUMBERS, LABELS), **options):
    numbers = numbers or [SimpleImputer(strategy="median"), StandardScaler()]
    labels = labels or [SimpleImputer(strategy="most_frequent"), one_hot()]
    branches = zip((make_pipeline(*numbers), make_pipeline(*labels)), columns, strict=True)
    options = {"remainder": "passthrough", "sparse_threshold": 0} | options
    return make_pipeline(make_column_transformer(*branches, **options), *last, model)


def one_hot(**options):
    return OneHotEncoder(**{"handle_unknown": "ignore"} | options)


def tight(**options):
    return LogisticRegression(tol=1e-9, max_iter=2000, **options)


def runs_and_agrees(model, X, y, plan=None, params=None, atol=None):
    """Compare each prediction with a plain loop's. Return False if the route declines."""
    plan = plan or [partition(np.arange(len(y)) % 3, 3)]
    method, y = ("decision_function", y > 0) if is_classifier(model) else ("predict", y)
    if (found := solved(model, X, y, plan, [method], params)[1]) is None:
        return False
    atol = atol or (1e-3 if isinstance(model[-1], LogisticRegression) else 1e-7)
    for ours, splits in zip(found, plan, strict=True):
        theirs = []
        for train, test in (split.indices() for split in splits.each()):
            own = {name: value[train] for name, value in (params or {}).items()}
            fitted = clone(model).fit(take(X, train), y[train], **own)
            theirs.append(getattr(fitted, method)(take(X, test)))
        np.testing.assert_allclose(ours[method], np.concatenate(theirs), rtol=0, atol=atol)
    return True


MODE = SimpleImputer(strategy="most_frequent")
STEPS = {
    "median and mode": {},
    "mean and indicator": {"numbers": [SimpleImputer(add_indicator=True), StandardScaler()]},
    "mode of numbers": {"numbers": [MODE]},
    "constants": {
        "numbers": [SimpleImputer(strategy="constant", fill_value=-9.0), StandardScaler()],
        "labels": [SimpleImputer(strategy="constant"), one_hot()],
    },
    "a constant that is a category": {
        "columns": (NUMBERS, ["town"]),
        "labels": [SimpleImputer(strategy="constant", fill_value="town 3"), one_hot()],
        "remainder": "drop",
    },
    "missing as a category": {"labels": [one_hot(drop="if_binary")]},
    "drop first": {"labels": [MODE, one_hot(drop="first")]},
    "infrequent": {
        "labels": [MODE, one_hot(min_frequency=4, handle_unknown="infrequent_if_exist")]
    },
    "most categories": {"labels": [MODE, one_hot(max_categories=5, drop="if_binary")]},
    "scaled dummies": {"labels": [MODE, one_hot(sparse_output=False), StandardScaler()]},
    "columns used twice": {"columns": (NUMBERS, [*LABELS, "visits"]), "labels": [one_hot()]},
    "selectors": {"columns": (make_column_selector(dtype_include=float), [1, 3])},
}


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("model", [Ridge(2), tight()], ids=["ridge", "logistic"])
def test_each_split_has_its_own_statistics_and_categories(model, steps):
    assert runs_and_agrees(behind(model, **STEPS[steps]), *mixed())


@pytest.mark.parametrize(
    "model", [Ridge(fit_intercept=False), RidgeClassifier(), tight()], ids=repr
)
def test_weights_and_any_family_of_splits_with_a_last_scaler(model):
    rng = np.random.default_rng(0)
    plan = [
        Splits(role="pairs", blocks=rng.integers(-1, 6, (1, 90)), held_out=np.array([[0, 1]])),
        Splits(
            role="listed",
            blocks=(np.arange(90) >= 9).astype(int)[None],
            held_out=np.array([[0]]),
            train=np.r_[20:90, 20:40],
        ),
    ]
    model = behind(model, StandardScaler(), numbers=[SimpleImputer(strategy="median")])
    params = {f"{name}__sample_weight": rng.uniform(0.2, 3, 90) for name, _ in model.steps[1:]}
    assert runs_and_agrees(model, *mixed(), plan, params)


def polars_frame(X):
    columns = {name: [None if pd.isna(each) else each for each in X[name]] for name in X}
    return pytest.importorskip("polars").DataFrame(columns)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.to_numpy(),
        lambda X: X.astype({"town": "category", "visits": "Int64"}),
        lambda X: X.set_axis(np.arange(90)[::-1]).assign(dose=X.dose.to_numpy() > 0),
        lambda X: X.assign(town=X.town.str[5:].astype(float), size=X["size"].isna() * 1).to_numpy(),
        lambda X: polars_frame(X.drop(columns="dose")),  # scikit-learn 1.6 cannot pass it through
    ],
    ids=["objects", "pandas types", "index and flags", "numbered categories", "polars"],
)
def test_data_as_people_have_it(convert):
    X, y = mixed()
    assert runs_and_agrees(behind(Ridge(), columns=([0, 2], [1, 3])), convert(X), y)


@pytest.mark.parametrize(("number", "label"), [(-1, "?"), (0, None)])
def test_other_marks_of_a_missing_value(number, label):
    X, y = mixed()
    X[NUMBERS] = X[NUMBERS].fillna(number)
    X[LABELS] = X[LABELS].where(X[LABELS].notna(), label)
    numbers = [SimpleImputer(missing_values=number, strategy="median", add_indicator=True)]
    labels = [clone(MODE).set_params(missing_values=label), one_hot()]
    assert runs_and_agrees(behind(Ridge(), numbers=numbers, labels=labels), X, y)


def test_many_outputs_and_steps_that_return_frames():
    X, y = mixed()
    model = behind(Ridge(), labels=[MODE, one_hot(sparse_output=False)])
    assert runs_and_agrees(model.set_output(transform="pandas"), X, np.c_[y, y**2])


@pytest.mark.parametrize(
    ("steps", "columns"),
    [
        ([SimpleImputer(), "passthrough", StandardScaler()], NUMBERS),
        ([make_pipeline(MODE, one_hot(sparse_output=False, drop="first"))], LABELS),
    ],
)
@pytest.mark.parametrize("model", [LinearRegression(), tight()], ids=["least squares", "logistic"])
def test_a_pipeline_without_a_column_transformer(model, steps, columns):
    X, y = mixed()
    assert runs_and_agrees(make_pipeline(*steps, model), X[columns], y)


def test_a_sparse_matrix_of_many_categories():
    X, y = mixed(2000, n_towns=60)
    assert runs_and_agrees(behind(tight(), sparse_threshold=0.3), X, y)
    ridge = behind(Ridge(), sparse_threshold=0.3)
    assert clone(ridge).fit(X, y)[-1].solver_ == "sparse_cg"
    assert runs_and_agrees(ridge, X, y, atol=5e-3)
    # Its iterations stop short, so the algebra is not exact.
    assert CVRiskEstimator(ridge, cv=2, widening=1.5).fit(X, y).result_.route not in QUICK


def test_iterations_that_stop_far_from_the_optimum_decline():
    X, y = mixed(2000, n_towns=60)
    ridge = behind(Ridge(), sparse_threshold=0.3)
    assert not runs_and_agrees(ridge, X.assign(dose=1e5 * (X.dose + y)), y)


@pytest.mark.parametrize(
    "cv", [3, GroupKFold(3), TimeSeriesSplit(2), ShuffleSplit(2, random_state=0)], ids=repr
)
@pytest.mark.parametrize("model", [Ridge(), LogisticRegression()], ids=repr)
def test_the_interval_is_that_of_real_fits_at_default_tolerances(model, cv):
    X, y = mixed(1500, n_towns=40)
    options = {"cv": cv, "sample_weight": 1 + np.arange(1500) % 3}
    if isinstance(cv, int | GroupKFold):
        options["groups"] = np.arange(1500) % 300
    if is_classifier(model):
        y, options["scoring"] = y > 0, "neg_log_loss"
    quick, real = (
        cross_val_interval(behind(model, sparse_threshold=0.3), X, y, closed_form=form, **options)
        for form in ("approximate", False)
    )
    assert quick.route in QUICK
    assert abs(quick.risk - real.risk) < 0.05 * real.standard_error
    assert quick.standard_error == pytest.approx(real.standard_error, rel=0.01)


def test_leave_one_out():
    X, y = mixed(25, n_towns=25)
    assert runs_and_agrees(behind(Ridge()), X, y, [partition(np.arange(25), 25)])
    assert cross_val_interval(behind(Ridge()), X, y, cv=LeaveOneOut()).route == "closed_form"


def test_an_unknown_category_raises_as_real_fits_do():
    X, y = mixed()
    model = behind(Ridge(), labels=[MODE, OneHotEncoder()])
    assert runs_and_agrees(model, X.assign(town=X["size"]), y)
    with pytest.raises(ValueError, match="unknown categories"):
        cross_val_interval(model, X, y)


def test_a_training_set_that_turns_sparse_raises_as_real_fits_do():
    # Where the only gap is held out, the indicator's dense column is gone.
    X, y = mixed(missing=0, n_towns=2)
    X.loc[0, "age"] = np.nan
    model = behind(
        Ridge(),
        StandardScaler(),
        numbers=[SimpleImputer(add_indicator=True)],
        sparse_threshold=0.73,  # between 5 / 7 and 6 / 8
    )
    assert not clone(model).fit(X, y)[0].sparse_output_
    with pytest.raises(ValueError, match="center sparse"):
        cross_val_interval(model, X, y)


@pytest.mark.parametrize("column", ["age", "town"])
@pytest.mark.parametrize("n_known", [0, 1])
def test_a_column_that_is_empty_in_a_training_set_declines(column, n_known):
    X, y = mixed(missing=0)
    X.loc[n_known:, column] = np.nan
    assert not runs_and_agrees(behind(Ridge()), X, y)


@pytest.mark.parametrize(
    "model",
    [
        behind(Ridge(), numbers=[SimpleImputer(), MinMaxScaler()]),
        behind(Ridge(), numbers=[StandardScaler(), SimpleImputer()]),
        behind(Ridge(), numbers=[SimpleImputer(strategy=np.max)]),
        behind(Ridge(), labels=[clone(MODE).set_params(add_indicator=True), one_hot()]),
        behind(Ridge(), columns=(lambda X: NUMBERS, LABELS)),
        behind(Ridge(), MinMaxScaler()),
        make_pipeline(
            ColumnTransformer([("a", "passthrough", ["dose"])], transformer_weights={"a": 2}),
            Ridge(),
        ),
    ],
)
def test_other_steps_decline(model):
    assert cross_val_interval(model, *mixed(), cv=2, widening=1.5).route not in QUICK


def test_single_precision_is_not_exact():
    X, y = mixed()
    assert not runs_and_agrees(behind(Ridge()), X.astype(dict.fromkeys(NUMBERS, np.float32)), y)


SCALERS = st.builds(StandardScaler, with_mean=st.booleans(), with_std=st.booleans())


@given(
    model=st.sampled_from(
        [Ridge(), Ridge(9, fit_intercept=False), LinearRegression(), tight(class_weight="balanced")]
    ),
    imputer=st.builds(
        SimpleImputer,
        strategy=st.sampled_from(["mean", "median", "most_frequent", "constant"]),
        add_indicator=st.booleans(),
        keep_empty_features=st.booleans(),
    ),
    filler=st.sampled_from([MODE, SimpleImputer(strategy="constant"), "passthrough"]),
    encoder=st.builds(
        OneHotEncoder,
        drop=st.sampled_from([None, "first", "if_binary"]),
        sparse_output=st.booleans(),
        handle_unknown=st.sampled_from(["ignore", "infrequent_if_exist", "ignore", "error"]),
        min_frequency=st.sampled_from([None, 2, 5, 0.1]),
        max_categories=st.sampled_from([None, None, 2, 3, 6]),
    ),
    inner=st.lists(SCALERS, max_size=1),
    last=st.lists(SCALERS, max_size=1),
    threshold=st.sampled_from([0, 0, 0.5]),
    n=st.sampled_from([24, 60]),
    missing=st.sampled_from([0.2, 0.02, 0.2, 0.9]),
    n_towns=st.sampled_from([3, 12, 40]),
    by_group=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_any_steps_gaps_categories_weights_and_groups(
    model, imputer, filler, encoder, inner, last, threshold, n, missing, n_towns, by_group, seed
):
    X, y = mixed(n, seed, missing, n_towns)
    branches = {"numbers": [imputer, *inner], "labels": [filler, encoder]}
    model = behind(model, *last, **branches, sparse_threshold=threshold)
    weights = np.random.default_rng(seed).uniform(0.1, 3, n)
    params = {f"{model.steps[-1][0]}__sample_weight": weights} if seed % 2 else {}
    # With towns as groups, every test row's town is unknown.
    folds = (X.town.factorize()[0] if by_group else np.arange(n)) % 3
    with warnings.catch_warnings(action="ignore"):
        try:
            refit = clone(model).fit(X, y > 0, **params)
        except ValueError:
            return event("scikit-learn refuses")
        atol = 0.05 if getattr(refit[-1], "solver_", None) == "sparse_cg" else None
        plan = [partition(folds, int(folds.max()) + 1)]
        if len(np.unique(folds)) == 3:
            event(f"runs: {runs_and_agrees(model, X, y, plan, params, atol)}")
