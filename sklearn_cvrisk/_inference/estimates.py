"""From one loss's values to an estimate with both intervals."""

from dataclasses import dataclass, replace
from typing import Any

from .._core.evidence import Evidence, Widened
from .._core.interval import Interval
from .._core.sample import LossSample
from ..intervals._auto import Auto
from ..intervals._base import IntervalMethod
from ..intervals._table import holdout_interval
from ..widenings._base import Widening
from ..widenings._fixed import FixedFactor
from ..widenings._table import widen
from .record import Record, Rows, Scored


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A risk or a metric, in its own units.

    Attributes
    ----------
    name : str
        The loss or the metric.
    value : float
        The estimate.
    standard_error : float
        Its standard error, not widened.
    interval : Interval
        What a test set of as many rows would give: too narrow for cross-validation.
    widened_interval : Interval
        The interval to report.
    widening : Widened or None
        What the widening found; None for a holdout.
    """

    name: str
    value: float
    standard_error: float
    interval: Interval
    widened_interval: Interval
    widening: Widened | None = None


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """Always predicting the best constant, on the same splits and with the same loss.

    Attributes
    ----------
    risk : float
        Its risk.
    constant : object
        The label or number that it typically predicts; None if that is no single value.
    difference : Estimate
        The model's risk less the baseline's, from row-paired losses.
    beaten : bool
        Whether the widened interval of the difference lies wholly below 0.
    """

    risk: float
    constant: Any
    difference: Estimate
    beaten: bool


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How losses become intervals. A holdout has no widening."""

    interval: IntervalMethod
    widening: Widening | None
    confidence_level: float

    def interval_for(self, scored: Scored) -> IntervalMethod:
        """Return the chosen interval, or the default where a binomial one can't apply."""
        is_proportion = scored.trials is not None and not scored.is_difference
        return Auto() if self.interval.is_for_proportions and not is_proportion else self.interval


def estimate(
    scored: Scored,
    rows: Rows,
    settings: Settings,
    sample: LossSample | None = None,
    *,
    strict: bool = False,
) -> Estimate:
    """Return the estimate; if strict, the chosen interval is used or refused."""
    sample = rows.sample(scored) if sample is None else sample
    method = settings.interval if strict else settings.interval_for(scored)
    interval, error = holdout_interval(method, sample, settings.confidence_level)
    widened, found = interval, None
    if settings.widening is not None:
        evidence = Evidence(
            risk=sample.mean,
            standard_error=error,
            sample=sample,
            losses=rows.fold_losses(scored),
            rows=rows.tested,
            training_share=rows.training_share,
        )
        widened, found = widen(settings.widening, interval, evidence)
    result = Estimate(
        name=scored.name,
        value=sample.mean,
        standard_error=error,
        interval=interval,
        widened_interval=widened,
        widening=found,
    )
    return subtracted_from(0 if scored.is_difference else 1, result) if scored.is_score else result


def subtracted_from(top: float, loss: Estimate) -> Estimate:
    """Return the estimate of `top` less the loss, which is how a score is shown."""

    def mirror(interval: Interval) -> Interval:
        return replace(interval, low=top - interval.high, high=top - interval.low)

    found = loss.widening
    if found is not None:
        found = replace(
            found, raw_interval=mirror(found.raw_interval), raw_estimate=top - found.raw_estimate
        )
    return replace(
        loss,
        value=top - loss.value,
        interval=mirror(loss.interval),
        widened_interval=mirror(loss.widened_interval),
        widening=found,
    )


def estimate_baseline(record: Record, settings: Settings, risk: Estimate) -> Baseline | None:
    """Compare the model with the best constant, widening as much as the model's own interval."""
    if record.baseline is None:
        return None
    if settings.widening is not None and settings.widening.needs_fits:
        width = risk.interval.width
        factor = risk.widened_interval.width / width if width else 1.0
        settings = replace(settings, widening=FixedFactor(factor))
    difference = estimate(record.loss.minus(record.baseline), record.rows, settings)
    return Baseline(
        risk=record.rows.sample(record.baseline).mean,
        constant=record.constant,
        difference=difference,
        beaten=difference.widened_interval.high < 0,
    )
