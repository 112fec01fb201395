"""Evaluate losses on held-out predictions."""

from collections.abc import Mapping, Sequence
from typing import Any

import joblib
import numpy as np

from .._core.diagnostic import Diagnostic
from .._core.held_out import HeldOut
from .._core.splits import Layout, Splits, training_share
from .._core.targets import Targets, digest
from .._core.training import TrainingRows
from .._core.types import Array, Floats, Response, Responses
from .._diagnostics.from_losses import Facts
from .._diagnostics.serial import middle, serial_correlation
from ..losses._base import Loss, row_values
from ..losses._table import Metric
from .guards import NotFinite, check_every_class, check_losses, check_predictions, check_range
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
        self.rows = Rows(
            n_rows=len(targets),
            layouts=kept,
            weights=weights,
            groups=targets.groups,
            training_share=training_share(main),
        )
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
            if metric.loss.traits.within_folds:
                for role, layout in kept.items():
                    check_every_class(metric.name, role, layout, targets)
        self._baseline, self._constant = self._score_baseline()

    def record(
        self,
        predictions: Mapping[str, Responses],
        *,
        route: str,
        n_fits: int = 0,
        planned: str | None = None,
        notes: Sequence[Diagnostic] = (),
        n_features: int | None = None,
    ) -> tuple[Record, Floats]:
        """Return the record, and the loss of every main prediction, whatever its weight."""
        loss, all_values = self.score(self.metrics[0], predictions)
        doubts = {note.code: note for note in notes}
        for metric in self.metrics:
            held_out = self._held_out("main", predictions["main"][metric.loss.response])
            doubts |= {note.code: note for note in metric.loss.find_doubts(held_out)}
        has_positive = any(metric.loss.traits.needs == "binary" for metric in self.metrics)
        record = Record(
            rows=self.rows,
            loss=loss,
            metrics={each.name: self.score(each, predictions)[0] for each in self.metrics[1:]},
            baseline=self._baseline,
            constant=self._constant,
            pos_label=held_out.pos_label if has_positive else None,
            facts=self._facts(n_features, predictions["main"].get("predict")),
            notes=tuple(doubts.values()),
            route=route,
            n_fits=n_fits,
            planned=planned,
            targets_digest=self.targets.fingerprint(),
            training_digest=digest(*(np.sort(s.train) for s in self.main if s.train is not None)),
        )
        return record, all_values

    def score(self, metric: Metric, predictions: Mapping[str, Responses]) -> tuple[Scored, Floats]:
        """Return one metric on the rows that count, and its values on all main predictions."""
        loss, by_role = metric.loss, {}
        for role in sorted(predictions, key=lambda role: role == "main"):  # the main splits last
            held_out = self._held_out(role, predictions[role][loss.response])
            check_predictions(held_out.y_pred[self._counted[role]], self.rows.layouts[role])
            all_values = row_values(loss, held_out)
            values = all_values[self._counted[role]]
            check_losses(metric.name, values, self.rows.layouts[role])
            if loss.traits.needs is None:
                mean = float(held_out.weights[self._counted[role]] @ values)
                check_range(metric.name, mean, loss.bounds)
            shifts = loss.fold_shifts(held_out)
            by_role[role] = values if shifts is None else values + shifts[self._counted[role]]
        trials = None
        if loss.traits.is_proportion:
            risk = float(held_out.weights[self._counted["main"]] @ values)
            trials = loss.count_trials(held_out, risk)
        scored = Scored(
            name=metric.name,
            key=self._keys[id(metric)],
            values=values,
            by_role=by_role,
            bounds=loss.bounds_for(self.targets),
            trials=trials,
            is_error_rate=loss.traits.is_error_rate and self.targets.y.ndim == 1,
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
        positive = self.targets.positive if loss.traits.needs == "binary" else None
        return f"{loss.name} {positive} {joblib.hash(settings) if settings else ''}"

    def _score_baseline(self) -> tuple[Scored | None, Any]:
        """Score the best constant of each training set, and name a typical one."""
        metric, layout = self.metrics[0], self.layouts["main"]
        with np.errstate(all="ignore"):
            constants = metric.loss.best_constants(TrainingRows(self.targets, self.main))
        if self.main:
            y_pred = constants[layout.folds]
        else:
            y_pred = np.broadcast_to(constants, (len(self.targets), *constants.shape[1:]))
        try:
            scored, _ = self.score(metric, {"main": {metric.loss.response: y_pred}})
        except NotFinite:
            return None, None
        constant = None
        if metric.loss.response == "predict" and constants.ndim == 1:
            some = np.sort(constants[:: 1 + len(constants) // 1000])
            constant = some[len(some) // 2].item()
        return scored, constant

    def _facts(self, n_features: int | None, y_pred: Array | None) -> Facts:
        counts, codes = self.targets.class_counts(), self.targets.codes
        if counts is None or codes is None:
            return Facts(n_features=n_features, residual_correlation=self._residual_order(y_pred))
        by_class = any(metric.loss.traits.needs in ("binary", "classes") for metric in self.metrics)
        return Facts(
            n_features=n_features,
            n_events=int(counts.min() if by_class else counts.sum() - counts.max()),
            is_sorted_by_class=bool(np.count_nonzero(codes[1:] != codes[:-1]) < len(counts)),
        )

    def _residual_order(self, y_pred: Array | None) -> float | None:
        """Signed residuals show dependent rows sooner than their losses do."""
        y, layout = self.targets.y, self.rows.layouts["main"]
        if y_pred is None or y.ndim > 1 or y.dtype.kind not in "iuf":
            return None
        y_pred = y_pred[self._counted["main"]]
        if layout.repeats is not None:
            y_pred = y_pred[np.cumsum(layout.repeats) - 1]
        some = middle(len(y_pred))
        return serial_correlation(np.subtract(y[self.rows.tested][some], y_pred[some], dtype=float))
