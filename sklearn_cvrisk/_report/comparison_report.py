"""What a Comparison says."""

from collections.abc import Sequence
from dataclasses import replace

from .._reading.protocols import ComparisonLike
from .._records.context import Context
from .._records.estimate import (
    Estimate,
    as_measure,
    as_printed,
    direction,
    figure_with_ends,
    printed_name,
)
from .document import Document, Subject
from .measures import bearing_on
from .phrases import (
    SMALLEST_P_SHOWN,
    assumptions,
    counts,
    format_of,
    listed,
    positive_class,
    quoted,
    scope_sentences,
    sentence_case,
    why_open,
    with_interval,
)
from .tables import client_table, detail_table, frame_rows, panel
from .widening import (
    CHOICE_REFERENCE,
    COMBINATION_REFERENCE,
    for_a_paper,
    references,
    widening_sentences,
)


def one_line(comparison: ComparisonLike) -> str:
    """Return the repr."""
    found = comparison._difference
    figures = f"{' - '.join(comparison.names)} = {figure_with_ends(found.value, found.interval)}"
    return f"Comparison({printed_name(found)}: {figures}, verdict={comparison.verdict!r})"


def comparison_document(
    comparison: ComparisonLike, contexts: Sequence[Context], pos_label: object
) -> Document:
    """Return the statement, the table and the method, given each side's context if it is known."""
    (a, b), measure = comparison.names, comparison.a.measure
    found, each = as_measure(comparison._difference), {a: comparison.a, b: comparison.b}
    label, detail = f"Difference, {a} minus {b}", f"difference: {a} - {b}"
    printed = {side: as_printed(own) for side, own in each.items()}
    details = {f"{own.measure.words}: {side}": own for side, own in printed.items()}
    difference = replace(comparison._difference, measure=printed[a].measure)
    scope = positive_class(pos_label) + scope_sentences(dict(zip((a, b), contexts, strict=False)))
    scope += [
        f"The figure for {side} is corrected for its search's choice among candidates."
        for side, context in zip((a, b), contexts, strict=False)
        if context.route == "search"
    ]
    scope += [
        f"The figure for {side} is corrected for its choice as the best of a ranking."
        for side, context in zip((a, b), contexts, strict=False)
        if context.is_best_of_ranking
    ]
    is_contest = comparison.paired and measure.higher_is_better is not None
    p_value = _p_value(comparison)
    noun = "Model" if comparison.paired else "Cases"
    brief = client_table(printed | {label: difference}, noun, differences=[label])
    brief = replace(
        brief, header=[noun, sentence_case(difference.measure.words), *brief.header[2:]]
    )
    sources = references([*each.values(), found])
    if not comparison.paired:
        sources.append(COMBINATION_REFERENCE)
    if any(context.route == "search" or context.is_best_of_ranking for context in contexts):
        sources.append(CHOICE_REFERENCE)

    def statement(shown: Estimate) -> list[str]:
        better = f"; {direction(shown.measure)}" if is_contest else ""
        return [
            *(_verdict(comparison, found) if is_contest else _contrast(comparison, found)),
            f"The difference in {shown.measure.words}, {a} minus {b}, is "
            f"{with_interval(shown, is_difference=True, more=p_value)}{better}.",
            *why_open([found, *each.values()]),
            *scope,
        ]

    return Document(
        title="Which model is better?" if is_contest else f"Does the {measure.words} differ?",
        statement=statement(found),
        printed_statement=statement(difference),
        subject=_subject(comparison, contexts),
        tables=[client_table(each | {label: found}, noun, differences=[label])],
        brief=[brief],
        formatted=lambda: brief,
        references=sources,
        details=[detail_table(details | {detail: difference}, differences=[detail])],
        method=[
            *(_paired(comparison, found) if comparison.paired else _unpaired(comparison)),
            *assumptions(comparison.context, comparison.n_groups),
        ],
        diagnostics=bearing_on([found.name, comparison._loss], comparison.diagnostics),
        measures=dict.fromkeys([found.name, comparison._loss], measure),
        pictures=[
            panel(each),
            panel(
                {"": found},
                title=label,
                reference=("no difference", 0),
                xlabel=_side(found) if is_contest else "to the right of 0, the first is higher",
                is_difference=True,
            ),
        ],
        paper=[
            *scope,
            for_a_paper(
                [*each.values(), found] if comparison.paired else [*each.values()],
                comparison.context,
            ),
            f"The {measure.words} was {quoted(comparison.a)} for {a} and {quoted(comparison.b)} "
            f"for {b}.",
            f"The {'paired' if comparison.paired else 'unpaired'} difference was "
            f"{quoted(found, is_difference=True, more=p_value)}.",
        ],
        frame=_frame(comparison, each | {f"{a} - {b}": comparison._difference}),
        index=["model"],
    )


def _subject(comparison: ComparisonLike, contexts: Sequence[Context]) -> Subject:
    """Unpaired results may be one model's, in two subgroups or periods: they are no models."""
    context, size = comparison.context, (comparison.n_samples, comparison.n_groups)
    own = dict(zip(comparison.names, contexts, strict=False))
    if comparison.paired:
        return Subject(context, *size, models=comparison.names, contexts=own)
    model = context.model if all(each.model == context.model for each in contexts) else None
    context = replace(context, model=model, n_events=None)  # the count is that of a alone
    return Subject(context, *size, facts={"Compared": listed(comparison.names)}, contexts=own)


def _side(found: Estimate) -> str:
    """Say on which side of 0 the first of the two is better."""
    return (
        f"to the {'right' if found.measure.higher_is_better else 'left'} of 0, the first is better"
    )


def _verdict(comparison: ComparisonLike, found: Estimate) -> list[str]:
    """Say which model is better, and failing that, which is at least not worse."""
    interval, margin = found.interval, _margin(comparison)
    a, b = _names(comparison)
    if comparison.verdict == "equivalent":
        return [f"The models are practically equal: they differ by {margin} at most."]
    if comparison.verdict != "undecided":
        by = f", by more than the margin of {margin}" if comparison.margin else ""
        first, second = _names(comparison, opens=True)
        winner = first if comparison.verdict == "a_better" else second
        return [f"{winner} is better{by}."]
    if 0 not in interval:
        ahead = a if (interval.low > 0) == found.measure.higher_is_better else b
        return [f"Undecided: {ahead} is ahead, but perhaps by less than the margin of {margin}."]
    said = ["Undecided: the data can't show which model is better."]
    if comparison.a_not_worse or comparison.b_not_worse:
        safe, other = (a, b) if comparison.a_not_worse else (b, a)
        said.append(f"But {safe} is not worse than {other} by more than the margin of {margin}.")
    return said


def _contrast(comparison: ComparisonLike, found: Estimate) -> list[str]:
    """Speak of the measure alone: no subgroup or period is better than another."""
    (low, high), size, margin = found.interval, comparison.margin, _margin(comparison)
    (a, b), words = _names(comparison), found.measure.words
    if -size <= low and high <= size:
        return [
            f"The {words} is practically equal for {a} and {b}: they differ by {margin} at most."
        ]
    if low <= 0 <= high:
        said = [f"The data don't show that the {words} differs between {a} and {b}."]
        if size and (low >= -size or high <= size):
            side = "lower" if low >= -size else "higher"
            said.append(f"It is not {side} for {a} by more than the margin of {margin}.")
        return said
    gap = format_of(found, is_difference=True).in_full(abs(found.value))
    said = [f"The {words} is {gap} {'higher' if low > 0 else 'lower'} for {a} than for {b}."]
    if size:
        how = "more" if max(low, -high) > size else "perhaps less"
        said.append(f"The true difference is {how} than the margin of {margin}.")
    return said


def _margin(comparison: ComparisonLike) -> str:
    if not comparison.a.measure.is_percentage:
        return f"{comparison.margin:g}"
    points = f"{100 * comparison.margin:g}"
    return "1 percentage point" if points == "1" else f"{points} percentage points"


def _names(comparison: ComparisonLike, *, opens: bool = False) -> list[str]:
    """Return the names for a sentence. A user's own keeps its case, even if it `opens` one."""
    noun = "model" if comparison.paired else "result"
    noun = noun.capitalize() if opens else noun
    return [f"{noun} {name}" if name in ("a", "b") else name for name in comparison.names]


def _p_value(comparison: ComparisonLike) -> str:
    """Return the p-value, with enough digits to stay on its side of the level."""
    p, limit = (
        comparison.p_value,
        round(1 - comparison._difference.interval.confidence_level, 12),
    )
    if p is None:
        return ""
    if p < SMALLEST_P_SHOWN <= limit:
        return f"; p < {SMALLEST_P_SHOWN}"
    texts = (f"{p:.{digits}g}" for digits in range(2, 18))  # 17 digits give p exactly
    return f"; p = {next(text for text in texts if (float(text) < limit) == (p < limit))}"


def _paired(comparison: ComparisonLike, found: Estimate) -> list[str]:
    return [
        f"The losses were paired on the same {counts(comparison.n_samples, comparison.n_groups)}.",
        *widening_sentences(found, is_difference=True),
    ]


def _unpaired(comparison: ComparisonLike) -> list[str]:
    widened = [
        f"that of {name} is "
        + ("not widened" if own.widening is None else f"widened ({own.interval.method})")
        for name, own in zip(comparison.names, (comparison.a, comparison.b), strict=True)
    ]
    return [
        "The two results were not paired, and are taken to be independent. Together they have "
        f"{counts(comparison.n_samples, comparison.n_groups)}.",
        f"The difference combines their own intervals: {widened[0]}, and {widened[1]}.",
        "It may come from the rows as well as from the models.",
    ]


def _frame(comparison: ComparisonLike, estimates: dict[str, Estimate]) -> list[dict[str, object]]:
    rows = [row for label, own in estimates.items() for row in frame_rows([own], model=label)]
    rows[-1]["p_value"] = comparison.p_value
    return rows
