"""Advice that depends on how a result was made, so that following it is never refused."""

from .._inference.estimates import Settings
from .._inference.recording import Record
from ..intervals._skew import Skew
from ..widenings._auto import AutoWidening

_ROUGH = "Treat the interval as rough, or use a larger fixed factor."


def for_row_order(record: Record, settings: Settings) -> str:
    """Return how to allow for related rows."""
    has_hac, route = settings.interval.is_for_time_order, record.origin.route
    if record.is_holdout or record.context.is_backtest:
        merely = " If the rows are merely sorted, shuffle them." if record.is_holdout else ""
        groups = "; for repeated measures pass groups=" if record.is_holdout else ""
        return f'For rows in time order use interval="hac"{groups}.{merely}'
    if route == "out_of_fold":
        in_time = 'predict each from earlier rows only, and use interval="hac"'
        grouped = "keep each subject in one fold, and pass groups="
    else:
        widening, changes = settings.widening, ["cv=TimeSeriesSplit()"]
        if not has_hac:
            changes.append('interval="hac"')
        if widening is not None and widening.needs_fits and not isinstance(widening, AutoWidening):
            changes.append("widening=1.5")
        in_time = f"use {' and '.join(changes)}"
        grouped = "pass groups=, with a number of folds as cv"
    if has_hac:
        grouped += ', and leave out interval="hac"'
    return (
        f"For rows in time order {in_time}; for repeated measures {grouped}. If the rows are "
        "merely sorted, shuffle them."
    )


def for_fixed_factor(record: Record, settings: Settings) -> str:
    """Return what to use where a fixed factor may be too small."""
    can_halve = record.context.can_halve and not settings.interval.is_for_time_order
    return 'Fit with widening="auto".' if can_halve else _ROUGH


def for_heavy_tail(settings: Settings) -> str:
    """Return what to do about a few large losses."""
    can_skew = not settings.interval.is_for_time_order and not isinstance(settings.interval, Skew)
    skew = ' use interval="skew",' if can_skew else ""
    return f"Check those rows,{skew} or prefer a loss that grows more slowly with the error."
