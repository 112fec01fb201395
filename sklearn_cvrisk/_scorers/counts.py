"""A scorer of labels needs only the confusion matrix, however many rows there are."""

import math
from dataclasses import dataclass

import numpy as np
from sklearn import metrics

from .._core.columns import find_labels
from .._core.targets import Targets
from .._core.types import Array, Floats, Ints
from .parts import Parts

# The keywords that `by_formula` follows, or that matter only where it declines.
_KNOWN = {"average", "beta", "pos_label", "weights", "zero_division", "replace_undefined_by"}


@dataclass(frozen=True)
class Cells:
    """The cells of a confusion matrix that hold any of some predictions.

    `of_prediction` is each prediction's cell, `firsts` one prediction in each cell, and
    `true` and `predicted` are each cell's positions among the classes.
    """

    of_prediction: Ints
    firsts: Ints
    true: Ints
    predicted: Ints

    @classmethod
    def of(cls, labels: Array, targets: Targets, rows: Ints) -> "Cells | None":
        """Return the cells of the labels predicted for `rows`; None unless all are classes."""
        classes = targets.classes
        if classes is None or targets.codes is None or labels.ndim > 1:
            return None
        predicted = find_labels(labels, classes)
        if (predicted == len(classes)).any():
            return None
        pairs = targets.codes[rows].astype(np.intp) * len(classes) + predicted
        pairs = pairs.astype(np.min_scalar_type(len(classes) ** 2))  # small types sort faster
        held, firsts, of_prediction = np.unique(pairs, return_index=True, return_inverse=True)
        return cls(of_prediction, firsts, *np.divmod(held.astype(np.intp), len(classes)))


def by_formula(parts: Parts, cells: Cells, counts: Floats, positive: int | None) -> float:
    """Return scikit-learn's kappa, precision, recall, F or Jaccard score of the cells' counts.

    Its own functions spend milliseconds a call on checks. The answer is NaN for any other
    function, and wherever a division by 0 calls for one of its conventions.
    """
    if not parts.keywords.keys() <= _KNOWN:
        return math.nan
    size = max(cells.true.max(), cells.predicted.max(), positive or 0) + 1
    true = np.bincount(cells.true, counts, size)
    called = np.bincount(cells.predicted, counts, size)
    present = true + called > 0
    if parts.function is metrics.cohen_kappa_score:
        places = np.cumsum(present)
        power = {None: 0, "linear": 1, "quadratic": 2}[parts.keywords.get("weights")]
        if power:
            costs = np.abs(places[:, None] - places) ** power
            observed, expected = counts @ costs[cells.true, cells.predicted], true @ costs @ called
        else:
            observed = counts @ (cells.true != cells.predicted)
            expected = true @ (called.sum() - called)
        return float(1 - observed * true.sum() / expected) if expected else math.nan

    hits = np.bincount(cells.true, counts * (cells.true == cells.predicted), size)
    if parts.function is metrics.precision_score:
        trials = called
    elif parts.function is metrics.recall_score:
        trials = true
    elif parts.function is metrics.jaccard_score:
        trials = true + called - hits
    elif parts.function in (metrics.f1_score, metrics.fbeta_score):
        ratio = parts.keywords.get("beta", 1) ** 2
        trials = (ratio * true + called) / (1 + ratio)
    else:
        return math.nan
    average = parts.keywords.get("average", "binary")
    if average == "micro":
        return float(hits.sum() / trials.sum())
    chosen = np.arange(size) == positive if average == "binary" else present
    if not (chosen.any() and trials[chosen].all()):
        return math.nan
    weights = true[chosen] if average == "weighted" else np.ones(np.count_nonzero(chosen))
    return float(weights @ (hits[chosen] / trials[chosen]) / weights.sum())
