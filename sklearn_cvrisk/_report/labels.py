"""Which measures a result shows, and what to call them."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._core.measure import Measure
from .._inference.estimates import Estimate, as_measure
from .._reading import measures_of
from .phrases import sentence_case

if TYPE_CHECKING:
    from .._result import RiskResult


def for_a_client(result: "RiskResult") -> list[Estimate]:
    """Return the measures, with the accuracy in place of an error rate that is 1 minus it."""
    first, *rest = measures_of(result)
    for found in rest:
        counts_alike = first.measure.correct and found.measure.correct == first.measure.correct
        if counts_alike and math.isclose(as_measure(first).value + as_measure(found).value, 1):
            return [found, *(other for other in rest if other is not found)]
    return [first, *rest]


def in_words(estimates: Sequence[Estimate]) -> dict[str, Estimate]:
    """Return the estimates under a client's words, and their own names where those fall short."""
    uses = Counter(sentence_case(found.measure.words) for found in estimates)
    labelled = {}
    for found in estimates:
        key, label = found.measure.key, sentence_case(found.measure.words)
        is_renamed = key not in found.name and found.name not in key
        if uses[label] > 1 or (is_renamed and not found.measure.meaning):
            label = f"{label} ({found.name})"
        labelled[label] = found
    return labelled


def with_keys(result: "RiskResult") -> dict[str, Estimate]:
    """Return the measures under their words and the expression that gives each in code."""
    labelled = {}
    for found in measures_of(result):
        measure, key = found.measure, found.name
        if measure.sign < 0:
            key = key if key in result.metrics else "risk"
            key = f"{measure.offset:g} - {key}" if measure.offset else f"-{key}"
        labelled[measure.words if measure.words == key else f"{measure.words} ({key})"] = found
    return labelled


def sign_sentences(result: "RiskResult") -> list[str]:
    """Say what `risk` holds, unless it and the metric that stands for it are the measure itself."""
    first, held = measures_of(result)[0], f"In code, risk is {_held(result.measure)}"
    if first.measure.sign > 0 or first.name not in result.metrics:
        return [f"{held}."] if result.measure.sign < 0 else []
    same = "the same" if result.measure.sign < 0 else "its negative"
    return [f"{held}, and metrics[{first.name!r}] is {same}."]


def _held(measure: Measure) -> str:
    if measure.sign > 0:
        return f"the {measure.words}"
    return f"{f'{measure.offset:g} ' if measure.offset else ''}minus the {measure.words}"
