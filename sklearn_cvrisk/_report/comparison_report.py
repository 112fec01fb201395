"""What a Comparison says."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._core.context import Context
from .._core.rounding import Format, direction, level
from .._inference.estimates import Estimate, as_measure
from .document import Document, Subject
from .parts import client_table, detail_table, frame_rows, panel
from .phrases import assumption, counts, positive_class, quoted, scope_sentences
from .widening import for_a_paper, widening_sentences

if TYPE_CHECKING:
    from .._compare import Comparison

_SMALLEST_P_SHOWN = 0.001
_OTHER_SIGN = "In code, difference and its intervals have the opposite sign."


def describe(comparison: "Comparison", contexts: Sequence[Context], pos_label: Any) -> Document:
    """Return the statement, the table and the method, given each side's context if it is known."""
    (a, b), measure = comparison.names, comparison.a.measure
    difference = Estimate(
        name=comparison.name,
        value=comparison.difference,
        standard_error=comparison.standard_error,
        interval=comparison.interval,
        widened_interval=comparison.widened_interval,
        widening=comparison.widening,
        measure=replace(measure, offset=0.0),
    )
    found = as_measure(difference)
    interval, show = found.widened_interval, Format.of(found.widened_interval, measure)
    better = direction(measure)
    each, label = {a: comparison.a, b: comparison.b}, f"{a} - {b}"
    details = {f"{measure.words}: {side}": own for side, own in each.items()}
    context = comparison.context
    if not comparison.paired:  # the context's count is that of a alone
        context = replace(context, n_events=None)
    scope = positive_class(pos_label) + scope_sentences(dict(zip((a, b), contexts, strict=False)))
    return Document(
        title="Which model is better?" if comparison.paired else "Do the two results differ?",
        statement=[
            *_verdict(comparison, found),
            f"The difference in {measure.words}, {a} minus {b}, is {show(found.value)} "
            f"({show.span(interval)}, at {level(interval.confidence_level)} confidence"
            f"{_p_value(comparison)}){better and f'; {better}'}.",
            *scope,
        ],
        subject=Subject(context, comparison.n_samples, comparison.n_groups, models=(a, b)),
        tables=[client_table(each | {f"Difference, {a} minus {b}": found}, "Model")],
        details=[detail_table(details | {f"difference: {label}": found})],
        method=[
            *(_paired(comparison, found) if comparison.paired else _unpaired(comparison)),
            assumption(comparison.n_groups, comparison.context.in_time_order),
            *[_OTHER_SIGN] * (measure.sign < 0),
        ],
        diagnostics=comparison.diagnostics,
        words={comparison.name: measure.words},
        pictures=[
            panel(each),
            panel(
                {"": found},
                title=f"Difference, {a} minus {b}",
                reference=("no difference", 0),
                xlabel=_side(found),
            ),
        ],
        paper=[
            *scope,
            for_a_paper([comparison.a, comparison.b, *[found] * comparison.paired]),
            f"The {measure.words} was {quoted(comparison.a)} for {a} and {quoted(comparison.b)} "
            f"for {b}.",
            f"The {'paired' if comparison.paired else 'unpaired'} difference was "
            f"{quoted(found).removesuffix(')')}{_p_value(comparison)}).",
        ],
        frame=_frame(comparison, each | {label: difference}),
        index=["model"],
    )


def _side(found: Estimate) -> str:
    """Say on which side of 0 the first of the two is better."""
    side = {True: "right", False: "left", None: ""}[found.measure.higher_is_better]
    return side and f"to the {side} of 0, the first is better"


def _verdict(comparison: "Comparison", found: Estimate) -> list[str]:
    """Say who is better, and failing that, who is at least not worse."""
    interval, measure = found.widened_interval, found.measure
    noun = "model" if comparison.paired else "result"
    a, b = (f"{noun} {name}" if name in ("a", "b") else name for name in comparison.names)
    if comparison.higher_is_better is None:
        differ = "The data show no difference" if 0 in interval else "The two differ"
        return [f"Undecided: neither direction of the {measure.words} is better. {differ}."]
    size = comparison.margin
    margin = f"{100 * size:g}%" if measure.is_percentage else f"{size:g}"
    if comparison.verdict == "equivalent":
        return [f"The {noun}s are practically equal: they differ by {margin} at most."]
    if comparison.verdict != "undecided":
        by = f", by more than the margin of {margin}" if size else ""
        return [f"{_opening(a if comparison.verdict == 'a_better' else b)} is better{by}."]
    if 0 not in interval:
        ahead = a if (interval.low > 0) == measure.higher_is_better else b
        return [f"Undecided: {ahead} is ahead, but perhaps by less than the margin of {margin}."]
    said = [f"Undecided: the data can't show which {noun} is better."]
    if comparison.a_not_worse or comparison.b_not_worse:
        safe, other = (a, b) if comparison.a_not_worse else (b, a)
        said.append(f"But {safe} is not worse than {other} by more than the margin of {margin}.")
    return said


def _opening(name: str) -> str:
    """Return a name at the start of a sentence. A user's own keeps its case."""
    return name.capitalize() if name in ("model a", "model b", "result a", "result b") else name


def _p_value(comparison: "Comparison") -> str:
    """Return the p-value, with enough digits to stay on its side of the level."""
    p, limit = comparison.p_value, round(1 - comparison.widened_interval.confidence_level, 12)
    if p is None:
        return ""
    if p < _SMALLEST_P_SHOWN <= limit:
        return f"; p < {_SMALLEST_P_SHOWN}"
    texts = (f"{p:.{digits}g}" for digits in range(2, 18))
    return f"; p = {next(text for text in texts if (float(text) < limit) == (p < limit))}"


def _paired(comparison: "Comparison", found: Estimate) -> list[str]:
    method = [
        f"The losses were paired on the same {counts(comparison.n_samples, comparison.n_groups)}.",
        *widening_sentences(found),
    ]
    detail = comparison.widening
    is_fixed = detail is not None and detail.factor is not None and detail.allowance is None
    if is_fixed and comparison.context.can_halve:
        method.append('For models that are much alike, widening="auto" is called for.')
    return method


def _unpaired(comparison: "Comparison") -> list[str]:
    widened = [
        f"that of {name} is "
        + ("not widened" if own.widening is None else f"widened ({own.widened_interval.method})")
        for name, own in zip(comparison.names, (comparison.a, comparison.b), strict=True)
    ]
    return [
        "The two results were not paired, and are taken to be independent. Together they have "
        f"{counts(comparison.n_samples, comparison.n_groups)}.",
        f"The difference combines their own intervals: {widened[0]}, and {widened[1]}.",
        "It may come from the rows as well as from the models.",
    ]


def _frame(comparison: "Comparison", estimates: dict[str, Estimate]) -> list[dict[str, Any]]:
    rows = [row for label, own in estimates.items() for row in frame_rows([own], model=label)]
    rows[-1]["p_value"] = comparison.p_value
    return rows
