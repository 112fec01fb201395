"""Inputs that must not be converted whole give the figures of their plain forms.

`python -m benchmarks.speed --parts inputs` measures their memory.
"""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_cvrisk import CVRiskEstimator, cross_val_importance, cross_val_interval, holdout_risk
from sklearn_cvrisk._data.features import Features
from tests.data import classification, regression
from tests.diagnostics.test_related_rows import copied, infer


def test_a_list_of_rows_with_one_long_text():
    X, y = regression(20_000)
    rows = [[*numbers, "short"] for numbers in X.tolist()]
    rows[7][-1] = "a" * 500_000  # padding every cell to this would take hundreds of gigabytes
    model = make_pipeline(FunctionTransformer(lambda rows: [row[:-1] for row in rows]), Ridge())
    expected = cross_val_interval(Ridge(), X, y, cv=2).risk
    assert cross_val_interval(model, rows, y, cv=2).risk == pytest.approx(expected)


@pytest.mark.parametrize("fill", [0.0, np.nan])
def test_a_sparse_frame_is_never_made_dense(fill, monkeypatch):
    X, y, source = copied()
    frame = pd.DataFrame(np.c_[X, np.full((300, 60), fill)]).astype(pd.SparseDtype(float, fill))
    monkeypatch.delattr(pd.DataFrame, "to_numpy")
    assert (Features(frame).stored is not None) == (fill == 0)
    assert infer(frame, y).copies.tolist() == pd.factorize(source)[0].tolist()


@pytest.mark.parametrize(
    "form",
    [
        lambda X: pd.DataFrame({"embedding": list(X), "number": X[:, -2]}),
        lambda X: pd.DataFrame({"embedding": X.tolist(), "number": X[:, -2]}),
        lambda X: pl.DataFrame({"embedding": X, "number": X[:, -2]}),
        lambda X: pl.DataFrame({"embedding": X.tolist(), "number": X[:, -2]}),
    ],
)
def test_copies_in_a_column_of_embeddings(form):
    X, y, source = copied()
    X = np.c_[np.ones((300, 2000)), X]  # only the end tells the rows apart
    table, expected = form(X), pd.factorize(source)[0].tolist()
    numbers = Features(table).numbers(np.arange(300), np.array([0]))
    assert pd.factorize(numbers[:, 0])[0].tolist() == infer(table, y).copies.tolist() == expected


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series, np.array])
def test_a_long_class_label_is_stored_once_and_changes_no_figure(form):
    X, y = classification()
    long = "b" * 1000
    labels = form([long if each else "a" for each in y])
    model = CVRiskEstimator(LogisticRegression(), metrics=["f1"], store_predictions=True)
    expected = model.fit(X, y).result_
    result = model.fit(X, labels).result_
    assert (result.risk, result.pos_label) == (expected.risk, long)
    assert result.metrics["f1"].value == expected.metrics["f1"].value
    assert model.oof_predictions_.nbytes <= 8 * len(y)
    assert holdout_risk(labels, ["a"] * len(y), loss="zero_one").risk == pytest.approx(y.mean())


def test_importance_of_millions_of_sparse_columns_is_refused():
    X, y = sparse.eye_array(100, 2**30, format="csr"), regression(100)[1]
    for features in (None, range(2**30)):
        with pytest.raises(ValueError, match=r"1,073,741,824 features.*features="):
            cross_val_importance(Ridge(), X, y, features=features)
