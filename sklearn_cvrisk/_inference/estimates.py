"""From one loss's values to an estimate with both intervals."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from .._core.evidence import Evidence, Widened
from .._core.interval import Interval
from .._core.measure import Measure
from .._core.sample import LossSample
from ..intervals._auto import Auto
from ..intervals._base import IntervalMethod
from ..intervals._table import holdout_interval
from ..losses._base import Traits
from ..widenings._auto import AutoWidening
from ..widenings._base import Widening
from ..widenings._ends import can_only_gain
from ..widenings._fixed import FixedFactor
from ..widenings._halves import Halves
from ..widenings._known import Known
from ..widenings._shift import factor_with_shift
from ..widenings._table import plan_of, widen
from .row_losses import RowLosses

_UNNAMED = Measure("", "")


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
    baseline : float or None
        The same figure for the result's baseline, if it has one.
    measure : Measure
        The figure's words, direction and format.
    """

    name: str
    value: float
    standard_error: float
    interval: Interval
    widened_interval: Interval
    widening: Widened | None = None
    baseline: float | None = None
    measure: Measure = field(default=_UNNAMED, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.measure is _UNNAMED:
            object.__setattr__(self, "measure", Measure(self.name, self.name))


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """Always predicting the best constant, on the same splits and with the same loss.

    After ``reevaluate(baseline=)`` it is the user's own rule instead.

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

    def interval_for(self, losses: RowLosses) -> IntervalMethod:
        """Return the chosen interval, or the default where a binomial one can't apply."""
        is_proportion = losses.trials is not None and not losses.is_difference
        return Auto() if self.interval.is_for_proportions and not is_proportion else self.interval

    def widening_for(self, losses: RowLosses) -> tuple[Widening | None, str | None]:
        """Return the widening that runs, and if "auto" had to do without the halves, why."""
        if not isinstance(self.widening, AutoWidening):
            return self.widening, None
        if self.interval.is_for_time_order:
            return FixedFactor(), "Random halves would ignore the time order."
        if losses.planned != plan_of(self.widening):
            return FixedFactor(), losses.fallback_reason or "No model was fitted on the halves."
        return Halves(), None


def estimate(
    losses: RowLosses, settings: Settings, sample: LossSample | None = None, *, strict: bool = False
) -> Estimate:
    """Return the estimate in the metric's own units; if strict, the chosen interval or none."""
    sample = losses.sample() if sample is None else sample
    method = settings.interval if strict else settings.interval_for(losses)
    interval, error = holdout_interval(method, sample, settings.confidence_level)
    widened, found = interval, None
    widening, note = settings.widening_for(losses)
    if widening is not None:
        evidence = Evidence(
            risk=sample.mean,
            standard_error=error,
            sample=sample,
            losses=losses.fold_losses(),
            rows=losses.layouts["main"].tested,
            training_share=losses.training_share,
        )
        if losses.whole is not None and type(widening) is not FixedFactor:
            widening = _borrowed(losses.whole, settings, sample)
        widened, found = _widened(widening, interval, evidence, losses.metric.traits)
        found = found if note is None else replace(found, note=note)
    metric = losses.metric
    result = Estimate(
        name=metric.name,
        value=sample.mean,
        standard_error=error,
        interval=interval,
        widened_interval=widened,
        widening=found,
        measure=replace(metric.measure, offset=0.0) if losses.is_difference else metric.measure,
    )
    return in_own_units(result, metric.top, is_difference=losses.is_difference)


def _widened(
    widening: Widening, interval: Interval, evidence: Evidence, traits: Traits
) -> tuple[Interval, Widened]:
    """Widen an interval, and raise a measured factor where it is known to miss something."""
    widened, found = widen(widening, interval, evidence)
    if not widening.needs_fits or found.factor is None:
        return widened, found
    factor = max(found.factor, traits.least_factor)
    if traits.may_shift and isinstance(widening, Halves):
        factor = factor_with_shift(factor, evidence)
    if factor == found.factor:
        return widened, found
    widened, raised = widen(Known(widening.name, factor, found.allowance), interval, evidence)
    return widened, replace(raised, note=found.note)


def _borrowed(whole: RowLosses, settings: Settings, sample: LossSample) -> Known:
    """Return the whole result's widening for a subgroup, whose own rows are too few to measure it.

    The refit's gain is taken to be the same share of the risk in every subgroup.
    """
    if whole.last_estimate.get("settings") is not settings:
        whole.last_estimate.update(settings=settings, found=estimate(whole.as_loss(), settings))
    found: Estimate = whole.last_estimate["found"]
    detail, name = found.widening, found.widened_interval.method
    assert detail is not None
    if detail.factor is None or detail.allowance is None:
        width = found.interval.width
        ratio = found.widened_interval.width / width if width else FixedFactor().factor
        return Known(name, detail.factor or ratio)
    floor, share = sample.bounds[0], 1.0
    if can_only_gain(sample) and 0 < found.value - floor < math.inf:
        share = (sample.mean - floor) / (found.value - floor)
    return Known(name, detail.factor, detail.allowance * share)


def in_own_units(found: Estimate, top: float | None, *, is_difference: bool = False) -> Estimate:
    """Return an estimate of a loss as its metric reports it, given the metric's `top`."""
    return found if top is None else subtracted_from(0 if is_difference else top, found)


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
        baseline=None if loss.baseline is None else top - loss.baseline,
        measure=loss.measure.subtracted_from(top),
    )


def as_measure(found: Estimate) -> Estimate:
    """Return an estimate of the measure itself, such as ROC AUC for one minus it."""
    return found if found.measure.sign > 0 else subtracted_from(found.measure.offset, found)


def against_baseline(
    losses: RowLosses, baseline: RowLosses, constant: Any, settings: Settings, risk: Estimate
) -> Baseline:
    """Compare the model with the baseline, widening as much as the model's own interval."""
    widening, _ = settings.widening_for(losses)
    if widening is not None and widening.needs_fits:
        width = risk.interval.width
        widening = FixedFactor(risk.widened_interval.width / width if width else 1.0)
    difference = estimate(losses.minus(baseline), replace(settings, widening=widening))
    return Baseline(
        risk=baseline.sample().mean,
        constant=constant,
        difference=difference,
        beaten=difference.widened_interval.high < 0,
    )
