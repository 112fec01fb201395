"""Advice that depends on how a result was made, so that following it is never refused."""

from .._inference.estimates import Settings
from .._inference.recording import Record
from ..intervals._skew import Skew

_ROUGH = "Treat the interval as rough, or use a larger fixed factor."


def for_row_order(record: Record) -> str:
    """Return how to allow for related rows."""
    if record.is_holdout:
        in_time, grouped = "pass time=", "pass groups="
    elif record.origin.route == "out_of_fold":
        in_time = "predict each from earlier rows only, and pass time="
        grouped = "keep each subject in one fold, and pass groups="
    else:
        in_time, grouped = (f"pass {name}=, with a number as cv" for name in ("time", "groups"))
    # Without X, a sort by one of its columns can't be told from dependence.
    is_given = record.origin.route in ("holdout", "out_of_fold")
    merely = " If the rows are merely sorted, shuffle them." if is_given else ""
    return f"For rows in time order {in_time}; for repeated measures {grouped}.{merely}"


def for_fixed_factor(record: Record, settings: Settings) -> str:
    """Return what to use where a fixed factor may be too small."""
    can_halve = record.context.can_halve and not settings.interval.is_for_time_order
    return 'Fit with widening="auto".' if can_halve else _ROUGH


def for_heavy_tail(settings: Settings) -> str:
    """Return what to do about a few large losses."""
    can_skew = not settings.interval.is_for_time_order and not isinstance(settings.interval, Skew)
    skew = ' use interval="skew",' if can_skew else ""
    return f"Check those rows,{skew} or prefer a loss that grows more slowly with the error."
