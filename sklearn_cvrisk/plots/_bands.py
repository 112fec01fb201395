"""What the curves with a band share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.checks import import_extra
from .._core.types import Floats
from .._inference.estimates import Estimate
from ._axes import BLUE

MAX_POINTS = 1000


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


class Band:
    """A curve whose interval holds at each point, not at all of them together."""

    def __init__(
        self, low: ArrayLike, high: ArrayLike, confidence_level: float, is_widened: bool
    ) -> None:
        self.low, self.high = np.asarray(low, dtype=float), np.asarray(high, dtype=float)
        self.confidence_level = confidence_level
        self.is_widened = is_widened

    def _draw(self, ax: Any, x: Floats, y: Floats, marker: str = "") -> None:
        """Draw the curve and its band, on new axes if there are none."""
        if ax is None:
            pyplot = import_extra("matplotlib.pyplot", "plot", "Plotting")
            ax = pyplot.subplots(figsize=(5, 4.8), layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        widened = " widened" if self.is_widened else ""
        label = f"pointwise{widened} {100 * self.confidence_level:.10g}% band"
        [self.line_] = ax.plot(x, y, color=BLUE, marker=marker, markersize=4, label="model")
        self.band_ = ax.fill_between(
            x, self.low, self.high, color=BLUE, alpha=0.2, linewidth=0, label=label
        )
        if marker or len(x) == 1:
            ax.vlines(x, self.low, self.high, color=BLUE, linewidth=1, alpha=0.6)
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(color="#e5e8ec")
        ax.set_axisbelow(True)
