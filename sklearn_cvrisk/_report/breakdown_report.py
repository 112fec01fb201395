"""What a Breakdown says."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

from .._diagnostics.several_results import gathered
from .._estimation.gaps import Gaps
from .._estimation.subgroups import FEWEST_ROWS, FEWEST_TRIALS
from .._reading.accessors import (
    estimate_of,
    estimates_by_place,
    labels_of,
    losses_by_place,
    measures_of,
    record_of,
)
from .._reading.protocols import BreakdownLike, RiskLike
from .._records.context import Context, Diagnostic
from .._records.estimate import Estimate, as_measure, as_printed, level
from ..plots._forests import draw_sorted
from .document import Document, Picture, Subject, Table
from .measures import bearing_on, in_words, measures_by_name
from .phrases import (
    MOST_NAMED,
    assumptions,
    conditions,
    evidence,
    explanation,
    format_of,
    listed,
    positive_class,
    quoted,
    sentence_case,
    why_open,
    with_interval,
)
from .risk_report import baseline_rule, paper, question
from .tables import frame_rows, panel
from .widening import COMBINATION_REFERENCE, is_borrowed, references

_ALL = "All rows"
_MOST_LABELLED = 25  # subgroups whose labels fit in one picture


def one_line(breakdown: BreakdownLike) -> str:
    """Return the repr."""
    counts = [f"{each.label!r}: n={each.n_samples}" for each in breakdown.subgroups]
    if len(counts) > MOST_NAMED:
        counts[MOST_NAMED:] = [f"and {len(counts) - MOST_NAMED} more"]
    return f"Breakdown({', '.join(counts)})"


def breakdown_document(breakdown: BreakdownLike) -> Document:
    """Lead with the gaps, then give a table and a plot for each measure."""
    overall, by = breakdown.overall, " and ".join(breakdown.names) or "subgroup"
    labels, shown = labels_of(breakdown), in_words(measures_of(breakdown.overall))
    sections = [_Section(breakdown, labels, title, whole) for title, whole in shown.items()]
    first = sections[0]
    general = [each for each in breakdown.diagnostics if "n_subgroups" not in each.numbers]
    heading = sentence_case(by)
    gaps, printed = _gaps(sections), [each.table(heading, as_printed) for each in sections]
    return Document(
        title=f"{question(breakdown.overall)}, by {by}?",
        subject=Subject(overall.context, overall.n_samples, overall.n_groups, overall.pos_label),
        statement=[*first.statement(by, sections[1:]), *_scope(overall)],
        diagnostics=general,
        footnotes=list(gathered(_shown_diagnostics(sections), general)),
        measures=measures_by_name(overall),
        tables=[*gaps, *(each.table(heading, as_measure) for each in sections)],
        brief=[*gaps, *printed],
        formatted=lambda: _stacked(printed),
        references=[*references(shown.values()), COMBINATION_REFERENCE],
        pictures=[each.picture() for each in sections if each.shown],
        method=[*_method(overall), *first.method()],
        paper=[*paper(overall), *_paper(sections, by, breakdown.overall.context)],
        frame=_frame(breakdown),
        index=("subgroup", "name"),
        figures={"subgroups": _figures(breakdown)},
    )


class _Section:
    """One measure in every subgroup. Subgroups go by their place in the breakdown.

    Those that are too small are `folded` into one line, unless that would leave no gap.
    """

    def __init__(
        self, breakdown: BreakdownLike, labels: Sequence[str], title: str, whole: Estimate
    ) -> None:
        self.breakdown, self.labels, self.title, self.whole = breakdown, labels, title, whole
        self.settings = record_of(breakdown.overall)[1]
        self.defined = losses_by_place(breakdown, whole.name)
        large = losses_by_place(breakdown, whole.name, skip_small=True)
        self.folded = [
            place
            for place, each in enumerate(breakdown.subgroups)
            if len(large) > 1
            and place not in large
            and (place in self.defined or each.n_samples < FEWEST_ROWS)
        ]
        losses = large if self.folded else self.defined
        self.estimates = estimates_by_place(breakdown, whole.name)
        self.shown = {place: as_measure(self.estimates[place]) for place in losses}
        self.gaps = Gaps(list(losses.values()), self.settings) if len(losses) > 1 else None

    def statement(self, by: str, others: Sequence["_Section"]) -> Iterator[str]:
        """Say how large the gap is and whether it is real, then what was left out of it."""
        words, total = self.whole.measure.words, len(self.labels)
        if self.gaps is not None:
            gap = self.gaps.difference()
            which = "gap" if len(self.shown) == 2 else "largest gap"
            yield f"By {by}, the {which} in {words} is {with_interval(gap, is_difference=True)}."
            yield from self._verdict(gap)
        if differing := [each.whole.measure.words for each in others if each.differs()]:
            also = "also differ" if self.differs() else "do differ"
            yield f"The subgroups {also} in {listed(differing)}."
        yield f"On all rows the {words} is {with_interval(self.whole)}."
        if self.folded:
            verb = "is" if len(self.folded) == 1 else "are"
            yield (
                f"Of the {total} subgroups, {len(self.folded)} {verb} too small to say anything, "
                f"and {verb} left out of the gap."
            )
        if lacking := total - len(self.shown) - len(self.folded):
            yield f"The {words} is undefined in {lacking} of the {total} subgroups."

    def differs(self) -> bool:
        """Return whether the gap is shown to be more than 0."""
        return self.gaps is not None and 0 not in self.gaps.difference().interval

    def _verdict(self, gap: Estimate) -> Iterator[str]:
        if not self.differs():
            yield "The data don't show that the subgroups differ in it: that much could be chance."
            return
        least, *others, most = sorted(self.shown, key=lambda place: self.shown[place].value)
        size = format_of(gap, is_difference=True)(gap.value)
        if len(self.shown) > _MOST_LABELLED:
            yield "The subgroups do differ."
        else:
            yield (
                f"The subgroups do differ. In these data the {self.whole.measure.words} is {size} "
                f"lower for “{self.labels[least]}” than for “{self.labels[most]}”."
            )
        if others:
            yield "Chance adds to the gap that is seen; its interval allows for that."

    def gap_cells(self) -> list[str]:
        """Return the gap and the ratio, each with its interval."""
        assert self.gaps is not None
        gap, ratio = self.gaps.difference(), ["", ""]
        if self.gaps.values.min() >= 0 and self.gaps.values.any():
            found = self.gaps.ratio()
            ratio = _cells(found) if math.isfinite(found.interval.low) else ratio
        return [self.title, *_cells(gap, is_difference=True), *ratio]

    def table(self, by: str, view: Callable[[Estimate], Estimate]) -> Table:
        """Return a row for each subgroup, one for those that are folded, and one for all."""
        overall, subgroups = self.breakdown.overall, self.breakdown.subgroups
        interval = f"{level(self.settings.confidence_level)} interval"
        header = [by, "Cases", "Groups", "Events", "Estimate", interval, "Baseline"]
        found, whole = (
            {place: view(self.estimates[place]) for place in self.shown},
            view(self.whole),
        )
        rows = [
            _row(self.labels[place], each.n_samples, each.result, found.get(place))
            for place, each in enumerate(subgroups)
            if place not in self.folded
        ]
        if self.folded:
            count = sum(subgroups[place].n_samples for place in self.folded)
            label = f"{len(self.folded)} others" if self.folded[1:] else self.labels[self.folded[0]]
            rows.append([label, f"{count:,}", "", "", "too small", "", ""])
        rows.append(_row(_ALL, overall.n_samples, overall, whole))
        # Keep the columns that the row of all rows fills.
        columns = [column for column, cell in enumerate(rows[-1]) if cell]
        header, *rows = ([row[column] for column in columns] for row in (header, *rows))
        is_turned = whole.measure.words != self.whole.measure.words
        title = sentence_case(whole.measure.words) if is_turned else self.title
        return Table(header, rows, title, caption=explanation(whole.measure))

    def picture(self) -> Picture:
        """Return a forest plot; or for many subgroups, their figures in order and unnamed."""
        reference = _ALL.lower(), as_measure(self.whole).value
        if len(self.shown) > _MOST_LABELLED:
            return Picture(
                title=self.title,
                draw=lambda ax: draw_sorted(ax, list(self.shown.values()), reference),
                height=2.8,
                is_wide=True,
            )
        subgroups = self.breakdown.subgroups
        found = {
            f"{self.labels[place]} (n={subgroups[place].n_samples:,})": replace(each, baseline=None)
            for place, each in self.shown.items()
        }
        return panel(found, title=self.title, reference=reference)

    def method(self) -> Iterator[str]:
        """Say how the gap was found, and what it is with the small subgroups."""
        if len(self.shown) > 2:
            yield (
                "A gap's interval allows for the number of pairs of subgroups. Each subgroup's "
                "own holds for it alone, so among many some will stand out by chance."
            )
        if len(self.defined) > len(self.shown):
            gap = Gaps(list(self.defined.values()), self.settings).difference()
            yield (
                f"Too small means under {FEWEST_ROWS} rows, or a rate that rests on under "
                f"{FEWEST_TRIALS} cases. With those subgroups, as gap() gives it, the gap in "
                f"{self.whole.measure.words} is {with_interval(gap, is_difference=True)}."
            )


def _cells(found: Estimate, *, is_difference: bool = False) -> list[str]:
    show = format_of(found, is_difference=is_difference)
    return [show(found.value), show.span(found.interval)]


def _row(label: str, count: int, result: RiskLike | None, found: Estimate | None) -> list[str]:
    """Return every cell of a subgroup's row. One that does not apply is empty."""
    groups = events = None
    if result is not None:
        record, _ = record_of(result)
        groups = result.n_groups
        if not groups and (record.whole or record).loss.groups is not None:
            groups = 1  # a result within one group has no count of its own
        events = result.context.n_events
    counts = ["" if each is None else f"{each:,}" for each in (count, groups, events)]
    if found is None:
        return [label, *counts, "undefined", "", ""]
    baseline = "" if found.baseline is None else format_of(found)(found.baseline)
    return [label, *counts, *_cells(found), baseline]


def _stacked(tables: Sequence[Table]) -> Table:
    """Return the measures' tables as one. Only the last column, the baseline, may be missing."""
    header = max((table.header for table in tables), key=len)
    rows = [
        [table.title, *row, *[""] * (len(header) - len(row))]
        for table in tables
        for row in table.rows
    ]
    return Table(["Measure", *header], rows)


def _gaps(sections: Sequence[_Section]) -> list[Table]:
    rows = [each.gap_cells() for each in sections if each.gaps is not None]
    interval = f"{level(sections[0].settings.confidence_level)} interval"
    caption = (
        "The gap is the largest figure less the smallest, and the ratio is the smallest over the "
        "largest. Subgroups that are too small for a measure are left out of both."
    )
    header = ["Measure", "Gap", interval, "Ratio", interval]
    return [Table(header, rows, "Gaps between subgroups", caption)] if rows else []


def _scope(overall: RiskLike) -> Iterator[str]:
    context = overall.context
    if context.subgroup is not None:
        yield f"“{_ALL}” are those of the subgroup {context.subgroup}."
    yield from why_open(measures_of(overall))
    yield from positive_class(overall.pos_label)
    if overall.pos_label is None and context.event is not None:
        yield f"Events are the cases of “{context.event}”."
    yield from conditions(context)


def _shown_diagnostics(sections: Sequence[_Section]) -> Iterator[tuple[Hashable, list[Diagnostic]]]:
    """Yield each subgroup's label, with its warnings about the measures in which it has a row."""
    for place, subgroup in enumerate(sections[0].breakdown.subgroups):
        names = [each.whole.name for each in sections if place not in each.folded]
        if place not in sections[0].folded:
            names.append(sections[0].breakdown.overall.loss)
        if names:
            yield subgroup.label, bearing_on(names, subgroup._diagnostics)


def _method(overall: RiskLike) -> Iterator[str]:
    how = "Each subgroup has the interval that a test set of its own rows would give"
    if is_borrowed(estimate_of(overall)):
        how += ", widened by the factor of all rows for that measure"
    elif estimate_of(overall).widening is not None:
        how += ", widened in the same way as that of all rows"
    yield f"{how}."
    if overall.baseline is not None:
        yield f"The baseline is {baseline_rule(overall.context)}."
    yield from assumptions(overall.context, overall.n_groups)


def _paper(sections: Sequence[_Section], by: str, context: Context) -> Iterator[str]:
    yield f"Each measure was also estimated by {by}, from the same {evidence(context)}."
    first = sections[0]
    if first.gaps is not None:
        yield (
            f"Among {len(first.shown)} subgroups the largest gap in {first.whole.measure.words} "
            f"was {quoted(first.gaps.difference(), is_difference=True)}, with a Bonferroni "
            "correction of the lower limit for the number of pairs."
        )


def _frame(breakdown: BreakdownLike) -> list[dict[str, object]]:
    """Return a row for each subgroup and measure. Where one is undefined, it has no figures."""
    measures = {found.name: found for found in measures_of(breakdown.overall)}
    defined = {name: estimates_by_place(breakdown, name) for name in measures}
    rows = []
    for place, each in enumerate(breakdown.subgroups):
        labels = {"subgroup": each.label, "n_samples": each.n_samples}
        for name, whole in measures.items():
            [row] = frame_rows([whole], **labels)
            kept = {key: row[key] for key in (*labels, "name", "confidence_level")}
            if place in defined[name]:
                [row] = frame_rows([defined[name][place]], **labels)
            else:
                row = dict.fromkeys(row, math.nan)
            rows.append(row | kept)
    return rows


def _figures(breakdown: BreakdownLike) -> dict[Hashable, object]:
    """Return each subgroup's result, or at least its count, under a key for the flat form."""
    missing = None if "missing" in {each.label for each in breakdown.subgroups} else "missing"
    return {
        missing if each.label is None else each.label: each.result or {"n_samples": each.n_samples}
        for each in breakdown.subgroups
    }
