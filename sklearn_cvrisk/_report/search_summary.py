"""What a SearchReport says."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.candidates import label_of
from .choosing import Choice
from .document import Document, Subject
from .numbers import Format
from .phrases import assumption, counts, expectation

if TYPE_CHECKING:
    from .._search.report import SearchReport

_FITS_OF_HALVES = 2


def describe(report: "SearchReport") -> Document:
    """Return the statement, the table and the method."""
    table, best, selected = report.candidates, report.best_index, report.selected
    choice = Choice(
        table, selected.measure, best, selected, report.max_regret, "candidate", "chosen"
    )
    statement = [
        f"On new cases, with the chosen model, expect {expectation(selected)[0]}.",
        *choice.optimism(report.raw_risk),
        f"Chosen: {label_of(table, best)}.",
        *choice.standing(),
    ]
    if report.pos_label is not None:
        statement.append(f"The positive class is {report.pos_label!r}.")
    return Document(
        title="What did the search find?",
        statement=statement,
        subject=Subject(report.context, report.n_samples, report.n_groups, report.pos_label),
        tables=[choice.as_table(is_numbered=True)],
        method=[
            *choice.footnotes(),
            f"The search's own score for its choice is {table['mean_test_score'][best]:.4g}, an "
            "uncorrected mean over the folds.",
            "Every candidate was cross-validated on the same "
            f"{counts(report.n_samples, report.n_groups)}.",
            *_refits(report),
            *_widening(report),
            *choice.method(),
            assumption(report.n_groups, report.context.in_time_order, after_choice=True),
        ],
        diagnostics=report.diagnostics,
        words={report.loss: selected.measure.words},
        pictures=[choice.picture()],
        paper=choice.paper(),
        frame=_frame(report),
        figures={"n_candidates": len(table["risk"]), "n_tied": len(report.tied)},
    )


def _refits(report: "SearchReport") -> list[str]:
    found = report.selected.widening
    may_have_halves = found is not None and (found.allowance, found.note) != (None, None)
    if report.n_refits <= _FITS_OF_HALVES * may_have_halves:
        return []
    return [
        "The search kept no predictions, so this report had to refit every candidate: "
        f"{report.n_refits:,} fits."
    ]


def _widening(report: "SearchReport") -> list[str]:
    selected = report.selected
    found, reason = selected.widening, "because folds share training rows"
    if found is None or found.allowance is None or found.factor is None:
        said = [f"The intervals are widened ({selected.widened_interval.method}), {reason}."]
        return said if found is None or found.note is None else [*said, found.note]
    show = Format.of(selected.widened_interval, selected.measure)
    return [
        f"The intervals are widened, {reason}. Two more fits of the chosen candidate, on halves of "
        f"the rows, gave its corrected figure a factor of {found.factor:.2f} and an allowance of "
        f"{show(abs(found.allowance))} for the folds' smaller training sets.",
        "The table, the tied set and the bound on the cost use a fixed factor of 1.5.",
    ]


def _frame(report: "SearchReport") -> dict[str, Any]:
    """Return the candidates; where the risk stands for a score, with that score beside it."""
    table, measure = report.candidates, report.selected.measure
    if measure.sign > 0 or measure.key in table:
        return table
    columns = {"": "risk", "_low": "widened_high", "_high": "widened_low"}
    return table | {
        measure.key + suffix: measure.offset - np.asarray(table[column])
        for suffix, column in columns.items()
    }
