"""The answer that a RiskResult opens with, in words for a client."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .._reading import estimate_of
from .phrases import expectation
from .widening import is_still_gaining

if TYPE_CHECKING:
    from .._result import RiskResult


def statement(result: "RiskResult") -> list[str]:
    """Lead with what to expect, then the baseline, then what qualifies them."""
    return [_expected(result), *_baseline(result), *_classes(result), *_remarks(result)]


def baseline_rule(result: "RiskResult") -> str:
    """Return what the baseline is."""
    return "a rule that ignores the inputs and gives every case the same prediction"


def _expected(result: "RiskResult") -> str:
    expected, _ = expectation(estimate_of(result))
    if result.context.in_time_order:
        period = f"the one tested ({result.n_samples:,} rows)"
        return f"In periods just like {period}, expect {expected}."
    if result.n_groups is not None:
        return f"On new groups like these {result.n_groups:,}, expect {expected}."
    return f"On new cases like these {result.n_samples:,}, expect {expected}."


def _baseline(result: "RiskResult") -> Iterator[str]:
    if (baseline := result.baseline) is None:
        return
    constant = baseline.constant
    if constant is None:
        rule = "The best constant prediction"
    elif isinstance(constant, float) and not result.context.is_classification:
        rule = f"Always answering {float(f'{constant:.4g}'):,.10g}"
    else:
        rule = f"Always answering {constant!r}"
    _, figure = expectation(estimate_of(result))
    shown = "shown" if baseline.beaten else "not shown"
    yield f"{rule} gets {figure(baseline.risk)}. The model is {shown} to beat that."


def _classes(result: "RiskResult") -> Iterator[str]:
    if result.pos_label is not None:
        n_events = result.context.n_events
        events = "" if n_events is None else f" ({n_events:,} event{'s' * (n_events != 1)})"
        yield f"The positive class is {result.pos_label!r}{events}."


def _remarks(result: "RiskResult") -> Iterator[str]:
    if result.context.within_groups:
        yield "For measures of ranking, such as ROC AUC, rows were compared only within a group."
    if is_still_gaining(estimate_of(result)):
        yield "The model is still gaining from more rows."
        yield "Fitted on all of them it may do better than this estimate, as the interval allows."
