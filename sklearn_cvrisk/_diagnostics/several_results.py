"""Diagnostics of comparisons, rankings, searches, breakdowns and studies."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._data.predictions import Predictions
from .._estimation.scoring import score_of
from .._records.context import Diagnostic
from .._records.figures import Interval
from .._support.types import Ints, Responses
from ..losses._metric import Metric

# Enough to notice another measure, while leave-one-out stays cheap.
_SPLITS_CHECKED = 20
# Models and scorers may work in single precision.
_TOLERANCE = 1e-4


def inherited_doubts(by_model: Mapping[str, Iterable[Diagnostic]]) -> tuple[Diagnostic, ...]:
    """Return each kind of doubt once, under the name of the first model that has it."""
    found: dict[str, Diagnostic] = {}
    for name, doubts in by_model.items():
        for doubt in doubts:
            found.setdefault(doubt.code, replace(doubt, cause=f"For {name}: {doubt.cause}"))
    return tuple(found.values())


def other_scores(
    metric: Metric,
    top: float,
    waiting: Predictions,
    splits: Sequence[tuple[Ints, Responses, float]],
) -> Diagnostic | None:
    """Return a doubt if `top` less the loss is not the score, on some (rows, responses, score)."""
    compared, counts = 0, waiting.targets.class_counts()
    for rows, responses, score in splits:
        # scikit-learn averages some scores over the classes that a fold happens to hold.
        if counts is not None and not metric.traits.is_row_mean:
            codes, weights = waiting.targets.codes, waiting.targets.weights
            assert codes is not None
            held = np.bincount(codes[rows], None if weights is None else weights[rows], len(counts))
            if not held.all():
                continue
        loss = score_of(metric, waiting, rows, responses)
        if not (math.isfinite(loss) and math.isfinite(score)):
            continue
        if not math.isclose(loss, top - score, rel_tol=_TOLERANCE, abs_tol=1e-6 * abs(top)):
            return Diagnostic(
                code="other_measure",
                cause=f"The report's {metric.measure.words} is not what the search ranked by. On "
                f"one split it amounts to a score of {top - loss:.6g}, and the search's own "
                f"score was {score:.6g}.",
                remedy="Name the measure with scoring=, and give a positive class there and not "
                "in pos_label=. To report on another measure on purpose, name it with loss=.",
                numbers={"report_score": top - loss, "search_score": float(score)},
            )
        if (compared := compared + 1) == _SPLITS_CHECKED:
            break
    return None


def uneven_folds(metric: Metric, top: float, score: float, risk: Interval) -> Diagnostic | None:
    """Return a doubt if the mean of the split scores is outside the interval of the pooled one."""
    slack = _TOLERANCE * max(abs(top), abs(score))
    if metric.traits.is_maximum:
        return None
    if not math.isfinite(score) or risk.low - slack <= top - score <= risk.high + slack:
        return None
    return Diagnostic(
        code="uneven_folds",
        cause=f"The search ranked by the mean of the folds' scores, {score:.4g} for its choice, "
        f"but on all rows together the score is {top - risk.high:.4g} to {top - risk.low:.4g}. "
        f"The folds are too small or too unlike for a mean of their {metric.measure.words}, as "
        "when the rows are sorted.",
        remedy="If the rows may be shuffled, pass a number as cv. "
        "Otherwise use fewer, larger folds of equal size.",
        numbers={"search_score": float(score)},
    )
