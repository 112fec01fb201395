"""Curves with a pointwise band: ROC, precision and recall, calibration, and net benefit."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._data.predictions import HeldOut, Predictions
from .._estimation.curves import (
    FalseAtRecall,
    MissedAtRate,
    RateInBin,
    binary_predictions,
    estimate_points,
)
from .._estimation.reading import record_of, result_of
from .._records.estimate import Estimate
from .._records.figures import level
from .._support.checks import check_count
from .._support.types import Floats
from ..losses._probabilities import NetBenefit
from ._axes import (
    GREY,
    ORANGE,
    count_results,
    first_color,
    get_axes,
    legend_above,
    show_percentages,
    style_for,
)

MAX_POINTS = 1000
_RATES = (0.01, 0.025, *np.arange(1, 20) / 20, 0.99)
_RECALLS = np.arange(1, 20) / 20
_ROWS_A_BIN = 50


def read_grid(values: ArrayLike, name: str) -> Floats:
    """Return the sorted points of a curve, each strictly between 0 and 1."""
    grid = np.unique(np.asarray(values, dtype=float))
    if not 0 < len(grid) <= MAX_POINTS or not ((grid > 0) & (grid < 1)).all():
        raise ValueError(
            f"{name} must be from 1 to {MAX_POINTS:,} numbers, each strictly between 0 and 1."
        )
    return grid


def band_of(points: Sequence[Estimate]) -> dict[str, Any]:
    """Return the arguments of a display that describe its band."""
    return {
        "low": np.array([point.widened_interval.low for point in points]),
        "high": np.array([point.widened_interval.high for point in points]),
        "confidence_level": points[0].widened_interval.confidence_level,
        "is_widened": points[0].widening is not None,
    }


class Band(ABC):
    """A curve whose interval holds at each point, not at all of them together."""

    _marker = ""

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        confidence_level: float,
        is_widened: bool,
        name: str | None,
    ) -> None:
        self.low, self.high = np.asarray(low, dtype=float), np.asarray(high, dtype=float)
        self.confidence_level = confidence_level
        self.is_widened = is_widened
        self.name = name

    def plot(self, ax: Any = None, *, name: str | None = None, **kwargs: Any) -> Self:
        """Draw the curve and its band.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, those of a new figure.
        name : str, optional
            What to call this result. Each that is drawn on the same axes has its own colour.
        **kwargs : dict
            Keywords for matplotlib's `plot`, such as `color`, for the curve.
            They may also come in one dict, as `curve_kwargs`.

        Returns
        -------
        object
            This display.
        """
        self.ax_ = ax = get_axes(ax, 4.8, width=5)
        self.figure_ = ax.figure
        (x, y), n_earlier = self._points(), count_results(ax)
        self.name = self.name if name is None else name
        unnamed = f"model {n_earlier + 1}" if n_earlier else "model"
        style = {
            "label": unnamed if self.name is None else str(self.name),
            "marker": self._marker,
            "markersize": 4,
            **style_for(ax, kwargs),
        }
        earlier = (ax.get_xlim(), ax.get_ylim()) if n_earlier else None
        [self.line_] = ax.plot(x, y, **style)
        color, widened = self.line_.get_color(), " widened" if self.is_widened else ""
        label = f"pointwise{widened} {level(self.confidence_level)} band"
        self.band_ = ax.fill_between(
            x, self.low, self.high, color=color, alpha=0.2, linewidth=0, label=label
        )
        if self._marker or len(x) == 1:
            ax.vlines(x, self.low, self.high, color=color, linewidth=1, alpha=0.6)
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(color="#e5e8ec")
        ax.set_axisbelow(True)
        self._finish(ax)
        if earlier is not None:
            xlim, ylim = (*earlier[0], *ax.get_xlim()), (*earlier[1], *ax.get_ylim())
            ax.set(xlim=(min(xlim), max(xlim)), ylim=(min(ylim), max(ylim)))
        show_percentages(ax.xaxis)
        legend_above(ax)
        return self

    def _reference(
        self, ax: Any, x: ArrayLike, y: ArrayLike, label: str, color: str = GREY
    ) -> None:
        """Draw a dashed line, unless it is there. Lines that differ take their results' colours."""
        drawn, points = [each for each in ax.lines if each.get_label() == label], np.c_[x, y]
        earlier = (each.get_xydata() for each in drawn)
        if any(each.shape == points.shape and np.allclose(each, points) for each in earlier):
            return
        if drawn:
            drawn[0].set_color(first_color(ax))
            color = self.line_.get_color()
        ax.plot(x, y, "--", color=color, linewidth=1, label=label)

    @abstractmethod
    def _points(self) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def _finish(self, ax: Any) -> None:
        """Draw the reference lines, and set the limits and the labels."""


class RocBandDisplay(Band):
    """The ROC curve with a pointwise band: it holds at each rate, not for the whole curve.

    Parameters
    ----------
    fpr, tpr : array-like of shape (n_points,)
        The false and the true positive rates.
    low, high : array-like of shape (n_points,)
        The ends of the band.
    confidence_level : float, default=0.95
        The band's level, at each point on its own.
    is_widened : bool, default=True
        Whether the band was widened; a holdout's needs no widening.
    name : str, optional
        The curve's label in the legend.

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

    def __init__(
        self,
        *,
        fpr: ArrayLike,
        tpr: ArrayLike,
        low: ArrayLike,
        high: ArrayLike,
        confidence_level: float = 0.95,
        is_widened: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(low, high, confidence_level, is_widened, name)
        self.fpr, self.tpr = np.asarray(fpr, dtype=float), np.asarray(tpr, dtype=float)

    @classmethod
    def from_result(
        cls,
        result: Any,
        ax: Any = None,
        *,
        fpr: ArrayLike | None = None,
        name: str | None = None,
        **kwargs: Any,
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
        rates, sorts = read_grid(_RATES if fpr is None else fpr, "fpr"), dict[int, Any]()
        points = estimate_points(record, settings, (MissedAtRate(rate, sorts) for rate in rates))
        return cls(fpr=rates, tpr=[point.value for point in points], **band_of(points)).plot(
            ax, name=name, **kwargs
        )

    def _points(self) -> tuple[Floats, Floats]:
        return self.fpr, self.tpr

    def _finish(self, ax: Any) -> None:
        self._reference(ax, [0, 1], [0, 1], "chance")
        ax.set(xlim=(0, 1), ylim=(0, 1.01))
        ax.set(xlabel="False positive rate", ylabel="True positive rate")
        show_percentages(ax.yaxis)


class PrecisionRecallBandDisplay(Band):
    """Precision against recall, with a pointwise band: it holds at each recall on its own.

    Parameters
    ----------
    recall, precision : array-like of shape (n_points,)
        The recalls, and the precision at the threshold that gives each.
    prevalence : float, optional
        The share of positive rows, which is the precision of guessing.
    low, high : array-like of shape (n_points,)
        The ends of the band.
    confidence_level : float, default=0.95
        The band's level, at each point on its own.
    is_widened : bool, default=True
        Whether the band was widened; a holdout's needs no widening.
    name : str, optional
        The curve's label in the legend.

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

    def __init__(
        self,
        *,
        recall: ArrayLike,
        precision: ArrayLike,
        prevalence: float | None = None,
        low: ArrayLike,
        high: ArrayLike,
        confidence_level: float = 0.95,
        is_widened: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(low, high, confidence_level, is_widened, name)
        self.recall = np.asarray(recall, dtype=float)
        self.precision = np.asarray(precision, dtype=float)
        self.prevalence = prevalence

    @classmethod
    def from_result(
        cls,
        result: Any,
        ax: Any = None,
        *,
        recall: ArrayLike | None = None,
        name: str | None = None,
        **kwargs: Any,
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
        rates, sorts = read_grid(_RECALLS if recall is None else recall, "recall"), dict[int, Any]()
        points = estimate_points(record, settings, (FalseAtRecall(rate, sorts) for rate in rates))
        return cls(
            recall=rates,
            precision=[point.value for point in points],
            prevalence=_prevalence(predictions),
            **band_of(points),
        ).plot(ax, name=name, **kwargs)

    def _points(self) -> tuple[Floats, Floats]:
        return self.recall, self.precision

    def _finish(self, ax: Any) -> None:
        if self.prevalence is not None:
            self._reference(ax, [0, 1], [self.prevalence] * 2, "chance")
        ax.set(xlim=(0, 1), ylim=(0, 1.01))
        ax.set(xlabel="Recall", ylabel="Precision")
        show_percentages(ax.yaxis)


class CalibrationBandDisplay(Band):
    """The observed rate against the predicted one, with a pointwise band: it holds bin by bin.

    Parameters
    ----------
    prob_pred, prob_true : array-like of shape (n_points,)
        Each bin's mean probability, and its share of positive rows.
    edges : array-like of shape (n_points + 1,), optional
        The bins' limits. A bin holds its upper one.
    counts : array-like of shape (n_points,), optional
        The effective number of rows in each bin.
    low, high : array-like of shape (n_points,)
        The ends of the band.
    confidence_level : float, default=0.95
        The band's level, at each point on its own.
    is_widened : bool, default=True
        Whether the band was widened; a holdout's needs no widening.
    name : str, optional
        The curve's label in the legend.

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

    def __init__(
        self,
        *,
        prob_pred: ArrayLike,
        prob_true: ArrayLike,
        edges: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        low: ArrayLike,
        high: ArrayLike,
        confidence_level: float = 0.95,
        is_widened: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(low, high, confidence_level, is_widened, name)
        self.prob_pred = np.asarray(prob_pred, dtype=float)
        self.prob_true = np.asarray(prob_true, dtype=float)
        self.edges = None if edges is None else np.asarray(edges, dtype=float)
        self.counts = None if counts is None else np.asarray(counts, dtype=float)

    @classmethod
    def from_result(
        cls,
        result: Any,
        ax: Any = None,
        *,
        n_bins: int | None = None,
        name: str | None = None,
        **kwargs: Any,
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
            n_bins = min(max(record.loss.n_samples // _ROWS_A_BIN, 3), 10)
        held_out = predictions.held_out("main", "predict_proba")
        edges = _edges(held_out, check_count(n_bins, "n_bins", 1, MAX_POINTS))
        bins = [RateInBin(*ends) for ends in pairwise([-np.inf, *edges, np.inf])]
        points = estimate_points(record, settings, bins)
        chances, weights = held_out.y_pred[:, held_out.pos_code], held_out.weights
        masks = [each.holds(held_out) & (weights > 0) for each in bins]
        return cls(
            prob_pred=[np.average(chances[mask], weights=weights[mask]) for mask in masks],
            prob_true=[point.value for point in points],
            edges=[0, *edges, 1],
            counts=[held_out.count(mask) for mask in masks],
            **band_of(points),
        ).plot(ax, name=name, **kwargs)

    def _points(self) -> tuple[Floats, Floats]:
        return self.prob_pred, self.prob_true

    def _finish(self, ax: Any) -> None:
        top = min(1.01, 1.1 * max(self.prob_pred.max(), self.high.max()))
        self._reference(ax, [0, 1], [0, 1], "ideal")
        ax.set(xlim=(0, top), ylim=(0, top))
        ax.set(xlabel="Predicted probability", ylabel="Observed rate")
        show_percentages(ax.yaxis)


def _edges(held_out: HeldOut, n_bins: int) -> Floats:
    """Return the quantiles between the bins, less those that would leave a bin empty."""
    chances = held_out.y_pred[held_out.weights > 0, held_out.pos_code]
    edges = np.quantile(chances, np.arange(1, n_bins) / n_bins)
    return np.asarray(edges[np.unique(edges.searchsorted(chances))[:-1]], dtype=float)


class NetBenefitDisplay(Band):
    """Net benefit by threshold, with a pointwise band: it holds at each threshold on its own.

    A model is of use at the thresholds where it beats treating everyone and treating no one.

    Parameters
    ----------
    thresholds, net_benefit : array-like of shape (n_points,)
        The thresholds, and the model's net benefit at each; see `losses.NetBenefit`.
    treat_all : array-like of shape (n_points,)
        The net benefit of treating everyone.
    low, high : array-like of shape (n_points,)
        The ends of the band.
    confidence_level : float, default=0.95
        The band's level, at each point on its own.
    is_widened : bool, default=True
        Whether the band was widened; a holdout's needs no widening.
    name : str, optional
        The curve's label in the legend.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    line_, band_ : matplotlib Artist
        The curve and the band.
    """

    def __init__(
        self,
        *,
        thresholds: ArrayLike,
        net_benefit: ArrayLike,
        treat_all: ArrayLike,
        low: ArrayLike,
        high: ArrayLike,
        confidence_level: float = 0.95,
        is_widened: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(low, high, confidence_level, is_widened, name)
        self.thresholds = np.asarray(thresholds, dtype=float)
        self.net_benefit = np.asarray(net_benefit, dtype=float)
        self.treat_all = np.asarray(treat_all, dtype=float)

    @classmethod
    def from_result(
        cls,
        result: Any,
        ax: Any = None,
        *,
        thresholds: ArrayLike | None = None,
        name: str | None = None,
        **kwargs: Any,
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
            top = next((top for top in (0.02, 0.1, 0.2, 0.5) if 5 * prevalence <= top), 1)
            thresholds = np.round(top * np.arange(1, 20) / 20, 6)
        grid = read_grid(thresholds, "thresholds")
        points = estimate_points(record, settings, map(NetBenefit, grid))
        return cls(
            thresholds=grid,
            net_benefit=[point.value for point in points],
            treat_all=prevalence - (1 - prevalence) * grid / (1 - grid),
            **band_of(points),
        ).plot(ax, name=name, **kwargs)

    def _points(self) -> tuple[Floats, Floats]:
        return self.thresholds, self.net_benefit

    def _finish(self, ax: Any) -> None:
        top = max(self.high.max(), self.treat_all.max(), 1e-3)
        self._reference(ax, self.thresholds, self.treat_all, "treat all", ORANGE)
        ax.axhline(0, color=GREY, linewidth=1, label="treat none")
        # Treating everyone falls without limit, and would flatten the rest.
        ax.set_ylim(min(-0.2 * top, 1.05 * self.net_benefit.min()), 1.05 * top)
        ax.set(xlabel="Threshold probability", ylabel="Net benefit")


def _prevalence(predictions: Predictions) -> float:
    held_out = predictions.held_out("main", "score")
    return float(held_out.weights @ (held_out.true_codes == held_out.pos_code))
