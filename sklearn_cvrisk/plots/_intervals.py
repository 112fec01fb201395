"""Both intervals, for one or several models and metrics."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._inference.estimates import as_measure
from .._reading import estimate_of, result_of
from ._axes import (
    BLUE,
    GREY,
    ORANGE,
    draw_intervals,
    get_axes,
    label_rows,
    legend_above,
    show_percentages,
)

if TYPE_CHECKING:
    from .._inference.estimates import Estimate


def draw_panel(
    ax: Any, estimates: Mapping[str, "Estimate"], *, reference: tuple[str, float] | None = None
) -> None:
    """Draw one measure in its own units: a row for each label, with any baseline."""
    found = [as_measure(each) for each in estimates.values()]
    widened = np.array([tuple(each.widened_interval) for each in found])
    level = f"{100 * found[0].widened_interval.confidence_level:.10g}% interval"
    draw_intervals(ax, range(len(found)), [e.value for e in found], None, widened, BLUE, level)
    marks = [(each.baseline, row) for row, each in enumerate(found) if each.baseline is not None]
    if marks:
        ax.plot(*zip(*marks, strict=True), "D", color=ORANGE, markersize=6, label="baseline")
    if reference is not None:
        ax.axvline(reference[1], color=GREY, linestyle="--", label=reference[0])
    measure = found[0].measure
    better = {True: "higher is better", False: "lower is better", None: ""}
    label_rows(ax, list(estimates), better[measure.higher_is_better])
    if measure.is_percentage:
        show_percentages(ax.xaxis)
    legend_above(ax)


class IntervalDisplay:
    """Estimates with their plain and widened intervals.

    Parameters
    ----------
    estimates : mapping of str to mapping of str to Estimate
        By metric, then by model.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on. Metrics that aren't on a scale of 0 to 1 get a panel each inside it.
    figure_ : matplotlib Figure
        Their figure.
    """

    def __init__(self, estimates: Mapping[str, Mapping[str, "Estimate"]]) -> None:
        self.estimates = estimates

    @classmethod
    def from_results(
        cls, results: Any, *, metrics: Sequence[str] | None = None, ax: Any = None
    ) -> Self:
        """Plot results or fitted CVRiskEstimators.

        Parameters
        ----------
        results : result, list of results, or dict of name to result
        metrics : list of str, optional
            The metrics to show; by default, the first result's loss and metrics.
        ax : matplotlib Axes, optional
        """
        if isinstance(results, list | tuple):
            results = {f"model {number}": result for number, result in enumerate(results, 1)}
        elif not isinstance(results, Mapping):
            results = {"": results}
        if not results:
            raise ValueError("results is empty: there is nothing to plot.")
        found = {str(name): result_of(result) for name, result in results.items()}
        first = next(iter(found.values()))
        names = [metrics] if isinstance(metrics, str) else metrics or [first.loss, *first.metrics]
        estimates = {
            name: {model: estimate_of(r, name) for model, r in found.items()} for name in names
        }
        return cls(estimates).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure, and return the display."""
        self._draw(ax, share_scale=True)
        return self

    def _draw(self, ax: Any, share_scale: bool) -> list[Any]:
        """Draw, and return the axes of each panel."""
        panels = [
            [(found.measure.words, model, as_measure(found)) for model, found in by_model.items()]
            for by_model in self.estimates.values()
        ]
        ends = [end for panel in panels for *_, found in panel for end in found.widened_interval]
        if share_scale and max(map(abs, ends)) <= 1:
            panels = [[row for panel in panels for row in panel]]
        self.ax_ = get_axes(ax, 1 + 0.4 * sum(map(len, panels)) + 0.4 * len(panels))
        self.figure_ = self.ax_.figure
        axes = [self.ax_]
        if len(panels) > 1:
            self.ax_.set_axis_off()
            step = 1 / len(panels)
            gap = 0.5 * step / len(panels[0]) ** 0.5
            boxes = (
                (0, 1 - step * (number + 1) + gap, 1, step - gap) for number in range(len(panels))
            )
            axes = [self.ax_.inset_axes(box) for box in boxes]
        for panel, panel_ax in zip(panels, axes, strict=True):
            metrics, models, found = zip(*panel, strict=True)
            plain = np.array([tuple(each.interval) for each in found])
            widened = np.array([tuple(each.widened_interval) for each in found])
            draw_intervals(
                panel_ax, range(len(found)), [e.value for e in found], plain, widened, BLUE
            )
            labels = [": ".join(filter(None, pair)) for pair in zip(metrics, models, strict=True)]
            level = f"estimate, with {100 * found[0].interval.confidence_level:.10g}% interval"
            label_rows(panel_ax, labels, level if panel_ax is axes[-1] else "")
        if any(found.widening is not None for *_, found in panels[0]):
            legend_above(axes[0])
        return axes
