"""How a learning curve's intervals are widened: see "A learning curve" in docs/methods.md."""

import math
from dataclasses import replace

from .._data.sample import t_quantile, z_quantile
from .._records.estimate import Estimate, Interval, Widened
from ..widenings._base import Widening
from ..widenings._evidence import Evidence
from ..widenings._halves import SATURATED, FoldScatter
from .estimates import Settings, estimate
from .row_losses import RowLosses

# The least factors, which allow for the covariance between folds. Both are heuristics, set on
# simulations: the classic one for a point, and less for the difference between two nested sizes.
POINT_FACTOR = 1.5
GAIN_FACTOR = 1.25


class MeanOfFits(Widening):
    """Widen for the mean risk of models trained on as many rows as the folds' were.

    With few training rows and many test rows, most of the error is the luck of the K fits, which
    no fixed factor bounds. It shows in how much more the folds differ than their rows explain.
    """

    name = "mean_of_fits"

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        m, level = evidence.risk, interval.confidence_level
        if evidence.is_saturated:
            low, high = evidence.sample.bounds
            whole_range = replace(interval, low=low, high=high)
            return Widened(raw_interval=whole_range, raw_estimate=m, note=SATURATED, is_open=True)

        scatter = FoldScatter.of_losses(evidence.sample, evidence.losses["main"])
        # What the fits add to the variance of the folds' mean, in units of se².
        u = max(scatter.V / scatter.V_rows - 1, 0.0) if scatter.V_rows else 0.0
        # It is known from a few folds alone, and so gets Student's quantile.
        student = t_quantile(level, scatter.degrees_of_freedom) / z_quantile(level)
        least = GAIN_FACTOR if evidence.sample.is_difference else POINT_FACTOR
        factor = max(least, math.sqrt(1 + u * student**2))
        return Widened(
            raw_interval=interval.stretched(factor, about=m), raw_estimate=m, factor=factor
        )


def estimate_gain(fewer: RowLosses, more: RowLosses, settings: Settings) -> Estimate:
    """Return the fall in the loss from fewer training rows to more, paired by test row."""
    gain = estimate(fewer.as_loss().minus(more.as_loss()), settings)
    # A fall in the loss is a rise in its score, so the figure needs no turning round.
    return replace(gain, name="gain", measure=replace(more.metric.measure, offset=0.0, sign=1.0))
