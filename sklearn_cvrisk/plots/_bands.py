"""Curves with a pointwise band: ROC, precision-recall, calibration, net benefit, and learning."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._data.predictions import HeldOut, Predictions
from .._estimation.thresholds import (
    FalseAtRecall,
    MissedAtRate,
    RateInBin,
    SortedScores,
    binary_predictions,
    estimate_points,
)
from .._reading.accessors import record_of, result_of
from .._reading.protocols import LearningCurveLike, RiskLike
from .._records.estimate import Estimate, Measure, as_printed, direction, level
from .._support.checks import check_count
from .._support.types import Estimator, Floats
from ..losses._probabilities import NetBenefit
from ._axes import (
    GREY,
    LITERAL,
    ORANGE,
    Display,
    claim_scale,
    count_results,
    first_color,
    legend_above,
    show_percentages,
    style_for,
    within_view,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.typing import ColorType

MAX_POINTS = 1000
# The default points: steps of 5%, and more at the ends of a ROC curve, where it bends.
_RATES = (0.01, 0.025, *np.arange(1, 20) / 20, 0.99)
_RECALLS = np.arange(1, 20) / 20
# Heuristics for a calibration curve: 50 rows give a bin's rate a standard error of at most 7
# points, three bins show a bend, and ten are the customary deciles.
_ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS = 50, 3, 10
# A heuristic: a decision curve runs to the first round threshold that is this many times the
# prevalence, since few rows get a higher probability.
_TIMES_THE_PREVALENCE = 5
_ROUND_THRESHOLDS = (0.02, 0.1, 0.2, 0.5)


def read_grid(values: ArrayLike, name: str) -> Floats:
    """Return the sorted points of a curve, each strictly between 0 and 1."""
    grid = np.unique(np.asarray(values, dtype=float))
    if not 0 < len(grid) <= MAX_POINTS or not ((grid > 0) & (grid < 1)).all():
        raise ValueError(
            f"{name} must be from 1 to {MAX_POINTS:,} numbers, each strictly between 0 and 1."
        )
    return grid


def band_of(points: Sequence[Estimate], curve: str) -> dict[str, Any]:
    """Return the arguments of a display that describe its band, and the curve under this name."""
    return {
        curve: np.array([point.value for point in points]),
        "low": np.array([point.interval.low for point in points]),
        "high": np.array([point.interval.high for point in points]),
        "confidence_level": points[0].interval.confidence_level,
        "is_widened": points[0].widening is not None,
    }


@dataclass(kw_only=True, eq=False, repr=False)
class Band(Display):
    """A curve whose interval holds at each point, not at all of them together."""

    low: Floats
    high: Floats
    confidence_level: float = 0.95
    is_widened: bool = True
    name: str | None = None

    _marker = ""

    def __post_init__(self) -> None:
        for field in fields(self):
            values = getattr(self, field.name)
            if np.ndim(values):
                setattr(self, field.name, np.asarray(values, dtype=float))

    def _size(self) -> tuple[float, float]:
        return 5, 4.8

    def _draw(self, ax: Axes, name: str | None, keywords: Mapping[str, object]) -> None:
        (x, y), n_earlier = self._points(), count_results(ax)
        self.name = self.name if name is None else name
        unnamed = f"model {n_earlier + 1}" if n_earlier else "model"
        style = {
            "label": unnamed if self.name is None else str(self.name),
            "marker": self._marker,
            "markersize": 4,
            **style_for(ax, keywords),
        }
        earlier = (ax.get_xlim(), ax.get_ylim()) if n_earlier else None
        [self.line_] = ax.plot(x, y, **style)
        color, widened = self.line_.get_color(), " widened" if self.is_widened else ""
        label = f"pointwise{widened} {level(self.confidence_level)} band"
        low, high = within_view(np.array([self.low, self.high]), y)
        self.band_ = ax.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0, label=label)
        if self._marker or len(x) == 1:
            ax.vlines(x, low, high, color=color, linewidth=1, alpha=0.6)
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(color="#e5e8ec")
        ax.set_axisbelow(True)
        self._finish(ax)
        if earlier is not None:
            xlim, ylim = (*earlier[0], *ax.get_xlim()), (*earlier[1], *ax.get_ylim())
            ax.set(xlim=(min(xlim), max(xlim)), ylim=(min(ylim), max(ylim)))
        show_percentages(ax.xaxis)
        legend_above(ax)

    def _reference(
        self, ax: Axes, x: ArrayLike, y: ArrayLike, label: str, color: ColorType = GREY
    ) -> None:
        """Draw a dashed line, unless it is there. Lines that differ take their results' colours."""
        drawn, points = [each for each in ax.lines if each.get_label() == label], np.c_[x, y]
        earlier = (np.asarray(each.get_xydata()) for each in drawn)
        if any(each.shape == points.shape and np.allclose(each, points) for each in earlier):
            return
        if drawn:
            drawn[0].set_color(first_color(ax))
            color = self.line_.get_color()
        ax.plot(x, y, "--", color=color, linewidth=1, label=label)

    @abstractmethod
    def _points(self) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def _finish(self, ax: Axes) -> None:
        """Draw the reference lines, and set the limits and the labels."""


@dataclass(kw_only=True, eq=False, repr=False)
class RocBandDisplay(Band):
    """The ROC curve with a pointwise band: it holds at each rate, not for the whole curve.

    Parameters
    ----------
    low, high : array-like of shape (n_points,)
        The ends of the band.
    confidence_level : float, default=0.95
        The band's level, at each point on its own.
    is_widened : bool, default=True
        Whether the band was widened; a holdout's needs no widening.
    name : str, optional
        The curve's label in the legend.
    fpr, tpr : array-like of shape (n_points,)
        The false and the true positive rates.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    line_, band_ : matplotlib Artist
        The curve and the band.

    Notes
    -----
    Rows are ranked within their fold, as for the AUC, unless the folds average under 20
    negative rows; then they are ranked together. The band includes the noise of the threshold.
    """

    fpr: Floats
    tpr: Floats

    @classmethod
    def from_result(
        cls,
        result: RiskLike | Estimator,
        ax: Axes | None = None,
        *,
        fpr: ArrayLike | None = None,
        name: str | None = None,
        **kwargs: object,
    ) -> Self:
        """Plot the curve of a result with stored scores of two classes.

        Parameters
        ----------
        result : RiskResult or fitted CVRiskEstimator
            It may be a subgroup's.
        ax : matplotlib Axes, optional
            By default, those of a new figure.
        fpr : array-like, optional
            The false positive rates; by default, 22 from 0.01 to 0.99.
        name : str, optional
            What to call this result. Each that is drawn on the same axes has its own colour.
        **kwargs : dict
            Keywords for matplotlib's `plot`, such as `color`, for the curve.

        Returns
        -------
        RocBandDisplay
            The display, whose parameters are its attributes.
        """
        record, settings = record_of(result_of(result))
        binary_predictions(record, "score", "A ROC curve")
        rates, scores = read_grid(_RATES if fpr is None else fpr, "fpr"), SortedScores()
        points = estimate_points(record, settings, (MissedAtRate(rate, scores) for rate in rates))
        return cls(fpr=rates, **band_of(points, "tpr")).plot(ax, name=name, **kwargs)

    def _points(self) -> tuple[Floats, Floats]:
        return self.fpr, self.tpr

    def _finish(self, ax: Axes) -> None:
        self._reference(ax, [0, 1], [0, 1], "chance")
        ax.set(xlim=(0, 1), ylim=(0, 1.01))
        ax.set(xlabel="False positive rate", ylabel="True positive rate")
        show_percentages(ax.yaxis)


@dataclass(kw_only=True, eq=False, repr=False)
class PrecisionRecallBandDisplay(Band):
    """Precision against recall, with a pointwise band: it holds at each recall on its own.

    Parameters
    ----------
    low, high : array-like of shape (n_points,)
        The ends of the band.
    confidence_level : float, default=0.95
        The band's level, at each point on its own.
    is_widened : bool, default=True
        Whether the band was widened; a holdout's needs no widening.
    name : str, optional
        The curve's label in the legend.
    recall, precision : array-like of shape (n_points,)
        The recalls, and the precision at the threshold that gives each.
    prevalence : float, optional
        The share of positive rows, which is the precision of guessing.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    line_, band_ : matplotlib Artist
        The curve and the band.

    Notes
    -----
    The rows of all folds are ranked together, as for average precision. The band includes the
    noise of the threshold.
    """

    recall: Floats
    precision: Floats
    prevalence: float | None = None

    @classmethod
    def from_result(
        cls,
        result: RiskLike | Estimator,
        ax: Axes | None = None,
        *,
        recall: ArrayLike | None = None,
        name: str | None = None,
        **kwargs: object,
    ) -> Self:
        """Plot the curve of a result with stored scores of two classes.

        Parameters
        ----------
        result : RiskResult or fitted CVRiskEstimator
            It may be a subgroup's.
        ax : matplotlib Axes, optional
            By default, those of a new figure.
        recall : array-like, optional
            The recalls; by default, 19 from 0.05 to 0.95.
        name : str, optional
            What to call this result. Each that is drawn on the same axes has its own colour.
        **kwargs : dict
            Keywords for matplotlib's `plot`, such as `color`, for the curve.

        Returns
        -------
        PrecisionRecallBandDisplay
            The display, whose parameters are its attributes.
        """
        record, settings = record_of(result_of(result))
        predictions = binary_predictions(record, "score", "A precision-recall curve")
        rates, scores = read_grid(_RECALLS if recall is None else recall, "recall"), SortedScores()
        points = estimate_points(record, settings, (FalseAtRecall(rate, scores) for rate in rates))
        display = cls(
            recall=rates, prevalence=_prevalence(predictions), **band_of(points, "precision")
        )
        return display.plot(ax, name=name, **kwargs)

    def _points(self) -> tuple[Floats, Floats]:
        return self.recall, self.precision

    def _finish(self, ax: Axes) -> None:
        if self.prevalence is not None:
            self._reference(ax, [0, 1], [self.prevalence] * 2, "chance")
        ax.set(xlim=(0, 1), ylim=(0, 1.01))
        ax.set(xlabel="Recall", ylabel="Precision")
        show_percentages(ax.yaxis)


@dataclass(kw_only=True, eq=False, repr=False)
class CalibrationBandDisplay(Band):
    """The observed rate against the predicted one, with a pointwise band: it holds bin by bin.

    Parameters
    ----------
    low, high : array-like of shape (n_points,)
        The ends of the band.
    confidence_level : float, default=0.95
        The band's level, at each point on its own.
    is_widened : bool, default=True
        Whether the band was widened; a holdout's needs no widening.
    name : str, optional
        The curve's label in the legend.
    prob_pred, prob_true : array-like of shape (n_points,)
        Each bin's mean probability, and its share of positive rows.
    edges : array-like of shape (n_points + 1,), optional
        The bins' limits. A bin holds its upper one.
    counts : array-like of shape (n_points,), optional
        The effective number of rows in each bin.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    line_, band_ : matplotlib Artist
        The curve and the band.
    """

    _marker = "o"

    prob_pred: Floats
    prob_true: Floats
    edges: Floats | None = None
    counts: Floats | None = None

    @classmethod
    def from_result(
        cls,
        result: RiskLike | Estimator,
        ax: Axes | None = None,
        *,
        n_bins: int | None = None,
        name: str | None = None,
        **kwargs: object,
    ) -> Self:
        """Plot the curve of a result with stored probabilities of two classes.

        Parameters
        ----------
        result : RiskResult or fitted CVRiskEstimator
            It may be a subgroup's.
        ax : matplotlib Axes, optional
            By default, those of a new figure.
        n_bins : int, optional
            The number of bins of equal count; tied probabilities may make it fewer. By
            default there is one for 50 rows, and from 3 to 10.
        name : str, optional
            What to call this result. Each that is drawn on the same axes has its own colour.
        **kwargs : dict
            Keywords for matplotlib's `plot`, such as `color`, for the curve.

        Returns
        -------
        CalibrationBandDisplay
            The display, whose parameters are its attributes.
        """
        record, settings = record_of(result_of(result))
        predictions = binary_predictions(record, "predict_proba", "A calibration curve")
        if n_bins is None:
            n_bins = min(max(record.loss.n_samples // _ROWS_A_BIN, _FEWEST_BINS), _MOST_BINS)
        held_out = predictions.held_out("main", "predict_proba")
        edges = _edges(held_out, check_count(n_bins, "n_bins", 1, MAX_POINTS))
        bins = [RateInBin(*ends) for ends in pairwise([-np.inf, *edges, np.inf])]
        points = estimate_points(record, settings, bins)
        chances, weights = held_out.y_pred[:, held_out.pos_code], held_out.weights
        masks = [each.holds(held_out) & (weights > 0) for each in bins]
        return cls(
            prob_pred=np.array(
                [np.average(chances[mask], weights=weights[mask]) for mask in masks]
            ),
            edges=np.array([0, *edges, 1]),
            counts=np.array([held_out.count(mask) for mask in masks]),
            **band_of(points, "prob_true"),
        ).plot(ax, name=name, **kwargs)

    def _points(self) -> tuple[Floats, Floats]:
        return self.prob_pred, self.prob_true

    def _finish(self, ax: Axes) -> None:
        highest = min(1.01, 1.1 * max(self.prob_pred.max(), self.high.max()))
        self._reference(ax, [0, 1], [0, 1], "ideal")
        ax.set(xlim=(0, highest), ylim=(0, highest))
        ax.set(xlabel="Predicted probability", ylabel="Observed rate")
        show_percentages(ax.yaxis)


def _edges(held_out: HeldOut, n_bins: int) -> Floats:
    """Return the quantiles between the bins, less those that would leave a bin empty."""
    chances = held_out.y_pred[held_out.weights > 0, held_out.pos_code]
    edges = np.quantile(chances, np.arange(1, n_bins) / n_bins)
    filled_bins = np.unique(edges.searchsorted(chances))
    # Edge i is the upper limit of bin i, and the last filled bin needs none.
    return np.asarray(edges[filled_bins[:-1]], dtype=float)


@dataclass(kw_only=True, eq=False, repr=False)
class NetBenefitDisplay(Band):
    """Net benefit by threshold, with a pointwise band: it holds at each threshold on its own.

    A model is of use at the thresholds where it beats treating everyone and treating no one.

    Parameters
    ----------
    low, high : array-like of shape (n_points,)
        The ends of the band.
    confidence_level : float, default=0.95
        The band's level, at each point on its own.
    is_widened : bool, default=True
        Whether the band was widened; a holdout's needs no widening.
    name : str, optional
        The curve's label in the legend.
    thresholds, net_benefit : array-like of shape (n_points,)
        The thresholds, and the model's net benefit at each; see `losses.NetBenefit`.
    treat_all : array-like of shape (n_points,)
        The net benefit of treating everyone.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    line_, band_ : matplotlib Artist
        The curve and the band.
    """

    thresholds: Floats
    net_benefit: Floats
    treat_all: Floats

    @classmethod
    def from_result(
        cls,
        result: RiskLike | Estimator,
        ax: Axes | None = None,
        *,
        thresholds: ArrayLike | None = None,
        name: str | None = None,
        **kwargs: object,
    ) -> Self:
        """Plot the curve of a result with stored probabilities of two classes.

        Parameters
        ----------
        result : RiskResult or fitted CVRiskEstimator
            It may be a subgroup's.
        ax : matplotlib Axes, optional
            By default, those of a new figure.
        thresholds : array-like, optional
            By default, 19 up to 0.95, or for rarer events up to about five times their share.
        name : str, optional
            What to call this result. Each that is drawn on the same axes has its own colour.
        **kwargs : dict
            Keywords for matplotlib's `plot`, such as `color`, for the curve.

        Returns
        -------
        NetBenefitDisplay
            The display, whose parameters are its attributes.
        """
        record, settings = record_of(result_of(result))
        predictions = binary_predictions(record, "predict_proba", "A net-benefit curve")
        prevalence = _prevalence(predictions)
        if thresholds is None:
            reach = _TIMES_THE_PREVALENCE * prevalence
            highest = next((each for each in _ROUND_THRESHOLDS if each >= reach), 1)
            thresholds = np.round(highest * np.arange(1, 20) / 20, 6)
        grid = read_grid(thresholds, "thresholds")
        points = estimate_points(record, settings, map(NetBenefit, grid))
        return cls(
            thresholds=grid,
            treat_all=prevalence - (1 - prevalence) * grid / (1 - grid),
            **band_of(points, "net_benefit"),
        ).plot(ax, name=name, **kwargs)

    def _points(self) -> tuple[Floats, Floats]:
        return self.thresholds, self.net_benefit

    def _finish(self, ax: Axes) -> None:
        highest = max(self.high.max(), self.treat_all.max(), 1e-3)
        self._reference(ax, self.thresholds, self.treat_all, "treat all", ORANGE)
        ax.axhline(0, color=GREY, linewidth=1, label="treat none")
        # Treating everyone falls without limit, and would flatten the rest.
        ax.set_ylim(min(-0.2 * highest, 1.05 * self.net_benefit.min()), 1.05 * highest)
        ax.set(xlabel="Threshold probability", ylabel="Net benefit")


def _prevalence(predictions: Predictions) -> float:
    held_out = predictions.held_out("main", "score")
    return float(held_out.weights @ (held_out.true_codes == held_out.pos_code))


@dataclass(kw_only=True, eq=False, repr=False)
class LearningCurveBandDisplay(Band):
    """A measure against the number of training rows, with a band that holds at each size.

    Parameters
    ----------
    low, high, confidence_level, is_widened, name : object
        As for `RocBandDisplay`.
    train_sizes, values : array-like of shape (n_points,)
        The numbers of training rows, and the measure at each.
    measure : Measure
        The words and the format of the values.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    line_, band_ : matplotlib Artist
        The curve and the band. An end without a limit runs off the plot.
    """

    train_sizes: Floats
    values: Floats
    measure: Measure

    _marker = "o"

    @classmethod
    def from_result(
        cls,
        curve: LearningCurveLike,
        ax: Axes | None = None,
        *,
        name: str | None = None,
        **kwargs: object,
    ) -> Self:
        """Plot a learning curve, under the name and sign that it prints.

        Parameters
        ----------
        curve : LearningCurve
            What `learning_curve_interval` returned.
        ax : matplotlib Axes, optional
            The axes to draw on. Pass another display's `ax_` to add a second model.
        name : str, optional
            The curve's label in the legend.
        **kwargs : dict
            Keywords for matplotlib's `plot`, such as `color`, for the curve.

        Returns
        -------
        LearningCurveBandDisplay
            The display, drawn.
        """
        if not isinstance(curve, LearningCurveLike):
            raise TypeError(
                f"Expected the result of learning_curve_interval; got {type(curve).__name__}."
            )
        return cls._of(curve.estimates).plot(ax, name=name, **kwargs)

    @classmethod
    def _of(cls, estimates: Mapping[int, Estimate]) -> Self:
        points = [as_printed(each) for each in estimates.values()]
        band = band_of(points, "values")
        return cls(train_sizes=np.array(list(estimates)), measure=points[0].measure, **band)

    def _draw(self, ax: Axes, name: str | None, keywords: Mapping[str, object]) -> None:
        claim_scale(ax, self.measure.words)
        super()._draw(ax, name, keywords)
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.locator_params(axis="x", nbins=5, integer=True)

    def _points(self) -> tuple[Floats, Floats]:
        return self.train_sizes, self.values

    def _finish(self, ax: Axes) -> None:
        shown = np.r_[self.low, self.values, self.high]
        shown = shown[np.isfinite(shown)]
        margin = 0.05 * (np.ptp(shown) or 1)
        ax.set_xlim(0, 1.05 * self.train_sizes.max())
        ax.set_ylim(shown.min() - margin, shown.max() + margin)
        ax.set_xlabel("training rows")
        ax.set_ylabel(f"{self.measure.words}\n({direction(self.measure)})", **LITERAL)
        if self.measure.is_percentage:
            show_percentages(ax.yaxis)
