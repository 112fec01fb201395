"""The held-out predictions as columns for the user."""

import numpy as np

from .._core.predictions import Predictions
from .._core.types import Array


def as_columns(predictions: Predictions) -> dict[str, Array | list[Array]]:
    """Return fresh columns, with one entry for each prediction of the main splits."""
    targets, responses = predictions.targets, predictions.responses["main"]
    rows, folds = predictions.main_rows, predictions.layouts["main"].folds
    columns: dict[str, Array | None] = {
        "row": rows.astype(np.intp),
        "fold": np.zeros(len(rows), np.intp) if folds is None else folds.astype(np.intp),
        "y_true": targets.y[rows],
        "y_pred": responses.get("predict", responses.get("number")),
    }
    chances, scores = responses.get("predict_proba"), responses.get("decision_function")
    if predictions.given is not None and chances is not None:
        scores = None  # they were derived from the probabilities
    if targets.is_binary:
        chances = None if chances is None else chances[:, targets.positive]
        scores = scores if scores is None or targets.positive else -scores
    columns |= {"y_proba": chances, "y_score": scores}
    if columns["y_pred"] is None:
        columns["y_pred"] = scores
    return {name: _column(values) for name, values in columns.items() if values is not None}


def _column(values: Array) -> Array | list[Array]:
    """Return a copy. A frame takes no array of two dimensions, but does take a list of its rows."""
    return values.copy() if values.ndim == 1 else list(values.copy())
