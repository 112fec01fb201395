"""Which of a result's measures a report shows, and under what names."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from .._reading.accessors import as_named, measures_of
from .._reading.protocols import RiskLike
from .._records.context import Diagnostic
from .._records.estimate import Estimate, Measure, as_measure
from .phrases import sentence_case


def for_a_client(result: RiskLike) -> list[Estimate]:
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


def with_keys(result: RiskLike) -> dict[str, Estimate]:
    """Return the measures under their words and the expression that gives each in code."""
    labelled = {}
    for found in for_a_client(result):
        measure, key = found.measure, found.name
        if measure.sign < 0:
            key = key if key in result.metrics else "risk"
            key = f"{measure.offset:g} - {key}" if measure.offset else f"-{key}"
        labelled[measure.words if measure.words == key else f"{measure.words} ({key})"] = found
    return labelled


def sign_sentences(result: RiskLike) -> list[str]:
    """Say what `risk` holds, unless it and the metric that stands for it are the measure itself."""
    first, held = for_a_client(result)[0], f"In code, risk is {_held(result.measure)}"
    if first.measure.key != result.measure.key:
        return [f"{held}."]
    if first.measure.sign > 0 or first.name not in result.metrics:
        return [f"{held}."] if result.measure.sign < 0 else []
    same = "the same" if result.measure.sign < 0 else "its negative"
    return [f"{held}, and metrics[{first.name!r}] is {same}."]


def _held(measure: Measure) -> str:
    if measure.sign > 0:
        return f"the {measure.words}"
    if measure.offset:
        return f"{measure.offset:g} minus the {measure.words}"
    return f"minus the {measure.words}"


def measures_by_name(result: RiskLike) -> dict[str, Measure]:
    """Return the measure of the risk and of each metric."""
    return {result.loss: result.measure} | {name: e.measure for name, e in result.metrics.items()}


def for_a_frame(result: RiskLike) -> dict[str, Estimate]:
    """Return each measure once and as it was named, under its name in the result."""
    found = {}
    for each in for_a_client(result):
        named = as_named(each)
        if named.name != each.name and named.name in (result.loss, *result.metrics):
            named = replace(named, name=f"{named.name} (loss)")  # a metric has that name
        found[each.name] = named
    return found


def bearing_on(names: Collection[str], diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Return the warnings that are about every measure, or about one of these."""
    return [each for each in diagnostics if not each.metrics or set(each.metrics) & set(names)]
