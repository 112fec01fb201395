"""Estimates with their intervals and measures: how they are rounded, named and made scores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol, overload

from .._support.types import Bounds, Floats


@dataclass(frozen=True, kw_only=True)
class Interval:
    """A two-sided confidence interval. It unpacks and indexes as ``(low, high)``.

    Attributes
    ----------
    low, high : float
        The ends.
    confidence_level : float
        The share of samples in which it is meant to hold the truth.
    method : str
        How it was made.

    Examples
    --------
    >>> interval = Interval(low=0.25, high=0.75, confidence_level=0.95, method="student")
    >>> tuple(interval), interval.width, 0.5 in interval
    ((0.25, 0.75), 0.5, True)
    """

    low: float
    high: float
    confidence_level: float
    method: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", float(self.low))
        object.__setattr__(self, "high", float(self.high))
        if not self.low <= self.high:
            raise ValueError(f"An interval needs low <= high; got {self.low} and {self.high}.")

    @property
    def width(self) -> float:
        """The distance from end to end."""
        return self.high - self.low

    def stretched(self, factor: float, *, about: float) -> "Interval":
        """Return the interval with each arm, measured from `about`, times `factor`.

        Parameters
        ----------
        factor : float
            What each arm is multiplied by.
        about : float
            The estimate.

        Returns
        -------
        Interval
            With the same level and method.
        """
        return replace(
            self, low=about - factor * (about - self.low), high=about + factor * (self.high - about)
        )

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: int) -> float:
        return (self.low, self.high)[index]

    def __contains__(self, value: float) -> bool:
        return bool(self.low <= value <= self.high)

    def __repr__(self) -> str:
        return (
            f"Interval(low={self.low:.6g}, high={self.high:.6g}, "
            f"confidence_level={self.confidence_level:g}, method={self.method!r})"
        )


def confine(interval: Interval, *, holding: Bounds, within: Bounds) -> Interval:
    """Clip an interval to a loss's range, and extend it to hold two values."""
    return replace(
        interval,
        low=min(max(interval.low, within[0]), holding[0]),
        high=max(min(interval.high, within[1]), holding[1]),
    )


@dataclass(frozen=True)
class Measure:
    """How to speak of a figure.

    People speak of a measure itself, such as ROC AUC or the log loss, while a figure
    may be one minus it or its negative. The measure is ``offset + sign * figure``.

    Attributes
    ----------
    key : str
        The measure's name in code, such as ``"roc_auc"``.
    words : str
        Its name in a sentence.
    meaning : str
        One line on what it says; empty if unknown.
    higher_is_better : bool or None
        Of the measure itself; None if neither direction is better.
    is_percentage : bool
        Whether it is quoted as a percentage.
    correct : str
        If it counts right or wrong answers, the words after the share that is right.
    offset, sign : float
        The map from the figure to the measure.
    """

    key: str
    words: str
    meaning: str = ""
    higher_is_better: bool | None = False
    is_percentage: bool = False
    correct: str = ""
    offset: float = 0.0
    sign: float = 1.0

    @overload
    def of(self, figure: float, *, is_difference: bool = False) -> float: ...
    @overload
    def of(self, figure: Floats, *, is_difference: bool = False) -> Floats: ...
    def of(self, figure: float | Floats, *, is_difference: bool = False) -> float | Floats:
        """Return the measure itself, such as ROC AUC for one minus it.

        Parameters
        ----------
        figure : float or ndarray
            A value or an end of an interval.
        is_difference : bool, default=False
            Whether it is a difference between two figures.

        Returns
        -------
        float or ndarray
            In the measure's own units.
        """
        return (0 if is_difference else self.offset) + self.sign * figure

    def subtracted_from(self, top: float) -> "Measure":
        """Return the same measure, for a figure that is `top` less the present one.

        Parameters
        ----------
        top : float
            1 for a complement, and 0 for a negative.

        Returns
        -------
        Measure
            With the new map.
        """
        return replace(self, offset=self.offset + self.sign * top, sign=-self.sign)


def complement(
    key: str, words: str, meaning: str, *, is_percentage: bool = False, correct: str = ""
) -> Measure:
    """Return the measure of a score whose loss is one minus it."""
    return Measure(key, words, meaning, True, is_percentage, correct).subtracted_from(1)


# A number whose last digit is further than this from the point is written with an exponent.
_MOST_DECIMALS = 9
# With its leading digit, all 17 that a double can hold.
_DECIMALS_OF_A_FLOAT = 16


@dataclass(frozen=True)
class Format:
    """Formats the numbers that belong to one interval.

    A difference between two percentages is in points, since "2% lower" could be a ratio.
    """

    decimals: int
    is_percentage: bool = False
    is_difference: bool = False

    @classmethod
    def of(
        cls,
        interval: Interval,
        measure: Measure | None = None,
        value: float = 0.0,
        *,
        is_difference: bool = False,
    ) -> "Format":
        """Keep two significant digits of the half-width; if that is infinite, three of `value`."""
        is_percentage = measure is not None and measure.is_percentage
        # The scale is the size of which two digits are kept.
        if not math.isfinite(interval.width):
            scale = abs(value) / 10
        elif interval.width > 0:
            scale = interval.width / 2
        else:  # a single point, which gets four digits
            scale = abs(interval.low) / 100
        decimals = 1 - math.floor(math.log10(scale)) if 0 < scale < math.inf else 1
        if is_percentage:
            decimals = max(decimals, 2)  # no coarser than a whole percent
        return cls(decimals, is_percentage, is_difference)

    def __call__(self, value: float) -> str:
        if not self.is_percentage:
            return self._digits(value)
        return self._digits(value) + (" points" if self.is_difference else "%")

    def in_full(self, value: float) -> str:
        """Return a number with its unit spelled out, as a sentence first gives it."""
        if self.is_percentage and self.is_difference:
            return f"{self._digits(value)} percentage points"
        return self(value)

    def span(self, interval: Interval) -> str:
        """Return "low to high", or the one end that is finite."""
        low, high = interval
        if math.isinf(high):
            return "any value" if math.isinf(low) else f"{self(low)} or more"
        if math.isinf(low):
            return f"{self(high)} or less"
        return f"{self._digits(low) if self.is_difference else self(low)} to {self(high)}"

    def _digits(self, value: float) -> str:
        decimals = self.decimals
        if self.is_percentage:
            value, decimals = 100 * value, decimals - 2
        if not math.isfinite(value):
            return str(value)
        if abs(decimals) > _MOST_DECIMALS:
            magnitude = math.floor(math.log10(abs(value))) if value else 0
            places = min(max(magnitude + decimals, 0), _DECIMALS_OF_A_FLOAT)
            return f"{value:.{places}e}"
        # A half goes to the even digit, whichever side of it the binary fraction fell on. So
        # 0.925 reads 0.92 and 92%, and what it leaves reads 8%.
        steps = round(round(value * 10.0**decimals, 6), 0)
        return f"{steps / 10.0**decimals:z,.{max(decimals, 0)}f}"


def level(confidence_level: float) -> str:
    """Return a confidence level as a percentage."""
    return f"{100 * confidence_level:.10g}%"


def direction(measure: Measure) -> str:
    """Say which way is better; nothing if neither is."""
    if measure.higher_is_better is None:
        return ""
    return f"{'higher' if measure.higher_is_better else 'lower'} is better"


def stands_for_score(measure: Measure) -> bool:
    """Return whether a figure is a score that was made a loss, as one minus ROC AUC is."""
    return measure.sign < 0 and bool(measure.higher_is_better)


def figure_with_ends(value: float, interval: Interval) -> str:
    """Return a value with its interval, for a repr."""
    show = Format.of(interval, value=value)
    ends = (show(end).replace(",", "") for end in (value, *interval))
    return "{} [{}, {}] at {}".format(*ends, level(interval.confidence_level))


class Figure(Protocol):
    """A value with the interval to report."""

    @property
    def value(self) -> float: ...
    @property
    def interval(self) -> Interval: ...


def printed_name(found: "Estimate") -> str:
    """Return an estimate's name, with the quantile that "pinball" alone leaves unsaid."""
    lacks_quantile = found.name == "pinball" and found.measure.key.startswith("pinball_")
    return found.measure.key if lacks_quantile else found.name


def named_figure(found: "Estimate") -> str:
    """Return ``name=value [low, high] at 95%``."""
    return f"{printed_name(found)}={figure_with_ends(found.value, found.interval)}"


def change_for_worse(measure: Measure) -> str:
    """Return what an importance is, for a repr: a drop in a score, or a rise in a loss."""
    return "drop" if measure.higher_is_better else "rise"


class Quotable:
    """What follows from a `value` and its `interval`."""

    # The properties that JSON has beside the fields.
    _derived: ClassVar[tuple[str, ...]] = ("widened_interval",)

    @property
    def widened_interval(self: Figure) -> Interval:
        """The same as `interval`."""
        return self.interval

    def __format__(self: Figure, spec: str) -> str:
        if not spec:
            return str(self)
        low, high = self.interval
        return f"{self.value:{spec}} ({low:{spec}} to {high:{spec}})"


_UNNAMED = Measure("", "")


@dataclass(frozen=True, kw_only=True)
class Widened:
    """What a widening found. Fields that a method does not produce are None.

    In a result, `raw_interval` and `raw_estimate` are in the units of its `value`.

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
        How much better the refit is expected to be than the fold models, which saw fewer rows.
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
class Estimate(Quotable):
    """One measure with its interval, under the name and sign that it prints.

    ``format(estimate, ".3f")`` gives ``"0.833 (0.817 to 0.849)"``.

    Attributes
    ----------
    name : str
        The loss or the metric.
    value : float
        The estimate.
    standard_error : float
        Its standard error, not widened.
    interval : Interval
        The interval to report.
    plain_interval : Interval
        What a test set of as many rows would give: too narrow for cross-validation.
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
    plain_interval: Interval
    widening: Widened | None = None
    baseline: float | None = None
    measure: Measure = field(default=_UNNAMED, repr=False, compare=False)
    # For the repr: whether the figure is how much worse the measure is without a feature.
    _is_importance: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        if self.measure is _UNNAMED:
            object.__setattr__(self, "measure", Measure(self.name, self.name))

    def __repr__(self) -> str:
        if self._is_importance:
            return f"Estimate({change_for_worse(self.measure)} in {named_figure(self)})"
        return f"Estimate({named_figure(self)})"


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """Always predicting the best constant, on the same splits and with the same loss.

    After ``reevaluate(baseline=)`` it is the user's own rule instead.

    Attributes
    ----------
    value : float
        Its figure, in the units of the result's `value`.
    risk : float
        Its mean loss.
    constant : object
        The label or number that it typically predicts; None if that is no single value.
    difference : Estimate
        The model's `value` less the baseline's, from row-paired losses.
    beaten : bool
        Whether the interval of the difference lies wholly on the model's side of 0.
    """

    value: float
    risk: float
    constant: Any
    difference: Estimate
    beaten: bool


def in_own_units(found: Estimate, offset: float | None, *, is_difference: bool = False) -> Estimate:
    """Return an estimate of a loss as its metric reports it, given its `score_offset`."""
    if offset is None:
        return found
    return subtracted_from(0 if is_difference else offset, found)


def subtracted_from(offset: float, loss: Estimate) -> Estimate:
    """Return the estimate of `offset` less the loss, which is how a score is shown."""

    def mirror(interval: Interval) -> Interval:
        return replace(interval, low=offset - interval.high, high=offset - interval.low)

    found = loss.widening
    if found is not None:
        found = replace(
            found, raw_interval=mirror(found.raw_interval), raw_estimate=offset - found.raw_estimate
        )
    return replace(
        loss,
        value=offset - loss.value,
        plain_interval=mirror(loss.plain_interval),
        interval=mirror(loss.interval),
        widening=found,
        baseline=None if loss.baseline is None else offset - loss.baseline,
        measure=loss.measure.subtracted_from(offset),
    )


def as_measure(found: Estimate) -> Estimate:
    """Return an estimate of the measure itself, such as ROC AUC for one minus it."""
    return found if found.measure.sign > 0 else subtracted_from(found.measure.offset, found)


def as_printed(found: Estimate) -> Estimate:
    """Return the same figures, with words that fit their sign, such as "negative log loss"."""
    return replace(found, measure=printed_measure(found.measure))


def printed_measure(measure: Measure) -> Measure:
    """Return how to speak of a figure as it stands."""
    if measure.sign > 0:
        return measure
    words = f"{measure.offset:g} minus" if measure.offset else "negative"
    better = measure.higher_is_better
    return Measure(
        measure.key,
        f"{words} {measure.words}",
        higher_is_better=None if better is None else not better,
        is_percentage=measure.is_percentage,
    )
