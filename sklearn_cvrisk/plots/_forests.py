"""Forest plots, with a row for each interval: of models, of features, or of a coverage study."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._reading.accessors import (
    estimate_of,
    estimates_by_place,
    is_same_figure,
    labels_of,
    measures_of,
    result_of,
    study_rows,
)
from .._reading.protocols import BreakdownLike, ImportanceLike, RiskLike, StudyLike
from .._records.estimate import Estimate, Measure, as_measure, as_printed, direction, level
from .._support.checks import check_count
from .._support.types import Estimator
from ._axes import (
    BLUE,
    GREY,
    ORANGE,
    ROW_HEIGHT,
    Display,
    claim_scale,
    count_results,
    draw_intervals,
    label_rows,
    legend_above,
    named,
    rows_taken,
    show_percentages,
    style_for,
    unit_of,
    within_view,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Panel = list[tuple[str, Estimate]]
_GAP = 1  # rows between panels


def draw_panel(
    ax: Axes,
    estimates: Mapping[str, Estimate],
    *,
    reference: tuple[str, float] | None = None,
    xlabel: str | None = None,
    is_difference: bool = False,
) -> None:
    """Draw one measure in its own units: a row for each label, with any baseline."""
    found = [as_measure(each) for each in estimates.values()]
    widened = np.array([tuple(each.interval) for each in found])
    label = f"{level(found[0].interval.confidence_level)} interval"
    draw_intervals(
        ax, range(len(found)), [e.value for e in found], None, widened, {"color": BLUE}, label
    )
    marks = [(each.baseline, row) for row, each in enumerate(found) if each.baseline is not None]
    if marks:
        ax.plot(*zip(*marks, strict=True), "D", color=ORANGE, markersize=6, label="baseline")
    if reference is not None:
        ax.axvline(reference[1], color=GREY, linestyle="--", label=reference[0])
    measure = found[0].measure
    unit = unit_of(measure, is_difference=is_difference)
    label_rows(ax, list(estimates), direction(measure) if xlabel is None else xlabel, unit=unit)
    legend_above(ax)


def draw_sorted(ax: Axes, estimates: Sequence[Estimate], reference: tuple[str, float]) -> None:
    """Draw more subgroups than can be named, side by side from the lowest figure to the highest."""
    found = sorted(map(as_measure, estimates), key=lambda each: each.value)
    places, values = range(len(found)), [each.value for each in found]
    ends = within_view(np.array([tuple(each.interval) for each in found]), values)
    label = f"{level(found[0].interval.confidence_level)} interval"
    ax.vlines(places, *ends.T, color=BLUE, linewidth=1, alpha=0.6, label=label)
    ax.plot(places, values, "o", color=BLUE, markersize=3)
    ax.axhline(reference[1], color=GREY, linestyle="--", label=reference[0])
    ax.set(
        xticks=[],
        xlabel=f"{len(found)} subgroups, lowest first",
        ylabel=direction(found[0].measure),
    )
    ax.spines[["top", "right"]].set_visible(False)
    if found[0].measure.is_percentage:
        show_percentages(ax.yaxis)
    legend_above(ax)


@dataclass(eq=False, repr=False)
class IntervalDisplay(Display):
    """Estimates with their plain and widened intervals, each with the sign that it prints.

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

    estimates: Mapping[str, Mapping[str, Estimate]]

    @classmethod
    def from_results(
        cls,
        results: RiskLike
        | Estimator
        | Sequence[RiskLike | Estimator]
        | Mapping[Any, RiskLike | Estimator]
        | BreakdownLike,
        *,
        metrics: Sequence[str] | None = None,
        ax: Axes | None = None,
        name: str | None = None,
        **kwargs: object,
    ) -> Self:
        """Plot results or fitted CVRiskEstimators.

        Parameters
        ----------
        results : result, list of results, dict of name to result, or Breakdown
            The models, or the subgroups of a forest plot.
        metrics : list of str, optional
            The metrics to show; by default, the first result's measures.
        ax : matplotlib Axes, optional
            The axes to draw on; by default, those of a new figure.
        name : str, optional
            What to call this result. On axes that hold others, its rows go below theirs.
        **kwargs : dict
            Keywords for matplotlib's `plot`, such as `color`, for the dots.

        Returns
        -------
        IntervalDisplay
            The display, drawn.
        """
        if isinstance(results, BreakdownLike):
            keys = _keys(metrics, results.overall)
            estimates = {key: _by_subgroup(results, key) for key in keys}
        else:
            models = _by_name(results)
            keys = _keys(metrics, next(iter(models.values())))
            estimates = {
                key: {model: estimate_of(result, key) for model, result in models.items()}
                for key in keys
            }
        return cls(estimates).plot(ax=ax, name=name, **kwargs)

    def _size(self) -> tuple[float, float]:
        return 8, 0.9 + 0.4 * sum(len(panel) + _GAP for panel in self._panels())

    def _draw(self, ax: Axes, name: str | None, keywords: Mapping[str, object]) -> None:
        axes, panels = _axes_for(ax, self._panels())
        for panel, panel_ax in zip(panels, axes, strict=True):
            labels, found = zip(*panel, strict=True)
            plain = np.array([tuple(each.plain_interval) for each in found])
            widened = np.array([tuple(each.interval) for each in found])
            values, above = [each.value for each in found], rows_taken(panel_ax)
            rows = len(above) + np.arange(len(found))
            draw_intervals(panel_ax, rows, values, plain, widened, style_for(panel_ax, keywords))
            xlabel = f"estimate, with {level(found[0].plain_interval.confidence_level)} interval"
            label_rows(
                panel_ax,
                [named(name, label) for label in labels],
                xlabel if panel_ax is axes[-1] else "",
                above=above,
                unit="%" if all(each.measure.is_percentage for each in found) else "",
            )
        if any(found.widening is not None for _, found in panels[0]):
            legend_above(axes[0])

    def _panels(self) -> list[_Panel]:
        """Return each panel's labelled rows. One measure under two keys is drawn once."""
        shown: dict[str, list[Estimate]] = {}
        for name, by_model in self.estimates.items():
            found = list(by_model.values())
            if not any(all(map(is_same_figure, found, other)) for other in shown.values()):
                shown[name] = found
        words = [as_printed(found[0]).measure.words for found in shown.values()]
        panels = []
        for name, word in zip(shown, words, strict=True):
            title = word if words.count(word) == 1 else f"{word} ({name})"
            rows = self.estimates[name].items()
            panels.append([(": ".join(filter(None, (title, m))), as_printed(e)) for m, e in rows])
        return panels


def _by_name(results: object) -> dict[str, RiskLike]:
    """Return one result or several, each under the label of its row."""
    if isinstance(results, list | tuple):
        results = {f"model {number}": result for number, result in enumerate(results, 1)}
    if not isinstance(results, Mapping):
        return {"": result_of(results)}
    if not results:
        raise ValueError("results is empty: there is nothing to plot.")
    return {str(name): result_of(result) for name, result in results.items()}


def _keys(metrics: Sequence[str] | None, first: RiskLike) -> Sequence[str]:
    """Return the names of the metrics to show; by default, all that the first result has."""
    if isinstance(metrics, str):
        return [metrics]
    return metrics or [found.name for found in measures_of(first)]


def _axes_for(ax: Axes, panels: list[_Panel]) -> tuple[list[Axes], list[_Panel]]:
    """Return the axes of each panel. Measures on a scale of 0 to 1 share one."""
    from matplotlib.axes import Axes

    earlier = [each for each in ax.child_axes if isinstance(each, Axes) and count_results(each)]
    words = [panel[0][1].measure.words for panel in panels]
    if earlier:
        drawn = [each.get_label() for each in earlier]
        if words != drawn:
            raise ValueError(
                f"These axes have panels for {drawn}, and this result has {words}. Pass the same "
                "metrics= for each result, or all the results in one dict."
            )
        return earlier, panels
    rows = [row for panel in panels for row in panel]
    ends = (abs(end) for _, found in rows for end in found.interval)
    if len(panels) == 1 or count_results(ax) or max(ends) <= 1:
        return [ax], [rows]
    ax.set_axis_off()
    # Panels are stacked from the top, each as high as its rows; positions are shares of `ax`.
    sizes = [len(panel) + _GAP for panel in panels]
    total = sum(sizes) - _GAP
    bottoms = 1 - (np.cumsum(sizes) - _GAP) / total
    return [
        ax.inset_axes((0, bottom, 1, len(panel) / total), label=label)
        for panel, bottom, label in zip(panels, bottoms, words, strict=True)
    ], panels


def _by_subgroup(breakdown: BreakdownLike, name: str) -> dict[str, Estimate]:
    found, labels = estimates_by_place(breakdown, name), labels_of(breakdown)
    whole = {"all rows": estimate_of(breakdown.overall, name)}
    return {labels[place]: each for place, each in found.items()} | whole


def worsening(measure: Measure) -> str:
    """Say what an importance is, as in "fall in ROC AUC"."""
    return f"{'fall' if measure.higher_is_better else 'rise'} in {measure.words}"


def feature_label(name: Hashable) -> str:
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
        importance: ImportanceLike,
        *,
        max_features: int = 30,
        ax: Axes | None = None,
        name: str | None = None,
        **kwargs: object,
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
        if not isinstance(importance, ImportanceLike):
            raise TypeError(
                f"Expected the result of cross_val_importance; got {type(importance).__name__}."
            )
        count = check_count(max_features, "max_features", 1)
        largest = list(importance._largest_first().items())[:count]
        return cls(dict(largest)).plot(ax=ax, name=name, **kwargs)

    def _size(self) -> tuple[float, float]:
        return 8, 1.1 + ROW_HEIGHT * len(self.estimates)

    def _draw(self, ax: Axes, name: str | None, keywords: Mapping[str, object]) -> None:
        found, above = list(self.estimates.values()), rows_taken(ax)
        claim_scale(ax, worsening(found[0].measure))
        if not above:
            ax.axvline(0, color=GREY, linestyle="--")
        rows, values = len(above) + np.arange(len(found)), [each.value for each in found]
        widened = np.array([tuple(each.interval) for each in found])
        draw_intervals(ax, rows, values, None, widened, style_for(ax, keywords))
        measure, confidence = found[0].measure, found[0].interval.confidence_level
        label_rows(
            ax,
            [named(name, feature_label(each)) for each in self.estimates],
            f"{worsening(measure)} when it is shuffled, with {level(confidence)} interval",
            above=above,
            unit=unit_of(measure, is_difference=True),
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

    table: Mapping[str, ArrayLike]
    _: KW_ONLY
    confidence_level: float

    @classmethod
    def from_study(
        cls, study: StudyLike, *, ax: Axes | None = None, name: str | None = None, **kwargs: object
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
        rows = study_rows(study, in_words=True)
        table = {key: np.array([row[key] for row in rows]) for key in study.table}
        return cls(table, confidence_level=study.confidence_level).plot(ax, name=name, **kwargs)

    def _size(self) -> tuple[float, float]:
        return 8, 1.5 + 0.4 * np.size(self.table["coverage"])

    def _draw(self, ax: Axes, name: str | None, keywords: Mapping[str, object]) -> None:
        table = {key: np.asarray(column) for key, column in self.table.items()}
        coverage = 100 * table["coverage"]
        arm = 2 * 100 * table["coverage_error"]  # two standard errors, in points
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
