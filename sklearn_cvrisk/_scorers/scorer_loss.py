"""A scorer as a loss: called on stored predictions through a stand-in model, or on their counts.

A scorer that reads only the order of two classes' probabilities gets their ranks within folds, all
together. Where test sets overlap unevenly, as with `ShuffleSplit`, a resampled scorer counts every
prediction, whereas a built-in formula counts each row once.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from scipy import sparse
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, Tags

from .._data.columns import any_in_row, find_labels, is_frame
from .._data.predictions import HeldOut, signed_copy
from .._data.targets import Targets
from .._engine.data import count_rows
from .._records.estimate import Measure
from .._support.quiet import quietly
from .._support.strategies import stored_text
from .._support.types import Array, Floats, Ints, Response
from ..losses._base import Loss, Traits
from .inspection import ScorerDefinition

# The response behind each method that a scorer may call.
METHODS: dict[str, Response] = {
    "predict": "predict",
    "predict_proba": "predict_proba",
    "predict_log_proba": "predict_proba",
    "decision_function": "decision_function",
}

# The keywords that `by_formula` follows, or that matter only where it declines.
_KNOWN = {"average", "beta", "pos_label", "weights", "zero_division", "replace_undefined_by"}


class NeedsMore(AttributeError):
    """A scorer reached for something other than the model's predictions."""


class _Shape:
    """A shape of which only the number of rows is known."""

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows

    def __getitem__(self, axis: object) -> int:
        if axis != 0:
            raise NeedsMore("the features X")
        return self.n_rows


class HiddenFeatures:
    """Stands for X. A scorer may count its rows and pass it to the model, and nothing else."""

    def __init__(self, n_rows: int) -> None:
        self.shape = _Shape(n_rows)

    def __len__(self) -> int:
        return self.shape[0]

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise NeedsMore("the features X")

    __getattr__ = __getitem__ = __iter__ = __array__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __neg__ = _refuse


class StandIn(BaseEstimator):
    """Has a method for each response that it is given, and lists in `called` those that ran."""

    def __init__(self, responses: Mapping[Response, Array], targets: Targets) -> None:
        self.responses, self.targets = responses, targets
        self.called: list[Response] = []
        if targets.classes is not None:
            self.classes_: Array | list[Array] = targets.classes
        elif targets.is_classification:
            self.classes_ = [np.array([0, 1])] * targets.y.shape[1]

    def __getattr__(self, name: str) -> Callable[[object], Array]:
        if name.startswith("_") or name not in METHODS:
            raise NeedsMore(f"the model's {name}")
        if (response := METHODS[name]) not in self.responses:
            raise AttributeError(f"The model has no {name}.")

        def method(X: object) -> Array:
            if not isinstance(X, HiddenFeatures):
                raise NeedsMore("predictions for other features than X")
            self.called.append(response)
            values = self.responses[response]
            return np.log(values) if name == "predict_log_proba" else signed_copy(values)

        method.__name__ = name
        return method

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.targets.is_classification:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags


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


def by_formula(
    definition: ScorerDefinition, cells: Cells, counts: Floats, positive: int | None
) -> float:
    """Return scikit-learn's kappa, precision, recall, F or Jaccard score of the cells' counts.

    Its own functions spend milliseconds a call on checks. The answer is NaN for any other
    function, and wherever a division by 0 calls for one of its conventions.
    """
    if not definition.keywords.keys() <= _KNOWN:
        return math.nan
    size = max(cells.true.max(), cells.predicted.max(), positive or 0) + 1
    true = np.bincount(cells.true, counts, size)
    called = np.bincount(cells.predicted, counts, size)
    present = true + called > 0
    if definition.function is metrics.cohen_kappa_score:
        places = np.cumsum(present)
        power = {None: 0, "linear": 1, "quadratic": 2}[definition.keywords.get("weights")]
        if power:
            costs = np.abs(places[:, None] - places) ** power
            observed, expected = counts @ costs[cells.true, cells.predicted], true @ costs @ called
        else:
            observed = counts @ (cells.true != cells.predicted)
            expected = true @ (called.sum() - called)
        return float(1 - observed * true.sum() / expected) if expected else math.nan

    hits = np.bincount(cells.true, counts * (cells.true == cells.predicted), size)
    if definition.function is metrics.precision_score:
        trials = called
    elif definition.function is metrics.recall_score:
        trials = true
    elif definition.function is metrics.jaccard_score:
        trials = true + called - hits
    elif definition.function in (metrics.f1_score, metrics.fbeta_score):
        ratio = definition.keywords.get("beta", 1) ** 2
        trials = (ratio * true + called) / (1 + ratio)
    else:
        return math.nan
    average = definition.keywords.get("average", "binary")
    if average == "micro":
        return float(hits.sum() / trials.sum())
    chosen = np.arange(size) == positive if average == "binary" else present
    if not (chosen.any() and trials[chosen].all()):
        return math.nan
    weights = true[chosen] if average == "weighted" else np.ones(np.count_nonzero(chosen))
    return float(weights @ (hits[chosen] / trials[chosen]) / weights.sum())


class ScorerLoss(Loss):
    """It has no formula for a row's influence, which `_estimation.resampling` finds instead.

    `responses` are those that the scorer asks for. `item` picks from a scorer that returns
    a dict. `metadata` is what routing sends to the scorer, with one entry a row or not.
    `is_upside_down` says that it gives worse predictions a higher score. With `reads_ranks`
    only the order of the probabilities matters, and with `reads_counts` only the confusion matrix.
    With `reads_labels` it scores predicted classes, which may shift as recall does.
    """

    def __init__(
        self,
        scorer: Any,
        *,
        wording: Measure,
        responses: tuple[Response, ...],
        within_folds: bool = False,
        is_binary: bool = False,
        item: str | None = None,
        is_upside_down: bool = False,
        is_maximum: bool = False,
        reads_ranks: bool = False,
        reads_counts: bool = False,
        reads_labels: bool = False,
        metadata: Mapping[str, object] | None = None,
    ) -> None:
        self.scorer = scorer
        self.wording = wording
        self.responses = responses
        self.within_folds = within_folds
        self.is_binary = is_binary
        self.item = item
        self.is_upside_down = is_upside_down
        self.is_maximum = is_maximum
        self.reads_ranks = reads_ranks
        self.reads_counts = reads_counts
        self.reads_labels = reads_labels
        self.metadata = metadata
        self._definition = ScorerDefinition.of(scorer)
        low, high = self._definition.bounds
        self.response = responses[0]
        self.bounds = (low, high) if wording.sign > 0 else (0.0 - high, 0.0 - low)
        # From the function's value to the loss, and from the scorer's.
        self._sign, self._scorer_sign = wording.sign, wording.sign * self._definition.sign
        self.traits = Traits(
            needs="binary" if is_binary else None,
            is_row_mean=False,
            is_proportion=all(map(math.isfinite, self.bounds)),
            within_folds=within_folds,
            is_resampled=True,
            may_shift=reads_labels,
            is_maximum=is_maximum,
        )

    @property
    def name(self) -> str:
        assert self.wording is not None
        return f"neg_{self.wording.key}" if self.wording.higher_is_better else self.wording.key

    def settings(self, targets: Targets) -> str:
        """Return a text that differs between scorers that can't be compared."""
        definition = self._definition
        keywords = {
            name: value for name, value in definition.keywords.items() if name != "pos_label"
        }
        positive = targets.positive if self.is_binary else None
        return stored_text(
            [definition.function, definition.sign, keywords, self.item, positive, self.metadata]
        )

    def check_targets(self, targets: Targets) -> None:
        """All was checked when the scorer was tried out on these true values."""

    def check_tested(self, targets: Targets, tested: Ints) -> None:
        """Refuse a y that the scorer can't take. A row that only trains may hold any."""
        if (error := outside_domain(self.scorer, targets, tested, self.metadata)) is not None:
            raise ValueError(
                f"{self._definition.name} can't be used here: {str(error).rstrip('.')}. Use "
                "another measure, such as neg_mean_absolute_error."
            ) from error

    def evaluate(self, held_out: HeldOut) -> Floats:
        """Return the value on all the predictions together, for each of them."""
        counted = np.flatnonzero(held_out.sample_weights)
        y_pred, targets, rows = held_out.y_pred[counted], held_out.targets, held_out.rows[counted]
        if self.reads_counts and (cells := Cells.of(y_pred, targets, rows)) is not None:
            counts = np.bincount(cells.of_prediction, held_out.sample_weights[counted])
            value = self.value_of_counts(cells, counts.astype(float), y_pred, targets, rows)
        else:
            value = self.value({self.response: y_pred}, targets, rows)
        return np.full(len(held_out.y_pred), value)

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        """A score at an end of its range shows no variance, and may rest on a class's few rows."""
        low, high = self.bounds
        if held_out.classes is None or low + 1e-12 < risk < high - 1e-12:
            return held_out.count()
        codes = [held_out.pos_code] if self.is_binary else np.unique(held_out.true_codes)
        return min(held_out.count(held_out.true_codes == code) for code in codes)

    def value(
        self,
        responses: Mapping[Response, Array],
        targets: Targets,
        rows: Ints,
        weights: Floats | None = None,
    ) -> float:
        """Return the loss of some responses, which are those of `rows`."""
        score = call_scorer(self.scorer, StandIn(responses, targets), rows, self.metadata, weights)
        return self._scorer_sign * float(score if self.item is None else score[self.item])

    def value_of_counts(
        self, cells: Cells, counts: Floats, labels: Array, targets: Targets, rows: Ints
    ) -> float:
        """Return the loss of a confusion matrix, whose cells are those of `labels` for `rows`."""
        if math.isfinite(found := by_formula(self._definition, cells, counts, targets.positive)):
            return self._sign * found
        firsts = cells.firsts[counts > 0]
        return self.value({"predict": labels[firsts]}, targets, rows[firsts], counts[counts > 0])


def call_scorer(
    scorer: Any,
    model: StandIn,
    rows: Ints,
    metadata: Mapping[str, object] | None = None,
    weights: Floats | None = None,
) -> Any:
    """Return what a scorer gives for a stand-in, through scikit-learn's public protocol.

    `weights` take the place of the rows' own.
    """
    targets, definition = model.targets, ScorerDefinition.of(scorer)
    given = {name: _take(value, rows, len(targets)) for name, value in (metadata or {}).items()}
    # A user's function may depend on the weights' scale, and on y's index or categories.
    is_weighted = targets.weights is not None or targets.weight_scale is not None
    if weights is None and is_weighted and definition.takes_weights:
        weights = np.ones(len(rows)) if targets.weights is None else targets.weights[rows]
    if weights is not None:
        given["sample_weight"] = weights * (targets.weight_scale or 1)
    y = targets.y if targets.frame is None or definition.is_stock else targets.frame
    return scorer(model, HiddenFeatures(len(rows)), _take(y, rows, len(targets)), **given)


def outside_domain(
    scorer: Any, targets: Targets, rows: Ints, metadata: Mapping[str, object] | None
) -> Exception | None:
    """Return why one of scikit-learn's scorers of numbers refuses the y of some rows, if it does.

    Its log errors and deviances all take positive numbers, so only other rows are tried.
    """
    if targets.y.dtype.kind not in "iuf" or not ScorerDefinition.of(scorer).is_of_numbers:
        return None
    doubtful = rows[any_in_row(targets.y[rows] <= 0)]
    if not doubtful.size:
        return None
    model = StandIn({"predict": np.ones(targets.y[doubtful].shape)}, targets)
    try:
        with quietly():
            call_scorer(scorer, model, doubtful, metadata)
    except Exception as error:
        return error
    return None


def _take(values: Any, rows: Ints, n_rows: int) -> Any:
    """Return some rows of what has an entry for each row, and anything else as it is."""
    if count_rows(values) != n_rows:
        return values
    if hasattr(values, "iloc"):
        return values.take(rows)
    return (values if is_frame(values) or sparse.issparse(values) else np.asarray(values))[rows]
