"""Which measures a result shows, and what to call them."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._core.measure import Measure
from .._inference.estimates import Estimate, as_measure
from .._reading import estimate_of
from .phrases import sentence_case

if TYPE_CHECKING:
    from .._result import RiskResult


def measures_of(result: "RiskResult") -> list[Estimate]:
    """Return the risk, then the metrics. A metric that is the risk again stands in its place."""
    risk, metrics = estimate_of(result), list(result.metrics.values())
    twin = next((found for found in metrics if _is_same(found, risk)), None)
    if twin is None:
        return [risk, *metrics]
    return [twin, *(found for found in metrics if found is not twin)]


def _is_same(first: Estimate, second: Estimate) -> bool:
    first, second = as_measure(first), as_measure(second)
    figures = [(found.value, *found.widened_interval) for found in (first, second)]
    return first.measure == second.measure and all(
        math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9 * first.widened_interval.width)
        for a, b in zip(*figures, strict=True)
    )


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
    """Say what the keys hold, if any holds something other than the measure itself."""
    turned = {name: e.measure for name, e in result.metrics.items() if e.measure.sign < 0}
    if not turned and result.measure.sign > 0:
        return []
    clauses = [f"risk is {_held(result.measure)}"]
    if len(turned) > 2:
        clauses.append("a key shown with a minus holds its measure negated")
    else:
        clauses += [f"metrics[{name!r}] is {_held(measure)}" for name, measure in turned.items()]
    return [f"In code, {'; '.join(clauses)}."]


def _held(measure: Measure) -> str:
    if measure.sign > 0:
        return f"the {measure.words}"
    return f"{f'{measure.offset:g} ' if measure.offset else ''}minus the {measure.words}"
