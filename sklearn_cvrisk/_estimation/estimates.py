"""From one loss's values to an estimate: gather its error budget, and have the ends made."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from .._records.estimate import Baseline, Estimate, Widened, in_own_units
from .._support.strategies import copy_for
from ..intervals._base import IntervalMethod
from ..intervals._means import Student
from ..intervals._table import Auto, holdout_interval
from ..widenings._base import FixedFactor, Widening
from ..widenings._budget import Component, ErrorBudget, width_ratio
from ..widenings._ends import Ends, log_scale_floor, make_ends
from ..widenings._halves import MIN_FACTOR, SATURATED, Halves, add_halves, add_unshared_halves
from ..widenings._table import HALVES, is_auto
from .backtest import Backtest, in_time
from .row_losses import RowLosses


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
        if _has_halves(losses):
            return Halves(), None
        return FixedFactor(), losses.fallback_reason or "No model was fitted on the halves."

    def stretches_skewed_arms(self, losses: RowLosses) -> bool:
        """Return whether "auto" puts its fixed factor on the interval that a holdout reports."""
        return is_auto(self.widening) and losses.is_given and not self.in_time_order(losses)

    def opens_without_halves(self, losses: RowLosses) -> bool:
        """Return whether "auto" lacks the halves, and knows that no fixed factor would hold."""
        if not is_auto(self.widening) or losses.is_backtest or self.in_time_order(losses):
            return False
        return losses.is_saturated and not _has_halves(losses)


def _has_halves(losses: RowLosses) -> bool:
    return all(each.planned == HALVES for each in losses.operands or [losses])


def estimate(
    losses: RowLosses, settings: Settings, *, strict: bool = False, whole: Ends | None = None
) -> Estimate:
    """Return the estimate in the metric's own units.

    If `strict`, an interval that can't apply is refused, and not replaced by the default. A caller
    with many subgroups passes the `ends_of_rows` of all rows as `whole`, to have it made once.
    """
    budget = error_budget(losses, settings, strict=strict, whole=whole)
    return _as_estimate(budget, losses, settings)


def estimate_without_runs(losses: RowLosses, settings: Settings, whole: Ends | None) -> Estimate:
    """Return the estimate for a caller that adds the variance between runs itself."""
    budget = error_budget(losses, settings, whole=whole)
    return _as_estimate(replace(budget, between_runs=()), losses, settings)


def error_budget(
    losses: RowLosses, settings: Settings, *, strict: bool = False, whole: Ends | None = None
) -> ErrorBudget:
    """Return all that is known of the error.

    A new source of variance is a `plus` here, after the budget of the rows. Subgroups, baselines
    and differences borrow only from that one, and so count the new source once, as their own.
    """
    budget = _budget_of_rows(losses, settings, strict=strict, whole=whole)
    if budget.why_open is None and not settings.in_time_order(losses) and losses.order_ratio:
        budget = _add_row_order(budget, losses.order_ratio, is_holdout=settings.widening is None)
    between_runs = tuple(
        Component("runs", side.run_variance, len(side.runs) - 1)
        for side in losses.operands or [losses]
        if side.run_variance
    )
    return replace(budget, between_runs=between_runs)


def _add_row_order(budget: ErrorBudget, ratio: float, *, is_holdout: bool) -> ErrorBudget:
    """Widen by a ratio. Every variance is in units of se², and so is too small by the same."""
    budget = budget.plus("the order of the rows", budget.factor**2 * (ratio**2 - 1))
    if is_holdout:
        return replace(budget, method="row_order")
    note = f"That includes a ratio of {ratio:.1f}, for related errors in neighbouring rows."
    return replace(budget, note=note if budget.note is None else f"{budget.note} {note}")


def ends_of_rows(losses: RowLosses, settings: Settings) -> Ends:
    """Return the loss's intervals as far as another estimate may borrow their widening."""
    return make_ends(_budget_of_rows(losses, settings))


def _budget_of_rows(
    losses: RowLosses, settings: Settings, *, strict: bool = False, whole: Ends | None = None
) -> ErrorBudget:
    """Return the error that comes from having only these rows to train, choose and test on."""
    sample, metric = losses.sample, losses.metric
    method = in_time(settings.interval if strict else settings.interval_for(losses), losses)
    holdout, se = holdout_interval(method, sample, settings.confidence_level)
    budget = ErrorBudget(
        sample=sample,
        standard_error=se,
        holdout=holdout,
        is_ratio=metric.traits.is_ratio and not losses.is_difference,
        is_maximum=metric.traits.is_maximum,
        may_reach_bounds=metric.may_reach_bounds,
        span=metric.span,
    )

    if settings.widening is None:
        budget = _add_test_set(budget, losses, method)
    else:
        budget = _add_widening(budget, losses, settings, method, whole)
        if losses.constant_risk is not None:
            # The refit does not lean, and may be as good as a constant, give or take the noise.
            budget = replace(budget, pessimism=max(0.0, sample.mean - losses.constant_risk))

    if (selection := losses.selection) is not None:
        deviations = selection.deviations(settings.confidence_level)
        budget = replace(budget, optimism=selection.optimism, choice_deviations=deviations)
    return budget


def _as_estimate(budget: ErrorBudget, losses: RowLosses, settings: Settings) -> Estimate:
    ends, metric = make_ends(budget), losses.metric
    as_loss = Estimate(
        name=metric.name,
        value=ends.value,
        standard_error=ends.standard_error,
        interval=ends.widened,
        plain_interval=ends.plain,
        widening=None if settings.widening is None else ends.found,
        measure=replace(metric.measure, offset=0.0) if losses.is_difference else metric.measure,
    )
    return in_own_units(as_loss, metric.score_offset, is_difference=losses.is_difference)


def _add_test_set(budget: ErrorBudget, losses: RowLosses, method: IntervalMethod) -> ErrorBudget:
    """Add what one model's test set needs, which is no factor: lasting shocks, or skew."""
    sample = budget.sample
    if budget.span and not budget.standard_error:  # only a bound for unseen rows can be given
        return budget
    if losses.time is not None:
        return _add_answer(budget, Backtest(losses, factor=1), losses)
    is_default_t = type(method) is Auto and type(method.method_for(sample)) is Student
    is_plain_mean = sample.trials is None and sample.can_only_gain and not budget.is_ratio
    if is_default_t and is_plain_mean and sample.standard_error:
        return replace(budget, method="skew_adjusted", f0=1.0)
    return budget


def _add_widening(
    budget: ErrorBudget,
    losses: RowLosses,
    settings: Settings,
    method: IntervalMethod,
    whole: Ends | None,
) -> ErrorBudget:
    """Add what cross-validation needs beyond a test set."""
    widening, note = settings.widening_for(losses)
    assert settings.widening is not None and widening is not None
    if settings.opens_without_halves(losses):
        return budget.opened(settings.widening.name, SATURATED)
    budget = replace(budget, note=note)

    if widening.needs_fits and losses.whole is not None:
        return _add_whole(budget, losses.whole, whole or ends_of_rows(losses.whole, settings))
    if widening.needs_fits and losses.runs:
        each_run = [_add_whole(budget, run, ends_of_rows(run, settings)) for run in losses.runs]
        if opened := [each for each in each_run if each.why_open is not None]:
            return opened[0]
        if losses.lacks_planned_fits:
            return _add_typical(budget, each_run)
    if isinstance(widening, Halves) and losses.operands and not losses.shares_splits:
        a, b = (ends_of_rows(each, settings) for each in losses.operands)
        shared = None if losses.planned is None else losses.half_fits
        return add_unshared_halves(budget, a, b, shared)
    if type(widening) is Halves:  # a subclass may have a `widen` of its own
        return add_halves(budget, losses.half_fits, [each.half_fits for each in losses.operands])
    if settings.stretches_skewed_arms(losses):
        as_test_set = _add_test_set(budget, losses, method)
        if as_test_set.f0 is not None:
            answer = widening.widen(make_ends(as_test_set).widened, losses.evidence)
            budget = replace(budget, note=f"{note} The interval also allows for skew.")
            return budget.with_answer(widening.name, answer)
    return _add_answer(budget, widening, losses)


def _add_answer(budget: ErrorBudget, widening: Widening, losses: RowLosses) -> ErrorBudget:
    """Add the answer of a widening that makes its own ends."""
    evidence = replace(losses.evidence, standard_error=budget.standard_error)
    answer = widening.widen(budget.holdout, copy_for(widening, evidence))
    budget = budget.with_answer(widening.name, answer)
    is_measured = widening.needs_fits and isinstance(answer, Widened) and answer.factor is not None
    if is_measured and max(budget.factor, 1) < evidence.least_factor:
        return budget.at_least("the measure's least factor", evidence.least_factor)
    return budget


def _add_whole(budget: ErrorBudget, all_rows: RowLosses, whole: Ends) -> ErrorBudget:
    """Add the widening of all rows to a subgroup, whose own rows are too few to measure one."""
    found, method = whole.found, whole.widened.method
    if found.is_open:
        return budget.opened(method, found.note)

    factor = found.factor
    if factor is None and whole.plain.width:
        factor = width_ratio(whole.widened, whole.plain)
    budget = replace(budget, method=method).at_least("all rows", factor or FixedFactor().factor)
    if found.factor is None or found.allowance is None:
        return budget

    # The refit's gain is taken to be the same share of the risk in every subgroup.
    allowance, floor = found.allowance, log_scale_floor(all_rows.sample)
    if floor is not None and budget.sample.can_only_gain:
        allowance *= (budget.sample.mean - floor) / (all_rows.sample.mean - floor)
    return replace(budget, f0=min(MIN_FACTOR, found.factor), allowance=allowance)


def _add_typical(budget: ErrorBudget, each_run: Sequence[ErrorBudget]) -> ErrorBudget:
    """Add the runs' own mean widening, where their splits differ and so can't be averaged."""
    first = each_run[0]
    factor = math.sqrt(fmean(each.factor**2 for each in each_run))
    allowances = [each.allowance for each in each_run if each.allowance is not None]
    allowance = fmean(allowances) if allowances else None
    budget = replace(budget, method=first.method, f0=first.f0, allowance=allowance)
    return budget.at_least("the single runs", factor)


def against_baseline(
    losses: RowLosses, baseline: RowLosses, constant: object, settings: Settings, risk: Estimate
) -> Baseline:
    """Compare the model's loss with the baseline's, widening as much as its own interval."""
    widening, _ = settings.widening_for(losses)
    if widening is not None and widening.needs_fits:  # the baseline has no extra fits
        own = ends_of_rows(losses, settings)
        widening = FixedFactor(width_ratio(own.widened, own.plain))
    elif losses.is_backtest:
        widening = settings.widening
    is_open = risk.widening is not None and risk.widening.is_open
    settings = replace(settings, widening=FixedFactor() if is_open else widening)

    if losses.selection is not None:  # allow for the optimism, without a second bootstrap
        baseline = replace(baseline, selection=replace(losses.selection, optimism=0.0))
    paired = losses.minus(baseline)
    budget = error_budget(paired, settings)
    if risk.widening is not None and is_open:
        budget = budget.opened(risk.interval.method, risk.widening.note)
    difference = _as_estimate(budget, paired, settings)
    return Baseline(
        value=baseline.sample.mean,
        risk=baseline.sample.mean,
        constant=constant,
        difference=difference,
        beaten=difference.interval.high < 0,
    )
