"""Inputs that would be costly to convert whole: the peak memory, beside `cross_validate`'s."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_cvrisk import cross_val_importance, cross_val_interval

from .measure import traced


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def reading(numbers):
    """Return a model that reads little of X, so that it hides none of the library's memory."""
    return make_pipeline(FunctionTransformer(numbers), Ridge())


def long_text(n_rows):
    rows = [[*numbers, "short"] for numbers in noise(n_rows, 2).tolist()]
    rows[7][2] = "a" * 50_000
    return reading(lambda rows: [row[:2] for row in rows]), rows, noise(3, n_rows)[2]


def sparse_frame(n_rows):
    # pandas takes rows column by column, so 2,000 columns would take ten minutes at a million rows.
    rng, n_cells, width = np.random.default_rng(0), 4 * n_rows, 60
    places = rng.integers(n_rows, size=n_cells), rng.integers(width, size=n_cells)
    matrix = sparse.csc_array((noise(n_cells), places), shape=(n_rows, width))
    columns = (pd.arrays.SparseArray.from_spmatrix(matrix[:, [each]]) for each in range(width))
    kind = pd.SparseDtype(float, 0.0)
    frame = pd.DataFrame(
        {
            number: pd.arrays.SparseArray(each.sp_values, sparse_index=each.sp_index, dtype=kind)
            for number, each in enumerate(columns)
        }
    )
    return Ridge(), frame, noise(n_rows)


def embeddings(n_rows):
    frame = pd.DataFrame({"embedding": list(noise(n_rows, 384).astype(np.float32))})
    first_two = reading(lambda frame: np.array([each[:2] for each in frame["embedding"]]))
    return first_two, frame, noise(2, n_rows)[1]


def long_label(n_rows):
    X = noise(n_rows, 4)
    labels = np.array(["a" * 1000, "b"], dtype=object)
    return LogisticRegression(), X[:, 1:].copy(), labels[(X[:, 0] > X[:, 1]).astype(int)]


INPUTS = [
    ("Rows in a list, one with a text of 50 kB", 20_000, long_text),
    ("Rows of a sparse pandas frame, four cells in each", 100_000, sparse_frame),
    ("Rows of a column of embeddings", 20_000, embeddings),
    ("Rows of 3 columns, with a label of 1,000 characters", 50_000, long_label),
]


def compare_memory(name, usual, build):
    """Yield a row of the table for this size, and for ten times it. Three folds keep it quick."""
    for size in (usual, 10 * usual):
        given = build(size)
        ours, theirs = (
            traced(partial(call, *given, cv=3))[1] for call in (cross_val_interval, cross_validate)
        )
        row = [name, f"{size:,}", f"{ours:,.0f}", f"{theirs:,.0f}"]
        print(*row, sep=", ", flush=True)
        yield row


def refuse_wide_importance():
    """Yield rows for a request that is refused, whose cost must not grow with the columns."""
    for n_columns in (2**24, 10 * 2**24):
        X, y = sparse.eye_array(1000, n_columns, format="csr"), noise(1000)

        def refused(X=X, y=y):
            try:
                cross_val_importance(Ridge(), X, y)
            except ValueError:
                return
            raise AssertionError("It was not refused.")

        name = "Sparse columns whose importance is refused"
        yield [name, f"{n_columns:,}", f"{traced(refused)[1]:,.0f}", ""]
