"""Newton steps agree with real logistic fits to the solver's tolerance, or decline."""

import gc
import inspect

import numpy as np
import pandas as pd
import pytest
from hypothesis import event, given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from sklearn_cvrisk import CVRiskEstimator, cross_val_interval
from sklearn_cvrisk._data.splits import Splits, partition
from sklearn_cvrisk._engine.closed_form import logistic, sums
from sklearn_cvrisk._engine.closed_form.encoding import Encoding
from sklearn_cvrisk._engine.closed_form.preprocessing import read_steps
from sklearn_cvrisk.widenings import ConservativeZ, NestedCV
from tests.data import classification, counting_logistic, figures
from tests.forms import problem_of, real_responses, solved

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::scipy.linalg.LinAlgWarning",
    "ignore::FutureWarning",
    "ignore:Setting penalty=None",
    "ignore:.*ine search",
)

RESPONSES = ["predict", "predict_proba", "score", "decision_function"]
SPELLS_PENALTY = getattr(LogisticRegression(), "penalty", None) == "l2"


def scaled(model, **options):
    return make_pipeline(StandardScaler(**options), model)


def tight(**options):
    return LogisticRegression(**{"tol": 1e-8, "max_iter": 1000} | options)


def name(model):
    return " ".join(repr(model).split())


def fitted(model, X, y, closed_form="approximate", sample_weight=None, **options):
    options = {"widening": 1.5} | options
    wrapper = CVRiskEstimator(model, loss="log_loss", closed_form=closed_form, **options)
    return wrapper.fit(X, y, sample_weight=sample_weight).result_


def route_if_close(model, X, y, **options):
    """Check the log loss against real fits', and return the route that was taken."""
    fast = fitted(model, X, y, **options)
    if fast.route == "newton":
        real = fitted(model, X, y, closed_form=False, **options)
        assert abs(fast.risk - real.risk) <= 0.1 * real.standard_error
    return fast.route


def mixed_families(n):
    """A partition, repeats that leave rows out and hold out pairs, and rows listed twice."""
    rng = np.random.default_rng(0)
    some = rng.integers(-1, 8, size=(2, n))
    return [
        partition(np.arange(n) % 3, 3),
        Splits(role="pairs", blocks=some, held_out=np.array([[0, 1], [2, 1]])),
        Splits(
            role="listed",
            blocks=(np.arange(n) >= 9).astype(int)[None],
            held_out=np.array([[0]]),
            train=np.r_[20:n, 20:40],
        ),
    ]


@pytest.mark.parametrize(
    "model",
    [
        tight(C=0.1),
        tight(C=np.inf, solver="newton-cholesky"),
        tight(fit_intercept=False, solver="newton-cg"),
        tight(C=0.1, class_weight={1: 3}),
        tight(C=0.1, class_weight="balanced"),
        tight(C=0.1, solver="liblinear", intercept_scaling=0.5, class_weight="balanced"),
        scaled(tight(C=0.1)),
        scaled(tight(C=0.1, fit_intercept=False)),
        scaled(tight(C=0.1, fit_intercept=False), with_mean=False),
        scaled(tight(C=0.1, solver="liblinear"), with_std=False),
        make_pipeline(tight(C=0.1)),
    ],
    ids=name,
)
@pytest.mark.parametrize("weighted", [False, True])
def test_every_response_is_that_of_the_same_objective(model, weighted):
    X, y = classification(120, 3, classes=3)
    X, y = X * [1, 3, 0.2] + 1, (y == 2).astype(int)
    steps = [f"{step}__" for step, _ in model.steps] if hasattr(model, "steps") else [""]
    rng = np.random.default_rng(1)
    params = {f"{step}sample_weight": rng.integers(4, size=120) for step in steps if weighted}
    families = mixed_families(120)
    route, found = solved(model, X, y, families, RESPONSES, params)
    assert route == "newton"
    for ours, splits in zip(found, families, strict=True):
        theirs = real_responses(model, X, y, splits, params)
        assert list(ours) == RESPONSES
        np.testing.assert_array_equal(ours["predict"], theirs["predict"])
        np.testing.assert_allclose(ours["predict_proba"], theirs["predict_proba"], atol=1e-4)
        for response in ("score", "decision_function"):
            np.testing.assert_allclose(ours[response], theirs["decision_function"], atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"widening": "halves"},
        {"cv": 4, "widening": "measured"},
        {"cv": 2, "widening": NestedCV(3, 2)},
        {"cv": 2, "widening": ConservativeZ(2, 2)},
        {"cv": RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)},
        {"cv": TimeSeriesSplit(2)},
        {"cv": LeaveOneOut()},
    ],
    ids=repr,
)
def test_any_splits_give_the_intervals_of_real_fits(options):
    X, y = classification(60, 3)
    fast, real = (fitted(tight(), X, y, form, **options) for form in ("approximate", False))
    assert fast.route == "newton"
    assert figures(fast) == pytest.approx(figures(real), abs=1e-4)


def test_the_route_is_taken_only_when_asked_for():
    data = classification()
    routes = [fitted(LogisticRegression(), *data, form).route for form in ("approximate", True)]
    assert routes == ["newton", "loop"]


def test_a_real_table_with_collinear_columns():
    assert (
        route_if_close(scaled(LogisticRegression()), *load_breast_cancer(return_X_y=True))
        == "newton"
    )


def test_rare_constant_and_redundant_dummies():
    X, y = classification(300)
    dummies = np.c_[np.eye(3)[np.arange(300) % 3], np.arange(300) == 7, np.full(300, 0.1)]
    for model in (tight(), scaled(tight())):
        fast, real = (fitted(model, np.c_[X, dummies], y, form) for form in ("approximate", False))
        assert fast.route == "newton"
        assert fast.risk == pytest.approx(real.risk, abs=1e-6)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.tolist(),
        lambda X: X.astype(np.float32),
        lambda X: np.asfortranarray(X, dtype=int),
        lambda X: pd.DataFrame(X, index=np.arange(120)[::-1]).astype({0: "Int64", 1: int}),
        lambda X: pytest.importorskip("polars").DataFrame(X),
    ],
    ids=["list", "float32", "integers", "pandas", "polars"],
)
def test_data_as_people_have_it(convert):
    X, y = classification()
    X, model = np.round(3 * X), LogisticRegression(class_weight={"no": 2})
    clean = fitted(LogisticRegression(class_weight={1: 2}), X, 1 - y)
    given = fitted(model, convert(X), np.array(["no", "a yes"])[y])
    assert clean.route == given.route == "newton"
    assert given.risk == pytest.approx(clean.risk, abs=1e-5)


# Ways to state the penalty in some release, and whether it is then of the kind L2, or none.
PENALTIES = [
    ({}, True),
    ({"C": 0.02}, True),
    ({"C": np.inf}, True),
    ({"C": 0.02, "l1_ratio": 0}, True),
    ({"C": 0.02, "solver": "liblinear"}, True),
    ({"alpha": 50}, True),
    ({"alpha": 0}, True),
    ({"alpha": 0, "l1_ratio": 0.5}, True),
    ({"alpha": 1.0, "C": 0.02}, True),
    ({"alpha": 50, "solver": "newton-cholesky"}, True),
    ({"alpha": 50, "solver": "liblinear"}, True),
    ({"alpha": 50, "solver": "liblinear", "intercept_scaling": 5, "dual": False}, True),
    ({"alpha": 5, "l1_ratio": 0.5}, False),
    ({"alpha": 5, "l1_ratio": 1}, False),
    ({"alpha": 5, "l1_ratio": 1, "solver": "liblinear"}, False),
    ({"penalty": "l2", "C": 0.02}, True),
    ({"penalty": "l2", "C": 0.02, "l1_ratio": 1, "solver": "liblinear"}, True),
    ({"penalty": None, "C": 0.02}, True),
    ({"penalty": "l1", "C": 0.2, "solver": "liblinear"}, False),
    ({"penalty": "elasticnet", "C": 0.2, "l1_ratio": 0.5, "solver": "saga"}, False),
]
PARAMETERS = inspect.signature(LogisticRegression).parameters.keys()


@pytest.mark.filterwarnings("ignore:.*l1_ratio")
@pytest.mark.parametrize(
    ("penalty", "is_l2"), [each for each in PENALTIES if each[0].keys() <= PARAMETERS], ids=str
)
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
def test_every_way_to_state_the_penalty(penalty, is_l2, class_weight, weighted):
    X, y = classification()
    weights = np.random.default_rng(0).exponential(3, len(y)) if weighted else None
    model = scaled(tight(class_weight=class_weight, random_state=0, **penalty))
    fast, real = (fitted(model, X, y, form, weights, cv=3) for form in ("approximate", False))
    assert (fast.route == "newton") == is_l2
    assert figures(fast) == pytest.approx(figures(real), abs=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        counting_logistic(),
        LogisticRegression(solver="saga"),
        LogisticRegression(solver="liblinear", dual=True),
        LogisticRegression(
            solver="liblinear", **{"penalty": "l1"} if SPELLS_PENALTY else {"l1_ratio": 1}
        ),
        LogisticRegression(max_iter=3),
        LogisticRegression(tol=0.05),
        make_pipeline(MinMaxScaler(), LogisticRegression()),
    ],
    ids=name,
)
def test_other_models_decline(model):
    assert fitted(model, *classification()).route == "loop"


def first_row(value):
    return value * (np.arange(120) == 0)


def separable_without_the_first_row(X, y):
    X[0, 0] = 2
    return X, (X[:, 0] > 0) ^ first_row(True)


TRAPS = {
    "unscaled columns": lambda X, y: ((X + 5) * np.logspace(-2, 5, 20), y),
    "a column too small for the solver to notice": lambda X, y: (X[:, :2] * [1, 1e-6], y),
    "separable": lambda X, y: (X[:, :2], X[:, 0] > 0),
    "separable in one split": lambda X, y: separable_without_the_first_row(X[:, :2], y),
    "a dummy of one class": lambda X, y: (np.c_[X[:, :2], y * (X[:, 2] > 1)], y),
    "three classes": lambda X, y: (X, np.arange(120) % 3),
    "sparse": lambda X, y: (sparse.csr_array(X[:, :2]), y),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_traps_decline(trap):
    X, y = TRAPS[trap](*classification(120, 20))
    assert fitted(LogisticRegression(C=np.inf), X, y, cv=3).route == "loop"


@pytest.mark.parametrize(
    ("solver", "n_rows", "scales", "offsets"),
    [
        ("lbfgs", 2000, 1e-6, 1e-6),
        ("lbfgs", 2000, 1e-3, 1e-3),
        ("liblinear", 2000, 1e-6, 1e-6),
        ("liblinear", 300, [10, 0.03, 1], [2000, 0, 0]),
    ],
)
def test_scores_whose_order_lies_within_the_tolerance_decline(solver, n_rows, scales, offsets):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((n_rows, 3))
    y = 0.15 * X[:, 1] + rng.logistic(size=n_rows) > 1.5
    model, options = LogisticRegression(solver=solver), {"scoring": "roc_auc", "cv": 5}
    assert cross_val_interval(model, X, y, **options).route == "newton"
    assert cross_val_interval(model, X * scales + offsets, y, **options).route == "loop"


def test_unscaled_columns_that_exhaust_max_iter_decline():
    X, y = load_breast_cancer(return_X_y=True)
    assert LogisticRegression().fit(X, y).n_iter_ == 100
    assert fitted(LogisticRegression(), X, y, cv=2).route == "loop"


@pytest.mark.parametrize("tol", [1e-4, 1e-10])
def test_separation_declines_however_small_the_gradient(tol):
    X, y = separable_without_the_first_row(*classification(120, 2))
    model = LogisticRegression(C=np.inf, solver="newton-cg", tol=tol)
    assert fitted(model, X, y, cv=3).route == "loop"


def test_single_precision_declines_where_its_probabilities_saturate():
    X, y = classification()
    X[0] *= 100
    routes = [
        route_if_close(scaled(LogisticRegression(solver="newton-cg")), X.astype(kind), y)
        for kind in "df"
    ]
    assert routes == ["newton", "loop"]
    route_if_close(scaled(LogisticRegression()), X.astype(np.float32), y)


def test_a_training_set_with_one_class_fails_as_real_fits_do():
    X, _ = classification()
    with pytest.raises(ValueError, match="class"):
        fitted(LogisticRegression(), X, first_row(1), cv=KFold(3))


def test_many_features_decline_because_fits_are_quicker():
    assert fitted(LogisticRegression(C=0.01), *classification(100, 400), cv=2).route == "loop"


def test_the_refit_catches_a_model_that_has_changed(monkeypatch):
    original = LogisticRegression.decision_function
    monkeypatch.setattr(LogisticRegression, "decision_function", lambda m, X: original(m, X) + 0.1)
    assert fitted(LogisticRegression(), *classification()).route == "loop"


@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier()], ids=name)
def test_a_response_does_not_depend_on_the_others(model):
    X, y = classification()
    names = [each for each in RESPONSES if each == "score" or hasattr(model, each)]
    families = [partition(np.arange(120) % 3, 3)]
    (together,) = solved(model, X, y, families, names)[1]
    for response in names:
        (alone,) = solved(model, X, y, families, [response])[1]
        assert list(alone) == [response]
        np.testing.assert_array_equal(alone[response], together[response])


def test_small_batches_give_the_same(monkeypatch):
    model, (X, y) = scaled(LogisticRegression(class_weight="balanced")), classification()
    whole = solved(model, X, y, mixed_families(120), ["score"])[1]
    monkeypatch.setattr(sums, "BATCH_VALUES", 80)
    for ours, theirs in zip(
        solved(model, X, y, mixed_families(120), ["score"])[1], whole, strict=True
    ):
        np.testing.assert_allclose(ours["score"], theirs["score"], atol=1e-9)


def test_leave_one_out_on_many_rows_needs_no_further_pass_and_does_not_leak(monkeypatch):
    X, y = classification(20_000, 3)
    monkeypatch.setattr(logistic.Newton, "_gradient", None)
    model = LogisticRegression(solver="newton-cholesky")
    (found,) = solved(model, X, y, [partition(np.arange(20_000), 20_000)], ["score"])[1]
    exact = clone(model).set_params(tol=1e-12)
    seen = exact.fit(X, y).decision_function(X)
    for row in np.argsort(np.abs(y - expit(seen)))[-3:]:
        unseen = exact.fit(np.delete(X, row, 0), np.delete(y, row)).decision_function(X[[row]])[0]
        assert abs(found["score"][row] - unseen) < 0.01 * abs(seen[row] - unseen)


def restated(refit, problem):
    return logistic._restate(Encoding(read_steps(refit, is_fitted=True), problem), problem)


def test_the_first_step_and_the_error_per_tol_follow_their_formulas():
    X, y = classification(60, 3)
    refit, splits = LogisticRegression(C=0.5).fit(X, y), partition(np.arange(60) % 2, 1)
    steps = restated(refit, problem_of(refit, X, y, [splits], ["score"]))
    (batch,) = sums.batches([splits], 1)
    objectives = steps._objectives(*steps._moments.training(batch), batch)
    theta, _, inverse = steps.first_step(objectives)

    Z, p = np.c_[np.ones(60), X], refit.predict_proba(X)[:, 1]
    start, penalty = np.r_[refit.intercept_, refit.coef_[0]], np.diag([0, 2, 2, 2])
    weighted = Z.T * p * (1 - p)
    hessian = weighted[:, 1::2] @ Z[1::2] + penalty
    gradient = (p - y)[1::2] @ Z[1::2] + penalty @ start
    np.testing.assert_allclose(theta[0], start - np.linalg.solve(hessian, gradient))
    # Over all 16 mean gradients of 1s and -1s: the moves' mean square, weighted by curvature.
    signs = 1 - 2 * (np.arange(16)[:, None] >> np.arange(4) & 1)
    moves = Z @ np.linalg.solve(hessian / 30, signs.T)
    expected = np.sqrt(np.mean((p * (1 - p))[:, None] * moves**2))
    assert steps.error_per_tol(objectives, inverse) == pytest.approx([expected])


def test_the_stopping_error_follows_its_formula():
    X, y = classification(60, 3)
    refit = LogisticRegression(solver="newton-cholesky", tol=1e-3, class_weight={1: 3}).fit(X, y)
    problem = problem_of(refit, X, y, [partition(np.arange(60) // 30, 2)], ["score"])
    decisions, error_per_tol = np.linspace(-2, 2, 60), np.array([1.0, 7.0])
    gap, score_gap = logistic._stopping_error(
        restated(refit, problem), refit, problem, [decisions], error_per_tol
    )

    Z, p, weights = np.c_[np.ones(60), X], refit.predict_proba(X)[:, 1], 1 + 2 * y
    hessian = (Z.T * weights * p * (1 - p) @ Z + np.diag([0, 1, 1, 1])) / weights.sum()
    shared = 1e-3 * np.linalg.norm(np.linalg.solve(hessian, (expit(decisions) - y) @ Z / 60))
    spread, miss = np.log(expit(np.where(y, decisions, -decisions))).std(), 1e-3 * 5
    assert gap == pytest.approx(2 * miss / spread + (miss**2 / 2 + shared) / spread * 60**0.5)
    variance = np.cov(refit.decision_function(X), aweights=weights * p * (1 - p), ddof=0)
    variance *= np.average(p * (1 - p), weights=weights)  # as the `error_per_tol` is weighted
    assert score_gap == pytest.approx(miss / np.sqrt(variance), rel=0.01)


def test_the_update_is_that_of_bfgs():
    step, change, inverse = np.array([1.0, 2]), np.array([3.0, 1]), np.array([[2.0, 1], [1, 3]])
    left = np.eye(2) - np.outer(step, change) / 5
    expected = left @ inverse @ left.T + np.outer(step, step) / 5
    logistic._update(inverse[None], step[None], change[None])
    np.testing.assert_allclose(inverse, expected)


@pytest.mark.parametrize(("tol", "route"), [(1e-4, "newton"), (1e-3, "loop")])
def test_class_weights_leave_less_room_for_a_loose_tolerance(tol, route):
    X, y = classification(5000, 2, classes=5)
    plain = LogisticRegression(tol=tol, solver="newton-cholesky")
    assert route_if_close(plain, X, y == 4, cv=3) == "newton"
    assert route_if_close(plain.set_params(class_weight="balanced"), X, y == 4, cv=3) == route


@given(
    n=st.sampled_from([30, 80, 400]),
    p=st.integers(1, 12),
    signal=st.sampled_from([0, 1, 4]),
    spread=st.sampled_from([0, 1, 3]),
    offset=st.sampled_from([0, 1, 100]),
    C=st.sampled_from([1, 1e-3, 100, np.inf]),
    solver=st.sampled_from(["lbfgs", "newton-cg", "newton-cholesky", "liblinear", "saga"]),
    tol=st.sampled_from([1e-4, 1e-3, 1e-6, 1e-2]),
    intercept=st.booleans(),
    class_weight=st.sampled_from([None, "balanced", {0: 3}]),
    is_scaled=st.booleans(),
    cv=st.sampled_from([2, 5, ShuffleSplit(2, train_size=0.7, test_size=0.2, random_state=0)]),
    seed=st.integers(0, 1000),
)
def test_any_shape_scale_penalty_solver_weights_and_splits(
    n, p, signal, spread, offset, C, solver, tol, intercept, class_weight, is_scaled, cv, seed
):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(3, (n, p))
    y = signal * X[:, 0] + rng.logistic(size=n) > 0.5
    y[:12] = np.arange(12) % 2
    X = (X + offset) * 10 ** rng.uniform(-spread, spread, p)
    model = LogisticRegression(
        C=min(C, 1e4) if solver == "liblinear" else C,
        solver=solver,
        tol=tol,
        fit_intercept=intercept,
        class_weight=class_weight,
    )
    weights = rng.exponential(size=n) if seed % 2 else None
    event(route_if_close(scaled(model) if is_scaled else model, X, y, cv=cv, sample_weight=weights))


def test_the_solver_frees_its_arrays_without_a_garbage_collection():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 3))
    y = X[:, 0] > rng.standard_normal(2000)
    gc.collect()
    gc.disable()
    try:
        result = cross_val_interval(LogisticRegression(), X, y)
        left = [each for each in gc.get_objects() if type(each) is logistic.Newton]
    finally:
        gc.enable()
    assert result.context.route == "newton"
    assert not left
