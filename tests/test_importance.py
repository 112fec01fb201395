"""cross_val_importance: its figures, the shuffles behind them, and what it says."""

import copy
import json
import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import LeaveOneOut, RepeatedKFold, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVR

from sklearn_cvrisk import cross_val_importance, cross_val_interval
from sklearn_cvrisk._estimation.shuffled_losses import shown_useful
from sklearn_cvrisk.plots._forests import ImportanceDisplay
from tests.data import NeverFittedClassifier

MSE = "neg_mean_squared_error"
METHODS = ["permutation", "refit"]


def table(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 3))
    return X, X[:, 0] + 0.5 * X[:, 1] + 0.5 * rng.standard_normal(n_rows)


class FirstColumn(RegressorMixin, BaseEstimator):
    """Learns nothing, so the importance is a plain U-statistic."""

    def fit(self, X, y, sample_weight=None):
        return self

    def predict(self, X):
        return X[:, 0]


def spying(**options):
    """Return each model's training table and the tables that it was asked about."""
    seen = []

    class Spy(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.asked_ = []
            seen.append((X, self.asked_))
            return self

        def predict(self, X):
            self.asked_.append(X)
            return np.zeros(X.shape[0])

    y = np.random.default_rng(0).standard_normal(options["X"].shape[0])
    cross_val_importance(Spy(), y=y, **{"scoring": MSE, "n_repeats": 2, "cv": 4} | options)
    return seen


def numbered(n_rows):
    return np.repeat(np.arange(float(n_rows))[:, None], 3, axis=1)


def figures(importance):
    return np.array([(each.value, *each.widened_interval) for each in importance.values()])


@pytest.fixture(scope="module")
def found():
    X, y = table()
    frame = pd.DataFrame({"noise": X[:, 2], "<b>$x$": X[:, 0], "weak": X[:, 1]})
    return cross_val_importance(LinearRegression(), frame, y, cv=4)


@pytest.mark.parametrize("kind", ["rows", "own fold", "weights", "groups", "repeats", "resampled"])
def test_the_figure_and_its_error_are_those_of_the_u_statistic(kind):
    n_rows, cv = 400, {"own fold": 4, "repeats": RepeatedKFold(n_repeats=2, random_state=0)}
    X, y = table(n_rows)
    weights, groups, options = np.ones(n_rows), np.arange(n_rows), {"scoring": MSE}
    if kind == "weights":
        options["sample_weight"] = weights = np.exp(0.5 * X[:, 0])
    if kind == "groups":
        options["groups"] = groups = groups // 4
        X, y = X[groups], y[groups]
    if kind == "resampled":
        options["scoring"] = make_scorer(lambda a, b: -((a - b) ** 2).mean())
    [estimate] = cross_val_importance(
        FirstColumn(), X, y, features=[0], n_repeats=30, cv=cv.get(kind, 10), widening=1, **options
    ).values()

    # rise[i, j]: row i takes row j's value.
    rise = (y[:, None] - X[:, 0]) ** 2 - ((y - X[:, 0]) ** 2)[:, None]
    rise = np.ma.masked_where(groups[:, None] == groups, rise)
    shares = weights / weights.sum()
    mean = shares @ rise.mean(axis=1)
    influence = shares * (rise.mean(axis=1) - mean)
    influence += (np.ma.average(rise, axis=0, weights=weights) - mean) / n_rows
    error = np.linalg.norm(np.bincount(groups, influence))
    assert estimate.value == pytest.approx(mean, abs=0.4 * error)
    assert estimate.standard_error == pytest.approx(error, rel=0.2 if kind == "resampled" else 0.08)


@pytest.mark.parametrize("scoring", ["roc_auc", "accuracy", "neg_log_loss"])
def test_agrees_with_scikit_learn_on_the_same_fold_models(scoring):
    X, y = table(900)
    y = np.where(y > 0, "yes", "no")
    found = cross_val_importance(
        LogisticRegression(),
        X,
        y,
        features=[0],
        scoring=scoring,
        cv=3,
        n_repeats=10,
        return_estimator=True,
        return_indices=True,
    )
    folds = found.result.folds
    theirs = np.ravel(
        [
            permutation_importance(
                model, X[test], y[test], scoring=scoring, n_repeats=7, random_state=0
            ).importances[0]
            for model, test in zip(folds["estimator"], folds["indices"]["test"], strict=True)
        ]
    )
    noise = theirs.std() * np.sqrt(1 / 21 + 1 / 30)
    assert found[0].value == pytest.approx(theirs.mean(), abs=3 * noise)
    assert found.important == [0]


def test_refitting_lets_a_twin_stand_in_and_sets_may_overlap():
    X, y = table(1000)
    X[:, 2] = X[:, 0] + 0.05 * X[:, 2]
    features = {"one": 0, "both": [0, 2]}
    options = {"features": features, "scoring": MSE, "cv": 3, "n_repeats": 1}
    found = cross_val_importance(LinearRegression(), X, y, method="refit", **options)
    assert found["one"].value == pytest.approx(0, abs=0.01)
    assert 1 in found["both"].widened_interval  # the variance of the first column's term
    assert found.related == [[0, 2]]
    assert "stand in for another" in found.summary()


def test_the_models_own_result_is_that_of_cross_val_interval(found):
    X, y = table()
    alone = cross_val_interval(LinearRegression(), X[:, [2, 0, 1]], y, cv=4)
    assert tuple(found.result.interval) == pytest.approx(tuple(alone.interval))
    assert found.result.folds.keys() == alone.folds.keys()


def test_permutation_takes_no_extra_fit_and_gives_folds_and_halves_the_same_donors():
    seen = spying(X=numbered(40), features={"pair": [1, 2]})
    assert len(seen) == 4 + 2
    for shuffle in (1, 2):
        folds, halves = (
            np.concatenate([asked[shuffle] for _, asked in part]) for part in (seen[:4], seen[4:])
        )
        assert sorted(folds.tolist()) == sorted(halves.tolist())
        assert sorted(folds[:, 1]) == list(range(40))
        assert (folds[:, 1] == folds[:, 2]).all() and (folds[:, 0] != folds[:, 1]).all()


@pytest.mark.parametrize("name", ["groups", "time"])
@pytest.mark.parametrize("scoring", [MSE, "neg_median_absolute_error"])
def test_donors_are_tested_rows_of_another_group_or_moment(name, scoring):
    labels = np.r_[np.arange(30) // 3, np.full(30, 10), np.arange(30) // 3 + 11]
    seen = spying(X=numbered(90), features=[1], scoring=scoring, widening=1.5, **{name: labels})
    rows, donors, _ = np.concatenate([asked[1] for _, asked in seen]).astype(int).T
    assert (labels[rows] != labels[donors]).all()
    assert set(donors) <= set(rows)


def test_copies_stay_together_and_give_nothing_to_each_other():
    X = np.repeat(np.random.default_rng(0).standard_normal((60, 3)), 2, axis=0)
    y = X.sum(axis=1)
    options = {"features": [0], "cv": 4, "n_repeats": 2}
    for method in METHODS:
        inferred, declared = (
            cross_val_importance(KNeighborsRegressor(1), X, y, method=method, **options, **more)
            for more in ({}, {"groups": np.arange(120) // 2})
        )
        assert inferred.result.n_groups == 60
        np.testing.assert_allclose(figures(inferred), figures(declared))


def test_rows_of_no_weight_give_nothing():
    X, y = table(100)
    weights = np.arange(100) % 5 > 0
    options = {"features": [0], "sample_weight": weights, "groups": np.arange(100), "cv": 4}
    plain = cross_val_importance(FirstColumn(), X, y, **options)
    X[~weights] = 1e6
    assert figures(cross_val_importance(FirstColumn(), X, y, **options)) == pytest.approx(
        figures(plain)
    )


def test_large_folds_take_no_values_that_their_model_has_seen():
    for trained, asked in spying(X=numbered(200), features=[1])[:4]:
        assert not set(trained[:, 1]) & set(np.concatenate(asked)[:, 1])


@pytest.mark.parametrize("options", [{}, {"time": np.arange(40)}, {"groups": np.arange(40) // 4}])
def test_refits_pass_no_value_between_training_and_test_rows(options):
    seen = spying(X=numbered(40), features=[1], method="refit", **options)
    refits = seen[len(seen) // 3 :]
    assert refits
    for trained, [tested] in refits:
        for part in (trained, tested):
            assert sorted(part[:, 1]) == sorted(part[:, 0])
            assert (part[:, 1] != part[:, 0]).all() and (part[:, 2] == part[:, 0]).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("cv", [LeaveOneOut(), ShuffleSplit(3, test_size=0.3, random_state=0)])
def test_other_splitters(method, cv):
    X, y = table(40)
    options = {"features": [0], "scoring": MSE, "n_repeats": 2}
    found = cross_val_importance(LinearRegression(), X, y, method=method, cv=cv, **options)
    # A refit loses the variance of the column's term, and a shuffle adds as much again.
    truth = {"refit": 1, "permutation": 2}[method] * X[:, 0].var()
    assert truth in found[0].widened_interval and found[0].value > truth / 2


@pytest.mark.parametrize("method", METHODS)
def test_every_container_gives_the_same_figures_and_is_left_alone(method):
    X, y = table(60)
    X[np.abs(X) < 0.5] = 0
    options = {"features": {"a": [0, 2]}, "method": method, "cv": 3, "n_repeats": 1}
    expected = figures(cross_val_importance(LinearRegression(), X, y, **options))
    kept, frame = X.copy(), pd.DataFrame(X, index=np.zeros(60), columns=list("abc"))
    for form in (frame, pl.DataFrame(X), sparse.csc_array(X), sparse.coo_matrix(X), X.tolist()):
        found = cross_val_importance(LinearRegression(), form, y, **options)
        np.testing.assert_allclose(figures(found), expected, rtol=1e-4)
    assert (kept == X).all() and (frame.to_numpy() == kept).all()


@pytest.mark.parametrize("method", METHODS)
def test_dtypes_reach_the_model_intact(method):
    numbers = np.arange(24)
    frame = pd.DataFrame(
        {
            "kind": pd.Categorical(numbers % 3, categories=[2, 1, 0, 9], ordered=True),
            "count": pd.array([None, *numbers[1:]], dtype="Int16"),
            "text": pd.Series(map(str, numbers), dtype=object),
            "day": pd.date_range("2020-01-01", periods=24, tz="UTC"),
            "small": numbers.astype(np.float32),
        }
    ).set_axis(numbers[::-1] // 2)
    polars = pl.DataFrame(
        {"kind": pl.Series(list("ab") * 12, dtype=pl.Enum(["b", "a"])), "n": [None, *range(23)]}
    )
    stored_zeros = sparse.csr_matrix(numbered(24) + 1, dtype=np.float32)
    stored_zeros.data[::2] = 0
    options = {"method": method, "groups": numbers, "n_repeats": 1}
    for X in (frame, polars, stored_zeros):
        features = {"all": range(X.shape[1]), "first": [0]}
        for trained, asked in spying(X=X, features=features, **options):
            for part in (trained, *asked):
                assert type(part) is type(X)
                if sparse.issparse(X):
                    assert part.dtype == X.dtype and part.nnz == 3 * part.shape[0]
                else:
                    assert list(part.dtypes) == list(X.dtypes)
                    assert list(part.columns) == list(X.columns)


def test_a_pipeline_on_mixed_types():
    X, y = table()
    frame = pd.DataFrame({"sign": np.where(X[:, 0] > 0, "up", "down"), "noise": X[:, 2]})
    encode = make_column_transformer((OneHotEncoder(), ["sign"]), remainder="passthrough")
    model = make_pipeline(encode, LinearRegression())
    assert cross_val_importance(model, frame, y, cv=3, n_repeats=2).important == ["sign"]


def test_a_column_that_the_model_ignores():
    found = cross_val_importance(FirstColumn(), *table(), features=[2])
    assert (found[2].value, *found[2].widened_interval) == (0, 0, 0)
    assert found.important == [] and found.p_values[2] >= 0.5
    assert "don't show that the model relies on column 2" in found.summary()


def test_only_a_model_that_more_rows_make_worse_leaves_the_interval_open():
    class Slope(FirstColumn):
        def __init__(self, of_halves, of_folds):
            self.of_halves, self.of_folds = of_halves, of_folds

        def fit(self, X, y):
            self.slope_ = self.of_halves if len(X) <= 100 else self.of_folds
            return self

        def predict(self, X):
            return self.slope_ * X[:, 0]

    for model, is_open in (Slope(0, 1), False), (Slope(1, 4), True):
        found = cross_val_importance(model, *table(), features=[0], scoring=MSE, cv=4)
        assert found[0].widening.is_open == is_open
        assert (found.important == []) == is_open == ("left open" in found.summary())


def test_half_models_that_fail_on_shuffled_rows_leave_a_fixed_factor():
    class Fussy(FirstColumn):
        def fit(self, X, y):
            if len(X) <= 20 and (X[:, 0] != X[:, 1]).any():
                raise ValueError("too few")
            return self

    options = {"features": [0], "method": "refit", "groups": np.arange(40)}
    found = cross_val_importance(Fussy(), numbered(40), np.arange(40) + table(40)[1], **options)
    assert found[0].widening.factor == 1.5 and "(ValueError)" in found[0].widening.note


@pytest.mark.parametrize("method", METHODS)
def test_figures_depend_on_no_worker_bar_or_other_feature(method, capsys):
    X, y = table(60)
    scoring = make_scorer(lambda a, b: -np.abs(a - b).mean())
    options = {"method": method, "scoring": scoring, "cv": 3, "n_repeats": 1}
    alone = cross_val_importance(LinearRegression(), X, y, features=[1], **options)
    found = cross_val_importance(LinearRegression(), X, y, n_jobs=2, verbose=1, **options)
    np.testing.assert_allclose(figures(found)[[1]], figures(alone))
    assert "3/3" in capsys.readouterr().err


def test_holms_correction():
    # From the smallest p-value up, the limits are 0.05 over 4, 3 and 2; the first miss ends it.
    assert shown_useful({"a": 0.016, "b": 0.3, "c": 0.012, "d": 0.024}, 0.95) == ["a", "c", "d"]
    assert shown_useful({"a": 0.017, "b": 0.3, "c": 0.012, "d": 0.024}, 0.95) == ["c"]
    assert shown_useful({"a": 0.013, "b": 0.014, "c": 0.015, "d": 0.016}, 0.95) == []
    assert shown_useful({"a": 0.04}, 0.95) == []  # its interval includes 0


def test_the_paragraph_for_a_paper_does_not_call_the_p_values_corrected():
    X, y = table(60)
    alone = cross_val_importance(LinearRegression(), X, y, features=[1], cv=4)
    among_others = cross_val_importance(LinearRegression(), X, y, cv=4)
    assert among_others.p_values[1] == pytest.approx(alone.p_values[1], abs=0)
    assert "p-values are one-sided and uncorrected" in among_others.methods()


def test_p_values_are_one_sided_and_agree_with_the_interval():
    X, y = table(60)
    options = {"features": [1], "cv": 4}
    p = cross_val_importance(LinearRegression(), X, y, **options).p_values[1]
    found = cross_val_importance(LinearRegression(), X, y, confidence_level=1 - 2 * p, **options)
    assert found[1].widened_interval.low == pytest.approx(0, abs=1e-6)


def test_the_mapping_keeps_its_order_and_the_table_is_sorted(found):
    assert list(found) == list(found.p_values) == ["noise", "<b>$x$", "weak"]
    assert found.important == ["<b>$x$", "weak"]
    frame = found.to_frame()
    assert list(frame.index) == ["<b>$x$", "weak", "noise"]
    assert frame.loc["weak", "low"] == found["weak"].widened_interval.low
    assert set(frame["name"]) == {"r2"} and frame["important"].tolist() == [True, True, False]


def test_words_page_and_plot(found):
    summary, page = found.summary(), found.to_html()
    assert summary.startswith("The model relies on <b>$x$ and weak.")
    assert "not a cause" in summary and "not a cause" in page and "related" not in summary
    assert "<b>$x$" not in page and "&lt;b&gt;$x$" in page
    ax = ImportanceDisplay.from_result(found, max_features=2, color="red").ax_
    assert [label.get_text() for label in ax.get_yticklabels()] == ["<b>$x$", "weak"]
    assert list(ax.lines[-1].get_xdata()) == [found["<b>$x$"].value, found["weak"].value]
    assert "fall in R²" in ax.get_xlabel()
    ImportanceDisplay.from_result(found, ax=ax, name="again")
    assert ax.get_yticklabels()[2].get_text() == "again: <b>$x$"


def test_related_columns_are_named_as_the_set_to_pass():
    X, y = table()
    frame = pd.DataFrame({"cm": X[:, 0], "age": X[:, 1], "inches": X[:, 0] + 0.2 * X[:, 2]})
    options = {"cv": 3, "n_repeats": 1}
    summary = " ".join(
        cross_val_importance(LinearRegression(), frame, y, **options).summary(details=True).split()
    )
    assert "rows that don't exist" in summary and "{'set 1': ['cm', 'inches']}" in summary
    features = {"height": ["cm", "inches"], "age": "age"}
    assert not cross_val_importance(
        LinearRegression(), frame, y, features=features, **options
    ).related


def test_it_is_stored_without_rows_or_models(found):
    stored = pickle.dumps(found)
    assert b"LinearRegression\x94\x93" not in stored and table()[0][0, 0].tobytes() not in stored
    for again in (pickle.loads(stored), copy.deepcopy(found)):
        assert again.summary() == found.summary()
    data = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert data["estimates"]["weak"]["value"] == found["weak"].value
    assert found.to_dict(flat=True)["p_values.weak"] == found.p_values["weak"]


class NeverFitted(FirstColumn):
    def fit(self, X, y):
        raise AssertionError("The request should have been refused.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": ["some text"] * 20}, "X has no columns"),
        ({"X": np.arange(20.0)}, "X has no columns"),
        ({"X": np.empty((20, 0))}, "X has no columns"),
        ({"features": ["agee"]}, "unknown column 'agee'. Did you mean 'age'"),
        ({"features": {"a": [7]}}, "unknown column 7"),
        ({"X": pd.DataFrame(np.eye(20)[:, :2], columns=[5, 6]), "features": [0]}, "unknown column"),
        ({"X": pd.DataFrame(np.eye(20)[:, :2], columns=["a", "a"])}, "2 columns named 'a'"),
        ({"features": []}, "empty"),
        ({"features": {"a": []}}, "empty"),
        ({"features": ["age", 0]}, "twice"),
        ({"features": [True, False]}, "a label or a position"),
        ({"features": [["age", "size"]]}, "or a dict"),
        ({"method": "drop"}, "permutation, refit"),
        ({"n_repeats": 0}, "at least 1"),
        ({"n_repeats": 10**9}, "at most 1,000"),
        ({"X": sparse.eye(20, 5000)}, "limit is 1,000"),
        ({"X": np.eye(20), "method": "refit", "n_repeats": 1000}, "limit is 100,000"),
        ({"X": np.eye(20), "method": "refit", "n_repeats": 300, "cv": LeaveOneOut()}, "100,000"),
        ({"estimator": SVR(kernel="precomputed"), "X": np.eye(20)}, "precomputed kernel"),
    ],
)
def test_refusals_come_before_any_fit(options, message):
    X, y = table(20)
    frame = pd.DataFrame(X, columns=["age", "size", "town"])
    with pytest.raises((ValueError, TypeError), match=message):
        cross_val_importance(**{"estimator": NeverFitted(), "X": frame, "y": y} | options)


def with_identifier(kind):
    X, y = table(100)
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["id"]),
        remainder="passthrough",
    )
    frame = pd.DataFrame({"x": X[:, 0], "id": np.random.default_rng(0).permutation(100)})
    return make_pipeline(encoder, Ridge(0.1)), frame.astype({"id": kind}), y


@pytest.mark.parametrize(
    ("kind", "options"), [(str, {}), (int, {}), (str, {"time": np.arange(100)})]
)
def test_an_identifier_is_of_no_use_on_new_rows(kind, options):
    found = cross_val_importance(
        *with_identifier(kind), features=["id"], cv=4, n_repeats=1, **options
    )
    assert found["id"].value == pytest.approx(0, abs=1e-12)
    assert found.important == []


def test_an_identifier_that_would_come_from_training_rows_is_refused():
    cv = ShuffleSplit(3, test_size=0.5, random_state=0)
    with pytest.raises(ValueError, match="'id' has text that few rows share"):
        cross_val_importance(*with_identifier(str), cv=cv)


@pytest.mark.parametrize(
    "options",
    [
        {"cv": RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), "scoring": "accuracy"},
        {"cv": 3, "scoring": "recall_macro"},
    ],
    ids=["repeats", "a resampled scorer"],
)
def test_the_refusal_of_text_comes_first_and_its_remedies_work(options):
    model, X, y = with_identifier(str)
    model, y = make_pipeline(model[0], RidgeClassifier()), y > np.median(y)
    with pytest.raises(ValueError, match="'id' has text"):
        cross_val_importance(NeverFittedClassifier(), X, y, **options)
    for remedy in (
        {"method": "refit"},
        {"cv": 3, "scoring": "balanced_accuracy"},
        {"features": ["x"]},
    ):
        found = cross_val_importance(model, X, y, n_repeats=1, **options | remedy)
        assert found["x"].value > 0


def test_a_measure_that_a_shuffle_leaves_undefined_names_the_feature():
    X = pd.DataFrame(np.random.default_rng(0).standard_normal((200, 2)), columns=["dose", "age"])
    call = partial(cross_val_importance, RidgeClassifier(), X, X["dose"] > 1, method="refit", cv=3)
    with pytest.raises(ValueError, match=r"'dose' shuffled, the precision has no value.*f1"):
        call(scoring="precision")
    assert call(scoring="f1").important == ["dose"]
    assert list(call(scoring="precision", features=["age"])) == ["age"]
