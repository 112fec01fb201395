"""What a result keeps, so that it can answer new questions: never X, and never a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import sklearn

from .._core.context import Context
from .._core.diagnostic import Diagnostic
from .._core.predictions import Predictions
from .._core.serial import middle, serial_correlation
from .._core.splits import Splits, is_backtest
from .._core.targets import digest
from .._core.types import Floats
from .._core.version import __version__
from .._core.workers import Workers
from ..losses._metric import Metric
from .baseline import baseline_losses, baseline_value, typical_constant
from .class_errors import errors_by_class
from .estimates import Settings
from .row_losses import RowLosses
from .scoring import score


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where predictions came from: all that a record can't read from them."""

    route: str
    n_fits: int = 0
    model: str | None = None
    n_features: int | None = None
    can_halve: bool = False
    is_backtest: bool = False
    training_digest: str
    notes: tuple[Diagnostic, ...] = ()

    @classmethod
    def of(cls, main: Sequence[Splits], **known: Any) -> "Origin":
        """Return the origin of predictions on these main splits."""
        trains = (np.sort(splits.train) for splits in main if splits.train is not None)
        return cls(is_backtest=is_backtest(main), training_digest=digest(*trains), **known)


@dataclass(frozen=True, kw_only=True, eq=False)
class Record:
    """Everything that a result is computed from. `predictions` is None unless they are stored."""

    loss: RowLosses
    metrics: dict[str, RowLosses] = field(default_factory=dict)
    baseline: RowLosses | None = None
    baseline_values: dict[str, float | None] = field(default_factory=dict)
    constant: Any = None
    pos_label: Any = None
    origin: Origin
    context: Context
    doubts: tuple[Diagnostic, ...] = ()
    targets_digest: str
    # For the diagnostics: the rows of a rare class, and signs of the rows' order.
    n_rare: int | None = None
    is_sorted_by_class: bool = False
    residual_correlation: float | None = None
    predictions: Predictions | None = None

    @property
    def is_holdout(self) -> bool:
        """Whether the predictions are one model's, on a test set."""
        return self.origin.route == "holdout"

    def losses_of(self, metric: str | None) -> RowLosses | None:
        """Return the losses of a metric, or of the risk; None if there is no such metric."""
        if metric is not None and metric in self.metrics:
            return self.metrics[metric]
        return self.loss if metric in (None, self.loss.metric.name) else None


def make_record(
    metrics: Sequence[Metric],
    predictions: Predictions,
    settings: Settings,
    origin: Origin,
    *,
    store_predictions: bool = False,
    workers: Workers | None = None,
) -> tuple[Record, Floats]:
    """Score the risk, which is the first metric, and the others.

    Return the record, and the loss of every main prediction, whatever its weight.
    """
    risk, baseline = metrics[0], predictions.of_baseline()
    scored: list[RowLosses] = []
    doubts: dict[str, Diagnostic] = {}
    for metric in metrics:
        if metric is not risk and is_same_loss(metric, risk):
            scored.append(replace(scored[0], metric=metric))
            continue
        losses, values, found = score(metric, predictions, settings, workers)
        if metric is risk:
            all_values = values
        scored.append(losses)
        doubts |= {doubt.code: doubt for doubt in found}
    against = baseline_losses(risk, baseline, settings)

    def kept(losses: RowLosses) -> RowLosses:
        if store_predictions:
            return losses
        return replace(losses, metric=replace(losses.metric, loss=None))

    targets = predictions.targets
    has_positive = any(metric.traits.needs == "binary" for metric in metrics)
    record = Record(
        loss=kept(scored[0]),
        metrics={losses.metric.name: kept(losses) for losses in scored[1:]},
        baseline=None if against is None else kept(against),
        baseline_values={each.name: baseline_value(each, baseline) for each in metrics[1:]},
        constant=None if against is None else typical_constant(risk, predictions),
        pos_label=targets.pos_label if has_positive else None,
        origin=origin,
        context=replace(
            _context(metrics, predictions, origin),
            errors_by_class=errors_by_class(scored[0], targets),
        ),
        doubts=tuple(doubts.values()),
        targets_digest=targets.fingerprint(),
        predictions=predictions if store_predictions else None,
        **_signs(metrics, predictions),
    )
    return record, all_values


def is_same_loss(first: Metric, second: Metric) -> bool:
    """Return whether two metrics of one request would be computed alike."""
    if first.loss is not None and first.loss is second.loss:
        return True
    # Two functions that could not be probed may differ, though they share a name.
    is_known = first.traits.needs is not None or first.identity.probe is not None
    return is_known and first.response == second.response and first.identity == second.identity


def _context(metrics: Sequence[Metric], predictions: Predictions, origin: Origin) -> Context:
    targets, main = predictions.targets, predictions.counted_layouts["main"]
    n_events, within_groups = None, False
    if targets.codes is not None and targets.classes is not None and len(targets.classes) == 2:
        n_events = int(np.count_nonzero(targets.codes[main.tested] == targets.positive))
    if targets.groups is not None and main.folds is not None:
        within_groups = any(metric.traits.within_folds for metric in metrics)
        groups, one_of_fold = targets.groups[main.rows], np.zeros(main.n_folds, dtype=np.intp)
        one_of_fold[main.folds] = groups
        within_groups &= bool((one_of_fold[main.folds] == groups).all())
    return Context(
        model=origin.model,
        target=targets.name,
        is_classification=targets.is_classification and not targets.is_inferred,
        n_events=n_events,
        event=None if n_events is None else str(targets.pos_label),
        is_weighted=targets.weights is not None,
        n_folds=None if main.folds is None else main.n_folds,
        is_backtest=origin.is_backtest,
        within_groups=within_groups,
        can_halve=origin.can_halve,
        versions={"sklearn_cvrisk": __version__, "scikit-learn": sklearn.__version__},
    )


def _signs(metrics: Sequence[Metric], predictions: Predictions) -> dict[str, Any]:
    """Return what the diagnostics need to know of y, which the record may not keep."""
    targets = predictions.targets
    if targets.codes is None:
        return {"residual_correlation": _residual_order(predictions)}
    codes = targets.codes[predictions.counted_layouts["main"].tested]
    counts = targets.class_counts()
    assert counts is not None
    by_class = any(metric.traits.needs in ("binary", "classes") for metric in metrics)
    return {
        "n_rare": int(counts.min() if by_class else counts.sum() - counts.max()),
        "is_sorted_by_class": bool(np.count_nonzero(codes[1:] != codes[:-1]) < len(counts)),
    }


def _residual_order(predictions: Predictions) -> float | None:
    """Signed residuals show dependent rows sooner than their losses do."""
    y, layout = predictions.targets.y, predictions.counted_layouts["main"]
    y_pred = predictions.responses["main"].get("predict")
    if y_pred is None or any(a.ndim > 1 or a.dtype.kind not in "iuf" for a in (y, y_pred)):
        return None
    y_pred = y_pred[predictions.counted["main"]]
    if layout.repeats is not None:
        y_pred = y_pred[np.cumsum(layout.repeats) - 1]
    some = middle(len(y_pred))
    return serial_correlation(np.subtract(y[layout.tested][some], y_pred[some], dtype=float))
