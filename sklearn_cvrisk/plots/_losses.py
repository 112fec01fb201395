"""The distribution of row losses."""

from typing import Any, Self

import numpy as np

from .._core.interval import Interval
from .._reading import result_of
from ._axes import BLUE, LITERAL, ORANGE, get_axes, legend_above


class LossDisplay:
    """A histogram of the held-out losses. Its scale is logarithmic, so rare large losses show.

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

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    """

    def __init__(self, losses: Any, *, risk: float, widened_interval: Interval, name: str) -> None:
        self.losses = losses
        self.risk = risk
        self.widened_interval = widened_interval
        self.name = name

    @classmethod
    def from_result(cls, result: Any, *, ax: Any = None) -> Self:
        """Plot a RiskResult or a fitted CVRiskEstimator."""
        found = result_of(result)
        losses = found._record.loss.values.copy()
        return cls(
            losses, risk=found.risk, widened_interval=found.widened_interval, name=found.loss
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure, and return the display."""
        self.ax_ = ax = get_axes(ax, 3.6)
        self.figure_ = ax.figure
        ax.hist(np.asarray(self.losses), bins=40, color=BLUE, alpha=0.7, log=True)
        ax.axvspan(*self.widened_interval, color=ORANGE, alpha=0.25, label="widened interval")
        ax.axvline(self.risk, color=ORANGE, label="risk (the mean)")
        ax.set_xlabel(f"loss of a row ({self.name})", **LITERAL)
        ax.set_ylabel("held-out predictions")
        ax.spines[["top", "right"]].set_visible(False)
        legend_above(ax)
        return self
