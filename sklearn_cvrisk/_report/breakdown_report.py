"""What a Breakdown says."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._core.rounding import level
from .._inference.estimates import Estimate, as_measure
from .._reading import as_named, estimate_of
from .document import Document, Picture, Subject, Table
from .parts import for_a_client, for_a_frame, frame_rows, in_words, measures_by_name, panel
from .phrases import (
    assumption,
    conditions,
    explanation,
    format_of,
    positive_class,
    sentence_case,
    with_interval,
)
from .risk_report import baseline_note, paper

if TYPE_CHECKING:
    from .._result import RiskResult
    from .._views.breakdown import Breakdown, Subgroup

_ALL = "All rows"


def describe_label(label: Any, names: Sequence[str] = ()) -> str:
    """Return a label in words, each part after its column's name if there are names."""
    parts = label if isinstance(label, tuple) else (label,)
    words = ["(missing)" if part is None else str(part) for part in parts]
    if len(names) == len(words):
        words = [f"{name}: {part}" for name, part in zip(names, words, strict=True)]
    return ", ".join(words)


def one_line(breakdown: "Breakdown") -> str:
    """Return the repr."""
    counts = [f"{each.label!r}: n={each.n_samples}" for each in breakdown.subgroups]
    shown = [*counts[:8], f"and {len(counts) - 8} more"] if len(counts) > 8 else counts
    return f"Breakdown({', '.join(shown)})"


def describe(breakdown: "Breakdown") -> Document:
    """Return a table and a forest plot for each measure."""
    overall, titles = breakdown.overall, _titles(breakdown.overall)
    by = " and ".join(breakdown.names) or "subgroup"
    subgroups = dict(zip(_row_labels(breakdown), breakdown.subgroups, strict=True))
    return Document(
        title=f"How accurate is this model, by {by}?",
        subject=Subject(overall.context, overall.n_samples, overall.n_groups, overall.pos_label),
        statement=_statement(subgroups, overall, by),
        diagnostics=breakdown.diagnostics,
        measures=measures_by_name(overall),
        tables=[
            replace(_table(subgroups, overall, name, sentence_case(by)), title=title)
            for name, title in titles.items()
        ],
        pictures=[
            replace(picture, title=title)
            for name, title in titles.items()
            if (picture := _forest(subgroups, overall, name))
        ],
        method=_method(overall),
        paper=[
            *paper(overall),
            f"Each measure was also estimated by {by}, from the same held-out predictions, with "
            "no adjustment for the number of subgroups.",
        ],
        frame=[row for each in breakdown.subgroups for row in _frame_rows(each, overall)],
        index=("subgroup", "name"),
        figures={"subgroups": _figures(breakdown)},
    )


def _figures(breakdown: "Breakdown") -> dict[Any, Any]:
    """Return each subgroup's result, or at least its count, under a key for the flat form."""
    missing = None if "missing" in breakdown else "missing"
    return {
        missing if each.label is None else each.label: each.result or {"n_samples": each.n_samples}
        for each in breakdown.subgroups
    }


def _row_labels(breakdown: "Breakdown") -> list[str]:
    """Return a distinct text for each subgroup: 1 and "1" are two labels."""
    words = [describe_label(each.label) for each in breakdown.subgroups]
    if len({*words, _ALL}) > len(words):
        return words
    return [repr(each.label) for each in breakdown.subgroups]


def _found(result: "RiskResult | None", name: str) -> Estimate | None:
    if result is None or name not in (result.loss, *result.metrics):
        return None
    return estimate_of(result, name)


def _defined(subgroups: dict[str, "Subgroup"], name: str) -> dict[str, Estimate]:
    found = {label: _found(each.result, name) for label, each in subgroups.items()}
    return {label: each for label, each in found.items() if each is not None}


def _statement(subgroups: dict[str, "Subgroup"], result: "RiskResult", by: str) -> list[str]:
    overall = for_a_client(result)[0]

    found = {label: as_measure(each) for label, each in _defined(subgroups, overall.name).items()}
    lines = [f"On all rows the {overall.measure.words} is {with_interval(overall)}."]
    if len(found) > 1:
        least, *_, most = sorted(found, key=lambda label: found[label].value)
        lines += [
            f"By {by}, it runs from {with_interval(found[least])} in “{least}” to "
            f"{with_interval(found[most])} in “{most}”.",
            "Each interval holds for its own subgroup. Among many, some will stand out by chance.",
        ]
    if lacking := len(subgroups) - len(found):
        lines.append(f"It is undefined in {lacking} of the {len(subgroups)} subgroups.")
    if result.context.subgroup is not None:
        lines.append(f"“{_ALL}” are those of the subgroup {result.context.subgroup}.")
    lines += positive_class(result.pos_label)
    if result.pos_label is None and result.context.event is not None:
        lines.append(f"Events are the cases of “{result.context.event}”.")
    return [*lines, *conditions(result.context)]


def _table(subgroups: dict[str, "Subgroup"], overall: "RiskResult", name: str, by: str) -> Table:
    whole = estimate_of(overall, name)
    has_events, has_baseline = overall.context.n_events is not None, whole.baseline is not None
    has_groups = overall.n_groups is not None
    entries = [(label, each.n_samples, each.result) for label, each in subgroups.items()]
    rows = []
    for label, count, result in [*entries, (_ALL, overall.n_samples, overall)]:
        cells = [label, f"{count:,}"]
        if has_groups:  # a result within one group has none of its own
            cells.append("" if result is None else f"{result.n_groups or 1:,}")
        if has_events:
            cells.append("" if result is None else f"{result.context.n_events:,}")
        figures = ["undefined", "", ""]
        if (found := _found(result, name)) is not None:
            found = as_measure(found)
            show = format_of(found)
            baseline = "none" if found.baseline is None else show(found.baseline)
            figures = [show(found.value), show.span(found.widened_interval), baseline]
        rows.append([*cells, *figures[: 2 + has_baseline]])
    interval = f"{level(whole.widened_interval.confidence_level)} interval"
    header = [by, "Cases", *["Groups"] * has_groups, *["Events"] * has_events, "Estimate", interval]
    return Table(
        [*header, *["Baseline"] * has_baseline],
        rows,
        caption=explanation(whole.measure),
    )


def _titles(overall: "RiskResult") -> dict[str, str]:
    """Return the words for each measure that is shown, by its name."""
    return {found.name: words for words, found in in_words(for_a_client(overall)).items()}


def _forest(subgroups: dict[str, "Subgroup"], overall: "RiskResult", name: str) -> Picture | None:
    found = {
        f"{label} (n={subgroups[label].n_samples:,})": replace(each, baseline=None)
        for label, each in _defined(subgroups, name).items()
    }
    reference = _ALL.lower(), as_measure(estimate_of(overall, name)).value
    return panel(found, reference=reference) if found else None


def _method(overall: "RiskResult") -> list[str]:
    how = "Each subgroup has the interval that a test set of its own rows would give"
    if overall.widening is None:
        lines = [f"{how}."]
    else:
        lines = [f"{how}, widened by the factor of all rows for that measure."]
    if overall.baseline is not None:
        lines.append(baseline_note(overall))
    return [*lines, assumption(overall.n_groups, overall.context.in_time_order)]


def _frame_rows(subgroup: "Subgroup", overall: "RiskResult") -> list[dict[str, Any]]:
    """Return a row for each measure. Where one is undefined, its figures are missing."""
    rows = []
    for name, whole in for_a_frame(overall).items():
        found = _found(subgroup.result, name)
        [row] = frame_rows(
            [whole if found is None else replace(as_named(found), name=whole.name)],
            subgroup=subgroup.label,
            n_samples=subgroup.n_samples,
        )
        if found is None:
            labels = ("subgroup", "n_samples", "name", "confidence_level")
            row = {key: each if key in labels else float("nan") for key, each in row.items()}
        rows.append(row)
    return rows
