"""Tell which class each column of given probabilities belongs to."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats
from scipy.optimize import linear_sum_assignment

from .._core.columns import as_array
from .._core.targets import Targets
from .._core.types import Array, Ints
from ..losses._metric import Metric
from .given import lone_class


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


def check_given(
    given: Any, metrics: Sequence[Metric], targets: Targets, *, has_classes: bool
) -> None:
    """Refuse predictions that would be read as another class's.

    `has_classes` says whether the class of each column is named.
    """
    y_pred = as_array(given, "y_pred")
    if targets.classes is None or targets.is_clustered or y_pred.dtype.kind not in "biuf":
        return
    if y_pred.ndim == 2 or any(each.response not in ("predict", "number") for each in metrics):
        check_columns(given, y_pred, targets, "y_pred", has_classes=has_classes)
    elif any(
        each.response == "predict" and each.traits.needs in ("labels", "classes", "binary")
        for each in metrics
    ):
        found, classes = set(np.unique(y_pred).tolist()), targets.classes.tolist()
        if len(classes) == 2 and found <= {0, 1} and not found <= set(classes):
            raise ValueError(
                f"y_pred holds 0 and 1, or False and True, and the classes are {classes}. Give it "
                "in the terms of y. If y_true lacks a class, name them all with classes=."
            )


def check_columns(
    given: Any, scores: Array, targets: Targets, name: str, *, has_classes: bool
) -> None:
    """Refuse scores whose name, or whose fit to y, says that they are another class's."""
    if targets.classes is None or targets.codes is None or not np.isfinite(scores).all():
        return
    classes = targets.classes.tolist()
    if scores.ndim == 1 and len(classes) == 2:
        own, other = classes[lone_class(targets)], classes[1 - lone_class(targets)]
        read_as = f"One column of scores is read as that of {own!r}"
        titles = list(getattr(given, "columns", [getattr(given, "name", None)]))
        if isinstance(other, str) and titles == [other]:
            raise ValueError(
                f"{read_as}, but {name} is named {other!r}. Pass pos_label={other!r}, or the "
                "other class's column."
            )
        if targets.is_positive_named or set(classes) == {0, 1}:
            return
        ranks = stats.rankdata(scores if lone_class(targets) else -scores)
        if _better_order(np.column_stack([-ranks, ranks]), targets.codes) is not None:
            raise ValueError(
                f"{read_as}, the last class, but {name} fits {other!r} clearly better. Say whose "
                f"scores these are, with pos_label={other!r} or pos_label={own!r}."
            )
    elif scores.shape[1:] == (len(classes),) and not has_classes:
        order = _better_order(scores.astype(float), targets.codes)
        if order is not None:
            better = targets.classes[order].tolist()[:20]
            remedy = "as the column names of a frame"
            if name == "y_pred":
                remedy = f"as in classes={better}; pos_label alone does not reorder them"
            raise ValueError(
                f"The columns of {name} are read as the sorted classes, {classes[:20]}, but they "
                f"fit y clearly better as {better}. Name the class of each column, {remedy}."
            )


def _better_order(columns: Array, codes: Ints) -> Ints | None:
    """Return the class of each column, if they fit y clearly better so than in sorted order."""
    n_classes, centred = columns.shape[1], columns - columns.mean(axis=0)
    totals = np.column_stack([np.bincount(codes, column, n_classes) for column in centred.T])
    best = linear_sum_assignment(totals, maximize=True)[1]
    rows = np.arange(len(codes))
    gains = centred[rows, best[codes]] - centred[rows, codes]
    # The best of k! orders gains about sqrt(2 ln k!) standard errors by chance alone.
    least = 2 + math.sqrt(2 * math.lgamma(n_classes + 1))
    # Shuffling y would give this variance.
    shares = np.bincount(codes, minlength=n_classes) / len(codes)
    by_class = centred[:, best] - centred
    variance = (by_class**2 @ shares - (by_class @ shares) ** 2).sum()
    return np.argsort(best) if gains.sum() > least * math.sqrt(max(variance, 0)) else None
