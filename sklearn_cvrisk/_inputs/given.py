"""Read predictions that were made elsewhere: as the responses that metrics need, class by class."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.optimize import linear_sum_assignment

from .._data.columns import any_in_row, as_array, ranking_score
from .._data.predictions import HeldOut
from .._data.splits import whole_layout
from .._data.targets import Targets, event_and_time
from .._estimation.validity import check_shapes
from .._scorers.inspection import ScorerDefinition
from .._scorers.scorer_loss import ScorerLoss
from .._scorers.specs import labels_for_scores
from .._support.checks import name_rows
from .._support.quiet import quietly
from .._support.types import Array, Ints, Response, Responses, Rows
from ..losses._base import is_for_classes, row_values
from ..losses._metric import Metric, targets_for

# A heuristic: how far from 1 a row of probabilities may sum, since they may have been rounded.
_SUM_TOLERANCE = 1e-3
# A heuristic: the standard errors beyond chance by which another order of the columns must fit y.
_CLEARLY_BETTER = 2


def with_given_numbers(metric: Metric, y_pred: Array, targets: Targets) -> Metric:
    """Let a loss of numbers read `y_pred` as it was given, though others get labels from it."""
    loss = metric.loss
    if isinstance(loss, ScorerLoss):
        definition = ScorerDefinition.of(loss.scorer)
        if definition.takes_predictions_for_scores and holds_labels(y_pred, targets):
            raise labels_for_scores(definition)
    if loss is None or is_for_classes(loss) or not targets.is_classification:
        return metric
    if y_pred.shape != targets.y.shape or y_pred.dtype.kind != "f":
        return metric
    is_of_numbers = isinstance(loss, ScorerLoss) and ScorerDefinition.of(loss.scorer).is_of_numbers
    if metric.traits.needs is None and not is_of_numbers:
        if not targets.is_inferred:
            return metric
        # A user's function is one of labels if it fails on fractions, or ignores them.
        try:
            with quietly():
                given, other = (
                    row_values(loss, HeldOut(each, targets_for(loss, targets), whole_layout()))
                    for each in (y_pred, np.where(y_pred % 1, 1 - y_pred, y_pred))
                )
        except Exception:
            return metric
        if np.array_equal(given, other):
            return metric
    return replace(metric, response="number")


def read_predictions(
    y_pred: Array, needed: Sequence[Response], targets: Targets, column_classes: Rows | None = None
) -> Responses:
    """Return every needed response, and any other that can be derived from `y_pred`."""
    if event_and_time(targets.y) is not None:
        return {"predict": y_pred, "risk_score": y_pred}
    if not targets.is_classification:
        return {"predict": y_pred}
    rest = [response for response in needed if response != "number"]
    found: Responses = {"number": y_pred} if "number" in needed else {}
    has_columns = targets.classes is not None and y_pred.ndim == 2
    if rest == ["predict"] and not has_columns and not _has_fractions(y_pred):
        return found | {"predict": y_pred}
    if rest == ["predict"] and not has_columns:
        check_shapes(y_pred, targets)
        raise ValueError(
            "The loss needs predicted labels, and y_pred holds fractions. Pass labels, or the "
            "probabilities with one column for each class."
        )
    if not rest:
        return found
    if holds_labels(y_pred, targets) or ("predict" in rest and y_pred.dtype.kind != "f"):
        raise ValueError(
            "The loss or a metric needs probabilities or scores, and y_pred holds labels, which "
            "describe one threshold only. Pass the output of predict_proba or decision_function: "
            "labels are derived from probabilities. If these are the scores, pass them as floats."
        )
    # Log loss clips at the precision of the probabilities' own type, as in scikit-learn.
    y_pred = y_pred if y_pred.dtype.kind == "f" else y_pred.astype(float)
    wrong = _not_probabilities(y_pred, sums_to_one=has_columns)
    if wrong.any() and {"predict", "predict_proba"} & set(rest):
        raise ValueError(
            "The loss or a metric needs probabilities, between 0 and 1 and summing to 1 over the "
            f"classes, and y_pred does not hold such in {name_rows(np.flatnonzero(wrong))}."
        )
    return found | _from_scores(y_pred, targets, column_classes, not wrong.any())


def holds_labels(values: Array, targets: Targets) -> bool:
    """Return whether values are labels, or yes and no. Floats are scores, and so are points."""
    if values.dtype.kind not in "biu":
        return values.dtype.kind != "f"
    classes = np.unique(targets.y) if targets.classes is None else targets.classes
    found = set(np.unique(values).tolist())
    return found <= {0, 1} or (
        values.shape[1:] == targets.y.shape[1:] and found <= {*classes.tolist()}
    )


def lone_class(targets: Targets) -> int:
    """Return which of two classes a lone column of scores belongs to."""
    return 0 if targets.is_positive_named and targets.positive == 0 else 1


def _from_scores(
    y_pred: Array, targets: Targets, column_classes: Rows | None, are_probabilities: bool
) -> Responses:
    classes = targets.classes
    if classes is None:
        check_shapes(y_pred, targets)
        score, chances, labels = y_pred, y_pred, y_pred > 0.5
    else:
        if (y_pred.shape[1] if y_pred.ndim == 2 else 2) != len(classes):
            raise ValueError(
                f"y_pred needs one column for each of the {len(classes)} classes, "
                f"{classes.tolist()[:20]}; got shape {y_pred.shape}. If y_true lacks a class, name "
                "them all with classes=."
            )
        if y_pred.ndim == 1 and lone_class(targets) == 1:
            score, chances = y_pred.copy(), np.column_stack([1 - y_pred, y_pred])
        elif y_pred.ndim == 1:  # a score rises with the second class, and this is the first's
            score, chances = -y_pred, np.column_stack([y_pred, 1 - y_pred])
        else:
            chances = y_pred
            if column_classes is not None:
                chances = y_pred[:, np.argsort(as_array(column_classes, "classes"))]
            score = ranking_score(chances, targets.positive)
        labels = classes[chances.argmax(axis=1)]
    found: Responses = {"score": score, "decision_function": score}
    return found | {"predict_proba": chances, "predict": labels} if are_probabilities else found


def _has_fractions(y_pred: Array) -> bool:
    return y_pred.dtype.kind == "f" and bool((y_pred % 1 > 0).any())


def _not_probabilities(y_pred: Array, *, sums_to_one: bool) -> Array:
    wrong = any_in_row(~((y_pred >= 0) & (y_pred <= 1)))
    if sums_to_one:
        wrong |= np.abs(y_pred.sum(axis=1) - 1) > _SUM_TOLERANCE
    return wrong


def classes_of_columns(y_pred: Rows, y_true: Array, classes: Rows | None) -> Rows | None:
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


def _stems(names: Sequence[object]) -> list[str]:
    """Return the names in lower case, without the start and the end that all of them share."""
    texts = [str(name).casefold() for name in names]
    backwards = [text[::-1] for text in _without_shared_start(texts)]
    return [text[::-1] for text in _without_shared_start(backwards)]


def _without_shared_start(texts: list[str]) -> list[str]:
    while all(texts) and len({text[0] for text in texts}) == 1:
        texts = [text[1:] for text in texts]
    return texts


def check_given(
    given: Rows, metrics: Sequence[Metric], targets: Targets, *, has_classes: bool
) -> None:
    """Refuse predictions that would be read as another class's.

    `has_classes` says whether the class of each column is named.
    """
    y_pred = as_array(given, "y_pred")
    if targets.classes is None or targets.is_clustered or y_pred.dtype.kind not in "biuf":
        return
    if y_pred.ndim == 2 or any(each.response not in ("predict", "number") for each in metrics):
        check_columns(given, y_pred, targets, "y_pred", has_classes=has_classes)
    elif any(each.needs_labels for each in metrics):
        found, classes = set(np.unique(y_pred).tolist()), targets.classes.tolist()
        if len(classes) == 2 and found <= {0, 1} and not found <= set(classes):
            raise ValueError(
                f"y_pred holds 0 and 1, or False and True, and the classes are {classes}. Give it "
                "in the terms of y. If y_true lacks a class, name them all with classes=."
            )


def check_columns(
    given: Rows, scores: Array, targets: Targets, name: str, *, has_classes: bool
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
    # By class and column, the sum of that column over the rows of that class.
    totals = np.column_stack([np.bincount(codes, column, n_classes) for column in centred.T])
    best = linear_sum_assignment(totals, maximize=True)[1]
    rows = np.arange(len(codes))
    gains = centred[rows, best[codes]] - centred[rows, codes]
    # The best of k! orders gains about sqrt(2 ln k!) standard errors by chance alone.
    least = _CLEARLY_BETTER + math.sqrt(2 * math.lgamma(n_classes + 1))
    # Shuffling y would give this variance.
    shares = np.bincount(codes, minlength=n_classes) / len(codes)
    by_class = centred[:, best] - centred
    variance = (by_class**2 @ shares - (by_class @ shares) ** 2).sum()
    return np.argsort(best) if gains.sum() > least * math.sqrt(max(variance, 0)) else None
