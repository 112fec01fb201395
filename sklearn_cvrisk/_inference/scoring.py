"""Evaluate losses on held-out predictions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from .._core.checks import name_rows
from .._core.diagnostic import Diagnostic
from .._core.held_out import HeldOut
from .._core.splits import Layout, Splits
from .._core.targets import Targets, digest
from .._core.training import TrainingRows
from .._core.types import Array, Floats, Response, Responses
from .._diagnostics.checks import Facts
from ..losses._base import Loss
from ..losses._table import Metric
from .record import Record, Rows, Scored


def responses_of(metrics: Sequence[Metric]) -> list[Response]:
    """Return the distinct responses that the metrics need."""
    return list(dict.fromkeys(metric.loss.response for metric in metrics))


class Scorer:
    """Scores predictions on given splits. Making one checks all that needs no fit.

    The first of `metrics` is the loss. `layouts` has the main layout, sorted by row,
    and any others; `main` is empty when the training sets are unknown.
    """

    def __init__(
        self,
        metrics: Sequence[Metric],
        targets: Targets,
        layouts: dict[str, Layout],
        main: Sequence[Splits],
    ) -> None:
        self.metrics, self.targets, self.layouts, self.main = metrics, targets, layouts, main
        weights = targets.weights
        self._counted = {
            role: slice(None) if weights is None or weights.all() else weights[layout.rows] > 0
            for role, layout in layouts.items()
        }
        kept = {
            role: layouts[role] if isinstance(mask, slice) else layouts[role].select(mask)
            for role, mask in self._counted.items()
        }
        self.rows = Rows(n_rows=len(targets), layouts=kept, weights=weights, groups=targets.groups)
        if self.rows.n_samples < 2:
            raise ValueError(
                f"An interval needs two tested rows; got n_samples={self.rows.n_samples}."
            )
        if self.rows.n_groups == 1:
            raise ValueError("An interval needs at least two tested groups; got one.")
        repeats = layouts["main"].repeats
        self._share = None if repeats is None else np.repeat(1 / repeats, repeats)
        self._keys = {id(metric): self._key(metric.loss) for metric in metrics}
        for metric in metrics:
            if metric.loss._compares_within_folds:
                for role, layout in kept.items():
                    self._check_every_class(metric.name, role, layout)
        self._baseline, self._constant = self._score_baseline()

    def record(
        self, predictions: Mapping[str, Responses], *, route: str, **fields: Any
    ) -> tuple[Record, Floats]:
        """Return the record, and the loss of every main prediction, weighted or not."""
        scored, notes, all_values = [], {}, None
        for metric in self.metrics:
            found, values = self.score(metric, predictions)
            scored.append(found)
            all_values = values if all_values is None else all_values
            held_out = self._held_out("main", predictions["main"][metric.loss.response])
            notes |= {note.code: note for note in metric.loss._diagnose(held_out)}
        assert all_values is not None
        targets, given = self.targets, fields.pop("notes", ())
        has_positive = any(metric.loss._needs == "binary" for metric in self.metrics)
        record = Record(
            rows=self.rows,
            loss=scored[0],
            metrics={metric.name: metric for metric in scored[1:]},
            baseline=self._baseline,
            constant=self._constant,
            pos_label=held_out.pos_label if has_positive else None,
            facts=self._facts(fields.pop("n_features", None)),
            notes=(*given, *notes.values()),
            route=route,
            targets_digest=targets.fingerprint(),
            training_digest=digest(*(np.sort(s.train) for s in self.main if s.train is not None)),
            **fields,
        )
        return record, all_values

    def score(self, metric: Metric, predictions: Mapping[str, Responses]) -> tuple[Scored, Floats]:
        """Return one metric on the rows that count, and its values on all main predictions."""
        loss, by_role = metric.loss, {}
        for role in sorted(predictions, key=lambda role: role == "main"):  # the main splits last
            held_out = self._held_out(role, predictions[role][loss.response])
            self._check_predictions(held_out, role)
            all_values = loss._values(held_out)
            values = all_values[self._counted[role]]
            self._check_values(metric, values, role)
            shifts = loss._fold_shifts(held_out)
            by_role[role] = values if shifts is None else values + shifts[self._counted[role]]
        trials = None
        if loss._is_proportion:
            risk = float(held_out.weights[self._counted["main"]] @ values)
            trials = loss._trials(held_out, risk)
        scored = Scored(
            name=metric.name,
            key=self._keys[id(metric)],
            values=values,
            by_role=by_role,
            bounds=loss._bounds_for(self.targets),
            trials=trials,
            is_error_rate=loss._is_error_rate and self.targets.y.ndim == 1,
            is_score=metric.is_score,
        )
        return scored, all_values

    def _held_out(self, role: str, y_pred: Array) -> HeldOut:
        return HeldOut(
            y_pred, self.targets, self.layouts[role], self._share if role == "main" else None
        )

    def _key(self, loss: Loss) -> str:
        """Return a text that differs between losses that can't be compared."""
        settings = {name: value for name, value in loss.get_params().items() if not callable(value)}
        positive = self.targets.positive if loss._needs == "binary" else None
        return f"{loss.name} {positive} {joblib.hash(settings) if settings else ''}"

    def _score_baseline(self) -> tuple[Scored | None, Any]:
        """Score the best constant of each training set, and name a typical one."""
        metric, layout = self.metrics[0], self.layouts["main"]
        with np.errstate(all="ignore"):
            constants = metric.loss._constants(TrainingRows(self.targets, self.main))
        if self.main:
            y_pred = constants[layout.folds]
        else:
            y_pred = np.broadcast_to(constants, (len(self.targets), *constants.shape[1:]))
        try:
            scored, _ = self.score(metric, {"main": {metric.loss.response: y_pred}})
        except _NotFinite:
            return None, None
        constant = None
        if metric.loss.response == "predict" and constants.ndim == 1:
            constant = np.sort(constants)[len(constants) // 2].item()
        return scored, constant

    def _facts(self, n_features: int | None) -> Facts:
        counts, codes = self.targets.class_counts(), self.targets.codes
        if counts is None or codes is None:
            return Facts(n_features=n_features)
        by_class = any(metric.loss._needs in ("binary", "classes") for metric in self.metrics)
        return Facts(
            n_features=n_features,
            n_events=int(counts.min() if by_class else counts.sum() - counts.max()),
            is_sorted_by_class=bool(np.count_nonzero(codes[1:] != codes[:-1]) < len(counts)),
        )

    def _check_every_class(self, name: str, role: str, layout: Layout) -> None:
        classes, codes = self.targets.classes, self.targets.codes
        assert classes is not None and codes is not None
        cells = codes[layout.rows].astype(np.intp)
        if layout.folds is not None:
            cells += layout.folds.astype(np.intp) * len(classes)
        counts = np.bincount(cells, minlength=layout.n_folds * len(classes)).reshape(
            -1, len(classes)
        )
        lacking = (counts == 0) & counts.any(axis=1, keepdims=True)
        if len(classes) < 2 or lacking.any():
            fold, code = np.argwhere(lacking)[0] if lacking.any() else (0, 0)
            raise ValueError(
                f"{name} compares rows of different classes within each fold, because scores from "
                f"different models can't be pooled, and fold {fold} of the {role} splits lacks a class "
                f"({classes[code].item()!r}). Leave-one-out and one-class folds can't give it: "
                "use fewer, stratified folds, such as an integer cv."
            )

    def _check_predictions(self, held_out: HeldOut, role: str) -> None:
        y_pred = held_out.y_pred[self._counted[role]]
        if y_pred.dtype.kind == "f" and not np.isfinite(y_pred).all():
            self._refuse(
                ~np.isfinite(y_pred).reshape(len(y_pred), -1).all(axis=1), "The prediction", role
            )

    def _check_values(self, metric: Metric, values: Floats, role: str) -> None:
        low, high = float(values.min()), float(values.max())
        if not math.isfinite(high - low):
            bad = np.isinf(values) if np.isinf(values).any() else np.isnan(values)
            self._refuse(bad, f"The loss {metric.name}", role)
        if max(-low, high) > 1e150:
            self._refuse(np.abs(values) > 1e150, f"The square of the loss {metric.name}", role)

    def _refuse(self, bad: Array, what: str, role: str) -> None:
        rows = name_rows(self.rows.layouts[role].positions(bad))
        raise _NotFinite(
            f"{what} is not finite (NaN or infinite) in {rows}. No row is dropped silently: "
            "mend the model or the data, or choose another loss."
        )


class _NotFinite(ValueError):
    """A prediction or a loss is NaN or infinite."""


def check_shapes(predictions: Responses, targets: Targets) -> None:
    """Refuse predicted values that would broadcast against y, or can't equal its labels."""
    if (y_pred := predictions.get("predict")) is None:
        return
    y = targets.y
    if y_pred.shape[1:] != y.shape[1:]:
        raise ValueError(
            f"The predictions have shape {y_pred.shape}, which does not match y's {y.shape}."
        )
    if (y.dtype.kind in "US") != (y_pred.dtype.kind in "US"):
        raise TypeError(
            f"y holds values like {y.flat[0].item()!r} and the predictions ones like "
            f"{y_pred.flat[0].item()!r}. They must both be strings, or both be numbers."
        )


def unseen_classes(targets: Targets, main: Sequence[Splits]) -> list[Diagnostic]:
    """Return a note if some fold's model has not seen a class."""
    if targets.classes is None:
        return []
    training = TrainingRows(replace(targets, weights=None), main)
    unseen = targets.classes[(training.totals(by_class=True) == 0).any(axis=0)].tolist()
    if not unseen:
        return []
    return [
        Diagnostic(
            code="unseen_class",
            cause=f"Some folds' training rows lack a class ({unseen[:5]}). Those models can't "
            "predict it, and its probability is taken as 0.",
            remedy="Merge rare classes, or collect more rows of them.",
            numbers={"n_classes": len(unseen)},
        )
    ]
