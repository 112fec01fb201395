"""From one loss's values to an estimate with both intervals."""

import math
from dataclasses import dataclass, replace
from typing import Any

from .._data.sample import LossSample, t_quantile
from .._records.estimate import Baseline, Estimate, Interval, Widened, confine, in_own_units
from ..intervals._base import IntervalMethod
from ..intervals._means import Student
from ..intervals._table import Auto, holdout_interval
from ..losses._metric import Metric
from ..widenings._base import Evidence, FixedFactor, Widening
from ..widenings._ends import MIN_FACTOR, Known, Opened, allowing_for_skew, can_only_gain
from ..widenings._halves import SATURATED, Halves, factor_with_shift
from ..widenings._table import HALVES, is_auto, widen
from .backtest import Backtest, in_time
from .row_losses import RowLosses

_MAXIMUM = "A maximum grows with the number of rows, so new rows may exceed any bound."
_NO_EVENT = "A ratio of 0 rests on no event, so the rows don't bound it."

Found = tuple[Interval, Interval, Widened | None]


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

    def in_time_order(self, losses: RowLosses) -> bool:
        """Return whether the interval allows for the order of the rows."""
        return self.interval.is_for_time_order or losses.time is not None

    def widening_for(self, losses: RowLosses) -> tuple[Widening | None, str | None]:
        """Return the widening that runs, and if "auto" had to do without the halves, why.

        This is the one place where "auto" is decided.
        """
        if self.widening is None or not is_auto(self.widening):
            return self.widening, None
        if losses.is_backtest:
            return Backtest(losses), None
        if self.in_time_order(losses):
            return FixedFactor(), "Random halves would ignore the time order."
        if all(each.planned == HALVES for each in losses.operands or [losses]):
            return Halves(), None
        if losses.is_saturated:
            return Opened(self.widening.name, SATURATED), None
        return FixedFactor(), losses.fallback_reason or "No model was fitted on the halves."


def estimate(losses: RowLosses, settings: Settings, *, strict: bool = False) -> Estimate:
    """Return the estimate in the metric's own units; if strict, the chosen interval or none."""
    sample, evidence = losses.sample, losses.evidence
    method = in_time(settings.interval if strict else settings.interval_for(losses), losses)
    interval, error = holdout_interval(method, sample, settings.confidence_level)
    if error != evidence.standard_error:
        evidence = replace(evidence, standard_error=error)
    value, widened, found = sample.mean, interval, None
    widening, note = settings.widening_for(losses)
    if widening is not None:
        if widening.needs_fits and losses.whole is not None:
            widening = _borrowed(losses.whole, settings, sample)
        elif isinstance(widening, Halves) and losses.operands and not losses.shares_splits:
            widening = _across_splits(losses, settings, interval, evidence)
        widened, found = _widened(widening, interval, evidence, losses)
        found = found if note is None else replace(found, note=note)
    elif losses.time is not None:  # a test set needs no factor, but its shocks may last too
        widened = widen(Backtest(losses, 1), interval, evidence)[0]
    elif type(method) is Auto and type(method.method_for(sample)) is Student:
        widened = allowing_for_skew(interval, sample)
    interval, widened, found = with_special_ends(
        interval, widened, found, sample=sample, standard_error=error, metric=losses.metric
    )
    if found is not None and losses.constant_risk is not None and value > losses.constant_risk:
        # The refit is not tipped, and may be as good as a constant, give or take the noise.
        low = max(losses.constant_risk - (value - interval.low), sample.bounds[0])
        widened = replace(widened, low=min(widened.low, low))
    if losses.selection is not None:
        value, interval, moved = losses.selection.correct(value, interval, widened, sample.bounds)
        widened = widened if found is not None and found.is_open else moved
    metric = losses.metric
    result = Estimate(
        name=metric.name,
        value=value,
        standard_error=error,
        interval=interval,
        widened_interval=widened,
        widening=found,
        measure=replace(metric.measure, offset=0.0) if losses.is_difference else metric.measure,
    )
    return in_own_units(result, metric.score_offset, is_difference=losses.is_difference)


def _across_splits(
    difference: RowLosses, settings: Settings, interval: Interval, evidence: Evidence
) -> Widening:
    """Return the widening of a difference between models that had other folds or other halves.

    What each model's own halves add to its variance is taken to be unrelated to the other's,
    and each refit gains its own allowance.
    """
    added, allowances = 0.0, []
    for losses in difference.operands:
        own = estimate(losses.as_loss(), settings)
        assert own.widening is not None
        if own.widening.factor is None:
            return Opened(Halves.name, own.widening.note or "")
        added += (own.widening.factor**2 - MIN_FACTOR**2) * own.standard_error**2
        allowances.append(own.widening.allowance or 0.0)
    least = FixedFactor().factor
    if difference.planned is not None:
        least = widen(Halves(), interval, evidence)[1].factor or least
    factor = math.sqrt(1 + added / evidence.standard_error**2) if evidence.standard_error else 1
    return Known(Halves.name, max(factor, least), allowances[0] - allowances[1])


def _widened(
    widening: Widening, interval: Interval, evidence: Evidence, losses: RowLosses
) -> tuple[Interval, Widened]:
    """Widen an interval, and raise a measured factor where it is known to miss something."""
    widened, found = widen(widening, interval, evidence)
    if not widening.needs_fits or found.factor is None:
        return widened, found
    factor = max(found.factor, losses.metric.traits.least_factor)
    if isinstance(widening, Halves):
        if losses.metric.traits.may_shift:
            factor = factor_with_shift(factor, evidence)
        if losses.selection is not None:
            factor = max(factor, losses.selection.least_factor)
    if factor == found.factor:
        return widened, found
    widened, raised = widen(Known(widening.name, factor, found.allowance), interval, evidence)
    return widened, replace(raised, note=found.note)


def _borrowed(whole: RowLosses, settings: Settings, sample: LossSample) -> Widening:
    """Return the whole result's widening for a subgroup, whose own rows are too few to measure it.

    The refit's gain is taken to be the same share of the risk in every subgroup.
    """
    if whole.last_estimate.get("settings") is not settings:
        whole.last_estimate.update(settings=settings, found=estimate(whole.as_loss(), settings))
    found: Estimate = whole.last_estimate["found"]
    detail, name = found.widening, found.widened_interval.method
    assert detail is not None
    if detail.is_open:
        return Opened(name, detail.note or "")
    if detail.factor is None or detail.allowance is None:
        width = found.interval.width
        ratio = found.widened_interval.width / width if width else FixedFactor().factor
        return Known(name, detail.factor or ratio)
    floor, share = sample.bounds[0], 1.0
    if can_only_gain(sample) and 0 < found.value - floor < math.inf:
        share = (sample.mean - floor) / (found.value - floor)
    return Known(name, detail.factor, detail.allowance * share)


def against_baseline(
    losses: RowLosses, baseline: RowLosses, constant: Any, settings: Settings, risk: Estimate
) -> Baseline:
    """Compare the model with the baseline, widening as much as the model's own interval."""
    widening, _ = settings.widening_for(losses)
    if risk.widening is not None and risk.widening.is_open:
        widening = Opened(risk.widened_interval.method, risk.widening.note or "")
    elif widening is not None and widening.needs_fits:
        width = risk.interval.width
        widening = FixedFactor(risk.widened_interval.width / width if width else 1.0)
    elif losses.is_backtest:
        widening = settings.widening
    if losses.selection is not None:  # allow for the optimism, without a second bootstrap
        baseline = replace(baseline, selection=replace(losses.selection, optimism=0.0))
    difference = estimate(losses.minus(baseline), replace(settings, widening=widening))
    return Baseline(
        risk=baseline.sample.mean,
        constant=constant,
        difference=difference,
        beaten=difference.widened_interval.high < 0,
    )


def with_special_ends(
    plain: Interval,
    widened: Interval,
    found: Widened | None,
    *,
    sample: LossSample,
    standard_error: float,
    metric: Metric,
) -> Found:
    """Return both intervals and the widening's finding; for most measures, as they came."""
    risk, level = sample.mean, plain.confidence_level
    if metric.traits.is_maximum:
        return _opened(plain, widened, found, sample, _MAXIMUM, keeps_low=not sample.is_difference)
    if found is not None and found.is_open:
        return plain, widened, found
    factor, allowance = _stretch(plain, widened, found)

    if metric.traits.is_ratio and not sample.is_difference:
        if not risk:
            return _opened(plain, widened, found, sample, _NO_EVENT, keeps_low=False)
        # The delta method on the log scale, where a ratio of rates is nearly normal.
        arm = t_quantile(level, sample.degrees_of_freedom) * standard_error / abs(risk)
        ends = [
            sorted(risk * math.exp(side * min(times * arm, 700)) for side in (-1, 1))
            for times in (1, factor)
        ]
        method = "log_ratio"
    elif metric.span and not standard_error:
        # As for no events in Clopper and Pearson's interval: this share of new rows may be of a
        # kind that was not seen, and each could turn from right to wrong or back.
        arm = metric.span * (1 - ((1 - level) / 2) ** (1 / (sample.degrees_of_freedom + 1)))
        ends = [[risk - times * arm, risk + times * arm] for times in (1, factor)]
        method = "unseen_bound"
    else:
        return plain, widened, found

    (low, high), (wide_low, wide_high) = ends
    plain = replace(plain, low=low, high=high, method=method)
    plain = confine(plain, holding=(risk, risk), within=sample.bounds)
    if found is None:
        return plain, plain, None
    raw = replace(widened, low=wide_low - max(allowance, 0), high=wide_high - min(allowance, 0))
    widened = confine(raw, holding=(plain.low, plain.high), within=sample.bounds)
    return plain, widened, replace(found, raw_interval=raw)


def _stretch(plain: Interval, widened: Interval, found: Widened | None) -> tuple[float, float]:
    """Return the factor and the allowance by which an interval was widened."""
    if found is not None and found.factor is not None:
        return found.factor, found.allowance or 0.0
    return widened.width / plain.width if plain.width else 1.0, 0.0


def _opened(
    plain: Interval,
    widened: Interval,
    found: Widened | None,
    sample: LossSample,
    note: str,
    *,
    keeps_low: bool,
) -> Found:
    low, high = sample.bounds
    plain, widened = (
        replace(each, low=each.low if keeps_low else low, high=high) for each in (plain, widened)
    )
    if found is not None:
        found = Widened(raw_interval=widened, raw_estimate=sample.mean, note=note, is_open=True)
    return plain, widened, found
