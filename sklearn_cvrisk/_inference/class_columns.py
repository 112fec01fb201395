"""Tell which class each column of given probabilities belongs to."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._core.columns import as_array
from .._core.diagnostic import Diagnostic
from .._core.targets import Targets
from .._core.types import Array


def classes_of_columns(y_pred: Any, y_true: Array, classes: Any) -> Any:
    """Return the class of each column: the one that a frame names, or else `classes`."""
    names = list(getattr(y_pred, "columns", ()))
    if len(names) < 2 or y_true.ndim > 1 or names == list(range(len(names))):
        return classes
    labels = np.unique(y_true if classes is None else as_array(classes, "classes")).tolist()
    if set(labels) <= set(names):
        return names
    by_text = {str(label): label for label in labels}
    if set(by_text) == set(names):
        return [by_text[name] for name in names]
    if classes is not None or len(names) != len(labels):
        return classes
    # Names such as "p_low" and "p_high" differ from each other just as the labels do.
    plain = [int(each) if isinstance(each, float) and each % 1 == 0 else each for each in labels]
    by_stem, stems = dict(zip(_stems(plain), labels, strict=True)), _stems(names)
    is_match = len(by_stem) == len(labels) and set(by_stem) == set(stems)
    return [by_stem[stem] for stem in stems] if is_match else None


def _stems(names: Sequence[Any]) -> list[str]:
    """Return the names in lower case, without the start and the end that all of them share."""
    texts = [str(name).casefold() for name in names]
    for _ in range(2):
        letters = map(set, zip(*texts, strict=False))
        shared = len(list(itertools.takewhile(lambda each: len(each) == 1, letters)))
        texts = [text[shared:][::-1] for text in texts]
    return texts


def misnamed_column(y_pred: Any, targets: Targets) -> list[Diagnostic]:
    """Return a doubt if a lone column of scores bears the name of the negative class."""
    names = list(getattr(y_pred, "columns", [getattr(y_pred, "name", None)]))
    classes = [] if targets.classes is None else targets.classes.tolist()
    if len(names) != 1 or len(classes) != 2 or not isinstance(name := names[0], str):
        return []
    if name not in classes or name == targets.pos_label or np.asarray(y_pred).dtype.kind != "f":
        return []
    return [
        Diagnostic(
            code="column_order",
            cause=f"y_pred is named {name!r}, and one column is read as that of the positive "
            f"class, {targets.pos_label!r}.",
            remedy=f"Pass pos_label={name!r}, or the other class's column.",
            numbers={"n_moved": 1},
        )
    ]


def reversed_column(y_pred: Array, targets: Targets) -> list[Diagnostic]:
    """Return a doubt if a scorer made the first class positive, and a lone column fits the last.

    It is for a positive class that the user did not name.
    """
    if targets.positive != 0 or y_pred.ndim != 1 or y_pred.dtype.kind != "f":
        return []
    if not (y_pred % 1).any() or not misordered_columns(np.c_[y_pred, -y_pred], targets):
        return []
    return [
        Diagnostic(
            code="column_order",
            cause=f"A scorer makes {targets.pos_label!r} the positive class, so y_pred was read "
            "as that class's column, but it fits the other class far better.",
            remedy="Pass both columns of predict_proba, or that of the positive class.",
            numbers={"n_moved": 1},
        )
    ]


def misordered_columns(y_pred: Array, targets: Targets) -> list[Diagnostic]:
    """Return a doubt if columns that were read in sorted order fit y far better in another."""
    classes, codes = targets.classes, targets.codes
    if classes is None or codes is None or y_pred.shape[1:] != (len(classes),):
        return []
    if y_pred.dtype.kind not in "biuf" or not np.isfinite(y_pred).all():
        return []
    centred = y_pred - y_pred.mean(axis=0)
    totals = np.column_stack([np.bincount(codes, column, len(classes)) for column in centred.T])
    best = linear_sum_assignment(totals, maximize=True)[1]
    rows = np.arange(len(codes))
    gains = centred[rows, best[codes]] - centred[rows, codes]
    # The best of k! orders gains about sqrt(2 ln k!) standard errors by chance alone.
    least = 3 + math.sqrt(2 * math.lgamma(len(classes) + 1))
    if not gains.sum() > least * math.sqrt(gains @ gains):
        return []
    return [
        Diagnostic(
            code="column_order",
            cause=f"The columns of y_pred were read as the sorted classes, {classes.tolist()[:20]}"
            f", but they fit y far better as {classes[np.argsort(best)].tolist()[:20]}.",
            remedy="Name the class of each column, in order, with classes=.",
            numbers={"n_moved": int(np.count_nonzero(best != np.arange(len(classes))))},
        )
    ]
