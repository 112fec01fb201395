"""The result of estimating one model's risk."""

import math
from collections.abc import ItemsView, Iterator, KeysView, Mapping, Sequence, ValuesView
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, TypedDict, overload

import numpy as np

from .._data.predictions import Predictions
from .._diagnostics.after_fits import diagnose
from .._estimation.estimates import Settings, against_baseline, estimate
from .._estimation.prediction_intervals import count_needed
from .._estimation.recording import Record
from .._estimation.row_losses import RowLosses
from .._inputs.request import check_settings
from .._reading.accessors import as_score, estimate_of, is_same_figure, range_of, record_of
from .._records.context import Context, Diagnostic, announce
from .._records.estimate import Baseline, Estimate, Interval, Measure, Quotable, Widened, as_measure
from .._report import risk_report
from .._report.document import Document
from .._report.reportable import Reportable
from .._support.checks import check_level
from .._support.types import Array, Floats, Ints, Rows
from ..intervals._base import IntervalMethod
from ..intervals._table import get_interval
from ..losses._table import Measures
from ..widenings._base import Widening
from ..widenings._ends import Ends
from ..widenings._table import get_free_widening, get_widening, is_auto, plan_of
from .breakdown import Breakdown, break_down
from .reevaluation import revise


class Folds(Protocol):
    """The type of `RiskResult.folds`, a plain dict whose keys depend on the scorers' names."""

    # Two keys are exceptions to the rule for all others, which mypy calls an overlap.
    @overload
    def __getitem__(self, key: Literal["estimator"], /) -> list[Any]: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, key: Literal["indices"], /) -> dict[str, Sequence[Ints]]: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, key: str, /) -> Floats: ...
    def __contains__(self, key: object, /) -> bool: ...
    def __iter__(self) -> Iterator[str]: ...
    def __len__(self) -> int: ...
    def keys(self) -> KeysView[str]: ...
    def values(self) -> ValuesView[Any]: ...
    def items(self) -> ItemsView[str, Any]: ...
    def get(self, key: str, default: None = None, /) -> Any: ...


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RiskResult(Quotable, Reportable):
    """A model's measures with their intervals. It holds no X and no model.

    `value` and `interval` are the first measure's, as the result prints them. ``result["recall"]``
    is any measure's `Estimate`, and ``format(result, ".3f")`` gives ``"0.833 (0.817 to 0.849)"``.
    The result holds y only if it was asked to store its predictions.

    Attributes
    ----------
    name : str
        The first measure, such as ``"roc_auc"`` or ``"neg_log_loss"``.
    value : float
        Its estimate.
    interval : Interval
        The interval to report. It contains `plain_interval`. A holdout's adds only an
        allowance for skew, or with `time` for shocks that last.
    plain_interval : Interval
        What a test set of as many rows would give.
    standard_error : float
        The standard error, not widened. That of pooled runs holds the variance between them.
    loss : str
        The name of the loss behind the first measure, such as ``"one_minus_roc_auc"``.
    risk : float
        The estimated mean loss on new rows. Lower is better.
    risk_interval, widened_risk_interval : Interval
        The plain interval of `risk`, and the one to report.
    widening : Widened or None
        What the widening found, with its own raw interval; None for a holdout.
    metrics : dict of str to Estimate
        Each requested metric, in its own units.
    baseline : Baseline or None
        The best constant prediction; None if its loss is not finite.
    diagnostics : tuple of Diagnostic
        Reasons to doubt the intervals.
    pos_label : object
        The positive class, if the loss or a metric has one.
    n_samples : int
        The number of distinct tested rows of positive weight.
    n_groups : int or None
        The number of tested groups.
    n_fits : int
        The number of splits, each a real fit or its closed form. The refit is not counted.
    route : str
        Where the predictions came from: ``"closed_form"``, ``"newton"``,
        ``"cross_val_predict"``, ``"loop"``, ``"out_of_bag"``, ``"search"``, ``"out_of_fold"``
        or ``"holdout"``.
    measure : Measure
        The first measure's words, direction and format.
    context : Context
        What was evaluated, and how.
    folds : dict or None
        From `cross_val_interval`, what `cross_validate` returns for the main splits. A score
        that is undefined in a fold is NaN. The spread of the scores is no confidence interval.
        A pickle leaves out the models, and JSON has only the scores.
    """

    name: str
    value: float
    interval: Interval
    plain_interval: Interval
    standard_error: float
    loss: str
    risk: float
    risk_interval: Interval
    widened_risk_interval: Interval
    widening: Widened | None
    metrics: dict[str, Estimate]
    baseline: Baseline | None
    diagnostics: tuple[Diagnostic, ...]
    pos_label: Any
    n_samples: int
    n_groups: int | None
    n_fits: int
    route: str
    measure: Measure
    context: Context
    folds: Folds | None = None
    _risk: Estimate
    # None in the result of a pickled wrapper or search, which has `_ranges` instead: by unit and
    # measure, the intervals for one period or group that the summary states.
    _record: Record | None
    _ranges: dict[tuple[str, str], Interval] = field(default_factory=dict)
    _settings: Settings

    @property
    def predictions(self) -> dict[str, Array | list[Array]] | None:
        """The held-out predictions of the main splits, as new columns; None if not stored.

        The columns are `row` (its position in the data), `fold`, `y_true`, `y_pred`, and
        `y_proba` or `y_score` where the model has them. With two classes these are the
        positive class's. With more, or with several outputs, a column is a list of arrays.
        ``pandas.DataFrame(result.predictions)`` makes a table of them. A `mean_interval` has `row`
        and `value`. Pooled runs have none.
        """
        stored = None if self._record is None else self._record.predictions
        if stored is not None and self.context.is_of_marks:
            return {
                "row": stored.main_rows.copy(),
                "value": stored.response("main", "predict").copy(),
            }
        return None if stored is None else prediction_columns(stored)

    def by(self, labels: Rows | Mapping[str, Rows]) -> "Breakdown[RiskResult]":
        """Return every measure for each subgroup of the rows, with no fit.

        It needs stored predictions.

        Parameters
        ----------
        labels : array-like of shape (n_rows,), or frame of shape (n_rows, n_columns)
            A label for each row of the data, tested or not, matched by position. Several
            columns, in a frame or a list of Series, are crossed. Missing labels are a subgroup.
            There may be up to 200. A subgroup's result also takes labels for its own rows only.

        Returns
        -------
        Breakdown
            A mapping from each label to its `RiskResult`.

        Notes
        -----
        A subgroup's plain interval is that of its own rows. It is widened by the factor
        that all rows have for that measure, and by their allowance in proportion to its
        risk. Its AUC counts all pairs within folds together. No interval allows for the
        number of subgroups.

        Examples
        --------
        >>> from sklearn_cvrisk import holdout_risk
        >>> y_true, y_pred = [0, 1] * 100, [0, 1, 0, 1, 0, 1, 0, 1, 0, 0] * 20
        >>> result = holdout_risk(y_true, y_pred, loss="zero_one", store_predictions=True)
        >>> by_truth = result.by(y_true)
        >>> by_truth[1].risk, by_truth[1].n_samples
        (0.2, 100)
        """
        breakdown = break_down(self, labels, build_result)
        announce(breakdown.diagnostics[len(self.diagnostics) :])
        return breakdown

    def reevaluate(
        self,
        *,
        confidence_level: float | None = None,
        interval: str | IntervalMethod | None = None,
        widening: float | str | Widening | None = None,
        metrics: Measures | None = None,
        threshold: float | None = None,
        baseline: Rows | None = None,
    ) -> "RiskResult":
        """Return a new result from the same fits. None keeps a setting.

        The last three parameters need stored predictions.

        Parameters
        ----------
        confidence_level : float, optional
            The level of every interval.
        interval : str or IntervalMethod, optional
            The plain interval.
        widening : float, str or Widening, optional
            A fixed factor, or the widening whose extra fits were made.
        metrics : list or dict, optional
            Measures to add, as for `CVRiskEstimator`.
        threshold : float, optional
            With two classes, call a row positive from this probability up. It changes every
            measure of labels, the risk included. Choose it before looking at the results.
        baseline : array-like of n_rows rows, optional
            In place of the best constant, each row's prediction by a rule that needed no
            training, such as last week's value. It holds numbers, labels, or scores or
            probabilities as for `holdout_risk`. It may be missing for untested rows.

        Returns
        -------
        RiskResult
            The new result. This one is unchanged.
        """
        record, settings = record_of(self)
        if confidence_level is not None:
            settings = replace(settings, confidence_level=check_level(confidence_level))
        if interval is not None:
            settings = replace(settings, interval=get_interval(interval))
        if widening is not None:
            if record.is_holdout:
                raise ValueError("A holdout result is not widened: its interval already holds.")
            chosen = get_widening(widening)
            if plan_of(chosen) != record.loss.planned:
                chosen = get_free_widening(chosen, "reevaluate")
            elif not is_auto(chosen):
                for each in record.metrics.values():
                    if each.planned is None:
                        raise ValueError(f'{each.fallback_reason} Keep widening="auto".')
            settings = replace(settings, widening=chosen)
        if settings.interval.is_for_time_order and settings.widening is not None:
            get_free_widening(settings.widening, "an interval for rows in time order")
        is_resampled = any(e.metric.traits.is_resampled for e in record.scored)
        if is_resampled and settings.interval.is_for_time_order and not self.context.in_time_order:
            raise ValueError(
                "A scorer was resampled with no regard to the order of the rows. Fit again with "
                f'interval="{settings.interval.name}".'
            )
        has_groups = (record.whole or record).loss.groups is not None and record.loss.time is None
        check_settings(settings, record.loss.metric, has_groups=has_groups)
        record = revise(record, settings, metrics=metrics, threshold=threshold, baseline=baseline)
        result = build_result(record, settings)
        if threshold is None:
            result = replace(result, folds=self.folds)
        known = {diagnostic.code for diagnostic in self.diagnostics}
        announce(diagnostic for diagnostic in result.diagnostics if diagnostic.code not in known)
        return result

    def next_period_interval(self, metric: str | None = None) -> Interval:
        """Return the range of the figure in the next period, which is as long as a test fold.

        The widened interval is about the long-run mean. This one is about a single period,
        so it is much wider. It needs four folds or more, each a stretch of time.

        Parameters
        ----------
        metric : str, optional
            A name in `metrics`; by default, the first measure. One that is no mean of row
            losses, such as RMSE or AUC, needs stored predictions.

        Returns
        -------
        Interval
            A prediction interval, in the metric's own units.

        Notes
        -----
        With u the k periods' figures, as logarithms for a positive risk with no upper limit,
        it holds ``mean(u) ± t * sd(u) * sqrt(1 + 1 / k)`` and, to allow for drift,
        ``u[-1] ± t * sqrt(mean(diff(u) ** 2))``. It can't foresee a kind of change that
        the tested periods did not show. A period where the metric is undefined is skipped.
        """
        return range_of(self, "period", metric)

    def new_group_interval(self, metric: str | None = None) -> Interval:
        """Return the range of the figure in a new group, such as the next site.

        The widened interval is about the mean over many groups. This one is about a single
        group of about ``context.group_size`` rows; a much smaller one varies more. It needs
        four groups or more.

        Parameters
        ----------
        metric : str, optional
            A name in `metrics`; by default, the first measure. One that is no mean of row
            losses, such as RMSE or AUC, needs stored predictions.

        Returns
        -------
        Interval
            A prediction interval, in the metric's own units.

        Notes
        -----
        With u the k groups' figures, as logarithms for a positive risk with no upper limit,
        it is ``mean(u) ± t * sd(u) * sqrt(1 + 1 / k)``. A group where the metric is
        undefined, as AUC is with one class, is skipped.
        """
        return range_of(self, "group", metric)

    def rows_needed(self, half_width: float, metric: str | None = None) -> int:
        """Return the total number of rows at which the widened interval would be this narrow.

        With groups it is the number of groups. This is a plan, not a promise: it takes
        the width to shrink as one over the square root of the count, with the same
        widening. It holds the model fixed: `learning_curve_interval` says what more training
        rows would gain.

        Parameters
        ----------
        half_width : float
            Half the wanted width, in the measure's own units.
        metric : str, optional
            A name in `metrics`; by default, the first measure.

        Returns
        -------
        int
            The rows or groups, counting those already there, rounded up to two digits.
        """
        record_of(self)[0].check_single_run("The number of rows needed")
        found = estimate_of(self, metric)
        # A test set's allowance for skew fades faster than its width.
        is_plain = found.widening is None and not self.context.in_time_order
        interval = found.plain_interval if is_plain else found.interval
        return count_needed(interval, self.n_groups or self.n_samples, half_width)

    def _without_rows(self) -> "RiskResult":
        """Return the figures and all that the summary needs, with no array by row."""
        return replace(self, folds=None, _record=None, _ranges=risk_report.ranges(self))

    def _for_json(self) -> "RiskResult":
        if self.folds is None:
            return self
        # Times differ from run to run, and the scores of single rows are rows.
        scores: dict[str, Any] = {
            key: self.folds[key]
            for key in self.folds
            if key.startswith(("test_", "train_")) and len(self.folds[key]) < self.n_samples
        }
        return replace(self, folds=scores)

    def __getitem__(self, name: str) -> Estimate:
        names = list(dict.fromkeys([self.name, *self.metrics]))
        if not isinstance(name, str):
            raise TypeError(f"A result is indexed by one of its measures, {names}; got {name!r}.")
        try:
            return estimate_of(self, name)
        except ValueError:
            raise KeyError(
                f"{name} is none of this result's measures, {', '.join(names)}. What "
                "cross_validate returns is in result.folds."
            ) from None

    def __contains__(self, name: object) -> bool:
        return name in (self.name, self.loss, *self.metrics)

    def _document(self) -> Document:
        return risk_report.risk_document(self)

    def __repr__(self) -> str:
        return risk_report.one_line(self)


def build_result(
    record: Record, settings: Settings, wholes: Mapping[RowLosses, Ends] | None = None
) -> RiskResult:
    """Compute every interval and diagnostic of a record.

    For a subgroup, `wholes` may hold what it borrows from each of the losses of all rows.
    """

    def estimated(losses: RowLosses, *, strict: bool = False) -> Estimate:
        whole = wholes.get(losses.whole) if wholes and losses.whole else None
        return estimate(losses, settings, strict=strict, whole=whole)

    loss = record.loss
    risk = estimated(loss, strict=True)
    metrics = {
        name: replace(estimated(losses), baseline=record.baseline_values.get(name))
        for name, losses in record.metrics.items()
    }
    baseline = None
    if record.baseline is not None:
        baseline = against_baseline(loss, record.baseline, record.constant, settings, risk)
    return RiskResult(
        **figures_of(record, risk, metrics, baseline),
        metrics=metrics,
        diagnostics=tuple(diagnose(record, settings, risk)),
        pos_label=record.pos_label,
        n_samples=loss.n_samples,
        n_groups=loss.n_groups,
        n_fits=record.context.n_fits,
        route=record.context.route,
        context=replace(record.context, in_time_order=settings.in_time_order(loss)),
        _record=record,
        _settings=settings,
    )


class Figures(TypedDict):
    """The fields of a RiskResult that follow from its risk."""

    name: str
    value: float
    interval: Interval
    plain_interval: Interval
    standard_error: float
    loss: str
    risk: float
    risk_interval: Interval
    widened_risk_interval: Interval
    widening: Widened | None
    baseline: Baseline | None
    measure: Measure
    _risk: Estimate


def figures_of(
    record: Record, risk: Estimate, metrics: Mapping[str, Estimate], baseline: Baseline | None
) -> Figures:
    """Turn the estimates of the loss into those of the first measure, which the result prints."""
    if baseline is not None:
        risk = replace(risk, baseline=baseline.risk)
    first = _first_measure(risk, metrics)
    if baseline is not None:
        losses = record.losses_of(first.name)
        assert losses is not None
        baseline = replace(
            baseline,
            value=losses.metric.reported(baseline.risk),
            difference=losses.metric.reported_estimate(baseline.difference, is_difference=True),
        )
    return Figures(
        name=first.name,
        value=first.value,
        interval=first.interval,
        plain_interval=first.plain_interval,
        standard_error=first.standard_error,
        loss=risk.name,
        risk=risk.value,
        risk_interval=risk.plain_interval,
        widened_risk_interval=risk.interval,
        widening=first.widening,
        baseline=baseline,
        measure=first.measure,
        _risk=risk,
    )


def _first_measure(risk: Estimate, metrics: Mapping[str, Estimate]) -> Estimate:
    """Return the risk as it was asked for: as a metric, or as the score that it was made of."""
    same = (found for found in metrics.values() if is_same_figure(found, risk))
    opposite = (found for found in metrics.values() if _counts_the_rest(found, risk))
    first = next(opposite, None) or next(same, risk)
    score = as_score(risk)
    if as_score(first).name == score.name and score.name not in metrics:
        return score
    return first


def _counts_the_rest(found: Estimate, risk: Estimate) -> bool:
    """Return whether one is an error rate, and the other the accuracy that goes with it."""
    if not risk.measure.correct or found.measure.correct != risk.measure.correct:
        return False
    is_opposite = found.measure.higher_is_better != risk.measure.higher_is_better
    return is_opposite and math.isclose(as_measure(found).value + as_measure(risk).value, 1)


def prediction_columns(predictions: Predictions) -> dict[str, Array | list[Array]]:
    """Return fresh columns, with one entry for each prediction of the main splits."""
    targets, responses = predictions.targets, predictions.responses["main"]
    rows, folds = predictions.main_rows, predictions.layouts["main"].folds
    columns: dict[str, Array | None] = {
        "row": rows.astype(np.intp),
        "fold": np.zeros(len(rows), np.intp) if folds is None else folds.astype(np.intp),
        "y_true": targets.y[rows],
        "y_pred": responses.get("predict", responses.get("number")),
    }
    chances, scores = responses.get("predict_proba"), responses.get("decision_function")
    if predictions.given is not None and chances is not None:
        scores = None  # they were derived from the probabilities
    if targets.is_binary:
        chances = None if chances is None else chances[:, targets.positive]
        if scores is not None and targets.positive == 0:
            scores = -scores  # a decision function is that of the second class
    columns |= {"y_proba": chances, "y_score": scores}
    if columns["y_pred"] is None:
        columns["y_pred"] = scores
    return {name: _column(values) for name, values in columns.items() if values is not None}


def _column(values: Array) -> Array | list[Array]:
    """Return a copy. A frame takes no array of two dimensions, but does take a list of its rows."""
    return values.copy() if values.ndim == 1 else list(values.copy())
