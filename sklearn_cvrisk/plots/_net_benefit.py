"""The decision curve, with a band."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._inference.curves import binary_predictions, estimate_points
from .._reading import record_of, result_of
from ..losses._net_benefit import NetBenefit
from ._axes import GREY, ORANGE, legend_above, show_percentages
from ._bands import Band, band_of, read_grid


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
    ) -> None:
        super().__init__(low, high, confidence_level, is_widened)
        self.thresholds = np.asarray(thresholds, dtype=float)
        self.net_benefit = np.asarray(net_benefit, dtype=float)
        self.treat_all = np.asarray(treat_all, dtype=float)

    @classmethod
    def from_result(
        cls, result: Any, ax: Any = None, *, thresholds: ArrayLike | None = None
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

        Returns
        -------
        NetBenefitDisplay
            The display, whose parameters are its attributes.
        """
        record, settings = record_of(result_of(result))
        predictions = binary_predictions(record, "predict_proba", "A net-benefit curve")
        held_out = predictions.held_out("main", "predict_proba")
        prevalence = held_out.weights @ (held_out.true_codes == held_out.pos_code)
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
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the curve and its band.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, those of a new figure.

        Returns
        -------
        NetBenefitDisplay
            This display.
        """
        self._draw(ax, self.thresholds, self.net_benefit)
        ax, top = self.ax_, max(self.high.max(), self.treat_all.max(), 1e-3)
        ax.plot(self.thresholds, self.treat_all, "--", color=ORANGE, lw=1, label="treat all")
        ax.axhline(0, color=GREY, linewidth=1, label="treat none")
        # Treating everyone falls without limit, and would flatten the rest.
        ax.set_ylim(min(-0.2 * top, 1.05 * self.net_benefit.min()), 1.05 * top)
        ax.set(xlabel="Threshold probability", ylabel="Net benefit")
        show_percentages(ax.xaxis)
        legend_above(ax)
        return self
