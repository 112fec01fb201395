"""Data as people really have it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import hamming_loss, log_loss, mean_squared_error
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC
from sklearn.utils import get_tags

from sklearn_cvrisk import CVRiskEstimator, CVRiskWarning, holdout_risk
from tests.data import NeverFitted, classification, figures, plain_loop, regression

CV = KFold(4, shuffle=True, random_state=0)
ROUTES = pytest.mark.parametrize("widening", [1.5, "measured"], ids=["ordinary", "loop"])


@ROUTES
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_with_strings_and_gaps(library, widening):
    X, y = classification()
    columns = {
        "size": np.where(X[:, 2] > 1, np.nan, X[:, 0]),
        "kind": np.where(X[:, 1] > 0, "a", "b"),
    }
    steps = make_column_transformer((SimpleImputer(), ["size"]), (OneHotEncoder(), ["kind"]))
    if library == "polars":  # older ColumnTransformers can't read newer polars frames
        size, kind = (FunctionTransformer(lambda f, c=c: f[[c]].to_numpy()) for c in columns)
        steps = make_union(
            make_pipeline(size, SimpleImputer()), make_pipeline(kind, OneHotEncoder())
        )
    model = make_pipeline(steps, LogisticRegression())
    index = np.random.default_rng(0).permutation(120)
    frame, labels = pd.DataFrame(columns, index=index), pd.Series(y, index=index + 1)
    if library == "polars":
        frame, labels = pl.DataFrame(columns), pl.Series(y)
    fitted = CVRiskEstimator(model, cv=CV, widening=widening).fit(frame, labels)
    np.testing.assert_array_equal(
        fitted.oof_predictions_, cross_val_predict(model, pd.DataFrame(columns), y, cv=CV)
    )


@ROUTES
def test_a_list_of_texts(widening):
    X, y = classification()
    texts = [
        f"{'good' if a > 0 else 'bad'} {'long' if b > 0 else 'short'} film" for a, b in X[:, :2]
    ]
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    fitted = CVRiskEstimator(model, cv=CV, widening=widening).fit(texts, list(y))
    np.testing.assert_array_equal(
        fitted.oof_predictions_, cross_val_predict(model, texts, y, cv=CV)
    )


@ROUTES
@pytest.mark.parametrize(
    "form", [sparse.csr_matrix, sparse.coo_array, sparse.csc_array, np.ndarray.tolist]
)
def test_other_forms_of_X(form, widening):
    X, y = regression()
    model = CVRiskEstimator(KNeighborsRegressor(), cv=CV, widening=widening)
    assert figures(model.fit(form(X), y)) == pytest.approx(figures(model.fit(X, y)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize(
    "form",
    [
        lambda y: y.astype(bool),
        lambda y: y.astype(float),
        lambda y: y[:, None],
        lambda y: pd.DataFrame({"y": y}),
        lambda y: pd.Series(y, dtype="Int64"),
        lambda y: pd.Series(y, dtype="boolean"),
        lambda y: [["no", "yes"][label] for label in y],
        lambda y: pd.Series(np.array(["no", "yes"])[y], dtype="string"),
        lambda y: pd.Series(pd.Categorical.from_codes(1 - y, ["yes", "no"])),
        lambda y: pl.Series(np.array(["no", "yes"])[y]).cast(pl.Categorical),
    ],
)
def test_other_forms_of_labels(form):
    X, y = classification()
    model = CVRiskEstimator(LogisticRegression(), cv=3, metrics=["f1", "roc_auc", "log_loss"])
    expected = model.fit(X, y).result_
    found = model.fit(X, form(y)).result_
    assert figures(found) == figures(expected)
    assert found.metrics == expected.metrics


def test_column_vectors_do_not_broadcast():
    X, y = regression()
    expected = mean_squared_error(y, X[:, 0])
    for y_true, y_pred in ((y[:, None], X[:, 0]), (y, X[:, :1])):
        for loss in ("squared_error", lambda a, b: (a - b) ** 2):
            assert holdout_risk(y_true, y_pred, loss=loss).risk == pytest.approx(expected)
    for model in (Ridge(), KNeighborsRegressor()):
        wrapper = CVRiskEstimator(model)
        assert figures(wrapper.fit(X, y[:, None])) == pytest.approx(figures(wrapper.fit(X, y)))


def test_unsigned_integers_do_not_wrap_round():
    assert holdout_risk(np.uint8([0, 200]), np.uint8([100, 0]), loss="squared_error").risk == 25_000
    assert (
        holdout_risk(np.uint8([0, 200]), np.uint8([100, 0]), loss=lambda a, b: abs(a - b)).risk
        == 150
    )


def test_several_outputs_give_one_loss_a_row():
    X, y = regression()
    Y = np.c_[y, X[:, 3] - y]
    model = CVRiskEstimator(Ridge(), cv=CV).fit(X, Y)
    np.testing.assert_allclose(
        model.oof_losses_, ((Y - cross_val_predict(Ridge(), X, Y, cv=CV)) ** 2).mean(axis=1)
    )

    labels, forest = (X[:, :3] > 0).astype(int), RandomForestClassifier(5, random_state=0)
    model = CVRiskEstimator(forest, cv=CV, metrics=["accuracy", "brier"]).fit(X, labels)
    predicted = cross_val_predict(forest, X, labels, cv=CV)
    chances = np.transpose(
        [p[:, 1] for p in cross_val_predict(forest, X, labels, cv=CV, method="predict_proba")]
    )
    assert model.risk_ == pytest.approx(hamming_loss(labels, predicted))
    assert model.metrics_["accuracy"].value == pytest.approx(
        (labels == predicted).all(axis=1).mean()
    )
    assert model.metrics_["brier"].value == pytest.approx(((labels - chances) ** 2).mean())


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_a_precomputed_kernel_is_cut_on_both_axes(form):
    X, y = classification()
    model = CVRiskEstimator(SVC(kernel="precomputed"), cv=CV).fit(form(X @ X.T), y)
    np.testing.assert_array_equal(
        model.oof_predictions_, cross_val_predict(SVC(kernel="linear"), X, y, cv=CV)
    )
    assert get_tags(model).input_tags.pairwise


@pytest.mark.parametrize("labels", [[1, 2], ["cat", "dog"]], ids=str)
def test_labels_are_never_recoded(labels):
    X, y = classification()
    y, model = np.array(labels)[y], LogisticRegression(class_weight={labels[0]: 10, labels[1]: 1})
    expected = plain_loop(model, X, y, CV.split(X), "predict_proba")
    fitted = CVRiskEstimator(model, cv=CV, loss="log_loss").fit(X, y)
    np.testing.assert_allclose(fitted.oof_predictions_, expected)
    assert fitted.risk_ == pytest.approx(log_loss(y, expected))


def test_a_class_with_one_row():
    X, _ = regression(100)
    y = np.array(["c"] * 50 + ["b"] * 49 + ["a"])
    with pytest.warns(CVRiskWarning) as caught:
        model = CVRiskEstimator(LogisticRegression(), loss="log_loss").fit(X, y)
    assert any("clipped to 2.2e-16" in str(warning.message) for warning in caught)
    assert model.oof_predictions_[99, 0] == 0
    assert model.oof_predictions_[99, 1:].sum() == pytest.approx(1)
    assert model.risk_ == pytest.approx(log_loss(y, model.oof_predictions_))


@pytest.mark.parametrize(
    ("name", "gap"),
    [
        ("y", np.nan),
        ("y", np.inf),
        ("y", None),
        ("y", pd.NA),
        ("groups", None),
        ("groups", np.nan),
        ("sample_weight", np.nan),
        ("sample_weight", -1),
    ],
)
def test_a_bad_value_is_located(name, gap):
    X, y = regression()
    columns = {"y": list(y), "groups": list("abcd" * 30), "sample_weight": [1.0] * 120}
    columns[name][17] = gap
    with pytest.raises(ValueError, match=f"{name} is .* in row 17"):
        CVRiskEstimator(NeverFitted()).fit(X, **columns)


@pytest.mark.parametrize("name", ["y", "groups", "sample_weight"])
def test_lengths_must_agree(name):
    X, y = regression()
    with pytest.raises(ValueError, match="119"):
        CVRiskEstimator(NeverFitted()).fit(X, **{"y": y, name: np.arange(119)})


def test_a_loss_must_give_one_finite_value_a_row():
    X, y = regression()
    for settings in ({"loss": mean_squared_error}, {"metrics": [mean_squared_error]}):
        with pytest.raises(ValueError, match="one loss per row"):
            CVRiskEstimator(NeverFitted(), **settings).fit(X, y)
    with pytest.raises(ValueError, match=r"not finite .* in row 5 "):
        CVRiskEstimator(Ridge(), loss=lambda a, b: np.where(a == y[5], np.inf, a - b)).fit(X, y)
    y[3] = 0
    with pytest.raises(ValueError, match="row 3 "):
        CVRiskEstimator(NeverFitted(), loss="percentage_error").fit(X, y)


def test_rows_of_weight_zero_do_not_count():
    X, y = classification(140)
    y[120:] = 1 - y[120:]
    folds = np.arange(140) % 4
    splits = lambda n: [(folds[:n] != k, folds[:n] == k) for k in range(4)]  # noqa: E731
    settings = {
        "metrics": ["roc_auc", "f1", "f1_macro", "average_precision", "brier"],
        "widening": "measured",
    }
    model = LogisticRegression(solver="newton-cholesky", tol=1e-12)
    clean = CVRiskEstimator(model, cv=splits(120), **settings).fit(X[:120], y[:120])
    junk = CVRiskEstimator(model, cv=splits(140), **settings).fit(
        X, y, sample_weight=np.arange(140) < 120
    )
    assert junk.result_.n_samples == 120
    assert figures(junk) == pytest.approx(figures(clean))
    for name, expected in clean.metrics_.items():
        assert tuple(junk.metrics_[name].widened_interval) == pytest.approx(
            tuple(expected.widened_interval)
        )


@pytest.mark.parametrize(
    "form", [lambda v: v[:, None], pd.DataFrame, lambda v: v[:, None].tolist()]
)
def test_groups_and_weights_as_columns(form):
    X, y = regression()
    given = {"groups": np.arange(120) // 4, "sample_weight": np.arange(120) % 3}
    model = CVRiskEstimator(Ridge(), cv=GroupKFold(3))
    columns = {name: form(values) for name, values in given.items()}
    assert figures(model.fit(X, y, **columns)) == figures(model.fit(X, y, **given))


def test_bytes_and_strings_are_the_same_labels():
    assert holdout_risk(np.array([b"a", b"b"]), ["a", "a"], loss="zero_one").risk == 0.5
