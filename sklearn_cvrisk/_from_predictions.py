"""Risk and intervals for predictions, or marks, that were made elsewhere."""

from dataclasses import replace

import numpy as np

from ._data.columns import as_array, as_codes, as_complete, check_aligned, index_digests
from ._data.predictions import Predictions
from ._data.splits import Layout, are_forward_windows, partition, whole_layout, why_not_periods
from ._data.targets import Targets, read_targets
from ._diagnostics.before_fits import check_classes_trained
from ._diagnostics.related_rows import check_sorted_folds, is_in_order, is_sorted_by_y
from ._engine.splitting import check_groups_whole, is_cut
from ._estimation.planning import empty_predictions
from ._estimation.recording import context_of, make_record
from ._estimation.validity import check_folds_known
from ._inputs.given import check_given, classes_of_columns, read_predictions, with_given_numbers
from ._inputs.request import is_auto_loss, read_measures, read_settings, responses_for, usual_score
from ._records.context import Context, announce
from ._results.risk import RiskResult, build_result
from ._scorers.specs import read_scoring
from ._support.checks import check_flag
from ._support.types import Floats, Ints, Rows
from .intervals._base import IntervalMethod
from .losses._marks import Mark
from .losses._metric import Asked, Identity
from .losses._table import SCORES, MeasureLike, Measures
from .widenings._base import Widening
from .widenings._table import get_free_widening


def holdout_risk(
    y_true: Rows,
    y_pred: Rows,
    *,
    loss: MeasureLike | None = None,
    scoring: Measures | None = None,
    interval: str | IntervalMethod = "auto",
    confidence_level: float = 0.95,
    metrics: Measures | None = (),
    pos_label: object = None,
    groups: Rows | None = None,
    sample_weight: Rows | None = None,
    time: Rows | None = None,
    classes: Rows | None = None,
    store_predictions: bool = True,
) -> RiskResult:
    """Estimate a model's risk from its predictions on a test set. It needs no widening.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true values.
    y_pred : array-like of n_samples rows
        What the loss and the metrics need: labels, numbers, scores or probabilities.
        One column of scores or probabilities is the last class's, or that of `pos_label`.
        Given probabilities, metrics of labels use the most probable class.
    loss : str, callable or Loss
        As for `CVRiskEstimator`, but only an (event, time) target has a default.
    scoring : str, scorer, or a list or dict of them, optional
        As for `cross_val_interval`, in place of `loss` and `metrics`.
    interval : str or IntervalMethod, default="auto"
        As for `CVRiskEstimator`.
    confidence_level : float, default=0.95
        The level of every interval.
    metrics : list or dict, default=()
        More losses, scores or scorers, as for `CVRiskEstimator`.
    pos_label : object, default=None
        As for `CVRiskEstimator`.
    groups, sample_weight : array-like of shape (n_samples,), optional
        As for `CVRiskEstimator.fit`.
    time : array-like of shape (n_samples,), optional
        Each row's date, period or number in time, in any row order and with ties. The
        interval then allows for errors that are related in time.
    classes : array-like, optional
        All the classes, in the order of the columns of `y_pred`. By default, the
        labels that a frame's columns name, as ``"high"`` or ``"p_high"`` does, or else
        the sorted labels of `y_true`.
    store_predictions : bool, default=True
        Whether the result keeps `y_true` and `y_pred`, which subgroups, thresholds
        and curves need.

    Returns
    -------
    RiskResult
        The risk and the metrics, with their intervals.

    Examples
    --------
    >>> result = holdout_risk([0, 1] * 50, ([0, 1] * 4 + [1, 1]) * 10, loss="zero_one")
    >>> result
    RiskResult(zero_one=0.100 [0.049, 0.176] at 95%, n_samples=100)
    """
    result = _assess(
        y_true,
        y_pred,
        folds=None,
        store_predictions=store_predictions,
        loss=loss,
        scoring=scoring,
        metrics=metrics,
        pos_label=pos_label,
        classes=classes,
        sample_weight=sample_weight,
        groups=groups,
        time=time,
        interval=interval,
        widening=None,
        confidence_level=confidence_level,
    )
    announce(result.diagnostics)
    return result


def out_of_fold_risk(
    y_true: Rows,
    y_pred: Rows,
    *,
    loss: MeasureLike | None = None,
    scoring: Measures | None = None,
    folds: Rows | None = None,
    widening: float | str | Widening = "auto",
    interval: str | IntervalMethod = "auto",
    confidence_level: float = 0.95,
    metrics: Measures | None = (),
    pos_label: object = None,
    groups: Rows | None = None,
    sample_weight: Rows | None = None,
    time: Rows | None = None,
    classes: Rows | None = None,
    store_predictions: bool = True,
) -> RiskResult:
    """Estimate the mean risk of the models that made some out-of-fold predictions.

    It fits nothing, so it says nothing of a model that is fitted again on all rows. That one
    can be clearly better; for it, use `cross_val_interval` or `CVRiskEstimator`.

    Parameters
    ----------
    y_true, y_pred : array-like of n_samples rows
        As for `holdout_risk`.
    loss : str, callable or Loss
        As for `holdout_risk`.
    scoring : str, scorer, or a list or dict of them, optional
        As for `cross_val_interval`, in place of `loss` and `metrics`.
    folds : array-like of shape (n_samples,), optional
        The label of each row's fold. AUC needs it, and the baseline uses it. With `time`, the
        folds are periods, or windows that move forward and may overlap.
    widening : "auto", float or Widening, default="auto"
        A widening that needs no extra fit. ``"auto"`` is 1.5 times a holdout's interval, which
        allows for skew; with `time` it is a backtest's interval. A number is that factor alone.
    interval : str or IntervalMethod, default="auto"
        As for `CVRiskEstimator`.
    confidence_level : float, default=0.95
        The level of every interval.
    metrics : list or dict, default=()
        More losses, scores or scorers, as for `CVRiskEstimator`.
    pos_label : object, default=None
        As for `CVRiskEstimator`.
    groups, sample_weight : array-like of shape (n_samples,), optional
        As for `CVRiskEstimator.fit`.
    time : array-like of shape (n_samples,), optional
        Each row's date, period or number in time, in any row order and with ties. The
        interval then allows for errors that are related in time.
    classes : array-like, optional
        As for `holdout_risk`.
    store_predictions : bool, default=True
        As for `holdout_risk`.

    Returns
    -------
    RiskResult
        The risk and the metrics, with their intervals.

    Examples
    --------
    >>> y = [0, 1] * 500
    >>> wrong = [row % 20 in (0, 7, 13) for row in range(1000)]
    >>> y_pred = [label ^ flip for label, flip in zip(y, wrong)]
    >>> result = out_of_fold_risk(y, y_pred, loss="zero_one", metrics=["accuracy"])
    >>> [round(end, 2) for end in result.metrics["accuracy"].widened_interval]
    [0.81, 0.88]
    """
    result = _assess(
        y_true,
        y_pred,
        folds=folds,
        store_predictions=store_predictions,
        loss=loss,
        scoring=scoring,
        metrics=metrics,
        pos_label=pos_label,
        classes=classes,
        sample_weight=sample_weight,
        groups=groups,
        time=time,
        interval=interval,
        widening=get_free_widening(widening, "out_of_fold_risk"),
        confidence_level=confidence_level,
    )
    announce(result.diagnostics)
    return result


def mean_interval(
    values: Rows,
    *,
    name: str = "score",
    higher_is_better: bool = True,
    groups: Rows | None = None,
    sample_weight: Rows | None = None,
    time: Rows | None = None,
    confidence_level: float = 0.95,
) -> RiskResult:
    """Estimate the mean of one number a row: a loss, a mark, or a pass or fail.

    The rows are a test set, such as the questions that a language model was marked on.

    Parameters
    ----------
    values : array-like of shape (n_samples,)
        Numbers or booleans, with no gaps. If all are 0 or 1, of whatever type, they get the
        exact binomial interval.
    name : str, default="score"
        What they are called. Results to be compared must have the same name and direction.
    higher_is_better : bool, default=True
        The direction, for `compare` and `rank_models`.
    groups, sample_weight, time : array-like of shape (n_samples,), optional
        As for `holdout_risk`. Several answers to one question are a group.
    confidence_level : float, default=0.95
        The level of the interval.

    Returns
    -------
    RiskResult
        Its `value` is the mean in either direction, and its `risk` is minus that if higher is
        better. It has no baseline. It keeps the values, so that `by` works.

    Examples
    --------
    >>> mean_interval([True, True, False, True, True] * 20, name="pass rate")
    RiskResult(pass rate=0.800 [0.708, 0.873] at 95%, n_samples=100)
    """
    if not isinstance(name, str) or not name.strip():
        raise TypeError(f'name must be a text that is not empty, such as "score"; got {name!r}.')
    check_aligned(values=values, groups=groups, time=time, sample_weight=sample_weight)
    marks = _read_marks(values)
    # The machinery counts rows by y, so it gets one that no loss reads.
    targets = read_targets(
        np.zeros(len(marks)),
        is_classification=False,
        sample_weight=sample_weight,
        groups=groups,
        time=time,
    )
    targets = replace(targets, index_digests=index_digests(values))
    counted = marks if targets.weights is None else marks[targets.weights > 0]
    is_proportion = bool(np.isin(counted, (0, 1)).all())
    loss = Mark(name, check_flag(higher_is_better, "higher_is_better"), is_proportion)
    # Marks of one name pair with each other, whether or not they happen to be all 0 or 1.
    identity = Identity(settings=("marks", name, loss.name))
    metric = replace(Asked(None, loss).on(targets), identity=identity)

    settings = read_settings("auto", None, confidence_level, targets, [metric])
    predictions = Predictions(
        targets=targets, layouts={"main": whole_layout()}, responses={"main": {"predict": marks}}
    )
    context = Context(
        route="holdout",
        is_of_marks=True,
        index_digests=targets.index_digests,
        is_sorted=is_in_order(marks),
    )
    record, _ = make_record([metric], predictions, settings, context, store_predictions=True)
    result = build_result(record, settings)
    announce(result.diagnostics)
    return result


def _read_marks(values: Rows) -> Floats:
    marks = as_complete(values, "values")
    if marks.ndim > 1:
        raise ValueError(
            f"values must have one number for each row; got {marks.shape[1]} columns. Make a "
            "result of each, and if they are runs with different seeds, pass those to pool_runs."
        )
    if marks.size and marks.dtype.kind not in "biuf":
        raise TypeError(
            f"values must hold numbers or booleans; got {str(marks[0])!r:.40}. Convert them, as "
            'values == "pass" or values.astype(float) does.'
        )
    return marks.astype(float)


def _assess(
    y_true: Rows,
    y_pred: Rows,
    *,
    folds: Rows | None,
    store_predictions: bool,
    loss: MeasureLike | None,
    scoring: Measures | None,
    metrics: Measures | None,
    pos_label: object,
    classes: Rows | None,
    sample_weight: Rows | None,
    groups: Rows | None,
    time: Rows | None,
    interval: str | IntervalMethod,
    widening: Widening | None,
    confidence_level: float,
) -> RiskResult:
    """Return the result for given predictions. Without a widening, they are a holdout's."""
    if scoring is None and (loss is None or is_auto_loss(loss)):
        loss = SCORES.get(usual_score(y_true) or "")
    if scoring is None and loss is None:
        raise ValueError(
            'Without a model there is no loss="auto". Name the measure, as in scoring="accuracy".'
        )
    check_aligned(
        y_true=y_true,
        y_pred=y_pred,
        folds=folds,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
    )
    scorers = () if scoring is None else read_scoring(scoring)
    truth = as_complete(y_true, "y_true")
    classes = classes_of_columns(y_pred, truth, classes)
    given = as_array(y_pred, "y_pred")
    if len(given) != len(truth):
        raise ValueError(f"y_true has {len(truth):,} rows and y_pred has {len(given):,}.")
    if check_flag(store_predictions, "store_predictions"):
        given = given.copy()
    targets, measured = read_measures(
        y_true,
        kind=None,
        loss=loss,
        metrics=metrics,
        scoring=scorers,
        pos_label=pos_label,
        classes=classes,
        sample_weight=sample_weight,
        groups=groups,
        time=time,
    )
    settings = read_settings(interval, widening, confidence_level, targets, measured)
    # A scorer may choose the positive class, but has no say in whose column was given.
    targets = replace(targets, is_positive_named=pos_label is not None)
    measured = [with_given_numbers(metric, given, targets) for metric in measured]
    responses = read_predictions(given, responses_for(measured), targets, classes)
    check_given(y_pred, measured, targets, has_classes=classes is not None)

    layout, main = whole_layout(), []
    if folds is not None:
        main = [partition(*_read_folds(folds, targets))]
        layout = Layout(rows=slice(None), folds=main[0].blocks[0], shape=(1, len(main[0]), 1))
        if targets.time is not None:
            _check_folds_in_time(layout, targets.time)
    elif widening is not None:
        check_folds_known(measured)
    empty = empty_predictions(targets, measured, {"main": layout}, main, groups)
    predictions = replace(
        empty,
        responses={"main": responses},
        is_backtest=targets.time is not None and widening is not None,
        given=given,
        given_classes=None if classes is None else as_array(classes, "classes").copy(),
        fallback_reason="The predictions were made elsewhere, so no model was fitted on halves.",
    )
    if targets.time is None and not targets.is_inferred:
        check_classes_trained(targets, main)
    check_sorted_folds(targets, main)
    context = replace(
        context_of(main, targets),
        route="holdout" if widening is None else "out_of_fold",
        index_digests=targets.index_digests or index_digests(y_pred),
        is_sorted=is_sorted_by_y(targets) or is_in_order(given),
    )
    record, _ = make_record(
        measured, predictions, settings, context, store_predictions=store_predictions
    )
    return build_result(record, settings)


def _read_folds(folds: Rows, targets: Targets) -> tuple[Ints, int]:
    """Return each row's fold as a number, and the number of folds."""
    codes = as_codes(folds, "folds", len(targets))
    if not codes.any():
        raise ValueError("folds has a single fold. For predictions of one model, use holdout_risk.")
    groups = targets.groups
    if groups is not None and targets.time is None:
        cut = is_cut(groups, codes)
        if cut.any():
            row = cut.argmax()
            test, label = codes == codes[row], np.asarray(folds).ravel()[row]
            check_groups_whole(groups, ~test, test, f"In folds, the split that tests fold {label}")
    return codes, int(codes.max()) + 1


def _check_folds_in_time(layout: Layout, time: Ints) -> None:
    """Refuse folds that no backtest would have."""
    are_periods = why_not_periods(layout, is_backtest=True, time=time) is None
    if not (are_periods or are_forward_windows(np.asarray(layout.folds), time)):
        raise ValueError(
            "By time, the folds are not consecutive periods, nor windows that move forward, as if "
            "rows were predicted with the help of later ones. Predict each period from earlier "
            "rows only, and pass the period as folds; or leave out time."
        )
