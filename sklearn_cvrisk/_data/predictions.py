"""Held-out predictions: all that a loss may see, and those of every family of splits."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._support.types import Array, Floats, Ints, Response, Responses
from .columns import find_labels, is_packed, read_only
from .sample import effective_count
from .splits import Layout, Splits
from .targets import Targets


def signed_copy(values: Array) -> Array:
    """Return a copy for a user's code, with integers widened so that no difference wraps round."""
    return values.astype(np.int64 if values.dtype.kind in "iu" else values.dtype)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions for rows that their model did not train on, beside the truth.

    A row appears once for each split that tests it. A loss of your own gets copies,
    so it may work on them in place.

    Attributes
    ----------
    y_pred : ndarray
        The response that the loss asked for. For ``"predict"`` it is what the model
        gave; for ``"predict_proba"``, a column for each of `classes`; for
        ``"score"`` the same, or with two classes one score that rises with the second.
    """

    y_pred: Array
    _targets: Targets
    _layout: Layout
    # What each prediction counts for, so that a row tested twice still counts once.
    _share: Floats | None = None
    # Whether a user's loss sees this, and so must have its own copy of the true values.
    _copies_y: bool = False

    @cached_property
    def y_true(self) -> Array:
        """The true values."""
        y_true = self._targets.y[self._layout.rows]
        return signed_copy(y_true) if self._copies_y else y_true

    @property
    def targets(self) -> Targets:
        """The true values of all rows, tested here or not."""
        return self._targets

    @property
    def classes(self) -> Array | None:
        """The sorted classes; None unless this is classification with one output."""
        return self._targets.classes

    @property
    def pos_label(self) -> Any:
        """The positive class; None where `classes` is None."""
        return self._targets.pos_label

    @property
    def pos_code(self) -> int | None:
        """The position of the positive class in `classes`."""
        return self._targets.positive

    @cached_property
    def true_codes(self) -> Ints:
        """The position of each true label in `classes`."""
        assert self._targets.codes is not None
        return self._targets.codes[self._layout.rows]

    @cached_property
    def predicted_codes(self) -> Ints:
        """The position of each predicted label in `classes`; their number if it is not there."""
        assert self.classes is not None
        return find_labels(self.y_pred, self.classes)

    @cached_property
    def weights(self) -> Floats:
        """The weights, summing to 1, under which the values will be averaged."""
        weights = self.sample_weights if self._share is None else self.sample_weights * self._share
        normalised: Floats = weights / weights.sum()
        return normalised

    @property
    def sample_weights(self) -> Floats:
        """The weight of each prediction's row, however often that row is tested."""
        weights = self._targets.weights
        if weights is None:
            return np.broadcast_to(1.0, len(self.y_pred))
        return weights[self._layout.rows]

    @property
    def rows(self) -> Ints:
        """The position of each prediction's row in the data."""
        rows = self._layout.rows
        return np.arange(len(self._targets)) if isinstance(rows, slice) else rows.astype(np.intp)

    @property
    def folds(self) -> Ints:
        """The number of each prediction's fold; all 0 if the folds are unknown."""
        folds = self._layout.folds
        return np.zeros(len(self.y_pred), dtype=np.int8) if folds is None else folds

    @property
    def groups(self) -> Ints | None:
        """The number of each prediction's group; None without groups."""
        groups = self._targets.groups
        return None if groups is None else groups[self._layout.rows]

    def count(self, mask: Array | None = None) -> float:
        """Return the effective number of distinct rows among some predictions.

        Parameters
        ----------
        mask : ndarray of bool, optional
            The predictions to count; by default, all.

        Returns
        -------
        float
            Kish's count, in which a row that was tested twice counts once.
        """
        chosen = slice(None) if mask is None else mask
        weights = self.sample_weights[chosen]
        if self._share is None:
            return len(weights) if self._targets.weights is None else effective_count(weights)
        shared = weights * self._share[chosen]
        return float(shared.sum() ** 2 / (shared @ weights)) if shared.any() else 0.0


@dataclass(frozen=True, kw_only=True, eq=False)
class TreeSets:
    """For out-of-bag predictions: the responses of each half of a row's own trees.

    `lacking` is the share of all the forest's trees that did not predict the row.
    """

    halves: tuple[Responses, ...]
    lacking: Floats

    def select(self, picks: Ints) -> "TreeSets":
        """Return those of some predictions."""
        halves = tuple(_picked(each, picks) for each in self.halves)
        return TreeSets(halves=halves, lacking=self.lacking[picks])


def _picked(responses: Responses, picks: Ints) -> Responses:
    return {name: values[picks] for name, values in responses.items()}


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictions:
    """What the engine, a search and the functions for given predictions all produce.

    `layouts` and `responses` are by role: "main", sorted by row, and each family of
    splits that the widening `planned`. If it planned none that could be fitted,
    `fallback_reason` may say why.

    `baseline` holds the responses of a rule with no skill, and `baseline_index` the
    entry that answers each main prediction; None means that one entry answers all.
    They are derived from `rule`, if the user gave that answer to each main prediction.

    `threshold` is set if the labels were made anew from the probabilities. Predictions
    made elsewhere are also kept as they were `given`, with the class of each column, since
    how they are read depends on the metrics. A subgroup has the main splits only, and the
    targets of all rows.
    """

    targets: Targets
    layouts: dict[str, Layout]
    responses: dict[str, Responses]
    baseline: Responses = field(default_factory=dict)
    baseline_index: Ints | None = None
    training_share: float | None = None
    planned: str | None = None
    fallback_reason: str | None = None
    rule: Array | None = None
    threshold: float | None = None
    given: Array | None = None
    given_classes: Array | None = None
    is_subgroup: bool = False
    # The main splits, from which each measure's best constants are found; None if not known.
    main: Sequence[Splits] | None = None
    # Whether each model trained only on rows that come before those that it predicts.
    is_backtest: bool = False
    is_saturated: bool = False
    tree_sets: TreeSets | None = None
    # Words for the folds that lack a class, in terms of the user's own group labels.
    fold_names: dict[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for responses in self.responses.values():
            for name, values in responses.items():
                responses[name] = read_only(values)
            # With several classes a score is a whole table, so it is kept only once.
            table = responses.get("predict_proba", responses.get("decision_function"))
            classes = self.targets.classes
            if table is not None and classes is not None and len(classes) > 2:
                responses["score"] = table

    def response(self, role: str, response: Response) -> Array:
        """Return one response of one family of splits. A widening's labels may be `packed`."""
        values, classes = self.responses[role][response], self.targets.classes
        if classes is not None and self._is_packed(role, response):
            return read_only(classes[values])
        return values

    def _is_packed(self, role: str, response: Response) -> bool:
        values, classes = self.responses[role][response], self.targets.classes
        return role != "main" and response == "predict" and is_packed(values, classes)

    def held_out(
        self, role: str, response: Response, targets: Targets | None = None, *, named: bool = True
    ) -> HeldOut:
        """Return one response of one family of splits, beside the truth.

        Unless the classes must be `named`, both may be given as positions among them.
        """
        targets = self.targets if targets is None else targets
        if not named and targets.classes is not None and self._is_packed(role, response):
            return HeldOut(self.responses[role][response], targets.coded(), self.layouts[role])
        return HeldOut(
            self.response(role, response),
            targets,
            self.layouts[role],
            self._share if role == "main" else None,
        )

    @property
    def n_main(self) -> int:
        """The number of predictions of the main splits."""
        return len(next(iter(self.responses["main"].values())))

    @cached_property
    def main_rows(self) -> Ints:
        """The row of each prediction of the main splits."""
        rows = self.layouts["main"].rows
        return np.arange(len(self.targets)) if isinstance(rows, slice) else rows

    def require(self, needed: Iterable[Response], purpose: str) -> None:
        """Refuse a question about a response that was not stored."""
        for response in needed:
            if response in self.responses["main"]:
                continue
            what = "probabilities" if response == "predict_proba" else "scores or probabilities"
            if self.given is not None:
                raise ValueError(
                    f"{purpose} needs {what}, and y_pred held none. Pass the output of "
                    "predict_proba as y_pred."
                )
            method = "predict_proba or decision_function" if response == "score" else response
            raise ValueError(
                f"{purpose} needs {'labels' if response == 'predict' else what}, and the model "
                f"gave no {method}. Wrap it in CalibratedClassifierCV and fit again, or choose "
                "another measure."
            )

    def select(self, picks: Ints) -> "Predictions":
        """Return some predictions of the main splits, given in rising order, as a subgroup."""
        layout, index = self.layouts["main"], self.baseline_index
        folds = None if layout.folds is None else layout.folds[picks]
        return replace(
            self,
            layouts={"main": replace(layout, rows=self.main_rows[picks], folds=folds)},
            responses={"main": _picked(self.responses["main"], picks)},
            tree_sets=self.tree_sets and self.tree_sets.select(picks),
            baseline_index=None if index is None else index[picks],
            is_subgroup=True,
        )

    def of_baseline(self, needed: Collection[Response]) -> "Predictions":
        """Return the baseline's answers for the main splits, in place of the model's."""
        main = self.responses["main"]
        answers = {
            name: np.broadcast_to(values, (self.n_main, *values.shape[1:]))
            if self.baseline_index is None
            else values[self.baseline_index]
            for name, values in self.baseline.items()
            # A model's predictions need not look like y, from which constants are made.
            if name in needed and name in main and values.shape[1:] == main[name].shape[1:]
        }
        return replace(
            self,
            layouts={"main": self.layouts["main"]},
            responses={"main": answers},
            planned=None,
            tree_sets=None,
        )

    @cached_property
    def counted(self) -> dict[str, Array | slice]:
        """By role, which predictions are of rows of positive weight."""
        weights = self.targets.weights
        return {
            role: slice(None) if weights is None or weights.all() else weights[layout.rows] > 0
            for role, layout in self.layouts.items()
        }

    @cached_property
    def counted_layouts(self) -> dict[str, Layout]:
        """By role, the layout of the predictions that count."""
        return {
            role: self.layouts[role] if isinstance(mask, slice) else self.layouts[role].select(mask)
            for role, mask in self.counted.items()
        }

    @cached_property
    def _share(self) -> Floats | None:
        repeats = self.layouts["main"].repeats
        return None if repeats is None else np.repeat(1 / repeats, repeats)
