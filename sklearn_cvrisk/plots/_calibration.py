"""The calibration curve, with a band."""

from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.checks import check_count
from .._core.held_out import HeldOut
from .._core.types import Floats
from .._inference.curves import RateInBin, binary_predictions, estimate_points
from .._reading import record_of, result_of
from ._axes import GREY, legend_above, show_percentages
from ._bands import MAX_POINTS, Band, band_of

_ROWS_A_BIN = 50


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
        prob_pred: ArrayLike,
        prob_true: ArrayLike,
        edges: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        low: ArrayLike,
        high: ArrayLike,
        confidence_level: float = 0.95,
        is_widened: bool = True,
    ) -> None:
        super().__init__(low, high, confidence_level, is_widened)
        self.prob_pred = np.asarray(prob_pred, dtype=float)
        self.prob_true = np.asarray(prob_true, dtype=float)
        self.edges = None if edges is None else np.asarray(edges, dtype=float)
        self.counts = None if counts is None else np.asarray(counts, dtype=float)

    @classmethod
    def from_result(cls, result: Any, ax: Any = None, *, n_bins: int | None = None) -> Self:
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
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the curve and its band.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, those of a new figure.

        Returns
        -------
        CalibrationBandDisplay
            This display.
        """
        self._draw(ax, self.prob_pred, self.prob_true, marker="o")
        ax, top = self.ax_, min(1.01, 1.1 * max(self.prob_pred.max(), self.high.max()))
        ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="ideal")
        ax.set(xlim=(0, top), ylim=(0, top))
        ax.set(xlabel="Predicted probability", ylabel="Observed rate")
        show_percentages(ax.xaxis)
        show_percentages(ax.yaxis)
        legend_above(ax)
        return self


def _edges(held_out: HeldOut, n_bins: int) -> Floats:
    """Return the quantiles between the bins, less those that would leave a bin empty."""
    chances = held_out.y_pred[held_out.weights > 0, held_out.pos_code]
    edges = np.quantile(chances, np.arange(1, n_bins) / n_bins)
    return np.asarray(edges[np.unique(edges.searchsorted(chances))[:-1]], dtype=float)
