"""A search's candidates."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from .._core.candidates import describe_params, leading
from .._core.measure import Measure
from ._axes import BLUE, GREY, ORANGE, draw_intervals, get_axes, label_rows, legend_above


def loss_words(measure: Measure) -> str:
    """Return the words for a loss that may be a constant less a score."""
    return measure.words if measure.sign > 0 else f"{measure.offset:g} - {measure.words}"


class SearchDisplay:
    """The candidates of a search from best to worst, with the tied ones marked.

    Parameters
    ----------
    candidates : mapping of str to array-like
        The `candidates` of a SearchReport.
    best_index : int
        The chosen candidate.
    name : str
        The name of the loss.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    """

    def __init__(self, candidates: Mapping[str, Any], *, best_index: int, name: str) -> None:
        self.candidates = candidates
        self.best_index = best_index
        self.name = name

    @classmethod
    def from_report(cls, report: Any, *, max_candidates: int = 30, ax: Any = None) -> Self:
        """Plot a SearchReport, or a fitted search that has one."""
        report = getattr(report, "report_", report)
        display = cls(
            report.candidates,
            best_index=report.best_index,
            name=loss_words(report.selected.measure),
        )
        return display.plot(ax, max_candidates=max_candidates)

    def plot(self, ax: Any = None, *, max_candidates: int = 30) -> Self:
        """Draw the best `max_candidates` on `ax`, or on a new figure, and return the display."""
        table = {name: np.asarray(column) for name, column in self.candidates.items()}
        shown = leading(table["risk"], self.best_index, max_candidates)
        self.ax_ = ax = get_axes(ax, 1.3 + 0.3 * len(shown))
        self.figure_ = ax.figure
        chosen, tied = shown == self.best_index, table["tied"][shown]
        kinds = {
            "chosen": (chosen, ORANGE),
            "tied with the best": (tied & ~chosen, BLUE),
            "worse": (~tied & ~chosen, GREY),
        }
        handles = {}
        for label, (mask, color) in kinds.items():
            if (picked := shown[mask & ~table["failed"][shown]]).size:
                plain = np.column_stack([table["low"], table["high"]])[picked]
                widened = np.column_stack([table["widened_low"], table["widened_high"]])[picked]
                rows = np.flatnonzero(np.isin(shown, picked))
                draw_intervals(ax, rows, table["risk"][picked], plain, widened, color)
                handles[label] = ax.lines[-1]
        labels = [
            describe_params(table["params"][i]) + (" (failed)" if table["failed"][i] else "")
            for i in shown
        ]
        part = (
            ""
            if len(shown) == len(table["risk"])
            else f"; the best {len(shown)} of {len(table['risk'])}"
        )
        label_rows(ax, labels, f"{self.name} (lower is better){part}")
        legend_above(ax, handles.values(), handles.keys())
        return self
