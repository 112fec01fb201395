"""What a result keeps, so that it can answer new questions: never X, and never a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import sklearn

from .._data.columns import as_label
from .._data.predictions import Predictions
from .._data.splits import Splits, period_ends, row_means, why_not_periods
from .._data.targets import Targets
from .._data.training import has_one_class_folds
from .._records.context import Context, Diagnostic
from .._records.estimate import stands_for_score
from .._support.strategies import digest
from .._support.types import Floats, Ints
from .._support.workers import Workers
from .._version import __version__
from ..losses._base import Undefined
from ..losses._metric import Metric, is_users_code
from .baseline import baseline_losses, baseline_value, typical_constant
from .estimates import Settings
from .row_losses import RowLosses
from .scoring import score, score_every_row
from .validity import why_undefined

# A heuristic: a smaller group's figure is mostly the noise of its few rows.
_LARGE_GROUP = 20
# A heuristic: fewer groups than this show too little of how groups differ.
_FEWEST_LARGE_GROUPS = 4

# With more, the counts would come close to a list of the rows.
_MOST_CLASSES = 100

# A heuristic: misses are rounding if they are within this power of the type's precision, times
# the spread of y. For doubles that is 4e-10.
_ROUNDING_POWER = 0.6


def context_of(main: Sequence[Splits], targets: Targets) -> Context:
    """Return the context of predictions on these splits. `assemble` adds what they show."""
    trains = (np.sort(splits.train) for splits in main if splits.train is not None)
    return Context(
        training_digest=digest(*trains), has_one_class_folds=has_one_class_folds(targets, main)
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Record:
    """Everything that a result is computed from. `predictions` is None unless they are stored."""

    loss: RowLosses
    metrics: dict[str, RowLosses] = field(default_factory=dict)
    baseline: RowLosses | None = None
    baseline_values: dict[str, float | None] = field(default_factory=dict)
    constant: object = None
    pos_label: object = None
    context: Context
    diagnostics: tuple[Diagnostic, ...] = ()
    # By name, why a metric has no value and is left out.
    undefined: dict[str, str] = field(default_factory=dict)
    targets_digest: str
    # For the diagnostics: the rows of a rare class, and whether the fit is exact.
    n_rare: int | None = None
    is_exact_fit: bool = False
    # If the model gives one answer on every row, the classes that it never gives.
    never_predicted: tuple[object, ...] = ()
    predictions: Predictions | None = None
    # For a subgroup: the record of all rows, and its own rows, tested or not.
    whole: "Record | None" = None
    members: Ints | None = None
    # For a mean of several runs: their own records, which hold any predictions.
    runs: tuple["Record", ...] = ()

    def stored(self, purpose: str) -> Predictions:
        """Return the predictions, or say how to get them."""
        if self.predictions is not None:
            return self.predictions
        self.check_single_run(purpose)
        remedy = "Make it again with store_predictions=True."
        if self.context.route == "search":
            remedy = "Pass the chosen model to cross_val_interval, with store_predictions=True."
        raise ValueError(
            f"{purpose} needs the held-out predictions, which this result did not keep. {remedy}"
        )

    def check_single_run(self, purpose: str) -> None:
        """Refuse to ask a mean of runs what only one model can answer."""
        if self.runs:
            raise ValueError(
                f"{purpose} is about one model, and this result is the mean of {len(self.runs)} "
                "runs. Ask the result of a single run."
            )

    @property
    def is_holdout(self) -> bool:
        """Whether the predictions are one model's, on a test set."""
        return self.context.route == "holdout"

    @property
    def scored(self) -> list[RowLosses]:
        """The losses of the risk, then those of each metric."""
        return [self.loss, *self.metrics.values()]

    def losses_of(self, metric: str | None) -> RowLosses | None:
        """Return the losses of a metric, or of the risk; None if there is no such metric.

        A risk that was made of a score also goes by that score's name, and is then reported as it.
        """
        if metric is not None and metric in self.metrics:
            return self.metrics[metric]
        risk = self.loss.metric
        if metric in (None, risk.name):
            return self.loss
        if metric == risk.measure.key and stands_for_score(risk.measure):
            score = replace(risk, name=risk.measure.key, score_offset=risk.measure.offset)
            return replace(self.loss, metric=score)
        return None


def make_record(
    metrics: Sequence[Metric],
    predictions: Predictions,
    settings: Settings,
    context: Context,
    *,
    store_predictions: bool = False,
    workers: Workers | None = None,
) -> tuple[Record, Floats]:
    """Score the risk, which is the first metric, and the others.

    Return the record, and the loss of every main prediction, whatever its weight.
    """
    risk = metrics[0]
    first, all_values = score_every_row(risk, predictions, settings, workers)
    others, reasons = [], {}
    for metric in metrics[1:]:
        if is_same_loss(metric, risk):
            others.append(replace(first, metric=metric))
            continue
        try:
            others.append(score(metric, predictions, settings, workers))
        except Undefined as error:
            reasons[metric.name] = why_undefined(metric, error)
    record = assemble([first, *others], predictions, settings, context, store_predictions)
    return replace(record, undefined=reasons), all_values


def assemble(
    scored: Sequence[RowLosses],
    predictions: Predictions,
    settings: Settings,
    context: Context,
    store_predictions: bool = True,
) -> Record:
    """Return the record of some losses, of which the first is the risk, with their baseline."""
    scored = [losses.in_context(context) for losses in scored]
    metrics = [losses.metric for losses in scored]
    risk = metrics[0]
    diagnostics = by_code((losses.metric, each) for losses in scored for each in losses.diagnostics)
    against = baseline_losses(risk, predictions, settings)

    values = {each.name: baseline_value(each, predictions) for each in metrics[1:]}
    if context.has_one_class_folds:
        constants = replace(predictions, rule=None, main=(), baseline_index=None)  # of all rows
        found = (baseline_value(each, constants) for each in metrics)
        scored = [
            replace(losses, constant_risk=None if value is None else losses.metric.reported(value))
            for losses, value in zip(scored, found, strict=True)
        ]

    def kept(losses: RowLosses) -> RowLosses:
        # A user's function may hold data. The library's own lets another result compute it too.
        if store_predictions or (losses.metric.loss and not is_users_code(losses.metric.loss)):
            return losses
        return replace(losses, metric=replace(losses.metric, loss=None))

    if any(losses.fallback_reason for losses in scored):
        context = replace(context, can_halve=False)
    targets = predictions.targets
    has_positive = any(metric.traits.needs == "binary" for metric in metrics)
    has_positive |= predictions.threshold is not None or context.threshold_source is not None
    record = Record(
        loss=kept(scored[0]),
        metrics={losses.metric.name: kept(losses) for losses in scored[1:]},
        baseline=None if against is None else kept(against),
        baseline_values=values,
        constant=None if against is None else typical_constant(risk, predictions),
        pos_label=targets.pos_label if has_positive else None,
        context=_completed(context, scored, predictions),
        diagnostics=tuple(diagnostics),
        targets_digest=targets.fingerprint(),
        predictions=predictions if store_predictions else None,
    )
    return _with_signs(record, metrics, predictions)


def by_code(found: Iterable[tuple[Metric, Diagnostic | None]]) -> list[Diagnostic]:
    """Return the first diagnostic of each kind, with the names of all the metrics that have it."""
    firsts: dict[str, Diagnostic] = {}
    for metric, each in found:
        if each is not None:
            first = firsts.get(each.code, replace(each, metrics=()))
            firsts[each.code] = replace(first, metrics=(*first.metrics, metric.name))
    return list(firsts.values())


def is_same_loss(first: Metric, second: Metric) -> bool:
    """Return whether two metrics of one request would be computed alike."""
    if first.loss is not None and first.loss is second.loss:
        return True
    # Two functions that could not be probed may differ, though they share a name.
    is_known = first.traits.needs is not None or first.identity.probe is not None
    return is_known and first.response == second.response and first.identity == second.identity


def _completed(context: Context, scored: Sequence[RowLosses], predictions: Predictions) -> Context:
    """Return the context with all that the predictions and their losses show."""
    metrics = [losses.metric for losses in scored]
    targets, main = predictions.targets, predictions.counted_layouts["main"]
    n_events, within_groups = None, False
    if targets.codes is not None and targets.is_binary:
        n_events = int(np.count_nonzero(targets.codes[main.tested] == targets.positive))
    if targets.groups is not None and main.folds is not None:
        within_groups = any(metric.traits.within_folds for metric in metrics)
        # Every fold is a single group if any one of its groups equals all the others.
        groups, group_of_fold = targets.groups[main.rows], np.zeros(main.n_folds, dtype=np.intp)
        group_of_fold[main.folds] = groups
        within_groups &= bool((group_of_fold[main.folds] == groups).all())
    if predictions.threshold is not None:
        context = replace(
            context,
            threshold=predictions.threshold,
            threshold_source="given",
            threshold_is_probability=True,
        )
    context = replace(
        context,
        errors_by_class=_errors_by_class(scored[0], targets),
        target=targets.name,
        is_classification=targets.is_classification and not targets.is_inferred,
        n_events=n_events,
        event=None if n_events is None else str(targets.pos_label),
        is_weighted=targets.weights is not None,
        n_folds=None if main.folds is None else main.n_folds,
        is_backtest=predictions.is_backtest,
        within_groups=within_groups,
        is_out_of_fold=context.route == "out_of_fold",
        versions={"sklearn_cvrisk": __version__, "scikit-learn": sklearn.__version__},
        baseline_is_given=predictions.rule is not None,
    )
    return _with_sizes(context, predictions)


def _with_sizes(context: Context, predictions: Predictions) -> Context:
    """Return the context with the typical size of a period and of a group, where there are such."""
    main, groups = predictions.counted_layouts["main"], predictions.targets.groups
    n_periods, period_size, group_size, has_large_groups = None, None, None, False
    reason = why_not_periods(main, predictions.is_backtest, predictions.targets.time)
    if main.folds is not None and reason is None:
        sizes = np.unique(main.folds, return_counts=True)[1]
        n_periods, period_size = len(sizes), round(float(np.median(sizes)))
    time, stamps = predictions.targets.time, predictions.targets.stamps
    if time is not None and stamps is not None:
        context = replace(context, periods=period_ends(main, time, stamps))
    if groups is not None:
        sizes = np.unique(groups[main.tested], return_counts=True)[1]
        group_size = round(float(np.median(sizes)))
        has_large_groups = group_size >= _LARGE_GROUP and len(sizes) >= _FEWEST_LARGE_GROUPS
    return replace(
        context,
        n_periods=n_periods,
        period_size=period_size,
        group_size=group_size,
        has_large_groups=has_large_groups,
    )


def _with_signs(record: Record, metrics: Sequence[Metric], predictions: Predictions) -> Record:
    """Return the record with what the diagnostics need to know of y, which it may not keep."""
    targets = predictions.targets
    if targets.codes is None:
        return replace(record, is_exact_fit=_is_exact_fit(predictions))
    codes = targets.codes[predictions.counted_layouts["main"].tested]
    counts = targets.class_counts()
    assert counts is not None
    if predictions.is_subgroup:
        counts = np.bincount(codes, minlength=len(counts))
    by_class = any(
        m.traits.needs in ("binary", "classes") or m.traits.is_resampled for m in metrics
    )
    # A measure of each class rests on the rarest; any other, on all but the most common.
    n_rare = counts.min() if by_class else counts.sum() - counts.max()
    return replace(record, n_rare=int(n_rare), never_predicted=_never_predicted(predictions))


def _is_exact_fit(predictions: Predictions) -> bool:
    """Return whether predicted numbers miss y by no more than rounding, on the scale of y."""
    y, y_pred = predictions.targets.y, predictions.responses["main"].get("predict")
    if y_pred is None or y_pred.shape[1:] != y.shape[1:] or y_pred.dtype.kind != "f":
        return False
    if y.dtype.kind not in "iuf":
        return False
    misses = np.abs(y_pred - y[predictions.layouts["main"].rows])[predictions.counted["main"]]
    return bool(misses.max() <= np.finfo(y_pred.dtype).eps ** _ROUNDING_POWER * np.std(y))


def _never_predicted(predictions: Predictions) -> tuple[object, ...]:
    classes, y_pred = predictions.targets.classes, predictions.responses["main"].get("predict")
    if classes is None or y_pred is None or y_pred.ndim > 1 or (y_pred != y_pred[0]).any():
        return ()
    return tuple(as_label(label) for label in classes[classes != y_pred[0]])


def _errors_by_class(losses: RowLosses, targets: Targets) -> dict[str, tuple[int, float]] | None:
    """Return each class's tested rows and their error rate, weighted as the risk is."""
    if targets.codes is None or targets.classes is None or len(targets.classes) > _MOST_CLASSES:
        return None
    if not losses.metric.traits.is_error_rate:
        return None
    main = losses.layouts["main"]
    errors = row_means(losses.values, main.repeats)
    codes = targets.codes[main.tested]
    weights = None if losses.weights is None else losses.weights[main.tested]
    sizes = np.bincount(codes)
    totals = sizes if weights is None else np.bincount(codes, weights)
    wrong = np.bincount(codes, errors if weights is None else errors * weights)
    return {
        str(targets.classes[code]): (int(sizes[code]), float(wrong[code] / totals[code]))
        for code in np.flatnonzero(sizes)
    }
