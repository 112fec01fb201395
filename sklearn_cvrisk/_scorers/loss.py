"""A scorer with no built-in metric, as a loss."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._core.columns import is_frame
from .._core.held_out import HeldOut
from .._core.identity import describe
from .._core.measure import Measure
from .._core.targets import Targets
from .._core.types import Array, Floats, Ints, Response
from .._engine.data import count_rows
from ..losses._base import Loss, Traits
from .counts import Cells, by_formula
from .parts import Parts
from .stand_in import HiddenFeatures, StandIn


class ScorerLoss(Loss):
    """It has no formula for a row's influence, which `_inference.resampling` finds instead.

    `responses` are those that the scorer asks for. `item` picks from a scorer that returns
    a dict. `metadata` is what routing sends to the scorer, with one entry a row or not.
    `is_upside_down` says that it gives worse predictions a higher score. With `reads_ranks`
    only the order of the probabilities matters, and with `reads_counts` only the confusion matrix.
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
        metadata: Mapping[str, Any] | None = None,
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
        self.metadata = metadata
        self._parts = Parts.of(scorer)
        low, high = self._parts.bounds
        self.response = responses[0]
        self.bounds = (low, high) if wording.sign > 0 else (0.0 - high, 0.0 - low)
        # From the function's value to the loss, and from the scorer's.
        self._sign, self._scorer_sign = wording.sign, wording.sign * self._parts.sign
        self.traits = Traits(
            needs="binary" if is_binary else None,
            is_row_mean=False,
            is_proportion=all(map(math.isfinite, self.bounds)),
            within_folds=within_folds,
            is_resampled=True,
            is_maximum=is_maximum,
        )

    @property
    def name(self) -> str:
        assert self.wording is not None
        return f"neg_{self.wording.key}" if self.wording.higher_is_better else self.wording.key

    def settings(self, targets: Targets) -> str:
        """Return a text that differs between scorers that can't be compared."""
        parts = self._parts
        keywords = {name: value for name, value in parts.keywords.items() if name != "pos_label"}
        positive = targets.positive if self.is_binary else None
        return describe([parts.function, parts.sign, keywords, self.item, positive, self.metadata])

    def check_targets(self, targets: Targets) -> None:
        """All was checked when the scorer was tried out on these true values."""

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
        if math.isfinite(found := by_formula(self._parts, cells, counts, targets.positive)):
            return self._sign * found
        firsts = cells.firsts[counts > 0]
        return self.value({"predict": labels[firsts]}, targets, rows[firsts], counts[counts > 0])


def call_scorer(
    scorer: Any,
    model: StandIn,
    rows: Ints,
    metadata: Mapping[str, Any] | None = None,
    weights: Floats | None = None,
) -> Any:
    """Return what a scorer gives for a stand-in, through scikit-learn's public protocol.

    `weights` take the place of the rows' own.
    """
    targets, parts = model.targets, Parts.of(scorer)
    given = {name: _take(value, rows, len(targets)) for name, value in (metadata or {}).items()}
    # A user's function may depend on the weights' scale, and on y's index or categories.
    is_weighted = targets.weights is not None or targets.weight_scale is not None
    if weights is None and is_weighted and parts.takes_weights:
        weights = np.ones(len(rows)) if targets.weights is None else targets.weights[rows]
    if weights is not None:
        given["sample_weight"] = weights * (targets.weight_scale or 1)
    y = targets.y if targets.frame is None or parts.is_stock else targets.frame
    return scorer(model, HiddenFeatures(len(rows)), _take(y, rows, len(targets)), **given)


def _take(values: Any, rows: Ints, n_rows: int) -> Any:
    """Return some rows of what has an entry for each row, and anything else as it is."""
    if count_rows(values) != n_rows:
        return values
    if hasattr(values, "iloc"):
        return values.take(rows)
    return (values if is_frame(values) or sparse.issparse(values) else np.asarray(values))[rows]
