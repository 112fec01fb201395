"""Numbers rounded to the precision that their interval supports, and a figure on one line."""

import math
from dataclasses import dataclass, replace

from .interval import Interval
from .measure import Measure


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
        if math.isfinite(interval.width):
            scale = interval.width / 2 or abs(interval.low) / 100
        else:
            scale = abs(value) / 10
        decimals = 1 - math.floor(math.log10(scale)) if 0 < scale < math.inf else 1
        return cls(max(decimals, 2) if is_percentage else decimals, is_percentage, is_difference)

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
        if not -9 <= decimals <= 9:
            magnitude = math.floor(math.log10(abs(value))) if value else 0
            return f"{value:.{min(max(magnitude + decimals, 0), 16)}e}"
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


def compact(value: float, interval: Interval) -> str:
    """Return a value with its interval, for a repr."""
    show = Format.of(interval, value=value)
    ends = (show(end).replace(",", "") for end in (value, *interval))
    return "{} [{}, {}] at {}".format(*ends, level(interval.confidence_level))


def named_figure(name: str, value: float, interval: Interval, measure: Measure) -> str:
    """Return ``name=value [low, high] at 95%``, with a score in place of the loss made of it."""
    if stands_for_score(measure):
        top = measure.offset
        interval = replace(interval, low=top - interval.high, high=top - interval.low)
        name, value = measure.key, top - value
    return f"{name}={compact(value, interval)}"
