"""A coverage study."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from .._estimation.findings import StudyFindings, named_rows
from ._axes import (
    GREY,
    ORANGE,
    Display,
    label_rows,
    legend_above,
    named,
    rows_taken,
    style_for,
)


@dataclass(eq=False, repr=False)
class CoverageDisplay(Display):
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

    table: Mapping[str, Any]
    _: KW_ONLY
    confidence_level: float

    @classmethod
    def from_study(
        cls, study: StudyFindings, *, ax: Any = None, name: str | None = None, **kwargs: Any
    ) -> Self:
        """Plot the result of `coverage_study`.

        Parameters
        ----------
        study : CoverageStudy
            The study.
        ax : matplotlib Axes, optional
            The axes to draw on; by default, those of a new figure.
        name : str, optional
            What to call this result. On axes that hold others, its rows go below theirs.
        **kwargs : dict
            Keywords for matplotlib's `plot`, such as `color`, for the dots.

        Returns
        -------
        CoverageDisplay
            The display, drawn.
        """
        rows = named_rows(study, in_words=True)
        table = {key: np.array([row[key] for row in rows]) for key in study.table}
        return cls(table, confidence_level=study.confidence_level).plot(ax, name=name, **kwargs)

    def _size(self) -> tuple[float, float]:
        return 8, 1.5 + 0.4 * len(self.table["coverage"])

    def _draw(self, ax: Any, name: str | None, keywords: Mapping[str, Any]) -> None:
        table = {key: np.asarray(column) for key, column in self.table.items()}
        coverage, arm = 100 * table["coverage"], 200 * table["coverage_error"]
        above = rows_taken(ax)
        rows = len(above) + np.arange(len(coverage))
        ax.axvline(100 * self.confidence_level, color=ORANGE, linestyle="--", label="nominal")
        ax.plot(100 * table["plain_coverage"], rows, "x", color=GREY, label="plain")
        arms = [np.minimum(arm, coverage), np.minimum(arm, 100 - coverage)]
        style = {"label": "widened, ± 2 errors", **style_for(ax, keywords)}
        ax.errorbar(coverage, rows, xerr=arms, fmt="o", **style)
        figures = zip(table["metric"], table["widening"], table["relative_width"], strict=True)
        labels = [
            named(name, f"{metric}: {how} (width {width:.2f})") for metric, how, width in figures
        ]
        label_rows(ax, labels, "samples in which the interval held the truth (%)", above=above)
        legend_above(ax)
