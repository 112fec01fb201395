"""A scorer with no built-in twin, as a loss: its value, negated."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.checks import import_extra
from .._core.held_out import HeldOut
from .._core.identity import describe
from .._core.measure import Measure
from .._core.targets import Targets
from .._core.types import Array, Floats, Ints, Response
from ..losses._base import Loss, Traits
from .parts import Parts
from .stand_in import HiddenFeatures, StandIn


class ScorerLoss(Loss):
    """It has no formula for a row's influence, which `_inference.resampling` finds instead.

    `responses` are those that the scorer asks for. `item` picks from a scorer that returns
    a dict. `metadata` is what routing sends to the scorer, with one entry a row or not.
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
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self.scorer = scorer
        self.wording = wording
        self.responses = responses
        self.within_folds = within_folds
        self.is_binary = is_binary
        self.item = item
        self.metadata = metadata
        self.response, self.bounds = responses[0], Parts.of(scorer).bounds
        self.traits = Traits(
            needs="binary" if is_binary else None,
            is_row_mean=False,
            is_proportion=all(map(math.isfinite, self.bounds)),
            within_folds=within_folds,
            is_resampled=True,
        )

    @property
    def name(self) -> str:
        assert self.wording is not None
        return f"neg_{self.wording.key}" if self.wording.higher_is_better else self.wording.key

    def settings(self, targets: Targets) -> str:
        """Return a text that differs between scorers that can't be compared."""
        parts = Parts.of(self.scorer)
        keywords = {name: value for name, value in parts.keywords.items() if name != "pos_label"}
        positive = targets.positive if self.is_binary else None
        return describe([parts.function, parts.sign, keywords, self.item, positive, self.metadata])

    def check_targets(self, targets: Targets) -> None:
        """All was checked when the scorer was tried out on these true values."""

    def evaluate(self, held_out: HeldOut) -> Floats:
        """Return the value on all the predictions together, for each of them."""
        counted = np.flatnonzero(held_out.sample_weights)
        responses = {self.response: held_out.y_pred[counted]}
        value = self.value(responses, held_out.targets, held_out.rows[counted])
        return np.full(len(held_out.y_pred), value)

    def value(self, responses: Mapping[Response, Array], targets: Targets, rows: Ints) -> float:
        """Return the negated score of some responses, which are those of `rows`."""
        score = call_scorer(self.scorer, StandIn(responses, targets), rows, self.metadata)
        return -float(score if self.item is None else score[self.item])


def call_scorer(
    scorer: Any, model: StandIn, rows: Ints, metadata: Mapping[str, Any] | None = None
) -> Any:
    """Return what a scorer gives for a stand-in, through scikit-learn's public protocol."""
    targets = model.targets
    given = {
        name: value[rows] if isinstance(value, np.ndarray) and len(value) == len(targets) else value
        for name, value in (metadata or {}).items()
    }
    if targets.weights is not None:
        given["sample_weight"] = targets.weights[rows]
    y = targets.y[rows]
    if targets.pandas_columns is not None and not Parts.of(scorer).is_stock:
        y = _as_pandas(y, targets.pandas_columns)
    return scorer(model, HiddenFeatures(len(rows)), y, **given)


def _as_pandas(y: Array, columns: dict[Any, str]) -> Any:
    """Return y as the user gave it, since their function may expect that."""
    pandas = import_extra("pandas", "frames", "A scorer for a pandas y")
    if y.ndim == 1:
        return pandas.Series(y, name=next(iter(columns)))
    return pandas.DataFrame(y, columns=list(columns)).astype(columns)
