"""What a SearchReport says."""

from typing import TYPE_CHECKING

from .._core.candidates import describe_params, leading
from ..plots._search import SearchDisplay, loss_words
from .document import Document, Picture, Subject, Table
from .numbers import Format
from .phrases import assumption, counts, expectation

if TYPE_CHECKING:
    from .._search.report import SearchReport

_SHOWN = 15


def describe(report: "SearchReport") -> Document:
    """Return the statement, the table and the method."""
    table, best, selected = report.candidates, report.best_index, report.selected
    interval, n_candidates = selected.widened_interval, len(table["risk"])
    show = Format.of(interval, selected.measure)
    expected, figure = expectation(selected)
    statement = [
        f"On new cases, with the chosen model, expect {expected}.",
        f"The raw figure of {figure(report.raw_risk)} and the search's own score of "
        f"{table['mean_test_score'][best]:.4g} are optimistic, because the same rows made the "
        "choice.",
        f"Chosen: {describe_params(table['params'][best])}.",
        f"{len(report.tied):,} of {n_candidates:,} candidates can't be told from the best.",
    ]
    if n_candidates == 1:
        del statement[1]
    if report.pos_label is not None:
        statement.append(f"The positive class is {report.pos_label!r}.")
    if report.n_refits:
        statement.append(
            "The search kept no predictions, so this report had to refit every candidate: "
            f"{report.n_refits:,} fits."
        )

    def cells(index: int) -> list[str]:
        name = describe_params(table["params"][index])
        if table["failed"][index]:
            return [str(index), name, "failed", "", ""]
        row = {column: values[index] for column, values in table.items()}
        own, gap = (
            f"{show(row[value])} ({show(row[ends + '_low'])} to {show(row[ends + '_high'])})"
            for value, ends in (("risk", "widened"), ("difference", "difference"))
        )
        status = "chosen" if index == best else "tied" if table["tied"][index] else "worse"
        return [str(index), name, status, own, "" if index == best else gap]

    shown = leading(table["risk"], best, _SHOWN)
    method = [
        "Every candidate was cross-validated on the same "
        f"{counts(report.n_samples, report.n_groups)}, and the intervals are widened because "
        "folds share training rows.",
        "A candidate is tied unless its row-paired difference from the best is clear even after "
        "allowing for the number of candidates. The chosen model's figure is corrected by a "
        "bootstrap that repeats the choice.",
        assumption(report.n_groups, report.context.in_time_order, after_choice=True),
    ]
    if n_candidates > len(shown):
        method.insert(0, f"The table shows {len(shown)} of the {n_candidates:,} candidates.")
    raw = f"Raw {loss_words(selected.measure)}"
    header = ("#", "Candidate", "Status", raw, "Difference from chosen")
    return Document(
        title="What did the search find?",
        statement=statement,
        subject=Subject(report.context, report.n_samples, report.n_groups, report.pos_label),
        tables=[Table(header, [cells(index) for index in shown])],
        method=method,
        diagnostics=report.diagnostics,
        pictures=[
            Picture(
                title="The candidates",
                draw=lambda ax: SearchDisplay.from_report(report, max_candidates=_SHOWN, ax=ax),
                height=1.3 + 0.36 * len(shown),
                is_wide=True,
            )
        ],
        frame=table,
    )
