"""Which of a result's measures a report shows, and under what names."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from .._reading.accessors import measures_of
from .._reading.protocols import RiskLike
from .._records.context import Diagnostic
from .._records.estimate import Estimate, Measure, as_printed
from .phrases import sentence_case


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
    """Return the measures as they print, under their words and their names in code."""
    labelled = {}
    for found in map(as_printed, measures_of(result)):
        words = found.measure.words
        labelled[words if words == found.name else f"{words} ({found.name})"] = found
    return labelled


def measures_by_name(result: RiskLike) -> dict[str, Measure]:
    """Return the measure of the risk and of each metric."""
    return {found.name: found.measure for found in (result._risk, *result.metrics.values())}


def bearing_on(names: Collection[str], diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Return the warnings that are about every measure, or about one of these."""
    return [each for each in diagnostics if not each.metrics or set(each.metrics) & set(names)]
