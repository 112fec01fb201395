"""The ROC curve, with a band."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._inference.curves import MissedAtRate, binary_predictions, estimate_points
from .._reading import record_of, result_of
from ._axes import GREY, legend_above, show_percentages
from ._bands import Band, band_of, read_grid

_RATES = (0.01, 0.025, *np.arange(1, 20) / 20, 0.99)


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
    ) -> None:
        super().__init__(low, high, confidence_level, is_widened)
        self.fpr, self.tpr = np.asarray(fpr, dtype=float), np.asarray(tpr, dtype=float)

    @classmethod
    def from_result(cls, result: Any, ax: Any = None, *, fpr: ArrayLike | None = None) -> Self:
        """Plot the curve of a result with stored scores of two classes.

        Parameters
        ----------
        result : RiskResult or fitted CVRiskEstimator
            It may be a subgroup's.
        ax : matplotlib Axes, optional
            By default, those of a new figure.
        fpr : array-like, optional
            The false positive rates; by default, 22 from 0.01 to 0.99.

        Returns
        -------
        RocBandDisplay
            The display, whose parameters are its attributes.
        """
        record, settings = record_of(result_of(result))
        binary_predictions(record, "score", "A ROC curve")
        rates, sorts = read_grid(_RATES if fpr is None else fpr, "fpr"), dict[int, Any]()
        points = estimate_points(record, settings, (MissedAtRate(rate, sorts) for rate in rates))
        return cls(fpr=rates, tpr=[point.value for point in points], **band_of(points)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the curve and its band.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, those of a new figure.

        Returns
        -------
        RocBandDisplay
            This display.
        """
        self._draw(ax, self.fpr, self.tpr)
        ax = self.ax_
        ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="chance")
        ax.set(xlim=(0, 1), ylim=(0, 1.01))
        ax.set(xlabel="False positive rate", ylabel="True positive rate")
        show_percentages(ax.xaxis)
        show_percentages(ax.yaxis)
        legend_above(ax)
        return self
