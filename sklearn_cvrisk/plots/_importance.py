"""A forest plot of the features' importances."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._estimation.shuffled_losses import ImportanceFindings
from .._records.estimate import Estimate, Measure, level
from .._support.checks import check_count
from ._axes import GREY, Display, draw_intervals, label_rows, named, rows_taken, style_for


def worsening(measure: Measure) -> str:
    """Say what an importance is, as in "fall in ROC AUC"."""
    return f"{'fall' if measure.higher_is_better else 'rise'} in {measure.words}"


def label_of(name: Any) -> str:
    """Return a feature's name as people read it. An array's columns have only numbers."""
    return f"column {name}" if isinstance(name, int) else str(name)


@dataclass(eq=False, repr=False)
class ImportanceDisplay(Display):
    """Each feature's importance with its widened interval, beside a line at 0.

    Parameters
    ----------
    estimates : mapping of name to Estimate
        The features, from the top row down.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    """

    estimates: Mapping[Any, Estimate]

    @classmethod
    def from_result(
        cls,
        importance: Any,
        *,
        max_features: int = 30,
        ax: Any = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> Self:
        """Plot the features, with the most important at the top.

        Parameters
        ----------
        importance : Importance
            What `cross_val_importance` returned.
        max_features : int, default=30
            The most rows to draw.
        ax : matplotlib Axes, optional
            The axes to draw on; by default, those of a new figure.
        name : str, optional
            What to call this result. On axes that hold others, its rows go below theirs.
        **kwargs : dict
            Keywords for matplotlib's `plot`, such as `color`, for the dots.

        Returns
        -------
        ImportanceDisplay
            The display, drawn.
        """
        if not isinstance(importance, ImportanceFindings):
            raise TypeError(
                f"Expected the result of cross_val_importance; got {type(importance).__name__}."
            )
        count = check_count(max_features, "max_features", 1)
        largest = list(importance._largest_first().items())[:count]
        return cls(dict(largest)).plot(ax=ax, name=name, **kwargs)

    def _size(self) -> tuple[float, float]:
        return 8, 1.1 + 0.36 * len(self.estimates)

    def _draw(self, ax: Any, name: str | None, keywords: Mapping[str, Any]) -> None:
        found, above = list(self.estimates.values()), rows_taken(ax)
        if not above:
            ax.axvline(0, color=GREY, linestyle="--")
        rows, values = len(above) + np.arange(len(found)), [each.value for each in found]
        widened = np.array([tuple(each.widened_interval) for each in found])
        draw_intervals(ax, rows, values, None, widened, style_for(ax, keywords))
        measure, confidence = found[0].measure, found[0].widened_interval.confidence_level
        label_rows(
            ax,
            [named(name, label_of(each)) for each in self.estimates],
            f"{worsening(measure)} without it, with {level(confidence)} interval",
            above=above,
            unit=" pt" * measure.is_percentage,
        )
