"""The figure for the next period or a new group, and the rows that a narrower interval needs."""

import math
from dataclasses import replace

import numpy as np

from .._data.sample import t_quantile
from .._data.splits import folds_in_time, positions_by, why_not_periods
from .._records.estimate import Interval, confine
from .._support.checks import check_number
from .._support.quiet import UNDEFINED, quietly
from .._support.types import Bounds, Floats, Ints
from .estimates import Settings, estimate
from .recording import Record
from .row_losses import RowLosses
from .scoring import loss_of, point_value

# With fewer periods or groups, Student's quantile exceeds 4, and the interval says nothing.
_FEWEST = 4


def next_period(record: Record, settings: Settings, losses: RowLosses) -> Interval:
    """Return the prediction interval for a period as long as a test fold."""
    record.check_single_run("The interval for the next period")
    layout = (record.whole or record).loss.layouts["main"]
    if (reason := why_not_periods(layout, losses.is_backtest, losses.time)) is not None:
        remedy = _how_to_get_periods(record, has_time=losses.time is not None)
        raise ValueError(f"There is no interval for the next period, because {reason}. {remedy}")
    order, folds = folds_in_time(losses.layouts["main"], losses.time)
    periods = np.empty(len(order), dtype=np.intp)
    periods[order] = np.concatenate([[0], np.cumsum(folds[1:] != folds[:-1])])
    figures = _figures(record, losses, periods, "period")
    return _predict(figures, losses, settings, may_drift=True)


def _how_to_get_periods(record: Record, *, has_time: bool) -> str:
    """Return the remedy that suits the entry point, and asks for nothing that was given."""
    if record.context.is_of_marks:
        return "Pass each row's period as groups=, and read new_group_interval()."
    if record.is_holdout or record.context.route == "out_of_fold":
        dates = "" if has_time else ", and its date as time="
        return f"Give out_of_fold_risk each row's period as folds={dates}. No two may overlap."
    if has_time:
        return "Fit again with test periods that don't overlap, such as cv=5 makes of dated rows."
    return "Fit again with each row's date as time=, and a number as cv."


def new_group(record: Record, settings: Settings, losses: RowLosses) -> Interval:
    """Return the prediction interval for a group of about the size of those tested."""
    record.check_single_run("The interval for a new group")
    if losses.groups is None and record.whole is not None and record.whole.loss.groups is not None:
        raise ValueError(
            "There is no interval for a new group, because this subgroup is all of one group. "
            "Read new_group_interval() of the whole result."
        )
    if losses.groups is None:
        raise ValueError(
            "There is no interval for a new group, because this result has no groups. Fit again "
            "with groups=, the site or the person of each row."
        )
    groups = np.unique(losses.groups[losses.layouts["main"].rows], return_inverse=True)[1]
    return _predict(_figures(record, losses, groups, "group"), losses, settings, may_drift=False)


def _figures(record: Record, losses: RowLosses, units: Ints, unit: str) -> Floats:
    """Return the loss in each period or group that has one, given that of each prediction."""
    metric, layout, n_units = losses.metric, losses.layouts["main"], int(units.max()) + 1
    if n_units < _FEWEST:
        raise ValueError(
            f"The spread between {unit}s can be judged from {_FEWEST} or more, and only {n_units} "
            f"{'was' if n_units == 1 else 'were'} tested. Test more {unit}s."
        )
    if metric.traits.is_row_mean:
        weights = np.ones(len(units)) if losses.weights is None else losses.weights[layout.rows]
        if layout.repeats is not None:
            weights = weights / np.repeat(layout.repeats, layout.repeats)
        return np.asarray(np.bincount(units, weights * losses.values) / np.bincount(units, weights))

    predictions = record.stored(f"The {metric.name} of each {unit}")
    loss_of(metric)
    places = np.arange(predictions.n_main)[predictions.counted["main"]]
    if losses.weights is not None:  # a metric may have skipped some groups
        places = places[losses.weights[predictions.main_rows[places]] > 0]
    figures = []
    for piece in positions_by(units):
        try:
            with quietly():
                figures.append(point_value(metric, predictions.select(places[piece])))
        except UNDEFINED:
            continue
    figures = list(filter(math.isfinite, figures))
    if len(figures) < _FEWEST:
        raise ValueError(
            f"{metric.name} is defined in only {len(figures)} of the {n_units:,} {unit}s, and "
            f"their spread can be judged from {_FEWEST} or more. Choose a measure of single rows, "
            "such as brier or absolute_error."
        )
    return np.array(figures)


def _predict(
    figures: Floats, losses: RowLosses, settings: Settings, *, may_drift: bool
) -> Interval:
    """Return Student's prediction interval for one more figure, in the metric's own units."""
    (floor, ceiling), k, level = losses.bounds, len(figures), settings.confidence_level
    # A positive risk with no upper limit varies by ratios.
    as_logs = math.isfinite(floor) and math.isinf(ceiling) and figures.min() > floor
    u = np.log(figures - floor) if as_logs else figures
    quantile = t_quantile(level, k - 1)
    arm = quantile * u.std(ddof=1) * math.sqrt(1 + 1 / k)
    low, high = u.mean() - arm, u.mean() + arm
    if may_drift:
        step = quantile * math.sqrt(np.mean(np.diff(u) ** 2))
        low, high = min(low, u[-1] - step), max(high, u[-1] + step)
    if as_logs:
        with np.errstate(over="ignore"):
            low, high = floor + np.exp([low, high])
    mean = min(max(float(figures.mean()), floor), ceiling)
    if np.ptp(figures) <= 1e-12 * abs(mean):
        # Equal figures, such as no error anywhere, show no spread. The counts still bound it,
        # and one period or group has a k-th of them.
        plain = estimate(losses.as_loss(), replace(settings, widening=None))
        low, high = plain.plain_interval.stretched(k, about=plain.value)
    elif losses.metric.traits.is_error_rate:
        low, high = _in_whole_errors(low, high, mean - floor, round(losses.n_samples / k))
    method = "next_period" if may_drift else "new_group"
    found = Interval(low=low, high=high, confidence_level=level, method=method)
    # One period is no surer than the mean of many.
    to_hold = mean, mean
    if may_drift:
        of_mean = estimate(losses.as_loss(), settings).interval
        to_hold = of_mean.low, of_mean.high
    found = confine(found, holding=to_hold, within=(floor, ceiling))
    low, high = sorted(map(losses.metric.reported, found))
    return replace(found, low=low, high=high)


def _in_whole_errors(low: float, high: float, rate: float, size: int) -> Bounds:
    """Round the ends outwards to whole errors, if `size` rows expect under one error or hit.

    Such a count is far from normal: an end just short of one error would miss every error.
    """
    if size * min(rate, 1 - rate) >= 1:
        return low, high
    return math.floor(low * size) / size, math.ceil(high * size) / size


def count_needed(interval: Interval, count: int, half_width: float) -> int:
    """Return the rows or groups at which an interval from `count` of them would be this narrow.

    A width is itself uncertain by a few percent, so the answer is rounded up to two digits.
    """
    half_width = check_number(half_width, "half_width", 0, strict=True)
    if not interval.width:
        raise ValueError(
            "The losses have zero variance, so they don't show how many rows are needed."
        )
    ratio = interval.width / 2 / half_width
    if not math.isfinite(needed := count * ratio * ratio):
        raise ValueError(f"No number of rows gives half_width={half_width:g} from {interval}.")
    whole = max(2, math.ceil(round(needed, 6)))
    step: int = 10 ** max(0, len(str(whole)) - 2)
    return (whole + step - 1) // step * step
