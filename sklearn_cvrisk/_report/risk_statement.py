"""The answer that a RiskResult opens with, in words for a client."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .._core.context import Context
from .._reading import estimate_of
from . import ranges
from .labels import for_a_client
from .phrases import conditions, expectation
from .widening import is_still_gaining

if TYPE_CHECKING:
    from .._result import RiskResult


def statement(result: "RiskResult") -> list[str]:
    """Lead with what to expect, then the baseline, then what qualifies them."""
    return [*_expected(result), *_baseline(result), *_remarks(result)]


def baseline_rule(context: Context) -> str:
    """Return what the baseline is."""
    if context.baseline_is_given:
        return "a rule that was given for comparison"
    return "a rule that ignores the inputs and makes a constant prediction"


def baseline_note(result: "RiskResult") -> str:
    """Say what the baseline is, and that one constant serves all the measures that are shown."""
    said = f"The baseline is {baseline_rule(result.context)}"
    first, *others = for_a_client(result)
    if result.context.baseline_is_given or all(each.baseline is None for each in others):
        return f"{said}."
    return f"{said}. It was chosen for the {first.measure.words}, not for each measure."


def subgroup_sentences(context: Context) -> list[str]:
    """Say which rows a result is of, unless it is of all."""
    if context.subgroup is None:
        return []
    return [f"These figures are for the subgroup {context.subgroup}."]


def _expected(result: "RiskResult") -> Iterator[str]:
    risk = estimate_of(result)
    expected, _ = expectation(risk)
    period = ranges.next_period(result)
    if period is not None and (lead := period.sentence(risk)) is not None:
        yield lead
        many = f"Over many periods like the {period.count:,} tested, taken together"
        yield f"{many}, expect {expected}."
    elif result.context.in_time_order:
        tested = f"the one tested ({result.n_samples:,} rows)"
        yield f"In periods just like {tested}, expect {expected}."
    elif result.n_groups is not None:
        yield f"On new groups like these {result.n_groups:,}, expect {expected}."
    else:
        yield f"On new cases like these {result.n_samples:,}, expect {expected}."


def _baseline(result: "RiskResult") -> Iterator[str]:
    if (baseline := result.baseline) is None:
        return
    constant = baseline.constant
    if result.context.baseline_is_given:
        rule = "The given baseline"
    elif result.context.is_backtest:
        rule = "The best constant prediction from earlier cases"
    elif constant is None:
        rule = "The best constant prediction"
    elif isinstance(constant, float) and not result.context.is_classification:
        rule = f"Always answering {float(f'{constant:.4g}'):,.10g}"
    else:
        rule = f"Always answering {constant!r}"
    _, figure = expectation(estimate_of(result))
    shown = "shown" if baseline.beaten else "not shown"
    yield f"{rule} gets {figure(baseline.risk)}. The model is {shown} to beat that."


def _remarks(result: "RiskResult") -> Iterator[str]:
    risk, context = estimate_of(result), result.context
    group = ranges.new_group(result)
    if group is not None and (sentence := group.sentence(risk)) is not None:
        yield sentence
    yield from subgroup_sentences(context)
    if result.pos_label is not None:
        count = context.n_events
        events = "" if count is None else f" ({count:,} event{'s' * (count != 1)})"
        yield f"The positive class is {result.pos_label!r}{events}."
    yield from conditions(context)
    if is_still_gaining(risk):
        yield "The model is still gaining from more rows."
        yield "Fitted on all of them it may do better than this estimate, as the interval allows."
