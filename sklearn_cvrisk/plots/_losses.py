"""Where a model's losses come from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._reading.accessors import record_of, result_of
from .._reading.protocols import RiskLike
from .._records.estimate import Interval
from .._support.types import Estimator, Floats
from ._axes import (
    ORANGE,
    Display,
    claim_scale,
    count_results,
    label_rows,
    label_x,
    legend_above,
    named,
    rows_taken,
    style_for,
    within_view,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CLASSES = 20  # bars that are still easy to read


@dataclass(eq=False, repr=False)
class LossDisplay(Display):
    """The held-out losses: errors by class for an error rate, and otherwise a histogram.

    The histogram's counts are on a logarithmic scale, so rare large losses show.

    Parameters
    ----------
    losses : array-like of shape (n,)
        The losses, counted without weights.
    risk : float
        Their weighted mean.
    widened_interval : Interval
        The interval to shade.
    name : str
        The name of the loss.
    words : str, optional
        What to call the measure; by default, `name`.
    errors_by_class : mapping of str to (int, float), optional
        Each class's number of rows and its error rate, to draw in place of the histogram.
        Of more than 20 classes, those with the most errors are drawn.
    is_influence : bool, default=False
        Whether the risk, like one minus ROC AUC, is no mean of row losses. `losses` then
        holds the risk plus each row's influence on it, and the influence is drawn.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    """

    losses: ArrayLike
    _: KW_ONLY
    risk: float
    widened_interval: Interval
    name: str
    words: str | None = None
    errors_by_class: Mapping[str, tuple[int, float]] | None = None
    is_influence: bool = False

    def __post_init__(self) -> None:
        self.words = self.words or self.name

    @classmethod
    def from_result(
        cls,
        result: RiskLike | Estimator,
        *,
        ax: Axes | None = None,
        name: str | None = None,
        **kwargs: object,
    ) -> Self:
        """Plot the risk of a result.

        Parameters
        ----------
        result : RiskResult or fitted CVRiskEstimator
            The result.
        ax : matplotlib Axes, optional
            The axes to draw on; by default, those of a new figure.
        name : str, optional
            What to call this result. Each that is drawn on the same axes has its own colour.
        **kwargs : dict
            Keywords for matplotlib's `hist` or `barh`, such as `color`, for the bars.

        Returns
        -------
        LossDisplay
            The display, drawn.
        """
        found = result_of(result)
        losses, risk = record_of(found)[0].loss, found._risk
        return cls(
            losses.values.copy(),
            risk=risk.value,
            widened_interval=risk.interval,
            name=found.loss,
            words=risk.measure.words,
            errors_by_class=found.context.errors_by_class,
            is_influence=not losses.metric.traits.is_row_mean,
        ).plot(ax, name=name, **kwargs)

    def _size(self) -> tuple[float, float]:
        n_classes = min(len(self.errors_by_class or ()), _MOST_CLASSES)
        return 8, 1.3 + 0.4 * n_classes if n_classes else 3.6

    def _draw(self, ax: Axes, name: str | None, keywords: Mapping[str, object]) -> None:
        claim_scale(ax, "errors by class" if self.errors_by_class else f"{self.words} by row")
        is_alone = name is None and not count_results(ax)
        style = {"alpha": 0.7, "label": name, **style_for(ax, keywords)}
        marks = ORANGE if is_alone else style["color"]
        if classes := self.errors_by_class:
            self._draw_classes(classes, name, style)
            self._mark_risk(named(name, "error rate of all classes"), marks)
        elif self.is_influence:
            label = (
                f"a row's influence on the {self.words}, which has no loss by row (right is worse)"
            )
            self._draw_histogram(np.asarray(self.losses) - self.risk, label, style)
        else:
            self._draw_histogram(np.asarray(self.losses), f"loss of a row ({self.words})", style)
            self._mark_risk(named(name, "risk (the mean)"), marks)
        legend_above(ax)

    def _draw_classes(
        self, classes: Mapping[str, tuple[int, float]], name: str | None, style: Mapping[str, Any]
    ) -> None:
        shown, xlabel = list(classes), "share of each true class that is predicted wrongly"
        if len(classes) > _MOST_CLASSES:
            shown = sorted(shown, key=lambda label: -np.prod(classes[label]))[:_MOST_CLASSES]
            xlabel += f"; the {_MOST_CLASSES} of {len(classes)} classes with the most errors"
        rates = [classes[label][1] for label in shown]
        above = rows_taken(self.ax_)
        self.ax_.barh(
            len(above) + np.arange(len(shown)), rates, **{"height": 0.6, "zorder": 2, **style}
        )
        labels = [named(name, f"{label} (n = {classes[label][0]:,})") for label in shown]
        label_rows(self.ax_, labels, xlabel, above=above, unit="%")

    def _draw_histogram(self, values: Floats, xlabel: str, style: Mapping[str, Any]) -> None:
        self.ax_.hist(values, **{"bins": 40, "log": True, **style})
        label_x(self.ax_, xlabel)
        self.ax_.set_ylabel("held-out predictions")
        self.ax_.spines[["top", "right"]].set_visible(False)

    def _mark_risk(self, label: str, color: str) -> None:
        ends = within_view(np.array(tuple(self.widened_interval)), self.risk)
        self.ax_.axvline(self.risk, color=color, label=label, zorder=3)
        self.ax_.axvspan(*ends, color=color, alpha=0.25, label="its interval")
