"""Both intervals, for one or several models and metrics."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from .._core.rounding import direction, level
from .._inference.estimates import Estimate, as_measure
from .._reading import estimate_of, is_same_figure, result_of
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

_GAP = 1  # rows between panels


def draw_panel(
    ax: Any,
    estimates: Mapping[str, Estimate],
    *,
    reference: tuple[str, float] | None = None,
    xlabel: str | None = None,
    is_difference: bool = False,
) -> None:
    """Draw one measure in its own units: a row for each label, with any baseline."""
    found = [as_measure(each) for each in estimates.values()]
    widened = np.array([tuple(each.widened_interval) for each in found])
    label = f"{level(found[0].widened_interval.confidence_level)} interval"
    draw_intervals(ax, range(len(found)), [e.value for e in found], None, widened, BLUE, label)
    marks = [(each.baseline, row) for row, each in enumerate(found) if each.baseline is not None]
    if marks:
        ax.plot(*zip(*marks, strict=True), "D", color=ORANGE, markersize=6, label="baseline")
    if reference is not None:
        ax.axvline(reference[1], color=GREY, linestyle="--", label=reference[0])
    measure = found[0].measure
    label_rows(ax, list(estimates), direction(measure) if xlabel is None else xlabel)
    if measure.is_percentage:
        show_percentages(ax.xaxis, in_points=is_difference)
    legend_above(ax)


class IntervalDisplay:
    """Estimates with their plain and widened intervals, each of the measure itself.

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

    def __init__(self, estimates: Mapping[str, Mapping[str, Estimate]]) -> None:
        self.estimates = estimates

    @classmethod
    def from_results(
        cls, results: Any, *, metrics: Sequence[str] | None = None, ax: Any = None
    ) -> Self:
        """Plot results or fitted CVRiskEstimators.

        Parameters
        ----------
        results : result, list of results, dict of name to result, or Breakdown
            The models, or the subgroups of a forest plot.
        metrics : list of str, optional
            The metrics to show; by default, the first result's loss and metrics.
        ax : matplotlib Axes, optional
            The axes to draw on; by default, those of a new figure.

        Returns
        -------
        IntervalDisplay
            The display, drawn.
        """
        if isinstance(results, list | tuple):
            results = {f"model {number}": result for number, result in enumerate(results, 1)}
        elif not isinstance(results, Mapping):
            results = {"": results}
        # A Breakdown has None for a subgroup without a result, and leaves out undefined metrics.
        overall = getattr(results, "overall", None)
        if overall is not None:
            results = {name: result for name, result in results.items() if result is not None}
        if not results:
            raise ValueError("results is empty: there is nothing to plot.")
        found = {str(name): result_of(result) for name, result in results.items()}
        first = overall or next(iter(found.values()))
        names = [metrics] if isinstance(metrics, str) else metrics or [first.loss, *first.metrics]
        estimates = {
            name: {
                model: estimate_of(result, name)
                for model, result in found.items()
                if overall is None or name in (result.loss, *result.metrics)
            }
            | ({} if overall is None else {"all rows": estimate_of(overall, name)})
            for name in names
        }
        return cls(estimates).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The axes to draw on; by default, those of a new figure.

        Returns
        -------
        IntervalDisplay
            Itself.
        """
        panels = self._panels()
        sizes = [len(panel) + _GAP for panel in panels]
        self.ax_ = get_axes(ax, 0.9 + 0.4 * sum(sizes))
        self.figure_ = self.ax_.figure
        axes = [self.ax_]
        if len(panels) > 1:
            self.ax_.set_axis_off()
            total = sum(sizes) - _GAP
            bottoms = 1 - (np.cumsum(sizes) - _GAP) / total
            axes = [
                self.ax_.inset_axes((0, bottom, 1, len(panel) / total))
                for panel, bottom in zip(panels, bottoms, strict=True)
            ]
        for panel, panel_ax in zip(panels, axes, strict=True):
            labels, found = zip(*panel, strict=True)
            plain = np.array([tuple(each.interval) for each in found])
            widened = np.array([tuple(each.widened_interval) for each in found])
            values = [each.value for each in found]
            draw_intervals(panel_ax, range(len(found)), values, plain, widened, BLUE)
            xlabel = f"estimate, with {level(found[0].interval.confidence_level)} interval"
            label_rows(panel_ax, labels, xlabel if panel_ax is axes[-1] else "")
            if all(each.measure.is_percentage for each in found):
                show_percentages(panel_ax.xaxis)
        if any(found.widening is not None for _, found in panels[0]):
            legend_above(axes[0])
        return self

    def _panels(self) -> list[list[tuple[str, Estimate]]]:
        """Return each panel's labelled rows. One measure under two keys is drawn once."""
        shown: dict[str, list[Estimate]] = {}
        for name, by_model in self.estimates.items():
            found = list(by_model.values())
            if not any(all(map(is_same_figure, found, other)) for other in shown.values()):
                shown[name] = found
        words = [found[0].measure.words for found in shown.values()]
        panels = []
        for name, word in zip(shown, words, strict=True):
            title = word if words.count(word) == 1 else f"{word} ({name})"
            rows = self.estimates[name].items()
            panels.append([(": ".join(filter(None, (title, m))), as_measure(e)) for m, e in rows])
        ends = [end for panel in panels for _, found in panel for end in found.widened_interval]
        return [[row for panel in panels for row in panel]] if max(map(abs, ends)) <= 1 else panels
