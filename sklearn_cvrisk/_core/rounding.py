"""Numbers rounded to the precision that their interval supports."""

import math
from dataclasses import dataclass

from .interval import Interval
from .measure import Measure


@dataclass(frozen=True)
class Format:
    """Formats the numbers that belong to one interval."""

    decimals: int
    is_percentage: bool = False

    @classmethod
    def of(cls, interval: Interval, measure: Measure | None = None) -> "Format":
        """Keep two significant digits of the half-width."""
        is_percentage = measure is not None and measure.is_percentage
        scale = interval.width / 2 or abs(interval.low) / 100 or 1
        decimals = 1 - math.floor(math.log10(scale)) if math.isfinite(scale) else 0
        return cls(max(decimals, 2) if is_percentage else decimals, is_percentage)

    def __call__(self, value: float) -> str:
        if self.is_percentage:
            return f"{value:z.{self.decimals - 2}%}"
        if not -9 <= self.decimals <= 9:
            magnitude = math.floor(math.log10(abs(value))) if value and math.isfinite(value) else 0
            return f"{value:.{min(max(magnitude + self.decimals, 0), 16)}e}"
        return f"{round(value, self.decimals):z,.{max(self.decimals, 0)}f}"

    def span(self, interval: Interval) -> str:
        """Return "low to high"."""
        return f"{self(interval.low)} to {self(interval.high)}"


def level(confidence_level: float) -> str:
    """Return a confidence level as a percentage."""
    return f"{100 * confidence_level:.10g}%"


def compact(value: float, interval: Interval) -> str:
    """Return a value with its interval, for a repr."""
    show = Format.of(interval)
    ends = (show(end).replace(",", "") for end in (value, *interval))
    return "{} [{}, {}] at {}".format(*ends, level(interval.confidence_level))


def direction(measure: Measure) -> str:
    """Say which way is better; nothing if neither is."""
    if measure.higher_is_better is None:
        return ""
    return f"{'higher' if measure.higher_is_better else 'lower'} is better"
