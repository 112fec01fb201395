"""An estimate with its intervals, and the one place where a loss becomes a score and back."""

from dataclasses import dataclass, field, replace
from typing import Any

from .figures import Interval, Measure, named_figure

_UNNAMED = Measure("", "")


@dataclass(frozen=True, kw_only=True)
class Widened:
    """What a widening found. Fields that a method does not produce are None.

    Attributes
    ----------
    raw_interval : Interval
        The method's own interval, before it is clipped to the loss's range and
        extended to contain the holdout interval.
    raw_estimate : float
        The method's own point estimate.
    raw_standard_error : float or None
        The method's own standard error.
    factor : float or None
        The factor on the holdout interval, fixed or measured.
    allowance : float or None
        How much lower the refit's risk is expected to be than that of the fold
        models, which saw fewer rows.
    fixed_model_variance : float or None
        The part of the estimate's variance that a test set would have too.
    between_fold_variance : float or None
        The part that comes from the covariance between folds.
    note : str or None
        Why this widening ran, if another was asked for, or why the interval is open.
    is_fixed : bool
        Whether the factor is a constant that was chosen, and not measured.
    is_open : bool
        Whether nothing bounds the risk, so that the interval reaches the ends of its range.
    """

    raw_interval: Interval
    raw_estimate: float
    raw_standard_error: float | None = None
    factor: float | None = None
    allowance: float | None = None
    fixed_model_variance: float | None = None
    between_fold_variance: float | None = None
    note: str | None = None
    is_fixed: bool = False
    is_open: bool = False


@dataclass(frozen=True, kw_only=True, repr=False)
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

    def __repr__(self) -> str:
        figure = named_figure(self.name, self.value, self.widened_interval, self.measure)
        return f"Estimate({figure})"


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
