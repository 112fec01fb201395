"""A coverage study."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ._axes import BLUE, GREY, ORANGE, get_axes, label_rows, legend_above

if TYPE_CHECKING:
    from .._study.result import CoverageStudy


class CoverageDisplay:
    """The measured coverage of each widening, against the nominal level.

    Parameters
    ----------
    table : mapping of str to array-like
        The `table` of a CoverageStudy.
    confidence_level : float
        The nominal level.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    """

    def __init__(self, table: Mapping[str, Any], *, confidence_level: float) -> None:
        self.table = table
        self.confidence_level = confidence_level

    @classmethod
    def from_study(cls, study: "CoverageStudy", *, ax: Any = None) -> Self:
        """Plot the result of `coverage_study`.

        Parameters
        ----------
        study : CoverageStudy
            The study.
        ax : matplotlib Axes, optional
            The axes to draw on; by default, those of a new figure.

        Returns
        -------
        CoverageDisplay
            The display, drawn.
        """
        return cls(study.table, confidence_level=study.confidence_level).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The axes to draw on; by default, those of a new figure.

        Returns
        -------
        CoverageDisplay
            Itself.
        """
        table = {name: np.asarray(column) for name, column in self.table.items()}
        rows, coverage = np.arange(len(table["coverage"])), 100 * table["coverage"]
        self.ax_ = ax = get_axes(ax, 1.5 + 0.4 * len(rows))
        self.figure_ = ax.figure
        arm = 200 * table["coverage_error"]
        ax.axvline(100 * self.confidence_level, color=ORANGE, linestyle="--", label="nominal")
        ax.plot(100 * table["plain_coverage"], rows, "x", color=GREY, label="plain")
        arms = [np.minimum(arm, coverage), np.minimum(arm, 100 - coverage)]
        ax.errorbar(coverage, rows, xerr=arms, fmt="o", color=BLUE, label="widened, ± 2 errors")
        names = zip(table["metric"], table["widening"], table["relative_width"], strict=True)
        labels = [f"{metric}: {widening} (width {width:.2f})" for metric, widening, width in names]
        label_rows(ax, labels, "samples in which the interval held the truth (%)")
        legend_above(ax)
        return self
