"""The tables, pictures and frames that reports make of estimates."""

from collections.abc import Container, Iterable, Mapping

from .._records.estimate import Estimate, as_measure, level, printed_name
from ..plots._axes import ROW_HEIGHT
from ..plots._forests import draw_panel
from .document import Picture, Table
from .phrases import explanation, format_of, sentence_case

# The rows, and the characters of a label, that fit in a picture of half the page's width.
_ROWS_OF_A_SMALL_PANEL = 4
_LABEL_OF_A_SMALL_PANEL = 16


def client_table(
    estimates: Mapping[str, Estimate], first: str = "Measure", *, differences: Container[str] = ()
) -> Table:
    """Return a row for each label, with the measure itself, one interval and any baseline.

    Rows of several measures each say what theirs means; one measure is explained below.
    `differences` holds the labels of the rows that are differences.
    """
    found = [as_measure(each) for each in estimates.values()]
    has_baseline = any(each.baseline is not None for each in found)
    rows = []
    for label, each in zip(estimates, found, strict=True):
        show = format_of(each, is_difference=label in differences)
        rows.append([label, show(each.value), show.span(each.interval)])
        if each.baseline is not None:
            rows[-1].append(show(each.baseline))
        elif has_baseline:
            rows[-1].append("" if label in differences else "none")
    header = [first, "Estimate", f"{level(found[0].interval.confidence_level)} interval"]
    if has_baseline:
        header.append("Baseline")
    notes = [explanation(each.measure) for each in found]
    if first != "Measure" and len(set(notes)) == 1:
        return Table(header, rows, caption=notes[0])
    return Table(header, rows, notes=notes)


def detail_table(
    estimates: Mapping[str, Estimate],
    *,
    with_factors: bool = False,
    differences: Container[str] = (),
) -> Table:
    """Return a row for each label, with the measure itself and both its intervals.

    `with_factors` adds each factor and allowance, where a widening measured them.
    """
    is_widened = any(
        tuple(each.plain_interval) != tuple(each.interval) or each.widening is not None
        for each in estimates.values()
    )
    with_factors &= any(e.widening and e.widening.allowance is not None for e in estimates.values())
    header = ["Measure", "Estimate", "Interval to report"]
    if is_widened:
        header.append("Before widening")
    if with_factors:
        header += ["Factor", "Allowance"]
    rows = []
    for label, each in estimates.items():
        each = as_measure(each)
        show = format_of(each, is_difference=label in differences)
        row = [label, show(each.value), show.span(each.interval)]
        if is_widened:
            row.append(show.span(each.plain_interval))
        if with_factors:
            row += _factor_and_allowance(each)
        rows.append(row)
    return Table(header, rows)


def _factor_and_allowance(found: Estimate) -> list[str]:
    """Return two cells, each empty unless the widening gave that figure."""
    if found.widening is None:
        return ["", ""]
    factor, allowance = found.widening.factor, found.widening.allowance
    show = format_of(found, is_difference=True)
    return [
        "" if factor is None else f"{factor:.2f}",
        "" if allowance is None else show(abs(allowance)),
    ]


def panel(
    estimates: Mapping[str, Estimate],
    *,
    title: str | None = None,
    reference: tuple[str, float] | None = None,
    xlabel: str | None = None,
    is_difference: bool = False,
) -> Picture:
    """Return a plot of one measure, in the table's units, with a row for each label.

    A lone label may be empty. Baselines are marked. `reference` is a named line, such as
    ``("no difference", 0)``, in the units of the measure itself. By default `xlabel` says
    which way is better.
    """
    measure = next(iter(estimates.values())).measure
    return Picture(
        title=sentence_case(measure.words) if title is None else title,
        draw=lambda ax: draw_panel(
            ax, estimates, reference=reference, xlabel=xlabel, is_difference=is_difference
        ),
        height=0.95 + ROW_HEIGHT * len(estimates),
        is_wide=len(estimates) > _ROWS_OF_A_SMALL_PANEL
        or max(map(len, estimates)) > _LABEL_OF_A_SMALL_PANEL,
    )


def frame_rows(estimates: Iterable[Estimate], **labels: object) -> list[dict[str, object]]:
    """Return a frame's row for each estimate, after any labels."""
    return [
        {
            **labels,
            "name": printed_name(found),
            "value": found.value,
            "low": found.interval.low,
            "high": found.interval.high,
            "plain_low": found.plain_interval.low,
            "plain_high": found.plain_interval.high,
            "standard_error": found.standard_error,
            "baseline": float("nan") if found.baseline is None else found.baseline,
            "confidence_level": found.interval.confidence_level,
        }
        for found in estimates
    ]
